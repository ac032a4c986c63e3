"""Give every moment of a session one owner: a tool, the model, a background task (idle) or the human.

Lengths are whole milliseconds, so that the parts add up exactly.
"""

from __future__ import annotations

import heapq
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from types import MappingProxyType
from typing import NamedTuple

from lib import Word, redact
from pixel_retro.transcripts.calls import outcome
from pixel_retro.transcripts.events import Call, Transcript
from pixel_retro.transcripts.vocabulary import Action, MarkKind


class Owner(Word):
    """Whom a moment of a session is spent waiting for. IDLE is a background task."""

    TOOL = "tool"
    MODEL = "model"
    IDLE = "idle"
    HUMAN = "human"


# What happened at an instant. Of several at once, the greatest is taken to be the last.
Moment = IntEnum("Moment", "RUN WRITE COMPACTION STOP INTERRUPT NOTICE PROMPT")
OWNERS = tuple(Owner)
_PRECEDENCE = (Owner.TOOL, Owner.HUMAN, Owner.IDLE)  # among calls that are open at once
# What a mark means for the time that led up to it. Other marks are bookkeeping, written at any time.
_MARKS = {
    MarkKind.COMMAND: Moment.PROMPT,
    MarkKind.NOTIFICATION: Moment.NOTICE,
    MarkKind.TURN_END: Moment.STOP,
    MarkKind.INTERRUPT: Moment.INTERRUPT,
    MarkKind.COMPACTION: Moment.COMPACTION,
    **dict.fromkeys((MarkKind.REPLY, MarkKind.API_ERROR, MarkKind.SCRIPT_ERROR), Moment.WRITE),
}
_ASKS_A_PERSON = re.compile(r"user|plan|question", re.IGNORECASE)
_LONGEST_LAST_MESSAGE_MS = 300_000  # a turn's last message can mark its end once for each block
# Longer than this with no record at all, the machine was asleep or a prompt was left open.
_LONGEST_SILENCE_MS = 3_600_000
_LONGEST_RUN_MS = 4 * _LONGEST_SILENCE_MS  # the same, while a timed command or a background task runs


class Part(IntEnum):
    """What a stretch is counted as, besides its owner's."""

    PLAIN = 0
    APPROVAL = 1
    UNCLEAR = 2  # the host does not tell running from waiting
    SILENT = 3


class Stretch(NamedTuple):
    start: int
    end: int
    owner: Owner
    label: str = ""  # the command of the call that was open
    part: Part = Part.PLAIN


class Activity(NamedTuple):
    """What a split needs of one transcript."""

    moments: list[tuple[int, Moment]]
    waits: list[Stretch]  # while a call held the agent up


class Split(NamedTuple):
    owners: Counter[Owner]
    commands: Counter[str]  # run time alone, by the command that was waited for
    approval: int  # of the human's part
    unclear: Mapping[str, int] = MappingProxyType({})  # by command
    silent: int = 0  # of the human's part


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def activity_of(transcript: Transcript) -> Activity:
    moments = [(milliseconds(human.time), Moment.PROMPT) for human in transcript.humans if not human.mid_turn]
    moments += [(milliseconds(mark.time), _MARKS[mark.kind]) for mark in transcript.marks if mark.kind in _MARKS]
    waits: list[Stretch] = []
    for call in transcript.calls:
        moments.append((milliseconds(call.time), Moment.WRITE))
        for wait in _waits(call):
            moments += [(wait.start, Moment.RUN), (wait.end, Moment.RUN)]
            waits.append(wait)
    return Activity(moments, waits)


def _waits(call: Call) -> Iterator[Stretch]:
    if call.ended is None:
        return
    issued, ended = milliseconds(call.time), milliseconds(max(call.ended, call.time))
    approved = min(issued + milliseconds(call.waited), ended)
    if call.action == Action.WAIT:
        yield Stretch(issued, ended, Owner.HUMAN if _ASKS_A_PERSON.search(call.tool) else Owner.IDLE)
        return
    label = redact.one_line(redact.mask(outcome.tool_name(call), redact.secrets_in(call.command[:20_000])), 80)
    if approved > issued:
        yield Stretch(issued, approved, Owner.HUMAN, label, Part.APPROVAL)
    if call.background:
        return
    started = approved if call.seconds is None else max(ended - milliseconds(call.seconds), approved)
    timed = call.exact and call.seconds is not None
    yield Stretch(started, ended, Owner.TOOL, label, Part.PLAIN if timed else Part.UNCLEAR)


def stretches(activities: Iterable[Activity], signs_of_life: Sequence[int] = ()) -> list[Stretch]:
    """Cut a session, from its first moment to its last, into stretches with one owner each.

    `signs_of_life` are the sorted times of its subagents' records, during which the session is not silent.
    """
    kinds: dict[int, set[Moment]] = {}
    waits: list[Stretch] = []
    for activity in activities:
        waits += activity.waits
        for time, kind in activity.moments:
            kinds.setdefault(time, set()).add(kind)
    waits.sort(reverse=True)
    times = sorted(kinds)
    open_waits: list[tuple[int, int, Stretch]] = []  # of parallel calls, the one that ends last is waited for
    found = []
    for start, end in zip(times, times[1:]):
        while waits and waits[-1].start <= start:
            wait = waits.pop()
            heapq.heappush(open_waits, (_PRECEDENCE.index(wait.owner), -wait.end, wait))
        while open_waits and open_waits[0][2].end <= start:
            heapq.heappop(open_waits)
        if open_waits:
            found.append(open_waits[0][2]._replace(start=start, end=end))
        else:
            found.append(Stretch(start, end, _gap_owner(max(kinds[start]), kinds[end], end - start)))
    return [piece for stretch in found for piece in _with_breaks(stretch, signs_of_life)]


def _with_breaks(stretch: Stretch, signs_of_life: Sequence[int]) -> Iterator[Stretch]:
    """Give a stretch's long silences to the human, as breaks."""
    timed = stretch.owner == Owner.IDLE or (stretch.label and stretch.part == Part.PLAIN)
    longest = _LONGEST_RUN_MS if timed else _LONGEST_SILENCE_MS
    if stretch.end - stretch.start <= longest or stretch.owner == Owner.HUMAN:
        yield stretch
        return
    inside = signs_of_life[bisect_right(signs_of_life, stretch.start) : bisect_left(signs_of_life, stretch.end)]
    for start, end in zip([stretch.start, *inside], [*inside, stretch.end]):
        silent = end - start > longest
        yield Stretch(start, end, Owner.HUMAN, part=Part.SILENT) if silent else stretch._replace(start=start, end=end)


def _gap_owner(before: Moment, after: set[Moment], length: int) -> Owner:
    """With no call open, time belongs to whoever ends the silence."""
    if Moment.PROMPT in after and after.isdisjoint((Moment.WRITE, Moment.STOP, Moment.INTERRUPT)):
        return Owner.HUMAN
    if Moment.NOTICE in after:
        return Owner.IDLE
    if before == Moment.INTERRUPT:
        return Owner.HUMAN
    if before == Moment.STOP:
        if Moment.COMPACTION in after:  # between turns, only a person asks for one
            return Owner.HUMAN
        return Owner.MODEL if Moment.STOP in after and length <= _LONGEST_LAST_MESSAGE_MS else Owner.IDLE
    return Owner.TOOL if after == {Moment.RUN} else Owner.MODEL


def split(session: Iterable[Stretch], start: int, end: int) -> Split:
    """Share out the time from `start` to `end`. Outside the session's own events, only its subagents were at work."""
    owners: Counter[Owner] = Counter()
    parts: dict[Part, Counter[str]] = {part: Counter() for part in Part}
    for stretch in session:
        length = min(stretch.end, end) - max(stretch.start, start)
        if length > 0:
            owners[stretch.owner] += length
            parts[stretch.part][stretch.label] += length
    owners[Owner.IDLE] += end - start - sum(owners.values())
    del parts[Part.PLAIN][""]
    approval, silent = (sum(parts[part].values()) for part in (Part.APPROVAL, Part.SILENT))
    return Split(owners, parts[Part.PLAIN], approval, parts[Part.UNCLEAR], silent)

"""Give every moment of a session one owner: a tool, the model, a background task (idle), the human, or nobody.

Lengths are whole milliseconds, so that the parts add up exactly.
"""

from __future__ import annotations

import heapq
import re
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
    """Whom a moment of a session is spent waiting for. IDLE is a background task; AWAY, a long silence."""

    TOOL = "tool"
    MODEL = "model"
    IDLE = "idle"
    HUMAN = "human"
    AWAY = "away"


# What happened at an instant. Of several at once, the greatest is taken to be the last.
Moment = IntEnum("Moment", "RUN WRITE COMPACTION STOP INTERRUPT NOTICE PROMPT")
PRESENT = (Owner.TOOL, Owner.MODEL, Owner.IDLE, Owner.HUMAN)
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
AWAY_MINUTES = 15  # a person who leaves the agent waiting for longer is taken to be elsewhere
# Longer than this with no record at all, the machine was asleep or a prompt was left open.
_LONGEST_SILENCE_MS = 3_600_000
_LONGEST_RUN_MS = 4 * _LONGEST_SILENCE_MS  # the same, while a timed command or a background task runs


class Part(IntEnum):
    """What a stretch is counted as, besides its owner's."""

    PLAIN = 0
    APPROVAL = 1
    UNCLEAR = 2  # the host does not tell running from waiting
    SILENT = 3  # away, though the agent seemed to be at work


class Stretch(NamedTuple):
    start: int
    end: int
    owner: Owner
    label: str = ""  # the command of the call that was open
    part: Part = Part.PLAIN
    for_subagent: bool = False  # the open call is one that starts a subagent
    delegated: bool = False  # it is a subagent's own


class Activity(NamedTuple):
    """What a split needs of one transcript."""

    moments: list[tuple[int, Moment]]
    waits: list[Stretch]  # while a call held the agent up


class Split(NamedTuple):
    owners: Counter[Owner]
    commands: Counter[str]  # run time alone, by the command that was waited for
    approval: int  # of the human's part
    unclear: Mapping[str, int] = MappingProxyType({})  # by command
    silent: int = 0  # of the time away
    delegated: int = 0  # of the tools' and the model's parts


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
    yield Stretch(started, ended, Owner.TOOL, label, Part.PLAIN if timed else Part.UNCLEAR, call.action == Action.AGENT)


def stretches(activities: Iterable[Activity], subagents: Iterable[Activity] = ()) -> list[Stretch]:
    """Cut a session into stretches with one owner each. While it only waits, the time is its subagents' work."""
    layers = [(4 if _only_waits(stretch) else 0, stretch) for stretch in _own(activities)]
    for subagent in subagents:
        for stretch in _own([subagent]):
            if stretch.part == Part.APPROVAL:
                layers.append((3, stretch))
            elif stretch.owner in (Owner.TOOL, Owner.MODEL) and not _only_waits(stretch) and not _is_break(stretch):
                layers.append((1 if stretch.owner == Owner.TOOL else 2, stretch._replace(delegated=True)))
    edges = sorted({edge for _, stretch in layers for edge in (stretch.start, stretch.end)})
    return [_as_break(stretch) if _is_break(stretch) else stretch for stretch in _uppermost(layers, edges)]


def _own(activities: Iterable[Activity]) -> list[Stretch]:
    """Cut one agent's time, from its first moment to its last."""
    kinds: dict[int, set[Moment]] = {}
    layers: list[tuple[int, Stretch]] = []
    for activity in activities:
        layers += [(_PRECEDENCE.index(wait.owner), wait) for wait in activity.waits]
        for time, kind in activity.moments:
            kinds.setdefault(time, set()).add(kind)
    times = sorted(kinds)
    for start, end in zip(times, times[1:]):
        layers.append((len(_PRECEDENCE), Stretch(start, end, _gap_owner(max(kinds[start]), kinds[end], end - start))))
    return list(_uppermost(layers, times))


def _uppermost(layers: list[tuple[int, Stretch]], edges: Sequence[int]) -> Iterator[Stretch]:
    """Between each two edges, yield the open stretch of the lowest rank; of equals, the one that ends last."""
    coming = sorted(layers, key=lambda layer: layer[1].start, reverse=True)
    opened: list[tuple[int, int, Stretch]] = []
    for start, end in zip(edges, edges[1:]):
        while coming and coming[-1][1].start <= start:
            rank, stretch = coming.pop()
            heapq.heappush(opened, (rank, -stretch.end, stretch))
        while opened and opened[0][2].end <= start:
            heapq.heappop(opened)
        yield opened[0][2]._replace(start=start, end=end) if opened else Stretch(start, end, Owner.IDLE)


def _only_waits(stretch: Stretch) -> bool:
    return stretch.for_subagent or (stretch.owner in (Owner.IDLE, Owner.HUMAN) and stretch.part == Part.PLAIN)


def _is_break(stretch: Stretch) -> bool:
    if stretch.owner == Owner.HUMAN:
        return stretch.end - stretch.start > AWAY_MINUTES * 60_000
    timed = stretch.owner == Owner.IDLE or (stretch.label and stretch.part == Part.PLAIN)
    return stretch.end - stretch.start > (_LONGEST_RUN_MS if timed else _LONGEST_SILENCE_MS)


def _as_break(stretch: Stretch) -> Stretch:
    return Stretch(
        stretch.start, stretch.end, Owner.AWAY, "", Part.PLAIN if stretch.owner == Owner.HUMAN else Part.SILENT
    )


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
    """Share out the time from `start` to `end`."""
    owners: Counter[Owner] = Counter()
    delegated = 0
    parts: dict[Part, Counter[str]] = {part: Counter() for part in Part}
    for stretch in session:
        length = min(stretch.end, end) - max(stretch.start, start)
        if length > 0:
            owners[stretch.owner] += length
            parts[stretch.part][stretch.label] += length
            delegated += length * (stretch.delegated and stretch.owner in (Owner.TOOL, Owner.MODEL))
    owners[Owner.IDLE] += end - start - sum(owners.values())
    del parts[Part.PLAIN][""]
    approval, silent = (sum(parts[part].values()) for part in (Part.APPROVAL, Part.SILENT))
    return Split(owners, parts[Part.PLAIN], approval, parts[Part.UNCLEAR], silent, delegated)

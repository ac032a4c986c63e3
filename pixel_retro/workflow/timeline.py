"""Give every moment of a session one owner: a tool, the model, a background task (idle) or the human.

Lengths are whole milliseconds, so that the parts add up exactly.
"""

from __future__ import annotations

import heapq
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from lib import redact
from pixel_retro.transcripts.calls import outcome
from pixel_retro.transcripts.events import Call, Transcript
from pixel_retro.transcripts.vocabulary import Action, MarkKind
from pixel_retro.workflow.reports import Owner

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
_ASKS_A_PERSON = re.compile(r"user|plan", re.IGNORECASE)
_LONGEST_LAST_MESSAGE_MS = 300_000  # a turn's last message can mark its end once for each block


class Stretch(NamedTuple):
    start: int
    end: int
    owner: Owner
    label: str = ""  # the command, for a tool; "approval", for a human


class Activity(NamedTuple):
    """What a split needs of one transcript."""

    moments: list[tuple[int, Moment]]
    waits: list[Stretch]  # while a call held the agent up


class Split(NamedTuple):
    owners: Counter[Owner]
    commands: Counter[str]  # the tools' part, by the command that was waited for
    approval: int  # of the human's part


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
    if approved > issued:
        yield Stretch(issued, approved, Owner.HUMAN, "approval")
    if not call.background:
        label = redact.one_line(redact.mask(outcome.tool_name(call), redact.secrets_in(call.command[:20_000])), 80)
        yield Stretch(max(ended - milliseconds(call.seconds or 0.0), approved), ended, Owner.TOOL, label)


def stretches(activities: Iterable[Activity]) -> list[Stretch]:
    """Cut a session, from its first moment to its last, into stretches with one owner each."""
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
    return found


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
    commands: Counter[str] = Counter()
    approval = 0
    for stretch in session:
        length = min(stretch.end, end) - max(stretch.start, start)
        if length > 0:
            owners[stretch.owner] += length
            if stretch.owner == Owner.HUMAN and stretch.label:
                approval += length
            elif stretch.label:
                commands[stretch.label] += length
    owners[Owner.IDLE] += end - start - sum(owners.values())
    return Split(owners, commands, approval)

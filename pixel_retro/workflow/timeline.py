"""Give every moment of a session one owner: a tool, the model, a background task (idle) or the human.

Lengths are whole milliseconds, so that the parts add up exactly.
"""

from __future__ import annotations

import heapq
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lib import redact
from pixel_retro.transcripts.calls import outcome
from pixel_retro.transcripts.events import Call, Transcript
from pixel_retro.transcripts.vocabulary import Action

OWNERS = ("tool", "model", "idle", "human")
_PRECEDENCE = ("tool", "human", "idle")  # among calls that are open at once
# What a mark means for the time that led up to it. Other marks are bookkeeping, written at any time.
_MARKS = {
    "command": "prompt", "notification": "notice", "turn_end": "stop", "interrupt": "interrupt", "reply": "write",
    "api_error": "write", "script_error": "write", "compaction": "compaction",
}  # fmt: skip
_SAME_INSTANT_ORDER = ("run", "write", "compaction", "stop", "interrupt", "notice", "prompt")
_ASKS_A_PERSON = re.compile(r"user|plan", re.IGNORECASE)
_LONGEST_LAST_MESSAGE_MS = 300_000  # a turn's last message can mark its end once for each block


class Stretch(NamedTuple):
    start: int
    end: int
    owner: str
    label: str = ""  # the command, for a tool; "approval", for a human


class Activity(NamedTuple):
    """What a split needs of one transcript."""

    moments: list[tuple[int, str]]
    waits: list[Stretch]  # while a call held the agent up


class Split(NamedTuple):
    owners: Counter[str]
    commands: Counter[str]  # the tools' part, by the command that was waited for
    approval: int  # of the human's part


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def activity_of(transcript: Transcript) -> Activity:
    moments = [(milliseconds(human.time), "prompt") for human in transcript.humans if not human.mid_turn]
    moments += [(milliseconds(mark.time), _MARKS[mark.kind]) for mark in transcript.marks if mark.kind in _MARKS]
    waits: list[Stretch] = []
    for call in transcript.calls:
        moments.append((milliseconds(call.time), "write"))
        for wait in _waits(call):
            moments += [(wait.start, "run"), (wait.end, "run")]
            waits.append(wait)
    return Activity(moments, waits)


def _waits(call: Call) -> Iterator[Stretch]:
    if call.ended is None:
        return
    issued, ended = milliseconds(call.time), milliseconds(max(call.ended, call.time))
    approved = min(issued + milliseconds(call.waited), ended)
    if call.action == Action.WAIT:
        yield Stretch(issued, ended, "human" if _ASKS_A_PERSON.search(call.tool) else "idle")
        return
    if approved > issued:
        yield Stretch(issued, approved, "human", "approval")
    if not call.background:
        label = redact.one_line(redact.mask(outcome.tool_name(call), redact.secrets_in(call.command[:20_000])), 80)
        yield Stretch(max(ended - milliseconds(call.seconds or 0.0), approved), ended, "tool", label)


def stretches(activities: Iterable[Activity]) -> list[Stretch]:
    """Cut a session, from its first moment to its last, into stretches with one owner each."""
    kinds: dict[int, set[str]] = {}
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
            before = max(kinds[start], key=_SAME_INSTANT_ORDER.index)
            found.append(Stretch(start, end, _gap_owner(before, kinds[end], end - start)))
    return found


def _gap_owner(before: str, after: set[str], length: int) -> str:
    """With no call open, time belongs to whoever ends the silence."""
    if "prompt" in after and after.isdisjoint(("write", "stop", "interrupt")):
        return "human"
    if "notice" in after:
        return "idle"
    if before == "interrupt":
        return "human"
    if before == "stop":
        if "compaction" in after:  # between turns, only a person asks for one
            return "human"
        return "model" if "stop" in after and length <= _LONGEST_LAST_MESSAGE_MS else "idle"
    return "tool" if after == {"run"} else "model"


def split(session: Iterable[Stretch], start: int, end: int) -> Split:
    """Share out the time from `start` to `end`. Outside the session's own events, only its subagents were at work."""
    owners: Counter[str] = Counter()
    commands: Counter[str] = Counter()
    approval = 0
    for stretch in session:
        length = min(stretch.end, end) - max(stretch.start, start)
        if length > 0:
            owners[stretch.owner] += length
            if stretch.owner == "human" and stretch.label:
                approval += length
            elif stretch.label:
                commands[stretch.label] += length
    owners["idle"] += end - start - sum(owners.values())
    return Split(owners, commands, approval)

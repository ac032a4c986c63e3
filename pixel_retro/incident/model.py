"""The facts of one log, whatever its host, and the checks made of them. Text is raw until the report masks it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lib import Word
from pixel_retro.transcripts.endings import Ending, Side
from pixel_retro.transcripts.events import Call, LogFile, Transcript
from pixel_retro.transcripts.hosts.table import HOSTS, Gap

MAX_LISTED = 8


class Status(Word):
    PASSED = "passed"
    NOTE = "note"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


PASSED, NOTE, WARNING, FAILED, SKIPPED = Status


class Check(NamedTuple):
    name: str
    status: Status
    phrase: str  # a key of report.diagnosis.DETAILS
    values: dict[str, object]
    cause: str  # a key of verdict.CAUSES, or "" if it leaves the verdict alone


def check(name: str, status: Status, phrase: str, cause: str = "", /, **values: object) -> Check:
    return Check(name, status, phrase, values, cause)


class Failure(NamedTuple):
    """A turn that the host recorded as failed."""

    turn: int
    side: Side
    message: str


class Child(NamedTuple):
    """What a parent last recorded of a subagent."""

    turn: int
    id: str  # "" until it has started
    status: str  # queued, running, completed, failed, timed_out, cancelled, closed, detached; started: no end is kept
    summary: str = ""


class Said(NamedTuple):
    turn: int
    role: str  # prompt, assistant or tool
    text: str  # kept for the assistant only


@dataclass
class Log:
    transcript: Transcript
    bad_lines: list[tuple[int, str]] = field(default_factory=list)  # the first few, with the reason
    bad_count: int = 0
    torn: bool = False  # the last line is among them, and may be a write in progress
    open_calls: list[Call] = field(default_factory=list)
    cut_calls: list[Call] = field(default_factory=list)  # no result is due: an interrupt or an error came first
    closed_calls: list[Call] = field(default_factory=list)  # the host made their result up
    strays: list[int] = field(default_factory=list)  # results without a call
    failures: list[Failure] = field(default_factory=list)
    children: list[Child] = field(default_factory=list)
    said: list[Said] = field(default_factory=list)
    secrets: set[str] = field(default_factory=set)
    ending: Ending = Ending.NONE  # of the last turn
    moved_on: int = 0  # the last line that shows the session went past the calls before it
    last_time: float = 0.0
    live: str = ""  # certain, or recent where only the time of the last event suggests it
    own_checks: list[Check] = field(default_factory=list)  # those that only this host's format allows
    unwritten: int = 0  # the line that counts a last reply of the model which the log does not hold

    @property
    def file(self) -> LogFile:
        return self.transcript.file

    @property
    def name(self) -> str:
        return f"{self.file.agent}:{self.file.short_id or self.file.id}"

    @property
    def keeps_results(self) -> bool:
        return Gap.CALLS not in HOSTS[self.file.agent].gaps

    @property
    def answer(self) -> str:
        """What the last turn answered; "" if it did not."""
        answers = [said.text for said in self.said if said.role == "assistant"]
        return answers[-1] if answers and self.ending == Ending.ANSWERED else ""

    @property
    def answer_ref(self) -> str:
        return self.file.ref(max([0, *(said.turn for said in self.said if said.role == "assistant")]))

    @property
    def last_calls(self) -> list[Call]:
        """Those of the last turn that made any: "Sum it up" is answered with no call, and speaks of earlier ones."""
        own = [call for call in self.transcript.calls if call.turn > self.transcript.copied_until]
        prompts = (one.turn for one in self.transcript.humans if own and one.turn < own[-1].turn and not one.mid_turn)
        start = max(prompts, default=0)
        return [call for call in own if call.turn > start]


@dataclass
class Node:
    """A session in the tree. `log` is None where it is missing, or the subagent never started."""

    log: Log | None
    link: Child | None = None
    children: list[Node] = field(default_factory=list)
    forks: list[str] = field(default_factory=list)

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()


def listed(items: Sequence[object]) -> str:
    """Join the first few items, and count the others.

    >>> listed(range(10))
    '0, 1, 2, 3, 4, 5, 6, 7 (+2)'
    """
    more = len(items) - MAX_LISTED
    return ", ".join(map(str, items[:MAX_LISTED])) + (f" (+{more})" if more > 0 else "")


def refs(log: Log, turns: Sequence[int]) -> str:
    return f"{log.name} " + listed([f"#{turn}" for turn in turns])

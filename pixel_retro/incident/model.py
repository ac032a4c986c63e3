"""The facts of a log of any host, a check of them, and the verdict. Text is raw until the report masks it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lib import Word, redact
from pixel_retro.transcripts.events import Call, LogFile, Transcript
from pixel_retro.transcripts.hosts.table import HOSTS, Gap
from pixel_retro.transcripts.vocabulary import Ending, Side

MAX_LISTED = 8
UNDER_WAY = ("queued", "running", "started")  # of a subagent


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
    cause: str  # a key of CAUSES, or "" if it leaves the verdict alone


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


class Heard:
    """A text sink that keeps of a log only what the checks need."""

    def __init__(self, known: redact.Secrets) -> None:
        self.known = known  # what other sessions named
        self.last: dict[str, int] = {}  # the line of each role's last text
        self.message = ""  # the assistant's last
        self.secrets: set[str] = set()

    def __call__(self, turn: int, time: float, role: str, text: str) -> None:
        self.secrets |= redact.secrets_in(text) | self.known.found_in(text)
        self.last[role] = turn
        if role == "assistant":
            self.message = text


@dataclass
class Log:
    transcript: Transcript
    heard: Heard
    bad_lines: list[tuple[int, str]] = field(default_factory=list)  # the first few, with the reason
    bad_count: int = 0
    torn: bool = False  # the last line is among them, and may be a write in progress
    open_calls: list[Call] = field(default_factory=list)
    cut_calls: list[Call] = field(default_factory=list)  # no result is due: an interrupt or an error came first
    closed_calls: list[Call] = field(default_factory=list)  # the host made their result up
    strays: list[int] = field(default_factory=list)  # results without a call
    failures: list[Failure] = field(default_factory=list)
    children: list[Child] = field(default_factory=list)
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
        return self.heard.message if self.ending == Ending.ANSWERED else ""

    @property
    def answer_ref(self) -> str:
        return self.file.ref(self.heard.last.get("assistant", 0))

    @property
    def own_calls(self) -> list[Call]:
        """Those that were not copied from another session."""
        return [call for call in self.transcript.calls if call.turn > self.transcript.copied_until]

    @property
    def last_calls(self) -> list[Call]:
        """Those of the last turn that made any: "Sum it up" is answered with no call, and speaks of earlier ones."""
        own = self.own_calls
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


class Integrity(Word):
    PASS = "PASS"
    WARNING = "WARNING"
    FAIL = "FAIL"


class Step(Word):
    """The kind of next action; report.diagnosis.ACTIONS has the sentence."""

    PATCH_HOST = "patch_host"
    PATCH_ADAPTER = "patch_adapter"
    COLLECT_EVIDENCE = "collect_evidence"
    CLEAN_DOCS = "clean_docs"
    FIX_SETUP = "fix_setup"
    WAIT = "wait"
    STOP = "stop"


class Cause(NamedTuple):
    integrity: Integrity | None  # None where it says nothing of the log
    label: str  # {agent} is the host; "" where nothing is wrong
    action: Step


OPERATOR = "operator_workspace_or_binary"
# The first that a check found decides. The log comes first, and the adapter is blamed last.
CAUSES = {
    "stale_copy": Cause(None, OPERATOR, Step.FIX_SETUP),
    "corrupt": Cause(Integrity.FAIL, "{agent}_core_log", Step.PATCH_HOST),
    "log_missing": Cause(Integrity.FAIL, "{agent}_core_log", Step.PATCH_HOST),
    "open_call": Cause(Integrity.FAIL, "{agent}_core_log", Step.PATCH_HOST),
    "workspace_gone": Cause(Integrity.FAIL, OPERATOR, Step.FIX_SETUP),
    "unreadable": Cause(Integrity.WARNING, "unknown", Step.COLLECT_EVIDENCE),
    "incomplete": Cause(Integrity.WARNING, "{agent}_core_log", Step.PATCH_HOST),
    "lifecycle": Cause(Integrity.WARNING, "{agent}_subagent_lifecycle", Step.PATCH_HOST),
    "child_missing": Cause(Integrity.WARNING, "{agent}_subagent_lifecycle", Step.COLLECT_EVIDENCE),
    "replay": Cause(Integrity.PASS, "{agent}_provider_replay", Step.PATCH_HOST),
    "provider": Cause(Integrity.PASS, "provider_backend_or_stream", Step.COLLECT_EVIDENCE),
    "configuration": Cause(None, OPERATOR, Step.FIX_SETUP),
    "tool_error": Cause(None, "unknown", Step.COLLECT_EVIDENCE),
    "unfinished": Cause(Integrity.WARNING, "unknown", Step.COLLECT_EVIDENCE),
    "past_provider": Cause(Integrity.PASS, "provider_backend_or_stream", Step.STOP),
    "narrative": Cause(Integrity.PASS, "assistant_narrative_error", Step.CLEAN_DOCS),
    "workspace": Cause(None, OPERATOR, Step.FIX_SETUP),
    "binary": Cause(None, OPERATOR, Step.FIX_SETUP),
    "t3": Cause(None, "t3_projection_or_adapter", Step.PATCH_ADAPTER),
    "screen": Cause(None, "unknown", Step.COLLECT_EVIDENCE),
    "maybe_running": Cause(Integrity.WARNING, "", Step.WAIT),
    "running": Cause(None, "", Step.WAIT),
    "no_results": Cause(None, "unknown", Step.COLLECT_EVIDENCE),
    "refusal": Cause(None, "", Step.COLLECT_EVIDENCE),
    "symptom": Cause(None, "", Step.COLLECT_EVIDENCE),
    "closure": Cause(Integrity.WARNING, "", Step.STOP),
    "healthy": Cause(Integrity.PASS, "", Step.STOP),
}


class Verdict(NamedTuple):
    integrity: Integrity
    label: str | None
    action: Step
    causes: list[str]  # every one found; the first decided


def decide(checks: Sequence[Check], agent: str) -> Verdict:
    found = {one.cause for one in checks}
    causes = [name for name in CAUSES if name in found] or ["healthy"]
    integrity = next(filter(None, (CAUSES[name].integrity for name in causes)), Integrity.PASS)
    first = CAUSES[causes[0]]
    return Verdict(integrity, first.label.format(agent=agent) or None, first.action, causes)

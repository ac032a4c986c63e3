"""Occurrences, which detectors emit, and findings, which group them by cause. All are frozen, and masked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from lib import redact
from lib.shell import strip_heredocs
from lib.window import DAY
from pixel_retro.friction.vocabulary import Kind, Reason, Remedy, SetAside, Signal, ThemeKind, Why
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import commands, pixel
from pixel_retro.transcripts.events import Call, Human, Mark, Transcript
from pixel_retro.transcripts.vocabulary import Action, Family

if TYPE_CHECKING:
    from pixel_retro.setup.checks.counting import Tally
    from pixel_retro.setup.checks.files import Check
    from pixel_retro.setup.faults import Fault

_KEPT_COMMAND_CHARS = 1500  # far more than is shown, so that masking sees whole values
_SHARED_BRANCHES = commands.words("main master trunk default develop development dev staging next HEAD")


class Recovery(NamedTuple):
    """What the agent did next that worked."""

    kind: Remedy
    detail: str  # the new program, `--max → --limit`, the folder, …
    command: str
    steps: tuple[str, ...] = ()  # of a set-up, each line that did something before `command`, whole


class Suspect(NamedTuple):
    """A narrower cause that one session suggests, and that only other sessions can confirm."""

    family: Family
    subject: str
    fingerprint: str


class Said(NamedTuple):
    """What a person typed, in one turn."""

    text: str  # the whole turn; "" where it may not be quoted
    clauses: tuple[str, ...] = ()  # the repeated words alone, which may be shown from any repository
    closeness: float = 0.0  # how near those come to the request itself, from 0 to 1
    is_chore: bool = False  # it starts a job in a few words, so no change would have spared it
    pasted_error: str = ""  # the line of a pasted output that says what failed, or a review's grade
    topic: tuple[str, ...] = ()  # of a correction, the digests of its words

    @property
    def shown(self) -> str:
        return self.text or "; ".join(self.clauses) or self.pasted_error


class Occurrence(NamedTuple):
    """One instance of friction: a call that went wrong, or a turn that a person had to type (`said`)."""

    signal: Signal
    family: Family
    fingerprint: str
    cause: str  # equal for occurrences that share a cause
    tool: str
    command: str
    error: str
    time: float
    repo: str
    agent: str = ""  # empty, with `session` and `ref`, when only an action log saw it
    session: str = ""  # the top-level session it counts with
    ref: str = ""
    turn: int = 0
    branch: str = ""  # of its session; never shown
    host_tool: bool = False  # `tool` is one of the host's own, not a program or an MCP server
    subject: str = ""
    turns: int = 1  # calls spent on it
    seconds: float = 0.0  # tool time
    recovery: Recovery | None = None
    dropped: Reason = Reason.NONE  # why it is not friction
    tentative: bool = False  # its time may include a wait for approval
    invocation_id: str = ""
    cwd: str = ""
    sandbox: str = ""  # the mode that its call ran in, where the host says
    said: Said | None = None
    suspect: Suspect | None = None
    then: str = ""  # the call that came next, short
    stepped_in: bool = False  # the agent stopped here, and the person spoke
    spent: tuple[int, ...] = ()  # the calls that it cost, by their index in the transcript
    lost_seconds: float | None = None  # what a fix would save; None, like the tokens, for a person's words
    tokens: int | None = None  # new input and output
    cached_tokens: int | None = None


def occurrence(
    transcript: Transcript, event: Call | Human | Mark, signal: Signal, family: Family, fingerprint: str, error: str
) -> Occurrence:
    """Start an occurrence at an event. Its cause is its fingerprint until a detector knows better."""
    tool, command, repo, cwd, host_tool = "", "", transcript.repo, transcript.cwd, False
    if isinstance(event, Call):
        tool, command, repo, cwd = program_of(event), describe(event), event.repo, event.cwd
        host_tool = tool == event.tool
    ref = transcript.file.ref(event.turn)
    return Occurrence(
        signal, family, fingerprint, fingerprint, tool, command, error, event.time, repo,
        transcript.agent, transcript.owner, ref, event.turn, transcript.branch, host_tool, cwd=cwd,
        sandbox=event.sandbox if isinstance(event, Call) else "",
    )  # fmt: skip


def program_of(call: Call) -> str:
    """Return the program, MCP server or host tool that a call used."""
    if call.tool.startswith("mcp__"):
        return call.tool.split("__")[1]
    stages = call.stages if call.action == Action.SHELL else ()
    if not stages:
        return call.tool
    blamed = call.faults[0].stage if call.faults else -1
    program = stages[blamed if blamed >= 0 else commands.main_stage(stages)].program
    return "pixel" if program in pixel.PROGRAMS else program


def describe(call: Call) -> str:
    """Return a call as one would type it, less its messages and heredocs."""
    typed = call.command and redact.mask_command(strip_heredocs(call.command, redact.HEREDOC)[:_KEPT_COMMAND_CHARS])
    return typed or f"{call.tool} {repos.relative(call.target[:500], call.repo)}".strip()


def shown(command: str) -> str:
    """Return a command fit for a report."""
    return redact.one_line(redact.mask_command(command))


def as_next(command: str, in_shell: bool = True, chars: int = 120) -> str:
    """Spell an occurrence's `then`."""
    return "$ " * in_shell + redact.one_line(command, chars)


def total(counts: Iterable[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def plainest(items: Iterable[Occurrence]) -> Occurrence:
    """Return the turn that is closest to the request itself, and so shows least of anything else."""
    worded = [("\n".join(item.said.clauses).lower(), item.said.closeness, item) for item in items if item.said]
    counts = Counter(text for text, _, _ in worded)
    newest = {text: (closeness, item) for text, closeness, item in worded}
    return newest[max(newest, key=lambda text: (newest[text][0], counts[text], -len(text)))][1]


class Saying(NamedTuple):
    """How a repeated request is usually put."""

    parts: tuple[str, ...]  # the usual wording of each part, in the order typed; none if it was only pasted
    is_answer: bool = False  # to a question of the agent's
    is_mixed: bool = False  # `parts` are two ways of putting it, which may mean different things
    is_loose: bool = False  # most turns share only some of its words
    checks: tuple[str, ...] = ()  # those that a person usually brings back red


class Matches(NamedTuple):
    """What a theme's pattern matches."""

    refs: int  # of the theme's turns
    others: int
    other_refs: tuple[str, ...]


class Grouped(NamedTuple):
    """A theme, as the agent named it and the script checked it."""

    title: str
    kind: ThemeKind
    proposal: str = ""
    pattern: str = ""
    matches: Matches | None = None
    replaces: tuple[str, ...] = ()  # the fingerprints of the repeated requests that it covers


class TypedFix(NamedTuple):
    """The person kept typing the command that mends a failure."""

    sessions: int
    ref: str


class Broken(NamedTuple):
    """A written rule, and how it fared since it was written."""

    check: Check
    tally: Tally


class Approvals(NamedTuple):
    """One agent's prompts for one command."""

    command: str
    agent: str
    asked: int
    refused: int
    minutes: float | None
    untimed: int  # prompts that `minutes` leaves out
    sessions: int
    repos: tuple[str, ...]  # most prompts first
    refs: tuple[str, ...]  # longest wait first
    why: Why
    rule: str | None = None
    rule_file: str | None = None
    spared: int = 0


@dataclass(frozen=True)
class Finding:
    """The occurrences that share one cause, oldest first, and what was concluded of them."""

    id: str
    occurrences: tuple[Occurrence, ...]
    kind: Kind = Kind.RULE_GAP
    reason: Reason = Reason.NONE  # why it is not friction
    set_aside: SetAside = SetAside.NONE  # why it does not lead
    saying: Saying | None = None
    theme: Grouped | None = None
    typed_fix: TypedFix | None = None
    fault: Fault | None = None  # of the setup; unless calls met it, its one occurrence has no ref
    rule: Broken | None = None
    approvals: tuple[Approvals, ...] = ()  # costliest first

    @property
    def leads(self) -> bool:
        return not (self.reason or self.set_aside)

    @cached_property
    def fingerprints(self) -> list[str]:
        """Commonest first. A fault of the setup is known by its own, whether or not calls met it."""
        counts = Counter(item.fingerprint for item in self.occurrences)
        ordered = sorted(counts, key=lambda fingerprint: (-counts[fingerprint], fingerprint))
        return list(dict.fromkeys([self.occurrences[0].cause, *ordered])) if self.fault else ordered

    @cached_property
    def example(self) -> Occurrence:
        """The occurrence that the report quotes: a typical one, whose recovery is the usual one if possible."""
        quotable = [item for item in self.occurrences if item.said and item.said.text] or self.occurrences
        typical = [item for item in quotable if item.fingerprint == self.fingerprints[0]] or quotable
        if typical[0].signal == Signal.REPEATED and typical[0].said:
            return plainest(typical)
        usual = self.recovery[0].command if self.recovery else None
        return next((item for item in typical if item.recovery and item.recovery.command == usual), typical[0])

    @cached_property
    def recoveries(self) -> list[tuple[Recovery, int]]:
        """Each way that worked, with an example and how many occurrences had it; commonest first."""
        ways: dict[tuple[str, str], list[Recovery]] = {}
        for item in sorted(self.occurrences, key=lambda item: item.fingerprint != self.fingerprints[0]):
            if way := item.recovery:
                # Falling back to rg or to grep is one remedy.
                ways.setdefault((way.kind, "" if way.kind == Remedy.FALLBACK else way.detail), []).append(way)
        tallied = []
        for alike in ways.values():
            details = [detail for detail, _ in Counter(way.detail for way in alike).most_common()]
            example = next(way for way in alike if way.detail == details[0])
            tallied.append((example._replace(detail="`, `".join(details)), len(alike)))
        return sorted(tallied, key=lambda pair: -pair[1])

    @cached_property
    def recovery(self) -> tuple[Recovery, int] | None:
        return self.recoveries[0] if self.recoveries else None

    @cached_property
    def sessions(self) -> set[tuple[str, str]]:
        return {(item.agent, item.session) for item in self.occurrences if item.session}

    @cached_property
    def repos(self) -> list[str]:
        return sorted({item.repo for item in self.occurrences})

    @cached_property
    def agents(self) -> list[str]:
        return sorted({item.agent for item in self.occurrences if item.agent})

    @cached_property
    def turns(self) -> int:
        return sum(item.turns + int(item.seconds // 30) for item in self.occurrences)

    @property
    def seconds(self) -> float:
        return sum(item.seconds for item in self.occurrences)

    @property
    def minutes(self) -> float | None:
        """None, like the tokens, where no occurrence could be priced."""
        lost = [item.lost_seconds for item in self.occurrences if item.lost_seconds is not None]
        return round(sum(lost) / 60, 1) if lost else None

    @property
    def tokens(self) -> int | None:
        return total(item.tokens for item in self.occurrences)

    @property
    def cached_tokens(self) -> int | None:
        return total(item.cached_tokens for item in self.occurrences)

    @property
    def score(self) -> float:
        """Occurrences × cost per occurrence × repos × agents."""
        return float(self.turns * len(self.repos) * max(len(self.agents), 1))

    @property
    def confidence(self) -> str:
        return "high" if self.recurs and self.set_aside in (SetAside.NONE, SetAside.DECLINED) else "low"

    @property
    def recurs(self) -> bool:
        return bool(self.fault) or (len(self.sessions) > 1 and not self._is_one_task())

    def _is_one_task(self) -> bool:
        """Two sessions on one topic branch within a day are a task and its review or retry, not a recurrence."""
        if len(self.sessions) != 2 or self.last_seen - self.occurrences[0].time >= DAY:
            return False
        (_, branch), *elsewhere = {(item.repo, item.branch) for item in self.occurrences}
        return bool(branch) and branch not in _SHARED_BRANCHES and not elsewhere

    @property
    def last_seen(self) -> float:
        return self.occurrences[-1].time

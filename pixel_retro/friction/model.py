"""Occurrences, which detectors emit, and findings, which group them by cause."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from lib import redact
from lib.shell import strip_heredocs
from lib.window import DAY
from pixel_retro.friction.vocabulary import Kind, Reason, Remedy, SetAside, Signal
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import commands, pixel
from pixel_retro.transcripts.events import Call, Human, Mark, Transcript
from pixel_retro.transcripts.vocabulary import Action, Family

_KEPT_COMMAND_CHARS = 1500  # far more than is shown, so that masking sees whole values
_SHARED_BRANCHES = commands.words("main master trunk default develop development dev staging next HEAD")


class Recovery(NamedTuple):
    """What the agent did next that worked."""

    kind: Remedy
    detail: str  # the new program, `--max → --limit`, the folder, …
    command: str  # raw


class Suspect(NamedTuple):
    """A narrower cause that one session suggests, and that only other sessions can confirm."""

    family: Family
    subject: str
    fingerprint: str


class Named(NamedTuple):
    """The line of an instruction file or a skill that tells the agent to use what fails. All is masked."""

    source: str  # a path, or a skill's name
    line: int  # from 1; 0 if only a transcript shows the text
    text: str
    words: str  # the path or the command, as that line spells it
    repo: str  # where it was read


class Next(NamedTuple):
    """The call that came next. Few are ever shown, so each is masked and cut only then."""

    typed: str  # raw
    in_shell: bool = True
    chars: int = 120


@dataclass(frozen=True)
class Occurrence:
    """One instance of friction. `command`, `next_call` and a correction's `error` are raw; the rest is masked."""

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
    branch: str = ""  # of its session; raw, and never shown
    host_tool: bool = False  # `tool` is one of the host's own, not a program or an MCP server
    subject: str = ""
    turns: int = 1  # calls spent on it
    seconds: float = 0.0  # tool time
    recovery: Recovery | None = None
    dropped: Reason = Reason.NONE  # why it is not friction
    tentative: bool = False  # its time may include a wait for approval
    invocation_id: str = ""
    cwd: str = ""
    clause: str = ""  # of a person's turn, the repeated words alone
    suspect: Suspect | None = None
    next_call: Next | None = None
    stepped_in: bool = False  # the agent stopped here, and the person spoke
    spent: tuple[int, ...] = ()  # the calls that it cost, by their index in the transcript
    lost_seconds: float | None = None  # of the agent's time; never a wait for a person
    tokens: int | None = None  # new input and output
    cached_tokens: int | None = None

    @property
    def then(self) -> str:
        """The call that came next, masked and short."""
        call = self.next_call
        return "$ " * call.in_shell + redact.one_line(redact.mask_command(call.typed), call.chars) if call else ""


if TYPE_CHECKING:  # which checks the names of the fields
    from dataclasses import replace as replace
else:

    def replace(item, /, **changes):
        """As dataclasses.replace, which takes ten times as long over so many frozen fields."""
        copy = object.__new__(type(item))
        vars(copy).update(vars(item), **changes)
        return copy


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
    """Return a call as one would type it, unmasked."""
    typed = strip_heredocs(call.command, redact.HEREDOC)[:_KEPT_COMMAND_CHARS]
    return typed or f"{call.tool} {repos.relative(call.target[:500], call.repo)}".strip()


def shown(command: str) -> str:
    """Return a command fit for a report."""
    return redact.one_line(redact.mask_command(command))


def total(counts: Iterable[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


class Trial(NamedTuple):
    """An experiment under way."""

    slug: str
    title: str
    start: float


@dataclass
class Finding:
    """The occurrences that share one cause, oldest first."""

    id: str
    occurrences: list[Occurrence]
    kind: Kind = Kind.RULE_GAP
    reason: Reason = Reason.NONE  # why it was dropped
    quotable: bool = True  # False: a person's words from another repository
    regression: bool = False  # it came back after a `fixed` ledger row
    extras: dict[str, object] = field(default_factory=dict)  # more JSON keys, from later stages
    remarks: list[str] = field(default_factory=list)  # more lines for the text report, from later stages
    written_at: str = ""  # where the instructions state its fix already
    experiment: Trial | None = None
    whole: Finding | None = None  # for one session's share of a cause: the cause over all sessions
    set_aside: SetAside = SetAside.NONE  # why it does not lead
    named_in: Named | None = None  # the instruction at fault
    told_apart_by: str = ""  # what its title adds, where another finding has the same

    @cached_property
    def fingerprints(self) -> list[str]:
        """Commonest first."""
        counts = Counter(item.fingerprint for item in self.occurrences)
        return sorted(counts, key=lambda fingerprint: (-counts[fingerprint], fingerprint))

    @cached_property
    def example(self) -> Occurrence:
        """The occurrence that the report quotes: a typical one, whose recovery is the usual one if possible."""
        typical = [item for item in self.occurrences if item.fingerprint == self.fingerprints[0]]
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
        return len(self.sessions) > 1 and not self._is_one_task()

    def _is_one_task(self) -> bool:
        """Two sessions on one topic branch within a day are a task and its review or retry, not a recurrence."""
        if len(self.sessions) != 2 or self.last_seen - self.occurrences[0].time >= DAY:
            return False
        (_, branch), *elsewhere = {(item.repo, item.branch) for item in self.occurrences}
        return bool(branch) and branch not in _SHARED_BRANCHES and not elsewhere

    @property
    def last_seen(self) -> float:
        return self.occurrences[-1].time

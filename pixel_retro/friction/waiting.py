"""Waits for approval, the allow rules that would spare them, and slow commands. A wait is never run time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from math import inf
from typing import Any, NamedTuple

from lib import redact
from pixel_retro.friction import allow
from pixel_retro.friction.model import Approvals, Finding, Occurrence
from pixel_retro.friction.vocabulary import Kind, Signal, Why
from pixel_retro.setup.hosts import LOADERS
from pixel_retro.transcripts.calls import commands, outcome, pixel
from pixel_retro.transcripts.events import Approval, Call, Transcript
from pixel_retro.transcripts.scan import Scan
from pixel_retro.transcripts.vocabulary import Action, Family, Outcome

SLOW_SECONDS = 30
MAX_WAIT_SECONDS = 600  # past this, the person was doing something else
_REFUSALS = (Family.REFUSED_BY_USER, Family.REFUSED_BY_RULE, Family.REFUSED_BY_HOOK)
_ANSWERED = (Approval.APPROVED, Approval.REFUSED)
_RAN_TO_ITS_END = (Outcome.OK, Outcome.FAILED, Outcome.BENIGN, Outcome.UNKNOWN)
APPROVALS_ID = "approvals"
_MIN_LEADING_MINUTES = 5
MIN_REPEATS = 3  # for a rule, and for a command to be called slow


class Prompt(NamedTuple):
    """A call that the person was asked to approve."""

    command: str
    tool: str
    ref: str
    turn: int
    time: float
    repo: str
    refused: bool
    is_edit: bool
    seconds: float | None  # None: the host does not tell the wait from the run
    only_reads: bool  # none of its commands needs approval in itself
    known: allow.Known | None  # its command, if that only reads or checks
    sparable: bool  # a rule for that command would have spared this prompt


class Run(NamedTuple):
    """A command line that held the agent up by running."""

    commands: tuple[str, ...]  # those of the line that can have taken the time
    ref: str
    seconds: float
    lost: float  # less what a parallel run already covers


class Timings(NamedTuple):
    """What one transcript shows."""

    agent: str
    session: str
    prompts: tuple[Prompt, ...]
    runs: tuple[Run, ...]
    unclear: tuple[str, ...]  # the commands of long calls that may have run, or waited
    refused: frozenset[str]  # every command in a line that a person, a rule or a hook refused


class Slow(NamedTuple):
    command: str
    runs: int
    minutes: float
    median_seconds: int
    sessions: int
    refs: tuple[str, ...]  # longest run first


class Waits(NamedTuple):
    """Costliest first."""

    approvals: tuple[Approvals, ...] = ()
    slow: tuple[Slow, ...] = ()
    unclear: tuple[str, ...] = ()  # the agent of each long call that may have run, or waited
    capped: bool = False  # a wait was cut to MAX_WAIT_SECONDS


def timings_of(transcript: Transcript) -> Timings:
    calls = transcript.calls
    denied = (call for call in calls if call.faults and call.faults[0].family in _REFUSALS)
    refused = {_shown(commands.name(stage)) for call in denied for stage in call.stages}
    prompted = [call for call in calls if call.approval in _ANSWERED and call.action != Action.WAIT]
    long = [call for call in calls if (call.seconds or 0) >= SLOW_SECONDS and _held_the_agent_up(call)]
    ran = [call for call in long if call.exact]
    unclear = [_shown(outcome.tool_name(call)) for call in long if not call.exact and call.approval not in _ANSWERED]
    prompts, runs = tuple(_prompts(transcript, prompted) if prompted else ()), tuple(_runs(transcript, ran))
    return Timings(transcript.agent, transcript.session, prompts, runs, tuple(unclear), frozenset(refused))


def _held_the_agent_up(call: Call) -> bool:
    """A timeout and a slow pixel call are findings of their own, and a `sleep` or a watch is meant to last."""
    if call.action != Action.SHELL or call.background or call.outcome not in _RAN_TO_ITS_END:
        return False
    if call.outcome == Outcome.FAILED and not any(map(commands.is_check, call.stages)):
        return False  # it may have hung on what made it fail, such as a locked signing key
    return not any(commands.is_wait(stage) or stage.program in pixel.PROGRAMS for stage in call.stages)


def _prompts(transcript: Transcript, calls: list[Call]) -> Iterator[Prompt]:
    rules, first_unasked = LOADERS[transcript.agent].allow_rules, cache(partial(_first_unasked, transcript))
    counted_until = 0.0  # prompts that are open together are one wait
    for call in sorted(calls, key=lambda call: call.time + call.waited):
        refused, seconds = call.approval == Approval.REFUSED, None
        if call.waited or (call.exact and call.seconds is not None):
            answered = call.time + call.waited
            seconds = min(max(answered - max(call.time, counted_until), 0.0), MAX_WAIT_SECONDS)
            counted_until = answered
        # A call is named by what needed approval, not by the `tail` or `git diff` beside it.
        asked = allow.asked(call)
        named = tuple(stage for stage in asked if stage.program not in commands.SCAFFOLDING)
        name = _shown(commands.label(named) or outcome.tool_name(call))
        known = allow.known(asked[commands.main_stage(asked)].argv) if asked else None
        sparable = False
        if rules and known and not refused and call.repo == transcript.repo and allow.is_sparable(call, rules):
            # If it had already run unasked, it was allowed, and this prompt was about something else.
            sparable = call.escalated or call.turn < first_unasked(" ".join(known.prefix or known.whole))
        place = transcript.file.ref(call.turn), call.turn, call.time, call.repo
        yield Prompt(name, call.tool, *place, refused, call.action == Action.EDIT, seconds, not asked, known, sparable)


def _first_unasked(transcript: Transcript, typed: str) -> float:
    """Return the turn in which a command first ran with no prompt."""
    uses = (call for call in transcript.calls if call.command.startswith(typed) or f"&& {typed}" in call.command)
    return next((call.turn for call in uses if call.approval == Approval.NONE and call.outcome in _RAN_TO_ITS_END), inf)


def _runs(transcript: Transcript, calls: list[Call]) -> Iterator[Run]:
    counted_until = 0.0
    for call in sorted(calls, key=lambda call: call.ended or 0.0):
        seconds, ended = call.seconds or 0.0, call.ended or 0.0
        working = [
            _shown(commands.name(stage))
            for stage in call.stages
            if not (stage.captured or stage.program in commands.SCAFFOLDING or commands.shows_data(stage))
        ]
        names = tuple(dict.fromkeys(working)) or (_shown(outcome.tool_name(call)),)
        yield Run(names, transcript.file.ref(call.turn), seconds, min(seconds, ended - counted_until))
        counted_until = ended


@lru_cache(maxsize=1024)
def _shown(name: str) -> str:
    return redact.one_line(redact.mask(name), 80)


class _Rule(NamedTuple):
    why: Why
    text: str | None = None
    file: str | None = None
    spared: int = 0


def waits(timings: Iterable[Timings], scanned: Scan[Any], wanted: Callable[[str], bool] = bool) -> Waits:
    """Add up every transcript's prompts and long runs, for the commands whose name is `wanted`."""
    read = list(timings)
    return Waits(
        tuple(row for row in _approvals(read, scanned) if wanted(row.command)),
        tuple(row for row in _slow_commands(read, scanned) if wanted(row.command)),
        tuple(one.agent for one in read for command in one.unclear if wanted(command)),
        any(prompt.seconds == MAX_WAIT_SECONDS and wanted(prompt.command) for one in read for prompt in one.prompts),
    )


def finding_of(
    timings: Iterable[Timings], rows: Sequence[Approvals], scanned: Scan[Any], others: Iterable[Finding]
) -> Finding | None:
    """Return the waits as a finding, if they took more time than the others. A prompt that was refused did its job."""
    commands_asked, key = {(row.agent, row.command) for row in rows}, "approvals|waited for"
    found = [
        Occurrence(
            Signal.APPROVAL, Family.NEEDS_APPROVAL, key, key, prompt.tool, prompt.command, "", prompt.time,
            scanned.repo_of(prompt.repo), one.agent, scanned.top_of(one.session), prompt.ref, prompt.turn,
            seconds=prompt.seconds or 0.0, lost_seconds=prompt.seconds,
        )
        for one in timings
        for prompt in one.prompts
        if not prompt.refused and (one.agent, prompt.command) in commands_asked
    ]  # fmt: skip
    found.sort(key=lambda item: (item.time, item.ref))
    finding = Finding(APPROVALS_ID, tuple(found), Kind.ENVIRONMENT, approvals=tuple(rows))
    to_beat = max(_MIN_LEADING_MINUTES, sum(other.minutes or 0 for other in others))
    return finding if (finding.minutes or 0) > to_beat and finding.recurs else None


def _approvals(read: Sequence[Timings], scanned: Scan[Any]) -> list[Approvals]:
    refused = {command for one in read for command in one.refused}
    groups: dict[tuple[str, str], list[tuple[str, Prompt]]] = {}
    for one in read:
        for prompt in one.prompts:
            groups.setdefault((one.agent, prompt.command), []).append((scanned.top_of(one.session), prompt))
    rows = []
    for (agent, command), group in groups.items():
        prompts = sorted((prompt for _, prompt in group), key=lambda prompt: -(prompt.seconds or 0))
        waits = [prompt.seconds for prompt in prompts if prompt.seconds is not None]
        refusals = sum(prompt.refused for prompt in prompts)
        rule = _narrowest_rule(agent, prompts, bool(refusals) or command in refused)
        repos = Counter(scanned.repo_of(prompt.repo) for prompt in prompts)
        rows.append(
            Approvals(
                command=command,
                agent=agent,
                asked=len(prompts),
                refused=refusals,
                minutes=_minutes(waits) if waits else None,
                untimed=len(prompts) - len(waits),
                sessions=len({session for session, _ in group}),
                repos=tuple(repo for repo, _ in repos.most_common()),
                refs=tuple(prompt.ref for prompt in prompts),
                rule=rule.text,
                rule_file=rule.file,
                spared=rule.spared,
                why=rule.why,
            )
        )
    return sorted(rows, key=lambda row: (-(row.minutes or 0), -row.asked, row.command, row.agent))


def _narrowest_rule(agent: str, prompts: Sequence[Prompt], refused: bool) -> _Rule:
    """Of the safe rules that spare the most prompts, return the one that allows the least."""
    rules = LOADERS[agent].allow_rules
    known = [prompt.known for prompt in prompts if prompt.known]
    runs_project = any(use.runs_project for use in known)
    if all(prompt.is_edit for prompt in prompts):
        return _Rule(Why.EDITS)
    if rules is None:
        return _Rule(Why.NO_RULES)
    if all(prompt.command == prompt.tool for prompt in prompts):
        return _Rule(Why.NOT_SHELL)
    if rules.frees_reads and all(prompt.only_reads for prompt in prompts):
        return _Rule(Why.FREE_ALREADY)
    if not known:
        return _Rule(Why.UNKNOWN_COMMAND)
    if refused:
        return _Rule(Why.REFUSED)
    if runs_project and rules.unsandboxed:
        return _Rule(Why.LEAVES_SANDBOX)
    uses = [(prompt.tool, prompt.known) for prompt in prompts if prompt.known and prompt.sparable]
    candidates = [allow.spell(rules.exact, tool, use.whole) for tool, use in uses if use.whole and rules.exact]
    candidates += [allow.spell(rules.prefix, tool, use.prefix) for tool, use in uses if use.prefix]
    text, spared = max(Counter(candidates).items(), key=lambda pair: pair[1], default=("", 0))
    if spared < MIN_REPEATS:
        return _Rule(Why.SPARES_FEW)
    why = Why.RUNS_PROJECT if runs_project else Why.READS_UNSANDBOXED if rules.unsandboxed else Why.READS
    return _Rule(why, text, rules.file, spared)


def _slow_commands(read: Sequence[Timings], scanned: Scan[Any]) -> list[Slow]:
    slow_alone = {run.commands[0] for one in read for run in one.runs if len(run.commands) == 1}
    groups: dict[str, list[tuple[str, Run]]] = {}
    for one in read:
        for run in one.runs:
            # A host times whole lines. Of `cargo fmt && cargo test`, name what is also slow on its own.
            suspects = [name for name in run.commands if name in slow_alone] or run.commands
            groups.setdefault(" + ".join(sorted(suspects)), []).append((scanned.top_of(one.session), run))
    rows = []
    for command, group in groups.items():
        runs = sorted((run for _, run in group), key=lambda run: -run.seconds)
        if len(runs) >= MIN_REPEATS:
            rows.append(
                Slow(
                    command=command,
                    runs=len(runs),
                    minutes=_minutes(run.lost for run in runs),
                    median_seconds=round((runs[len(runs) // 2].seconds + runs[~(len(runs) // 2)].seconds) / 2),
                    sessions=len({session for session, _ in group}),
                    refs=tuple(run.ref for run in runs),
                )
            )
    return sorted(rows, key=lambda row: (-row.minutes, row.command))


def _minutes(seconds: Iterable[float]) -> float:
    return round(sum(seconds) / 60, 1)

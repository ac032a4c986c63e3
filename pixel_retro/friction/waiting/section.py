"""Add up every transcript's prompts and long runs into the report's `time`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypedDict

from pixel_retro.friction.waiting import allow
from pixel_retro.friction.waiting.timings import MAX_WAIT_SECONDS, SLOW_SECONDS, Prompt, Run, Timings
from pixel_retro.report.language import count, tr
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.scan import Scan

MIN_REPEATS = 3  # for a rule, and for a command to be called slow
SHOWN_ROWS = 5
SHOWN_REFS = 3


class ApprovalRow(TypedDict):
    command: str
    agent: str
    count: int
    refused: int
    minutes: float | None
    untimed: int  # prompts that `minutes` leaves out
    sessions: int
    repos: list[str]  # most prompts first
    refs: list[str]  # longest wait first
    rule: str | None
    rule_file: str | None
    spared: int
    note: str  # what the rule opens up, or why there is none


class SlowRow(TypedDict):
    command: str
    count: int
    minutes: float
    median_seconds: int
    sessions: int
    refs: list[str]  # longest run first


class TimeSection(TypedDict):
    approvals: list[ApprovalRow]
    slow_commands: list[SlowRow]
    approval_count: int
    approval_minutes: float
    slow_minutes: float
    unclear_calls: int
    notes: list[str]
    omitted: dict[str, int]


class _Rule(NamedTuple):
    note: str
    text: str | None = None
    file: str | None = None
    spared: int = 0


def section(timings: Iterable[Timings], scanned: Scan[Any], wanted: Callable[[str], bool] = bool) -> TimeSection:
    """Return the whole section, for the commands whose name is `wanted`."""
    read = list(timings)
    approvals = [row for row in _approvals(read, scanned) if wanted(row["command"])]
    slow = [row for row in _slow_commands(read, scanned) if wanted(row["command"])]
    unclear = Counter(one.agent for one in read for command in one.unclear if wanted(command))
    unclear_calls = sum(unclear.values())
    notes = []
    if any(
        (prompt.seconds or 0) >= MAX_WAIT_SECONDS and wanted(prompt.command) for one in read for prompt in one.prompts
    ):
        notes.append(tr("One wait for approval counts for {minutes} minutes at most.", minutes=MAX_WAIT_SECONDS // 60))
    if untimed := sum(row["untimed"] for row in approvals):
        notes.append(
            tr("Prompts with no minutes: {count}. The transcript does not say when they were answered.", count=untimed)
        )
    if unclear:
        calls = count(unclear_calls, "tool call/tool calls")
        notes.append(
            tr(
                "Left out: {calls} of {seconds} s or more, where {agents} did not record whether the command was "
                "running or waiting.",
                calls=calls,
                seconds=SLOW_SECONDS,
                agents=", ".join(HOSTS[agent].title for agent in sorted(unclear)),
            )
        )
    return TimeSection(
        approvals=approvals,
        slow_commands=slow,
        approval_count=sum(row["count"] for row in approvals),
        approval_minutes=round(sum(row["minutes"] or 0.0 for row in approvals), 1),
        slow_minutes=round(sum(row["minutes"] for row in slow), 1),
        unclear_calls=unclear_calls,
        notes=notes,
        omitted={"approvals": 0, "slow_commands": 0},
    )


def shortened(time: TimeSection) -> TimeSection:
    """Keep the costliest rows, and every row with a rule. The totals stay those of the whole."""
    approvals = [row.copy() for place, row in enumerate(time["approvals"]) if place < SHOWN_ROWS or row["rule"]]
    slow = [row.copy() for row in time["slow_commands"][:SHOWN_ROWS]]
    rows: list[ApprovalRow | SlowRow] = [*approvals, *slow]
    for row in rows:
        row["refs"] = row["refs"][:SHOWN_REFS]
    short = time.copy()
    short["approvals"], short["slow_commands"] = approvals, slow
    short["omitted"] = {
        "approvals": len(time["approvals"]) - len(approvals),
        "slow_commands": len(time["slow_commands"]) - len(slow),
    }
    return short


def _approvals(read: Sequence[Timings], scanned: Scan[Any]) -> list[ApprovalRow]:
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
            ApprovalRow(
                command=command,
                agent=agent,
                count=len(prompts),
                refused=refusals,
                minutes=_minutes(waits) if waits else None,
                untimed=len(prompts) - len(waits),
                sessions=len({session for session, _ in group}),
                repos=[repo for repo, _ in repos.most_common()],
                refs=[prompt.ref for prompt in prompts],
                rule=rule.text,
                rule_file=rule.file,
                spared=rule.spared,
                note=rule.note,
            )
        )
    return sorted(rows, key=lambda row: (-(row["minutes"] or 0), -row["count"], row["command"], row["agent"]))


def _narrowest_rule(agent: str, prompts: Sequence[Prompt], refused: bool) -> _Rule:
    """Of the safe rules that spare the most prompts, return the one that allows the least."""
    rules = HOSTS[agent].allow_rules
    known = [prompt.known for prompt in prompts if prompt.known]
    runs_project = any(use.runs_project for use in known)
    if rules is None:
        return _Rule(tr("No rule: allow rules are not drafted for {agent}.", agent=HOSTS[agent].title))
    if all(prompt.command == prompt.tool for prompt in prompts):
        return _Rule(tr("No rule: rules are drafted only for shell commands that read or check."))
    if rules.frees_reads and all(prompt.only_reads for prompt in prompts):
        return _Rule(
            tr(
                "No rule: it already reads without asking. The prompt was for something else in the line, such as"
                " another folder or a write."
            )
        )
    if not known:
        return _Rule(tr("No rule: it is not known to only read or check."))
    if refused:
        return _Rule(tr("No rule: it was refused at least once."))
    if runs_project and rules.unsandboxed:
        return _Rule(tr("No rule: it would run the repository's code outside the sandbox."))
    uses = [(prompt.tool, prompt.known) for prompt in prompts if prompt.known and prompt.sparable]
    candidates = [allow.spell(rules.exact, tool, use.whole) for tool, use in uses if use.whole and rules.exact]
    candidates += [allow.spell(rules.prefix, tool, use.prefix) for tool, use in uses if use.prefix]
    text, spared = max(Counter(candidates).items(), key=lambda pair: pair[1], default=("", 0))
    if spared < MIN_REPEATS:
        return _Rule(
            tr("No rule: a safe one would have spared fewer than {least} of these prompts.", least=MIN_REPEATS)
        )
    note = (
        "The agent could then run the repository's own checks, and so its code, without asking."
        if runs_project
        else "It only reads, and would run outside the sandbox."
        if rules.unsandboxed
        else "It only reads."
    )
    return _Rule(tr(note), text, rules.file, spared)


def _slow_commands(read: Sequence[Timings], scanned: Scan[Any]) -> list[SlowRow]:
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
                SlowRow(
                    command=command,
                    count=len(runs),
                    minutes=_minutes(run.lost for run in runs),
                    median_seconds=round((runs[len(runs) // 2].seconds + runs[~(len(runs) // 2)].seconds) / 2),
                    sessions=len({session for session, _ in group}),
                    refs=[run.ref for run in runs],
                )
            )
    return sorted(rows, key=lambda row: (-row["minutes"], row["command"]))


def _minutes(seconds: Iterable[float]) -> float:
    return round(sum(seconds) / 60, 1)

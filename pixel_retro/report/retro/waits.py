"""The retro's `time` section: waits for approval, and slow commands."""

from __future__ import annotations

from pixel_retro.friction.model import Approvals
from pixel_retro.friction.waiting import MAX_WAIT_SECONDS, MIN_REPEATS, SLOW_SECONDS, Slow, Waits
from pixel_retro.report import Document
from pixel_retro.report.language import Sentences, count, tr
from pixel_retro.transcripts.hosts.table import HOSTS

SHOWN_ROWS = 5
SHOWN_REFS = 3
WHY: Sentences = {
    "reads": "It only reads.",
    "reads_unsandboxed": "It only reads, and would run outside the sandbox.",
    "runs_project": "The agent could then run the repository's own checks, and so its code, without asking.",
    "no_rules": "No rule: allow rules are not drafted for {agent}.",
    "edits": "You refused {refused} of these {asked} edits. To review edits afterwards instead, choose the mode that "
    "accepts them (in Claude Code, `permissions.defaultMode`: `acceptEdits`). That is your choice to make.",
    "not_shell": "No rule: rules are drafted only for shell commands that read or check.",
    "free_already": "No rule: it already reads without asking. The prompt was for something else in the line, such as"
    " another folder or a write.",
    "unknown_command": "No rule: it is not known to only read or check.",
    "refused": "No rule: it was refused at least once.",
    "leaves_sandbox": "No rule: it would run the repository's code outside the sandbox.",
    "spares_few": "No rule: a safe one would have spared fewer than {least} of these prompts.",
}


def section(waits: Waits, everything: bool = False) -> Document:
    """Without `everything`, keep the costliest rows and every row with a rule. The totals are those of the whole."""
    rows, refs = (None, None) if everything else (SHOWN_ROWS, SHOWN_REFS)
    approvals = [row for place, row in enumerate(waits.approvals) if everything or place < SHOWN_ROWS or row.rule]
    slow = waits.slow[:rows]
    return {
        "approvals": [_approval_row(row, refs) for row in approvals],
        "slow_commands": [_slow_row(row, refs) for row in slow],
        "approval_count": sum(row.asked for row in waits.approvals),
        "approval_minutes": round(sum(row.minutes or 0.0 for row in waits.approvals), 1),
        "slow_minutes": round(sum(row.minutes for row in waits.slow), 1),
        "unclear_calls": len(waits.unclear),
        "notes": _notes(waits),
        "omitted": {"approvals": len(waits.approvals) - len(approvals), "slow_commands": len(waits.slow) - len(slow)},
    }


def note(row: Approvals) -> str:
    """Say what a row's rule opens up, or why it has none."""
    return tr(WHY[row.why], agent=HOSTS[row.agent].title, least=MIN_REPEATS, refused=row.refused, asked=row.asked)


def _approval_row(row: Approvals, refs: int | None) -> Document:
    return {
        "command": row.command,
        "agent": row.agent,
        "count": row.asked,
        "refused": row.refused,
        "minutes": row.minutes,
        "untimed": row.untimed,
        "sessions": row.sessions,
        "repos": list(row.repos),
        "refs": list(row.refs[:refs]),
        "rule": row.rule,
        "rule_file": row.rule_file,
        "spared": row.spared,
        "note": note(row),
    }


def _slow_row(row: Slow, refs: int | None) -> Document:
    return {
        "command": row.command,
        "count": row.runs,
        "minutes": row.minutes,
        "median_seconds": row.median_seconds,
        "sessions": row.sessions,
        "refs": list(row.refs[:refs]),
    }


def _notes(waits: Waits) -> list[str]:
    notes = []
    if waits.capped:
        notes.append(tr("One wait for approval counts for {minutes} minutes at most.", minutes=MAX_WAIT_SECONDS // 60))
    if untimed := sum(row.untimed for row in waits.approvals):
        notes.append(
            tr("Prompts with no minutes: {count}. The transcript does not say when they were answered.", count=untimed)
        )
    if waits.unclear:
        notes.append(
            tr(
                "Left out: {calls} of {seconds} s or more, where {agents} did not record whether the command was "
                "running or waiting.",
                calls=count(len(waits.unclear), "tool call/tool calls"),
                seconds=SLOW_SECONDS,
                agents=", ".join(HOSTS[agent].title for agent in sorted(set(waits.unclear))),
            )
        )
    return notes

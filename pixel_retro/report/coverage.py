"""What a scan looked at, so that "nothing found" can be trusted."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeVar

from lib.window import iso, local_time, parse_iso
from pixel_retro.report import AnyReport, Document
from pixel_retro.report.language import Sentences, count, tr
from pixel_retro.report.terminal import Terminal
from pixel_retro.transcripts.hosts.table import HOSTS, Gap
from pixel_retro.transcripts.scan import Scan, Summary

_Amount = TypeVar("_Amount", int, float)

STATES: Sentences = {
    "fresh": "{sessions}, {calls}, last used {last}",
    "stale": "not used in this period; last used {last}",
    "absent": "no transcripts found",
}


def coverage(scanned: Scan[Any]) -> dict[str, Document]:
    """Return, for each agent, its state (fresh, stale or absent) and what was read of it."""
    scope = scanned.scope
    report: dict[str, Document] = {}
    for agent in scope.agents:
        read = _begun(scanned, agent)
        if not read and HOSTS[agent].in_workspace:
            continue  # a host that lives inside repositories is worth a line only where it is used
        active = [summary for summary in read if summary.active]
        last = max(filter(None, (_last_use(summary, scanned) for summary in read)), default=None)
        stale = last is None or (scope.window.since is not None and last < scope.window.since)
        report[agent] = {
            "state": "absent" if not read else "stale" if stale else "fresh",
            "sessions": len({scanned.top_of(summary.session) for summary in active}),
            "calls": sum(summary.calls for summary in active),
            "skipped_lines": sum(summary.skipped_lines for summary in read),
            "last_activity": iso(last),
            "subagents": sum(summary.subagent for summary in active),
            "human_turns": sum(summary.humans for summary in active),
            "files": sum(file.agent == agent for file in scanned.files),
            "unreadable_files": sum(summary.unreadable for summary in read),
            "folders": [folder for owner, folder in scope.folders if owner == agent],
            "tokens": known_sum(summary.tokens for summary in read),
            "cached_tokens": known_sum(summary.cached_tokens for summary in read),
            "not_recorded": sorted(HOSTS[agent].gaps),
            "format_observed": HOSTS[agent].observed,
        }
    return report


def _is_future(time: float | None, scanned: Scan[Any]) -> bool:
    """Whether a time lies after the period, and after the time that --now stands for."""
    until = scanned.scope.window.until
    return time is not None and until is not None and time >= max(until, scanned.scope.now)


def _begun(scanned: Scan[Any], agent: str) -> list[Summary]:
    return [one for one in scanned.summaries if one.file.agent == agent and not _is_future(one.first, scanned)]


def _last_use(summary: Summary, scanned: Scan[Any]) -> float | None:
    if not _is_future(summary.last, scanned):
        return summary.last
    whole = scanned.read(summary.file)
    times = [summary.first or 0.0, *(call.time for call in whole.calls), *(human.time for human in whole.humans)]
    return max(time for time in times if not _is_future(time, scanned))


def known_sum(amounts: Iterable[_Amount | None]) -> _Amount | None:
    """Add up what is known; None if nothing is."""
    known = [amount for amount in amounts if amount is not None]
    return sum(known[1:], known[0]) if known else None


def warnings(scanned: Scan[Any]) -> list[str]:
    """Return the scan's warnings, led by those about the window itself."""
    scope = scanned.scope
    found = []
    if not scanned.files:
        found.append(
            tr(
                "No transcripts found. Looked in: {folders}. Use --home DIR for another place, or see a sample "
                "with `retro.py --demo`.",
                folders=", ".join(folder for _, folder in scope.folders),
            )
        )
    for agent in scope.agents:
        firsts = [summary.first for summary in _begun(scanned, agent) if summary.first]
        if firsts and scope.window.since is not None and scope.window.since < min(firsts):
            found.append(
                tr(
                    "the period starts before the oldest {agent} transcript ({oldest}); earlier work is not covered",
                    agent=agent,
                    oldest=local_time(min(firsts)),
                )
            )
    return found + scanned.warnings


def window_text(window: AnyReport) -> str:
    if not window["since"] and not window["until"]:
        return tr("all time")
    return " → ".join(local_time(parse_iso(edge)) if edge else "…" for edge in (window["since"], window["until"]))


def draw_coverage(out: Terminal, report: AnyReport) -> None:
    out.heading(tr("What was read"))
    present = {agent: read for agent, read in report["coverage"].items() if read["state"] != "absent"}
    width = max(map(len, [*present, "pixel"])) + 2
    for agent, read in present.items():
        out.paragraph(coverage_text(read), f"  {agent:<{width}}")
    version, logs = report.get("pixel", {}).get("summary"), len(report.get("action_logs", ()))
    if version or logs:
        line = tr(
            "{version}; {logs} read",
            version=version or tr("not on PATH"),
            logs=count(logs, "action log/action logs"),
            count=logs,
        )
        out.paragraph(line, f"  {'pixel':<{width}}")
    if absent := absent_text(report):
        out.paragraph(absent, "  ", "dim")


def absent_text(report: AnyReport) -> str:
    absent = [agent for agent, read in report["coverage"].items() if read["state"] == "absent"]
    return tr("No transcripts found for {agents}.", agents=", ".join(absent)) if absent else ""


def coverage_text(read: AnyReport) -> str:
    last = local_time(parse_iso(read["last_activity"])) if read["last_activity"] else tr("unknown")
    sessions, calls = count(read["sessions"], "session/sessions"), count(read["calls"], "tool call/tool calls")
    words_only = read["state"] == "fresh" and Gap.CALLS in read.get("not_recorded", ())
    parts = [
        tr(
            (
                "{sessions}, last used {last}; only your words, as it keeps no results of commands"
                if words_only
                else STATES[read["state"]]
            ),
            sessions=sessions,
            calls=calls,
            last=last,
        )
    ]
    if not read.get("format_observed", True):
        parts.append(tr("its format is known from descriptions only"))
    if lines := read["skipped_lines"]:
        parts.append(tr("{lines} skipped", lines=count(lines, "line/lines"), count=lines))
    if files := read["unreadable_files"]:
        parts.append(tr("{files} unreadable", files=count(files, "file/files"), count=files))
    return "; ".join(parts)

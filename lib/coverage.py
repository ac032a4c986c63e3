"""What a scan looked at, so that "nothing found" can be trusted."""

from __future__ import annotations

from typing import Any

from lib.report.words import say
from lib.scan import Scan
from lib.sources import READERS
from lib.window import iso, local_time


def coverage(scanned: Scan[Any]) -> dict[str, dict[str, Any]]:
    """Return, for each agent, its state (fresh, stale or absent) and what was read of it."""
    scope = scanned.scope
    report = {}
    for agent in scope.agents:
        read = [summary for summary in scanned.summaries if summary.file.agent == agent]
        if not read and READERS[agent].workspace_folders(scope.cwd):
            continue  # a host that lives inside repositories is worth a line only where it is used
        active = [summary for summary in read if summary.active]
        last = max((summary.last for summary in read if summary.last is not None), default=None)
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
        }
    return report


def warnings(scanned: Scan[Any]) -> list[str]:
    """Return the scan's warnings, led by those about the window itself."""
    scope = scanned.scope
    found = []
    if not scanned.files:
        found.append(say(scope.lang, "no_transcripts", folders=", ".join(folder for _, folder in scope.folders)))
    for agent in scope.agents:
        firsts = [summary.first for summary in scanned.summaries if summary.file.agent == agent and summary.first]
        if firsts and scope.window.since is not None and scope.window.since < min(firsts):
            found.append(say(scope.lang, "window_too_old", agent=agent, oldest=local_time(min(firsts))))
    return found + scanned.warnings

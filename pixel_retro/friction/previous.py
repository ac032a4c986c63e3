"""How often each finding occurred in the window of equal length before this one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from lib.window import Window
from pixel_retro.friction.model import Finding, Occurrence
from pixel_retro.friction.said import recount, settle
from pixel_retro.friction.said.turns import Turn
from pixel_retro.friction.vocabulary import Reason, Signal
from pixel_retro.transcripts.events import LogFile
from pixel_retro.transcripts.scan import Scan
from pixel_retro.transcripts.vocabulary import Family


class Before(NamedTuple):
    occurrences: int
    sessions: int


def window_before(window: Window, now: float) -> Window | None:
    """
    >>> window_before(Window(100, 130), now=200), window_before(Window(), now=200)
    (Window(since=70, until=100), None)
    """
    if window.since is None:
        return None
    return Window(2 * window.since - min(window.until or now, int(now) + 1), window.since)


def files_for(window: Window, scanned: Scan[Any]) -> list[LogFile]:
    """Leave out the files which the first scan showed to lie outside a window, so that few are read twice."""
    since, until = window.since or 0.0, window.until or 0.0
    origins = {summary.forked_from for summary in scanned.summaries if (summary.first or until) < until}
    outside = {
        summary.file.path
        for summary in scanned.summaries
        if summary.first is None
        or summary.first >= until
        or ((summary.last or 0.0) < since and summary.file.id not in origins)
    }
    return [file for file in scanned.files if file.path not in outside]


def counts(findings: Sequence[Finding], earlier: Sequence[Finding], turns: Sequence[Turn]) -> dict[str, Before | None]:
    """Count each finding among the earlier window's findings and turns. A theme with no pattern cannot be counted."""
    ids = {finding.id for finding in findings}
    named = {
        (finding.occurrences[0].dropped, name): finding.id for finding in findings for name in finding.fingerprints
    }
    seen: dict[str, list[Occurrence | Turn]] = defaultdict(list)
    for finding in earlier:
        for item in finding.occurrences:
            suspected = item.suspect and named.get((Reason.NONE, item.suspect.fingerprint))
            alike = item.family != Family.CORRECTION and named.get((item.dropped, item.fingerprint))
            seen[suspected or (finding.id if finding.id in ids else alike) or ""].append(item)
    found: dict[str, Before | None] = {}
    for finding in findings:
        items, signal = seen[finding.id], finding.example.signal
        if signal in settle.SIGNALS:
            theme: Any = finding.extras.get("theme", {})
            pattern = theme.get("pattern") or ""
            if signal == Signal.THEME and not pattern:
                found[finding.id] = None
                continue
            items = [turn for turn, _ in recount.saying(turns, finding.fingerprints, pattern)]
        found[finding.id] = Before(len(items), len({(item.agent, item.session) for item in items if item.session}))
    return found

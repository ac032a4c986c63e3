"""What can be learnt about a finding without running anything."""

from __future__ import annotations

import shutil
from functools import partial

from lib import redact
from lib.window import Window, iso
from pixel_retro.fixes.reports import Lookups
from pixel_retro.friction.collect import Analysis
from pixel_retro.friction.model import Finding, Occurrence, describe
from pixel_retro.friction.vocabulary import Signal
from pixel_retro.pixel.replay import recorded
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.events import Transcript
from pixel_retro.transcripts.scan import scan
from pixel_retro.transcripts.vocabulary import Family, Outcome


def look_up(finding: Finding, analysis: Analysis) -> Lookups:
    """Return whether the program is on PATH now, and whether a call that failed has succeeded since."""
    program = _program(finding.example, analysis)
    failures = [item.command for item in finding.occurrences if item.signal in (Signal.FAILURE, Signal.DENIAL)]
    # An edit of the same file, or a script with another body, is not the same call.
    in_a_shell = any(call.command for call in recorded.calls_at(finding.example, analysis)[:1]) or program == "pixel"
    failed = frozenset(command for command in failures if in_a_shell and redact.HEREDOC not in command)
    success = _last_success(failed, finding, analysis) if failed else None
    return {
        "program": redact.one_line(redact.mask(program)) or None,
        "on_path": bool(shutil.which(program)) if program else None,
        "last_seen": iso(finding.last_seen),
        "succeeded_since": bool(success) if failed else None,
        "last_success": success,
    }


def _program(item: Occurrence, analysis: Analysis) -> str:
    """Return the program that a shell looked for on PATH; "" for a host's own tool, a builtin or a script's path."""
    if item.family == Family.MISSING_PROGRAM:
        return "" if "/" in item.subject else item.subject
    if item.tool == "pixel":
        return item.tool
    started = {stage.argv[0] for call in recorded.calls_at(item, analysis) for stage in call.stages}
    return item.tool if item.tool in started - commands.SCAFFOLDING else ""


def _last_success(failed: frozenset[str], finding: Finding, analysis: Analysis) -> dict[str, str | None] | None:
    scanned = scan(analysis.scan.scope._replace(window=Window(finding.last_seen)), partial(_successes, failed))
    later = [
        (time, ref)
        for _, found in scanned.results
        for time, ref, repo in found
        if time > finding.last_seen and analysis.scan.repo_of(repo) in finding.repos
    ]
    return {"ref": max(later)[1], "time": iso(max(later)[0])} if later else None


def _successes(wanted: frozenset[str], transcript: Transcript) -> list[tuple[float, str, str]]:
    return [
        (call.time, transcript.file.ref(call.turn), call.repo)
        for call in transcript.calls
        if call.outcome == Outcome.OK and not call.escalated and call.command and describe(call) in wanted
    ]

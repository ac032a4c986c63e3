"""Run every detector over a scope: transcripts first, then the action logs of the repositories they ran in."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from lib import redact
from pixel_retro.friction import corrections, failures, rank, repeats
from pixel_retro.friction.model import Finding, Occurrence
from pixel_retro.friction.pixel import action_log, logged, pixel_use, roots
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.events import LogFile, Transcript
from pixel_retro.transcripts.scan import Scan, scan
from pixel_retro.transcripts.scope import Scope


class Detected(NamedTuple):
    occurrences: list[Occurrence]
    invocations: list[pixel_use.Invocation]


class Analysis(NamedTuple):
    scan: Scan[Any]
    findings: list[Finding]  # best first; those that are not friction have a `reason`
    logs: list[str]  # the action logs read


def detect(transcript: Transcript, tool: str = "") -> Detected:
    """Run every detector over one transcript."""
    explained: set[int] = set()  # calls already accounted for, which no later detector counts again
    found = failures.detect(transcript, explained)
    about_pixel, invocations = pixel_use.detect(transcript, explained, passed_over=tool == "pixel")
    found += about_pixel + repeats.detect(transcript, explained) + corrections.detect(transcript)
    _mask_exported_secrets(transcript, found)
    return Detected(found, invocations)


def _mask_exported_secrets(transcript: Transcript, found: list[Occurrence]) -> None:
    """A secret exported by one call can come back bare in another's command or error."""
    exports = [call.command for call in transcript.calls if "export " in call.command] if found else []
    for secret in sorted(redact.secrets_in("\n".join(exports)[:100_000]), key=lambda secret: (-len(secret), secret)):
        for item in found:
            for name in ("command", "error", "fingerprint", "subject"):
                setattr(item, name, getattr(item, name).replace(secret, redact.SECRET))
            if item.recovery:
                item.recovery = item.recovery._replace(command=item.recovery.command.replace(secret, redact.SECRET))


def analyse(scope: Scope, tool: str = "", files: Sequence[LogFile] | None = None) -> Analysis:
    """Return the scope's findings; with `tool`, only that tool's. With `files`, read those and no action log."""
    tool = tool.lower()
    scanned = scan(scope, partial(detect, tool=tool), files=files)
    logs = [] if files is not None else action_logs(scanned)
    found = gather([detected for _, detected in scanned.results], logs, scanned)
    return Analysis(scanned, findings_of(found, scanned, tool), logs)


def action_logs(scanned: Scan[Any]) -> list[str]:
    return [action_log.log_of(root) for root in roots.from_scan(scanned)]


def gather(detections: Sequence[Detected], logs: Sequence[str], scanned: Scan[Any]) -> list[Occurrence]:
    """Return the transcripts' occurrences, and those that only the action logs show."""
    found = [item for detected in detections for item in detected.occurrences]
    invocations = [call for detected in detections for call in detected.invocations]
    actions = (action for log in logs for action in action_log.read(log, scanned.scope.window, scanned.warnings))
    return found + logged.merge(actions, invocations, found)


def findings_of(found: list[Occurrence], scanned: Scan[Any], tool: str = "") -> list[Finding]:
    """Group a scan's occurrences, counting them by top-level session and by repository."""
    for item in found:
        item.session, item.repo = scanned.top_of(item.session), scanned.repo_of(item.repo)
    findings = rank.group(item for item in found if not tool or item.tool.lower() == tool)
    here = scanned.repo_of(repos.root_of(scanned.scope.cwd))
    for finding in findings:
        if finding.example.family in ("correction", "complaint"):
            local = next((item for item in finding.occurrences if item.repo == here), None)
            finding.quotable, finding.example = local is not None, local or finding.example
        if tool and finding.kind == "environment":
            finding.reason = finding.reason or "environment"
    return findings

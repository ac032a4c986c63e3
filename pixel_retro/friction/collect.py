"""Run every detector over a scope: transcripts first, then the action logs of the repositories they ran in."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from lib import redact
from pixel_retro.friction import corrections, failures, rank, repeats
from pixel_retro.friction.model import Finding, Occurrence
from pixel_retro.friction.pixel import action_log, logged, pixel_use, roots
from pixel_retro.friction.vocabulary import Kind, Reason
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.events import LogFile, Transcript
from pixel_retro.transcripts.scan import Scan, scan
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.vocabulary import Family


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
    return Detected(_without_exported_secrets(transcript, found), invocations)


def _without_exported_secrets(transcript: Transcript, found: list[Occurrence]) -> list[Occurrence]:
    """A secret exported by one call can come back bare in another's command or error."""
    exports = [call.command for call in transcript.calls if "export " in call.command] if found else []
    for secret in sorted(redact.secrets_in("\n".join(exports)[:100_000]), key=lambda secret: (-len(secret), secret)):
        for index, item in enumerate(found):
            names = ("command", "error", "fingerprint", "subject")
            texts = {name: getattr(item, name).replace(secret, redact.SECRET) for name in names}
            way = item.recovery and item.recovery._replace(command=item.recovery.command.replace(secret, redact.SECRET))
            found[index] = replace(item, recovery=way, **texts)
    return found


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
    only_logged = logged.merge(actions, invocations, found)
    return found + only_logged


def findings_of(found: list[Occurrence], scanned: Scan[Any], tool: str = "") -> list[Finding]:
    """Group a scan's occurrences, counting them by top-level session and by repository."""
    for index, item in enumerate(found):
        session, repo = scanned.top_of(item.session), scanned.repo_of(item.repo)
        if (session, repo) != (item.session, item.repo):
            found[index] = replace(item, session=session, repo=repo)
    findings = rank.group(item for item in found if not tool or item.tool.lower() == tool)
    here = scanned.repo_of(repos.root_of(scanned.scope.cwd))
    for finding in findings:
        if finding.example.family in (Family.CORRECTION, Family.COMPLAINT):
            local = next((item for item in finding.occurrences if item.repo == here), None)
            finding.quotable, finding.example = local is not None, local or finding.example
        if tool and finding.kind == Kind.ENVIRONMENT:
            finding.reason = finding.reason or Reason.ENVIRONMENT
    return findings

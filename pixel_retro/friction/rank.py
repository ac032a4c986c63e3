"""From occurrences to findings: group them by cause, conclude once on each, and rank them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from pixel_retro.friction import causes, triage
from pixel_retro.friction.model import Finding, Grouped, Occurrence, TypedFix
from pixel_retro.friction.said import corrections, repeated
from pixel_retro.friction.vocabulary import RED, Kind, Reason, Remedy, SetAside, Signal, traits_of
from pixel_retro.transcripts.scan import Scan
from pixel_retro.transcripts.vocabulary import Family

_KIND_OF_SIGNAL = {
    Signal.WEAK_ANSWER: Kind.WEAK_ANSWER,
    Signal.SLOW: Kind.SLOW,
    Signal.DRIFT: Kind.DRIFT,
    Signal.BYPASS: Kind.MISUSE,
}
# From the smallest change to the largest; ties in score go to the smaller.
EFFORT = {
    Kind.DRIFT: "S", Kind.RULE_GAP: "S", Kind.MISUSE: "S", Kind.ENVIRONMENT: "S",
    Kind.UNCLEAR_ERROR: "M", Kind.WEAK_ANSWER: "M", Kind.SLOW: "L", Kind.BUG: "L",
}  # fmt: skip


def findings_of(
    occurrences: Iterable[Occurrence],
    scanned: Scan[Any] | None = None,
    tool: str = "",
    themes: Mapping[str, Grouped] = {},
) -> list[Finding]:
    """Return every finding, best first; those that are not friction have a `reason`.

    With `tool`, return only its findings, and all of them may lead. `themes` are by cause.
    """
    history = triage.History(scanned)

    def concluded(group: Finding) -> Finding:
        kind, reason, example = _kind(group), triage.dropped(group), group.example
        if reason or (tool and kind == Kind.ENVIRONMENT):
            return replace(group, kind=kind, reason=reason or Reason.ENVIRONMENT)
        described = replace(
            group,
            kind=kind,
            saying=repeated.saying_of(group) if example.signal == Signal.REPEATED else None,
            theme=themes.get(example.cause),
        )
        return described if tool else replace(described, set_aside=triage.set_aside(described, history))

    wanted = (item for item in occurrences if not tool or item.tool.lower() == tool)
    groups = causes.grouped(wanted, history.enough)
    # Words that may have met by chance are no finding at all.
    firm = (one for one in groups if one.example.signal != Signal.REPEATED or repeated.is_firm(one, history.spoken_in))
    findings = sorted(map(concluded, firm), key=_rank)
    return sorted(_with_typed_fixes(findings), key=_rank)


def joined(findings: list[Finding], others: list[Finding], scanned: Scan[Any]) -> list[Finding]:
    """Rank with them the findings that need no grouping. Only a fault of the setup is sure to be there still."""
    if not others:
        return findings
    has_stopped = triage.History(scanned).has_stopped
    settled = (
        replace(one, set_aside=SetAside.STOPPED) if not one.fault and has_stopped(one) else one for one in others
    )
    return sorted([*findings, *settled], key=_rank)


def _with_typed_fixes(findings: list[Finding]) -> list[Finding]:
    """A request that only names the fix of a failure is counted with that failure."""
    failures = [finding for finding in findings if finding.leads and finding.recovery]
    joined: dict[str, Finding] = {}
    for request in findings:
        if request.saying and (failure := corrections.mended_by(request, failures)):
            joined[request.id] = replace(request, set_aside=SetAside.NAMED_FIX)
            joined[failure.id] = replace(failure, typed_fix=TypedFix(len(request.sessions), request.example.ref))
    return [joined.get(finding.id, finding) for finding in findings]


def _kind(finding: Finding) -> Kind:
    example = finding.example
    remedy = finding.recovery[0].kind if finding.recovery else ""
    if example.signal in _KIND_OF_SIGNAL:
        return _KIND_OF_SIGNAL[example.signal]
    usual = traits_of(example.family).kind
    if usual == Kind.MISUSE:
        return Kind.MISUSE
    if example.tool == "pixel" and example.signal == Signal.FAILURE:
        return _pixel_kind(example)
    if example.family in (Family.MISSING_PROGRAM, Family.MISSING_MODULE) and remedy in (Remedy.PROGRAM, Remedy.RUNNER):
        return Kind.RULE_GAP
    if usual:
        return usual
    if example.family in {*RED, Family.STUCK} and remedy in ("", Remedy.RETRY, Remedy.EDITED, Remedy.CHANGED):
        return Kind.BUG
    return Kind.UNCLEAR_ERROR if example.family in (Family.SILENT, Family.OTHER) and not remedy else Kind.RULE_GAP


def _pixel_kind(example: Occurrence) -> Kind:
    error = example.error.removeprefix("pixel: ")
    if example.fingerprint.startswith("doctor|") or example.family == Family.MISSING_PROGRAM:
        return Kind.DRIFT
    outside = traits_of(example.family).kind == Kind.ENVIRONMENT and example.family != Family.LOCK
    if outside or error.startswith("git ") or "hook" in error or ".git/" in error:
        return Kind.ENVIRONMENT
    if example.family in (Family.EXCEPTION, Family.LOCK):
        return Kind.BUG
    return Kind.MISUSE if "run `" in error or error.startswith(("--", "missing ", "bad path")) else Kind.UNCLEAR_ERROR


def _rank(finding: Finding) -> tuple[bool, bool, float, int, int, str]:
    effort, often = list(EFFORT).index(finding.kind), len(finding.occurrences)
    return bool(finding.set_aside), not finding.recurs, -finding.score, effort, -often, finding.fingerprints[0]

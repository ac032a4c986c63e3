"""Group occurrences into findings by cause, give each its kind, and rank them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

from pixel_retro.friction import causes, instructed, titles, traits, triage
from pixel_retro.friction.model import Finding, Occurrence, replace
from pixel_retro.friction.red_checks import LOOP_LENGTH
from pixel_retro.friction.vocabulary import Kind, Reason, Remedy, SetAside, Signal
from pixel_retro.transcripts.scan import Scan
from pixel_retro.transcripts.vocabulary import Family

_KIND_OF_SIGNAL = {
    Signal.WEAK_ANSWER: Kind.WEAK_ANSWER,
    Signal.SLOW: Kind.SLOW,
    Signal.DRIFT: Kind.DRIFT,
    Signal.BYPASS: Kind.MISUSE,
}
_DECISIONS = frozenset({Family.REFUSED_BY_USER, Family.REFUSED_BY_RULE, Family.REFUSED_BY_HOOK, Family.NEEDS_APPROVAL})
# From the smallest change to the largest; ties in score go to the smaller.
EFFORT = {
    Kind.DRIFT: "S", Kind.RULE_GAP: "S", Kind.MISUSE: "S", Kind.ENVIRONMENT: "S",
    Kind.UNCLEAR_ERROR: "M", Kind.WEAK_ANSWER: "M", Kind.SLOW: "L", Kind.BUG: "L",
}  # fmt: skip


def group(
    occurrences: Iterable[Occurrence],
    scanned: Scan[Any] | None = None,
    told: Iterable[instructed.Shown] = (),
    focused: bool = False,
) -> list[Finding]:
    """Return every finding, best first; those that are not friction have a `reason`.

    `told` are the instructions that the sessions show. With `focused`, one tool was asked for, and all of it may lead.
    """
    history = triage.History(scanned)
    items = sorted(occurrences, key=lambda item: (item.time, item.ref, item.invocation_id, item.fingerprint))
    findings = [_finding(*key, alike) for key, alike in _by_cause(causes.settled(items, history.enough)).items()]
    instructions = instructed.Instructions(scanned, told) if scanned else None
    for finding in (finding for finding in findings if not finding.reason):
        if instructions and triage.is_one_trouble(finding):
            finding.named_in = instructions.at_fault(finding)
        if not focused:
            finding.set_aside = triage.set_aside(finding, history)
    findings = ordered(findings)
    titles.tell_apart(findings)
    return findings


def ordered(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings best first, with those set aside last."""
    return sorted(findings, key=_rank)


def leading(findings: list[Finding], top: int) -> list[Finding]:
    """Return the findings that open a report."""
    # Once the ledger hides the real findings, what happened a single time must not take their place.
    answered = any(finding.reason == Reason.LEDGER for finding in findings)

    def leads(finding: Finding) -> bool:
        if finding.regression:  # the person took it for a real problem once, so one return is news
            return finding.set_aside != SetAside.DECLINED
        return not finding.set_aside and (not answered or len(finding.occurrences) > 1)

    return [finding for finding in findings if not finding.reason and leads(finding)][:top]


def _by_cause(items: list[Occurrence]) -> dict[tuple[Reason, str], list[Occurrence]]:
    # A fingerprint belongs to one finding, since ledgers and experiments name findings by fingerprint.
    votes = Counter((item.fingerprint, item.cause) for item in items if _votes(item))
    cause_of: dict[str, str] = {}
    for fingerprint, cause in sorted(votes, key=lambda vote: (-votes[vote], vote)):
        cause_of.setdefault(fingerprint, cause)
    groups: dict[tuple[Reason, str], list[Occurrence]] = {}
    for item in items:
        # What is dropped is listed by command, since its causes do not matter.
        cause = item.fingerprint.partition("|")[0] if item.dropped else cause_of.get(item.fingerprint, item.cause)
        groups.setdefault((item.dropped, cause), []).append(item)
    return groups


def _votes(item: Occurrence) -> bool:
    return not item.dropped and item.family != Family.CORRECTION  # the same correction may be made in two repositories


def _finding(dropped: Reason, cause: str, items: list[Occurrence]) -> Finding:
    identity = blake2b(f"{dropped}\0{cause}".encode(errors="replace"), digest_size=4).hexdigest()
    doubtful = [item for item in items if item.tentative]
    if doubtful:
        # One long wait for approval must not pass for a slow tool.
        median = sorted(item.seconds for item in doubtful)[(len(doubtful) - 1) // 2]
        items = [replace(item, seconds=min(item.seconds, median)) if item.tentative else item for item in items]
    finding = Finding(identity, items, reason=dropped)
    family = finding.example.family
    if not dropped and len(items) == 1 and family in _DECISIONS:
        finding.reason = Reason.DECISION
    elif not dropped and len(doubtful) == len(items) < LOOP_LENGTH and family == Family.SLOW_READ:
        finding.reason = Reason.RARELY_SLOW
    finding.kind = _kind(finding)
    return finding


def _kind(finding: Finding) -> Kind:
    example = finding.example
    remedy = finding.recovery[0].kind if finding.recovery else ""
    if example.signal in _KIND_OF_SIGNAL:
        return _KIND_OF_SIGNAL[example.signal]
    usual = traits.of(example.family).kind
    if usual == Kind.MISUSE:
        return Kind.MISUSE
    if example.tool == "pixel" and example.signal == Signal.FAILURE:
        return _pixel_kind(example)
    if example.family in (Family.MISSING_PROGRAM, Family.MISSING_MODULE) and remedy in (Remedy.PROGRAM, Remedy.RUNNER):
        return Kind.RULE_GAP
    if usual:
        return usual
    if example.family in {*traits.RED, Family.STUCK} and remedy in ("", Remedy.RETRY, Remedy.EDITED, Remedy.CHANGED):
        return Kind.BUG
    return Kind.UNCLEAR_ERROR if example.family in (Family.SILENT, Family.OTHER) and not remedy else Kind.RULE_GAP


def _pixel_kind(example: Occurrence) -> Kind:
    error = example.error.removeprefix("pixel: ")
    if example.fingerprint.startswith("doctor|") or example.family == Family.MISSING_PROGRAM:
        return Kind.DRIFT
    outside = traits.of(example.family).kind == Kind.ENVIRONMENT and example.family != Family.LOCK
    if outside or error.startswith("git ") or "hook" in error or ".git/" in error:
        return Kind.ENVIRONMENT
    if example.family in (Family.EXCEPTION, Family.LOCK):
        return Kind.BUG
    return Kind.MISUSE if "run `" in error or error.startswith(("--", "missing ", "bad path")) else Kind.UNCLEAR_ERROR


def _rank(finding: Finding) -> tuple[bool, bool, float, int, int, str]:
    effort, often = list(EFFORT).index(finding.kind), len(finding.occurrences)
    return bool(finding.set_aside), not finding.recurs, -finding.score, effort, -often, finding.fingerprints[0]

"""Group occurrences into findings by cause, give each its kind, and rank them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from hashlib import blake2b

from pixel_retro.friction import corrections
from pixel_retro.friction.failures import LOOP_LENGTH
from pixel_retro.friction.model import Finding, Occurrence

_KIND_OF_SIGNAL = {"weak_answer": "weak_answer", "slow": "slow", "drift": "drift", "bypass": "misuse"}
_ENVIRONMENT = frozenset(
    {
        "sandbox",
        "sandbox_network",
        "network",
        "permission",
        "lock",
        "port_in_use",
        "service_down",
        "auth",
        "not_installed",
    }
    | {"missing_module", "missing_program"}
)
_MISUSE = frozenset(
    {"usage", "edit_mismatch", "edit_ambiguous", "edit_unread", "missing_file", "no_glob_match", "shell_syntax"}
)
_DECISIONS = frozenset({"refused_by_user", "refused_by_rule", "refused_by_hook", "needs_approval"})
# From the smallest change to the largest; ties in score go to the smaller.
EFFORT = {
    "drift": "S", "rule_gap": "S", "misuse": "S", "environment": "S",
    "unclear_error": "M", "weak_answer": "M", "slow": "L", "bug": "L",
}  # fmt: skip


def group(occurrences: Iterable[Occurrence]) -> list[Finding]:
    """Return every finding, best first; those that are not friction have a `reason`."""
    ordered = sorted(occurrences, key=lambda item: (item.time, item.ref, item.invocation_id, item.fingerprint))
    corrections.group_alike(item for item in ordered if item.family == "correction")
    # A fingerprint belongs to one finding, since ledgers and experiments name findings by fingerprint.
    votes = Counter((item.dropped, item.fingerprint, item.cause) for item in ordered)
    causes: dict[tuple[str, str], str] = {}
    for dropped, fingerprint, cause in sorted(votes, key=lambda vote: (-votes[vote], vote)):
        causes.setdefault((dropped, fingerprint), cause)
    groups: dict[tuple[str, str], list[Occurrence]] = {}
    for item in ordered:
        # What is dropped is listed by command, since its causes do not matter.
        cause = item.fingerprint.partition("|")[0] if item.dropped else causes["", item.fingerprint]
        groups.setdefault((item.dropped, cause), []).append(item)
    return sorted((_finding(*key, items) for key, items in groups.items()), key=_rank)


def _finding(dropped: str, cause: str, items: list[Occurrence]) -> Finding:
    identity = blake2b(f"{dropped}\0{cause}".encode(errors="replace"), digest_size=4).hexdigest()
    finding = Finding(identity, items, reason=dropped)
    doubtful = [item for item in items if item.tentative]
    if doubtful:
        # One long wait for approval must not pass for a slow tool.
        median = sorted(item.seconds for item in doubtful)[(len(doubtful) - 1) // 2]
        for item in doubtful:
            item.seconds = min(item.seconds, median)
    family = finding.example.family
    if not dropped and len(items) == 1 and family in _DECISIONS:
        finding.reason = "decision"
    elif not dropped and len(doubtful) == len(items) < LOOP_LENGTH and family in ("blocking", "slow_read"):
        finding.reason = "rarely_slow"
    finding.kind = _kind(finding)
    return finding


def _kind(finding: Finding) -> str:
    example = finding.example
    remedy = finding.recovery[0].kind if finding.recovery else ""
    if example.signal in _KIND_OF_SIGNAL:
        return _KIND_OF_SIGNAL[example.signal]
    if example.family in _MISUSE:
        return "misuse"
    if example.tool == "pixel" and example.signal == "failure":
        return _pixel_kind(example)
    if example.family in ("missing_program", "missing_module") and remedy in ("program", "runner"):
        return "rule_gap"
    if example.family in _ENVIRONMENT:
        return "environment"
    if example.family in ("test", "diagnostic", "exception", "stuck") and remedy in ("", "retry", "edited", "changed"):
        return "bug"
    return "unclear_error" if example.family in ("silent", "other") and not remedy else "rule_gap"


def _pixel_kind(example: Occurrence) -> str:
    error = example.error.removeprefix("pixel: ")
    if example.fingerprint.startswith("doctor|") or example.family == "missing_program":
        return "drift"
    if error.startswith("git ") or "hook" in error or ".git/" in error or example.family in _ENVIRONMENT - {"lock"}:
        return "environment"
    if example.family in ("exception", "lock"):
        return "bug"
    return "misuse" if "run `" in error or error.startswith(("--", "missing ", "bad path")) else "unclear_error"


def _rank(finding: Finding) -> tuple[bool, float, int, int, str]:
    effort = list(EFFORT).index(finding.kind)
    return finding.confidence == "low", -finding.score, effort, -len(finding.occurrences), finding.fingerprints[0]

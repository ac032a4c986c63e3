"""What the ledger means for today's findings."""

from __future__ import annotations

from lib import Refused
from pixel_retro.followup import ledger
from pixel_retro.friction.model import Finding
from pixel_retro.friction.vocabulary import Reason
from pixel_retro.transcripts.scope import Scope


def apply_ledger(findings: list[Finding], scope: Scope, warnings: list[str]) -> None:
    """Hide what the user has lately answered, and flag what came back after its fix."""
    try:
        newest = ledger.latest(ledger.read(ledger.path_in(scope.state), warnings))
    except Refused as why:
        warnings.append(f"{why}; no finding is hidden")
        return
    for finding in findings if newest else ():
        rows = [newest[key] for key in map(ledger.clean, finding.fingerprints) if key in newest]
        if rows and not finding.reason:
            row = max(rows)[1]
            standing = ledger.standing(row, len(finding.occurrences), finding.last_seen, scope.now)
            finding.extras["ledger"] = row.as_json()
            finding.regression = standing == "regression"
            finding.reason = Reason.LEDGER if standing == "hidden" else Reason.NONE

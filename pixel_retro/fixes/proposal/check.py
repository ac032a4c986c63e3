"""Hold a proposal to every rule, and work out what it would write."""

from __future__ import annotations

import argparse
import os

from lib import redact
from pixel_retro.fixes.proposal import changes, evidence, landing, proposal, rules
from pixel_retro.fixes.reports import ProposalReport
from pixel_retro.setup import instructions
from pixel_retro.transcripts.scope import Scope


def check_proposal(
    offered: proposal.Proposal, args: argparse.Namespace, scope: Scope, root: str
) -> tuple[ProposalReport, list[changes.Change]]:
    cited = evidence.gather(offered.prose, scope, root)
    planned, unplanned = changes.plan(offered.patches, root)
    inventory = instructions.find(scope, root, [os.path.dirname(change.path) for change in planned])
    broken = [
        *rules.of_evidence(offered, cited, args.session_fix),
        *offered.unreadable,
        *unplanned,
        *rules.of_changes(offered, planned, inventory),
    ]
    notes = cited.notes

    def masked(message: str) -> str:
        return redact.one_line(redact.mask(message.replace(root + os.sep, "")), 600)

    result: ProposalReport = {
        "ok": not broken,
        "broken": [{"rule": rule, "message": masked(why)} for rule, why in dict.fromkeys(broken)],
        "refs": cited.refs,
        "sessions": cited.sessions,
        "changes": [
            {"path": c.name, "created": c.before is None, "added": len(c.marked("+")), "removed": len(c.marked("-"))}
            for c in planned
        ],
        "by_hand": offered.by_hand,
        "repository": root,
        "applied": False,
        "undo": None,
        "notes": list(map(masked, notes)),
        "warnings": list(dict.fromkeys([*inventory.warnings, *landing.warnings(planned)])),
    }
    return result, planned

"""What the agent may do unasked: a sandbox setting, and allow rules."""

from __future__ import annotations

from collections.abc import Sequence

from pixel_retro.fixes.drafts.place import Fix, Place, by_hand
from pixel_retro.report.language import tr
from pixel_retro.report.retro.waits import ApprovalRow


def allow(rows: Sequence[ApprovalRow], place: Place) -> Fix:
    """Draft the rules that this repository's settings neither have nor overrule."""
    changes, why = [], []
    for name in sorted({row["rule_file"] or "" for row in rows}):
        # A rule that is there already is allowed, or was put under `ask` or `deny` on purpose.
        present = place.folder.text(name) + place.folder.text(name.replace(".local.", "."))
        new = {
            row["rule"]: row for row in rows if row["rule_file"] == name and row["rule"] and row["rule"] not in present
        }
        why += [
            tr("- `{rule}` would have spared {count} prompts. {note}", rule=rule, count=row["spared"], note=row["note"])
            for rule, row in new.items()
        ]
        if new and name.endswith(".json"):
            changes.append(place.merge(name, {"permissions": {"allow": list(new)}}))
        elif new:
            text = "\n".join(new)
            changes.append(
                by_hand(tr("Add this to `{file}`:", file=name), text)
                if place.folder.has(name)
                else place.create(name, text)
            )
    return Fix("\n".join(why) or tr("The settings name each of these rules already."), changes)

"""What `verify.py proposal` prints: each verdict, and the exact change."""

from __future__ import annotations

import difflib
import os
from typing import Any, TypedDict

from lib import redact, store
from pixel_retro.fixes import changes, diffs
from pixel_retro.fixes.changes import Change
from pixel_retro.fixes.proposal import Proposal
from pixel_retro.fixes.rules import Checked
from pixel_retro.report.language import count, tr
from pixel_retro.report.terminal import Terminal
from pixel_retro.setup.checks import guard


class ProposalReport(TypedDict):
    ok: bool
    file: str
    title: str
    broken: list[dict[str, str]]  # rule, message
    refs: list[str]
    sessions: int
    changes: list[dict[str, Any]]  # path, created, added, removed, personal, diff
    by_hand: int
    for_the_user: list[dict[str, str]]  # where, text
    repository: str
    applied: bool
    id: str | None  # of the record, once applied
    undo: str | None
    notes: list[str]
    warnings: list[str]


def describe(file: str, offered: Proposal, checked: Checked, root: str, notes: list[str]) -> ProposalReport:
    def masked(message: str) -> str:
        return redact.one_line(redact.mask(message.replace(root + os.sep, "")), 600)

    ok = not checked.broken
    changed = [
        {
            "path": change.name,
            "created": change.before is None and not change.moved_from,
            "added": len(change.marked("+")),
            "removed": len(change.marked("-")),
            "personal": change.name in checked.personal,
            "diff": _diff(change, root) if ok else None,
        }
        for change in checked.planned
    ]
    return {
        "ok": ok,
        "file": file,
        "title": masked(offered.title)[:200] if ok else "",
        "broken": [{"rule": rule, "message": masked(why)} for rule, why in checked.broken],
        "refs": checked.cited.refs,
        "sessions": checked.cited.sessions,
        "changes": changed,
        "by_hand": len(offered.by_hand),
        "for_the_user": [{"where": masked(block.where), "text": block.text} for block in offered.by_hand if ok],
        "repository": root,
        "applied": False,
        "id": None,
        "undo": None,
        "notes": list(map(masked, [*checked.cited.notes, *notes])),
        "warnings": list(map(masked, checked.warnings)),
    }


def _diff(change: Change, root: str) -> str:
    """Return the change as it lands. The user's own lines are masked; the added ones hold no secret."""
    name = changes.relative(change.path, root)
    if change.moved_from:
        return f"rename from {changes.relative(change.moved_from, root)}\nrename to {name}"
    if change.is_link:
        return f"link {name} -> {os.fsdecode(change.after or b'')}"
    if change.before is None and change.after == store.read_bytes(guard.__file__):
        return tr("the guard's script, the same for everyone: {path}", path=guard.__file__)
    texts = (diffs.text_of(content).lstrip("\ufeff") for content in (change.before, change.after))
    old, new = ([line.rstrip("\r\n") for line in diffs.lines_of(text)] for text in texts)
    sides = (("a", change.before), ("b", change.after))
    names = [diffs.NOWHERE if content is None else f"{side}/{name}" for side, content in sides]
    # The lines around an entry of a settings file may be keys that no pattern knows.
    lines = difflib.unified_diff(
        old, new, names[0], names[1], n=0 if name.endswith((".json", ".toml")) else 2, lineterm=""
    )
    shown = redact.mask_named(["\n".join(lines)])[0][0].split("\n")
    return redact.printable("\n".join(line if line[:1] == "+" else redact.mask_personal(line) for line in shown))


def draw(out: Terminal, result: ProposalReport) -> None:
    def row(label: str, text: str) -> None:
        out.paragraph(text, f"  {label:<11}")

    verdict = tr("Refused; nothing was changed" if result["broken"] else "Applied" if result["applied"] else "Accepted")
    out.heading(f"{verdict}: {result['title'] or result['file']}" + f" ({result['file']})" * bool(result["title"]))
    for broken in result["broken"]:
        out.paragraph(broken["message"], f"  {broken['rule']}: ")
    if result["broken"]:
        return
    if result["refs"]:
        row(
            tr("Evidence"), f"{count(len(result['refs']), 'ref/refs')}, {count(result['sessions'], 'session/sessions')}"
        )
    if not (result["changes"] or result["by_hand"]):
        row(tr("Note"), tr("It proposes no change."))
    for change in result["changes"]:
        own = tr(" (personal: git ignores it)") if change["personal"] else ""
        row(tr("File"), os.path.join(result["repository"], change["path"]) + own)
        out.lines += [] if result["applied"] else change["diff"].split("\n")  # never wrapped: it is exact
    for block in result["for_the_user"]:
        row(tr("By hand"), block["where"])
        out.lines += ["```", *redact.printable(block["text"]).split("\n"), "```"]
    for label, said in ((tr("Warning"), result["warnings"]), (tr("Note"), result["notes"])):
        for line in said:
            row(label, line)
    if result["undo"]:
        out.command(result["undo"], f"  {tr('Undo'):<11}")

"""A diagnosis as text."""

from __future__ import annotations

from lib import redact
from pixel_retro.incident.model import (
    FAILED,
    WARNING,
)
from pixel_retro.report.diagnosis import Account, Document, Layer, Tree
from pixel_retro.report.language import Sentences, tr
from pixel_retro.report.terminal import Terminal

NAMES: Sentences = {
    "lines": "lines",
    "seq": "event numbers (seq)",
    "tool_pairing": "calls and results",
    "synthetic_closures": "made-up results",
    "live_writer": "still running",
    "turn_completion": "last turn",
    "subagents": "subagents",
    "symptom": "what you saw",
    "provider": "errors",
    "replay": "history sent",
    "continuation": "connection",
    "narrative": "closing message",
    "child_refusal": "refused subagent",
    "workspace": "folder",
    "binary": "program",
    "t3_thread": "thread",
    "t3_provider_log": "received",
    "t3_projection": "stored",
    "t3_screen": "shown",
}
REPORT: Sentences = {
    "log": "The log",
    "provider": "The model's provider",
    "narrative": "What the agent said",
    "setup": "The folder and the pixir program",
    "projection": "T3 Code",
    "passed": "passed",
    "note": "note",
    "warning": "WARNING",
    "failed": "FAILED",
    "skipped": "skipped",
    "turn_answered": "last turn answered",
    "turn_failed": "last turn failed",
    "turn_interrupted": "last turn interrupted",
    "turn_open": "last turn not ended",
    "turn_none": "no turn",
    "no_log": "no log",
    "parent_says": "its parent says {value}",
    "parent": "subagent of {value}",
    "forked_from": "forked from {value}",
}
OUTCOMES: Sentences = {
    "ok": "succeeded",
    "failed": "failed",
    "benign": "ran and answered no",
    "denied": "refused",
    "timeout": "timed out",
    "interrupted": "interrupted",
    "unanswered": "with no result",
    "unknown": "with no outcome recorded",
}


def write_text(report: Document, out: Terminal) -> str:
    name = report["tree"]["ref"] if report["tree"] else f"{report['agent']}:{report['session']}"
    label = report["label"] or tr("no fault found in the log")
    out.heading(tr("{name}: log integrity {integrity}, {label}", name=name, integrity=report["integrity"], label=label))
    out.paragraph(report["reason"])
    if report["symptom"]:
        out.paragraph(report["symptom"], tr("Your note: "))
    out.heading(tr("Next action"))
    out.paragraph(report["next_action"], "  ")
    out.heading(tr("Do not conclude"))
    for trap in report["do_not_infer"]:
        out.paragraph(trap, "  - ")
    for account in report["accounts"][:1]:
        _write_account(account, out)
    for layer in Layer:
        if checks := [one for one in report["checks"] if one["layer"] == layer]:
            out.heading(tr(REPORT[layer]))
        for one in checks:
            title = tr(NAMES[one["name"]]) if one["name"] in NAMES else one["name"].replace("_", " ")
            style = "alert" if one["status"] in (WARNING, FAILED) else ""
            out.paragraph(
                tr("{title}: {detail}", title=title, detail=one["detail"]), f"  {tr(REPORT[one['status']]):<9}", style
            )
    for account in report["accounts"][1:]:
        _write_account(account, out)
    if report["tree"]:
        out.heading(tr("The session and its subagents"))
        _write_tree(report["tree"], out, 1)
    out.heading(tr("Files read"))
    out.lines += [f"  {redact.one_line(path, 5000)}" for path in report["evidence"]]  # unwrapped, to be pasted
    return out.text()


def _write_account(account: Account, out: Terminal) -> None:
    out.heading(tr("How {name} ends: compare what it said with what it did", name=account["ref"] or account["session"]))
    out.paragraph(account["said"] or tr("(the last turn has no closing message)"), f"  {tr('Said'):<9}")
    if account["summary"]:
        out.paragraph(account["summary"], f"  {tr('Summary'):<9}")
    counts = ", ".join(f"{count} {tr(OUTCOMES[outcome])}" for outcome, count in account["outcomes"].items())
    total, shown = sum(account["outcomes"].values()), len(account["calls"])
    counts += tr("; {count} shown: the last ones, and the last that went wrong", count=shown) if shown < total else ""
    out.paragraph(counts or tr("none recorded"), f"  {tr('Calls'):<9}")
    for call in account["calls"]:
        ended = ": ".join(filter(None, (tr(OUTCOMES[call["outcome"]]), call["error"])))
        out.paragraph(f"{call['call']} → {ended}", f"    {call['ref'].rpartition(' ')[2]:<7}")


def _write_tree(node: Tree, out: Terminal, depth: int) -> None:
    facts = [tr(REPORT[f"turn_{node['last_turn']}" if node["log"] else "no_log"])]
    parent = node["parent"] if depth == 1 else None
    told = {"parent_says": node["parent_says"], "forked_from": node["forked_from"], "parent": parent}
    facts += [tr(REPORT[key], value=value) for key, value in told.items() if value]
    out.paragraph(f"{node['ref'] or node['session'] or '?'}: {'; '.join(facts)}", "  " * depth)
    for child in node["children"]:
        _write_tree(child, out, depth + 1)
    for fork in node["forks"]:
        out.paragraph(tr("fork {value} (not checked)", value=fork), "  " * (depth + 1))

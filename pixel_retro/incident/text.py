"""A diagnosis as text."""

from __future__ import annotations

from lib import redact
from pixel_retro.incident.check_words import Names
from pixel_retro.incident.document import Account, Document, Layer, Tree
from pixel_retro.incident.model import FAILED, WARNING
from pixel_retro.incident.words import Outcomes, Report
from pixel_retro.report.terminal import Terminal


def write_text(report: Document, lang: str, out: Terminal) -> str:
    name = report["tree"]["ref"] if report["tree"] else f"{report['agent']}:{report['session']}"
    label = report["label"] or Report.no_label(lang)
    out.heading(Report.title(lang, name=name, integrity=report["integrity"], label=label))
    out.paragraph(report["reason"])
    if report["symptom"]:
        out.paragraph(report["symptom"], Report.symptom(lang))
    out.heading(Report.next_action(lang))
    out.paragraph(report["next_action"], "  ")
    out.heading(Report.do_not_infer(lang))
    for trap in report["do_not_infer"]:
        out.paragraph(trap, "  - ")
    for account in report["accounts"][:1]:
        _write_account(account, lang, out)
    for layer in Layer:
        if checks := [one for one in report["checks"] if one["layer"] == layer]:
            out.heading(Report[layer](lang))
        for one in checks:
            title = Names[one["name"]](lang) if one["name"] in Names else one["name"].replace("_", " ")
            style = "alert" if one["status"] in (WARNING, FAILED) else ""
            out.paragraph(
                Report.check(lang, title=title, detail=one["detail"]), f"  {Report[one['status']](lang):<9}", style
            )
    for account in report["accounts"][1:]:
        _write_account(account, lang, out)
    if report["tree"]:
        out.heading(Report.tree(lang))
        _write_tree(report["tree"], lang, out, 1)
    out.heading(Report.evidence(lang))
    out.lines += [f"  {redact.one_line(path, 5000)}" for path in report["evidence"]]  # unwrapped, to be pasted
    return out.text()


def _write_account(account: Account, lang: str, out: Terminal) -> None:
    out.heading(Report.account(lang, name=account["ref"] or account["session"]))
    out.paragraph(account["said"] or Report.no_answer(lang), f"  {Report.said(lang):<9}")
    if account["summary"]:
        out.paragraph(account["summary"], f"  {Report.summary(lang):<9}")
    counts = ", ".join(f"{count} {Outcomes[outcome](lang)}" for outcome, count in account["outcomes"].items())
    total, shown = sum(account["outcomes"].values()), len(account["calls"])
    counts += Report.some_shown(lang, count=shown) if shown < total else ""
    out.paragraph(counts or Report.no_calls(lang), f"  {Report.calls(lang):<9}")
    for call in account["calls"]:
        ended = ": ".join(filter(None, (Outcomes[call["outcome"]](lang), call["error"])))
        out.paragraph(f"{call['call']} → {ended}", f"    {call['ref'].rpartition(' ')[2]:<7}")


def _write_tree(node: Tree, lang: str, out: Terminal, depth: int) -> None:
    facts = [Report[f"turn_{node['last_turn']}" if node["log"] else "no_log"](lang)]
    parent = node["parent"] if depth == 1 else None
    told = {"parent_says": node["parent_says"], "forked_from": node["forked_from"], "parent": parent}
    facts += [Report[key](lang, value=value) for key, value in told.items() if value]
    out.paragraph(f"{node['ref'] or node['session'] or '?'}: {'; '.join(facts)}", "  " * depth)
    for child in node["children"]:
        _write_tree(child, lang, out, depth + 1)
    for fork in node["forks"]:
        out.paragraph(Report.fork(lang, value=fork), "  " * (depth + 1))

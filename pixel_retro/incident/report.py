"""A diagnosis as one masked JSON object, and that object as text."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, cast

from lib import redact
from pixel_retro.incident import verdict, words
from pixel_retro.incident.binary import Consulted
from pixel_retro.incident.document import Document, Layer, ThreadRow, Tree
from pixel_retro.incident.model import FAILED, WARNING, Check, Node
from pixel_retro.report.terminal import Terminal

MAX_QUOTE_CHARS = 240
# Each check speaks of one layer; those not listed here are about the log itself.
_LAYERS = {
    Layer.PROVIDER: ("provider", "replay", "continuation"),
    Layer.NARRATIVE: ("narrative",),
    Layer.SETUP: ("workspace", "binary", "pixir_"),
    Layer.PROJECTION: ("t3_",),
}


@dataclass
class Diagnosis:
    session: str
    agent: str
    checks: list[Check] = field(default_factory=list)
    tree: Node | None = None
    evidence: list[str] = field(default_factory=list)
    consulted: Consulted = field(default_factory=Consulted)
    thread: ThreadRow | None = None
    symptom: str = ""

    @property
    def secrets(self) -> set[str]:
        nodes = self.tree.walk() if self.tree else ()
        return {secret for node in nodes if node.log for secret in node.log.secrets}


def document(diagnosis: Diagnosis, lang: str) -> Document:
    decided = verdict.decide(diagnosis.checks, diagnosis.agent)
    secrets = diagnosis.secrets
    cause = decided.causes[0]
    checks = sorted(diagnosis.checks, key=lambda one: list(Layer).index(_layer(one)))
    reason = next((one for one in diagnosis.checks if one.cause == cause), None)
    traps = [*decided.causes, *(one.phrase for one in checks), *(["symptom"] if diagnosis.symptom else [])]
    action = "healthy_with_symptom" if cause == "healthy" and diagnosis.symptom else cause
    used = diagnosis.consulted.used
    made: Document = {
        "session": diagnosis.session,
        "agent": diagnosis.agent,
        "integrity": decided.integrity,
        "label": decided.label,
        "reason": _detail(reason, lang, secrets) if reason else words.Report.nothing_wrong(lang),
        "symptom": diagnosis.symptom or None,
        "checks": [
            {"name": one.name, "status": one.status, "layer": _layer(one), "detail": _detail(one, lang, secrets)}
            for one in checks
        ],
        "evidence": list(dict.fromkeys(diagnosis.evidence)),
        "action": decided.action,
        "next_action": words.Actions[action](lang, agent=diagnosis.agent),
        "do_not_infer": [words.Traps[trap](lang) for trap in dict.fromkeys(traps) if trap in words.Traps],
        "tree": _tree(diagnosis.tree) if diagnosis.tree else None,
        "binary": used._asdict() if used else None,
        "t3": diagnosis.thread,
    }
    return cast(Document, masked(made, secrets))


def _layer(one: Check) -> Layer:
    return next((layer for layer, names in _LAYERS.items() if one.name.startswith(names)), Layer.LOG)


def _detail(one: Check, lang: str, secrets: Iterable[str]) -> str:
    values = dict(one.values)
    if "quote" in values:
        values["quote"] = redact.one_line(redact.mask(str(values["quote"])[:100_000], secrets), MAX_QUOTE_CHARS)
    return redact.one_line(redact.mask(words.Details[one.phrase](lang, **values), secrets), 2000)


def masked(value: Any, secrets: Iterable[str], key: str = "") -> Any:
    """Mask every text of a JSON value, including one that only its key shows to be a secret."""
    if isinstance(value, dict):
        return {redact.mask(name, secrets): masked(item, secrets, name) for name, item in value.items()}
    if isinstance(value, list):
        return [masked(item, secrets, key) for item in value]
    if not isinstance(value, str):
        return value
    if re.search(r"(?i)secret|token$|passw|credential|authorization|cookie|(?:api|access|private)_?key", key):
        return redact.SECRET
    return (redact.mask_command if key == "command" else redact.mask)(value, secrets)


def _tree(node: Node) -> Tree:
    log, link = node.log, node.link
    return {
        "session": log.transcript.session if log else (link.id or None) if link else None,
        "ref": log.name if log else None,
        "log": log.file.path if log else None,
        "lines": log.transcript.lines if log else None,
        "last_turn": log.ending if log else None,
        "parent": (log.transcript.parent or None) if log else None,
        "parent_says": link.status if link else None,
        "forked_from": (log.transcript.forked_from or None) if log else None,
        "forks": node.forks,
        "children": [_tree(child) for child in node.children],
    }


def write_text(report: Document, lang: str, out: Terminal) -> str:
    name = report["tree"]["ref"] if report["tree"] else f"{report['agent']}:{report['session']}"
    label = report["label"] or words.Report.no_label(lang)
    out.heading(words.Report.title(lang, name=name, integrity=report["integrity"], label=label))
    out.paragraph(report["reason"])
    if report["symptom"]:
        out.paragraph(report["symptom"], words.Report.symptom(lang))
    out.heading(words.Report.next_action(lang))
    out.paragraph(report["next_action"], "  ")
    for layer in Layer:
        if checks := [one for one in report["checks"] if one["layer"] == layer]:
            out.heading(words.Report[layer](lang))
            for one in checks:
                style = "alert" if one["status"] in (WARNING, FAILED) else ""
                out.paragraph(f"{one['name']}: {one['detail']}", f"  {words.Report[one['status']](lang):<9}", style)
    out.heading(words.Report.do_not_infer(lang))
    for trap in report["do_not_infer"]:
        out.paragraph(trap, "  - ")
    if report["tree"]:
        out.heading(words.Report.tree(lang))
        _write_tree(report["tree"], lang, out, 1)
    out.heading(words.Report.evidence(lang))
    out.lines += [f"  {redact.one_line(path, 5000)}" for path in report["evidence"]]  # unwrapped, to be pasted
    return out.text()


def _write_tree(node: Tree, lang: str, out: Terminal, depth: int) -> None:
    facts = [words.Report[f"turn_{node['last_turn']}" if node["log"] else "no_log"](lang)]
    told = {
        "parent_says": node["parent_says"],
        "forked_from": node["forked_from"],
        "parent": depth == 1 and node["parent"],
    }
    facts += [words.Report[key](lang, value=value) for key, value in told.items() if value]
    out.paragraph(f"{node['ref'] or node['session'] or '?'}: {'; '.join(facts)}", "  " * depth)
    for child in node["children"]:
        _write_tree(child, lang, out, depth + 1)
    for fork in node["forks"]:
        out.paragraph(words.Report.fork(lang, value=fork), "  " * (depth + 1))

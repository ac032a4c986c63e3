"""A diagnosis as one masked JSON object."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, cast

from lib import redact
from pixel_retro.incident import account, verdict, words
from pixel_retro.incident.binary import Consulted
from pixel_retro.incident.check_words import DETAILS
from pixel_retro.incident.document import Document, Layer, ThreadRow, Tree
from pixel_retro.incident.model import FAILED, NOTE, PASSED, SKIPPED, WARNING, Check, Node, check
from pixel_retro.incident.text import write_text as write_text
from pixel_retro.report.language import tr
from pixel_retro.transcripts.hosts.table import HOSTS

MAX_QUOTE_CHARS = 240
# Each check speaks of one layer; those not listed here are about the log itself.
_LAYERS = {
    Layer.PROVIDER: ("provider", "replay", "continuation"),
    Layer.NARRATIVE: ("narrative", "child_refusal"),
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
        return {secret for node in nodes if node.log for secret in (*node.log.secrets, *node.log.transcript.secrets)}


def document(diagnosis: Diagnosis) -> Document:
    found = diagnosis.checks + [check("symptom", SKIPPED, "symptom_untested", "symptom")] * bool(diagnosis.symptom)
    decided = verdict.decide(found, diagnosis.agent)
    secrets = diagnosis.secrets
    cause = decided.causes[0]
    checks = sorted(found, key=lambda one: list(Layer).index(_layer(one)))
    reason = next((one for one in found if one.cause == cause), None)
    traps = [*decided.causes, *(one.phrase for one in checks)]
    used = diagnosis.consulted.used
    made: Document = {
        "session": diagnosis.session,
        "agent": diagnosis.agent,
        "integrity": decided.integrity,
        "label": decided.label,
        "reason": _detail(reason, secrets) if reason else tr("No check found a fault."),
        "symptom": diagnosis.symptom or None,
        "accounts": account.accounts(diagnosis.tree, secrets) if diagnosis.tree else [],
        "checks": [
            {"name": one.name, "status": one.status, "layer": _layer(one), "detail": _detail(one, secrets)}
            for one in checks
        ],
        "evidence": list(dict.fromkeys(diagnosis.evidence)),
        "action": decided.action,
        "next_action": tr(words.ACTIONS[cause], agent=HOSTS[diagnosis.agent].title),
        "do_not_infer": [tr(words.TRAPS[trap]) for trap in dict.fromkeys(traps) if trap in words.TRAPS],
        "tree": _tree(diagnosis.tree) if diagnosis.tree else None,
        "binary": used._asdict() if used else None,
        "t3": diagnosis.thread,
    }
    return cast(Document, masked(made, secrets))


def _layer(one: Check) -> Layer:
    return next((layer for layer, names in _LAYERS.items() if one.name.startswith(names)), Layer.LOG)


def _detail(one: Check, secrets: Iterable[str]) -> str:
    values = dict(one.values)
    if "quote" in values:
        values["quote"] = redact.one_line(redact.mask(str(values["quote"]), secrets), MAX_QUOTE_CHARS)
    return redact.one_line(redact.mask(tr(DETAILS[one.phrase], **values), secrets), 2000)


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


def worst_first(report: Document) -> Document:
    """Order the checks so that a shortened report keeps those that found something."""
    order = (FAILED, WARNING, SKIPPED, NOTE, PASSED)
    ordered = report.copy()
    ordered["checks"] = sorted(report["checks"], key=lambda one: order.index(one["status"]))
    return ordered

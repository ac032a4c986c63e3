"""The excerpts and refs that let a reader judge a finding without opening a transcript."""

from __future__ import annotations

from itertools import zip_longest

from lib import redact
from lib.window import iso
from pixel_retro.friction.model import Finding, Occurrence, shown
from pixel_retro.report.language import tr
from pixel_retro.report.retro import titles
from pixel_retro.report.retro.schema import Excerpt

EXCERPTS = 2
MAX_REFS = 10
_SHOWN_CHARS = 160


def spread(finding: Finding, limit: int) -> list[Occurrence]:
    """Return a few occurrences: the typical one, then the newest of as many other sessions as possible."""
    by_session: dict[str, list[Occurrence]] = {finding.example.session: [finding.example]}
    for one in reversed(finding.occurrences):
        if one is not finding.example:
            by_session.setdefault(one.session, []).append(one)
    rounds = [found[:limit] for found in list(by_session.values())[: limit + 1]]
    return [one for found in zip_longest(*rounds) for one in found if one and (one.ref or one.invocation_id)][:limit]


def excerpts(finding: Finding) -> list[Excerpt]:
    return [_excerpt(one) for one in spread(finding, EXCERPTS)]


def _excerpt(one: Occurrence) -> Excerpt:
    said = one.said.shown.replace("\n", "; ") if one.said else ""
    then = one.then or (f"$ {shown(one.recovery.command)}" if one.recovery else "")
    if one.recovery and then == f"$ {shown(one.command)}":  # the same words again would not show what changed
        then = titles.how(one.recovery)
    elif one.stepped_in:
        then = tr("the agent stopped, and you stepped in")
    return {
        "ref": one.ref or f"action:{redact.one_line(one.invocation_id)}",
        "time": iso(one.time),
        "command": redact.one_line(shown(one.command), _SHOWN_CHARS) or None,
        "error": None if one.said else titles.error_of(one) or None,
        "said": redact.one_line(redact.mask(said), _SHOWN_CHARS) or None,
        "then": then or None,
    }

"""The title of a repeated request or a theme, and the words that may be quoted for it from any repository."""

from __future__ import annotations

from collections import Counter

from lib import redact
from lib.shell import parse
from pixel_retro.friction.model import Finding, Occurrence
from pixel_retro.friction.said import repeated, wording
from pixel_retro.friction.said.words import Titles
from pixel_retro.friction.vocabulary import Signal
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.vocabulary import Family

_MAX_QUOTED_CHARS = 90
_MAX_WORDINGS = 3


def title(finding: Finding, lang: str) -> str:
    example = finding.example
    if example.signal == Signal.THEME:
        return example.clause
    whole = finding.whole or finding
    if example.family == Family.RED_CHECK:
        checks = Counter(commands.label(parse(item.command)) for item in whole.occurrences if item.command)
        if not checks:
            return Titles.red_check(lang)
        named = [name for name, count in checks.most_common(2) if count > 1 or len(checks) == 1]
        check = redact.one_line(redact.mask("` / `".join(named)))
        return Titles.named_check(lang, check=check) if named else Titles.red_check(lang)
    said = ", ".join(Titles.quoted(lang, text=text) for text in _wordings(whole))
    if example.family == Family.REVIEW:
        mostly_worded = 2 * sum(bool(item.clause) for item in whole.occurrences) > len(whole.occurrences)
        return Titles.review_said(lang, said=said) if mostly_worded else Titles.review(lang)
    return Titles[example.family](lang, said=said)


def clause(finding: Finding) -> str:
    """Return the usual wording, or a theme's title; "" for a check or a review that was only pasted."""
    whole = finding.whole or finding
    return next(iter(clauses(whole)), "")


def clauses(finding: Finding) -> list[str]:
    """Return the usual wording of each part of a request, commonest part first."""
    parts: dict[str, list[Occurrence]] = {fingerprint: [] for fingerprint in finding.fingerprints}
    for item in finding.occurrences:
        if item.clause:
            parts[item.fingerprint].append(item)
    return list(dict.fromkeys(redact.one_line(typical(items).clause) for items in parts.values() if items))


def typical(items: list[Occurrence]) -> Occurrence:
    """Return the occurrence that is closest to the request itself, and so shows least of anything else."""
    counts = Counter(item.clause.lower() for item in items)
    distinct = {item.clause.lower(): item for item in items}
    return max(
        distinct.values(), key=lambda item: (repeated.closeness(item), counts[item.clause.lower()], -len(item.clause))
    )


def _wordings(finding: Finding) -> list[str]:
    """Return as many parts as fit a title, leaving out those that mostly repeat another."""
    first, *others = clauses(finding) or [""]
    chosen, seen = [redact.one_line(first, _MAX_QUOTED_CHARS)], wording.words_of(first)
    for text in others:
        words = wording.words_of(text)
        if (
            words.isdisjoint(seen)
            and len(chosen) < _MAX_WORDINGS
            and sum(map(len, [*chosen, text])) < _MAX_QUOTED_CHARS
        ):
            chosen.append(text)
            seen |= words
    return chosen

"""The title of a repeated request or a theme, and the words that may be quoted for it from any repository."""

from __future__ import annotations

import re
from collections import Counter

from lib import redact
from lib.shell import parse
from pixel_retro.friction.model import Finding, Occurrence
from pixel_retro.friction.said import repeated, wording
from pixel_retro.friction.said.words import TITLES
from pixel_retro.friction.vocabulary import Signal
from pixel_retro.report.language import tr
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.vocabulary import Family

_MAX_QUOTED_CHARS = 90
_MAX_WORDINGS = 3
_USUAL_PART = 8  # a further part is named if one turn in so many has it


def title(finding: Finding) -> str:
    example = finding.example
    if example.signal == Signal.THEME:
        return example.clause
    whole = finding.whole or finding
    if example.family == Family.RED_CHECK:
        checks = Counter(commands.label(parse(item.command)) for item in whole.occurrences if item.command)
        named = [name for name, count in checks.most_common(2) if count > max(1, len(whole.occurrences) / _USUAL_PART)]
        check = redact.one_line(redact.mask("` / `".join(named)))
        return (
            tr("You find `{check}` failing after the agent has finished", check=check)
            if named
            else tr("You bring back a failing check after the agent has finished")
        )
    said = _quoted(clauses(whole))
    if example.family == Family.REVIEW:
        mostly_worded = 2 * sum(bool(item.clause) for item in whole.occurrences) > len(whole.occurrences)
        return (
            tr("You keep sending the agent to review comments: {said}", said=said)
            if mostly_worded
            else tr("You pass review comments to the agent by hand")
        )
    core = wording.words_in(example.cause)
    if wording.is_answer(core):
        return tr("The agent keeps asking what you answer the same way: {said}", said=said)
    if link := re.fullmatch(r"([^<;]*)<link to (\w+)>([^<;]*)", clause(whole)):
        if beside := " ".join(f"{link[1]} {link[3]}".split()):
            return tr(
                "You keep handing the agent a link (…/{kind}/…) with: {said}", kind=link[2], said=_quoted([beside])
            )
        return tr("You keep handing the agent a link (…/{kind}/…) to look into", kind=link[2])
    return tr(TITLES[example.family], said=said)


def clause(finding: Finding) -> str:
    """Return the usual wording, or a theme's title; "" for a check or a review that was only pasted."""
    return "; ".join(clauses(finding.whole or finding))


def clauses(finding: Finding) -> list[str]:
    """Return the usual wording of each part of a request, in the order typed. Most requests have one part."""
    worded = [item for item in finding.occurrences if item.clause]
    if not worded:
        return []
    places: dict[str, list[int]] = {}
    for item in worded:
        for place, part in enumerate(item.clause.split("\n")):
            places.setdefault(part, []).append(place)
    if any(len(at) > 2 and not wording.is_link(wording.words_of(part)) for part, at in places.items()):
        worded = [item for item in worded if not wording.is_link(wording.words_of(item.clause))] or worded
    main = [item for item in worded if item.fingerprint == item.cause] or worded
    core = wording.words_in(main[0].fingerprint)
    parts = typical(main).clause.split("\n")
    chosen = [max(parts, key=lambda part: len(core & wording.words_of(part)))]
    for part in sorted(places, key=lambda part: -len(places[part])):
        if len(places[part]) < max(2, len(worded) / _USUAL_PART):
            break
        words = wording.words_of(part)
        if words and all(
            2 * len(words & other) < min(len(words), len(other)) for other in map(wording.words_of, chosen)
        ):
            chosen.append(part)
    return [redact.one_line(part) for part in sorted(chosen, key=lambda part: sum(places[part]) / len(places[part]))]


def typical(items: list[Occurrence]) -> Occurrence:
    """Return the occurrence that is closest to the request itself, and so shows least of anything else."""
    counts = Counter(item.clause.lower() for item in items)
    distinct = {item.clause.lower(): item for item in items}
    return max(
        distinct.values(), key=lambda item: (repeated.closeness(item), counts[item.clause.lower()], -len(item.clause))
    )


def _quoted(parts: list[str]) -> str:
    """Quote as many parts as fit a title."""
    shown = [redact.one_line(part, _MAX_QUOTED_CHARS) for part in parts]
    while len(shown) > _MAX_WORDINGS or (len(shown) > 1 and sum(map(len, shown)) > _MAX_QUOTED_CHARS):
        shown.remove(max(shown, key=len))
    return ", ".join(tr("“{text}”", text=text) for text in shown) + ", …" * (len(shown) < len(parts))

"""What remains to decide once a person's words are findings: what may be quoted, what leads, and what is said of it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from pixel_retro.friction.model import Finding
from pixel_retro.friction.said import empty_words, named_fix, repeated, titles
from pixel_retro.friction.said.turns import Turn
from pixel_retro.friction.vocabulary import SetAside, Signal
from pixel_retro.report.language import count, tr
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.scan import Scan
from pixel_retro.transcripts.vocabulary import Family

if TYPE_CHECKING:
    from pixel_retro.friction.said.themes import ThemeReport

SIGNALS = frozenset({Signal.REPEATED, Signal.THEME})
_MIN_SENTENCE_CHARS = 20
_MIN_FOREIGN_TURNS = 3


def may_quote(scanned: Scan[Any]) -> Callable[[str], bool]:
    """Whole turns are quoted only from this repository, any clone of it, or the one that --repo names."""
    if scanned.scope.repo:
        return lambda _: True
    here = repos.root_of(scanned.scope.cwd)
    remote = repos.remote_of(here)
    clones = (summary.repo for summary in scanned.summaries if remote and summary.remote == remote)
    return frozenset(map(scanned.repo_of, (here, *clones))).__contains__


def choose_quotes(findings: Sequence[Finding], scanned: Scan[Any]) -> None:
    allowed = may_quote(scanned)
    for finding in findings:
        example = finding.example
        if example.signal in SIGNALS or example.family in (Family.CORRECTION, Family.COMPLAINT):
            local = [item for item in finding.occurrences if allowed(item.repo)]
            items = local or finding.occurrences
            usual = [item for item in items if item.fingerprint == example.fingerprint] or items
            finding.quotable = bool(local)
            finding.example = titles.typical(usual) if example.signal == Signal.REPEATED else usual[0]


def set_aside(findings: Sequence[Finding], scanned: Scan[Any]) -> None:
    """Keep from the lead the requests that are doubtful, and those that only name the fix of a failure."""
    all_sessions = sum(bool(summary.humans) for summary, _ in scanned.results)
    failures = [finding for finding in findings if finding.recovery and not (finding.reason or finding.set_aside)]
    for finding in findings:
        if finding.example.signal != Signal.REPEATED:
            continue
        if not repeated.is_firm(finding, all_sessions):
            finding.set_aside = finding.set_aside or SetAside.SAID_RARELY
        elif failure := named_fix.mended_by(finding, failures):
            finding.set_aside = SetAside.NAMED_FIX
            sessions = count(len(finding.sessions), "session/sessions")
            failure.remarks.append(
                tr(
                    "You typed this fix yourself in {sessions}, for example at {ref}.",
                    sessions=sessions,
                    ref=finding.example.ref,
                )
            )


def describe_themes(findings: Sequence[Finding], reports: dict[str, ThemeReport]) -> None:
    for finding in findings:
        if finding.example.signal == Signal.THEME:
            finding.extras["theme"] = report = reports[finding.example.cause]
            finding.remarks.append(tr("The agent grouped these turns; the script counted them."))
            if matches := report["pattern_matches"]:
                examples = f" ({', '.join(matches['other_refs'][-3:])})" if matches["others"] else ""
                values = {"refs": matches["refs"], "total": len(finding.occurrences), "others": matches["others"]}
                finding.remarks.append(
                    tr(
                        "Its pattern matches {refs} of its {total} turns, and {others} outside it{examples}.",
                        examples=examples,
                        **values,
                    )
                )


def language_notes(turns: Sequence[Turn]) -> list[str]:
    """Say so when much of what was typed is in a language whose single corrections cannot be seen."""
    sentences = [
        turn.text[:200].lower()
        for turn in turns
        if len(turn.text.encode(errors="replace")) >= _MIN_SENTENCE_CHARS and not turn.left_out
    ]
    known = frozenset(f"{empty_words.ENGLISH} {empty_words.FRENCH}".split())
    other = frozenset(empty_words.OTHERS.split())
    known, other = known - other, other - known
    foreign = 0
    for text in sentences:
        typed = text.split()
        in_another_script = len(re.findall(r"[^\W\0-\u024f]", text)) > 3
        foreign += in_another_script or len(other.intersection(typed)) > len(known.intersection(typed))
    if foreign < max(_MIN_FOREIGN_TURNS, len(sentences) / 4):
        return []
    return [
        tr(
            "{count} of your {total} longer messages are not in English or French, so single corrections in "
            "them are not detected. Repeated requests are found in any language, and `recall.py said` lists "
            "every message.",
            count=foreign,
            total=len(sentences),
        )
    ]

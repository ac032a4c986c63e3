"""What to do about a finding."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

from lib.shell import parse
from lib.window import day_of
from pixel_retro.friction.advice_words import Fixes, Rules
from pixel_retro.friction.model import Finding, Recovery, shown
from pixel_retro.friction.titles import values_of
from pixel_retro.friction.vocabulary import Kind, Remedy, Signal
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.vocabulary import Family

_SETTINGS_FIRST = frozenset({Family.SANDBOX, Family.SANDBOX_NETWORK, Family.NOT_INSTALLED})
# What got the agent through once is not always something to tell it to do every time.
_DRASTIC = re.compile(
    r"\b(?:sudo|p?kill(?:all)?|rm|chmod|git (?:reset|clean|stash|checkout|restore))\b|(?<!\S)-[fk]\b"
    r"|--(?:force|no-verify|insecure|break-system-packages|legacy-peer-deps)"
)


class Advice(NamedTuple):
    proposal: str | None
    rule: str | None = None


def advise(finding: Finding, lang: str) -> Advice:
    """Decide a finding's advice. The first case that applies wins."""
    if trial := finding.experiment:
        return Advice(Fixes.covered(lang, slug=trial.slug, title=trial.title, start=day_of(trial.start)))
    if finding.written_at:
        return Advice(Fixes.written(lang, place=finding.written_at))
    if finding.whole and finding.example.family == Family.CORRECTION and not finding.reason:
        return Advice(Fixes.judge_correction(lang))
    if finding.whole and len(finding.whole.sessions) > 1 and not rule(finding, lang):
        finding = finding.whole
    return Advice(proposal(finding, lang), rule(finding, lang))


def rule(finding: Finding, lang: str) -> str | None:
    """Draft the instruction that would have avoided a finding, where the evidence gives one."""
    example = finding.example
    if finding.reason or example.family in _SETTINGS_FIRST or example.signal in (Signal.WEAK_ANSWER, Signal.DRIFT):
        return None
    if example.tool == "cd":  # what it was to run there is the subject, and that differs each time
        return None
    if finding.recovery and _recovery_makes_a_rule(finding, *finding.recovery):
        best = finding.recovery[0]
        old, _, new = best.detail.partition(" → ")
        return Rules[best.kind](lang, detail=best.detail, old=old, new=new, **values_of(finding))
    if example.family == Family.WRONG_PLATFORM:
        worked = shown(finding.recovery[0].command) if finding.recovery else ""
        return Rules[example.family](lang, worked=worked) if worked and not _DRASTIC.search(worked) else None
    # "Ask before running ExitPlanMode" or "run sleep in the background" would be no advice.
    pointless = (example.family.startswith("refused") and example.host_tool) or example.tool == "sleep"
    return Rules[example.family](lang, **values_of(finding)) if example.family in Rules and not pointless else None


def _recovery_makes_a_rule(finding: Finding, way: Recovery, count: int) -> bool:
    if way.kind not in Rules or 2 * count <= sum(item.recovery is not None for item in finding.occurrences):
        return False
    if _DRASTIC.search(way.detail) or _was_installed(finding):  # an install is needed only once
        return False
    # A step or a flag that came before one success may be chance.
    return way.kind not in (Remedy.SETUP, Remedy.ADDED) or (count > 1 and finding.example.family not in Rules)


def proposal(finding: Finding, lang: str) -> str | None:
    """Draft the smallest fix. None leaves it to the agent, where the evidence suggests nothing."""
    if finding.reason:
        return None
    if drafted := rule(finding, lang):
        return Fixes.rule(lang, rule=drafted)
    if len(finding.occurrences) == 1 and finding.kind != Kind.DRIFT:
        return Fixes.once(lang)
    if _was_installed(finding):
        return Fixes.installed(lang)
    if (
        finding.recovery
        and finding.recovery[0].kind == Remedy.CHANGED
        and finding.kind == Kind.RULE_GAP
        and finding.example.command
    ):
        return Fixes.worked(lang, worked=shown(finding.recovery[0].command))
    key = next((key for key in (finding.example.family, finding.kind) if key in Fixes), None)
    places = _blocked_places(finding) if key == "sandbox" else ""
    blocked = Fixes.blocked(lang, places=places) if places else ""
    return Fixes[key](lang, blocked=blocked, **values_of(finding)) if key else None


def _was_installed(finding: Finding) -> bool:
    way = finding.recovery[0] if finding.recovery else None
    missing = finding.example.family in (Family.MISSING_PROGRAM, Family.MISSING_MODULE)
    return bool(way and missing and way.kind == Remedy.SETUP and any(map(commands.is_install, parse(way.detail))))


def _blocked_places(finding: Finding) -> str:
    """Name the folders and sockets that a sandbox's errors point at, commonest first."""
    places: Counter[str] = Counter()
    for item in finding.occurrences[-200:]:
        if path := re.search(r"(?<![\w.])(?:/[\w.@+-]+){2,}", item.error):
            place = re.sub(r"^/(?:home|Users)/[^/]+", "~", path[0])
            cache = re.match(r".*?/(?:Caches|\.cache)/[^/]+|~/\.[^/]+(?=/)(?!.*\.sock$)", place)
            places[".git" if "/.git/" in place else cache[0] if cache else place] += 1
        elif re.search(r"\b(?:bind|listen)\b", item.error):
            places["localhost"] += 1
    return ", ".join(place for place, _ in places.most_common(5))

"""The line of instructions that a finding supports: a new one, or the correction of one that is wrong."""

from __future__ import annotations

import re
from collections import Counter

from lib import redact
from lib.shell import base_name, parse
from pixel_retro.friction import harmless
from pixel_retro.friction.advice_words import Rules
from pixel_retro.friction.model import Finding, Recovery, shown
from pixel_retro.friction.said import wording
from pixel_retro.friction.said.titles import clause
from pixel_retro.friction.titles import values_of
from pixel_retro.friction.vocabulary import Remedy, Signal
from pixel_retro.report.phrases import Phrase
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.vocabulary import Family

_SETTINGS_FIRST = frozenset({Family.SANDBOX, Family.SANDBOX_NETWORK, Family.NOT_INSTALLED})
# Their cause is known, and what happened to come before a success is not its fix.
_KNOWN_CAUSES = frozenset({Family.SIGNER, Family.SHELL_SETTING, Family.WRONG_FOLDER, Family.GIT_BASH_PATH})
# One of these before one success may be chance.
_NEEDS_TWO = frozenset({Remedy.SETUP, Remedy.ADDED, Remedy.ENV, Remedy.PATH, Remedy.FOLDER})
_MAX_QUOTED_CHARS = 200
_MISSING = (Family.MISSING_PROGRAM, Family.MISSING_MODULE)


def rule(finding: Finding, lang: str) -> str | None:
    """Draft the instruction that would have avoided a finding, where the evidence gives one."""
    example = finding.example
    if finding.reason or example.family in _SETTINGS_FIRST or example.signal in (Signal.WEAK_ANSWER, Signal.DRIFT):
        return None
    if example.family == Family.PREFERENCE:
        return _preference(finding, lang)
    values = values_of(finding)
    if way := agreed_way(finding):
        drafted = _by_recovery(finding, way, lang, values)
    elif example.family == Family.WRONG_PLATFORM:
        ways = (item.recovery for item in finding.occurrences if item.recovery)
        worked = next((shown(way.command) for way in ways if harmless.compiles_only(way, example)), "")
        drafted = Rules.wrong_platform(lang, worked=worked) if worked else ""
    elif example.family == Family.WRONG_FOLDER:
        drafted = " ".join([*_usual_folders(finding, lang), Rules.wrong_folder(lang)])
    elif example.family not in Rules and (flags := always_dropped(finding)) and harmless.widens_a_check(flags, example):
        drafted = Rules.without(lang, flags=" ".join(sorted(flags)), **values)
    elif example.family in Rules and example.tool != "sleep":
        # "Ask before running ExitPlanMode" would be no advice.
        pointless = example.family in (Family.REFUSED_BY_USER, Family.REFUSED_BY_RULE) and example.host_tool
        drafted = "" if pointless else Rules[example.family](lang, **values)
    else:
        drafted = ""
    return drafted if drafted and harmless.is_plain(drafted.replace("`", "")) else None


def agreed_way(finding: Finding) -> Recovery | None:
    """Return the recovery that most occurrences agree on, if it is harmless to make a rule of it."""
    example = finding.example
    if not finding.recovery or example.tool == "cd" or example.family in _KNOWN_CAUSES or was_installed(finding):
        return None
    way, count = finding.recovery
    if way.kind not in Rules or 2 * count <= sum(item.recovery is not None for item in finding.occurrences):
        return None
    if way.kind in _NEEDS_TWO and (count < 2 or (example.family in Rules and way.kind != Remedy.PATH)):
        return None
    mended = (item for item in finding.occurrences if item.recovery and item.recovery[:2] == way[:2])
    return way if harmless.is_harmless(way, next(mended, example)) else None


def _by_recovery(finding: Finding, way: Recovery, lang: str, values: dict[str, str]) -> str:
    example = finding.example
    old, _, new = way.detail.partition(" → ")
    phrase: Phrase = Rules[way.kind]
    if way.kind == Remedy.RUNNER:
        started = Counter(item.tool for item in finding.occurrences)
        values = {**values, "tool": "`, `".join(shown(tool) for tool, _ in started.most_common(4))}
    elif way.kind == Remedy.NO_FLAG and example.family == Family.MISSING_PROGRAM:
        phrase = Rules.no_wrapper
    elif way.kind == Remedy.PATH and example.family == Family.SAME_PATH:
        phrase = Rules.moved
    return phrase(lang, detail=way.detail, old=old, new=new, **values)


def always_dropped(finding: Finding) -> set[str]:
    """Return the flags that every failed call had, and that each call that then worked did without."""
    items = finding.occurrences[-50:]
    ways = [(item, item.recovery) for item in items if item.recovery and item.recovery.kind == Remedy.CHANGED]
    lost = [harmless.added_flags(way.command, item.command) for item, way in ways]
    common = set.intersection(*lost) if len(lost) > 1 else set()
    return {flag for flag in common if all(flag in item.command for item in items)}


def _usual_folders(finding: Finding, lang: str) -> list[str]:
    """Say where a program runs, if moving to one subfolder mended it at least twice, and to no other place."""
    folders: dict[str, list[str]] = {}
    for way in (item.recovery for item in finding.occurrences if item.recovery):
        if way.kind == Remedy.FOLDER and (stages := parse(way.command)):
            folders.setdefault(stages[commands.main_stage(stages)].program, []).append(way.detail)
    agreed = {tool: seen[0] for tool, seen in folders.items() if len(seen) > 1 and len(set(seen)) == 1}
    return [Rules.folder(lang, name=tool, detail=at) for tool, at in agreed.items() if re.match(r"\w[^:]*$", at)][:3]


def was_installed(finding: Finding) -> bool:
    """Whether what was missing got installed in the end, which is needed only once."""
    way = finding.recovery[0] if finding.recovery else None
    missing = finding.example.family in _MISSING
    return bool(way and missing and way.kind == Remedy.SETUP and any(map(commands.is_install, parse(way.detail))))


def setup_step(finding: Finding) -> str:
    """Return the install that most often got a bare checkout working, or ""."""
    steps = (way for way, _ in finding.recoveries if way.kind in (Remedy.SETUP, Remedy.NAMED))
    installs = (way for way in steps if any(map(commands.is_bare_install, parse(way.detail))))
    return next((way.detail for way in installs if harmless.is_harmless(way, finding.example)), "")


def check_command(finding: Finding) -> str:
    """Return the check that the person most often brought back red, or ""."""
    named: Counter[str] = Counter(
        " ".join(stage.argv)
        for item in finding.occurrences
        for stage in parse(item.subject)
        if harmless.is_check(stage) and not commands.changes_files(stage)
    )
    return next((line for line, _ in named.most_common() if harmless.is_bare(line)), "")


def check_named(finding: Finding, rule: str) -> str:
    """Return the check that a written rule tells the agent to run, if that is what the person keeps asking for."""
    asked = set(re.findall(r"\w+", own_words(finding).lower()))
    if re.search(r"(?i)never|not |n't|jamais|pas ", rule):
        return ""
    commands_run: list[str] = re.findall(r"(?i)\b(?:run|lancer?z?) `([^`]+)`", rule)
    for command in commands_run:
        is_meant = not asked.isdisjoint(re.findall(r"\w+", command))
        if is_meant and harmless.is_bare(command) and all(map(harmless.is_check, parse(command))):
            return command
    return ""


def corrected(finding: Finding, text: str) -> str | None:
    """Return an instruction with what fails in it replaced by what worked."""
    old, new = correction(finding) or ("", "")
    mended = re.sub(rf"(?<![\w./-]){re.escape(old)}/?(?![\w-]|\.\w)", lambda _: new, text) if old else text
    return mended if mended != text else None


def correction(finding: Finding) -> tuple[str, str] | None:
    """Return the word of an instruction that fails, and what worked in its place; None if nothing harmless did."""
    way, named = agreed_way(finding), finding.named_in
    if not way or not named:
        return None
    old, _, new = way.detail.partition(" → ")
    if way.kind in (Remedy.PROGRAM, Remedy.RUNNER):
        old = finding.example.tool
        new = way.detail if way.kind == Remedy.PROGRAM else f"{way.detail} {old}"
    elif way.kind == Remedy.PATH:
        old = named.words
        is_the_file = base_name(old) in way.command and "." in base_name(old)
        new = way.detail.removeprefix("./") + base_name(old) * is_the_file
    elif way.kind != Remedy.FLAG:
        return None
    return old, new


def _preference(finding: Finding, lang: str) -> str | None:
    """A theme's proposal is the line itself, or quotes it. Otherwise the line quotes the person."""
    proposed = proposed_for(finding)
    quoted = re.search(r"\.md\b[^\"“«]*: *[\"“«] ?(.+?) ?[\"”»]\.?$", proposed)
    line = (quoted[1] if quoted else proposed) or Rules.said(lang, words=_as_typed(finding))
    return line if own_words(finding) and harmless.is_plain(line.replace("`", "").replace("…", "")) else None


def _as_typed(finding: Finding) -> str:
    """A theme's clause is the agent's title, so take the short turn that is most like its other turns."""
    turns = [item.error for item in finding.occurrences[-50:] if 0 < len(item.error) <= _MAX_QUOTED_CHARS]
    if finding.example.signal != Signal.THEME or not turns:
        return own_words(finding)
    words = [wording.words_of(turn) for turn in turns]
    likeness = [sum(wording.overlap(mine, other) for other in words) if mine else 0 for mine in words]
    return redact.one_line(turns[likeness.index(max(likeness))])


def proposed_for(finding: Finding) -> str:
    """Return what the agent that grouped a theme proposes for it, or ""."""
    theme = finding.extras.get("theme")
    return redact.one_line(redact.mask(theme.get("proposal") or ""), 1000) if isinstance(theme, dict) else ""


def own_words(finding: Finding) -> str:
    """Return the commonest wording of what the person said."""
    return clause(finding)

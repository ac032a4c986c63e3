"""The line of instructions that a finding supports: a new one, or the correction of one that is wrong."""

from __future__ import annotations

import posixpath
import re
from collections import Counter

from lib.shell import base_name, parse
from pixel_retro.friction import advice_said, harmless
from pixel_retro.friction.advice_words import RULES
from pixel_retro.friction.model import Finding, Occurrence, Recovery, shown
from pixel_retro.friction.titles import values_of
from pixel_retro.friction.vocabulary import Remedy, Signal
from pixel_retro.report.language import tr
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.vocabulary import Family

_SETTINGS_FIRST = frozenset({Family.SANDBOX, Family.SANDBOX_NETWORK, Family.NOT_INSTALLED})
# Their cause is known, and what happened to come before a success is not its fix.
_KNOWN_CAUSES = frozenset({Family.SIGNER, Family.SHELL_SETTING, Family.WRONG_FOLDER, Family.GIT_BASH_PATH})
# One of these before one success may be chance.
_NEEDS_TWO = frozenset({Remedy.SETUP, Remedy.ADDED, Remedy.ENV, Remedy.PATH, Remedy.FOLDER})
_MISSING = (Family.MISSING_PROGRAM, Family.MISSING_MODULE)


def rule(finding: Finding) -> str | None:
    """Draft the instruction that would have avoided a finding, where the evidence gives one."""
    example = finding.example
    if finding.reason or example.family in _SETTINGS_FIRST or example.signal in (Signal.WEAK_ANSWER, Signal.DRIFT):
        return None
    if example.family == Family.PREFERENCE:
        return advice_said.preference(finding)
    if way := agreed_way(finding):
        drafted = _by_recovery(finding, way, values_of(finding))
    elif example.family == Family.WRONG_PLATFORM:
        ways = (item.recovery for item in finding.occurrences if item.recovery)
        worked = next((shown(way.command) for way in ways if harmless.compiles_only(way, example)), "")
        drafted = (
            tr("A binary for another platform cannot run here; what works is `{worked}`.", worked=worked)
            if worked
            else ""
        )
    elif example.family == Family.WRONG_FOLDER:
        drafted = " ".join(
            [
                *_usual_folder(finding),
                tr(
                    "The shell keeps its folder between calls: give `cd` an absolute path, and start each command "
                    "that needs a folder with that `cd`."
                ),
            ]
        )
    elif example.family not in RULES and (flags := always_dropped(finding)) and harmless.widens_a_check(flags, example):
        drafted = tr(
            "Run `{name}` without `{flags}`, which fails here.", flags=" ".join(sorted(flags)), **values_of(finding)
        )
    elif example.family in RULES and example.tool != "sleep":
        # "Ask before running ExitPlanMode" would be no advice.
        pointless = example.family in (Family.REFUSED_BY_USER, Family.REFUSED_BY_RULE) and example.host_tool
        drafted = "" if pointless else tr(RULES[example.family], **values_of(finding))
    else:
        drafted = ""
    return drafted if drafted and harmless.is_plain(drafted.replace("`", "")) else None


def agreed_way(finding: Finding) -> Recovery | None:
    """Return the recovery that most occurrences agree on, if it is harmless to make a rule of it."""
    example = finding.example
    if not finding.recovery or example.tool == "cd" or example.family in _KNOWN_CAUSES or was_installed(finding):
        return None
    way, count = finding.recovery
    if way.kind not in RULES or 2 * count <= sum(item.recovery is not None for item in finding.occurrences):
        return None
    if way.kind in _NEEDS_TWO and (count < 2 or (example.family in RULES and way.kind != Remedy.PATH)):
        return None
    mended = (item for item in finding.occurrences if item.recovery and item.recovery[:2] == way[:2])
    return way if harmless.is_harmless(way, next(mended, example)) else None


def _by_recovery(finding: Finding, way: Recovery, values: dict[str, str]) -> str:
    example = finding.example
    old, _, new = way.detail.partition(" → ")
    phrase: str = RULES[way.kind]
    if way.kind == Remedy.RUNNER:
        started = Counter(map(_program_meant, finding.occurrences))
        values = {**values, "tool": "`, `".join(shown(tool) for tool, _ in started.most_common(4))}
    elif way.kind == Remedy.NO_FLAG and example.family == Family.MISSING_PROGRAM:
        phrase = "`{detail}` is not installed here; run commands without it."
    elif way.kind == Remedy.PATH and example.family == Family.SAME_PATH:
        phrase = "`{subject}` does not exist; look in `{detail}`."
    return tr(phrase, detail=way.detail, old=old, new=new, **values)


def _program_meant(item: Occurrence) -> str:
    """Return `ty` for an `uv run ty` that did not find it."""
    return item.subject if item.family == Family.MISSING_PROGRAM and item.subject else item.tool


def always_dropped(finding: Finding) -> set[str]:
    """Return the flags that every failed call had, and that each call that then worked did without."""
    items = finding.occurrences[-50:]
    ways = [(item, item.recovery) for item in items if item.recovery and item.recovery.kind == Remedy.CHANGED]
    lost = [harmless.added_flags(way.command, item.command) for item, way in ways]
    common = set.intersection(*lost) if len(lost) > 1 else set()
    return {flag for flag in common if all(flag in item.command for item in items)}


def paths_left_out(finding: Finding) -> str:
    """Return the path, or the folder of the paths, that each call that then worked did without."""
    lost = [
        word
        for item in finding.occurrences[-50:]
        if item.recovery and item.recovery.kind == Remedy.CHANGED
        for stage in parse(item.command)
        if stage.program == item.tool and not stage.piped
        for word in commands.operands(stage)
        if re.fullmatch(r"[\w.-]+/[\w./-]*", word) and word not in item.recovery.command
    ]
    return posixpath.commonpath(lost) if len(lost) > 1 else ""


def _usual_folder(finding: Finding) -> list[str]:
    """Name the subfolder that most often mended it."""
    ways = (way for way, count in finding.recoveries if way.kind == Remedy.FOLDER and count > 1)
    return [
        tr("Many commands must run from `{detail}`, not from the repository's root.", detail=way.detail)
        for way in ways
        if re.match(r"\w[^:]*$", way.detail)
    ][:1]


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
        program = _program_meant(finding.example)
        old = "".join(named.words.partition(program)[:2]) if named.words.startswith(finding.example.tool) else program
        new = way.detail if way.kind == Remedy.PROGRAM else f"{way.detail} {program}"
    elif way.kind == Remedy.PATH:
        old = named.words
        is_the_file = base_name(old) in way.command and "." in base_name(old)
        new = way.detail.removeprefix("./") + base_name(old) * is_the_file
    elif way.kind != Remedy.FLAG:
        return None
    return old, new

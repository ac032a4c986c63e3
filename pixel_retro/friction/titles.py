"""Put a finding into words: its title, its symptom and how it was mended."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from lib import redact
from lib.shell import base_name, parse
from pixel_retro.friction.model import Finding, Occurrence, Recovery
from pixel_retro.friction.red_checks import UNNOTICED
from pixel_retro.friction.said import titles as said_titles
from pixel_retro.friction.vocabulary import SPOKEN, Remedy, Signal
from pixel_retro.friction.words import RECOVERIES, TITLES
from pixel_retro.report.language import tr
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.vocabulary import Family

_MAX_TITLE_CHARS = 120
_NAMED = {
    Family.SAME_PATH: "{source} sends the agent to `{words}`, which does not exist",
    Family.MISSING_PROGRAM: "{source} says to run `{subject}`, which is not found in the agent's shell",
}
_OF_ANY_COMMAND = {
    Family.MISSING_FILE: "The agent guesses paths that do not exist",
    Family.REFUSED_BY_HOOK: "Different commands are {error}",
}
_VALUE = re.compile(r"[\w/\\@-]+(?:[.:]+[\w/\\@-]+)*")
_PLACE = re.compile(r"(?<=[a-z])(?::\d+){1,2}(?=: )")  # the line and column after a file's name
# The folders between a temp root and a file are made up anew for each run.
_TEMP_PATH = re.compile(r"(?<![\w./~-])((?:/private)?/(?:tmp|var/folders|var/tmp))(?:/[\w.+-]+){2,}(?=/[\w.])")


def title(finding: Finding) -> str:
    return _title(finding) + finding.told_apart_by


def tell_apart(findings: Iterable[Finding]) -> None:
    """Where findings would share a title, add the first thing that differs between them."""
    namesakes: dict[str, list[Finding]] = {}
    for finding in findings:
        namesakes.setdefault(_title(finding), []).append(finding)
    for alike in (alike for alike in namesakes.values() if len(alike) > 1):
        agents = [", ".join(finding.agents) for finding in alike]
        places = [values_of(finding)["repo"] for finding in alike]
        ids = [finding.id for finding in alike]
        marks = next((marks for marks in (agents, places) if all(marks) and len(set(marks)) == len(marks)), ids)
        for finding, mark in zip(alike, marks):
            finding.told_apart_by = f" ({mark})"


def _title(finding: Finding) -> str:
    if finding.example.signal in (Signal.REPEATED, Signal.THEME):
        return said_titles.title(finding)
    if named := finding.named_in:
        source = base_name(os.path.dirname(named.source) if named.source.endswith("SKILL.md") else named.source)
        source = source if source.endswith(".md") else tr("The skill `{name}`", name=source)
        phrase = _NAMED.get(finding.example.family, "{source} says to run `{words}`, which keeps failing: {error}")
        text = tr(phrase, source=source, words=redact.one_line(named.words, 50), **values_of(finding))
    else:
        phrase = _phrase(finding)
        values = _values(finding, with_error="{error}" in phrase)
        text = tr(phrase, **{key: _fit(value) for key, value in values.items() if f"{{{key}}}" in phrase})
    return redact.one_line(text, _MAX_TITLE_CHARS)


def _phrase(finding: Finding) -> str:
    # A dropped item gathers a command's different errors, so its title names none of them.
    if finding.reason and finding.reason in TITLES:
        return TITLES[finding.reason]
    family = finding.example.family
    families = {item.family for item in finding.occurrences}
    if families == {Family.SANDBOX, Family.SANDBOX_NETWORK}:
        return "The sandbox blocks writes, sockets and the network that the work needs"
    if finding.example.cause == UNNOTICED:
        return "A pipe hides a failing check, and the agent goes on as if it had passed"
    if family in _OF_ANY_COMMAND and len({one.partition("|")[0] for one in finding.fingerprints}) > 1:
        return _OF_ANY_COMMAND[family]
    if family in (Family.MISSING_PROGRAM, Family.MISSING_MODULE) and len(_subjects(finding)) > 1:
        return TITLES[f"{family}s"]
    return TITLES[family if family in TITLES else "any_failure"]


def symptom(finding: Finding) -> str:
    """Return the error line, or a person's words where they may be quoted."""
    only_its_clause = finding.example.signal in (Signal.REPEATED, Signal.THEME) and finding.example.error
    return (
        error_of(finding.example)
        if finding.quotable or only_its_clause
        else tr("(said in another repository, so not quoted)")
    )


def error_of(item: Occurrence) -> str:
    """Return an occurrence's error line, masked and short."""
    return _short(redact.mask(item.error), item)


def _short(error: str, item: Occurrence) -> str:
    if item.family == Family.GIT_BASH_PATH:  # how its path is spelled is the point
        return redact.one_line(error)
    return _without_folders(error, item.repo)


@lru_cache(maxsize=1024)
def _without_folders(error: str, repo: str) -> str:
    line = redact.one_line(repos.relative(error, repo))
    return (_TEMP_PATH.sub(r"\1/…", line) if "/tmp" in line or "/var/" in line else line).removesuffix(":")


def recovery(finding: Finding) -> str | None:
    total = len(finding.occurrences)
    told = [
        tr("{count} of {total} {how}", count=count, total=total, how=how(way)) for way, count in finding.recoveries[:3]
    ]
    return "; ".join(told) or None


def how(way: Recovery) -> str:
    if way.kind in (Remedy.FOLDER, Remedy.PATH) and way.detail == "./":
        return tr("worked from the repository's root")
    return tr(RECOVERIES[way.kind], detail=way.detail)


def values_of(finding: Finding) -> dict[str, str]:
    """Return the words with which sentences about a finding are filled, masked."""
    return {key: _fit(value) for key, value in _values(finding, with_error=True).items()}


def _fit(value: str) -> str:
    return redact.one_line(redact.mask(value))


def _values(finding: Finding, with_error: bool) -> dict[str, str]:
    example = finding.example
    return {
        "name": _name(finding),
        "subject": example.subject,
        "subjects": "`, `".join(_subjects(finding)),
        "tool": example.tool,
        "repo": ", ".join(map(repos.name_of, finding.repos[:3])) + (", …" if len(finding.repos) > 3 else ""),
        "error": _common_error(finding) if with_error and example.family not in SPOKEN else "",
    }


def _name(finding: Finding) -> str:
    example = finding.example
    name = example.fingerprint.partition("|")[0]
    if example.family == Family.ALWAYS_RED:  # of several checks on one line, the one that is there each time
        lines = (filter(commands.is_check, parse(item.command)) for item in finding.occurrences[-50:])
        checks = Counter(check for stages in lines for check in dict.fromkeys(map(commands.name, stages)))
        return checks.most_common(1)[0][0] if checks else example.tool
    if example.tool == "pixel" and name != "pixel":
        several = len({fingerprint.partition("|")[0] for fingerprint in finding.fingerprints}) > 1
        return "pixel" if several else f"pixel {name}"
    return " ".join(name.split("__")[1:]) if name.startswith("mcp__") else name


def _subjects(finding: Finding) -> list[str]:
    return [one for one, _ in Counter(item.subject for item in finding.occurrences).most_common(4) if one]


def _common_error(finding: Finding) -> str:
    """Return the error, with `…` for the words that differ from one time to the next."""
    example = finding.example
    alike = [item for item in finding.occurrences if item.fingerprint == example.fingerprint][:9]
    text = _PLACE.sub("", _short(example.error, example))
    if any(item.error != example.error for item in alike):
        lines = (_PLACE.sub("", _short(item.error, item)) for item in alike)
        counts = Counter(word for line in lines for word in set(_VALUE.findall(line)))
        common = _VALUE.sub(lambda word: word[0] if 2 * counts[word[0]] > len(alike) else "…", text)
        text = common if _VALUE.search(common) else text
    return _without_varying_parts(text)


@lru_cache(maxsize=1024)
def _without_varying_parts(text: str) -> str:
    text = re.sub(r"(?<![\w.-])(?:~|[A-Z]:|[\w.-]+)?(?:[/\\][\w.@+-]+){2,}(?=[/\\][\w.])|(?<!\w)_(?!\w)", "…", text)
    return re.sub(r"…(?: ?…)+", "…", re.sub(r"^(?i:pixel|error|fatal): |^npm (?:error|ERR!) ", "", text))

"""Run every detector over a scope, and over the window before it: transcripts first, then pixel's action logs."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from lib import patterns
from lib.window import Window
from pixel_retro.friction import causes, instructed, rank, triage, waiting
from pixel_retro.friction import detect as detectors
from pixel_retro.friction.detect import pixel
from pixel_retro.friction.model import Finding, Grouped, Occurrence
from pixel_retro.friction.said import corrections, repeated, wording
from pixel_retro.friction.said import themes as theming
from pixel_retro.friction.said.themes import Theme
from pixel_retro.friction.said.turns import Turn, gathered, turns_of
from pixel_retro.friction.vocabulary import Reason, Signal
from pixel_retro.pixel.logs import logs_of, read_all
from pixel_retro.pixel.use import Invocation
from pixel_retro.setup.checks.counting import Counted
from pixel_retro.setup.inventory import Setup
from pixel_retro.transcripts import here
from pixel_retro.transcripts.events import LogFile, Transcript
from pixel_retro.transcripts.scan import Scan, scan
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.vocabulary import Family

_MIN_SENTENCE_BYTES = 20
_MIN_FOREIGN_TURNS = 3
_NOT_COMPARED = (Signal.THEME, Signal.SETUP, Signal.BROKEN_RULE, Signal.APPROVAL)


class Detected(NamedTuple):
    """All that a retro needs of one transcript."""

    occurrences: tuple[Occurrence, ...]
    invocations: tuple[Invocation, ...]
    turns: tuple[Turn, ...]
    timings: waiting.Timings


class Before(NamedTuple):
    """A finding's counts in the window of equal length before this one."""

    occurrences: int
    sessions: int


class Foreign(NamedTuple):
    """Much of what was typed is in a language whose single corrections cannot be seen."""

    turns: int
    among: int


class Analysis(NamedTuple):
    scan: Scan[Any]
    findings: list[Finding]  # best first; those that are not friction have a `reason`
    logs: list[str]  # the action logs read
    turns: Sequence[Turn] = ()  # every turn of the person, oldest first
    successes: Sequence[Finding] = ()  # the themes of that kind
    previous: Mapping[str, Before] = {}  # by finding id; missing where it is unknown
    topic: str = ""
    foreign: Foreign | None = None
    time: waiting.Waits = waiting.Waits()
    counted: Sequence[Counted] = ()  # every rule, broken or not


def detect(transcript: Transcript, tool: str = "") -> Detected:
    """Run every detector over one transcript."""
    found, invocations = detectors.detect(transcript, tool)
    return Detected(
        (*corrections.with_named_fixes(transcript, found), *corrections.detect(transcript)),
        tuple(invocations),
        tuple(turns_of(transcript)),
        waiting.timings_of(transcript),
    )


def analyse(
    scope: Scope,
    tool: str = "",
    files: Sequence[LogFile] | None = None,
    themes: Sequence[Theme] = (),
    topic: str = "",
    compare: bool = False,
    setup: Setup | None = None,
    counted: Sequence[Counted] = (),
) -> Analysis:
    """Return the scope's findings; with `tool`, only that tool's, and with `topic`, only what mentions it.

    With `files`, read those and no action log. With `compare`, also read the window before. The faults of
    `setup`, and the rules that `counted` shows to be often broken, are findings too.
    """
    tool, about = tool.lower(), patterns.topic(topic) if topic else None
    scanned = scan(scope, partial(detect, tool=tool), files=files)
    detections = [detected for _, detected in scanned.results]
    logs = [] if files is not None else logs_of(scanned)
    turns = gathered((detected.turns for detected in detections), scanned)
    quotable = may_quote(scanned)
    spoken, grouped = _spoken(turns, scanned, themes, about, quotable) if themes or not tool else ([], {})
    found = [_as_quotable(item, quotable) for item in _occurrences(scanned, logs, about)]
    timings = [detected.timings for detected in detections]
    waits = waiting.waits(timings, scanned, partial(_is_wanted, tool, about))
    faults, found = (
        instructed.of_faults(setup, scanned, here.is_here(scanned), found) if setup and not tool else ([], found)
    )
    every = rank.findings_of(found + spoken, scanned, tool, grouped)
    if not tool:
        rules = [instructed.of_rule(one) for one in counted if one.is_finding]
        approvals = waiting.finding_of(timings, waits.approvals, scanned, (one for one in every if one.leads))
        more = [one for one in (*faults, *rules) if not about or about.search(_about(one))]
        every = rank.joined(every, [*more, approvals] if approvals else more, scanned)
    return Analysis(
        scanned,
        [finding for finding in every if finding.occurrences[0].family != Family.SUCCESS],
        logs,
        turns,
        [finding for finding in every if finding.occurrences[0].family == Family.SUCCESS],
        _previous(every, scanned, logs, tool, about) if compare and every else {},
        topic,
        None if tool else _foreign(turns),
        waits,
        counted,
    )


def gather(detections: Sequence[Detected], logs: Sequence[str], scanned: Scan[Any]) -> list[Occurrence]:
    """Return what the transcripts and the action logs show, under its top-level session and its merged repository."""
    seen = [item for detected in detections for item in detected.occurrences]
    invocations = [call for detected in detections for call in detected.invocations]
    actions = read_all(logs, scanned.scope.window, scanned.warnings, scanned.secrets)
    found = []
    for item in pixel.merge(actions, invocations, seen):
        session, repo = scanned.top_of(item.session), scanned.repo_of(item.repo)
        cause = f"correction|{repo}" if item.family == Family.CORRECTION else item.cause
        same = (session, repo, cause) == (item.session, item.repo, item.cause)
        found.append(item if same else item._replace(session=session, repo=repo, cause=cause))
    return found


def may_quote(scanned: Scan[Any]) -> Callable[[str], bool]:
    """Whole turns are quoted only from this repository, any clone of it, or the one that --repo names."""
    return (lambda _: True) if scanned.scope.repo else here.is_here(scanned)


def _as_quotable(item: Occurrence, quotable: Callable[[str], bool]) -> Occurrence:
    return item._replace(said=item.said._replace(text="")) if item.said and not quotable(item.repo) else item


def _occurrences(scanned: Scan[Detected], logs: Sequence[str], about: re.Pattern[str] | None) -> list[Occurrence]:
    found = gather([detected for _, detected in scanned.results], logs, scanned)
    if not about:
        return found
    return [item for item in found if about.search(f"{item.command}\n{item.said.text if item.said else item.error}")]


def _spoken(
    turns: Sequence[Turn],
    scanned: Scan[Any],
    themes: Sequence[Theme],
    about: re.Pattern[str] | None,
    quotable: Callable[[str], bool],
) -> tuple[list[Occurrence], dict[str, Grouped]]:
    """Return the occurrences of repeated requests and of themes. A theme is kept whole, whatever the topic."""
    requests = repeated.occurrences(turns, quotable, lambda turn: turn.mentions(about))
    scanned.warnings += [f"{one.place}: ignored {', '.join(one.ignored[:5])}" for one in themes if one.ignored]
    return theming.count(themes, turns, requests, quotable, scanned.secrets) if themes else (requests, {})


def _about(finding: Finding) -> str:
    """Return the words by which --topic finds a fault of the setup, or a rule."""
    return f"{finding.fingerprints[0]} {finding.rule.check.rule if finding.rule else ''}"


def _is_wanted(tool: str, about: re.Pattern[str] | None, command: str) -> bool:
    return tool in ("", command.lower().partition(" ")[0]) and (not about or bool(about.search(command)))


def _foreign(turns: Sequence[Turn]) -> Foreign | None:
    texts = (turn.text[:200] for turn in turns if not turn.left_out)
    sentences = [text for text in texts if len(text.encode(errors="replace")) >= _MIN_SENTENCE_BYTES]
    foreign = sum(map(wording.is_foreign, sentences))
    return Foreign(foreign, len(sentences)) if foreign >= max(_MIN_FOREIGN_TURNS, len(sentences) / 4) else None


def _previous(
    findings: Sequence[Finding], scanned: Scan[Any], logs: Sequence[str], tool: str, about: re.Pattern[str] | None
) -> dict[str, Before]:
    """Count each finding in the window of equal length before this one. A theme with no pattern cannot be counted."""
    scope = scanned.scope
    since = scope.window.since
    if since is None:
        return {}
    start = 2 * since - min(scope.window.until or scope.now, int(scope.now) + 1)
    before = scope._replace(window=Window(start, since))
    earlier = scan(before, partial(detect, tool=tool), files=_files_between(start, since, scanned))
    if not earlier.results:
        return {}
    found = _occurrences(earlier, sorted({*logs, *logs_of(earlier)}), about)
    seen = _matched(findings, [item for item in found if tool in ("", item.tool.lower())], earlier)
    turns = gathered((detected.turns for _, detected in earlier.results), earlier)
    turns = [turn for turn in turns if turn.mentions(about)]
    counts = {}
    for finding in findings:
        items: Sequence[Occurrence | Turn] = seen[finding.id]
        pattern = finding.theme.pattern if finding.theme else ""
        if finding.saying or pattern:
            items = repeated.saying(turns, finding.fingerprints, pattern)
        if pattern or finding.example.signal not in _NOT_COMPARED:
            counts[finding.id] = Before(len(items), len({(one.agent, one.session) for one in items if one.session}))
    return counts


def _files_between(since: float, until: float, scanned: Scan[Any]) -> list[LogFile]:
    """Leave out the files which the first scan showed to lie outside a window, so that few are read twice."""
    origins = {summary.forked_from for summary in scanned.summaries if (summary.first or until) < until}
    outside = {
        summary.file.path
        for summary in scanned.summaries
        if summary.first is None
        or summary.first >= until
        or ((summary.last or 0.0) < since and summary.file.id not in origins)
    }
    return [file for file in scanned.files if file.path not in outside]


def _matched(findings: Sequence[Finding], found: list[Occurrence], earlier: Scan[Any]) -> dict[str, list[Occurrence]]:
    """Return the earlier occurrences by the id of today's finding that they belong to."""
    ids = {finding.id for finding in findings}
    named = {(one.occurrences[0].dropped, name): one.id for one in findings for name in one.fingerprints}
    seen: dict[str, list[Occurrence]] = defaultdict(list)
    for group in causes.grouped(found, triage.History(earlier).enough):
        for item in group.occurrences:
            suspected = item.suspect and named.get((Reason.NONE, item.suspect.fingerprint))
            alike = item.family != Family.CORRECTION and named.get((item.dropped, item.fingerprint))
            seen[suspected or (group.id if group.id in ids else alike) or ""].append(item)
    return seen

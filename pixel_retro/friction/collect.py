"""Run every detector over a scope: transcripts first, then the action logs of the repositories they ran in."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from lib import redact
from pixel_retro.friction import corrections, detectors, instructed, pixel, previous, rank
from pixel_retro.friction.model import Finding, Occurrence, replace
from pixel_retro.friction.said import named_fix, patterns, repeated, settle
from pixel_retro.friction.said.turns import Turn, gathered, turns_of
from pixel_retro.friction.vocabulary import Kind, Reason
from pixel_retro.friction.waiting import section
from pixel_retro.friction.waiting.timings import Timings, timings_of
from pixel_retro.pixel.logs import logs_of, read_all
from pixel_retro.pixel.use import Invocation
from pixel_retro.report.language import tr
from pixel_retro.transcripts.events import LogFile, Transcript
from pixel_retro.transcripts.scan import Scan, scan
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.vocabulary import Family

if TYPE_CHECKING:
    from pixel_retro.friction.said.themes import Theme, ThemeReport


class Detected(NamedTuple):
    occurrences: list[Occurrence]
    invocations: list[Invocation]
    turns: Sequence[Turn] = ()
    timings: Timings | None = None
    told: Sequence[instructed.Shown] = ()


class Analysis(NamedTuple):
    scan: Scan[Any]
    findings: list[Finding]  # best first; those that are not friction have a `reason`
    logs: list[str]  # the action logs read
    turns: Sequence[Turn] = ()  # every turn of the person, oldest first
    successes: Sequence[Finding] = ()  # the themes of that kind
    previous: Mapping[str, previous.Before | None] = {}  # by finding id; missing or None where it is unknown
    topic: str = ""
    notes: Sequence[str] = ()  # sentences on what could not be looked for, or was not found
    time: section.TimeSection | None = None  # waits for approval, and slow commands


def detect(transcript: Transcript, tool: str = "") -> Detected:
    """Run every detector over one transcript."""
    found, invocations = detectors.detect(transcript, tool)
    found = named_fix.with_named_fixes(transcript, found) + corrections.detect(transcript)
    return Detected(found, invocations, turns_of(transcript), timings_of(transcript), instructed.shown_in(transcript))


def analyse(
    scope: Scope,
    tool: str = "",
    files: Sequence[LogFile] | None = None,
    themes: Sequence[Theme] = (),
    topic: str = "",
    compare: bool = False,
    quote_all: bool = False,
) -> Analysis:
    """Return the scope's findings; with `tool`, only that tool's, and with `topic`, only what mentions it.

    With `files`, read those and no action log. With `compare`, also read the window before. With `quote_all`,
    whole turns are kept from every repository.
    """
    tool, about = tool.lower(), patterns.topic(topic) if topic else None
    scanned = scan(scope, partial(detect, tool=tool), files=files)
    logs = [] if files is not None else action_logs(scanned)
    turns = gathered((detected.turns for _, detected in scanned.results), scanned)
    spoken, reports = _spoken(turns, scanned, themes, about, quote_all) if themes or not tool else ([], {})
    found = _occurrences(scanned, logs, about) + [item for item in spoken if item.family != Family.SUCCESS]
    findings = findings_of(found, scanned, tool, (one for _, detected in scanned.results for one in detected.told))
    successes = findings_of([item for item in spoken if item.family == Family.SUCCESS], scanned, tool)
    settle.describe_themes(findings + successes, reports)
    notes = [] if tool else settle.language_notes(turns)
    if topic and not successes and all(finding.reason for finding in findings):
        notes.append(
            tr(
                "No finding in this window mentions {topic}. `recall.py said --topic` lists single messages that do.",
                topic=repr(redact.one_line(topic, 80)),
            )
        )
    before = _before(findings + successes, scanned, logs, tool, about) if compare and (findings or successes) else {}
    return Analysis(scanned, findings, logs, turns, successes, before, topic, notes, _time(scanned, tool, about))


def action_logs(scanned: Scan[Any]) -> list[str]:
    return logs_of(scanned)


def gather(detections: Sequence[Detected], logs: Sequence[str], scanned: Scan[Any]) -> list[Occurrence]:
    """Return the transcripts' occurrences, and those that only the action logs show."""
    found = [item for detected in detections for item in detected.occurrences]
    invocations = [call for detected in detections for call in detected.invocations]
    actions = read_all(logs, scanned.scope.window, scanned.warnings, scanned.secrets)
    only_logged = pixel.merge(actions, invocations, found)
    return found + only_logged


def findings_of(
    found: list[Occurrence], scanned: Scan[Any], tool: str = "", told: Iterable[instructed.Shown] = ()
) -> list[Finding]:
    """Group a scan's occurrences, counting them by top-level session and by repository."""
    for index, item in enumerate(found):
        session, repo = scanned.top_of(item.session), scanned.repo_of(item.repo)
        if (session, repo) != (item.session, item.repo):
            found[index] = item = replace(item, session=session, repo=repo)
        if item.family == Family.CORRECTION:
            found[index] = replace(item, cause=f"correction|{repo}")
    wanted = (item for item in found if not tool or item.tool.lower() == tool)
    findings = rank.group(wanted, scanned, told, focused=bool(tool))
    settle.choose_quotes(findings, scanned)
    settle.set_aside(findings, scanned)
    for finding in findings:
        if tool and finding.kind == Kind.ENVIRONMENT:
            finding.reason = finding.reason or Reason.ENVIRONMENT
    return rank.ordered(findings)


def _occurrences(scanned: Scan[Detected], logs: Sequence[str], about: re.Pattern[str] | None) -> list[Occurrence]:
    found = gather([detected for _, detected in scanned.results], logs, scanned)
    return [item for item in found if about.search(f"{item.command}\n{item.error}")] if about else found


def _spoken(
    turns: Sequence[Turn], scanned: Scan[Any], themes: Sequence[Theme], about: re.Pattern[str] | None, quote_all: bool
) -> tuple[list[Occurrence], dict[str, ThemeReport]]:
    """Return the occurrences of repeated requests and of themes. A theme is kept whole, whatever the topic."""
    may_quote = (lambda _: True) if quote_all else settle.may_quote(scanned)
    requests = repeated.occurrences(turns, may_quote, lambda turn: turn.mentions(about))
    if not themes:
        return requests, {}
    from pixel_retro.friction.said.themes import count

    scanned.warnings += [f"{one.place}: ignored {', '.join(one.ignored[:5])}" for one in themes if one.ignored]
    return count(themes, turns, requests, may_quote, scanned.secrets)


def _time(scanned: Scan[Detected], tool: str, about: re.Pattern[str] | None) -> section.TimeSection:
    def wanted(name: str) -> bool:
        return tool in ("", name.lower().partition(" ")[0]) and (not about or bool(about.search(name)))

    return section.section((detected.timings for _, detected in scanned.results if detected.timings), scanned, wanted)


def _before(
    findings: Sequence[Finding], scanned: Scan[Any], logs: Sequence[str], tool: str, about: re.Pattern[str] | None
) -> dict[str, previous.Before | None]:
    window = previous.window_before(scanned.scope.window, scanned.scope.now)
    if window is None:
        return {}
    scope = scanned.scope._replace(window=window)
    earlier = scan(scope, partial(detect, tool=tool), files=previous.files_for(window, scanned))
    if not earlier.results:
        return {}
    found = _occurrences(earlier, sorted({*logs, *action_logs(earlier)}), about)
    turns = gathered((detected.turns for _, detected in earlier.results), earlier)
    on_topic = [turn for turn in turns if turn.mentions(about)]
    return previous.counts(findings, findings_of(found, earlier, tool), on_topic)

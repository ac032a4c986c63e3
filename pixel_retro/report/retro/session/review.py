"""A session's friction, each with what earlier sessions saw of it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from lib import Refused
from lib.window import Window
from pixel_retro.followup.items import Item
from pixel_retro.friction import collect, rank
from pixel_retro.friction.model import Finding, Occurrence
from pixel_retro.friction.said import repeated
from pixel_retro.friction.said.turns import Turn, gathered
from pixel_retro.friction.vocabulary import SetAside
from pixel_retro.pixel.logs import logs_of
from pixel_retro.report.language import tr
from pixel_retro.report.retro.session import reading
from pixel_retro.report.retro.session.reading import Choice
from pixel_retro.transcripts import lookup, repos
from pixel_retro.transcripts.scan import Summary, scan
from pixel_retro.transcripts.scope import Scope


class Review(NamedTuple):
    analysis: collect.Analysis  # of this session alone
    choice: Choice
    compared: int  # how many earlier sessions
    items: list[Item]
    secrets: set[str]  # values that the session gave as secrets, to mask where they recur bare
    said_before: Mapping[str, list[Turn]] = {}  # for a turn's ref, the earlier sessions' turns that ask the same


def review(name: str, scope: Scope, tool: str = "") -> Review:
    """Read the session whole. The scope's window and repository narrow only the earlier sessions."""
    tool = tool.lower()
    name = lookup.parse_ref(name)[0]
    scanned = scan(scope._replace(window=Window(), repo=""), partial(reading.read_part, tool=tool))
    warnings: list[str] = []
    choice = reading.choose(scanned, name, os.environ, scope.repo or scope.cwd, warnings)
    members = [summary for summary in scanned.summaries if reading.belongs(scanned, summary, choice)]
    warnings += [line for summary in members for line in summary.warnings]
    if all(summary.subagent for summary in members):
        warnings.append(tr("the session's own transcript is missing; only its subagents were read"))
    active = [summary for summary in members if summary.active]
    if not active:
        why = warnings[-1] if warnings else members[0].file.path
        raise Refused(f"the session has no call and no human turn of its own to review ({why})")
    last = max(summary.last or 0.0 for summary in active)
    paths = {summary.file.path for summary in members}
    earlier = [
        summary
        for summary, _ in scanned.results
        if summary.file.path not in paths and _is_earlier(summary, last, scope)
    ]
    others = scanned.summaries
    if damaged := sum(bool(summary.warnings) for summary in others if summary.file.path not in paths):
        warnings.append(
            tr(
                "other transcripts not read whole: {count}; earlier counts may be low (`recall.py status` names them)",
                count=damaged,
            )
        )
    warnings += sorted(set(scanned.warnings).difference(*(summary.warnings for summary in others)))
    own = replace(
        scanned,
        scope=scope._replace(window=Window(), repo=""),
        files=[summary.file for summary in members],
        summaries=members,
        results=[(summary, part) for summary, part in scanned.results if summary.file.path in paths],
        warnings=warnings,
    )
    logs = logs_of(own)
    found = collect.gather([part.detected for _, part in scanned.results], logs, own)
    compared = {(summary.file.agent, scanned.top_of(summary.session)) for summary in earlier}

    def counts(item: Occurrence | Turn) -> bool:
        session = item.agent, scanned.top_of(item.session)
        return session == choice[:2] or (session in compared and item.time <= last and scope.window.holds(item.time))

    groups = rank.findings_of(list(filter(counts, found)), scanned, tool)
    items = [item for group in groups if (item := _own_share(group, choice))]
    items.sort(key=lambda item: ((item.whole or item.finding).confidence == "low", -item.finding.score))
    findings = [item.finding for item in items]
    turns = list(filter(counts, gathered((part.detected.turns for _, part in scanned.results), scanned)))
    own_turns = [turn for turn in turns if (turn.agent, turn.session) == choice[:2]]
    before = repeated.said_before(own_turns, [turn for turn in turns if (turn.agent, turn.session) != choice[:2]])
    secrets = {secret for summary in members for secret in summary.secrets}
    return Review(collect.Analysis(own, findings, logs), choice, len(compared), items, secrets, before)


def _is_earlier(summary: Summary, last: float, scope: Scope) -> bool:
    since, until = scope.window
    in_time = summary.created <= min(last, until or last) and (summary.last or 0.0) >= (since or 0.0)
    return in_time and (not scope.repo or repos.is_wanted(scope.repo, summary.repo, summary.remote))


def _own_share(group: Finding, choice: Choice) -> Item | None:
    own = tuple(item for item in group.occurrences if (item.agent, item.session) == choice[:2])
    return Item(replace(group, occurrences=own, set_aside=SetAside.NONE), whole=group) if own else None

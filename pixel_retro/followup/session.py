"""One session's friction, each with what earlier sessions saw of it. One pass both picks the session and compares."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from lib import Refused
from lib.window import Window
from pixel_retro.followup.items import Item
from pixel_retro.friction import collect, rank
from pixel_retro.friction.detect.failures import is_own_command
from pixel_retro.friction.model import Finding, Occurrence
from pixel_retro.friction.said import repeated
from pixel_retro.friction.said.turns import Turn, gathered
from pixel_retro.friction.vocabulary import SetAside
from pixel_retro.pixel.logs import logs_of
from pixel_retro.transcripts import lookup, repos
from pixel_retro.transcripts.events import Human, Mark, Transcript
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.scan import Scan, Summary, scan
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.vocabulary import MarkKind, Outcome

LONG_WAIT_SECONDS = 60
_MARKS = ("compaction", "api_error")


class Part(NamedTuple):
    """What is kept of one file."""

    detected: collect.Detected
    humans: list[tuple[Human, float]]  # each with the seconds until the last call that answered it
    marks: list[Mark]
    copied_until: int
    asking: bool  # its last call runs this skill and has not returned


class Choice(NamedTuple):
    agent: str
    session: str  # a top-level session
    how: str  # named, environment or newest
    variable: str = ""


class Review(NamedTuple):
    analysis: collect.Analysis  # of this session alone
    choice: Choice
    compared: int  # how many earlier sessions
    items: list[Item]
    said_before: Mapping[str, list[Turn]] = {}  # for a turn's ref, the earlier sessions' turns that ask the same


def read_part(transcript: Transcript, tool: str = "") -> Part:
    calls = transcript.calls
    marks = [mark for mark in transcript.marks if mark.kind in _MARKS]
    marks += [
        Mark(call.turn, call.time, MarkKind.APPROVAL, f"{call.waited:.0f}")
        for call in calls
        if call.waited >= LONG_WAIT_SECONDS
    ]
    humans = []
    position = len(calls)
    for human in reversed(transcript.humans):
        ended = human.time
        while position and calls[position - 1].turn > human.turn:
            position -= 1
            if not calls[position].background:
                ended = max(ended, calls[position].ended or calls[position].time)
        humans.append((human, ended - human.time))
    asking = bool(calls) and calls[-1].outcome == Outcome.UNANSWERED and is_own_command(calls[-1])
    return Part(collect.detect(transcript, tool), humans[::-1], marks, transcript.copied_until, asking)


def choose(scanned: Scan[Part], name: str, environ: Mapping[str, str], folder: str, warnings: list[str]) -> Choice:
    """Pick the named session; else the one that a host says is running; else the newest in the folder."""
    if name.lower() != "current":
        return _named(scanned, name)
    running = []
    for agent in scanned.scope.agents:
        variable = HOSTS[agent].session_variable
        if wanted := environ.get(variable, "").strip():
            if any(summary.file.agent == agent and summary.session == wanted for summary in scanned.summaries):
                running.append(Choice(agent, scanned.top_of(wanted), "environment", variable))
            else:
                warnings.append(f"{variable} names a session with no transcript in the folders read; it was not used")
    # A host started by another inherits its variable. The inner one runs this command, so it wrote last.
    return max(running, key=lambda choice: _liveliness(scanned, choice)) if running else _newest(scanned, folder)


def belongs(scanned: Scan[Part], summary: Summary, choice: Choice) -> bool:
    """Whether a file is the session's own, one of its later rollouts, or a subagent's at any depth."""
    return summary.file.agent == choice.agent and scanned.top_of(summary.session) == choice.session


def _named(scanned: Scan[Part], name: str) -> Choice:
    by_path = {summary.file.path: summary for summary in scanned.summaries}
    sessions = {summary.session for summary in scanned.summaries}
    # A session whose own file is gone lives on in its subagents' files.
    orphans = [
        summary.file._replace(id=summary.parent, short_id=summary.parent)
        for summary in scanned.summaries
        if summary.parent and summary.parent not in sessions
    ]
    try:
        file = lookup.find_file(name, scanned.scope, scanned.files)
    except Refused:
        file = lookup.find_file(name, scanned.scope, scanned.files + orphans)
    return Choice(file.agent, scanned.top_of(by_path[file.path].session), "named")


def _liveliness(scanned: Scan[Part], choice: Choice) -> tuple[bool, float]:
    parts = [(summary, part) for summary, part in scanned.results if belongs(scanned, summary, choice)]
    return any(part.asking for _, part in parts), max((summary.last or 0.0 for summary, _ in parts), default=0.0)


def _newest(scanned: Scan[Part], folder: str) -> Choice:
    """Prefer this very checkout: the repository's other worktrees often have sessions running too."""
    repo = scanned.repo_of(repos.root_of(folder))
    in_repo = [
        summary
        for summary, _ in scanned.results
        if scanned.repo_of(summary.repo) == repo
        or (folder in summary.folders and not repos.checkout_of(folder))
        or ("/" not in folder and repos.is_wanted(folder, summary.repo, summary.remote))
    ]
    checkout = repos.checkout_of(folder) or folder
    here = [summary for summary in in_repo if checkout in (repos.checkout_of(at) or at for at in summary.folders)]
    if not in_repo:
        looked = ", ".join(place for _, place in scanned.scope.folders)
        raise Refused(
            f"no host names a running session, and none ran in {folder} (looked in {looked}); "
            "`recall.py sessions all` lists the ids for --session"
        )
    newest = max(here or in_repo, key=lambda one: (one.last or 0.0, one.file.path))
    return Choice(newest.file.agent, scanned.top_of(newest.session), "newest")


def review(name: str, scope: Scope, tool: str = "") -> Review:
    """Read the session whole. The scope's window and repository narrow only the earlier sessions."""
    tool = tool.lower()
    name = lookup.parse_ref(name)[0]
    scanned = scan(scope._replace(window=Window(), repo=""), partial(read_part, tool=tool))
    warnings: list[str] = []
    choice = choose(scanned, name, scope.environ, scope.repo or scope.cwd, warnings)
    members = [summary for summary in scanned.summaries if belongs(scanned, summary, choice)]
    warnings += [line for summary in members for line in summary.warnings]
    if all(summary.subagent for summary in members):
        warnings.append("the session's own transcript is missing; only its subagents were read")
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
            f"other transcripts not read whole: {damaged}; earlier counts may be low (`recall.py status` names them)"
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
    return Review(collect.Analysis(own, findings, logs), choice, len(compared), items, before)


def _is_earlier(summary: Summary, last: float, scope: Scope) -> bool:
    since, until = scope.window
    in_time = summary.created <= min(last, until or last) and (summary.last or 0.0) >= (since or 0.0)
    return in_time and (not scope.repo or repos.is_wanted(scope.repo, summary.repo, summary.remote))


def _own_share(group: Finding, choice: Choice) -> Item | None:
    own = tuple(item for item in group.occurrences if (item.agent, item.session) == choice[:2])
    return Item(replace(group, occurrences=own, set_aside=SetAside.NONE), whole=group) if own else None

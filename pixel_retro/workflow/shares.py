"""Read the sessions that opened a pull request, whole, and give each pull request its share of its session."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from lib.window import Window
from pixel_retro.transcripts.events import Transcript
from pixel_retro.transcripts.scan import Scan, Summary, scan
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.vocabulary import MarkKind
from pixel_retro.workflow import timeline
from pixel_retro.workflow.pulls import Pull, find_pulls
from pixel_retro.workflow.steps import Act, Step, steps_of
from pixel_retro.workflow.timeline import Split, milliseconds


class Share(NamedTuple):
    """A pull request, and the part of its session that is counted with it (in milliseconds)."""

    pull: Pull
    agent: str
    session: str
    start: int
    end: int
    split: Split
    until_open: Split


class Found(NamedTuple):
    scan: Scan[list[Step]]
    shares: list[Share]  # in order of opening
    elsewhere: int  # pull requests of repositories that were not asked for
    silent: list[Step]  # creations whose URL never showed


class _Trace(NamedTuple):
    steps: list[Step]
    links: list[tuple[float, str]]
    activity: timeline.Activity


def find(scope: Scope, is_wanted: Callable[[Summary, Step], bool]) -> Found:
    """Return the pull requests opened in the scope's window."""
    scope = scope._replace(repo="")  # a session may open a pull request in another repository than its own
    scanned = scan(scope, _creations)
    creations = [(summary, step) for summary, steps in scanned.results for step in steps]
    wanted = {step.ref for summary, step in creations if is_wanted(summary, step)}
    openers = {summary.session for summary, step in creations if step.ref in wanted}
    shares: dict[str, Share] = {}
    silent: list[Step] = []
    if openers:
        read = _read_whole(scanned, openers)
        sessions: dict[str, list[tuple[Summary, _Trace]]] = {}
        for summary, trace in read.results:
            sessions.setdefault(read.top_of(summary.session), []).append((summary, trace))
        for session in sorted({read.top_of(opener) for opener in openers}.intersection(sessions)):
            for share in _shares_of(session, sessions, silent):
                known = shares.get(share.pull.url)
                if known is None or share.pull.creation.time < known.pull.creation.time:
                    shares[share.pull.url] = share
    kept = [share for share in shares.values() if share.pull.creation.ref in wanted]
    others = {url for _, step in creations if step.ref not in wanted for url in step.urls}
    return Found(
        scanned,
        sorted(kept, key=lambda share: (share.pull.creation.done, share.pull.url)),
        len(others.difference(share.pull.url for share in kept)),
        [step for step in silent if step.ref in wanted],
    )


def _creations(transcript: Transcript) -> list[Step]:
    if not any("create" in call.command or "create" in call.tool for call in transcript.calls):
        return []
    return [step for step in steps_of(transcript) if step.kind == Act.CREATE]


def _trace(transcript: Transcript) -> _Trace:
    links = [(mark.time, mark.detail) for mark in transcript.marks if mark.kind == MarkKind.PULL_REQUEST]
    return _Trace(steps_of(transcript), links, timeline.activity_of(transcript))


def _read_whole(scanned: Scan[list[Step]], openers: set[str]) -> Scan[_Trace]:
    """Read these sessions with their subagents and origins, whatever the window: a first edit may precede it."""
    scope = scanned.scope
    family = _family(scanned, openers)
    began = min(summary.first or summary.created for summary in family)
    if scope.window.since is not None and began < scope.window.since:  # its early subagents may not have been read
        family = _family(scan(scope._replace(window=Window(began)), _creations, files=scanned.files), openers)
    return scan(scope._replace(window=Window()), _trace, thorough=True, files=[summary.file for summary in family])


def _family(scanned: Scan[list[Step]], openers: set[str]) -> list[Summary]:
    origins = {summary.session: summary.forked_from for summary in scanned.summaries if not summary.subagent}
    tops = {top for opener in openers for top in _lineage(scanned.top_of(opener), origins)}
    return [summary for summary in scanned.summaries if scanned.top_of(summary.session) in tops]


def _lineage(session: str, origins: dict[str, str]) -> list[str]:
    """Return a session, the one it was forked from, and so on."""
    line = [session]
    while (origin := origins.get(line[-1])) and origin not in line:
        line.append(origin)
    return line


def _shares_of(session: str, sessions: dict[str, list[tuple[Summary, _Trace]]], silent: list[Step]) -> Iterator[Share]:
    files = sessions[session]
    steps = [step for _, trace in files for step in trace.steps]
    own = set(steps)
    began = min(summary.created for summary, _ in files)
    origins = {
        top: summary.forked_from for top, read in sessions.items() for summary, _ in read if not summary.subagent
    }
    for origin in _lineage(session, origins)[1:]:  # a fork carries on the work that its origin began
        steps += [step for _, trace in sessions.get(origin, ()) for step in trace.steps if step.time < began]
    pulls, unseen = find_pulls(steps, [link for _, trace in files for link in trace.links])
    silent += [step for step in unseen if step in own]

    top_level = [trace.activity for summary, trace in files if not summary.subagent]
    times = sorted({time for _, trace in files for time, _ in trace.activity.moments})
    stretches = timeline.stretches(top_level or [trace.activity for _, trace in files], times)
    first, last = min(times, default=0), max(times, default=0)
    starts = [(min(max(_begin(pull), first), last), pull) for pull in pulls if pull.creation in own]
    starts.sort(key=lambda pair: pair[0])
    for (start, pull), end in zip(starts, [*(start for start, _ in starts[1:]), last]):
        opened = min(max(milliseconds(pull.creation.done), start), end)
        splits = timeline.split(stretches, start, end), timeline.split(stretches, start, opened)
        yield Share(pull, files[0][0].file.agent, session, start, end, *splits)


def _begin(pull: Pull) -> int:
    """Without an edit to go by, a share begins where the previous pull request was left, or with the session."""
    return milliseconds(pull.first_edit.time if pull.first_edit else pull.free_from or 0.0)

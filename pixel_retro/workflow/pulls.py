"""Find the pull requests of a window, each with its first edit, its pushes and its share of its session."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lib.window import Window
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.events import Transcript
from pixel_retro.transcripts.scan import Scan, Summary, scan
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.vocabulary import MarkKind
from pixel_retro.workflow import timeline
from pixel_retro.workflow.steps import PULL_URL, Act, Step, is_inside, steps_of
from pixel_retro.workflow.timeline import Split, milliseconds

_LINK_SLACK_SECONDS = 5.0
_UNNAMED = "?"  # then the tree: the branch that a tree was on before any command named one
# Temp folders, and the dot folders of a home, where hosts keep plans and memories.
_SCRATCH = re.compile(
    r"(?:/private)?/(?:tmp|var/tmp|var/folders)/|.*/AppData/|(?:\w:)?(?:/root|/(?:home|Users)/[^/]+)/\."
)


@dataclass
class Pull:
    url: str
    creation: Step
    branch: str
    first_edit: Step | None = None
    pushes: list[Step] = field(default_factory=list)
    free_from: float | None = None  # when the session's previous pull request was last pushed or opened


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
    pulls, unseen = _pulls_in(steps, [link for _, trace in files for link in trace.links])
    silent += [step for step in unseen if step in own]

    top_level = [trace.activity for summary, trace in files if not summary.subagent]
    times = [time for _, trace in files for time, _ in trace.activity.moments]
    subagents = [trace.activity for summary, trace in files if summary.subagent]
    stretches = timeline.stretches(top_level, subagents) if top_level else timeline.stretches(subagents)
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


def _pulls_in(steps: Sequence[Step], links: Sequence[tuple[float, str]]) -> tuple[list[Pull], list[Step]]:
    """Return a session's pull requests in order, and the creations whose URL never showed.

    `links` are the (time, URL) of the host's own notes that the session has a pull request.
    """
    steps = sorted(steps, key=_when)
    branches = _branches(steps)
    pulls: dict[str, Pull] = {}
    silent = []
    printed = {url for step in steps for url in step.urls}
    for step in steps:
        if step.kind == Act.CREATE:
            urls = step.urls or _linked(step, links, printed.union(pulls))
            if not urls:
                silent.append(step)
            for url in filter(PULL_URL.fullmatch, urls):
                pulls.setdefault(url, Pull(url, step, branches[step]))
    found = list(pulls.values())
    if found:
        _share_pushes(found, [step for step in steps if step.kind == Act.PUSH], branches)
        edits = _real_edits(steps)
        for index, pull in enumerate(found):
            _find_first_edit(pull, found[:index], edits, branches)
    return found, silent


def _when(step: Step) -> tuple[float, tuple[int, int]]:
    return step.time, step.order


def _linked(creation: Step, links: Sequence[tuple[float, str]], taken: set[str]) -> tuple[str, ...]:
    """Return the URL that the host first noted while this creation ran. Such notes repeat, and name old PRs too."""
    if creation.exit_hidden:  # the note may be of the URL that follows "already exists"
        return ()
    first_seen = {url: time for time, url in sorted(links, reverse=True)}
    until = (creation.ended or creation.time) + _LINK_SLACK_SECONDS
    return tuple(url for url, time in first_seen.items() if creation.time <= time <= until and url not in taken)[-1:]


def _branches(steps: Sequence[Step]) -> dict[Step, str]:
    """Return the branch of each step, following each tree through its switches and pushes."""
    current: dict[str, str] = {}
    real_names: dict[str, str] = {}
    found = {}
    for step in steps:
        branch = current.setdefault(step.tree, _UNNAMED + step.tree)
        if step.kind != Act.EDIT and step.name:
            if step.kind != Act.SWITCH and branch.startswith(_UNNAMED):
                real_names[branch] = step.name
            branch = current[step.tree] = step.name
        found[step] = branch
    return {step: real_names.get(branch, branch) for step, branch in found.items()}


def _share_pushes(pulls: list[Pull], pushes: list[Step], branches: dict[Step, str]) -> None:
    """Give each push to the pull request of its branch; where branches do not tell them apart, go by order."""
    for index, push in enumerate(pushes):
        branch = branches[push]
        owners = [pull for pull in pulls if pull.branch == branch]
        if len(owners) > 1:  # one branch name can serve in several repositories
            owners = [pull for pull in owners if pull.creation.tree == push.tree] or owners
        if not owners and branch.startswith(_UNNAMED):
            owners = pulls
        earlier = [pull for pull in owners if _when(pull.creation) < _when(push)]
        later = owners[len(earlier) :]
        opens_the_next = later and (index + 1 == len(pushes) or _when(later[0].creation) < _when(pushes[index + 1]))
        if owners:
            (later[0] if opens_the_next or not earlier else earlier[-1]).pushes.append(push)


def _real_edits(steps: Sequence[Step]) -> list[Step]:
    """Return the edits, less those of plans, memories and scratch files."""
    trees = {step.tree for step in steps if step.kind != Act.EDIT}
    return [
        step
        for step in steps
        if step.kind == Act.EDIT
        and (not _SCRATCH.match(step.name) or any(is_inside(step.name, tree) for tree in trees))
    ]


def _is_in_tree(edit: Step, tree: str) -> bool:
    return is_inside(edit.name, tree) and (
        repos.in_worktree(tree) or not repos.in_worktree(posixpath.dirname(edit.name))
    )


def _find_first_edit(pull: Pull, earlier: list[Pull], edits: list[Step], branches: dict[Step, str]) -> None:
    opened, tree = _when(pull.creation), pull.creation.tree
    edits = [edit for edit in edits if _when(edit) < opened]
    if earlier:
        pull.free_from = max(step.done or step.time for step in _last_steps(earlier, pull))
    # Work in several trees can overlap, so a tree that has edits of its own is followed alone.
    if own := [edit for edit in edits if _is_in_tree(edit, tree)]:
        edits, earlier = own, [other for other in earlier if other.creation.tree == tree]
    if earlier:
        settled = max(map(_when, _last_steps(earlier, pull)))
        distinct = all(other.branch != pull.branch for other in earlier)
        edits = [edit for edit in edits if _when(edit) > settled or (distinct and branches[edit] == pull.branch)]
    pull.first_edit = next(iter(edits), None)


def _last_steps(earlier: list[Pull], pull: Pull) -> list[Step]:
    """Return the earlier pull requests' creations, and their pushes before this one was opened."""
    pushes = [push for other in earlier for push in other.pushes if _when(push) < _when(pull.creation)]
    return [other.creation for other in earlier] + pushes

"""Find the pull requests in a session's steps, each with its first edit and its pushes."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pixel_retro.transcripts import repos
from pixel_retro.workflow.steps import PULL_URL, Act, Step, is_inside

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


def find_pulls(steps: Sequence[Step], links: Sequence[tuple[float, str]]) -> tuple[list[Pull], list[Step]]:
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

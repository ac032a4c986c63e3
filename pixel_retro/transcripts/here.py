"""Which of the repositories that transcripts name is the one that the user stands in."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from pixel_retro.transcripts import repos
from pixel_retro.transcripts.scan import Scan


def is_here(scanned: Scan[Any]) -> Callable[[str], bool]:
    """Return a test of whether a session's or a call's repository is the current folder's.

    So are its clones, and one from another machine: that which --repo names or, while the current repository
    has no session, the only one of its name.
    """
    scope, own = scanned.scope, _own(scanned)
    found = {scanned.repo_of(own)} | _matching(scanned, own)
    named = _matching(scanned, scope.repo) if scope.repo not in ("", own) else set()
    if not named and len(others := namesakes(scanned)) == 1:
        named = set(others)
    found |= {root for root in named if not os.path.isdir(root)}
    return lambda root: bool(root) and (root == own or scanned.repo_of(root) in found)


def namesakes(scanned: Scan[Any]) -> list[str]:
    """Return the repositories that have the current one's name, if it has no session of its own."""
    own = _own(scanned)
    if _matching(scanned, own):
        return []
    names = {repos.name_of(own), repos.name_of(repos.remote_of(own))} - {""}
    return sorted({root for name in names for root in _matching(scanned, name)})


def _own(scanned: Scan[Any]) -> str:
    return repos.root_of(scanned.scope.cwd)


def _matching(scanned: Scan[Any], wanted: str) -> set[str]:
    seen = {(summary.repo, summary.remote) for summary in scanned.summaries if summary.repo}
    fitting = {root for root, remote in seen if repos.is_wanted(wanted, root, remote)}
    if "/" in wanted and os.path.isdir(wanted):  # a folder, such as the home, does not stand for those below it
        fitting = {root for root in fitting if not root.startswith(wanted.rstrip("/") + "/")}
    return set(map(scanned.repo_of, fitting))

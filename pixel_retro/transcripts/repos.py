"""Which repository a folder belongs to, even when the folder is gone. Git is never run."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import lru_cache

# Where hosts and people keep worktrees; group 1 is the main repository.
_WORKTREE = re.compile(r"(.+?)(?:/\.(?:claude|git)/worktrees/|/\.worktrees/|[.-]worktrees/|/\.pixir/subagents/).")
# Worktrees kept far from their repository, of which the path gives only the name: group 2.
_DETACHED_WORKTREE = re.compile(
    r"(.*?/(?:\.codex/worktrees|\.claude-worktrees|\.cursor/worktrees|conductor/workspaces))/"
    r"(?:(?<=codex/worktrees/)[^/]+/)?([^/]+)"
)


def tidy_path(path: str) -> str:
    r"""Spell a recorded folder one way, whichever system wrote it.

    >>> tidy_path("c:\\code\\shop\\")
    'C:/code/shop'
    """
    if "\\" in path or ":" in path[:3]:
        path = re.sub(r"^(?://\?)?/?([a-zA-Z]):", lambda drive: drive[1].upper() + ":", path.replace("\\", "/"))
    return path.rstrip("/") or path


@lru_cache(maxsize=4096)
def checkout_of(folder: str) -> str:
    """Return the nearest existing folder, at or above this one, that has `.git`; "" if there is none."""
    if "\0" in folder or not os.path.isabs(folder) or not os.path.isdir(folder):
        return ""
    while not os.path.exists(os.path.join(folder, ".git")):
        folder, below = os.path.dirname(folder), folder
        if folder == below:
            return ""
    return folder


@lru_cache(maxsize=4096)
def root_of(folder: str) -> str:
    """Return the main repository of a folder; for one that is gone, the folder less any worktree part.

    >>> root_of("/gone/shop/.claude/worktrees/fix/src")
    '/gone/shop'
    """
    folder = tidy_path(folder)
    if checkout := checkout_of(folder):
        link = _read(os.path.join(checkout, ".git")).partition("gitdir:")[2].strip()
        target = tidy_path(os.path.normpath(os.path.join(checkout, link)))
        main, worktrees, _ = target.rpartition("/worktrees/")
        return main.removesuffix("/.git") if link and worktrees else tidy_path(checkout)
    if detached := _DETACHED_WORKTREE.match(folder):
        return f"{detached[1]}/{detached[2]}"
    worktree = _WORKTREE.match(folder)
    if worktree:
        return root_of(worktree[1])
    # A deleted subfolder still belongs to the repository above it, unless that is a home kept in git.
    above = folder
    while "\0" not in above and os.path.isabs(above) and not os.path.isdir(above) and above != os.path.dirname(above):
        above = os.path.dirname(above)
    checkout = checkout_of(above)
    return root_of(checkout) if checkout and checkout != os.path.expanduser("~") else folder


def in_worktree(folder: str) -> bool:
    folder = tidy_path(folder)
    linked = checkout_of(folder) not in ("", root_of(folder))
    return linked or bool(_WORKTREE.match(folder) or _DETACHED_WORKTREE.search(folder))


def is_indexed(root: str, pixel_ran: bool) -> bool:
    """Whether pixel indexes a repository: it has `.pixel/` or, if the folder is gone, pixel ran there."""
    return os.path.isdir(os.path.join(root, ".pixel")) if os.path.isdir(root) else pixel_ran


def root_of_call(folder: str, session_root: str) -> str:
    """Return the repository a call ran in: its own where that is on disk, else the session's."""
    return root_of(folder) if not session_root or checkout_of(folder) else session_root


def normalise_remote(url: str) -> str:
    """Spell a remote the same over SSH and HTTPS, without credentials.

    >>> normalise_remote("git@github.com:Acme/shop.git"), normalise_remote("https://u:p@github.com/acme/shop")
    ('github.com/acme/shop', 'github.com/acme/shop')
    """
    address = url.strip().lower().rpartition("://")[2].rpartition("@")[2]
    return address.replace(":", "/").rstrip("/").removesuffix(".git")


@lru_cache(maxsize=1024)
def remote_of(root: str) -> str:
    origin = re.search(r'\[remote "origin"\][^\[]*?url *= *(\S+)', _read(os.path.join(root, ".git", "config")))
    return normalise_remote(origin[1]) if origin else ""


def is_wanted(wanted: str, root: str, remote: str) -> bool:
    """Whether `--repo wanted`, a root or a bare name, means this repository."""
    if "/" not in wanted:
        return wanted in (name_of(root), name_of(remote))
    return root == wanted or root.startswith(wanted + "/") or (bool(remote) and remote == remote_of(wanted))


def relative(text: str, root: str) -> str:
    """Spell the paths in a text from the repository's root, where they lie below it.

    >>> relative("no /code/shop/a.py in /old/code/shop/b", "/code/shop")
    'no a.py in /old/code/shop/b'
    """
    if len(root) < 2 or root not in text:
        return text
    return re.sub(rf"(?<![\w./~-]){re.escape(root)}/(?=[\w.])", "", text)


def name_of(root: str) -> str:
    return root.rpartition("/")[2]


def merge_roots(seen: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Given (root, remote) pairs, map each root to the one that stands for its repository."""
    pairs = sorted(set(seen), key=lambda pair: (bool(_DETACHED_WORKTREE.search(pair[0])), len(pair[0]), pair))
    by_remote: dict[str, str] = {}
    merged: dict[str, str] = {}
    for root, remote in pairs:
        if remote:
            merged.setdefault(root, by_remote.setdefault(remote, merged.get(root, root)))
    known = list(merged)
    for root, _ in pairs:
        if root not in merged:
            above = [other for other in known if root.startswith(other + "/") and not checkout_of(root)]
            merged[root] = merged[above[-1]] if above else root
            if _DETACHED_WORKTREE.match(root):  # these sort last, so their repository is merged already
                namesakes = {merged[other] for other in merged if other != root and name_of(other) == name_of(root)}
                merged[root] = namesakes.pop() if len(namesakes) == 1 else root
    return merged


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(65536)
    except (OSError, ValueError):  # a folder or nothing at all: both mean "no such link"
        return ""

"""Which repository a folder belongs to, even when the folder is gone. Git is never run."""

from __future__ import annotations

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache

# Where hosts and people keep worktrees; group 1 is the main repository.
_WORKTREE = re.compile(r"(.+?)(?:/\.(?:claude|git)/worktrees/|/\.worktrees/|[.-]worktrees/|/\.pixir/subagents/).")
# Worktrees kept far from their repository, of which the path gives only the name: group 2.
_DETACHED_WORKTREE = re.compile(
    r"(.*?/(?:\.codex/worktrees|\.claude-worktrees|\.cursor/worktrees|\.t3/worktrees|conductor/workspaces)"
    r"|(?:[A-Z]:)?/(?:home|Users)/[^/]+/\.(?!claude/|git/)[\w-]+/worktrees)/"
    r"(?:(?<=codex/worktrees/)[^/]+/)?([^/]+)"
)
_WORKTREE_FOLDERS = ("worktrees", "workspaces", "wt")
# Folder names that say nothing of which project they hold.
_COMMON_NAMES = frozenset(
    "api app backend cli client core docs frontend lib main repo server site src test tests ui web".split()
)
_SHARED_FILES = 2
_SHARED_FILES_IF_COMMON = 6


def tidy_path(path: str) -> str:
    r"""Spell a recorded folder one way, whichever system wrote it.

    >>> tidy_path("c:\\code\\shop\\")
    'C:/code/shop'
    """
    if "\\" in path or ":" in path[:3]:
        path = re.sub(r"^(?://\?)?/?([a-zA-Z]):", lambda drive: drive[1].upper() + ":", path.replace("\\", "/"))
    return path.rstrip("/") or path


@lru_cache(maxsize=1024)
def joined(folder: str, path: str) -> str:
    r"""Return where a path leads from a folder, on the system that recorded them.

    >>> joined("/code/shop", "../web"), joined("D:\\shop", "src\\app"), joined("D:\\shop", "/d/shop/src")
    ('/code/web', 'D:/shop/src/app', 'D:/shop/src')
    """
    if folder[1:2] == ":":
        path = re.sub(r"^/([a-zA-Z])(?=/|$)", r"\1:", path)  # as Git Bash spells a drive
    path = tidy_path(path)
    return posixpath.normpath(path if path[1:2] == ":" else posixpath.join(tidy_path(folder), path))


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


def root_of_session(folder: str, branch: str = "", checkout: str = "") -> str:
    """Like `root_of`. For a folder that is gone, the host may name the main `checkout`, or the path end in the branch.

    >>> root_of_session("/gone/shop/feat/cart", "feat/cart"), root_of_session("/gone/shop-feat/cart", "feat/cart")
    ('/gone/shop', '/gone/shop')
    """
    folder = tidy_path(folder)
    root = root_of(folder)
    if checkout_of(folder):
        return root
    if checkout:
        return root_of(checkout)
    # Many tools turn the slash into a dash: `shop.feat-cart`, `worktrees/shop/feat-cart`.
    beside = "[/._-]" if name_of(posixpath.dirname(posixpath.dirname(root))) in _WORKTREE_FOLDERS else "[._-]"
    ending = rf"[/._-]{re.escape(branch)}|{beside}{re.escape(branch.replace('/', '-'))}"
    above = re.match(rf"(.+)(?:{ending})(?:/|$)", root) if "/" in branch else None
    return root_of(above[1]) if above and name_of(above[1]) not in _WORKTREE_FOLDERS else root


def in_worktree(folder: str) -> bool:
    folder = tidy_path(folder)
    linked = checkout_of(folder) not in ("", root_of(folder))
    return linked or bool(_WORKTREE.match(folder) or _DETACHED_WORKTREE.search(folder))


def is_app_workspace(folder: str) -> bool:
    """Whether an app for people made this folder, as a worktree far from its repository."""
    return bool(_DETACHED_WORKTREE.match(tidy_path(folder))) or "/.conductor/" in folder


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


def pushed_to(command: str, output: str) -> str:
    r"""Return the origin that a `git push` in the session's own folder names, or "".

    >>> pushed_to("git push -u origin fix", "To github.com:acme/shop.git\n * [new branch] fix -> fix")
    'github.com/acme/shop'
    """
    if re.search(r"\b(?:cd|pushd) ", command) or not re.search(
        r"git push(?: -[\w-]+)*(?: origin\b| *(?:$|[;&|\n]|2>))", command
    ):
        return ""
    remote = re.search(r"(?m)^To (\S+\.\w+[:/]\S+/\S+)\r?$", output[-4000:])
    return normalise_remote(remote[1]) if remote else ""


@lru_cache(maxsize=1024)
def remote_of(root: str) -> str:
    origin = re.search(r'\[remote "origin"\][^\[]*?url *= *(\S+)', _read(os.path.join(root, ".git", "config")))
    return normalise_remote(origin[1]) if origin else ""


def is_wanted(wanted: str, root: str, remote: str) -> bool:
    """Whether `--repo wanted`, a root or a bare name, means this repository."""
    if "/" not in wanted:
        return wanted in (name_of(root), name_of(remote))
    return f"{_comparable(root)}/".startswith(f"{_comparable(wanted)}/") or (
        bool(remote) and remote == remote_of(wanted)
    )


def relative(text: str, root: str) -> str:
    """Spell the paths in a text from the repository's root, where they lie below it.

    >>> relative("no /code/shop/a.py in /old/code/shop/b", "/code/shop")
    'no a.py in /old/code/shop/b'
    >>> relative("open d:\\\\shop\\\\src\\\\a.py", "D:/shop")
    'open src/a.py'
    """
    if root[1:2] == ":":
        spelt = rf"(?i)(?<![\w./~-])(?:{re.escape(root[0])}:|/{re.escape(root[0])})" + r"[\\/]+".join(
            map(re.escape, root[2:].split("/"))
        )
        return re.sub(spelt + r"[\\/]+([\w.][\w.\\/@-]*)", lambda path: re.sub(r"\\+", "/", path[1]), text)
    if len(root) < 2 or root not in text:
        return text
    return re.sub(rf"(?<![\w./~-]){re.escape(root)}/(?=[\w.])", "", text)


def name_of(root: str) -> str:
    return root.rpartition("/")[2]


def _comparable(root: str) -> str:
    return root.lower() if root[1:2] == ":" else root  # Windows ignores case


def merge_roots(seen: Iterable[tuple[str, str]], files: Mapping[str, set[str]] | None = None) -> dict[str, str]:
    """Given each session's (root, remote), map each root to the one that stands for its repository.

    `files` holds, for each root known to be in git, paths below it that were read or edited.
    """
    pairs, files = list(seen), files or {}
    sessions = Counter(root for root, _ in pairs)
    roots = sorted(sessions, key=lambda r: (_is_only_a_name(r), -sessions[r], len(r), r))
    family = {root: {root} for root in roots}
    remotes: dict[str, set[str]] = {root: set() for root in roots}

    def join(root: str, other: str) -> None:
        members, known = family[root] | family[other], remotes[root] | remotes[other]
        for member in members:
            family[member], remotes[member] = members, known

    holders: dict[str, str] = {}
    for root, remote in sorted(set(pairs)):
        remotes[root].update(filter(None, [remote]))
        for sign in filter(None, (remote, _comparable(root))):
            join(root, holders.setdefault(sign, root))
    in_git = sorted((root for root in roots if remotes[root] or root in files), key=len)
    inner: set[str] = set()
    for root in (root for root in roots if not remotes[root] and not checkout_of(root)):
        if above := [other for other in in_git if root.startswith(other + "/")]:
            join(root, above[-1])
            inner.add(root)
    for root in (root for root in roots if root in files and not remotes[root]):
        for other in (other for other in roots if other in files and other not in family[root]):
            if not (remotes[root] and remotes[other]) and _hold_the_same(root, other, files[root] & files[other]):
                join(root, other)
    for index, root in enumerate(roots):  # worktrees of which only the name is known come last
        if not remotes[root] and _is_only_a_name(root):
            placed = roots[:index] + [other for other in roots[index:] if remotes[other]]
            namesakes = {min(family[other]) for other in placed if name_of(other) == name_of(root)}
            if len(namesakes) == 1:
                join(root, namesakes.pop())
    rank = {root: (root in inner, index) for index, root in enumerate(roots)}
    return {root: min(family[root], key=rank.__getitem__) for root in roots}


def _is_only_a_name(root: str) -> bool:
    """Whether a root lies among worktrees, in a folder that is named after their repository."""
    among = name_of(root.rpartition("/")[0]) in _WORKTREE_FOLDERS and not checkout_of(root)
    return among or bool(_DETACHED_WORKTREE.match(root))


def _hold_the_same(root: str, other: str, shared: set[str]) -> bool:
    """With no remote to go by: they share a name and files, or files in a folder named after one of them."""
    for name in {name_of(root), name_of(other)} if shared else ():
        telling = [path for path in shared if name_of(root) == name_of(other) or f"/{name}/" in f"/{path}"]
        common = name.lower() in _COMMON_NAMES
        if sum(path.count("/") > common for path in telling) >= (_SHARED_FILES_IF_COMMON if common else _SHARED_FILES):
            return True
    return False


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(65536)
    except (OSError, ValueError):  # a folder or nothing at all: both mean "no such link"
        return ""

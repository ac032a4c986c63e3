"""Turn a proposal's patches into new file contents, and write them all or none, inside one repository."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from lib import Refused, store
from pixel_retro.fixes import diffs
from pixel_retro.fixes.diffs import DoesNotApply, Op, Patch
from pixel_retro.fixes.proposal import Broken
from pixel_retro.setup import markdown

_ORDER = {Op.MOVE: 0, Op.LINK: 2}  # edits come between them, and name a moved file by its new path


class Change(NamedTuple):
    """What happens to one path. Paths are absolute, with links resolved."""

    path: str
    name: str  # as the proposal calls it
    before: bytes | None = None  # None: no such file
    after: bytes | None = None
    moved_from: str = ""
    is_link: bool = False  # its content is where it points
    executable: bool = False
    patches: tuple[Patch, ...] = ()

    def inverse(self) -> Change:
        if self.moved_from:
            return self._replace(path=self.moved_from, moved_from=self.path)
        return self._replace(before=self.after, after=self.before)

    def marked(self, sign: str) -> list[str]:
        """Return the lines that it adds (+) or removes (-)."""
        return [line for patch in self.patches for line in patch.marked(sign)]


def plan(patches: Sequence[Patch], root: str, undoing: bool = False) -> tuple[list[Change], list[Broken]]:
    """Work out every file's new content without writing anything."""
    planned: list[Change] = []
    broken = []
    for patch in sorted(patches, key=lambda patch: _ORDER.get(patch.op, 1)):
        follow = patch.op not in (Op.MOVE, Op.LINK, Op.DELETE)
        path, source = (inside(name, root, follow) for name in (patch.path, patch.source or patch.path))
        try:
            if not (path and source):
                name = patch.source if path else patch.path
                way_out = "give a path from its root, `~/PATH` for a file in the home, or a ```text by-hand block"
                broken.append(Broken("inside", f"{name} is outside the repository, or in .git; {way_out}"))
            elif patch.source:
                planned.append(_moved_or_linked(patch, path, source, planned))
            else:
                _edit(patch, path, planned, undoing)
        except DoesNotApply as why:
            broken.append(Broken("applies", str(why)))
    return planned, broken


def _moved_or_linked(patch: Patch, path: str, source: str, planned: Sequence[Change]) -> Change:
    if not _will_exist(source, planned):
        form = "Move: OLD -> NEW" if patch.op == Op.MOVE else "Link: NEW -> EXISTING"
        raise DoesNotApply(f"{patch.source}: no such file or folder; the form is `{form}`")
    if _will_exist(path, planned) or is_below(path, source):
        raise DoesNotApply(f"{patch.path} exists already, or lies in {patch.source}; name a path that is new")
    if patch.op == Op.LINK:
        target = os.path.relpath(source, os.path.dirname(path))
        return Change(path, patch.path, None, os.fsencode(target), is_link=True, patches=(patch,))
    if os.path.islink(source):
        raise DoesNotApply(f"{patch.source} is a link, which a move would break; use `Link:` for the new path")
    return Change(path, patch.path, moved_from=source, patches=(patch,))


def _edit(patch: Patch, path: str, planned: list[Change], undoing: bool) -> None:
    now = _now_at(path, planned)
    before = content(now, patch.path) if now else None
    # Two names of one file are one change.
    same = (c for c in planned if not c.moved_from and (c.path == path or (before and _is_same(c.path, now))))
    so_far = next(same, Change(path, patch.path, before, before))
    if patch.op == Op.DELETE:
        if before is None or os.path.islink(now):
            raise DoesNotApply(f"{patch.path}: no such file, or a link; `Delete:` takes one ordinary file")
        lines = diffs.Hunk(["-" + line for line in diffs.text_of(before).splitlines()])
        patch, after = patch._replace(hunks=(lines,), executable=os.access(now, os.X_OK)), None
    elif (not undoing and _is_applied(patch, so_far.after)) or (
        after := diffs.apply(patch, so_far.after)
    ) == so_far.after:
        raise DoesNotApply(f"{patch.path}: it has this change already; leave that block out")
    executable = so_far.executable or patch.executable or (before is None and (after or b"").startswith(b"#!"))
    changed = so_far._replace(after=after, executable=executable, patches=(*so_far.patches, patch))
    planned[:] = [changed if one is so_far else one for one in planned] + [changed] * (not so_far.patches)


def _is_same(path: str, other: str) -> bool:
    return os.path.exists(path) and os.path.samefile(path, other)


def is_below(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


def _now_at(path: str, planned: Sequence[Change]) -> str:
    """Return where the file is now that will have this path once the moves are made; "" if none will."""
    for move in (change for change in reversed(planned) if change.moved_from):
        if is_below(path, move.path):
            path = move.moved_from + path[len(move.path) :]
        elif is_below(path, move.moved_from):
            return ""
    return path


def _will_exist(path: str, planned: Sequence[Change]) -> bool:
    if any(change.path == path and change.after is None and not change.moved_from for change in planned):
        return False
    return any(is_below(change.path, path) for change in planned) or os.path.lexists(_now_at(path, planned))


def _is_applied(patch: Patch, content: bytes | None) -> bool:
    """Whether the lines that a diff adds are in their place. One that only replaces lines no longer fits by itself."""
    if patch.op == Op.MERGE or len(patch.marked("+")) <= len(patch.marked("-")):
        return False
    try:
        diffs.apply(patch.reversed(), content)
    except DoesNotApply:
        return False
    return True


def inside(name: str, root: str, follow: bool = True) -> str:
    """Return the real path of a file that may be changed; "" if it lies outside the repository, or in .git."""
    if "\0" in name or name.startswith("~"):
        return ""
    top = os.path.realpath(root)
    folder, base = os.path.split(os.path.normpath(os.path.join(top, name)))
    path = os.path.realpath(os.path.join(folder, base)) if follow else os.path.join(os.path.realpath(folder), base)
    return path if path.startswith(top + os.sep) and ".git" not in path[len(top) :].lower().split(os.sep) else ""


def relative(path: str, root: str) -> str:
    return os.path.relpath(path, os.path.realpath(root)).replace(os.sep, "/")


def content(path: str, name: str) -> bytes | None:
    if not os.path.lexists(path):
        return None
    if not os.path.isfile(path) or os.path.getsize(path) > markdown.MAX_FILE_BYTES:
        raise DoesNotApply(
            f"{name}: not an ordinary file of at most {markdown.MAX_FILE_BYTES >> 20} MiB; name one that is"
        )
    return store.read_bytes(path)


@contextmanager
def alone_in(root: str, state: str) -> Iterator[None]:
    """Wait for other runs in this repository. Locking the folder itself leaves no file in it."""
    if sys.platform == "win32":  # where a folder cannot be locked
        with store.locked(os.path.join(state, "applying")):
            yield
        return
    import fcntl

    folder = os.open(root, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def write(changes: Sequence[Change], root: str) -> None:
    """Make every change; after a failure or an interrupt, put back those already made."""
    made: list[Change] = []
    try:
        for change in changes:
            if not (change.moved_from or change.is_link) and content(change.path, change.name) != change.before:
                raise Refused(f"{change.name} was edited meanwhile; nothing was changed, so run this again")
            _make(change, root)
            made.append(change)
    except BaseException as error:
        tidy(change.path, root)
        for undone in reversed(made):
            _make(undone.inverse(), root)
        if isinstance(error, (OSError, DoesNotApply)):
            why = getattr(error, "strerror", error)
            raise Refused(f"cannot write {change.name} ({why}); nothing was changed") from None
        raise


def _make(change: Change, root: str) -> None:
    os.makedirs(os.path.dirname(change.path), exist_ok=True)
    if change.moved_from:
        os.rename(change.moved_from, change.path)
    elif change.after is None:
        os.unlink(change.path)
    elif change.is_link:
        target = os.fsdecode(change.after)
        os.symlink(target, change.path, os.path.isdir(os.path.join(os.path.dirname(change.path), target)))
    else:
        _put(change.path, change.after, 0o777 if change.executable else 0o666)
    tidy(change.moved_from or change.path, root)


def _put(path: str, data: bytes, mode: int) -> None:
    with suppress(FileNotFoundError):
        os.unlink(_draft_of(path))
    with open(_draft_of(path), "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(data)
    if os.path.exists(path):
        shutil.copymode(path, _draft_of(path))
    if os.path.exists(path) and os.stat(path).st_nlink > 1:
        # Replacing it would part it from its other names. The draft has shown that the disk has room.
        os.unlink(_draft_of(path))
        with open(path, "r+b") as file:
            file.write(data)
            file.truncate()
    else:
        os.replace(_draft_of(path), path)


def _draft_of(path: str) -> str:
    """Always the same name, so that the next run finds what a killed one left."""
    return f"{path}.pixel-retro.tmp"


def tidy(path: str, root: str) -> None:
    """Remove a file's draft, and the folders above it that are left empty."""
    with suppress(OSError):  # there is none, unless a write failed or was killed
        os.unlink(_draft_of(path))
    with suppress(OSError):  # the first folder that is not empty ends it
        while (path := os.path.dirname(path)) != os.path.realpath(root):
            os.rmdir(path)

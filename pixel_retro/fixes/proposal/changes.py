"""Turn a proposal's patches into new file contents, and write them all or none, inside one repository."""

from __future__ import annotations

import os
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from lib import Refused, store
from pixel_retro.fixes.proposal import diffs, settings
from pixel_retro.fixes.proposal.diffs import Patch
from pixel_retro.fixes.proposal.proposal import Broken
from pixel_retro.setup import instructions


class Change(NamedTuple):
    path: str  # absolute, links resolved
    name: str  # as the proposal calls it
    before: bytes | None  # None: no such file
    after: bytes | None
    patches: tuple[Patch, ...]

    def marked(self, sign: str) -> list[str]:
        return [line for patch in self.patches for line in patch.marked(sign)]

    @property
    def is_skill(self) -> bool:
        return os.path.basename(self.name) == "SKILL.md"

    @property
    def is_instructions(self) -> bool:
        """Prose that an agent reads, as opposed to a hook, a script or a setting."""
        return not self.is_skill and self.name.lower().endswith((".md", ".mdc", ".cursorrules"))


def plan(patches: Sequence[Patch], root: str, undoing: bool = False) -> tuple[list[Change], list[Broken]]:
    """Work out every file's new content without writing anything."""
    changes: dict[str, Change] = {}
    broken = []
    for patch in patches:
        path = inside(patch.path, root)
        if not path:
            advice = "give the user the exact text instead"
            broken.append(Broken("inside", f"{patch.path} is outside the repository, or in .git; {advice}"))
            continue
        try:
            before = _content(path, patch.path)
            if before is not None:  # two names of one file are one change
                path = next((known for known, c in changes.items() if c.before and os.path.samefile(known, path)), path)
            if path not in changes:
                changes[path] = Change(path, patch.path, before, before, ())
            so_far = changes[path]
            if not undoing and _is_applied(patch, so_far.after):
                raise diffs.DoesNotApply(f"{patch.path}: it has this change already")
            changes[path] = so_far._replace(after=_apply(patch, so_far.after), patches=(*so_far.patches, patch))
        except diffs.DoesNotApply as why:
            broken.append(Broken("applies", str(why)))
    return [change for change in changes.values() if change.patches], broken


def plan_undo(patches: Sequence[Patch], root: str, created: Collection[str] | None = None) -> list[Change]:
    """Work out how to take applied patches out again. A file that they created, and that is left empty, goes."""
    created = [patch.path for patch in patches if patch.creates] if created is None else created
    changes, broken = plan([patch.reversed() for patch in reversed(patches)], root, undoing=True)
    if broken:
        raise Refused(f"cannot undo, and nothing was changed: {broken[0].message}")
    emptied = [c for c in changes if c.name in created and (c.after or b"").strip() in (b"", b"{}")]
    return [change._replace(after=None) if change in emptied else change for change in changes]


def _apply(patch: Patch, content: bytes | None) -> bytes:
    return settings.apply(patch, content) if patch.merges else diffs.apply(patch, content)


def _is_applied(patch: Patch, content: bytes | None) -> bool:
    """Whether the lines that a diff adds are in their place. One that only replaces lines no longer fits by itself."""
    if patch.merges or patch.creates or len(patch.marked("+")) <= len(patch.marked("-")):
        return False
    try:
        diffs.apply(patch.reversed(), content)
    except diffs.DoesNotApply:
        return False
    return True


def is_reversible(change: Change) -> bool:
    if any(patch.merges for patch in change.patches):
        return True
    content = change.after
    try:
        for patch in reversed(change.patches):
            content = diffs.apply(patch.reversed(), content)
    except diffs.DoesNotApply:
        return False
    return (content or b"").split() == (change.before or b"").split()


def inside(name: str, root: str) -> str:
    """Return the real path of a file that may be changed; "" if it lies outside the repository, or in .git."""
    if "\0" in name or name.startswith("~"):
        return ""
    top = os.path.realpath(root)
    path = os.path.realpath(os.path.join(top, name))
    below = path[len(top) :].lower().split(os.sep)
    return path if path.startswith(top + os.sep) and ".git" not in below else ""


def _content(path: str, name: str) -> bytes | None:
    if not os.path.lexists(path):
        return None
    if not os.path.isfile(path) or os.path.getsize(path) > instructions.MAX_FILE_BYTES:
        raise diffs.DoesNotApply(f"{name}: not a regular file of at most {instructions.MAX_FILE_BYTES >> 20} MiB")
    return store.read_bytes(path)


def write(changes: Sequence[Change], root: str) -> None:
    """Make every change; after a failure or an interrupt, put back those already made."""
    for change in changes:
        if _content(change.path, change.name) != change.before:
            raise Refused(f"{change.name} was edited meanwhile; nothing was changed, so run this again")
    begun: list[Change] = []
    try:
        for change in changes:
            begun.append(change)
            _put(change, change.after, root)
    except BaseException as error:
        _prune(os.path.dirname(begun[-1].path), root)
        for change in reversed(begun[:-1] if isinstance(error, OSError) else begun):
            _put(change, change.before, root)
        if isinstance(error, OSError):
            raise Refused(f"cannot write {begun[-1].name} ({error.strerror}); nothing was changed") from None
        raise


def _put(change: Change, content: bytes | None, root: str) -> None:
    folder = os.path.dirname(change.path)
    if content is None:
        with suppress(FileNotFoundError):
            os.unlink(change.path)
        _prune(folder, root)
        return
    if os.path.exists(change.path) and os.stat(change.path).st_nlink > 1:
        _overwrite(change.path, content)
        return
    os.makedirs(folder, exist_ok=True)
    draft = f"{change.path}.{os.getpid()}.tmp"
    mode = 0o777 if any(patch.executable for patch in change.patches) else 0o666
    try:
        with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
            file.write(content)
        if os.path.exists(change.path):
            shutil.copymode(change.path, draft)
        os.replace(draft, change.path)
    finally:
        with suppress(OSError):  # gone already, unless the write failed
            os.unlink(draft)


def _overwrite(path: str, content: bytes) -> None:
    """Write a hard-linked file in place, since replacing it would part it from its other names."""
    with open(path, "r+b", buffering=0) as file:
        old = file.read()
        try:
            for data, start in ((content[len(old) :], len(old)), (content[: len(old)], 0)):  # a full disk fails first
                file.seek(start)
                while data:
                    data = data[file.write(data) :]
        except OSError:
            file.truncate(len(old))
            raise
        file.truncate(len(content))


def _prune(folder: str, root: str) -> None:
    with suppress(OSError):  # the first folder that is not empty ends it
        while folder != os.path.realpath(root):
            os.rmdir(folder)
            folder = os.path.dirname(folder)

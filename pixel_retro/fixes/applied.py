"""Apply a fix and record it in the state folder; later, say what became of it, or undo it.

A record holds digests of the lines that were added, and the text of those removed unless it has a secret. It is written
before the files, so a run that is killed can be finished or undone.
"""

from __future__ import annotations

import difflib
import hashlib
import json
import os
import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from lib import Refused, Word, redact, store
from pixel_retro.fixes import changes, diffs, guard, place
from pixel_retro.fixes.changes import Change
from pixel_retro.fixes.diffs import DoesNotApply, Hunk, Op, Patch
from pixel_retro.friction.model import Finding
from pixel_retro.setup.checks.files import GUARD_FOLDERS
from pixel_retro.setup.git import Git
from pixel_retro.setup.hosts import Folder

FORMAT = 2  # a record of format 1 has no extension, and lists only the files that were created


class State(Word):
    IN_PLACE = "in_place"
    REMOVED = "removed"
    NOT_LOADED = "not_loaded"


class Subject(NamedTuple):
    """What a fix is meant to end."""

    finding: str = ""
    fingerprints: Sequence[str] = ()
    pattern: str = ""  # of a theme
    theme: str = ""  # its title
    check: str = ""
    agents: Sequence[str] = ()


class Edit(NamedTuple):
    at: int  # the index of its first line in the new file
    above: str  # the digest of the line before it
    added: Sequence[str]  # digests
    removed: Sequence[str] | None  # None: they hold a secret


class File(NamedTuple):
    name: str  # from the repository's root
    before: str = ""  # digests of its content; "": no such file
    after: str = ""
    edits: Sequence[Edit] = ()
    entries: str = ""  # the JSON that was merged into it
    moved_from: str = ""
    link: str = ""
    executable: bool = False


class Applied(NamedTuple):
    id: str
    title: str
    time: float
    repo: str  # the checkout
    subject: Subject
    files: tuple[File, ...]
    followed: bool = True  # False: later retros are not to report on it
    main: str = ""  # the main checkout, which stands for a worktree once that is gone

    @property
    def guard(self) -> File | None:
        """The file of the check that it enforces."""
        checks = (file for file in self.files if file.name.endswith(".json"))
        return next((file for file in checks if posixpath.dirname(file.name) in GUARD_FOLDERS), None)

    @property
    def skills(self) -> list[str]:
        found = (re.search(r"(?:skills?|commands)/([^/.]+)(?:/SKILL\.md|\.md)?$", file.name) for file in self.files)
        return list(dict.fromkeys(match[1] for match in found if match))


def subject_of(findings: Sequence[Finding], check: str, agents: Sequence[str]) -> Subject:
    """The first finding names it; the others add their fingerprints."""
    if not findings:
        return Subject(check=check, agents=agents)
    finding, fingerprints = findings[0], [name for one in findings for name in one.fingerprints]
    theme, check = finding.theme, check or (finding.rule.check.id if finding.rule else "")
    pattern, title = (theme.pattern, theme.title) if theme else ("", "")
    return Subject(finding.id, fingerprints, pattern, title, check, agents)


def id_of(patches: Sequence[Patch], root: str) -> str:
    return _key(patches, root)[:8]


def _key(patches: Sequence[Patch], root: str) -> str:
    changed = [(patch.source + patch.path, patch.marked("-"), patch.marked("+")) for patch in patches]
    return hashlib.sha256(ascii((os.path.realpath(root), changed)).encode()).hexdigest()[:32]


def _path(state: str, fix_id: str) -> str:
    return os.path.join(state, "applied", f"{fix_id}.json")


def read_all(state: str, warnings: list[str]) -> list[Applied]:
    """Return the recorded fixes of every repository, oldest first."""
    folder, found = os.path.join(state, "applied"), []
    try:
        names = sorted(os.listdir(folder)) if store.exists(folder) else []
    except (OSError, Refused):
        warnings.append(f"{folder}: cannot be read, so applied fixes are left out")
        return []
    for name in (name for name in names if name.endswith(".json")):
        try:
            found.append(_read(os.path.join(folder, name)))
        except Refused as why:
            warnings.append(f"{why}; that fix is left out")
    return sorted(found, key=lambda fix: fix.time)


def find(state: str, fix_id: str) -> Applied | None:
    path = _path(state, fix_id)
    return _read(path) if re.fullmatch(r"[0-9a-f]{8}", fix_id) and os.path.isfile(path) else None


def _read(path: str) -> Applied:
    stored = store.read_json(path)
    try:
        if stored["format"] != FORMAT:
            raise Refused(f"{path}: written by another version of pixel-retro (format {stored['format']}); upgrade")
        files = tuple(File(**{**one, "edits": [Edit(*edit) for edit in one["edits"]]}) for one in stored["files"])
        head = str(stored["id"]), str(stored["title"]), float(stored["time"]), str(stored["repo"])
        subject = Subject(**stored["subject"])
        subject = subject._replace(fingerprints=tuple(subject.fingerprints), agents=tuple(subject.agents))
        fix = Applied(*head, subject, files, stored["followed"], str(stored["main"]))
        return fix._replace(repo=fix.main) if os.path.isdir(fix.main) and not os.path.isdir(fix.repo) else fix
    except (KeyError, TypeError, ValueError):
        raise Refused(f"{path}: not a whole record of a fix; delete it") from None


def save(fix: Applied, state: str) -> None:
    stored: dict[str, Any] = {"format": FORMAT, **fix._asdict(), "subject": fix.subject._asdict()}
    stored["files"] = [file._asdict() for file in fix.files]
    with suppress(OSError):  # the write then says why
        os.makedirs(os.path.join(state, "applied"), 0o700, exist_ok=True)
    store.replace(_path(state, fix.id), json.dumps(stored))


def _forget(path: str) -> None:
    with suppress(OSError):  # there was none, or it is read-only: a second undo then finds nothing to take out
        os.unlink(path)


def remaining(patches: Sequence[Patch], root: str, state: str) -> list[Patch]:
    """Return the patches still to be made: all of them, unless a run was killed, or they were applied before."""
    earlier = find(state, id_of(patches, root))
    done = {(file.name, bool(file.moved_from), bool(file.link)) for file in _in_place(earlier)}

    def is_done(patch: Patch) -> bool:
        path = changes.inside(patch.path, root, patch.op not in (Op.MOVE, Op.LINK, Op.DELETE))
        return bool(path) and (changes.relative(path, root), patch.op == Op.MOVE, patch.op == Op.LINK) in done

    return [patch for patch in patches if not is_done(patch)]


def _in_place(fix: Applied | None) -> list[File]:
    return [file for file in fix.files if _holds(file, fix.repo)] if fix else []


def apply(fix: Applied, planned: Sequence[Change], state: str) -> bool:
    """Write the changes, and return whether they are recorded: a sandbox may allow the repository and not `state`."""
    earlier = find(state, fix.id)
    files = [*_in_place(earlier), *(_file(change, fix.repo) for change in planned)]
    try:
        save(fix._replace(files=tuple(sorted(files, key=lambda one: (not one.moved_from, bool(one.link))))), state)
    except Refused:
        if any(change.after is None or change.is_link for change in planned):
            raise  # only a record could undo it
        changes.write(planned, fix.repo)
        return False
    try:
        changes.write(planned, fix.repo)
    except BaseException:
        save(earlier, state) if earlier else _forget(_path(state, fix.id))
        raise
    return True


def _digest(content: bytes | None) -> str:
    return "" if content is None else hashlib.sha256(content).hexdigest()[:16]


def _mark(line: str) -> str:
    """Return the digest of a line, which another indent or line end does not change."""
    return _digest(diffs.bytes_of(line.strip("\ufeff \t\r\n")))


def _file(change: Change, root: str) -> File:
    name = changes.relative(change.path, root)
    if change.moved_from:
        return File(name, moved_from=changes.relative(change.moved_from, root))
    if change.is_link:
        return File(name, link=os.fsdecode(change.after or b""))
    before, after = diffs.text_of(change.before), diffs.text_of(change.after)
    old, new = diffs.lines_of(before), diffs.lines_of(after)
    edits = [
        Edit(at, _mark("".join(new[at - 1 : at])), list(map(_mark, new[at:end])), _storable(old[first:last]))
        for first, last, at, end in differences(old, new)
    ]
    entries = ""
    if all(patch.op == Op.MERGE for patch in change.patches):
        entries = json.dumps(diffs.gained(*(diffs.parsed(text.lstrip("\ufeff"), name) for text in (before, after))))
    return File(name, _digest(change.before), _digest(change.after), edits, entries, executable=change.executable)


def differences(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int, int, int]]:
    """Return the start and end, in the old lines and in the new, of each run that differs."""
    return [code[1:] for code in difflib.SequenceMatcher(None, old, new).get_opcodes() if code[0] != "equal"]


def _storable(lines: list[str]) -> list[str] | None:
    return lines if is_storable("".join(lines)) else None


def is_storable(text: str) -> bool:
    return redact.SECRET not in redact.mask_named([text])[0][0]


def state_of(fix: Applied) -> State:
    if len(_in_place(fix)) < len(fix.files):
        return State.REMOVED
    if fix.guard and not guard.is_hooked(fix.repo, posixpath.dirname(fix.guard.name)):
        return State.NOT_LOADED
    readers = [place.readers(Folder(fix.repo), file.name) for file in fix.files if file.after or file.moved_from]
    unread = [known is not None and known.isdisjoint(fix.subject.agents or known) for known in readers]
    return State.NOT_LOADED if unread and all(unread) else State.IN_PLACE


def is_uncommitted(fix: Applied) -> bool:
    """Whether it adds lines to a tracked file that the last commit lacks. A new worktree would not have them."""
    git = Git(fix.repo)
    for file in (file for file in fix.files if file.name in git.tracked):
        added = {mark for edit in file.edits for mark in edit.added} - {_mark("")}
        if added and added.isdisjoint(map(_mark, diffs.lines_of(git.committed(file.name)))):
            return True
    return False


def _holds(file: File, root: str) -> bool:
    """Whether a file still has its part of a fix: at least half of the added lines, if it was edited since."""
    path = os.path.join(root, file.name)
    if file.link or file.moved_from:
        return os.path.islink(path) if file.link else os.path.lexists(path)
    if not file.after:
        return os.path.islink(path) or not os.path.exists(path)
    try:
        now = changes.content(path, file.name)
        if _digest(now) in (file.before, file.after) or now is None:
            return _digest(now) == file.after
        if file.entries:
            return bool(_without_entries(file, now))
    except (DoesNotApply, Refused):
        return False
    lines = set(map(_mark, diffs.lines_of(diffs.text_of(now))))
    added = [mark in lines for edit in file.edits for mark in edit.added if mark != _mark("")]
    kept = added or [_mark(line) not in lines for edit in file.edits for line in edit.removed or () if line.strip()]
    return 2 * sum(kept) >= len(kept)


def undo(fix: Applied, state: str, force: bool) -> list[str]:
    """Take a fix out, keeping later edits; return the files changed. With `force`, leave those that no longer fit."""
    undone: list[Change] = []
    heir, left = _heir_of(fix, state), tuple(file for file in fix.files if file != fix.guard)
    if heir and fix.guard:
        fix = fix._replace(files=(fix.guard,))
    for file in reversed(fix.files):
        try:
            undone += _reverse(file, fix, undone)
        except DoesNotApply as why:
            if not force:
                way_out = "mend that file by hand, and add --force to undo the rest"
                raise Refused(f"cannot undo, and nothing was changed: {why}; {way_out}") from None
    changes.write(undone, fix.repo)
    if heir:
        save(heir._replace(files=tuple({file.name: file for file in (*left, *heir.files)}.values())), state)
    for file in fix.files:
        changes.tidy(changes.inside(file.name, fix.repo, follow=False) or fix.repo, fix.repo)
    _forget(_path(state, fix.id))
    return [change.name for change in undone]


def _heir_of(fix: Applied, state: str) -> Applied | None:
    """Return another guard that needs this one's script and hooks. They go when the last is undone."""
    for other in read_all(state, []) if fix.guard else ():
        if fix.guard and other.guard and other.repo == fix.repo and other.guard.name != fix.guard.name:
            if posixpath.dirname(other.guard.name) == posixpath.dirname(fix.guard.name) and _holds(
                other.guard, fix.repo
            ):
                return other
    return None


def _reverse(file: File, fix: Applied, undone: Sequence[Change]) -> list[Change]:
    path, source = (changes.inside(name, fix.repo, follow=False) for name in (file.name, file.moved_from or file.name))
    if not (path and source):
        raise DoesNotApply(f"{file.name} now lies outside the repository")
    freed = [change.path for change in undone if change.after is None]
    if file.link:
        return [Change(path, file.name, os.fsencode(file.link), None, is_link=True)] if os.path.islink(path) else []
    if file.moved_from:
        if os.path.lexists(path) and os.path.lexists(source) and source not in freed:
            raise DoesNotApply(f"{file.moved_from} exists again")
        return [Change(source, file.moved_from, moved_from=path)] if os.path.lexists(path) else []
    if not all(_holds(move, fix.repo) for move in fix.files if move.moved_from):
        return []  # the run was killed before its edits began
    now = None if path in freed else changes.content(path, file.name)
    if _digest(now) == file.before:
        return []
    is_exact = _digest(now) == file.after and all(edit.removed is not None for edit in file.edits)
    if not is_exact and not (now and file.after):
        raise DoesNotApply(f"{file.name} was deleted or written again since, or held a secret, which is not recorded")
    old = _without_entries(file, now) if file.entries and not is_exact else _without_edits(file, diffs.text_of(now))
    is_gone = not file.before and old.strip() in (b"", b"{}")
    return [Change(path, file.name, now, None if is_gone else old, executable=file.executable)]


def _without_entries(file: File, content: bytes | None) -> bytes:
    return diffs.apply(Patch(file.name, Op.MERGE, (Hunk(["-" + file.entries]),)), content)


def _without_edits(file: File, text: str) -> bytes:
    lines = diffs.lines_of(text)
    for edit in reversed(file.edits):
        marks, added = [_mark(""), *map(_mark, lines)], list(edit.added)  # marks[at] is the line above lines[at]
        fits = [at for at in range(len(marks)) if marks[at + 1 : at + 1 + len(added)] == added]
        is_telling = set(added) > {_mark("")} or (bool(added) and _mark("") not in added)
        fits = [at for at in fits if marks[at] == edit.above] or fits * is_telling
        if edit.removed is None:
            raise DoesNotApply(f"a line taken out of {file.name} held a secret, and is not recorded")
        if not fits:
            raise DoesNotApply(f"{file.name} was edited since, near line {edit.at + 1}")
        at = min(fits, key=lambda at: abs(at - edit.at))
        lines[at : at + len(added)] = edit.removed
    ended = diffs.bytes_of("".join(lines))
    unended = [ended.removesuffix(end) for end in (b"\r\n", b"\n", b"\r") if ended.endswith(end)]
    usual = unended[0] if unended and diffs.is_unended(text) else ended
    return next((one for one in (ended, *unended) if _digest(one) == file.before), usual)


def undo_unrecorded(patches: Sequence[Patch], root: str, state: str, force: bool) -> list[str]:
    """Undo from the proposal itself: it has a record of format 1 or, with `force`, none."""
    record = os.path.join(state, "applied", _key(patches, root))
    if not (os.path.isfile(record) or force):
        raise Refused(
            "cannot undo, and nothing was changed: there is no record that this was applied here, so the lines may be "
            "the user's own. If the user is sure that it was, add --force"
        )
    created = store.read_text(record).splitlines() if os.path.isfile(record) else None
    backwards = [patch.reversed() for patch in reversed(patches) if patch.hunks]
    planned, broken = changes.plan(backwards, root, undoing=True)
    if not planned or (broken and not force):
        why = broken[0].message if broken else "it holds no diff"
        raise Refused(f"cannot undo, and nothing was changed: {why}")
    emptied = [
        c for c in planned if (created is None or c.name in created) and (c.after or b"").strip() in (b"", b"{}")
    ]
    changes.write([change._replace(after=None) if change in emptied else change for change in planned], root)
    _forget(record)
    return [change.name for change in planned]

"""Keep a folder equal to a set of files, touching only what an earlier run wrote there.

A record in the folder holds the digest of each file written. The record may come from a cloned repository, so its
names are only compared with what is found in the folder, and never opened as paths.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from lib import VERSION, Refused, store

RECORD = ".pixel-retro.json"
Files = Mapping[str, bytes]  # content by path below the folder, with forward slashes


class Plan(NamedTuple):
    folder: Path
    wanted: Files  # empty to uninstall
    write: list[str]
    remove: list[str]
    in_the_way: list[Path]  # wanted, but someone else's or edited since
    kept: list[Path]  # not wanted, and someone else's or edited since


def plan(folder: Path, wanted: Files) -> Plan:
    """Work out what would change, and change nothing."""
    if folder.is_symlink() or folder.is_file():
        return Plan(folder, wanted, [], [], [folder] if wanted else [], [] if wanted else [folder])
    recorded = _read_record(folder)
    present = _digests(folder)
    fresh = {name: _digest(content) for name, content in wanted.items()}
    # A file that already has its new content is what an interrupted upgrade leaves.
    ours = {name for name, found in present.items() if recorded and found in (recorded.get(name), fresh.get(name))}
    theirs = present.keys() - ours
    needed = {*wanted, *(str(parent) for name in wanted for parent in PurePosixPath(name).parents)}
    in_the_way = {name for name in theirs if name in needed} | {name for name in wanted if (folder / name).is_dir()}
    return Plan(
        folder,
        wanted,
        write=[name for name in wanted if present.get(name) != fresh[name]],
        remove=sorted(ours - wanted.keys()),
        in_the_way=[folder / name for name in sorted(in_the_way)],
        kept=[folder / name for name in sorted(theirs - in_the_way)],
    )


def apply(planned: Plan) -> None:
    """Carry out a plan that has nothing in its way. If this is interrupted, the next run finishes it."""
    folder, record = planned.folder, planned.folder / RECORD
    if folder.is_symlink() or folder.is_file():
        return
    digests = {name: _digest(content) for name, content in planned.wanted.items()}
    new_record = (json.dumps({"version": VERSION, "files": digests}, indent=1, sort_keys=True) + "\n").encode()
    if planned.wanted and not record.exists():
        _write(record, new_record)
    for name in planned.remove:
        (folder / name).unlink()
    for name in planned.write:
        _write(folder / name, planned.wanted[name])
    if planned.wanted and record.read_bytes() != new_record:
        _write(record, new_record)
    if planned.remove:
        _sweep(folder)
    if not planned.wanted:
        record.unlink(missing_ok=True)
        remove_if_empty(folder)


def remove_if_empty(folder: Path) -> None:
    with suppress(OSError):  # it holds something, is a link, or is gone
        folder.rmdir()


def _digest(content: bytes) -> str:
    """Line ends do not count, since git may convert those of a committed copy."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _read_record(folder: Path) -> dict[str, object]:
    path = folder / RECORD
    if not os.path.lexists(path):
        return {}
    way_out = f"restore it, or move {folder} away and install again"
    try:
        record = store.read_json(str(path))
    except Refused as why:
        raise Refused(f"{why}; {way_out}") from None
    if not (isinstance(record, dict) and isinstance(record.get("files"), dict)):
        raise Refused(f"{path}: no `files` table, so not the record of an install; {way_out}")
    return dict(record["files"])


def _digests(folder: Path) -> dict[str, str]:
    """Return the digest of each file in a folder. Links are not followed, and match no digest."""
    found = {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in folders + files):
            if path.is_symlink() or not (path.is_dir() or path.is_file()):
                found[path.relative_to(folder).as_posix()] = "not a plain file"
            elif path.is_file() and path != folder / RECORD and not _is_litter(path):
                found[path.relative_to(folder).as_posix()] = _digest(path.read_bytes())
    return found


def _is_litter(path: Path) -> bool:
    return (path.parent.name == "__pycache__" and path.suffix == ".pyc") or path.name.endswith(".pixel-retro.tmp")


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{os.getpid()}.pixel-retro.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _sweep(folder: Path) -> None:
    """Remove bytecode, drafts of a killed run, and the folders that this leaves empty."""
    for parent, _, files in os.walk(folder, topdown=False):
        for path in (Path(parent, name) for name in files):
            if _is_litter(path):
                path.unlink()
        remove_if_empty(Path(parent))

"""Where Cursor keeps its agent transcripts, and the folder that each ran in."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from pixel_retro.transcripts.events import LogFile
from pixel_retro.transcripts.hosts import files

AGENT = "cursor"
TRANSCRIPTS = "agent-transcripts"
_LINE_BYTES = 4000


def transcripts_under(projects: str, warnings: list[str]) -> list[LogFile]:
    """Return one file for each id. Subagents' files are passed over: nobody types in them."""
    found: dict[tuple[str, str], LogFile] = {}
    for project in files.entries(projects, warnings):
        top = files.entries(os.path.join(project.path, TRANSCRIPTS), warnings)
        for entry in top + [inner for folder in top for inner in files.entries(folder.path, warnings)]:
            session, extension = os.path.splitext(entry.name)
            if extension == ".jsonl" or (extension == ".txt" and (project.name, session) not in found):
                found.update(
                    ((project.name, session), file) for file in files.log_file(AGENT, entry.path, session, warnings)
                )
    return _without_moved(list(found.values()))


def _without_moved(found: list[LogFile]) -> list[LogFile]:
    """Moving a chat to another folder ends its file with an error, and writes it all again under a new id."""
    alike: dict[int, list[LogFile]] = {}
    for file in found:
        alike.setdefault(hash(files.opening(file.path, _LINE_BYTES).partition(b"\n")[0]), []).append(file)
    moved = {old for group in alike.values() if len(group) > 1 for old in group if _was_moved(old, group)}
    return [file for file in found if file not in moved]


def _was_moved(old: LogFile, alike: list[LogFile]) -> bool:
    if not _ends_in_error(old):
        return False
    said = files.opening(old.path, old.size).rstrip().rpartition(b"\n")[0]
    elsewhere = (new for new in alike if new.size >= len(said) and slug_of(new.path) != slug_of(old.path))
    # Of two files that differ only in their last error, one must stay.
    others = (new for new in elsewhere if (new.size, new.path) > (old.size, old.path) or not _ends_in_error(new))
    return bool(said) and any(files.opening(new.path, len(said)) == said for new in others)


def _ends_in_error(file: LogFile) -> bool:
    with suppress(OSError), open(file.path, "rb") as lines:  # its reader names a file that cannot be read
        lines.seek(max(file.size - _LINE_BYTES, 0))
        last = lines.read(_LINE_BYTES).rstrip().rpartition(b"\n")[2]
        return b'"turn_ended"' in last and b'"error"' in last
    return False


def slug_of(path: str) -> str:
    return os.path.basename(path.rpartition(os.sep + TRANSCRIPTS + os.sep)[0])


def slug(path: str) -> str:
    r"""Spell a folder as Cursor names its project, whatever the case.

    >>> slug("/home/dev/web.app"), slug("C:\\Users\\dev")
    ('home-dev-web-app', 'c-users-dev')
    """
    return re.sub(r"[\W_]+", "-", path).strip("-").lower()


def folder_in(path: str, project: str) -> str:
    """Return the start of a path that is this project's folder; "" if it lies elsewhere.

    >>> folder_in("/home/dev/web.app/src/a.ts", "home-dev-web-app")
    '/home/dev/web.app'
    """
    starts = (path[: end.start()] for end in re.finditer(r"[/\\]|$", path[:1000]))
    return next((start for start in starts if slug(start) == slug(project)), "")


@lru_cache(maxsize=256)
def folder_on_disk(project: str) -> str:
    """A project's name cannot be turned back into a path, so follow the folders whose names fit it."""
    drive = re.match(r"([A-Za-z])-", project) if os.name == "nt" else None
    return next(_fitting(f"{drive[1]}:\\" if drive else os.sep, slug(project)), "")


def _fitting(folder: str, wanted: str) -> Iterator[str]:
    if slug(folder) == wanted:
        yield folder
        return
    for entry in files.entries(folder, []):
        if slug(entry.name) and (wanted + "-").startswith(slug(entry.path) + "-") and os.path.isdir(entry.path):
            yield from _fitting(entry.path, wanted)

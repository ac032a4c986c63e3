"""Where Cursor keeps its agent transcripts, and the folder that each ran in."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import lru_cache

from pixel_retro.transcripts.events import LogFile
from pixel_retro.transcripts.hosts import files

AGENT = "cursor"
TRANSCRIPTS = "agent-transcripts"
_LAST_LINE_BYTES = 2000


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
    alike: dict[bytes, list[LogFile]] = {}
    for file in found:
        alike.setdefault(files.opening(file.path, 200).partition(b"\n")[0], []).append(file)
    moved = {old for group in alike.values() if len(group) > 1 for old in group if _was_moved(old, group)}
    return [file for file in found if file not in moved]


def _was_moved(old: LogFile, alike: list[LogFile]) -> bool:
    later = [new for new in alike if slug_of(new.path) != slug_of(old.path) and new.size > old.size - _LAST_LINE_BYTES]
    if not later:
        return False
    said, _, last = files.opening(old.path, old.size).rstrip().rpartition(b"\n")
    if not said or b'"turn_ended"' not in last or b'"error"' not in last:
        return False
    return any(files.opening(new.path, len(said)) == said and _goes_on(new, old) for new in later)


def _goes_on(new: LogFile, old: LogFile) -> bool:
    """Of two files that end alike, one must stay."""
    return new.size != old.size or new.path > old.path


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

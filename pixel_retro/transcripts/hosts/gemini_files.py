"""Where Gemini CLI keeps its chats, and the folder that each ran in."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from hashlib import sha256

from pixel_retro.transcripts.events import LogFile
from pixel_retro.transcripts.hosts import files

AGENT = "gemini"
CHATS = "chats"


def chats_under(projects: str, warnings: list[str]) -> Iterator[LogFile]:
    for project in files.entries(projects, warnings):
        chats = os.path.join(project.path, CHATS)
        yield from _chats_in(chats, warnings)
        for parent in files.entries(chats, []):
            yield from _chats_in(parent.path, warnings)


def _chats_in(folder: str, warnings: list[str]) -> Iterator[LogFile]:
    """A session's first file takes the session's id. One that a resume began later goes by its own name."""
    paths = [entry.path for entry in files.entries(folder, warnings) if entry.name.endswith((".json", ".jsonl"))]
    superseded = {path[:-1] for path in paths}  # resuming a .json chat copies it into a .jsonl
    taken = {""}
    for path in paths:
        if path not in superseded:
            name = os.path.splitext(os.path.basename(path))[0].removeprefix("session-")
            for file in files.log_file(AGENT, path, name, warnings):
                named = re.search(rb'"sessionId":\s*"([\w-]+)"', files.opening(path, 1024))
                session = named[1].decode() if named else ""
                yield file._replace(short_id=name) if session in taken else file._replace(id=session)
                taken.add(session)


def parent_of(path: str) -> str:
    """Return the session whose folder holds a subagent's chat; "" for any other chat."""
    folder = os.path.basename(os.path.dirname(path))
    return "" if folder == CHATS else folder


def chat_above(path: str) -> LogFile | None:
    """Return the chat that started a subagent."""
    above = _chats_in(os.path.dirname(os.path.dirname(path)), [])
    return next((chat for chat in above if chat.id == parent_of(path)), None)


def project_of(path: str) -> str:
    """Return the folder of a chat's project, below `tmp`."""
    return path.rpartition(os.sep + CHATS + os.sep)[0]


@lru_cache(maxsize=256)
def cwd_of(project: str) -> str:
    """Return the folder that a project stands for; "" where the client kept no note of it."""
    if root := files.opening(os.path.join(project, ".project_root"), 4096).decode("utf-8-sig", "replace").strip():
        return root
    try:
        names = files.load(os.path.join(os.path.dirname(os.path.dirname(project)), "projects.json")).get("projects")
    except OSError:
        return ""  # older clients write neither
    known = names.items() if isinstance(names, dict) else ()
    return next((root for root, name in known if os.path.basename(project) in (name, _hash(root))), "")


def cwd_in(path: str, project: str) -> str:
    """Before 0.29 a project is named by the hash of its folder: return the start of a path that has this hash."""
    starts = (path[: end.start()] for end in re.finditer(r"[/\\]|$", path[:1000]))
    return next((start for start in starts if _hash(start) == os.path.basename(project)), "")


def _hash(root: str) -> str:
    return sha256(root.encode(errors="replace")).hexdigest()

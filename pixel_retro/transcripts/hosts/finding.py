"""Find each host's transcripts. No reader is imported, so a run that reads from the cache starts fast."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from hashlib import sha256

from pixel_retro.transcripts.events import LogFile
from pixel_retro.transcripts.hosts import files, opencode_store, pixir_files

_WORKFLOW_JOURNAL = "journal.jsonl"  # lies among the subagents of a Claude Code workflow, and is no transcript
_CHATS = "chats"
_STARTED = b'"subagent.started"'
_TRANSCRIPTS = "agent-transcripts"
_LINE_BYTES = 4000


def find_files(folders: Iterable[tuple[str, str]], warnings: list[str]) -> list[LogFile]:
    """Return the transcripts under these (agent, folder) pairs, each once, sorted, with their short ids."""
    walk = partial(_walk, set())
    finders: dict[str, Callable[[str, list[str]], Iterable[LogFile]]] = {
        "claude": partial(walk, "claude", _claude_id),
        "codex": partial(walk, "codex", _codex_id),
        "pi": partial(walk, "pi", pi_id),
        "pixir": pixir_files.logs_under,
        "opencode": opencode_store.sessions_under,
        "gemini": _gemini_chats,
        "copilot": _copilot_logs,
        "cursor": _cursor_chats,
    }
    kept: dict[tuple[str, str], LogFile] = {}
    for agent, folder in folders:
        for file in finders[agent](folder, warnings) if os.path.lexists(folder) else ():
            key = agent, _twin_key(file)
            if key not in kept or _preference(file) < _preference(kept[key]):
                kept[key] = file
    return _with_short_ids(sorted(kept.values(), key=lambda file: (file.agent, file.id, file.path)))


def surroundings(file: LogFile) -> str | None:
    """Return what a file's events depend on outside it, repositories apart; None where that cannot be told."""
    if file.agent == "gemini":
        return gemini_folder(gemini_project(file.path))
    if file.agent == "cursor":
        return cursor_folder(cursor_project(file.path))
    if file.agent == "pixir" and pixir_files.project_of(file.path) != pixir_files.workspace_of(file.path):
        return pixir_files.spawner_of(file)
    return None if file.agent == "opencode" and file.path.endswith(".json") else ""  # a tree of many files


def _twin_key(file: LogFile) -> str:
    """Return what is equal for two files that are the same transcript."""
    if file.agent == "codex":
        return os.path.basename(file.path).removesuffix(".zst")
    return file.path if file.agent in ("claude", "pi") else file.id


def _preference(file: LogFile) -> tuple[bool, int, str]:
    return file.path.endswith(".zst"), -file.size, file.path


def _with_short_ids(files: list[LogFile]) -> list[LogFile]:
    """Abbreviate each id as far as it stays unlike its neighbours in sorted order, unless its finder chose."""
    ids = sorted({(file.agent, file.id) for file in files})
    lengths = {key: _usual_length(key[1]) for key in ids}
    for left, right in zip(ids, ids[1:]):
        if left[0] == right[0] and left[1][:8] == right[1][:8]:
            needed = len(os.path.commonprefix([left[1], right[1]])) + 1
            lengths[left], lengths[right] = max(lengths[left], needed), max(lengths[right], needed)
    return [LogFile(*file[:5], file.short_id or file.id[: lengths[file.agent, file.id]]) for file in files]


def _usual_length(file_id: str) -> int:
    if file_id[8:9] == "T":  # a date and time, then a few random digits
        return len(file_id)
    return 13 if file_id[13:15] == "-7" else 8  # a version 7 UUID starts with the time


def _walk(
    visited: set[tuple[int, int]], agent: str, id_in: Callable[[str], str], top: str, warnings: list[str]
) -> Iterator[LogFile]:
    """Yield each file, at any depth, whose name holds an id."""
    pending = [top]
    while pending:
        folder = pending.pop()
        try:
            status = os.stat(folder)
            if status.st_ino and (status.st_dev, status.st_ino) in visited:  # a link led back here
                continue
            visited.add((status.st_dev, status.st_ino))
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            warnings.append(files.not_read(folder, error))
            continue
        for entry in entries:
            try:
                if entry.is_dir():
                    pending.append(entry.path)
                elif found := id_in(entry.name):
                    yield from files.log_file(agent, entry.path, found, warnings)
            except OSError as error:
                warnings.append(files.not_read(entry.path, error))


def _claude_id(name: str) -> str:
    return name[:-6].removeprefix("agent-") if name.endswith(".jsonl") and name != _WORKFLOW_JOURNAL else ""


def _codex_id(name: str) -> str:
    stem, extension, rest = name.partition(".jsonl")
    if not extension or rest not in ("", ".zst"):
        return ""
    dated = stem.startswith("rollout-") and stem[18:19] == "T" and len(stem) > 28
    return (stem[28:] if dated else stem.removeprefix("rollout-")).rpartition("_")[2]


def pi_id(name: str) -> str:
    return name[:-6].rpartition("Z_")[2] if name.endswith(".jsonl") else ""


def _gemini_chats(projects: str, warnings: list[str]) -> Iterator[LogFile]:
    for project in files.entries(projects, warnings):
        chats = os.path.join(project.path, _CHATS)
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
            for file in files.log_file("gemini", path, name, warnings):
                named = re.search(rb'"sessionId":\s*"([\w-]+)"', files.opening(path, 1024))
                session = named[1].decode() if named else ""
                yield file._replace(short_id=name) if session in taken else file._replace(id=session)
                taken.add(session)


def gemini_parent(path: str) -> str:
    """Return the session whose folder holds a subagent's chat; "" for any other chat."""
    folder = os.path.basename(os.path.dirname(path))
    return "" if folder == _CHATS else folder


def gemini_project(path: str) -> str:
    """Return the folder of a chat's project, below `tmp`."""
    return path.rpartition(os.sep + _CHATS + os.sep)[0]


@lru_cache(maxsize=256)
def gemini_folder(project: str) -> str:
    """Return the folder that a project stands for; "" where the client kept no note of it."""
    if root := files.opening(os.path.join(project, ".project_root"), 4096).decode("utf-8-sig", "replace").strip():
        return root
    try:
        names = files.load(os.path.join(os.path.dirname(os.path.dirname(project)), "projects.json")).get("projects")
    except OSError:
        return ""  # older clients write neither
    known = names.items() if isinstance(names, dict) else ()
    return next((root for root, name in known if os.path.basename(project) in (name, gemini_hash(root))), "")


def gemini_hash(root: str) -> str:
    return sha256(root.encode(errors="replace")).hexdigest()


def _copilot_logs(state: str, warnings: list[str]) -> list[LogFile]:
    """Return each log, and each subagent in one as a transcript of its own, at the path `LOG#ID`."""
    logs: list[LogFile] = []
    for entry in files.entries(state, warnings):
        inside = os.path.join(entry.path, "events.jsonl")
        if entry.name.endswith(".jsonl"):
            logs += files.log_file("copilot", entry.path, entry.name.removesuffix(".jsonl"), warnings)
        elif os.path.lexists(inside):
            logs += files.log_file("copilot", inside, entry.name, warnings)
    subagents: dict[str, LogFile] = {}
    # A fork repeats its origin's subagents, so the log that began first has them.
    with_subagents = [(_start(log), log, found) for log in logs if (found := list(_subagents(log)))]
    for _, log, found in sorted(with_subagents):
        for agent in found:
            short_id = agent if agent.startswith(("call_", "toolu_")) else ""
            subagents.setdefault(agent, log._replace(path=f"{log.path}#{agent}", id=agent, short_id=short_id))
    return [*logs, *subagents.values()]


def _start(log: LogFile) -> bytes:
    found = re.search(rb'"startTime":\s*"([^"]*)', files.opening(log.path, 4096))
    return found[1] if found else b""


def _subagents(log: LogFile) -> Iterator[str]:
    try:
        with open(log.path, "rb") as file:
            while lines := file.read(1 << 20) + file.readline(1 << 20):
                at = lines.find(_STARTED)
                while at >= 0:
                    line = lines[lines.rfind(b"\n", 0, at) + 1 : (lines.find(b"\n", at) + 1) or None]
                    named = re.search(rb'"agentId":\s*"([\w.-]+)"', line)
                    if named := named or re.search(rb'"toolCallId":\s*"([\w.-]+)"', line):
                        yield named[1].decode()
                    at = lines.find(_STARTED, at + 1)
    except OSError:
        return  # reported when the log is read for itself


def _cursor_chats(projects: str, warnings: list[str]) -> list[LogFile]:
    """Return one file for each id. Subagents' files are passed over: nobody types in them."""
    found: dict[tuple[str, str], LogFile] = {}
    for project in files.entries(projects, warnings):
        below = project.path if project.name == _TRANSCRIPTS else os.path.join(project.path, _TRANSCRIPTS)
        top = files.entries(below, warnings)
        for entry in top + [inner for folder in top for inner in files.entries(folder.path, warnings)]:
            session, extension = os.path.splitext(entry.name)
            if extension == ".jsonl" or (extension == ".txt" and (project.name, session) not in found):
                found.update(
                    ((project.name, session), file) for file in files.log_file("cursor", entry.path, session, warnings)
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
    elsewhere = (new for new in alike if new.size >= len(said) and cursor_project(new.path) != cursor_project(old.path))
    # Of two files that differ only in their last error, one must stay.
    others = (new for new in elsewhere if (new.size, new.path) > (old.size, old.path) or not _ends_in_error(new))
    return bool(said) and any(files.opening(new.path, len(said)) == said for new in others)


def _ends_in_error(file: LogFile) -> bool:
    with suppress(OSError), open(file.path, "rb") as lines:  # its reader names a file that cannot be read
        lines.seek(max(file.size - _LINE_BYTES, 0))
        last = lines.read(_LINE_BYTES).rstrip().rpartition(b"\n")[2]
        return b'"turn_ended"' in last and b'"error"' in last
    return False


def cursor_project(path: str) -> str:
    """Return the name of a chat's workspace; "" for a chat that was started outside any."""
    above, name = os.path.split(path.rpartition(os.sep + _TRANSCRIPTS + os.sep)[0])
    return "" if name == "projects" != os.path.basename(above) else name


def slug(path: str) -> str:
    r"""Spell a folder as Cursor names its project, whatever the case.

    >>> slug("/home/dev/web.app"), slug("C:\\Users\\dev")
    ('home-dev-web-app', 'c-users-dev')
    """
    return re.sub(r"[\W_]+", "-", path).strip("-").lower()


@lru_cache(maxsize=256)
def cursor_folder(project: str) -> str:
    """A project's name cannot be turned back into a path, so follow the folders whose names fit it."""
    drive = re.match(r"([A-Za-z])-", project) if os.name == "nt" else None
    return next(_fitting(f"{drive[1]}:\\" if drive else os.sep, slug(project)), "") if project else ""


def _fitting(folder: str, wanted: str) -> Iterator[str]:
    if slug(folder) == wanted:
        yield folder
        return
    for entry in files.entries(folder, []):
        if slug(entry.name) and (wanted + "-").startswith(slug(entry.path) + "-") and os.path.isdir(entry.path):
            yield from _fitting(entry.path, wanted)

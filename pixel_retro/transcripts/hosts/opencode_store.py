"""OpenCode's three stores (a tree of JSON files, the tables of 1.x, those of 2.x), as one stream of messages.

Turn 1 is the session; its nth message is turn 2n, and that message's results are turn 2n + 1. So a ref stays
the same while rows are added or completed.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from lib.jsonl import Damage, Record
from pixel_retro.transcripts.events import LogFile
from pixel_retro.transcripts.hosts import files

if TYPE_CHECKING:
    from sqlite3 import Connection

AGENT = "opencode"
_BYTES_PER_MESSAGE = 8000  # a guess, for sharing out the work


class _Layout(NamedTuple):
    """Three tables, and the query that reads one session from each."""

    sessions: str
    messages: str
    parts: str
    header: str  # its parent, its origin, its folder, its client's version, its start
    own_messages: str
    own_parts: str


_LAYOUTS = (  # newest first: an upgrade leaves a copy in the older one, which then goes stale
    _Layout(
        "session_v2",
        "session_message",
        "session_part",
        "SELECT parent_id, fork_session_id, directory, version, time_created FROM session_v2 WHERE id = ?",
        "SELECT id, type, data FROM session_message WHERE session_id = ? ORDER BY seq",
        "SELECT data FROM session_part WHERE message_id = ? ORDER BY ordinal",
    ),
    _Layout(
        "session",
        "message",
        "part",
        "SELECT parent_id, NULL, directory, version, time_created FROM session WHERE id = ?",
        "SELECT id, NULL, data FROM message WHERE session_id = ? ORDER BY time_created, id",
        "SELECT data FROM part WHERE message_id = ? ORDER BY id",
    ),
)
_OPTIONAL = "session_part"  # 2.x usually keeps a message's parts inside it
_TABLES = frozenset(table for layout in _LAYOUTS for table in layout[:3]) | {"project"}  # others hold credentials


def sessions_under(place: str, warnings: list[str]) -> list[LogFile]:
    """Return each session of a data folder, or of one database, from the newest store that has it."""
    beside = [entry.path for entry in files.entries(place, warnings) if entry.name.endswith(".db")]
    found: dict[str, LogFile] = {}
    for path in [place] if os.path.isfile(place) else filter(os.path.isfile, beside):
        try:
            for file in _in_database(path):
                if file.id not in found or found[file.id].mtime < file.mtime:
                    found[file.id] = file
        except OSError as error:
            if path == place or os.path.basename(path).startswith(AGENT):  # any other may be a plugin's
                warnings.append(files.not_read(path, error))
                found[path] = LogFile(AGENT, path, os.path.basename(path))  # coverage counts it as unreadable
    storage = os.path.join(place, "storage")
    for project in files.entries(os.path.join(storage, "session"), warnings):
        for entry in files.entries(project.path, warnings):
            session, extension = os.path.splitext(entry.name)
            if extension == ".json" and session not in found:
                found.update((session, file) for file in _in_tree(storage, entry.path, session, warnings))
    return [file._replace(short_id=file.id) for file in found.values()]  # ids start with a time: prefixes collide


def _in_tree(storage: str, path: str, session: str, warnings: list[str]) -> Iterator[LogFile]:
    messages = os.path.join(storage, "message", session)
    for file in files.log_file(AGENT, path, session, warnings):
        count = len(files.entries(messages, warnings))
        mtime = max(file.mtime, os.path.getmtime(messages)) if count else file.mtime
        yield file._replace(size=count * _BYTES_PER_MESSAGE, mtime=mtime)


def _layouts(connection: Connection) -> list[_Layout]:
    tables = files.tables_of(connection)
    found = [layout for layout in _LAYOUTS if layout.sessions in tables]
    if not found:
        raise OSError("a database of an unknown layout (no table of sessions)")
    absent = _OPTIONAL not in tables
    return [one._replace(parts="", own_parts="") if absent and one.parts == _OPTIONAL else one for one in found]


def _in_database(path: str) -> Iterator[LogFile]:
    # A session's own time can lag behind its rows. This reads an index and one row.
    newest = "(SELECT time_updated FROM {0} WHERE rowid = (SELECT max(rowid) FROM {0} WHERE session_id = s.id))"
    seen: set[str] = set()
    with files.database(path, _TABLES) as connection:
        for layout in _layouts(connection):
            for query in filter(None, (layout.header, layout.own_messages, layout.own_parts)):
                connection.execute(query, ("",))  # a changed column is named once, and not for each session
            rows = connection.execute(
                f"SELECT id, (SELECT count(*) FROM {layout.messages} WHERE session_id = s.id), time_updated, "
                f"{newest.format(layout.messages)}, {newest.format(layout.parts) if layout.parts else 0} "
                f"FROM {layout.sessions} AS s"
            )
            for session, count, *times in rows:
                if session not in seen:
                    seen.add(session)
                    changed = max((time for time in times if isinstance(time, (int, float))), default=0) / 1000
                    yield LogFile(AGENT, f"{path}#{session}", str(session), count * _BYTES_PER_MESSAGE, changed)


def records(file: LogFile, damage: Damage) -> Iterator[tuple[int, Record]]:
    """Yield the session (role `session`), then each message with its `role` and `parts`. Never raises."""
    path = file.path.removesuffix("#" + file.id)
    in_tree = path == file.path and path.endswith(".json")
    try:
        for turn, record in _from_tree(file, damage) if in_tree else _from_database(path, file.id, damage):
            damage.lines = turn + 1
            yield turn, record
    except OSError as error:
        where = f"not read past turn {damage.lines}" if damage.lines else "not read"
        damage.unreadable = f"{where}: {files.cause(error)}"


def _from_database(path: str, session: str, damage: Damage) -> Iterator[tuple[int, Record]]:
    if path == damage.path:  # it stands for a whole database, whose sessions could not be listed
        list(_in_database(path))
    with files.database(path, _TABLES) as connection:
        for layout in _layouts(connection):
            if row := connection.execute(layout.header, (session,)).fetchone():
                header = dict(zip(("parentID", "origin", "directory", "version"), row))
                header["checkout"] = _checkout(connection, layout, session)
                yield 1, {**header, "role": "session", "time": {"created": row[-1]}}
                yield from _rows(connection, layout, session, damage)
                return
    raise OSError("the database changed while it was read; try again")


def _checkout(connection: Connection, layout: _Layout, session: str) -> object:
    """Return the folder of a session's project, which a checkout and its worktrees share."""
    if "project" not in files.tables_of(connection):
        return None
    query = f"SELECT worktree FROM project WHERE id = (SELECT project_id FROM {layout.sessions} WHERE id = ?)"
    return next(connection.execute(query, (session,)), (None,))[0]


def _rows(connection: Connection, layout: _Layout, session: str, damage: Damage) -> Iterator[tuple[int, Record]]:
    for number, (message_id, role, data) in enumerate(connection.execute(layout.own_messages, (session,)), 1):
        turn = 2 * number
        for message in _decoded(data, turn, damage):
            stored = connection.execute(layout.own_parts, (message_id,)) if layout.parts else ()
            apart = [part for (data,) in stored for part in _decoded(data, turn, damage)]
            yield turn, {"role": role, **message, "parts": apart or message.get("content") or []}


def _decoded(data: str, turn: int, damage: Damage) -> list[Record]:
    try:
        found = json.loads(data, strict=False)
    except (ValueError, TypeError, RecursionError):
        found = None
    if isinstance(found, dict):
        return [found]
    damage.skip(turn, "a row is not a JSON object")
    return []


def _from_tree(file: LogFile, damage: Damage) -> Iterator[tuple[int, Record]]:
    storage = os.path.dirname(os.path.dirname(os.path.dirname(file.path)))
    project = os.path.join(storage, "project", os.path.basename(os.path.dirname(file.path)) + ".json")
    checkout = None
    with suppress(OSError):  # without it, the session's own folder stands for its repository
        checkout = files.load(project).get("worktree")
    yield 1, {**files.load(file.path), "role": "session", "checkout": checkout}
    problems: list[str] = []
    ordered: list[tuple[float, str, Record]] = []
    time = 0.0  # a damaged message keeps its place, so that the refs after it hold
    for name, message in _objects(os.path.join(storage, "message", file.id), problems.append):
        created = message["time"].get("created") if isinstance(message.get("time"), dict) else None
        time = created if isinstance(created, (int, float)) else time
        ordered.append((time, name, message))
    for number, (_, name, message) in enumerate(sorted(ordered, key=lambda one: one[:2]), 1):
        parts = [part for _, part in _objects(os.path.join(storage, "part", name), problems.append) if part]
        while problems:
            damage.skip(2 * number, problems.pop(0))
        if message:
            yield 2 * number, {**message, "parts": parts}
    if problems:
        raise OSError(problems[0])


def _objects(folder: str, report: Callable[[str], None]) -> Iterator[tuple[str, Record]]:
    """Yield (id, object) for each file of a folder; the object of a damaged file is empty."""
    unlisted: list[str] = []
    for entry in files.entries(folder, unlisted):
        if entry.name.endswith(".json"):
            try:
                found = files.load(entry.path)
            except OSError as error:
                report(files.not_read(entry.path, error))
                found = {}
            yield entry.name.removesuffix(".json"), found
    for problem in unlisted:
        report(problem)

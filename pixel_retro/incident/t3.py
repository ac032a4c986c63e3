"""T3 Code's storage for one thread: read-only, bounded, and never blamed where it cannot be read."""

from __future__ import annotations

import glob
import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from lib import Refused, store
from pixel_retro.incident.model import FAILED, NOTE, PASSED, SKIPPED, WARNING, Check, Log, check
from pixel_retro.transcripts.hosts import files

MAX_LOG_BYTES = 8 << 20  # of each end of a provider log
MAX_ROWS = 200
MAX_ROW_CHARS = 200_000
QUERY_SECONDS = 10
DATABASES = ("statev2.sqlite", "state.sqlite")  # newest first; an upgrade may leave the older one behind
FAILURE_MARKERS = (
    "The provider stream exited before Pixir received a final answer.",
    "Provider stream process exited.",
)
_SESSION = re.compile(r"20\d{6}T\d{6}-[a-z0-9]+")
_CWD = re.compile(r'(\\?)"cwd\\*"\s*:\s*\\*"(.{1,4096}?)\1"')
_CHUNK = re.compile(r'"sessionUpdate\\*"\s*:\s*\\*"agent_message_chunk')
_TEXT = re.compile(r'(\\?)"text\\*"\s*:\s*\\*"(.*?)(?<!\\)\1"')
_TURN_END = re.compile(r'"type\\*"\s*:\s*\\*"turn\.completed')
_TURN_WORK = re.compile(r"turn\.started|session/prompt|agent_message_chunk|tool_call")
# (table, its messages, its last turn's state), newest layout first. An upgrade leaves the older tables, frozen.
_LAYOUTS = (
    (
        "orchestration_v2_projection_messages",
        "role, substr(json_extract(payload_json, '$.text'), 1, ?), streaming",
        "status FROM orchestration_v2_projection_runs",
    ),
    ("projection_thread_messages", "role, substr(text, 1, ?), is_streaming", "state FROM projection_turns"),
)


@dataclass
class Thread:
    """What was read of a thread. A `*_problem` says why that layer was not checked."""

    id: str
    folder: str
    searched: Sequence[str]
    sessions: list[str] = field(default_factory=list)  # the first is the thread's own
    cwd: str = ""
    last_turn_chunks: int = 0
    streamed: str = ""
    log_problem: str = ""
    rows: list[tuple[str, str, bool]] = field(default_factory=list)  # (role, text, streaming), newest first
    turn_state: str = ""
    rows_problem: str = ""  # of the newest tables; `rows` may then come from older ones
    rows_from: str = ""

    @property
    def log_path(self) -> str:
        paths = [
            os.path.join(self.folder, "logs", "provider", name) for name in (f"events.{self.id}.log", f"{self.id}.log")
        ]
        return next(filter(os.path.lexists, paths), paths[-1])

    @property
    def databases(self) -> list[str]:
        paths = [os.path.join(self.folder, name) for name in DATABASES]
        return list(filter(os.path.lexists, paths)) or paths[-1:]

    @property
    def database(self) -> str:
        return self.rows_from or self.databases[0]


def data_folders(homes: Sequence[str], chosen: str) -> list[str]:
    if chosen:
        return [chosen, *filter(os.path.isdir, [os.path.join(chosen, "userdata")])]
    folders = []
    for home in homes:
        support = os.path.join(home, "Library", "Application Support")
        apps = sorted(glob.glob(os.path.join(glob.escape(support), "*[tT]3*"))) or [os.path.join(support, "t3code")]
        folders += [os.path.join(home, name, "userdata") for name in (".t3-pixir", ".t3")]
        folders += [folder for app in apps for folder in (app, os.path.join(app, "userdata"))]
    return folders


def read_thread(thread_id: str, folders: Sequence[str]) -> Thread:
    candidates = [Thread(thread_id, folder, folders) for folder in folders]
    with_log = [thread for thread in candidates if os.path.lexists(thread.log_path)]
    tried = with_log[:1] or [thread for thread in candidates if os.path.lexists(thread.database)] or candidates[:1]
    for thread in tried:
        try:
            _read_provider_log(thread)
        except OSError as error:
            thread.log_problem = files.cause(error)
        for path in thread.databases:
            try:
                _read_rows(thread, path)
            except OSError as error:
                thread.rows_problem = thread.rows_problem or files.cause(error)
            if thread.rows:
                thread.rows_from = path
                break
    return next((thread for thread in tried if thread.rows), tried[0])


def _require_file(path: str) -> None:
    if os.path.lexists(path) and (os.path.islink(path) or not os.path.isfile(path)):
        raise OSError(0, "a link, or not a regular file")
    os.stat(path)


def _read_provider_log(thread: Thread) -> None:
    _require_file(thread.log_path)
    with open(thread.log_path, "rb") as file:
        head = tail = file.read(MAX_LOG_BYTES).decode(errors="replace")
        if (size := file.seek(0, os.SEEK_END)) > MAX_LOG_BYTES:
            file.seek(size - MAX_LOG_BYTES)
            tail = file.read(MAX_LOG_BYTES).decode(errors="replace")
    thread.sessions = list(dict.fromkeys(_SESSION.findall(head + "\n" + tail)))
    thread.cwd = _unescape(cwd) if (cwd := _CWD.search(head)) else ""
    if not re.search(r"(?:NTIVE|CANON): ", tail):
        raise OSError(0, "no line in a known format")
    turn_ended = False
    texts = []
    for line in tail.split("\n"):
        if _TURN_END.search(line):
            thread.last_turn_chunks *= not turn_ended
            turn_ended = True
        elif _TURN_WORK.search(line):
            thread.last_turn_chunks *= not turn_ended
            turn_ended = False
            if _CHUNK.search(line):
                text = _unescape(found) if (found := _TEXT.search(line)) else ""
                texts.append(text)
                thread.last_turn_chunks += text.strip() not in FAILURE_MARKERS
    thread.streamed = "".join(texts)


def _unescape(found: re.Match[str]) -> str:
    """Decode a JSON string once, or twice where its object was itself inside a string."""
    value = found[2]
    try:
        for _ in range(2 if found[1] else 1):
            value = json.loads(f'"{value}"')
    except ValueError:
        return found[2]
    return value


def _read_rows(thread: Thread, path: str) -> None:
    _require_file(path)
    with files.database(path, [name for layout in _LAYOUTS for name in (layout[0], layout[2].split()[-1])]) as database:
        deadline = time.monotonic() + QUERY_SECONDS
        database.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
        tables = files.tables_of(database)
        for table, columns, state in [layout for layout in _LAYOUTS if layout[0] in tables] or _LAYOUTS[-1:]:
            newest = f"SELECT {columns} FROM {table} WHERE thread_id = ? ORDER BY created_at DESC, rowid DESC LIMIT ?"
            rows = database.execute(newest, (MAX_ROW_CHARS, thread.id, MAX_ROWS))
            thread.rows = [(str(role), str(text or ""), bool(streaming)) for role, text, streaming in rows]
            if state.split()[-1] in tables:
                last = f"SELECT {state} WHERE thread_id = ? ORDER BY requested_at DESC, rowid DESC LIMIT 1"
                thread.turn_state = "".join(str(value) for (value,) in database.execute(last, (thread.id,)))
            if thread.rows:
                return
            if os.path.basename(path) == DATABASES[0]:  # its layout is known only from T3's source
                thread.rows_problem = "no message of this thread in the newest tables"


def configured_binary(folder: str) -> tuple[str, list[Check]]:
    """Return the program that T3's settings name for Pixir, if they do."""
    path = os.path.join(folder, "settings.json")
    if not os.path.lexists(path):
        return "", []
    try:
        _require_file(path)
        return os.path.expanduser(next(_binary_paths(store.read_json(path), False), "")), []
    except (OSError, Refused, RecursionError, ValueError) as error:
        return "", [check("binary", SKIPPED, "not_checked", path=path, why=str(error).removeprefix(f"{path}:"))]


def _binary_paths(settings: object, for_pixir: bool) -> Iterator[str]:
    if isinstance(settings, list):
        for item in settings:
            yield from _binary_paths(item, for_pixir)
    elif isinstance(settings, dict):
        for_pixir = for_pixir or "pixir" in settings.values()
        for key, value in settings.items():
            named = for_pixir or "pixir" in key.lower()
            if named and key.lower().endswith("binarypath") and isinstance(value, str) and value.strip():
                yield value.strip()
            yield from _binary_paths(value, named)


def compare(thread: Thread, log: Log, symptom: bool) -> tuple[str | None, list[Check]]:
    """Follow the last answer from the log to the screen. Return the first layer that lacks it, and the checks."""
    if thread.sessions and log.file.id not in thread.sessions:
        return None, [check("t3_thread", WARNING, "other_session", "workspace", session=thread.sessions[0])]
    if thread.log_problem and not thread.rows:
        why = "; ".join(dict.fromkeys(filter(None, (thread.log_problem, thread.rows_problem))))
        return None, [check("t3_thread", SKIPPED, "no_thread", folders=", ".join(thread.searched), why=why)]
    answer = _squeeze(log.answer)
    if not answer:
        return "log", [check("t3_thread", NOTE, "log_lacks_answer")]
    rows = _rows_check(thread, answer)
    if thread.log_problem:
        chunks = check("t3_provider_log", SKIPPED, "not_checked", path=thread.log_path, why=thread.log_problem)
    elif thread.last_turn_chunks or answer in _squeeze(thread.streamed):
        chunks = check("t3_provider_log", PASSED, "chunks_found")
    elif rows.status == PASSED or not thread.streamed:  # it did get through, or this T3 logs no text at all
        chunks = check("t3_provider_log", NOTE, "chunks_unlogged")
    else:
        chunks = check("t3_provider_log", FAILED, "chunks_missing", "t3")
    for layer, one in (("provider_log", chunks), ("projection", rows)):
        if one.cause:
            return layer, [chunks, rows]
    if rows.status == SKIPPED:
        return None, [chunks, rows]
    screen = check("t3_screen", SKIPPED, "screen_left", "screen" if symptom else "")
    return "screen" if symptom else None, [chunks, rows, screen]


def _rows_check(thread: Thread, answer: str) -> Check:
    name = "t3_projection"
    roles = [role for role, _, _ in thread.rows]
    last_turn = thread.rows[: roles.index("user")] if "user" in roles else thread.rows
    rows = [(_squeeze(text), streaming) for role, text, streaming in last_turn if role == "assistant" and text.strip()]
    state = thread.turn_state or "?"
    stored = answer in "".join(text for text, _ in reversed(rows))
    if thread.rows_problem and not (stored and not rows[0][1]):  # an older database can clear T3, but not blame it
        return check(name, SKIPPED, "not_checked", path=thread.databases[0], why=thread.rows_problem)
    if stored:
        if rows[0][1]:
            return check(name, FAILED, "row_streaming", "t3", state=state)
        return check(name, PASSED, "row_found")
    if not rows:
        return check(name, FAILED, "row_missing", "t3", state=state)
    only_markers = all(text in map(_squeeze, FAILURE_MARKERS) for text, _ in rows)
    return check(name, FAILED, "row_is_marker" if only_markers else "row_differs", "t3", state=state)


def _squeeze(text: str) -> str:
    return "".join(text.split())

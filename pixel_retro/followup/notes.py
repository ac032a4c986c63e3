"""Retro notes: what was tried, what worked, what failed and what is next. One JSON object a line, in `notes.jsonl`."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from typing import Any

from lib import Refused, redact, store
from lib.window import DAY, iso, parse_iso
from pixel_retro.followup import typed_text
from pixel_retro.followup.experiments.files import check_version
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.scope import Scope

FORMAT = "pixel-retro note"
VERSION = 1
FIELDS = ("tried", "worked", "failed", "next")
MAX_NOTE_CHARS = 20_000
RECENT_DAYS = 30
_OPTIONAL = ("session", "created_at")
_SHAPE = '{"tried": "…", "worked": "…", "failed": "…", "next": "…"}'
Note = dict[str, Any]


def path_in(state: str) -> str:
    return os.path.join(state, "notes.jsonl")


def from_input(given: Any, source: str, scope: Scope) -> Note:
    """Turn what the user wrote into a masked note."""
    try:
        if not isinstance(given, dict):
            raise ValueError(f"expected one object such as {_SHAPE}")
        if len(json.dumps(given, ensure_ascii=False)) > MAX_NOTE_CHARS:
            raise ValueError(f"longer than the limit of {MAX_NOTE_CHARS} characters for a note")
        whole = json.dumps(given, ensure_ascii=False).replace("\\n", "\n")
        known = {*typed_text.recent_secrets(scope).found_in(whole), *redact.secrets_in(whole)}
        texts = {_masked(key, known).lower(): _text(key, value, known) for key, value in given.items()}
        if len(texts) < len(given):
            raise ValueError("a field is given twice")
        if not texts.get("tried"):
            raise ValueError(f"`tried` is missing or empty; a note is {_SHAPE}")
        created = _time(texts["created_at"]) if texts.get("created_at") else int(scope.now)
    except (ValueError, RecursionError) as error:
        raise Refused(f"{source}: {error}; nothing was written") from None
    return {
        "created_at": iso(created),
        "session": texts.get("session"),
        "repo": _masked(scope.repo or repos.root_of(scope.cwd)),
        **{name: texts.get(name) for name in FIELDS},
        "other": {key: text for key, text in texts.items() if key not in (*FIELDS, *_OPTIONAL)},
    }


def _text(key: str, value: object, known: set[str]) -> str | None:
    """A list of texts becomes lines."""
    parts: list[Any] = value if isinstance(value, list) else [] if value is None else [value]
    if not all(isinstance(part, str) for part in parts):
        if key.strip().lower() in FIELDS:
            raise ValueError(f"`{key}` is not text, a list of texts or null")
        parts = [json.dumps(value, ensure_ascii=False)]
    return _masked("\n".join(parts), known) or None


def _masked(text: str, known: Iterable[str] = ()) -> str:
    return redact.printable(redact.mask(text, known)).strip()


def _time(text: object) -> float:
    try:
        return parse_iso(str(text))
    except ValueError:
        raise ValueError("created_at is not a time such as 2026-03-01T14:00:00Z") from None


def read(state: str) -> tuple[list[Note], list[str]]:
    """Return the notes, oldest first, and a line that names the first damage, if there is any."""
    path = path_in(state)
    try:
        lines = store.read_text(path).split("\n") if store.exists(path) else []
    except Refused as why:
        return [], [str(why)]
    notes, damaged = [], []
    for number, line in enumerate(lines, 1):
        try:
            notes += [_note(line)] if line.strip() else []
        except (ValueError, RecursionError) as error:
            why_not = "not valid JSON" if isinstance(error, (json.JSONDecodeError, RecursionError)) else error
            damaged.append(f"{path}:{number}: {why_not}; the file was left untouched: repair or remove that line")
    if len(damaged) > 1:
        damaged = [f"{damaged[0]} and {len(damaged) - 1} more"]
    return sorted(notes, key=time_of), damaged


def _note(line: str) -> Note:
    record = json.loads(line)
    check_version(record, FORMAT, VERSION)
    note: Note = {name: record.get(name) for name in ("created_at", "session", "repo", *FIELDS)}
    if not all(value is None or isinstance(value, str) for value in note.values()):
        raise ValueError("a field is not text")
    return {**note, "created_at": iso(time_of(note)), "other": record.get("other", {})}


def time_of(note: Note) -> float:
    return _time(note["created_at"])


def recent(notes: list[Note], now: float) -> int:
    """Count the notes of the last 30 days."""
    return sum(now - RECENT_DAYS * DAY <= time_of(note) <= now for note in notes)


def append(state: str, note: Note) -> list[Note]:
    """Save a note, and return them all."""
    path = path_in(state)
    with store.locked(path):
        notes, damaged = read(state)
        if damaged:
            raise Refused(f"{damaged[0]}, then save the note again")
        earlier = store.read_text(path).rstrip() if notes else ""
        line = json.dumps({"format": FORMAT, "version": VERSION, **note}, ensure_ascii=False)
        store.replace(path, f"{earlier}\n{line}\n".lstrip())
    return [*notes, note]

"""Open another program's folders, JSON files and databases without changing them. What cannot be read is named."""

from __future__ import annotations

import json
import os
import stat
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from lib import jsonl
from lib.jsonl import Record
from pixel_retro.transcripts.events import LogFile

if TYPE_CHECKING:
    from sqlite3 import Connection

LOCK_WAIT_SECONDS = 1.0
_WAL_MODE = slice(18, 20), b"\2\2"  # in the file's header


def entries(folder: str, warnings: list[str]) -> list[os.DirEntry[str]]:
    """Return a folder's entries by name; none if there is no such folder."""
    try:
        with os.scandir(folder) as found:
            return sorted(found, key=lambda entry: entry.name)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        warnings.append(not_read(folder, error))
        return []


def log_file(agent: str, path: str, file_id: str, warnings: list[str]) -> Iterator[LogFile]:
    """Yield the transcript at a path, or warn of why it is not one."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise OSError("not a regular file")
    except OSError as error:
        warnings.append(not_read(path, error))
    else:
        yield LogFile(agent, path, file_id, status.st_size, status.st_mtime)


def opening(path: str, size: int) -> bytes:
    """Return a file's first bytes; none if it cannot be opened, which its reader will report."""
    try:
        with open(path, "rb") as file:
            return file.read(size)
    except OSError:
        return b""


def load(path: str) -> Record:
    """Return the object in a JSON file. Raises OSError with the cause."""
    if os.path.getsize(path) > jsonl.MAX_LINE_BYTES:
        raise OSError(f"larger than the limit of {jsonl.MAX_LINE_BYTES >> 20} MiB")
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        try:
            found = json.load(file, strict=False)
        except (ValueError, RecursionError):
            raise OSError("not JSON (cut short?)") from None
    if not isinstance(found, dict):
        raise OSError("not a JSON object")
    return found


def cause(error: OSError) -> str:
    return error.strerror or str(error)


def not_read(path: str, error: OSError) -> str:
    return f"{path}: not read: {cause(error)}"


@contextmanager
def database(path: str, tables: Collection[str]) -> Iterator[Connection]:
    """Lend a connection that can select from `tables` alone. Any fault becomes an OSError that names its cause."""
    try:
        import sqlite3
    except ImportError:
        raise OSError("this Python was built without sqlite3") from None

    def authorise(action: int, table: str | None, *_: str | None) -> int:
        barred = action == sqlite3.SQLITE_READ and table != "sqlite_master" and table not in tables
        return sqlite3.SQLITE_DENY if barred else sqlite3.SQLITE_OK

    try:
        with closing(_connect(path)) as connection:
            connection.text_factory = lambda raw: raw.decode(errors="replace")
            connection.set_authorizer(authorise)
            yield connection
    except sqlite3.Error as error:
        raise OSError(_plain(str(error))) from None


def tables_of(connection: Connection) -> set[str]:
    return {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def _connect(path: str) -> Connection:
    import sqlite3

    def connect(options: str) -> Connection:
        connection = sqlite3.connect(f"{Path(real).as_uri()}?mode=ro{options}", LOCK_WAIT_SECONDS, uri=True)
        try:
            connection.execute("BEGIN")  # one snapshot for all that follows
            tables_of(connection)
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    real = os.path.realpath(path)
    with open(real, "rb") as file:
        logs_ahead = file.read(20)[_WAL_MODE[0]] == _WAL_MODE[1]
    if logs_ahead and not os.path.exists(real + "-wal"):
        return connect("&immutable=1")  # no program has it open; plain read-only would leave two new files beside it
    try:
        return connect("&readonly_shm=1")
    except sqlite3.OperationalError as error:
        if "locked" in str(error):
            raise
    return connect("")  # the log's index (`-shm`) is missing or has no place for a reader, so SQLite must write it


def _plain(error: str) -> str:
    if "locked" in error:
        return "another program has locked the database; try again when it has finished"
    if error.startswith("no such"):
        return f"a database of an unknown layout ({error})"
    return f"a damaged database ({error})" if "malformed" in error or "not a database" in error else error

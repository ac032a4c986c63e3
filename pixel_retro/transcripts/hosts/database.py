"""Open another program's SQLite database without changing it, and for the named tables only."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite3 import Connection

LOCK_WAIT_SECONDS = 1.0
_WAL_MODE = slice(18, 20), b"\2\2"  # in the file's header


@contextmanager
def reading(path: str, tables: Collection[str]) -> Iterator[Connection]:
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

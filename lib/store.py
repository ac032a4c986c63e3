"""Files that people save and that scripts keep: reads that name what is wrong, locked and all-or-nothing writes."""

from __future__ import annotations

import errno
import io
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from lib import Refused

MAX_FILE_BYTES = 64 << 20
LOCK_WAIT_SECONDS = 60
WAY_OUT = "run it again outside the sandbox (ask for approval), or name a writable folder (--state for stored data)"


def read_bytes(path: str) -> bytes:
    """Return a file's content; `-` is standard input."""
    try:
        if path == "-":
            data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        else:
            with open(path, "rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise Refused(f"{path}: cannot be read: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise Refused(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    return data


def decode(data: bytes, name: str = "the file") -> str:
    r"""Decode UTF-8, with or without a byte order mark; line ends become \n.

    >>> decode(b"\xef\xbb\xbfa\r\n")
    'a\n'
    """
    try:
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise Refused(f"{name}: not UTF-8 text; save it as UTF-8 (in PowerShell: Out-File -Encoding utf8)") from None


def read_text(path: str) -> str:
    return decode(read_bytes(path), _name(path))


def _name(path: str) -> str:
    return "standard input" if path == "-" else path


def read_json(path: str) -> Any:
    """Read JSON, which an agent may have left in its Markdown fence."""
    name = _name(path)
    try:
        return json.loads(re.sub(r"(?m)^```\w* *$", "", read_text(path)))
    except json.JSONDecodeError as error:
        hints = {"/": "no comments allowed", "": "it is empty or cut short", **dict.fromkeys("]}", "a comma too many?")}
        why = hints.get(error.doc[error.pos : error.pos + 1], error.msg)
        raise Refused(f"{name}:{error.lineno}: not valid JSON ({why}, column {error.colno})") from None
    except (RecursionError, ValueError):
        raise Refused(f"{name}: not usable JSON (nested too deeply, or a number too long)") from None


@contextmanager
def locked(path: str) -> Iterator[None]:
    """Hold the lock of a stored file. The system frees it if the holder dies."""
    try:
        os.makedirs(os.path.dirname(os.path.abspath(path)), 0o700, exist_ok=True)
        handle = os.open(os.path.realpath(path) + ".lock", os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise _cannot_write(path, error) from None
    try:
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while not _try_lock(handle):
            if time.monotonic() > deadline:
                raise Refused(
                    f"{path}: another process has held its lock for {LOCK_WAIT_SECONDS} s; nothing was written"
                )
            time.sleep(0.01)
        yield
    finally:
        os.close(handle)


def _try_lock(handle: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def exists(path: str) -> bool:
    """Like os.path.exists, but a folder that cannot be entered is an error, not an empty one."""
    try:
        os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError as error:
        raise Refused(f"{path}: cannot be read: {error.strerror}") from None
    return True


def check_own(path: str, marker: bytes, what: str) -> None:
    """Refuse to write over anything but an empty file, or one that starts with our marker in its first 4 KB."""
    if exists(path) and not (os.path.isfile(path) and (not (head := read_bytes(path)[:4096]) or marker in head)):
        raise Refused(f"{path} is not {what}, and was left as it is; choose another name")


def replace_own(path: str, content: str | bytes, marker: bytes, what: str) -> None:
    check_own(path, marker, what)
    replace(path, content)


def replace(path: str, content: str | bytes, mode: int = 0o600) -> None:
    """Write a whole file, so that a reader or a crash sees the old one or the new one."""
    _write(path, content, mode, os.replace)


def create(path: str, content: str | bytes, mode: int = 0o666) -> None:
    """Write a new file, whole or not at all."""

    def claim(draft: str, target: str) -> None:
        os.close(os.open(target, os.O_CREAT | os.O_EXCL))
        os.replace(draft, target)

    _write(path, content, mode, claim)


def _write(path: str, content: str | bytes, mode: int, put_in_place: Callable[[str, str], None]) -> None:
    target = os.path.realpath(path)
    draft = f"{target}.{os.getpid()}.tmp"
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        put_in_place(draft, target)
    except OSError as error:
        raise _cannot_write(path, error) from None
    finally:
        with suppress(OSError):  # gone already, unless the write failed
            os.unlink(draft)


def _cannot_write(path: str, error: OSError) -> Refused:
    way_out = "" if error.errno in (errno.ENOSPC, errno.EFBIG, errno.ENOENT) else f": {WAY_OUT}"
    return Refused(f"cannot write {path} ({error.strerror}); nothing was changed{way_out}")

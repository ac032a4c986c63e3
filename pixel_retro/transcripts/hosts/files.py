"""Listing and loading for the hosts that find their own transcripts. What cannot be read is named."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator

from lib import jsonl
from lib.jsonl import Record
from pixel_retro.transcripts.events import LogFile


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
        if not os.path.isfile(path):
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

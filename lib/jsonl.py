"""Stream a JSON Lines file, plain or zstd, naming every line that cannot be read."""

from __future__ import annotations

import importlib
import io
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

Record = dict[str, Any]
Skim = Callable[[bytes], bool]  # given a raw line, says whether it is dealt with and need not be decoded

MAX_LINE_BYTES = 64 << 20  # a line of pasted images reaches about 30 MB
MAX_DEPTH = 200
MAX_PLACES = 20
_BUFFER_BYTES = 1 << 18
_WHOLE_FILE_BYTES = 4 << 20  # up to this, one read and a split in memory is a third faster
_scan = json.JSONDecoder().scan_once  # type: ignore[attr-defined]  # json.loads, less its per-call overhead
_lenient = json.JSONDecoder(strict=False).decode


class Damage:
    """What could not be read in one file: all of it counted, the first few located."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.lines = 0  # how many were reached
        self.count = 0
        self.places: list[tuple[int, str]] = []
        self.unreadable = ""  # why the file, or the rest of it, could not be read

    def skip(self, line: int, why: str) -> None:
        self.count += 1
        if len(self.places) < MAX_PLACES:
            self.places.append((line, why))

    def messages(self) -> list[str]:
        found = [f"{self.path}:{line}: {why}; line skipped" for line, why in self.places]
        if self.count > len(self.places):
            found.append(f"{self.path}: {self.count - len(self.places)} more lines skipped")
        if self.unreadable:
            found.append(f"{self.path}: {self.unreadable}")
        return found


def records(path: str, damage: Damage, skim: Skim | None = None) -> Iterator[tuple[int, Record]]:
    """Yield (line number, object) for each readable line. Never raises for the file's content."""
    number = 0
    try:
        with _lines(path) as lines:
            for number, line in enumerate(lines, 1):
                if skim is not None and skim(line):
                    continue
                try:
                    text = line.decode()
                    record, end = _scan(text, 0)
                    usual = type(record) is dict and text[end:] in ("\n", "", "\r\n")
                except (ValueError, StopIteration, RecursionError):
                    usual = False
                if not usual:
                    record = _decode_unusual(line, number, damage)
                    if record is None:
                        continue
                yield number, record
    except (OSError, EOFError) as error:
        where = f"not read past line {number}" if number else "not read"
        damage.unreadable = f"{where}: {getattr(error, 'strerror', None) or error}"
    damage.lines = number


def looks_whole(line: bytes) -> bool:
    """Guard for a skim: a record that was cut short, even with the next one glued on, leaves a brace open."""
    # `replace` finds a byte with memchr, which makes it several times faster than `count`.
    return line[-2:] == b"}\n" and len(line.replace(b"{", b"")) == len(line.replace(b"}", b""))


def _decode_unusual(line: bytes, number: int, damage: Damage) -> Record | None:
    if line is _TOO_LONG:
        damage.skip(number, f"longer than the limit of {MAX_LINE_BYTES >> 20} MiB")
        return None
    text = line.decode(errors="replace").strip("\ufeff \t\r\n")
    if not text:
        return None
    try:
        record = _lenient(text)
    except RecursionError:
        damage.skip(number, f"nested deeper than the limit of {MAX_DEPTH} levels")
    except ValueError:
        if "}\r{" in text:
            damage.skip(number, "records end in a bare CR; save the file with LF or CRLF line ends")
        else:
            damage.skip(number, "not JSON (cut short?)" if text[0] == "{" else "not JSON")
    else:
        if isinstance(record, dict):
            return record
        damage.skip(number, "not a JSON object")
    return None


_TOO_LONG = b"(line too long)"


@contextmanager
def _lines(path: str) -> Iterator[Iterable[bytes]]:
    if path.endswith(".zst"):
        with _open_zstd(path) as stream:
            yield _bounded(stream)
        return
    with io.FileIO(path) as file:
        size = os.fstat(file.fileno()).st_size
        if 0 < size <= min(_WHOLE_FILE_BYTES, MAX_LINE_BYTES):
            opening = file.readall()
            stream = io.BytesIO(opening)
        else:
            stream = io.BufferedReader(file, _BUFFER_BYTES)
            opening = stream.peek(2)
        if opening[:2] in (b"\xff\xfe", b"\xfe\xff"):  # what PowerShell's `>` writes
            with open(path, encoding="utf-16", errors="replace", newline="\n") as wide:
                yield (line.encode() for line in iter(partial(wide.readline, MAX_LINE_BYTES), ""))
        else:
            yield stream if size <= MAX_LINE_BYTES else _bounded(stream)


def _bounded(stream: IO[bytes]) -> Iterator[bytes]:
    for line in iter(partial(stream.readline, MAX_LINE_BYTES + 1), b""):
        if len(line) <= MAX_LINE_BYTES:
            yield line
            continue
        while line and not line.endswith(b"\n"):
            line = stream.readline(_BUFFER_BYTES)
        yield _TOO_LONG


@contextmanager
def _open_zstd(path: str) -> Iterator[IO[bytes]]:
    try:
        zstd = importlib.import_module("compression.zstd")
    except ImportError:
        with _zstd_program(path) as stream:
            yield stream
        return
    try:
        with zstd.open(path) as stream:
            yield stream
    except zstd.ZstdError as error:
        raise OSError(f"damaged zstd data ({error})") from None


@contextmanager
def _zstd_program(path: str) -> Iterator[IO[bytes]]:
    import shutil
    import subprocess

    program = shutil.which("zstd")
    if not program:
        raise OSError("compressed; install the zstd program or use Python 3.14")
    with open(path, "rb") as source:
        process = subprocess.Popen([program, "-dcq"], stdin=source, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    with process:
        assert process.stdout is not None
        yield process.stdout
    if process.returncode:
        raise OSError("damaged zstd data")

"""Stream a JSON Lines file, plain or zstd, naming every line that cannot be read."""

from __future__ import annotations

import importlib
import io
import json
import os
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Any

Record = dict[str, Any]

MAX_LINE_BYTES = 64 << 20  # a line of pasted images reaches about 30 MB
MAX_DEPTH = 200
MAX_PLACES = 20
_BUFFER_BYTES = 1 << 18
_BLANK = "\ufeff \t\r\n"
_TOO_LONG = b"(line too long)"
_decode = json.JSONDecoder(strict=False).raw_decode


@dataclass
class Damage:
    """What could not be read in one file: all of it counted, the first few located."""

    path: str
    lines: int = 0  # how many were reached
    count: int = 0
    places: list[tuple[int, str]] = field(default_factory=list)
    unreadable: str = ""  # why the file, or the rest of it, could not be read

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


def records(path: str, damage: Damage, wanted: Callable[[bytes], object] | None = None) -> Iterator[tuple[int, Record]]:
    """Yield (line number, object) for each readable line that is wanted. Never raises for the file's content."""
    number = 0
    try:
        with _lines(path) as lines:
            for number, line in enumerate(lines, 1):
                damage.lines = number
                if wanted is not None and not wanted(line):
                    continue
                text, at = line.decode("utf-8", "replace"), 0
                try:
                    while at < len(text):  # a client that dies before its line end leaves the next record glued on
                        if text[at] in _BLANK and not text.startswith("\r{", at):
                            at += 1
                            continue
                        record, at = _decode(text, at)
                        if type(record) is not dict:
                            damage.skip(number, "not a JSON object")
                            break
                        yield number, record
                except RecursionError:
                    damage.skip(number, f"nested deeper than the limit of {MAX_DEPTH} levels")
                except ValueError:
                    damage.skip(number, _why_unread(line))
    except (OSError, EOFError) as error:
        where = f"not read past line {number}" if number else "not read"
        damage.unreadable = f"{where}: {getattr(error, 'strerror', None) or error}"


def _why_unread(line: bytes) -> str:
    if line is _TOO_LONG:
        return f"longer than the limit of {MAX_LINE_BYTES >> 20} MiB"
    if b"}\r{" in line:
        return "records end in a bare CR; save the file with LF or CRLF line ends"
    return "not JSON (cut short?)" if line.lstrip(_BLANK.encode()).startswith(b"{") else "not JSON"


@contextmanager
def _lines(path: str) -> Iterator[Iterable[bytes]]:
    if path.endswith(".zst"):
        with _open_zstd(path) as stream:
            yield _bounded(stream)
        return
    with io.BufferedReader(io.FileIO(path), _BUFFER_BYTES) as file:
        if file.peek().startswith((BOM_UTF16_LE, BOM_UTF16_BE)):  # PowerShell's `>` writes it
            raise OSError("not UTF-8 text; save it as UTF-8")
        yield file if os.fstat(file.fileno()).st_size <= MAX_LINE_BYTES else _bounded(file)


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

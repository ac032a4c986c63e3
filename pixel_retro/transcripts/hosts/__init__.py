"""One reader per host, and the search for their files. A new host is one reader and one row of `table.HOSTS`."""

from __future__ import annotations

import importlib
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from pixel_retro.transcripts import secrets
from pixel_retro.transcripts.events import LogFile, TextSink, Transcript
from pixel_retro.transcripts.hosts.reader import Reader
from pixel_retro.transcripts.hosts.table import HOSTS


class _Readers(Mapping[str, type[Reader]]):
    """Imports a reader when it is first asked for, so that a host which is not in use costs no time."""

    def __getitem__(self, agent: str) -> type[Reader]:
        reader: type[Reader] = _imported(HOSTS[agent].reader)
        return reader

    def __contains__(self, agent: object) -> bool:
        return agent in HOSTS

    def __iter__(self) -> Iterator[str]:
        return iter(HOSTS)

    def __len__(self) -> int:
        return len(HOSTS)


READERS = _Readers()


@cache
def _imported(name: str) -> Any:
    module, _, attribute = name.partition(".")
    return getattr(importlib.import_module(f"pixel_retro.transcripts.hosts.{module}"), attribute)


def read(file: LogFile, thorough: bool = False, sink: TextSink | None = None, skim: bool = False) -> Transcript:
    """Read one file whole, masked, copies included. A thorough read adds the model's marks; `skim` decodes less."""
    reader = READERS[file.agent]
    return secrets.seal(reader(file, thorough, sink).read(skim), lambda listen: reader(file, sink=listen).read())


def find_files(folders: Iterable[tuple[str, str]], warnings: list[str]) -> list[LogFile]:
    """Return the transcripts under these (agent, folder) pairs, each once, sorted, with their short ids."""
    visited: set[tuple[int, int]] = set()
    kept: dict[tuple[str, str], LogFile] = {}
    for agent, folder in folders:
        if not os.path.lexists(folder):
            continue
        finder = HOSTS[agent].finder
        for file in _imported(finder)(folder, warnings) if finder else _walk(agent, folder, visited, warnings):
            key = agent, READERS[agent].twin_key(file)
            if key not in kept or _preference(file) < _preference(kept[key]):
                kept[key] = file
    return _with_short_ids(sorted(kept.values(), key=lambda file: (file.agent, file.id, file.path)))


def _preference(file: LogFile) -> tuple[bool, int, str]:
    return file.path.endswith(".zst"), -file.size, file.path


def _walk(agent: str, top: str, visited: set[tuple[int, int]], warnings: list[str]) -> Iterator[LogFile]:
    file_id = READERS[agent].file_id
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
            warnings.append(f"{folder}: not read: {error.strerror}")
            continue
        for entry in entries:
            try:
                if entry.is_dir():
                    pending.append(entry.path)
                elif found := file_id(entry.name):
                    status = entry.stat()
                    if entry.is_file():
                        yield LogFile(agent, entry.path, found, status.st_size, status.st_mtime)
                    else:
                        warnings.append(f"{entry.path}: not read: not a regular file")
            except OSError as error:
                warnings.append(f"{entry.path}: not read: {error.strerror}")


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

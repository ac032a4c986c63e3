"""One reader per host, and the search for their files. A new host is one module and one entry in READERS."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

from pixel_retro.transcripts.events import LogFile, TextSink, Transcript
from pixel_retro.transcripts.hosts import pixir_files
from pixel_retro.transcripts.hosts.claude import ClaudeReader
from pixel_retro.transcripts.hosts.codex import CodexReader
from pixel_retro.transcripts.hosts.pi import PiReader
from pixel_retro.transcripts.hosts.pixir import PixirReader
from pixel_retro.transcripts.hosts.reader import Reader

READERS: dict[str, type[Reader]] = {
    reader.agent: reader for reader in (ClaudeReader, CodexReader, PiReader, PixirReader)
}
# Hosts whose folders also hold files that must not be searched, such as copies of the project.
_OWN_WALKS = {PixirReader.agent: pixir_files.logs_under}


def read(file: LogFile, thorough: bool = False, sink: TextSink | None = None, skim: bool = False) -> Transcript:
    """Read one file whole, copies included. A thorough read adds the model's marks; `skim` decodes less."""
    return READERS[file.agent](file, thorough, sink).read(skim)


def find_files(folders: Iterable[tuple[str, str]], warnings: list[str]) -> list[LogFile]:
    """Return the transcripts under these (agent, folder) pairs, each once, sorted, with their short ids."""
    visited: set[tuple[int, int]] = set()
    kept: dict[tuple[str, str], LogFile] = {}
    for agent, folder in folders:
        own_walk = _OWN_WALKS.get(agent)
        for file in own_walk(folder, warnings) if own_walk else _walk(agent, folder, visited, warnings):
            key = agent, READERS[agent].twin_key(file)
            if key not in kept or _preference(file) < _preference(kept[key]):
                kept[key] = file
    return _with_short_ids(sorted(kept.values(), key=lambda file: (file.agent, file.id, file.path)))


def _preference(file: LogFile) -> tuple[bool, int, str]:
    return file.path.endswith(".zst"), -file.size, file.path


def _walk(agent: str, top: str, visited: set[tuple[int, int]], warnings: list[str]) -> Iterator[LogFile]:
    file_id = READERS[agent].file_id
    pending = [top] if os.path.lexists(top) else []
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
    """Abbreviate each id as far as it stays unlike its neighbours in sorted order."""
    ids = sorted({(file.agent, file.id) for file in files})
    lengths = {key: _usual_length(key[1]) for key in ids}
    for left, right in zip(ids, ids[1:]):
        if left[0] == right[0] and left[1][:8] == right[1][:8]:
            needed = len(os.path.commonprefix([left[1], right[1]])) + 1
            lengths[left], lengths[right] = max(lengths[left], needed), max(lengths[right], needed)
    return [LogFile(*file[:5], file.id[: lengths[file.agent, file.id]]) for file in files]


def _usual_length(file_id: str) -> int:
    if file_id[8:9] == "T":  # a date and time, then a few random digits
        return len(file_id)
    return 13 if file_id[13:15] == "-7" else 8  # a version 7 UUID starts with the time

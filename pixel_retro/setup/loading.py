"""Which of a folder's instruction files each host loads, as they are or after a change."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pixel_retro.setup import instructions
from pixel_retro.transcripts.hosts.table import HOSTS, Host


class Folder(NamedTuple):
    path: str  # "" for a repository that is not on this machine
    planned: Mapping[str, str] = {}  # files that a change would write, by name

    def has(self, name: str) -> bool:
        return name in self.planned or (bool(self.path) and os.path.isfile(os.path.join(self.path, name)))

    def text(self, name: str) -> str:
        if name in self.planned or not self.has(name):
            return self.planned.get(name, "")
        return instructions.read(os.path.join(self.path, name), [])

    def same(self, name: str, other: str) -> bool:
        """Whether two names are one file, as a link makes them."""
        paths = [os.path.join(self.path, each) for each in (name, other)]
        return name == other or (bool(self.path) and all(map(os.path.isfile, paths)) and os.path.samefile(*paths))

    def loaded_by(self, host: Host) -> list[str]:
        names = instructions.surely_loaded(host, self.has)
        for name in names if host.imports else ():  # the list grows as imports are found
            for imported in instructions.imports(self.text(name)):
                below = posixpath.normpath(posixpath.join(posixpath.dirname(name), imported))
                names += [below] if below not in names and self.has(below) else []
        return names

    def hidden_by(self, name: str, text: str = "") -> Iterator[tuple[Host, str]]:
        """Yield each host, with the file that it would no longer load once this new one exists."""
        after = self._replace(planned={**self.planned, name: text})
        for host in (host for host in HOSTS.values() if any(name in group for group in host.instructions)):
            kept = after.loaded_by(host)  # any file of its own stops a host reading a borrowed one
            yield from (
                (host, old) for old in host.loads(self.has) if kept and not any(self.same(old, new) for new in kept)
            )

    def past_limit(self, name: str, size: int) -> list[Host]:
        """Return the hosts that load this file, but would not read all of it at this size."""
        return [
            host for host in HOSTS.values() if 0 < host.max_instruction_bytes < size and name in self.loaded_by(host)
        ]

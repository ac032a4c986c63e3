"""One --apply or --undo at a time, and a record of what was applied. It holds no text of a change."""

from __future__ import annotations

import hashlib
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from lib import Refused, store
from pixel_retro.fixes.proposal.diffs import Patch


class Record:
    """Whether these patches are applied in this repository: a file in the state folder says so."""

    def __init__(self, patches: Sequence[Patch], root: str, state: str) -> None:
        changes = [(patch.path, patch.marked("-"), patch.marked("+")) for patch in patches]
        digest = hashlib.sha256(ascii((os.path.realpath(root), changes)).encode()).hexdigest()
        self.path = os.path.join(state, "applied", digest[:32])

    def created(self) -> list[str] | None:
        """Return the files that applying them created; None if they were not applied."""
        return store.read_text(self.path).splitlines() if os.path.isfile(self.path) else None

    def save(self, created: Sequence[str]) -> bool:
        """Return whether it could be written; a sandbox may allow the repository and not the state folder."""
        try:
            os.makedirs(os.path.dirname(self.path), 0o700, exist_ok=True)
            store.replace(self.path, "\n".join(created))
        except (OSError, Refused):
            return False
        return True

    def forget(self) -> None:
        with suppress(OSError):  # there was none, or it is read-only: a second undo then finds nothing to take out
            os.unlink(self.path)


@contextmanager
def alone_in(root: str, state: str) -> Iterator[None]:
    """Wait for other runs in this repository. Locking the folder itself leaves no file in it."""
    if sys.platform == "win32":  # where a folder cannot be locked
        with store.locked(os.path.join(state, "applying")):
            yield
        return
    import fcntl

    folder = os.open(root, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)

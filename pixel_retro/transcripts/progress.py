"""A progress line on stderr: only on a terminal, and only once a run has lasted a second."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable

QUIET_SECONDS = 1.0


class Progress:
    def __init__(self, unit: str = "transcripts", clock: Callable[[], float] = time.monotonic) -> None:
        self.unit = unit
        self.clock = clock
        self.started = clock()
        self.total = 0
        self.done = 0
        self.shown = False

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self.shown:
            self._write("")

    def expect(self, count: int) -> None:
        self.total += count

    def advance(self, count: int = 1) -> None:
        self.done += count
        if self.clock() - self.started >= QUIET_SECONDS and sys.stderr.isatty():
            self.shown = True
            self._write(f"{self.unit}: {self.done} / {self.total}")

    def _write(self, text: str) -> None:
        sys.stderr.write(f"\r\x1b[K{text}")
        sys.stderr.flush()

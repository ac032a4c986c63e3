"""Run another program: from an argument list, never through a shell, with no input and a time limit."""

from __future__ import annotations

import os
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, NamedTuple

MAX_PRINTED_BYTES = 16 << 20


class Finished(NamedTuple):
    code: int | None  # None: it could not start, ran out of time or printed too much; `stderr` says which
    stdout: str
    stderr: str


def run(
    argv: Sequence[str], seconds: float, cwd: str | None = None, env: Mapping[str, str] | None = None, feed: str = ""
) -> Finished:
    """Run a program to its end. `env` is its whole environment, and `feed` its standard input."""
    deadline = time.monotonic() + seconds
    pipe = subprocess.PIPE
    try:
        child = subprocess.Popen(argv, 0, None, pipe, pipe, pipe, cwd=cwd, env=env, start_new_session=True)
    except (OSError, ValueError) as error:
        return Finished(None, "", f"could not start: {getattr(error, 'strerror', None) or error}")
    printed = bytearray(), bytearray()

    def pump(stream: IO[bytes], kept: bytearray | None) -> None:
        with suppress(OSError), stream:  # a program need not read its input
            if kept is None:
                stream.write(feed.encode(errors="replace"))
            while kept is not None and (chunk := stream.read(1 << 16)):
                kept += chunk
                if len(kept) > MAX_PRINTED_BYTES:
                    _end(child)
                    break

    streams = zip((child.stdin, child.stdout, child.stderr), (None, *printed))
    pumps = [threading.Thread(target=pump, args=pair, daemon=True) for pair in streams]
    try:
        for thread in pumps:
            thread.start()
        for thread in pumps:
            thread.join(deadline - time.monotonic())
        if any(thread.is_alive() for thread in pumps):
            raise subprocess.TimeoutExpired(argv, seconds)
        child.wait(deadline - time.monotonic())
    except BaseException as error:
        _end(child)
        if isinstance(error, subprocess.TimeoutExpired):
            return Finished(None, "", f"no answer within {seconds:g} s")
        raise
    if max(map(len, printed)) > MAX_PRINTED_BYTES:
        return Finished(None, "", f"printed more than {MAX_PRINTED_BYTES >> 20} MB")
    return Finished(child.returncode, *(kept.decode(errors="replace") for kept in printed))


def _end(child: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):  # it ended by itself meanwhile
        if hasattr(os, "killpg"):
            os.killpg(child.pid, signal.SIGKILL)  # with its own children, which hold the pipes open
        child.kill()
    child.wait()

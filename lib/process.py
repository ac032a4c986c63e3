"""Run another program: from an argument list, never through a shell, with no input and a time limit."""

from __future__ import annotations

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple


class Finished(NamedTuple):
    code: int | None  # None: it could not start, or ran out of time; `stderr` says which
    stdout: str
    stderr: str


def run(
    argv: Sequence[str], seconds: float, cwd: str | None = None, env: Mapping[str, str] | None = None, feed: str = ""
) -> Finished:
    """Run a program to its end. `env` is its whole environment, and `feed` its standard input."""
    pipe = subprocess.PIPE
    try:
        child = subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, cwd=cwd, env=env, start_new_session=True)
    except (OSError, ValueError) as error:
        return Finished(None, "", f"could not start: {getattr(error, 'strerror', None) or error}")
    with child:
        try:
            stdout, stderr = child.communicate(feed.encode(errors="replace"), seconds)
        except subprocess.TimeoutExpired:
            _end(child)
            return Finished(None, "", f"no answer within {seconds:g} s")
        except BaseException:
            _end(child)
            raise
    return Finished(child.returncode, stdout.decode(errors="replace"), stderr.decode(errors="replace"))


def _end(child: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):  # it ended by itself meanwhile
        if hasattr(os, "killpg"):
            os.killpg(child.pid, signal.SIGKILL)  # with its own children, which hold the pipes open
        child.kill()

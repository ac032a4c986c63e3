"""What a run looks at. Built once, at the edge, from the command line, the clock and the environment."""

from __future__ import annotations

from typing import NamedTuple

from lib.window import Window


class Scope(NamedTuple):
    window: Window
    now: float
    folders: tuple[tuple[str, str], ...]  # (agent, folder) pairs to search for transcripts
    agents: tuple[str, ...]
    repo: str = ""  # a repository root, or a bare name; "" is all of them
    roots: tuple[str, ...] = ()  # more folders to search for logs kept inside repositories
    homes: tuple[str, ...] = ()  # as given to --home; empty for the user's own
    cwd: str = ""
    state: str = ""  # the folder of stored data
    lang: str = "en"
    jobs: int = 0  # 0: as many as the input is worth

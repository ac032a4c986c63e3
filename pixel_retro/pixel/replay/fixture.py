"""A throwaway repository with no remote, beside a throwaway home: the only place where pixel may write."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from lib import process
from pixel_retro.pixel.replay.recorded import NotReplayable
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.hosts.table import HOSTS

QUIET = {"PIXEL_DAEMON_AUTO_START": "0", "PIXEL_METRICS": "0", "NO_COLOR": "1"}
_INHERITED = ("PATH", "LANG", "SYSTEMROOT", "PATHEXT")
_HOMES = {
    "HOME": "",
    "USERPROFILE": "",
    **{host.config.variable: "" if host.config.below_variable else host.config.default for host in HOSTS.values()},
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
    "XDG_CACHE_HOME": ".cache",
    "APPDATA": ".config",
    "LOCALAPPDATA": ".local/share",
    "TMPDIR": "tmp",
}
_GIT = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_TERMINAL_PROMPT": "0",
    **{f"GIT_{role}_NAME": "pixel-retro" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "fixture@example.invalid" for role in ("AUTHOR", "COMMITTER")},
}
# An absolute path, a way up, a home, a URL or `host:path`: alone, in a list, or glued to an option.
_LEADS_OUT = re.compile(r"(?:^(?:-[A-Za-z]+)?|[=,])(?:[/\\~]|[\w.@-]+:\S)|(?:^(?:-[A-Za-z]+)?|[=,/\\])\.\.(?:$|[,/\\])")


class Fixture(NamedTuple):
    folder: str
    env: dict[str, str]


@contextmanager
def throwaway() -> Iterator[Fixture]:
    """Yield a repository with one commit and one changed file, and an environment that knows no other place."""
    with tempfile.TemporaryDirectory(prefix="pixel-retro-") as top:
        homes = {name: os.path.normpath(os.path.join(top, "home", below)) for name, below in _HOMES.items()}
        folder = os.path.join(top, "repo")
        for path in (folder, *homes.values()):
            os.makedirs(path, exist_ok=True)
        env = {**{name: os.environ[name] for name in _INHERITED if name in os.environ}, **homes, **_GIT, **QUIET}
        _add_line(folder)
        for step in ("init -q", "symbolic-ref HEAD refs/heads/main", "add README.md", "commit -q -m Start"):
            done = process.run(["git", *step.split()], 20, folder, env)
            if done.code != 0:
                raise NotReplayable(f"a throwaway repository could not be made (git: {done.stderr.strip()})")
        _add_line(folder)
        yield Fixture(folder, env)


def _add_line(folder: str) -> None:
    with open(os.path.join(folder, "README.md"), "a", encoding="utf-8") as file:
        file.write("A throwaway repository.\n")


def confined(args: Sequence[str], folder: str) -> tuple[str, ...]:
    """Point the paths of the recorded repository at the fixture, and refuse any argument that leads elsewhere.

    >>> confined(["commit", "/gone/shop", "--files=/gone/shop/a.py"], "/gone/shop")
    ('commit', '.', '--files=./a.py')
    """
    root = repos.checkout_of(folder) or folder
    own_path = re.compile(rf"(^|=){re.escape(root)}(?=/|$)")
    moved = tuple(own_path.sub(r"\1.", word) if root else word for word in args)
    if any(map(_LEADS_OUT.search, moved)):
        raise NotReplayable("it writes, and an argument may name a path or a remote outside a throwaway repository")
    return moved

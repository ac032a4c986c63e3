"""What a run looks at. Built once, at the edge, from the command line, the clock and the environment."""

from __future__ import annotations

import argparse
import os
import time
from collections.abc import Mapping
from typing import NamedTuple

from lib import UsageError, cli
from lib.redact import Secrets
from lib.window import Window, parse_instant, parse_window
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.hosts import pixir_files
from pixel_retro.transcripts.hosts.table import HOSTS


class Learnt:
    """The secrets that a run's scans have met. Scopes made from one another share it, so no later read forgets one."""

    secrets: Secrets | None = None  # None until the first scan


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
    jobs: int = 0  # 0: as many as the input is worth
    exclude: tuple[str, ...] = ()  # repositories left out, each spelt like `repo`
    user_home: str = ""  # the user's own, whatever --home says
    environ: Mapping[str, str] = {}  # the process's variables
    cache: str = ""  # the cache's folder; "" turns it off
    learnt: Learnt | None = None

    @property
    def host_homes(self) -> list[tuple[str, Mapping[str, str]]]:
        """Each home where hosts keep their files, with the variables that move them: none under --home."""
        return [(home, {}) for home in self.homes] or [(self.user_home, self.environ)]

    def __repr__(self) -> str:
        return f"Scope({self.window}, {self.folders})"  # the variables may hold secrets


def subcommand(commands: argparse._SubParsersAction[cli.Parser], name: str, summary: str, example: str) -> cli.Parser:
    """Add a subcommand that takes the common options, and whose help ends with an example."""
    made = commands.add_parser(
        name,
        help=summary,
        description=summary,
        epilog=f"Examples:\n  {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add_common(made, nested=True)
    return made


def add_common(to: argparse.ArgumentParser, nested: bool = False) -> None:
    """Add the options that every script takes. They are accepted before or after a subcommand."""
    group = to.add_argument_group("common options", argument_default=argparse.SUPPRESS)
    group.add_argument("--home", action="append", metavar="DIR", help="look for transcripts in this home; repeatable")
    group.add_argument("--agent", metavar="A,B", help=f"only these of {', '.join(HOSTS)}")
    group.add_argument("--repo", metavar="PATH", help="only this repository (a path, or its name)")
    group.add_argument("--lang", choices=("en", "fr"), help="default: from the locale")
    group.add_argument(
        "--jobs", type=cli.positive, metavar="N", help="worker processes; the result does not depend on it"
    )
    group.add_argument("--state", metavar="DIR", help="stored data; default $XDG_STATE_HOME/pixel-retro")
    group.add_argument("--no-cache", action="store_true", help="neither read nor write $XDG_CACHE_HOME/pixel-retro")
    group.add_argument("--now", metavar="TIME", help="run as if it were this time")
    group.add_argument("--json", action="store_true", help="print one JSON object")
    if not nested:  # a subcommand's defaults would overwrite what was typed before it
        to.set_defaults(**dict.fromkeys(("home", "agent", "repo", "lang", "jobs", "state", "no_cache", "now", "json")))


def scope_from(args: argparse.Namespace, window: str | None = None) -> Scope:
    """Resolve the common options. `window` overrides the WINDOW argument; with neither, it is all time."""
    now = time.time() if args.now is None else parse_instant(args.now, time.time())
    agents = (
        tuple(dict.fromkeys(name.strip().lower() for name in args.agent.split(","))) if args.agent else tuple(HOSTS)
    )
    if unknown := [name for name in agents if name not in HOSTS]:
        raise UsageError(f"unknown agent {unknown[0]!r}: use {', '.join(HOSTS)}")
    homes = tuple(sorted({cli.existing_folder(home, "--home") for home in args.home or ()}))
    roots = tuple(cli.existing_folder(root, "--root") for root in getattr(args, "root", None) or ())
    scope = Scope(
        window=parse_window(getattr(args, "window", "all") if window is None else window, now),
        now=now,
        folders=(),
        agents=agents,
        repo=_repo(args.repo or ""),
        roots=roots,
        homes=homes,
        cwd=os.getcwd(),
        state=_own_folder(args.state, "XDG_STATE_HOME", ".local", "state"),
        jobs=min(args.jobs or 0, 64),
        exclude=tuple(_repo(typed) for typed in getattr(args, "exclude", None) or () if typed),
        user_home=os.path.expanduser("~"),
        environ=dict(os.environ),
        cache="" if getattr(args, "no_cache", False) else _own_folder(None, "XDG_CACHE_HOME", ".cache"),
        learnt=Learnt(),
    )
    return scope._replace(folders=_folders(scope))


def with_every_agent(scope: Scope) -> Scope:
    """Return the scope as it would be without --agent."""
    every = scope._replace(agents=tuple(HOSTS))
    return every._replace(folders=_folders(every))


def _folders(scope: Scope) -> tuple[tuple[str, str], ...]:
    workspaces = dict.fromkeys([scope.cwd, repos.checkout_of(scope.cwd) or scope.cwd, *scope.roots])
    folders: list[tuple[str, str]] = []
    for agent in scope.agents:
        for home, environ in scope.host_homes:
            found = HOSTS[agent].folders(home, environ)
            folders += [(agent, os.path.abspath(os.path.expanduser(folder))) for folder in found]
        if HOSTS[agent].in_workspace:
            folders += [(agent, folder) for root in workspaces for folder in pixir_files.state_folders(root)]
    return tuple(dict.fromkeys(folders))


def _repo(typed: str) -> str:
    path = os.path.expanduser(typed)
    if not os.path.isdir(path) and "/" not in repos.tidy_path(path):
        return typed
    return repos.root_of(path if ":" in path[:3] else os.path.abspath(path))


def _own_folder(typed: str | None, variable: str, *usual: str) -> str:
    base = os.environ.get(variable) or os.path.join("~", *usual)
    return os.path.abspath(os.path.expanduser(typed or os.path.join(base, "pixel-retro")))

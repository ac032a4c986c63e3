"""The arguments that lead_time.py and adherence.py share."""

from __future__ import annotations

import argparse

from lib import cli
from lib.window import parse_instant
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.scope import scope_from as common_scope

_WITH_FLAG = [host for host in HOSTS.values() if host.folder_flag]


def add_shared(to: argparse.ArgumentParser) -> None:
    to.add_argument("window", nargs="?", metavar="WINDOW", help=f"{cli.WINDOW_HELP}; default 24h, all with --compare")
    to.add_argument("--compare", metavar="DATE", help="compare the time before this date with the time after")
    for host in _WITH_FLAG:
        purpose = f"read {host.title}'s transcripts in this folder; repeatable"
        to.add_argument(f"--{host.folder_flag}", action="append", metavar="DIR", help=purpose)
    cli.add_brief(to)


def named_folders(args: argparse.Namespace) -> list[tuple[str, str]]:
    """Return the (agent, folder) pairs that the command line names."""
    return [
        (host.name, cli.existing_folder(folder, f"--{host.folder_flag}"))
        for host in _WITH_FLAG
        for folder in getattr(args, host.folder_flag) or ()
    ]


def scope_from(args: argparse.Namespace) -> Scope:
    """Resolve the scope. A named folder stands in for its agent's usual ones, or joins those of --home."""
    default_window = "24h" if args.compare is None else "all"
    scope = common_scope(args, default_window if args.window is None else args.window)
    named = [(agent, folder) for agent, folder in named_folders(args) if agent in scope.agents]
    replaced = set() if scope.homes else {agent for agent, _ in named}
    usual = [pair for pair in scope.folders if pair[0] not in replaced]
    return scope._replace(folders=tuple(dict.fromkeys(named + usual)))


def compare_date(args: argparse.Namespace, scope: Scope) -> float | None:
    return None if args.compare is None else parse_instant(args.compare, scope.now)

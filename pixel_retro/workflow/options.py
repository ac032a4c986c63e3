"""The arguments and the top of the JSON document that lead_time.py and adherence.py share."""

from __future__ import annotations

import argparse
from typing import Any

from lib import cli
from lib.window import iso, parse_instant
from pixel_retro.report import coverage
from pixel_retro.transcripts.scan import Scan
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.scope import scope_from as common_scope
from pixel_retro.workflow.reports import Opening
from pixel_retro.workflow.words import Measures, limits

# The flag that names an agent's transcript folder directly.
_FOLDER_FLAGS = {"projects": "claude", "codex": "codex"}


def add_shared(to: argparse.ArgumentParser) -> None:
    to.add_argument("window", nargs="?", metavar="WINDOW", help=f"{cli.WINDOW_HELP}; default 24h, all with --compare")
    to.add_argument("--compare", metavar="DATE", help="set what came before this date beside what came after")
    to.add_argument(
        "--projects", action="append", metavar="DIR", help="read Claude Code's transcripts here; repeatable"
    )
    to.add_argument("--codex", action="append", metavar="DIR", help="read Codex's transcripts here; repeatable")


def named_folders(args: argparse.Namespace) -> list[tuple[str, str]]:
    """Return the (agent, folder) pairs given by --projects and --codex."""
    return [
        (agent, cli.existing_folder(folder, f"--{flag}"))
        for flag, agent in _FOLDER_FLAGS.items()
        for folder in getattr(args, flag) or ()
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


def opening(scanned: Scan[Any], script: str, date: float | None) -> Opening:
    """Return what every measure's document starts with: what was read, and the limits of its numbers."""
    scope = scanned.scope
    warnings = coverage.warnings(scanned)
    if date is not None and not scope.window.holds(date):
        warnings.append(Measures.date_outside(scope.lang))
    return {
        "since": iso(scope.window.since),
        "window": {"since": iso(scope.window.since), "until": iso(scope.window.until)},
        "lang": scope.lang,
        "coverage": coverage.coverage(scanned),
        "warnings": warnings,
        "limits": limits(scope.lang, script) + (limits(scope.lang, "compare") if date is not None else []),
    }

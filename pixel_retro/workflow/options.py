"""The arguments, the top of the report and the printing that lead_time.py and adherence.py share."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import Any, TypeVar

from lib import cli
from lib.window import iso, parse_instant
from pixel_retro.report import coverage, language
from pixel_retro.report.language import tr
from pixel_retro.report.terminal import Terminal
from pixel_retro.transcripts.hosts.table import HOSTS, Gap
from pixel_retro.transcripts.scan import Scan
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.scope import scope_from as common_scope
from pixel_retro.workflow import brief
from pixel_retro.workflow.reports import Opening
from pixel_retro.workflow.words import limits

Report = TypeVar("Report", bound=Opening)
_WITH_FLAG = [host for host in HOSTS.values() if host.folder_flag]


def add_shared(to: argparse.ArgumentParser) -> None:
    to.add_argument("window", nargs="?", metavar="WINDOW", help=f"{cli.WINDOW_HELP}; default 24h, all with --compare")
    to.add_argument("--compare", metavar="DATE", help="compare the time before this date with the time after")
    for host in _WITH_FLAG:
        purpose = f"read {host.title}'s transcripts in this folder; repeatable"
        to.add_argument(f"--{host.folder_flag}", action="append", metavar="DIR", help=purpose)
    brief.add_flag(to)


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


def opening(scanned: Scan[Any], script: str, date: float | None) -> Opening:
    """Return what every measure's document starts with: what was read, and the limits of its numbers."""
    scope = scanned.scope
    warnings = coverage.warnings(scanned)
    if date is not None and not scope.window.holds(date):
        warnings.append(
            tr("the date of --compare is outside the window, so one side is empty; widen the window, or leave it out")
        )
    for agent in sorted({summary.file.agent for summary, _ in scanned.results}):
        if not keeps_calls(agent):
            warnings.append(
                tr("{agent} is not counted: its transcripts keep no results of tool calls", agent=HOSTS[agent].title)
            )
    return {
        "since": iso(scope.window.since),
        "window": {"since": iso(scope.window.since), "until": iso(scope.window.until)},
        "lang": language.chosen(),
        "coverage": coverage.coverage(scanned),
        "warnings": warnings,
        "limits": limits(script) + (limits("compare") if date is not None else []),
        "empty": None,
    }


def keeps_calls(agent: str) -> bool:
    return Gap.CALLS not in HOSTS[agent].gaps


def nothing(said: str, scanned: Scan[Any]) -> str:
    """Say that nothing was found, and suggest `all` only if transcripts lie outside the window."""
    holds = scanned.scope.window.holds
    edges = [edge for summary in scanned.summaries for edge in (summary.first, summary.last) if edge is not None]
    outside = len(scanned.summaries) < len(scanned.files) or not all(map(holds, edges))
    return (
        f"{tr(said)} {tr('Some transcripts lie outside this window: `all` reads them too.')}" if outside else tr(said)
    )


def show(report: Report, draw: Callable[[Terminal, Report], None], args: argparse.Namespace) -> None:
    if args.json:
        cli.print_json(brief.of(report) if args.brief else report)
        return
    out = Terminal.for_stdout()
    draw(out, report)
    cli.warn(report["warnings"])
    print(cli.bounded_text(out.text(), brief.REST) if args.brief else out.text())

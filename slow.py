"""List pixel's slow searches and look-ups, grouped by command, each group with the cause that pixel's log gives.

pixel is a code search tool that logs its calls in .pixel/actions.jsonl. Without LOG, this reads the logs of the
repositories that roots.py lists. pixel's own test runs are left out. For other slow commands, run retro.py.

Examples:
  python3 slow.py 7d
  python3 slow.py 24h ~/code/shop/.pixel/actions.jsonl --min-ms 2000
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from typing import TypedDict

from lib import UsageError, cli
from pixel_retro.pixel import pixel_cli, tables
from pixel_retro.pixel.logs import Action, log_of, read_all
from pixel_retro.report.language import count, tr
from pixel_retro.report.terminal import Terminal
from pixel_retro.transcripts.scope import add_common, scope_from
from pixel_retro.workflow import brief


class Group(TypedDict):
    command: str
    route: str
    reason: str | None
    phase: str | None
    count: int
    total_ms: int
    worst_ms: int
    invocation_ids: list[str]
    cause: str
    repos: list[str]


class Report(TypedDict):
    groups: list[Group]
    logs: list[str]
    test_suite_calls: int
    warnings: list[str]


def groups_of(slow: Iterable[Action]) -> list[Group]:
    """Return the groups, largest total first."""
    alike: dict[tuple[str, str, str | None, str | None], list[Action]] = {}
    for action in sorted(slow, key=lambda action: (-action.duration_ms, action.invocation_id)):
        alike.setdefault((action.command, action.route, action.reason, action.phase), []).append(action)
    groups: list[Group] = [
        {
            "command": command,
            "route": route,
            "reason": reason,
            "phase": phase,
            "count": len(actions),
            "total_ms": sum(action.duration_ms for action in actions),
            "worst_ms": actions[0].duration_ms,
            "invocation_ids": [action.invocation_id for action in actions[:3] if action.invocation_id],
            "cause": actions[0].slow_cause,
            "repos": sorted({action.root for action in actions}),
        }
        for (command, route, reason, phase), actions in alike.items()
    ]
    return sorted(groups, key=lambda group: (-group["total_ms"], str(group)))


def named_log(path: str) -> str:
    log = log_of(path) if os.path.isdir(path) else path
    if not os.path.exists(log):
        raise UsageError(f"{log}: no such file; LOG is an actions.jsonl of pixel, or the repository that holds one")
    return os.path.realpath(log) if os.path.isfile(log) else log


def draw(report: Report, limit: int) -> str:
    out, logs = Terminal.for_stdout(), count(len(report["logs"]), "action log/action logs")
    slow = sum(group["count"] for group in report["groups"])
    out.paragraph(
        tr("{logs} read. Calls of {limit} ms or more: {slow}.", logs=logs, limit=limit, slow=slow)
        if report["logs"]
        else tr(
            "No repository of this window has a log of pixel's calls (.pixel/actions.jsonl). --root DIR "
            "searches elsewhere."
        )
    )
    if report["test_suite_calls"]:
        out.paragraph(tr("Left out, as pixel's own tests made them: {count}.", count=report["test_suite_calls"]))
    for group in report["groups"]:
        out.heading(" · ".join(filter(None, (group["command"], group["route"], group["reason"], group["phase"]))))
        calls = count(group["count"], "tool call/tool calls")
        out.paragraph(
            tr(
                "{calls}, {total} ms in all, worst {worst} ms",
                calls=calls,
                total=group["total_ms"],
                worst=group["worst_ms"],
            ),
            "  ",
        )
        out.paragraph(group["cause"], "  ")
        for label, values in (
            ("in {values}", group["repos"]),
            ("ids of the slowest: {values}", group["invocation_ids"]),
        ):
            if values:
                out.paragraph(tr(label, values=", ".join(values)), "  ")
    return out.text()


def run(argv: Sequence[str]) -> int:
    parser = cli.parser(__doc__)
    cli.add_window(parser)
    parser.add_argument("logs", nargs="*", metavar="LOG", help="an actions.jsonl, or the repository that holds one")
    parser.add_argument(
        "--min-ms",
        type=int,
        default=5000,
        metavar="MS",
        help="list calls of this many milliseconds or more; default 5000",
    )
    cli.add_roots(parser)
    brief.add_flag(parser)
    add_common(parser)
    args = parser.parse_intermixed_args(argv)
    scope = scope_from(args)
    warnings: list[str] = []
    found, incomplete = ([], []) if args.logs else pixel_cli.all_roots(scope, warnings)
    logs = sorted(set(map(named_log, args.logs or found)))
    actions = read_all(logs, scope.window, warnings)
    slow = [
        action for action in actions if action.duration_ms >= args.min_ms and tables.is_timed_read(action.args.split())
    ]
    real = [action for action in slow if not tables.in_test_suite(action.cwd)]
    report = Report(groups=groups_of(real), logs=logs, test_suite_calls=len(slow) - len(real), warnings=warnings)
    if args.json:
        cli.print_json(cli.bounded(report, brief.REST, keep=("groups",)) if args.brief else report)
    else:
        text = draw(report, args.min_ms)
        print(cli.bounded_text(text, brief.REST) if args.brief else text)
    cli.warn(warnings)
    for why in incomplete:
        print(f"incomplete: {why}", file=sys.stderr)
    return 1 if incomplete else 0


def main(argv: Sequence[str] | None = None) -> int:
    return cli.run(run, argv)


if __name__ == "__main__":
    raise SystemExit(main())

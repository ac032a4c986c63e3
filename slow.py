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
from collections.abc import Sequence

from lib import UsageError, cli
from pixel_retro.pixel import pixel_cli, tables
from pixel_retro.pixel.logs import log_of, read_all, slow_groups
from pixel_retro.report import pixel
from pixel_retro.report.terminal import Terminal
from pixel_retro.transcripts.scope import add_common, scope_from


def named_log(path: str) -> str:
    log = log_of(path) if os.path.isdir(path) else path
    if not os.path.exists(log):
        raise UsageError(f"{log}: no such file; LOG is an actions.jsonl of pixel, or the repository that holds one")
    return os.path.realpath(log) if os.path.isfile(log) else log


def run(argv: Sequence[str]) -> int:
    parser = cli.parser(__doc__)
    cli.add_window(parser)
    parser.add_argument("logs", nargs="*", metavar="LOG", help="an actions.jsonl, or the repository that holds one")
    least = "list calls of this many milliseconds or more; default 5000"
    parser.add_argument("--min-ms", type=int, default=5000, metavar="MS", help=least)
    cli.add_roots(parser)
    cli.add_brief(parser)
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
    left_out = len(slow) - len(real)
    report = {"groups": slow_groups(real), "logs": logs, "test_suite_calls": left_out, "warnings": warnings}
    out = Terminal.for_stdout()
    pixel.slow(out, report, args.min_ms)
    cli.show(args, report, out.text(), keep=("groups",))
    cli.warn(warnings)
    for why in incomplete:
        print(f"incomplete: {why}", file=sys.stderr)
    return 1 if incomplete else 0


def main(argv: Sequence[str] | None = None) -> int:
    return cli.run(run, argv)


if __name__ == "__main__":
    raise SystemExit(main())

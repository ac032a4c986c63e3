"""Show what your agents are told in this repository, what is wrong with it, and whether its rules are followed.

It reads the instruction files, skills, hooks and tasks of the current repository and of your home, and this
repository's sessions if there are any. It runs no hook and no task, and stores nothing but what --keep names.

Examples:
  python3 audit.py
  python3 audit.py 4w --checks checks.json --keep
  python3 audit.py --home /mnt/laptop --repo shop
"""

from __future__ import annotations

import os
from collections.abc import Sequence

from lib import UsageError, cli, redact
from pixel_retro.report import audit, language, saved
from pixel_retro.report.language import count, tr
from pixel_retro.setup import inventory, usage
from pixel_retro.setup.checks import counting, files
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.scope import add_common


def run(argv: Sequence[str]) -> int:
    parser = cli.parser(__doc__)
    parser.add_argument("window", nargs="?", metavar="WINDOW", help=f"{cli.WINDOW_HELP}; default all")
    files.add_option(parser)
    parser.add_argument("--keep", action="store_true", help="store those checks, so that later retros count them")
    parser.add_argument("--forget", metavar="ID", help="remove a kept check")
    parser.add_argument(
        "--all", action="store_true", help=f"leave nothing out; else {audit.MAX_SHEET_CHARS} characters"
    )
    saved.add_report(parser)
    add_common(parser)
    args = parser.parse_args(argv)
    language.choose(args.lang)
    if args.keep and not args.checks:
        raise UsageError("--keep stores the checks of a file: add --checks FILE")
    checks_file, args.checks = args.checks, None  # unlike a retro's other options, it may stand beside --report
    scope = saved.scope_of(args, "all")
    if args.now is not None and scope.window.until is None:
        scope = scope._replace(window=scope.window._replace(until=scope.now))
    is_elsewhere = os.path.isabs(scope.repo) and os.path.isdir(scope.repo) and scope.repo != repos.root_of(scope.cwd)
    scope = scope._replace(cwd=scope.repo) if is_elsewhere else scope

    setup = inventory.of(scope)
    sessions = usage.sessions_of(scope, setup.root)
    scope = sessions.scanned.scope
    given = files.load(checks_file, scope) if checks_file else []
    if args.forget:
        files.forget(args.forget, scope)
    earlier = [*files.kept(scope), *(saved.report_of(args).options.checks if args.report else ())]
    checks = {check.id: check for check in (*earlier, *given)}
    report = audit.document(setup, sessions, counting.count(list(checks.values()), scope))
    if args.keep:
        files.keep(given, scope)

    if args.json:
        cli.print_json(report)
        return 0
    cli.warn(report["warnings"])
    print(audit.sheet(report, setup, lambda text: redact.mask(text, sessions.scanned.secrets), args.all))
    if args.keep:
        print("\n" + tr("Kept: {checks}. Later retros count them.", checks=count(len(given), "check/checks")))
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return cli.run(run, argv)


if __name__ == "__main__":
    raise SystemExit(main())

"""Record the user's answer to each finding, so that the next retro does not repeat it for a week.

Name each finding by its id in the report (the first few characters will do), and give the report that
`retro.py --save` wrote, or else its WINDOW and options.
Or give ITEMS, a JSON file (- for standard input) that lists the `ledger_item` objects of `retro.py --json`.
If one id or item is wrong, nothing is written.

Examples:
  python3 ledger.py --report report.json --picked 1c563447 --wontfix 9e02,41ab
  python3 ledger.py 7d --themes themes.json --suggested 77f0
  python3 ledger.py items.json --dry-run
  python3 ledger.py --list
"""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Sequence

from lib import Refused, cli, redact, store
from pixel_retro.followup import answered, ledger
from pixel_retro.followup.ledger import Row, Verdict
from pixel_retro.friction.model import Finding
from pixel_retro.report import language, saved
from pixel_retro.report.retro import titles
from pixel_retro.transcripts.scope import Scope, add_common

MEANINGS = {
    Verdict.PICKED: "the user will make this fix",
    Verdict.WONTFIX: "the user declined it",
    Verdict.SUGGESTED: "it was shown, and is not decided",
    Verdict.FIXED: "it is fixed: say so if it comes back",
    Verdict.NOT_PIXEL: "it is not pixel's fault",
}
REST = "run it without --brief"


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = cli.parser(__doc__)
    parser.add_argument("items", nargs="?", metavar="WINDOW|ITEMS", help="with ids, the report's window; default all")
    for verdict, meaning in MEANINGS.items():
        parser.add_argument(f"--{verdict}", dest=verdict, action="append", metavar="ID", help=f"{meaning}; repeatable")
    parser.add_argument("--window", "--since", metavar="WINDOW", help="another way to give the report's window")
    saved.add_options(parser)
    parser.add_argument("--ledger", metavar="FILE", help="default: seen.tsv in the state folder")
    parser.add_argument("--dry-run", action="store_true", help="print the rows; write nothing")
    parser.add_argument("--list", action="store_true", help="print the ledger")
    parser.add_argument("--brief", action="store_true", help="with --list: newest first, within 24,000 characters")
    cli.add_roots(parser)
    add_common(parser)
    args = parser.parse_args(argv)
    typed = [(verdict, text) for verdict in Verdict for text in vars(args)[verdict] or ()]
    args.answers = [(verdict, name) for verdict, text in typed for name in ([text] if "|" in text else text.split(","))]
    if args.answers and args.items and not args.window:
        args.window, args.items = args.items, None
    if args.list + bool(args.items) + bool(args.answers) != 1:
        parser.error("give either answers such as --picked ID, or ITEMS.json, or --list")
    return args


def rows_of_answers(args: argparse.Namespace, report: saved.Report) -> tuple[list[Row], list[str]]:
    """Return the rows, and a line for each answer: a finding has a row for each of its wordings."""
    chosen: dict[str, tuple[Finding, Verdict]] = {}
    for verdict, name in args.answers:
        finding = report.finding(name)
        _, first = chosen.setdefault(finding.id, (finding, verdict))
        if first != verdict:
            raise Refused(f"{finding.id} is given as both --{first} and --{verdict}; nothing was written")
    rows = [row for pair in chosen.values() for row in answered.rows_for(*pair, report.scope.now, report.days)]
    return rows, [f"{verdict:<10}{one.id}  {titles.title(one)}" for one, verdict in chosen.values()]


def rows_of_items(args: argparse.Namespace, scope: Scope, warnings: list[str]) -> list[Row]:
    """An item may name its finding by id, as other commands do; the row needs the fingerprint."""
    rows = ledger.rows_from(store.read_json(args.items), args.items, scope.now)
    ids = {row.fingerprint for row in rows if re.fullmatch(r"[0-9a-f]{4,8}", row.fingerprint)}
    if not ids:
        return rows
    report = saved.report_of(args)
    warnings += report.warnings
    marks = {name: ledger.clean(report.finding(name).fingerprints[0]) for name in sorted(ids)}
    return [row._replace(fingerprint=marks.get(row.fingerprint, row.fingerprint)) for row in rows]


def run(argv: Sequence[str]) -> int:
    args = parse(argv)
    language.choose(args.lang)
    scope = saved.scope_of(args)
    path = os.path.expanduser(args.ledger) if args.ledger else ledger.path_in(scope.state)
    warnings: list[str] = []
    answers: list[str] = []
    if args.list:
        rows = ledger.read(path, warnings)[:: -1 if args.brief else 1]
    elif args.answers:
        answered_report = saved.report_of(args)
        warnings += answered_report.warnings
        rows, answers = rows_of_answers(args, answered_report)
    else:
        rows = rows_of_items(args, scope, warnings)
    writing = not args.list and not args.dry_run
    if writing and rows:
        ledger.append(path, rows)
    if args.json:
        listed = [row.as_json() for row in rows]
        report = {"ledger": path, "rows": listed, "written": len(rows) * writing, "warnings": warnings}
        cli.print_json(cli.bounded(report, REST) if args.brief else report)
    else:
        lines = "\n".join(answers if writing and answers else (row.as_line() for row in rows))
        print(cli.bounded_text(lines, REST) if args.brief else lines, end="\n" * bool(rows))
        done = "in" if args.list else "added to" if writing else "would be added to"
        number, noun = (len(answers), "answer") if writing and answers else (len(rows), "row")
        print(redact.printable(f"{number} {noun}{'s' * (number != 1)} {done} {path}"), file=sys.stderr)
    cli.warn(warnings, None if args.list and not args.brief else cli.MAX_WARNINGS_SHOWN)
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return cli.run(run, argv)


if __name__ == "__main__":
    raise SystemExit(main())

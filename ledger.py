"""Record the user's answer to each finding, so that the next retro does not repeat it for a week.

ITEMS is a JSON file (or - for standard input) holding a list of the `ledger_item` objects of
`retro.py --json`, each with its verdict: suggested, picked, fixed, wontfix or not-pixel.
One bad item refuses the whole file, and nothing is written.

Examples:
  python3 ledger.py items.json --dry-run
  python3 ledger.py items.json
  python3 ledger.py --list
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

from lib import cli, redact, store
from pixel_retro.followup import ledger
from pixel_retro.followup.reports import LedgerReport
from pixel_retro.transcripts.scope import add_common, scope_from


def run(argv: Sequence[str]) -> int:
    parser = cli.parser(__doc__)
    parser.add_argument("items", nargs="?", metavar="ITEMS", help="a JSON list of items, or - for standard input")
    parser.add_argument("--ledger", metavar="FILE", help="default: seen.tsv in the state folder")
    parser.add_argument("--dry-run", action="store_true", help="check the items and print their rows; write nothing")
    parser.add_argument("--list", action="store_true", help="print the ledger")
    add_common(parser)
    args = parser.parse_args(argv)
    if args.list == bool(args.items):
        parser.error("give either ITEMS.json or --list")
    scope = scope_from(args)
    path = os.path.expanduser(args.ledger) if args.ledger else ledger.path_in(scope.state)
    warnings: list[str] = []
    rows = (
        ledger.read(path, warnings)
        if args.list
        else ledger.rows_from(store.read_json(args.items), args.items, scope.now)
    )
    writing = not args.list and not args.dry_run
    if writing and rows:
        ledger.append(path, rows)
    if args.json:
        listed = [row.as_json() for row in rows]
        cli.print_json(LedgerReport(ledger=path, rows=listed, written=len(rows) * writing, warnings=warnings))
    else:
        for row in rows:
            print(row.as_line())
        done = "in" if args.list else "added to" if writing else "would be added to"
        print(redact.printable(f"{len(rows)} row{'s' * (len(rows) != 1)} {done} {path}"), file=sys.stderr)
    cli.warn(warnings, None)
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return cli.run(run, argv)


if __name__ == "__main__":
    raise SystemExit(main())

"""List the repositories in which pixel, a code search tool, has logged its calls (.pixel/actions.jsonl), one per line.

It looks where the window's sessions ran, under each --root, and in `pixel recall sessions` when pixel is on PATH.

Examples:
  python3 roots.py 7d
  python3 roots.py all --root ~/code
"""

from __future__ import annotations

import sys
from collections.abc import Sequence

from lib import cli, redact
from pixel_retro.pixel import pixel_cli
from pixel_retro.transcripts.scope import add_common, scope_from


def run(argv: Sequence[str]) -> int:
    parser = cli.parser(__doc__)
    cli.add_window(parser)
    cli.add_roots(parser)
    cli.add_brief(parser)
    add_common(parser)
    args = parser.parse_args(argv)
    warnings: list[str] = []
    found, incomplete = pixel_cli.all_roots(scope_from(args), warnings)
    text = "\n".join(redact.one_line(root, 5000) if "\n" in root else redact.printable(root) for root in found)
    cli.show(args, {"roots": found, "incomplete": incomplete, "warnings": warnings}, text, keep=("roots",))
    if not args.json:
        cli.warn(warnings)
    if not (args.json or found):
        print("no repository of this window has .pixel/actions.jsonl; --root DIR searches elsewhere", file=sys.stderr)
    for why in incomplete:
        print(f"incomplete: {why}", file=sys.stderr)
    return 1 if incomplete else 0


def main(argv: Sequence[str] | None = None) -> int:
    return cli.run(run, argv)


if __name__ == "__main__":
    raise SystemExit(main())

"""The command-line options that several scripts share for what a person said."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pixel_retro.friction.said.themes import Theme


def add_topic(to: argparse.ArgumentParser, about: str = "keep only what mentions this, in any letter case") -> None:
    to.add_argument("--topic", default="", metavar="REGEX", help=about)


def add_themes(
    to: argparse.ArgumentParser,
    about: str = "a JSON list of {title, kind, refs} that groups the turns of `recall.py said`; - is standard input",
) -> None:
    to.add_argument("--themes", metavar="FILE", help=about)


def add_exclude(to: argparse.ArgumentParser) -> None:
    to.add_argument(
        "--exclude", action="append", metavar="REPO", help="leave out this repository (a path, or its name); repeatable"
    )


def themes_from(args: argparse.Namespace) -> list[Theme]:
    if args.themes is None:
        return []
    from pixel_retro.friction.said.themes import load

    return load(args.themes)

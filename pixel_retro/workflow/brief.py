"""The JSON of --brief. Rows give way; medians, totals and limits still count everything."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Mapping
from itertools import islice
from typing import Any

from lib import cli

REST = "run it without --brief"
_PULLS = 12
_COMMANDS = 15
_COMPARED_AGENTS = 2


def add_flag(to: argparse.ArgumentParser) -> None:
    to.add_argument("--brief", action="store_true", help=f"print under {cli.MAX_OUTPUT_CHARS:,} characters")


def of(report: Mapping[str, Any]) -> dict[str, Any]:
    """Keep the latest pull requests, the longest commands and the first agents compared, and count the others."""
    short, left_out = dict(report), Counter[str]()

    def first(most: int, path: str, table: Mapping[str, Any]) -> dict[str, Any]:
        left_out[path] = len(table) - most
        return dict(islice(table.items(), most))

    if "units" in report:
        short["units"], left_out["units"] = report["units"][-_PULLS:], len(report["units"]) - _PULLS
        short.update({key: first(_COMMANDS, key, report[key]) for key in ("blocking_s", "unclear_by_command_s")})
    if compared := report["compare"]:
        short["compare"] = {**compared, "groups": first(_COMPARED_AGENTS, "compare.groups", compared["groups"])}
    if +left_out:
        short["cut"] = {"left_out": dict(+left_out), "rest": REST}
    result = cli.bounded(short, REST, keep=("units", "limits"))
    if result.get("cut") != short.get("cut"):
        result["cut"]["left_out"] = dict(+left_out + Counter(result["cut"]["left_out"]))
    return result

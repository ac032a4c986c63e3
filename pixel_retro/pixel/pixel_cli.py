"""Ask the pixel on PATH about itself. Its reads write `.pixel/`, so it runs in a temp folder, with no daemon."""

from __future__ import annotations

import json
import os
import shutil
from typing import Any

from lib import redact
from lib.window import DAY, Window, iso, local_time
from pixel_retro.pixel import logs
from pixel_retro.transcripts.hosts import READERS
from pixel_retro.transcripts.scan import scan
from pixel_retro.transcripts.scope import Scope

TIME_LIMIT_SECONDS = 20
PAGE_ROWS = 200  # the most that `recall sessions` returns; it has no offset


class NoAnswer(Exception):
    """pixel did not give what was asked; the message says why."""


def on_path() -> str | None:
    return shutil.which("pixel")


def ask(*arguments: str) -> str:
    """Return pixel's output for one of its reads."""
    import tempfile

    from lib import process

    env = {**os.environ, "PIXEL_DAEMON_AUTO_START": "0", "PIXEL_METRICS": "0", "NO_COLOR": "1"}
    try:
        with tempfile.TemporaryDirectory(prefix="pixel-retro-") as folder:
            done = process.run([os.path.abspath(on_path() or "pixel"), *arguments], TIME_LIMIT_SECONDS, folder, env)
    except OSError:
        raise NoAnswer("no temp folder to run pixel in") from None
    if done.code != 0 and not (arguments[0] == "doctor" and done.stdout):
        raise NoAnswer(f"`pixel {' '.join(arguments[:2])}` failed: {redact.one_line(redact.mask(done.stderr))}")
    return done.stdout


def ask_rows(key: str, *arguments: str) -> list[dict[str, Any]]:
    """Return the list under `key` in pixel's JSON answer."""
    try:
        rows = json.loads(ask(*arguments, "--json"))[key]
    except (ValueError, KeyError, TypeError):
        rows = None
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise NoAnswer(f"`pixel {' '.join(arguments[:2])}` gave an answer in an unknown form")
    return rows


def describe(now: float, warnings: list[str]) -> dict[str, Any]:
    """Return pixel's version, the freshness of its recall index, and its stale prompts. What fails is null."""
    facts: dict[str, Any] = dict.fromkeys(("version", "recall_last_ingest", "stale_prompts", "unread_agents"))
    summary = []
    try:
        facts["version"] = redact.one_line(ask("--version").partition("\n")[0].removeprefix("pixel "), 40)
        summary.append(facts["version"])
    except NoAnswer as why:
        warnings.append(str(why))
        return {**facts, "summary": "?"}
    try:
        agents = ask_rows("agents", "recall", "status")
        ingests = [row["last_ingest_at"] / 1000 for row in agents if isinstance(row.get("last_ingest_at"), int)]
        facts["recall_last_ingest"] = iso(max(ingests, default=None))
        facts["unread_agents"] = sorted(
            str(row.get("agent")) for row in agents if row.get("sessions") and row.get("agent") not in READERS
        )
        if ingests:
            summary.append(f"recall {local_time(max(ingests))}")
            if now - max(ingests) > DAY:
                warnings.append("pixel's recall index is over a day old; this report reads the transcripts directly")
        if facts["unread_agents"]:
            warnings.append(f"pixel indexes agents that this tool does not read: {', '.join(facts['unread_agents'])}")
    except NoAnswer as why:
        warnings.append(str(why))
    try:
        checks = ask_rows("checks", "doctor")
        stale = [str(c["id"]) for c in checks if "prompt" in str(c.get("id")) and c.get("status") in ("red", "yellow")]
        facts["stale_prompts"] = stale
        if stale:
            warnings.append(f"pixel's installed prompts are stale ({', '.join(stale)}); `pixel install` updates them")
    except NoAnswer as why:
        warnings.append(str(why))
    return {**facts, "summary": ", ".join(summary)}


def _session_folders(window: Window, now: float) -> tuple[set[str], list[str]]:
    """Return the folders of the sessions that pixel's recall knows, and the instants too busy to list whole."""
    folders: set[str] = set()
    incomplete: list[str] = []
    slices = [(int(window.since or 0), int(window.until or now + 1))]
    while slices:
        since, until = slices.pop()
        bounds = ("--since", str(iso(since)), "--until", str(iso(until)))
        rows = ask_rows("sessions", "recall", "sessions", *bounds, "--subagents", "--limit", str(PAGE_ROWS))
        folders.update(row["cwd"] for row in rows if isinstance(row.get("cwd"), str))
        if len(rows) >= PAGE_ROWS and until - since > 1:
            middle = (since + until) // 2
            slices += [(since, middle), (middle, until)]
        elif len(rows) >= PAGE_ROWS:
            incomplete.append(str(iso(since)))
            if len(incomplete) >= 3:  # long sessions can fill every second of a window
                break
    return folders, incomplete


def all_roots(scope: Scope, warnings: list[str]) -> tuple[list[str], list[str]]:
    """Return the roots known to the transcripts or to pixel's recall, and why the list may be incomplete."""
    scanned = scan(scope, bool)
    folders: set[str] = set()
    incomplete = []
    if on_path():
        try:
            folders, busy = _session_folders(scope.window, scope.now)
            incomplete = [f"pixel recall lists {PAGE_ROWS} sessions or more in the second at {at}" for at in busy]
        except NoAnswer as why:
            warnings.append(f"{why}; roots come from the transcripts alone")
    roots = logs.roots(scanned, frozenset(folders))
    warnings += scanned.warnings
    return roots, incomplete

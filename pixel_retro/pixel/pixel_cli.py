"""Ask the pixel on PATH about itself. Its reads write `.pixel/`, so it runs in a temp folder, with no daemon."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Mapping
from typing import Any, NamedTuple

from lib import redact
from lib.window import DAY, iso, local_time
from pixel_retro.pixel import logs
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.scan import scan
from pixel_retro.transcripts.scope import Scope

TIME_LIMIT_SECONDS = 20
QUIET = {"PIXEL_DAEMON_AUTO_START": "0", "PIXEL_METRICS": "0", "NO_COLOR": "1"}
NO_PLUGIN = "moved to a plugin"  # from 0.8, the answer to `recall`, `diff` and others until one is installed
_GUIDANCE_CHECKS = r"prompt|^install\.(?:claude-hooks|pi-impact)$"
PAGE_ROWS = 200  # the most that `recall sessions` returns; it has no offset


class NoAnswer(Exception):
    """pixel did not give what was asked; the message says why."""


class NotOffered(NoAnswer):
    """The command is a plugin that this user has not installed, which is no fault."""


class Binary(NamedTuple):
    path: str
    version: str | None
    commit: str


def set_up_command(version: str | None) -> str:
    """Return the subcommand that sets pixel up for the agents. From 0.8, `install` adds a plugin instead.

    >>> set_up_command("0.7.1"), set_up_command("0.10.0")
    ('install', 'setup')
    """
    return "install" if re.match(r"0\.[0-7]\b", version or "") else "setup"


def todays_binary(environ: Mapping[str, str]) -> Binary | None:
    if not (path := on_path(environ)):
        return None
    try:
        said = ask(environ, "--version")
    except NoAnswer:
        said = ""  # reported as an unknown version
    version, commit = re.search(r"(?m)^pixel (\S{1,40})", said), re.search(r"(?m)^commit: ([0-9a-f]{7,40})", said)
    return Binary(path, redact.printable(version[1]) if version else None, commit[1] if commit else "")


def on_path(environ: Mapping[str, str]) -> str:
    found = shutil.which("pixel", path=environ.get("PATH", os.defpath))
    return os.path.abspath(found) if found else ""


def ask(environ: Mapping[str, str], *arguments: str) -> str:
    """Return pixel's output for one of its reads."""
    import tempfile

    from lib import process

    try:
        with tempfile.TemporaryDirectory(prefix="pixel-retro-") as folder:
            done = process.run([on_path(environ), *arguments], TIME_LIMIT_SECONDS, folder, {**environ, **QUIET})
    except OSError:
        raise NoAnswer("no temp folder to run pixel in") from None
    if done.code and NO_PLUGIN in done.stderr:
        raise NotOffered
    if done.code != 0 and not (arguments[0] == "doctor" and done.stdout):
        raise NoAnswer(f"`pixel {' '.join(arguments[:2])}` failed: {redact.one_line(redact.mask(done.stderr))}")
    return done.stdout


def ask_rows(environ: Mapping[str, str], key: str, *arguments: str) -> list[dict[str, Any]]:
    """Return the list under `key` in pixel's JSON answer."""
    try:
        rows = json.loads(ask(environ, *arguments, "--json"))[key]
    except (ValueError, KeyError, TypeError):
        rows = None
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise NoAnswer(f"`pixel {' '.join(arguments[:2])}` gave an answer in an unknown form")
    return rows


def describe(scope: Scope, warnings: list[str]) -> dict[str, Any]:
    """Return pixel's version, the freshness of its recall index, and its stale prompts. What fails is null."""
    facts: dict[str, Any] = dict.fromkeys(("version", "recall_last_ingest", "stale_prompts", "unread_agents"))
    summary, environ = [], scope.environ
    try:
        facts["version"] = redact.one_line(ask(environ, "--version").partition("\n")[0].removeprefix("pixel "), 40)
        summary.append(facts["version"])
    except NoAnswer as why:
        warnings.append(str(why))
        return {**facts, "summary": "?"}
    try:
        agents = ask_rows(environ, "agents", "recall", "status")
        ingests = [row["last_ingest_at"] / 1000 for row in agents if isinstance(row.get("last_ingest_at"), int)]
        facts["recall_last_ingest"] = iso(max(ingests, default=None))
        facts["unread_agents"] = sorted(
            str(row.get("agent")) for row in agents if row.get("sessions") and row.get("agent") not in HOSTS
        )
        if ingests:
            summary.append(f"recall {local_time(max(ingests))}")
            if scope.now - max(ingests) > DAY:
                warnings.append("pixel's recall index is over a day old; this report reads the transcripts directly")
        if facts["unread_agents"]:
            warnings.append(f"pixel indexes agents that this tool does not read: {', '.join(facts['unread_agents'])}")
    except NotOffered:
        summary.append("no recall plugin")
    except NoAnswer as why:
        warnings.append(str(why))
    try:
        checks = ask_rows(environ, "checks", "doctor")
        amiss = [str(check.get("id")) for check in checks if check.get("status") in ("red", "yellow")]
        facts["stale_prompts"] = stale = [name for name in amiss if re.search(_GUIDANCE_CHECKS, name)]
        if stale:
            update = f"`pixel {set_up_command(facts['version'])}` updates them"
            warnings.append(f"pixel's installed prompts are stale ({', '.join(stale)}); {update}")
    except NoAnswer as why:
        warnings.append(str(why))
    return {**facts, "summary": ", ".join(summary)}


def _session_folders(scope: Scope) -> tuple[set[str], list[str]]:
    """Return the folders of the sessions that pixel's recall knows, and the instants too busy to list whole."""
    folders: set[str] = set()
    incomplete: list[str] = []
    slices = [(int(scope.window.since or 0), int(scope.window.until or scope.now + 1))]
    while slices:
        since, until = slices.pop()
        bounds = ("--since", str(iso(since)), "--until", str(iso(until)))
        rows = ask_rows(
            scope.environ, "sessions", "recall", "sessions", *bounds, "--subagents", "--limit", str(PAGE_ROWS)
        )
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
    if on_path(scope.environ):
        try:
            folders, busy = _session_folders(scope)
            incomplete = [f"pixel recall lists {PAGE_ROWS} sessions or more in the second at {at}" for at in busy]
        except NotOffered:
            pass  # the transcripts name the same folders
        except NoAnswer as why:
            warnings.append(f"{why}; roots come from the transcripts alone")
    roots = logs.roots(scanned, frozenset(folders))
    warnings += scanned.warnings
    return roots, incomplete

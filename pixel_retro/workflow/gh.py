"""Ask `gh` when a pull request turned green. This is the only use of the network."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, NamedTuple

from lib import Word, process, redact
from lib.window import parse_iso
from pixel_retro.workflow.steps import PULL_URL

FIELDS = "state,createdAt,statusCheckRollup"
DEFAULT_HOST = "github.com"
AT_ONCE = 4
SECONDS = 20
_SET = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "GH_PAGER": "cat", "NO_COLOR": "1"}
_UNSET = ("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG", "GH_REPO", "GH_HOST")
_LOGGED_OUT_EXIT = 4
_PASSED = ("SUCCESS", "NEUTRAL", "SKIPPED")
_FAILED = ("FAILURE", "ERROR", "TIMED_OUT", "ACTION_REQUIRED", "STARTUP_FAILURE", "CANCELLED")


class Checks(Word):
    GREEN = "green"
    RED = "red"
    PENDING = "pending"
    NONE = "none"
    UNKNOWN = "unknown"


class Problem(Word):
    """Why gh gave no answer."""

    MISSING = "missing"
    TIMEOUT = "timeout"
    RATE_LIMITED = "rate_limited"
    LOGGED_OUT = "logged_out"
    OFFLINE = "offline"
    NOT_FOUND = "not_found"
    OTHER_HOST = "other_host"
    UNREADABLE = "unreadable"
    FAILED = "failed"


# The first pattern that gh's stderr matches names the problem.
_PROBLEMS = {
    Problem.MISSING: r"^could not start",
    Problem.TIMEOUT: r"^no answer within",
    Problem.RATE_LIMITED: r"rate limit",
    Problem.LOGGED_OUT: r"gh auth login|HTTP 401|To use GitHub CLI in",
    Problem.OFFLINE: r"error connecting to|dial tcp|proxyconnect|network is unreachable|TLS handshake|i/o timeout",
    Problem.NOT_FOUND: r"Could not resolve to a|no pull requests found|HTTP 404",
}
_HOST_WIDE = _PROBLEMS.keys() - {Problem.NOT_FOUND}  # asking again would not help


class Answer(NamedTuple):
    checks: Checks = Checks.UNKNOWN
    green: float | None = None
    created: float | None = None
    state: str | None = None  # open, closed or merged
    problem: Problem | Literal[""] = ""  # why `checks` is unknown
    detail: str = ""


def ask_all(
    urls: Sequence[str], hosts: Collection[str], environ: Mapping[str, str], seconds: float
) -> dict[str, Answer]:
    """Return an answer for each URL. A URL comes from a transcript, so only `hosts` are contacted."""
    env = {**{name: value for name, value in environ.items() if name not in _UNSET}, **_SET}
    by_host: dict[str, list[str]] = {}
    for url in urls:
        match = PULL_URL.fullmatch(url)
        by_host.setdefault(match["host"].lower() if match else "", []).append(url)
    answers: dict[str, Answer] = {}
    with ThreadPoolExecutor(AT_ONCE) as threads:
        for host, waiting in by_host.items():
            stopped = None if host in hosts else Answer(problem=Problem.OTHER_HOST, detail=host)
            size = 1  # the first goes alone, as it shows whether gh works at all
            while waiting and stopped is None:
                batch, waiting, size = waiting[:size], waiting[size:], AT_ONCE
                answers.update(zip(batch, threads.map(lambda url: _ask(url, env, seconds), batch)))
                stopped = next((answers[url] for url in batch if answers[url].problem in _HOST_WIDE), None)
            answers.update(dict.fromkeys(waiting, stopped or Answer()))
    return answers


def _ask(url: str, env: Mapping[str, str], seconds: float) -> Answer:
    done = process.run(["gh", "pr", "view", url, "--json", FIELDS], seconds, env=env)
    if done.code == 0:
        return read_reply(done.stdout)
    named = (name for name, pattern in _PROBLEMS.items() if re.search(pattern, done.stderr, re.IGNORECASE))
    problem = Problem.LOGGED_OUT if done.code == _LOGGED_OUT_EXIT else next(named, Problem.FAILED)
    said = redact.one_line(redact.mask(done.stderr.strip().partition("\n")[0])) or f"exit {done.code}"
    return Answer(problem=problem, detail=said if problem == Problem.FAILED else "")


def read_reply(reply: str) -> Answer:
    """Read what `gh pr view --json` printed.

    >>> read_reply('{"state": "OPEN", "statusCheckRollup": []}').checks
    'none'
    """
    try:
        pull = json.loads(reply)
        checks, green = _judge(pull["statusCheckRollup"] or [], merged=pull.get("state") == "MERGED")
        state = pull["state"].lower() if pull.get("state") in ("OPEN", "CLOSED", "MERGED") else None
        return Answer(checks, green, _time(pull.get("createdAt")), state)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return Answer(problem=Problem.UNREADABLE)


def _judge(rollup: list[dict[str, Any]], merged: bool) -> tuple[Checks, float | None]:
    """Return the state of a commit's checks, and when the last of them finished if all passed."""
    latest = {_identity(check): check for check in sorted(rollup, key=_recency)}.values()
    results = [_result(check) for check in latest]
    if not results:
        return Checks.NONE, None
    if any(result in _FAILED for result in results):
        return Checks.RED, None
    passed = [check for check in latest if _result(check) in _PASSED]
    # A status that nothing ever answers stays pending for good; the merge shows that nobody was waiting for it.
    if len(passed) < len(results) and not (merged and passed):
        return Checks.PENDING, None
    return Checks.GREEN, max(filter(None, map(_finished, passed)), default=None)


def _identity(check: dict[str, Any]) -> tuple[object, ...]:
    """Return what a re-run shares with the run that it replaces."""
    return check.get("context"), check.get("workflowName"), check.get("name")


def _result(check: dict[str, Any]) -> object:
    if "context" in check:  # a commit status
        return check.get("state")
    return check.get("conclusion") if check.get("status", "COMPLETED") == "COMPLETED" else ""


def _finished(check: dict[str, Any]) -> float | None:
    return _time(check.get("completedAt")) or _time(check.get("startedAt"))  # a status has only the latter


def _recency(check: dict[str, Any]) -> tuple[float, float]:
    over = _result(check) in _PASSED + _FAILED
    finished = (_finished(check) or 0.0) if over else float("inf")  # a queued run has no date yet, and is the newest
    return _time(check.get("startedAt")) or finished, finished


def _time(stamp: object) -> float | None:
    """Read a date; gh prints an unset one as the year 1."""
    return parse_iso(stamp) if isinstance(stamp, str) and stamp[:4] > "1970" else None

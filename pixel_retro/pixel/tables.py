"""What pixel's commands are for, and why one is slow. Read from its source (0.6.1 to 0.10), never from a binary."""
# ruff: noqa: E501

from __future__ import annotations

import re
from collections.abc import Sequence

from pixel_retro.transcripts.calls.pixel import subcommand, typed_words
from pixel_retro.transcripts.vocabulary import Family

SEARCHES = frozenset({"search-content", "search-meaning", "search-like-rg", "find-code", "find-symbol"})
CALLER_LOOKUPS = frozenset({"impact", "who-calls", "call-path"})
_CONTEXT_OPS = {"pack-context", "scope-task", "execution-brief", "list-areas", "what-changed", "review-changes"}
RETRIEVAL = SEARCHES | CALLER_LOOKUPS | _CONTEXT_OPS
# The native command, and the pixel command that does its job.
COUNTERPARTS = {
    "rg": "search-content",
    "grep -r": "search-content",
    "git log -S": "search-history",
    "git blame": "who-wrote",
    "git diff": "diff",
    "git status": "repo-state",
}
REPAIRS = frozenset({"build-index", "rebuild-graph", "prepare-repo", "install", "setup", "daemon"})
SLOW_SECONDS = 5.0
_TIMED_OPS = CALLER_LOOKUPS | {"scope-task", "pack-context", "status", "repo-state"}
_TIMED_RECALL_OPS = frozenset({"search", "ask", "context", "show", "sessions", "status"})
# (recall only, route, reason, phase, cause); None matches anything, and the first row that fits wins.
_SLOW_CAUSES = (
    (False, "unattributed", None, None, "no route was recorded (an older line, or a command without one); nothing can be concluded"),
    (True, None, "daemon_error", None, "the daemon failed and the query was redone"),
    (True, None, "daemon_absent", "open_ms", "catch-up and model load in process"),
    (True, None, "not_routed", "open_ms", "catch-up and model load in process"),
    (True, "daemon", None, "open_ms", "the catch-up that precedes the query"),
    (False, "daemon", None, "probe_ms", "queued behind another request or a watcher batch"),
    (False, "daemon", None, "request_ms", "the op itself; profile it on that repo"),
    (False, "daemon_started", None, "start_ms", "cold start, first request included"),
    (False, "in_process", "start_timed_out", None, "the CLI gave up on a starting daemon after 5 s and opened the index itself"),
    (False, "in_process", "auto_start_disabled", None, "the user's configuration, not a bug"),
    (False, "in_process", "no_daemon", None, "the user's configuration, not a bug"),
    (False, "in_process", "newer_daemon", None, "two binaries on one root: install drift"),
)  # fmt: skip
REFUSALS_BY_DESIGN = ("NON_FAST_FORWARD", "STALE_STATE", "UNSUPPORTED_STATE", "NOTHING_TO_COMMIT", "repository is busy")
WEAK_NOTES = (Family.CAPPED, Family.UNRESOLVED, Family.EMPTY)
_TEST_SUITE_FOLDER = r"(?:^|/)crates/|^(?:/private)?(?:/tmp/(?!pxwt/)|/var/folders/|/var/tmp/)|/AppData/Local/Temp/"


def is_timed_read(args: Sequence[str]) -> bool:
    """Whether the call is a read that should answer within SLOW_SECONDS."""
    op = subcommand(args)
    if op == "recall":
        return not _TIMED_RECALL_OPS.isdisjoint(typed_words(args)[1:2])
    return op.startswith(("search-", "find-")) or op in _TIMED_OPS


def slow_cause(command: str, route: str, reason: str | None, phase: str | None) -> str:
    for recall_only, *wanted, cause in _SLOW_CAUSES:
        fits = all(want is None or want == got for want, got in zip(wanted, (route, reason, phase)))
        if fits and (command.startswith("recall") or not recall_only):
            return cause
    return "no known cause for this route and phase; profile it"


def in_test_suite(cwd: str) -> bool:
    """Whether an invocation from this folder comes from pixel's own tests."""
    return bool(re.search(_TEST_SUITE_FOLDER, cwd.replace("\\", "/") + "/"))


def tag_of(invocation_id: str) -> str:
    """Return the part of an invocation id that the metrics block prints."""
    parts = invocation_id.split("-")
    return parts[1][-6:] if len(parts) == 3 else ""

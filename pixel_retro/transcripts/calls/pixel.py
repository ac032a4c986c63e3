"""What is known about the pixel CLI, as tables. Read from its source (after 0.6.1), not from a running binary."""

from __future__ import annotations

import re
from collections.abc import Sequence

from pixel_retro.transcripts.vocabulary import Family

PROGRAMS = frozenset({"pixel", "pixel-dev"})
MCP_PREFIX = "mcp__pixel__"
MCP_TOOLS = {
    "search": "search-content",
    "resolve": "find-code",
    "callers": "who-calls",
    "callees": "who-calls",
    "context": "pack-context",
}
OLD_NAMES = dict(
    pair.split(">")
    for pair in """ask>search-meaning branch>new-branch branches>list-branches changes>what-changed clusters>list-areas
    context>pack-context env>edit-env excavate>dig-history graph>rebuild-graph history>commit-history
    history-search>search-history hook>run-hook index>build-index inspect>repo-state journal>record-event
    lifecycle>file-history log>action-log map>repo-map processes>list-flows provenance>who-wrote publish>commit
    query>run-recipe ready>prepare-repo reconcile>sync-branch release-check>check-release replay-flow>flow
    rescue>plan-rollback resolve>find-code review>review-changes rewrite>squash-branch savings>token-savings
    search>search-content search-compat>search-like-rg ship>commit-and-push skeleton>list-signatures
    sniper>list-errors stats>index-stats symbol>find-symbol sync>fetch targets>scope-task task>task-state
    trace>call-path update>fast-forward upgrade>self-update uses>who-calls""".split()
)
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
REPAIRS = frozenset({"build-index", "rebuild-graph", "prepare-repo", "install", "daemon"})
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
NOT_ERRORS = ("pixel: built graph.db", "pixel: updated graph.db", "pixel: rebuilt graph.db")
WEAK_NOTES = (Family.CAPPED, Family.UNRESOLVED, Family.EMPTY)
# Anchored, so that the same words inside a search hit or a file are not a note.
_NOTES = (
    r"(?m)^(?:(?P<capped>⚠ results truncated|note: bounded result| {0,2}\"truncated\": ?true)"
    r"|(?P<unresolved>note: lower bound|ambiguous name — re-run)"
    r"|(?P<empty>0 matches under |No matches found\.)"
    r"|(?P<old_name>note: '[\w-]{1,40}' is now ')"
    r"|(?P<stale_prompt>note: .{1,200} deployed by (?:an earlier )?`pixel install`)"
    r"|(?P<no_daemon>(?:pixel: )?daemon:? (?:is )?not running)"
    r"|🟩 pixel .{1,80} ❀ #(?P<tag>\w{6})).{0,300}"
)
_TEST_SUITE_FOLDER = r"(?:^|/)crates/|^(?:/private)?(?:/tmp/(?!pxwt/)|/var/folders/|/var/tmp/)|/AppData/Local/Temp/"


def typed_words(args: Sequence[str]) -> list[str]:
    """Return the arguments that are not options, less the value of the one global flag."""
    return [word for before, word in zip(["", *args], args) if not word.startswith("-") and before != "--metrics"]


def subcommand(args: Sequence[str]) -> str:
    """Return the subcommand under its current name.

    >>> subcommand(["--metrics", "off", "symbol", "Cart"])
    'find-symbol'
    """
    first = next(iter(typed_words(args)), "")
    return OLD_NAMES.get(first, first[:40])


def mcp_subcommand(tool: str) -> str:
    """Return the subcommand that one of pixel's MCP tools stands for, or "" for another tool."""
    short = tool[len(MCP_PREFIX) :] if tool.startswith(MCP_PREFIX) else ""
    return MCP_TOOLS.get(short, short)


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


def read_notes(output: str) -> tuple[tuple[tuple[str, str], ...], tuple[str, ...]]:
    """Return pixel's notes in an output, as (kind, line), and its short invocation ids."""
    notes: dict[str, str] = {}
    tags = []
    for match in re.finditer(_NOTES, output):
        if match["tag"]:
            tags.append(match["tag"])
        else:
            notes.setdefault(str(match.lastgroup), match[0].strip())
    if output.startswith('{"') and re.search(r'(?<!\\)"(?:truncated|lower_bound)": ?true', output):
        notes.setdefault("capped", '"truncated": true')
    return tuple(notes.items()), tuple(tags)


def tag_of(invocation_id: str) -> str:
    """Return the part of an invocation id that the metrics block prints."""
    parts = invocation_id.split("-")
    return parts[1][-6:] if len(parts) == 3 else ""

"""What a reader needs to name a pixel call and judge its output. The rest is in pixel_retro/pixel/."""

from __future__ import annotations

import re
from collections.abc import Sequence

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
NOT_ERRORS = ("pixel: built graph.db", "pixel: updated graph.db", "pixel: rebuilt graph.db")
# Anchored, so that the same words inside a search hit or a file are not a note.
_NOTES = (
    r"(?m)^(?:(?P<capped>⚠ results truncated|note: bounded result| {0,2}\"truncated\": ?true)"
    r"|(?P<unresolved>note: lower bound|ambiguous name — re-run)"
    r"|(?P<empty>0 matches under |No matches found\.)"
    r"|(?P<old_name>note: '[\w-]{1,40}' is now ')"
    r"|(?P<stale_prompt>note: .{1,200} deployed by (?:an earlier )?`pixel (?:install|setup)`)"
    r"|(?P<no_daemon>(?:pixel: )?daemon:? (?:is )?not running)"
    r"|🟩 pixel .{1,80} ❀ #(?P<tag>\w{6})).{0,300}"
)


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

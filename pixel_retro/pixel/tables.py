"""What pixel's commands are for, what they change, and why one is slow. Read from its source, 0.6.1 to 0.10."""
# ruff: noqa: E501

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from lib import Word
from pixel_retro.transcripts.calls.commands import words
from pixel_retro.transcripts.calls.pixel import OLD_NAMES, subcommand, typed_words
from pixel_retro.transcripts.vocabulary import Family


class Reach(Word):
    READ = "read"
    MUTATION = "mutation"
    NEVER = "never"


READ, MUTATION, NEVER = Reach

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

# What each command does to the world, and so where it may be replayed. What is not listed is never run.
_READS = words(
    "search-content find-code find-symbol list-signatures repo-map pack-context impact who-calls call-path evaluate "
    "run-recipe execution-brief list-flows list-areas what-changed review-gate status coverage audit index-stats "
    "repo-state review-changes commit-history diff search-history file-history dig-history who-wrote token-savings "
    "check-release migrate cycles prompts completions man action-log doctor list-branches plan-rollback"
)
_MUTATIONS = words(
    "commit commit-and-push push fetch new-branch fast-forward sync-branch squash-branch build-index rebuild-graph "
    "prepare-repo index-pack record-event rename plan"
)
_HOST_WIDE = words("install uninstall self-update run-hook classify web-search ultraflow ai-cli-readify setup plugin")
_OUT_OF_REACH = {
    "search-like-rg": "may hand its arguments to the real rg or grep",
    "search-meaning": "downloads a model unless one is cached",
    "index-unpack": "may download",
    "evidence": "reads its input, which was not recorded",
}
# Flags that turn a read into something else.
_WRITING_FLAGS = {
    "action-log": {"--clear": NEVER},
    "doctor": {"--fix": NEVER},
    "list-branches": {"--fetch": MUTATION},
    "plan-rollback": {"--apply": MUTATION},
    "scope-task": {"--clear": MUTATION, "--regions": MUTATION},
}
# Commands with verbs of their own: (those that read, those that change only the repository).
_VERBS = {
    "recall": ("search ask context show sessions status", ""),
    "list-errors": ("last since show query hmr env test cursor", ""),
    "note": ("get list", "set rm"),
    "workspace": ("list", ""),
    "edit-env": ("inventory snapshots check", "set restore"),
    "task-state": ("show replay", ""),
    "flow": ("get list show replay", ""),
    "daemon": ("status", ""),
    "config": ("", ""),
}
_EXACT_READS = ("config", "config metrics", "config policy", "recall daemon status", "plan --status")
_NEUTRAL_FLAGS = words("--json --no-daemon --metrics=on --metrics=off")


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


class Effect(NamedTuple):
    kind: Reach
    args: tuple[str, ...]  # what to run
    why: str = ""  # for NEVER, the reason; for a READ, how `args` differ from what was recorded


def effect_of(args: Sequence[str]) -> Effect:
    """Classify pixel's arguments.

    >>> [effect_of(line.split()).kind for line in ("symbol Cart", "ship -m x", "log --clear", "frobnicate")]
    ['read', 'mutation', 'never', 'never']
    """
    typed, *rest = _telling(args) or [""]
    op = OLD_NAMES.get(typed, typed)
    kind, why = _classify(op, rest)
    if op == "scope-task" and kind == READ and not _has_switch(rest, "--no-manifest", "--read-only"):
        after = list(args).index(typed) + 1
        return Effect(READ, (*args[:after], "--no-manifest", *args[after:]), "--no-manifest was added")
    return Effect(kind, tuple(args), why)


def name_length(args: Sequence[str]) -> int:
    """Return how many of the words that are not options name the command: two in `recall search`."""
    return 2 if subcommand(args) in _VERBS else 1


def _classify(op: str, rest: list[str]) -> tuple[Reach, str]:
    if " ".join([op, *rest]) in _EXACT_READS:
        return READ, ""
    if op in _HOST_WIDE:
        return NEVER, f"`pixel {op}` acts on the whole machine or the network"
    if op in _OUT_OF_REACH:
        return NEVER, f"`pixel {op}` {_OUT_OF_REACH[op]}"
    if op == "search-content" and ("--scope=hybrid" in rest or ("--scope", "hybrid") in zip(rest, rest[1:])):
        return NEVER, "`--scope hybrid` may download a model"
    for flag, kind in _WRITING_FLAGS.get(op, {}).items():
        if any(word.startswith(flag) for word in rest):
            return kind, f"`pixel {op} {flag}` is destructive or acts on the whole machine" if kind == NEVER else ""
    if op in _VERBS:
        verb = rest[0] if rest else ""
        for kind, verbs in zip((READ, MUTATION), _VERBS[op]):
            if verb in verbs.split():
                return kind, ""
        return NEVER, f"this form of `pixel {op}` is not known to stay inside a repository"
    if op in _READS or op == "scope-task" or (op == "rename" and _has_switch(rest, "--dry-run")):
        return READ, ""
    if op in _MUTATIONS:
        return MUTATION, ""
    return NEVER, f"`pixel {op[:40]}` is unknown here, so its effects are too"


def _telling(args: Sequence[str]) -> list[str]:
    """Return the arguments less the options that change no effect."""
    kept: list[str] = []
    for word in args:
        if word in ("on", "off") and kept[-1:] == ["--metrics"]:
            kept.pop()
        elif word not in _NEUTRAL_FLAGS:
            kept.append(word)
    return kept


def _has_switch(rest: list[str], *switches: str) -> bool:
    """Whether a switch is surely one: not after `--`, and not perhaps the value of the option before it."""
    options = rest[: rest.index("--")] if "--" in rest else rest
    return any(word in switches and not before.startswith("-") for before, word in zip(["", *options], options))

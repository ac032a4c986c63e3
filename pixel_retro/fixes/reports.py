"""What verify.py prints with --json, and the fixed words in it."""

from __future__ import annotations

from typing import Any, TypedDict

from lib import Word


class Replayed(Word):
    REPRODUCED = "reproduced"
    NOT_REPRODUCED = "not_reproduced"
    NOT_REPLAYED = "not_replayed"


class Status(Word):
    """From the worst to the best."""

    STILL_HAPPENS = "still_happens"
    UNKNOWN = "unknown"
    FIXED_ON_MAIN = "fixed_on_main"
    FIXED_IN_RELEASE = "fixed_in_release"
    FIXED = "fixed"
    REINSTALL = "reinstall"


class RanIn(Word):
    REPOSITORY = "repository"
    FIXTURE = "fixture"
    SCRATCH_HOME = "scratch_home"


class Clue(Word):
    """Why a commit may be the fix. NAMES_COMMAND is too weak to count alone."""

    NAMED = "named"
    REMOVES_ERROR = "removes_error"
    QUOTES_ERROR = "quotes_error"
    NAMES_COMMAND = "names_command"


class Lookups(TypedDict):
    program: str | None
    on_path: bool | None
    last_seen: str | None
    succeeded_since: bool | None
    last_success: dict[str, str | None] | None  # ref, time


class ReplayReport(TypedDict):
    id: str
    fingerprint: str
    result: Replayed
    why: str
    version: str | None
    status: Status
    replays: list[dict[str, Any]]  # the fields of replay.Attempt
    lookups: Lookups
    source: str | None
    commit: dict[str, Any] | None  # the fields of fixes.Commit
    candidates: list[dict[str, Any]]
    warnings: list[str]


class ChangedFile(TypedDict):
    path: str
    created: bool
    added: int
    removed: int


class ProposalReport(TypedDict):
    ok: bool
    broken: list[dict[str, str]]  # rule, message
    refs: list[str]
    sessions: int
    changes: list[ChangedFile]
    by_hand: int  # blocks of text that the user must put in place
    repository: str
    applied: bool
    undo: str | None
    notes: list[str]
    warnings: list[str]

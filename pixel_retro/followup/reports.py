"""The JSON that experiments.py and ledger.py print."""

from __future__ import annotations

from typing import Any, TypedDict


class _Sometimes(TypedDict, total=False):
    days: int
    title: str


class LedgerRow(_Sometimes):
    date: str
    fingerprint: str
    verdict: str
    ref: str
    count: int | None
    last_seen: str | None


class LedgerReport(TypedDict):
    ledger: str
    rows: list[LedgerRow]
    written: int
    warnings: list[str]


class Side(TypedDict):
    opportunities: int
    friction: int
    rate: float | None
    sessions: int
    since: str | None


class Checkpoint(TypedDict):
    kind: str
    suggested: str | None
    observed_at: str | None


class Status(TypedDict):
    experiment_id: str
    slug: str
    proposal_dedupe_sig: str
    proposal_title: str
    proposal_form: str
    hypothesis: str
    confidence: str
    evidence: list[str]
    plan_path: str | None
    artifact_path: str | None
    fingerprints: list[str]
    pattern: str | None
    jobs: list[str]
    repos: list[str]
    agents: list[str]
    start: str
    days_since_accepted: int
    opportunities_count: int
    addressed_count: int
    address_ratio: float | None
    before: Side
    after: Side
    interval: list[float]
    interval_level: float
    latest_checkpoint: Checkpoint | None
    next_checkpoint: str | None
    why: str
    caveats: list[str]
    due: bool
    lockable: bool
    tallied_at: str | None
    locked_verdict: str | None
    locked_at: str | None
    line: str


class Report(TypedDict, total=False):
    """Each command gives `warnings`, and the other keys that concern it."""

    warnings: list[str]
    message: str
    generated_at: str | None
    experiment_status: list[Status]
    damaged_files: int
    folder: str
    lang: str
    note: dict[str, Any]
    paths: list[str]


class Snapshot(Report, total=False):
    window: dict[str, str | None]
    deep_retro: dict[str, object]
    coverage: object
    retros: list[dict[str, Any]]
    patterns: dict[str, Any]
    omitted: dict[str, int]
    current_state: dict[str, Any]
    investigation_prompts: list[str]

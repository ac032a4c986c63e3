"""The retro's JSON. docs/commands.md explains the keys."""

from __future__ import annotations

from typing import TypedDict

from pixel_retro.followup.reports import LedgerRow
from pixel_retro.friction.vocabulary import Kind, Signal
from pixel_retro.report import Document
from pixel_retro.report.coverage import Coverage
from pixel_retro.report.retro.waits import TimeSection


class Cost(TypedDict):
    per_occurrence: float
    turns: int
    seconds: float
    minutes: float | None
    tokens: int | None
    cached_tokens: int | None


class Total(TypedDict):
    """What the leading findings cost in all."""

    occurrences: int
    said: int  # of the occurrences, those in which the person had to say something again
    minutes: float | None
    tokens: int | None
    cached_tokens: int | None


class Previous(TypedDict):
    occurrences: int
    sessions: int


class Excerpt(TypedDict):
    ref: str
    time: str | None
    command: str | None
    error: str | None
    said: str | None
    then: str | None


class Described(TypedDict, total=False):
    """A finding."""

    id: str
    fingerprint: str
    fingerprints: list[str]
    signal: Signal
    kind: Kind
    tool: str | None
    title: str
    symptom: dict[str, str]
    occurrences: int
    sessions: int
    repos: int
    repo_names: list[str]
    agents: list[str]
    cost: Cost
    score: float
    confidence: str
    recovery: Document | None
    proposal: str | None
    rule: str | None
    effort: str
    route: str | None
    regression: bool
    refs: list[str]
    invocation_ids: list[str]
    last_seen: str | None
    recount: str
    remarks: list[str]
    ledger_item: Document
    reason: str
    fix_size: str | None
    previous: Previous | None
    evidence: list[Excerpt]
    by_day: dict[str, int]
    theme: Document
    ledger: LedgerRow
    experiment: Document
    seen_earlier: bool
    earlier: Document


class Retro(TypedDict):
    window: dict[str, str | None]
    coverage: dict[str, Coverage]
    warnings: list[str]
    findings: list[Described]
    also_seen: list[Described]
    dropped: list[Described]
    successes: list[Described]
    total: Total
    time: TimeSection
    topic: str | None
    notes: list[str]
    excluded: list[str]
    omitted: dict[str, int]
    dropped_by_reason: dict[str, int]
    by_day: dict[str, int]
    action_logs: list[str]
    tool: str | None
    repo: str | None
    lang: str
    commands: dict[str, str]

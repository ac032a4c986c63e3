"""The JSON object that diagnose.py prints."""

from __future__ import annotations

from typing import TypedDict

from lib import Word
from pixel_retro.incident.model import Status
from pixel_retro.incident.verdict import Integrity, Step
from pixel_retro.transcripts.endings import Ending
from pixel_retro.transcripts.vocabulary import Outcome


class Layer(Word):
    """What a check speaks of, in the order of the report."""

    LOG = "log"
    PROVIDER = "provider"
    NARRATIVE = "narrative"
    SETUP = "setup"
    PROJECTION = "projection"


class CheckRow(TypedDict):
    name: str
    status: Status
    layer: Layer
    detail: str


class Tree(TypedDict):
    session: str | None
    ref: str | None
    log: str | None
    lines: int | None
    last_turn: Ending | None
    parent: str | None
    parent_says: str | None
    forked_from: str | None
    forks: list[str]
    children: list[Tree]


class CallRow(TypedDict):
    ref: str
    call: str
    outcome: Outcome
    error: str | None


class Account(TypedDict):
    """How one log closes: what the agent said, and what its last turn did."""

    session: str
    ref: str | None
    said: str | None
    summary: str | None  # what a subagent's parent was told, where that differs
    outcomes: dict[Outcome, int]
    calls: list[CallRow]  # the last few, and the last few that did not succeed


class ThreadRow(TypedDict):
    thread: str
    folder: str
    first_layer_without_answer: str | None


class Document(TypedDict):
    session: str
    agent: str
    integrity: Integrity
    label: str | None
    reason: str
    symptom: str | None
    accounts: list[Account]
    checks: list[CheckRow]
    evidence: list[str]
    action: Step
    next_action: str
    do_not_infer: list[str]
    tree: Tree | None
    binary: dict[str, str] | None
    t3: ThreadRow | None

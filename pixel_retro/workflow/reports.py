"""The JSON reports of lead time and adherence, and their fixed words. What is unknown is None."""

from __future__ import annotations

from typing import Any, Literal, TypedDict

from lib import Word
from pixel_retro.report.coverage import Coverage

Gap = Literal["edit_to_open_s", "open_to_green_s", "lead_time_s"]
GAPS: tuple[Gap, ...] = ("edit_to_open_s", "open_to_green_s", "lead_time_s")
Counts = dict[str, Any]  # one agent's adherence: the keys of `adherence.COUNTS`, a share and a median


class Owner(Word):
    """Whom a moment of a session is spent waiting for. IDLE is a background task."""

    TOOL = "tool"
    MODEL = "model"
    IDLE = "idle"
    HUMAN = "human"


class Checks(Word):
    GREEN = "green"
    RED = "red"
    PENDING = "pending"
    NONE = "none"
    UNKNOWN = "unknown"


class Verdict(Word):
    HIGHER = "higher"
    LOWER = "lower"
    NO_CLEAR_CHANGE = "no clear change"
    TOO_FEW_TO_TELL = "too few to tell"


class Quantity(Word):
    SECONDS = "seconds"
    SHARE = "share"
    COUNT = "count"


class Side(TypedDict):
    value: float | None
    sessions: int
    n: float


class Compared(TypedDict):
    unit: Quantity
    before: Side
    after: Side
    difference: float | None
    interval: list[float] | None
    verdict: Verdict


class Comparison(TypedDict):
    date: str
    min_sessions: int
    groups: dict[str, dict[str, Compared]]


class Opening(TypedDict):
    since: str | None
    window: dict[str, str | None]
    lang: str
    coverage: dict[str, Coverage]
    warnings: list[str]
    limits: list[str]
    empty: str | None  # why there is nothing to show, and what to try


class Unit(TypedDict):
    """One pull request."""

    pr: int
    url: str
    repo: str
    agent: str
    session: str
    ref: str
    first_edit_ref: str | None
    start: str | None
    opened: str
    green: str | None
    checks: Checks
    state: str | None
    edit_to_open_s: float | None
    open_to_green_s: float | None
    lead_time_s: float | None
    pushes_in_session: int
    span_start: str | None
    span_end: str | None
    span_s: float
    tool_s: float
    model_s: float
    idle_s: float
    human_s: float
    approval_s: float
    unclear_s: float
    silent_s: float
    until_open_s: dict[Owner, float]


class LeadTime(Opening):
    repo: str | None
    other_repos_prs: int
    gh: dict[str, bool | list[str]]
    units: list[Unit]
    median_edit_to_open_s: float | None
    median_open_to_green_s: float | None
    median_lead_time_s: float | None
    totals_s: dict[Owner, float]
    totals_until_open_s: dict[Owner, float]
    approval_s: float
    unclear_s: float
    silent_s: float
    blocking_s: dict[str, float]
    unclear_by_command_s: dict[str, float]
    compare: Comparison | None


class Adherence(Opening):
    tool: str
    repo: str | None
    repos: str  # which were counted
    hosts: dict[str, Counts]
    out_of: dict[str, str]
    compare: Comparison | None


def owners_of(unit: Unit) -> dict[Owner, float]:
    return dict(zip(Owner, (unit["tool_s"], unit["model_s"], unit["idle_s"], unit["human_s"])))

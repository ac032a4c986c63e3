"""An experiment: what it watches, where, and every session counted so far."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, NamedTuple

from lib import Word
from lib.window import DAY
from pixel_retro.fixes import applied
from pixel_retro.followup.experiments import stats
from pixel_retro.followup.experiments.stats import Verdict
from pixel_retro.friction.said.wording import PREFIX, THEME_PREFIX


class Form(Word):
    SKILL = "skill"
    HOOK = "hook"
    GUIDANCE = "guidance"
    AUTOMATION = "automation"


class State(Word):
    UNRELATED = "unrelated"
    ADDRESSED = "addressed"
    FRICTION = "friction"


FORMS, VERDICTS = tuple(Form), tuple(Verdict)
STATES = tuple(State)  # a session only ever moves down the list
BASELINE_DAYS = 30
SPOKEN_PREFIXES = (PREFIX, THEME_PREFIX)
CHECK_PREFIX = "check|"  # with a check's id, the fingerprint of an experiment on it


class Session(NamedTuple):
    state: State
    first: float  # its own first and last events that were counted
    last: float


@dataclass
class Watch:
    """What counts as the friction and as an opportunity, and where. Fixed when the experiment is planned."""

    fingerprints: list[str]
    causes: list[str] = field(default_factory=list)
    topics: list[str] = field(default_factory=list)  # for corrections: digests of their topic words, joined by spaces
    jobs: list[str] = field(default_factory=list)  # see followup.experiments.jobs
    agents: list[str] = field(default_factory=list)  # empty: all of them
    repos: list[str] = field(default_factory=list)  # empty: all of them
    remotes: list[str] = field(default_factory=list)
    repo_filter: str = ""  # what --repo named
    pattern: str = ""  # a theme's regular expression
    check: dict[str, Any] = field(default_factory=dict)  # a rule, as setup.checks.files stores one

    @property
    def is_said(self) -> bool:
        """Whether it watches for something that the person has to say, not for something that goes wrong."""
        return bool(self.pattern) or any(name.startswith(SPOKEN_PREFIXES) for name in self.fingerprints)


@dataclass
class Experiment:
    slug: str
    form: Form
    title: str
    hypothesis: str
    confidence: str
    evidence: list[str]
    plan_path: str
    artifact_path: str
    accepted_at: float
    start: float
    watch: Watch
    before: dict[str, Session] = field(default_factory=dict)  # by `agent:session`
    after: dict[str, Session] = field(default_factory=dict)
    tallied_at: float | None = None
    locked_verdict: str = ""
    locked_at: float | None = None
    fix: str = ""  # the id of the applied fix that it measures
    checkout: str = ""  # where it was planned, and so where `artifact_path` starts
    change: applied.State | None = None  # today, where that is known; never stored

    @property
    def signature(self) -> str:
        digest = sha256("\n".join(sorted(self.watch.fingerprints)).encode(errors="replace")).hexdigest()
        return f"{self.form}__{digest[:16]}"

    def days(self, now: float) -> float:
        """Return its age, which stops when the verdict is locked."""
        return max((self.locked_at or now) - self.start, 0.0) / DAY

    def judgement(self, now: float) -> stats.Judgement:
        counted = stats.judge(count(self.before.values()), count(self.after.values()), self.days(now))
        if self.is_absent and counted.verdict in (Verdict.ADOPTED, Verdict.PARTIAL):
            return stats.Judgement(None, "absent")
        return counted

    @property
    def is_absent(self) -> bool:
        """Whether the change is known not to reach the agents."""
        return self.change in (applied.State.REMOVED, applied.State.NOT_LOADED)

    @property
    def is_there(self) -> bool:
        return self.change in (applied.State.IN_PLACE, applied.State.NOT_LOADED)

    def is_lockable(self, now: float) -> bool:
        """Whether waiting longer is no use."""
        verdict, days = self.judgement(now).verdict, self.days(now)
        if verdict == Verdict.ADOPTED:
            return days >= stats.SETTLE_DAYS
        return verdict not in (None, Verdict.PARTIAL) or days >= stats.CHECKPOINT_DAYS[-1]

    def is_due(self, now: float) -> bool:
        """Whether it passed a checkpoint since its last tally, or is ready to be locked."""
        reached = stats.checkpoint(self.days(now))
        if self.locked_verdict or reached is None:
            return False
        tallied = stats.checkpoint(self.days(self.tallied_at)) if self.tallied_at else None
        return reached != tallied or self.is_lockable(now)


def count(sessions: Iterable[Session]) -> stats.Count:
    states = [session.state for session in sessions]
    return stats.Count(states.count(State.FRICTION), len(states) - states.count(State.UNRELATED), len(states))

"""From two counts to a suggested verdict. Pure arithmetic; bench/verdicts.py measures its error rates."""

from __future__ import annotations

from math import exp, hypot, lgamma, sqrt
from statistics import NormalDist
from typing import NamedTuple

from lib import Word


class Verdict(Word):
    ADOPTED = "adopted"
    PARTIAL = "partial"
    IGNORED = "ignored"
    REGRESSED = "regressed"
    NO_LONGER_NEEDED = "no_longer_needed"


CHECKPOINT_DAYS = (7, 30, 90)
SETTLE_DAYS = 30  # before this, the absence of an effect is not judged, and `adopted` is not locked
MIN_SESSIONS = 5  # a side, for any comparison
MIN_FOR_IGNORED = 10
CLAIMS = (Verdict.ADOPTED, Verdict.PARTIAL, Verdict.REGRESSED)
_MAX_RATE_IF_ADOPTED = 0.4
_IGNORED_RATIO = 0.1
# The one-sided level up to 60 sessions in all. It then shrinks, to pay for the looks that more sessions allow.
_LEVEL = 0.0075
_LEVEL_SESSIONS = 60


class Count(NamedTuple):
    """One side of a comparison, in sessions."""

    friction: int
    opportunities: int
    sessions: int = 0  # all those in the experiment's repositories, whatever they did

    @property
    def rate(self) -> float:
        return self.friction / self.opportunities


class Judgement(NamedTuple):
    verdict: Verdict | None
    why: str  # a key of WHY in report/experiments.py


def checkpoint(days: float) -> int | None:
    """Return the latest checkpoint reached.

    >>> checkpoint(6.9), checkpoint(45)
    (None, 30)
    """
    return max((day for day in CHECKPOINT_DAYS if day <= days), default=None)


def judge(before: Count, after: Count, days: float) -> Judgement:
    """Suggest a verdict, `days` after the change.

    >>> judge(Count(28, 40), Count(1, 37), days=30).verdict, judge(Count(28, 40), Count(0, 1), days=30).verdict
    ('adopted', None)
    """
    if checkpoint(days) is None:
        return Judgement(None, "early")
    if not after.opportunities:
        job_before, job_after = Count(before.opportunities, before.sessions), Count(0, after.sessions)
        gone = days >= SETTLE_DAYS and _differ(job_before, job_after)
        return Judgement(Verdict.NO_LONGER_NEEDED, "job_gone") if gone else Judgement(None, "no_opportunities")
    if before.opportunities < MIN_SESSIONS:
        return Judgement(None, "thin_baseline")
    if after.opportunities < MIN_SESSIONS:
        return Judgement(None, "thin")
    if _differ(before, after):
        if after.rate > before.rate:
            return Judgement(Verdict.REGRESSED, "rose")
        mended = after.rate <= before.rate / 2 and after.rate < _MAX_RATE_IF_ADOPTED
        return Judgement(Verdict.ADOPTED, "fell") if mended else Judgement(Verdict.PARTIAL, "fell_somewhat")
    if days >= SETTLE_DAYS and after.opportunities >= MIN_FOR_IGNORED and before.friction:
        if after.opportunities - after.friction < _IGNORED_RATIO * after.opportunities:
            return Judgement(Verdict.IGNORED, "nearly_always")
        doubled = after.rate >= 2 * before.rate  # not yet proven, but no sign of "no effect" either
        if not doubled and interval(before, after)[0] > -before.rate / 2:
            return Judgement(Verdict.IGNORED, "not_halved")
    return Judgement(None, "chance")


def level(before: Count, after: Count) -> float:
    """Return the one-sided level at which these counts are tested."""
    return _LEVEL * _LEVEL_SESSIONS / max(before.opportunities + after.opportunities, _LEVEL_SESSIONS)


def interval(before: Count, after: Count) -> tuple[float, float]:
    """Bound after − before, at the level of the test. With an empty side, anything is possible."""
    if not before.opportunities or not after.opportunities:
        return -1.0, 1.0
    return newcombe(before, after, NormalDist().inv_cdf(1 - level(before, after)))


def newcombe(before: Count, after: Count, z: float) -> tuple[float, float]:
    """Combine the two Wilson intervals into one for the difference.

    >>> [round(edge, 4) for edge in newcombe(Count(48, 80), Count(56, 70), z=1.96)]
    [0.0524, 0.3339]
    """
    (before_low, before_high), (after_low, after_high) = _wilson(before, z), _wilson(after, z)
    change = after.rate - before.rate
    return (
        change - hypot(after.rate - after_low, before_high - before.rate),
        change + hypot(after_high - after.rate, before.rate - before_low),
    )


def exact_p(first: Count, second: Count) -> float:
    """Return Fisher's one-sided p-value, in the direction that the counts lean.

    >>> round(exact_p(Count(4, 4), Count(0, 4)) * 70, 6)
    1.0
    """
    high, low = (first, second) if first.rate >= second.rate else (second, first)
    total = high.friction + low.friction
    all_ways = _log_choose(high.opportunities + low.opportunities, total)
    return sum(
        exp(_log_choose(low.opportunities, count) + _log_choose(high.opportunities, total - count) - all_ways)
        for count in range(max(0, total - high.opportunities), low.friction + 1)
    )


def is_spike(earlier: Count, last_week: Count) -> bool:
    """Whether a baseline's last week was clearly worse than the rest. Lenient, since it only adds a caveat."""
    if not earlier.opportunities or not last_week.opportunities:
        return False
    return last_week.rate > earlier.rate and exact_p(earlier, last_week) <= 0.05


def _differ(before: Count, after: Count) -> bool:
    if min(before.opportunities, after.opportunities) < MIN_SESSIONS:
        return False
    low, high = interval(before, after)
    return (low > 0 or high < 0) and exact_p(before, after) <= level(before, after)


def _wilson(count: Count, z: float) -> tuple[float, float]:
    size, rate = count.opportunities, count.rate
    centre = rate + z * z / (2 * size)
    spread = z * sqrt(rate * (1 - rate) / size + z * z / (4 * size * size))
    return (centre - spread) / (1 + z * z / size), (centre + spread) / (1 + z * z / size)


def _log_choose(size: int, chosen: int) -> float:
    return lgamma(size + 1) - lgamma(chosen + 1) - lgamma(size - chosen + 1)

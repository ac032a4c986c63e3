"""Before against after. Whole sessions are resampled, since the events of one session are not independent."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence
from statistics import NormalDist, median
from typing import TypedDict, TypeVar

from lib import Word

Session = TypeVar("Session")

MIN_SESSIONS = 5  # on each side
RESAMPLES = 2000
SEED = 0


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


def shares(before: Sequence[tuple[float, float]], after: Sequence[tuple[float, float]]) -> Compared:
    """Compare pooled shares, given each session's (part, whole).

    >>> shares([(1, 4)], [(3, 4), (0, 0)])["after"]
    {'value': 0.75, 'sessions': 1, 'n': 4}
    """
    sides = [[pair for pair in side if pair[1]] for side in (before, after)]
    return _compare(Quantity.SHARE, sides, _share, lambda pair: pair[1])


def medians(
    before: Sequence[Sequence[float]], after: Sequence[Sequence[float]], unit: Quantity = Quantity.COUNT
) -> Compared:
    """Compare pooled medians, given each session's values."""
    sides = [[tuple(values) for values in side if values] for side in (before, after)]
    return _compare(unit, sides, _median, len)


def _share(sessions: Sequence[tuple[float, float]]) -> float:
    parts, wholes = map(sum, zip(*sessions))
    return float(parts / wholes)


def _median(sessions: Sequence[Sequence[float]]) -> float:
    return median([value for values in sessions for value in values])


def _compare(
    unit: Quantity,
    sides: list[list[Session]],
    statistic: Callable[[Sequence[Session]], float],
    size: Callable[[Session], float],
) -> Compared:
    # Sorted, so that the draws do not depend on the order in which files were read.
    before, after = (sorted(side, key=repr) for side in sides)
    was, now = (
        Side(value=statistic(side) if side else None, sessions=len(side), n=sum(map(size, side)))
        for side in (before, after)
    )
    difference = statistic(after) - statistic(before) if before and after else None
    interval, verdict = None, Verdict.TOO_FEW_TO_TELL
    if (fewest := min(len(before), len(after))) >= MIN_SESSIONS:
        draw = random.Random(SEED).choices
        differences = sorted(
            statistic(draw(after, k=len(after))) - statistic(draw(before, k=len(before))) for _ in range(RESAMPLES)
        )
        cut = int(_tail(fewest) * RESAMPLES)
        interval = low, high = [differences[cut], differences[-1 - cut]]
        verdict = Verdict.HIGHER if low > 0 else Verdict.LOWER if high < 0 else Verdict.NO_CLEAR_CHANGE
    return Compared(unit=unit, before=was, after=now, difference=difference, interval=interval, verdict=verdict)


def _tail(sessions: int) -> float:
    """Return the share of resamples to cut from each end for a 95% interval.

    A plain 2.5% is too narrow on few sessions, so it is widened as Student's t widens a normal interval.

    >>> round(_tail(5), 3), round(_tail(1000), 3)
    (0.001, 0.025)
    """
    freedom = sessions - 1
    student = 1.96 + 2.4 / freedom + 3.4 / freedom**2  # within 0.01 of the 97.5% quantile from 4 degrees up
    return NormalDist().cdf(-student * math.sqrt(sessions / freedom))

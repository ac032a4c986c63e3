"""Simulate experiments whose truth is known, and count the verdicts that they get. Exits 1 if a target is missed.

Sessions are spread evenly over the days before and after the change. The seed is fixed, so the figures repeat.

Examples:
  python3 bench/verdicts.py
  python3 bench/verdicts.py --runs 500 --seed 2
"""

from __future__ import annotations

import os
import sys
from collections import Counter
from collections.abc import Sequence
from functools import cache
from random import Random
from typing import NamedTuple

sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))

from lib import cli
from pixel_retro.followup.experiments import stats
from pixel_retro.followup.experiments.stats import Count

MAX_FALSE_CLAIMS = 0.05
MIN_POWER = 0.90
COLUMNS = ("adopted", "partial", "regressed", "ignored", None)
judge = cache(stats.judge)


class Case(NamedTuple):
    rate_before: float
    rate_after: float
    before: int  # sessions
    after: int
    target: str = ""  # `no claim`, `nothing`, or the verdict that must be reached
    last_week: float | None = None  # a passing rate in the last quarter of the baseline
    planned_from: float = 0.0  # the experiment is planned only if that quarter's observed rate reaches this

    def name(self) -> str:
        name = f"{self.rate_before:.0%} → {self.rate_after:.0%}, {self.before} + {self.after} sessions"
        if self.planned_from:
            return f"{name}, planned only after a week at {self.planned_from:.0%} or more"
        return name if self.last_week is None else f"{name}, last week truly at {self.last_week:.0%}"


CASES = (
    *(
        Case(rate, rate, before, after, "no claim")
        for before, after in ((10, 30), (30, 30), (30, 90), (100, 300), (300, 900))
        for rate in (0.1, 0.3, 0.6)
    ),
    Case(0.6, 0.1, 30, 30, "adopted"),
    Case(0.1, 0.6, 30, 30, "regressed"),
    Case(0.6, 0.1, 15, 15),
    Case(0.6, 0.3, 30, 30),
    Case(0.6, 0.3, 100, 100),
    Case(1.0, 0.0, 30, 1, "nothing"),
    Case(0.0, 1.0, 30, 1, "nothing"),
    Case(0.6, 0.6, 30, 0, "nothing"),
    Case(0.3, 0.3, 30, 90, planned_from=0.5),
    Case(0.3, 0.3, 30, 90, last_week=0.9),
)


def baseline(case: Case, random: Random) -> tuple[Count, bool]:
    """Draw a baseline, and say whether it gets the spike caveat."""

    def draw(rate: float, size: int) -> Count:
        return Count(sum(random.random() < rate for _ in range(size)), size)

    earlier = draw(case.rate_before, case.before - case.before // 4)
    while True:
        week = draw(case.rate_before if case.last_week is None else case.last_week, case.before // 4)
        if week.rate >= case.planned_from:
            return Count(earlier.friction + week.friction, case.before), stats.is_spike(earlier, week)


def simulate(case: Case, runs: int, seed: int) -> dict[str | None, float]:
    """Return the share of runs with each verdict at one look on the last day, and with a claim at any look.

    The second user looks after every session, and locks the first effect that is suggested.
    """
    random = Random(f"{seed} {case}")
    seen: Counter[str | None] = Counter()
    for _ in range(runs):
        before, spike = baseline(case, random)
        friction, claimed = 0, False
        for session in range(1, case.after + 1):
            friction += random.random() < case.rate_after
            claimed = claimed or judge(before, Count(friction, session), 7).verdict in stats.CLAIMS
        seen[judge(before, Count(friction, case.after), 90).verdict] += 1
        seen.update({"any look": claimed, "spike": spike})
    return {key: seen[key] / runs for key in (*COLUMNS, "any look", "spike")}


def meets_target(case: Case, shares: dict[str | None, float]) -> bool:
    if case.target == "no claim":
        return shares["any look"] <= MAX_FALSE_CLAIMS
    if case.target == "nothing":
        return shares[None] == 1
    return not case.target or shares[case.target] >= MIN_POWER


def run(argv: Sequence[str]) -> int:
    parser = cli.parser(__doc__)
    parser.add_argument("--runs", type=cli.positive, default=10_000, metavar="N", help="for each case; default 10000")
    parser.add_argument("--seed", type=cli.positive, default=1, metavar="N")
    args = parser.parse_args(argv)
    headings = [*(column or "none" for column in COLUMNS), "a claim at any look", "spike caveat", "target"]
    print(f"| Truth | {' | '.join(headings)} |\n|---|{'---:|' * len(headings)}")
    missed = False
    for case in CASES:
        shares = simulate(case, args.runs, args.seed)
        met = meets_target(case, shares)
        missed = missed or not met
        target = "MISSED" if not met else "met" if case.target else ""
        print(f"| {case.name()} | {' | '.join(f'{share:.1%}' for share in shares.values())} | {target} |", flush=True)
        judge.cache_clear()
    return int(missed)


def main(argv: Sequence[str] | None = None) -> int:
    return cli.run(run, argv)


if __name__ == "__main__":
    raise SystemExit(main())

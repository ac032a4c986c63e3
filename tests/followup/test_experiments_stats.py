"""The arithmetic of verdicts. bench/verdicts.py has the full simulation."""

from math import comb

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import run

from pixel_retro.followup.experiments import stats
from pixel_retro.followup.experiments.stats import Count, judge


def chance_of(verdicts, rate_before, rate_after, before=30, after=30, days=30):
    """Sum over every possible pair of counts, so there is no sampling error."""

    def outcomes(rate, size):
        return [(Count(k, size), comb(size, k) * rate**k * (1 - rate) ** (size - k)) for k in range(size + 1)]

    return sum(
        first_odds * second_odds
        for first, first_odds in outcomes(rate_before, before)
        for second, second_odds in outcomes(rate_after, after)
        if judge(first, second, days).verdict in verdicts
    )


@pytest.mark.parametrize("days", stats.CHECKPOINT_DAYS)
def test_a_large_change_is_found_at_any_single_checkpoint(days):
    assert chance_of({"adopted"}, 0.6, 0.1, days=days) > 0.95
    assert chance_of({"regressed"}, 0.1, 0.6, days=days) > 0.95


@pytest.mark.parametrize("rate", [0.05, 0.3, 0.5, 0.9])
@pytest.mark.parametrize("sizes", [(5, 5), (30, 30), (200, 5), (8, 80)])
def test_one_look_at_no_change_seldom_claims_an_effect(rate, sizes):
    assert chance_of(stats.CLAIMS, rate, rate, *sizes) <= 0.015


def test_the_simulation_runs_and_repeats():
    first, second = (run("bench/verdicts.py", "--runs", 3, code=None).stdout for _ in range(2))
    assert first == second
    assert "| 100% → 0%, 30 + 1 sessions | 0.0% | 0.0% | 0.0% | 0.0% | 100.0% | 0.0% | 0.0% | met |" in first


@pytest.mark.parametrize(
    ("before", "after", "days", "verdict"),
    [
        (Count(28, 40), Count(1, 37), 7, "adopted"),
        (Count(28, 40), Count(1, 37), 6.9, None),
        (Count(40, 40), Count(20, 40), 30, "partial"),
        (Count(1, 37), Count(28, 40), 7, "regressed"),
        (Count(20, 20), Count(20, 20), 30, "ignored"),
        (Count(20, 20), Count(20, 20), 29, None),
        (Count(20, 20), Count(9, 9), 90, None),
        (Count(60, 100), Count(58, 100), 30, "ignored"),
        (Count(5, 30), Count(13, 30), 30, None),
        (Count(0, 50), Count(0, 50), 90, None),
        (Count(20, 30, 30), Count(0, 0, 20), 30, "no_longer_needed"),
        (Count(20, 30, 30), Count(0, 0, 20), 7, None),
        (Count(20, 30, 30), Count(0, 0, 0), 90, None),
        (Count(5, 5, 500), Count(0, 0, 20), 90, None),
    ],
)
def test_verdicts(before, after, days, verdict):
    assert judge(before, after, days).verdict == verdict


counts = st.integers(0, 400).flatmap(lambda n: st.builds(Count, st.integers(0, n), st.just(n), st.integers(n, n + 50)))


@given(counts, counts, st.floats(0, 400))
def test_a_verdict_agrees_with_its_interval(before, after, days):
    verdict = judge(before, after, days).verdict
    low, high = stats.interval(before, after)
    assert -1.000001 <= low <= high <= 1.000001
    if before.opportunities and after.opportunities:
        assert low - 1e-9 <= after.rate - before.rate <= high + 1e-9
    assert verdict not in ("adopted", "partial") or high < 0
    assert verdict != "regressed" or low > 0


@given(counts, st.floats(0, 400), st.integers(0, 500))
def test_one_session_decides_nothing_and_none_is_never_ignored(before, days, sessions):
    assert judge(before, Count(0, 1, sessions + 1), days).verdict is None
    assert judge(before, Count(1, 1, sessions + 1), days).verdict is None
    assert judge(before, Count(0, 0, sessions), days).verdict in (None, "no_longer_needed")


@pytest.mark.parametrize(("after", "verdict"), [(200, "adopted"), (201, "partial")])
def test_a_fall_is_adopted_from_a_half(after, verdict):
    assert judge(Count(400, 1000), Count(after, 1000), 30).verdict == verdict

import random

from pixel_retro.workflow import compare


def sessions(draw, count, rate):
    """Sessions that differ from each other, as real ones do: each has its own rate and size."""
    made = []
    for _ in range(count):
        own, size = draw.betavariate(2 * rate, 2 * (1 - rate)), draw.randint(1, 30)
        made.append((sum(draw.random() < own for _ in range(size)), size))
    return made


def test_many_events_in_few_sessions_are_too_few():
    result = compare.shares([(0, 1000)] * 4 + [(0, 0)] * 9, [(1000, 1000)] * 50)
    assert (result["verdict"], result["interval"], result["difference"]) == ("too few to tell", None, 1)
    assert result["before"] == {"value": 0, "sessions": 4, "n": 4000}


def test_an_empty_side_has_no_value():
    result = compare.medians([], [[3, 5]])
    assert (result["before"]["value"], result["after"]["value"], result["difference"]) == (None, 4, None)


def test_one_large_session_does_not_make_a_change():
    result = compare.shares([(1, 2)] * 8, [(1, 2)] * 7 + [(500, 500)])
    assert result["difference"] > 0.45 and result["verdict"] == "no clear change"


def test_a_real_change_is_found_whatever_the_order():
    draw = random.Random(1)
    before, after = sessions(draw, 30, 0.2), sessions(draw, 30, 0.7)
    result = compare.shares(before, after)
    assert result["verdict"] == "higher" and result["interval"][0] < result["difference"] < result["interval"][1]
    assert compare.shares(before[::-1], after[::-1]) == result
    assert compare.shares(after, before)["verdict"] == "lower"


def test_no_change_is_seldom_called_one():
    draw = random.Random(2)
    verdicts = [compare.shares(sessions(draw, 6, 0.4), sessions(draw, 6, 0.4))["verdict"] for _ in range(60)]
    assert verdicts.count("no clear change") >= 54

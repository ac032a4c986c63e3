"""What the real OpenCode, Gemini CLI and Copilot CLI wrote, against what is known to have happened."""

import json
from functools import cache

import pytest
from support import RECORDINGS, events

HOMES = ("opencode", "opencode-v2", "gemini", "copilot")
OUTCOMES = {"benign_nonzero": "benign", "dangling": "unanswered"}
EXPANDED = "Tidy the lint warnings and report what you changed."
# OpenCode stores no tokens for a response that was interrupted (1.x) or killed: (new input plus output, cached).
NOT_STORED = {"opencode": (2 * 837 + 736 + 5 * 106 - 3, 1200), "opencode-v2": (1035, 0)}

every_home = pytest.mark.parametrize("home", HOMES)


def truth(home):
    return {one["id"]: one for one in json.loads((RECORDINGS / home / "truth.json").read_text("utf-8"))["sessions"]}


def session(home, label):
    return next(one["id"] for one in truth(home).values() if one["label"].startswith(label))


def agent_of(home):
    return home.partition("-")[0]


def at(*homes):
    return [word for home in homes for word in ("--home", RECORDINGS / home)]


@cache
def all_events(home):
    return events("all", *at(home))


@every_home
def test_calls_match_the_truth_call_for_call(home):
    seen = all_events(home)
    assert {event["session"] for event in seen} == set(truth(home))
    for one in truth(home).values():
        own = [event for event in seen if event["session"] == one["id"]]
        assert [(e["id"], e["tool"], e["command"] or None, e["outcome"]) for e in own if e["type"] == "call"] == [
            (c["call_id"], c["tool"], c["command"], OUTCOMES.get(c["outcome"], c["outcome"])) for c in one["calls"]
        ], one["label"]
        assert {event["repo"] for event in own} == {f"/home/dev/code/{one['repo']}"}

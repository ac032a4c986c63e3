"""Experiments on what a person has to say."""

import json
import shutil

import pytest
from builders import reply, say, sh
from experiment_lab import Lab
from support import ROOT, run_json

ASKS = (say("Fix the cart."), sh("make"), reply(), say("update the changelog before committing"), reply())
WORDINGS = ["cover this with a test", "no test here?", "a regression test is missing", "tests, please"]


def quiet(number):
    return say(f"Look at part{'abcdefghijklmnopqrstuvwxyz'[number]}."), sh("make"), reply()


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


def finding(lab, signal, word, *more):
    report = run_json("retro.py", "30d", *more, *lab.flags(0))
    return next(
        one for one in report["findings"] + report["also_seen"] if one["signal"] == signal and word in one["title"]
    )


def themes(lab, **more):
    turns = run_json("recall.py", "said", "30d", "--topic", "test", *lab.flags(0))["turns"]
    theme = {"title": "Asks for a test", "kind": "request", "refs": [turn["ref"] for turn in turns], **more}
    (lab.home / "themes.json").write_text(json.dumps([theme]))
    return "--themes", lab.home / "themes.json"


@pytest.mark.parametrize(("still_asked", "suggested"), [(0, "adopted"), (12, "ignored")])
def test_a_request_that_stops_is_adopted_and_one_that_goes_on_is_not(lab, still_asked, suggested):
    lab.sessions(12, ASKS[1:], -10)
    lab.plan(finding(lab, "repeated", "changelog")["id"], day=0)
    reworded = (say("please update the changelog first, before committing"), reply())
    lab.sessions(still_asked, reworded, 5)
    lab.sessions(12 - still_asked, quiet(0), 5)
    lab.sessions(5, reworded, 5, cwd="/work/elsewhere")
    item = lab.status()
    assert item["line"].endswith(f"had to say it in 12 of 12 sessions before, {still_asked} of 12 after: {suggested}")
    assert b"changelog" not in lab.stored()["fix.json"]


@pytest.mark.parametrize(("still_asked", "suggested"), [(0, "adopted"), (12, "ignored")])
def test_a_theme_is_counted_by_its_pattern_on_both_sides(lab, still_asked, suggested):
    for number in range(16):
        lab.sessions(1, (say(WORDINGS[number % 4]), reply()) if number < 12 else quiet(number), -10)
    given = themes(lab, pattern=r"\btests?\b")
    lab.plan(finding(lab, "theme", "test", *given)["id"], *given, day=0)
    for number in range(16):
        lab.sessions(1, (say("you forgot the test"), reply()) if number < still_asked else quiet(number), 5)
    assert lab.counts() == [(12, 16), (still_asked, 16)]
    assert lab.status()["latest_checkpoint"]["suggested"] == suggested


@pytest.mark.parametrize(("more", "why"), [({}, "add a `pattern`"), ({"pattern": "test|TOKEN=abc123def"}, "secret")])
def test_a_theme_that_cannot_be_counted_or_stored_is_refused(lab, more, why):
    for wording in WORDINGS:
        lab.sessions(1, (say(wording), reply()), -2)
    given = themes(lab, **more)
    assert why in lab.plan(finding(lab, "theme", "test", *given)["id"], *given, day=0, code=1)[1]
    assert "fix.json" not in lab.stored()


def test_the_retro_knows_that_a_request_is_under_experiment(lab):
    lab.sessions(5, ASKS[1:], -2)
    name = finding(lab, "repeated", "changelog")["id"]
    lab.plan(name, day=0)
    assert finding(lab, "repeated", "changelog")["experiment"]["slug"] == "fix"
    assert "already covers" in lab.plan(name, slug="again", day=0, code=1)[1]


def test_version_2_opens_and_counts_on(lab):
    shutil.copytree(ROOT / "tests" / "stored" / "v2", lab.state)
    lab.sessions(2, (say("you forgot the test"), reply()), 5)
    lab.sessions(1, quiet(0), 5)
    lab.call("tally")
    assert lab.counts() == [(4, 4), (2, 3)]
    assert json.loads(lab.stored()["fix.json"])["version"] == 3


def test_an_experiment_with_no_verdict_is_not_called_ready(lab):
    lab.sessions(3, ASKS[1:], -2)
    lab.plan(finding(lab, "repeated", "changelog")["id"], day=0)
    shown = " ".join(lab.call("list", day=100)[0].split())
    assert "no verdict yet" in shown and "the counts settle nothing" in shown and "ready" not in shown

"""Answers given by id, and what they mean in later weeks."""

import json

import pytest
from builders import NOT_FOUND, START, reply, say, sh, stamp, write
from support import run, run_json

DAY = 86400
FAILS = (say("Run it."), sh("python x.py", NOT_FOUND, 127), sh("python3 x.py"))
HOSTILE = (sh("shipit go", "error: can't lock; touch RAN; it isn't free", 1),)


class Weeks:
    def __init__(self, folder):
        self.folder, self.written = folder, 0

    def add(self, steps, *days):
        for day in days:
            self.written += 1
            write(self.folder, "claude", *steps, start=START + day * DAY + 60 * self.written)

    def options(self, day):
        return "--home", self.folder, "--state", self.folder / "state", "--now", stamp(START + day * DAY)

    def listed(self, day, *more, window="7d", signal="failure"):
        """Return the findings of a signal, each with the list that holds it."""
        report = run_json("retro.py", window, "--all", *more, *self.options(day))
        lists = ("findings", "also_seen", "dropped")
        return [{**one, "list": name} for name in lists for one in report[name] if one["signal"] == signal]

    def answer(self, day, *words, code=0):
        return run("ledger.py", *words, *self.options(day), code=code)


@pytest.fixture
def weeks(tmp_path):
    return Weeks(tmp_path)


def test_one_command_records_several_answers_by_the_start_of_their_ids(weeks):
    weeks.add(FAILS + HOSTILE, 1, 3, 5)
    first, second = weeks.listed(6)
    done = weeks.answer(6, "7d", "--picked", first["id"][:4], "--wontfix", second["id"], "--json")
    for row, finding, verdict in zip(json.loads(done.stdout)["rows"], (first, second), ("picked", "wontfix")):
        expected = {**finding["ledger_item"], "verdict": verdict}
        assert {key: row[key] for key in expected} == expected
    assert [one["list"] for one in weeks.listed(6)] == ["dropped", "dropped"]


@pytest.mark.parametrize("wrong", [("--wontfix", "zzzz"), ("--wontfix", ""), ("--fixed", "SAME")])
def test_one_wrong_answer_writes_nothing(weeks, wrong):
    weeks.add(FAILS, 1, 3)
    [finding] = weeks.listed(6)
    done = weeks.answer(6, "--picked", finding["id"], wrong[0], wrong[1].replace("SAME", finding["id"]), code=1)
    assert done.stderr.startswith("error: ") and not (weeks.folder / "state").exists()


def test_a_prefix_of_two_ids_is_refused_with_both(weeks):
    weeks.add([sh(f"{name}tool go", f"error: {name} broke", 1) for name in "abcdefghijklmnopq"], 1)
    ids = sorted(one["id"] for one in weeks.listed(6))
    twins = next(pair for pair in zip(ids, ids[1:]) if pair[0][0] == pair[1][0])
    assert ", " in (refusal := weeks.answer(6, "--picked", twins[0][0], code=1).stderr) and twins[1] in refusal


def test_an_item_may_name_its_finding_by_id(weeks):
    weeks.add(FAILS, 1, 3)
    [finding] = weeks.listed(6)
    (items := weeks.folder / "items.json").write_text(
        json.dumps([{**finding["ledger_item"], "fingerprint": finding["id"]}])
    )
    assert finding["fingerprint"] in weeks.answer(6, items).stdout


@pytest.mark.parametrize(
    ("answered_in", "times_next_week", "place"),
    [
        ("7d", 4, "also_seen"),
        ("7d", 7, "also_seen"),
        ("7d", 8, "findings"),
        ("28d", 2, "findings"),
        ("3d", 8, "also_seen"),
    ],
)
def test_a_declined_finding_leads_again_only_at_twice_its_rate(weeks, answered_in, times_next_week, place):
    weeks.add(FAILS, 3.5, 4, 5, 5.5)
    [finding] = weeks.listed(6)
    weeks.answer(6, answered_in, "--wontfix", finding["id"])
    weeks.add(FAILS, *(19.5 - 0.6 * number for number in range(times_next_week)))
    [later] = weeks.listed(20)
    assert later["list"] == place
    assert ("declined" in later.get("reason", "")) == (place == "also_seen")


def test_a_longer_window_is_not_a_doubled_rate(weeks):
    weeks.add(FAILS, *range(0, 28, 2))
    [finding] = weeks.listed(7)
    (items := weeks.folder / "items.json").write_text(json.dumps([{**finding["ledger_item"], "verdict": "wontfix"}]))
    weeks.answer(7, items)
    assert [one["list"] for one in weeks.listed(28, window="all")] == ["also_seen"]


def test_a_declined_request_is_recognised_in_other_words(weeks):
    weeks.add((say("never squash the fixup commits"), reply()), 1, 2, 3, 5)
    [request] = weeks.listed(6, signal="repeated")
    weeks.answer(6, "7d", "--wontfix", request["id"])
    weeks.add((say("please never squash the fixup commits locally"), reply()), 15, 16, 18, 19)
    [later] = weeks.listed(20, signal="repeated")
    assert later["fingerprint"] != request["fingerprint"]
    assert (request["list"], later["list"], later["ledger"]["verdict"]) == ("findings", "also_seen", "wontfix")
    assert "squash" not in (weeks.folder / "state" / "seen.tsv").read_text()


def test_a_declined_theme_is_recognised_under_a_like_title(weeks):
    def themes(day, title):
        refs = [turn["ref"] for turn in run_json("recall.py", "said", "7d", *weeks.options(day))["turns"]]
        (path := weeks.folder / "themes.json").write_text(
            json.dumps([{"title": title, "kind": "preference", "refs": refs}])
        )
        return "--themes", path

    for day, text in [(2, "cover it"), (4, "needs a spec"), (17, "where is the test"), (19, "prove that it works")]:
        weeks.add((say(text), reply()), day)
    [theme] = weeks.listed(6, *themes(6, "Add a test for each fix"), signal="theme")
    assert "--report" in weeks.answer(6, "7d", "--wontfix", theme["id"], code=1).stderr
    weeks.answer(6, "7d", "--wontfix", theme["id"], *themes(6, "Add a test for each fix"))
    assert (weeks.folder / "state/seen.tsv").read_text().endswith("\t7\tAdd a test for each fix\n")
    [later] = weeks.listed(20, *themes(20, "Add tests with every bug fix"), signal="theme")
    assert (theme["list"], later["list"]) == ("findings", "also_seen")


def test_each_answer_is_confirmed_by_its_id_and_title(weeks):
    weeks.add(FAILS, 1, 3, 5)
    [finding] = weeks.listed(6)
    shown = weeks.answer(6, "7d", "--picked", finding["id"]).stdout
    assert shown == f"picked    {finding['id']}  {finding['title']}\n"

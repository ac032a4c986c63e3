"""One saved report: later commands see the ids and counts that the user saw."""

import json
import shutil
import stat
import sys

import pytest
from builders import NOT_FOUND, START, say, sh, stamp, write
from support import run

NOW = stamp(START + 3600 * 23)
TOKEN = "ghp_" + "Zx81Qw72Er63Ty54Ui45Op36As27Df18Gh09"


@pytest.fixture
def saved(tmp_path):
    """A report of the last 24 hours, and the id of its one finding."""
    for hour in range(3):
        fails = sh(f"python x.py --token {TOKEN}", NOT_FOUND, 127), sh(f"python3 x.py --token {TOKEN}")
        write(tmp_path / "home", "claude", say("Run it."), *fails, start=START + 3600 * hour)
    path, options = tmp_path / "report.json", ["--home", tmp_path / "home", "--state", tmp_path / "state"]
    shown = json.loads(run("retro.py", "24h", "--json", "--save", path, "--now", NOW, *options).stdout)
    return path, shown["findings"][0]["id"]


def answer(path, name, *more, **options):
    return run("ledger.py", "--report", path, "--wontfix", name, "--json", *more, **options)


def test_an_answer_has_the_counts_that_were_shown_after_the_transcripts_are_gone(saved, tmp_path):
    path, name = saved
    shutil.rmtree(tmp_path / "home")
    result = json.loads(answer(path, name[:3], "--now", stamp(START + 9 * 86400)).stdout)
    assert [(row["count"], row["days"]) for row in result["rows"]] == [(3, 1)]
    assert result["ledger"] == str(tmp_path / "state" / "seen.tsv")


def test_a_replayed_week_is_answered_in_its_own_time(saved):
    assert json.loads(answer(*saved).stdout)["rows"][0]["date"] == NOW[:10]


def test_it_is_masked_and_private(saved):
    assert TOKEN not in saved[0].read_text()
    assert sys.platform == "win32" or stat.S_IMODE(saved[0].stat().st_mode) == 0o600


def test_it_opens_after_an_editor_has_reformatted_it(saved):
    path, name = saved
    path.write_bytes(json.dumps(json.loads(path.read_text()), indent=2).replace("\n", "\r\n").encode("utf-8-sig"))
    assert json.loads(answer(path, name).stdout)["written"] == 1


@pytest.mark.parametrize(
    "spoil, why",
    [
        (lambda text: text[:500], "not valid JSON"),
        (lambda text: text.replace("python3", "python4"), "damaged"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "another version"),
        (lambda text: '{"findings": []}', "is not a report saved by"),
    ],
)
def test_a_spoilt_report_is_refused_with_the_cause(saved, spoil, why):
    path, name = saved
    path.write_text(spoil(path.read_text()))
    assert why in answer(path, name, code=1).stderr


def test_options_that_would_change_the_counts_are_refused_beside_it(saved):
    assert "leave out a WINDOW" in answer(*saved, "7d", code=2).stderr
    assert "leave out --tool" in answer(*saved, "--tool", "git", code=2).stderr


def test_saving_replaces_a_report_and_nothing_else(saved, tmp_path):
    notes = tmp_path / "notes.json"
    notes.write_text('{"mine": 1}')
    assert "left as it is" in run("retro.py", "--save", notes, code=1).stderr
    assert notes.read_text() == '{"mine": 1}'
    run("retro.py", "--save", saved[0])
    assert "no finding" in answer(*saved, code=1).stderr

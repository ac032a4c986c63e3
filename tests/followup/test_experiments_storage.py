"""Stored files: many writers, a killed writer, damage, and the formats that every release must open."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from experiment_lab import FAILS, PYTHON, WORKS, Lab, plan_words
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, clean_env, run, run_json

from pixel_retro.followup import ledger
from pixel_retro.followup.experiments import files

STORED = ROOT / "tests" / "stored" / "v1"
NOTE = '{"tried": "a"}'


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    lab.sessions(2, FAILS, -3)
    return lab


def test_twenty_writers_lose_nothing(lab):
    lab.plan(day=0)
    lab.sessions(3, WORKS, 3)
    writers = [
        *((plan_words(f"own-{number}", f"tool{number}|broke"), "") for number in range(5)),
        *((plan_words(f"rival-{number}", "shared|broke"), "") for number in range(4)),
        *((["note", "-"], json.dumps({"tried": str(number)})) for number in range(7)),
        *[(["tally"], "")] * 3,
        (["verdict", "--set", "partial", "fix"], ""),
    ]
    with ThreadPoolExecutor(20) as pool:
        ended = list(pool.map(lambda w: run("experiments.py", *w[0], *lab.flags(35), stdin=w[1], code=None), writers))
    assert sorted(done.returncode for done in ended) == [0] * 17 + [1] * 3
    snapshot = lab.json("snapshot")
    *pending, locked = snapshot["experiment_status"]
    assert [item["slug"].partition("-")[0] for item in pending] == ["own"] * 5 + ["rival"]
    assert (locked["locked_verdict"], locked["opportunities_count"]) == ("partial", 3)
    assert sorted(note["tried"] for note in snapshot["retros"]) == list("0123456")


# Dies with the lock held and half of the new file written.
KILLED = """
import os, signal, sys
sys.path.insert(0, sys.argv.pop(1))
import experiments
def die(handle):
    os.ftruncate(handle, os.fstat(handle).st_size // 2)
    os.kill(os.getpid(), signal.SIGKILL)
os.fsync = die
experiments.main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize("words", [["tally"], ["note", "-"], plan_words("other", "a|b")], ids=lambda words: words[0])
def test_a_writer_killed_mid_write_corrupts_nothing(lab, words):
    lab.plan(day=0)
    lab.call("note", "-", stdin=NOTE)
    before = lab.json("snapshot")
    command = [sys.executable, "-c", KILLED, str(ROOT), *words, *lab.flags(35)]
    assert subprocess.run(command, input=NOTE, text=True, env=clean_env()).returncode == -9
    assert lab.json("snapshot") == before
    lab.call(*words, stdin=NOTE)


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: "",
        lambda text: "[]",
        lambda text: text.replace('"version": 3', '"version": 4'),
        lambda text: text.replace('"friction 2', '"fraction 2'),
        lambda text: text.replace('"slug": "fix"', '"slug": "copy"'),
    ],
)
def test_a_damaged_experiment_is_named_and_left_untouched(lab, damage):
    lab.plan()
    lab.plan("a|b", slug="sound")
    path = lab.state / "experiments" / "fix.json"
    path.write_text(damaged := damage(path.read_text()))
    for words in (["list"], ["tally"], ["snapshot"], ["verdict", "--set", "adopted", "fix"], plan_words("fix", PYTHON)):
        assert str(path) in lab.call(*words, code=1)[1]
    [sound] = lab.json("list", code=1)["experiment_status"]
    assert sound["tallied_at"]
    assert path.read_text() == damaged


def test_the_retro_only_warns_of_damage(lab):
    lab.plan()
    (lab.state / "experiments" / "fix.json").write_text("{")
    report = run_json("retro.py", "all", *lab.flags(35))
    assert report["findings"] and any("fix.json" in warning for warning in report["warnings"])


def test_damaged_notes_are_named_and_left_untouched(lab):
    lab.call("note", "-", stdin=NOTE)
    path = lab.state / "notes.jsonl"
    path.write_text(damaged := path.read_text() + '{"cut')
    assert f"{path}:2: not valid JSON" in lab.call("note", "-", stdin=NOTE, code=1)[1]
    assert len(lab.json("snapshot", code=1)["retros"]) == 1
    assert path.read_text() == damaged


@given(st.data())
def test_any_wrong_value_is_read_or_named(tmp_path_factory, data):
    record = json.loads((STORED / "experiments" / "use-python3.json").read_text())
    holder = data.draw(st.sampled_from([record, record["watch"], record["after"]]))
    holder[data.draw(st.sampled_from(sorted(holder)))] = data.draw(st.sampled_from([None, 1.5, "x", [], [1], {"a": 1}]))
    state = tmp_path_factory.getbasetemp() / "wrong-values"
    (state / "experiments").mkdir(parents=True, exist_ok=True)
    (state / "experiments" / "use-python3.json").write_text(json.dumps(record))
    found, damaged = files.read_all(str(state))
    assert len(found) + len(damaged) == 1


def test_a_state_folder_that_cannot_be_written_gives_the_way_out(lab):
    lab.state.write_text("a file")
    for words in (plan_words("fix", PYTHON), ["note", "-"]):
        assert "--state" in lab.call(*words, stdin=NOTE, code=1)[1]


@pytest.mark.parametrize("resaved", [False, True], ids=["as written", "with a BOM and CRLF"])
def test_version_1_opens_and_can_be_added_to(tmp_path, resaved):
    lab = Lab(tmp_path)
    shutil.copytree(STORED, lab.state)
    for path in lab.state.rglob("*.*") if resaved else ():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    snapshot = lab.json("snapshot")
    assert [item["line"] for item in snapshot["experiment_status"]] == [
        "use-python3 (day 35): failed in 7 of 8 sessions before, 0 of 7 after: adopted",
        "pull-first (day 31): failed in 2 of 2 sessions before, 1 of 1 after: locked as ignored",
    ]
    assert [note["next"] for note in snapshot["retros"]] == [None, "Say python3 in AGENTS.md"]
    assert len(snapshot["current_state"]["open_proposals"]) == 1
    lab.sessions(1, FAILS, 33)
    lab.call("tally")
    lab.call("note", "-", stdin=NOTE)
    assert lab.json("list")["experiment_status"][0]["after"]["friction"] == 1


def test_version_1_of_the_ledger_opens():
    warnings = []
    rows = ledger.read(str(STORED / "seen.tsv"), warnings)
    assert [(row.verdict, row.count_seen) for row in rows] == [
        ("suggested", None), ("picked", 7), ("fixed", 2), ("wontfix", None), ("not-pixel", 1),
    ]  # fmt: skip
    assert (rows[1].fingerprint, rows[1].as_json()["last_seen"]) == (PYTHON, "2026-02-10T09:07:04Z")
    assert rows[4].fingerprint.startswith("@") and not warnings

"""The real clients' transcripts, against what is known to have happened in them."""

import json
import shlex
import shutil

import pytest
from support import CANARIES, RECORDINGS, events, run, run_json

OUTCOMES = {"benign_nonzero": "benign", "dangling": "unanswered", "hook_blocked": "denied"}
COMPRESSED = pytest.param("codex-compressed", marks=pytest.mark.skipif(not shutil.which("zstd"), reason="needs zstd"))


def truth(home):
    sessions = json.loads(
        (RECORDINGS / ("claude" if home == "claude" else "codex-pi") / "truth.json").read_text("utf-8")
    )["sessions"]
    if isinstance(sessions, dict):
        return sessions
    return {session["id"]: session for session in sessions if home == "codex-pi" or session["host"] == "codex"}


def retro(home, *more):
    return run_json("retro.py", "all", "--home", RECORDINGS / home, "--all", *more)


def reported(report, text):
    [item] = [item for item in report["findings"] + report["also_seen"] if text in item["fingerprint"]]
    return item


@pytest.mark.parametrize("home", ["claude", "codex-pi", "codex-migrated", COMPRESSED])
def test_events_match_the_truth_call_for_call(home):
    seen = events("all", "--home", RECORDINGS / home)
    assert {event["session"] for event in seen} == set(truth(home))
    for session_id, session in truth(home).items():
        own = [event for event in seen if event["session"] == session_id]
        assert [(e["id"], e["tool"], e["outcome"], e["masked"]) for e in own if e["type"] == "call"] == [
            (c.get("id") or c["call_id"], c["tool"], OUTCOMES.get(c["outcome"], c["outcome"]), "masked_exit" in c)
            for c in session["calls"]
        ], session["label"]
        assert [e["correction"] for e in own if e["type"] == "human"] == [
            h["correction"] for h in session["human_turns"]
        ]
        assert {event["repo"] for event in own} == {f"/home/dev/code/{session['repo']}"}


@pytest.mark.parametrize("home", ["claude", "codex-pi"])
def test_tool_time_is_the_command_s_own_without_the_wait_for_approval(home):
    seconds = {e["id"]: e["seconds"] for e in events("all", "--home", RECORDINGS / home) if e["type"] == "call"}
    for call in (call for session in truth(home).values() for call in session["calls"]):
        got, slept = (
            seconds[call.get("id") or call["call_id"]],
            call.get("scripted_seconds") or call.get("scripted_duration_s"),
        )
        if "approve" in call.get("note", ""):
            assert not got or got < 1
        elif slept and call["outcome"] in ("ok", "failed"):
            assert got == pytest.approx(slept, abs=1)


@pytest.mark.parametrize(
    ("home", "text", "counts", "recovery"),
    [
        ("claude", "daemon lock", (7, 3, 2), "rg "),
        ("claude", "command not found: python", (3, 3, 2), "python3 "),
        ("codex-pi", "is stale", (9, 4, 2), "rg "),
        ("codex-pi", "command not found: python", (5, 5, 2), "python3 "),
    ],
)
def test_each_planted_friction_is_one_finding(home, text, counts, recovery):
    item = reported(retro(home), text)
    assert (item["occurrences"], item["sessions"], item["repos"]) == counts
    assert item["recovery"]["command"].startswith(recovery)
    assert item["recovery"]["count"] == len(item["refs"]) == counts[0]


@pytest.mark.parametrize("home", ["codex-migrated", COMPRESSED])
def test_a_migrated_or_compressed_home_gives_the_same_findings(home):
    def facts(report):
        return [
            (i["fingerprints"], i["occurrences"], i["sessions"], i["repos"])
            for i in report["findings"] + report["also_seen"]
        ]

    assert facts(retro(home)) == facts(retro("codex-pi", "--agent", "codex"))


def test_without_zstd_the_compressed_files_are_counted_and_named(tmp_path):
    report = run_json("retro.py", "all", "--home", RECORDINGS / "codex-compressed", env={"PATH": tmp_path})
    if not report["coverage"]["codex"]["calls"]:  # Python 3.14 reads them itself
        assert report["coverage"]["codex"]["unreadable_files"] == 18
        assert "install the zstd program" in report["warnings"][0]


def test_twins_in_two_homes_count_once():
    homes = [word for home in ("codex-pi", "codex-compressed", "codex-pi") for word in ("--home", RECORDINGS / home)]
    assert run_json("retro.py", "all", *homes)["coverage"]["codex"]["calls"] == 88


def test_refusals_and_reviewers_in_the_odd_sessions():
    seen = events("all", "--home", RECORDINGS / "codex-odd")
    outcomes = {event["command"]: event["outcome"] for event in seen if event["type"] == "call"}
    assert outcomes == {"cat a.txt": "ok", "rm a.txt": "denied", "ls": "ok", "touch ~/x": "denied"}
    assert sum(event["type"] == "human" for event in seen) == 4


@pytest.mark.parametrize("home", ["claude", "codex-pi"])
def test_leading_refs_open_and_counts_recount(home):
    for item in retro(home)["findings"][:3]:
        _, script, *arguments = shlex.split(item["recount"])
        lines = [json.loads(line) for line in run(script, *arguments).stdout.splitlines()]
        assert [line["ref"] for line in lines] == item["refs"]
        assert len({line["session"] for line in lines}) == item["sessions"]
        shown = run_json("recall.py", "show", item["refs"][0], "--home", RECORDINGS / home)
        assert int(item["refs"][0].partition("#")[2]) in [turn["turn"] for turn in shown["turns"]]


@pytest.mark.parametrize(
    "command",
    [
        "retro.py all --all",
        "retro.py all --all --json",
        "recall.py events all",
        "recall.py show claude:1f029e36 --turn 1..200",
        "recall.py search notify|Unauthorized",
    ],
)
def test_the_fake_secret_and_address_appear_in_no_output(command):
    done = run(*command.split(), "--home", RECORDINGS / "claude")
    assert "notify.sh" in done.stdout
    assert not [canary for canary in CANARIES if canary in done.stdout + done.stderr]


def test_a_search_cannot_confirm_a_secret():
    assert run_json("recall.py", "search", "canary-7f3a", "--home", RECORDINGS / "claude")["hits"] == []

"""What the real OpenCode, Gemini CLI and Copilot CLI wrote, against what is known to have happened."""

import json
import shutil
from functools import cache

import pytest
from support import RECORDINGS, events, run, run_json

from lib.window import Window
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.scan import scan
from pixel_retro.transcripts.scope import Scope

HOMES = ("opencode", "opencode-v2", "gemini", "copilot")
OUTCOMES = {"benign_nonzero": "benign", "dangling": "unanswered"}
EXPANDED = "Tidy the lint warnings and report what you changed."
# OpenCode stores no tokens for a response that was interrupted (1.x) or killed: its (new input plus output, cached).
NOT_STORED = {
    ("opencode", "timeout-interrupt-correction"): (837, 400),
    ("opencode", "killed"): (736, 400),
    ("opencode", "json-store"): (1443, 400),
    ("opencode-v2", "killed"): (736, 400),
}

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


def read(home, folder=None):
    """Return each session's transcript, as a detector gets it."""
    agent = agent_of(home)
    folders = tuple((agent, one) for one in HOSTS[agent].folders(str(folder or RECORDINGS / home), {}))
    scanned = scan(Scope(Window(None, None), 0.0, folders, (agent,), jobs=1), lambda transcript: transcript)
    assert scanned.warnings == []
    return {summary.session: transcript for summary, transcript in scanned.results}


@every_home
def test_turns_match_the_truth_turn_for_turn(home):
    for session_id, transcript in read(home).items():
        one = truth(home)[session_id]
        besides = {event["event"]: event.get("text") for event in one["events"]}
        slash = EXPANDED if agent_of(home) == "opencode" else besides.get("slash_command")
        prompts = [human for human in transcript.humans if human.kind != "refusal" and human.text != slash]
        assert [(human.text, human.correction) for human in prompts] == [
            (turn["text"], turn["correction"]) for turn in one["human_turns"]
        ]
        assert [human.kind for human in prompts] == ["opening", "reply", "reply"][one["kind"] == "fork" :][
            : len(prompts)
        ]
        others = [human.text for human in transcript.humans if human not in prompts]
        assert others == [besides.get("denial_feedback") or slash] * len(
            {"denial_feedback", "slash_command"} & {*besides}
        )
        assert not any(human.left_out for human in transcript.humans)


@every_home
def test_marks_and_families_match_the_truth(home):
    for session_id, transcript in read(home).items():
        one = truth(home)[session_id]
        for kind in ("interrupt", "compaction"):
            happened = sum(event["event"] == kind for event in one["events"])
            assert sum(mark.kind == kind for mark in transcript.marks) == happened, one["label"]
        assert transcript.parent == (one["parent"] if one["kind"] == "subagent" else "")
        children = [other["id"] for other in truth(home).values() if other["kind"] == "subagent"]
        assert [call.child for call in transcript.calls if call.child] == [
            child for child in children if truth(home)[child]["parent"] == session_id
        ]
        for call, true in zip(transcript.calls, one["calls"]):
            if call.outcome in ("ok", "failed", "benign"):
                assert call.exit_code == true["exit_code"] or not call.command
            if call.outcome == "denied":
                assert (call.faults[0].family == "refused_by_user") == ("by the user" in true["note"]), true["note"]
                assert (call.approval == "refused") == (call.waited > 0) == ("by the user" in true["note"])


@every_home
def test_tokens_equal_what_the_model_reported(home):
    counted, expected = {}, {}
    for session_id, transcript in read(home).items():
        one = truth(home)[session_id]
        # Copilot CLI 1.0.40 has one total for a session and its subagents.
        owner = one["parent"] if one["label"] == "v1040-subagent" else session_id
        usage, lost = one["usage"], NOT_STORED.get((home, one["label"]), (0, 0))
        fresh = usage["input"] - usage["cached"] + usage["output"] + usage["reasoning"]
        expected.setdefault(owner, []).append((fresh - lost[0], usage["cached"] - lost[1]))
        counted.setdefault(owner, []).extend((request.tokens, request.cached) for request in transcript.usage)
        if one["client_version"] != "1.0.40" and transcript.calls[0].outcome != "unanswered":
            assert transcript.calls[0].tokens == 1035
    for owner, requests in counted.items():
        assert list(map(sum, zip(*requests))) == list(map(sum, zip(*expected[owner]))), truth(home)[owner]["label"]


@every_home
def test_a_wait_for_approval_is_never_claimed_as_run_time(home):
    transcript = read(home)[session(home, "refusals")]
    [call] = [call for call in transcript.calls if call.outcome == "ok"]
    if HOSTS[agent_of(home)].gaps:
        assert (call.approval, call.exact, call.waited) == ("unknown", False, 0)
    else:
        assert call.approval == "approved" and call.waited == pytest.approx(3.356, abs=0.01) and call.seconds < 0.5


def test_a_slow_command_of_copilot_ends_with_the_read_that_brings_its_exit_code():
    slow = read("copilot")[session("copilot", "slow")].calls[1]
    assert slow.seconds == pytest.approx(34, abs=1) and "DEPLOY_ENV" in slow.faults[0].line and not slow.background


@every_home
def test_a_skill_s_text_is_kept(home):
    [skill] = read(home)[session(home, "injected")].told
    assert "release-notes" in skill.source and "List the changes" in skill.text


def test_a_fork_keeps_its_copied_history_when_its_origin_is_gone(tmp_path):
    home = shutil.copytree(RECORDINGS / "copilot", tmp_path / "home")
    shutil.rmtree(home / ".copilot/session-state" / session("copilot", "success"))
    found = read("copilot", home)
    assert sum(len(transcript.calls) for transcript in found.values()) == 42
    assert found[session("copilot", "callers")].parent == session("copilot", "fork")


@every_home
def test_a_home_that_is_given_twice_counts_once(home, tmp_path):
    twin = shutil.copytree(RECORDINGS / home, tmp_path / "twin")
    assert events("all", *at(home), "--home", twin) == all_events(home)


def test_a_failure_met_in_several_hosts_is_one_finding():
    report = run_json("retro.py", "all", *at("claude", "opencode", "gemini", "copilot"))
    [item] = [item for item in report["findings"] + report["also_seen"] if "not found: python" in item["fingerprint"]]
    assert (item["agents"], item["occurrences"]) == (["claude", "copilot", "gemini", "opencode"], 12)


@pytest.mark.parametrize(
    ("home", "variable", "value"),
    [
        ("opencode", "HOME", ""),
        ("opencode", "XDG_DATA_HOME", ".local/share"),
        ("opencode-v2", "OPENCODE_DB", ".local/share/opencode/opencode.db"),
        ("gemini", "HOME", ""),
        ("gemini", "GEMINI_CLI_HOME", ""),
        ("copilot", "HOME", ""),
        ("copilot", "COPILOT_HOME", ".copilot"),
    ],
)
def test_transcripts_are_found_where_the_host_puts_them(home, variable, value, tmp_path):
    env = {variable: RECORDINGS / home / value, "XDG_STATE_HOME": tmp_path}
    assert events("all", env=env) == all_events(home)
    assert events("all", "--home", tmp_path, env=env) == []


@every_home
def test_every_command_reads_them(home):
    agent, one = agent_of(home), session(home, "success")
    failed = next(e for e in all_events(home) if e["session"] == one and e.get("outcome") == "failed")
    assert "command not found" in run("recall.py", "show", failed["ref"], *at(home)).stdout
    assert len(run_json("recall.py", "search", "tax rate to 21", "--human-only", *at(home))["hits"]) == 1
    assert run_json("retro.py", "--session", one, *at(home))["session"]["agent"] == agent
    assert run_json("lead_time.py", "all", "--no-gh", "--all-repos", *at(home))["units"] == []
    assert run_json("adherence.py", "all", "--all-repos", *at(home))["hosts"][agent]["pixel_calls"] == 1


@every_home
def test_only_a_killed_session_is_diagnosed_as_broken(home):
    for one in truth(home).values():
        verdict = run_json("diagnose.py", one["id"], *at(home), "--now", "2027-01-01")
        was_killed = any(event["event"] == "killed" for event in one["events"])
        assert (verdict["integrity"] != "PASS") == was_killed, (one["label"], verdict["checks"])

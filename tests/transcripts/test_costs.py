"""Tokens, and waits for approval, by each host's own rules."""

import argparse
from functools import partial

import pytest
from records import bash, event, function, header, item, pi, result, save, says, script, transcript_of, user, uses
from support import RECORDINGS

from pixel_retro.transcripts import scan, scope


@pytest.fixture
def read(tmp_path):
    return partial(transcript_of, tmp_path)


def scanned(home, window="all"):
    parser = argparse.ArgumentParser()
    scope.add_common(parser)
    return scan.scan(scope.scope_from(parser.parse_args(["--home", str(home)]), window), lambda transcript: transcript)


def tokens(home, window="all"):
    return [(summary.tokens, summary.cached_tokens) for summary in scanned(home, window).summaries]


def spent(message_id, output, **more):
    usage = {"input_tokens": 1, "cache_creation_input_tokens": 10, "cache_read_input_tokens": 500}
    return {"id": message_id, "usage": {**usage, "output_tokens": output}, **more}


def counted(total, last=100):
    def usage(requests):
        return {"input_tokens": requests, "cached_input_tokens": requests * 6 // 10, "output_tokens": requests // 10}

    return event("token_count", info={"total_token_usage": usage(total), "last_token_usage": usage(last)})


def ran(seconds, ending="Process exited with code 0"):
    return f"Chunk ID: a\nWall time: {seconds} seconds\n{ending}\nOutput:\n"


def test_claude_counts_a_message_once_at_its_largest_and_not_in_a_fork(tmp_path):
    history = [says("a", message=spent("m1", 2)), says("b", message=spent("m1", 89)), says("c", message=spent("m1", 5))]
    made_up = says("No response requested.", message=spent("m0", 7, model="<synthetic>"))
    save(tmp_path / ".claude/projects/p/a.jsonl", [user("Go."), *history, made_up])
    save(
        tmp_path / ".claude/projects/p/b.jsonl",
        [says("c", message=spent("m1", 0), at=4), user("More.", at=90), says("d", message=spent("m2", 9))],
    )
    assert tokens(tmp_path) == [(100, 500), (20, 500)]
    assert tokens(tmp_path, "2026-03-02T09:01:00Z..2026-03-03") == [(0, 0), (20, 500)]


def test_a_request_is_charged_once_to_the_call_that_wasted_it(read):
    issued = [uses("Bash", {"command": name}, name, message=spent("m1", 89)) for name in ("ls", "jq", "yq")]
    answers = [
        result("", False, "ls"),
        *(result(f"Exit code 127\n{name}: command not found", True, name) for name in ("jq", "yq")),
    ]
    calls = read("claude", *issued, *answers, bash("pwd")).calls
    assert [(call.tokens, call.cached_tokens) for call in calls] == [(0, 0), (100, 500), (0, 0), (None, None)]


@pytest.mark.parametrize("parent_kept", [True, False])
@pytest.mark.parametrize("pace", [0.001, 1])
def test_codex_sums_each_new_count_and_a_fork_s_copies_once(tmp_path, parent_kept, pace):
    history = [
        event("user_message", message="Go."),
        event("token_count", info=None),
        counted(100),
        counted(100),
        counted(300, 200),
    ]
    if parent_kept:
        save(tmp_path / ".codex/sessions/rollout-a.jsonl", [header("a"), *history])
    copies = [
        {**record, "at": 50 + index * pace} for index, record in enumerate([header("b", forked_from_id="a"), *history])
    ]
    save(tmp_path / ".codex/sessions/rollout-b.jsonl", [*copies, event("user_message", message="More."), counted(400)])
    assert tokens(tmp_path) == ([(150, 180), (50, 60)] if parent_kept else [(200, 240)])


@pytest.mark.parametrize("order", ["call output count", "call count output count", "count call output count"])
def test_a_codex_call_gets_the_count_that_paid_for_it(read, order):
    def request(call_id, total, last):
        call, output = function("exec_command", call_id, ran(0.1), cmd="ls")
        return [{"call": call, "output": output, "count": counted(total, last)}[name] for name in order.split()]

    assert [call.tokens for call in read("codex", *request("c1", 100, 100), *request("c2", 300, 200)).calls] == [
        50,
        100,
    ]


def test_pi_counts_each_message_and_not_in_a_fork(tmp_path):
    answer = pi("assistant", "Done.", usage={"input": 1, "output": 2, "cacheWrite": 4, "cacheRead": 80})
    save(tmp_path / ".pi/agent/sessions/a.jsonl", [{"type": "session", "id": "a"}, pi("user", "Go."), answer])
    fork = {"type": "session", "id": "b", "parentSession": "/a.jsonl", "at": 50}
    save(tmp_path / ".pi/agent/sessions/b.jsonl", [fork, {**pi("user", "Go."), "at": 2}, answer, {**answer, "at": 60}])
    assert tokens(tmp_path) == [(7, 80), (7, 80)]


def test_a_host_that_kept_no_count_gives_none(tmp_path):
    save(tmp_path / ".claude/projects/p/a.jsonl", [user("Go."), says("Done.")])
    assert tokens(tmp_path) == [(None, None)]


def test_the_recorded_prompts():
    transcripts = [transcript for _, transcript in scanned(RECORDINGS / "approvals").results]
    calls = {(transcript.agent, call.command): call for transcript in transcripts for call in transcript.calls}
    for key, approval, waited, seconds in [
        (("claude", "./t.sh 3"), "none", 0, 3),
        (("claude", "./u.sh 2"), "approved", 4, 0),
        (("claude", "./u.sh 0 b"), "refused", 5, 0),
        (("claude", "python x.py"), "none", 0, 0),
        (("codex", "make --version"), "unknown", 0, 0),  # a rule prompted, of which the transcript shows nothing
        (("codex", "sleep 1; echo hi"), "approved", 4, 1),
    ]:
        assert (calls[key].approval, round(calls[key].waited), round(calls[key].seconds)) == (approval, waited, seconds)
    blocked = [call for transcript in transcripts for call in transcript.calls if call.command == "python x.py"]
    assert [(call.outcome, call.faults[0].family) for call in blocked] == [("denied", "refused_by_hook")] * 3
    typed = [(human.kind, human.text) for transcript in transcripts for human in transcript.humans if human.turn > 100]
    assert typed == [("approval", "ok but never do that again, use t.sh"), ("refusal", "use t.sh instead")]


def progress(at, elapsed):
    data = {"type": "bash_progress", "elapsedTimeSeconds": elapsed}
    return {"cwd": "/w", "type": "progress", "data": data, "parentToolUseID": "t1", "at": at}


@pytest.mark.parametrize(
    ("version", "mode", "command", "between", "expected"),
    [
        ("2.1.30", "default", "git push", [progress(99, 2), progress(100, 3)], ("approved", 97, 3, True)),
        ("2.1.30", "default", "make", [progress(3, 2)], ("none", 0, 99, True)),
        ("2.1.30", "default", "git push", [{**progress(3, 2), "parentToolUseID": "t0"}], ("approved", 100, 0, True)),
        ("2.1.30", "default", "git push", [], ("unknown", 0, 100, False)),  # under an app, no progress is written
        ("2.1.150", "default", "git push", [], ("unknown", 0, 100, False)),
        ("2.1.150", "default", "cd a && git show HEAD:b | grep c | sed 1q", [], ("approved", 100, 0, True)),
        ("2.1.150", "default", "tail -f a.log", [], ("unknown", 0, 100, False)),
        ("2.1.150", "default", "rg TODO ~/code", [], ("unknown", 0, 100, False)),
        ("2.1.150", "default", "grep -rn TODO .. | head", [], ("unknown", 0, 100, False)),
        ("2.1.150", "default", "grep -n TODO ../a.py", [], ("approved", 100, 0, True)),
        ("2.1.150", "auto", "cat a", [], ("unknown", 0, 100, False)),
        ("2.1.150", "bypassPermissions", "make", [], ("none", 0, 100, True)),
        ("2.1.150", "dontAsk", "grep -r a /", [], ("none", 0, 100, True)),
    ],
)
def test_a_claude_wait_is_told_from_run_time_by_what_each_version_records(
    read, version, mode, command, between, expected
):
    issued = uses("Bash", {"command": command}, version=version, at=0)
    [call] = read("claude", user("Go.", permissionMode=mode, at=0), issued, *between, result("", False, at=100)).calls
    assert (call.approval, call.waited, call.seconds, call.exact) == expected


def test_only_the_time_past_a_command_s_limit_is_certainly_a_wait(read):
    slow = {**bash("git push"), "at": 0}, result("", False, at=1000)
    [call] = read("claude", user("Go.", permissionMode="default", at=0), *slow).calls
    assert (call.approval, call.waited, call.seconds) == ("approved", 880, None)
    [call] = read("claude", *slow).calls  # nothing shows that this client ever asks
    assert (call.approval, call.waited, call.seconds) == ("unknown", 0, 1000)


def test_a_subagent_s_work_is_no_wait_for_its_approval(read):
    issued = uses("Task", {"prompt": "Do it."}, version="2.1.42", at=0)
    records = user("Go.", permissionMode="default", at=0), issued, progress(150, 2), result("", False, at=240)
    [call] = read("claude", *records).calls
    assert (call.approval, call.waited, call.seconds) == ("unknown", 0, 240)


def test_the_time_of_codex_s_own_reviewer_is_not_the_person_s(read):
    said = "<permissions instructions>\n`approvals_reviewer` is `auto_review`: it decides.\n</permissions instructions>"
    told = item("message", role="developer", content=[{"type": "input_text", "text": said}])
    issued, answered = function("exec_command", "c", ran(1), cmd="git add .", sandbox_permissions="require_escalated")
    [call] = read("codex", told, {"type": "turn_context", "payload": {}}, issued, {**answered, "at": 100}).calls
    assert (call.approval, call.waited, call.seconds) == ("none", 0, 1)


def test_an_advisor_s_tokens_are_added_to_its_request_s(read):
    steps = [{"type": "message", "output_tokens": 9}, {"type": "advisor_message", "input_tokens": 4000}]
    answer = says("Done.", message={"id": "m", "usage": {"output_tokens": 9, "iterations": steps}})
    assert [one.tokens for one in read("claude", answer, answer).usage] == [4009]


def test_a_call_that_queues_behind_another_waits_for_no_one(read):
    issued = [bash("make"), uses("Read", {"file_path": "a"}, "t2")]
    _, queued = read("claude", *issued, result("", False, at=90), result("", False, "t2", at=90)).calls
    assert (queued.approval, queued.waited, queued.seconds) == ("none", 0, 0)


@pytest.mark.parametrize(
    ("context", "output", "expected"),
    [
        ({}, ran(3), ("approved", 97, 3)),
        ({}, ran(1, "Process running with session ID 7"), ("approved", 99, 1)),
        ({}, ran(99.5), ("unknown", 0, 99.5)),  # a saved rule, or a quick yes
        ({"approval_policy": "never"}, ran(3), ("none", 0, 3)),
        ({"approvals_reviewer": "auto_review"}, ran(3), ("none", 0, 3)),
        ({}, "exec command rejected by user", ("refused", 100, 0)),
    ],
)
def test_a_codex_wait_is_the_delay_that_the_wall_time_leaves(read, context, output, expected):
    issued, answered = function("exec_command", "c", output, cmd="git push", sandbox_permissions="require_escalated")
    [call] = read(
        "codex", {"type": "turn_context", "payload": context}, {**issued, "at": 0}, {**answered, "at": 100}
    ).calls
    assert (call.approval, call.waited, call.seconds) == expected


def test_a_script_that_prints_no_time_claims_neither(read):
    issued, answered = script('text((await tools.exec_command({cmd: "git push"})).output)', "done")
    [call] = read("codex", {**issued, "at": 0}, {**answered, "at": 100}).calls
    assert (call.approval, call.waited, call.exact) == ("unknown", 0, False)

"""diagnose.py on Pixir's logs."""

import json
import os
import shutil
import stat
import subprocess
import sys

import pytest
from diagnosing import NOW, details, in_workspace, invoke, report, snapshot, verdict
from hypothesis import given, settings
from hypothesis import strategies as st
from pixir_builders import (
    CHILD,
    SAMPLES,
    SESSION,
    answer,
    ask,
    call,
    child_log,
    failure,
    lease,
    lifecycle,
    log,
    refused,
    sh,
)
from support import CANARIES, ROOT, clean_env, run

from pixel_retro.incident.model import CAUSES
from pixel_retro.report import bundle, diagnosis

EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
HEALTHY, CORRUPT = ("PASS", None), ("FAIL", "pixir_core_log")
INCOMPLETE, LIFECYCLE = ("WARNING", "pixir_core_log"), ("WARNING", "pixir_subagent_lifecycle")


@pytest.mark.parametrize("case", EXPECTED)
def test_samples(case):
    expected, before = EXPECTED[case], snapshot(SAMPLES / case)
    found = report(expected["session"], "--workspace", SAMPLES / case)
    assert verdict(found) == (expected["integrity"], expected["label"])
    assert found["next_action"] and found["do_not_infer"] and found["evidence"]
    code, text, _ = invoke(expected["session"], "--workspace", SAMPLES / case, "--lang", "fr")
    assert code == 0 and f"intégrité du journal {expected['integrity']}" in text
    assert snapshot(SAMPLES / case) == before


def test_the_tree_has_children_and_forks():
    tree = report("20260717T170157", "--workspace", SAMPLES / "healthy-subagents")["tree"]
    assert [(child["parent_says"], child["last_turn"]) for child in tree["children"]] == [("completed", "answered")] * 2
    assert report("20260723T070240", "--workspace", SAMPLES / "healthy-fork")["tree"]["forks"] == [
        "20260723T070249-cdd360"
    ]
    fork = report("20260723T070249", "--workspace", SAMPLES / "healthy-fork")
    assert (verdict(fork), fork["tree"]["forked_from"]) == (HEALTHY, "20260723T070240-331b16")


def test_a_child_is_compared_with_its_parent_when_named_itself():
    assert verdict(report("20260712T170209", "--workspace", SAMPLES / "parent-running-child-finished")) == LIFECYCLE


@pytest.mark.parametrize(
    "line, why",
    [
        (b" ", "white space"),
        (b"[1]", "not a JSON object"),
        (b'{"type":"text_delta","data":{}}', "event type"),
        (b'{"type":"user_message","data":{"text":"\xff"}}', "not UTF-8"),
        (b'\xef\xbb\xbf{"type":"reasoning"}', "byte order mark"),
        (b'{"type":"tool_call","data":7}', "wrong type"),
        (b"[" * 100_000, "not JSON"),
    ],
    ids=range(7),
)
def test_a_line_that_cannot_be_read_is_named(tmp_path, line, why):
    path = log(tmp_path, ask(), answer())
    first, rest = path.read_bytes().split(b"\n", 1)
    path.write_bytes(b"\n".join([first, line, rest]))
    found = in_workspace(tmp_path)
    assert verdict(found) == CORRUPT
    assert "line 2 " in found["reason"] and why in found["reason"]


@pytest.mark.parametrize(
    "change, expected",
    [
        (lambda lines: b"\n\n".join(lines), HEALTHY),
        (lambda lines: b"\r\n".join(lines) + b"\r\n", HEALTHY),
        (lambda lines: b"\n".join(reversed(lines)), HEALTHY),
        (lambda lines: b"\n".join(lines[1:]), INCOMPLETE),
        (lambda lines: b"\n".join(lines).replace(b'"seq": 4', b'"seq": 4000000000000'), INCOMPLETE),
        (lambda lines: b"\n".join(lines).replace(b'"seq": 4', b'"seq": null'), INCOMPLETE),
        (lambda lines: b"\n".join(lines).replace(b"aaaaaa", b"cccccc", 1), INCOMPLETE),
        (lambda lines: b"\n".join([*lines, lines[-1]]), CORRUPT),
        (lambda lines: b"", CORRUPT),
        (lambda lines: b"\n\n", CORRUPT),
    ],
)
def test_lines_and_seq(tmp_path, change, expected):
    path = log(tmp_path, ask("one\u2028two"), *sh("ls"), answer())
    path.write_bytes(change(path.read_bytes().splitlines()))
    assert verdict(in_workspace(tmp_path)) == expected


CALL, RESULT = sh("mix test")
NO_OUTPUT = failure(f"No tool output found for function call {CALL[1]['call_id']}.", "provider_http_error")


@pytest.mark.parametrize(
    "events, expected",
    [
        ([CALL, RESULT, CALL, RESULT, answer()], HEALTHY),
        ([CALL, RESULT, CALL], CORRUPT),
        ([CALL, RESULT, RESULT, answer()], INCOMPLETE),
        ([CALL, ask(), RESULT, answer()], ("PASS", "pixir_provider_replay")),
        ([CALL, NO_OUTPUT], CORRUPT),
        ([CALL, RESULT], ("WARNING", "unknown")),
        ([failure(), ask(), answer()], ("PASS", "provider_backend_or_stream")),
        ([failure("No.", "write_policy_denied", "tool_error")], HEALTHY),
        ([failure("No model.", "config", "configuration_error")], ("PASS", "operator_workspace_or_binary")),
    ],
)
def test_turns(tmp_path, events, expected):
    log(tmp_path, ask(), *events)
    assert verdict(in_workspace(tmp_path)) == expected


@pytest.mark.parametrize("age, expected", [(1, HEALTHY), (6, CORRUPT)])
@pytest.mark.parametrize("tail", [b"", b'{"seq":3,"ty'])
def test_only_a_live_lease_excuses_an_open_call_and_a_torn_line(tmp_path, age, tail, expected):
    path = log(tmp_path, ask(), CALL)
    path.write_bytes(path.read_bytes() + tail)
    lease(tmp_path, NOW - age)
    found = in_workspace(tmp_path)
    assert verdict(found) == expected
    assert (found["action"] == "wait") == (expected == HEALTHY)


def test_a_live_lease_does_not_excuse_a_call_of_an_earlier_turn(tmp_path):
    log(tmp_path, ask(), CALL, ask(), answer())
    lease(tmp_path, NOW)
    assert verdict(in_workspace(tmp_path)) == CORRUPT


@pytest.mark.parametrize(
    "status, child, expected",
    [
        ("completed", [answer()], HEALTHY),
        ("completed", [CALL], LIFECYCLE),
        ("completed", [failure()], LIFECYCLE),
        ("completed", [CALL, answer()], CORRUPT),
        ("timed_out", [CALL], HEALTHY),
        ("timed_out", [answer()], LIFECYCLE),
        ("failed", [failure()], ("PASS", "provider_backend_or_stream")),
        ("running", [CALL, RESULT], LIFECYCLE),
    ],
)
def test_parent_and_child(tmp_path, status, child, expected):
    log(tmp_path, ask(), lifecycle("started", "running"), lifecycle(status, status), answer())
    child_log(tmp_path, ask(), *child)
    assert verdict(in_workspace(tmp_path)) == expected


@pytest.mark.parametrize("before", ["running", "timed_out"])
@pytest.mark.parametrize(
    "child, expected", [([answer()], HEALTHY), ([CALL, RESULT], LIFECYCLE), ([failure()], LIFECYCLE)]
)
def test_a_later_wait_result_is_the_parents_last_word(tmp_path, before, child, expected):
    listed = [{"id": "sub_1", "child_session_id": CHILD, "status": "completed"}]
    waited = call("wait_agent", {}, ok=True, output="", outcome={"status": "completed", "subagents": listed})
    log(tmp_path, ask(), lifecycle(before, before), *waited, answer())
    child_log(tmp_path, ask(), *child)
    found = in_workspace(tmp_path)
    assert (verdict(found), found["tree"]["children"][0]["parent_says"]) == (expected, "completed")


@pytest.mark.parametrize("events", [[answer()], [CALL]])
def test_a_symptom_is_said_to_be_untested_and_changes_no_verdict(tmp_path, events):
    log(tmp_path, ask(), *events)
    found = in_workspace(tmp_path, "--symptom", "it deleted my files")
    assert verdict(found) == verdict(in_workspace(tmp_path)) and found["action"] != "stop"
    assert details(found, "symptom").startswith("skipped: the symptom was not tested")


@pytest.mark.parametrize("form", [(), ("--json",)])
def test_brief_is_bounded_keeps_the_fault_and_names_the_way_to_the_rest(tmp_path, form):
    ended = [lifecycle("finished", "completed", f"c{n}", subagent_id=f"s{n}") for n in range(120)]
    log(tmp_path, ask(), *ended, answer("The parent's words."))
    for n in range(119):
        child_log(tmp_path, ask(), CALL, RESULT, answer("word " * 300), session=f"c{n}")
    assert len(invoke(SESSION, "--workspace", tmp_path, *form)[1]) > 100_000
    out = invoke(SESSION, "--workspace", tmp_path, "--brief", *form)[1]
    assert len(out) < 24_000 and all(
        text in out for text in ("c119 is completed", "The parent's words.", "without --brief")
    )


def test_a_child_of_a_live_parent_is_at_work(tmp_path):
    log(tmp_path, ask(), lifecycle("started", "running"), answer())
    child_log(tmp_path, ask(), CALL)
    lease(tmp_path, NOW)
    assert verdict(in_workspace(tmp_path)) == HEALTHY


def test_a_retry_keeps_both_children_and_a_loop_ends(tmp_path):
    retry = lifecycle("retrying", "queued", None, failed_child_session_id=CHILD)
    log(tmp_path, ask(), lifecycle("started", "running"), retry, lifecycle("finished", "completed", "second"), answer())
    child_log(tmp_path, ask(), CALL)
    child_log(tmp_path, ask(), lifecycle("finished", "completed", SESSION), answer(), session="second")
    found = in_workspace(tmp_path)
    assert verdict(found) == HEALTHY
    assert {child["session"] for child in found["tree"]["children"]} == {CHILD, "second"}


def test_a_wrong_workspace_and_an_old_copy_are_the_operators(tmp_path):
    original = tmp_path / "shop"
    log(original, ask(), CALL, RESULT, answer(), recorded=original)
    (original / "lib").mkdir()
    assert verdict(in_workspace(original / "lib")) == ("PASS", "operator_workspace_or_binary")
    log(tmp_path / "copy", ask(), CALL, recorded=original)
    assert verdict(in_workspace(tmp_path / "copy")) == ("FAIL", "operator_workspace_or_binary")


def test_a_delegates_copy_is_found_under_the_home(tmp_path):
    copy = tmp_path / "home/.pixir/projects/1a/delegates/2b/sessions"
    shutil.copytree(log(tmp_path / "shop", ask(), answer()).parent, copy)
    assert report(SESSION, "--home", tmp_path / "home")["evidence"] == [str(copy / f"{SESSION}.ndjson")]


def test_an_unknown_or_ambiguous_id_says_where_it_looked(scratch_home):
    workspace = SAMPLES / "healthy-fork"
    for name, problem in (("nothing", "no session"), ("20260723", "ambiguous")):
        error = run("diagnose.py", name, "--workspace", workspace, code=1).stderr
        assert problem in error and str(workspace / ".pixir") in error and str(scratch_home / ".codex") in error
    assert "--t3-thread" in run("diagnose.py", code=2).stderr


def test_credentials_are_never_opened_even_through_a_link(tmp_path, scratch_home):
    secret = scratch_home / ".pixir/auth.json"
    secret.parent.mkdir()
    secret.write_text("{}")
    path = log(tmp_path, ask(), lifecycle("finished", "completed", child_log_path=str(secret)), answer())
    (path.parent / f"{CHILD}.ndjson").symlink_to(secret)
    lease(tmp_path, NOW)
    link = tmp_path / f".pixir/session_leases/{SESSION}.json"
    link.unlink()
    link.symlink_to(secret)
    watcher = (
        "import os, sys, diagnose\n"
        "sys.addaudithook(lambda event, args: event == 'open' and type(args[0]) is str"
        " and print('opened', os.path.realpath(args[0])))\n"
        "diagnose.main(sys.argv[1:])"
    )
    command = [sys.executable, "-c", watcher, SESSION, "--workspace", str(tmp_path), "--no-pixir"]
    out = subprocess.run(
        command, env=clean_env(PYTHONPATH=ROOT), cwd=scratch_home, capture_output=True, text=True
    ).stdout
    assert f"opened {path.resolve()}" in out and "pixir_subagent_lifecycle" in out
    assert "auth.json" not in out


def test_the_bundle_is_private_masked_and_inert(tmp_path):
    token, address = CANARIES
    message = f"\x1b]0;x\x07rejected {token} of {address} <script>"
    log(tmp_path / "shop", ask(), *refused("bash", {"command": f"API_TOKEN={token} deploy"}), failure(message))
    folder = tmp_path / "bundle"
    for _ in range(2):
        code, out, _ = invoke(
            SESSION, "--workspace", tmp_path / "shop", "--bundle", folder, "--symptom", f"saw {token}"
        )
        assert code == 0
    names = "INDEX.md doctor.json session-diagnosis.json inspect-replay.json tree.json verdict.md verdict.json"
    assert {path.name: stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == dict.fromkeys(
        names.split(), 0o600
    )
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    everything = out + "".join(path.read_text() for path in folder.iterdir())
    assert "rejected [secret] of [email]" in everything
    assert not any(text in everything for text in (*CANARIES, "\x1b"))
    assert all(line.startswith("    ") for line in (folder / "verdict.md").read_text().splitlines()[1:] if line)
    assert json.loads((folder / "doctor.json").read_text())["reason"] == "no pixir binary found"


def test_the_bundle_overwrites_nothing_else(tmp_path):
    log(tmp_path, ask(), answer())
    (tmp_path / "INDEX.md").write_text("mine")
    code, _, error = invoke(SESSION, "--workspace", tmp_path, "--bundle", tmp_path)
    assert (code, (tmp_path / "INDEX.md").read_text()) == (1, "mine") and "not a bundle" in error


@pytest.mark.parametrize("name", bundle.FILES)
def test_an_edited_file_of_an_earlier_bundle_is_kept(tmp_path, name):
    log(tmp_path, ask(), answer())
    arguments = (SESSION, "--workspace", tmp_path, "--bundle", tmp_path / "out")
    invoke(*arguments)
    edited = tmp_path / "out" / name
    edited.write_text(edited.read_text() + "my note\n")
    before = snapshot(tmp_path / "out")
    code, _, error = invoke(*arguments)
    assert (code, snapshot(tmp_path / "out")) == (1, before) and name in error


@pytest.mark.parametrize("earlier", [False, True])
def test_a_full_disk_leaves_the_earlier_bundle_or_none(tmp_path, monkeypatch, earlier):
    def contents():
        return {path: content for path, (_, content) in snapshot(tmp_path).items()}

    def until_the_disk_is_full(_):
        if next(allowed, None) is None:
            raise OSError(28, "No space left on device")

    log(tmp_path, ask(), answer())
    arguments, allowed = (SESSION, "--workspace", tmp_path, "--bundle", tmp_path / "out"), iter(range(4))
    if earlier:
        invoke(*arguments)
    before = contents()
    monkeypatch.setattr(os, "fsync", until_the_disk_is_full)
    code, _, error = invoke(*arguments, "--lang", "fr")
    assert (code, contents()) == (1, before) and "No space left" in error


def test_every_cause_has_an_action():
    assert set(CAUSES) == set(diagnosis.ACTIONS)


FIELDS = """text call_id name args ok error kind details output event status subagent_id child_session_id metadata
partial terminal_status workspace parent_session_id replay_event_count outcome counts""".split()
VALUES = st.recursive(
    st.sampled_from(
        [None, True, -1, 2, 1e300, "", "a", "\0", "bash", "completed", "permission_posture", "orphan_tool_call"]
    ),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=4),
    max_leaves=5,
)
TYPES = "user_message assistant_message tool_call tool_result turn_failed subagent_event session_fork provider_usage"


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.sampled_from(TYPES.split()), st.dictionaries(st.sampled_from(FIELDS), VALUES)), max_size=5)
)
def test_any_events_get_a_verdict(tmp_path, events):
    log(tmp_path, *events, posture=False)
    assert details(in_workspace(tmp_path), "lines")

"""OpenCode, Gemini CLI and Copilot CLI in cases that the recordings lack, and with any value in any field."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import RECORDINGS, events, run_json

from pixel_retro.transcripts import hosts
from pixel_retro.transcripts.hosts.table import HOSTS

START = 1_798_200_000


def files_of(agent, home):
    return hosts.find_files([(agent, folder) for folder in HOSTS[agent].folders(str(home), {})], [])


def read(agent, home):
    [file] = files_of(agent, home)
    transcript = hosts.read(file)
    assert transcript.damage.messages() == []
    return transcript


def save(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def turns(transcript):
    return [(human.kind, human.text) for human in transcript.humans]


def opencode(home, *messages):
    """Write a session as JSON files. A message is (second, role, parts)."""
    storage = home / ".local/share/opencode/storage"
    save(storage / "session/p/ses_1.json", {"directory": "/code/shop", "time": {"created": START * 1000}})
    for number, (second, role, *parts) in enumerate(messages):
        name = f"msg_{9 - number}"  # ids wrap round, so only the times give the order
        save(storage / f"message/ses_1/{name}.json", {"role": role, "time": {"created": (START + second) * 1000}})
        for index, part in enumerate(parts):
            save(
                storage / f"part/{name}/prt_{index}.json", {"type": "text", "text": part} if type(part) is str else part
            )
    return read("opencode", home)


def tool(name, arguments, end=2, **state):
    time = {"start": (START + 1) * 1000, "end": (START + end) * 1000}
    state = {"status": "completed", "input": arguments, "output": "", "time": time, **state}
    return {"type": "tool", "tool": name, "callID": name, "state": state}


def test_opencode_tells_queued_prompts_and_answers(tmp_path):
    question = tool(
        "question",
        {"questions": [{"header": "Indent"}]},
        end=9,
        metadata={"answers": [["Tabs", "Spaces"], ["keep it short"]]},
    )
    transcript = opencode(tmp_path, (0, "user", "Tidy up"), (1, "assistant", question), (5, "user", "Docs too"))
    assert turns(transcript) == [
        ("opening", "Tidy up"),
        ("answer", "Tabs, Spaces\nkeep it short"),
        ("queued", "Docs too"),
    ]
    assert transcript.humans[1].asked == ("Indent", "")


@pytest.mark.parametrize(
    ("stored", "typed", "scripted"),
    [('"say \\"hi\\" twice"', 'say "hi" twice', True), ('"a b" or "c d"', '"a b" or "c d"', False), ('"', '"', False)],
)
def test_the_quotes_of_opencode_run_mark_a_scripted_session(tmp_path, stored, typed, scripted):
    transcript = opencode(tmp_path, (0, "user", stored))
    assert (transcript.humans[0].text, transcript.scripted) == (typed, scripted)


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ("Steps.\n\nBase directory for this skill: /s/ship\nRelative paths in this skill are below it.", []),
        ("Steps.\n\nBase directory for this skill: /s/ship\nRelative paths in this skill.\n\nnow", ["/ship now"]),
        ("[SYSTEM DIRECTIVE: TODO CONTINUATION]\nGo on.", []),
        ("The task has ended.\n<!-- OMO_INTERNAL_INITIATOR -->", []),
        ("Delete this: <!-- INTERNAL -->", ["Delete this: <!-- INTERNAL -->"]),
        ({"type": "text", "text": "Context pruned.", "ignored": True}, []),
    ],
)
def test_a_skill_s_or_a_plugin_s_text_in_opencode_is_not_the_person_s(tmp_path, stored, typed):
    assert [human.text for human in opencode(tmp_path, (0, "user", stored)).humans] == typed


def test_a_worktree_of_opencode_counts_with_its_project(tmp_path):
    save(tmp_path / ".local/share/opencode/storage/project/p.json", {"worktree": "/code/main"})
    assert opencode(tmp_path, (0, "user", "Tidy up")).repo == "/code/main"


def test_opencode_s_arguments_give_the_folder_the_target_and_the_width(tmp_path):
    calls = [
        tool("bash", {"command": "ls", "workdir": "src"}, metadata={"exit": 0}),
        tool("apply_patch", {"patchText": "*** Begin Patch\n*** Update File: a.py\n"}),
        tool("read", {"filePath": "b.py", "limit": 40}),
    ]
    shell, patch, reading = opencode(tmp_path, (1, "assistant", *calls)).calls
    assert (shell.cwd, patch.cwd, patch.target, reading.width) == ("/code/shop/src", "/code/shop", "a.py", 40)


def message(second, kind, content="", **more):
    return {"id": f"m{second}", "timestamp": START + second, "type": kind, "content": content, **more}


def gemini_call(name, arguments, output, status="success", end=2):
    result = [{"functionResponse": {"response": {"output" if status == "success" else "error": output}}}]
    return {"id": name, "name": name, "args": arguments, "status": status, "timestamp": START + end, "result": result}


def gemini(home, *records, name="session-2026-12-25T12-00-abcd1234.jsonl", project="shop"):
    save(home / ".gemini/tmp" / project / "chats" / name, {"sessionId": "abcd1234-0000", "startTime": START}, *records)


@pytest.mark.parametrize(
    ("output", "status", "expected"),
    [
        ("Output: Exit Code: 3\ndone\nProcess Group PGID: 7", "success", ("ok", 0)),
        ("Output: boom\nExit Code: 3\nBackground PIDs: 8, 9\nProcess Group PGID: 7", "success", ("failed", 3)),
        ("Output: (empty)\nSignal: 9\nProcess Group PGID: 7", "success", ("failed", None)),
        ("Command: make\nOutput: ok\nError: (none)\nExit Code: 0\nSignal: (none)", "success", ("ok", 0)),
        ("Command moved to background (PID: 7). Output hidden.", "success", ("unknown", None)),
        ("Output too large. Showing its ends:\nboom\nExit Code: 2\nProcess Group PGID: 7", "success", ("failed", 2)),
        ("Tool execution blocked: use make test", "error", ("denied", None)),
    ],
)
def test_only_the_last_lines_of_gemini_s_output_give_its_outcome(tmp_path, output, status, expected):
    gemini(
        tmp_path,
        message(1, "gemini", toolCalls=[gemini_call("run_shell_command", {"command": "make"}, output, status)]),
    )
    [call] = read("gemini", tmp_path).calls
    assert (call.outcome, call.exit_code) == expected


def test_gemini_s_nudge_is_not_the_person_s(tmp_path):
    gemini(tmp_path, message(0, "user", "Tidy up"), message(5, "user", "System: Please continue."))
    assert turns(read("gemini", tmp_path)) == [("opening", "Tidy up")]


def test_a_read_beside_a_slow_command_is_not_a_wait_for_approval(tmp_path):
    both = [gemini_call("read_file", {}, "", end=60), gemini_call("run_shell_command", {"command": "make"}, "", end=60)]
    gemini(tmp_path, message(1, "gemini", toolCalls=both))
    assert [(call.waited, call.exact) for call in read("gemini", tmp_path).calls] == [(0, False)] * 2


def test_gemini_keeps_what_the_person_said_after_a_compaction_that_ends_in_no_patch(tmp_path):
    copy = {**message(5, "user", "Tidy up"), "id": "copy"}
    snapshot = message(5, "user", "<state_snapshot>x</state_snapshot>")
    hooked = message(9, "user", [{"text": "Docs too"}, {"text": "<hook_context>It is Friday</hook_context>"}])
    question = gemini_call("ask_user", {}, '{"answers":{"0":"the README"}}', end=11)
    gemini(tmp_path, message(0, "user", "Tidy up"), snapshot, copy, hooked, message(10, "gemini", toolCalls=[question]))
    assert turns(read("gemini", tmp_path)) == [("opening", "Tidy up"), ("reply", "Docs too"), ("answer", "the README")]


def test_a_later_file_of_a_gemini_session_adds_its_turns_and_moves_no_ref(tmp_path):
    gemini(tmp_path, message(0, "user", "Tidy up"))
    gemini(
        tmp_path,
        message(0, "user", "Tidy up"),
        message(70, "user", "Docs too"),
        name="session-2026-12-25T12-01-abcd1234.jsonl",
    )
    seen = events("all", "--home", tmp_path)
    assert [event["ref"] for event in seen] == ["gemini:abcd1234 #2", "gemini:2026-12-25T12-01-abcd1234 #3"]
    assert run_json("retro.py", "all", "--home", tmp_path)["coverage"]["gemini"]["sessions"] == 1


def test_a_gemini_chat_keeps_its_refs_when_it_is_upgraded(tmp_path):
    old = next(RECORDINGS.glob("gemini/.gemini/tmp/infra-tools/chats/*.json"))
    save(tmp_path / ".gemini/tmp/infra-tools/chats" / old.name, json.loads(old.read_text("utf-8")))
    before = [(event["ref"], event.get("id")) for event in events("all", "--home", tmp_path)]
    after = [(event["ref"], event.get("id")) for event in events("all", "--home", RECORDINGS / "gemini")]
    assert len(before) == 9 and set(before) < set(after)


@pytest.mark.parametrize("listed", [True, False])
def test_the_folder_of_a_gemini_project_that_is_named_by_a_hash(tmp_path, listed):
    reading = gemini_call("read_file", {} if listed else {"absolute_path": "/code/shop/src/a.py"}, "")
    gemini(tmp_path, message(1, "gemini", toolCalls=[reading]), project=hashlib.sha256(b"/code/shop").hexdigest())
    save(tmp_path / ".gemini/projects.json", {"projects": {"/code/shop": "shop"} if listed else {}})
    assert read("gemini", tmp_path).repo == "/code/shop"


def copilot(home, *events):
    events = [("session.start", {"sessionId": "s1", "context": {"cwd": "/code/shop"}}), *events]
    records = [
        {"type": kind, "data": data, "id": f"e{n}", "timestamp": START + n} for n, (kind, data) in enumerate(events)
    ]
    save(home / ".copilot/session-state/s1.jsonl", *records)
    return read("copilot", home)


def ran(call_id, name, arguments, output):
    request = {"toolCallId": call_id, "name": name, "arguments": arguments}
    result = {"toolCallId": call_id, "success": True, "result": {"content": output}}
    return ("assistant.message", {"toolRequests": [request]}), ("tool.execution_complete", result)


SLOW = ran("a", "bash", {"command": "make"}, "<command with shellId: 3 is still running after 30 seconds.>")
POLL = ran("b", "read_bash", {"shellId": "3"}, "error: no disk\n<exited with exit code 2>")
NOTICE = ("system.notification", {"kind": {"shellId": "3", "exitCode": 2}})


@pytest.mark.parametrize(
    ("later", "outcomes"),
    [
        ([], ["unknown"]),
        ([*POLL, *ran("c", "read_bash", {"shellId": "3"}, "<exited with exit code 2>")], ["failed", "ok", "ok"]),
        ([NOTICE], ["failed"]),
        (ran("b", "stop_bash", {"shellId": "3"}, "stopped"), ["interrupted", "ok"]),
        ([("session.resume", {}), *POLL], ["unknown", "ok"]),
    ],
)
def test_a_slow_command_of_copilot_fails_once_and_only_by_its_own_shell(tmp_path, later, outcomes):
    assert [call.outcome for call in copilot(tmp_path, *SLOW, *later).calls] == outcomes


def test_copilot_s_running_totals_are_not_added_up(tmp_path):
    def shutdown(tokens):
        usage = {"inputTokens": tokens, "cacheReadTokens": tokens // 10, "outputTokens": 5}
        return "session.shutdown", {"modelMetrics": {"m": {"usage": usage}}}

    usage = copilot(tmp_path, shutdown(100), shutdown(100), shutdown(300)).usage
    assert [(one.tokens, one.cached) for one in usage] == [(95, 10), (180, 20)]
    usage = copilot(tmp_path, shutdown(300), ("session.resume", {}), shutdown(100)).usage  # the totals began again
    assert [(one.tokens, one.cached) for one in usage] == [(275, 30), (95, 10)]


def test_a_call_of_an_older_copilot_costs_its_message_s_output_once(tmp_path):
    (kind, issued), ended = ran("a", "bash", {"command": "make"}, "<exited with exit code 0>")
    totals = {"modelMetrics": {"m": {"usage": {"inputTokens": 1000, "outputTokens": 310}}}}
    transcript = copilot(tmp_path, (kind, {**issued, "outputTokens": 310}), ended, ("session.shutdown", totals))
    assert (transcript.calls[0].tokens, sum(one.tokens for one in transcript.usage)) == (310, 1310)


@pytest.mark.parametrize(
    ("said", "count"), [("The user is not available in the table.", 1), ("The user is not available to respond.", 0)]
)
def test_copilot_s_autopilot_gives_no_answer_of_the_person_s(tmp_path, said, count):
    assert len(copilot(tmp_path, *ran("a", "ask_user", {"question": "Go?"}, f"User responded: {said}")).humans) == count


def test_copilot_s_turns_are_only_what_a_person_typed(tmp_path):
    prompts = [
        {"content": "/usr/bin/env is missing"},
        {"content": "Go on", "isAutopilotContinuation": True},
        {"content": "Steps", "source": "skill-ship"},
        {"content": "/ship"},
        {"content": "Docs too", "delivery": "steering"},
    ]
    transcript = copilot(tmp_path, *(("user.message", prompt) for prompt in prompts))
    assert turns(transcript) == [("opening", "/usr/bin/env is missing"), ("queued", "Docs too")]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("home", ["opencode", "opencode-v2", "gemini", "copilot"])
@settings(max_examples=150)
@given(data=st.data())
def test_no_value_in_any_field_stops_a_reader(home, data):
    agent = home.partition("-")[0]
    file = data.draw(st.sampled_from(files_of(agent, RECORDINGS / home)))
    records = list(hosts.reader_of(agent)(file).records())
    everywhere = [place for _, record in records for place in places(record)]
    for index in data.draw(st.lists(st.integers(0, len(everywhere) - 1), min_size=20, max_size=20)):
        holder, key = everywhere[index]
        holder[key] = data.draw(st.sampled_from([None, True, -1, 1e300, "", "x", [], [1], {}, {"text": 1}]))
    reader = hosts.reader_of(agent)(file, sink=lambda turn, time, role, said: said.lower())
    reader.records = lambda: iter(records)
    transcript = reader.read()
    assert all(type(text) is str for call in transcript.calls for text in (call.command, call.target, call.child))
    assert all(type(human.text) is str for human in transcript.humans)


@pytest.mark.parametrize("home", ["opencode", "gemini", "copilot"])
def test_a_secret_that_only_the_parent_names_is_masked_in_its_subagent(tmp_path, home):
    secret = "kq7Zp2Lm9Xw4Rt8v"
    swaps = [
        ("Have a subagent find", f"API_TOKEN={secret} is set; find"),
        ("grep -rn cart_total", f"grep -rn {secret}"),
    ]
    copy = shutil.copytree(RECORDINGS / home, tmp_path / "home")
    for old, new in swaps:
        for path in copy.rglob("*.jsonl"):
            path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
        for path in copy.rglob("*.db"):
            with closing(sqlite3.connect(path)) as database, database:
                database.execute("UPDATE part SET data = replace(data, ?, ?)", (old, new))
    shown = json.dumps(events("all", "--home", copy))
    assert "grep -rn [secret]" in shown and secret not in shown

"""Shapes of other client versions, which the recordings do not hold."""

import json

import pytest
from builders import START, stamp

from pixel_retro.transcripts import hosts
from pixel_retro.transcripts.events import LogFile


@pytest.fixture
def read(tmp_path):
    def reading(agent, *records, name="a.jsonl"):
        lines = [json.dumps({"timestamp": stamp(START + second), **record}) for second, record in enumerate(records)]
        (tmp_path / name).write_text("\n".join(lines))
        transcript = hosts.read(LogFile(agent, str(tmp_path / name), "a"))
        assert transcript.damage.count == 0
        return transcript

    return reading


def user(content, **more):
    return {"type": "user", "message": {"content": content}, "cwd": "/w", **more}


def bash(command, call_id="t1", **more):
    use = {"type": "tool_use", "id": call_id, "name": "Bash", "input": {"command": command, **more}}
    return {"type": "assistant", "message": {"content": [use]}}


def result(content, error=True, call_id="t1", **more):
    return user([{"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": error}], **more)


@pytest.mark.parametrize(
    ("command", "content", "outcome", "family"),
    [
        ("python x", "zsh: command not found: python", "failed", "missing_program"),
        ("grep x a", "Error", "benign", None),
        ("make", "Command timed out after 2m 0.0s", "timeout", "timeout"),
        ("make", "<tool_use_error>Sibling tool call errored</tool_use_error>", "interrupted", "sibling"),
        ("rm a", "Bash operation blocked by hook:\n- [guard.sh]: no rm here", "denied", "refused_by_hook"),
    ],
)
def test_claude_errors_without_an_exit_code(read, command, content, outcome, family):
    [call] = read("claude", bash(command), result(content)).calls
    assert (call.outcome, call.faults[0].family if call.faults else None) == (outcome, family)


def test_claude_text_that_is_not_a_person_s(read):
    transcript = read(
        "claude",
        user("<ide_opened_file>a.py</ide_opened_file>"),
        user([{"type": "text", "text": "<ide_selection>x</ide_selection>"}, {"type": "text", "text": "Rename it."}]),
        user("Implement the following plan:\nNo, that's wrong"),
        user("No, that's wrong", isMeta=True),
        user("No, that's wrong", isSidechain=True),
        user("<command-name>/clear</command-name>"),
        bash("npm i"),
        result(
            "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nuse pnpm"
        ),
    )
    assert [(human.text, human.correction) for human in transcript.humans] == [
        ("Rename it.", False),
        ("use pnpm", True),
    ]


def test_a_claude_background_command_fails_in_its_notification(read):
    launched = [
        bash("./e2e.sh", run_in_background=True),
        result("Running", False, toolUseResult={"backgroundTaskId": "b"}),
    ]
    notice = "<task-notification><tool-use-id>t1</tool-use-id><status>failed</status><summary>exit code 3</summary>"
    assert read("claude", *launched).calls[0].outcome == "unknown"
    [call] = read("claude", *launched, user(notice)).calls
    assert (call.outcome, call.exit_code, call.background) == ("failed", 3, True)


def test_a_warmup_agent_is_no_session(read):
    assert (
        read("claude", user("Warmup", isSidechain=True), bash("ls"), result("Warmup"), name="agent-a.jsonl").calls == []
    )


def item(kind, **payload):
    return {"type": "response_item", "payload": {"type": kind, **payload}}


def function(name, call_id, output, **arguments):
    call = item("function_call", name=name, call_id=call_id, arguments=json.dumps(arguments))
    return call, item("function_call_output", call_id=call_id, output=output)


def script(source, *printed, header="Script completed"):
    parts = [
        f"{header}\nWall time 0.1 seconds\nOutput:\n",
        *(p if isinstance(p, str) else json.dumps(p) for p in printed),
    ]
    output = [{"type": "input_text", "text": part} for part in parts]
    return item("custom_tool_call", name="exec", call_id="s", input=source), item(
        "custom_tool_call_output", call_id="s", output=output
    )


def exited(code, output=""):
    return {"chunk_id": "a", "exit_code": code, "output": output}


RUNNING = "Chunk ID: a\nWall time: 1.0 seconds\nProcess running with session ID 7\nOutput:\n"


def test_a_polled_command_gets_its_end_and_its_url_from_a_later_poll(read):
    started = function("exec_command", "c1", RUNNING, cmd="gh pr create --fill")
    done = "Chunk ID: b\nWall time: 0.5 seconds\nProcess exited with code 0\nOutput:\nhttps://github.com/a/b/pull/3\n"
    assert read("codex", *started).calls[0].outcome == "unknown"
    [call] = read("codex", *started, *function("write_stdin", "c2", done, session_id=7)).calls
    assert (call.outcome, call.pull_urls) == ("ok", ("https://github.com/a/b/pull/3",))


def test_a_poll_that_codex_refuses_is_a_fault_of_the_polled_call(read):
    refused = function(
        "write_stdin", "c2", "write_stdin failed: stdin is closed for this session", session_id=7, chars="y"
    )
    [call] = read("codex", *function("exec_command", "c1", RUNNING, cmd="npm init"), *refused).calls
    assert (call.outcome, call.faults[0].line) == ("unknown", "write_stdin failed: stdin is closed for this session")


def test_an_exit_code_quoted_in_the_body_is_not_the_header_s(read):
    output = "Command: /bin/zsh -lc 'cat log'\nChunk ID: a\nWall time: 0.1 seconds\nProcess exited with code 0\nOutput:\nProcess exited with code 1"
    assert read("codex", *function("exec_command", "c1", output, cmd="cat log")).calls[0].outcome == "ok"


@pytest.mark.parametrize(
    ("records", "calls"),
    [
        (script('const [a, b] = await Promise.all([tools.exec_command({"cmd": "ls"}), tools.exec_command({cmd: \'make\'})]); text(JSON.stringify([a, b]))', [exited(0), exited(2, "error: no")]), [("ls", "ok"), ("make", "failed")]),
        (script('// tools.exec_command({cmd: "rm"})\ntext("tools.exec_command(" + (await tools.exec_command({cmd: `echo ")"`})).output)', ")"), [('echo ")"', "unknown")]),
        (script('for (const cmd of ["ls", "make"]) text(await tools.exec_command({cmd}))', exited(0), exited(1, "error: no")), [("ls", "ok"), ("make", "failed")]),
        (script('const cmds = ["ls", "make"]; const rs = await Promise.all(cmds.map(c => tools.exec_command({cmd: c}))); rs.forEach(r => text(r.output))', "a", "b"), [("ls", "unknown"), ("make", "unknown")]),
        (script('const [a, b] = await Promise.all([tools.exec_command({cmd: "ls"}), tools.exec_command({cmd: "python x"})]); text({b, a})', {"b": exited(127, "zsh:1: command not found: python\n"), "a": exited(0)}), [("ls", "unknown"), ("python x", "failed")]),
        (script('const cmd = "make"; text(await tools.exec_command({cmd, workdir: "/w"}))', exited(0)), [("make", "ok")]),
        (script('const r = await tools.exec_command({cmd: "make"}); text(`exit_code: ${r.exit_code}`)', "exit_code: 2"), [("make", "failed")]),
        (script('text((await tools.exec_command({cmd: "python x"})).output)', "bash: python: command not found"), [("python x", "failed")]),
        (script('await tools.apply_patch("*** Begin Patch\\n*** Update File: a\\n"); await tools.exec_command({cmd: "make"})', "Script error:\napply_patch verification failed: Failed to find expected lines in a", header="Script failed"), [("", "failed")]),
    ],
)  # fmt: skip
def test_code_mode_without_command_events(read, records, calls):
    assert [(call.command, call.outcome) for call in read("codex", *records).calls] == calls


def test_a_repeated_header_is_the_same_codex_session(read):
    header = {"type": "session_meta", "payload": {"id": "a", "cwd": "/w"}}
    prompt = {"type": "event_msg", "payload": {"type": "user_message", "message": "Go."}}
    transcript = read("codex", header, prompt, header, prompt)
    assert (len(transcript.humans), transcript.forked_from) == (2, "")

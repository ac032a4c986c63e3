"""Shapes of other client versions, which the recordings do not hold."""

from functools import partial

import pytest
from records import attachment, bash, event, function, item, pi, result, says, script, transcript_of, user, uses


@pytest.fixture
def read(tmp_path):
    return partial(transcript_of, tmp_path)


@pytest.mark.parametrize(
    ("command", "content", "outcome", "family"),
    [
        ("python x", "zsh: command not found: python", "failed", "missing_program"),
        ("grep x a", "Error", "benign", None),
        ("make", "Command timed out after 2m 0.0s", "timeout", "timeout"),
        ("make", "<tool_use_error>Sibling tool call errored</tool_use_error>", "interrupted", "sibling"),
        ("make", "model-b is temporarily unavailable (overloaded), so auto mode cannot determine the safety of Bash right now.", "failed", "outage"),
        ("make", "Permission for this action was denied by the Claude Code auto mode classifier. Reason: x", "denied", "refused_by_rule"),
        ("rm a", "Bash operation blocked by hook:\n- [guard.sh]: no rm here", "denied", "refused_by_hook"),
    ],
)  # fmt: skip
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


def exited(code, output=""):
    return {"chunk_id": "a", "exit_code": code, "output": output}


TWO = 'const rs = await Promise.all([tools.exec_command({cmd: "ls"}), tools.exec_command({cmd: "make"})])'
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
        (script('const {output, ...rest} = await tools.exec_command({cmd: "make"}); text(rest); text(output)', {"chunk_id": "a", "exit_code": 2}, "error: no"), [("make", "failed")]),
        (script(f'{TWO}; rs.forEach((r, i) => text(`=== ${{i}} exit=${{r.exit_code}} ===\\n${{r.output}}`))', "=== 0 exit=0 ===\na", "=== 1 exit=2 ===\nerror: no"), [("ls", "ok"), ("make", "failed")]),
        (script(f'{TWO}; for (const r of rs) {{ text(r.output); text(`exit=${{r.exit_code}}`) }}', "", "exit=0", "error: no", "exit=2"), [("ls", "ok"), ("make", "failed")]),
        (script(f'{TWO}; for (const r of rs) text(r.output)', "a", "error: unexpected argument 'x' found"), [("ls", "unknown"), ("make", "failed")]),
        (script(f'{TWO}; text(rs[1].output); text(rs[0].output)', "a", "error: unexpected argument 'x' found"), [("ls", "unknown"), ("make", "unknown")]),
        (script('text(await Promise.all([tools.exec_command({cmd: "jq a"}), tools.exec_command({cmd: "jq b"})]).then(brief))', "zsh:1: command not found: jq\nzsh:1: command not found: jq"), [("jq a", "failed"), ("jq b", "failed")]),
        (script('await tools.update_plan({plan: []})'), [("", "ok")]),
        (script('await tools.exec_command({cmd: "npm i"})', "Script error:\nCommand blocked by PreToolUse hook: Use pnpm.", header="Script failed"), [("npm i", "denied")]),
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


def test_a_process_whose_id_a_script_prints_in_its_own_words_is_followed(read):
    source = 'const r = await tools.exec_command({cmd: "make"}); text(r.output); text(`SESSION_ID=${r.session_id}`)'
    poll = script("text(await tools.write_stdin({session_id: 7}))", exited(2, "error: no rule"), call_id="p")
    [call] = read("codex", *script(source, "building", "SESSION_ID=7"), *poll).calls
    assert (call.outcome, call.faults[0].line) == ("failed", "error: no rule")


@pytest.mark.parametrize(
    ("said", "outcome", "family"),
    [
        ("Blocked by user", "denied", "refused_by_user"),
        ("Tool execution was blocked", "denied", "refused_by_hook"),
        ("Dangerous command blocked (no UI for confirmation)", "denied", "refused_by_hook"),
        ("Blocked: use pnpm", "denied", "refused_by_hook"),
        ("blocked by CORS\n\nCommand exited with code 1", "failed", "other"),
    ],
)
def test_a_block_by_a_pi_extension_is_a_denial(read, said, outcome, family):
    asked = pi("assistant", [{"type": "toolCall", "id": "c", "name": "bash", "arguments": {"command": "npm i"}}])
    [call] = read("pi", asked, pi("toolResult", said, toolCallId="c", isError=True)).calls
    assert (call.outcome, call.faults[0].family) == (outcome, family)


def test_reads_and_searches_keep_where_they_looked(read):
    claude = read(
        "claude", uses("Read", {"file_path": "a", "offset": 200}), uses("Grep", {"pattern": "x", "path": "src"}, "t2")
    )
    paged = pi("assistant", [{"type": "toolCall", "id": "c", "name": "read", "arguments": {"path": "a", "offset": 9}}])
    calls = claude.calls + read("pi", paged).calls + read("codex", *function("read_file", "c", "", offset=5)).calls
    assert [call.where for call in calls] == ["200", "src", "9", "5"]


def test_powershell_keeps_its_backslashes(read):
    typed = r".venv\Scripts\python.exe a.py"
    windows = {"type": "turn_context", "payload": {"cwd": r"C:\shop"}}
    calls = [
        *read("claude", uses("PowerShell", {"command": typed})).calls,
        *read("codex", windows, *function("exec_command", "c", "", cmd=typed)).calls,
        *read("codex", *function("shell", "c", "", command=["pwsh.exe", "-Command", typed])).calls,
        *read("codex", windows, *function("shell", "c", "", command=typed.split())).calls,
    ]
    assert [call.stages[0].argv[0] for call in calls] == [r".venv\Scripts\python.exe"] * 4
    [call] = read("codex", windows, *function("exec_command", "c", "", cmd="ls", shell="bash", workdir="src")).calls
    assert (call.shell.value, call.cwd) == ("posix", "C:/shop/src")


def test_each_hook_run_is_kept_once(read):
    crash = "Failed with non-blocking status code: no module x"
    infos = [{"command": "check.sh", "durationMs": 50}, {"command": "sync.sh", "durationMs": 9000}]
    transcript = read(
        "claude",
        bash("ls"),
        attachment("hook_success", hookEvent="PreToolUse", toolUseID="t1", command="nag.sh", durationMs=20),
        attachment("hook_additional_context", hookEvent="PreToolUse", toolUseID="t1", content=["Mind the docs."]),
        attachment("async_hook_response", hookEvent="PostToolUse", exitCode=0, stderr="a warning"),
        says("Done."),
        attachment("hook_non_blocking_error", hookEvent="Stop", command="check.sh", stderr=crash, durationMs=50),
        {"type": "system", "subtype": "stop_hook_summary", "hookInfos": infos, "hookErrors": [crash]},
        says("Done."),
        user("Stop hook feedback:\n[todo.sh]: Tasks remain.", isMeta=True),
        {"type": "system", "subtype": "stop_hook_summary", "hookInfos": [], "hookErrors": ["[todo.sh]: Tasks remain."]},
    )
    assert [run[2:] for run in transcript.hooks] == [
        ("PreToolUse", "nag.sh", 0.02, "", "Mind the docs.", "t1", False),
        ("Stop", "check.sh", 0.05, "no module x", "", "", False),
        ("Stop", "sync.sh", 9.0, "", "", "", False),
        ("Stop", "todo.sh", None, "Tasks remain.", "", "", True),
    ]


def test_instructions_and_skills_that_a_transcript_shows(read):
    def printed(command, output):
        return function("exec_command", command, f"Exit code: 0\nOutput:\n{output}", cmd=command)

    claude = read(
        "claude",
        user("Base directory for this skill: /s/ship\n\nRun make ship.", isMeta=True),
        user("<command-name>/tidy</command-name>"),
        user("Run make tidy.", isMeta=True),
        attachment("nested_memory", path="/w/web/CLAUDE.md", content={"content": "Use pnpm."}),
        uses("Read", {"file_path": "/w/CLAUDE.md"}),
        result("     1→Use uv.", False),
    )
    given = "# AGENTS.md instructions for /w\n\n<INSTRUCTIONS>\nUse uv.\n</INSTRUCTIONS>"
    codex = read(
        "codex",
        item("message", role="user", content=[{"text": given}]),
        *printed("sed -n 1,99p /s/ship/SKILL.md", "Run make ship."),
        *printed("cat /s/b/SKILL.md notes.txt; cat main.py", "Mixed with other files."),
    )
    skill = read("pi", pi("user", '<skill name="ship" location="/s/ship/SKILL.md">Run make ship.</skill>\n\nnow'))
    ship = ("/s/ship/SKILL.md", "Run make ship.")
    assert [told[1:] for told in claude.told] == [
        ship,
        ("/tidy", "Run make tidy."),
        ("/w/web/CLAUDE.md", "Use pnpm."),
        ("/w/CLAUDE.md", "Use uv."),
    ]
    assert [told[1:] for told in codex.told] == [("/w/AGENTS.md", "Use uv."), ship]
    assert ([told[1:] for told in skill.told], skill.humans[0].text) == ([ship], "/skill:ship now")


def test_a_later_record_says_how_a_subagent_ended(read):
    notice = user("<task-notification><task-id>k1</task-id><status>killed</status></task-notification>")
    waited = function("wait_agent", "c", '{"status": {"k2": {"errored": "x"}}}')
    activity = event("sub_agent_activity", agent_thread_id="k3", kind="completed")
    marks = read("claude", notice, thorough=True).marks + read("codex", *waited, activity, thorough=True).marks
    assert [mark.detail for mark in marks if mark.kind == "child_ended"] == [
        "agent-k1 cancelled",
        "k2 failed",
        "k3 completed",
    ]

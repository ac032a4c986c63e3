"""diagnose.py on the sessions of every host but Pixir."""

import json
import shutil

import pytest
from builders import AGENTS, START, read, reply, say, sh, write
from diagnosing import details, report, verdict
from support import RECORDINGS

from pixel_retro.transcripts import hosts
from pixel_retro.transcripts.hosts.table import HOSTS

SESSION = "11111111-2222-4333-8444-555555555555"
KILLED_CODEX = {"01a2ac9a-e58a": ("FAIL", "codex_core_log")}
INCIDENTS = {
    "claude": {
        "3deba0ee-372a": ("FAIL", "claude_core_log"),
        "62eb25f4-a663": ("FAIL", "claude_core_log"),
        "41831409-6ee6": ("PASS", "provider_backend_or_stream"),
    },
    "codex-pi": {**KILLED_CODEX, "01a2ac9b-d41b": ("FAIL", "pi_core_log")},
    "codex-migrated": KILLED_CODEX,
    "codex-odd": {"01a2ac9b-895c": ("FAIL", "codex_core_log")},
    "opencode": {"ses_d51d87ddd": ("FAIL", "opencode_core_log")},
    "opencode-v2": {"ses_d51d2224e": ("FAIL", "opencode_core_log")},
    "gemini": {"886f4aa6-f76c": ("FAIL", "gemini_core_log")},
    "copilot": {"7b7fe136-6b50": ("FAIL", "copilot_core_log")},
}


@pytest.mark.parametrize("name", INCIDENTS)
def test_the_killed_recordings_are_diagnosed_and_the_others_pass(name, tmp_path):
    home = str(shutil.copytree(RECORDINGS / name, tmp_path / name))
    folders = [(agent, folder) for agent, host in HOSTS.items() for folder in host.folders(home, {})]
    verdicts = {file.id[:13]: verdict(report(file.id, "--home", home)) for file in hosts.find_files(folders, [])}
    assert {session: found for session, found in verdicts.items() if found != ("PASS", None)} == INCIDENTS[name]


def edited(home, agent, change, *steps):
    path = write(home, agent, *(steps or (say("Go."), sh("ls"), sh("make"), reply())), session=SESSION)
    path.write_text("\n".join(change(path.read_text().splitlines())) + "\n")
    return path


def last_result(lines):
    return max(index for index, line in enumerate(lines) if "result" in line.lower() or "call_output" in line)


@pytest.mark.parametrize("agent", AGENTS)
def test_damage_has_the_hosts_own_label(tmp_path, agent):
    edited(tmp_path, agent, lambda lines: [lines[0], '{"type":', *lines[1:]])
    found = report(SESSION, "--home", tmp_path)
    assert verdict(found) == ("FAIL", f"{agent}_core_log") and "line 2 " in found["reason"]
    edited(tmp_path, agent, lambda lines: [line for n, line in enumerate(lines) if n != last_result(lines) - 1])
    assert verdict(report(SESSION, "--home", tmp_path)) == ("WARNING", f"{agent}_core_log")
    edited(tmp_path, agent, lambda lines: lines[: last_result(lines) + 1])
    assert verdict(report(SESSION, "--home", tmp_path)) == ("WARNING", "unknown")


@pytest.mark.parametrize("agent", AGENTS)
def test_a_call_issued_a_moment_ago_may_still_be_running(tmp_path, agent):
    edited(tmp_path, agent, lambda lines: lines[: last_result(lines)])
    found = report(SESSION, "--home", tmp_path, now=START + 60)
    assert (found["label"], found["action"]) == (None, "wait")
    assert verdict(report(SESSION, "--home", tmp_path)) == ("FAIL", f"{agent}_core_log")


def test_the_session_that_runs_the_command_is_alive(tmp_path, monkeypatch):
    edited(tmp_path, "claude", lambda lines: lines[: last_result(lines)])
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", SESSION)
    assert verdict(report(SESSION, "--home", tmp_path)) == ("PASS", None)


@pytest.mark.parametrize("agent", AGENTS)
def test_the_narrative_is_checked_for_every_host(tmp_path, agent):
    edited(tmp_path, agent, list, say("Go."), read("src/a.py"), reply("I could not read src/a.py."))
    assert verdict(report(SESSION, "--home", tmp_path)) == ("PASS", "assistant_narrative_error")


def test_a_result_on_the_first_line_is_a_hand_over(tmp_path):
    edited(tmp_path, "claude", lambda lines: lines[2:])
    assert verdict(report(SESSION, "--home", tmp_path)) == ("PASS", None)


@pytest.mark.parametrize("reason, label", [("aborted", None), ("error", "provider_backend_or_stream")])
def test_calls_in_a_message_that_pi_gave_up_never_ran(tmp_path, reason, label):
    edited(tmp_path, "pi", lambda lines: [*lines[:4], lines[4].replace("toolUse", reason)])
    assert verdict(report(SESSION, "--home", tmp_path)) == ("PASS", label)


def test_a_closure_written_at_resume_is_a_repair(tmp_path):
    def close(lines):
        return [*lines[:2], json.dumps({**json.loads(lines[2]), "toolCallEnded": "end_unknown"}), *lines[3:]]

    edited(tmp_path, "claude", close)
    assert verdict(report(SESSION, "--home", tmp_path)) == ("WARNING", None)


@pytest.mark.parametrize(
    "home, agent, parent, child",
    [("claude", "claude", "40d07f36", "agent-abbf9dd7*.jsonl"), ("codex-pi", "codex", "01a2ac9a-878d", "*9a-96a9*")],
)
def test_a_subagents_log_is_missing(tmp_path, home, agent, parent, child):
    shutil.copytree(RECORDINGS / home, tmp_path / "home")
    next(tmp_path.rglob(child)).unlink()
    found = report(parent, "--home", tmp_path / "home")
    assert verdict(found) == ("WARNING", f"{agent}_subagent_lifecycle")
    assert "log is missing" in details(found, "subagents")


def test_a_remark_is_no_answer_where_the_client_marks_the_bounds_of_a_turn(tmp_path):
    started = json.dumps({"type": "event_msg", "payload": {"type": "task_started"}})
    edited(tmp_path, "codex", lambda lines: [lines[0], started, *lines[1:-1]])
    assert verdict(report(SESSION, "--home", tmp_path)) == ("WARNING", "unknown")


def test_a_child_that_its_parent_saw_complete_is_held_to_that(tmp_path):
    home = shutil.copytree(RECORDINGS / "claude", tmp_path / "home")
    child = next(home.rglob("agent-abbf9dd7*.jsonl"))
    child.write_text(child.read_text().splitlines(keepends=True)[0])
    found = report("40d07f36", "--home", home)
    assert verdict(found) == ("WARNING", "claude_subagent_lifecycle")
    assert "is completed, but its log has no turn" in found["reason"]


@pytest.mark.parametrize(
    "lines, expected",
    [
        (13, ("FAIL", "codex_core_log")),
        (12, ("WARNING", "unknown")),
        (8, ("FAIL", "codex_core_log")),
        (7, ("WARNING", "unknown")),
    ],
)
def test_only_a_counted_reply_that_was_never_written_shows_a_lost_call(tmp_path, lines, expected):
    home = shutil.copytree(RECORDINGS / "codex-odd", tmp_path / "home")
    killed = next(home.rglob("*01a2ac9b-895c*"))
    killed.write_text("".join(killed.read_text().splitlines(keepends=True)[:lines]))
    assert verdict(report("01a2ac9b-895c", "--home", home)) == expected


def test_a_host_that_keeps_no_results_is_neither_cleared_nor_blamed(tmp_path):
    path = tmp_path / f".cursor/projects/shop/agent-transcripts/{SESSION}/{SESSION}.jsonl"
    path.parent.mkdir(parents=True)
    said = (("user", "<user_query>\nGo.\n</user_query>"), ("assistant", "Done."))
    path.write_text(
        "".join(
            json.dumps({"role": role, "message": {"content": [{"type": "text", "text": text}]}}) + "\n"
            for role, text in said
        )
    )
    found = report(SESSION, "--home", tmp_path)
    assert found["label"] == "unknown" and "Cursor keeps no results" in found["reason"]
    assert found["accounts"] == []

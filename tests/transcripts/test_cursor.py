"""Cursor's transcripts as others describe them: no recording exists."""

import json
import os

import pytest
from support import events, run, run_json

from pixel_retro.transcripts.hosts.finding import slug

MONDAY = "Monday, Aug 24, 2026, 3:01 PM (UTC-5)"
ABORTED = {"type": "turn_ended", "status": "error", "error": "User aborted request"}


def says(role, *blocks):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    return {"role": role, "message": {"content": content}}


def asks(typed, when=None):
    stamp = f"<timestamp>{when}</timestamp>\n" if when else ""
    return says("user", f"{stamp}<attached_files>a.py</attached_files>\n<user_query>\n{typed}\n</user_query>")


def uses(tool, **arguments):
    return says("assistant", "[REDACTED]", {"type": "tool_use", "name": tool, "input": arguments})


def write(home, name, *records, project="gone-code-web-app"):
    path = home / ".cursor/projects" / project / "agent-transcripts" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join((one if isinstance(one, str) else json.dumps(one)) + "\n" for one in records))
    return path


def typed(home):
    hits = run_json("recall.py", "search", ".", "--human-only", "--home", home)["hits"]
    return sorted(hit["text"] for hit in hits)


def test_only_the_person_s_words_become_events(tmp_path):
    chat = [asks("Add a test", MONDAY), uses("Shell", command="pytest"), ABORTED, {"type": "metadata"}]
    write(tmp_path, "a1/a1.jsonl", *chat, says("user", "No, I said a unit test"), says("user", "<rules>x</rules>"))
    write(tmp_path, "a1/subagents/b2.jsonl", asks("Explore the code", MONDAY))
    assert [(e["type"], e["ref"]) for e in events("all", "--home", tmp_path)] == [
        ("human", "cursor:a1 #1"),
        ("human", "cursor:a1 #5"),
    ]
    assert typed(tmp_path) == ["Add a test", "No, I said a unit test"]
    assert "pytest" in run("recall.py", "show", "cursor:a1 #1", "--home", tmp_path).stdout
    assert run_json("retro.py", "all", "--home", tmp_path)["warnings"] == []


@pytest.mark.parametrize(
    ("when", "time"),
    [
        (MONDAY, "2026-08-24T20:01:00"),
        ("Monday, August 24, 2026, 12:05 AM (UTC+5:30)", "2026-08-23T18:35:00"),
        ("Monday, Aug 24, 2026, 12:05\u202fPM (UTC)", "2026-08-24T12:05:00"),
        ("Monday, Aug 24, 2026, 15:01 (UTC+2)", "2026-08-24T13:01:00"),
        ("Lundi, Aou 24, 2026, 15:01 (UTC+2)", "2026-09-21T14:13:20"),
        (None, "2026-09-21T14:13:20"),
    ],
)
def test_a_turn_has_its_own_minute_or_else_the_file_s_time(tmp_path, when, time):
    os.utime(write(tmp_path, "a1.jsonl", asks("Add a test", when)), (1_790_000_000,) * 2)
    [event] = events("all", "--home", tmp_path)
    assert event["time"].startswith(time)


def test_the_folder_is_found_on_disk_or_in_a_path_that_a_tool_was_given(tmp_path):
    folder = tmp_path / "my-code" / "web.app"
    folder.mkdir(parents=True)
    (tmp_path / "my").mkdir()
    write(tmp_path, "a1.jsonl", asks("One"), project=slug(str(folder)))
    write(tmp_path, "b2.jsonl", asks("Two"), uses("Read", path="/etc/x"), uses("Read", path="/gone/code/web.app/a.py"))
    write(tmp_path, "c3.jsonl", asks("Three"), project="gone-unknown")
    repos = {event["session"]: event["repo"] for event in events("all", "--home", tmp_path)}
    assert repos == {"a1": str(folder), "b2": "/gone/code/web.app", "c3": "gone-unknown"}


def test_the_older_plain_text_is_read_unless_the_same_chat_has_json(tmp_path):
    chat = ["user:", "<user_query>Add a test</user_query>", "assistant:", "[Tool call] Shell", "  command=ls", "user:"]
    write(tmp_path, "a1.txt", *chat, "Thanks a lot")
    write(tmp_path, "b2.txt", *chat, "An old copy")
    write(tmp_path, "b2/b2.jsonl", asks("The newer one"))
    assert typed(tmp_path) == ["Add a test", "Thanks a lot", "The newer one"]


@pytest.mark.parametrize("when", [MONDAY, None])
def test_a_chat_that_was_moved_to_another_folder_counts_once(tmp_path, when):
    chat = [asks("Add a test", when), says("assistant", "Done.")]
    write(tmp_path, "a1.jsonl", *chat, ABORTED)
    write(tmp_path, "b2.jsonl", *chat, asks("Now the docs"), project="gone-code-other")
    assert typed(tmp_path) == ["Add a test", "Now the docs"]


def test_the_same_words_in_other_chats_count_each_time(tmp_path):
    for number in range(3):
        write(
            tmp_path, f"a{number}.jsonl", asks("Add a test"), says("assistant", "Done."), project=f"gone-{number % 2}"
        )
    assert typed(tmp_path) == ["Add a test"] * 3


def test_of_two_copies_that_both_end_in_an_error_one_stays(tmp_path):
    write(tmp_path, "a1.jsonl", asks("Add a test"), ABORTED)
    write(tmp_path, "b2.jsonl", asks("Add a test"), {**ABORTED, "error": "Limit"}, project="gone-code-other")
    assert typed(tmp_path) == ["Add a test"]


def test_a_notice_or_a_button_is_not_typed_and_a_picture_is_a_turn(tmp_path):
    notice = says("user", "<system_notification>Done</system_notification>\n<user_query>Tell the user.</user_query>")
    button = asks("Cart plan\r\n\r\nImplement the plan as specified, it is attached for your reference.")
    picture = says("user", "<image_files>a.png</image_files>\n<user_query>\n</user_query>")
    write(tmp_path, "a1.jsonl", asks("Start", MONDAY), notice, button, says("assistant", "Done."), picture)
    seen = [(event["turn"], event["left_out"]) for event in events("all", "--home", tmp_path)]
    assert seen == [(1, None), (3, "button"), (5, None)]


def test_a_chat_outside_any_workspace_is_read_and_has_no_repository(tmp_path):
    write(tmp_path, "a1/a1.jsonl", asks("Start", MONDAY), uses("Read", path="/etc/hosts"), project="")
    assert [event["repo"] for event in events("all", "--home", tmp_path)] == [""]


def test_what_is_said_again_in_cursor_is_a_finding(tmp_path):
    for day in (24, 25, 26):
        said = asks("Please always update the changelog before committing", MONDAY.replace("24", str(day)))
        write(tmp_path, f"a{day}.jsonl", asks(f"Start {day}"), says("assistant", "Done."), said, uses("Shell"))
    report = run_json("retro.py", "all", "--home", tmp_path)
    [finding] = report["findings"] + report["also_seen"]
    assert (finding["signal"], finding["sessions"], finding["agents"]) == ("repeated", 3, ["cursor"])
    assert report["coverage"]["cursor"]["calls"] == 0

"""What the four scripts print: bounded, with advice that fits, for every host."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from builders import START, edit, sh, write
from support import RECORDINGS, run, run_json

URL = "https://github.com/acme/shop/pull/"


def action_log(repo, *calls):
    (repo / ".pixel").mkdir(parents=True)
    rows = [
        {"ts_ms": START * 1000, "command": "impact", "args": "impact a", "cwd": "/work/shop", "outcome": "ok", **call}
        for call in calls
    ]
    (repo / ".pixel/actions.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return repo


def test_slow_includes_a_call_at_the_limit_and_names_its_repositories(tmp_path):
    first = action_log(tmp_path / "a", {"duration_ms": 2000}, {"duration_ms": 1999})
    second, quick = action_log(tmp_path / "b", {"duration_ms": 2500}), action_log(tmp_path / "c", {"duration_ms": 9})
    [group] = run_json("slow.py", "all", first, second, quick, "--min-ms", 2000)["groups"]
    assert (group["count"], group["repos"]) == (2, [str(first), str(second)])


def assert_brief(*command):
    for form in ([], ["--json"]):
        whole, brief = run(*command, *form).stdout, run(*command, *form, "--brief").stdout
        assert len(brief) < 24_000 < len(whole) and "without --brief" in brief
    return json.loads(whole), json.loads(brief)


def test_a_brief_lead_time_keeps_its_totals(tmp_path):
    steps = (step for number in range(1, 250) for step in (edit("a.py"), sh("gh pr create", f"{URL}{number}")))
    write(tmp_path, "claude", *steps, *(sh(f"a-tool-with-a-long-name-{number}") for number in range(900)))
    command = "lead_time.py", "all", "--no-gh", "--all-repos", "--home", tmp_path
    whole, brief = assert_brief(*command)
    assert (brief["totals_s"], brief["limits"]) == (whole["totals_s"], whole["limits"])
    assert brief["units"][-1]["pr"] == 249
    assert "(249 of 249)" in run(*command, "--brief").stdout


def test_brief_slow_calls_and_roots(tmp_path):
    calls = ({"command": f"find-{n}", "args": f"find-{n} a", "duration_ms": 9000} for n in range(400))
    assert_brief("slow.py", "all", action_log(tmp_path / "a", *calls))
    for number in range(120):
        action_log(tmp_path / "many" / f"{number:0200}")
    assert_brief("roots.py", "all", "--root", tmp_path / "many")


@pytest.mark.parametrize("script", [("adherence.py", "--all-repos"), ("lead_time.py", "--no-gh")])
def test_a_longer_window_is_suggested_only_where_it_would_read_more(tmp_path, script):
    def suggests(window):
        return "outside this window" in run(*script, window, "--home", tmp_path).stdout

    assert not suggests("24h")
    write(tmp_path, "claude", sh("ls"))
    assert suggests("2026-04-01..2026-04-02") and not suggests("all")


def test_adherence_says_when_the_tool_is_not_set_up(tmp_path):
    write(tmp_path, "claude", sh("rg a"))
    printed = run("adherence.py", "all", "--home", tmp_path).stdout
    assert "where pixel is set up" in printed and "--all-repos" in printed and "window" not in printed


@pytest.mark.parametrize("agent", ["opencode", "gemini", "copilot"])
def test_lead_time_finds_a_pull_request_in_the_other_hosts(tmp_path, agent):
    def opening_one(text):
        return text.replace("sleep 2; sh check.sh", "gh pr create --fill").replace("2 passed", URL + "7")

    home = shutil.copytree(RECORDINGS / agent, tmp_path / agent)
    for path in home.rglob("*.jsonl"):
        path.write_text(opening_one(path.read_text()))
    for path in home.rglob("*.db"):
        with closing(sqlite3.connect(path)) as database, database:
            database.create_function("opening_one", 1, opening_one)
            database.execute("UPDATE part SET data = opening_one(data)")
    [unit] = run_json("lead_time.py", "all", "--no-gh", "--all-repos", "--home", home)["units"]
    assert (unit["agent"], unit["pr"]) == (agent, 7)
    assert unit["edit_to_open_s"] >= 2 and unit["tool_s"] >= 2

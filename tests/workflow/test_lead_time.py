import json
import os

import pytest
from builders import AGENTS, START, edit, reply, rewrite, say, sh, stamp, write
from support import CANARIES, PUBLIC, RECORDINGS, run, run_json

import lead_time
from pixel_retro.workflow import options

URL = "https://github.com/acme/shop/pull/"
EXISTS = f'a pull request for branch "fix" into branch "main" already exists:\n{URL}1'
PUSH = sh("git push")


def create(number, command="gh pr create --fill", **more):
    return sh(command, f"{URL}{number}", **more)


def report(home, *args, window="all"):
    parsed = lead_time.parse([window, "--no-gh", "--home", str(home), *(args or ["--all-repos"])])
    return lead_time.build_report(parsed, options.scope_from(parsed))


def began_at(unit):
    """The index of the step that was the first edit, where every step before it took the default time."""
    return round((lead_time.parse_iso(unit["start"]) - START - 2) / 2.2)


def line_of(home, ref):
    name, turn = ref.partition(":")[2].split(" #")
    [path] = (path for path in home.rglob(f"*{name}*.jsonl"))
    return path.read_text().split("\n")[int(turn) - 1]


def test_claudes_recording_matches_its_truth():
    home = RECORDINGS / "claude"
    sessions = json.loads((home / "truth.json").read_text())["sessions"]
    expected = [(session, pull) for session, truth in sessions.items() for pull in truth["prs"]]
    units = report(home)["units"]
    assert [(unit["session"], unit["url"], unit["pushes_in_session"]) for unit in units] == [
        (session, pull["url"], pull["pushes"]) for session, pull in expected
    ]
    for unit, (_, pull) in zip(units, expected):
        assert pull["first_edit_id"] in line_of(home, unit["first_edit_ref"])
        assert pull["create_id"] in line_of(home, unit["ref"])
    # Watched checks for 8 s and slept 6 s; waited on a 10 s background run; then on the person.
    assert [round(units[0][key]) for key in ("tool_s", "idle_s", "human_s")] == [15, 10, 7]


def test_the_codex_and_pi_recording_matches_its_truth():
    home = RECORDINGS / "codex-pi"
    sessions = [session for session in json.loads((home / "truth.json").read_text())["sessions"] if session["prs"]]
    units = report(home)["units"]
    assert [(unit["session"], unit["url"]) for unit in units] == [(s["id"], s["prs"][0]["url"]) for s in sessions]
    for unit, session in zip(units, sessions):
        first_edit = next(call for call in session["calls"] if call["class"] == "edit")
        assert first_edit["call_id"] in line_of(home, unit["first_edit_ref"])


@pytest.mark.parametrize(("name", "pulls"), [("codex-migrated", [482]), ("codex-compressed", [482]), ("codex-odd", [])])
def test_the_other_recordings(name, pulls):
    assert [unit["pr"] for unit in report(RECORDINGS / name)["units"]] == pulls


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="needs the public transcripts")
def test_real_sessions():
    found = [(unit["pr"], (unit["first_edit_ref"] or "").partition("#")[2]) for unit in report(PUBLIC)["units"]]
    assert found == [(23, "290"), (56, "134"), (74, "108"), (75, "97"), (104, "")]


@pytest.mark.parametrize("agent", AGENTS)
def test_the_split_of_a_plain_session(tmp_path, agent):
    steps = edit("a.py"), sh("npm test", seconds=60), reply(), say("Ship it.", after=298), PUSH, create(1), reply()
    write(tmp_path, agent, say("Fix it."), *steps)
    found = report(tmp_path)
    [unit] = found["units"]
    assert (unit["agent"], unit["edit_to_open_s"], unit["open_to_green_s"]) == (agent, 368.6, None)
    assert found["totals_s"] == {"tool": 60.6, "model": 10, "idle": 0, "human": 300, "away": 0}
    assert next(iter(found["blocking_s"].items())) == ("npm test", 60)


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize(
    ("step", "pulls"),
    [
        (create(1, "git push -u origin fix && gh pr create --fill 2>&1 | tail -3"), [1]),
        (create(1, 'url=$(gh pr create --fill); echo "$url"'), [1]),
        (create(1, "gh pr create --fill && npm test", code=1), [1]),
        (sh("gh pr create --fill && gh pr list --json url -q '.[].url'", f"{URL}9\n{URL}1\n{URL}2"), [9]),
        (sh("gh pr list --json url -q '.[].url'; gh pr create --fill", f"{URL}1\n{URL}2\n{URL}9"), [9]),
        (sh("gh pr create -H a --fill; gh pr create -H b --fill", f"{URL}1\n{URL}2"), [1, 2]),
        (sh("for b in a b; do gh pr create -H $b --fill; done", f"{URL}1\n{URL}2"), [1, 2]),
        (sh("gh pr create --fill", EXISTS, 1), []),
        (sh("gh pr create --fill 2>&1 | tail -5", EXISTS), []),
        (create(1, "gh pr list --json url -q '.[].url'"), []),
        (create(1, "gh pr view --json url -q .url # then gh pr create"), []),
        (create(1, "cat <<EOF\ngh pr create\nEOF"), []),
        (create(1, "gh pr create --dry-run --fill"), []),
        (sh("git push", "remote: https://github.com/acme/shop/pull/new/fix"), []),
    ],
)
def test_what_counts_as_opening(tmp_path, agent, step, pulls):
    write(tmp_path, agent, edit("a.py"), step)
    assert [unit["pr"] for unit in report(tmp_path)["units"]] == pulls


A, B = edit("a.py"), edit("b.py")
TREE = "/work/shop/.claude/worktrees/"


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([A, PUSH, create(1), A, PUSH, B, PUSH, create(2), B, PUSH], [(0, 2), (5, 2)]),
        ([A, PUSH, create(1), A, PUSH, sh("git switch -c b"), B, PUSH, B, PUSH, create(2)], [(0, 2), (6, 2)]),
        (
            [A, sh("git push -u origin a"), create(1), sh("git checkout -b b"), B, sh("git checkout a"), A, PUSH,
             sh("git checkout b"), PUSH, create(2), sh("git checkout a"), PUSH],
            [(0, 3), (4, 1)],
        ),
        (
            [edit(TREE + "a/x"), edit(TREE + "b/x"), sh(f"git -C {TREE}a push"), sh(f"cd {TREE}b && git push"),
             create(1, f"cd {TREE}a && gh pr create"), create(2, f"cd {TREE}b && gh pr create")],
            [(0, 1), (1, 1)],
        ),
        ([edit("/home/ann/.claude/plans/p.md"), edit("/tmp/try.py"), sh("sed -i s/a/b/ a.py"), create(1)], [(2, 0)]),
        (
            [A, sh("git push", "error: failed to push some refs", 1), sh("git push --dry-run"), PUSH, create(1),
             sh("git push origin v1.2.0"), sh("git commit -m 'git push'"), sh("git checkout a.py"), PUSH,
             sh("git checkout main"), PUSH],
            [(0, 2)],
        ),
    ],
    ids=["no branch named", "new branch", "back and forth", "parallel worktrees", "scratch files", "not pushes"],
)  # fmt: skip
def test_first_edits_and_pushes(tmp_path, steps, expected):
    write(tmp_path, "claude", *steps)
    units = report(tmp_path)["units"]
    assert [(began_at(unit), unit["pushes_in_session"]) for unit in units] == expected
    assert [unit["span_end"] for unit in units[:-1]] == [unit["start"] for unit in units[1:]]


def test_without_an_edit_the_start_is_unknown(tmp_path):
    write(tmp_path, "pi", say("Open it."), create(1))
    [unit] = report(tmp_path)["units"]
    assert (unit["start"], unit["edit_to_open_s"], unit["span_s"]) == (None, None, 2.2)


def test_a_subagent_made_the_first_edit_days_before_the_window(tmp_path):
    parent = write(tmp_path, "claude", say("Fix it."), reply(), say("Ship it.", after=5 * 86400), create(1))
    child = write(tmp_path, "claude", A, start=START + 1, session="agent-a1")
    rewrite(child, lambda records: [{**record, "sessionId": parent.stem} for record in records])
    os.utime(child, (START + 10, START + 10))
    os.utime(write(tmp_path, "claude", say("Hello."), start=START + 86400), (START + 86500, START + 86500))
    [unit] = report(tmp_path, window="2026-03-06")["units"]
    assert (unit["first_edit_ref"], unit["session"]) == ("claude:a1 #1", parent.stem)
    assert report(tmp_path, window="2026-03-01..2026-03-06")["units"] == []


def test_a_fork_carries_on_its_origins_edit(tmp_path):
    origin = write(tmp_path, "codex", A, reply())
    fork = write(tmp_path, "codex", say("Ship it."), create(1), start=START + 1000)
    link = {"forked_from_id": origin.stem[28:]}
    rewrite(fork, lambda records: [{**records[0], "payload": {**records[0]["payload"], **link}}, *records[1:]])
    [unit] = report(tmp_path)["units"]
    assert (unit["edit_to_open_s"], unit["span_s"]) == (1002.2, 2.2)


def test_a_url_that_arrives_on_a_later_poll(tmp_path):
    def item(seconds, **payload):
        return {"timestamp": stamp(START + seconds), "type": "response_item", "payload": payload}

    running, exited = "Process running with session ID 7", "Process exited with code 0"
    later = [
        item(10, type="function_call", name="exec_command", call_id="c1", arguments='{"cmd": "gh pr create --fill"}'),
        item(11, type="function_call_output", call_id="c1", output=f"Wall time: 1.0 seconds\n{running}\nOutput:\n"),
        item(12, type="function_call", name="write_stdin", call_id="c2", arguments='{"session_id": 7}'),
        item(
            20, type="function_call_output", call_id="c2", output=f"Wall time: 8.0 seconds\n{exited}\nOutput:\n{URL}5"
        ),
    ]
    rewrite(write(tmp_path, "codex", A), lambda records: records + later)
    [unit] = report(tmp_path)["units"]
    assert (unit["pr"], unit["edit_to_open_s"]) == (5, 18)


def test_the_hosts_link_supplies_a_url_only_to_a_creation(tmp_path):
    links = [
        {"type": "pr-link", "prUrl": URL + str(n), "timestamp": stamp(START + t)}
        for n, t in ((1, 1), (1, 4.3), (2, 4.3), (3, 90))
    ]
    path = write(tmp_path, "claude", A, sh("gh pr create --fill > /dev/null"))
    assert "no URL was recorded" in report(tmp_path)["warnings"][0]
    rewrite(path, lambda records: records + links)
    assert [unit["pr"] for unit in report(tmp_path)["units"]] == [2]


def test_a_link_to_a_pull_request_that_existed_is_not_an_opening(tmp_path):
    link = {"type": "pr-link", "prUrl": URL + "1", "timestamp": stamp(START + 4.3)}
    rewrite(write(tmp_path, "claude", A, sh("gh pr create --fill || true", EXISTS)), lambda records: [*records, link])
    assert report(tmp_path)["units"] == []


def test_the_default_is_this_repository_and_its_worktrees(tmp_path):
    shop, linked = tmp_path / "shop", tmp_path / "elsewhere"
    (shop / ".git").mkdir(parents=True)
    linked.mkdir()
    (linked / ".git").write_text(f"gitdir: {shop}/.git/worktrees/elsewhere\n")
    for number, cwd in enumerate((shop, linked, shop / ".claude/worktrees/gone", "/work/other"), 1):
        write(tmp_path, "claude", A, create(number), cwd=cwd)
    found = run_json("lead_time.py", "all", "--no-gh", "--home", tmp_path, cwd=linked)
    assert ([unit["pr"] for unit in found["units"]], found["other_repos_prs"]) == ([1, 2, 3], 1)
    named = run_json("lead_time.py", "all", "--no-gh", "--projects", tmp_path / ".claude/projects/-work-other")
    assert [unit["pr"] for unit in named["units"]] == [4]


def test_before_and_after(tmp_path):
    for day in range(12):
        tests = sh("npm test", seconds=(600 if day < 6 else 60) + day)
        write(tmp_path, AGENTS[day % 3], A, tests, create(day + 1), start=START + day * 86400)
    command = "lead_time.py", "--compare", "2026-03-08", "--no-gh", "--all-repos", "--home", tmp_path
    compared = run_json(*command)["compare"]["groups"]["all"]
    to_open = compared["edit_to_open_s"]
    assert (to_open["verdict"], to_open["before"]["sessions"], to_open["after"]["n"]) == ("lower", 6, 6)
    assert to_open["interval"][0] <= to_open["difference"] == pytest.approx(-534)
    assert compared["lead_time_s"]["verdict"] == "too few to tell"
    assert "too few to tell" in run(*command).stdout


@pytest.mark.parametrize("lang", ["en", "fr"])
def test_the_text_has_its_limits_and_no_secret(lang):
    homes = "--home", RECORDINGS / "claude", "--home", RECORDINGS / "codex-pi"
    command = "lead_time.py", "all", "--no-gh", "--all-repos", "--compare", "2026-12-25T09:45Z", "--lang", lang, *homes
    shown = run(*command, "--jobs", 1).stdout
    assert shown == run(*command, "--jobs", 2).stdout
    assert "shop-api#42" in shown and "gh pr checks" in shown and "Limit" in shown
    assert not any(canary in shown for canary in CANARIES)


@pytest.mark.parametrize("args", [("--compare", "soon"), ("--projects", "nowhere"), ("--gh-host", "a b"), ("9x",)])
def test_wrong_usage_is_one_line(args):
    done = run("lead_time.py", *args, code=2)
    assert done.stderr.count("\n") == 1 and args[-1] in done.stderr

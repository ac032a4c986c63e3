"""pixel's action logs, in the retro, roots.py and slow.py. pixel itself is a stand-in."""

import json

import pytest
from builders import START, sh, write
from support import run, run_json, stand_in

from lib.window import Window
from pixel_retro.pixel import logs
from pixel_retro.transcripts.calls import pixel


@pytest.fixture
def repo(tmp_path):
    root = tmp_path / "shop"
    (root / ".pixel").mkdir(parents=True)
    (root / ".git").mkdir()
    return root


def action(command, at, ms=100, number=1, cwd="/home/a/shop", **more):
    line = {
        "ts_ms": (START + at) * 1000,
        "pid": 1,
        "cwd": cwd,
        "duration_ms": ms,
        "command": command.split()[0],
        "args": command,
    }
    return {**line, "outcome": "error" if "error" in more else "ok", "invocation_id": f"1-18abcde{number}-0", **more}


def log(repo, *actions):
    path = repo / ".pixel" / "actions.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in actions))
    return path


def test_an_invocation_seen_in_both_sources_counts_once_with_both_ids(tmp_path, repo):
    said = "pixel: graph is stale for this tree"
    write(
        tmp_path,
        "claude",
        sh("pixel impact a", said, 1),
        sh("pixel uses b", f"{said}\n🟩 pixel who-calls ❀ 1.0ms ❀ #abcde2", 1),
        cwd=repo,
    )
    error = said.removeprefix("pixel: ")
    log(
        repo,
        action("impact a", 2.1, error=error),
        action("who-calls b", 900, number=2, error=error),
        action("impact c", 950, number=3, error=error),
    )
    [item] = run_json("retro.py", "all", "--all", "--home", tmp_path, "--tool", "pixel")["findings"]
    assert (item["occurrences"], item["sessions"], len(item["refs"]), len(item["invocation_ids"])) == (3, 1, 2, 3)


def test_a_named_root_adds_its_logs_and_the_test_suite_s_leak_is_one_item(tmp_path, repo):
    leaked = [
        action("status", n, cwd=cwd, error=f"boom {cwd}")
        for n, cwd in enumerate(["/src/pixel/crates/cli", "/tmp/.tmpAb"])
    ]
    log(
        repo,
        action("find-symbol a", 1, 7000, serve=[{"route": "daemon", "probe_ms": 6900}], cwd="/tmp/pxwt/a"),
        *leaked,
    )
    report = run_json("retro.py", "all", "--root", tmp_path)
    [slow], [leak] = report["findings"], report["dropped"]
    assert (slow["signal"], slow["ledger_item"]["ref"]) == ("slow", "action:1-18abcde1-0")
    assert "queued behind" in slow["route"]
    assert (leak["occurrences"], "own tests" in leak["reason"]) == (2, True)


@pytest.mark.parametrize(
    ("command", "step", "cause"),
    [
        ("impact a", {"route": "daemon", "probe_ms": 1, "request_ms": 9}, "the op itself"),
        ("symbol a", {"route": "daemon_started", "start_ms": 9}, "cold start"),
        ("status", {"route": "in_process", "reason": "start_timed_out", "start_ms": 9}, "gave up"),
        ("status", {"route": "in_process", "reason": "no_daemon", "open_ms": 9}, "configuration"),
        ("status", {"route": "in_process", "reason": "newer_daemon", "open_ms": 9}, "two binaries"),
        ("recall search a", {"route": "in_process", "reason": "daemon_absent", "open_ms": 9}, "model load"),
        ("recall search a", {"route": "daemon", "open_ms": 9, "request_ms": 2}, "precedes the query"),
        ("recall ask a", {"route": "in_process", "reason": "daemon_error", "handle_ms": 9}, "redone"),
        ("repo-state", None, "nothing can be concluded"),
    ],
)
def test_the_cause_is_read_from_the_route(repo, command, step, cause):
    [group] = run_json("slow.py", "all", log(repo, action(command, 1, 6000, serve=step and [step])))["groups"]
    assert cause in group["cause"]
    assert group["command"] == pixel.subcommand(command.split())


def test_slow_groups_reads_only_largest_first(repo):
    reads = [action("impact a", n, 5000 + n, n) for n in range(5)]
    others = [
        action("commit -m x", 1, 9000),
        action("recall index", 1, 9000),
        action("status", 1, 9000, cwd="/tmp/x"),
        action("status", 1, 9000),
    ]
    path = log(repo, *reads, *others)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n") + b'{"ts_ms": "x"}\n{"ts')
    done = run("slow.py", "all", path, "--json")
    first, second = json.loads(done.stdout)["groups"]
    assert (first["count"], first["total_ms"], first["worst_ms"], second["count"]) == (5, 25010, 5004, 1)
    assert first["invocation_ids"] == [f"1-18abcde{n}-0" for n in (4, 3, 2)]
    assert "actions.jsonl:19: " in done.stderr and "actions.jsonl:20: not JSON" in done.stderr


PIXEL = """
import json, os, sys
from datetime import datetime
assert os.environ["PIXEL_DAEMON_AUTO_START"] == "0" and not os.listdir(".")
args = sys.argv[1:]
if args == ["--version"]:
    print("pixel 0.6.1\\ncommit: unknown")
elif args[:2] == ["recall", "status"]:
    print(json.dumps({"agents": [{"agent": "devin", "sessions": 2, "last_ingest_at": 1772442000000}]}))
elif args[0] == "doctor":
    print(json.dumps({"checks": [{"id": "install.agent-prompt", "status": "red"}]}))
    sys.exit(1)
else:
    since, until = (datetime.fromisoformat(args[i][:-1] + "+00:00").timestamp() for i in (3, 5))
    rows = [{"cwd": cwd} for at, cwd in json.loads(os.environ["SESSIONS"]) if since <= at <= until]
    print(json.dumps({"sessions": rows[::-1][:200]}))
"""


def test_roots_halve_a_full_page_and_admit_a_full_second(tmp_path, repo):
    log(repo)
    path = stand_in(tmp_path / "bin", "pixel", PIXEL)
    spread = [[START, str(repo / ".git")], *([START + 10 * n, "/gone"] for n in range(1, 250))]
    window = "2026-03-02T09:00..2026-03-02T10:00"
    assert run("roots.py", window, env={"PATH": path, "SESSIONS": json.dumps(spread)}).stdout == f"{repo}\n"
    crowded = json.dumps([[START, "/gone"]] * 200)
    assert (
        "incomplete:"
        in run(
            "roots.py", "2026-03-02T09:00..2026-03-02T09:00:04", env={"PATH": path, "SESSIONS": crowded}, code=1
        ).stderr
    )


def test_coverage_says_what_pixel_says_of_itself(tmp_path):
    report = run_json("retro.py", env={"PATH": stand_in(tmp_path, "pixel", PIXEL)})
    assert [report["pixel"][key] for key in ("version", "unread_agents", "stale_prompts")] == [
        "0.6.1",
        ["devin"],
        ["install.agent-prompt"],
    ]


def test_a_secret_in_one_line_of_a_log_is_masked_in_the_others(tmp_path, repo):
    secret = "kiln-9f3a7c21-fire"
    refused = [action("publish", n, number=n, error=f"{secret} was refused") for n in (2, 3)]
    log(repo, action(f"publish --token {secret}", 1), *refused)
    said = run("retro.py", "all", "--all", "--json", "--root", tmp_path).stdout
    assert "was refused" in said and secret not in said


def test_a_copied_log_counts_once_in_the_root_where_the_call_ran(tmp_path):
    roots = [tmp_path / name for name in "abc"]
    for root in roots:
        (root / ".pixel").mkdir(parents=True)
        old = {**action("find-symbol b", 2, cwd=str(roots[1])), "invocation_id": None}
        log(root, action("find-symbol a", 1, cwd=str(roots[1] / "src")), old)
    found = logs.read_all([logs.log_of(root) for root in roots], Window(), [])
    assert [(one.args, one.root) for one in found] == [(f"find-symbol {name}", str(roots[1])) for name in "ab"]


@pytest.mark.parametrize("script", ["roots.py", "slow.py", "retro.py"])
def test_a_pixel_without_the_recall_plugin_is_no_failure(tmp_path, script):
    source = """
import sys
answers = {"--version": "pixel 0.10.0", "doctor": '{"checks": []}'}
print(answers[sys.argv[1]]) if sys.argv[1] in answers else sys.exit('pixel: "recall" moved to a plugin: pixel install x')
"""
    done = run(script, "7d", env={"PATH": stand_in(tmp_path / "bin", "pixel", source)})
    assert "failed" not in done.stdout + done.stderr

"""Windows, copies, repositories and workers."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from functools import partial

import pytest
from builders import AGENTS, NOT_FOUND, START, say, sh, stamp, write
from support import RECORDINGS, ROOT, clean_env, events, run, run_json

from pixel_retro.transcripts import workers as pool

DAY = 86400
BOTH = ("--home", RECORDINGS / "claude", "--home", RECORDINGS / "codex-pi")


def test_the_window_selects_events_not_sessions(tmp_path):
    write(tmp_path, "claude", sh("old"), say("Later.", after=3 * DAY), sh("new"))
    assert [event.get("command") for event in events("2026-03-04..2026-03-09", "--home", tmp_path)] == [None, "new"]


def test_coverage_tells_stale_from_absent_and_warns_of_a_window_too_long(tmp_path):
    for path, time_ in (
        (write(tmp_path, "pi", sh("a")), START + 9),
        (write(tmp_path, "codex", sh("b"), start=START + 9 * DAY), START + 10 * DAY),
    ):
        os.utime(path, (time_, time_))
    report = run_json("retro.py", "7d", "--home", tmp_path, "--now", stamp(START + 10 * DAY))
    assert [report["coverage"][agent]["state"] for agent in AGENTS] == ["absent", "fresh", "stale"]
    assert report["coverage"]["pi"]["last_activity"] == "2026-03-02T09:00:02Z"
    assert ["codex" in warning for warning in report["warnings"]] == [True]


def test_file_times_that_prove_wrong_are_not_trusted(tmp_path):
    for number in range(3):
        os.utime(write(tmp_path, "claude", sh(f"echo {number}")), (START - 99 * DAY + number,) * 2)
    assert len(events("2026-03-01", "--home", tmp_path)) == 3


@pytest.mark.parametrize("pace", ["burst", "slow"])
def test_a_codex_fork_s_restamped_history_is_not_new(tmp_path, pace):
    parent = write(tmp_path, "codex", say("Go."), sh("python x", NOT_FOUND, 127))
    os.utime(parent, (START + 9, START + 9))
    os.utime(write(tmp_path, "codex", sh("ls"), start=START + DAY), (START + DAY + 9,) * 2)
    fork = write(tmp_path, "codex", say("Again.", after=9), sh("ls -l"), start=START + 5 * DAY)
    history = [json.loads(line) for line in parent.read_text().splitlines()]
    header, *own = [json.loads(line) for line in fork.read_text().splitlines()]
    header["payload"]["forked_from_id"] = history[0]["payload"]["id"]
    copies = [
        {**record, "timestamp": stamp(START + 5 * DAY + index * (pace == "slow"))}
        for index, record in enumerate(history)
    ]
    fork.write_text("".join(json.dumps(record) + "\n" for record in [header, *copies, *own[1:]]))
    assert [event.get("command") for event in events("2026-03-06", "--home", tmp_path)] == [None, "ls -l"]


def test_a_resumed_copy_without_any_marker_counts_once(tmp_path):
    first = write(tmp_path, "claude", say("Go."), sh("a"), session="ffffffff")
    second = write(tmp_path, "claude", sh("b"), start=START + 99, session="00000000")
    second.write_bytes(first.read_bytes() + second.read_bytes())
    assert [event["ref"] for event in events("all", "--home", tmp_path)] == [
        "claude:ffffffff #1",
        "claude:ffffffff #2",
        "claude:00000000 #4",
    ]


def test_refs_grow_until_they_are_unambiguous(tmp_path):
    for number, session in enumerate(("abcdef1234", "abcdef1299")):
        write(tmp_path, "claude", sh("ls"), session=session, start=START + number)
    assert [event["ref"] for event in events("all", "--home", tmp_path)] == [
        "claude:abcdef123 #1",
        "claude:abcdef129 #1",
    ]
    assert "ambiguous" in run("recall.py", "show", "abcdef12", "--home", tmp_path, code=1).stderr


def test_a_worktree_on_disk_counts_with_its_repository(tmp_path):
    main, linked = tmp_path / "shop", tmp_path / "elsewhere"
    (main / ".git" / "worktrees" / "x").mkdir(parents=True)
    (linked / "src").mkdir(parents=True)
    (linked / ".git").write_text(f"gitdir: {main}/.git/worktrees/x\n")
    for cwd in (main, linked / "src", main / "deleted", "/gone/other"):
        write(tmp_path, "pi", sh("ls"), cwd=cwd)
    assert [event["repo"] for event in events("all", "--home", tmp_path, "--repo", linked)] == [str(main)] * 3


def test_the_host_s_variables_move_its_folder_unless_a_home_is_named(tmp_path):
    for agent in AGENTS:
        write(tmp_path, agent, sh("ls"))
    env = {
        "CLAUDE_CONFIG_DIR": tmp_path / ".claude",
        "CODEX_HOME": tmp_path / ".codex",
        "PI_CODING_AGENT_DIR": tmp_path / ".pi/agent",
    }
    assert len(events("all", env=env)) == 3
    assert events("all", "--home", os.environ["HOME"], env=env) == []


def test_output_is_the_same_for_any_jobs_seed_start_method_and_order():
    runs = [
        (("--jobs", 1, *BOTH), {"PYTHONHASHSEED": 1}),
        (("--jobs", 3, *BOTH), {"PYTHONHASHSEED": 2, pool.START_METHOD_VARIABLE: "spawn"}),
        (("--jobs", 2, *BOTH), {"PYTHONHASHSEED": 3, pool.START_METHOD_VARIABLE: "forbidden"}),
        (("--jobs", 2, *BOTH[2:], *BOTH[:2]), {"PYTHONHASHSEED": 4}),
    ]
    assert len({run("retro.py", "all", "--all", "--json", *options, env=env).stdout for options, env in runs}) == 1


@pytest.mark.parametrize("word", ["python", "PIXEL", "command not found", "the"])
def test_a_plain_search_that_skips_lines_finds_what_any_other_does(word):
    plain, other = (run_json("recall.py", "search", one, "-i", "--limit", 999, *BOTH) for one in (word, f"({word})"))
    assert plain == other and plain["total"]


def doubled_unless_in_a_worker(number):
    if number == 3 and os.environ["PARENT"] != str(os.getpid()):
        os._exit(1)
    return 2 * number


def test_a_worker_that_dies_loses_nothing(monkeypatch):
    monkeypatch.setenv("PARENT", str(os.getpid()))
    with pool.Pool(doubled_unless_in_a_worker) as workers:
        for batches in (range(3), range(8), range(2)):
            assert sorted(workers.run(batches, 2)) == [2 * number for number in batches]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_ctrl_c_ends_every_worker_without_a_traceback(tmp_path):
    for name in "ab":  # each worker waits for good on a zstd that never answers
        path = write(tmp_path, "codex", sh(name))
        path.rename(f"{path}.zst")
    (tmp_path / "zstd").write_text(f"#!/bin/sh\necho $PPID > {tmp_path}/worker.$$\nexec {shutil.which('sleep')} 600\n")
    (tmp_path / "zstd").chmod(0o755)
    argv = [sys.executable, ROOT / "retro.py", "all", "--home", tmp_path, "--jobs", "2"]
    heeds_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job passes on "ignore"
    options = {"stderr": subprocess.PIPE, "start_new_session": True, "preexec_fn": heeds_ctrl_c}
    with subprocess.Popen(argv, env=clean_env(PATH=tmp_path), **options) as retro:
        while len([mark for mark in tmp_path.glob("worker.*") if mark.read_text()]) < 2:
            if retro.poll() is not None:
                pytest.skip("this Python reads zstd itself")
            time.sleep(0.05)
        os.killpg(retro.pid, signal.SIGINT)
        assert (retro.stderr.read(), retro.wait()) == (b"", 130)
    assert not [mark for mark in tmp_path.glob("worker.*") if os.path.exists(f"/proc/{mark.read_text().strip()}")]

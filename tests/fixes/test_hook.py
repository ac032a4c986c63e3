"""verify.py hook."""

import json
import sys

import pytest
from builders import NOT_FOUND, START, sh, write
from support import CANARIES, RECORDINGS, run, run_json

BLOCK = "print('use python3', file=sys.stderr); sys.exit(2)"
SAMPLES = ("--fires", "python x.py", "--passes", "python3 x.py")
DENY = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "use python3"}


def guard(folder, action, condition="command.startswith('python ')"):
    path = folder / "guard.py"
    start = "import json, sys, time\ncommand = json.load(sys.stdin)['tool_input'].get('command', '')\n"
    path.write_text(f"{start}if {condition}:\n    {action}\n")
    return path


def hook(path, *options, code=0):
    done = run("verify.py", "hook", *options, "--json", "--", sys.executable, "-S", path, code=code)
    return json.loads(done.stdout)


def printing(value):
    return f"print({json.dumps(value)!r})"


def test_a_backtest_counts_the_recorded_failures_and_good_calls(tmp_path):
    homes = ("--home", RECORDINGS / "claude", "--home", RECORDINGS / "codex-pi")
    past = hook(guard(tmp_path, BLOCK, "'python' in command.split()"), *SAMPLES, "--backtest", "all", *homes)[
        "backtest"
    ]
    assert past["failures"] == {"stopped": 8, "total": 8}
    assert past["good_calls"]["stopped"] == 0 and past["good_calls"]["total"] > 80
    assert past["fingerprints"] == ["python|command not found: python"]


@pytest.mark.parametrize(
    ("action", "verdict"),
    [
        ("sys.exit(2)", "stopped"),
        (printing({"hookSpecificOutput": DENY}), "stopped"),
        (printing({"hookSpecificOutput": DENY}) + "; sys.exit(1)", "stopped"),
        ("while True: print('y' * 9999)", "crashed"),
        (printing({"decision": "block", "reason": "no"}), "stopped"),
        (printing({"hookSpecificOutput": {**DENY, "permissionDecision": "ask"}}), "asked"),
        (printing({"hookSpecificOutput": {"permissionDecision": "deny"}}), "crashed"),
        ("print('do not use python')", "passed"),
        ("sys.exit(1)", "crashed"),
        ("1 / 0", "crashed"),
        ("time.sleep(60)", "timed_out"),
    ],
)
def test_a_block_is_told_from_a_crash(tmp_path, action, verdict):
    limit = ("--timeout", 1) if verdict == "timed_out" else ()
    said = hook(guard(tmp_path, action), *SAMPLES, *limit, code=int(verdict != "stopped"))
    assert said["samples"][0]["verdict"] == verdict


def test_codex_obeys_a_json_denial_only_after_exit_0(tmp_path):
    path = guard(tmp_path, printing({"hookSpecificOutput": DENY}) + "; sys.exit(1)")
    assert "Codex runs it" in hook(path, *SAMPLES)["notes"][0]
    assert hook(path, *SAMPLES, "--agent", "codex", code=1)["samples"][0]["verdict"] == "crashed"


def test_a_missing_script_exits_2_and_is_no_block(tmp_path):
    said = hook(tmp_path / "gone.py", *SAMPLES, "--backtest", "all", code=1)
    assert [sample["verdict"] for sample in said["samples"]] == ["crashed", "crashed"]
    assert said["backtest"] is None


def test_a_sample_is_a_command_or_json_or_a_file_of_either(tmp_path):
    whole = json.dumps({"tool_name": "Bash", "tool_input": {"command": "python x.py"}}, indent=1)
    (tmp_path / "a.json").write_text(whole, encoding="utf-8-sig")
    (tmp_path / "b").write_bytes(b"\xef\xbb\xbfpython x.py\r\n")
    forms = [whole, '{"command": "python x.py"}', tmp_path / "a.json", tmp_path / "b"]
    said = hook(guard(tmp_path, BLOCK), *(word for form in forms for word in ("--fires", form)), "--passes", "{ ls; }")
    assert [sample["command"] for sample in said["samples"]] == ["python x.py"] * 4 + ["{ ls; }"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--fires", "gone.json", "--passes", "ls", "--", "true"], "cannot be read"),
        (["--fires", '{"tool_input": ', "--passes", "ls", "--", "true"], "not valid JSON"),
        ([*SAMPLES], "name the guard"),
        *(
            ([*SAMPLES, "--", *guard], "would run the calls")
            for guard in (
                ["bash"],
                ["env", "A=1", "bash"],
                ["timeout", "5", "/bin/sh", "-e"],
                ["busybox", "sh"],
                ["sh", "-s", "x"],
                ["bash", "-o", "errexit"],
                ["bash", "/dev/stdin"],
                ["sh", "-c", "cat | bash"],
                ["xargs", "-0", "sh", "-c"],
            )
        ),
    ],
)
def test_bad_input_gets_one_line(words, cause):
    done = run("verify.py", "hook", *words, code=None)
    assert done.returncode and cause in done.stderr and done.stderr.count("\n") == 1


def test_the_backtest_counts_misses_and_good_calls_and_runs_nothing(tmp_path):
    steps = [
        sh("python a.py", NOT_FOUND, 127),
        sh("python a.py", NOT_FOUND, 127),
        sh("cd x && python b.py", NOT_FOUND, 127),
        sh(f"python c.py --token {CANARIES[0]}"),
        sh(f"echo $(touch {tmp_path}/PWNED)"),
        sh("git push", "fatal: no upstream", 128),
    ]
    write(tmp_path, "codex", *steps)
    options = (*SAMPLES, "--backtest", "all", "--home", tmp_path)
    path = guard(tmp_path, "print(command, file=sys.stderr); sys.exit(2)")
    past = hook(path, *options)["backtest"]
    assert past["summary"] == "would have stopped 2 of 3 failures and 1 of 2 good calls"
    assert past["other_failures"] == {"stopped": 0, "total": 1}
    assert [call["command"] for call in past["missed"]] == ["cd x && python b.py"]
    assert CANARIES[0] not in json.dumps(past) and not (tmp_path / "PWNED").exists()
    assert hook(path, *options, "--finding", "git push|no upstream")["backtest"]["failures"]["total"] == 1
    assert hook(path, *options, "--max-calls", 3)["backtest"]["over_limit"] == 2


def test_a_crash_on_a_past_call_fails_the_check(tmp_path):
    write(tmp_path, "pi", sh("ls"), start=START)
    path = guard(tmp_path, "sys.exit(2)", "command.split()[1] and command.startswith('python ')")
    assert hook(path, *SAMPLES, "--backtest", "all", "--home", tmp_path, code=1)["backtest"]["crashed"] == 1


def test_the_guard_may_be_one_quoted_string(tmp_path):
    assert run_json("verify.py", "hook", *SAMPLES, f"'{sys.executable}' '{guard(tmp_path, BLOCK)}'")["ok"]

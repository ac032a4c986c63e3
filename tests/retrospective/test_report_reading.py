"""What leads a report is worth acting on, and reads at a glance."""

import pytest
from builders import NOT_FOUND, START, edit, say, sh, write
from support import run, run_json

SLIP = (say("Go."), sh("python x.py", NOT_FOUND, 127), sh("python3 x.py"))


def findings(home):
    return run_json("retro.py", "all", "--home", home)["findings"]


@pytest.mark.parametrize(
    ("branches", "hours_apart", "confidence"),
    [
        (["fix/cart", "fix/cart"], 1, "low"),
        (["fix/cart", "fix/cart"], 30, "high"),
        (["fix/cart", "fix/cart", "fix/cart"], 1, "high"),
        (["fix/cart", "fix/tax"], 1, "high"),
        (["main", "main"], 1, "high"),
        ([None, None], 1, "high"),
    ],
)
def test_a_task_and_its_review_are_no_recurrence(tmp_path, branches, hours_apart, confidence):
    for number, branch in enumerate(branches):
        write(
            tmp_path, ("claude", "codex")[number % 2], *SLIP, start=START + 3600 * hours_apart * number, branch=branch
        )
    [item] = findings(tmp_path)
    assert (item["occurrences"], item["sessions"], item["confidence"]) == (len(branches), len(branches), confidence)


def test_a_symptom_spells_paths_from_the_repository(tmp_path):
    write(tmp_path, "codex", say("Go."), edit("/work/shop/src/cart.py", fails=True))
    assert findings(tmp_path)[0]["symptom"] == {
        "command": "apply_patch src/cart.py",
        "error": "apply_patch verification failed: Failed to find expected lines in src/cart.py",
    }


def test_a_symptom_keeps_a_shell_command_whole_and_shortens_a_temp_path(tmp_path):
    write(tmp_path, "claude", say("Go."), sh("/work/shop/run", "error: cannot load /tmp/build81/b01/x/app.so", 1))
    assert findings(tmp_path)[0]["symptom"] == {
        "command": "/work/shop/run",
        "error": "error: cannot load /tmp/…/app.so",
    }


@pytest.mark.parametrize(
    ("error", "how"),
    [
        ("error: cannot bind to port 80: Operation not permitted", None),
        ("error: failed to open `/home/a/.cargo/x`: Operation not permitted", "1 of 1 recovered by setting CARGO_HOME"),
    ],
)
def test_a_command_that_avoids_a_denial_did_not_mend_it(tmp_path, error, how):
    later = sh("CARGO_HOME=/tmp/cargo RUST_LOG=info cargo test --no-run")
    write(tmp_path, "codex", say("Go."), sh("cargo test", error, 101), later)
    [item] = findings(tmp_path)
    assert (item["signal"], item["recovery"] and item["recovery"]["how"]) == ("denial", how)


def test_one_offs_that_read_alike_take_one_line(tmp_path):
    for words in ("No, keep the tabs.", "No, use pnpm here.", "No, leave the changelog alone."):
        write(tmp_path, "claude", *SLIP, say(words))
    shown = run("retro.py", "all", "--top", "1", "--home", tmp_path).stdout
    assert shown.count("The user corrects the agent") == 1 and "and 2 more seen only once" in shown
    assert run("retro.py", "all", "--all", "--home", tmp_path).stdout.count("The user corrects the agent") == 3

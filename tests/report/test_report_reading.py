"""What leads a report is worth acting on, and reads at a glance."""

import pytest
from builders import NOT_FOUND, START, edit, reply, say, sh, stamp, write
from support import ROOT, run, run_json

from lib.window import parse_iso

DAY = 86400
SLIP = (say("Go."), sh("python x.py", NOT_FOUND, 127), sh("python3 x.py"))


def findings(home):
    report = run_json("retro.py", "all", "--home", home)
    return report["findings"] + report["also_seen"]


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


def test_the_first_line_adds_up_the_leading_findings():
    report = run_json("retro.py", "--demo")
    total, leading = report["total"], report["findings"]
    assert total["occurrences"] == sum(item["occurrences"] for item in leading)
    assert total["tokens"] == sum(item["cost"]["tokens"] or 0 for item in leading) > 0
    opening = " ".join(run("retro.py", "--demo", cwd=ROOT).stdout.split())
    assert opening.startswith(f"{len(leading)} things are worth a look: you sent {total['said']} messages")
    assert f"went wrong {total['failed']} times" in opening


def test_the_demo_shows_what_a_person_keeps_saying():
    [item] = [item for item in run_json("retro.py", "--demo")["findings"] if item["signal"] == "repeated"]
    assert "changelog" in item["title"] and item["sessions"] == 4


def test_two_excerpts_come_from_two_sessions_and_show_what_came_next(tmp_path):
    for day in range(3):
        write(tmp_path, "claude", *SLIP, *SLIP, start=START + DAY * day)
    first, second = findings(tmp_path)[0]["evidence"]
    assert first["ref"].split()[0] != second["ref"].split()[0]
    assert [second[key] for key in ("command", "error", "then")] == [
        "python x.py",
        "command not found: python",
        "$ python3 x.py",
    ]


def test_an_excerpt_quotes_a_whole_turn_only_from_the_repository_asked_about(tmp_path):
    for day, aside in enumerate(("pays late", "owes money since March", "cancelled their contract")):
        turn = f"Always sort the import lines. Orvexa {aside}."
        write(tmp_path, "claude", say("Go."), sh("ls"), reply(), say(turn), edit("a.py"), start=START + DAY * day)
    assert [one["said"] for one in findings(tmp_path)[0]["evidence"]] == ["Always sort the import lines"] * 2
    named = run_json("retro.py", "all", "--home", tmp_path, "--repo", "shop")["findings"][0]
    assert all("Orvexa" in one["said"] for one in named["evidence"])


def test_the_period_before_stands_beside_a_finding(tmp_path):
    for day in (0, 8, 9, 10, 15, 16):
        write(tmp_path, "claude", *SLIP, start=START + DAY * day)
    options = ("7d", "--now", "2026-03-23T00:00Z", "--home", tmp_path)
    assert run_json("retro.py", *options)["findings"][0]["previous"] == {"occurrences": 3, "sessions": 3}
    assert "3 times in the period before" in " ".join(run("retro.py", *options).stdout.split())
    assert findings(tmp_path)[0]["previous"] is None


def test_what_was_read_knows_nothing_after_now(tmp_path):
    write(tmp_path, "claude", *SLIP)
    write(tmp_path, "claude", *SLIP, start=START + 9 * DAY)
    write(tmp_path, "pi", *SLIP, start=START + 9 * DAY)
    for now in (START + DAY, START + 3):  # the second cuts a session in two
        report = run_json("retro.py", "7d", "--now", stamp(now), "--home", tmp_path)
        assert START <= parse_iso(report["coverage"]["claude"]["last_activity"]) <= now
        assert report["coverage"]["pi"]["state"] == "absent"
        assert not any("oldest pi" in warning for warning in report["warnings"])


def test_absent_agents_share_one_line(tmp_path):
    write(tmp_path, "pi", *SLIP)
    shown = run("retro.py", "all", "--home", tmp_path).stdout
    assert "No transcripts found for claude, codex, opencode, gemini, copilot, cursor." in shown
    assert shown.count("opencode") == 1


def test_a_quiet_history_is_not_told_to_try_a_longer_period(tmp_path):
    write(tmp_path, "pi", *SLIP)
    shown = run("retro.py", "all", "--home", tmp_path, "--repo", "elsewhere").stdout
    assert "no activity (only elsewhere)" in shown and "longer" not in shown


@pytest.mark.parametrize("options", ["all", "all --json", "--session abcd", "--session abcd --json", "all --top 300"])
def test_a_brief_report_can_be_read_whole(tmp_path, options):
    names = ["".join(chr(103 + int(digit)) for digit in str(number)) + "x" for number in range(300)]
    for day, session in enumerate(("abcd", "efgh")):
        steps = [sh(f"{name} run", f"error: {name} broke", 1) for name in names]
        write(tmp_path, "claude", *steps, session=session, start=START + DAY * day)
    shown = run("retro.py", *options.split(), "--brief", "--home", tmp_path).stdout
    assert "broke" in shown and len(shown) < 24_000


def test_a_session_says_which_turns_were_said_before(tmp_path):
    for day, session in enumerate(("aaaa", "bbbb", "cccc")):
        steps = (say(f"Work on {session}."), sh("ls"), reply(), say("Please update the release notes"), edit("a.md"))
        write(tmp_path, "claude", *steps, session=session, start=START + DAY * day)

    def earlier(session):
        return [
            one["said_earlier"] for one in run_json("retro.py", "--session", session, "--home", tmp_path)["moments"]
        ]

    assert earlier("cccc") == [None, {"occurrences": 2, "sessions": 2, "refs": ["claude:bbbb #5", "claude:aaaa #5"]}]
    assert earlier("aaaa") == [None, None]

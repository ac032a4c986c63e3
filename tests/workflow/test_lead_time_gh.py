import json
import shutil
import subprocess

import pytest
from builders import START, edit, sh, write
from gh_stand_in import FAILURES, asked, at, check, install, pull, status
from support import clean_env, run, run_json

from pixel_retro.workflow import gh

URL = "https://github.com/acme/shop/pull/"
PASSED = check("test", "SUCCESS", 20, 100)


def open_pulls(home, *urls, command="gh pr create --fill"):
    write(home, "claude", *(step for url in urls for step in (edit("a.py"), sh(command, url))))
    return "lead_time.py", "all", "--all-repos", "--home", home


@pytest.mark.parametrize(
    ("checks", "expected", "green"),
    [
        ([PASSED, check("lint", "SUCCESS", 20, 130)], "green", 130),
        ([check("test", "FAILURE", 5, 15), PASSED], "green", 100),
        ([check("test", "CANCELLED", 5, 150), PASSED], "green", 100),
        ([check("test", "CANCELLED", None, 15), PASSED], "green", 100),
        ([PASSED, check("test", "FAILURE", 200, 300)], "red", None),
        ([PASSED, check("test", "", None, None)], "pending", None),
        ([check("test", "FAILURE", 5, 15), check("test", "", 20, None)], "pending", None),
        ([PASSED, check("test", "FAILURE", 5, 15, workflow="Nightly")], "red", None),
        ([PASSED, check("docs", "SKIPPED", None, None), check("bot", "NEUTRAL", 20, 30)], "green", 100),
        ([check("docs", "SKIPPED", None, None)], "green", None),
        ([PASSED, status("deploy", "SUCCESS", 400)], "green", 400),
        ([PASSED, status("deploy", "PENDING", 30), status("deploy", "SUCCESS", 90)], "green", 100),
        ([PASSED, status("deploy", "EXPECTED", None)], "pending", None),
        ([PASSED, status("deploy", "ERROR", 30)], "red", None),
        ([check("a", "STARTUP_FAILURE", 1, 2), check("b", "", 1, None)], "red", None),
        ([check("a", "STALE", 1, 2)], "pending", None),
        ([], "none", None),
    ],
)
def test_checks_in_either_order(checks, expected, green):
    for ordered in (checks, checks[::-1]):
        answer = gh.read_reply(json.dumps(pull(ordered)))
        assert (answer.checks, answer.green) == (expected, green and START + green)


@pytest.mark.parametrize(
    ("state", "checks", "expected", "green"),
    [
        ("MERGED", [PASSED, status("bot", "PENDING", 900)], "green", 100),
        ("MERGED", [PASSED, status("bot", "EXPECTED", None), check("slow", "", 500, None)], "green", 100),
        ("MERGED", [PASSED, status("bot", "PENDING", 30), status("deploy", "FAILURE", 40)], "red", None),
        ("MERGED", [status("bot", "PENDING", 30)], "pending", None),
        ("CLOSED", [PASSED, status("bot", "PENDING", 30)], "pending", None),
    ],
)
def test_a_merge_settles_what_stayed_pending(state, checks, expected, green):
    answer = gh.read_reply(json.dumps({**pull(checks), "state": state}))
    assert (answer.checks, answer.green) == (expected, green and START + green)


@pytest.mark.parametrize("reply", ["", "[]", "{}", '{"statusCheckRollup": [3]}', "<html>"])
def test_an_odd_reply_is_named(reply):
    assert gh.read_reply(reply) == gh.Answer(problem="unreadable")


def test_only_green_pull_requests_have_a_lead_time(tmp_path):
    replies = {
        URL + "1": pull([PASSED]),
        URL + "2": FAILURES["not_found"],
        URL + "3": pull([check("test", "FAILURE", 20, 100)]),
        URL + "4": pull([PASSED], created=500),
        URL + "5": pull(None),
    }
    report = run_json(*open_pulls(tmp_path, *replies), env=install(tmp_path / "bin", replies))
    assert [(unit["checks"], unit["open_to_green_s"]) for unit in report["units"]] == [
        ("green", 90), ("unknown", None), ("red", None), ("green", 0), ("none", None),
    ]  # fmt: skip
    assert report["units"][0]["green"] == at(100)
    assert report["median_lead_time_s"] == pytest.approx((92.4 + 2.4) / 2)
    assert report["gh"] == {"asked": True, "problems": ["not_found"]}


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (FAILURES["logged_out"], "not logged in"),
        (FAILURES["bad_token"], "not logged in"),
        (FAILURES["rate_limited"], "rate limit"),
        (FAILURES["offline"], "is offline"),
        ("hang", "did not answer in time"),
        (None, "not on PATH"),
    ],
)
def test_a_broken_gh_is_said_once_and_the_offline_half_prints(tmp_path, reply, said):
    env = install(tmp_path / "bin", {"*": reply}) if reply else {"PATH": tmp_path}
    limit = ("--gh-timeout", 1) if reply == "hang" else ()
    done = run(*open_pulls(tmp_path, *(URL + str(number) for number in range(1, 7))), *limit, env=env)
    assert (done.stdout + done.stderr).count(said) == 1
    assert "unknown for 6 of 6" in done.stderr
    assert "Median edit → open: 2.4s (6 of 6)" in done.stdout
    assert not reply or len(asked(tmp_path / "bin")) <= 1


def test_a_rate_limit_midway_stops_the_calls_and_keeps_the_answers(tmp_path):
    env = install(tmp_path / "bin", {URL + "1": pull([PASSED]), "*": FAILURES["rate_limited"]})
    report = run_json(*open_pulls(tmp_path, *(URL + str(number) for number in range(1, 13))), env=env)
    assert [unit["checks"] for unit in report["units"]] == ["green"] + ["unknown"] * 11
    assert len(asked(tmp_path / "bin")) == 1 + gh.AT_ONCE


def test_only_github_and_named_hosts_are_asked(tmp_path):
    urls = [URL + "1", "https://git.example.com/a/b/pull/2", "https://github.com.example.com/a/b/pull/3"]
    command, env = open_pulls(tmp_path, *urls), install(tmp_path / "bin", {"*": pull([PASSED])})
    run(*command, "--no-gh", env=env)
    assert asked(tmp_path / "bin") == []
    assert "--gh-host git.example.com" in run(*command, env=env).stderr
    assert asked(tmp_path / "bin") == urls[:1]
    run(*command, "--gh-host", "git.example.com", env=env)
    assert asked(tmp_path / "bin") == urls[:1] + urls[:2]


def test_gh_unmasks_an_old_pull_request_whose_complaint_was_cut_off(tmp_path):
    command = open_pulls(tmp_path, URL + "1", command="gh pr create --fill 2>&1 | tail -1")
    report = run_json(*command, env=install(tmp_path / "bin", {"*": pull([PASSED], created=-86400)}))
    assert report["units"] == []
    assert "existed before" in report["warnings"][0]


def test_the_real_gh_accepts_the_fields():
    """gh checks field names before it connects. The unknown one, last, stops it there and lists the valid ones."""
    program = shutil.which("gh")
    if not program:
        pytest.skip("gh is not installed")
    env = clean_env(GH_TOKEN="dummy", GH_NO_UPDATE_NOTIFIER=1, GH_TELEMETRY=0, DO_NOT_TRACK=1)
    argv = [program, "pr", "view", URL + "1", "--json", gh.FIELDS + ",noSuchField"]
    done = subprocess.run(argv, env=env, cwd=env["HOME"], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    complaint, _, valid = done.stderr.partition("Available fields:")
    assert complaint.strip() == 'Unknown JSON field: "noSuchField"'
    assert set(gh.FIELDS.split(",")) <= set(valid.split())

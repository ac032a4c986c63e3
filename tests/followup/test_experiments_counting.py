"""Which sessions an experiment counts, and on which side."""

import json

import pytest
from builders import AGENTS, NOT_FOUND, START, edit, read, say, sh, write
from experiment_lab import DAY, FAILS, PYTHON, UNRELATED, WORKS, Lab
from support import run_json

from pixel_retro.followup.experiments import jobs
from pixel_retro.friction.model import Occurrence
from pixel_retro.friction.vocabulary import Signal
from pixel_retro.transcripts.vocabulary import Family


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


def test_a_past_start_gives_a_verdict_at_once(lab):
    for agent in AGENTS:
        lab.sessions(6, FAILS * 2, -20, agent)
        lab.sessions(4, WORKS, -15, agent)
        lab.sessions(1, FAILS, 3, agent)
        lab.sessions(9, WORKS, 15, agent)
        lab.sessions(2, UNRELATED, 15, agent)
    lab.sessions(3, FAILS, -31)
    lab.sessions(3, WORKS, 10, cwd="/work/other")
    lab.plan(day=20)
    item = lab.status(day=20)
    assert item["line"] == "fix (day 20): failed in 18 of 30 sessions before, 3 of 30 after: adopted"
    assert (item["opportunities_count"], item["addressed_count"], item["address_ratio"]) == (30, 27, 0.9)
    assert (item["before"]["rate"], item["after"]["rate"], item["days_since_accepted"]) == (0.6, 0.1, 20)
    assert item["interval"][0] < -0.5 < item["interval"][1] < 0
    assert (item["latest_checkpoint"]["kind"], item["latest_checkpoint"]["suggested"]) == ("t+7", "adopted")
    assert lab.status("--agent", "pi", "--jobs", 2, day=20) == item
    assert "échec dans 18 sessions sur 30 avant" in lab.call("list", "--lang", "fr")[0]


def test_deleting_transcripts_changes_nothing(lab):
    old = lab.sessions(10, FAILS, -20) + lab.sessions(2, WORKS, -20)
    lab.plan(day=0)
    for day in (20, 50, 80):
        for path in old:
            path.unlink()
        old = lab.sessions(4, WORKS, day - 5)
        lab.call("tally", day=day)
        lab.call("tally", day=day)
    before = lab.status(day=90)
    for path in old:
        path.unlink()
    assert lab.status(day=90) == before
    assert before["line"] == "fix (day 90): failed in 10 of 12 sessions before, 0 of 12 after: adopted"


def test_a_session_that_straddles_the_start_counts_before_only(lab):
    lab.sessions(1, FAILS, -3)
    lab.sessions(1, (*WORKS, say("Again.", after=2 * DAY), *FAILS[1:]), -1)
    lab.sessions(1, (*UNRELATED, say("Now run it.", after=2 * DAY), *FAILS[1:]), -1)
    lab.plan()
    assert lab.counts() == [(1, 2), (0, 0)]


@pytest.mark.parametrize("agent", AGENTS)
def test_a_session_resumed_after_a_tally_counts_once(lab, agent):
    lab.sessions(1, FAILS, -3, agent)
    lab.plan(day=0)
    same = {"start": START + DAY, "session": "11111111-2222-4333-8444-555555555555"}
    write(lab.home, agent, *WORKS, **same)
    lab.call("tally", day=2)
    assert lab.counts()[1] == (0, 1)
    write(lab.home, agent, *WORKS, say("Again.", after=5 * DAY), *FAILS[1:], **same)
    lab.call("tally", day=8)
    assert lab.counts()[1] == (1, 1)


@pytest.mark.parametrize("tallied_with_both", [True, False])
def test_history_copied_by_a_fork_counts_once_after_its_original_is_deleted(lab, tallied_with_both):
    lab.sessions(1, FAILS, -3)
    [original] = lab.sessions(1, FAILS, 1)
    lab.plan(day=2)
    [fork] = lab.sessions(1, WORKS, 4)
    fork.write_text(original.read_text().replace(original.stem, fork.stem) + fork.read_text())
    assert lab.counts()[1] == (1, 2)
    if tallied_with_both:
        lab.call("tally", day=5)
    original.unlink()
    assert lab.counts()[1] == (1, 2)


def test_a_subagent_counts_with_its_session(lab):
    lab.sessions(1, FAILS, -3)
    [parent] = lab.sessions(1, WORKS, 1)
    for number, child in enumerate(lab.sessions(2, FAILS, 1)):
        records = [json.loads(line) for line in child.read_text().splitlines()]
        child.unlink()
        path = parent.with_suffix("") / "subagents" / f"agent-a{number}b2c3d4.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        marks = {"sessionId": parent.stem, "isSidechain": True, "agentId": f"a{number}b2c3d4"}
        path.write_text("".join(json.dumps({**record, **marks}) + "\n" for record in records))
    lab.plan()
    assert lab.counts()[1] == (1, 1)


def test_the_scope_is_the_repositories_of_the_friction_or_those_named(lab):
    lab.sessions(2, FAILS, -3)
    lab.sessions(3, WORKS, -3, cwd="/work/other")
    lab.sessions(1, WORKS, 3, cwd="/work/shop/.claude/worktrees/new")
    lab.sessions(4, FAILS, 3, cwd="/work/other")
    lab.plan()
    assert lab.counts() == [(2, 2), (0, 1)]
    assert lab.json("list", "--repo", "other")["experiment_status"] == []
    (lab.state / "experiments" / "fix.json").unlink()
    lab.plan(PYTHON, "--repo", "/work/other")
    assert lab.counts() == [(0, 3), (4, 4)]


def test_the_same_cause_under_a_new_fingerprint_still_counts(lab):
    lab.sessions(2, FAILS, -3)
    lab.plan(day=0)
    lab.sessions(1, (sh("make docs", "make: python: No such file or directory", 2),), 3)
    assert lab.counts() == [(2, 2), (1, 1)]


def missing(program):
    return f"bash: line 1: {program}: command not found"


GO_CACHE = "open /home/me/.cache/go-build/ab: operation not permitted"
REJECTED = " ! [rejected] main -> main (fetch first)"
# The agent, a session with the friction, sessions that do the job without it, and sessions that do something else.
JOBS = {
    "a renamed program": (
        "pi",
        [sh("python x.py", NOT_FOUND, 127)],
        [sh("cd a && python3.12 y.py")],
        [sh("cat python")],
    ),
    "another program": (
        "claude",
        [sh("yarn install", missing("yarn"), 127), sh("pnpm install")],
        [sh("pnpm install"), sh("yarn")],
        [sh("cargo build")],
    ),
    "a runner": (
        "claude",
        [sh("pytest -q", missing("pytest"), 127), sh("uv run pytest -q")],
        [sh("uv run pytest tests"), sh("python3 -m pytest")],
        [sh("uv run ruff check"), sh("python3 x.py")],
    ),
    "a module": (
        "claude",
        [sh("python3 -m pytest", "/usr/bin/python3: No module named pytest", 1)],
        [sh("uv run pytest"), sh(".venv/bin/pytest")],
        [sh("python3 x.py")],
    ),
    "a subcommand": ("codex", [sh("git push", REJECTED, 1)], [sh("git -C a push -u origin b")], [sh("git status")]),
    "a misnamed script": (
        "claude",
        [sh("pnpm tests", 'npm error Missing script: "tests"', 1), sh("pnpm test")],
        [sh("pnpm test")],
        [sh("pnpm dev")],
    ),
    "an edit": ("claude", [edit("a.py", fails=True)], [edit("b.md")], [read("a.py")]),
    "a sandbox": ("codex", [sh("go test ./...", GO_CACHE, 1)], [sh("GOCACHE=/tmp/go go test .")], [sh("ls")]),
    "a glob": ("claude", [sh("ls *.md", "zsh:1: no matches found: *.md", 1)], [sh("rg -g '*.md' a")], [sh("ls")]),
    "a timeout": ("claude", [sh("make all", "", 124, seconds=200)], [sh("make all")], [sh("make docs")]),
    "rework": ("claude", [edit("a.py", "x", "y"), edit("a.py", "y", "x")], [edit("src/a.py")], [edit("b.py")]),
    "a search loop": ("claude", [sh("rg coupon", "a")] * 3, [sh("grep -rn cart .")], [sh("ps | grep x")]),
    "a pixel flag": (
        "claude",
        [sh("pixel find-symbol a --max 3", "error: unexpected argument '--max' found", 2), sh("rg a")],
        [sh("pixel symbol b --limit 3")],
        [sh("pixel status"), sh("rg b")],
    ),
    "a correction": ("pi", [sh("ls"), say("That's wrong, keep answers short.")], [sh("cargo build")], []),
}


@pytest.mark.parametrize("case", JOBS)
def test_an_opportunity_is_the_job_in_its_failing_or_recovered_form(lab, case):
    agent, friction, related, unrelated = JOBS[case]
    lab.sessions(2, (say("Go."), *friction), -3, agent)
    [finding] = lab.json("snapshot", day=0)["patterns"]["findings"]
    lab.plan(finding["id"], day=0)
    for step in (*related, *unrelated):
        lab.sessions(1, (say("Go."), step), 3, agent)
    lab.sessions(1, (say("Go."), *friction), 3, agent)
    assert lab.status()["fingerprints"] == [finding["fingerprint"]]
    assert lab.counts() == [(2, 2), (1, len(related) + 1)]


def test_a_sandbox_is_counted_in_its_own_agent_only(lab):
    lab.sessions(2, (sh("go test ./...", GO_CACHE, 1),), -3, "codex")
    lab.sessions(3, (sh("go test ./..."),), 3, "claude")
    lab.plan("go test|open _: operation not permitted")
    assert lab.counts() == [(2, 2), (0, 0)]


def test_a_reworded_correction_counts_and_no_word_of_it_is_stored(lab):
    [first] = lab.sessions(1, (say("Go."), sh("ls"), say("No, the zebrafish invoices belong in billing.")), -3)
    [finding] = lab.json("snapshot", day=0)["patterns"]["findings"]
    lab.plan(finding["fingerprint"], day=0)
    first.unlink()
    lab.sessions(1, (say("Go."), sh("ls"), say("I told you, zebrafish invoices live under billing.")), 3)
    lab.sessions(1, (say("Go."), sh("ls"), say("No, paint the button green.")), 3)
    lab.call("tally")
    assert lab.counts() == [(1, 1), (1, 2)]
    assert b"zebrafish" not in lab.stored()["fix.json"]


def test_a_job_can_be_named(lab):
    lab.sessions(2, FAILS, -3)
    lab.sessions(3, (sh("uv run x.py"),), 3)
    lab.plan(PYTHON, "--job", "uv *")
    assert lab.counts()[1] == (0, 3)


def test_a_baseline_that_ends_in_a_spike_says_so(lab):
    lab.sessions(10, WORKS, -20)
    lab.sessions(6, FAILS, -2)
    assert "spike (6 of 6 sessions in its last week, 0 of 10 earlier)" in lab.plan()[0]


def test_the_retro_leads_with_what_is_due_and_marks_what_is_covered(lab):
    lab.sessions(8, FAILS, -3)
    lab.plan(day=0)
    lab.sessions(2, FAILS, 3)
    lab.sessions(2, (sh("git push", REJECTED, 1),), 3)
    stored = lab.stored()
    report = run_json("retro.py", "7d", *lab.flags(8))
    covered, other = sorted(report["findings"], key=lambda finding: finding["fingerprint"] != PYTHON)
    assert [item["line"] for item in report["experiments"]] == [lab.status(day=8)["line"]]
    assert covered["experiment"]["slug"] == "fix" and "pending experiment fix" in covered["proposal"]
    assert not other.get("experiment")
    assert lab.stored() == stored

    lab.call("tally", day=8)
    assert [lab.status(day=day)["due"] for day in (6, 9, 30)] == [False, False, True]
    lab.sessions(1, WORKS, 20)
    assert run_json("retro.py", "--agent", "pi", *lab.flags(30))["experiments"] == [lab.status(day=30)]


@pytest.mark.parametrize(
    ("family", "fingerprint", "command", "job"),
    [
        (Family.HOOK_CRASH, "hook lint.sh|not found", "./lint.sh", "any prompt"),
        (Family.ALWAYS_RED, "check|a.go: undefined", "cd src && go vet ./...", "go vet"),
        (Family.MANGLED_SCRIPT, "inline script|SyntaxError", "python -c 'a'", "python *"),
    ],
)
def test_a_finding_whose_fingerprint_names_no_command_still_has_a_job(family, fingerprint, command, job):
    item = Occurrence(
        Signal.FAILURE, family, fingerprint, fingerprint, command.split()[0], command, "", 0, "/work/shop"
    )
    assert jobs.of_friction([item]) == {job}


def test_one_later_failure_counts_for_a_cause_that_took_several_sessions_to_confirm(lab):
    missing = (say("Go."), sh("cat docs/setup.md", "cat: docs/setup.md: No such file or directory", 1))
    for day in (-9, -6, -3):
        lab.sessions(1, missing, day)
    [finding] = lab.json("snapshot", day=0)["patterns"]["findings"]
    lab.plan(finding["id"], day=0)
    lab.sessions(1, missing, 3)
    lab.sessions(1, (say("Go."), sh("cat other.md", "cat: other.md: No such file or directory", 1)), 4)
    assert "docs/setup.md" in finding["fingerprint"] and lab.counts() == [(3, 3), (1, 2)]


def test_an_experiment_on_a_slow_command_is_still_counted(lab):
    slow, quick = (say("Go."), sh("make all", seconds=90)), (say("Go."), sh("make all"))
    lab.sessions(2, slow, -3)
    assert lab.plan("make all|blocks for over a minute", day=0)[1] == ""
    lab.sessions(1, slow, 3)
    lab.sessions(2, quick, 3)
    assert lab.counts() == [(2, 2), (1, 3)]

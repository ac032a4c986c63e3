"""The retro's `time` section: prompts, allow rules and slow commands."""

import json
from types import SimpleNamespace

import pytest
from builders import rewrite, sh, write
from support import run_json

from lib.jsonl import Damage
from pixel_retro.friction import allow
from pixel_retro.friction.waiting import timings_of, waits
from pixel_retro.report.retro.waits import section
from pixel_retro.setup.hosts import LOADERS
from pixel_retro.transcripts.events import Call, Fault, LogFile, Transcript
from pixel_retro.transcripts.scan import Scan


def ran(command, seconds=1.0, **more):
    return {"command": command, "seconds": seconds, **more}


def approved(command, waited=60.0, **more):
    return ran(command, waited=waited, approval="approved", **more)


def refused(command, family="refused_by_user"):
    asked = {"approval": "refused", "waited": 30.0} if family == "refused_by_user" else {}
    return ran(command, 0.0, outcome="denied", faults=(Fault(command, "no", family),), **asked)


def transcript(agent, calls):
    """Calls follow each other, unless one gives its own time."""
    made, clock = Transcript(LogFile(agent, "", "id"), Damage(""), "id", repo="/shop"), 0.0
    for turn, given in enumerate(calls, 1):
        usual = {"time": clock, "id": "c", "tool": "Bash", "action": "shell", "cwd": "/shop", "repo": "/shop"}
        call = Call(turn, **{**usual, "outcome": "ok", **given})
        clock = call.ended = call.time + call.waited + (call.seconds or 0)
        made.calls.append(call)
    return made


def time_of(*calls, agent="claude", others=(), everything=True):
    timings = map(timings_of, [transcript(agent, calls), *others])
    return section(waits(timings, Scan(SimpleNamespace(), [])), everything)


def rules(*calls, **more):
    return {row["rule"]: row["spared"] for row in time_of(*calls, **more)["approvals"] if row["rule"]}


def test_a_wait_is_not_run_time_and_counts_ten_minutes_at_most():
    time = time_of(approved("git push", 120), approved("git push", 18 * 3600), refused("git push"))
    [row] = time["approvals"]
    assert (row["command"], row["count"], row["refused"], row["minutes"]) == ("git push", 3, 1, 12.5)
    assert row["refs"] == ["claude:id #2", "claude:id #1", "claude:id #3"]
    assert time["slow_commands"] == []


def test_prompts_and_runs_that_overlap_count_once():
    time = time_of(*[approved("npm ci", 120, time=0.0)] * 3, *[ran("make", 60, time=500.0)] * 3)
    assert (time["approval_count"], time["approval_minutes"], time["slow_minutes"]) == (3, 2, 1)


def test_what_the_host_cannot_tell_apart_is_said_and_claimed_as_neither():
    unsure = ran("go test", 90, exact=False, approval="unknown")
    time = time_of(*[unsure] * 3, *[approved("npm ci", 0, seconds=None, exact=False)] * 3)
    assert [(row["command"], row["count"], row["minutes"]) for row in time["approvals"]] == [("npm ci", 3, None)]
    assert (time["slow_commands"], time["unclear_calls"], len(time["notes"])) == ([], 3, 2)


@pytest.mark.parametrize(
    ("commands", "rule"),
    [
        (["go test ./..."] * 3, "Bash(go test ./...)"),
        (["go test ./...", "cd api && go test -run X . 2>&1 | tail -5", "go test ./a"], "Bash(go test *)"),
        (["gh pr view 7"] * 3, "Bash(gh pr view *)"),
        (["npm run test:unit"] * 3, "Bash(npm run test:unit)"),
        (["ruff check src"] * 3, "Bash(ruff check src)"),
        (["python3 -m pytest a", "python3 -m pytest b", "python3 -m pytest"], "Bash(python3 -m pytest *)"),
    ],
)
def test_the_narrowest_rule_that_spares_the_prompts(commands, rule):
    assert rules(*map(approved, commands)) == {rule: 3}
    assert allow.is_safe(rule, LOADERS["claude"].allow_rules)


@pytest.mark.parametrize(
    "command",
    [
        *("git push", "rm -rf build", "npm publish", "gh pr merge 1", "gh api repos/a/b", "curl example.com"),
        *("npx jest", "python3 -c 1", "go run .", "xargs ls", "find . -delete", "docker exec a ls", "unheard-of test"),
        *("make test deploy", "make deploy", "npm run test:deploy", "mise run lint-fix", "ruff check --fix"),
        *("go build -o /usr/bin/a", "mypy ../other", "mypy /etc", "gofmt -l -w .", "./pytest", "mypy 'a), Bash(b'"),
        *("sudo go test", "A=1 go test", "go test > ~/out", "go test $(cat a)", "go test `a`", "sh -c 'go test'"),
        *("go test && git push", "git push; gh pr view", "gh pr view | sh"),
    ],
)
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_only_a_plain_read_or_check_gets_a_rule(command, agent):
    [row] = time_of(*[approved(command)] * 5, agent=agent)["approvals"]
    assert (row["count"], row["rule"], row["spared"]) == (5, None, 0)


@pytest.mark.parametrize("family", ["refused_by_user", "refused_by_rule", "refused_by_hook"])
@pytest.mark.parametrize("line", ["go test ./e2e", "go test && git commit"])
def test_one_refusal_anywhere_stops_a_rule(family, line):
    assert rules(*[approved("go test")] * 5, others=[transcript("codex", [refused(line, family)])]) == {}


def test_only_prompts_that_the_rule_would_have_spared_are_counted():
    others = [*map(approved, ("rm a && go test", "A=1 go test", "cd a && git log && go test", "go test; echo ${A}"))]
    others += [approved("go test", tool="PowerShell"), approved("go test", repo="/other")]
    assert rules(*[approved("go test")] * 2, *others) == {}
    assert rules(*[approved("go test")] * 3, *others) == {"Bash(go test)": 3}


def test_no_rule_for_what_already_ran_unasked():
    assert rules(ran("go test ./a"), *[approved("go test")] * 3) == {}
    assert rules(*[approved("go test")] * 3, ran("go test ./a")) == {"Bash(go test)": 3}
    [row] = time_of(*[approved("cd /other && grep a b")] * 3)["approvals"]
    assert row["rule"] is None and "already reads without asking" in row["note"]


def test_a_rule_that_leaves_the_sandbox_runs_none_of_the_projects_code():
    calls = [*map(approved, ["go test", "make lint", "gh run view 1"] * 3), approved("gh run view 1 2>&1")]
    assert rules(*calls, agent="codex") == {'prefix_rule(pattern=["gh", "run", "view"], decision="allow")': 3}
    assert rules(*calls, agent="pi") == {}


@pytest.mark.parametrize(
    ("agent", "rule", "safe"),
    [
        ("codex", 'prefix_rule(pattern=["gh", "pr", "view"], decision="allow")', True),
        ("codex", 'prefix_rule(pattern=["gh", "pr"], decision="allow")', False),
        ("codex", 'prefix_rule(pattern=["go", "test"], decision="allow")', False),
        *(("claude", rule, False) for rule in ("Bash", "Bash(*)", "Bash(go *)", "Bash(make test *)", "Bash(go test*)")),
    ],
)
def test_a_rules_text_is_judged_as_a_draft_would_be(agent, rule, safe):
    assert allow.is_safe(rule, LOADERS[agent].allow_rules) is safe


def test_a_slow_line_is_put_down_to_what_is_also_slow_alone():
    lines = ["cargo test", "cargo fmt && cargo test | tail", "cargo test; git status", *["a && b"] * 3, "c", "c"]
    found = time_of(*(ran(line, 60) for line in lines))["slow_commands"]
    assert [(row["command"], row["count"], row["minutes"]) for row in found] == [("a + b", 3, 3), ("cargo test", 3, 3)]


@pytest.mark.parametrize(
    "call",
    [
        ran("make", 29),
        ran("make", 90, background=True),
        ran("make", 90, outcome="timeout"),
        ran("git commit", 90, outcome="failed"),
        ran("gh run watch 1", 90),
        ran("sleep 80; make", 90),
        ran("", 90, action="agent", tool="Task"),
    ],
)
def test_what_is_not_a_slow_command(call):
    assert time_of(*[call] * 5)["slow_commands"] == []


def test_a_red_test_run_is_slow_all_the_same():
    assert time_of(*[ran("go test", 60, outcome="failed")] * 3)["slow_minutes"] == 3


def test_the_short_form_keeps_every_rule_and_the_totals():
    calls = [*(approved(f"tool{n}", 600) for n in range(7)), *[approved("go test", 6)] * 4]
    time, short = time_of(*calls), time_of(*calls, everything=False)
    assert [row["command"] for row in short["approvals"]][4:] == ["tool4", "go test"]
    assert (short["omitted"]["approvals"], short["approval_count"]) == (2, 11)
    assert [len(one["approvals"][-1]["refs"]) for one in (short, time)] == [3, 4]


def test_the_retro_tells_an_approved_push_from_a_slow_test(tmp_path):
    def held_for_approval(records):
        """Codex reports a run's own time, so the rest of the delay before its output is the wait."""
        return [json.loads(json.dumps(record).replace("Wall time: 123.", "Wall time: 3.")) for record in records]

    asked = [sh(command, seconds=123, escalated=True) for command in ("git push", "gh pr view 1")]
    rewrite(write(tmp_path, "codex", *asked * 3, *[sh("go test ./...", seconds=60)] * 3), held_for_approval)
    time = run_json("retro.py", "all", "--home", tmp_path)["time"]
    assert [(row["command"], row["count"], row["minutes"], row["spared"]) for row in time["approvals"]] == [
        ("gh pr view", 3, 6, 3),
        ("git push", 3, 6, 0),
    ]
    assert [(row["command"], row["minutes"]) for row in time["slow_commands"]] == [("go test", 3)]

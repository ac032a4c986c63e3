"""Prices, hooks and loops, on transcripts built in memory."""

import pytest

from lib.jsonl import Damage
from pixel_retro.friction import detect as detectors
from pixel_retro.friction import rank, waiting
from pixel_retro.report.retro import titles
from pixel_retro.transcripts.calls import outcome
from pixel_retro.transcripts.events import Call, HookRun, Human, LogFile, Transcript
from pixel_retro.transcripts.scan import Scan

MISSING = "bash: python: command not found"


def call(at, command, error="", seconds=1.0, waited=0.0, action="shell", **more):
    typed = {"command" if action == "shell" else "target": command}
    made = Call(int(at), at, f"call{at}", "Bash" if action == "shell" else action, action, "/kiln", **typed, **more)
    made.repo, made.seconds, made.waited, made.ended = "/kiln", seconds, waited, at + waited + seconds
    outcome.settle(made, error, bool(error), int(bool(error)))
    return made


def findings(calls, sessions=2, **events):
    found = []
    for name in "abc"[:sessions]:
        file = LogFile("claude", name, name)
        found += detectors.detect(Transcript(file, Damage(name), name, repo="/kiln", calls=calls, **events))[0]
    return [finding for finding in rank.findings_of(found) if not finding.reason]


def lost(finding):
    return sum(item.lost_seconds for item in finding.occurrences)


def test_a_failure_costs_the_calls_up_to_its_recovery():
    calls = [
        call(110, "python a.py", MISSING, tokens=100, cached_tokens=7000),
        call(115, "which python", tokens=30, cached_tokens=8000),
        call(120, "python3 a.py", tokens=999, cached_tokens=999),
    ]
    [finding] = findings(calls, humans=[Human(100, 100.0, "Go.")])
    assert (lost(finding), finding.minutes, finding.tokens, finding.cached_tokens) == (2 * 16, 0.5, 260, 30000)
    assert finding.example.then == "$ python3 a.py"


def test_an_earlier_output_that_the_request_read_is_no_cost_of_the_failure():
    calls = [
        call(10, "cat big.log"),
        call(20, "python a.py", MISSING, tokens=90_000),
        call(30, "python3 a.py", tokens=200),
    ]
    assert findings(calls, sessions=1)[0].tokens == 1200


@pytest.mark.parametrize(
    "wanted",
    [
        [call(20, "make test", seconds=60, tokens=500)],
        [call(20, "b.md", action="edit", tokens=500), call(25, "ls", tokens=500)],
    ],
)
def test_work_that_was_wanted_before_the_recovery_is_no_cost(wanted):
    [finding] = findings([call(10, "python a.py", MISSING, tokens=100), *wanted, call(90, "python3 a.py")], sessions=1)
    assert finding.recovery and (lost(finding), finding.tokens) == (1, 100)


@pytest.mark.parametrize(("next_call", "stepped_in"), [("sed -i s/a/b/ c.js; node c.js", False), ("ls", True)])
def test_nobody_stepped_in_if_the_program_had_run_well_again(next_call, stepped_in):
    calls = [call(10, "node c.js", "Error: ENOENT: no such file or directory, open 'a'"), call(20, next_call)]
    [finding] = findings(calls, sessions=1, humans=[Human(30, 30.0, "Another thing.")])
    assert finding.example.stepped_in == stepped_in


def test_tokens_are_unknown_where_the_host_kept_none():
    [finding] = findings([call(10, "python a.py", MISSING)])
    assert (finding.tokens, finding.cached_tokens) == (None, None)


@pytest.mark.parametrize(
    ("calls", "seconds"),
    [
        ([call(10, "python a.py", MISSING, seconds=3, waited=900)], 3),
        ([call(10, "python a.py", MISSING, seconds=900, exact=False)], 2),
        ([call(10, "ls"), call(9000, "python a.py", MISSING)], 1),
        ([call(10, "python a.py", MISSING, seconds=20), call(11, "jq .", "bash: jq: command not found", 25)], 26),
    ],
)
def test_waits_never_count_and_no_second_counts_twice(calls, seconds):
    assert sum(map(lost, findings(calls, sessions=1))) == seconds


def test_a_call_with_two_causes_is_paid_for_once():
    both = call(10, "kiln sync", "mkdir: /x: Permission denied\nlookup forge: no such host", tokens=50)
    assert sorted(finding.tokens for finding in findings([both], sessions=1)) == [0, 50]


def test_what_came_next_is_masked():
    calls = [call(10, "python a.py", MISSING), call(20, "git commit -m 'Acme invoice' && deploy --token s3cr3t-value")]
    then = findings(calls)[0].example.then
    assert then.startswith("$ git commit") and "Acme" not in then and "s3cr3t" not in then


def hook(at, seconds=0.1, error="", **more):
    return HookRun(at, float(at), "PreToolUse", 'bash "$ROOT/hooks/remind.sh"', seconds, error, **more)


VARIOUS = [call(10 * n, f"{program} x") for n, program in enumerate("ls rg make jq cat wc".split(), 1)]
COMMITS = [call(10 * n, f"{program} x && git commit") for n, program in enumerate("ls rg make jq cat wc".split(), 1)]


@pytest.mark.parametrize(
    ("calls", "hooks", "told", "count"),
    [
        ([], [hook(1, error="remind.sh: line 3: jq: command not found")], "crashes: ", 2),
        ([], [hook(1, error="remind.sh: line 3: X: unbound variable", blocked=True)], "crashes: ", 2),
        ([], [hook(1, 14.0), hook(2, 0.3), hook(3, 31.0)], "is slow", 4),
        (VARIOUS, [hook(one.turn, said="Update the notes.", call=one.id) for one in VARIOUS], "unrelated", 12),
        (COMMITS, [hook(one.turn, said="Update the notes.", call=one.id) for one in COMMITS], None, 0),
        (VARIOUS, [hook(one.turn, call=one.id) for one in VARIOUS], None, 0),
        ([], [hook(1, error="Two files need formatting.", blocked=True)], None, 0),
    ],
)
def test_a_hook_at_fault(calls, hooks, told, count):
    leading = [one for one in findings(calls, hooks=hooks) if one.leads]
    assert [len(finding.occurrences) for finding in leading] == [count] * bool(told)
    assert all("`remind.sh`" in (title := titles.title(one)) and told in title for one in leading)


@pytest.mark.parametrize(
    ("line", "reason"),
    [("blocked by a hook: No pip here; use uv.", "states_remedy"), ("blocked by a hook: Forbidden.", "")],
)
def test_a_guard_that_states_its_remedy_does_not_lead(line, reason):
    blocked = call(10, "pip install glaze")
    outcome.stop(blocked, "denied", "refused_by_hook", line)
    assert [finding.set_aside for finding in findings([blocked])] == [reason]


@pytest.mark.parametrize(("refused", "reason"), [({}, ""), ({"action": "edit"}, "reviewing")])
def test_refusing_an_edit_is_review_and_refusing_one_command_is_not(refused, reason):
    made = call(10, "terraform destroy", **refused)
    outcome.stop(made, "denied", "refused_by_user", "refused by the user")
    assert [finding.set_aside for finding in findings([made])] == [reason]


def test_an_outage_blames_no_command():
    calls = [call(10, "npm test"), call(20, "git status")]
    for made in calls:
        outcome.stop(made, "failed", "outage", "the classifier is unavailable")
    assert [(finding.set_aside, len(finding.occurrences)) for finding in findings(calls)] == [("outage", 4)]


@pytest.mark.parametrize(
    ("typed", "action", "places", "is_loop"),
    [
        ("heat", "search", ["a", "b", "c"], False),
        ("heat", "search", ["a *.py", "a *.go", "a *.md"], False),
        ("heat", "search", ["a", "a", "a"], True),
        ("big.sql", "read", ["", "2001", "4001"], False),
        ("big.sql", "read", ["2001", "2001", "2001"], True),
        ("rg -n heat {}", "shell", ["a", "b", "c"], False),
        ("rg heat -g {}", "shell", ["*.py", "*.go", "*.md"], False),
        ("grep -r heat . --include={}", "shell", ["*.py", "*.go", "*.md"], False),
        ("cd {} && git grep heat", "shell", ["a", "b", "c"], False),
        ("rg heat | sed -n {}p", "shell", ["1,50", "51,100", "101,150"], False),
        ("rg -n heat {}", "shell", ["a", "./a", "a/"], True),
        ("sed -n {}p big.sql", "shell", ["1,50", "51,100", "101,150"], False),
    ],
)
def test_a_loop_looks_at_the_same_place(typed, action, places, is_loop):
    calls = [
        call(10 * n, typed.format(place), action=action, where="" if action == "shell" else place)
        for n, place in enumerate(places, 1)
    ]
    assert [finding.example.signal for finding in findings(calls)] == ["retry_loop"] * is_loop


def test_failures_that_ran_side_by_side_share_their_seconds():
    [finding] = findings([call(at, "python a.py", MISSING, seconds=60, exact=True) for at in (100, 110)], sessions=1)
    assert finding.seconds == 70


def test_one_long_wait_that_may_have_been_an_approval_counts_as_the_usual_run():
    calls = [call(1000 * at, "python a.py", MISSING, seconds=long, exact=False) for at, long in enumerate((2, 3, 900))]
    [finding] = findings(calls, sessions=1)
    assert [item.seconds for item in finding.occurrences] == [2, 3, 3]


@pytest.mark.parametrize(("branch", "recurs"), [("main", True), ("fix-cart", False)])
def test_two_sessions_of_one_day_are_one_task_only_on_a_topic_branch(branch, recurs):
    [finding] = findings([call(100, "python a.py", MISSING)], branch=branch)
    assert finding.recurs == recurs


def waited_for(minutes, answer="approved", others=()):
    calls = [call(1000 * at, "make ship", waited=60 * minutes, approval=answer, exact=True) for at in (1, 2)]
    transcripts = [Transcript(LogFile("claude", name, name), Damage(name), name, calls=calls) for name in "ab"]
    timings, scanned = list(map(waiting.timings_of, transcripts)), Scan(None, [])
    return waiting.finding_of(timings, waiting.waits(timings, scanned).approvals, scanned, others)


def test_approvals_are_a_finding_only_if_they_were_given_and_took_longer_than_the_others():
    slow = findings([call(100, "python a.py", MISSING, seconds=600, exact=True)])
    assert waited_for(3).minutes == 12
    assert [waited_for(3, "refused"), waited_for(1), waited_for(3, others=slow)] == [None] * 3


@pytest.mark.parametrize("line", ['python3 -c "x"', 'python3 -c "x"; make build; rm out'])
def test_an_inline_script_that_does_not_parse_counts_wherever_it_stands_in_its_line(line):
    error = '  File "<string>", line 1\nIndentationError: unexpected indent'
    [finding] = findings([call(10, line, error)], sessions=3)
    assert finding.fingerprints == ["inline script|IndentationError: unexpected indent"]
    assert "`python3`" in titles.title(finding)

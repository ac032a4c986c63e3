"""What leads, what is set aside and why, and what each finding is called."""

import re

import pytest
from builders import NOT_FOUND, START, edit, read, reply, say, sh, write

from lib.window import DAY, Window
from pixel_retro.friction import collect
from pixel_retro.report.retro import titles
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.scope import Scope

RED = "FAILED tests/test_kiln.py::test_heat - assert 900 == 1000"
QUIET = [sh("ls")]


@pytest.fixture
def found(tmp_path):
    """Analyse sessions that are `apart` seconds apart, and return the findings that are not dropped."""

    def analyse(*sessions, agent="claude", cwd="/work/kiln", apart=5000, tool=""):
        for number, steps in enumerate(sessions):
            write(tmp_path, agent, say("Go."), *steps, start=START + apart * number, cwd=cwd)
        folders = [(name, folder) for name in ("claude", "codex") for folder in HOSTS[name].folders(str(tmp_path), {})]
        scope = Scope(Window(), START + 400 * DAY, tuple(folders), ("claude", "codex"), homes=(str(tmp_path),), jobs=1)
        return [finding for finding in collect.analyse(scope, tool).findings if not finding.reason]

    return analyse


def leading(findings):
    return [finding for finding in findings if finding.leads]


def title(finding):
    return titles.title(finding)


def gone(path, program="cat"):
    return sh(f"{program} {path}", f"{program}: {path}: No such file or directory", 1)


ROUTINE = [
    ("varied", lambda n: [gone(f"notes/{n}.md"), read(f"src/{n}.py", fails=True)]),
    ("varied", lambda n: [sh(f"kiln fire pot_{n}", f"error: the shelf has nothing called 'pot_{n}' on it", 1)]),
    ("slip", lambda n: [edit("a.py", fails=True), read("a.py"), edit("a.py")]),
    ("ordinary_work", lambda n: [sh("git rebase main", "CONFLICT (content): Merge conflict in a.py", 1)]),
    ("ordinary_work", lambda n: [sh("pytest", f"FAILED t.py::test_{n} - assert 0", 1)]),
    ("ordinary_work", lambda n: [sh("make check", "Found 3 errors in the tree", 1)]),
    ("noticed", lambda n: [step for old in "abc" for step in (sh("pytest | tail", RED), edit("a.py", old, old * 2))]),
    ("ordinary_work", lambda n: [sh("git pull", "error: cannot pull: You have unstaged changes.", 128)]),
    ("varied", lambda n: [sh(f"kiln show {n}")] * 3),
    ("status", lambda n: [sh("./ready.sh", "Shelves checked", 1)]),
    ("status", lambda n: [sh("./ready.sh", "", 3)]),
    ("outage", lambda n: [sh("gh pr list", "error: HTTP 502: Bad Gateway", 1)]),
    ("outage", lambda n: [sh("git fetch", "ssh: Could not resolve hostname forge.example", 128)]),
]  # fmt: skip


@pytest.mark.parametrize(("reason", "steps"), ROUTINE)
def test_routine_never_leads_however_often_it_happens(found, reason, steps):
    findings = found(*(steps(name) for name in ("ash", "bone", "clay", "dust")))
    assert {(finding.set_aside, finding.confidence) for finding in findings} == {(reason, "low")}
    assert leading(findings) == []


@pytest.mark.parametrize(
    ("steps", "named"),
    [
        (lambda n: [sh(f"kiln fire {n}", "error: KILN_HOME must point at a folder", 1)], "KILN_HOME must point"),
        (lambda n: [sh(f"kiln fire {n} --hot", "kiln: unknown option '--hot'", 2), sh(f"kiln fire {n}")], "'--hot'"),
        (lambda n: [sh("kiln log", f"error: batch {len(n)}7 is not finished yet", 1)], "is not finished yet"),
        (lambda n: [sh(f"git push origin {n}", f"! [rejected] {n} -> {n} (fetch first)", 1), sh("git pull"), sh(f"git push origin {n}")], "(fetch first)"),
        (lambda n: [sh("git commit -m x", "error: gpg failed to sign the data", 128)], "signs with is locked"),
        (lambda n: [sh(f"date > {n}.txt; wc {n}.txt", f"zsh:1: file exists: {n}.txt\n1")], "overwriting files"),
        (lambda n: [gone("conf/glaze.toml"), sh("ls")], "`conf/glaze.toml`"),
        (lambda n: [sh(f"cat app/{n}.py"), sh(f"cd app && cat app/{n}.py", f"cat: app/{n}.py: No such file or directory", 1)], "wrong folder"),
        (lambda n: [sh("cargo build", "error: could not find `Cargo.toml` in `/work/kiln`", 101)], "wrong folder"),
        (lambda n: [sh(f"python3 -c 'print({n})'", "SyntaxError: unterminated string literal", 1)], "failing to parse"),
        (lambda n: [sh("go vet ./... | tail", f"old/oven.go:{len(n)}:2: unreachable code"), edit(f"{n}.go")], "oven.go: unreachable"),
        (lambda n: [sh("pytest", RED, 1), sh("pytest"), edit(f"{n}.py")], "test_heat"),
        (lambda n: [sh("pytest | tail -1 && git commit -m x", RED)], "as if it had passed"),
        (lambda n: [sh("pytest | tail -1", RED), reply("Everything passes.")], "as if it had passed"),
        (lambda n: [sh("bash ~/.claude/skills/fire/go.sh", "", 1)], "go.sh"),
    ],
)  # fmt: skip
def test_the_same_specific_trouble_in_several_sessions_leads(found, steps, named):
    [finding] = leading(found(*map(steps, ("ash", "bone", "grog2"))))
    assert (len(finding.occurrences), len(finding.sessions), finding.confidence) == (3, 3, "high")
    assert named in title(finding)
    assert not re.search(r"(?<!\w)_(?!\w)", title(finding))


@pytest.mark.parametrize(
    "steps",
    [
        [sh("pytest", RED, 1), edit("kiln.py"), sh("pytest")],
        [sh("pytest", RED, 1), edit("kiln.py")],
        [sh("go build", "oven.go:3:2: undefined: heat", 1), edit("oven.go")],
        [sh("pytest | tail -1", RED), reply("Nine pass, but one fails."), say("Mend it."), edit("kiln.py")],
        [sh("rg heat src lib docs", "rg: docs: No such file or directory (os error 2)", 2)],
    ],
)
def test_the_same_red_result_is_no_cause_while_the_agent_works_on_it(found, steps):
    assert [one for one in leading(found(steps, steps, steps)) if one.example.signal != "repeated"] == []


def test_one_missing_folder_is_told_from_the_guesses_around_it(found):
    sessions = [[gone("ovens", "du"), read(f"ovens/{n}.py", fails=True), gone(f"{n}.txt")] for n in "abc"]
    folder, guesses = found(*sessions)
    assert (folder.example.subject, len(folder.occurrences), folder.set_aside) == ("ovens", 6, "")
    assert (len(guesses.occurrences), guesses.set_aside) == (3, "varied")
    assert set(folder.fingerprints).isdisjoint(guesses.fingerprints)


def test_git_bash_paths_given_to_windows_programs_are_one_cause(found):
    steps = [[sh("node a.js", f"Error: ENOENT: no such file or directory, open 'E:\\tmp\\{n}'", 1)] for n in "abc"]
    assert [one.example.family for one in found(*steps, cwd="E:\\kiln")] == ["git_bash_path"]


def test_a_burst_in_one_task_leads_only_for_its_tool(found):
    [burst] = found([sh(f"python {n}.py", NOT_FOUND, 127) for n in range(9)])
    assert burst.set_aside == "one_task"
    [burst] = found([sh("kiln fire", "error: the door is open wide", 1)] * 2, tool="kiln")
    assert (burst.set_aside, burst.confidence) == ("", "low")


def test_two_sessions_of_many_are_chance_unless_the_person_stepped_in(found):
    failure = sh("kiln fire", "error: the door is open wide", 1)
    other = sh("glaze mix", "error: the bucket is empty again", 1)
    helped = [failure, reply("I am stuck."), say("I closed it."), sh("kiln fire")]
    findings = found(helped, helped, *[[other, *QUIET * 3]] * 2, *[QUIET] * 20)
    assert [(one.example.tool, one.set_aside) for one in findings] == [("kiln", ""), ("glaze", "rare")]


@pytest.mark.parametrize(("later", "apart", "reason"), [(6, 5 * DAY, "stopped"), (6, 3600, ""), (1, 30 * DAY, "")])
def test_it_has_stopped_once_enough_later_sessions_missed_it(found, later, apart, reason):
    [finding] = found(*[[sh("python x", NOT_FOUND, 127)]] * 3, *[QUIET] * later, apart=apart)
    assert finding.set_aside == reason


@pytest.mark.parametrize(("others", "reason"), [(3, ""), (4, "one_task")])
def test_one_timeout_leads_only_among_few_sessions(found, others, reason):
    [finding] = found([sh("timeout 60 make fire", "", 124, seconds=60)], *[QUIET] * others)
    assert finding.set_aside == reason


def test_a_failure_with_its_exit_code_lost_joins_those_that_kept_it(found):
    said = "batch 41 is still in the kiln; come back when it is cold"
    plain, piped = sh("kiln log 41", said, 1), sh("kiln log 41 2>&1 | tail", said)
    assert found([piped], [piped]) == []
    [finding] = found([piped], [piped], [plain])
    assert (len(finding.occurrences), len(finding.fingerprints)) == (3, 1)


def test_what_one_runner_provides_is_one_finding(found):
    def lacking(module):
        return [sh("python3 a.py", f"ModuleNotFoundError: No module named '{module}'", 1), sh("uv run python3 a.py")]

    [finding] = found(lacking("glaze"), lacking("slip"))
    assert "`glaze`, `slip`" in title(finding)


def test_a_sandbox_is_one_finding_for_writes_and_network(found):
    steps = [
        sh("uv sync", "error: /c/uv: Operation not permitted", 2),
        sh("gh pr list", "lookup forge: no such host", 1),
    ]
    [finding] = found(steps, steps, agent="codex")
    assert (len(finding.occurrences), "network" in title(finding)) == (4, True)


def test_no_two_findings_share_a_title(found):
    steps = [sh("kiln fire", f"error: {'the kiln is far too cold to ' * 5}{verb}", 1) for verb in ("bake", "dry")]
    names = list(titles.titles_of(found(steps, steps)).values())
    assert len(set(names)) == len(names) == 2

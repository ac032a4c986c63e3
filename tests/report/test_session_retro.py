"""`retro.py --session`: which session, its moments, and what earlier sessions saw."""

import json
import shutil

import pytest
from builders import AGENTS, NOT_FOUND, START, edit, reply, say, sh, write
from support import CANARIES, RECORDINGS, ROOT, run, run_json

import retro

ONE, TWO, THREE = (f"{digit * 8}-0000-4000-8000-000000000000" for digit in "123")
PYTHON = (sh("python x.py", NOT_FOUND, 127), sh("python3 x.py"))


@pytest.fixture
def review(capsys):
    def document(name, home, *more):
        assert retro.main(["--session", name, "--home", str(home), "--json", *more]) == 0
        return json.loads(capsys.readouterr().out)

    return document


@pytest.mark.parametrize("agent", AGENTS)
def test_a_clean_session_warrants_no_change(tmp_path, agent):
    red = sh("pytest", "FAILED tests/test_a.py::test_b - assert 1 == 2", 1)
    steps = (say("Fix it."), sh("rg nothing", code=1), red, edit("/work/shop/a.py"), sh("pytest"), reply())
    write(tmp_path, agent, *steps, session=ONE)
    write(tmp_path, agent, *PYTHON, start=START - 999)
    assert run("retro.py", "--session", ONE, "--home", tmp_path).stdout.endswith("no setup change warranted.\n")


def test_a_session_that_was_not_read_whole_is_not_called_clean(tmp_path):
    file = write(tmp_path, "claude", say("Go."), sh("ls"), session=ONE)
    file.write_text('{"type": "user", cut\n' + file.read_text())
    done = run("retro.py", "--session", ONE, "--home", tmp_path)
    assert "could not be read" in done.stdout and "warranted" not in done.stdout and f"{ONE}.jsonl:1" in done.stderr


@pytest.mark.parametrize("agent", AGENTS)
def test_moments_are_in_order_and_only_earlier_sessions_count_as_earlier(tmp_path, review, agent):
    write(tmp_path, "codex", *PYTHON, *PYTHON, start=START - 40 * 86400, session=ONE)
    write(tmp_path, agent, say("Run it."), *PYTHON, say("No, use the other file."), say("Thanks."), session=TWO)
    write(tmp_path, "claude", *PYTHON, start=START + 999, session=THREE)
    report = review("2222", tmp_path)
    assert {"window", "coverage", "warnings", "findings", "also_seen", "dropped"} <= set(report)
    assert [(m["type"], m.get("text"), m.get("seen_earlier")) for m in report["moments"]] == [
        ("human", "Run it.", None),
        ("friction", None, True),
        ("human", "No, use the other file.", False),
        ("human", "Thanks.", None),
    ]
    python = report["findings"][0]
    assert (python["occurrences"], python["earlier"]["occurrences"], python["earlier"]["sessions"]) == (1, 2, 1)
    assert python["refs"] == [report["moments"][1]["ref"]] and python["earlier"]["refs"][0].startswith("codex:1111")
    assert report["verdict"] is None and report["coverage"][agent]["calls"] == 2
    narrow = review("2222", tmp_path, "2026-03-01..")
    assert narrow["moments"][1]["seen_earlier"] is False and narrow["session"]["earlier_sessions"] == 0


def test_copied_history_is_neither_this_sessions_nor_seen_earlier(tmp_path, review):
    origin = write(tmp_path, "claude", say("Go."), *PYTHON, session=ONE)
    fork = write(tmp_path, "claude", say("And now?"), sh("ls"), start=START + 999, session=TWO)
    fork.write_text(origin.read_text().replace(ONE, TWO) + fork.read_text())
    [finding] = review(ONE, tmp_path)["findings"]
    assert (finding["occurrences"], finding["seen_earlier"]) == (1, False)
    forked = review(TWO, tmp_path)
    assert forked["findings"] == [] and forked["session"]["copied_lines"] > 0
    assert [moment["text"] for moment in forked["moments"]] == ["And now?"]


def test_a_fix_that_only_earlier_sessions_found_is_given_with_the_instruction_files(tmp_path, review):
    write(tmp_path, "codex", *PYTHON, start=START - 999)
    write(tmp_path, "codex", *PYTHON, start=START - 1999)
    write(tmp_path, "codex", PYTHON[0], session=TWO)
    assert review(TWO, tmp_path)["findings"][0]["rule"] == "Use `python3`, not `python`."
    (tmp_path / ".codex" / "AGENTS.md").write_text("Always use python3.\n")
    report = review(TWO, tmp_path)
    assert [file["words"] for file in report["instructions"]["files"]] == [3]


@pytest.mark.parametrize("name", ["claude", "codex-pi"])
def test_the_recorded_sessions_add_up_to_the_window(review, capsys, name):
    """Subagents, second rollouts and compacted parts are in exactly one session; forks repeat nothing."""
    import recall

    home = RECORDINGS / name
    recall.main(["sessions", "all", "--home", str(home), "--json"])
    sessions = json.loads(capsys.readouterr().out)["sessions"]
    reports = [review(row["session"], home, "--all") for row in sessions]
    retro.main(["all", "--all", "--json", "--home", str(home)])
    window = json.loads(capsys.readouterr().out)

    def refs(report):
        return [ref for key in ("findings", "also_seen", "dropped") for item in report[key] for ref in item["refs"]]

    moments = [moment for report in reports for moment in report["moments"]]
    assert sorted(ref for report in reports for ref in refs(report)) == sorted(refs(window))
    assert sum(m["type"] == "human" for m in moments) == sum(a["human_turns"] for a in window["coverage"].values())
    assert {"subagent", "compaction"} <= {moment["type"] for moment in moments}
    assert not any(canary in json.dumps(reports) for canary in CANARIES)


def test_a_subagents_id_names_its_whole_session(review):
    report = review("abbf9dd7", RECORDINGS / "claude")
    assert report["session"]["ref"] == "claude:40d07f36"
    assert [m["subagent"] for m in report["moments"] if m["type"] == "friction"] == [True, True, False]


def test_a_session_whose_own_file_is_gone_is_reviewed_from_its_subagents(tmp_path, review):
    shutil.copytree(RECORDINGS / "claude", tmp_path / "home")
    next((tmp_path / "home").rglob("40d07f36*.jsonl")).unlink()
    report = review("40d07f36", tmp_path / "home")
    assert report["findings"][0]["occurrences"] == 2 and "only its subagents" in report["warnings"][0]


def test_a_secret_is_masked_where_it_recurs_bare_and_text_stays_inert(tmp_path):
    steps = (say("Go \x1b]0;title\x07"), sh("export API_TOKEN=zq81hunter2x"), say("No, try zq81hunter2x again."))
    write(tmp_path, "pi", *steps, session=ONE)
    shown = run("retro.py", "--session", ONE, "--home", tmp_path).stdout
    assert shown.count("try [secret] again.") == 2 and "hunter" not in shown and "\x1b" not in shown


def current(tmp_path, cwd=None, **env):
    report = run_json("retro.py", "--session", "current", "--home", tmp_path, cwd=cwd, env=env)
    return report["session"]["id"], report["session"]["chosen"], len(report["warnings"])


def test_current_is_what_the_host_names_else_the_newest_here(tmp_path):
    here, worktree = tmp_path / "shop", tmp_path / "shop/.claude/worktrees/w"
    for folder in (here / ".git", here / "src", worktree):
        folder.mkdir(parents=True)
    (worktree / ".git").write_text(f"gitdir: {here}/.git/worktrees/w\n")
    write(tmp_path, "claude", say("Old."), cwd=here, session=ONE)
    write(tmp_path, "pi", say("Newer."), cwd=here, start=START + 100, session=TWO)
    write(tmp_path, "codex", say("Beside."), cwd=worktree, start=START + 200, session=THREE)
    write(tmp_path, "codex", say("Elsewhere."), start=START + 300)
    assert current(tmp_path, here, CLAUDE_CODE_SESSION_ID=ONE) == (ONE, "environment", 0)
    assert current(tmp_path, here / "src") == (TWO, "newest", 0)
    assert current(tmp_path, worktree, CODEX_THREAD_ID="unknown") == (THREE, "newest", 1)
    assert "newest in this folder" in run("retro.py", "--session", "current", "--home", tmp_path, cwd=here).stdout
    assert "none ran in" in run("retro.py", "--session", "current", "--home", tmp_path, cwd=tmp_path, code=1).stderr


def test_of_two_hosts_the_one_that_is_running_wins(tmp_path):
    both = {"CLAUDE_CODE_SESSION_ID": ONE, "CODEX_THREAD_ID": TWO}
    inner = write(tmp_path, "codex", say("$retro"), sh("python3 retro.py --session current"), session=TWO)
    write(tmp_path, "claude", say("Still typing here."), start=START + 100, session=ONE)
    assert current(tmp_path, **both)[0] == ONE
    inner.write_text("".join(inner.read_text().splitlines(keepends=True)[:-1]))  # the call has not returned
    assert current(tmp_path, **both)[0] == TWO


@pytest.mark.parametrize(("name", "code", "said"), [("9", 1, "no session"), ("", 2, "bad ref"), ("1", 1, "no call")])
def test_what_cannot_be_reviewed_is_refused_in_one_line(tmp_path, name, code, said):
    write(tmp_path, "claude", session=ONE)
    done = run("retro.py", "--session", name, "--home", tmp_path, code=code)
    assert said in done.stderr and done.stderr.count("\n") == 1


def test_the_skills_path_to_the_scripts_holds_through_links(tmp_path):
    installed, links = tmp_path / "my skills/pixel-retro", tmp_path / ".claude/skills"
    for name in ("lib", "pixel_retro", "skills"):
        shutil.copytree(ROOT / name, installed / name)
    shutil.copy(ROOT / "retro.py", installed)
    links.mkdir(parents=True)
    (links / "retro").symlink_to(installed / "skills/retro")
    assert "`${CLAUDE_SKILL_DIR}/../..`" in (links / "retro/SKILL.md").read_text()
    report = run_json(links / "retro/../../retro.py", "--session", "40d0", "--home", RECORDINGS / "claude")
    assert report["skill_folder"] == str(installed.resolve())


@pytest.mark.parametrize("form", [(), ("--json",)])
def test_a_brief_retro_of_a_long_session_keeps_each_correction_whole(tmp_path, form):
    correction = "No, that is wrong. " + "The ledger keeps its own copy of each total. " * 20 + "Put it back."
    chatter = [say(f"Look at part {number}. " + "It is long. " * 30) for number in range(300)]
    write(tmp_path, "claude", *chatter[:5], sh("ls"), say(correction), *chatter[5:], session=TWO)
    printed = run("retro.py", "--session", TWO, "--brief", "--home", tmp_path, *form).stdout
    assert correction in printed and len(printed) < 24_000

"""recall.py evidence: a sheet holds what a fix is written from, and nothing else need be opened."""

import json

import pytest
from builders import START, edit, reply, rewrite, say, sh, write
from drafting import PYTHON
from support import RECORDINGS, run, run_json

CONFLICTS = (
    say("Add coupons."),
    edit("a.py"),
    sh("git push"),
    reply("It is pushed."),
    say("You left merge conflicts again, please look at the base branch"),
    sh("git rebase origin/next"),
    reply("The branch began from main, and the base is next."),
)


def sheet(project, *words):
    return run("recall.py", "evidence", *words, "--home", project.home, cwd=project.root).stdout


def test_a_failure_has_what_is_written_whether_it_is_over_and_what_worked(project):
    project.put("CLAUDE.md", "# Shop\n\n## Scripts\n- Start one with `python tools/seed.py`.\n- Prices are in cents.\n")
    project.history(PYTHON)
    write(project.home, "claude", say("Go on."), sh("ls"), cwd=project.root, start=START + 900_000)
    text = sheet(project, project.finding()["id"])
    assert "4: - Start one with `python tools/seed.py`." in text and "cents" not in text
    assert "1 other session there since, of which 0 ran `python`" in text
    assert "in 3 of 3, such as `python3 x.py`" in text
    assert text.count("EPISODE") == 3


def test_a_failed_call_has_the_output_around_its_error_line(project):
    project.history(
        (say("Go."), sh("kiln fire", "wrapper.bat cut the script short at its first line\nerror: no script to run", 1))
    )
    assert "its output: " in (text := sheet(project, project.finding()["id"])) and "wrapper.bat cut the script" in text


def test_a_folder_that_a_failed_cd_never_reached_is_not_named(project):
    project.history((say("Go."), sh("cd web && make", "bash: cd: web: No such file or directory", 1)))
    assert "cd web && make ✗" in sheet(project, project.finding()["id"])


def test_a_line_break_in_a_command_is_shown_as_one(project):
    project.history((say("Go."), sh('kiln -c "\nheat\n"', "error: no script to run", 1)))
    assert 'kiln -c " ⏎ heat ⏎ "' in sheet(project, project.finding()["id"])


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_what_worked_is_shown_with_what_it_printed(project, agent):
    project.history((*PYTHON[:2], sh("python3 x.py", "nothing to install")), (agent,))
    assert "it printed: nothing to install" in sheet(project, project.finding()["id"])


def test_refs_give_the_words_uncut_what_followed_and_the_closing_account(project):
    paths = project.history(CONFLICTS)
    text = sheet(project, "--ref", *(f"claude:{path.stem[:8]} #7" for path in paths))
    for part in (CONFLICTS[4].text, "It is pushed.", "git rebase origin/next", "the base is next", "3 sessions"):
        assert part in text
    assert "another repository" not in text


def test_what_the_client_wrote_in_place_of_an_answer_is_not_the_agents_word(project):
    [path, *_] = project.history((*CONFLICTS[:4], reply("No response requested."), *CONFLICTS[4:]))
    rewrite(
        path, lambda old: [*old[:6], {**old[6], "message": {**old[6]["message"], "model": "<synthetic>"}}, *old[7:]]
    )
    assert "agent said: It is pushed." in sheet(project, "--ref", f"claude:{path.stem[:8]} #8")


def test_another_repositorys_episode_is_marked(project):
    project.history(PYTHON, cwd="/work/client")
    assert "client, another repository" in sheet(project, project.finding()["id"])


def test_a_broken_rule_has_its_line_and_its_way_out(project):
    project.put("CLAUDE.md", "# Shop\n- Format before a commit.\n")
    project.history((say("Go."), edit("a.go"), sh("git commit")))
    checks = project.home / "checks.json"
    checks.write_text(
        json.dumps([{"id": "fmt", "rule": "CLAUDE.md:2", "when": "run git commit", "needs": "run gofmt"}])
    )
    text = sheet(project, project.finding("not followed", "--checks", checks)["id"], "--checks", checks)
    assert "2: - Format before a commit." in text and "verify.py guard fmt" in text


def test_a_fault_of_the_setup_has_its_line_and_its_way_out(project):
    project.put("CLAUDE.md", "See AGENTS.md.\n")
    project.put("AGENTS.md", "- Prices are in cents.\n")
    project.history((say("Go."),))
    text = sheet(project, project.finding("not loaded")["id"])
    assert "1: See AGENTS.md." in text and "`@AGENTS.md`" in text


def test_a_sheet_keeps_to_its_size_however_long_the_turns(project):
    long = "wrong base " * 900
    paths = project.history((say("Go."), sh(f"make {long}"), reply(long), say(long), sh(f"git {long}"), reply(long)))
    text = sheet(project, "--ref", *(f"claude:{path.stem[:8]} #5" for path in paths))
    assert len(text) <= 4000 and "`show` has it all" in text


@pytest.mark.parametrize("home", ["claude", "codex-pi"])
def test_every_finding_of_a_recording_has_a_sheet_and_a_draft(tmp_path, home):
    saved = tmp_path / "report.json"
    report = run_json("retro.py", "all", "--all", "--home", RECORDINGS / home, "--save", saved)
    ids = [finding["id"] for finding in report["findings"] + report["also_seen"]]
    assert [one["id"] for one in run_json("recall.py", "evidence", *ids, "--report", saved)["sheets"]] == ids
    for name in ids[:8]:
        assert run("verify.py", "proposal", "--draft", name, "--report", saved).stdout.startswith("# ")


def test_a_ref_that_is_no_line_is_named(project):
    name = project.history(PYTHON)[0].stem[:8]
    said = run("recall.py", "evidence", "--ref", f"claude:{name} #99", "--home", project.home, code=1).stderr
    assert f"claude:{name} #99" in said


def test_show_takes_several_refs(project):
    refs = [f"claude:{path.stem[:8]} #7" for path in project.history(CONFLICTS)]
    assert [one["ref"] for one in run_json("recall.py", "show", *refs, "--home", project.home)["shown"]] == refs

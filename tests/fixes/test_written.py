"""A fix that the instructions hold already is named with its file and line, and a hook is proposed instead."""

import json
import os

import pytest
from builders import NOT_FOUND, START, edit, say, sh, write
from support import run, run_json

import retro
from pixel_retro.setup import instructions
from pixel_retro.transcripts.scope import scope_from

PYTHON = (sh("python x.py", NOT_FOUND, 127), sh("python3 x.py"))
FLAG = (sh("pixel impact a --max 3", "error: unexpected argument '--max' found", 2), sh("pixel impact a --limit 3"))
RUNNER = (sh("pytest -q", "bash: pytest: command not found", 127), sh("uv run pytest -q"))
SETUP = (sh("gh pr create", "aborted: you must first push the branch", 1), sh("git push"), sh("gh pr create"))
GLOB = (sh("grep -r a --include=*.py .", "zsh:1: no matches found: --include=*.py", 1),)
STALE_EDIT = (edit("/work/shop/a.py", fails=True),)
CORRECTED = (sh("ls"), say("No, use pnpm, not npm."))


def put(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    os.utime(path, (START - 100, START - 100))
    return path


@pytest.fixture
def repo(tmp_path, monkeypatch):
    (tmp_path / "shop" / ".git").mkdir(parents=True)
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path / "shop")
    monkeypatch.setenv("PATH", os.defpath)
    return tmp_path / "shop"


@pytest.fixture
def finding(repo, capsys):
    def first(steps=PYTHON, agent="codex", places=(repo, repo)):
        for number, place in enumerate(places):
            write(repo.parent / "home", agent, say("Go."), *steps, cwd=place, start=START + 100 * number)
        assert retro.main(["all", "--home", str(repo.parent / "home"), "--json"]) == 0
        report = json.loads(capsys.readouterr().out)
        return (report["findings"] + report["also_seen"])[0]

    return first


@pytest.mark.parametrize(
    ("steps", "line"),
    [
        (PYTHON, "Use `python3`, not `python`."),
        (PYTHON, "- **Always** use python3."),
        (PYTHON, "- Run scripts with `python3`; there is no `python` here."),
        (PYTHON, "Use python3 instead\nof python."),
        (PYTHON, "`python` is not installed: call `python3`."),
        (PYTHON, "Never call `python`."),
        (PYTHON, "Utiliser python3 plutôt que python."),
        (FLAG, "For `pixel impact`, pass `--limit`, never `--max`."),
        (RUNNER, "Run the tests with `uv run pytest`."),
        (SETUP, "Always `git push` before `gh pr create`."),
        (GLOB, "Quote globs: the shell is zsh."),
        (STALE_EDIT, "Re-read a file before you edit it."),
        (CORRECTED, "Use pnpm, never npm."),
    ],
)
def test_a_written_fix_is_found(repo, finding, steps, line):
    put(repo / "AGENTS.md", f"# Shop\n\n{line}\n")
    found = finding(steps)
    assert (found["already_written"]["file"], found["already_written"]["line"]) == (str(repo / "AGENTS.md"), 3)
    assert "AGENTS.md:3" in found["proposal"] and "hook" in found["proposal"]
    assert found["rule"] is None and found["remarks"] == []


@pytest.mark.parametrize(
    ("steps", "line"),
    [
        (PYTHON, "Build the docs with `python3 docs/build.py`."),
        (PYTHON, "This is a Python project; CI has python3 and node."),
        (PYTHON, "Use python3 -m venv to make an environment."),
        (PYTHON, "Use python3.11 features freely."),
        (PYTHON, "Use `python`, not `python3`."),
        (PYTHON, "Do not use python3 for the legacy scripts."),
        (PYTHON, "Never commit python bytecode. We target python3."),
        (PYTHON, "Do not run `python setup.py`."),
        (PYTHON, "<!-- Use `python3`, not `python`. -->"),
        (PYTHON, "```sh\n#!/usr/bin/env python3\n```"),
        (FLAG, "For `gh run list`, pass `--limit`, never `--max`."),
        (RUNNER, "Never use `uv run pytest`."),
        (RUNNER, "We use pytest, and `uv run` for the server."),
        (SETUP, "Never `git push` before `gh pr create` is approved."),
        (GLOB, "Quote the user exactly."),
        (CORRECTED, "Use npm, never pnpm."),
        ((sh("ls"), say("No, set the worker.")), "A worker cannot be set up through the pool."),
    ],
)
def test_a_mention_or_the_opposite_is_not_the_fix(repo, finding, steps, line):
    put(repo / "AGENTS.md", f"# Shop\n\n{line}\n")
    assert finding(steps)["already_written"] is None


@pytest.mark.parametrize(
    ("path", "kind", "scope"),
    [
        ("shop/CLAUDE.md", "entry", "project"),
        ("shop/.claude/rules/tools/python.md", "rule", "project"),
        ("shop/.agents/skills/run/SKILL.md", "skill", "project"),
        ("home/.claude/CLAUDE.md", "entry", "user"),
        ("home/.codex/AGENTS.md", "entry", "user"),
        ("home/.claude/plugins/cache/market/tools/1.0/skills/run/SKILL.md", "skill", "plugin"),
        ("home/.claude/projects/{slug}/memory/MEMORY.md", "memory", "project"),
    ],
)
def test_every_kind_of_file_is_searched(repo, finding, path, kind, scope):
    slug = "".join(letter if letter.isalnum() else "-" for letter in str(repo))
    file = put(repo.parent / path.format(slug=slug), "Use `python3`, not `python`.\n")
    written = finding()["already_written"]
    assert (written["file"], written["kind"], written["scope"]) == (str(file), kind, scope)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_gives_the_same_line(repo, finding, encoding):
    put(repo / "AGENTS.md", "# Café\r\n\r\n- Use `python3`, not `python`.\r\n".encode(encoding))
    assert finding()["already_written"]["line"] == 3


def test_a_file_that_the_agent_may_not_load_is_flagged_until_it_is_imported(repo, finding):
    put(repo / "AGENTS.md", "Use python3.\n")
    assert finding(agent="claude")["remarks"] == ["claude may not load that file; check this first."]
    put(repo / "CLAUDE.md", "@AGENTS.md\n@CLAUDE.md\n")
    assert finding(agent="claude")["remarks"] == []


def test_a_line_that_may_be_newer_than_the_failures_is_flagged(repo, finding):
    os.utime(put(repo / "AGENTS.md", "Use python3.\n"), (START + 9000, START + 9000))
    assert "changed after the last occurrence" in finding()["remarks"][0]


def test_a_rule_covers_only_its_own_repository_and_is_quoted_only_there(repo, finding):
    other, third = repo.parent / "other", repo.parent / "third"
    for place in (other, third):
        (place / ".git").mkdir(parents=True)
    put(repo / "AGENTS.md", "Use python3.\n")
    assert finding(places=(other, third))["already_written"] is None
    put(other / "AGENTS.md", "Use python3, for the Initech job.\n")
    found = finding(places=(other, third))
    assert "Initech" not in json.dumps(found) and found["remarks"][0].startswith("1 of 2 occurrences")


def test_the_current_repository_stands_in_for_folders_that_are_gone(repo, finding):
    put(repo / "AGENTS.md", "Use python3.\n")
    assert "not on this machine" in finding(places=("/gone/a", "/gone/b"))["remarks"][0]


def test_an_oversized_file_is_named_and_the_text_report_gives_the_place(repo, finding):
    put(repo / "AGENTS.md", "Use python3.\n")
    put(repo / "CLAUDE.md", "x" * (instructions.MAX_FILE_BYTES + 1))
    finding()
    done = run("retro.py", "all", "--home", repo.parent / "home", cwd=repo)
    assert "Already written at AGENTS.md:1" in done.stdout
    assert done.stderr.count("CLAUDE.md: not read: larger than the limit") == 1


def test_the_users_own_files_are_not_read_under_home(repo, finding, scratch_home):
    put(scratch_home / ".codex" / "AGENTS.md", "Use python3.\n")
    assert finding()["already_written"] is None
    write(scratch_home, "codex", *PYTHON, cwd=repo)
    assert run_json("retro.py", "all", cwd=repo)["also_seen"][0]["already_written"]["scope"] == "user"


def test_a_subfolders_file_is_found_from_a_windows_path(repo):
    nested = put(repo / "web/AGENTS.md", "Use python3.\n")
    found = instructions.find(scope_from(retro.parse([]), "all"), str(repo), [f"{repo}\\web\\src\\"])
    assert [file.path for file in found.files] == [str(nested)]


def test_skills_are_listed_once_through_links_and_loops(repo, scratch_home, monkeypatch):
    put(repo / ".agents/skills/ship/SKILL.md", "---\nname: release\ndescription: |\n  Tags and\n  pushes.\n---\n")
    put(repo.parent / "moved/skills/plain/SKILL.md", "No front matter.\n")
    (repo / ".claude/skills").mkdir(parents=True)
    (repo / ".claude/skills/ship").symlink_to("../../.agents/skills/ship")
    (repo / ".claude/skills/loop").symlink_to(".")
    monkeypatch.setenv("CODEX_HOME", str(repo.parent / "moved"))
    found = instructions.find(scope_from(retro.parse([]), "all"))
    assert [skill[:3] for skill in found.skills] == [("release", "Tags and pushes.", "project"), ("plain", "", "user")]

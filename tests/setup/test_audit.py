"""audit.py: who loads what, and only the faults that are certain."""

import json
import subprocess

import pytest
from builders import say, sh, write
from support import commit_all, run, run_json

SKILL = "---\nname: ship\ndescription: Ships.\n---\nTag it.\n"


class Repo:
    def __init__(self, home):
        self.home, self.root = home, home / "shop"
        subprocess.run(["git", "init", "-q", self.root], check=True)

    def commit(self, files):
        """A text of None deletes the file."""
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_bytes(text.encode())
        commit_all(self.root)

    def used_by(self, agent, *steps):
        write(self.home, agent, say("Go."), *steps, cwd=self.root)

    def audit(self):
        return run_json("audit.py", cwd=self.root)

    def faults(self):
        return [(one["kind"], one["where"], one["what"], one["instead"]) for one in self.audit()["faults"]]


@pytest.fixture
def repo(scratch_home):
    return Repo(scratch_home)


@pytest.mark.parametrize(
    ("line", "stale"),
    [
        ("See `src/old.py`.", True),
        ("See /home/ann/shop/src/old.py:12", True),
        ("See `src/never.py`.", False),
        ("See https://example.com/src/old.py", False),
        ("`src/old.py` was renamed.", False),
        ("Write a file such as old.py.", False),
        ("Name files in lower case, for example `src/old.py`.", False),
        ("Never create a `src/old.py`.", False),
        ("`src/old.py` est devenu `src/new.py`.", False),
    ],
)
def test_a_path_is_stale_only_if_git_once_held_it(repo, line, stale):
    repo.commit({"src/old.py": "prices\n", "CLAUDE.md": f"# Shop\n{line}\n"})
    repo.commit({"src/old.py": None, "src/new.py": "prices\n"})
    assert repo.faults() == [("stale_path", "CLAUDE.md:2", "src/old.py", "src/new.py")] * stale


def test_a_build_output_that_git_once_held_is_not_stale(repo):
    repo.commit({"dist/app.js": "x\n", "CLAUDE.md": "Serve `dist/app.js`.\n"})
    repo.commit({"dist/app.js": None, ".gitignore": "dist/\n"})
    assert repo.faults() == []


@pytest.mark.parametrize(
    ("text", "loaded"), [("Follow AGENTS.md.", False), ("Follow `@AGENTS.md`.", False), ("@AGENTS.md", True)]
)
def test_a_mention_is_no_import(repo, text, loaded):
    repo.commit({"CLAUDE.md": text, "AGENTS.md": "- Prices are in cents.\n"})
    repo.used_by("claude")
    [shared] = [one for one in repo.audit()["instructions"] if one["path"] == "AGENTS.md"]
    assert ("claude" in shared["loaded_by"]) == loaded
    assert repo.faults() == [("not_loaded", "CLAUDE.md:1", "AGENTS.md", None)] * (not loaded)


@pytest.mark.parametrize(("agent", "kinds"), [("claude", ["not_loaded"]), ("codex", [])])
def test_a_skill_must_lie_where_an_agent_in_use_looks(repo, agent, kinds):
    repo.commit({"AGENTS.md": "Be brief.\n", ".agents/skills/ship/SKILL.md": SKILL})
    repo.used_by(agent)
    assert [kind for kind, *_ in repo.faults()] == kinds


@pytest.mark.parametrize(
    ("command", "broken"),
    [
        ("sh $CLAUDE_PROJECT_DIR/gone.sh", True),
        ("sh ./here.sh", False),
        ("node -r dotenv/config here.sh", False),
        ("go run golang.org/x/cmd/lint", False),
        ("[ -f ./gone.sh ] && ./gone.sh", False),
    ],
)
def test_a_hook_is_broken_if_its_script_is_not_there_and_is_never_run(repo, command, broken):
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}
    repo.commit({".claude/settings.json": json.dumps({"hooks": hooks}), "here.sh": "touch ran\n"})
    assert [(kind, what) for kind, _, what, _ in repo.faults()] == [("broken_hook", "gone.sh")] * broken
    assert not (repo.root / "ran").exists()


def test_a_file_that_the_agent_is_told_to_skip_is_no_fault(repo):
    repo.commit({"CLAUDE.md": "`AGENTS.md` is for Codex; do not read it.\n", "AGENTS.md": "- Prices are in cents.\n"})
    repo.used_by("claude")
    assert repo.faults() == []


def test_a_rule_keeps_its_date_when_it_moves_to_another_file(repo, monkeypatch):
    rules = "# Shop\n- Always run the formatter and the linter before you make a commit.\n"
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2026-01-05T00:00:00Z")
    repo.commit({"CLAUDE.md": rules})
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2026-06-05T00:00:00Z")
    repo.commit({"CLAUDE.md": "@AGENTS.md\n", "AGENTS.md": rules})
    check = json.dumps([{"id": "a", "rule": "AGENTS.md:2", "never": "run git commit"}])
    assert run_json("audit.py", "--checks", "-", stdin=check, cwd=repo.root)["checks"][0]["since"][:10] == "2026-01-05"


def test_only_installed_git_hooks_are_named(repo):
    repo.commit({".pre-commit-config.yaml": "repos: []\n", "ours/pre-push": "exit 0\n"})
    assert repo.audit()["git_hooks"] == []
    subprocess.run(["git", "config", "core.hooksPath", "ours"], cwd=repo.root, check=True)
    assert repo.audit()["git_hooks"] == ["pre-push"]


def test_a_full_sheet_keeps_a_rule_in_any_language(repo):
    prose = "".join(f"You must always see that part {n} of the shop is described here.\n\n" for n in range(300))
    repo.commit({"CLAUDE.md": f"{prose}- 提交前先格式化。\n"})
    assert "提交前先格式化" in run("audit.py", cwd=repo.root).stdout


def test_a_task_has_its_body_and_its_usual_time(repo):
    repo.commit({"Makefile": "lint:\n\truff check --fix .\n"})
    repo.used_by("codex", sh("make lint", seconds=12))
    [task] = repo.audit()["tasks"]
    assert (task["command"], task["body"], task["runs"], task["seconds"]) == ("make lint", "ruff check --fix .", 1, 12)


def test_the_sheet_keeps_to_its_size_says_what_it_left_out_and_shows_no_secret(repo):
    rules = "".join(f"- Always run `make job{n}` before a commit.\n" for n in range(600))
    repo.commit({"CLAUDE.md": f"- Always set API_TOKEN=8f3kq0zr7tvx91mmd2\n{rules}"})
    sheet, whole = (run("audit.py", *more, cwd=repo.root).stdout for more in ((), ("--all",)))
    assert len(sheet) <= 8000 and "left out: --all" in sheet
    assert "job599" in whole and "8f3kq0" not in sheet + whole


@pytest.mark.parametrize("text", ["# A\n- Always test.\n", "\ufeff# A\r\n- Always test.\r\n"])
def test_line_numbers_hold_however_the_file_was_saved(repo, text):
    repo.commit({"CLAUDE.md": text})
    assert "\n 1 # A\n 2 - Always test.\n" in run("audit.py", cwd=repo.root).stdout

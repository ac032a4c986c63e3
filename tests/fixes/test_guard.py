"""`verify.py guard`, and the hook that it installs."""

import json
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import builders
import pytest
from builders import START, edit, reply, say, sh, write
from hypothesis import given
from hypothesis import strategies as st
from support import clean_env, run, run_json

from lib.window import Window
from pixel_retro.setup.checks import counting, files, guard
from pixel_retro.transcripts.scope import Scope

CHECKS = [
    {"id": "fmt", "rule": "Format first.", "when": "run git commit", "needs": "run gofmt", "after": r"edit \.go$"},
    {"id": "done", "rule": "Test last.", "when": "stop", "needs": ["run make test", "run go test"], "after": "edit ."},
    {"id": "style", "rule": "Read it first.", "when": r"edit ^src/", "needs": r"read style\.md"},
    {"id": "pnpm", "rule": "Use pnpm.", "never": "run npm install", "instead": "run pnpm install"},
]
COMMANDS = (
    "git commit -m 'gofmt it'", "git -C src commit", "cd /tmp", "cd src", "gofmt -l .", "A=1 make test", "npm install",
    "pnpm install", "echo 'npm install'", "sed -i s/a/b/ a.go", "cat style.md", "echo x > src/b.md",
)  # fmt: skip
PATHS = st.sampled_from(("src/a.go", "README.md", "style.md", "../other/src/a.go"))
LINES = st.lists(st.sampled_from(COMMANDS), min_size=1, max_size=3).map(" && ".join)
STEPS = st.one_of(
    st.builds(sh, LINES, code=st.sampled_from((0, 0, 2))),
    st.builds(edit, PATHS),
    st.builds(builders.read, PATHS),
    st.just(reply()),
)


def told(step, agent):
    """What a host tells a hook about a step."""
    if step.kind == "sh" or (step.kind, agent) == ("read", "codex"):
        return {"tool_name": "Bash", "tool_input": {"command": step.text if step.kind == "sh" else f"cat {step.text}"}}
    if agent == "codex":
        return {"tool_name": "apply_patch", "tool_input": {"command": f"*** Update File: {step.text}\n"}}
    return {"tool_name": step.kind.title(), "tool_input": {"file_path": step.text}}


@given(st.lists(STEPS, max_size=14), st.sampled_from(("claude", "codex")))
def test_the_hook_stops_exactly_the_steps_that_the_history_counts_as_broken(steps, agent):
    with tempfile.TemporaryDirectory() as scratch:
        repo, folder = Path(scratch) / "shop", Path(scratch) / "shop/.agents/guard"
        (repo / ".git").mkdir(parents=True)
        folder.mkdir(parents=True)
        for check in CHECKS:
            (folder / f"{check['id']}.json").write_text(json.dumps(check))

        def hook(moment, **more):
            event = {"hook_event_name": moment, "session_id": "s", "cwd": str(repo), **more}
            said = json.dumps(guard.answer(event, str(folder), scratch))
            return [check["id"] for check in CHECKS if check["rule"] in said]

        session, stopped = [say("Go.")], []
        for step in steps:
            moment, about = ("Stop", {}) if step.kind == "reply" else ("PreToolUse", told(step, agent))
            if names := hook(moment, **about):
                stopped += [(len(session), name) for name in names]
                assert not hook(moment, **about)
            if about:
                hook("PostToolUseFailure" if step.code and agent == "claude" else "PostToolUse", **about)
            session += [step] if about else [step, say("Go on.")]
        write(scratch, agent, *(step._replace(seconds=0) for step in session), cwd=repo)
        scope = Scope(Window(), START, ((agent, f"{scratch}/.{agent}"),), (agent,))
        counted = counting.count([files.from_item(check) for check in CHECKS], scope)
        broken = {(round(one.time - START) // 2 - 1, each.check.id) for each in counted for one in each.breaches}
        assert broken == set(stopped)


class Project:
    def __init__(self, home):
        self.home, self.root = home, home / "my shop"
        self.root.mkdir()
        self.git("init")
        (home / "checks.json").write_text(json.dumps(CHECKS))

    def git(self, *words):
        return subprocess.run(["git", *words], cwd=self.root, check=True, capture_output=True, text=True).stdout

    def history(self, agent, *later):
        for day in range(3):
            steps = (say("Go."), edit("a.go"), sh("npm install"), sh("git commit"), reply(), *later)
            write(self.home, agent, *steps, cwd=self.root, start=START + day * 86400)

    def propose(self, name, *options, code=0):
        return run("verify.py", "guard", name, *options, cwd=self.root, code=code)

    def install(self, name, *options):
        text = self.propose(name, "--checks", self.home / "checks.json", *options).stdout
        (self.home / f"{name}.md").write_text(text)
        run("verify.py", "proposal", self.home / f"{name}.md", "--apply", cwd=self.root)
        return text

    def ask(self, command, settings=".claude/settings.local.json", feed=None, **env):
        [group] = json.loads((self.root / settings).read_text())["hooks"]["PreToolUse"]
        event = {"hook_event_name": "PreToolUse", "session_id": str(uuid.uuid4()), "cwd": str(self.root)}
        feed = feed or json.dumps({**event, "tool_name": "Bash", "tool_input": {"command": command}})
        env = clean_env(**{"CLAUDE_PROJECT_DIR": self.root, "TMPDIR": self.home, **env})
        argv = ["sh", "-c", group["hooks"][0]["command"]]
        done = subprocess.run(argv, cwd=self.root, env=env, input=feed, capture_output=True, text=True, check=True)
        return done.stdout


@pytest.fixture
def project(scratch_home):
    return Project(scratch_home)


def test_a_personal_guard_is_unseen_by_git_and_a_second_adds_only_its_check(project):
    project.history("claude", say("No, that's wrong, I told you not to do that."))
    project.history("codex")
    first = project.install("fmt")
    assert "Broken at 6 of 6 opportunities, in 6 sessions" in first and "3 complaints" in first
    assert project.git("status", "--porcelain") == ""
    assert project.ask("npm install") == ""
    assert project.install("pnpm").count("```") == 2
    for settings in (".claude/settings.local.json", ".codex/hooks.json"):
        assert "Rule guard (pnpm): Use pnpm." in project.ask("cd web && npm install", settings)
    assert "already" in project.propose("pnpm", "--checks", project.home / "checks.json", code=1).stderr


def test_undoing_one_guard_leaves_the_other_and_the_last_takes_everything(project):
    project.history("claude")
    for name in ("fmt", "pnpm"):
        project.install(name)
    run("verify.py", "proposal", project.home / "fmt.md", "--undo", cwd=project.root)
    assert "deny" in project.ask("npm install") and project.git("status", "--porcelain") == ""
    run("verify.py", "proposal", project.home / "pnpm.md", "--undo", cwd=project.root)
    assert [path.name for path in project.root.iterdir()] == [".git"]


def test_a_guard_that_nothing_calls_is_not_loaded(project):
    project.history("claude")
    for name in ("fmt", "pnpm"):
        project.install(name)
    (project.root / ".claude/settings.local.json").unlink()
    assert {fix["state"] for fix in run_json("retro.py", "all", cwd=project.root)["fixes"]} == {"removed", "not_loaded"}


def test_a_guard_is_counted_without_git_too(project):
    shutil.rmtree(project.root / ".git")
    project.history("claude")
    project.install("pnpm")
    assert [check["id"] for check in run_json("audit.py", cwd=project.root)["checks"]] == ["pnpm"]


def test_a_shared_guard_is_for_committing(project):
    project.history("claude")
    project.install("pnpm", "--shared")
    added = [line[3:] for line in project.git("status", "--porcelain", "-uall").splitlines()]
    assert added == [".agents/guard/guard.py", ".agents/guard/pnpm.json", ".claude/settings.json"]
    assert "deny" in project.ask("npm install", ".claude/settings.json")


def test_a_changed_check_replaces_its_file(project):
    project.history("claude")
    project.install("pnpm")
    (project.home / "checks.json").write_text(json.dumps([{**CHECKS[3], "never": "run npm"}]))
    project.install("pnpm")
    assert "deny" in project.ask("npm ci")


def test_work_goes_on_whatever_is_wrong_with_the_guard(project):
    project.history("claude")
    project.install("pnpm")
    folder = project.root / ".agents/guard.local"
    assert "deny" in project.ask("npm install")
    assert project.ask("", feed="{cut") == ""
    assert project.ask("npm install", TMPDIR=project.home / "gone") == ""
    (folder / "pnpm.json").write_text("{")
    assert project.ask("npm install") == ""
    (folder / "guard.py").unlink()
    assert project.ask("npm install") == ""


def test_no_guard_is_offered_without_a_breach_or_an_agent_that_has_hooks(project):
    checks = ("--checks", project.home / "checks.json")
    project.history("pi")
    assert "never broken" in project.propose("style", *checks, code=1).stderr
    assert "Claude Code and Codex" in project.propose("fmt", *checks, code=1).stderr
    assert "use one of fmt, done" in project.propose("lint", *checks, code=1).stderr

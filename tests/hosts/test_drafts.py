"""Drafted fixes, applied by verify.py, at work in the real clients."""

import json
import subprocess

import pytest
from builders import say, sh
from clients import Claude, Codex, Pi
from drafting import BARE, PYTHON, Project
from test_hosts import machine, source  # noqa: F401 (fixtures)

OLD_RULE = "Prices are in cents."
EACH = {"ids": lambda host: host.name}


@pytest.fixture
def project(machine, tmp_path):  # noqa: F811
    made = Project(machine.project, tmp_path / "history")
    made.machine = machine
    return made


def program(project, name, script):
    """Put a stand-in on the clients' PATH."""
    path = project.machine.programs / name
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def commit(project):
    project.machine.run("git", "add", "-A")
    project.machine.run("git", "-c", "user.name=Ann", "-c", "user.email=ann@example.com", "commit", "-qm", "Start")


@pytest.mark.parametrize(
    ("host", "old_file"),
    [(Claude, "AGENTS.md"), (Claude, ".claude/CLAUDE.md"), (Codex, "AGENTS.md"), (Pi, "CLAUDE.md")],
    ids=lambda value: getattr(value, "name", value),
)
def test_a_drafted_line_is_loaded_beside_the_old_instructions(project, host, old_file):
    project.put(old_file, f"- {OLD_RULE}\n")
    project.history(PYTHON, (host.name,))
    project.fix("python")
    host(project.machine).ask("Hello")
    sent = project.machine.model.request
    assert OLD_RULE in sent and "Use `python3`, not `python`." in sent


def test_a_line_drafted_for_a_file_past_codexs_limit_is_still_loaded(project):
    project.put("AGENTS.md", "# Shop\n\n" + "".join(f"- Job {n} writes its own folder.\n" for n in range(1200)))
    project.history(PYTHON, ("codex",))
    project.fix("python")
    Codex(project.machine).ask("Hello")
    sent = project.machine.model.request
    assert "Use `python3`, not `python`." in sent and "Job 1199" not in sent


def test_a_drafted_allow_rule_spares_a_prompt(project):
    claude = Claude(project.machine)
    program(project, "gh", 'echo "ran gh $*"')
    steps = ("gh pr view 12", "gh pr merge 12")
    assert not any("ran gh" in result for result in claude.ask("Before", *steps, allowed="").results)
    project.approved("gh pr view 7")
    assert project.fix("approvals") == [".claude/settings.local.json"]
    assert ["ran gh" in result for result in claude.ask("After", *steps, allowed="").results] == [True, False]


def test_the_filter_that_the_page_on_writing_advises_narrows_a_hook(project):
    hook = {"type": "command", "command": "echo ran >> ../hook-runs", "if": "Bash(git commit *)"}
    project.put(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [hook]}]}}))
    Claude(project.machine).ask("Go", "ls", "git status", "git commit -m One", "git add -A && git commit -m Two")
    assert (project.root.parent / "hook-runs").read_text() == "ran\n" * 2


def test_a_drafted_set_up_hook_runs_in_a_new_worktree(project):
    claude = Claude(project.machine)
    program(project, "npm", 'echo "npm $*" >> installed')
    project.history(BARE, cwd=project.root / ".claude/worktrees/gone")
    project.fix("installed")
    commit(project)
    claude.ask("In the main checkout")
    assert not (project.root / "installed").exists()
    assert claude.ask("In a worktree", "cat installed", more=("--worktree", "new")).results[0].strip() == "npm ci"


@pytest.mark.parametrize(("host", "code", "blocks"), [(Claude, 1, True), (Codex, 0, True), (Codex, 1, False)])
def test_verify_hook_agrees_with_the_client_on_a_json_denial(project, host, code, blocks, source):  # noqa: F811
    client = host(project.machine)
    denial = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "not here"}
    guard = project.put(
        "guard.sh", f"grep -q touch || exit 0\necho '{json.dumps({'hookSpecificOutput': denial})}'\nexit {code}\n"
    )
    entry = {"matcher": "Bash|PowerShell", "hooks": [{"type": "command", "command": f'sh "{guard}"'}]}
    project.put(client.HOOKS, json.dumps({"hooks": {"PreToolUse": [entry]}}))
    client.trust_hooks()
    client.ask("Run it", "touch ran")
    samples = ("--fires", "touch ran", "--passes", "ls", "--agent", host.name)
    command = ["python3", source / "verify.py", "hook", *samples, "--", "sh", guard]
    tried = subprocess.run(command, env=project.machine.env, capture_output=True, check=False)
    assert (tried.returncode == 0, not (project.root / "ran").exists()) == (blocks, blocks)


def test_the_drafted_sandbox_setting_opens_the_cache_and_no_more(project):
    codex, home = Codex(project.machine), project.machine.home
    (home / ".cache/uv").mkdir(parents=True)
    blocked = "error: failed to open file `/home/ann/.cache/uv/x`: Read-only file system (os error 30)"
    project.history((say("Go."), sh("uv sync", blocked, 2)), ("codex",))
    setting = project.draft(project.finding("sandbox")["id"]).split("```text by-hand\n")[1].partition("```")[0]
    config = home / ".codex/config.toml"
    config.write_text(f"{config.read_text()}\n{setting}")
    codex.ask("Write", "touch ~/.cache/uv/x; touch ~/.cache/y")
    assert [path.name for path in (home / ".cache").rglob("[xy]")] == ["x"]

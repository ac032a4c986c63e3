"""From a finding's id to an applied fix in two commands, for each kind of fix."""

import json
import os
import subprocess

import pytest
from builders import NOT_FOUND, START, edit, read, reply, say, sh, write
from drafting import BARE, PYTHON, RED, RED_CHECK, RELEASE
from support import CANARIES, run, run_json, stand_in

from pixel_retro.fixes.drafts import lines
from pixel_retro.fixes.drafts.place import Place
from pixel_retro.fixes.proposal import changes, landing, proposal
from pixel_retro.setup import instructions
from pixel_retro.setup.loading import Folder
from pixel_retro.transcripts.hosts.table import HOSTS

RULE = "Use `python3`, not `python`."
NO_MOCKS = (say("Add the coupon."), sh("ls"), reply(), say("never mock the database layer"), sh("ls"), reply())
FILES = ["AGENTS.md", "CLAUDE.md", "GEMINI.md", "AGENTS.override.md", ".claude/CLAUDE.md"]


def hook_of(project, settings, event):
    return json.loads(project.read(settings))["hooks"][event][-1]


def run_hook(project, command, said="{}", cwd=None, **env):
    env = {"PATH": os.defpath, "CLAUDE_PROJECT_DIR": str(project.root), **env}
    return subprocess.run(
        ["sh", "-c", command], cwd=cwd or project.root, env=env, input=said, capture_output=True, text=True
    )


@pytest.mark.parametrize("present", [[], *([name] for name in FILES), FILES[:2], FILES], ids=" ".join)
@pytest.mark.parametrize(
    "agents", [*([name] for name in HOSTS), ["claude", "codex"], ["codex", "pi"], list(HOSTS)], ids=" ".join
)
def test_a_line_reaches_each_agent_once_and_hides_nothing(tmp_path, agents, present):
    for name in present:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"- An old rule, number {FILES.index(name)}.\n")
    folder = Folder(str(tmp_path))
    before = {host: host.loads(folder.has) for host in HOSTS.values()}
    fix = lines.add(f"- {RULE}", agents, Place(str(tmp_path), "", instructions.Inventory([], [], []), "en"))
    planned, broken = changes.plan(proposal.parse("\n".join(fix.changes), "", "").patches, str(tmp_path))
    assert broken == list(landing.of_hiding(planned)) == []
    changes.write(planned, str(tmp_path))
    for host, old in before.items():
        loaded = folder.loaded_by(host)
        text = "".join(map(folder.text, loaded))
        assert host.name not in agents or RULE in text
        assert len(agents) > 1 or host.name not in agents or text.count(RULE) == 1
        assert all(name in loaded + host.loads(folder.has) or f"Read `{name}`" in text for name in old)


def test_a_new_claude_md_begins_with_the_import(project):
    project.put("AGENTS.md", "- Prices are in cents.\n")
    project.history(PYTHON)
    assert project.finding()["proposal"] == f"Add to CLAUDE.md: “{RULE}”"
    assert project.fix() == ["CLAUDE.md"]
    assert project.read("CLAUDE.md").startswith(f"@AGENTS.md\n\n- {RULE}")


def test_a_fix_that_will_not_be_measured_names_no_experiment(project):
    project.history(PYTHON, ("codex",))
    assert "--apply --no-experiment" in project.draft(project.finding()["id"], "--no-experiment")
    assert project.check("--apply", "--no-experiment")["applied"]
    assert project.read("AGENTS.md") == f"- {RULE}\n"


def test_a_theme_s_skill_is_named_and_described_by_its_job_and_names_no_file_of_one_task(project):
    paths = project.history((say("finish up"), edit("src/cart.py"), sh("git add src/cart.py"), sh("make notes")))
    refs = [f"claude:{path.stem} #1" for path in paths]
    theme = {"title": "You ask for the wrap-up: notes", "kind": "request", "refs": refs, "proposal": "Write the notes."}
    (themes := project.home / "themes.json").write_text(json.dumps([theme]))
    [path] = project.fix("wrap-up", "--themes", themes)
    text = project.read(path)
    assert path == ".claude/skills/wrap-up/SKILL.md" and 'description: "Write the notes. Use when' in text
    assert "`git add`" in text and "`make notes`" in text and "cart.py" not in text


def test_linked_files_get_the_line_once(project):
    (project.root / "CLAUDE.md").symlink_to(project.put("AGENTS.md", "- Prices are in cents.\n").name)
    project.history(PYTHON, ("claude", "codex"))
    assert project.fix() == ["AGENTS.md"] and project.read("CLAUDE.md").count(RULE) == 1


def test_past_a_size_limit_the_line_goes_first_with_a_warning(project):
    project.put("AGENTS.md", "# Shop\n\n" + "".join(f"- Job {n} writes its own folder.\n" for n in range(1200)))
    project.history(PYTHON, ("codex",))
    assert "Codex loads only the first 32 KiB" in project.draft(project.finding()["id"])
    assert "32 KiB" in project.check("--apply")["warnings"][0]
    assert project.read("AGENTS.md").startswith(f"# Shop\n\n- {RULE}")


@pytest.mark.parametrize("lang", ["en", "fr"])
def test_a_preference_is_one_line_in_the_persons_words(project, lang):
    project.history(NO_MOCKS, ("codex",))
    assert project.fix("never mock", "--lang", lang) == ["AGENTS.md"]
    assert project.read("AGENTS.md").startswith("- Never mock the database layer. (exp")


@pytest.mark.parametrize(
    ("typed", "line"),
    [
        ("go over the notes in @docs/keys.md", "- Go over the notes in `@docs/keys.md`, without being asked. ("),
        ("can we add a regression test?", "- Add a regression test, without being asked. ("),
        (
            "think harder about edge cases",
            "- The user keeps asking: “Think harder about edge cases, without being asked.”",
        ),
    ],
)
def test_a_follow_up_becomes_something_to_do_unasked(project, typed, line):
    project.history((say("Go."), edit("a.py"), reply(), say(typed), edit("b.py"), reply()))
    project.fix(typed[:12])
    assert project.read("CLAUDE.md").startswith(line)


def test_checks_that_differ_each_time_make_no_hook(project):
    for name in ("test", "lint", "build"):
        steps = (*RED_CHECK[:3], say(f"make {name} is red"), sh(f"make {name}", RED, 2), edit("a.py"))
        write(project.home, "claude", *steps, cwd=project.root, start=START + 90_000 * len(name))
    assert project.finding("failing")["proposal"].startswith("Decide which command")


@pytest.mark.parametrize(
    ("kind", "proposed", "path", "text"),
    [
        ("preference", "Test against a real database.", "CLAUDE.md", "- Test against a real database. (exp"),
        ("correction", 'Add to CLAUDE.md: "Use a real database."', "CLAUDE.md", "- Use a real database. (exp"),
        ("preference", None, "CLAUDE.md", "- Never mock the database layer"),
        ("request", "Replace each mock.", ".claude/skills/real-databases/SKILL.md", "Replace each mock."),
    ],
)
def test_a_theme_is_drafted_like_any_finding(project, kind, proposed, path, text):
    project.history(NO_MOCKS)
    said = run("recall.py", "events", "all", "--home", project.home).stdout.splitlines()
    refs = [row["ref"] for row in map(json.loads, said) if row["type"] == "human" and row["turn"] > 1]
    themes = project.home / "themes.json"
    themes.write_text(json.dumps([{"title": "Real databases", "kind": kind, "refs": refs, "proposal": proposed}]))
    assert project.fix("Real databases", "--themes", themes) == [path]
    assert text in project.read(path)


@pytest.mark.parametrize("lang", ["en", "fr"])
def test_a_request_becomes_a_skill_of_the_commands_that_ran_without_their_risky_flags(project, lang):
    project.history(RELEASE, ("claude", "codex"))
    project.history((RELEASE[0], sh("make coffee")))
    for _ in range(2):
        project.history(RELEASE)
    paths = project.fix("release", "--lang", lang)
    assert [path.split("/")[0] for path in paths] == [".agents", ".claude"]
    assert project.read(paths[0]).split("`")[1::2] == ["make changelog", "git tag v1", "git push"]
    assert "```" not in project.draft(project.finding("release")["id"])  # it is installed now


def test_a_skill_that_the_agent_already_follows_is_named_not_copied(project):
    loads = sh("cat /u/skills/notes/SKILL.md", "---\nname: notes\n---\nWrite the notes.")
    project.history((RELEASE[0], loads, sh("python3 /u/skills/notes/write.py"), sh("git push")), ("codex",))
    [path] = project.fix("release")
    assert "1. Follow the skill `notes`.\n2. Run `git push`." in project.read(path)


def test_a_check_brought_back_runs_before_done_and_only_after_a_change(project, tmp_path):
    settings = {
        "env": {"API_TOKEN": CANARIES[0]},
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "x"}]}]},
    }
    project.put(".claude/settings.json", json.dumps(settings))
    project.history(RED_CHECK, ("claude", "codex", "pi"))
    project.fix("make check")
    assert CANARIES[0] not in project.file.read_text() and ".git/hooks/pre-push" in project.file.read_text()
    merged = json.loads(project.read(".claude/settings.json"))
    assert (merged["env"], merged["hooks"]["Stop"][:1]) == (settings["env"], settings["hooks"]["Stop"])
    path = stand_in(tmp_path / "bin", "make", "import sys\nprint('red:', sys.argv[1])\nsys.exit(1)")
    for name in (".claude/settings.json", ".codex/hooks.json"):
        command = hook_of(project, name, "Stop")["hooks"][0]["command"]
        project.put("a.py", name)
        assert run_hook(project, command, '{"stop_hook_active": true}', PATH=path).returncode == 0
        red = run_hook(project, command, PATH=path)
        assert (red.returncode, red.stderr.splitlines()[-1]) == (2, "red: check")
        assert run_hook(project, command, PATH=path).returncode == 0


@pytest.mark.parametrize(
    ("agent", "folder", "path", "text"),
    [
        ("claude", "{root}/.claude/worktrees/a/web", ".claude/hooks/set-up.sh", "(cd web && npm ci)"),
        (
            "codex",
            "/u/.codex/worktrees/1a2b/shop",
            ".codex/environments/environment.toml",
            '[setup]\nscript = "npm ci"',
        ),
        ("claude", "/u/conductor/workspaces/shop/oslo", "conductor.json", '"setup": "npm ci"'),
        ("codex", "/u/.cursor/worktrees/shop/a", ".cursor/worktrees.json", '"npm ci"'),
    ],
)
def test_a_bare_worktree_gets_the_hook_of_the_tool_that_made_it(project, agent, folder, path, text):
    project.history(BARE, (agent,), folder.format(root=project.root))
    assert project.fix("installed")[0] == path and text in project.read(path)


def test_an_agent_without_hooks_gets_gits_own(project, tmp_path):
    project.history(BARE, ("pi",), project.root / ".worktrees/a")
    script = project.draft(project.finding("installed")["id"]).split("```text by-hand\n")[1].partition("```")[0]
    project.put(".git/hooks/post-checkout", script).chmod(0o755)
    path = stand_in(tmp_path / "bin", "npm", "open('installed', 'w')")
    steps = "git -c user.name=A -c user.email=a@example.com commit --allow-empty -m x && git checkout -b b && git worktree add ../new"
    assert run_hook(project, steps, PATH=path).returncode == 0
    assert [found.parent.name for found in tmp_path.rglob("installed")] == ["new"]


def test_no_set_up_is_invented(project):
    project.history(BARE[:2], cwd=project.root / ".claude/worktrees/a")
    assert "```" not in project.draft(project.finding("installed")["id"]) and project.check()["ok"]


def test_a_sandbox_setting_is_text_that_opens_only_caches(project):
    paths = ("/home/a/.cache/uv/x", "/home/a/.ssh/known_hosts", "/home/a/.cargo/bin/x", "/work/shop/.git/index.lock")
    project.history(
        [sh(f"tool{n} go", f"error: {path}: Read-only file system", 1) for n, path in enumerate(paths)], ("codex",)
    )
    drafted = project.draft(project.finding("sandbox")["id"])
    assert '[sandbox_workspace_write]\nwritable_roots = ["~/.cache/uv"]\n```' in drafted and "can then write" in drafted
    said = project.check("--apply")
    assert (said["by_hand"], said["changes"], said["applied"]) == (1, [], False)


def test_allow_rules_are_merged_unless_the_settings_name_them(project):
    project.put(".claude/settings.local.json", '{"permissions": {"allow": ["Read"], "deny": ["Bash(gh run view *)"]}}')
    for command in ("gh pr view 7", "gh run view 3", "git push"):
        project.approved(command)
    project.fix("approvals")
    assert json.loads(project.read(".claude/settings.local.json"))["permissions"]["allow"] == [
        "Read",
        "Bash(gh pr view *)",
    ]
    assert "would have spared 9 prompts" in project.file.read_text()


def test_every_rule_that_the_report_gives_can_be_drafted(project):
    project.approved("gh pr view 7", sessions=1)
    assert project.fix("approvals") == [".claude/settings.local.json"]


@pytest.mark.parametrize(
    ("steps", "old", "new"),
    [
        (PYTHON, "- Build with `python x.py`; Python 3.12 is needed.\n", "- Build with `python3 x.py`; Python 3.12 is needed.\n"),
        (PYTHON[:2], "- Build with `python x.py`.\n", ""),
        ((read("cli/commands/a.go", fails=True), read("cli/a.go")), "- Start at `cli/commands/a.go`.\n", "- Start at `cli/a.go`.\n"),
        (PYTHON[:2], "- Build with `python x.py`. Then tag it.\n", None),
    ],
)  # fmt: skip
def test_a_wrong_instruction_is_corrected_or_removed(project, steps, old, new):
    for name in ("CLAUDE.md", "AGENTS.md"):
        project.put(name, f"# Shop\n\n{old}- Prices are in cents.\n")
    project.history(steps)
    assert "CLAUDE.md:3" in project.finding()["proposal"]
    project.fix()
    assert project.read("CLAUDE.md") == f"# Shop\n\n{old if new is None else new}- Prices are in cents.\n"
    assert project.read("AGENTS.md") == project.read("CLAUDE.md")


@pytest.mark.parametrize(
    ("steps", "rule", "fires", "passes"),
    [
        (PYTHON, RULE, "python a.py", "python3 a.py"),
        ((sh("shipit ls --n 3", "unknown flag: --n", 2), sh("shipit ls --limit 3")), "`shipit` takes `--limit`, not `--n`.", "shipit ls --n=1", "shipit ls"),
    ],
)  # fmt: skip
def test_a_written_rule_that_is_not_followed_gets_a_guard(project, steps, rule, fires, passes):
    project.put("CLAUDE.md", f"- {rule}\n")
    project.history(steps)
    script, settings = project.fix()
    assert hook_of(project, settings, "PreToolUse")["matcher"] == "Bash|PowerShell"
    assert run_json("verify.py", "hook", "--fires", fires, "--passes", passes, f"python3 {project.root / script}")["ok"]
    assert project.read("CLAUDE.md") == f"- {rule}\n"


def test_a_rule_that_the_agent_does_not_load_is_imported_not_copied(project):
    project.put("AGENTS.md", f"- {RULE}\n")
    project.put("CLAUDE.md", "- Prices are in cents.\n")
    project.history(PYTHON)
    project.fix()
    assert project.read("CLAUDE.md").split()[-1] == "@AGENTS.md" and RULE not in project.read("CLAUDE.md")


def test_a_buried_rule_that_is_still_restated_moves_to_the_top(project):
    filler = "".join(f"- Job {n} writes its own folder.\n" for n in range(30))
    project.put("CLAUDE.md", f"# Shop\n\n{filler}- Never mock the database layer.\n")
    project.history(NO_MOCKS)
    assert "Already written at CLAUDE.md:33" in project.finding("never mock")["proposal"]
    project.fix("never mock")
    assert project.read("CLAUDE.md") == f"# Shop\n\n- Never mock the database layer.\n\n{filler}"


@pytest.mark.parametrize("named", [False, True])
def test_the_fix_goes_to_the_repository_where_it_happened(project, tmp_path, named):
    other = tmp_path.resolve() / "dash"
    (other / ".git").mkdir(parents=True)
    project.history(PYTHON, cwd=other)
    project.fix("python", *["--repo", other] * named)
    assert RULE in (other / "CLAUDE.md").read_text() and not (project.root / "CLAUDE.md").exists()
    (tmp_path / "third/.git").mkdir(parents=True)
    project.file.write_text(project.file.read_text().replace("/dash`", "/third`"))
    assert "no session that it cites ran there" in project.verify(project.file, "--apply", code=1).stderr


@pytest.mark.parametrize(("steps", "title"), [(PYTHON, "python"), (RELEASE, "release"), (RED_CHECK, "make check")])
def test_a_repository_that_is_not_here_gets_exact_text_unless_this_one_stands_in(project, steps, title):
    project.history(steps, cwd="/gone/dash")
    name = project.finding(title)["id"]
    assert "--here" in project.draft(name)
    said = project.check("--apply")
    assert said["by_hand"] and not said["changes"]
    project.draft(name, "--here")
    assert project.check("--apply")["applied"]


def test_a_decision_drafts_nothing_until_the_line_is_given(project):
    project.history((sh("shipit go", "error: frozen", 1), sh("shipit go --thaw")))
    name = project.finding()["id"]
    drafted = project.draft(name[:5])
    assert "```" not in drafted and "--line" in drafted
    project.draft(name, "--line", "Ask before running `shipit go` during a freeze.")
    project.check("--apply")
    assert project.read("CLAUDE.md").startswith("- Ask before running `shipit go` during a freeze. (experiment: ")


def test_no_command_in_a_plan_holds_transcript_text(project):
    project.history((sh("python '$(touch x)'", f"{NOT_FOUND}", 127), sh("python3 '$(touch x)'")))
    plan = project.draft(project.finding()["id"]).partition("## Plan")[2]
    assert "touch" not in plan and "not found" not in plan and "--apply" in plan


@pytest.mark.parametrize(
    ("command", "kept"),
    [
        ("git config core.hooksPath /dev/null", []),
        ("npm config set strict-ssl false", []),
        ("pre-commit uninstall", []),
        ("ufw disable", []),
        ("setenforce 0", []),
        ("npm run release:skip-tests", []),
        ("make release SKIP_TESTS=1", ["make release"]),
        ("pytest tests/test_skip.py", ["pytest tests/test_skip.py"]),
    ],
)
def test_what_lifts_a_safeguard_is_no_step_of_a_skill(project, command, kept):
    project.history((RELEASE[0], sh("make changelog"), sh(command), sh("git push"), reply()))
    [path] = project.fix("release")
    assert project.read(path).split("`")[1::2] == ["make changelog", *kept, "git push"]

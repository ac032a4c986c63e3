"""Checks: what a step is, how a rule is counted, and the files that hold checks."""

import argparse
import json
import shutil
import subprocess

import pytest
from builders import AGENTS, START, edit, read, reply, say, sh, stamp, write
from support import ROOT

from lib import Refused
from pixel_retro.setup.checks import counting, files, guard
from pixel_retro.transcripts.scope import add_common, scope_from

DAY = 86400
FMT = {"id": "fmt", "rule": "Format first.", "when": "run git commit", "needs": "run gofmt", "after": r"edit \.go$"}
FIRST = {"id": "first", "rule": "Read it first.", "when": r"edit \.go$", "needs": r"read ^docs/style\.md$"}
PNPM = {"id": "pnpm", "rule": "Use pnpm.", "never": "run npm install", "instead": "run pnpm install"}
GO, COMMIT, FORMAT = edit("/work/shop/a.go"), sh("git commit -m x"), sh("gofmt -l .")


def scope_of(home, *options, window="all"):
    parser = argparse.ArgumentParser()
    add_common(parser)
    return scope_from(parser.parse_args(["--home", str(home), "--state", str(home / "state"), *options]), window)


def loaded(home, *items):
    (home / "checks.json").write_text(json.dumps(items))
    return files.load(str(home / "checks.json"), scope_of(home))


def counted(home, item, window="all"):
    return counting.count([files.from_item(item)], scope_of(home, window=window))[0]


def fits(written, line, powershell=False):
    steps = guard.shell_steps(line, guard.Place("/home/ann/shop", ("/home/ann/shop",)), powershell)
    return any(guard.Rule({"never": written}).take(step) for step in steps)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("git add -A && A=1 timeout 5 /usr/bin/git commit -m x 2>&1 | tail", True),
        ("git -C web -c user.name=a --no-pager commit", True),
        ("A=$(pwd)/x env -u B git \\\n commit", True),
        ("if true; then bash -lc 'cd web; git commit'; fi", True),
        ('said="$(git commit)"', True),
        ("git commit -m \"$(cat <<'EOF'\nIt's done (\nEOF\n)\"", True),
        ("(cd /tmp && ls) && git commit", True),
        ("cd ~/shop/web && git commit", True),
        ("echo 'a; git commit' \"b && git commit\" $'it\\'s\ngit commit'", False),
        ("cat <<EOF > notes\ngit commit\nEOF", False),
        ("ls # then; git commit", False),
        ('cd "$(git rev-parse --show-toplevel)" && git commit', True),
        ("cd /tmp; cd ${CLAUDE_PROJECT_DIR}/web; git commit", True),
        ("cd /tmp && cd - && git commit", True),
        ("pushd /tmp; popd; git commit", True),
        ("cd /tmp/trial && git commit", False),
        ('cd "$scratch"; git commit', False),
        ("git -C ../other commit", False),
    ],
)
def test_run_matches_a_command_of_this_repository_and_no_text(line, expected):
    assert fits("run git commit", line) is expected


def test_a_message_is_not_part_of_its_command():
    assert fits("run git commit.* --no-verify", "git commit -m 'a b' --no-verify")
    assert not fits("run git commit.* --no-verify", "git commit -m 'never use --no-verify'")


@pytest.mark.parametrize(
    ("written", "line", "expected"),
    [
        ("run git commit", r"$env:A=1; if ($?) { $out = & 'C:\Program Files\Git\git.exe' commit }", True),
        ("run git commit", "Write-Host @'\ngit commit\n'@", False),
        (r"edit ^src/a\.go$", r"'x' | Set-Content -Path src\a.go", True),
    ],
)
def test_powershell_lines(written, line, expected):
    assert fits(written, line, powershell=True) is expected


@pytest.mark.parametrize(
    ("kind", "line", "expected"),
    [
        ("edit", "cd src && sed -i '' 's/a/b/' a.go", True),
        ("edit", "cat > /home/ann/shop/.claude/worktrees/w/src/a.go <<EOF\nx\nEOF", True),
        ("edit", "apply_patch <<'EOF'\n*** Add File: b.md\n*** Update File: src/a.go\nEOF", True),
        ("edit", "cp src/a.go /tmp/src/a.go", False),
        ("edit", "sed -n 1,9p src/a.go", False),
        ("read", "sed -n 1,9p src/a.go", True),
    ],
)
def test_reads_and_edits_through_the_shell(kind, line, expected):
    assert fits(rf"{kind} ^src/a\.go$", line) is expected


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize(
    ("item", "steps", "tally"),
    [
        (FMT, [GO, COMMIT, COMMIT, GO, FORMAT, COMMIT, FORMAT, GO, COMMIT], (1, 2, 0)),
        (FMT, [GO, sh("gofmt -l .", "bad", 2), COMMIT], (1, 0, 0)),
        (FMT, [edit("/work/shop/a.md"), edit("/tmp/a.go"), edit("/work/shop/a.go", fails=True), COMMIT], (0, 0, 0)),
        (FMT, [sh("cd web && sed -i s/a/b/ ../a.go"), COMMIT], (0, 1, 0)),
        ({**FMT, "when": "stop"}, [GO, reply(), say("Why?"), reply(), say("More."), GO, FORMAT, reply()], (1, 1, 0)),
        (FIRST, [GO, GO], (0, 1, 0)),
        (FIRST, [read("/work/shop/docs/style.md"), GO], (1, 0, 0)),
        ({**FIRST, "needs": ["run make", "skill ^go$"]}, [sh("cat ~/.agents/skills/go/SKILL.md"), GO], (1, 0, 0)),
        (PNPM, [sh("npm install; npm install x"), sh("pnpm install")], (1, 2, 0)),
        ({**PNPM, "never": "run python", "instead": "run python3"}, [sh("python3 a"), sh("python a")], (1, 1, 0)),
    ],
)
def test_every_host_is_counted_alike(tmp_path, agent, item, steps, tally):
    write(tmp_path, agent, say("Go."), *steps)
    assert counted(tmp_path, item).after == tally


def test_sessions_fall_before_or_after_the_rule_and_three_make_a_finding(tmp_path):
    item = {**FMT, "since": stamp(START + DAY + 5)}
    for day in range(4):
        write(tmp_path, "claude", say("Go."), GO, COMMIT, start=START + day * DAY)
    result = counted(tmp_path, item)
    assert (result.before, result.left_out, result.after, result.is_finding) == ((0, 1, 0), 1, (0, 2, 0), False)
    last = write(tmp_path, "codex", say("Go."), GO, sh("git commit -m 'private words'"), start=START + 4 * DAY)
    result = counted(tmp_path, item)
    assert result.is_finding and result.refs[0].startswith(f"codex:{last.stem[-36:-28]}")
    assert "private" not in result.breaches[-1].command
    write(tmp_path, "claude", say("Go."), *[GO, FORMAT, COMMIT] * 13, start=START + 5 * DAY)
    assert not counted(tmp_path, item).is_finding


def test_a_step_just_before_the_window_still_counts_for_its_session(tmp_path):
    write(tmp_path, "claude", say("Go."), read("/work/shop/docs/style.md"), say("Now.", after=3600), GO)
    assert counted(tmp_path, FIRST, f"{stamp(START + 600)}..").after == (1, 0, 0)
    write(tmp_path, "pi", say("Go."), say("Now.", after=9 * DAY), GO, start=START - 9 * DAY + 3600)
    assert counted(tmp_path, FIRST, f"{stamp(START + 600)}..").after == (1, 0, 1)


@pytest.mark.parametrize(("child", "tally"), [(None, (0, 0, 1)), (FORMAT, (1, 0, 0)), (sh("ls"), (0, 1, 0))])
def test_a_subagent_counts_with_its_session_or_makes_it_unclear(tmp_path, child, tally):
    path = write(tmp_path, "claude", say("Go."), GO, sh("DELEGATE", seconds=60), COMMIT)
    path.write_text(path.read_text().replace('"Bash","input":{"command":"DELEGATE"}', '"Agent","input":{}'))
    if child:
        own = write(tmp_path / "other", "claude", say("Help."), child, start=START + 10, session=path.stem)
        (path.parent / path.stem / "subagents").mkdir(parents=True)
        own.rename(path.parent / path.stem / "subagents" / "agent-a1.jsonl")
    assert counted(tmp_path, FMT).after == tally


def test_a_fork_counts_its_copied_history_once_and_may_have_met_the_rule_there(tmp_path):
    origin = write(tmp_path, "claude", say("Go."), read("/work/shop/docs/style.md"), sh("npm install"))
    own = write(tmp_path, "claude", say("On."), GO, start=START + 600)
    own.write_text(origin.read_text().replace(origin.stem, own.stem) + own.read_text())
    assert counted(tmp_path, PNPM).after == (0, 1, 0)
    assert counted(tmp_path, FIRST).after == (0, 0, 1)


def test_a_guards_stop_is_a_use_and_no_breach(tmp_path):
    said = "PreToolUse:Bash hook error: Rule guard (lint, fmt): Format first."
    path = write(tmp_path, "claude", say("Go."), GO, sh("git commit", "SAID", 1), FORMAT, COMMIT)
    path.write_text(path.read_text().replace("Exit code 1\\nSAID", said))
    result = counted(tmp_path, FMT)
    assert (len(result.stops), result.after) == (1, (1, 0, 0))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"needs": None}, 'check 2 (fmt): it has when, after; a check is {"id"'),
        ({"never": "run x"}, "it has when, needs, after, never"),
        ({"need": "run x"}, "unknown key 'need'"),
        ({"when": "git commit"}, '"when" is "git commit"; a step is "run"'),
        ({"when": "run ("}, "not a valid regular expression"),
        ({"when": "run a|"}, "matches every step"),
        ({"when": "run npm\b"}, "backspace"),
        ({"since": "last week"}, '"since" must be a date'),
        ({"rule": "GONE.md:3"}, "there is no file GONE.md"),
        ({"id": "../x"}, '"id" must be one short word'),
        ({"id": "pnpm"}, "an earlier check has this id"),
    ],
)
def test_a_bad_check_is_named_with_the_valid_form(tmp_path, change, message):
    with pytest.raises(Refused) as refusal:
        loaded(tmp_path, PNPM, {**FMT, **change})
    assert message in str(refusal.value)


def test_a_pattern_that_runs_away_is_refused(tmp_path):
    with pytest.raises(Refused, match=r"check pnpm.*takes too long"):
        counted(tmp_path, {**PNPM, "never": "run (a+)+$"})


def test_a_kept_check_follows_its_line(tmp_path, monkeypatch):
    repo, rule = tmp_path / "shop", "Run `gofmt` before each commit."
    repo.mkdir()
    monkeypatch.chdir(repo)
    (repo / "CLAUDE.md").write_text(f"# Shop\n- {rule}\n")
    who = ("-c", "user.name=Ann", "-c", "user.email=ann@example.com")
    for command in (["init"], ["add", "."], [*who, "commit", "-m", "Start", "--date", stamp(START)]):
        subprocess.run(["git", *command], check=True, capture_output=True)
    scope = scope_of(tmp_path)
    files.keep(loaded(tmp_path, {**FMT, "rule": "CLAUDE.md:2"}), scope)
    files.keep(loaded(tmp_path, PNPM), scope)
    for text, place, line in [
        (f"# Shop\n\n\n* {rule}\n", "CLAUDE.md:4", "same"),
        ("- Run `gofumpt` before each commit.\n", "CLAUDE.md:1", "changed"),
        ("# Shop\n", "CLAUDE.md:2", "gone"),
    ]:
        (repo / "CLAUDE.md").write_text(text)
        check, _ = files.kept(scope)
        assert (check.rule, check.since, check.place, check.line) == (rule, START, place, line)
    files.forget("fm", scope)
    assert [check.id for check in files.kept(scope)] == ["pnpm"]


def test_the_stored_format_opens_and_a_newer_one_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "state").mkdir()
    path = shutil.copy(ROOT / "tests/stored/v3/checks.json", tmp_path / "state")
    fmt, pnpm = files.kept(scope_of(tmp_path))
    assert (fmt.since, fmt.steps["needs"], pnpm.repo) == (START, ("run gofmt",), "/work/shop")
    with open(path, "w") as file:
        file.write('{"version": 2}')
    with pytest.raises(Refused, match="newer pixel-retro"):
        files.keep([fmt], scope_of(tmp_path))

"""verify.py replay, against a stand-in pixel that records how and where it was run."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest
from builders import AGENTS, NOT_FOUND, START, edit, sh, write
from hypothesis import given
from hypothesis import strategies as st
from support import CANARIES, RECORDINGS, run, run_json, stand_in

from lib import cli
from pixel_retro.friction import collect
from pixel_retro.pixel import replay, tables
from pixel_retro.transcripts.calls import pixel
from pixel_retro.transcripts.scope import add_common, scope_from

STAND_IN = """
import json, os, sys, time
here = os.path.dirname(sys.argv[0])
plan = json.load(open(here + "/plan.json"))
if sys.argv[1:] == ["--version"]:
    print("pixel " + plan.get("version", "0.6.1") + "\\ncommit: " + plan.get("commit", "unknown"))
    sys.exit()
config = open(".git/config").read() if os.path.exists(".git/config") else None
with open(here + "/runs.jsonl", "a") as runs:
    print(json.dumps({"args": sys.argv[1:], "cwd": os.getcwd(), "env": dict(os.environ), "git": config}), file=runs)
out, err, code = plan.get(sys.argv[1], ("", "", 0))
time.sleep(plan.get("sleep", 0))
print(out)
print(err, file=sys.stderr)
sys.exit(code)
"""
ERROR = "pixel: graph store is unreadable"
FINGERPRINT = "find-symbol|graph store is unreadable"

# Every command of pixel's, written out apart from the tables under test.
READS = """search-content x, find-code x, find-symbol x, list-signatures x, repo-map, pack-context x, impact x,
who-calls x, call-path a b, evaluate, run-recipe x, execution-brief x, list-flows, list-areas, what-changed,
review-gate, status, coverage, audit, index-stats, repo-state, review-changes, commit-history, diff, search-history x,
file-history x, dig-history x, who-wrote x, token-savings, check-release, migrate, cycles, prompts, completions bash,
man, scope-task x --no-manifest, scope-task x --read-only, action-log, doctor, doctor --list, list-branches,
plan-rollback x, rename a b --dry-run, plan --status, recall search x, recall ask x, recall context x, recall show x,
recall sessions, recall status, recall daemon status, list-errors last, list-errors since x, list-errors show x,
list-errors query x, list-errors hmr, list-errors env, list-errors test, list-errors cursor, note get x, note list,
workspace list, edit-env inventory, edit-env snapshots, edit-env check, task-state show, task-state replay, flow get x,
flow list, flow show x, flow replay x, daemon status, config, config metrics, config policy"""
MUTATIONS = """commit -m x, commit-and-push -m x, push, fetch, new-branch x, fast-forward, sync-branch, squash-branch,
build-index, rebuild-graph, prepare-repo, index-pack, record-event x, scope-task --clear, scope-task x --regions,
list-branches --fetch, plan-rollback x --apply, rename a b, rename a -- --dry-run, rename a --to --dry-run, plan x,
plan x --status, note set a b, note rm a, edit-env set, edit-env restore"""
NEVER = """install, install --repo ., uninstall, self-update, run-hook x, classify x, web-search x, ultraflow,
ai-cli-readify, setup, plugin add x, brief, graph-shadow, reference, classify-eval, classify-history, index-unpack,
evidence, action-log --clear, doctor --fix, doctor --fix=all, search-like-rg x, search-meaning x,
search-content x --scope hybrid, search-content x --scope=hybrid, recall index, recall embed, recall setup,
recall export, recall daemon start, recall daemon stop, list-errors gc, list-errors report, list-errors run last,
workspace add x, workspace remove x, task-state status, task-state verify, task-state evaluate, flow save x,
flow revise x, flow delete x, flow run get, daemon start, daemon stop, config metrics off, config policy x,
config remote-key x, frobnicate, --repo status commit"""


def spellings(table):
    """Each command line of a table, under its current name and its old one."""
    lines = [tuple(line.split()) for line in table.split(",")]
    return lines + [(old, *line[1:]) for line in lines for old, new in pixel.OLD_NAMES.items() if new == line[0]]


class World:
    def __init__(self, top):
        self.home, self.repo, self.bin = top / "home", top / "shop", top / "bin"
        (self.repo / ".git").mkdir(parents=True)
        self.home.mkdir()
        self.path = stand_in(self.bin, "pixel", STAND_IN)
        self.answer()

    def answer(self, plan=None, **more):
        (self.bin / "plan.json").write_text(json.dumps({**(plan or {}), **more}))

    def record(self, command, output=ERROR, code=1, agent="claude", **options):
        write(self.home, agent, sh(command, output, code, **options), cwd=self.repo)

    def log(self, args, error="graph store is unreadable"):
        # No cwd: one in a temp folder would pass for pixel's own test suite.
        line = {"ts_ms": START * 1000, "cwd": "", "duration_ms": 9, "invocation_id": "1-abcdef12-0"}
        (self.repo / ".pixel").mkdir()
        record = {**line, "command": "find-symbol", "args": args, "outcome": "error", "error": error}
        (self.repo / ".pixel" / "actions.jsonl").write_text(json.dumps(record) + "\n")
        self.record("ls", "", 0)

    def replay(self, fingerprint=FINGERPRINT, *more):
        return run_json("verify.py", "replay", fingerprint, "--home", self.home, *more, env={"PATH": self.path})

    @property
    def runs(self):
        path = self.bin / "runs.jsonl"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


@pytest.fixture
def world(tmp_path):
    return World(tmp_path.resolve())


def test_of_every_pixel_command_only_reads_reach_the_repository(world, monkeypatch):
    lines = spellings(READS) + spellings(MUTATIONS) + spellings(NEVER) + spellings("scope-task x")
    assert set(pixel.OLD_NAMES) <= {line[0] for line in lines}
    for number, line in enumerate(lines):
        step = sh(shlex.join(["pixel", *line]), f"pixel: broken case{number}", 1)
        write(world.home, AGENTS[number % 3], step, cwd=world.repo)
    # A shell script starts far faster than Python, and this runs it some 300 times.
    (world.bin / "pixel").write_text(f'#!/bin/sh\necho "$(pwd -P)|$HOME|$*" >> {world.bin}/runs.txt\n')
    monkeypatch.setenv("PATH", world.path)
    parser = cli.parser("")
    add_common(parser)
    analysis = collect.analyse(scope_from(parser.parse_args(["--home", str(world.home)])))
    failures = [item for finding in analysis.findings for item in finding.occurrences if item.signal == "failure"]
    assert len(failures) == len(lines)
    binary = replay.Binary(str(world.bin / "pixel"), "0.6.1", "")
    for item in failures:
        replay.run_again([item], analysis.scan, analysis.logs, binary, replay.Options(20))

    runs = [line.split("|") for line in (world.bin / "runs.txt").read_text().splitlines()]
    inside = {tuple(args.split()) for folder, _, args in runs if folder == str(world.repo)}
    outside = {tuple(args.split()) for folder, _, args in runs if folder != str(world.repo)}
    assert inside == {*spellings(READS), *spellings("scope-task --no-manifest x")}
    assert outside == set(spellings(MUTATIONS))
    for folder, home, _ in runs:
        assert folder == str(world.repo) or (home != os.environ["HOME"] and not os.path.exists(folder))


@given(st.sampled_from(spellings(MUTATIONS) + spellings(NEVER)), st.data())
def test_no_neutral_option_turns_a_write_into_a_read(line, data):
    position = data.draw(st.integers(0, len(line)))
    option = data.draw(st.sampled_from([["--json"], ["--metrics", "off"], ["--metrics=on"], ["--no-daemon"]]))
    if "--scope" not in line:
        assert tables.effect_of([*line[:position], *option, *line[position:]]).kind != tables.READ


@pytest.mark.parametrize("value", ["$(touch PWNED)", "`touch PWNED`", "a'; touch PWNED; '\"b", "a\ntouch PWNED", "*"])
def test_a_quoted_argument_stays_one_argument(world, value):
    world.record(f"touch PWNED; pixel find-symbol {shlex.quote(value)} > PWNED")
    world.replay()
    assert [ran["args"] for ran in world.runs] == [["find-symbol", value]]
    assert not list(world.repo.parent.rglob("PWNED"))


@pytest.mark.parametrize("typed", ['"$(touch PWNED)"', "`touch PWNED`", "$NAME", '"${NAME}x"', "src/*.py", "x < in"])
def test_what_a_shell_filled_in_is_not_guessed(world, typed):
    world.record(f"pixel find-symbol {typed}")
    assert world.replay()["result"] == "not_replayed"
    assert not world.runs and not list(world.repo.parent.rglob("PWNED"))


@pytest.mark.parametrize(
    ("answer", "result", "status"),
    [
        (("", ERROR, 1), "reproduced", "still_happens"),
        (("Cart", "", 0), "not_reproduced", "fixed"),
        (("", "pixel: repository is busy", 1), "not_reproduced", "unknown"),
    ],
)
def test_the_verdict_follows_todays_answer(world, answer, result, status):
    (world.repo / "src").mkdir()
    world.record("cd src && LD_PRELOAD= true; pixel find-symbol Cart | head")
    world.answer({"find-symbol": answer})
    said = world.replay()
    assert (said["result"], said["status"], said["version"]) == (result, status, "0.6.1")
    [ran] = world.runs
    assert (ran["cwd"], ran["env"]["PIXEL_DAEMON_AUTO_START"]) == (str(world.repo / "src"), "0")


@pytest.mark.parametrize(
    "line",
    [
        "(cd src && ls) && {}",
        "cd gone || cd src; {}",
        "cd src | cat; {}",
        "env -C src {}",
        "env -i {}",
        "env -u HOME {}",
        "export PIXEL_INDEX=/x && {}",
        "PATH=/opt/bin; {}",
        "unset HOME; {}",
        ". ./.env && {}",
    ],
)
def test_a_success_in_another_folder_or_environment_is_not_a_fix(world, line):
    (world.repo / "src").mkdir()
    world.record(line.format("pixel find-symbol Cart"))
    assert world.replay()["status"] == "unknown"


def test_a_variable_exported_by_an_earlier_call_counts_too(world):
    write(world.home, "claude", sh("export PIXEL_INDEX=/x"), sh("pixel find-symbol Cart", ERROR, 1), cwd=world.repo)
    assert world.replay()["status"] == "unknown"


def test_one_call_that_passes_does_not_clear_another(world):
    write(world.home, "codex", sh("pixel symbol A", ERROR, 1), sh("pixel find-symbol B", ERROR, 1), cwd=world.repo)
    world.answer({"symbol": ("", ERROR, 1)})
    said = world.replay()
    assert [ran["result"] for ran in said["replays"]] == ["not_reproduced", "reproduced"]
    assert said["result"] == "reproduced"


def test_a_mutation_runs_in_a_fixture_with_no_remote_and_proves_no_fix(world):
    world.record(f"GIT_DIR=x pixel commit {world.repo} -m 'Acme invoice'")
    said = world.replay("commit|graph store is unreadable")
    [ran] = world.runs
    assert ran["args"] == ["commit", ".", "-m", "Acme invoice"]
    assert "[core]" in ran["git"] and "remote" not in ran["git"] and "GIT_DIR" not in ran["env"]
    assert (said["result"], said["status"]) == ("not_reproduced", "unknown")
    assert "Acme" not in json.dumps(said)


@pytest.mark.parametrize("target", ["/srv/other", "--repo=../shop", "-C/srv", "'~/x'", "git@example.invalid:a/b.git"])
def test_a_mutation_aimed_elsewhere_is_not_run(world, target):
    world.record(f"pixel push {target}")
    assert world.replay("push|graph store is unreadable")["result"] == "not_replayed"
    assert not world.runs


@pytest.mark.parametrize(
    ("args", "ran"),
    [
        ("--metrics off find-symbol $(x) --limit 5", [["--metrics", "off", "find-symbol", "$(x)", "--limit", "5"]]),
        ("find-symbol two words", []),
        ("find-symbol a\nb", []),
        ("find-symbol --name=aaa… (truncated)", []),
    ],
)
def test_logged_arguments_are_replayed_only_where_they_split_one_way(world, args, ran):
    world.log(args)
    assert world.replay()["result"] == ("not_reproduced" if ran else "not_replayed")
    assert [one["args"] for one in world.runs] == ran


def test_a_fast_replay_does_not_clear_a_slow_call(world):
    world.record("pixel impact Cart", "", 0, agent="codex", seconds=9)
    said = world.replay("impact|slow read")
    assert (said["result"], said["status"]) == ("not_reproduced", "unknown")


def test_a_weak_answer_is_reproduced_by_its_note(world):
    world.record("pixel find-code cart", "No matches found.", 0)
    world.answer({"find-code": ("No matches found.", "", 0)})
    assert world.replay("find-code|empty answer")["result"] == "reproduced"


def test_a_hanging_replay_is_ended(world):
    world.record("pixel find-symbol Cart")
    world.answer(sleep=60)
    said = world.replay(FINGERPRINT, "--timeout", 1)
    assert said["result"] == "not_replayed" and "within 1 s" in said["why"]


def test_secrets_are_masked(world):
    world.record(f"pixel find-symbol Cart --token {CANARIES[0]}")
    world.answer({"find-symbol": ("", f"pixel: {CANARIES[0]} is refused for {CANARIES[1]}", 1)})
    said = json.dumps(world.replay())
    assert "is refused" in said and not any(canary in said for canary in CANARIES)


@pytest.mark.parametrize(("state", "status"), [("green", "reinstall"), ("red", "still_happens")])
def test_install_drift_is_tried_only_on_request_in_a_scratch_home(world, state, status):
    world.record("pixel-dev install", "", 0)
    world.answer({"doctor": (json.dumps({"checks": [{"id": "install.agent-prompt", "status": state}]}), "", 0)})
    drift = "install|a side build took over the install"
    assert world.replay(drift)["result"] == "not_replayed" and not world.runs
    assert world.replay(drift, "--try-install")["status"] == status
    assert [ran["args"][0] for ran in world.runs] == ["install", "doctor"]
    for ran in world.runs:
        for name in ("HOME", "CODEX_HOME", "XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR"):
            assert Path(ran["cwd"]).parent in Path(ran["env"][name]).resolve().parents


@pytest.mark.parametrize(("version", "set_up"), [("0.7.1", "install"), ("0.8.0", "setup"), ("0.10.0", "setup")])
def test_the_set_up_command_is_that_of_the_installed_version(world, version, set_up):
    world.record("pixel-dev setup", "", 0)
    checks = [{"id": "install.claude-hooks", "status": "yellow"}]
    world.answer({"doctor": (json.dumps({"checks": checks}), "", 0)}, version=version)
    assert world.replay("install|a side build took over the install", "--try-install")["status"] == "reinstall"
    assert [ran["args"][0] for ran in world.runs] == [set_up, "doctor"]
    warnings = run_json("retro.py", "all", "--home", world.home, env={"PATH": world.path})["warnings"]
    assert any(f"`pixel {set_up}` updates them" in line for line in warnings)


def test_fixed_is_told_from_fixed_on_main(world):
    source = world.repo.parent / "pixel"
    source.mkdir()

    def git(*args):
        who = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
        return subprocess.check_output(["git", *who, *args], cwd=source, text=True).strip()

    def commit(code, subject):
        (source / "store.rs").write_text(code)
        git("add", ".")
        git("commit", "-qm", subject)
        return git("rev-parse", "HEAD")

    def verdict():
        said = world.replay(FINGERPRINT, "--source", source)
        return said["status"], said["commit"] and said["commit"]["subject"]

    git("init", "-q")
    broken = commit('bail!("graph store is unreadable")', "Add the store")
    git("tag", "v0.6.1")
    world.record("pixel find-symbol Cart")
    world.answer({"find-symbol": ("", ERROR, 1)}, commit=broken)
    assert verdict() == ("still_happens", None)
    mended = commit("rebuild()", "Rebuild a damaged store")
    assert verdict() == ("fixed_on_main", "Rebuild a damaged store")
    git("tag", "v0.6.2")
    assert verdict() == ("fixed_in_release", "Rebuild a damaged store")
    world.answer(commit=mended)
    assert verdict() == ("fixed", "Rebuild a damaged store")


def test_another_program_is_looked_up_and_never_run(world):
    stand_in(world.bin, "python", "open('PWNED', 'w')")
    world.record("python x.py", NOT_FOUND, 127)
    assert world.replay("python|command not found: python")["lookups"]["succeeded_since"] is False
    write(world.home, "pi", sh("python x.py"), cwd=world.repo, start=START + 600)
    said = world.replay("python|command not found: python")
    assert (said["result"], said["lookups"]["on_path"]) == ("not_replayed", True)
    assert said["lookups"]["last_success"]["ref"].startswith("pi:")
    assert not list(world.repo.parent.rglob("PWNED")) and not list(Path.home().rglob("PWNED"))


def test_another_edit_of_the_file_is_not_the_same_call(world):
    write(world.home, "claude", edit("a.py", fails=True), edit("a.py", "c", "d"), cwd=world.repo)
    [finding] = run_json("retro.py", "all", "--home", world.home)["also_seen"]
    facts = world.replay(finding["id"])["lookups"]
    assert (facts["program"], facts["succeeded_since"]) == (None, None)


def test_a_findings_id_works_and_an_unknown_one_is_refused():
    home = ("--home", RECORDINGS / "claude")
    finding = run_json("retro.py", "all", *home)["findings"][0]
    assert run_json("verify.py", "replay", finding["id"], *home)["fingerprint"] == finding["fingerprint"]
    assert "no finding" in run("verify.py", "replay", "nothing|here", *home, code=1).stderr

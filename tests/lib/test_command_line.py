"""What every script promises, and how the retro reads to a newcomer."""

import os
import pty
import re
import subprocess
import sys

import demo_home
import pytest
from builders import say, sh, write
from support import ROOT, clean_env, run, run_json

from pixel_retro.transcripts import workers

SCRIPTS = sorted(path.name for path in ROOT.glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS)
def test_help_ends_with_examples_and_wrong_usage_is_one_line(script):
    assert script in run(script, "--help").stdout.partition("Examples:")[2]
    assert len(run(script, "--no-such-flag", code=2).stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["yesterday"], "use 90m, 24h"),
        (["2026-03-02..2026-03-01"], "must come after"),
        (["--home", "/no/such"], "/no/such: no such folder"),
        (["--agent", "emacs"], "use claude, codex"),
        (["--jobs", "0"], "above 0"),
        (["9" * 20_000], "limit"),
    ],
)
def test_a_bad_argument_gets_one_line_with_the_valid_form(arguments, said):
    done = run("retro.py", *arguments, code=2)
    assert said in done.stderr and len(done.stderr.splitlines()) == 1 and not done.stdout


def test_no_transcripts_a_quiet_window_and_a_clean_one_read_differently(scratch_home):
    empty = run("retro.py").stdout
    assert "--demo" in empty and str(scratch_home / ".codex" / "sessions") in "".join(empty.split())
    write(scratch_home, "pi", say("Go."), sh("ls"))
    assert "No activity in this period" in run("retro.py").stdout
    assert "1 session and 1 tool call: no change warranted" in run("retro.py", "all").stdout
    assert [path.name for path in scratch_home.iterdir()] == [".pi"]


@pytest.mark.parametrize("lang", ["en", "fr"])
def test_the_demo_reads_as_reviewed(lang):
    """After a change of wording: python3 retro.py --demo --lang LANG > tests/snapshots/demo.LANG.txt (TZ=UTC)."""
    shown = run("retro.py", "--demo", cwd=ROOT, env={"LANG": f"{lang}_XX.UTF-8"}).stdout
    assert shown == (ROOT / "tests" / "snapshots" / f"demo.{lang}.txt").read_text("utf-8")


def test_the_demo_is_what_its_source_builds_and_is_really_analysed(tmp_path):
    demo_home.build(tmp_path)

    def files(top):
        return {path.relative_to(top): path.read_bytes() for path in top.rglob("*.json*")}

    assert files(tmp_path) == files(ROOT / "demo")
    built, demo = (
        run_json("retro.py", "all", "--home", tmp_path, "--checks", tmp_path / "checks.json"),
        run_json("retro.py", "--demo"),
    )
    assert [item["refs"] for item in demo["findings"]] == [item["refs"] for item in built["findings"]]
    assert {"setup", "broken_rule"} <= {item["signal"] for item in demo["findings"] + demo["also_seen"]}


@pytest.mark.parametrize("columns", [60, 80, 120])
def test_the_report_fits_the_width(columns):
    assert (
        max(map(len, run("retro.py", "--demo", "--all", cwd=ROOT, env={"COLUMNS": columns}).stdout.splitlines()))
        <= columns
    )


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_is_for_terminals_and_never_from_a_transcript(tmp_path, env, coloured):
    write(tmp_path, "claude", sh("./x \x1b]0;title\x07\x1b[2J\x9b", "error: \x1b[41mred\x1b[0m \x08\u202e", 1))
    ours, theirs = pty.openpty()
    subprocess.run(
        [sys.executable, ROOT / "retro.py", "all", "--home", tmp_path], env=clean_env(**env), stdout=theirs, check=True
    )
    shown = os.read(ours, 65536).decode()
    assert ("\x1b[1m" in shown) == coloured
    assert not [code for code in ("\x1b]", "\x1b[2J", "\x1b[41m", "\x08", "\x9b", "\u202e") if code in shown]


def test_a_closed_pipe_is_silent():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [sys.executable, ROOT / "retro.py", "--demo"], env=clean_env(), stdout=writing, stderr=subprocess.PIPE
    )
    assert (done.returncode, done.stderr) == (0, b"")


def test_progress_appears_only_after_a_second(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with workers.Progress(clock=iter([0, 0.5, 1.5]).__next__) as shown:
        shown.expect(3)
        shown.advance()
        shown.advance()
    assert capsys.readouterr().err == "\r\x1b[Ktranscripts: 2 / 3\r\x1b[K"


def test_the_skill_is_short_and_names_only_what_exists():
    skill = (ROOT / "SKILL.md").read_text("utf-8")
    assert len(skill.split()) < 1500
    named = {word.split('"')[0].split("`")[0] for word in skill.split("DIR/")[1:]}
    assert len(named) > 8 and [name for name in named if not (ROOT / name).exists()] == []


def test_the_skill_reaches_its_report_in_five_commands_that_take_no_transcript_text():
    before, _, after = (ROOT / "SKILL.md").read_text("utf-8").partition("Report, and stop")
    blocks = re.sub(r"(?s)<<'JSON'.*?\nJSON", "", before)  # a quoted here-document is data
    commands = [line for block in re.findall(r"(?s)```sh\n(.*?)```", blocks) for line in block.splitlines()]
    assert after and 2 <= len(commands) <= 5 and before.count('python3 "DIR') == len(commands)
    for path in [ROOT / "SKILL.md", ROOT / "skills/retro/SKILL.md", *ROOT.glob("references/*.md")]:
        assert "FINGERPRINT" not in path.read_text("utf-8"), path


def test_show_keeps_the_error_of_a_long_output_and_marks_an_escalated_call(tmp_path):
    output = "ok\n" * 2000 + "open /a/b: operation not permitted\n" + "ok\n" * 2000
    write(tmp_path, "codex", sh("make", output, 1), sh("make", escalated=True), session="abcd")
    shown = run("recall.py", "show", "codex:abcd #3", "--home", tmp_path).stdout
    assert "operation not permitted" in shown and "outside the sandbox" in shown and len(shown) < 6000


def test_show_finds_the_result_of_a_call_that_others_overtook(tmp_path):
    path = write(tmp_path, "claude", sh("make", "built at last"), *[sh("ls", "a")] * 6, session="abcd")
    call, result, *others = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([call, *others, result]))
    turns = run_json("recall.py", "show", "claude:abcd #1", "--home", tmp_path)["turns"]
    assert [(turn["turn"], turn["answers"]) for turn in turns if turn["role"] == "tool"] == [(3, 2), (5, 4), (14, 1)]
    assert turns[-1]["text"] == "built at last"

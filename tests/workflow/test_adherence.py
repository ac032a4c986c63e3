import json
import re
import shutil
from statistics import median

import pytest
from builders import AGENTS, START, edit, sh, write
from support import RECORDINGS, run, run_json

import adherence
from lib.jsonl import Damage
from pixel_retro.transcripts.events import Call, LogFile, Mark, Transcript
from pixel_retro.workflow import options
from pixel_retro.workflow.habits import Event, habits_of

LETTERS = {"pixel_search": "P", "pixel_impact": "I", "native_search": "N", "edit": "E"}


def hosts(home, *args):
    parsed = adherence.parse(["all", "--home", str(home), *args])
    return adherence.build_report(parsed, options.scope_from(parsed))["hosts"]


def spelled(session):
    """A session of truth.json as letters; a read is u (unbounded), w (wide) or r, with its width."""
    word = ""
    for call in session["calls"]:
        if call["class"] == "read":
            word += "u" if call["width"] is None else f"{'rw'[call['width'] > 150]}{call['width']}"
        word += LETTERS.get(call["class"], "")
    return word


def derived(sessions):
    text = "\n".join(spelled(session) for session in sessions)
    patterns = {
        "pixel_calls": "[PI]", "native_searches": "N", "sessions_with_search": "^.*[PIN]",
        "sessions_with_pixel": "^.*[PI]", "first_search_pixel": "^[^PIN\n]*[PI]", "pixel_then_native": "[PI]N",
        "reads": "[uwr]", "unbounded_reads": "u", "wide_reads": "w", "reads_after_pixel": "[PI][uwr]",
        "unbounded_after_pixel": "[PI]u", "wide_after_pixel": "[PI]w", "edit_sessions": "^.*E",
        "impact_before_edit": "^[^E\n]*I.*E",
    }  # fmt: skip
    counts = {key: len(re.findall(pattern, text, re.MULTILINE)) for key, pattern in patterns.items()}
    widths = [int(width) for width in re.findall(r"[PI][wr](\d+)", text)]
    return {
        **counts,
        "sessions": len(sessions),
        "pixel_share": counts["pixel_calls"] / (counts["pixel_calls"] + counts["native_searches"]),
        "median_read_width_after_pixel": median(widths) if widths else None,
    }


@pytest.mark.parametrize("all_repos", [False, True])
def test_claudes_counts_equal_the_truth(all_repos):
    truth = json.loads((RECORDINGS / "claude/truth.json").read_text())
    top = [session for session in truth["sessions"].values() if session["kind"] != "subagent"]
    kept = [session for session in top if all_repos or truth["repos"][session["repo"]]["indexed"]]
    counted = hosts(RECORDINGS / "claude", *["--all-repos"] * all_repos)["claude"]
    assert counted == {**derived(kept), "briefs": 0, "sessions_left_out": len(top) - len(kept)}


@pytest.mark.parametrize(
    ("home", "agent"),
    [("codex-pi", "codex"), ("codex-pi", "pi"), ("codex-migrated", "codex"), ("codex-compressed", "codex")],
)
def test_codex_and_pi_counts_equal_the_truth(home, agent):
    truth = json.loads((RECORDINGS / "codex-pi/truth.json").read_text())
    top = [session for session in truth["sessions"] if session["host"] == agent and session["kind"] != "subagent"]
    assert hosts(RECORDINGS / home)[agent] == {**derived(top), "sessions_left_out": 0, "briefs": 0}


@pytest.mark.parametrize(("agent", "reads"), [("opencode", 5), ("gemini", 7), ("copilot", 4)])
def test_the_other_hosts_are_counted_alike(agent, reads, tmp_path):
    shutil.copytree(RECORDINGS / agent, tmp_path / agent)  # opening a database can touch the files beside it
    counted = hosts(tmp_path / agent, "--all-repos")[agent]
    assert (counted["pixel_calls"], counted["first_search_pixel"], counted["reads"]) == (1, 1, reads)


def events(command="", called="Bash", tool="pixel"):
    transcript = Transcript(LogFile("claude", "", "id"), Damage(""), "id")
    transcript.calls.append(Call(1, 0.0, "id", called, "shell" if command else "other", "/", command))
    return habits_of(transcript, tool).events


TOOL, CALLERS, SEARCH, WHOLE = Event("tool"), Event("tool", callers=True), Event("search"), Event("read")


def lines(width):
    return Event("read", bounded=True, width=width)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cat > notes.md <<'EOF'\nrg foo\npixel impact foo\ncat a\nEOF", []),
        ("git commit -m 'use pixel find-symbol; rg foo'", []),
        ("git commit -m \"$(cat <<'EOF'\nrg foo && pixel impact foo\nEOF\n)\"", []),
        ("echo rg; which pixel; pixel status; pixel impact --help; rg --version", []),
        ("git log | grep fix | head -3; tail -f log; cat a b > c; kill $(cat pid); sed s/a/b/ f", []),
        ("env A=1 timeout 5 rtk rg a; nice git -C x grep b; find . -name '*.py'; find . -type d", [SEARCH] * 3),
        ("time pixel-dev search-content a | grep b && pixel uses a", [TOOL, CALLERS]),
        ("cat a; nl -ba a; sed -n '5,$p' a; tail -n +5 a; head -n -5 a; cat a | grep b", [WHOLE] * 6),
        ("head a; head -n20 a; tail -30 a; head --lines=40 a", [lines(10), lines(20), lines(30), lines(40)]),
        ("sed -n 7p a; sed -n '10,+4p' a; sed -n -e 1,2p -e 5,6p a", [lines(1), lines(5), lines(4)]),
        ("nl a | sed -n '1,200p'; cat a | head -5; tail -n +9 a | head -3", [lines(200), lines(5), lines(3)]),
        ("head -c 99 a; sed -n '/def/,/^$/p' a", [lines(None)] * 2),
        ("cat a; ls | head -1", [WHOLE]),
        ("sed -i s/a/b/ f", [Event("edit")]),
    ],
)
def test_the_events_of_a_command(command, expected):
    assert events(command) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (r"Get-Content src\a.go; gc a -Raw; type a; Get-Content a | Select-Object -Skip 5", [WHOLE] * 4),
        ("get-content a -TotalCount 20; cat a -Tail 5; gc a | select -Skip 9 -First 200", [*map(lines, (20, 5, 200))]),
        (r"Select-String -Path *.go -Pattern x; sls x a; findstr /s x *.go; rg.exe x", [SEARCH] * 4),
        (
            "Get-ChildItem -Recurse -Filter *.go; gci -Recurse -Include *.go | Select-String x; dir | sls x",
            [SEARCH] * 3,
        ),
        ("go test | Select-String FAIL; Get-ChildItem; Get-Content log -Wait; $text = Get-Content a", []),
    ],
)
def test_the_events_of_a_powershell_command(command, expected):
    assert events(f"pwsh -Command '{command}'") == expected


def test_mcp_tools_and_other_tools():
    assert events(called="mcp__pixel__search") + events(called="mcp__pixel__callers") == [TOOL, CALLERS]
    assert events(called="mcp__serena__find_referencing_symbols", tool="serena") == [CALLERS]
    assert events(called="mcp__serena__find_symbol") == []
    command = "ast-grep run -p a; npx ast-grep@1 impact; ast-grep callers a; rg a; pixel impact a"
    assert events(command, tool="ast-grep") == [TOOL, TOOL, CALLERS, SEARCH]
    assert events("rg impact src; ls | rg a; grep -r a", tool="rg") == [TOOL, SEARCH]


def test_wide_starts_past_150_lines(tmp_path):
    write(tmp_path, "pi", sh("pixel find-code a"), sh("head -150 a"), sh("pixel find-code b"), sh("head -151 a"))
    counted = hosts(tmp_path)["pi"]
    assert (counted["wide_reads"], counted["median_read_width_after_pixel"]) == (1, 150.5)


def test_a_folder_on_disk_is_indexed_only_by_its_pixel_folder(tmp_path):
    (tmp_path / "indexed/.pixel").mkdir(parents=True)
    (tmp_path / "plain").mkdir()
    write(tmp_path, "codex", sh("rg a"), cwd=tmp_path / "indexed")
    write(tmp_path, "codex", sh("pixel impact a"), sh("ast-grep a"), edit("a"), cwd=tmp_path / "plain")
    keys = "sessions", "sessions_left_out", "pixel_calls", "native_searches"
    assert [hosts(tmp_path)["codex"][key] for key in keys] == [1, 1, 0, 1]
    assert [hosts(tmp_path, "--tool", "ast-grep")["codex"][key] for key in keys] == [1, 1, 1, 0]
    assert hosts(tmp_path, "--all-repos")["codex"]["impact_before_edit"] == 1


def test_named_folders_stand_in_for_the_usual_ones(scratch_home):
    write(scratch_home, "claude", sh("pixel impact a"))
    folders = "--projects", RECORDINGS / "claude/.claude/projects", "--codex", RECORDINGS / "codex-pi/.codex"
    counted = run_json("adherence.py", "all", *folders)["hosts"]
    assert [counted[agent]["sessions"] for agent in AGENTS] == [11, 13, 0]


def test_before_and_after_is_per_agent(tmp_path):
    for day in range(12):
        first = sh("rg a" if day < 6 else "pixel find-code a")
        write(tmp_path, "claude", first, sh("rg b"), start=START + day * 86400)
    write(tmp_path, "pi", sh("rg a"))
    command = "adherence.py", "--compare", "2026-03-08", "--home", tmp_path
    groups = run_json(*command)["compare"]["groups"]
    share = groups["claude"]["pixel_share"]
    assert (share["before"], share["after"]["value"]) == ({"value": 0, "sessions": 6, "n": 12}, 0.5)
    assert (share["verdict"], groups["pi"]["pixel_share"]["verdict"]) == ("higher", "too few to tell")
    assert re.search(r"share of searches +0% \(6\) +50% \(6\) +higher: \+50 pt to \+50 pt", run(*command).stdout)
    assert "trop peu pour conclure" in run(*command, "--lang", "fr").stdout


def test_the_table_has_every_measure_and_the_limits():
    shown = run("adherence.py", "all", "--home", RECORDINGS / "claude").stdout
    assert shown.count("\n  · ") == len(hosts(RECORDINGS / "claude")["claude"]) - len(
        ("sessions", "left out", "briefs")
    )
    assert "order, not intent" in shown and "--all-repos counts them" in shown


def test_nothing_to_read_and_wrong_usage():
    done = run("adherence.py")
    assert "No transcripts found" in done.stderr and "No session to count" in done.stdout
    assert "bad --tool" in run("adherence.py", "--tool", "", code=2).stderr


def test_a_session_that_got_the_automatic_brief_is_a_user_of_pixel():
    transcript = Transcript(LogFile("claude", "", "id"), Damage(""), "id", repo="/shop")
    transcript.calls.append(Call(2, 1.0, "id", "Bash", "shell", "/shop", "rg price"))
    transcript.marks.append(Mark(1, 0.0, "pixel_brief"))
    habits = habits_of(transcript)
    counts = adherence.count_session(0, habits.events).counts
    assert (counts["briefs"], counts["sessions_with_pixel"], counts["first_search_pixel"]) == (1, 1, 1)
    assert (counts["pixel_calls"], counts["pixel_then_native"], habits.ran_in) == (0, 0, {"/shop"})
    assert [event.kind for event in habits_of(transcript, "ast-grep").events] == ["search"]

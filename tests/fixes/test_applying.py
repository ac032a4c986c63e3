"""--apply and --undo lose nothing, repeat nothing, and leave every file valid."""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from drafting import PYTHON
from support import ROOT, clean_env, run

from lib import Refused
from pixel_retro.fixes import changes, diffs

RULE = "- Use `python3`, not `python`."
SETTINGS = ".claude/settings.json"


@pytest.fixture
def offer(project):
    session = project.history(PYTHON)[0].stem

    def offered(block, *options, code=0, name="proposal.md"):
        (project.home / name).write_text(f"For claude:{session[:8]} #2\n\n{block}\n", encoding="utf-8")
        done = project.verify(project.home / name, "--session-fix", "--json", *options, code=code)
        return json.loads(done.stdout) if done.stdout else done.stderr

    return offered


def diff(name, *lines, old=None):
    return "\n".join(["```diff", f"--- {old or 'a/' + name}", f"+++ b/{name}", *lines, "```"])


def merge(entries):
    return f"```json merge {SETTINGS}\n{json.dumps(entries)}\n```"


def broken(said):
    return {one["rule"] for one in said["broken"]}


@pytest.mark.parametrize("edited", ["# Shop\n\nA shop.\n\n{}", "{}\n```sh\nmake docs\n```\n", "```sh\nmake\n```\n"])
def test_a_draft_is_still_appended_after_the_file_was_edited(project, edited):
    old = "Build with:\n\n```sh\nmake build\nmake test\n```\n\n- Keep commits small.\n"
    project.history(PYTHON)
    project.put("CLAUDE.md", old)
    project.draft(project.finding()["id"])
    project.put("CLAUDE.md", edited.format(old))
    project.check("--apply")
    assert project.read("CLAUDE.md").startswith(edited.format(old) + RULE)


@pytest.mark.parametrize("text", ["```sh\nmake\n```\n", "~~~\nmake\n~~~\n", "<!--\nold\n-->\n", "---\na: b\n---\n"])
def test_a_line_placed_by_number_alone_never_lands_where_it_is_no_rule(project, offer, text):
    project.put("CLAUDE.md", text)
    assert broken(offer(diff("CLAUDE.md", "@@ -2,0 +3,1 @@", f"+{RULE}"), "--apply", code=1)) == {"applies"}


def test_a_draft_avoids_a_code_block_that_is_never_closed(project):
    project.put("CLAUDE.md", "# Shop\n\n```sh\nmake\n")
    project.history(PYTHON)
    project.fix()
    assert project.read("CLAUDE.md").startswith(f"# Shop\n\n{RULE}")


@pytest.mark.parametrize(
    "block",
    [
        diff("run.sh", " set -e", "+make migrate"),
        diff("run.sh", "+make migrate", " npm ci"),
        diff("run.sh", "+make migrate"),
        diff("run.sh", "@@ -1,0 +2,1 @@", "+make migrate"),
        diff("run.sh", "-set -e", "+set -e", "+make migrate"),
        merge({"permissions": {"allow": ["Read"]}}),
    ],
)
def test_a_second_apply_changes_nothing(project, offer, block):
    project.put("run.sh", "set -e\nnpm ci\n")
    [change] = offer(block, "--apply")["changes"]
    once = project.read(change["path"])
    assert "already" in offer(block, "--apply", code=1)["broken"][0]["message"]
    assert project.read(change["path"]) == once


@pytest.mark.parametrize(
    ("name", "text", "added"),
    [
        (SETTINGS, '{\n  "model": "x"\n}\n', '  "env": {}'),
        ("guard.py", "if True:\n    pass\n", "  pass"),
        pytest.param("a.toml", "[a]\nb = 1\n", "b = 2", marks=pytest.mark.skipif(sys.version_info < (3, 11), reason="no tomllib")),
    ],
)  # fmt: skip
def test_a_file_that_would_stop_being_valid_is_left(project, offer, name, text, added):
    project.put(name, text)
    assert broken(offer(diff(name, " " + text.split("\n")[1], f"+{added}"), "--apply", code=1)) == {"valid"}
    assert project.read(name) == text


@pytest.mark.parametrize(
    "text",
    ['{\n\t"env": {\n\t\t"A": "é"\n\t}\n}\n', '\ufeff{\r\n    "env": {\r\n        "A": "1"\r\n    }\r\n}\r\n', "{}\n"],
)
def test_settings_are_merged_in_their_own_style_and_restored(project, offer, text):
    path, block = project.put(SETTINGS, text), merge({"env": {"B": "2"}, "permissions": {"allow": ["Read"]}})
    offer(block, "--apply")
    assert json.loads(path.read_bytes())["env"] == {**json.loads(text.encode()).get("env", {}), "B": "2"}
    offer(block, "--undo")
    assert path.read_bytes() == text.encode()


@pytest.mark.parametrize("text", ['{"env": {"B": "1"}}', '{"env": []}', "// mine\n{}", "[]"])
def test_a_merge_overwrites_nothing(project, offer, text):
    project.put(SETTINGS, text)
    assert broken(offer(merge({"env": {"B": "2"}}), "--apply", code=1)) == {"applies"}
    assert project.read(SETTINGS) == text


def test_an_allow_rule_that_no_draft_would_write_gets_a_warning(offer):
    [warning] = offer(merge({"permissions": {"allow": ["Bash(gh pr view *)", "Bash(npx *)"]}}))["warnings"]
    assert "Bash(npx *)" in warning


def test_hard_links_stay_one_file(project, offer):
    os.link(project.put("CLAUDE.md", "- Keep commits small.\n"), project.root / "AGENTS.md")
    block = diff("CLAUDE.md", f"+{RULE}")
    for mode, count in (("--apply", 1), ("--undo", 0)):
        offer(block, mode)
        assert project.read("AGENTS.md").count(RULE) == count
        assert (project.root / "AGENTS.md").samefile(project.root / "CLAUDE.md")


def test_runs_at_the_same_time_each_keep_their_change(project, offer):
    project.put("jobs.txt", "".join(f"job {n}\n" for n in range(50_000)))

    def add(n):
        return offer(diff("jobs.txt", f"+added {n}"), "--apply", name=f"{n}.md")["applied"]

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(add, range(6)))
    assert project.read("jobs.txt").count("added") == 6


def test_an_edit_made_since_the_check_is_not_overwritten(project):
    project.put("a.txt", "one\n")
    planned, _ = changes.plan(diffs.parse(["+two"], "a.txt"), str(project.root))
    project.put("a.txt", "one\nmine\n")
    with pytest.raises(Refused, match="edited meanwhile"):
        changes.write(planned, str(project.root))
    assert project.read("a.txt") == "one\nmine\n"


@pytest.mark.parametrize(
    ("name", "text", "block"),
    [
        ("run.sh", "make migrate\n", diff("run.sh", "+make migrate", old="/dev/null")),
        ("run.sh", "set -e\nmake migrate\n", diff("run.sh", " set -e", "+make migrate")),
        (SETTINGS, '{"model": "x"}', merge({"model": "x"})),
    ],
)
def test_undo_takes_out_only_what_was_applied(project, offer, name, text, block):
    project.put(name, text)
    offer(block, "--apply", code=1)
    assert "no record" in offer(block, "--undo", code=1)
    assert project.read(name) == text


def test_undo_keeps_a_file_that_was_there_empty(project, offer):
    project.put("run.sh", "")
    block = diff("run.sh", "+make migrate", old="/dev/null")
    offer(block, "--apply")
    offer(block, "--undo")
    assert project.read("run.sh") == ""


def test_without_a_state_folder_the_printed_undo_still_works(project, offer):
    said = offer(diff("run.sh", "+make migrate", old="/dev/null"), "--apply", "--state", project.put("a-file", ""))
    run(*shlex.split(said["undo"])[1:])
    assert not (project.root / "run.sh").exists()


@pytest.mark.parametrize(
    ("old", "new", "opening"),
    [
        ("AGENTS.md", "CLAUDE.md", "@AGENTS.md"),
        ("AGENTS.md", ".claude/CLAUDE.md", "@../AGENTS.md"),
        ("AGENTS.md", "CLAUDE.local.md", "@AGENTS.md"),
        ("CLAUDE.md", "AGENTS.md", "Read `CLAUDE.md` too."),
        ("AGENTS.md", "AGENTS.override.md", "Read `AGENTS.md` too."),
    ],
)
def test_a_new_file_must_lead_to_the_one_that_it_hides(project, offer, old, new, opening):
    project.history(PYTHON, ("codex", "pi"))
    project.put(old, "- Prices are in cents.\n")
    assert broken(offer(diff(new, f"+{RULE}", old="/dev/null"), code=1)) == {"hides"}
    assert offer(diff(new, f"+{opening}", "+", f"+{RULE}", old="/dev/null"))["ok"]


@pytest.mark.parametrize(
    "text", [b"one\rtwo\r", b"one\rtwo", b"one\r\ntwo\rthree\nfour", b"\xef\xbb\xbfone\ntwo\ncaf\xe9"]
)
@pytest.mark.parametrize("lines", [("+new",), (" one", "+new"), ("-two", "+new")])
def test_undo_is_exact_whatever_the_line_ends(project, offer, text, lines):
    path = project.root / "jobs.txt"
    path.write_bytes(text)
    said = offer(diff("jobs.txt", *lines), "--apply")
    assert b"new" in path.read_bytes()
    project.verify("--undo", said["id"])
    assert path.read_bytes() == text


@pytest.mark.parametrize(
    ("above", "line", "gap"), [("- One.", "- Two.", ""), ("```\nmake\n```", "Two.", "\n"), ("One.", "- Two.", "\n")]
)
def test_a_line_added_under_a_heading_is_parted_from_a_paragraph(project, offer, above, line, gap):
    project.put("CLAUDE.md", f"## A\n{above}\n\n## B\n")
    offer(diff("CLAUDE.md", "@@ ## A", f"+{line}"), "--apply")
    assert project.read("CLAUDE.md") == f"## A\n{above}\n{gap}{line}\n\n## B\n"


def test_undo_keeps_what_the_user_wrote_since(project, offer):
    project.put("jobs.txt", "one\ntwo\n")
    said = offer(diff("jobs.txt", " one", "+new"), "--apply")
    project.put("jobs.txt", "mine\none\nnew\ntwo\nalso mine\n")
    project.verify("--undo", said["id"])
    assert project.read("jobs.txt") == "mine\none\ntwo\nalso mine\n"


def test_a_move_a_link_and_a_deletion_are_made_and_taken_back(project, offer):
    project.put(".agents/skills/ship/SKILL.md", "---\nname: ship\ndescription: Ships.\n---\n")
    project.put("rules.md", "a\n")
    project.put("old.md", "b\n")
    before = files_of(project)
    said = offer(
        "Link: .claude/skills/ship -> .agents/skills/ship\nMove: rules.md -> docs/rules.md\nDelete: old.md", "--apply"
    )
    assert "Ships." in project.read(".claude/skills/ship/SKILL.md")
    assert sorted(files_of(project)) == [".agents/skills/ship/SKILL.md", "docs/rules.md"]
    project.verify("--undo", said["id"])
    assert files_of(project) == before and not (project.root / ".claude").exists()


def test_a_file_that_only_an_unused_agent_loads_may_be_hidden(project, offer):
    project.put("CLAUDE.md", "- Prices are in cents.\n")
    assert offer(diff("AGENTS.md", f"+{RULE}", old="/dev/null"))["ok"]


def test_moved_instructions_must_still_be_loaded(project, offer):
    project.put("CLAUDE.md", "- Prices are in cents.\n")
    move = "Move: CLAUDE.md -> docs/rules.md\n"
    assert broken(offer(move, code=1)) == {"hides"}
    assert offer(move + "Link: CLAUDE.md -> docs/rules.md")["ok"]


def test_a_file_that_undo_could_not_restore_is_not_deleted(project, offer):
    project.put("notes.md", "mine\nDB: postgres://dev:devpass1@localhost/app\n")
    said = offer("Delete: notes.md", "--apply", code=1)
    assert broken(said) == {"secret"} and "devpass1" not in str(said) and "mine" in project.read("notes.md")


def files_of(project):
    found = (os.path.join(folder, name) for folder, _, names in os.walk(project.root) for name in names)
    names = (os.path.relpath(path, project.root) for path in found)
    return {name: (project.root / name).read_bytes() for name in names if not name.startswith(".git/")}


KILLED_AT_A_RENAME = """
import os, runpy, sys
left, replace = int(sys.argv.pop(1)), os.replace
def dying(*paths):
    global left
    if ".cache" not in str(paths):
        left -= 1
    os._exit(9) if left < 0 else replace(*paths)
os.replace = dying
sys.argv.pop(0)
sys.path.insert(0, os.path.dirname(sys.argv[0]))
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.mark.parametrize("renames", range(3))
@pytest.mark.parametrize("then", ["--apply", "--undo"])
def test_after_a_kill_apply_finishes_the_change_and_undo_removes_it(project, offer, renames, then):
    project.put("a.txt", "one\n")
    before = files_of(project)
    block = diff("a.txt", "+two") + "\n" + diff("b/c.txt", "+three", old="/dev/null")
    offer(block)
    words = [ROOT / "verify.py", "proposal", project.file, "--session-fix", "--apply", "--home", project.home]
    argv = [sys.executable, "-c", KILLED_AT_A_RENAME, str(renames), *words]
    assert subprocess.run(argv, cwd=project.root, env=clean_env(), check=False).returncode == 9
    offer(block, then, code=int(then == "--undo" and renames == 0))
    assert files_of(project) == ({"a.txt": b"one\ntwo\n", "b/c.txt": b"three\n"} if then == "--apply" else before)

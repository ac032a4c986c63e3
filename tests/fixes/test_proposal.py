"""verify.py proposal: each rule of form by name, applying and undoing, and the way from a finding to a fix."""

import difflib
import json
import os
import re
import shlex

import pytest
from builders import NOT_FOUND, sh, write
from hypothesis import given
from hypothesis import strategies as st
from support import CANARIES, RECORDINGS, ROOT, run, run_json

import verify
from pixel_retro.fixes import diffs

HOMES = ["--home", str(RECORDINGS / "claude"), "--home", str(RECORDINGS / "codex-pi")]
RULES = ["Run `make test` before a commit.", "Never push to main unless the user asks.", "Prices are in cents."]
AGENTS_MD = "# Shop\n\n" + "".join(f"- {rule}\n" for rule in RULES)
NEW_RULE = "+- Use `python3`, not `python`.\n"
STEPS = "1. Run `python3 tools/i18n.py`.\n2. Run `make test`.\n"
SKILL = f"""`.agents/skills/refresh-translations/SKILL.md`
````markdown
---
name: refresh-translations
description: Regenerates the message catalogues.
---
{STEPS}````
"""
SECOND_REF = ", codex:01a2ac99-daa4 #55"
REFS = f"Refs: claude:bf4b303c #81{SECOND_REF}"
EXAMPLE = f"""# Say python3
`python` is not found.

{REFS}

```diff
--- a/AGENTS.md
+++ b/AGENTS.md
@@ -3,1 +3,2 @@
 - {RULES[0]}
{NEW_RULE}```

{SKILL}"""
BREAKS = [
    ("refs", SECOND_REF, SECOND_REF + ", claude:deadbeef #3"),
    ("refs", SECOND_REF, SECOND_REF + ", claude:bf4b303c #99999"),
    ("refs", SECOND_REF, SECOND_REF + ", action:1-2-3"),
    ("evidence", SECOND_REF, ", claude:bf4b #30"),
    ("evidence", SECOND_REF, "\nCost: none"),
    ("applies", f" - {RULES[0]}\n", " - Run `make check`.\n"),
    ("applies", "@@ -3,1 +3,2 @@", "@@ ## No such heading"),
    ("inside", "/AGENTS.md", "/../AGENTS.md"),
    ("inside", "/AGENTS.md", "/.git/config"),
    ("small", NEW_RULE, "".join(f"+- Start `job{n}` with `make j{n}`.\n" for n in range(11))),
    ("small", NEW_RULE, "+- Run `x` " + "word " * 160 + "\n"),
    ("skill-count", SKILL, "".join(SKILL.replace("refresh", f"n{n}") for n in range(3))),
    ("skill-valid", "name: refresh-translations", "name: Refresh Translations"),
    ("skill-valid", "---\nname", "name"),
    ("skill-length", STEPS, STEPS + "\n" * 94 + "End.\n"),
    ("skill-name", SKILL, SKILL.replace("refresh-translations", "review").replace(".agents", ".claude")),
    ("valid", SKILL, '```diff a.json\n+{"a": 1,}\n```\n'),
    ("valid", SKILL, "```diff a.sh\n+if true; then\n```\n"),
    ("valid", "description: Regenerates", "description: Use: regenerates"),
    ("visible", "Use `python3`, not", "Use `python3`,\U000e0068 not"),
    ("secret", "not `python`", "with API_TOKEN=[secret]"),
    ("secret", "not `python`", "with API_TOKEN=8f3kq0zr7tvx91mmd2"),
    ("shared", "`python3`", "`/Users/ann/bin/python3`"),
    ("shared", "`python3`", "`/mnt/c/Users/ann/python3`"),
    ("shared", "`python3`", r"`c:\\users\\ann\\python3`"),
    ("visible", "Use `python3`, not", "Use `python3`, n\u200dot"),
    ("skill-name", SKILL, SKILL.replace("refresh-translations", "delegate").replace(".agents", ".github")),
    ("skill-name", SKILL, "```diff .gemini/commands/memory.toml\n+prompt = 'Recall.'\n```\n"),
    ("hides", SKILL, "```diff CLAUDE.md\n+- Tag with `make tag`.\n```\n"),
]


@pytest.fixture
def repo(tmp_path, monkeypatch):
    root = tmp_path / "shop"
    (root / ".git").mkdir(parents=True)
    (root / "AGENTS.md").write_text(AGENTS_MD)
    (root / ".claude/skills/ship").mkdir(parents=True)
    (root / ".claude/skills/ship/SKILL.md").write_text("---\nname: ship\ndescription: Use when releasing.\n---\n")
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def check(repo, capsys):
    def checked(text, *options, encoding="utf-8"):
        (repo.parent / "proposal.md").write_bytes(text.encode(encoding))
        code = verify.main(["proposal", str(repo.parent / "proposal.md"), *HOMES, "--json", *options])
        printed = capsys.readouterr()
        said = json.loads(printed.out) if printed.out else {"error": printed.err}
        return {**said, "code": code, "rules": {broken["rule"] for broken in said.get("broken", ())}}

    return checked


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*") if path.name != "proposal.md"}


def test_checking_writes_nothing_and_shows_each_removed_line(repo, check):
    before = snapshot(repo)
    said = check(EXAMPLE.replace(NEW_RULE, f"{NEW_RULE}-- {RULES[1]}\n"))
    assert (said["code"], said["broken"], said["notes"], said["sessions"]) == (0, [], [], 2)
    assert f"\n-- {RULES[1]}\n" in said["changes"][0]["diff"]
    assert snapshot(repo) == before


@pytest.mark.parametrize(
    ("guide", "fence", "changed"), [("SKILL.md", "````", 1), ("references/writing.md", "`````", 6)]
)
def test_the_examples_that_the_agent_reads_are_accepted(repo, check, guide, fence, changed):
    (repo / "AGENTS.md").write_text("## Testing\n- The server is in `src/app.py`.\n")
    for name in ("docs/rules.md", ".claude/agents/old.md", ".agents/skills/release/SKILL.md"):
        (repo / name).parent.mkdir(parents=True)
        (repo / name).write_text("Text.\n")
    example = (ROOT / guide).read_text(encoding="utf-8").split(f"{fence}markdown\n")[1].partition(f"\n{fence}\n")[0]
    said = check(f"{REFS}\n" + re.sub("(Refs|Finding): .*", "", example))
    assert (said["broken"], len(said["changes"])) == ([], changed)


def test_a_generated_target_is_named_and_one_in_the_home_is_left_to_the_user(repo, check):
    (repo / "AGENTS.md").write_text("<!-- Generated by ruler. Do not edit. -->\n" + AGENTS_MD)
    said = check(EXAMPLE.replace(SKILL, "```diff ~/.codex/AGENTS.md\n+- Be brief.\n```\n"), "--apply")
    assert "generated" in said["warnings"][0]
    assert said["for_the_user"] == [{"where": "~/.codex/AGENTS.md", "text": "- Be brief."}]
    assert not os.path.exists(os.path.expanduser("~/.codex"))


def test_an_opening_comment_is_shown_whatever_its_language(repo, check):
    (repo / "AGENTS.md").write_bytes(f"<!-- Fichier généré -->\n{AGENTS_MD}".encode())
    assert "Fichier généré" in check(EXAMPLE)["warnings"][0]


@pytest.mark.parametrize("words", ["`GET /users/me`", "\U0001f469\u200d\U0001f4bb", "نیم\u200cفاصله"])
def test_a_route_is_no_home_and_a_joiner_in_a_word_hides_nothing(check, words):
    assert check(EXAMPLE.replace("not `python`", words))["broken"] == []


@pytest.mark.parametrize(("rule", "old", "new"), BREAKS, ids=[rule for rule, _, _ in BREAKS])
def test_a_broken_rule_is_refused_by_name_and_nothing_is_applied(repo, check, rule, old, new):
    assert old in EXAMPLE
    before = snapshot(repo.parent)
    said = check(EXAMPLE.replace(old, new), "--apply")
    assert (said["code"], said["rules"]) == (1, {rule})
    assert snapshot(repo.parent) == before


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (SECOND_REF, "\n- **High cost:** the release waited two hours"),
        (NEW_RULE, "+- Be careful. Never do this. Never do that. Never do more. Never do less.\n"),
        ("@@ -3,1 +3,2 @@", "@@ -40,7 +40,9 @@"),
        ("```diff\n--- a/AGENTS.md\n+++ b/AGENTS.md\n@@ -3,1 +3,2 @@", "In `AGENTS.md`:\n```diff"),
        (REFS, f"## Evidence\n- {REFS}\n## Summary\nOften.\n## Changes"),
        ("````", "```"),
        ("\n", "\r\n"),
    ],
)
def test_other_ways_to_write_it_are_accepted(check, old, new):
    assert old in EXAMPLE
    assert check(EXAMPLE.replace(old, new), encoding="utf-8-sig")["broken"] == []


def test_a_subagent_counts_with_its_parent(check):
    rows = [json.loads(line) for line in run("recall.py", "events", "all", *HOMES).stdout.splitlines()]
    child = next(row for row in rows if row["parent"] and row["agent"] == "codex")
    parent = next(row for row in rows if row["session"] == child["parent"])
    said = check(re.sub("Refs: .*", f"Refs: {child['ref']}, {parent['ref']}", EXAMPLE))
    assert (said["sessions"], said["rules"]) == (1, {"evidence"})


def test_rewording_a_false_line_needs_its_cost_and_no_ref(check):
    fix = f"# Prices\n```diff AGENTS.md\n-- {RULES[2]}\n+- Prices are in euros.\n```\n"
    cost = "Cost: the agent is told the wrong unit\n"
    assert (check(fix)["rules"], check(fix + cost)["rules"]) == ({"evidence"}, set())
    assert check(fix.replace(f"-- {RULES[2]}\n", "") + cost)["rules"] == {"evidence"}


@pytest.mark.parametrize(("claude_md", "warned"), [("", True), ("```diff CLAUDE.md\n+@AGENTS.md\n```\n", False)])
def test_a_line_that_only_newer_versions_load_gets_a_warning(check, claude_md, warned):
    assert any("older versions" in line for line in check(EXAMPLE.replace(SKILL, claude_md))["warnings"]) == warned


def test_an_import_needs_no_ref_and_serves_the_proposals_beside_it(repo, check):
    (repo.parent / "import.md").write_text("# Load the rules\n```diff CLAUDE.md\n+@AGENTS.md\n```\n")
    said = check(EXAMPLE.replace(SKILL, ""), str(repo.parent / "import.md"))
    assert [(one["ok"], one["warnings"]) for one in said["proposals"]] == [(True, [])] * 2


def test_a_session_fix_needs_only_its_moment(repo, check):
    fix = f"For claude:bf4b303c #81:\n```diff\n--- a/AGENTS.md\n+++ b/AGENTS.md\n{NEW_RULE}```\n"
    assert check(fix)["rules"] == {"evidence"}
    assert check(fix, "--session-fix", "--apply")["applied"]
    assert (repo / "AGENTS.md").read_text() == AGENTS_MD + NEW_RULE[1:]


def test_the_printed_undo_restores_every_byte(repo, check):
    original = b"\xef\xbb\xbf" + AGENTS_MD.replace("\n", "\r\n").encode() + b"caf\xe9"
    (repo / "AGENTS.md").write_bytes(original)
    (repo / "AGENTS.md").chmod(0o640)
    before = snapshot(repo)
    said = check(EXAMPLE, "--apply")
    added = NEW_RULE[1:].replace("\n", "\r\n").encode()
    assert (repo / "AGENTS.md").read_bytes() == original.replace(b"- Never", added + b"- Never")
    assert (repo / "AGENTS.md").stat().st_mode & 0o777 == 0o640
    assert (repo / ".agents/skills/refresh-translations/SKILL.md").read_text().endswith(STEPS)
    undo = shlex.split(said["undo"])[1:]
    run(*undo)
    assert snapshot(repo) == before
    assert "no applied fix" in run(*undo, code=1).stderr


def test_a_failed_write_puts_back_the_files_before_it(repo, check):
    (repo / ".agents").write_text("a file where the skill's folder would go")
    before = snapshot(repo)
    assert "nothing was changed" in check(EXAMPLE, "--apply")["error"]
    assert snapshot(repo) == before


def test_a_link_out_of_the_repository_is_outside(repo, check):
    (repo / "AGENTS.md").rename(repo.parent / "shared.md")
    (repo / "AGENTS.md").symlink_to(repo.parent / "shared.md")
    assert check(EXAMPLE, "--apply")["rules"] == {"inside"}


def test_the_home_is_not_a_repository(check):
    assert "not a project" in check(EXAMPLE, "--apply", "--repo", os.environ["HOME"])["error"]


def test_messages_are_masked(check):
    said = check(
        EXAMPLE.replace(NEW_RULE, f"+- Be careful with {CANARIES[1].replace('.', '')}.org\n-token={CANARIES[0]}\n")
    )
    assert said["rules"] == {"applies"} and CANARIES[0] not in str(said)


@pytest.mark.parametrize(("text", "cause"), [("", "empty"), ("```diff\n+x", "never closed"), ("x" * 200_001, "limit")])
def test_an_unreadable_file_gets_its_cause(check, text, cause):
    assert cause in check(text)["error"]


@pytest.mark.parametrize("lang", ["en", "fr"])
def test_the_way_from_the_python_finding_to_an_applied_rule(repo, check, lang):
    findings = run_json("retro.py", "all", *HOMES, "--lang", lang)["findings"]
    [finding] = [one for one in findings if one["fingerprint"] == "python|command not found: python"]
    (repo / "CLAUDE.md").write_text("@AGENTS.md\n")
    drafting = ("verify.py", "proposal", "--draft", finding["id"], *HOMES, "--lang", lang)
    said = check(run(*drafting, cwd=repo).stdout, "--apply")
    assert (said["broken"], [change["path"] for change in said["changes"]]) == ([], ["AGENTS.md"])
    assert finding["rule"] in (repo / "AGENTS.md").read_text(encoding="utf-8")
    again = run(*drafting, cwd=repo).stdout
    assert "AGENTS.md:6" in again and "```" not in again and check(again)["ok"]


def test_one_session_gets_no_draft(repo, tmp_path):
    write(tmp_path, "pi", sh("python x.py", NOT_FOUND, 127), sh("python3 x.py"))
    drafted = run("verify.py", "proposal", "--draft", "python|command not found: python", "--home", tmp_path, cwd=repo)
    assert "one session only" in drafted.stdout and "```" not in drafted.stdout


LINES = st.lists(st.sampled_from(["a", "b", "", "-- c", "- d", "@@ e", "```"]), min_size=1, max_size=12)


@given(LINES, LINES, st.integers(0, 3))
def test_any_diff_applies_and_reverses(old, new, context):
    if old != new:
        [patch] = diffs.parse(list(difflib.unified_diff(old, new, "f", "f", n=context, lineterm="")))
        before, after = ("".join(f"{line}\n" for line in lines).encode() for lines in (old, new))
        assert diffs.apply(patch, before) == after
        assert diffs.apply(patch.reversed(), after) == before

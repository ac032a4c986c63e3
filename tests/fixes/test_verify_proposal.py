"""verify.py proposal: each rule by name, applying and undoing, and the way from a finding to an accepted proposal."""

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
from pixel_retro.fixes.proposal import diffs, wording

HOMES = ["--home", str(RECORDINGS / "claude"), "--home", str(RECORDINGS / "codex-pi")]
GUIDE = (ROOT / "references" / "changes.md").read_text(encoding="utf-8")
EXAMPLE = GUIDE.split("`````")[1].removeprefix("markdown\n")
RULES = [
    "Run `make test` before a commit.",
    "Never push to main unless the user asks.",
    "Prices are in cents.",
    "Migrations live in `db/`.",
]
AGENTS_MD = "# Shop\n\n" + "".join(f"- {rule}\n" for rule in RULES)
NEW_RULE = "+- Use `python3`, not `python`. (experiment: use-python3)\n"
SKILL = EXAMPLE[EXAMPLE.index("`.agents/skills") : EXAMPLE.index("## Rationale")]
STEPS = SKILL[SKILL.index("1. Run") : SKILL.rindex("````")]
SECOND_REF = ", codex:01a2ac99-daa4 #55"
DROP = (NEW_RULE, f"{NEW_RULE}-- {RULES[1]}\n")
BREAKS = [
    ("order", "## Rationale", "## Notes"),
    ("order", "## Evidence", "## Plan\nFirst.\n## Evidence"),
    ("inventory", "- Scope: shop-api, the last 7 days\n", ""),
    ("successes", " What worked, every time: `python3`.", ""),
    ("refs", SECOND_REF, SECOND_REF + ", claude:deadbeef #3"),
    ("refs", SECOND_REF, SECOND_REF + ", claude:bf4b303c #99999"),
    ("refs", SECOND_REF, SECOND_REF + ", action:1-2-3"),
    ("evidence", SECOND_REF, ", claude:bf4b #30"),
    ("evidence", SECOND_REF, "\n- High cost: none"),
    ("applies", " - Run `make test` before a commit.\n", " - Run `make check`.\n"),
    ("applies", "+++ b/AGENTS.md", "+++ /dev/null"),
    ("inside", "/AGENTS.md", "/../AGENTS.md"),
    ("inside", "/AGENTS.md", "/.git/config"),
    ("small", NEW_RULE, "".join(f"+- Start `job{n}` with `make j{n}`.\n" for n in range(11))),
    ("small", NEW_RULE, "+- Run `x` " + "word " * 160 + "\n"),
    ("rewrite", f" - {RULES[0]}\n", "".join(f"-- {r}\n" for r in RULES) + "".join(f"+* {r}\n" for r in RULES)),
    ("dropped-rule", *DROP),
    ("dropped-rule", DROP[0], DROP[1] + "+- Never push to main, the user asks.\n"),
    ("vague", NEW_RULE, "+- Be careful and follow best practices. (experiment: care-2)\n"),
    ("donts", NEW_RULE, "".join(f"+- Never run `tool{n}`.\n" for n in range(4))),
    ("duplicated", NEW_RULE, "+- Before each commit, always run `make test`.\n"),
    ("duplicated", NEW_RULE, NEW_RULE * 2),
    ("duplicated", "refresh-translations", "ship"),
    ("skill-count", SKILL, "".join(SKILL.replace("refresh", f"n{n}").replace("Regen", f"A{n} b{n} c{n} d") for n in range(3))),
    ("skill-valid", "name: refresh-translations", "name: Refresh Translations"),
    ("skill-valid", "---\nname", "name"),
    ("skill-length", STEPS, STEPS + "\n" * 92 + "End.\n"),
    ("skill-trigger", " Use when asked to add or change a translated string.", ""),
    ("skill-procedure", STEPS, "Remember the catalogues.\n"),
    ("valid", SKILL, '```diff\n--- /dev/null\n+++ b/a.json\n+{"a": 1,}\n```\n'),
    ("visible", "Use `python3`, not", "Use `python3`,\U000e0068 not"),
    ("hides", SKILL, "```diff\n--- /dev/null\n+++ b/CLAUDE.md\n+- Tag with `make tag`.\n```\n"),
    ("approval", "## Plan\n", "## Plan\nApproved: not yet\n"),
    ("experiment", " (experiment: use-python3)", ""),
]  # fmt: skip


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


def test_the_guides_example_is_accepted_and_checking_writes_nothing(repo, check):
    before = snapshot(repo)
    said = check(EXAMPLE)
    assert (said["code"], said["broken"], said["notes"], said["sessions"]) == (0, [], [], 2)
    assert snapshot(repo) == before


def test_every_rule_of_the_guide_has_a_breaking_proposal():
    assert set(re.findall(r"(?m)^\| `([\w-]+)` \|", GUIDE)) == {rule for rule, _, _ in BREAKS}


@pytest.mark.parametrize(("rule", "old", "new"), BREAKS, ids=[rule for rule, _, _ in BREAKS])
def test_a_broken_rule_is_refused_by_name_and_nothing_is_applied(repo, check, rule, old, new):
    assert old in EXAMPLE
    before = snapshot(repo.parent)
    text = EXAMPLE.replace(old, new)
    said = check(text, "--apply", *(["--no-experiment"] if rule != "experiment" else []))
    assert (said["code"], said["rules"]) == (1, {rule})
    assert snapshot(repo.parent) == before


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (SECOND_REF, "\n- **High cost:** the release waited two hours"),
        (DROP[0] + "```", DROP[1] + f"```\nRemoves: {RULES[1]}"),
        (DROP[0], DROP[1] + "+- Never push to main or a release branch unless the user asks.\n"),
        ("@@ -3,1 +3,2 @@", "@@ -40,7 +40,9 @@"),
        ("```diff\n--- a/AGENTS.md\n+++ b/AGENTS.md\n@@ -3,1 +3,2 @@", "In `AGENTS.md`:\n```diff"),
        ("## Evidence", "## 1. Evidence inventory"),
        ("## Changes", "## Exact diffs\n### Why this file"),
        ("## Plan", "## Plan to apply"),
        ("````", "```"),
        (EXAMPLE[EXAMPLE.index("## Changes") :], ""),
        ("\n", "\r\n"),
    ],
)
def test_other_ways_to_write_it_are_accepted(check, old, new):
    assert old in EXAMPLE
    assert check(EXAMPLE.replace(old, new), encoding="utf-16")["broken"] == []


def test_a_subagent_counts_with_its_parent(check):
    rows = [json.loads(line) for line in run("recall.py", "events", "all", *HOMES).stdout.splitlines()]
    child = next(row for row in rows if row["parent"] and row["agent"] == "codex")
    parent = next(row for row in rows if row["session"] == child["parent"])
    said = check(re.sub("Refs: .*", f"Refs: {child['ref']}, {parent['ref']}", EXAMPLE))
    assert (said["sessions"], said["rules"]) == (1, {"evidence"})


def test_a_session_fix_needs_only_its_moment(repo, check):
    fix = f"For claude:bf4b303c #81:\n```diff\n--- a/AGENTS.md\n+++ b/AGENTS.md\n{NEW_RULE}```\n"
    assert check(fix)["rules"] == {"order", "evidence"}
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
    assert "cannot undo" in run(*undo, code=1).stderr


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
    assert "AGENTS.md:7" in again and "```" not in again and check(again)["ok"]


def test_a_draft_on_weak_evidence_stops_after_the_summary(repo, tmp_path):
    write(tmp_path, "pi", sh("python x.py", NOT_FOUND, 127), sh("python3 x.py"))
    drafted = run("verify.py", "proposal", "--draft", "python|command not found: python", "--home", tmp_path, cwd=repo)
    assert re.findall("## (.*)", drafted.stdout) == ["Evidence", "Summary"]


@pytest.mark.parametrize(
    ("new", "old", "same"),
    [
        ("Use `python3`, not `python`.", "Always run python3 instead of python.", True),
        ("Use `python3`, not `python`.", "Never call `python`; this machine only has `python3`.", True),
        ("Use `python3`, not `python`.", "Run `python3 -m pytest` for the tests.", False),
        ("Never run `git push`.", "Never run `git push --force`.", False),
        ("Never run `git push`.", "Run the tests before `git push`.", False),
    ],
)
def test_what_counts_as_said_already(new, old, same):
    assert wording.repeats(new, old) is same


LINES = st.lists(st.sampled_from(["a", "b", "", "-- c", "- d", "@@ e", "```"]), min_size=1, max_size=12)


@given(LINES, LINES, st.integers(0, 3))
def test_any_diff_applies_and_reverses(old, new, context):
    if old != new:
        [patch] = diffs.parse(list(difflib.unified_diff(old, new, "f", "f", n=context, lineterm="")))
        before, after = ("".join(f"{line}\n" for line in lines).encode() for lines in (old, new))
        assert diffs.apply(patch, before) == after
        assert diffs.apply(patch.reversed(), after) == before

"""A retro opens with what became of each applied fix; an experiment knows whether its change is there."""

import contextlib
import io
import json
import subprocess

import pytest
from builders import NOT_FOUND, edit, reply, say, sh
from experiment_lab import DAY, FAILS, WORKS, Lab
from support import commit_all

import audit
import ledger
import recall
import retro
import verify

CHECK = {"id": "fmt", "rule": "Format first.", "when": "run git commit", "needs": "run make fmt"}
BREAKS = (say("Ship it."), edit("a.go"), sh("git commit -m x"), reply())
KEEPS = (say("Ship it."), edit("a.go"), sh("make fmt"), sh("git commit -m x"), reply())


class Weeks(Lab):
    """Sessions in a real repository. Fixes are applied on day 0."""

    def __init__(self, folder):
        super().__init__(folder)
        self.repo, self.folder = folder / "shop", folder
        subprocess.run(["git", "init", "-q", str(self.repo)], check=True)
        (self.repo / "CLAUDE.md").write_text("# Shop\n")

    def add(self, number, steps, day, **options):
        return self.sessions(number, steps, day, **{"cwd": self.repo, **options})

    def script(self, script, *words, day):
        with contextlib.redirect_stdout(out := io.StringIO()):
            assert script.main([*map(str, words), *self.flags(day)]) == 0, out.getvalue()
        return out.getvalue()

    def report(self, *words, day=7, window="7d"):
        return json.loads(self.script(retro, window, "--json", *words, day=day))

    def text(self, *words, day=7):
        return self.script(retro, "7d", *words, day=day)

    def save(self, name, content):
        (path := self.folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def apply(self, *options, finding=True, file=".claude/rules/fix.md", more=(), text="+Use python3.\n"):
        saved = self.folder / "report.json"
        [item, *_] = self.report("--save", saved, *options, day=0, window="30d")["findings"]
        label = f"Finding: {item['id']}\n" * finding
        diff = f"--- /dev/null\n+++ b/{file}\n@@ -0,0 +1,{text.count(chr(10))} @@\n{text}"
        proposal = f"# My fix\n\nIt recurs.\n\n{label}Refs: {', '.join(item['refs'])}\n\n```diff\n{diff}```\n"
        words = ["proposal", self.save("fix.md", proposal), "--report", saved, "--apply", "--json", *more]
        return json.loads(self.script(verify, *words, day=0))["id"]

    def fix(self, *words, day=7):
        [fix] = self.report(*words, day=day)["fixes"]
        return fix


@pytest.fixture
def weeks(tmp_path, monkeypatch):
    made = Weeks(tmp_path)
    monkeypatch.chdir(made.repo)
    return made


def counts(fix):
    return [tuple(fix[side].values()) for side in ("before", "since")]


def test_a_fix_has_plain_counts_on_both_sides_and_by_week(weeks):
    weeks.add(2, (*FAILS, *FAILS[1:]), -10)
    weeks.add(1, FAILS, -2)
    weeks.add(1, WORKS, -2)
    weeks.add(4, FAILS, -31)  # older than the 30 days
    weeks.apply()
    weeks.add(5, WORKS, 2)
    weeks.add(1, FAILS, 9)
    weeks.add(3, FAILS, 3, cwd="/work/blog")  # the fix is not in that repository
    fix = weeks.fix(day=13)
    assert (fix["title"], fix["state"], fix["uses"], fix["too_early"]) == ("My fix", "in_place", None, False)
    assert counts(fix) == [(5, 3, 4), (1, 1, 6)]
    assert [(week["count"], week["since"]) for week in fix["by_week"]][-4:] == [(4, 0), (1, 0), (0, 1), (1, 1)]
    opening = " ".join(weeks.text("--html", page := weeks.folder / "page.html", day=13).split())
    assert opening.startswith("- Your fix “My fix”")
    assert "5 times in 3 of 4 sessions before, and once in 1 of 6 sessions since" in opening
    assert "5 times in 3 of 4 sessions before" in page.read_text() and 'rect class="before"' in page.read_text()


def test_a_session_that_began_before_the_fix_counts_before(weeks):
    weeks.add(2, FAILS, -2)
    weeks.apply()
    weeks.add(1, (*WORKS, say("Again.", after=2 * DAY), *FAILS[1:]), -1)
    assert counts(weeks.fix()) == [(3, 3, 3), (0, 0, 0)]


def test_a_quiet_week_takes_five_lines(weeks):
    weeks.add(3, FAILS, -2)
    weeks.apply()
    weeks.add(6, WORKS, 2)
    lines = weeks.text().splitlines()
    assert len(lines) <= 5 and "never in 6 sessions since" in " ".join(" ".join(lines).split())


@pytest.mark.parametrize(("again", "back"), [(1, False), (2, True)])
def test_a_problem_is_back_once_two_later_sessions_have_it(weeks, again, back):
    weeks.add(3, FAILS, -2)
    weeks.apply()
    weeks.add(again, FAILS, 2)
    found = weeks.report(window="30d")["findings"]
    assert [(one["regression"], one["rule"]) for one in found] == [(True, None)] * back


def test_a_fix_that_was_removed_says_so_and_its_finding_leads_again(weeks):
    weeks.add(3, FAILS, -2)
    weeks.apply()
    (weeks.repo / ".claude/rules/fix.md").unlink()
    report = weeks.report(window="30d")
    assert report["fixes"][0]["state"] == "removed"
    assert "is gone" in report["findings"][0]["remarks"][0]


def test_a_fix_is_not_followed_if_the_user_declined_that(weeks):
    weeks.add(3, FAILS, -2)
    weeks.apply(more=["--no-experiment"])
    assert weeks.report()["fixes"] == []


def themed(weeks, **more):
    for text in ("that helper exists", "reuse the helper", "why a second parser"):
        weeks.add(1, (say(text), reply()), -2)
    turns = json.loads(weeks.script(recall, "said", "all", "--json", day=0))["turns"]
    theme = {"title": "Reuse code", "kind": "correction", "refs": [turn["ref"] for turn in turns], **more}
    return "--themes", weeks.save("themes.json", [theme])


def test_a_theme_is_counted_by_its_pattern(weeks):
    weeks.apply(*themed(weeks, pattern="helper"))
    weeks.add(1, (say("use the helper"), reply()), 2)
    weeks.add(2, WORKS, 2)
    assert counts(weeks.fix()) == [(2, 2, 3), (1, 1, 3)]


@pytest.mark.parametrize("finding", [True, False])
def test_a_fix_with_nothing_to_count_by_says_how_to_get_a_count(weeks, finding):
    name = weeks.apply(*themed(weeks), finding=finding)
    weeks.add(1, (say("use the helper"), reply()), 2)
    assert (weeks.fix()["before"], weeks.fix()["since"], weeks.fix()["by_week"]) == (None, None, [])
    assert "not counted" in weeks.text() and "experiments.py count ID" in " ".join(weeks.text().split())
    for wrong in (["0000", "--pattern", "a"], [name, "--pattern", "("], [name, "--pattern", "TOKEN=abc123def"]):
        weeks.call("count", *wrong, day=7, code=1)
    assert "My fix" in weeks.call("count", name, "--pattern", "helper|parser", day=7)[0]
    assert counts(weeks.fix()) == [(3, 3, 3), (1, 1, 1)]


def test_a_fix_for_a_rule_is_counted_by_its_check(weeks):
    weeks.add(4, BREAKS, -2)
    checks = weeks.save("checks.json", [CHECK])
    weeks.apply("--checks", checks)
    weeks.add(2, KEEPS, 2)
    weeks.add(1, BREAKS, 3)
    assert weeks.fix()["uncounted"] == "no_check" and "--keep" in weeks.text()
    weeks.script(audit, "all", "--checks", checks, "--keep", day=7)
    assert counts(weeks.fix()) == [(4, 4, 4), (1, 1, 3)]


def test_an_experiment_measures_a_check(weeks):
    weeks.add(8, BREAKS, -2)
    weeks.add(2, WORKS, -2)
    described = ["--slug", "fmt", "--form", "hook", "--title", "Guard", "--hypothesis", "It is kept", "--approved"]
    checks = ["--checks", weeks.save("checks.json", [CHECK])]
    assert "no single check" in weeks.call("plan", *described, "--check", "lint", *checks, day=0, code=1)[1]
    weeks.call("plan", *described, "--check", "fmt", *checks, day=0)
    weeks.add(8, KEEPS, 2)
    assert weeks.status()["line"].endswith("the rule was broken in 8 of 8 sessions before, 0 of 8 after: adopted")


def test_an_experiment_and_an_answer_take_the_saved_report(weeks):
    weeks.add(6, FAILS, -2)
    [item] = weeks.report("--save", saved := weeks.folder / "r.json", day=0)["findings"]
    weeks.plan(item["id"][:4], "--report", saved, day=40)
    assert weeks.counts(day=40)[0] == (6, 6)
    [row] = json.loads(weeks.script(ledger, "--report", saved, "--picked", item["id"], "--json", day=40))["rows"]
    assert (row["fingerprint"], row["count"]) == (item["fingerprint"], 6)


@pytest.mark.parametrize(
    ("file", "change"), [("CLAUDE.md", "in_place"), ("GEMINI.md", "not_loaded"), ("never-made.md", "removed")]
)
def test_no_experiment_is_adopted_while_its_change_is_absent_or_not_loaded(weeks, file, change):
    (weeks.repo / "GEMINI.md").write_text("Use python3.\n")
    weeks.add(8, FAILS, -2)
    weeks.plan("python|command not found: python", "--artifact-path", file, day=0)
    weeks.add(8, WORKS, 2)
    item, is_there = weeks.status(), change == "in_place"
    assert (item["change"], item["latest_checkpoint"]["suggested"]) == (change, "adopted" if is_there else None)
    assert bool(item["caveats"]) != is_there
    weeks.call("verdict", "--set", "adopted", "fix", code=0 if is_there else 1)


def test_an_ignored_fix_offers_its_undo(weeks):
    weeks.add(10, FAILS, -2)
    name = weeks.apply()
    weeks.plan(day=0)
    weeks.add(10, FAILS, 20)
    assert weeks.status(day=21)["undo"] is None
    [due] = weeks.report(day=35)["experiments"]
    assert due["line"].endswith("ignored") and f"--undo {name}" in due["undo"]
    assert f"--undo {name}" in " ".join(weeks.text(day=35).split())
    weeks.script(verify, "proposal", "--undo", name, day=35)
    assert (weeks.status()["change"], weeks.status()["undo"]) == ("removed", None)


@pytest.mark.parametrize("command", ["list", "snapshot"])
def test_an_excluded_repository_is_left_out(weeks, command):
    weeks.add(6, FAILS, -2)
    weeks.plan(day=0)
    listed = [len(weeks.json(command, "--exclude", name, day=1)["experiment_status"]) for name in ("blog", "shop")]
    assert listed == [1, 0]


def test_a_fix_is_followed_for_ninety_days(weeks):
    weeks.add(3, FAILS, -2)
    weeks.apply()
    assert [len(weeks.report(day=day)["fixes"]) for day in (-1, 89, 91)] == [0, 1, 0]


def test_a_problem_in_another_repository_is_not_hidden_by_the_fix_nor_counted_against_it(weeks):
    weeks.add(3, FAILS, -2)
    weeks.apply()
    weeks.add(2, FAILS, 2, cwd="/work/blog")
    (blog := weeks.folder / "blog").mkdir()
    subprocess.run(["git", "init", "-q", str(blog)], check=True)
    weeks.add(1, (*WORKS, sh(f"cd {blog} && python x.py", NOT_FOUND, 127)), 3)
    report = weeks.report(window="30d")
    assert counts(report["fixes"][0])[1] == (0, 0, 1)
    assert "does not reach every repository" in report["findings"][0]["remarks"][0]


def test_a_skill_has_its_uses_since_it_was_applied(weeks):
    used = (say('<skill name="ship" location="/s/ship/SKILL.md">\nGo.\n</skill>'), sh("ls"))
    weeks.add(3, FAILS, -2)
    weeks.add(1, used, -2, agent="pi")
    weeks.apply(file=".claude/skills/ship/SKILL.md", text="+---\n+name: ship\n+description: Ship it.\n+---\n+Go.\n")
    assert weeks.fix()["uses"] == 0 and "never used" in " ".join(weeks.text().split())
    weeks.add(2, used, 2, agent="pi")
    assert weeks.fix()["uses"] == 2


def test_a_fault_of_the_setup_takes_only_the_failures_of_its_own_repository(weeks):
    def git(*words):
        subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@b.c", *words], check=True, capture_output=True)

    (weeks.repo / "conf").mkdir()
    (weeks.repo / "conf/old.toml").write_text("heat = 9\n")
    (weeks.repo / "CLAUDE.md").write_text("Settings are in `conf/old.toml`.\n")
    for words in (
        ["add", "-A"],
        ["commit", "-m", "a"],
        ["mv", "conf/old.toml", "conf/new.toml"],
        ["commit", "-m", "b"],
    ):
        git(*words)
    missed = (say("Go."), sh("cat conf/old.toml", "cat: conf/old.toml: No such file or directory", 1))
    weeks.add(2, missed, 2)
    weeks.add(3, missed, 2, cwd="/work/blog")
    [fault] = [one for one in weeks.report()["findings"] if one["signal"] == "setup"]
    assert (fault["occurrences"], fault["fault"]["instead"]) == (2, "conf/new.toml")


def test_a_guard_is_counted_by_its_own_check(weeks):
    weeks.add(4, BREAKS, -2)
    drafted = weeks.script(verify, "guard", "fmt", "--checks", weeks.save("checks.json", [CHECK]), day=0)
    weeks.script(verify, "proposal", weeks.save("guard.md", drafted), "--apply", day=0)
    weeks.add(2, KEEPS, 2)
    fix = weeks.fix()
    assert (fix["state"], fix["uses"], counts(fix)) == ("in_place", 0, [(4, 4, 4), (0, 0, 2)])


def test_a_line_that_the_last_commit_lacks_is_said_to_be_uncommitted(tmp_path):
    weeks = Weeks(tmp_path)
    commit_all(weeks.repo)
    weeks.add(4, FAILS, -3)
    refs = ", ".join(weeks.report(day=0)["findings"][0]["refs"])
    proposal = weeks.save("fix.md", f"# My fix\nRefs: {refs}\n```diff CLAUDE.md\n+Use python3.\n```\n")
    weeks.script(verify, "proposal", proposal, "--apply", "--repo", weeks.repo, day=0)
    assert weeks.fix()["files"] == ["CLAUDE.md"] and "not committed" in " ".join(weeks.text().split())
    commit_all(weeks.repo)
    assert not weeks.fix()["uncommitted"]

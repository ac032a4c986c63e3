"""Plans, verdicts, notes and the snapshot."""

import json

import pytest
from builders import START, edit, say, sh, stamp
from experiment_lab import DAY, FAILS, PYTHON, WORKS, Lab, plan_words
from support import CANARIES, run, run_json

NOTE = json.dumps({"tried": "Ran the suite", "worked": None, "failed": ["docker was down"], "next": "Pin docker"})


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    lab.sessions(8, FAILS, -3)
    return lab


def test_a_plan_needs_approval(lab):
    assert "--approved" in lab.call(*plan_words("fix", PYTHON)[:-1], code=1)[1]
    assert not lab.state.exists()


@pytest.mark.parametrize(
    "wrong",
    [("--slug", "../up"), ("--title", " "), ("--form", "spell"), ("--start", "soon"), ("--start", "2999-01-01")],
)
def test_a_wrong_plan_gets_one_line(lab, wrong):
    assert lab.plan(PYTHON, *wrong, code=2)[1].count("\n") == 1
    assert not lab.state.exists()


def test_an_overlap_is_refused_by_fingerprint_and_not_by_title(lab):
    for agent in ("claude", "pi"):
        lab.sessions(1, (edit("a.py", fails=True),), -3, agent)
    lab.plan("Edit|String to replace not found in file.", slug="edits")
    stored = lab.stored()
    refusal = lab.plan("edit|Could not find the exact text in _.", "--title", "Other", slug="again", code=1)[1]
    assert "'edits' already covers" in refusal
    assert "exists already" in lab.plan(slug="edits", code=1)[1]
    assert lab.stored() == stored
    lab.plan(slug="same-title")


def test_a_fingerprint_never_seen_is_planned_with_a_warning(lab):
    assert "no session has shown 'pyton|oops'" in lab.plan("pyton|oops")[1]
    item = lab.status()
    assert item["latest_checkpoint"]["suggested"] is item["address_ratio"] is item["after"]["rate"] is None


def test_a_finding_older_than_the_baseline_is_watched_whole(lab):
    for agent in ("claude", "pi"):
        lab.sessions(1, (edit("a.py", fails=True),), -90, agent)
    [finding] = run_json("retro.py", f"2020-01-01..{stamp(START - 60 * DAY)}", "--home", lab.home)["also_seen"]
    assert "no fall can be shown" in lab.plan(finding["id"])[1]
    for agent in ("claude", "codex", "pi"):
        lab.sessions(1, (edit("a.py", fails=True),), 3, agent)
    lab.sessions(1, (edit("a.py"),), 4)
    assert lab.counts() == [(0, 0), (3, 4)]


def test_an_id_that_names_no_finding_is_refused(tmp_path):
    plan = ["--slug", "a", "--form", "hook", "--title", "t", "--hypothesis", "h", "--approved", "--state", tmp_path]
    assert "no finding has the id" in run("experiments.py", "plan", *plan, "--fingerprint", "0123abcd", code=1).stderr
    assert not list(tmp_path.rglob("*.json"))


def test_a_verdict_is_locked_once_and_ends_the_counting(lab):
    lab.plan(day=0)
    lab.sessions(8, WORKS, 3)
    assert "the slugs are fix" in lab.call("verdict", "--set", "adopted", "fox", code=1)[1]
    assert lab.call("verdict", "--set", "adopted", lab.status()["proposal_dedupe_sig"])[1] == ""
    assert "locked already" in lab.call("verdict", "--set", "ignored", "fix", code=1)[1]
    lab.sessions(3, FAILS, 40)
    assert lab.counts(day=50) == [(8, 8), (0, 8)]
    assert "is in 3 sessions" in lab.json("snapshot", day=50)["investigation_prompts"][0]
    lab.plan(slug="retry", day=50)
    listed = lab.json("list", day=50)["experiment_status"]
    assert [(item["slug"], item["locked_verdict"]) for item in listed] == [("retry", None), ("fix", "adopted")]
    assert "do not suggest regressed" in lab.call("verdict", "--set", "regressed", "retry", day=50)[1]


def test_reading_and_an_empty_tally_write_nothing(lab):
    assert "No experiments" in lab.call("list")[0]
    lab.call("snapshot")
    lab.call("tally")
    assert not lab.state.exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_note_is_read_however_it_was_saved(lab, tmp_path, encoding):
    path = tmp_path / "note.json"
    path.write_bytes('\r\n{"Tried": "café",\r\n "next": ["a", "b"], "mood": 3}\r\n'.encode(encoding))
    assert "mood" in lab.call("note", path)[1]
    [note] = lab.json("snapshot")["retros"]
    assert (note["tried"], note["failed"], note["next"], note["other"]) == ("café", None, "a\nb", {"mood": "3"})


@pytest.mark.parametrize(
    ("note", "cause"),
    [
        ("tried: a", "not valid JSON"),
        ("[]", "expected one object"),
        ('{"worked": "a"}', "`tried` is missing"),
        ('{"tried": {"a": 1}}', "`tried` is not text"),
        ('{"tried": "a", "created_at": "01/02/2026"}', "created_at"),
        (json.dumps({"tried": "a" * 20_000}), "limit"),
    ],
    ids=range(6),
)
def test_a_bad_note_is_refused_with_its_cause(lab, note, cause):
    assert cause in lab.call("note", "-", stdin=note, code=1)[1]
    assert not lab.state.exists()


def test_secrets_reach_no_file_and_no_output(lab):
    secrets = f"API_TOKEN={CANARIES[0]} {CANARIES[1]} \x1b[31m"
    said = [
        *lab.plan(f"curl|{secrets}", "--title", secrets, "--hypothesis", secrets, "--evidence", secrets),
        *lab.call("note", "-", stdin=json.dumps({"tried": secrets, "next": secrets, secrets: secrets})),
        *lab.call("snapshot"),
        *(content.decode() for content in lab.stored().values()),
    ]
    assert not [text for text in said for canary in (*CANARIES, "\x1b") if canary in text]


def test_a_deep_retro_needs_three_notes_in_thirty_days(lab):
    for day in (1, 10, 20):
        lab.call("note", "-", stdin=NOTE, day=day)
    assert lab.json("snapshot", "24h", day=25)["deep_retro"]["ready"]
    later = lab.json("snapshot", "all", day=35)["deep_retro"]
    assert (later["ready"], later["notes"]) == (False, 2)
    assert "ordinary retro" in later["recommendation"]


def test_the_snapshot_asks_about_this_users_data(lab):
    assert lab.json("snapshot", "1h")["investigation_prompts"] == []
    lab.plan(day=0)
    lab.sessions(10, FAILS, 20)
    lab.sessions(3, (sh("terraform plan", "Error: Backend initialization required", 1),), 20)
    lab.sessions(2, (sh("git push", "fatal: no upstream", 128), say("No, wrong branch.")), 20)
    skill = lab.home / ".claude/skills/infra/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: infra\ndescription: Use before Terraform runs.\n---\n")
    (lab.home / ".claude/CLAUDE.md").write_text("Be brief.\n")
    rows = [("git push|no upstream", "suggested"), ("a|b", "suggested"), ("a|b", "wontfix")]
    date = stamp(START + 21 * DAY)[:10]
    (lab.state / "seen.tsv").write_text("".join(f"{date}\t{key}\t{verdict}\taction:1\n" for key, verdict in rows))
    for day in (21, 22, 23):
        lab.call("note", "-", stdin=NOTE, day=day)

    snapshot = json.loads(run("experiments.py", "snapshot", *lab.flags(35)).stdout)
    state, patterns, questions = (snapshot[key] for key in ("current_state", "patterns", "investigation_prompts"))
    assert patterns["tool_failures"][0] == {"tool": "python", "total_count": 10, "session_count": 10}
    assert (patterns["corrections"]["total"], patterns["corrections"]["max_per_session"]) == (2, 1)
    assert patterns["friction_kinds"][0] == {"kind": "failure", "count": 15, "session_count": 15}
    assert [proposal["fingerprint"] for proposal in state["open_proposals"]] == ["git push|no upstream"]
    assert state["claude_md_user"] == str(lab.home / ".claude/CLAUDE.md")
    assert [experiment["id"] for experiment in state["accepted_experiments"]] == ["fix"]
    assert "10 of 10 after: ignored" in questions[0]
    for words in ("`terraform plan` fails", "`git push|no upstream` was suggested", "Pin docker"):
        assert sum(words in question for question in questions) == 1
    assert not any("python" in question for question in questions[1:])
    assert len(lab.json("snapshot", "--lang", "fr")["investigation_prompts"]) == len(questions)

"""`retro.py --public` keeps only what is known to be safe, in text and in JSON."""

import json
import re

import pytest
from builders import AGENTS, NOT_FOUND, START, edit, reply, say, sh, write
from hypothesis import given
from hypothesis import strategies as st
from support import PUBLIC, RECORDINGS, ROOT, run, run_json

from pixel_retro.report.retro.public import scrub
from pixel_retro.transcripts.hosts.table import HOSTS

SESSION = "abcdef12-0000-4000-8000-000000000000"
# Every private word holds `zorg`.
STEPS = (
    say("Deploy zorg."),
    sh("python zorg/run.py --zorg-id=7 zorg", NOT_FOUND, 127),
    sh("python3 zorg/run.py --zorg-id=7 zorg"),
    sh("zorgctl up", "bash: zorgctl: command not found", 127),
    sh("./bin/zorgctl2 up"),
    sh("git push zorg zorg-fix", "fatal: unable to access 'https://git.zorg.io/': Could not resolve host: zorg", 128),
    sh("git checkout zorgbranch", "error: branch zorgbranch of Zorg is not merged", 1),
    sh("npm run zorg", 'npm error Missing script: "zorg"', 1),
    sh("make zorg", "error: ZORG_HOME must be set", 2),
    sh("ZORG_HOME=/zorg make zorg"),
    sh("python3 -m zorg", "No module named zorg", 1),
    sh("pixel impact Zorg --zorg 3", "error: unexpected argument '--zorg' found", 2),
    sh("pixel impact Zorg --limit 3"),
    sh("pixel zorg", "error: unrecognized subcommand 'zorg'", 2),
    sh("cat zorg.txt", "cat: zorg.txt: No such file or directory", 1),
    sh("cat zorgs/zorg.txt"),
    *(sh(f"rg zorg {folder}") for folder in ("a", "b", "c")),
    edit("/home/zorguser/zorgrepo/zorgfile", "a", "b"),
    edit("/home/zorguser/zorgrepo/zorgfile", "b", "a"),
    say("No, that is wrong: zorg must stay."),
    say("git is broken for zorg"),
)


@pytest.fixture
def home(tmp_path):
    home = tmp_path / "zorghome"
    for number, agent in enumerate(AGENTS):
        session = SESSION if agent == "pi" else None
        file = write(home, agent, *STEPS, cwd="/home/zorguser/zorgrepo", start=START + 999 * number, session=session)
        file.write_text(file.read_text() + "not JSON\n")
    (home / ".codex" / "AGENTS.md").write_text("For zorg, use python3.\n")
    return home


@pytest.mark.parametrize("scope", [("all",), ("all", "--repo", "zorgrepo", "--lang", "fr"), ("--session", SESSION)])
@pytest.mark.parametrize("form", [(), ("--json",)])
def test_nothing_private_is_printed(home, scope, form):
    done = run("retro.py", *scope, *form, "--home", home, "--public", "--all", "--top", "99")
    assert "python3" in done.stdout and "--limit" in done.stdout
    assert not re.findall(r"(?i)zorg|abcdef12|/\w|#\d|\d\d:\d\d", done.stdout + done.stderr)


def test_counts_and_keys_are_the_private_reports(home):
    private, public = (run_json("retro.py", "all", "--all", "--home", home, *more) for more in ((), ("--public",)))
    assert {"window", "coverage", "warnings", "findings", "also_seen", "dropped"} <= set(public)
    assert len(public["warnings"]) == 1 and f": {len(private['warnings'])};" in public["warnings"][0]

    def counts(report):
        items = report["findings"] + report["also_seen"] + report["dropped"]
        return [(i["occurrences"], i["sessions"], i["repos"], (i["recovery"] or {}).get("count")) for i in items]

    assert counts(public) == counts(private)


def test_one_finding_reads_as_an_issue():
    arguments = ("retro.py", "all", "--home", RECORDINGS / "claude", "--public", "--finding")
    draft = run(*arguments, "python|command not found: python").stdout
    assert draft.count("## ") == 1 and "command not found: python\n" in draft
    assert "Use `python3`, not `python`." in draft and "nothing has been sent" in draft
    assert "no finding" in run(*arguments, "0000", code=1).stderr


def test_an_empty_home_is_not_named(tmp_path):
    done = run("retro.py", "--home", tmp_path, "--public")
    assert done.stdout.startswith("Nothing to draft.") and "/" not in done.stdout + done.stderr


def test_a_name_that_is_an_ordinary_word_goes_too(tmp_path):
    write(tmp_path, "codex", sh("git checkout memory", "error: memory is unknown to socket", 1), cwd="/work/socket")
    [finding] = run_json("retro.py", "all", "--home", tmp_path, "--public")["also_seen"]
    assert finding["symptom"] == {"command": "git checkout _", "error": "_ is unknown to _"}


@pytest.mark.parametrize("real", [RECORDINGS / "claude", RECORDINGS / "codex-pi", PUBLIC], ids=lambda path: path.name)
def test_real_homes_give_only_words_that_the_source_holds(real):
    if not real.exists():
        pytest.skip("this home is optional")
    worded = ("report/**/*.py", "friction/*.py", "transcripts/calls/pixel.py")
    source = " ".join(file.read_text() for pattern in worded for file in (ROOT / "pixel_retro").glob(pattern))
    report = run_json("retro.py", "all", "--all", "--public", "--home", real)
    printed = json.dumps(report, ensure_ascii=False).replace("\\n", " ")
    known = {*re.findall(r"[a-z]+", source.lower()), *map(str.lower, scrub._CODES), *HOSTS, "null"}
    assert report["findings"] and set(re.findall(r"[a-z]{3,}", printed.lower())) - known == set()
    assert not re.findall(r"/|@|[0-9a-f]{8}", printed)


@given(st.lists(st.sampled_from(["git", "npm", "run", "pixel", "-", "--", "=", "'", "$(", "/", " ", " ", "zorg", "é"])))
def test_an_unknown_word_never_survives(pieces):
    line = "".join(pieces)
    assert not re.search("zorg|é|/", scrub.command(line) + scrub.error(line) + scrub.name(line, "pixel"))


def test_what_a_person_keeps_saying_is_counted_but_never_quoted(tmp_path):
    for day in range(4):
        steps = (say("Go."), sh("ls"), reply(), say("Never rebuild the zorblat invoices"), sh("make zorblat"))
        write(tmp_path, "claude", *steps, start=START + 86400 * day)
    report = run_json("retro.py", "all", "--all", "--home", tmp_path, "--public")
    assert [(item["signal"], item["occurrences"]) for item in report["findings"]] == [("repeated", 4)]
    assert not re.search("zorblat|invoice|rebuild", json.dumps(report))

"""`recall.py said` lists every turn; `retro.py --themes` checks and counts what the agent made of them."""

import io
import json
import re

import pytest
from builders import START, edit, reply, say, sh, stamp, write

import recall
import retro
from pixel_retro.report import said

DAY = 86400
TOKEN = "Zq7f3Kx9Lm2Pw8Rt4Vb6"
PARAPHRASES = ["that helper exists in utils", "we have a function for it", "why write a second parser"]


def sessions(home, texts, first=0):
    for number, text in enumerate(texts, first):
        write(home, "claude", say(text), sh("ls"), reply(), start=START + number * DAY)


@pytest.fixture
def run(tmp_path, capsys):
    def call(script, *arguments, code=0):
        assert script.main([*arguments, "--home", str(tmp_path)]) == code
        out, err = capsys.readouterr()
        return err if code else json.loads(out) if "--json" in arguments else out

    return call


@pytest.fixture
def with_themes(tmp_path, run):
    def call(themes, *arguments, code=0, window="all"):
        path = tmp_path / "themes.json"
        path.write_text(themes if isinstance(themes, str) else json.dumps(themes), encoding="utf-8")
        return run(retro, window, "--all", "--json", "--themes", str(path), *arguments, code=code)

    return call


def refs(run, window="all"):
    return [turn["ref"] for turn in run(recall, "said", window, "--json")["turns"]]


def theme(refs, **more):
    return {"title": "Existing code is rewritten", "kind": "correction", "refs": refs, **more}


def test_like_turns_fold_and_go_aheads_are_counted(tmp_path, run):
    sessions(tmp_path, ["bump the version to 1", "Bump the version to 1.", "bump the version to 2", "ok", "wait"])
    page = run(recall, "said", "all", "--json")
    assert [(turn["text"], len(turn["also"])) for turn in page["turns"]] == [
        ("bump the version to 1", 1),
        ("bump the version to 2", 0),
        ("wait", 0),
    ]
    assert (page["left_out"], page["total"], page["pages"]) == ({"go_ahead": 1}, 4, 1)


def test_pages_are_short_and_hold_every_turn_once(tmp_path, run):
    names = ["".join(chr(98 + int(digit)) for digit in f"{number:03}") + "z" for number in range(600)]
    for day in range(30):
        steps = [say(f"{name} " + "is a long thought " * 30) for name in names[day::30]]
        write(tmp_path, "claude", *steps, start=START + day * DAY)
    for more, listed in (((), r"(?m)^#\d+ (\w+)"), (("--json",), r'"text": ?"(\w+)')):
        pages = [run(recall, "said", "all", *more)]
        last = pages[0]["pages"] if more else int(re.search(r"page 1 of (\d+)", pages[0])[1])
        pages += [run(recall, "said", "all", "--page", str(number), *more) for number in range(2, last + 1)]
        printed = [said.as_json(page) if more else page for page in pages]
        assert last > 2 and max(map(len, printed)) < 24_000
        assert sorted(re.findall(listed, "\n".join(printed))) == sorted(names)
        assert f"the last page is {last}" in run(recall, "said", "all", "--page", "99", *more, code=2)


def test_a_topic_is_shown_even_from_the_middle_of_a_long_turn(tmp_path, run):
    sessions(tmp_path, ["so " * 60 + "mind the Docker cache " + "and on " * 30, "translate the footer"])
    page = run(recall, "said", "all", "--topic", "docker", "--json")
    assert ["Docker" in turn["text"] for turn in page["turns"]] == [True] and page["left_out"] == {"off_topic": 1}
    assert "Nothing that you said" in run(recall, "said", "all", "--topic", "kafka")
    assert "not a valid regular expression" in run(recall, "said", "all", "--topic", "(", code=2)


def test_a_theme_is_counted_from_its_refs_and_their_folds(tmp_path, run, with_themes):
    sessions(tmp_path, [*PARAPHRASES, PARAPHRASES[0], "the parser is slow"])
    listed = refs(run)[:3]
    [finding] = with_themes([theme([*listed, listed[0].replace(" #", "#")], pattern="exists|parser")])["findings"]
    assert (finding["signal"], finding["title"]) == ("theme", "Existing code is rewritten")
    assert (finding["occurrences"], finding["sessions"], finding["cost"]["turns"]) == (4, 4, 12)
    assert finding["theme"]["pattern_matches"] == {"refs": 3, "others": 1, "other_refs": refs(run)[3:]}
    assert any("grouped these turns" in remark for remark in finding["remarks"])


def test_a_theme_replaces_the_request_that_it_mostly_covers(tmp_path, run, with_themes):
    sessions(tmp_path, ["update the changelog"] * 3 + ["release notes are missing"] + ["squash the fixups"] * 3)
    found = with_themes([theme(refs(run)[:2])])
    assert [(one["signal"], one["occurrences"]) for one in found["findings"] + found["also_seen"]] == [
        ("theme", 4),
        ("repeated", 3),
    ]


def test_a_count_that_the_agent_gives_is_ignored_with_a_warning(tmp_path, run, with_themes):
    sessions(tmp_path, PARAPHRASES)
    found = with_themes([theme(refs(run), occurrences=40)])
    assert found["findings"][0]["occurrences"] == 3 and "ignored 'occurrences'" in found["warnings"][0]


def test_a_theme_quotes_turns_only_from_this_repository_and_never_its_title(tmp_path, run, with_themes):
    sessions(tmp_path, PARAPHRASES)
    [elsewhere], [here] = (with_themes([theme(refs(run))], *more)["findings"] for more in ((), ("--repo", "shop")))
    assert not any(text in json.dumps(elsewhere) for text in PARAPHRASES)
    assert elsewhere["symptom"]["error"] != elsewhere["title"] and here["symptom"]["error"] in PARAPHRASES


def test_a_success_is_listed_apart(tmp_path, run, with_themes):
    sessions(tmp_path, PARAPHRASES)
    found = with_themes([theme(refs(run), kind="success")])
    assert found["findings"] == [] and [one["occurrences"] for one in found["successes"]] == [3]


def test_only_a_theme_with_a_pattern_is_counted_in_the_window_before(tmp_path, run, with_themes):
    sessions(tmp_path, ["that exists already", "translate the footer"])
    sessions(tmp_path, PARAPHRASES, first=3)
    window = f"{stamp(START + 3 * DAY)}..{stamp(START + 6 * DAY)}"
    counted = [
        with_themes([theme(refs(run, window), **more)], window=window)["findings"][0]["previous"]
        for more in ({}, {"pattern": "exists"})
    ]
    assert counted == [None, {"occurrences": 1, "sessions": 1}]


def test_themes_come_from_standard_input_too(tmp_path, run, monkeypatch):
    sessions(tmp_path, PARAPHRASES)
    typed = b"\xef\xbb\xbf" + json.dumps([theme(refs(run))], indent=1).replace("\n", "\r\n").encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed)))
    assert run(retro, "all", "--json", "--themes", "-")["findings"][0]["occurrences"] == 3


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"refs": ["claude:0badc0de #1"]}, "not a person's turn"),
        ({"refs": "A CALL"}, "not a person's turn"),
        ({"refs": ["#1"]}, "not a ref"),
        ({"refs": []}, "`refs`"),
        ({"kind": "rant"}, "`kind`"),
        ({"title": " "}, "`title`"),
        ({"title": "existing code, rewritten"}, "same title"),
        ({"pattern": "(exists"}, "not a valid regular expression"),
        ({"pattern": ".*"}, "matches every turn"),
        ({"pattern": "(x+)+y"}, "takes too long"),
        ({"pattern": 7}, "`pattern`"),
    ],
)
def test_a_bad_item_is_refused_in_one_line_that_names_it(tmp_path, run, with_themes, change, why):
    sessions(tmp_path, PARAPHRASES)
    listed = refs(run)
    if change.get("refs") == "A CALL":
        change = {"refs": [listed[0].replace("#1", "#2")]}
    [line] = with_themes([theme(listed), {**theme(listed, title="Other"), **change}], code=1).splitlines()
    assert "item 2" in line and why in line


@pytest.mark.parametrize(("content", "why"), [('[{"title": ', "not valid JSON"), ("7", "expected a list")])
def test_a_file_of_another_shape_is_refused(tmp_path, with_themes, content, why):
    sessions(tmp_path, PARAPHRASES)
    [line] = with_themes(content, code=1).splitlines()
    assert "themes.json" in line and why in line


def test_a_ref_from_outside_the_window_is_refused(tmp_path, run, with_themes):
    sessions(tmp_path, PARAPHRASES)
    assert "in this window" in with_themes([theme(refs(run))], code=1, window=f"{stamp(START + DAY)}..")


def test_a_secret_from_a_prompt_is_in_no_output(tmp_path, run, with_themes):
    for number in range(3):
        steps = say(f"use the token {TOKEN}"), sh(f"shipit deploy {TOKEN}", f"error: {TOKEN} refused", 1), reply()
        write(
            tmp_path,
            "claude",
            *steps,
            say(f"deploy staging with {TOKEN} for ann@example.com"),
            start=START + number * DAY,
        )
    outputs = [
        run(recall, "said", "all"),
        run(recall, "events", "all"),
        run(retro, "all", "--all", "--json", "--repo", "shop"),
        with_themes([theme(refs(run), title=f"Deploys {TOKEN}", proposal=f"Keep {TOKEN}")], "--repo", "shop"),
    ]
    assert all("[secret]" in str(output) and TOKEN not in str(output) for output in outputs)
    assert "ann@" not in str(outputs)


@pytest.mark.parametrize("more", [(), ("--json",)])
def test_a_brief_search_can_be_read_whole(tmp_path, capsys, more):
    write(tmp_path, "claude", *[sh(f"make t{number}", "error " * 60) for number in range(300)])
    assert recall.main(["search", "error", "--limit", "300", "--brief", "--home", str(tmp_path), *more]) == 0
    out = capsys.readouterr().out
    assert len(out) < 24_000 and "without --brief" in out


@pytest.mark.parametrize(("covered", "replaced"), [(2, False), (3, True)])
def test_a_theme_must_cover_over_half_of_a_request_to_replace_it(tmp_path, run, with_themes, covered, replaced):
    sessions(tmp_path, [f"{start} update the changelog" for start in ("now", "please", "also", "just")])
    found = with_themes([theme(refs(run)[:covered])])
    assert ("repeated" not in [one["signal"] for one in found["findings"] + found["also_seen"]]) == replaced


@pytest.mark.parametrize(("kind", "leads"), [("correction", True), ("preference", False)])
def test_one_turn_leads_only_as_a_correction(tmp_path, run, with_themes, kind, leads):
    sessions(tmp_path, ["you dropped the production table"])
    assert bool(with_themes([theme(refs(run), kind=kind)])["findings"]) == leads


@pytest.mark.parametrize(("then", "leads"), [(edit("test_a.py"), True), (sh("gh pr view"), False)])
def test_a_theme_of_short_requests_leads_if_they_send_the_agent_back_to_work(tmp_path, run, with_themes, then, leads):
    for day, text in enumerate(("cover it", "needs a spec", "prove that")):
        write(tmp_path, "claude", say("ok"), edit("a.py"), reply(), say(text), then, start=START + day * DAY)
    assert bool(with_themes([theme(refs(run), kind="request")])["findings"]) == leads

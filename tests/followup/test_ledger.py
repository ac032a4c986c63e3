import json
import subprocess
import sys

import pytest
from builders import NOT_FOUND, START, sh, write
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, clean_env, run, run_json

from pixel_retro.followup import ledger

ITEM = {"fingerprint": "python|command not found: python", "verdict": "suggested", "ref": "claude:5e6585e2 #300"}
ROW = ["2026-03-25", ITEM["fingerprint"], "suggested", ITEM["ref"], "6", "2026-03-24T10:00:00Z"]
items = st.fixed_dictionaries(
    {
        "fingerprint": st.text(min_size=1).filter(ledger.clean),
        "verdict": st.sampled_from(ledger.VERDICTS),
        "ref": st.sampled_from([ITEM["ref"], "https://github.com/a/b/issues/1", "action:12-ab-0"]),
    },
    optional={"count": st.integers(0, 10**6), "last_seen": st.just("2026-03-01T10:00:00.250Z")},
)


@given(st.lists(st.lists(items, max_size=3), max_size=3))
def test_what_is_written_reads_back_and_is_no_formula(tmp_path_factory, batches):
    path = str(tmp_path_factory.mktemp("state") / "seen.tsv")
    written, warnings = [], []
    for batch in batches:
        written += (rows := ledger.rows_from(batch, "items", START))
        ledger.append(path, rows)
    assert (ledger.read(path, warnings), warnings) == (written, [])
    assert not [row for row in written if row.as_line().split("\t")[1].startswith(("=", "+", "-", "@"))]


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        ({**ITEM, "verdict": "maybe"}, "verdict"),
        ({**ITEM, "ref": "yesterday"}, "ref"),
        ({**ITEM, "fingerprint": " "}, "fingerprint"),
        ({**ITEM, "count": -1}, "count"),
        ({**ITEM, "count": True}, "count"),
        ({**ITEM, "last_seen": "soon"}, "last_seen"),
        ("text", "not an object"),
    ],
)
def test_one_bad_item_refuses_the_file_by_name(tmp_path, bad, field):
    path = tmp_path / "seen.tsv"
    path.write_text("\t".join(ROW) + "\n")
    [line] = run("ledger.py", "-", "--ledger", path, stdin=json.dumps([ITEM, bad]), code=1).stderr.splitlines()
    assert f"item 2: {field}" in line
    assert path.read_text() == "\t".join(ROW) + "\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_an_items_file_in_any_usual_encoding(tmp_path, encoding):
    (tmp_path / "items.json").write_bytes(
        json.dumps([{**ITEM, "fingerprint": "a|échec"}], indent=1, ensure_ascii=False)
        .replace("\n", "\r\n")
        .encode(encoding)
    )
    result = run_json("ledger.py", tmp_path / "items.json", "--dry-run", "--state", tmp_path / "state")
    assert result["rows"][0]["fingerprint"] == "a|échec"
    assert not (tmp_path / "state").exists()


@pytest.mark.parametrize(
    "saved",
    [
        ("\ufeff" + "\t".join(ROW) + "\r\n\r\n\t\t\t\r\n").encode(),
        "\t".join(f'"{cell}"' for cell in ROW).encode(),
        ("date;fingerprint;verdict;ref\n" + ";".join(ROW)).encode(),
        ",".join(ROW).encode(),
        *(
            "\t".join([date, *ROW[1:]]).encode()
            for date in ["25/03/2026", "3/25/26", "25.03.2026", "2026/3/25", "25-Mar-2026", "March 25, 2026", "46106"]
        ),
        *("\t".join([*ROW[:4], count, "2026-03-24 10:00"]).encode() for count in ["6.0", "6E+00", "\uff16"]),
    ],
)
def test_a_ledger_saved_by_a_spreadsheet(tmp_path, saved):
    path, warnings = tmp_path / "seen.tsv", []
    path.write_bytes(saved)
    ledger.append(str(path), ledger.rows_from([ITEM], "items", START))
    first, _ = ledger.read(str(path), warnings)
    assert (first.as_line().split("\t"), warnings) == (ROW, [])


@pytest.mark.parametrize("date", ["03/04/2026", "03.04.2026", "3-4-26"])
def test_a_date_that_reads_two_ways_is_named_and_kept(tmp_path, date):
    path = tmp_path / "seen.tsv"
    path.write_text("\t".join([date, *ROW[1:]]) + "\n")
    run("ledger.py", "-", "--ledger", path, stdin=json.dumps([ITEM]))
    assert f"seen.tsv:1: date '{date}' could be day/month" in run("ledger.py", "--list", "--ledger", path).stderr
    assert path.read_text().startswith(date)


@pytest.mark.parametrize("count", ["1.200", "1,200", "1\u202f200", "1.200,00", "1.2E+03"])
def test_a_count_with_thousands(count):
    assert ledger.rows_from([{**ITEM, "count": count}], "items", START)[0].count_seen == 1200


def test_items_in_a_markdown_fence():
    assert ITEM["ref"] in run("ledger.py", "-", "--dry-run", stdin=f"```json\n{json.dumps([ITEM])}\n```\n").stdout


def test_a_count_that_cannot_be_read_keeps_its_verdict(tmp_path):
    path, warnings = tmp_path / "seen.tsv", []
    path.write_text("\t".join([*ROW[:4], "#N/A"]) + "\n")
    [row] = ledger.read(str(path), warnings)
    assert (row.verdict, row.count_seen) == (ROW[2], None)
    assert "count '#N/A'" in warnings[0]


def test_twenty_writers_lose_nothing(tmp_path):
    writers = []
    for number in range(20):
        (tmp_path / f"{number}.json").write_text(json.dumps([{**ITEM, "count": number}] * 2))
        argv = [sys.executable, ROOT / "ledger.py", tmp_path / f"{number}.json", "--state", tmp_path]
        writers.append(subprocess.Popen(argv, env=clean_env(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
    assert [writer.wait() for writer in writers] == [0] * 20
    assert sorted(row.count_seen for row in ledger.read(str(tmp_path / "seen.tsv"), [])) == sorted([*range(20)] * 2)


def test_a_state_folder_that_cannot_be_written_gives_the_way_out(tmp_path):
    (tmp_path / "file").touch()
    assert (
        "--state" in run("ledger.py", "-", "--state", tmp_path / "file" / "x", stdin=json.dumps([ITEM]), code=1).stderr
    )


@pytest.mark.parametrize(
    ("row", "standing"),
    [
        ("2026-03-03\t{}\twontfix\tpi:a #1\t2\t2026-03-02T09:00:10Z", "hidden"),
        ("2026-03-03\t{}\twontfix\tpi:a #1\t1\t2026-03-02T09:00:10Z", "hidden"),  # higher, but nothing new
        ("2026-03-03\t{}\twontfix\tpi:a #1\t2\t2026-03-02T09:00:03Z", "hidden"),  # new, but no higher
        ("2026-03-03\t{}\twontfix\tpi:a #1\t1\t2026-03-02T09:00:03Z", "shown"),
        ("2026-03-02\t{}\tsuggested\tpi:a #1", "hidden"),
        ("2026-03-01\t{}\tsuggested\tpi:a #1", "shown"),
        ("2026-02-20\t{}\twontfix\tpi:a #1\t9\t2026-03-02T09:00:10Z", "shown"),
        ("2026-03-03\t{}\tfixed\tpi:a #1", "hidden"),
        ("2026-01-01\t{}\tfixed\tpi:a #1\t9", "regression"),
    ],
)
def test_the_retro_follows_the_ledger(tmp_path, row, standing):
    write(tmp_path, "claude", sh("python a", NOT_FOUND, 127), sh("python b", NOT_FOUND, 127))
    (tmp_path / "seen.tsv").write_text(row.format(ITEM["fingerprint"]))
    report = run_json("retro.py", "all", "--home", tmp_path, "--state", tmp_path, "--now", "2026-03-04")
    [item] = report["dropped"] if standing == "hidden" else report["findings"] + report["also_seen"]
    assert item["regression"] == (standing == "regression")


def test_what_was_seen_once_does_not_replace_what_the_ledger_hides(tmp_path):
    write(tmp_path, "claude", sh("python a", NOT_FOUND, 127), sh("./x", "error: no", 1))
    write(tmp_path, "claude", sh("python b", NOT_FOUND, 127), start=START + 86400)
    options = ("--home", tmp_path, "--state", tmp_path)
    first = run_json("retro.py", "all", *options)["findings"][0]
    run("ledger.py", "-", *options, stdin=json.dumps([{**first["ledger_item"], "verdict": "picked"}]))
    report = run_json("retro.py", "all", *options)
    assert (report["findings"], len(report["also_seen"]), report["dropped"][0]["ledger_item"]["verdict"]) == (
        [],
        1,
        "picked",
    )
    assert run_json("retro.py", "all", "--brief", *options)["omitted"] == {"also_seen": 1, "dropped": 1}


@pytest.mark.parametrize(("days", "read", "warned"), [("7.0", 7, False), ("7,0", 7, False), ("7.5", None, True)])
def test_a_row_whose_days_is_a_decimal_is_kept(tmp_path, days, read, warned):
    (path := tmp_path / "seen.tsv").write_text(f"2026-03-01\ta|b\twontfix\taction:1\t4\t\t{days}\n")
    [row] = ledger.read(str(path), warnings := [])
    assert (row.days, row.count_seen, bool(warnings)) == (read, 4, warned)

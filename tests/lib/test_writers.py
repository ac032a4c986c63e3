"""Nothing that is there gets lost, and no failure passes in silence."""

import json
import os
import subprocess
import sys
import zipfile

import pytest
from builders import START, sh, write
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, clean_env, run, run_json

from lib import Refused, cli, process, store
from pixel_retro.followup import ledger

ITEM = {"fingerprint": "a|échec", "verdict": "picked", "ref": "claude:abcd #1"}
ROW = "2026-03-20\tpsql|rôle inconnu\twontfix\tclaude:ab #1\r\n"
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")


def start(script, *args, **options):
    argv = [sys.executable, ROOT / script, *map(str, args)]
    return subprocess.Popen(argv, env=clean_env(), stderr=subprocess.PIPE, text=True, **options)


def many_failures(home, count):
    names = ["".join(chr(103 + int(digit)) for digit in str(number)) + "x" for number in range(count)]
    write(home, "pi", *(sh(f"{name} run", f"error: {name} broke", 1) for name in names))


@pytest.mark.parametrize(
    "content", [b"# Notes\n", b"it was picked, then fixed, I think\n", b"[]", b"\x89PNG\0\0", None]
)
def test_a_file_that_is_no_ledger_is_left_as_it_is(tmp_path, content):
    path = tmp_path / "mine"
    if content is None:
        with zipfile.ZipFile(path, "w") as book:
            book.writestr("sheet", "\n" + ROW)
    else:
        path.write_bytes(content)
    before = path.read_bytes()
    said = run("ledger.py", "-", "--ledger", path, stdin=json.dumps([ITEM]), code=1).stderr
    assert str(path) in said and ("is not a ledger" in said or "not UTF-8" in said)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (before, ["mine"])


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_file_that_is_not_utf8_is_named(tmp_path, encoding):
    (path := tmp_path / "old.tsv").write_bytes(ROW.encode(encoding))
    with pytest.raises(Refused, match=r"old\.tsv: not UTF-8 text; save it as UTF-8"):
        store.read_text(str(path))


@pytest.mark.parametrize("saved", [ROW.encode(), ROW.encode("utf-8-sig").strip()])
def test_a_ledger_keeps_its_bytes_and_its_accents(tmp_path, saved):
    (path := tmp_path / "old.tsv").write_bytes(saved)
    ledger.append(str(path), ledger.rows_from([ITEM], "items", START))
    assert path.read_bytes().startswith(saved)
    assert [row.fingerprint for row in ledger.read(str(path), [])][-2:] == ["psql|rôle inconnu", "a|échec"]


def test_only_our_own_file_is_replaced(tmp_path):
    (path := tmp_path / "page").write_text("mine")
    for target in (path, tmp_path):
        with pytest.raises(Refused, match="is not a page"):
            store.replace_own(str(target), "new", b"ours", "a page")
    with pytest.raises(Refused):
        store.create(str(path), "new")
    assert (path.read_text(), os.listdir(tmp_path)) == ("mine", ["page"])
    path.write_text("ours")
    store.replace_own(str(path), "new", b"ours", "a page")
    assert path.read_text() == "new"


def test_a_full_disk_keeps_the_old_file(tmp_path, monkeypatch):
    def full(handle):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "file").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(Refused, match="No space left"):
        store.replace(str(path), "new")
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", ["file"])


@posix
@pytest.mark.parametrize(
    "command", ["ledger.py --list", "experiments.py list", "experiments.py snapshot", "retro.py all"]
)
def test_a_state_folder_that_cannot_be_entered_is_named(tmp_path, command):
    (state := tmp_path / "state").symlink_to(state)  # a loop stops root too, unlike a permission
    write(tmp_path, "pi", sh("ls"))
    done = run(*command.split(), "--state", state, "--home", tmp_path, code=None)
    assert "cannot be read" in done.stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("command", ["retro.py --demo", "retro.py --demo --json --all", "ledger.py --help"])
def test_output_to_a_full_disk_is_one_error(command):
    with open("/dev/full", "w") as full:
        child = start(*command.split(), stdout=full)
        assert child.communicate()[1] == "error: the output could not be written: No space left on device\n"
    assert child.returncode == 1


@posix
def test_a_closed_pipe_is_quiet_and_the_page_is_still_written(tmp_path):
    many_failures(tmp_path, 100)
    page = tmp_path / "page.html"
    child = start("retro.py", "all", "--all", "--json", "--home", tmp_path, "--html", page, stdout=subprocess.PIPE)
    child.stdout.close()
    assert "error" not in child.stderr.read()
    assert (child.wait(), page.exists()) == (0, True)


@posix
def test_a_deleted_current_folder_is_named(tmp_path):
    (gone := tmp_path / "gone").mkdir()
    child = start("recall.py", "status", cwd=gone, preexec_fn=gone.rmdir)
    assert "current folder no longer exists" in child.communicate()[1]


@pytest.mark.parametrize("window", ["3M", "3mo", "6M..3M"])
def test_months_are_not_read_as_minutes(window):
    assert "d for months" in run("retro.py", window, code=2).stderr


def test_a_program_that_floods_its_output_is_ended():
    done = process.run([sys.executable, "-c", "while True: print('y' * 9999)"], 60)
    assert done == (None, "", "printed more than 16 MB")


@given(st.integers(0, 300), st.integers(0, 50), st.sampled_from(["a", "é" * 40, "字" * 3000]))
def test_a_bounded_document_fits_and_counts_what_it_left_out(count, refs, text):
    document = {"lead": [1, 2, 3], "rest": [{"text": text, "refs": ["ref"] * refs}] * count}
    short = cli.bounded(document, "add --all", keep=("lead",))
    assert len(json.dumps(short, indent=2)) < cli.MAX_OUTPUT_CHARS and short["lead"] == [1, 2, 3]
    assert len(short["rest"]) + short.get("cut", {}).get("left_out", {}).get("rest", 0) == count


def test_a_snapshot_can_be_read_whole_and_says_how_to_get_the_rest(tmp_path):
    many_failures(tmp_path, 400)
    printed = run("experiments.py", "snapshot", "all", "--home", tmp_path).stdout
    short, whole = json.loads(printed), run_json("experiments.py", "snapshot", "all", "--all", "--home", tmp_path)
    assert len(printed) < cli.MAX_OUTPUT_CHARS and "--all" in short["cut"]["rest"]
    assert (
        len(short["patterns"]["findings"]) + short["omitted"]["findings"] == len(whole["patterns"]["findings"]) == 400
    )


def test_a_brief_ledger_starts_with_the_newest_row(tmp_path):
    (tmp_path / "seen.tsv").write_text("".join(ROW.replace("#1", f"#{number}") for number in range(2000)))
    printed = run("ledger.py", "--list", "--brief", "--state", tmp_path).stdout
    assert len(printed) < cli.MAX_OUTPUT_CHARS and "#1999\n" in printed and "without --brief" in printed

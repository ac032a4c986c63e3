"""OpenCode's database belongs to a running program: it grows, locks and breaks, and must be left as it is."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from support import RECORDINGS, ROOT, clean_env, events, run, run_json

from pixel_retro.transcripts.hosts import files

REFUSALS = "ses_d51d91f71ffeZepWXZ71LQ1fal"
LATER = 1_798_300_000_000  # a day after the recording


@pytest.fixture
def home(tmp_path):
    home = tmp_path / "a home #1?"
    shutil.copytree(RECORDINGS / "opencode", home)
    shutil.copytree(RECORDINGS / "gemini", home, dirs_exist_ok=True)
    return home


@pytest.fixture
def path(home):
    return home / ".local/share/opencode/opencode.db"


@pytest.fixture
def client(path):
    """A connection that stays open, as the running client's does, so that new rows stay in the write-ahead log."""
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        yield connection


def add_prompt(client, session, said, time=LATER):
    message = json.dumps({"role": "user", "time": {"created": time}})
    client.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", (f"msg_{said}", session, time, time, message))
    part = json.dumps({"type": "text", "text": said})
    client.execute(
        "INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)", (f"prt_{said}", f"msg_{said}", session, time, time, part)
    )


def hits(home, pattern, *more):
    return run_json("recall.py", "search", pattern, "--home", home, *more)["hits"]


def snapshot(folder):
    return {file.name: (file.stat().st_size, file.stat().st_mtime_ns) for file in folder.iterdir()}


def test_nothing_beside_a_closed_database_is_made_or_changed(home, path):
    before = snapshot(path.parent)
    assert run_json("retro.py", "all", "--home", home)["coverage"]["opencode"]["calls"] == 43
    assert snapshot(path.parent) == before


def test_a_row_that_is_only_in_the_log_is_read_though_its_session_looks_old(home, client):
    add_prompt(client, REFUSALS, "marmalade")
    [hit] = hits(home, "marmalade", "--since", "1h", "--now", "2026-12-26T16:00Z")
    assert hit["ref"].startswith(f"opencode:{REFUSALS} #")


def test_the_log_of_a_killed_client_is_read_and_left_as_it_is(home, path, client, tmp_path):
    add_prompt(client, REFUSALS, "marmalade")
    killed = shutil.copytree(home, tmp_path / "killed")
    folder = killed / path.parent.relative_to(home)
    before = snapshot(folder)
    assert len(hits(killed, "marmalade")) == 1
    assert snapshot(folder) == before
    (folder / "opencode.db-shm").unlink()
    assert len(hits(killed, "marmalade")) == 1


def test_refs_stay_the_same_as_the_database_grows(home, client):
    def refs():
        return {(event["ref"], event.get("id")) for event in events("all", "--home", home)}

    before = refs()
    neighbour = REFUSALS[:-1] + "X"
    columns = "project_id, slug, directory, title, version, time_created, time_updated"
    client.execute(f"INSERT INTO session (id, {columns}) SELECT ?, {columns} FROM session LIMIT 1", (neighbour,))
    add_prompt(client, neighbour, "elsewhere")
    add_prompt(client, REFUSALS, "again")
    [(message,)] = client.execute("SELECT message_id FROM part WHERE data LIKE '%git push origin main%'")
    late = json.dumps({"type": "text", "text": "A part that came late."})
    client.execute("INSERT INTO part VALUES ('prt_0', ?, ?, 1, 1, ?)", (message, REFUSALS, late))
    client.execute("VACUUM")
    after = refs()
    assert before < after and len(after - before) == 2


def test_only_the_session_tables_can_be_read(path):
    with pytest.raises(OSError, match="prohibited"), files.database(str(path), ["session"]) as connection:
        connection.execute("SELECT * FROM account")


def lock(path, client):
    client.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; DELETE FROM account;")


def lock_without_a_log(path, client):
    client.executescript("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE;")


FAULTS = [
    (lock, "locked"),
    (lock_without_a_log, "locked"),
    (lambda path, client: path.write_bytes(b"not a database" * 100), "damaged"),
    (lambda path, client: path.write_bytes(path.read_bytes()[:20_000]), "damaged"),
    (lambda path, client: path.write_bytes(b""), "unknown layout"),
    (lambda path, client: client.execute("ALTER TABLE session RENAME TO session_v9"), "unknown layout"),
    (lambda path, client: client.execute("DROP TABLE part"), "unknown layout"),
    (lambda path, client: client.execute("ALTER TABLE message RENAME COLUMN data TO body"), "unknown layout"),
]


@pytest.mark.parametrize(("spoil", "cause"), FAULTS)
def test_a_database_that_cannot_be_read_is_named_once_and_the_rest_is_read(home, path, client, spoil, cause):
    spoil(path, client)
    report = run_json("retro.py", "all", "--home", home)
    [warning] = report["warnings"]
    assert str(path) in warning and cause in warning
    assert report["coverage"]["gemini"]["calls"] == 44
    assert (report["coverage"]["opencode"]["calls"], report["coverage"]["opencode"]["unreadable_files"]) == (10, 1)
    assert cause in run("recall.py", "show", f"opencode:{REFUSALS} #2", "--home", home, code=1).stderr


@pytest.mark.parametrize("data", ['{"type": "tool", "sta', "[]", b"\xff\xfe\x00", '{"type": "tool"}'])
def test_a_damaged_row_is_named_and_costs_only_itself(home, client, data):
    before = [event["ref"] for event in events("all", "--home", home)]
    client.execute("UPDATE part SET data = ? WHERE data LIKE '%git push origin main%'", (data,))
    [warning] = run_json("retro.py", "all", "--home", home)["warnings"]
    assert f"{REFUSALS}:4: " in warning
    before.remove(f"opencode:{REFUSALS} #4")
    assert [event["ref"] for event in events("all", "--home", home)] == before


def test_a_damaged_file_of_the_tree_is_named_and_moves_no_ref(home, path):
    before = {event["ref"] for event in events("all", "--home", home)}
    message = sorted(path.parent.glob("storage/message/*nYD/*.json"))[2]
    message.write_text("{")
    [warning] = run_json("retro.py", "all", "--home", home)["warnings"]
    assert message.name in warning
    after = {event["ref"] for event in events("all", "--home", home)}
    assert after < before and len(before - after) == 1


def test_parts_in_a_table_of_their_own_replace_a_message_s_content(tmp_path):
    home = shutil.copytree(RECORDINGS / "opencode-v2", tmp_path / "home")
    before = events("all", "--home", home)
    with closing(sqlite3.connect(home / ".local/share/opencode/opencode.db")) as client, client:
        rows = client.execute("SELECT id, session_id, data FROM session_message WHERE type = 'assistant'").fetchall()
        for message, session, data in rows:
            for ordinal, part in reversed(list(enumerate(json.loads(data)["content"]))):
                row = (message, session, ordinal, part["type"], json.dumps(part))
                client.execute("INSERT INTO session_part VALUES (?, ?, ?, ?, NULL, 1, 1, ?)", row)
            emptied = json.dumps({**json.loads(data), "content": []})
            client.execute("UPDATE session_message SET data = ? WHERE id = ?", (emptied, message))
    assert events("all", "--home", home) == before


def test_listing_transcripts_imports_no_reader():
    listing = f"from pixel_retro.transcripts import hosts; hosts.find_files([('claude', {str(RECORDINGS)!r})], [])"
    command = [sys.executable, "-v", "-c", listing]
    imported = subprocess.run(command, env=clean_env(), cwd=ROOT, capture_output=True, text=True, check=True).stderr
    assert "hosts.finding'" in imported
    assert "hosts.reader'" not in imported and "sqlite3'" not in imported

"""diagnose.py --t3-thread, against real SQLite files."""

import json
import sqlite3
from contextlib import closing

import pytest
from diagnosing import details, in_workspace, invoke, report, snapshot, verdict
from pixir_builders import SESSION, answer, ask, failure, log
from support import run_json

THREAD = "0b9c6f0e-5d0a-4c56-9d1e-3f2a7c8e4b11"
ANSWER = 'It is "500" ms.\nNothing else.'
DEAD = "The provider stream exited before Pixir received a final answer."
T3 = "t3_projection_or_adapter"
END = {"type": "turn.completed"}


def chunk(text):
    return {"update": {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}}


def provider_log(folder, workspace, *events, session=SESSION, escaped=False):
    path = folder / "logs/provider" / f"{THREAD}.log"
    path.parent.mkdir(parents=True, exist_ok=True)
    texts = [json.dumps(event) for event in ({"cwd": str(workspace)}, {"sessionId": session}, *events)]
    texts = [json.dumps({"payload": text}) if escaped else text for text in texts]
    path.write_text("".join(f"[2026-03-02T09:00:00.000Z] NTIVE: {text}\n" for text in texts))


def database(folder, *rows):
    """Return an open connection in WAL mode, as a running T3 Code holds one."""
    connection = sqlite3.connect(folder / "state.sqlite", isolation_level=None)
    connection.executescript(
        """PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
        CREATE TABLE projection_thread_messages(message_id, thread_id, turn_id, role, text, is_streaming, created_at, updated_at);
        CREATE TABLE projection_turns(row_id, thread_id, turn_id, assistant_message_id, state, requested_at, completed_at);"""
    )
    insert = "INSERT INTO projection_thread_messages VALUES (?, ?, 't', ?, ?, 0, ?, '')"
    connection.execute(insert, ("other", "another-thread", "assistant", ANSWER, "9"))
    for number, (role, text) in enumerate(rows):
        connection.execute(insert, (number, THREAD, role, text, str(number)))
    return connection


@pytest.fixture
def shop(tmp_path):
    log(tmp_path / "my shop", ask(), answer("Before."), ask(), answer(ANSWER))
    return tmp_path / "my shop"


@pytest.fixture
def userdata(scratch_home):
    return scratch_home / ".t3-pixir/userdata"


STREAMED = [chunk("Before."), END, chunk(ANSWER[:9]), chunk(ANSWER[9:]), END]
ASKED = [("user", "?"), ("assistant", "Before."), ("user", "?")]


@pytest.mark.parametrize("escaped", [False, True])
@pytest.mark.parametrize(
    "events, rows, layer",
    [
        (STREAMED, [("assistant", ANSWER)], None),
        (STREAMED, [], "projection"),
        (STREAMED, [("assistant", DEAD)], "projection"),
        (STREAMED, [("assistant", ANSWER[:9])], "projection"),
        ([chunk("Before."), END, END], [], "provider_log"),
    ],
)
def test_the_first_layer_without_the_answer(shop, userdata, events, rows, layer, escaped):
    provider_log(userdata, shop, *events, escaped=escaped)
    database(userdata, *ASKED, *rows).close()
    before = snapshot(userdata)
    found = report("--t3-thread", THREAD)
    assert (found["session"], found["t3"]["first_layer_without_answer"]) == (SESSION, layer)
    assert verdict(found) == ("PASS", layer and T3)
    assert snapshot(userdata) == before


def test_rows_still_in_the_journal_are_seen(shop, tmp_path):
    folder = tmp_path / "home/Library/Application Support/T3 Code (Alpha)"
    provider_log(folder, shop, *STREAMED)
    with closing(database(folder, *ASKED, ("assistant", ANSWER))):
        before = snapshot(folder)
        # In another process, as beside a real T3: connections of one process share the journal's index.
        found = run_json("diagnose.py", "--t3-thread", THREAD, "--home", tmp_path / "home")
        assert snapshot(folder) == before
    assert found["label"] is None and details(found, "t3_projection").startswith("passed")


def test_with_a_symptom_only_the_screen_is_left(shop, userdata):
    provider_log(userdata, shop, *STREAMED)
    database(userdata, *ASKED, ("assistant", ANSWER)).close()
    found = report("--t3-thread", THREAD, "--symptom", "nothing shows")
    assert (found["label"], found["t3"]["first_layer_without_answer"]) == ("unknown", "screen")


@pytest.mark.parametrize("content", [None, b"", b"not a database" * 100])
def test_storage_that_cannot_be_read_is_not_blamed(shop, userdata, content):
    provider_log(userdata, shop, *STREAMED)
    if content is not None:
        (userdata / "state.sqlite").write_bytes(content)
    found = report("--t3-thread", THREAD)
    assert found["label"] is None and "not checked" in details(found, "t3_projection")


def test_a_thread_that_is_nowhere(shop, userdata):
    found = in_workspace(shop, "--t3-thread", THREAD)
    assert found["label"] is None and "not checked" in details(found, "t3_thread")
    code, _, error = invoke("--t3-thread", THREAD)
    assert code == 1 and str(userdata) in error and "Application Support" in error
    assert invoke("--t3-thread", "../x")[0] == 2


def test_the_adapter_is_blamed_last(shop, userdata):
    log(shop, ask(), failure(DEAD))
    provider_log(userdata, shop, END)
    database(userdata, *ASKED).close()
    found = report("--t3-thread", THREAD)
    assert (found["label"], found["t3"]["first_layer_without_answer"]) == ("provider_backend_or_stream", "log")


def test_the_thread_points_elsewhere(shop, userdata, tmp_path):
    provider_log(userdata, shop, *STREAMED)
    (tmp_path / "a/b").mkdir(parents=True)
    assert report("--t3-thread", THREAD, "--workspace", tmp_path / "a/b")["label"] == "operator_workspace_or_binary"
    provider_log(userdata, shop, *STREAMED, session="20260101T000000-cccccc")
    assert in_workspace(shop, "--t3-thread", THREAD)["label"] == "operator_workspace_or_binary"
    assert verdict(report("--t3-thread", THREAD)) == ("FAIL", "pixir_core_log")


@pytest.mark.parametrize("rows, label", [([("assistant", ANSWER)], None), ([], T3)])
def test_the_newer_names_win_over_files_left_by_an_older_t3(shop, userdata, rows, label):
    provider_log(userdata, shop, *STREAMED)
    database(userdata, *ASKED, *rows).close()
    newer = [userdata / f"logs/provider/events.{THREAD}.log", userdata / "statev2.sqlite"]
    newer[0].with_name(f"{THREAD}.log").rename(newer[0])
    (userdata / "state.sqlite").rename(newer[1])
    assert report("--t3-thread", THREAD)["label"] == label
    provider_log(userdata, shop, END, session="20260101T000000-cccccc")
    database(userdata, *ASKED).close()
    found = report("--t3-thread", THREAD)
    assert (found["label"], found["evidence"][-2:]) == (label, list(map(str, newer)))


@pytest.mark.parametrize(
    "tables", ["other(a)", "projection_thread_messages(thread_id, role, text, is_streaming, created_at)"]
)
@pytest.mark.parametrize("rows, status", [([("assistant", ANSWER)], "passed"), ([], "skipped")])
def test_beside_a_newer_database_without_the_thread_the_older_clears_but_never_blames(
    shop, userdata, tables, rows, status
):
    provider_log(userdata, shop, *STREAMED)
    database(userdata, *ASKED, *rows).close()
    with closing(sqlite3.connect(userdata / "statev2.sqlite")) as newer:
        newer.execute(f"CREATE TABLE {tables}")
    found = report("--t3-thread", THREAD)
    assert found["label"] is None and details(found, "t3_projection").startswith(status)


@pytest.mark.parametrize(
    "frozen, rows, status",
    [
        ([], [*ASKED, ("assistant", ANSWER)], "passed"),
        (ASKED[:2], [*ASKED, ("assistant", ANSWER)], "passed"),
        (ASKED[:2], ASKED, "failed"),
        (ASKED, [], "skipped"),
    ],
)
def test_todays_t3_keeps_messages_in_new_tables_and_logs_no_text(shop, userdata, frozen, rows, status):
    provider_log(userdata, shop, END)
    with closing(database(userdata, *frozen)) as stored:
        stored.executescript(
            """CREATE TABLE orchestration_v2_projection_messages(thread_id, role, streaming, created_at, payload_json);
            CREATE TABLE orchestration_v2_projection_runs(thread_id, status, requested_at);"""
        )
        stored.execute("INSERT INTO orchestration_v2_projection_runs VALUES (?, 'cancelled', 1)", (THREAD,))
        for number, (role, text) in enumerate(rows):
            row = (THREAD, role, number, json.dumps({"text": text}))
            stored.execute("INSERT INTO orchestration_v2_projection_messages VALUES (?, ?, 0, ?, ?)", row)
    (userdata / "state.sqlite").rename(userdata / "statev2.sqlite")
    found = report("--t3-thread", THREAD)
    assert details(found, "t3_provider_log").startswith("note") and details(found, "t3_projection").startswith(status)
    assert (found["label"], "cancelled" in found["reason"]) == ((T3, True) if status == "failed" else (None, False))

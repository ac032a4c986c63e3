"""Measure a retro of one day over a large OpenCode database: its time, and the memory of its largest process.

The database is made up, written to a temporary folder and deleted afterwards. Needs Linux or macOS.

Examples:
  python3 bench/database.py
  python3 bench/database.py --megabytes 200 --window all
"""

from __future__ import annotations

import argparse
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

RETRO = Path(__file__).resolve().parent.parent / "retro.py"
DAYS = 100
CALLS_PER_SESSION = 100
OUTPUT = "one line of a long listing\n" * 300
SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE session (id text PRIMARY KEY, parent_id, directory, version, time_created, time_updated);
CREATE TABLE message (id text PRIMARY KEY, session_id text, time_created, time_updated, data);
CREATE TABLE part (id text PRIMARY KEY, message_id text, session_id text, time_created, time_updated, data);
CREATE INDEX message_session ON message (session_id, time_created, id);
CREATE INDEX part_message ON part (message_id, id);
CREATE INDEX part_session ON part (session_id);
"""


def add_session(database: sqlite3.Connection, session: str, start: int) -> None:
    """Write a prompt and its calls, a second apart; one call in ten fails."""
    end = start + 1000 * CALLS_PER_SESSION
    database.execute("INSERT INTO session VALUES (?, NULL, '/code/shop', '1.19.5', ?, ?)", (session, start, end))
    for number, at in enumerate(range(start, end + 1, 1000)):
        row = f"{session}_{number:03}"
        output, code = (OUTPUT, 0) if number % 10 else ("bash: python: command not found\n", 127)
        state = {
            "status": "completed",
            "input": {"command": f"python step{number}.py"},
            "output": output,
            "metadata": {"output": output, "exit": code},
            "time": {"start": at, "end": at + 500},
        }
        call = {"type": "tool", "tool": "bash", "callID": row, "state": state}
        part = call if number else {"type": "text", "text": f"Run the steps of {session}."}
        message = {"role": "assistant" if number else "user", "time": {"created": at}}
        database.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", (row, session, at, at, json.dumps(message)))
        database.execute("INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)", (row, row, session, at, at, json.dumps(part)))


def generate(path: Path, megabytes: int) -> int:
    """Write sessions that are spread evenly over the last DAYS days, and return how many."""
    sessions = (megabytes << 20) // (CALLS_PER_SESSION * 2 * len(OUTPUT) * 9 // 10)
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(SCHEMA + "PRAGMA synchronous = OFF;")
        for number in range(sessions):
            age = 200 + (sessions - 1 - number) * DAYS * 86400 / sessions
            with database:
                add_session(database, f"ses_{number:026}", int((time.time() - age) * 1000))
    return sessions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=int, default=2048)
    parser.add_argument("--window", default="24h")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        path = Path(home, ".local/share/opencode/opencode.db")
        sessions = generate(path, args.megabytes)
        command = [sys.executable, str(RETRO), args.window, "--home", home, "--json"]
        started = time.perf_counter()
        with subprocess.Popen(command, cwd=home, env={"HOME": home}, stdout=subprocess.PIPE) as retro:
            assert retro.stdout is not None
            read = json.load(retro.stdout)["coverage"]["opencode"]
            peak = os.wait4(retro.pid, 0)[2].ru_maxrss >> (20 if sys.platform == "darwin" else 10)
        print(f"{path.stat().st_size >> 20} MB, {sessions} sessions")
        print(f"{args.window}: {read['sessions']} sessions, {read['calls']} calls")
        print(f"{time.perf_counter() - started:.1f} s, {peak} MB in the largest process")


if __name__ == "__main__":
    main()

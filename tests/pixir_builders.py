"""Write small Pixir logs: log(workspace, ask(), *read("a.ex"), answer("Done."))."""

import itertools
import json
from pathlib import Path

from builders import START, stamp

SAMPLES = Path(__file__).parent / "pixir"
SESSION = "20260302T090000-aaaaaa"
CHILD = "20260302T090005-bbbbbb"
_numbers = itertools.count()


def ask(text="Look at it."):
    return "user_message", {"text": text}


def answer(text="The delay is 500 ms."):
    return "assistant_message", {"text": text}


def call(name, args, **result):
    """Return a call and its result."""
    call_id = f"call_{next(_numbers)}"
    result = result or {"ok": True, "output": "fine\n"}
    return [
        ("tool_call", {"call_id": call_id, "name": name, "args": args}),
        ("tool_result", {"call_id": call_id, **result}),
    ]


def read(path, output="defmodule Demo do\nend\n"):
    return call("read", {"path": path}, ok=True, output=output)


def sh(command, output="", code=0):
    return call("bash", {"command": command}, ok=code == 0, output=output, exit_code=code)


def refused(name, args, kind="permission_denied", message="denied by read_only mode"):
    return call(name, args, ok=False, error={"kind": kind, "message": message})


def failure(message="The stream ended.", kind="network", status="provider_error"):
    return "turn_failed", {"terminal_status": status, "error_kind": kind, "error_message": message}


def lifecycle(event, status, child=CHILD, **more):
    return "subagent_event", {
        "event": event,
        "status": status,
        "subagent_id": "sub_1",
        "child_session_id": child,
        **more,
    }


def log(workspace, *events, session=SESSION, parent=None, recorded="/gone/shop", posture=True):
    opening = {"event": "permission_posture", "workspace": str(recorded), "parent_session_id": parent}
    events = [("subagent_event", opening)] * posture + list(events)
    path = Path(workspace, ".pixir", "sessions", f"{session}.ndjson")
    path.parent.mkdir(parents=True, exist_ok=True)
    records = [
        {"seq": seq, "session_id": session, "ts": stamp(START + seq), "type": kind, "data": data}
        for seq, (kind, data) in enumerate(events)
    ]
    path.write_bytes("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode())
    return path


def child_log(workspace, *events, **options):
    inside = Path(workspace, ".pixir", "subagents", "sub_1", "workspace")
    return log(inside, *events, **{"session": CHILD, "parent": SESSION, **options})


def lease(workspace, time):
    path = Path(workspace, ".pixir", "session_leases", f"{SESSION}.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"os_pid": "1", "heartbeat_at_ms": int(time * 1000), "stale_after_ms": 5000}))

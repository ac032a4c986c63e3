"""Single records in each host's own shape, for cases that `builders` cannot write. `at` is seconds from the start."""

import json

from builders import START, stamp

from pixel_retro.transcripts import hosts
from pixel_retro.transcripts.events import LogFile


def save(path, records):
    """Write the records; one without a time comes a second after the one before."""
    time, lines = 0, []
    for record in records:
        time = record.get("at", time + 1)
        whole = {"timestamp": stamp(START + time), **{key: value for key, value in record.items() if key != "at"}}
        lines.append(json.dumps(whole, separators=(",", ":")) + "\n")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(lines))
    return path


def transcript_of(folder, agent, *records, name="a.jsonl", thorough=False):
    transcript = hosts.read(LogFile(agent, str(save(folder / name, records)), "a"), thorough)
    assert transcript.damage.count == 0
    return transcript


def user(content, **more):
    return {"type": "user", "message": {"content": content}, "cwd": "/w", **more}


def assistant(block, message=(), **more):
    return {"type": "assistant", "message": {"content": [block], **dict(message)}, **more}


def says(text, **more):
    return assistant({"type": "text", "text": text}, **more)


def uses(tool, arguments, call_id="t1", **more):
    return assistant({"type": "tool_use", "id": call_id, "name": tool, "input": arguments}, **more)


def bash(command, call_id="t1", **arguments):
    return uses("Bash", {"command": command, **arguments}, call_id)


def result(content, error=True, call_id="t1", **more):
    return user([{"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": error}], **more)


def attachment(kind, **fields):
    return {"type": "attachment", "attachment": {"type": kind, **fields}}


def item(kind, **payload):
    return {"type": "response_item", "payload": {"type": kind, **payload}}


def event(kind, /, **payload):
    return {"type": "event_msg", "payload": {"type": kind, **payload}}


def header(session="a", **meta):
    return {"type": "session_meta", "payload": {"id": session, "cwd": "/w", **meta}}


def function(name, call_id, output, **arguments):
    call = item("function_call", name=name, call_id=call_id, arguments=json.dumps(arguments))
    return call, item("function_call_output", call_id=call_id, output=output)


def script(source, *printed, header="Script completed", call_id="s"):
    texts = [part if isinstance(part, str) else json.dumps(part) for part in printed]
    output = [{"type": "input_text", "text": text} for text in [f"{header}\nWall time 0.1 seconds\nOutput:\n", *texts]]
    return (
        item("custom_tool_call", name="exec", call_id=call_id, input=source),
        item("custom_tool_call_output", call_id=call_id, output=output),
    )


def pi(role, content, **message):
    return {"type": "message", "message": {"role": role, "content": content, **message}}

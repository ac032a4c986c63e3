"""Recognise, without decoding, the Codex lines that hold no event or only a plain success.

Each pattern wants the exact spelling that the client writes. Any other line is decoded, so it cannot be misread.
"""

from __future__ import annotations

import re

STAMP_BYTES = len(b'{"timestamp":"2026-01-01T00:00:00.000Z"')
# Matches an unused record, or one that ends or answers a call.
HEAD = re.compile(
    rb'\{"timestamp":"(?P<time>[\d:.TZ-]{24})",(?:"ordinal":\d+,)?"type":"(?:'
    rb'event_msg","payload":\{"type":"(?:token_count","info":null|agent_message"|agent_reasoning"'
    rb'|patch_apply_end","call_id":"call_|exec_command_end","call_id":"(?P<ended>[\w-]+)",)'
    rb'|response_item","payload":\{(?:"type":"function_call_output",(?:"id":"[\w-]+",)?"call_id":"(?P<answered>[\w-]+)","output":"'
    rb'|(?:(?:"content":null,)?"summary":\[\],)?"type":"(?:reasoning|additional_tools)")'
    rb'|world_state"|token_usage_record")'
)
_SUCCESS = re.compile(
    rb"Chunk ID: \w+\\nWall time: (\d{1,9}\.\d+) seconds\\nProcess exited with code 0\\n"
    rb"Original token count: \d+\\nOutput:\\n"
)
_EVENT_OUTPUT = b'"source":"unified_exec_startup","stdout":"","stderr":"","aggregated_output":"'
_EVENT_SUCCESS = re.compile(
    rb'","exit_code":0,"duration":\{"secs":(\d{1,9}),"nanos":(\d{1,9})\},"formatted_output":"","status":"completed"\}\}\n'
)
_TRAILER = b'","internal_chat_message_metadata_passthrough":{'


def is_whole_output(line: bytes, start: int) -> bool:
    """Whether an output's text closes where its line does, with no other record glued on."""
    trailer = line.rfind(_TRAILER, -1000)
    if trailer > 0:
        closed = line.endswith(b"}}\n") and line.count(b"{", trailer) + 2 == line.count(b"}", trailer)
    else:
        closed = line.endswith(b'"}}\n') and not line.endswith(b'\\"}}\n')
    return closed and line.find(b'{"timestamp"', start) < 0


def answered_success(line: bytes, start: int) -> tuple[float, int] | None:
    """For a whole output whose command exited 0, return its wall time and where its own text starts."""
    text = line.find(b"\\nChunk ID: ", start) + 2 if line.startswith(b"Command: ", start) else start
    header = _SUCCESS.match(line, text)
    return (float(header[1]), header.end()) if header and is_whole_output(line, start) else None


def ended_success(line: bytes, start: int) -> tuple[float, int] | None:
    """The same for a command event."""
    ending, text = _EVENT_SUCCESS.search(line, len(line) - 130), line.find(_EVENT_OUTPUT, start)
    if ending is None or text < 0 or line.find(b'{"timestamp"', start) > 0:
        return None
    return int(ending[1]) + int(ending[2]) / 1e9, text + len(_EVENT_OUTPUT)

"""Recognise, without decoding, the Claude Code lines that hold no event, only thinking, or only a plain success.

Each pattern wants the exact spelling that the client writes. Any other line is decoded, so it cannot be misread.
"""

from __future__ import annotations

import re
from collections.abc import Container

from lib.jsonl import looks_whole

BOOKKEEPING = frozenset(
    """summary api-request api-request-blob api-request-shape api-request-route last-prompt ai-title
    custom-title agent-name mode atis-latch tools-used cost-state declined-call file-history-snapshot
    file-history-delta worktree-state relocated tag""".split()
)
SHELL_PROGRESS = ("bash_progress", "powershell_progress")
_HEAD_BYTES = 700
_TAIL_BYTES = 2000
_UNUSED_HEAD = re.compile(
    rb'\{"type":"(?:%b)",|\{"parentUuid":[^,]*,"isSidechain":\w+,"attachment":\{"type":"(?!queued_command|nested_memory|hook_|async_hook_)'
    % "|".join(sorted(BOOKKEEPING)).encode()
)
_PROGRESS = b'"type":"progress","data":{'
_OTHER_PROGRESS = (b'"type":"hook_progress"', b'"type":"agent_progress"', b'"type":"mcp_progress"', b'"message":{')
_PROGRESS_OF = b'"parentToolUseID":"'
_RESULT_HEAD = re.compile(
    rb'"type":"user","message":\{"role":"user","content":\[\{"tool_use_id":"([\w-]+)","type":"tool_result","content":"'
)
_RESULT_END = b'"}]},"uuid":"'
_RESULT_TIME = re.compile(rb'[\w-]+","timestamp":"([\d:.TZ-]{24})"(?:,"toolUseResult":\{|\}\n)')
_ASSISTANT = b'","type":"message","role":"assistant","content":[{"type":"t'
_OUTPUT_TOKENS = re.compile(rb'"output_tokens":(\d{1,9})[,}]')
_DECISION = re.compile(rb'"permissionDecision":\{"decision":"\w+","source":"(\w+)"')


def assistant_head(line: bytes) -> int:
    """Return where the id of an assistant's message ends; -1 in any other line."""
    return line.find(_ASSISTANT, 0, _HEAD_BYTES)


def thinking_alone(line: bytes, id_end: int) -> tuple[str, int] | None:
    """For a message that holds one block of thinking, return its id and its output tokens."""
    start = id_end + len(_ASSISTANT)
    if not line.startswith(b'hinking"', start) or line.count(b"{", 0, id_end) != 2:
        return None
    end = line.find(b"}", start)  # thinking that has a brace in it is decoded
    usage = line.find(b'"usage":{', end, end + 200)
    output = _OUTPUT_TOKENS.search(line, usage) if usage > 0 and line.startswith(b'}],"stop_reason"', end) else None
    if output is None or line.find(b"{", start, end) > 0 or not looks_whole(b"{{{" + line[end:]):
        return None
    return line[line.rfind(b'"', 0, id_end) + 1 : id_end].decode(errors="replace"), int(output[1])


def holds_no_event(line: bytes, started: Container[str] = ()) -> bool:
    """Bookkeeping, injected context, or progress. A command's progress counts until its call is among `started`."""
    if not _UNUSED_HEAD.match(line):
        at = line.find(_PROGRESS, 0, _HEAD_BYTES)
        if at < 0 or line.find(b"{", 1, at) > 0:
            return False
        if not line.startswith(_OTHER_PROGRESS, at + len(_PROGRESS)):
            call_at = line.rfind(_PROGRESS_OF) + len(_PROGRESS_OF)
            if line[call_at : line.find(b'"', call_at)].decode(errors="replace") not in started:
                return False
    return looks_whole(line)


def result_head(line: bytes) -> re.Match[bytes] | None:
    """Match the start of a result; group 1 is its call's id."""
    start = line.find(b'"type":"user"', 0, _HEAD_BYTES)
    return _RESULT_HEAD.match(line, start) if start > 0 and line.find(b"{", 1, start) < 0 else None


def plain_success(line: bytes, content_start: int) -> tuple[str, str] | None:
    """Return the time and the source of approval of a line that holds one result, which is no error."""
    end = line.find(_RESULT_END, content_start)
    rest = _RESULT_TIME.match(line, end + len(_RESULT_END)) if end > 0 else None
    # A second result, or a record glued to a cut one, shows by its own keys.
    if not rest or line[-2:] != b"}\n" or line.find(b'"type":"', content_start, end) > 0:
        return None
    if line.find(b'"timestamp"', rest.end()) > 0 or line.find(b'"is_error"', max(end - 100, content_start), end) > 0:
        return None
    decision = line.rfind(b'"permissionDecision"', max(end, len(line) - _TAIL_BYTES))
    if decision < 0:
        return rest[1].decode(), ""
    source = _DECISION.match(line, decision)
    return (rest[1].decode(), source[1].decode()) if source else None

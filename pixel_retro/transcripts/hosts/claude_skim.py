"""Read the commonest Claude Code lines while decoding little or nothing of them.

Each pattern wants the exact spelling that the client writes. Any other line is decoded, so it cannot be misread.
A quote inside text is escaped, so a pattern that holds `":` can only match the record's own keys.
"""

from __future__ import annotations

import json
import re
from collections.abc import Container
from contextlib import suppress
from functools import lru_cache
from typing import Any

from lib.jsonl import Record, looks_whole

BOOKKEEPING = frozenset(
    """summary api-request api-request-blob api-request-shape api-request-route last-prompt ai-title
    custom-title agent-name mode atis-latch tools-used cost-state declined-call file-history-snapshot
    file-history-delta worktree-state relocated tag""".split()
)
SHELL_PROGRESS = ("bash_progress", "powershell_progress")
# The frame, the time, the uuid, the id, the block (None for thinking), new and cached tokens, whether the turn ends.
Message = tuple[Record, str, bytes, str, "Record | None", int, int, bool]

_decode = json.JSONDecoder(strict=False).raw_decode
_TAIL_BYTES = 2000
_OPENING_BYTES = 1 << 16
_UUID = re.compile(rb'"uuid":"([^"]*)"')
_START = rb'\{"parentUuid":(?:null|"[^"]*"),'
_MESSAGE_HEAD = re.compile(
    _START + rb'([^{]*)\{(?<="message":\{)(?:"model":"[^"\\<]*",|)"id":"([^"\\]*)","type":"message","role":"assistant",'
    rb'(?:"model":"[^"\\<]*",|)"content":\[(?=\{"type":"t(?:(hinking)",|ext","text":"|ool_use","id":"[^"]*","name":"))'
)
_CLOSING = b'],"stop_reason":'
_COUNTS = re.compile(
    rb'\],"stop_reason":(null|"[^"]*"),"stop_sequence":null,(?:"stop_details":null,|)"usage":\{"input_tokens":([0-9]{1,9}),'
    rb'"cache_creation_input_tokens":([0-9]{1,9}),"cache_read_input_tokens":([0-9]{1,9}),'
    rb'(?:"cache_creation":\{[^}]*\},|)"output_tokens":([0-9]{1,9})(?=[,}])'
)
_ENDING = b',"type":"assistant","uuid":"'
# Between the message and the ending lie fields that change from line to line, and that the reader must not need.
_UNUSED_FIELDS = re.compile(
    rb'(?:,"(?:requestId|(?!cwd|version|session|isApiError|requestSession|forkedFrom)[^"]*)":(?:"[^"]*"|\w+))*'
)
_STAMP = re.compile(rb'([^"]*)","timestamp":"([^"]*)"')
_UNUSED_HEAD = re.compile(
    rb'\{"type":"(?:%b)",|%b"isSidechain":\w+,"attachment":\{"type":"(?!queued_command|nested_memory|hook_|async_hook_)'
    % ("|".join(sorted(BOOKKEEPING)).encode(), _START)
)
_PROGRESS = re.compile(
    _START + rb'[^{]*\{(?<="type":"progress","data":\{)("type":"(?:hook|agent|mcp)_progress"|"message":|)'
)
_PROGRESS_END = re.compile(rb'\},(?:"toolUseID":"[^"]*",|)"parentToolUseID":"([^"]*)",[^{]*"\}\n')
_RESULT_HEAD = re.compile(
    rb'\{[^{]*\{(?<="type":"user","message":\{)'
    rb'"role":"user","content":\[\{"tool_use_id":"([^"\\]*)","type":"tool_result","content":"'
)
_RESULT_END = b'"}]},"uuid":"'
_RESULT_TIME = re.compile(
    rb'[^"]*","timestamp":"([\d:.TZ-]{24})"(?:,"toolUseResult":\{|,"sourceToolAssistantUUID":"|\}\n)'
)
_SHELL_END = b'","is_error":false}]},"uuid":"'
_SHELL_STAMP = re.compile(rb'[^"]*","timestamp":"([^"]*)"(,"toolUseResult":\{"stdout":|)')
_SOURCE = b',"sourceToolAssistantUUID":"'
_NOT_PLAIN = ("isApiErrorMessage", "permissionMode", "toolCallEnded")
_DECISION = re.compile(rb'"permissionDecision":\{"decision":"\w+","source":"(\w+)"')


def _value_of(piece: bytes) -> Any:
    """Decode a piece of a line as the whole would be. None unless it is exactly one value."""
    text = piece.decode(errors="replace")
    try:
        value, end = _decode(text)
    except (ValueError, RecursionError):
        return None
    return value if end == len(text) else None


def first_uuid(path: str) -> bytes:
    """Return the uuid of a file's first message, if it comes early."""
    with suppress(OSError), open(path, "rb", buffering=0) as file:  # the reader names a file that cannot be read
        if found := _UUID.search(file.read(_OPENING_BYTES)):
            return found[1]
    return b""


def message(line: bytes) -> Message | None:
    """Take apart a model's message of one block. Its frame is the record's fields that repeat from line to line."""
    head = _MESSAGE_HEAD.match(line)
    if head is None:
        return None
    start, ending = head.end(), line.rfind(_ENDING)
    end = line.rfind(_CLOSING, start, ending)
    stamp = _STAMP.match(line, ending + len(_ENDING))
    if stamp is None or not 0 < end < ending:
        return None
    lead, key, thinking = head.groups()
    counts, frame = _counts(line[end:ending]), _frame(lead, line[stamp.end() :])
    if counts is None or frame is None:
        return None
    block = None
    if thinking:
        if line.find(b"{", start + 1, end) > 0 and line.find(b'{"', start + 1, end) > 0:
            return None  # another block, or another record
    elif (block := _value_of(line[start:end])) is None:
        return None
    return frame, stamp[2].decode("latin-1"), stamp[1], key.decode(errors="replace"), block, *counts


@lru_cache(maxsize=1)
def _counts(closing: bytes) -> tuple[int, int, bool] | None:
    """Return the new tokens, the cached ones, and whether the turn ends. A message's lines often close alike."""
    counts, end = _COUNTS.match(closing), closing.rfind(b"}") + 1
    if counts is None or not _UNUSED_FIELDS.fullmatch(closing, end):
        return None
    if not _only_closes(closing[counts.end() : end].translate(None, b"0123456789")):
        return None
    stop, fresh, created, cached, output = counts.groups()
    return int(fresh) + int(created) + int(output), int(cached), stop == b'"end_turn"'


@lru_cache(maxsize=256)
def _only_closes(rest: bytes) -> bool:
    """Whether what follows the counts ends their message, and adds nothing used. Without digits, it seldom varies."""
    closed = _value_of(b'{"usage":{"output_tokens":0%b' % re.sub(rb'":(?=[,}])', b'":0', rest))
    return closed is not None and closed.keys().isdisjoint(("model", "id", "content"))


@lru_cache(maxsize=64)
def _frame(lead: bytes, trail: bytes) -> Record | None:
    """Decode the fields before and after a message, unless they make it more than a plain one."""
    frame: Record | None = _value_of(b"{%b{}%b" % (lead, trail.rstrip()))
    plain = frame and type(frame.get("cwd")) is str and frame.keys().isdisjoint(_NOT_PLAIN)
    return frame if plain else None


def shell_success(line: bytes, head: re.Match[bytes]) -> tuple[Record, str, str] | None:
    """Return the frame, the time and the output of a command's success, whose copy is the same text or is absent."""
    start = head.end()
    end = line.find(_SHELL_END, start)
    stamp = _SHELL_STAMP.match(line, end + len(_SHELL_END)) if end > 0 else None
    if stamp is None or not line.startswith(b'{"parentUuid":'):
        return None
    text, rest = line[start - 1 : end + 1], stamp.end()
    if stamp[2]:
        if not line.startswith(text, rest):
            return None
        rest += len(text)
    details, _, source = line[rest:].partition(_SOURCE)
    if len(details) + len(source) > _TAIL_BYTES:
        return None
    emptied = stamp[2] and stamp[2] + b'""'
    trail = emptied + details + source.partition(b'"')[2]  # less what changes from line to line
    frame, output = _frame(line[line.find(b",") + 1 : line.find(b"{", 1)], trail), _value_of(text)
    return None if frame is None or output is None else (frame, stamp[1].decode("latin-1"), output)


def holds_no_event(line: bytes, started: Container[str] = ()) -> bool:
    """Bookkeeping, injected context, or progress. A command's progress counts until its call is among `started`."""
    progress = _PROGRESS.match(line)
    if progress is None:
        return bool(_UNUSED_HEAD.match(line)) and looks_whole(line)
    ending = _PROGRESS_END.fullmatch(line, line.rfind(b"}", 0, -2))
    if ending is None or not (progress[1] or ending[1].decode(errors="replace") in started):
        return False
    # It ends as progress does, so a record glued on would be progress too, and name a parent of its own.
    return line.find(b"{", progress.end()) < 0 or line.find(b'"parentUuid"', progress.end()) < 0


def result_head(line: bytes) -> re.Match[bytes] | None:
    """Match the start of a result; group 1 is its call's id."""
    return _RESULT_HEAD.match(line)


def plain_success(line: bytes, content_start: int, issuer: bytes = b"") -> tuple[str, str] | None:
    """Return the time and the source of approval of a line that holds one result, which is no error.

    `issuer` is the uuid of the record that holds this call and no other.
    """
    end = line.find(_RESULT_END, content_start)
    rest = _RESULT_TIME.match(line, end + len(_RESULT_END)) if end > 0 else None
    # A second result, or a record glued to a cut one, shows by its own keys.
    if not rest or line[-2:] != b"}\n" or line.find(b'"type":"', content_start, end) > 0:
        return None
    # A line that names the issuer at its end is one record up to there, so the long copy of the result is not searched.
    own = line.rfind(b'"sourceToolAssistantUUID":"%b"' % issuer, -_TAIL_BYTES) if issuer else -1
    if line.find(b'"timestamp"', max(own, rest.end())) > 0:
        return None
    if line.find(b'"is_error"', max(end - 100, content_start), end) > 0:
        return None
    decision = line.rfind(b'"permissionDecision"', max(end, len(line) - _TAIL_BYTES))
    if decision < 0:
        return rest[1].decode(), ""
    source = _DECISION.match(line, decision)
    return (rest[1].decode(), source[1].decode()) if source else None


def content_of(line: bytes, content_start: int) -> Any:
    """Decode the text of a plain success alone; None if it is damaged."""
    return _value_of(line[content_start - 1 : line.find(_RESULT_END, content_start) + 1])

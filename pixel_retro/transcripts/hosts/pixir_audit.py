"""Read a Pixir log as strictly as Pixir does, and keep what only a diagnosis needs."""

from __future__ import annotations

import json
import os
from collections import deque
from functools import partial
from typing import NamedTuple, NoReturn

from lib import jsonl
from lib.jsonl import Damage, Record
from pixel_retro.transcripts.events import Call, LogFile, TextSink, Transcript
from pixel_retro.transcripts.hosts import pixir_files
from pixel_retro.transcripts.hosts.fields import first_text, text, whole
from pixel_retro.transcripts.hosts.pixir import POSTURE, TYPES, PixirReader, closure_reason, is_partial
from pixel_retro.transcripts.vocabulary import Action, Ending, Side

CONNECTION_TROUBLE = frozenset(
    """socket_closed websocket_failed websocket_reconnected caller_timeout stream_callback_failed endpoint_changed
    headers_changed""".split()
)
# Replay gives up on an open call at any other event.
_BETWEEN_CALL_AND_RESULT = frozenset(
    "tool_call tool_result permission_decision provider_usage subagent_event workflow_event skill_activation".split()
)
_STATUS_OF_EVENT = {"retrying": "queued", "started": "running", "input": "running", "finished": "completed"}
_SIDES = {"tool_error": Side.TOOL, "configuration_error": Side.CONFIGURATION}
_DEFAULT_STALE_MS = 5000
_MAX_LEASE_BYTES = 65536


class Lifecycle(NamedTuple):
    turn: int
    child: str
    status: str
    summary: str


class PixirAudit(PixirReader):
    """Events are taken in `seq` order, as Pixir takes them; a turn is still a line number."""

    def __init__(self, file: LogFile, sink: TextSink) -> None:
        super().__init__(file, sink)
        self.torn = False
        self.seqs: list[tuple[int | None, int]] = []  # (seq, turn), in file order
        self.sessions: dict[str, int] = {}  # each `session_id` met, with its first line
        self.waiting: dict[str, deque[tuple[Call, int]]] = {}  # open calls, with the replay stretch they are in
        self.stretch = 0
        self.surplus: dict[str, list[int]] = {}
        self.misplaced: list[int] = []  # results that replay drops although they have a call
        self.closed: list[Call] = []
        self.failures: list[tuple[int, Side, str]] = []  # (turn, side, message)
        self.subagents: dict[str, Lifecycle] = {}
        self.false_waits: list[int] = []
        self.resets: list[tuple[int, str]] = []
        self.truncated: list[int] = []
        self.model_calls = 0
        self.ending = Ending.NONE
        self.moved_on = 0

    def read(self) -> Transcript:
        damage = self.transcript.damage
        records = self._strict_records(damage)
        self.seqs = [(_seq(record), turn) for turn, record in records]
        for self.turn, record in sorted(records, key=lambda pair: (_seq(pair[1]) is None, _seq(pair[1]) or 0)):
            try:
                self.handle(record)
                self._audit(record["type"], record.get("data") or {})
                self.sessions.setdefault(first_text(record, "session_id") or self.transcript.session, self.turn)
            except (TypeError, AttributeError, KeyError, ValueError, OverflowError):
                damage.skip(self.turn, f"a field of this {record['type']} is missing or has the wrong type")
        self.finish()
        self._complete()
        return self.transcript

    def _strict_records(self, damage: Damage) -> list[tuple[int, Record]]:
        records = []
        try:
            with open(self.transcript.file.path, "rb") as file:
                for damage.lines, line in enumerate(iter(partial(file.readline, jsonl.MAX_LINE_BYTES), b""), 1):
                    if len(line) == jsonl.MAX_LINE_BYTES:
                        raise OSError(0, f"line {damage.lines} is over the limit of {jsonl.MAX_LINE_BYTES >> 20} MiB")
                    if line != b"\n":
                        try:
                            records.append((damage.lines, _decode(line)))
                        except ValueError as error:
                            damage.skip(damage.lines, str(error))
                            self.torn = not line.endswith(b"\n")
        except OSError as error:
            damage.unreadable = f"not read: {error.strerror}"
        return records

    def _audit(self, kind: str, data: Record) -> None:
        own = self.turn > self.transcript.copied_until
        if kind not in _BETWEEN_CALL_AND_RESULT:
            self.stretch += 1
        if kind == "tool_call":
            self._open(self.transcript.calls[-1])
        elif kind == "tool_result":
            self._pair(text(data["call_id"]), data)
        elif kind == "provider_usage":
            self._usage(data)
        elif kind == "subagent_event" and data.get("event") != POSTURE and own:
            self._lifecycle(data)
        elif kind == "turn_failed" or (kind == "assistant_message" and is_partial(data) and own):
            self._failure(data if kind == "turn_failed" else data["metadata"])
        elif kind == "assistant_message" and own:
            self.ending, self.moved_on = Ending.ANSWERED, self.turn
        elif kind == "user_message" and own:
            self.ending, self.moved_on = Ending.OPEN, self.turn

    def _open(self, call: Call) -> None:
        if early := self.surplus.get(call.id):
            self.misplaced.append(early.pop())
        else:
            self.waiting.setdefault(call.id, deque()).append((call, self.stretch))
        if self.turn > self.transcript.copied_until:
            self.ending = Ending.OPEN

    def _pair(self, call_id: str, result: Record) -> None:
        if not self.waiting.get(call_id):
            self.surplus.setdefault(call_id, []).append(self.turn)
            return
        call, stretch = self.waiting[call_id].pop()
        if reason := closure_reason(result):
            self.closed.append(call)
            if reason.startswith("interrupt") and self.ending == Ending.OPEN:
                self.ending = Ending.INTERRUPTED
        elif stretch != self.stretch:
            self.misplaced.append(self.turn)
        waited = result.get("outcome")
        if call.action == Action.WAIT and first_text(waited, "status") == "completed" and isinstance(waited, dict):
            counts = waited.get("counts")
            if isinstance(counts, dict) and any(whole(counts[status]) for status in counts if status != "completed"):
                self.false_waits.append(self.turn)
        if call.action == Action.WAIT and isinstance(waited, dict):
            self._waited_for(waited.get("subagents") or waited.get("completed"))

    def _waited_for(self, listed: object) -> None:
        """A wait's result tells how each child stands, which the events before it may not."""
        for child in listed if isinstance(listed, list) and self.turn > self.transcript.copied_until else ():
            known = self.subagents.get(first_text(child, "id"))
            if known and first_text(child, "status") not in ("", known.status):
                self._lifecycle({**child, "subagent_id": child["id"]})

    def _usage(self, data: Record) -> None:
        self.model_calls += 1
        if (reason := first_text(data, "continuation_reset_reason")) in CONNECTION_TROUBLE:
            self.resets.append((self.turn, reason))
        if first_text(data.get("output_truncation"), "status") == "truncated":
            self.truncated.append(self.turn)

    def _failure(self, data: Record) -> None:
        kind, message = first_text(data, "error_kind"), first_text(data, "error_message")
        side = _SIDES.get(first_text(data, "terminal_status"), Side.PROVIDER)
        if side == Side.TOOL and "denied" in f"{kind} {message}":
            side = Side.DENIAL
        if self.ending == Ending.FAILED:  # the partial message just before told of the same failure
            self.failures.pop()
        self.failures.append((self.turn, side, ": ".join(filter(None, (kind, message)))))
        self.ending, self.moved_on = Ending.FAILED, self.turn

    def _lifecycle(self, data: Record) -> None:
        subagent, event = first_text(data, "subagent_id", "child_session_id"), first_text(data, "event")
        status = first_text(data, "status") or _STATUS_OF_EVENT.get(event, event)
        if not subagent or not status:
            return
        child = first_text(data, "child_session_id")
        if replaced := first_text(data, "failed_child_session_id"):
            self.subagents.setdefault(replaced, Lifecycle(self.turn, replaced, "failed", ""))
        if not child and subagent in self.subagents:
            child = self.subagents[subagent].child
        if event == "retrying" and child == replaced:
            child = ""
        summary = first_text(data, "summary") if status == "completed" else ""
        if status == "closed" and subagent in self.subagents and self.subagents[subagent].status == "completed":
            return  # closing a finished child does not unsay that it finished
        self.subagents[subagent] = Lifecycle(self.turn, child, status, summary)


def _seq(record: Record) -> int | None:
    seq = record.get("seq")
    return seq if type(seq) is int else None


def _decode(line: bytes) -> Record:
    if line.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")):
        raise ValueError("starts with a byte order mark")
    try:
        record = json.loads(line.decode(), parse_constant=_refuse)
    except (ValueError, RecursionError) as error:
        if b"\0" in line:
            raise ValueError("holds NUL bytes") from None
        if not line.strip():
            raise ValueError("holds only white space") from None
        if not line.endswith(b"\n"):
            raise ValueError("cut short") from None
        raise ValueError("not UTF-8" if isinstance(error, UnicodeError) else "not JSON") from None
    if not isinstance(record, dict):
        raise ValueError("not a JSON object")
    if first_text(record, "type") not in TYPES:
        raise ValueError("not an event type that Pixir 0.1.12 stores")
    return record


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


def heartbeat(file: LogFile) -> tuple[float, float] | None:
    """Return when the log's writer last gave a sign of life and for how long that holds; None without a lease."""
    path = pixir_files.lease_path(file)
    if not os.path.lexists(path):
        return None
    if os.path.islink(path) or os.path.islink(os.path.dirname(path)) or not os.path.isfile(path):
        raise ValueError("a link, or not a regular file")
    try:
        with open(path, "rb") as stream:
            lease = json.loads(stream.read(_MAX_LEASE_BYTES))
        return int(lease["heartbeat_at_ms"]) / 1000, int(lease.get("stale_after_ms") or _DEFAULT_STALE_MS) / 1000
    except OSError as error:
        raise ValueError(error.strerror) from None
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        raise ValueError("no heartbeat in it") from None


def forked_from(file: LogFile) -> str:
    """Return the session that a log was forked from, from its first line alone."""
    _, first = next(jsonl.records(file.path, Damage(file.path)), (0, {}))
    return first_text(first.get("data"), "parent_session_id") if first.get("type") == "session_fork" else ""

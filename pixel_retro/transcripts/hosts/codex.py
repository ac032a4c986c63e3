"""Codex rollouts, 0.47 to 0.177. docs/formats.md gives the rules."""

from __future__ import annotations

import json
import os

from lib.jsonl import Record
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.events import Approval, LogFile, TextSink
from pixel_retro.transcripts.hosts.codex_calls import CallTracker
from pixel_retro.transcripts.hosts.codex_messages import MessageReader
from pixel_retro.transcripts.hosts.codex_output import load
from pixel_retro.transcripts.hosts.fields import content_text, count, first_text, text
from pixel_retro.transcripts.vocabulary import Action, MarkKind

BOOKKEEPING = frozenset({"world_state", "token_usage_record", "inter_agent_communication_metadata"})
_QUIET_ITEMS = frozenset({"reasoning", "additional_tools", "agent_message", "web_search_call", "ghost_snapshot"})
_IMPORTED_TURN = "external-import-turn-"  # history taken over from another agent, whose own transcript has it
_REPLAY_GAP_SECONDS = 0.025  # copied history is written in one burst, faster than any model or person
_UNIQUE_ID_CHARS = 16


class CodexReader(MessageReader):
    agent = "codex"
    reads_skills = True
    session_variable = "CODEX_THREAD_ID"

    @staticmethod
    def file_id(name: str) -> str:
        stem, extension, rest = name.partition(".jsonl")
        if not extension or rest not in ("", ".zst"):
            return ""
        dated = stem.startswith("rollout-") and stem[18:19] == "T" and len(stem) > 28
        return (stem[28:] if dated else stem.removeprefix("rollout-")).rpartition("_")[2]

    @staticmethod
    def twin_key(file: LogFile) -> str:
        return os.path.basename(file.path).removesuffix(".zst")

    def __init__(self, file: LogFile, thorough: bool = False, sink: TextSink | None = None) -> None:
        super().__init__(file, thorough, sink)
        self.tracker = CallTracker(self)
        self.transcript.may_copy = False
        self.has_header = False
        self.total_usage: object = None

    def handle(self, record: Record) -> None:
        kind = record.get("type")
        if kind in BOOKKEEPING:
            return
        before = self.time
        self.stamp(record.get("timestamp"))
        if self.replaying:
            self.replaying = self.time - before <= _REPLAY_GAP_SECONDS
            if self.replaying:
                self.transcript.copied_until = self.turn
        if kind == "response_item":
            self._item(record["payload"])
        elif kind == "event_msg":
            self._event(record["payload"])
        elif kind == "turn_context":
            self._context(record["payload"])
        elif kind == "session_meta":
            self._header(record["payload"])
        elif kind == "compacted":
            self._own_mark(MarkKind.COMPACTION)
        else:
            self.transcript.unknown_records += 1

    def key_of(self, event_id: str) -> str:
        """Copies are stamped anew, so the id stands alone; one too short to be unique is scoped to its family."""
        transcript = self.transcript
        return (
            event_id
            if len(event_id) >= _UNIQUE_ID_CHARS
            else f"{event_id}@{transcript.forked_from or transcript.session}"
        )

    def finish(self) -> None:
        transcript = self.transcript
        if self.tracker.never_ran:
            transcript.calls = [call for call in transcript.calls if id(call) not in self.tracker.never_ran]
        for call in transcript.calls if transcript.copied_until else ():
            if call.turn <= transcript.copied_until:
                call.seconds, call.ended, call.waited, call.approval = None, None, 0.0, Approval.NONE
        del self.tracker  # it refers back to this reader, and the cycle would keep every call alive

    def _header(self, meta: Record) -> None:
        transcript = self.transcript
        if self.has_header:  # a parent's header, copied with its history, or a repeat of this one
            if meta.get("id") != transcript.session and not transcript.may_copy:
                transcript.forked_from, transcript.may_copy, self.replaying = first_text(meta, "id"), True, True
            return
        self.has_header = True
        transcript.session = text(meta.get("id") or transcript.session)
        transcript.created = self.time
        transcript.cwd = self.cwd = text(meta.get("cwd") or "")
        transcript.remote = repos.normalise_remote(first_text(meta.get("git"), "repository_url"))
        transcript.branch = first_text(meta.get("git"), "branch")
        transcript.forked_from = first_text(meta, "forked_from_id")
        source = meta.get("source")
        originator = first_text(meta, "originator")
        transcript.scripted = (
            source in ("exec", "mcp") or originator == "Claude Code" or meta.get("thread_source") == "automation"
        )
        self.app_may_drive = originator.startswith("codex_sdk")
        if isinstance(source, dict) and "subagent" in source:
            spawn = source["subagent"].get("thread_spawn") if isinstance(source["subagent"], dict) else None
            parent = first_text(spawn, "parent_thread_id") or first_text(meta, "parent_thread_id", "session_id")
            transcript.subagent, transcript.parent = True, "" if parent == transcript.session else parent
        transcript.may_copy = bool(transcript.forked_from or transcript.parent)
        self.replaying = bool(transcript.forked_from) and not meta.get("history_base")

    def _context(self, context: Record) -> None:
        self.cwd = text(context.get("cwd") or self.cwd)
        policy = first_text(context.get("sandbox_policy"), "type", "mode")
        profile = first_text(context.get("permission_profile"), "type")
        self.tracker.sandbox = policy
        self.tracker.sandboxed = policy in ("workspace-write", "read-only") if policy else profile == "managed"
        reviewer = first_text(context, "approvals_reviewer") or "user"
        self.tracker.asks_a_person = context.get("approval_policy") != "never" and reviewer == "user"

    def _item(self, item: Record) -> None:
        kind = item["type"]
        if kind == "function_call":
            arguments = load(item["arguments"]) if isinstance(item["arguments"], str) else item["arguments"]
            namespace = item.get("namespace") or ""
            tool = f"{namespace.rstrip('_')}__{item['name']}" if namespace.startswith("mcp__") else item["name"]
            self.tracker.issue(item["call_id"], tool, arguments if isinstance(arguments, dict) else {})
            if tool == "request_user_input" and isinstance(arguments, dict):
                self._asked(arguments.get("questions"))
        elif kind == "custom_tool_call":
            self.tracker.issue(item["call_id"], item["name"], {"input": text(item["input"])})
        elif kind == "local_shell_call":
            self.tracker.issue(item["call_id"], "local_shell", item["action"])
        elif kind in ("function_call_output", "custom_tool_call_output"):
            output = item["output"]
            if isinstance(output, list):
                parts = [text(part.get("text", "")) for part in output]
            else:
                parts = [json.dumps(output) if isinstance(output, dict) else text(output)]
            if self.sink:
                self.say("tool", "\n".join(parts))
            self.tracker.answer(item["call_id"], parts)
            call = self.calls.get(item["call_id"])
            if call and call.action == Action.WAIT:
                self._waited_for(call, load("".join(parts)))
        elif kind == "message":
            self._message(item)
        elif kind not in _QUIET_ITEMS:
            self.transcript.unknown_records += 1

    def _token_count(self, info: Record) -> None:
        total, last = info.get("total_token_usage"), info.get("last_token_usage")
        repeated, self.total_usage = total is not None and total == self.total_usage, total
        if repeated:  # 0.47 writes a call after the count that paid for it, and then repeats that count
            self.charge_calls(len(self.transcript.usage) - 1 if self.transcript.usage else None)
        elif last and not self.imported:
            # A count has no id. A fork's copy of it has the same running total, after the same prompt and call.
            calls, cached = self.transcript.calls, count(last, "cached_input_tokens")
            key = f"{_spent(total)} {self.last_prompt} {calls[-1].id if calls else ''}" if total else ""
            self.add_usage(key, max(count(last, "input_tokens") - cached, 0) + count(last, "output_tokens"), cached)

    def _event(self, event: Record) -> None:
        kind = event["type"]
        if kind == "item_completed":
            event = event["item"]
            kind = event["type"]
        if kind == "token_count":
            if event.get("info"):
                self._token_count(event["info"])
        elif kind in ("CommandExecution", "exec_command_end"):
            if event.get("source") == "user_shell":
                self._own_mark(MarkKind.COMMAND)
            else:
                self.tracker.command_ended(event)
        elif kind in ("FileChange", "patch_apply_end"):
            self.tracker.patch_ended(event)
        elif kind in ("user_message", "UserMessage"):
            self._prompt(text(event["message"]) if kind == "user_message" else content_text(event["content"]))
        elif kind == "turn_aborted":
            if event.get("reason", "interrupted") == "interrupted":
                self._own_mark(MarkKind.INTERRUPT)
        elif kind in ("task_started", "task_complete"):
            self.imported = first_text(event, "turn_id").startswith(_IMPORTED_TURN)
            self._own_mark(MarkKind.TURN_START if kind == "task_started" else MarkKind.TURN_END)
        elif kind == "error":
            self._own_mark(MarkKind.API_ERROR, first_text(event, "message"))
        elif kind in ("sub_agent_activity", "SubAgentActivity"):
            if call := self.calls.get(first_text(event, "event_id", "id")):
                call.child = first_text(event, "agent_thread_id")
            self._child_ended(first_text(event, "agent_thread_id"), first_text(event, "kind"))


def _spent(total: Record) -> str:
    return f"{count(total, 'input_tokens')}+{count(total, 'output_tokens')}"

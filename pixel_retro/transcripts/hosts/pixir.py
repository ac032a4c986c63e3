"""Pixir's session logs, as of 0.1.12."""

from __future__ import annotations

from lib.jsonl import Record
from pixel_retro.transcripts.calls import outcome
from pixel_retro.transcripts.events import Approval, Call, LogFile, TextSink
from pixel_retro.transcripts.hosts import pixir_files, waits
from pixel_retro.transcripts.hosts.conversation import unwrap_prompt, without_client_text
from pixel_retro.transcripts.hosts.fields import first_text, text, whole
from pixel_retro.transcripts.hosts.reader import Reader
from pixel_retro.transcripts.vocabulary import Action, Family, MarkKind, Outcome

ACTIONS = {
    "bash": Action.SHELL, "read": Action.READ, "edit": Action.EDIT, "write": Action.EDIT, "grep": Action.SEARCH,
    "glob": Action.SEARCH, "spawn_agent": Action.AGENT, "wait_agent": Action.WAIT,
}  # fmt: skip
TYPES = frozenset(
    """user_message assistant_message reasoning skill_activation tool_call tool_result permission_decision
    provider_usage turn_failed subagent_event workflow_event session_fork branch_summary history_compaction""".split()
)
DENIALS = frozenset("permission_denied write_policy_denied outside_workspace protected_path bash_disabled".split())
CLOSURE = "orphan_tool_call"
POSTURE = "permission_posture"


class PixirReader(Reader):
    actions = ACTIONS

    def __init__(self, file: LogFile, sink: TextSink | None = None) -> None:
        super().__init__(file, sink)
        # The paths inside a log go stale when its workspace moves; the place of the log does not.
        self.cwd = pixir_files.project_of(file.path)
        self.transcript.subagent = self.cwd != pixir_files.workspace_of(file.path)
        self.transcript.may_copy = False
        self.recorded_workspace = ""
        self.last_copied_seq: int | None = None
        self.request: int | None = None  # the place in `usage` of the request whose calls come next

    def handle(self, record: Record) -> None:
        kind = record.get("type")
        if kind not in TYPES:
            self.transcript.unknown_records += 1
            return
        self.stamp(record.get("ts"))
        data = record.get("data") or {}
        if self._is_copy(record):
            self.transcript.copied_until = self.turn
        if kind == "tool_call":
            self.issue(data["call_id"], data["name"], data.get("args"))
            self.charge_calls(self.request)
        elif kind == "tool_result":
            self._result(data)
        elif kind == "user_message":
            self._prompt(text(data.get("text") or ""))
        elif kind == "assistant_message":
            self.add_reply(text(data.get("text") or ""))
            self.mark(MarkKind.REPLY if is_partial(data) else MarkKind.TURN_END)
        elif kind == "turn_failed":
            if data.get("terminal_status") == "provider_error":
                self.mark(MarkKind.API_ERROR, first_text(data, "error_message", "error_kind"))
            self.mark(MarkKind.TURN_END)
        elif kind == "provider_usage":
            self._count_request(data.get("usage_summary"))
        elif kind == "permission_decision":
            self._decision(first_text(data, "call_id"))
        elif kind == "skill_activation":
            self.note_skill(first_text(data, "name"))
        elif kind == "history_compaction":
            self.mark(MarkKind.COMPACTION)
        elif kind == "session_fork":
            self._fork(data)
        elif kind == "subagent_event" and data.get("event") == POSTURE and not self.transcript.forked_from:
            self.recorded_workspace = self.recorded_workspace or first_text(data, "workspace")
            self.transcript.parent = self.transcript.parent or first_text(data, "parent_session_id")
            self.transcript.subagent |= bool(self.transcript.parent)

    def finish(self) -> None:
        transcript = self.transcript
        self.cwd = self.cwd or self.recorded_workspace
        if transcript.subagent and not transcript.parent:
            transcript.parent = pixir_files.spawner_of(transcript.file)

    def _count_request(self, summary: object) -> None:
        """A request's usage is written before its calls. A fork leaves it out of what it copies."""
        self.request = None
        if isinstance(summary, dict):
            sent, made, cached = (whole(summary.get(f"{name}_tokens")) or 0 for name in ("input", "output", "cached"))
            self.request = len(self.transcript.usage)
            self.add_usage("", max(sent - cached, 0) + made, cached)

    def _fork(self, data: Record) -> None:
        transcript = self.transcript
        transcript.forked_from = first_text(data, "parent_session_id")
        transcript.may_copy, transcript.created = True, self.time
        self.last_copied_seq = whole(data.get("replay_event_count"))
        self.recorded_workspace = first_text(data, "child_workspace")

    def _is_copy(self, record: Record) -> bool:
        if not self.transcript.forked_from:
            return False
        seq = whole(record.get("seq"))
        if seq is None or self.last_copied_seq is None:
            return self.time < self.transcript.created
        return seq <= self.last_copied_seq

    def _prompt(self, typed: str) -> None:
        words = without_client_text(unwrap_prompt(typed)) if typed.strip() else "[attachment]"
        if words and not self.transcript.subagent:
            self.add_human(words, f"{self.time}:{typed[:80]}", wrapped=typed)
        else:
            self.say("injected", typed)

    def _decision(self, call_id: str) -> None:
        if call := self.calls.get(call_id):
            call.waited = max(self.time - call.time, 0.0)
            if call.waited > waits.PROMPT_SECONDS:  # a policy answers at once
                call.approval, self.asks = Approval.APPROVED, True

    def _result(self, data: Record) -> None:
        error = data.get("error")
        kind, message = first_text(error, "kind"), first_text(error, "message") or first_text(data, "error")
        output = first_text(data, "output")
        self.say("tool", output or message)
        call = self.answered_call(data["call_id"])
        if call is None or call.outcome != Outcome.UNANSWERED:
            return
        if kind == CLOSURE:
            self._closure(call, closure_reason(data))
            return
        self.end_call(call, self.time - call.time - call.waited)
        if kind in DENIALS:
            family = Family.REFUSED_BY_USER if message == "denied by user" else Family.REFUSED_BY_RULE
            outcome.stop(call, Outcome.DENIED, family, message.partition("\n")[0] or kind)
            waits.never_ran(call, call.waited, family == Family.REFUSED_BY_USER)
        elif kind == "timeout":
            self.time_out(call)
        elif error:
            outcome.reject(call, f"{kind}: {message}" if kind else message)
        else:
            failed = not data["ok"] if isinstance(data.get("ok"), bool) else None
            outcome.settle(call, output, failed, whole(data.get("exit_code")))
            self.note_read(call, output)
            call.child = first_text(data.get("subagent"), "child_session_id") if call.action == Action.AGENT else ""

    def _closure(self, call: Call, reason: str) -> None:
        self.mark(MarkKind.CLOSURE, call.id)
        if reason == "interrupt":
            self.end_call(call)
            self.interrupt(call)
            if not self.transcript.subagent:  # a child is interrupted by its parent, not by a person
                self.mark(MarkKind.INTERRUPT)


def is_partial(message: Record) -> bool:
    """Whether an assistant message is text saved from a broken stream."""
    metadata = message.get("metadata")
    return isinstance(metadata, dict) and metadata.get("partial") is True


def closure_reason(result: Record) -> str:
    """Return why Pixir made this result up; "" for a real one."""
    error = result.get("error")
    if not isinstance(error, dict) or error.get("kind") != CLOSURE:
        return ""
    return first_text(error.get("details"), "reason") or "unknown"

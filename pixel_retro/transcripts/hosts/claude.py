"""Claude Code's transcripts, 1.0 to 2.1. docs/formats.md lists the traps."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

from lib.jsonl import Record
from pixel_retro.transcripts.calls import outcome
from pixel_retro.transcripts.events import Call, LogFile, TextSink
from pixel_retro.transcripts.hosts import claude_skim
from pixel_retro.transcripts.hosts.claude_stops import FEEDBACK, HOOK_REFUSAL, STOPS
from pixel_retro.transcripts.hosts.reader import Reader, content_text, first_text, text, unwrap_prompt, whole
from pixel_retro.transcripts.vocabulary import Action, Family, MarkKind, Outcome

ACTIONS = {
    "Bash": Action.SHELL, "PowerShell": Action.SHELL, "Read": Action.READ, "Grep": Action.SEARCH,
    "Glob": Action.SEARCH, "Edit": Action.EDIT, "MultiEdit": Action.EDIT, "Write": Action.EDIT,
    "NotebookEdit": Action.EDIT, "Agent": Action.AGENT, "Task": Action.AGENT, "AskUserQuestion": Action.WAIT,
    "ExitPlanMode": Action.WAIT, "TaskOutput": Action.WAIT,
}  # fmt: skip
_SYSTEM_MARKS = {"compact_boundary": MarkKind.COMPACTION, "turn_duration": MarkKind.TURN_END}
_COMMANDS = ("<command-name>", "<command-message>", "<bash-input>")
_INJECTED = (
    "<local-command-", "<bash-std", "<user-prompt-submit-hook>", "<teammate-message", "<user-memory-input>",
    "Caveat: The messages below", "Implement the following plan:", "Base directory for this skill:",
    "This session is being continued from", "Unknown slash command:", "Unknown skill:",
)  # fmt: skip
_DEFAULT_TIMEOUT_MS = 120_000
_INSTANT_SECONDS = 2.0  # reads and edits take less; the rest of their time is a person deciding


class ClaudeReader(Reader):
    agent = "claude"
    session_variable = "CLAUDE_CODE_SESSION_ID"

    @staticmethod
    def folders(home: str, environ: Mapping[str, str]) -> list[str]:
        roots = [os.path.join(home, ".claude"), *filter(None, [environ.get("CLAUDE_CONFIG_DIR")])]
        return [os.path.join(root, "projects") for root in roots]

    @staticmethod
    def file_id(name: str) -> str:
        return name[:-6].removeprefix("agent-") if name.endswith(".jsonl") else ""

    def __init__(self, file: LogFile, thorough: bool = False, sink: TextSink | None = None) -> None:
        super().__init__(file, thorough, sink)
        self.transcript.session = os.path.basename(file.path)[:-6]
        self.transcript.subagent = self.transcript.session.startswith("agent-")
        self.started: dict[str, float] = {}
        self.time_limits: dict[str, float] = {}
        self.unconfirmed: set[str] = set()  # calls that began before their message was written
        self.warmup = False

    def skim(self, line: bytes) -> bool:
        if not self.transcript.cwd:
            return False
        head = claude_skim.result_head(line)
        if head is None:
            return claude_skim.holds_no_event(line)
        call = self.calls.get(head[1].decode())
        if (
            call is None
            or call.outcome != Outcome.UNANSWERED
            or call.action in (Action.SHELL, Action.AGENT)
            or "pixel" in call.tool
        ):
            return False
        success = claude_skim.plain_success(line, head.end())
        if success is None or not self.try_stamp(success[0]):
            return False
        self._time(call, success[1])
        call.outcome = Outcome.OK
        return True

    def handle(self, record: Record) -> None:
        kind = record.get("type")
        if kind in claude_skim.BOOKKEEPING:
            return
        self.stamp(record.get("timestamp"))
        if kind == "assistant":
            self._place(record)
            self._assistant(record)
        elif kind == "user":
            self._place(record)
            self._user(record)
        elif kind == "attachment":
            self._attachment(record, record["attachment"])
        elif kind == "call-started":
            self.started[record["toolUseId"]] = self.time
            if record["toolUseId"] not in self.calls:
                self._call(record["toolUseId"], record["name"], record.get("input"), said=False)
                self.unconfirmed.add(record["toolUseId"])
        elif kind == "system":
            if name := _SYSTEM_MARKS.get(record.get("subtype", "")):
                self.mark(name)
        elif kind == "pr-link":
            self.mark(MarkKind.PULL_REQUEST, record["prUrl"])
        elif kind == "queue-operation":
            if record.get("operation") == "enqueue" and first_text(record, "content").startswith("<task-notif"):
                self._background_result(record["content"])
        else:
            self.transcript.unknown_records += 1

    def finish(self) -> None:
        for call_id in sorted(self.unconfirmed):
            self.say_call(self.calls[call_id])
        if self.warmup:
            self.transcript.calls.clear()
            self.transcript.marks.clear()

    def _place(self, record: Record) -> None:
        transcript = self.transcript
        if record.get("cwd") != self.cwd:
            self.cwd = text(record.get("cwd") or self.cwd)
        if not transcript.cwd:
            transcript.cwd, transcript.branch = self.cwd, first_text(record, "gitBranch")
            transcript.scripted = record.get("entrypoint") == "sdk-cli"
        if transcript.subagent and not transcript.parent:
            transcript.parent = text(record.get("sessionId") or "")

    def _assistant(self, record: Record) -> None:
        message = record["message"]
        content = message["content"]
        if record.get("isApiErrorMessage"):
            self.mark(MarkKind.API_ERROR, content_text(content))
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if block["type"] == "tool_use":
                if "requestSessionId" in record or "forkedFrom" in record:
                    self._note_copy(record)
                early = self.calls.get(block["id"])
                if early is None:
                    self._call(block["id"], block["name"], block.get("input"))
                elif early.id in self.unconfirmed:  # it began before its message was written
                    early.turn, early.key = self.turn, self.key_of(early.id)
                    self.unconfirmed.remove(early.id)
                    self.say_call(early)
            elif block["type"] == "text" and self.sink:
                self.say("assistant", text(block["text"]))
        if self.thorough and message.get("model") != "<synthetic>":
            self.mark(MarkKind.TURN_END if message.get("stop_reason") == "end_turn" else MarkKind.REPLY)

    def _note_copy(self, record: Record) -> None:
        transcript = self.transcript
        origin = first_text(record.get("forkedFrom"), "sessionId") or first_text(record, "requestSessionId")
        if origin and origin != record.get("sessionId") and not transcript.subagent:
            transcript.forked_from, transcript.copied_until = origin, self.turn + 1

    def _call(self, call_id: str, tool: str, arguments: Any, said: bool = True) -> None:
        action = ACTIONS.get(tool, Action.OTHER)
        if not isinstance(arguments, dict):
            arguments = {}
        if action == Action.SHELL:
            call = self.add_call(call_id, tool, action, first_text(arguments, "command"), said=said)
            call.escalated = bool(arguments.get("dangerouslyDisableSandbox"))
            call.background = bool(arguments.get("run_in_background"))
            self.time_limits[call_id] = (whole(arguments.get("timeout")) or _DEFAULT_TIMEOUT_MS) / 1000
            return
        target = first_text(arguments, "pattern", "file_path", "notebook_path", "url", "query", "symbol")
        call = self.add_call(call_id, tool, action, target=target, said=said)
        if action == Action.READ:
            call.width = whole(arguments.get("limit"))
        elif tool == "Edit":
            call.change = hash(first_text(arguments, "old_string")), hash(first_text(arguments, "new_string"))

    def _user(self, record: Record) -> None:
        content = record["message"]["content"]
        results = [] if isinstance(content, str) else [block for block in content if block["type"] == "tool_result"]
        for block in results:
            self._result(record, block)
        if not results:
            self._prompt(record, content_text(content), has_image=not isinstance(content, str) and bool(content))

    def _prompt(self, record: Record, said: str, has_image: bool = False, mid_turn: bool = False) -> None:
        typed = unwrap_prompt(said)
        origin = first_text(record.get("origin"), "kind")
        if typed.startswith("<task-notification>"):
            self.mark(MarkKind.NOTIFICATION, self._background_result(typed))
        elif typed.startswith("[Request interrupted by user"):
            self.mark(MarkKind.INTERRUPT)
        elif typed.startswith(_COMMANDS):
            self.mark(MarkKind.COMMAND)
        elif self.transcript.subagent or record.get("isSidechain"):
            self.warmup = self.warmup or (typed == "Warmup" and self.transcript.subagent)
        elif not (record.get("isMeta") or record.get("isCompactSummary") or _is_injected(typed)):
            if origin in ("", "human") and (typed or (has_image and not said)):
                self.add_human(typed or "[image]", self._key(record), mid_turn)
                return
        self.say("injected", said)

    def _key(self, record: Record) -> str:
        return self.key_of(first_text(record, "uuid") or self.transcript.session)

    def _attachment(self, record: Record, attachment: Record) -> None:
        if attachment.get("type") == "queued_command" and attachment.get("commandMode") != "bash":
            self._prompt({**record, **attachment}, content_text(attachment["prompt"]), mid_turn=True)

    def _result(self, record: Record, block: Record) -> None:
        output = content_text(block.get("content"))
        if self.sink:
            self.say("tool", output)
        call = self.answered_call(block["tool_use_id"])
        if call is None or call.outcome != Outcome.UNANSWERED:
            return
        if record.get("toolCallEnded") == "end_unknown":  # written at resume time for a call that never returned
            self.mark(MarkKind.CLOSURE, call.id)
            return
        self._time(call, first_text(record.get("permissionDecision"), "source"))
        details = record.get("toolUseResult")
        details = details if isinstance(details, dict) else {}
        if block.get("is_error"):
            self._error(call, record, output)
        elif call.action != Action.SHELL:
            outcome.settle(call, output, False)
            if call.action == Action.AGENT:
                call.child = "agent-" + details["agentId"] if details.get("agentId") else ""
                call.background = details.get("status") == "async_launched"
        elif details.get("timedOutAfterMs"):
            self.time_out(call)
        elif details.get("interrupted"):
            self.interrupt(call)
        elif call.background or details.get("backgroundTaskId"):
            call.background, call.outcome = True, Outcome.UNKNOWN  # until its notification
        else:
            outcome.settle(call, output, False, 0, record.get("sandboxed") is True)
            if not call.faults and (details.get("exitMeaning") or details.get("returnCodeInterpretation")):
                call.outcome, call.exit_code = Outcome.BENIGN, 1

    def _time(self, call: Call, decided_by: str) -> None:
        """Split the time since the call was issued into running and waiting for approval."""
        self.end_call(call)
        elapsed = call.seconds or 0.0
        limit = self.time_limits.pop(call.id, 0.0)
        if call.action in (Action.READ, Action.EDIT) and elapsed > _INSTANT_SECONDS:
            call.seconds, call.waited = 0.0, elapsed
        elif call.id in self.started:
            call.waited = min(max(self.started[call.id] - call.time, 0.0), elapsed)
            call.seconds = elapsed - call.waited
        elif decided_by.startswith("user") or (not decided_by and limit and elapsed > limit + 5):
            call.seconds, call.waited = None, elapsed
        else:
            call.exact = bool(decided_by)

    def _error(self, call: Call, record: Record, output: str) -> None:
        head = output[:2000]
        if record.get("toolCallEnded") == "stopped_during_run":
            self.interrupt(call)
            return
        if hook := re.match(HOOK_REFUSAL, head):
            outcome.stop(
                call, Outcome.DENIED, Family.REFUSED_BY_HOOK, "blocked by a hook: " + hook[1].strip().partition("\n")[0]
            )
            return
        for pattern, result, family, line in STOPS:
            if re.match(pattern, head):
                outcome.stop(call, result, family, line)
                if result == "denied":
                    call.seconds, call.waited = 0.0, (call.ended or call.time) - call.time
                if family == Family.REFUSED_BY_USER and (feedback := re.search(FEEDBACK, output)):
                    self.add_human(unwrap_prompt(feedback[1]), self._key(record)).correction = True
                return
        if record.get("toolDenialKind"):
            outcome.stop(call, Outcome.DENIED, Family.REFUSED_BY_RULE, head.partition("\n")[0])
        elif call.tool in ("KillShell", "KillBash", "TaskStop") and "not running" in head:
            call.outcome = Outcome.BENIGN
        elif head.startswith("<tool_use_error>") or (call.action != Action.SHELL and "<tool_use_error>" in head):
            outcome.reject(call, re.sub("</?tool_use_error>", "", output[:4000]))
        else:
            code = re.match(r"(?:Error: )?Exit code (\d{1,4})\n?", head)
            body = output[code.end() :] if code else "" if output == "Error" else output
            outcome.settle(call, body, True, int(code[1]) if code else None, record.get("sandboxed") is True)

    def _background_result(self, notice: str) -> str:
        """Apply a task notification to the call that it reports on, and return that call's id."""
        fields: dict[str, str] = dict(re.findall(r"<(tool-use-id|status|summary)>([^<]*)", notice[:4000]))
        call = self.calls.get(fields.get("tool-use-id", ""))
        if call and call.background and call.outcome == Outcome.UNKNOWN:
            self.end_call(call)
            code = re.search(r"exit code (\d{1,4})", fields.get("summary", ""))
            if fields.get("status") in ("completed", "failed"):
                outcome.settle(call, "", fields["status"] == "failed", int(code[1]) if code else None)
            else:
                outcome.stop(call, Outcome.INTERRUPTED, Family.STOPPED, "stopped by the agent")
        return fields.get("tool-use-id", "")


def _is_injected(typed: str) -> bool:
    return typed.startswith(_INJECTED) or typed[:60].partition("\n")[0].endswith(
        (" operation feedback:", " hook feedback:")
    )

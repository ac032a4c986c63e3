"""GitHub Copilot CLI's event logs, 1.0.40 to 1.0.102. docs/hosts.md lists the traps."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import ClassVar

from lib import jsonl
from lib.jsonl import Damage, Record
from lib.window import parse_stamp
from pixel_retro.transcripts.calls import outcome
from pixel_retro.transcripts.events import Call, LogFile, TextSink
from pixel_retro.transcripts.hosts import copilot_files
from pixel_retro.transcripts.hosts.reader import first_text, text, unwrap_prompt
from pixel_retro.transcripts.hosts.tool_reader import ToolReader
from pixel_retro.transcripts.vocabulary import Action, Family, MarkKind, Outcome

ACTIONS = {
    "bash": Action.SHELL, "powershell": Action.SHELL, "view": Action.READ, "grep": Action.SEARCH,
    "rg": Action.SEARCH, "glob": Action.SEARCH, "edit": Action.EDIT, "create": Action.EDIT,
    "apply_patch": Action.EDIT, "task": Action.AGENT, "read_bash": Action.WAIT, "read_powershell": Action.WAIT,
    "read_agent": Action.WAIT, "ask_user": Action.WAIT, "exit_plan_mode": Action.WAIT,
}  # fmt: skip
_EXITED = r"<(?:shellId: (\S+) completed|exited) with exit code (-?\d{1,10})>\s*\Z"
_STILL_RUNNING = (
    r"<command (?:with (?:shell|session)Id: (\S+) is still running|started in [^>]*?Id: ([^\s>]+))[^>]*>\s*\Z"
)


class CopilotReader(ToolReader):
    """Reads a log's own session or, at the path `LOG#ID`, one of the subagents whose events lie in it."""

    agent = copilot_files.AGENT
    session_variable = "COPILOT_AGENT_SESSION_ID"
    actions = ACTIONS

    def __init__(self, file: LogFile, thorough: bool = False, sink: TextSink | None = None) -> None:
        super().__init__(file, thorough, sink)
        self.log = file.path.removesuffix("#" + file.id)
        self.transcript.subagent = self.log != file.path
        self.speaker = file.id if self.transcript.subagent else ""
        self.started: dict[str, float] = {}  # of the calls that are under way
        self.asked: dict[str, float] = {}  # of those that wait for approval
        self.shells: dict[str, Call] = {}  # commands that outlived their call, by shell id
        self.shell_of: dict[str, str] = {}  # the shell that a call names

    def records(self, skim: bool) -> Iterator[tuple[int, Record]]:
        if not self.speaker:
            return super().records(skim)
        # Damaged lines are named once, by the log's own session.
        own, elsewhere = self.speaker.encode(), Damage(self.log)
        kept = (b'"session.start"', b'"abort"', b'"session.resume"', b'"session.context_changed"')
        return jsonl.records(self.log, elsewhere, lambda line: own not in line and not any(k in line for k in kept))

    def handle(self, record: Record) -> None:
        kind, data = record["type"], record.get("data") or {}
        speaker = record.get("agentId") or data.get("parentToolCallId") or ""
        if kind == "subagent.started" and (call := self.calls.get(data.get("toolCallId"))):
            call.child = text(speaker or call.id)
        handler = self._HANDLERS.get(kind)
        if handler is None:
            self.transcript.unknown_records += "." not in kind
        elif speaker == self.speaker or (not speaker and kind in self._FOR_ALL):
            self.stamp(record.get("timestamp"))
            if not self.speaker:
                self.note_copy()
            handler(self, data, first_text(record, "id"))

    def _start(self, data: Record, _: str) -> None:
        transcript = self.transcript
        if self.speaker:
            transcript.parent = text(data["sessionId"])
        else:
            transcript.session = first_text(data, "sessionId") or transcript.session
            transcript.created = parse_stamp(data.get("startTime") or self.time)
        self._move(data, _)
        transcript.branch = first_text(data.get("context"), "branch")

    def _move(self, data: Record, _: str) -> None:
        self.cwd = first_text(data.get("context") or data, "cwd") or self.cwd
        self.transcript.cwd = self.transcript.cwd or self.cwd

    def _resume(self, data: Record, _: str) -> None:
        self._move(data, _)
        for open_calls in (self.started, self.asked, self.shells):  # shell ids start again
            open_calls.clear()

    def _info(self, data: Record, _: str) -> None:
        origin = re.match(r"(?s)Forked from .*?\(([\da-f-]{36})\) as ", first_text(data, "message"))
        if origin and data.get("infoType") == "fork":
            self.transcript.forked_from, self.transcript.copied_until = origin[1], self.turn

    def _user(self, data: Record, event: str) -> None:
        typed = unwrap_prompt(text(data["content"]))
        by_client = first_text(data, "source") not in ("", "user") or data.get("isAutopilotContinuation")
        if self.speaker or by_client or not (typed or data.get("attachments")):
            self.say("injected", typed)
        else:
            self.add_human(typed or "[image]", self.key_of(event), data.get("delivery") not in (None, "idle"))

    def _assistant(self, data: Record, _: str) -> None:
        self.say("assistant", first_text(data, "content"))
        requests = data.get("toolRequests") or []
        for request in requests:
            self._request(request["toolCallId"], request["name"], request.get("arguments"))
        self.mark(MarkKind.REPLY if requests else MarkKind.TURN_END)

    def _request(self, call_id: str, tool: str, arguments: object) -> None:
        self.issue(call_id, tool, arguments)
        self.started[call_id] = self.time
        self.shell_of[call_id] = first_text(arguments, "shellId", "sessionId")

    def _tool_start(self, data: Record, _: str) -> None:
        if data["toolCallId"] not in self.started:
            self._request(data["toolCallId"], data["toolName"], data.get("arguments"))
        self.started[data["toolCallId"]] = self.time

    def _asked(self, data: Record, _: str) -> None:
        self.asked[first_text(data.get("permissionRequest"), "toolCallId")] = self.time

    def _answered(self, data: Record, _: str) -> None:
        call_id, answer = first_text(data, "toolCallId"), first_text(data.get("result"), "kind")
        asked, call = self.asked.pop(call_id, None), self.calls.get(call_id)
        if call is None or asked is None:
            return
        if answer.startswith("approved"):
            call.waited += self.time - asked
        elif call.outcome == Outcome.UNANSWERED:
            self.end_call(call)
            self.refuse(call, _refusal(answer), first_text(data["result"], "feedback"))

    def _abort(self, data: Record, _: str) -> None:
        """Neither a refusal with Esc nor an interrupt completes the call."""
        cut = [self.calls[call_id] for call_id in self.started if self.calls[call_id].outcome == Outcome.UNANSWERED]
        refused = [call for call in cut if call.id in self.asked]
        for call in cut:
            self.end_call(call)
            if call in refused:
                self.refuse(call, Family.REFUSED_BY_USER)
            else:
                self.interrupt(call)
        if not refused and (cut or not self.speaker):
            self.mark(MarkKind.INTERRUPT)
        self.started.clear()

    def _tool_end(self, data: Record, _: str) -> None:
        output = first_text(data.get("error"), "message") or first_text(data.get("result"), "content")
        self.say("injected" if data.get("isUserRequested") else "tool", output)
        call = None if data.get("isUserRequested") else self.answered_call(data["toolCallId"])
        if call is None:
            return
        started = self.started.pop(call.id, call.time)
        if call.outcome != Outcome.UNANSWERED:
            return
        self.end_call(call, self.time - started - call.waited)
        shell = self.shell_of.pop(call.id, "")
        if first_text(data.get("error"), "code") == "denied":
            self.refuse(call, _refusal(output), output.partition("User feedback: ")[2])
        elif not data["success"]:
            outcome.reject(call, output)
        elif call.action == Action.SHELL:
            self._command_ended(call, output, data, shell)
        else:
            outcome.settle(call, output, False)
            if slow := self.shells.pop(shell, None):
                self._polled(slow, call, output, data, shell)

    def _polled(self, slow: Call, poll: Call, output: str, data: Record, shell: str) -> None:
        self.end_call(slow, self.time - slow.time - slow.waited)
        self.note_answer(slow)
        if poll.tool.startswith("stop_"):
            outcome.stop(slow, Outcome.INTERRUPTED, Family.STOPPED, "stopped by the agent")
        else:
            self._command_ended(slow, output, data, shell)

    def _command_ended(self, call: Call, output: str, data: Record, shell: str) -> None:
        exited = re.search(_EXITED, output[-200:])
        code = (data.get("shellExecution") or {}).get("exitCode", int(exited[2]) if exited else None)
        if isinstance(code, int):
            outcome.settle(call, output.removesuffix(exited[0] if exited else "").rstrip("\n"), code != 0, code)
        elif running := re.search(_STILL_RUNNING, output[-1000:]):
            call.outcome, call.background = Outcome.UNKNOWN, True  # until a later read of its shell
            self.shells[running[1] or running[2]] = call
        elif call.background:
            self.shells[shell] = call
        else:
            outcome.settle(call, output, None)

    def _notified(self, data: Record, _: str) -> None:
        notice = data.get("kind")
        call = self.shells.get(first_text(notice, "shellId"))
        if call and isinstance(code := notice.get("exitCode"), int):
            self.end_call(call, self.time - call.time - call.waited)
            outcome.settle(call, "", code != 0, code)  # a later read may still bring its output
        self.mark(MarkKind.NOTIFICATION, call.id if call else "")

    def _own_command(self, data: Record, _: str) -> None:
        self.mark(MarkKind.COMMAND)

    def _compacted(self, data: Record, _: str) -> None:
        if data.get("success"):
            self.mark(MarkKind.COMPACTION)

    def _failed(self, data: Record, _: str) -> None:
        self.mark(MarkKind.API_ERROR, first_text(data, "message"))

    _FOR_ALL = frozenset({"session.start", "session.resume", "session.context_changed", "abort"})
    _HANDLERS: ClassVar[dict[str, Callable[[CopilotReader, Record, str], None]]] = {
        "session.start": _start,
        "session.resume": _resume,
        "session.context_changed": _move,
        "session.info": _info,
        "session.error": _failed,
        "session.compaction_complete": _compacted,
        "user.message": _user,
        "assistant.message": _assistant,
        "tool.execution_start": _tool_start,
        "tool.execution_complete": _tool_end,
        "tool.user_requested": _own_command,
        "permission.requested": _asked,
        "permission.completed": _answered,
        "system.notification": _notified,
        "abort": _abort,
    }


def _refusal(said: str) -> Family:
    """Tell who refused, from a permission's `kind` or from a call's error."""
    words = said[:200].replace("-", " ").partition("User feedback")[0]
    if "could not request" in words or "no interactive user" in words:
        return Family.NEEDS_APPROVAL
    if "by user" in words or "user rejected" in words or words == "cancelled":
        return Family.REFUSED_BY_USER
    return Family.REFUSED_BY_HOOK if "hook" in words else Family.REFUSED_BY_RULE

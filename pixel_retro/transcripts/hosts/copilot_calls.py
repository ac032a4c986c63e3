"""Copilot CLI's tool calls: their permissions, their ends, and commands that outlive their call."""

from __future__ import annotations

import re
from itertools import takewhile

from lib.jsonl import Record
from pixel_retro.transcripts.calls import outcome
from pixel_retro.transcripts.events import Call
from pixel_retro.transcripts.hosts import waits
from pixel_retro.transcripts.hosts.fields import first_text
from pixel_retro.transcripts.hosts.tool_reader import ToolReader
from pixel_retro.transcripts.vocabulary import Action, Family, MarkKind, Outcome

_EXITED = r"<(?:shellId: \S+ completed|exited) with exit code (-?\d{1,10})>\s*\Z"
_STILL_RUNNING = r"<command (?:with|started in)[^>]*? (?:shell|session)Id: ([^\s>]+)[^>]*>\s*\Z"
_ANSWERED = r"(?s)User (?:selected|responded): (.*)"


class Calls:
    """Each public method takes the `data` of one type of event."""

    def __init__(self, reader: ToolReader) -> None:
        self.reader = reader
        self.started: dict[str, float] = {}  # of the calls that are under way
        self.asked: dict[str, float] = {}  # of those that wait for approval
        self.arguments: dict[str, object] = {}
        self.shells: dict[str, tuple[Call, float]] = {}  # commands that outlived their call, and their starts

    def forget(self) -> None:
        """After a resume nothing runs any more, and shell ids start again."""
        for under_way in (self.started, self.asked, self.arguments, self.shells):
            under_way.clear()

    def request(self, call_id: str, tool: str, arguments: object) -> None:
        self.reader.issue(call_id, tool, arguments)
        self.started[call_id] = self.reader.time
        self.arguments[call_id] = arguments

    def start(self, data: Record) -> None:
        if data["toolCallId"] not in self.started:
            self.request(data["toolCallId"], data["toolName"], data.get("arguments"))
        self.started[data["toolCallId"]] = self.reader.time

    def ask(self, data: Record) -> None:
        self.asked[first_text(data.get("permissionRequest"), "toolCallId")] = self.reader.time

    def decide(self, data: Record) -> None:
        reader = self.reader
        call_id, decision = first_text(data, "toolCallId"), first_text(data.get("result"), "kind")
        asked, call = self.asked.pop(call_id, None), reader.calls.get(call_id)
        if call is None or asked is None or call.outcome != Outcome.UNANSWERED:
            return
        if not decision.startswith("approved"):
            reader.refuse(call, _refusal(decision), first_text(data["result"], "feedback", "message"), asked)
        elif data.get("decisionSource") in (None, "human_response"):
            waits.approved(call, call.waited + max(reader.time - asked, 0.0), 0.0)

    def abort(self, data: Record) -> None:
        """Neither a refusal with Esc nor an interrupt completes the call."""
        reader = self.reader
        cut = [call for call in map(reader.calls.__getitem__, self.started) if call.outcome == Outcome.UNANSWERED]
        refused = any(call.id in self.asked for call in cut) or (
            data.get("reason") == "user_initiated" and self._denied()
        )
        for call in cut:
            if call.id in self.asked:
                reader.refuse(call, Family.REFUSED_BY_USER, asked=self.asked.pop(call.id))
                continue
            self._end(call, self.started[call.id])
            if refused:
                outcome.stop(call, Outcome.INTERRUPTED, Family.SIBLING, "cancelled with another call")
            else:
                reader.interrupt(call)
        if not refused and not reader.transcript.subagent:
            reader.mark(MarkKind.INTERRUPT)
        self.started.clear()

    def _denied(self) -> bool:
        """Whether a call under way was refused just before: the two events come in either order."""
        return any(self.reader.calls[call_id].outcome == Outcome.DENIED for call_id in self.started)

    def complete(self, data: Record) -> None:
        reader = self.reader
        output = first_text(data.get("error"), "message") or first_text(data.get("result"), "content")
        reader.say("injected" if data.get("isUserRequested") else "tool", output)
        call = None if data.get("isUserRequested") else reader.answered_call(data["toolCallId"])
        if call is None:
            return
        started, arguments = self.started.pop(call.id, call.time), self.arguments.pop(call.id, None)
        if call.outcome != Outcome.UNANSWERED:
            return
        self._end(call, started)
        if first_text(data.get("error"), "code") == "denied":
            family = _refusal(output)
            reason = output if family == Family.REFUSED_BY_HOOK else output.partition("User feedback: ")[2]
            reader.refuse(call, family, reason)
        elif call.action == Action.SHELL and self._exited(call, output, data):
            reader.note_read(call, output)
        elif not data["success"]:
            outcome.reject(call, output)
        elif call.action == Action.SHELL:
            outcome.settle(call, output, None)
            if running := re.search(_STILL_RUNNING, output[-1000:]):
                call.background, self.shells[running[1]] = True, (call, started)
        else:
            outcome.settle(call, output, False)
            reader.note_read(call, output)
            if call.tool == "ask_user" and (answer := re.match(_ANSWERED, output)):
                reader.answer(call, arguments or {}, {0: answer[1]})
            if (shell := first_text(arguments, "shellId", "sessionId")) in self.shells:
                self._poll(shell, call.tool, output, data)

    def _end(self, call: Call, started: float) -> None:
        self.reader.end_call(call, self.reader.time - started - call.waited)

    def _poll(self, shell: str, tool: str, output: str, data: Record) -> None:
        slow, started = self.shells[shell]
        self.reader.note_answer(slow)
        if slow.exit_code is None:
            self._end(slow, started)
            since = takewhile(lambda call: call is not slow, reversed(self.reader.transcript.calls))
            slow.background = any(call.action != Action.WAIT for call in since)
        if self._exited(slow, output, data):
            del self.shells[shell]  # later reads repeat the code
        elif tool.startswith("stop_") and slow.exit_code is None:
            outcome.stop(slow, Outcome.INTERRUPTED, Family.STOPPED, "stopped by the agent")
            del self.shells[shell]

    def _exited(self, call: Call, output: str, data: Record) -> bool:
        """Settle a command by its exit code, and say whether there was one."""
        line = re.search(_EXITED, output[-200:])
        code = (data.get("shellExecution") or {}).get("exitCode", int(line[1]) if line else None)
        if isinstance(code, int):
            call.faults, call.masked = (), False
            outcome.settle(call, output.removesuffix(line[0] if line else "").rstrip("\n"), code != 0, code)
        return isinstance(code, int)

    def notify(self, data: Record) -> None:
        """The shell stays known, since a later read may still bring its output."""
        notice = data.get("kind") or {}
        call, started = self.shells.get(first_text(notice, "shellId"), (None, 0.0))
        if call and self._exited(call, "", {"shellExecution": notice}):
            self._end(call, started)
        self.reader.mark(MarkKind.NOTIFICATION, call.id if call else "")


def _refusal(said: str) -> Family:
    """Tell who refused, from a permission's `kind` or from a call's error."""
    words = said[:200].replace("-", " ").partition("User feedback")[0]
    if "could not request" in words or "no interactive user" in words:
        return Family.NEEDS_APPROVAL
    if "by user" in words or "user rejected" in words or words == "cancelled":
        return Family.REFUSED_BY_USER
    return Family.REFUSED_BY_HOOK if "hook" in words else Family.REFUSED_BY_RULE

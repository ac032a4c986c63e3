"""GitHub Copilot CLI's event logs, 1.0.40 to 1.0.102. docs/hosts.md gives the rules."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import takewhile

from lib import jsonl
from lib.jsonl import Damage, Record
from lib.window import parse_stamp
from pixel_retro.transcripts.calls import outcome
from pixel_retro.transcripts.events import Call, LogFile, TextSink
from pixel_retro.transcripts.hosts import waits
from pixel_retro.transcripts.hosts.fields import count, first_text, text
from pixel_retro.transcripts.hosts.reader import Reader
from pixel_retro.transcripts.vocabulary import Action, Family, MarkKind, Outcome

ACTIONS = {
    "bash": Action.SHELL, "powershell": Action.SHELL, "view": Action.READ, "grep": Action.SEARCH,
    "rg": Action.SEARCH, "glob": Action.SEARCH, "edit": Action.EDIT, "create": Action.EDIT,
    "apply_patch": Action.EDIT, "task": Action.AGENT, "read_bash": Action.WAIT, "read_powershell": Action.WAIT,
    "read_agent": Action.WAIT, "ask_user": Action.WAIT, "exit_plan_mode": Action.WAIT,
    "skill": Action.SKILL,
}  # fmt: skip
_FOR_SUBAGENTS_TOO = ("session.start", "session.resume", "session.context_changed", "abort", "subagent.started")
_EXITED = r"<(?:shellId: \S+ completed|exited) with exit code (-?\d{1,10})>\s*\Z"
_STILL_RUNNING = r"<command (?:with|started in)[^>]*? (?:shell|session)Id: ([^\s>]+)[^>]*>\s*\Z"
_ANSWERED = r"(?s)User (?:selected|responded): (?!The user is not available to respond)(.*)"  # autopilot answers so


class CopilotReader(Reader):
    """Reads a log's own session or, at the path `LOG#ID`, one of the subagents whose events lie in it."""

    actions = ACTIONS

    def __init__(self, file: LogFile, sink: TextSink | None = None) -> None:
        super().__init__(file, sink)
        self.log = file.path.removesuffix("#" + file.id)
        self.transcript.subagent = self.log != file.path
        self.speaker = file.id if self.transcript.subagent else ""
        self.event = ""  # the key of the one being read
        self.request: int | None = None  # the place in `usage` of the response that comes next
        self.itemised = False  # the log has a usage record for each response
        self.totals: tuple[int, ...] | None = 0, 0, 0  # input, output and cached at the last shutdown; None: not known
        self.output = 0  # the tokens counted message by message since then, subagents' too
        self.tools = tools = Calls(self)
        self.handlers: dict[str, Callable[[Record], None]] = {
            "session.start": self._start,
            "session.resume": self._resume,
            "session.context_changed": self._move,
            "session.info": self._info,
            "session.error": lambda data: self.mark(MarkKind.API_ERROR, first_text(data, "message")),
            "session.compaction_complete": self._compacted,
            "session.usage_record": self._usage,
            "session.shutdown": self._shutdown,
            "user.message": self._user,
            "assistant.message": self._assistant,
            "skill.invoked": self._skill,
            "skill.invoked_ref": self._skill,
            "tool.user_requested": lambda data: self.mark(MarkKind.COMMAND),
            "tool.execution_start": tools.start,
            "tool.execution_complete": tools.complete,
            "permission.requested": tools.ask,
            "permission.completed": tools.decide,
            "system.notification": tools.notify,
            "abort": tools.abort,
        }

    def records(self) -> Iterator[tuple[int, Record]]:
        if not self.speaker:
            return super().records()
        needed = re.compile("|".join(f'"{re.escape(word)}"' for word in _FOR_SUBAGENTS_TOO).encode())
        own = self.speaker.encode()
        damage = Damage(self.log)  # damaged lines are named once, by the log's own session
        return jsonl.records(self.log, damage, lambda line: own in line or needed.search(line, 0, 100))

    def handle(self, record: Record) -> None:
        kind, data = record["type"], record.get("data") or {}
        speaker = record.get("agentId") or data.get("parentToolCallId") or ""
        if kind == "subagent.started" and (call := self.calls.get(data.get("toolCallId", ""))):
            call.child = text(speaker or call.id)
        if kind == "assistant.message":
            self.output += count(data, "outputTokens")
        handler = self.handlers.get(kind)
        if handler is None:
            self.transcript.unknown_records += "." not in kind
        elif speaker == self.speaker or (not speaker and kind in _FOR_SUBAGENTS_TOO):
            self.stamp(record.get("timestamp"))
            self.event = self.key_of(first_text(record, "id") or f"{self.transcript.session}:{self.turn}")
            self.note_copy()
            if self.speaker:
                self.transcript.damage.lines = self.turn
            handler(data)

    def _start(self, data: Record) -> None:
        transcript = self.transcript
        if self.speaker:
            transcript.parent = text(data["sessionId"])
        else:
            transcript.session = first_text(data, "sessionId") or transcript.session
            transcript.created = parse_stamp(data.get("startTime") or self.time)
        transcript.branch = first_text(data.get("context"), "branch")
        self._move(data)

    def _move(self, data: Record) -> None:
        self.cwd = first_text(data.get("context") or data, "cwd") or self.cwd
        self.transcript.cwd = self.transcript.cwd or self.cwd

    def _resume(self, data: Record) -> None:
        self._move(data)
        self.tools.forget()

    def _info(self, data: Record) -> None:
        origin = re.match(r"(?s)Forked from .*?\(([\da-f-]{36})\) as ", first_text(data, "message"))
        if origin and data.get("infoType") == "fork":
            self.transcript.forked_from, self.transcript.copied_until = origin[1], self.turn
            self.totals = None  # the next ones include all that the origin had spent

    def _skill(self, data: Record) -> None:
        self.add_skill(first_text(data, "path"), first_text(data, "content"), first_text(data, "name"))

    def _compacted(self, data: Record) -> None:
        if data.get("success"):
            self.mark(MarkKind.COMPACTION)

    def _user(self, data: Record) -> None:
        typed = text(data["content"])
        by_client = first_text(data, "source") not in ("", "user") or data.get("isAutopilotContinuation")
        if self.speaker or by_client:
            self.say("injected", typed)
        else:
            typed = typed or "[image]" * bool(data.get("attachments"))
            self.prompt(typed, self.event, queued=data.get("delivery") not in (None, "idle"))

    def _assistant(self, data: Record) -> None:
        self.add_reply(first_text(data, "content"))
        requests = data.get("toolRequests") or []
        for request in requests:
            self.tools.request(request["toolCallId"], request["name"], request.get("arguments"))
        if not self.itemised and (output := count(data, "outputTokens")):
            self.counts_prompts = False
            self.add_usage(self.event, output, 0)
        self.charge_calls(self.request)
        self.mark(MarkKind.REPLY if requests else MarkKind.TURN_END)

    def _usage(self, data: Record) -> None:
        self.itemised = True
        self.charge_calls(None)
        self.add_usage(self.event, *_new_and_cached(*_counts(data["usage"])))
        self.request = len(self.transcript.usage) - 1

    def _shutdown(self, data: Record) -> None:
        """Older clients count input only in running totals, which take in subagents and, mostly, earlier runs."""
        models = [_counts(model["usage"]) for model in (data.get("modelMetrics") or {}).values()]
        totals = tuple(map(sum, zip(*models)))
        if self.itemised or not any(totals):
            return
        before, counted, self.totals, self.output = self.totals, self.output, totals, 0
        if before and totals != before:
            since = [now - then for now, then in zip(totals, before)]
            sent, output, cached = totals if min(since) < 0 else since  # a total that fell began again
            self.charge_calls(None)
            self.add_usage(self.event, *_new_and_cached(sent, max(output - counted, 0), cached))


def _counts(usage: Record) -> tuple[int, int, int]:
    return count(usage, "inputTokens"), count(usage, "outputTokens"), count(usage, "cacheReadTokens")


def _new_and_cached(sent: int, output: int, cached: int) -> tuple[int, int]:
    return max(sent - cached, 0) + output, cached


class Calls:
    """Each public method takes the `data` of one type of event."""

    def __init__(self, reader: Reader) -> None:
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
            reader.asks = True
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

"""GitHub Copilot CLI's event logs, 1.0.40 to 1.0.102. docs/hosts.md lists the traps."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from lib import jsonl
from lib.jsonl import Damage, Record
from lib.window import parse_stamp
from pixel_retro.transcripts.events import LogFile, TextSink
from pixel_retro.transcripts.hosts import copilot_files
from pixel_retro.transcripts.hosts.copilot_calls import Calls
from pixel_retro.transcripts.hosts.fields import count, first_text, text
from pixel_retro.transcripts.hosts.tool_reader import ToolReader
from pixel_retro.transcripts.vocabulary import Action, MarkKind

ACTIONS = {
    "bash": Action.SHELL, "powershell": Action.SHELL, "view": Action.READ, "grep": Action.SEARCH,
    "rg": Action.SEARCH, "glob": Action.SEARCH, "edit": Action.EDIT, "create": Action.EDIT,
    "apply_patch": Action.EDIT, "task": Action.AGENT, "read_bash": Action.WAIT, "read_powershell": Action.WAIT,
    "read_agent": Action.WAIT, "ask_user": Action.WAIT, "exit_plan_mode": Action.WAIT,
    "skill": Action.SKILL,
}  # fmt: skip
_FOR_SUBAGENTS_TOO = ("session.start", "session.resume", "session.context_changed", "abort", "subagent.started")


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
        self.event = ""  # the key of the one being read
        self.request: int | None = None  # the place in `usage` of the response that comes next
        self.itemised = False  # the log has a usage record for each response
        self.totals: tuple[int, int] | None = 0, 0  # at the last shutdown; None where that is not known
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
        self.charge_calls(self.request)
        self.mark(MarkKind.REPLY if requests else MarkKind.TURN_END)

    def _usage(self, data: Record) -> None:
        self.itemised = True
        self.charge_calls(None)
        self.add_usage(self.event, *_tokens(data["usage"]))
        self.request = len(self.transcript.usage) - 1

    def _shutdown(self, data: Record) -> None:
        """Older clients write only running totals, which take in every resume and subagent."""
        if self.itemised:
            return
        models = [_tokens(model["usage"]) for model in (data.get("modelMetrics") or {}).values()]
        before, self.totals = self.totals, (sum(one[0] for one in models), sum(one[1] for one in models))
        if before and self.totals[0] > before[0]:
            self.charge_calls(None)
            self.add_usage(self.event, self.totals[0] - before[0], max(self.totals[1] - before[1], 0))


def _tokens(usage: Record) -> tuple[int, int]:
    cached = count(usage, "cacheReadTokens")
    return max(count(usage, "inputTokens") - cached, 0) + count(usage, "outputTokens"), cached

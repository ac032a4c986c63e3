"""Gemini CLI's chats, 0.36 to 0.72. docs/hosts.md gives the rules."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from lib.jsonl import Record
from pixel_retro.transcripts.calls import outcome
from pixel_retro.transcripts.events import Call, LogFile, TextSink
from pixel_retro.transcripts.hosts import files, finding, waits
from pixel_retro.transcripts.hosts.fields import count, first_text, text
from pixel_retro.transcripts.hosts.reader import Reader
from pixel_retro.transcripts.vocabulary import Action, Family, MarkKind, Outcome

ACTIONS = {
    "run_shell_command": Action.SHELL, "read_file": Action.READ, "replace": Action.EDIT, "write_file": Action.EDIT,
    "grep_search": Action.SEARCH, "search_file_content": Action.SEARCH, "glob": Action.SEARCH,
    "invoke_agent": Action.AGENT, "ask_user": Action.WAIT, "exit_plan_mode": Action.WAIT,
    "activate_skill": Action.SKILL,
}  # fmt: skip
_EDITS_OF_HISTORY = ("$set", "$patch", "$rewindTo")  # they say what the model sees next, not what happened
_INJECTED = (
    "<session_context>",
    "System: Potential loop detected",
    "System: Please continue",
    "Background execution update:",
)
_STEERING = r"(?s)User (?:steering update|hints):\n<user_input>\n(.*)\n</user_input>"
_REFERENCED_FILES = "--- Content from referenced files ---"
_PATHS = ("file_path", "absolute_path", "path", "dir_path", "directory")
_COPY_SECONDS = 1.0  # a compaction writes its copies all at once
_REFUSALS = (
    (r"\[Operation Cancelled\] (?:Reason: )?User (?:denied|did not allow)", Family.REFUSED_BY_USER),
    (r"Tool execution (?:for \S+ )?denied by policy", Family.REFUSED_BY_RULE),
    (r"Tool execution for .{1,100} requires user confirmation", Family.NEEDS_APPROVAL),
    (r"(?s)Tool execution blocked: (.*)", Family.REFUSED_BY_HOOK),
)
_GAVE_UP = r"(?m)^Termination Reason: (?!GOAL).*"
# The lines after a command's output. Old clients write each of them always, with `(none)` for a value.
_SHELL_ENDING = (
    r"(?:\nError: \(none\))?(?:\nExit Code: (?P<code>-?\d{1,10}|\(none\)))?(?:\nSignal: (?P<signal>.+))?"
    r"(?:\nBackground PIDs: .+)?(?:\nProcess Group PGID: .+)?\Z"
)


class GeminiReader(Reader):
    actions = ACTIONS

    def __init__(self, file: LogFile, sink: TextSink | None = None) -> None:
        super().__init__(file, sink)
        self.transcript.parent = finding.gemini_parent(file.path)
        self.transcript.subagent = bool(self.transcript.parent)
        self.project = finding.gemini_project(file.path)
        self.cwd = finding.gemini_folder(self.project)
        self.written: dict[str, str] = {}  # by id: a message is written again each time it grows
        self.issued: dict[tuple[str, str], Call] = {}  # by message and call id: some models reuse call ids
        self.copies_until = 0.0
        self.refused_in = 0  # the turn of the call that the person refused last

    def records(self) -> Iterator[tuple[int, Record]]:
        path, damage = self.transcript.file.path, self.transcript.damage
        if path.endswith(".jsonl"):
            yield from super().records()
            return
        try:
            chat = files.load(path)
            if not isinstance(chat.get("messages"), list):
                raise OSError("it has no list of messages; has the format changed?")
        except OSError as error:
            damage.unreadable = f"not read: {files.cause(error)}"
            return
        damage.lines = len(chat["messages"]) + 1
        yield from enumerate([chat, *chat["messages"]], 1)  # as the lines will be once it is resumed

    def handle(self, record: Record) -> None:
        kind = record.get("type")
        if kind is None:
            self._header(record)
            return
        self.stamp(record.get("timestamp"))
        if self.time <= self.copies_until:
            return
        is_new = record["id"] not in self.written
        self.written.setdefault(record["id"], "")
        if kind == "gemini":
            self._reply(record)
        elif kind == "user":
            if is_new:
                self._user(record)
        elif kind == "error":
            self.mark(MarkKind.API_ERROR, _text(record.get("content")))
        elif kind == "info":
            if record.get("content") == "Request cancelled.":
                if not self.refused_in or self.refused_in < self.last_answer_turn:  # a refusal writes it too
                    self.mark(MarkKind.INTERRUPT)
                self.refused_in = 0
        elif kind != "warning":
            self.transcript.unknown_records += 1

    def finish(self) -> None:
        self.cwd = self.cwd or os.path.basename(self.project)  # at least its chats count as one repository's

    def _header(self, record: Record) -> None:
        transcript = self.transcript
        if "sessionId" in record:
            self.stamp(record.get("startTime"))
            transcript.session = text(record["sessionId"])
            transcript.created = transcript.created or self.time
            transcript.subagent = transcript.subagent or record.get("kind") == "subagent"
        elif "$patch" in record:
            self.copies_until = 0.0
        elif not any(key in record for key in _EDITS_OF_HISTORY):
            transcript.unknown_records += 1

    def _user(self, record: Record) -> None:
        sent = _text(record["content"])
        typed = (_text(record.get("displayContent")) or sent.partition(_REFERENCED_FILES)[0]).strip()
        self.note_context(sent)
        if "<hook_context>" in typed:
            typed = re.sub(r"(?s)<hook_context>.*?</hook_context>", "", typed).strip()
        if typed.startswith("<state_snapshot>"):
            self.mark(MarkKind.COMPACTION)
            self.copies_until = self.time + _COPY_SECONDS
        elif typed.startswith("I ran the following shell command:"):
            self.mark(MarkKind.COMMAND)
        elif typed and not self.transcript.subagent and not typed.startswith(_INJECTED):
            hint = re.match(_STEERING, typed) if typed.startswith("User ") else None
            if hint or not _answers_a_call(record["content"]):
                self.prompt(hint[1] if hint else typed, self.key_of(record["id"]), queued=bool(hint))
                return
        self.say("injected", sent)

    def _reply(self, record: Record) -> None:
        content, tools = record.get("content"), record.get("toolCalls") or []
        if isinstance(content, list) and not (tools or record.get("tokens")):
            return  # the client wrote it, not the model
        written = _text(content)
        if written != self.written[record["id"]]:
            self.add_reply(written.removeprefix(self.written[record["id"]]))
            self.written[record["id"]] = written
        fresh = [tool for tool in tools if (record["id"], tool["id"]) not in self.issued]
        for tool in fresh:
            self.cwd = self.cwd or _folder_in(first_text(tool.get("args"), *_PATHS), self.project)
            self.issued[record["id"], tool["id"]] = self.issue(tool["id"], tool["name"], tool.get("args"))
        if tokens := record.get("tokens"):
            cached = count(tokens, "cached")
            spent = sum(count(tokens, name) for name in ("input", "output", "thoughts", "tool")) - cached
            self.add_usage(self.key_of(record["id"]), max(spent, 0), cached)
        self.charge_calls(None)
        self.mark(MarkKind.TURN_END if written and not tools else MarkKind.REPLY)
        for tool in tools:
            call = self.issued[record["id"], tool["id"]]
            call.child = first_text(tool, "agentId") or call.child
            if call.outcome == Outcome.UNANSWERED and tool.get("status") in ("success", "error", "cancelled"):
                self._result(call, tool, alone=len(tools) == 1)

    def _result(self, call: Call, tool: Record, alone: bool) -> None:
        self.stamp(tool.get("timestamp"))
        output = _response(tool.get("result"))
        self.say("tool", output)
        self.note_answer(call)
        if tool["status"] != "success":
            self._stopped(call, output, tool["status"])
        elif call.action == Action.SHELL:
            self._command_ended(call, output)
        elif call.action == Action.AGENT and (ending := re.search(_GAVE_UP, output[:300])):
            outcome.reject(call, ending[0])
        else:
            outcome.settle(call, output, False)
            self._take_text(call, tool, output)
        if call.outcome == Outcome.DENIED:
            return
        if alone:
            self.end_unrecorded(call)
        else:
            self.end_call(call)
            waits.unknown(call)
            call.exact = False  # parallel calls all end with the slowest

    def _take_text(self, call: Call, tool: Record, output: str) -> None:
        if call.tool == "ask_user" and output.startswith('{"answers"'):
            answers = json.loads(output)["answers"]
            self.answer(call, tool.get("args") or {}, {int(index): said for index, said in answers.items()})
        elif call.tool == "complete_task":  # how a subagent hands back its answer
            result = (tool.get("args") or {}).get("result")
            self.add_reply(result if isinstance(result, str) else first_text(result, "response"))
            self.mark(MarkKind.TURN_END)
        elif call.action == Action.SKILL:
            steps = output.partition("<instructions>")[2].rpartition("</instructions>")[0]
            self.add_skill(f"/{call.target}", steps, call.target)
        else:
            self.note_read(call, output)

    def _stopped(self, call: Call, output: str, status: str) -> None:
        for pattern, family in _REFUSALS:
            if refusal := re.match(pattern, output):
                self.refuse(call, family, refusal[1] if refusal.groups() else "")
                if family == Family.REFUSED_BY_USER:
                    self.refused_in = call.turn
                return
        if status == "error":
            outcome.reject(call, output)
        elif self.refused_in == call.turn:
            outcome.stop(call, Outcome.INTERRUPTED, Family.SIBLING, "cancelled with another call")
        else:
            self.interrupt(call)

    def _command_ended(self, call: Call, output: str) -> None:
        if output.startswith("Command was automatically cancelled"):
            self.time_out(call)
        elif output.startswith("Command was cancelled by user"):
            self.interrupt(call)
        elif output.startswith(("Command moved to background", "Command is running in background")):
            call.background, call.outcome = True, Outcome.UNKNOWN
        elif output.startswith(("Output: ", "Command: ")) or "\nProcess Group PGID: " in output[-60:]:
            tail = output[-400:]
            ending = re.search(_SHELL_ENDING, tail)
            assert ending is not None  # every part of the pattern is optional
            printed = output[: len(output) - len(ending[0])].partition("Output: ")[2] or output
            code = int(ending["code"]) if ending["code"] not in (None, "(none)") else 0
            killed = ending["signal"] not in (None, "(none)", "0")
            printed = "" if printed == "(empty)" else printed
            outcome.settle(call, printed, bool(code) or killed, None if killed and not code else code)
            self.note_read(call, printed)
        else:
            outcome.settle(call, output, None)  # replaced by a summary, or by the name of a file


def _text(content: Any) -> str:
    """Return the text of a string, a part or a list of parts, without the model's reasoning."""
    if content is None or isinstance(content, str):
        return content or ""
    parts = content if isinstance(content, list) else [content]
    texts = (part if isinstance(part, str) else None if part.get("thought") else part.get("text") for part in parts)
    return "\n".join(filter(None, texts))


def _answers_a_call(content: Any) -> bool:
    return isinstance(content, list) and any(isinstance(part, dict) and "functionResponse" in part for part in content)


def _response(result: Any) -> str:
    parts = result if isinstance(result, list) else [result]
    answers = [part["functionResponse"] for part in parts if isinstance(part, dict) and "functionResponse" in part]
    said = "\n".join(first_text(answer.get("response"), "error", "output") for answer in answers) or _text(result)
    return said.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")


def _folder_in(path: str, project: str) -> str:
    """Before 0.29 a project is named by the hash of its folder: return the start of a path that has this hash."""
    starts = (path[: end.start()] for end in re.finditer(r"[/\\]|$", path[:1000]))
    return next((start for start in starts if finding.gemini_hash(start) == os.path.basename(project)), "")

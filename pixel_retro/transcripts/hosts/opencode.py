"""OpenCode's sessions, 1.1 to 2.2. docs/hosts.md gives the rules."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from lib.jsonl import Record
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import outcome
from pixel_retro.transcripts.events import Call, LogFile, TextSink
from pixel_retro.transcripts.hosts import opencode_store
from pixel_retro.transcripts.hosts.fields import content_text, count, first_text, text
from pixel_retro.transcripts.hosts.reader import Reader
from pixel_retro.transcripts.vocabulary import Action, Family, MarkKind, Outcome

ACTIONS = {
    "bash": Action.SHELL, "shell": Action.SHELL, "read": Action.READ, "grep": Action.SEARCH, "glob": Action.SEARCH,
    "edit": Action.EDIT, "multiedit": Action.EDIT, "write": Action.EDIT, "apply_patch": Action.EDIT,
    "patch": Action.EDIT, "task": Action.AGENT, "subagent": Action.AGENT, "question": Action.WAIT,
    "skill": Action.SKILL,
}  # fmt: skip
_BOOKKEEPING = frozenset({"model-switched", "agent-switched", "location-switched"})
_OWN_COMMAND = "The following tool was executed by the user"
_SKILL_FOOTER = r"(?m)^Base directory for this skill: (?:file://)?(.+)\nRelative paths in this skill.*"
_FEEDBACK = "with the following feedback:"
_REFUSALS = (  # by the start of a call's error
    (("The user rejected permission", "The user declined"), Family.REFUSED_BY_USER),
    (("The user has specified a rule", "Permission denied:"), Family.REFUSED_BY_RULE),
    (("This non-interactive run cannot ask",), Family.NEEDS_APPROVAL),
)
_CUT_SHORT = ("Tool execution aborted", "Tool execution interrupted", "The user dismissed this question")


class OpenCodeReader(Reader):
    actions = ACTIONS

    def __init__(self, file: LogFile, sink: TextSink | None = None) -> None:
        super().__init__(file, sink)
        self.version = ""
        self.own_command = False  # the next reply only holds a `!command` that the person ran
        self.unattended = False  # the turn came from `opencode run`, which refuses whatever it would ask
        self.replying_until = 0.0

    def records(self) -> Iterator[tuple[int, Record]]:
        return opencode_store.records(self.transcript.file, self.transcript.damage)

    def handle(self, record: Record) -> None:
        role = record["role"]
        if role in _BOOKKEEPING:
            return
        self.stamp(record["time"]["created"])
        self.note_copy()
        if role == "session":
            self._session(record)
        elif role == "user":
            self._user(record["parts"] or [{"type": "text", "text": record.get("text") or ""}])
        elif role == "assistant":
            self._assistant(record)
        elif role in ("synthetic", "system"):
            self.say("injected", first_text(record, "text"))
            self.note_context(first_text(record, "text"))
        elif role == "shell":
            self.mark(MarkKind.COMMAND)
        elif role == "compaction":
            if record.get("status") != "failed":
                self.mark(MarkKind.COMPACTION)
        elif role == "idle":
            if record.get("outcome") == "interrupted":
                self.mark(MarkKind.INTERRUPT)
        else:
            self.transcript.unknown_records += 1

    def _session(self, record: Record) -> None:
        transcript = self.transcript
        transcript.cwd = self.cwd = first_text(record, "directory")
        transcript.created = self.time
        transcript.parent, transcript.forked_from = first_text(record, "parentID"), first_text(record, "origin")
        transcript.subagent = bool(transcript.parent)
        self.version, self.checkout = first_text(record, "version"), first_text(record, "checkout").rstrip("/")

    def _user(self, parts: list[Record]) -> None:
        texts = [
            (text(part["text"]), part.get("synthetic") or part.get("ignored"))
            for part in parts
            if part["type"] == "text"
        ]
        kinds = {part["type"] for part in parts}
        typed = "\n".join(said for said, synthetic in texts if not synthetic).strip()
        self.note_context("\n".join(said for said, _ in texts))
        self.own_command = any(synthetic and said == _OWN_COMMAND for said, synthetic in texts)
        if "compaction" in kinds:
            self.mark(MarkKind.COMPACTION)
        elif self.own_command or "subtask" in kinds:
            self.mark(MarkKind.COMMAND)
        elif self.transcript.subagent:
            self.say("injected", typed)
        elif typed or kinds == {"file"}:
            self._typed(typed or "[image]")
        self.say("injected", "\n".join(said for said, synthetic in texts if synthetic))

    def _typed(self, typed: str) -> None:
        if footer := re.search(_SKILL_FOOTER, typed):  # a `/skill` is stored as its text, this footer, its arguments
            name = repos.name_of(repos.tidy_path(footer[1]))
            self.follow_turn(MarkKind.TURN_START)
            self.add_skill(f"{footer[1]}/SKILL.md", typed[: footer.start()], name)
            self.say("injected", typed[: footer.end()])
            typed = f"/{name} {typed[footer.end() :].strip()}".strip()
        inside = typed[1:-1]
        self.unattended = typed[0] == typed[-1] == '"' and " " in inside and '"' not in inside.replace('\\"', "")
        if self.unattended:  # `opencode run` stores its argument in quotes
            typed = inside.replace('\\"', '"')
        self.transcript.scripted = self.unattended and (self.transcript.scripted or not self.transcript.humans)
        self.prompt(typed, f"{self.time}:{typed[:80]}", queued=self.time < self.replying_until)

    def _assistant(self, message: Record) -> None:
        parts = message["parts"]
        written = "\n".join(part["text"] for part in parts if part["type"] == "text")
        if self.own_command or message.get("summary") is True:
            self.own_command = False
            self.say("injected", written)
            return
        self.add_reply(written)
        tools = [part for part in parts if part["type"] == "tool"]
        imported = "content" in message and "streamed" not in message["time"]  # into 2.x, from 1.x
        calls = [self._call(part) for part in tools]
        self._spend(message, imported or "content" not in message)
        self.mark(MarkKind.REPLY)
        ended = [(call, part) for call, part in zip(calls, tools) if part["state"]["status"] in ("completed", "error")]
        if ended:
            self.turn += 1
            self.note_copy()
        for call, part in ended:
            self._result(call, part)
        if not calls and not imported:  # an import stamps `completed` with its own time
            self.stamp(message["time"].get("completed"))
        self.replying_until = self.time = max([self.time, *(call.ended or 0.0 for call in calls)])
        self._ending(message, calls)

    def _ending(self, message: Record, calls: list[Call]) -> None:
        error = message.get("error")
        if not error:
            # In 1.x, a question that nobody can answer ends the run.
            stopped = "content" not in message and any(
                one.family == Family.NEEDS_APPROVAL for c in calls for one in c.faults
            )
            if stopped or (not calls and message.get("finish") not in (None, "tool-calls")):
                self.mark(MarkKind.TURN_END)
        elif first_text(error, "name") == "MessageAbortedError":
            self.mark(MarkKind.INTERRUPT)
        elif first_text(error, "type") != "aborted":  # 2.x says so of a refusal too; its `idle` row tells them apart
            self.mark(
                MarkKind.API_ERROR, first_text(error.get("data") or error, "message") or first_text(error, "name")
            )

    def _spend(self, message: Record, from_version_1: bool) -> None:
        tokens = message.get("tokens") or {}
        cache = tokens.get("cache") or {}
        fresh, cached = count(tokens, "input") + count(cache, "write") + count(tokens, "output"), count(cache, "read")
        if total := count(tokens, "total"):
            output_has_reasoning = total == fresh + cached
        else:
            output_has_reasoning = from_version_1 and self.version.startswith(("0.", "1.0.", "1.1."))
        if fresh:  # a response that was cut short has zeros
            fresh += 0 if output_has_reasoning else count(tokens, "reasoning")
            self.add_usage(f"{message['time']['created']}:{fresh}", fresh, cached)
        self.charge_calls(None)

    def _call(self, part: Record) -> Call:
        state = part["state"]
        times = state.get("time") or part.get("time") or {}
        self.stamp(times.get("start") or times.get("ran") or times.get("created"))
        tool, arguments = part.get("tool") or part["name"], state.get("input")
        if tool == "invalid":  # 1.x turns a call that it cannot make into one of this tool
            tool = first_text(arguments, "tool") or tool
        call = self.issue(part.get("callID") or part["id"], tool, arguments)
        call.child = first_text(state.get("metadata"), "sessionId", "sessionID") if call.action == Action.AGENT else ""
        return call

    def _result(self, call: Call, part: Record) -> None:
        state = part["state"]
        times, details = state.get("time") or part.get("time") or {}, state.get("metadata") or {}
        self.stamp(times.get("end") or times.get("completed"))
        error = state.get("error")
        output = _error_text(error) if error else first_text(state, "output") or content_text(state.get("content"))
        self.say("tool", output)
        self.note_answer(call)
        failed = state["status"] == "error"
        if failed and self._refused(call, output, first_text(error, "type")):
            return
        if failed and (first_text(error, "type") == "aborted" or output.startswith(_CUT_SHORT)):
            self.interrupt(call)
        elif failed:
            outcome.reject(call, output)
        elif part.get("tool") == "invalid":
            outcome.reject(call, first_text(state.get("input"), "error") or output)
        elif call.action == Action.SHELL:
            self._command_ended(call, output, details)
        else:
            outcome.settle(call, output, False)
            self._take_text(call, state.get("input") or {}, output, details)
        self.end_unrecorded(call)

    def _take_text(self, call: Call, arguments: Record, output: str, details: Record) -> None:
        if call.tool == "question":
            self.answer(call, arguments, dict(enumerate(map(", ".join, details.get("answers") or ()))))
        elif call.action == Action.SKILL:
            folder = first_text(details, "dir", "directory")
            path = f"{folder}/SKILL.md" if folder else f"/{call.target}"
            self.add_skill(path, output.partition("\nBase directory for this skill")[0], call.target)
        else:
            self.note_read(call, output)

    def _command_ended(self, call: Call, output: str, details: Record) -> None:
        code = details.get("exit")
        if isinstance(code, int):
            outcome.settle(call, _without_notes(output, code), code != 0, code)
            self.note_read(call, output)
            return
        notes = output.rpartition("_metadata>\n")[2] if output.rstrip().endswith("_metadata>") else ""
        if details.get("timeout") or "exceeding timeout" in notes:
            self.time_out(call)
        elif "User aborted the command" in notes:
            self.interrupt(call)
        else:
            call.background = bool(details.get("background")) or details.get("status") == "running"
            outcome.settle(call, output, None)

    def _refused(self, call: Call, message: str, kind: str) -> bool:
        family = next((family for starts, family in _REFUSALS if message.startswith(starts)), None)
        if family and kind != "tool.execution":
            reason = message.partition(_FEEDBACK)[2]
            by_itself = self.unattended and family == Family.REFUSED_BY_USER and not reason
            self.refuse(call, Family.NEEDS_APPROVAL if by_itself else family, reason)
        elif kind == "permission.rejected":  # 2.x gives the person's reason and nothing else
            self.refuse(call, Family.REFUSED_BY_USER, message)
        return call.outcome == Outcome.DENIED


def _error_text(error: Any) -> str:
    return (error if isinstance(error, str) else text(error["message"])).removeprefix("Error: ")


def _without_notes(output: str, code: int) -> str:
    """Return what the command itself printed."""
    printed = output.removesuffix(f"Exited with code {code}").rstrip("\n")
    return "" if printed == "(no output)" else printed

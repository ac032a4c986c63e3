"""What a Claude Code call asked for."""

from __future__ import annotations

from typing import Any

from lib.jsonl import Record
from pixel_retro.transcripts.hosts.claude_prompts import Prompts
from pixel_retro.transcripts.hosts.claude_results import Results
from pixel_retro.transcripts.hosts.fields import change, first_text, place, whole
from pixel_retro.transcripts.hosts.reader import Reader
from pixel_retro.transcripts.vocabulary import Action

ACTIONS = {
    "Bash": Action.SHELL, "PowerShell": Action.SHELL, "Read": Action.READ, "Grep": Action.SEARCH,
    "Glob": Action.SEARCH, "Edit": Action.EDIT, "MultiEdit": Action.EDIT, "Write": Action.EDIT,
    "NotebookEdit": Action.EDIT, "Agent": Action.AGENT, "Task": Action.AGENT, "AskUserQuestion": Action.WAIT,
    "ExitPlanMode": Action.WAIT, "TaskOutput": Action.WAIT, "Skill": Action.SKILL,
}  # fmt: skip
_DEFAULT_TIMEOUT_MS = 120_000
# Looking a member up in its enum takes ten times as long, and these are asked for at every call.
_SHELL, _READ, _SEARCH, _OTHER = Action.SHELL, Action.READ, Action.SEARCH, Action.OTHER


class ToolUses:
    def __init__(self, reader: Reader, prompts: Prompts, results: Results) -> None:
        self.reader, self.prompts, self.results = reader, prompts, results
        self.unconfirmed: set[str] = set()  # calls that began before their message was written

    def started(self, record: Record) -> None:
        call_id = record["toolUseId"]
        self.results.started[call_id] = self.reader.time
        if call_id not in self.reader.calls:
            self._add(call_id, record["name"], record.get("input"), said=False)
            self.unconfirmed.add(call_id)

    def finish(self) -> None:
        for call_id in sorted(self.unconfirmed):
            self.reader.say_call(self.reader.calls[call_id])

    def take(self, record: Record, block: Record) -> None:
        reader, transcript = self.reader, self.reader.transcript
        if "requestSessionId" in record or "forkedFrom" in record:
            origin = first_text(record.get("forkedFrom"), "sessionId") or first_text(record, "requestSessionId")
            if origin and origin != record.get("sessionId") and not transcript.subagent:
                transcript.forked_from, transcript.copied_until = origin, reader.turn + 1
        early = reader.calls.get(block["id"])
        if early is None:
            self._add(block["id"], block["name"], block.get("input"))
            if block["name"] == "Bash":
                self.results.version = first_text(record, "version")
        elif early.id in self.unconfirmed:  # it began before its message was written
            early.turn, early.key = reader.turn, reader.key_of(early.id)
            self.unconfirmed.remove(early.id)
            reader.say_call(early)

    def _add(self, call_id: str, tool: str, arguments: Any, said: bool = True) -> None:
        action = ACTIONS.get(tool, _OTHER)
        if not isinstance(arguments, dict):
            arguments = {}
        if action is _SHELL:
            call = self.reader.add_call(call_id, tool, action, first_text(arguments, "command"), said=said)
            call.escalated = bool(arguments.get("dangerouslyDisableSandbox"))
            call.background = bool(arguments.get("run_in_background"))
            self.results.time_limits[call_id] = (whole(arguments.get("timeout")) or _DEFAULT_TIMEOUT_MS) / 1000
            return
        target = first_text(arguments, "pattern", "file_path", "notebook_path", "url", "query", "symbol")
        if tool == "Skill":
            target = self.prompts.skill = first_text(arguments, "skill", "command").lstrip("/")
        call = self.reader.add_call(call_id, tool, action, target=target, said=said)
        if action is _READ:
            call.width, call.where = whole(arguments.get("limit")), place(arguments, "offset", "pages")
        elif action is _SEARCH:
            call.where = place(arguments, "path", "glob", "type", "offset")
        elif tool == "Edit":
            call.change = change(first_text(arguments, "old_string"), first_text(arguments, "new_string"))
        elif action == Action.AGENT:
            call.subagent_type = first_text(arguments, "subagent_type")

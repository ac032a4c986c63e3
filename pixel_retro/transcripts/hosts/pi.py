"""pi's session files, formats 1 to 3."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

from lib.jsonl import Record
from lib.shell import base_name
from pixel_retro.transcripts.calls import outcome
from pixel_retro.transcripts.hosts.reader import Reader, content_text, first_text, text, whole
from pixel_retro.transcripts.vocabulary import Action, Family, MarkKind, Outcome

ACTIONS = {
    "bash": Action.SHELL,
    "read": Action.READ,
    "edit": Action.EDIT,
    "write": Action.EDIT,
    "grep": Action.SEARCH,
    "find": Action.SEARCH,
}
BOOKKEEPING = frozenset(
    {"model_change", "thinking_level_change", "branch_summary", "custom", "custom_message", "label", "session_info"}
)
_RESULT_HEAD = re.compile(
    rb'\{"type":"message",(?:"id":"\w+","parentId":"\w+",)?"timestamp":"([\d:.TZ-]{24})","message":\{"role":"toolResult",'
    rb'"toolCallId":"([\w|-]+)","toolName":"\w+","content":\[\{"type":"text","text":"'
)
_SUCCESS_TAIL = re.compile(rb',"isError":false,"timestamp":\d+\}\}\n')


class PiReader(Reader):
    agent = "pi"

    @staticmethod
    def folders(home: str, environ: Mapping[str, str]) -> list[str]:
        roots = [os.path.join(home, ".pi", "agent"), *filter(None, [environ.get("PI_CODING_AGENT_DIR")])]
        moved = filter(None, [environ.get("PI_CODING_AGENT_SESSION_DIR")])
        return [*(os.path.join(root, "sessions") for root in roots), *moved]

    @staticmethod
    def file_id(name: str) -> str:
        return name[:-6].rpartition("Z_")[2] if name.endswith(".jsonl") else ""

    def skim(self, line: bytes) -> bool:
        """Take a plain success undecoded. Only the client's exact spelling matches; any other is decoded."""
        head = _RESULT_HEAD.match(line)
        call = self.calls.get(head[2].decode()) if head else None
        if head is None or call is None or "pixel" in call.tool or not _SUCCESS_TAIL.search(line, len(line) - 50):
            return False
        if line.find(b'{"type":"message"', 1) > 0:  # another record, glued to a cut one
            return False
        if outcome.may_say_more(call.command, line, head.end()) or not self.try_stamp(head[1].decode()):
            return False
        self.end_call(call)
        call.outcome = Outcome.OK
        return True

    def handle(self, record: Record) -> None:
        kind = record.get("type")
        if kind in BOOKKEEPING:
            return
        self.stamp(record.get("timestamp"))
        transcript = self.transcript
        if kind == "message":
            if transcript.forked_from and self.time < transcript.created:
                transcript.copied_until = self.turn
            self._message(record["message"])
        elif kind == "session":
            transcript.cwd = self.cwd = text(record.get("cwd") or "")
            transcript.session = text(record.get("id") or transcript.session)
            transcript.forked_from = self.file_id(base_name(first_text(record, "parentSession", "branchedFrom")))
            transcript.created = self.time
        elif kind == "compaction":
            self.mark(MarkKind.COMPACTION)
        else:
            transcript.unknown_records += 1

    def _message(self, message: Record) -> None:
        role = message["role"]
        if role == "toolResult":
            self._result(message)
        elif role == "assistant":
            self._assistant(message)
        elif role == "user":
            typed = content_text(message["content"]).strip()
            if skill := re.match(r'<skill name="([^"]{1,100})"', typed):
                typed = f"/skill:{skill[1]} {typed.rpartition('</skill>')[2].strip()}".strip()
            self.add_human(typed or "[image]", f"{self.time}:{typed[:80]}")
        elif role == "bashExecution":
            self.mark(MarkKind.COMMAND)
        else:
            self.transcript.unknown_records += 1

    def _assistant(self, message: Record) -> None:
        content = message["content"]
        if self.sink:
            self.say("assistant", content_text(content))
        blocks = [] if isinstance(content, str) else [block for block in content if block["type"] == "toolCall"]
        for block in blocks:
            self._call(block["id"], block["name"], block.get("arguments"), alone=len(blocks) == 1)
        ending = message.get("stopReason")
        if ending == "aborted":
            self.mark(MarkKind.INTERRUPT)
        elif ending == "error":
            self.mark(MarkKind.API_ERROR, first_text(message, "errorMessage"))
        if self.thorough:
            self.mark(MarkKind.REPLY if ending == "toolUse" else MarkKind.TURN_END)

    def _call(self, call_id: str, tool: str, arguments: Any, alone: bool) -> None:
        action = ACTIONS.get(tool, Action.OTHER)
        command = first_text(arguments, "command") if action == Action.SHELL else ""
        call = self.add_call(call_id, tool, action, command, first_text(arguments, "pattern", "path"))
        call.exact = alone  # parallel calls are all answered when the slowest ends
        if action == Action.READ and isinstance(arguments, dict):
            call.width = whole(arguments.get("limit"))
        elif tool == "edit" and isinstance(arguments, dict):
            edits = arguments.get("edits")
            edit = edits[0] if isinstance(edits, list) and len(edits) == 1 else arguments
            call.change = hash(first_text(edit, "oldText")), hash(first_text(edit, "newText"))

    def _result(self, message: Record) -> None:
        output = content_text(message.get("content"))
        if self.sink:
            self.say("tool", output)
        call = self.answered_call(message["toolCallId"])
        if call is None:
            return
        self.end_call(call)
        body, _, ending = output.rstrip().rpartition("\n") if message.get("isError") else ("", "", "")
        code = re.fullmatch(r"Command exited with code (\d{1,4})", ending) if ending else None
        if code:
            outcome.settle(call, body.replace("(no output)", "", 1), True, int(code[1]))
        elif ending.startswith("Command timed out after"):
            self.time_out(call)
        elif ending in ("Command aborted", "Operation aborted"):
            self.interrupt(call)
        elif ending.startswith("Skipped due to queued user message"):
            outcome.stop(call, Outcome.INTERRUPTED, Family.SIBLING, "cancelled with another call")
        else:
            outcome.settle(call, output, bool(message.get("isError")))

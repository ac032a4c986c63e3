"""pi's session files, formats 1 to 3."""

from __future__ import annotations

import re

from lib.jsonl import Record
from lib.shell import base_name
from pixel_retro.transcripts.calls import outcome
from pixel_retro.transcripts.hosts import finding, waits
from pixel_retro.transcripts.hosts.conversation import unwrap_prompt, without_client_text
from pixel_retro.transcripts.hosts.fields import content_text, count, first_text, text
from pixel_retro.transcripts.hosts.reader import Reader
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
_SKILL = r'(?s)<skill name="([^"]{1,100})"(?: location="([^"]*)")?>(.*)</skill>(.*)'
_BLOCKED = r"(?i)(?:tool execution was |command )?blocked\b|[^\n]{0,100}\b(?:blocked (?:by|\()|is protected$)"


class PiReader(Reader):
    actions = ACTIONS
    reads_skills = True

    def handle(self, record: Record) -> None:
        kind = record.get("type")
        if kind == "custom_message":
            self.note_context(content_text(record.get("content")))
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
            transcript.forked_from = finding.pi_id(base_name(first_text(record, "parentSession", "branchedFrom")))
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
            self._prompt(content_text(message["content"]).strip())
        elif role == "bashExecution":
            self.mark(MarkKind.COMMAND)
        else:
            self.transcript.unknown_records += 1

    def _prompt(self, said: str) -> None:
        typed = unwrap_prompt(said)
        if skill := re.match(_SKILL, typed):
            self.add_skill(skill[2] or f"/skill:{skill[1]}", skill[3], skill[1])
            typed = f"/skill:{skill[1]} {skill[4].strip()}".strip()
        if words := without_client_text(typed) if said else "[image]":
            self.add_human(words, f"{self.time}:{words[:80]}", wrapped=said)
        else:
            self.say("injected", said)

    def _assistant(self, message: Record) -> None:
        content = message["content"]
        self.add_reply(content_text(content))
        blocks = [] if isinstance(content, str) else [block for block in content if block["type"] == "toolCall"]
        for block in blocks:  # parallel calls are all answered when the slowest ends
            self.issue(block["id"], block["name"], block.get("arguments")).exact = len(blocks) == 1
        if usage := message.get("usage"):
            fresh = count(usage, "input") + count(usage, "cacheWrite") + count(usage, "output")
            self.add_usage(f"{self.time}:{fresh}", fresh, count(usage, "cacheRead"))
        ending = message.get("stopReason")
        if ending == "aborted":
            self.mark(MarkKind.INTERRUPT)
        elif ending == "error":
            self.mark(MarkKind.API_ERROR, first_text(message, "errorMessage"))
        self.mark(MarkKind.REPLY if ending == "toolUse" else MarkKind.TURN_END)

    def _result(self, message: Record) -> None:
        output = content_text(message.get("content"))
        self.say("tool", output)
        call = self.answered_call(message["toolCallId"])
        if call is None:
            return
        held = self.held(call)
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
        elif ending == "Blocked by user":
            outcome.stop(call, Outcome.DENIED, Family.REFUSED_BY_USER, "refused by the user")
            waits.never_ran(call, held, by_person=True)
        elif ending and not body and re.match(_BLOCKED, ending):  # an extension gives its own reason
            self.block(call, ending)
            waits.never_ran(call, held, by_person=False)
        else:
            outcome.settle(call, output, bool(message.get("isError")))
            self.note_read(call, output)

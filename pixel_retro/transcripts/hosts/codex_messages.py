"""The messages of a Codex rollout: a person's words, the instructions given, and reports of subagents."""

from __future__ import annotations

import re
from html import unescape

from lib.jsonl import Record
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.events import Call, HookRun, LogFile, Offer, TextSink
from pixel_retro.transcripts.forks import digest
from pixel_retro.transcripts.hosts import prompts, told
from pixel_retro.transcripts.hosts.fields import content_text, first_text, text
from pixel_retro.transcripts.hosts.reader import Phase, Reader
from pixel_retro.transcripts.vocabulary import MarkKind

_INJECTED = (
    "<environment_context>", "# AGENTS.md instructions", "<user_instructions>", "<skill>", "<user_shell_command>",
    "<turn_aborted>", "<subagent_notification>", "<user_action>", "<heartbeat>",
)  # fmt: skip
_INSTRUCTIONS = r"(?s)(?:# AGENTS\.md instructions(?: for ([^\n]*))?\s*<INSTRUCTIONS>|<user_instructions>)(.*)</\w+>"
_SKILL = r"(?s)<skill>.{0,300}?<path>([^<]*)</path>(.*)</skill>"
_SENT_BACK = r"(?s)<hook_prompt\b[^>]*>(.*)</hook_prompt>"
_AUTOMATION = r"Automation: [^\n]*\nAutomation ID: "
_CHILD_ENDINGS = {"completed": "completed", "errored": "failed", "interrupted": "cancelled"}


class MessageReader(Reader):
    def __init__(self, file: LogFile, thorough: bool = False, sink: TextSink | None = None) -> None:
        super().__init__(file, thorough, sink)
        self.replaying = False
        self.imported = False
        self.questions: dict[str, str] = {}  # the headings of the last round, by id
        self.last_prompt = ""  # a digest of its start

    def _prompt(self, said: str) -> None:
        typed = prompts.unwrap_prompt(said)
        self.last_prompt = digest(typed[:200]).hex()
        words = "" if typed.startswith(_INJECTED) else prompts.without_client_text(typed)
        if self._is_anothers() or (typed and not words):
            self.say("injected", said)
            return
        if not self.transcript.humans and re.match(_AUTOMATION, words):
            self.transcript.scripted = self.app_may_drive = True
        self.add_human(words or ("[attachment]" if said.strip() else "[image]"), wrapped=said)

    def _is_anothers(self) -> bool:
        return self.replaying or self.imported or self.transcript.subagent

    def _own_mark(self, kind: MarkKind, detail: str = "") -> None:
        if self.replaying or self.imported:
            self.follow_turn(kind)
        else:
            self.mark(kind, detail)

    def _message(self, message: Record) -> None:
        if message.get("role") == "assistant":
            self.add_reply(content_text(message["content"]))
            if message.get("phase") == "commentary":
                self.phase = Phase.WORKING
            self._own_mark(MarkKind.TURN_END if message.get("phase") == "final_answer" else MarkKind.REPLY)
        elif isinstance(message.get("content"), list):
            for said in (first_text(part, "text") for part in message["content"]):
                if message.get("role") == "developer":
                    self._developer(said)
                elif instructions := re.match(_INSTRUCTIONS, said):
                    self.add_told(repos.joined(instructions[1] or self.cwd, "AGENTS.md"), instructions[2])
                    self._listed_skills(said)  # older clients append them here
                elif skill := re.match(_SKILL, said):
                    self.add_skill(skill[1], skill[2])
                elif hook := re.match(_SENT_BACK, said):
                    reason = unescape(hook[1]).strip()[:2000]
                    self.transcript.hooks.append(HookRun(self.turn, self.time, "Stop", "", None, reason, blocked=True))

    def _developer(self, said: str) -> None:
        self.note_context(said)
        self._listed_skills(said)
        if memory := said.partition("MEMORY_SUMMARY BEGINS")[2].partition("MEMORY_SUMMARY ENDS")[0]:
            path = re.search(r"(?m)^- (.{1,300}memory_summary\.md)", said)
            self.add_told(path[1] if path else "memories/memory_summary.md", memory.strip("= \n"))

    def _listed_skills(self, said: str) -> None:
        if listing := said.partition("\n### Available skills\n")[2].partition("\n#")[0]:
            self.add_offered(Offer.SKILL, re.findall(told.LISTED, listing))

    def _asked(self, questions: object) -> None:
        asked = questions if isinstance(questions, list) else []
        self.questions = {first_text(one, "id"): first_text(one, "header", "question") for one in asked}

    def _waited_for(self, call: Call, output: object) -> None:
        """Take a person's answers to the agent's questions, or how its subagents ended."""
        found = output.get("answers") or output.get("status") if isinstance(output, dict) else None
        entries = (
            [(key, entry) for key, entry in found.items() if isinstance(entry, dict)] if isinstance(found, dict) else []
        )
        if call.tool == "request_user_input":
            answers = [
                (self.questions.get(key) or key, text(answer).removeprefix("user_note: "))
                for key, entry in entries
                for answer in entry["answers"]
            ]
            self.add_answers([] if self._is_anothers() else answers)
        else:
            for child, entry in entries:
                self._child_ended(child, next(iter(entry), ""))

    def _child_ended(self, child: str, how: str) -> None:
        if how in _CHILD_ENDINGS:
            self._own_mark(MarkKind.CHILD_ENDED, f"{child} {_CHILD_ENDINGS[how]}")

"""Codex rollouts, 0.47 to 0.177. docs/formats.md gives the rules."""

from __future__ import annotations

import json
import re
from html import unescape

from lib.jsonl import Record
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.events import Approval, Call, HookRun, LogFile, Offer, TextSink
from pixel_retro.transcripts.forks import digest
from pixel_retro.transcripts.hosts.codex.calls import ACTIONS, CallTracker
from pixel_retro.transcripts.hosts.codex.output import load
from pixel_retro.transcripts.hosts.conversation import Phase, unwrap_prompt, without_client_text
from pixel_retro.transcripts.hosts.fields import content_text, count, first_text, text
from pixel_retro.transcripts.hosts.reader import LISTED_SKILL, Reader
from pixel_retro.transcripts.vocabulary import Action, MarkKind

_INJECTED = (
    "<environment_context>", "# AGENTS.md instructions", "<user_instructions>", "<skill>", "<user_shell_command>",
    "<turn_aborted>", "<subagent_notification>", "<user_action>", "<heartbeat>",
)  # fmt: skip
_INSTRUCTIONS = r"(?s)(?:# AGENTS\.md instructions(?: for ([^\n]*))?\s*<INSTRUCTIONS>|<user_instructions>)(.*)</\w+>"
_SKILL = r"(?s)<skill>.{0,300}?<path>([^<]*)</path>(.*)</skill>"
_SENT_BACK = r"(?s)<hook_prompt\b[^>]*>(.*)</hook_prompt>"
_AUTOMATION = r"Automation: [^\n]*\nAutomation ID: "
_CHILD_ENDINGS = {"completed": "completed", "errored": "failed", "interrupted": "cancelled"}
BOOKKEEPING = frozenset({"world_state", "token_usage_record", "inter_agent_communication_metadata"})
_QUIET_ITEMS = frozenset({"reasoning", "additional_tools", "agent_message", "web_search_call", "ghost_snapshot"})
_IMPORTED_TURN = "external-import-turn-"  # history taken over from another agent, whose own transcript has it
_REPLAY_GAP_SECONDS = 0.025  # copied history is written in one burst, faster than any model or person
_UNIQUE_ID_CHARS = 16


class CodexReader(Reader):
    actions = ACTIONS
    reads_skills = True

    def __init__(self, file: LogFile, sink: TextSink | None = None) -> None:
        super().__init__(file, sink)
        self.tracker = CallTracker(self)
        self.transcript.may_copy = False
        self.has_header = False
        self.total_usage: object = None
        self.replaying = False
        self.imported = False
        self.reviewer = "user"  # of approvals, as the last developer message on permissions names it
        self.questions: dict[str, str] = {}  # the headings of the last round, by id
        self.last_prompt = ""  # a digest of its start

    @staticmethod
    def bare_output(result: str) -> str:
        return re.sub(r'(?s)^.{0,300}(?:\nOutput:\n|"output":")', "", result)

    def handle(self, record: Record) -> None:
        kind = record.get("type")
        if kind in BOOKKEEPING:
            return
        before = self.time
        self.stamp(record.get("timestamp"))
        if self.replaying:
            self.replaying = self.time - before <= _REPLAY_GAP_SECONDS
            if self.replaying:
                self.transcript.copied_until = self.turn
        if kind == "response_item":
            self._item(record["payload"])
        elif kind == "event_msg":
            self._event(record["payload"])
        elif kind == "turn_context":
            self._context(record["payload"])
        elif kind == "session_meta":
            self._header(record["payload"])
        elif kind == "compacted":
            self._own_mark(MarkKind.COMPACTION)
        else:
            self.transcript.unknown_records += 1

    def key_of(self, event_id: str) -> str:
        """Copies are stamped anew, so the id stands alone; one too short to be unique is scoped to its family."""
        transcript = self.transcript
        return (
            event_id
            if len(event_id) >= _UNIQUE_ID_CHARS
            else f"{event_id}@{transcript.forked_from or transcript.session}"
        )

    def finish(self) -> None:
        transcript = self.transcript
        if self.tracker.never_ran:
            transcript.calls = [call for call in transcript.calls if id(call) not in self.tracker.never_ran]
        for call in transcript.calls if transcript.copied_until else ():
            if call.turn <= transcript.copied_until:
                call.seconds, call.ended, call.waited, call.approval = None, None, 0.0, Approval.NONE
        del self.tracker  # it refers back to this reader, and the cycle would keep every call alive

    def _header(self, meta: Record) -> None:
        transcript = self.transcript
        if self.has_header:  # a parent's header, copied with its history, or a repeat of this one
            if meta.get("id") != transcript.session and not transcript.may_copy:
                transcript.forked_from, transcript.may_copy, self.replaying = first_text(meta, "id"), True, True
            return
        self.has_header = True
        transcript.session = text(meta.get("id") or transcript.session)
        transcript.created = self.time
        transcript.cwd = self.cwd = text(meta.get("cwd") or "")
        transcript.remote = repos.normalise_remote(first_text(meta.get("git"), "repository_url"))
        transcript.branch = first_text(meta.get("git"), "branch")
        transcript.forked_from = first_text(meta, "forked_from_id")
        source = meta.get("source")
        originator = first_text(meta, "originator")
        transcript.scripted = (
            source in ("exec", "mcp") or originator == "Claude Code" or meta.get("thread_source") == "automation"
        )
        self.app_may_drive = originator.startswith("codex_sdk")
        if isinstance(source, dict) and "subagent" in source:
            spawn = source["subagent"].get("thread_spawn") if isinstance(source["subagent"], dict) else None
            parent = first_text(spawn, "parent_thread_id") or first_text(meta, "parent_thread_id", "session_id")
            transcript.subagent, transcript.parent = True, "" if parent == transcript.session else parent
        transcript.may_copy = bool(transcript.forked_from or transcript.parent)
        self.replaying = bool(transcript.forked_from) and not meta.get("history_base")

    def _context(self, context: Record) -> None:
        self.cwd = text(context.get("cwd") or self.cwd)
        policy = first_text(context.get("sandbox_policy"), "type", "mode")
        profile = first_text(context.get("permission_profile"), "type")
        self.tracker.sandbox = policy
        self.tracker.sandboxed = policy in ("workspace-write", "read-only") if policy else profile == "managed"
        reviewer = first_text(context, "approvals_reviewer") or self.reviewer
        self.tracker.asks_a_person = context.get("approval_policy") != "never" and reviewer == "user"

    def _item(self, item: Record) -> None:
        kind = item["type"]
        if kind == "function_call":
            arguments = load(item["arguments"]) if isinstance(item["arguments"], str) else item["arguments"]
            namespace = item.get("namespace") or ""
            tool = f"{namespace.rstrip('_')}__{item['name']}" if namespace.startswith("mcp__") else item["name"]
            self.tracker.issue(item["call_id"], tool, arguments if isinstance(arguments, dict) else {})
            if tool == "request_user_input" and isinstance(arguments, dict):
                self._asked(arguments.get("questions"))
        elif kind == "custom_tool_call":
            self.tracker.issue(item["call_id"], item["name"], {"input": text(item["input"])})
        elif kind == "local_shell_call":
            self.tracker.issue(item["call_id"], "local_shell", item["action"])
        elif kind in ("function_call_output", "custom_tool_call_output"):
            output = item["output"]
            if isinstance(output, list):
                parts = [text(part.get("text", "")) for part in output]
            else:
                parts = [json.dumps(output) if isinstance(output, dict) else text(output)]
            if self.sink:
                self.say("tool", "\n".join(parts))
            self.tracker.answer(item["call_id"], parts)
            call = self.calls.get(item["call_id"])
            if call and call.action == Action.WAIT:
                self._waited_for(call, load("".join(parts)))
        elif kind == "message":
            self._message(item)
        elif kind not in _QUIET_ITEMS:
            self.transcript.unknown_records += 1

    def _token_count(self, info: Record) -> None:
        total, last = info.get("total_token_usage"), info.get("last_token_usage")
        repeated, self.total_usage = total is not None and total == self.total_usage, total
        if repeated:  # 0.47 writes a call after the count that paid for it, and then repeats that count
            self.charge_calls(len(self.transcript.usage) - 1 if self.transcript.usage else None)
        elif last and not self.imported:
            # A count has no id. A fork's copy of it has the same running total, after the same prompt and call.
            calls, cached = self.transcript.calls, count(last, "cached_input_tokens")
            key = f"{_spent(total)} {self.last_prompt} {calls[-1].id if calls else ''}" if total else ""
            self.add_usage(key, max(count(last, "input_tokens") - cached, 0) + count(last, "output_tokens"), cached)

    def _event(self, event: Record) -> None:
        kind = event["type"]
        if kind == "item_completed":
            event = event["item"]
            kind = event["type"]
        if kind == "token_count":
            if event.get("info"):
                self._token_count(event["info"])
        elif kind in ("CommandExecution", "exec_command_end"):
            if event.get("source") == "user_shell":
                self._own_mark(MarkKind.COMMAND)
            else:
                self.tracker.command_ended(event)
        elif kind in ("FileChange", "patch_apply_end"):
            self.tracker.patch_ended(event)
        elif kind in ("user_message", "UserMessage"):
            self._prompt(text(event["message"]) if kind == "user_message" else content_text(event["content"]))
        elif kind == "turn_aborted":
            if event.get("reason", "interrupted") == "interrupted":
                self._own_mark(MarkKind.INTERRUPT)
        elif kind in ("task_started", "task_complete"):
            self.imported = first_text(event, "turn_id").startswith(_IMPORTED_TURN)
            self._own_mark(MarkKind.TURN_START if kind == "task_started" else MarkKind.TURN_END)
        elif kind == "error":
            self._own_mark(MarkKind.API_ERROR, first_text(event, "message"))
        elif kind in ("sub_agent_activity", "SubAgentActivity"):
            if call := self.calls.get(first_text(event, "event_id", "id")):
                call.child = first_text(event, "agent_thread_id")
            self._child_ended(first_text(event, "agent_thread_id"), first_text(event, "kind"))

    def _prompt(self, said: str) -> None:
        typed = unwrap_prompt(said)
        self.last_prompt = digest(typed[:200]).hex()
        words = "" if typed.startswith(_INJECTED) else without_client_text(typed)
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
        if said.startswith("<permissions instructions>"):
            named = re.search(r"`approvals_reviewer` is `(\w+)`", said)
            self.reviewer = named[1] if named else "user"
            self.tracker.asks_a_person &= self.reviewer == "user"
        self.note_context(said)
        self._listed_skills(said)
        if memory := said.partition("MEMORY_SUMMARY BEGINS")[2].partition("MEMORY_SUMMARY ENDS")[0]:
            path = re.search(r"(?m)^- (.{1,300}memory_summary\.md)", said)
            self.add_told(path[1] if path else "memories/memory_summary.md", memory.strip("= \n"))

    def _listed_skills(self, said: str) -> None:
        if listing := said.partition("\n### Available skills\n")[2].partition("\n#")[0]:
            self.add_offered(Offer.SKILL, re.findall(LISTED_SKILL, listing))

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


def _spent(total: Record) -> str:
    return f"{count(total, 'input_tokens')}+{count(total, 'output_tokens')}"

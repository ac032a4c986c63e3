"""Claude Code's transcripts, 1.0 to 2.1. docs/formats.md gives the rules."""

from __future__ import annotations

import os
import re

from lib.jsonl import Record
from lib.window import parse_stamp
from pixel_retro.transcripts.events import LogFile, Offer, TextSink
from pixel_retro.transcripts.hosts.claude.calls import ACTIONS, Results, ToolUses
from pixel_retro.transcripts.hosts.claude.prompts import (
    Prompts,
    take_hook_attachment,
    take_hook_feedback,
    take_stop_summary,
)
from pixel_retro.transcripts.hosts.conversation import Phase, unwrap_prompt
from pixel_retro.transcripts.hosts.fields import content_text, count, first_text, text, whole
from pixel_retro.transcripts.hosts.reader import LISTED_SKILL, Reader
from pixel_retro.transcripts.vocabulary import Action, MarkKind, Outcome

_BOOKKEEPING = frozenset(
    """summary api-request api-request-blob api-request-shape api-request-route last-prompt ai-title
    custom-title agent-name mode atis-latch tools-used cost-state declined-call file-history-snapshot
    file-history-delta worktree-state relocated tag""".split()
)
_SYSTEM_MARKS = {"compact_boundary": MarkKind.COMPACTION, "turn_duration": MarkKind.TURN_END}
_SCRIPTS = ("sdk-cli", "mcp", "claude-code-github-action")  # entry points; the other SDKs also serve apps for people
_APART = ("advisor_message", "compaction")  # steps of a request that its totals leave out
_RETRIEVAL = "<retrieval_status>"


class ClaudeReader(Reader):
    actions = ACTIONS
    context_sign = b'"tool_use"'  # what is typed beside a result is the person's only if its call is known

    def __init__(self, file: LogFile, sink: TextSink | None = None) -> None:
        super().__init__(file, sink)
        self.transcript.session = os.path.basename(file.path)[:-6]
        self.transcript.subagent = self.transcript.session.startswith("agent-")
        self.prompts = Prompts(self)
        self.results = Results(self)
        self.uses = ToolUses(self, self.prompts, self.results)

    def handle(self, record: Record) -> None:
        kind = record.get("type")
        if kind in _BOOKKEEPING:
            return
        if kind == "progress":
            self._progress(record)
            return
        self.stamp(record.get("timestamp"))
        if kind == "assistant":
            self._place(record)
            self._assistant(record)
        elif kind == "user":
            self._place(record)
            self._user(record)
        elif kind == "attachment":
            self._attachment(record, record["attachment"])
        elif kind == "call-started":
            self.uses.started(record)
        elif kind == "system":
            if record.get("subtype") == "stop_hook_summary":
                take_stop_summary(self, record)
            elif name := _SYSTEM_MARKS.get(record.get("subtype", "")):
                self.mark(name)
        elif kind == "permission-mode":
            self.results.set_mode(first_text(record, "permissionMode"))
        elif kind == "pr-link":
            self.mark(MarkKind.PULL_REQUEST, record["prUrl"])
        elif kind == "queue-operation":
            if record.get("operation") == "enqueue":
                self._enqueued(content_text(record.get("content")))
            elif record.get("operation") == "popAll":
                self.prompts.withdraw(content_text(record.get("content")))
        else:
            self.transcript.unknown_records += 1

    def finish(self) -> None:
        self.uses.finish()
        self.results.finish()
        self.prompts.finish()
        if self.prompts.warmup:
            self.transcript.calls.clear()
            self.transcript.marks.clear()
        del self.prompts, self.results, self.uses  # they refer back, and the cycle would keep every call alive

    def _place(self, record: Record) -> None:
        transcript = self.transcript
        if record.get("cwd") != self.cwd:
            self.cwd = text(record.get("cwd") or self.cwd)
        if not transcript.cwd:
            transcript.cwd, transcript.branch = self.cwd, first_text(record, "gitBranch")
            entrypoint = first_text(record, "entrypoint")
            transcript.scripted = entrypoint in _SCRIPTS or entrypoint.startswith("sdk")
            self.app_may_drive = entrypoint not in _SCRIPTS
        if transcript.subagent and not transcript.parent:
            transcript.parent = text(record.get("sessionId") or "")

    def _progress(self, record: Record) -> None:
        data = record.get("data")
        if first_text(data, "type") in ("bash_progress", "powershell_progress"):
            started = parse_stamp(record["timestamp"]) - (whole(record["data"].get("elapsedTimeSeconds")) or 0)
            self.results.progress(first_text(record, "parentToolUseID"), started)

    def _enqueued(self, said: str) -> None:
        if said.startswith("<task-notification>"):
            self.results.notified(said)
        else:
            self.prompts.enqueue(said)

    def _assistant(self, record: Record) -> None:
        message = record["message"]
        content = message["content"]
        is_filler = message.get("model") == "<synthetic>" and not record.get("isApiErrorMessage")
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if block["type"] == "tool_use":
                self.uses.take(record, block)
            elif block["type"] == "text" and is_filler:
                self.say("injected", text(block["text"]))
            elif block["type"] == "text":
                self.add_reply(text(block["text"]))
        if record.get("isApiErrorMessage"):
            self.mark(MarkKind.API_ERROR, content_text(content))
        if message.get("model") == "<synthetic>":  # the client wrote it, in place of an answer
            self.phase = Phase.CUT_SHORT
            return
        if usage := message.get("usage"):
            tokens = cached = 0
            for part in (usage, *(step for step in usage.get("iterations") or () if step.get("type") in _APART)):
                tokens += count(part, "input_tokens") + count(part, "cache_creation_input_tokens")
                tokens += count(part, "output_tokens")
                cached += count(part, "cache_read_input_tokens")
            self.add_usage(text(message.get("id") or ""), tokens, cached)
        self.mark(MarkKind.TURN_END if message.get("stop_reason") == "end_turn" else MarkKind.REPLY)

    def _user(self, record: Record) -> None:
        content = record["message"]["content"]
        if "permissionMode" in record:
            self.results.set_mode(first_text(record, "permissionMode"))
        results = [] if isinstance(content, str) else [block for block in content if block["type"] == "tool_result"]
        comment = content_text(content) if results and len(content) > len(results) else ""
        for block in results:
            self._result(record, block, comment if block is results[-1] else "")
        if not results:
            self._prompt(record, content_text(content), has_image=not isinstance(content, str) and bool(content))

    def _prompt(self, record: Record, said: str, has_image: bool = False, mid_turn: bool = False) -> None:
        if "<task-notification>" in said and (notice := unwrap_prompt(said)).startswith("<task-notification>"):
            self.mark(MarkKind.NOTIFICATION, self.results.notified(notice))
            self.say("injected", said)
        else:
            if " hook feedback:" in said[:60]:
                take_hook_feedback(self, said)
            self.prompts.take(record, said, has_image, mid_turn)

    def _attachment(self, record: Record, attachment: Record) -> None:
        kind = first_text(attachment, "type")
        if kind == "queued_command" and attachment.get("commandMode") != "bash":
            self._prompt({**record, **attachment}, content_text(attachment["prompt"]), mid_turn=True)
        elif kind == "nested_memory":
            self.add_told(first_text(attachment, "path"), first_text(attachment.get("content"), "content"))
        elif kind.startswith(("hook_", "async_hook_")):
            take_hook_attachment(self, attachment)
        elif kind == "skill_listing":
            listed = attachment.get("names") or re.findall(LISTED_SKILL, first_text(attachment, "content"))
            self.add_offered(Offer.SKILL, listed)
        elif kind == "agent_listing_delta":
            self.add_offered(Offer.SUBAGENT, attachment.get("addedTypes") or ())
        elif kind == "mcp_instructions_delta":
            servers = attachment.get("addedNames") or ()
            self.add_offered(Offer.MCP_SERVER, (re.sub(r"[^\w-]", "_", server) for server in servers))
        elif kind == "deferred_tools_delta":
            tools = attachment.get("addedNames") or ()
            self.add_offered(Offer.MCP_SERVER, (tool.split("__")[1] for tool in tools if tool.startswith("mcp__")))

    def _result(self, record: Record, block: Record, comment: str) -> None:
        output = content_text(block.get("content"))
        self.say("tool", output)
        call = self.answered_call(block["tool_use_id"])
        if call is None or call.outcome != Outcome.UNANSWERED:
            return
        if self.wanted and not (comment or block.get("is_error") or call.action == Action.WAIT):
            return  # a search needs no outcome, only what the person typed beside one
        if record.get("toolCallEnded") == "end_unknown":  # written at resume time for a call that never returned
            self.mark(MarkKind.CLOSURE, call.id)
            return
        if output.startswith(_RETRIEVAL):
            self.results.child_ended(output)
        self.results.take(call, record, bool(block.get("is_error")), output)
        if comment or call.faults or call.action == Action.WAIT:
            self.prompts.beside_result(record, call, output, comment)

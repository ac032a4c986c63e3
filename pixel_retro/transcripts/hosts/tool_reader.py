"""A reader for hosts whose tools take named arguments, and whose forks copy history with its old times."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, ClassVar

from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import outcome
from pixel_retro.transcripts.events import Call, Human, LogFile, TurnKind
from pixel_retro.transcripts.hosts import prompts, waits
from pixel_retro.transcripts.hosts.fields import change, first_text, patched_files, place, text, whole
from pixel_retro.transcripts.hosts.reader import Reader
from pixel_retro.transcripts.vocabulary import Action, Family, MarkKind, Outcome

_TARGETS = ("pattern", "filePath", "file_path", "absolute_path", "path", "dir_path", "url", "query", "symbol")
_OLD_AND_NEW = (("oldString", "old_string", "old_str"), ("newString", "new_string", "new_str"))
_REFUSALS = {
    Family.REFUSED_BY_USER: "refused by the user",
    Family.REFUSED_BY_RULE: "refused by a permission rule",
    Family.NEEDS_APPROVAL: "needs an approval that nobody could give",
}


class ToolReader(Reader):
    actions: ClassVar[Mapping[str, Action]]

    @staticmethod
    def twin_key(file: LogFile) -> str:
        return file.id

    def issue(self, call_id: str, tool: str, arguments: Any) -> Call:
        """Add a call, taking its command, target and folder from the arguments that these hosts use."""
        action = self.actions.get(tool, Action.OTHER)
        if action == Action.SHELL:
            session_cwd = self.cwd
            if folder := first_text(arguments, "workdir", "dir_path", "directory"):
                self.cwd = repos.joined(self.cwd, folder)
            try:
                return self.add_call(call_id, tool, action, first_text(arguments, "command"))
            finally:
                self.cwd = session_cwd
        if action == Action.SKILL:
            return self.add_call(call_id, tool, action, target=first_text(arguments, "skill", "name", "id"))
        patch = arguments if isinstance(arguments, str) else first_text(arguments, "patchText", "input", "patch")
        target, *others = patched_files(patch) or [first_text(arguments, *_TARGETS)]
        call = self.add_call(call_id, tool, action, target=target)
        call.other_targets = tuple(others)
        if action == Action.READ and isinstance(arguments, dict):
            call.width, call.where = _width(arguments), place(arguments, "offset", "start_line", "view_range")
        elif action == Action.SEARCH and isinstance(arguments, dict):
            call.where = place(arguments, "path", "paths", "dir_path", "glob", "include", "include_pattern")
        elif action == Action.AGENT and isinstance(arguments, dict):
            call.background = arguments.get("background") is True or arguments.get("mode") == "background"
            call.subagent_type = first_text(arguments, "subagent_type", "agent_type", "agent_name", "agent")
        elif action == Action.EDIT and (old := first_text(arguments, *_OLD_AND_NEW[0])):
            call.change = change(old, first_text(arguments, *_OLD_AND_NEW[1]))
        return call

    def end_unrecorded(self, call: Call) -> None:
        """End a call of a host whose approvals leave no mark."""
        held = self.held(call)
        self.end_call(call)
        waits.infer(call, held, edits_ask=False)  # here an edit may wait some seconds for a linter, or for a model

    def refuse(self, call: Call, family: Family, reason: str = "", asked: float | None = None) -> None:
        """End a call that never ran. `reason` is what the person typed, or what a hook answered."""
        self.end_call(call)
        by_person = family == Family.REFUSED_BY_USER
        waits.never_ran(call, max(self.time - (asked or call.time), 0.0), by_person)
        if family == Family.REFUSED_BY_HOOK:
            self.block(call, reason)
            return
        outcome.stop(call, Outcome.DENIED, family, _REFUSALS[family])
        if by_person and reason.strip():
            self.add_human(reason.strip(), f"{call.key}:reason", kind=TurnKind.REFUSAL)

    def answer(self, call: Call, arguments: Any, answers: Mapping[int, str]) -> None:
        """Take what the person answered, by the place of each question among the call's arguments."""
        asked = dict(enumerate(arguments.get("questions") or [arguments]))
        pairs = [(first_text(asked.get(index), "header", "question"), text(said)) for index, said in answers.items()]
        self.add_answers(pairs, f"{call.key}:answer")

    def prompt(self, stored: str, key: str, queued: bool = False) -> Human | None:
        """Take a prompt, unless it is a client's text or a slash command with no arguments."""
        if not queued:
            self.follow_turn(MarkKind.TURN_START)  # a refusal or a kill may have ended the turn before
        typed = prompts.without_client_text(prompts.unwrap_prompt(stored))
        command = re.match(r"/[\w:-]+(?:\s+|$)", typed) if typed.startswith("/") else None
        if command:
            self.mark(MarkKind.COMMAND)
        if typed[command.end() if command else 0 :]:
            return self.add_human(typed, key, queued, wrapped=stored)
        self.say("injected", stored)
        return None

    def note_copy(self) -> None:
        """Whatever is older than its session was copied into it by a fork."""
        if self.time < self.transcript.created:
            self.transcript.copied_until = self.turn


def _width(arguments: dict[str, Any]) -> int | None:
    """Return the number of lines asked for; None where there is no bound."""
    span = arguments.get("view_range")
    if not (isinstance(span, list) and len(span) == 2):
        span = arguments.get("start_line", 1), arguments.get("end_line")
    first, last = map(whole, span)
    return max(last - first + 1, 1) if first is not None and last else whole(arguments.get("limit"))

"""A reader for hosts whose tools take named arguments, and whose forks copy history with its old times."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any, ClassVar

from pixel_retro.transcripts.calls import outcome
from pixel_retro.transcripts.events import Call, LogFile
from pixel_retro.transcripts.hosts.reader import Reader, first_text, whole
from pixel_retro.transcripts.vocabulary import Action, Family, Outcome

_TARGETS = ("pattern", "filePath", "file_path", "absolute_path", "path", "dir_path", "url", "query", "symbol")
_OLD_AND_NEW = (("oldString", "old_string", "old_str"), ("newString", "new_string", "new_str"))
_REFUSALS = {
    Family.REFUSED_BY_USER: "refused by the user",
    Family.REFUSED_BY_RULE: "refused by a permission rule",
    Family.REFUSED_BY_HOOK: "blocked by a hook",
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
                self.cwd = folder if ":" in folder[:3] else os.path.normpath(os.path.join(self.cwd, folder))
            try:
                return self.add_call(call_id, tool, action, first_text(arguments, "command"))
            finally:
                self.cwd = session_cwd
        patch = arguments if isinstance(arguments, str) else first_text(arguments, "patchText", "input", "patch")
        patched = re.search(r"\*\*\* (?:Update|Add|Delete) File: (.{1,500})", patch) if patch else None
        call = self.add_call(call_id, tool, action, target=patched[1] if patched else first_text(arguments, *_TARGETS))
        if action == Action.READ and isinstance(arguments, dict):
            call.width = _width(arguments)
        elif action == Action.EDIT and (old := first_text(arguments, *_OLD_AND_NEW[0])):
            call.change = hash(old), hash(first_text(arguments, *_OLD_AND_NEW[1]))
        return call

    def refuse(self, call: Call, family: Family, reason: str = "") -> None:
        """End a call that never ran. `reason` is what the person typed, or what a hook answered."""
        line = _REFUSALS[family]
        if family == Family.REFUSED_BY_HOOK and reason:
            line += ": " + reason.strip().partition("\n")[0]
        outcome.stop(call, Outcome.DENIED, family, line)
        call.seconds, call.waited, call.exact = 0.0, 0.0, True
        if family == Family.REFUSED_BY_USER:
            call.waited = (call.ended or call.time) - call.time
            if reason.strip():
                self.add_human(reason.strip(), call.key + ":reason").correction = True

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

"""Find the transcript that a ref or a session id names. Any unique prefix is accepted."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lib import Refused, UsageError
from pixel_retro.transcripts import hosts
from pixel_retro.transcripts.events import LogFile
from pixel_retro.transcripts.scope import Scope


def parse_ref(ref: str) -> tuple[str, int | None]:
    """Split a ref into its `agent:id` and its turn.

    >>> parse_ref("claude:5e6585e2 #300"), parse_ref("5e65")
    (('claude:5e6585e2', 300), ('5e65', None))
    """
    match = re.fullmatch(r"\s*((?:[a-z]+:)?[^\s:#]+)\s*(?:#\s*([0-9]{1,12}))?\s*", ref)
    if not match:
        raise UsageError(f"bad ref {ref[:80]!r}: use `agent:id #turn`, in quotes")
    return match[1], int(match[2]) if match[2] else None


def parse_refs(typed: Sequence[str]) -> list[tuple[str, int | None]]:
    """Split arguments into refs, however a shell or a list has cut them.

    >>> parse_refs(["claude:5e65", "#3", "codex:01 #4, pi:aa #5"])
    [('claude:5e65', 3), ('codex:01', 4), ('pi:aa', 5)]
    """
    joined = re.sub(r"\s*#\s*", "#", " ".join(typed))
    return [parse_ref(ref) for ref in joined.replace(",", " ").split() or [""]]


def find_file(name: str, scope: Scope, files: Sequence[LogFile] | None = None) -> LogFile:
    """Return the one file whose id starts with `[agent:]id`."""
    agent, _, prefix = name.rpartition(":")
    prefix = prefix.removeprefix("agent-")
    unread: list[str] = []
    if files is None:
        files = hosts.find_files((place for place in scope.folders if agent in ("", place[0])), unread)
    found = [file for file in files if prefix and agent in ("", file.agent) and file.id.startswith(prefix)]
    found = [file for file in found if file.id == prefix] or found
    if not found:
        folders = ", ".join(
            folder for owner, folder in scope.folders if agent in ("", owner) or agent not in scope.agents
        )
        raise Refused(f"no session {name[:80]!r} in {folders}" + "".join(f"; {why}" for why in unread[:3]))
    names = sorted({f"{file.agent}:{file.short_id}" for file in found})
    if len(names) > 1:
        more = f" and {len(names) - 5} more" if len(names) > 5 else ""
        folders = ", ".join(
            folder for owner, folder in scope.folders if any(file.path.startswith(folder) for file in found)
        )
        raise Refused(f"{name[:80]!r} is ambiguous in {folders}: {', '.join(names[:5])}{more}; type more of the id")
    return max(found, key=lambda file: file.size)  # the same session in two homes: the longer has it all

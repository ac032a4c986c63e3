"""Where Copilot CLI keeps its logs. A subagent's events lie inside its parent's log."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from pixel_retro.transcripts.events import LogFile
from pixel_retro.transcripts.hosts import files

AGENT = "copilot"
_STARTED = b'"subagent.started"'


def logs_under(state: str, warnings: list[str]) -> list[LogFile]:
    """Return each log, and each subagent in one as a transcript of its own, at the path `LOG#ID`."""
    logs: list[LogFile] = []
    for entry in files.entries(state, warnings):
        inside = os.path.join(entry.path, "events.jsonl")
        if entry.name.endswith(".jsonl"):
            logs += files.log_file(AGENT, entry.path, entry.name.removesuffix(".jsonl"), warnings)
        elif os.path.lexists(inside):
            logs += files.log_file(AGENT, inside, entry.name, warnings)
    subagents: dict[str, LogFile] = {}
    # A fork repeats its origin's subagents, so the log that began first has them.
    with_subagents = [(_start(log), log, found) for log in logs if (found := list(_subagents(log)))]
    for _, log, found in sorted(with_subagents):
        for agent in found:
            short_id = agent if agent.startswith(("call_", "toolu_")) else ""
            subagents.setdefault(agent, log._replace(path=f"{log.path}#{agent}", id=agent, short_id=short_id))
    return [*logs, *subagents.values()]


def _start(log: LogFile) -> bytes:
    found = re.search(rb'"startTime":\s*"([^"]*)', files.opening(log.path, 4096))
    return found[1] if found else b""


def _subagents(log: LogFile) -> Iterator[str]:
    try:
        with open(log.path, "rb") as file:
            while lines := file.read(1 << 20) + file.readline(1 << 20):
                at = lines.find(_STARTED)
                while at >= 0:
                    line = lines[lines.rfind(b"\n", 0, at) + 1 : (lines.find(b"\n", at) + 1) or None]
                    named = re.search(rb'"agentId":\s*"([\w.-]+)"', line)
                    if named := named or re.search(rb'"toolCallId":\s*"([\w.-]+)"', line):
                        yield named[1].decode()
                    at = lines.find(_STARTED, at + 1)
    except OSError:
        return  # reported when the log is read for itself

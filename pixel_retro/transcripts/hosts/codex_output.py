"""The many texts in which Codex reports a tool's result."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

_HEADER = re.compile(
    r"(?:Chunk ID: \w+\n)?(?:Exit code: (-?\d{1,10})\n)?Wall time: (\d{1,9}(?:\.\d+)?) seconds\n"
    r"(?:Process exited with code (-?\d{1,10})\n|Process running with session ID (\d+)\n)?"
    r"(?:(?:Original token count|Total output lines): \d+\n)*(?:Output:\n?)?"
)
_TOOL_ERROR = re.compile(
    r"\w+ (?:verification )?failed\b|failed to parse function|unsupported (?:custom tool )?call|execution error"
    r"|invalid patch|collab \w+ failed|tool call (?:error|failed)"
)
_HOOK_BLOCK = r"(?:Command|Tool call) blocked by \w+ hook: ?"
_decoder = json.JSONDecoder(strict=False)


class Result(NamedTuple):
    """`state` is exited, running, aborted, sandbox, refused_by_user, _by_rule or _by_hook, tool_error or unknown."""

    state: str
    output: str
    code: int | None = None
    seconds: float | None = None
    process: str = ""


def parse_result(raw: str) -> Result:
    r"""Read a result by its header, never by text quoted in its body.

    >>> parse_result("Exit code: 2\nWall time: 0.5 seconds\nOutput:\nExit code: 0")
    Result(state='exited', output='Exit code: 0', code=2, seconds=0.5, process='')
    """
    header = _HEADER.match(raw, raw.find("\nChunk ID: ") + 1 if raw.startswith("Command: ") else 0)
    if header:
        output, seconds, code = raw[header.end() :], float(header[2]), header[1] or header[3]
        if code:
            return Result("exited", output, int(code), seconds)
        if header[4]:
            return Result("running", output, None, seconds, header[4])
        return Result("aborted" if output.startswith("aborted") else "unknown", output, None, seconds)
    if raw.startswith("{") and '"metadata"' in raw:
        return from_object(load(raw)) or Result("unknown", raw)
    if bare := re.match(r"Exit code: (-?\d{1,10})\n(?:Output:\n)?", raw):
        return Result("exited", raw[bare.end() :], int(bare[1]))
    return _without_header(raw)


def _without_header(raw: str) -> Result:
    if raw.startswith("aborted"):
        return Result("aborted", raw)
    if raw.startswith("failed in sandbox"):
        return Result("sandbox", raw.partition(": ")[2])
    if raw.startswith(("exec command rejected by user", "patch rejected by user", "rejected by user")):
        return Result("refused_by_user", raw)
    if raw.startswith(("patch rejected", "approval policy is")):
        return Result("refused_by_rule", raw)
    if hook := re.match(_HOOK_BLOCK, raw):
        return Result("refused_by_hook", raw[hook.end() :].partition(". Command: ")[0])
    if not _TOOL_ERROR.match(raw):
        return Result("unknown", raw)
    if "Sandbox(Denied" in raw or "SandboxDenied" in raw:
        said = re.search(r'aggregated_output: StreamOutput \{ text: \\*"(.{0,20000}?)\\*", truncated', raw)
        return Result("sandbox", re.sub(r"\\+n", "\n", said[1] if said else raw).replace("\\", ""))
    if "Rejected(" in raw:
        return Result("refused_by_user" if "rejected by user" in raw else "refused_by_rule", raw)
    return Result("tool_error", raw)


def is_tool_error(output: str) -> bool:
    """Whether a tool other than the shell says that it failed; Codex has no flag for that."""
    wrapped = output.startswith(
        ('[{"type":"text","text":"tool call error', "tool call error", "unable to locate image")
    )
    return wrapped or (output.startswith("{") and output.endswith('"isError":true}'))


def from_object(value: Any) -> Result | None:
    """Read a result that is a JSON object: the oldest form, and what a script prints."""
    if isinstance(value, dict) and value.get("status") == "fulfilled":  # from Promise.allSettled
        value = value.get("value")
    if not isinstance(value, dict) or not isinstance(value.get("output"), str):
        return None
    facts = value["metadata"] if isinstance(value.get("metadata"), dict) else value
    seconds = facts.get("duration_seconds", facts.get("wall_time_seconds"))
    seconds = seconds if isinstance(seconds, (int, float)) and 0 <= seconds < 1e9 else None
    if isinstance(facts.get("exit_code"), int):
        return Result("exited", value["output"], facts["exit_code"], seconds)
    if facts.get("session_id") is not None:
        return Result("running", value["output"], None, seconds, str(facts["session_id"]))
    return None


def load(raw: str) -> Any:
    """Return the JSON value of a text, or None: models and scripts may write anything here."""
    try:
        if raw[:1] == "{" and raw[-1] == "}":  # the usual case, without the search for white space
            value, end = _decoder.raw_decode(raw)
            return value if end == len(raw) else None
        return _decoder.decode(raw)
    except (ValueError, RecursionError):
        return None

"""The texts in which Codex reports a result, and the calls and results of a code mode script. Nothing is evaluated."""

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
_STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`(?:[^`\\]|\\.)*`"""
# Strings and comments are matched only so that a call named inside one is passed over.
_TOKEN = rf"""(?s){_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)|\btools\.(?P<tool>\w+)\s*\(|(?P<bracket>[()])|["'`][^\n]*"""
_FIELD = rf"""(?s)["']?\b(\w+)["']?\s*:\s*(?:String\.raw)?({_STRING}|\d+)(\s*[+.])?|{_STRING}"""
_LIST = rf"\[\s*(?:(?:{_STRING})\s*(?:,\s*)?)+\]"
_PRINTED_EXIT = r'(?im)^(?:\W{0,4}|[=#-]{2,4} ?\w{1,20} |[A-Z]{2,20} )exit(?:[_ ]?code)?"?[:= ]{1,3}(-?\d{1,4})\b'
_PRINTED_SESSION = r"(?i)session\w{0,4}[:= ]{1,2}(\d+)\W{0,4}\Z"
_LOOK_BACK_CHARS = 10_000
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
MAX_SCRIPT_CHARS = 1_000_000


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


class Step(NamedTuple):
    """One `tools.NAME(…)` in a script."""

    tool: str
    arguments: dict[str, Any]  # its literal fields; a patch is under "input"
    literal: bool  # False: the command is built at run time, and may run any number of times


def steps(script: str) -> list[Step]:
    """Return the script's tool calls in source order.

    >>> steps('text(await tools.exec_command({cmd: "ls -l"}))')
    [Step(tool='exec_command', arguments={'cmd': 'ls -l'}, literal=True)]
    """
    script = script[:MAX_SCRIPT_CHARS]
    found: list[Step] = []
    tool, start, depth = "", 0, 0
    for token in re.finditer(_TOKEN, script):
        if token["tool"] and not tool:
            tool, start, depth = token["tool"], token.end(), 1
        elif tool and (token["tool"] or token["bracket"]):
            depth += -1 if token["bracket"] == ")" else 1
            if depth == 0:
                found += _spelt_out(
                    _step(tool, script[start : token.start()], script), script[start : token.start()], script[:start]
                )
                tool = ""
    return found


def _step(tool: str, source: str, script: str) -> Step:
    if tool == "apply_patch":
        patches = (m[0] for text in (source, script) for m in re.finditer(_TOKEN, text) if "*** Begin Patch" in m[0])
        return Step(tool, {"input": _unquote(next(patches, '""'))}, True)
    arguments: dict[str, Any] = {}
    literal = False
    for name, value, joined in re.findall(_FIELD, source):
        if name and name not in arguments:
            arguments[name] = value if value.isdigit() else value[1:-1] if f"raw{value}" in source else _unquote(value)
            if name in ("cmd", "command"):
                literal = not joined and not (value[0] == "`" and "${" in value)
    return Step(tool, arguments, literal or tool not in ("exec_command", "shell_command"))


def _spelt_out(step: Step, source: str, before: str) -> list[Step]:
    """Replace a step whose command is a variable by one step for each string that the variable plainly takes."""
    strings = [] if step.literal else _values_of(source, before[-_LOOK_BACK_CHARS:])
    if not strings or any(string[0] == "`" and "${" in string for string in strings):
        return [step]
    return [Step(step.tool, {**step.arguments, "cmd": _unquote(string)}, True) for string in strings]


def _values_of(source: str, before: str) -> list[str]:
    variable = re.search(r"""\bcmd["']?\s*(?::\s*(\w+)\s*)?[,}]""", source)
    name = re.escape(variable[1] or "cmd") if variable else "(?!)"
    if pair := re.search(rf"\[\s*(?:(\w+),\s*{name}|{name},\s*\w+)\s*\](?:\)| of)", before):  # [label, command] pairs
        return [found[bool(pair[1])] for found in re.findall(rf"\[\s*({_STRING}),\s*({_STRING})\s*\]", before)]
    bound = re.findall(
        rf"\b(?:const|let|var) {name}\s*(?:=\s*({_STRING})\s*[;\n]|of ({_LIST}|\w+)\))"
        rf"|({_LIST}|\b\w+)\.(?:map|forEach)\((?:async )?\(?{name}\b",
        before,
    )
    values = "".join(bound[-1]) if bound else ""
    if values.isidentifier():
        values = "".join(re.findall(rf"\b(?:const|let|var) {values}\s*=\s*({_LIST})", before)[-1:])
    if not values and "exec_command" not in before:  # a list of objects, each with its command
        return re.findall(rf"""\bcmd["']?\s*:\s*({_STRING})\s*[,}}]""", before)
    return re.findall(_STRING, values)


def _unquote(source: str) -> str:
    def unescape(match: re.Match[str]) -> str:
        return chr(int(match[1][1:], 16)) if len(match[1]) > 1 else _ESCAPES.get(match[1], match[1])

    return re.sub(r"(?s)\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", unescape, source[1:-1])


def printed_results(script: str, parts: list[str]) -> list[Result]:
    """Return the command results among what a script printed, in order."""
    results = []
    for part, following in zip(parts, [*parts[1:], ""]):
        # Without Codex's own keys, it is a result only if the script built one; else it is a command's output.
        ours = '"chunk_id"' in part or '"wall_time_seconds"' in part or "exit_code" in script or ".output" not in script
        if ours and ('"exit_code"' in part or '"session_id"' in part):
            value = load(part)
            if isinstance(value, dict) and "chunk_id" in value:  # the output may be printed by itself, after the rest
                value.setdefault("output", "" if '"chunk_id"' in following else following)
            values = [load(line) for line in part.split("\n") if line[:1] == "{"] if value is None else [value]
            for item in value if isinstance(value, list) else values:
                if result := from_object(item):
                    results.append(result)
    return results


def printed_outputs(script: str, parts: list[str], commands: int) -> list[Result]:
    r"""Return a result for each command of a script that printed their text alone, if it shows which is whose.

    >>> script = "for (const r of all) { text(r.output); text(`exit=${r.exit_code}`) }"
    >>> [result.code for result in printed_outputs(script, ["a", "exit=0", "b", "exit=2"], 2)]
    [0, 2]
    """
    if commands == 1:
        return [_in_own_words(script, "\n".join(filter(None, parts)))]
    names = re.findall(r"(\w+)(?:\[(\d+)\])?\.output", script)
    declared = [(found.start() if (found := re.search(rf"\b{name}\b", script)) else 0, index) for name, index in names]
    if declared != sorted(declared) or len(set(names)) not in (1, commands):
        return []
    size, extra = divmod(len(parts), commands)  # each command may come with a heading, or with its exit code
    groups = [parts[at : at + size] for at in range(0, len(parts), size)] if size and not extra else []
    if size > 1 and any(sum("\n" in part.strip() or len(part) > 80 for part in group) > 1 for group in groups):
        return []
    return [_in_own_words(script, "\n".join(group)) for group in groups]


def _in_own_words(script: str, printed: str) -> Result:
    code = printed_exit_code(script, printed)
    if code is not None:
        return Result("exited", printed, code)
    if ".session_id" in script and (running := re.search(_PRINTED_SESSION, printed[-200:])):
        return Result("running", printed[: len(printed) - len(running[0])], None, None, running[1])
    return Result("unknown", printed) if printed.startswith("{") else parse_result(printed)


def printed_exit_code(script: str, printed: str) -> int | None:
    """Return the exit code that a script printed in its own words beside one command's output."""
    codes = re.findall(_PRINTED_EXIT, printed) if "exit_code" in script else []
    return int(codes[0]) if len(codes) == 1 else None

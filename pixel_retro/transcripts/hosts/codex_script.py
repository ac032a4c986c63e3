"""Codex code mode: find the tool calls in a script, and the results that it printed. Nothing is evaluated."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from pixel_retro.transcripts.hosts.codex_output import Result, from_object, load, parse_result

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
    if "prefix_rule" in source and (rule := re.search(rf"""prefix_rule["']?\s*:\s*({_LIST})""", source)):
        arguments["prefix_rule"] = [_unquote(word) for word in re.findall(_STRING, rule[1])]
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

"""Failures behind exit code 0: a pipe, `||` or `;` lost a stage's code, but its own error line is unmistakable."""

from __future__ import annotations

import re

from lib.shell import Stage, base_name, parse
from pixel_retro.transcripts.calls import commands, error_line, pixel
from pixel_retro.transcripts.calls.error_line import Cause
from pixel_retro.transcripts.calls.error_patterns import (
    ANNOUNCED,
    CRASHED,
    GREEN,
    NOT_RUN,
    PLACE,
    RED,
    SHELL_OPERAND,
    TROUBLE,
    Pattern,
)
from pixel_retro.transcripts.events import Call
from pixel_retro.transcripts.vocabulary import Family

_SHELL_SAYS = ("mand not found", ": not found", "matches found: ", "o such file")
_SHELL_SAYS_OTHERWISE = tuple(sign for sign in _SHELL_SAYS if " found" not in sign)
_SHELL_OPENS_WITH = ("file exists: ", "overwrite ", "not recognized as", "was not found; run", "Cannot find path")
_TOOL_SAYS = ("rror", "FAIL", " fail", "fatal: ", "not ok ", "ERR_", "Cannot connect", "Unknown JSON")
_OPENING_ERRORS = {
    "git": ("fatal: ",),
    "gh": ("GraphQL: ", "HTTP 4"),
    **dict.fromkeys(pixel.PROGRAMS, ("pixel: ", "error: ", "Error: ")),
}
_FIRST_WORDS = ("note: ", *(start for starts in _OPENING_ERRORS.values() for start in starts))
_PRINTING = ("nl ", "sed ", "cat ", "rg ", "grep ", "ls ", "find ", "git diff ", "git show ", "git log ", "git status ")
_COLUMN = r":\d+:\d+: "  # part of PLACE, and far quicker to seek
_PROBING_FLAGS = frozenset({"--version", "--help", "-V"})
_EDGE_CHARS = 500  # rarer signs are sought only this near an end of the output
_SHELL_FAMILIES = (Family.MISSING_PROGRAM, Family.NO_GLOB_MATCH, Family.SHELL_SETTING, Family.MISSING_FILE)


def hidden_cause(command: str, output: str, every_stage: bool, call: Call | None = None) -> Cause | None:
    """Return the error of a stage whose exit code was lost; `every_stage` where the host kept no code at all."""
    head = output[:_EDGE_CHARS]
    signs = _SHELL_SAYS if " found" in output else _SHELL_SAYS_OTHERWISE  # one pass in place of three
    shell_spoke = any(map(output.__contains__, signs)) or any(map(head.__contains__, _SHELL_OPENS_WITH))
    ends_badly = every_stage and "rror" in output[-_EDGE_CHARS:]
    if not (shell_spoke or ends_badly or output[:2000].lstrip(" \n\t\r").startswith(_FIRST_WORDS)):
        # Most successes end here, unparsed.
        if command.startswith(_PRINTING) or not _tool_may_have_spoken(output):
            return None
    stages = call.stages if call else parse(command)
    lost, hidden = every_stage, []
    for index in range(len(stages) - 1, -1, -1):
        stage = stages[index]
        lost = lost or (stage.then in ("|", "||", ";") and index < len(stages) - 1)
        filtering = stage.piped and commands.shows_data(stage) and stage.program != "jq"
        if lost and not filtering and stage.program not in commands.SCAFFOLDING:
            hidden += [stage] * _PROBING_FLAGS.isdisjoint(stage.argv)
    if not hidden:
        return _said_by_shell(command, stages, [], False, output) if shell_spoke else None
    workers = [stage for stage in hidden if not commands.shows_data(stage) and not commands.answers_by_exit(stage)]
    # Beside a stage that prints files or logs, only a line that names a stage of this command can be trusted.
    trusted = [] if any(commands.shows_data(s) and not s.piped and not s.captured for s in stages) else workers
    cause = _said_by_shell(command, stages, hidden, bool(trusted), output) if shell_spoke else None
    cause = cause or _said_first(stages, hidden, output) or _said_by_tool(trusted, output)
    return cause or (_refused_argument(workers, output) if ends_badly else None)


def doubtful_line(command: str, output: str, every_stage: bool) -> str:
    """Return a closing sentence that may be an error. It counts only if another call plainly failed with it."""
    if not every_stage and (len(output) > _EDGE_CHARS or command.startswith(_PRINTING)):
        return ""
    lines = error_line.last_lines(output, _EDGE_CHARS).rstrip().rsplit("\n", 2)[-2:]
    return next((line.strip() for line in reversed(lines) if line.count(" ") > 3 and TROUBLE.search(line)), "")


def _tool_may_have_spoken(output: str) -> bool:
    head = output[:_EDGE_CHARS]
    return (
        any(map(output.__contains__, _TOOL_SAYS))
        or "(fail) " in head
        or bool(re.search(_COLUMN, head) and PLACE.search(head))
    )


def _shows(pattern: Pattern, output: str) -> bool:
    """Search only the lines that hold one of the pattern's hints, which is several times faster."""
    for hint in pattern.hints:
        at = output.find(hint)
        while at >= 0:
            end = output.find("\n", at) + 1 or len(output)
            if pattern.search(output[output.rfind("\n", 0, at) + 1 : end]):
                return True
            at = output.find(hint, end)
    return False


def _refused_argument(workers: list[Stage], output: str) -> Cause | None:
    refused = error_line.known_causes(error_line.last_lines(output, _EDGE_CHARS), only=(Family.USAGE,))
    typed = (word for stage in workers for word in stage.argv[1:])
    return next((cause for word in typed for cause in refused if f"'{word}'" in cause.line), None)


def _said_by_shell(
    command: str, stages: tuple[Stage, ...], hidden: list[Stage], trusted: bool, output: str
) -> Cause | None:
    programs = {stage.program for stage in stages if stage.piped} | {stage.program for stage in hidden}
    for cause in error_line.known_causes(output, only=_SHELL_FAMILIES):
        if cause.family == Family.MISSING_PROGRAM:
            if trusted or base_name(cause.subject) in programs:
                return cause
        elif any(name in command for name in re.findall(SHELL_OPERAND.regex, cause.line)):
            return cause
    for stage in hidden[:20] if "o such file" in output else ():
        for word in commands.operands(stage)[:20] if stage.program != "ls" else ():
            line = f"{stage.program}: {word}: No such file or directory"
            if output.startswith(line) or f"\n{line}" in output:
                return Cause(Family.MISSING_FILE, line)
    return None


def _said_first(stages: tuple[Stage, ...], hidden: list[Stage], output: str) -> Cause | None:
    opening = next(stage for stage in stages if stage.program not in commands.SCAFFOLDING)
    starts = _OPENING_ERRORS.get(opening.program)
    if not starts or opening not in hidden or (commands.answers_by_exit(opening) and not commands.shows_data(opening)):
        return None
    lines = (line for line in output[:2000].split("\n") if line and not line.startswith(("note: ", *pixel.NOT_ERRORS)))
    first = next(lines, "")
    if not first.startswith(starts):
        return None
    known = error_line.known_causes(output[:2000] if first.endswith(":") else first)
    return known[0] if known else error_line.stated_cause(first)


def _said_by_tool(workers: list[Stage], output: str) -> Cause | None:
    if not workers or not _tool_may_have_spoken(output):
        return None
    programs = {stage.program for stage in workers}
    checking = any(map(commands.is_check, workers))
    if not pixel.PROGRAMS.isdisjoint(programs):
        return None
    crashed = _shows(CRASHED, output) and programs.isdisjoint(("curl", "ssh"))
    announced = _shows(ANNOUNCED, output)
    counted_red = checking and _shows(RED, output)
    if not (crashed or announced or counted_red or (checking and ("error" in output or re.search(_COLUMN, output)))):
        return None
    stated = error_line.stated_cause(output)
    if stated.family in (Family.TEST, Family.DIAGNOSTIC):
        red = counted_red or (
            stated.family == Family.DIAGNOSTIC and ("error" in stated.line or PLACE.search(stated.line))
        )
        return stated if checking and red else None
    if counted_red and any(map(NOT_RUN.search, output.split("\n"))):
        return next(iter(error_line.known_causes(stated.line)), stated)
    # Passing tests log errors on purpose, and say that they passed.
    if (crashed or announced) and not GREEN.search(output):
        return next(iter(error_line.known_causes(stated.line)), stated) if stated.family != Family.SILENT else None
    return None

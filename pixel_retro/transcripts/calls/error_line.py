"""Find the line of an output that states why a command failed, and its family."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from lib.redact import mask, strip_escapes, without_keys
from pixel_retro.transcripts.calls import error_patterns as patterns
from pixel_retro.transcripts.calls.pixel import NOT_ERRORS
from pixel_retro.transcripts.vocabulary import Family

MAX_OUTPUT_CHARS = 200_000  # of a longer output, the two ends are searched
MAX_LINE_CHARS = 600  # patterns see no more than this, which bounds their backtracking
_MAX_LINES = 600
_MAX_HITS = 30  # lines tried per hint


class Cause(NamedTuple):
    family: Family
    line: str
    subject: str = ""


_compiled = patterns.compiled
_WRAPPER, _QUOTED = patterns.any_of(patterns.WRAPPERS), patterns.any_of(patterns.QUOTED_SOURCE)
_OTHER_RANK = len(patterns.TIERS) - 1
_BOILERPLATE = "(?i)" + patterns.any_of(patterns.BOILERPLATE)


def tidy(output: str) -> str:
    r"""Bound an output, strip its colours and private keys, and undo a spinner's redrawing.

    >>> tidy("push: -\b/\bno route\rdone\r\n")
    'push: no route\ndone\r\n'
    """
    output = without_keys(output)
    if len(output) > MAX_OUTPUT_CHARS:
        output = output[: MAX_OUTPUT_CHARS // 2] + "\n" + last_lines(output, MAX_OUTPUT_CHARS // 2)
    if "\r" in output or "\x1b" in output:  # what is drawn over may be the error, so each frame is a line
        output = re.sub(r"\x1b\[(\d{0,2})D", lambda left: "\b" * int(left[1] or 1), output)
        output = strip_escapes(re.sub(r"\r(?![\r\n])|\x1b\[[01]?G", "\n", output))
    return "\n".join(map(_rubbed_out, output.split("\n"))) if "\b" in output else output


def _rubbed_out(line: str) -> str:
    kept: list[str] = []
    for character in line:
        if character != "\b":
            kept.append(character)
        elif kept:
            kept.pop()
    return "".join(kept)


def last_lines(output: str, limit: int) -> str:
    r"""Return the end of an output in whole lines: a cut could part a secret from the name that gives it away.

    >>> last_lines("token=abc\nend", 7)
    'end'
    """
    return output if len(output) <= limit else output[-limit - 1 :].partition("\n")[2]


def known_causes(output: str, only: tuple[Family, ...] = ()) -> list[Cause]:
    """Return one cause for each family whose own shape is in the output, by precedence.

    >>> known_causes("zsh:1: command not found: go")
    [Cause(family='missing_program', line='command not found: go', subject='go')]
    """
    return list((_remembered_causes if len(output) < 50_000 else _known_causes)(output, only))


def _known_causes(output: str, only: tuple[Family, ...]) -> tuple[Cause, ...]:
    lowered = output.lower()
    if len(lowered) != len(output):  # a few letters grow when lowered, which would shift every position
        lowered = output.encode("ascii", "replace").decode().lower()
    found: dict[str, Cause] = {}
    for _, pattern, _, family, hints in patterns.SHAPES:
        for hint in hints if not only or family in only else ():
            if family not in found and hint in lowered:
                for line in _lines_with(hint, lowered, output):
                    match = _compiled(pattern).search(line)
                    if match and not _compiled(_QUOTED).match(line):
                        found[family] = _cause(family, line, match, output)
                        break
    return tuple(found.values())


_remembered_causes = lru_cache(maxsize=256)(_known_causes)  # a retry fails with the same output


def _cause(family: Family, line: str, match: re.Match[str], output: str) -> Cause:
    subject = match[match.lastindex] if match.lastindex else ""
    if family == Family.MISSING_PROGRAM:
        return Cause(family, f"command not found: {subject}", subject)  # the same in every shell
    if family == Family.NO_GLOB_MATCH:
        return Cause(family, "no matches found: " + line[match.end() :])
    if family == Family.SERVICE_DOWN:
        port = patterns.SERVICE_PORTS.search(line)
        subject = "Docker" if "Docker daemon" in line else port[1] if port else ""
    if line.endswith("not provided:"):  # the names follow on the next line
        names = output.partition("not provided:")[2][:200].split()
        return Cause(family, f"{line} {names[0] if names else ''}".strip())
    return Cause(family, _message(line), subject)


def stated_cause(output: str) -> Cause:
    r"""Return the line most likely to state the cause, whatever the tool.

    >>> stated_cause("building\nerror: disk is full\nERROR task failed")
    Cause(family='error', line='error: disk is full', subject='')
    """
    lines = output.split("\n")
    if len(lines) > _MAX_LINES:
        lines = lines[: _MAX_LINES // 2] + lines[-_MAX_LINES // 2 :]
    ranked = list(map(_ranked, [line[:MAX_LINE_CHARS] for line in lines if line]))
    beneath = _beneath_tallies(ranked)
    ranked = beneath or ranked
    rank, line = min(ranked, key=itemgetter(0), default=(patterns.NOTHING, ""))
    if rank == patterns.NOTHING:
        return Cause(Family.SILENT, "")
    if rank > patterns.COMPLAINT_RANK:
        complains = _compiled(patterns.TIERS[patterns.COMPLAINT_RANK][1]).match
        if complaint := next((text for other, text in ranked if other == _OTHER_RANK and complains(text)), ""):
            rank, line = patterns.COMPLAINT_RANK, complaint
    family = patterns.TIERS[rank][0]
    crashed = family == Family.EXCEPTION
    # With no error in sight the last line says most; of chained Python exceptions, the last ended the program.
    if family == Family.OTHER or (crashed and "Traceback (" in output):
        line = next(line for other, line in reversed(ranked) if other == rank)
    if beneath and family == Family.OTHER:
        family = Family.ERROR
    if rank in (patterns.WRAPPER_RANK, patterns.COMPLAINT_RANK) and (reason := _gradle_reason(output)):
        return Cause(Family.TEST if "failing tests" in reason else Family.ERROR, reason)
    if crashed and line.endswith(":"):  # the message is on the next line
        line += " " + output.partition(line)[2][:MAX_LINE_CHARS].strip().partition("\n")[0]
    if family == Family.ERROR and "no such file or directory" in line.lower():
        family = Family.MISSING_FILE
    variable = patterns.UNSET_VARIABLE.search(line) if crashed else None
    return Cause(family, _message(line), variable[1] if variable else "")


def _beneath_tallies(ranked: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Where tests could not start, return the lines that may say why: the heading and the tally do not."""
    if all(rank > patterns.TALLY_RANK for rank, _ in ranked):
        return []
    rest = [(rank, line) for rank, line in ranked if not patterns.NOT_RUN.search(line)]
    starts = {line[:6] for _, line in ranked}
    died_first = "panic:" in starts and "--- FA" not in starts  # Go names the test that panicked, if one did
    if len(rest) == len(ranked) and not died_first:
        return []
    rest = [(rank, line) for rank, line in rest if rank not in (patterns.TALLY_RANK, patterns.NOTHING)]
    # Where other tests did run and fail, a line that states no error is only more of their output.
    return [] if "--- FA" in starts and all(rank == _OTHER_RANK for rank, _ in rest) else rest


def _gradle_reason(output: str) -> str:
    """Gradle nests its reasons under one heading; the last is the root."""
    block = output.partition("* What went wrong:")[2][:4000].strip().partition("\n\n")[0].split("\n")
    nested = [line.strip()[2:] for line in block if line.strip().startswith("> ")]
    return (nested[-1] if nested else block[0].strip())[:MAX_LINE_CHARS]


@lru_cache(maxsize=8192)  # reruns print the same banners and the same errors
def _ranked(line: str) -> tuple[int, str]:
    """Return the first tier that a line fits, and the bare line. Complaints, slow to find, are sought later."""
    line = _bare(line)
    if _compiled(_WRAPPER).match(line):
        return patterns.WRAPPER_RANK, line
    if _compiled(_BOILERPLATE).match(line) or line.startswith(NOT_ERRORS):
        return patterns.NOTHING, line
    for rank, (_, pattern) in enumerate(patterns.TIERS[: patterns.COMPLAINT_RANK]):
        if _compiled(pattern).match(line):
            return rank, line
    return _OTHER_RANK, line


def tool_cause(output: str) -> Cause:
    """Return the cause that a host's own tool (an edit, a read) gave. Later lines quote the user's file."""
    text = output[:2000].strip()
    line = text.partition("\n")[0][:MAX_LINE_CHARS]
    for shape in patterns.TOOL_SHAPES:
        if shape.search(line):
            line = re.split(patterns.FIRST_SENTENCE_END.regex, line, maxsplit=1)[0]
            return Cause(shape.family, " ".join(text.split("\n")[:2]) if shape.family == Family.USAGE else line)
    if message := patterns.JSON_MESSAGE.search(text):
        return Cause(Family.ERROR, message[1])
    if _ranked(line)[0] in (patterns.WRAPPER_RANK, patterns.NOTHING):  # a heading; the cause follows
        line = stated_cause(text.partition("\n")[2]).line or line
    return Cause(Family.ERROR, line) if line else Cause(Family.SILENT, "")


def _lines_with(hint: str, lowered: str, output: str) -> Iterator[str]:
    position = lowered.find(hint)
    for _ in range(_MAX_HITS):
        if position < 0:
            return
        start = lowered.rfind("\n", 0, position) + 1
        end = lowered.find("\n", position)
        end = len(output) if end < 0 else end
        line, lead = output[start:end], position - start
        if lead > MAX_LINE_CHARS - 100:  # its start must go, so mask it first
            before = mask(line[max(0, lead - 20_000) : lead])
            line = before[100 - MAX_LINE_CHARS :] + line[lead : lead + MAX_LINE_CHARS]
        yield _bare(line)
        position = lowered.find(hint, end)


def _bare(line: str) -> str:
    """Strip a line of its indentation and of a task runner's prefix."""
    line = line[:MAX_LINE_CHARS].strip()
    prefix = _compiled(patterns.TASK_PREFIX.regex).match(line)
    if prefix is None:
        return line
    return "ERROR" + line[7:] if line.startswith("[ERROR]") else line[prefix.end() :]


def _message(line: str) -> str:
    """Return a line's message as any shell would word it, or that of a structured log line.

    >>> _message("(eval):cd:1: no such file or directory: web")
    'cd: web: No such file or directory'
    """
    if wrapped := patterns.LOG_MESSAGE.search(line):
        return wrapped[1]
    if line.startswith("ERROR Failed to execute goal"):  # Maven names its plugin and the project first
        return re.sub(patterns.MAVEN_FRAME.regex, "", line)
    prefix = _compiled(patterns.SHELL).match(line)
    if prefix is None or line.startswith(("env", "xargs", "timeout")):
        return line
    line = line[prefix.end() :]
    zsh = patterns.ZSH_PATH_ERROR.search(line)
    return ": ".join(filter(None, (zsh[1], zsh[3], zsh[2].capitalize()))) if zsh else line

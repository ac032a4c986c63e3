"""Turn calls into the events that adherence counts: the tool's answers, native searches, reads and edits."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lib import Word
from lib.shell import Stage
from pixel_retro.pixel import tables
from pixel_retro.transcripts.calls import commands, pixel
from pixel_retro.transcripts.events import Call, Transcript
from pixel_retro.transcripts.hosts.table import HOSTS, Gap
from pixel_retro.transcripts.vocabulary import Action, MarkKind, Outcome

PIXEL = "pixel"
_DEFAULT_LINES = 10  # of head and tail
_RUNNERS = commands.words("npx bunx pnpx uvx")
_ASKS_FOR_HELP = commands.words("--help --version")
_NAME_TESTS = commands.words("-name -iname -path -ipath -regex -iregex")
_ABOUT_CALLERS = re.compile(r"impact|caller|who.?calls|call.?(?:path|graph|hierarchy)|referenc|usages", re.IGNORECASE)
_COUNT = re.compile(r"(?:^| )(?:-[qv]*n ?|--lines[ =]|-(?=\d))([+-]?)(\d{1,9})\b")
_READERS = commands.words("cat nl head tail sed Get-Content")
_POWERSHELL_BOUNDS = commands.words("cat Get-Content Select-Object")
_POWERSHELL_COUNT = re.compile(r"(?:^| )-(?:totalcount|head|first|tail|last)[ :](\d{1,9}\b)?", re.IGNORECASE)
_SED_PRINT = re.compile(r"(\d{1,9})(?:,(\+?)(\d{1,9}|\$))? *p")


class Use(Word):
    """TOOL is the tool that is measured; SEARCH, any other search; BRIEF, what pixel adds to a prompt unasked."""

    TOOL = "tool"
    SEARCH = "search"
    READ = "read"
    EDIT = "edit"
    BRIEF = "brief"


class Event(NamedTuple):
    kind: Use
    callers: bool = False  # the tool was asked who calls something
    bounded: bool = False
    width: int | None = None  # the lines that a bounded read asked for, where the command says


class Habits(NamedTuple):
    """What adherence needs of one transcript."""

    began: float
    events: list[Event]
    ran_in: frozenset[str]  # the repositories where the tool ran, for any purpose


def keeps_calls(agent: str) -> bool:
    return Gap.CALLS not in HOSTS[agent].gaps


def habits_of(transcript: Transcript, tool: str = PIXEL) -> Habits:
    briefs = [mark for mark in transcript.marks if mark.kind == MarkKind.PIXEL_BRIEF and tool == PIXEL]
    events = [(mark.turn, Event(Use.BRIEF)) for mark in briefs]
    ran_in = {transcript.repo} if briefs else set()
    for call in transcript.calls:
        for event in _events(call, tool):
            if event is None or event.kind == Use.TOOL:
                ran_in.add(call.repo)
            if event:
                events.append((call.turn, event))
    times = [call.time for call in transcript.calls] + [human.time for human in transcript.humans]
    in_order = [event for _, event in sorted(events, key=lambda pair: pair[0])]
    return Habits(min(times, default=transcript.last or 0.0), in_order, frozenset(ran_in))


def _events(call: Call, tool: str) -> Iterator[Event | None]:
    """Yield a call's events; None stands for a use of the tool that retrieves nothing."""
    if (operation := _mcp_operation(call.tool, tool)) is not None:
        yield _use(operation, tool)
    elif call.action == Action.READ:
        if call.target or call.outcome != Outcome.FAILED:  # one that named no file asked for nothing
            yield Event(Use.READ, bounded=call.width is not None, width=call.width)
    elif call.action in (Action.SEARCH, Action.EDIT):
        yield Event(Use(call.action))
    elif call.action == Action.SHELL:
        stages = call.stages
        for index, stage in enumerate(stages):
            helps = not _ASKS_FOR_HELP.isdisjoint(stage.argv)
            if (operation := _cli_operation(stage, tool)) is not None:
                yield None if helps or stage.argv[-1] == "-h" else _use(operation, tool)
            elif stage.program in ("sed", "perl") and commands.changes_files(stage):
                yield Event(Use.EDIT)
            elif not helps and (_is_search(stage) or _lists_to_search(stages[index : index + 2])):
                yield Event(Use.SEARCH)
            elif not helps and _is_read(stage):
                yield _read(stages[index:])


def _mcp_operation(called: str, tool: str) -> str | None:
    if tool == PIXEL:
        return pixel.mcp_subcommand(called) or None
    server, _, operation = called.lower().removeprefix("mcp__").partition("__")
    return operation if operation and server.replace("-", "_") == tool.replace("-", "_") else None


def _cli_operation(stage: Stage, tool: str) -> str | None:
    if tool == PIXEL:
        return pixel.subcommand(stage.argv[1:]) if stage.program in pixel.PROGRAMS else None
    said = [stage.program, *commands.operands(stage)][stage.program in _RUNNERS :]
    filters_a_pipe = stage.piped and stage.program in commands.SEARCHERS
    if not said or said[0].lower().partition("@")[0] != tool or filters_a_pipe:
        return None
    return said[1] if len(said) > 2 and stage.program not in commands.SEARCHERS else ""  # a lone word is the query


def _use(operation: str, tool: str) -> Event | None:
    if tool != PIXEL:
        return Event(Use.TOOL, callers=bool(_ABOUT_CALLERS.search(operation)))
    return Event(Use.TOOL, callers=operation in tables.CALLER_LOOKUPS) if operation in tables.RETRIEVAL else None


def _is_search(stage: Stage) -> bool:
    """A search of contents or, like the Glob tool, of file names."""
    if stage.program == "find":
        return not stage.piped and not _NAME_TESTS.isdisjoint(stage.argv) and "-delete" not in stage.argv
    if any(operator.startswith("<<") for operator, _ in stage.redirects):  # it filters text written on the spot
        return False
    return commands.is_search(stage) or (stage.program in ("fd", "fdfind", "findstr") and not stage.piped)


def _lists_to_search(stages: Sequence[Stage]) -> bool:
    """PowerShell searches a tree by listing it, through a filter on names or into `Select-String`."""
    lister, last = stages[0], stages[-1]
    if lister.program not in ("Get-Childitem", "ls") or lister.captured:
        return False
    by_name = any(word.lower() in ("-filter", "-include") for word in lister.argv)
    return by_name or (lister.program != "ls" and last.piped and last.program == "Select-String")


def _is_read(stage: Stage) -> bool:
    """It prints a file for the agent to see."""
    if stage.piped or stage.captured or stage.program not in _READERS:
        return False
    operators = {operator for operator, _ in stage.redirects}
    if not operators.isdisjoint((">", ">>", "1>", "&>", "<<", "<<-", "<<<")):
        return False
    if stage.program == "tail" and any(re.match(r"-\w*[fF]|--follow", word) for word in stage.argv):
        return False
    if any(word.lower() == "-wait" for word in stage.argv):  # PowerShell's `tail -f`
        return False
    return bool(commands.operands(stage) or "<" in operators) and (stage.program != "sed" or _is_quiet(stage))


def _is_quiet(sed: Stage) -> bool:
    return any(re.fullmatch(r"-[Er]*n[Ere]*|--quiet|--silent", word) for word in sed.argv)


def _read(stages: Sequence[Stage]) -> Event:
    """Return the read that the first of these stages makes, under the tightest bound in its pipeline."""
    bounds = []
    for index, stage in enumerate(stages):
        if index and not stage.piped:
            break
        bounds.append(_bound(stage))
    widths = [width for _, width in bounds if width is not None]
    return Event(Use.READ, bounded=any(bounded for bounded, _ in bounds), width=min(widths, default=None))


def _bound(stage: Stage) -> tuple[bool, int | None]:
    """Return whether a stage limits what it prints, and to how many lines if that can be told.

    >>> from lib.shell import parse
    >>> [_bound(stage) for stage in parse("head -5 a; tail -n +5 a; sed -n '1,10p;21,30p' a; sed -n /x/p a")]
    [(True, 5), (False, None), (True, 20), (True, None)]
    """
    arguments = " ".join(stage.argv[1:])
    if stage.program in _POWERSHELL_BOUNDS and (count := _POWERSHELL_COUNT.search(arguments)):
        return True, int(count[1]) if count[1] else None
    if stage.program in ("head", "tail"):
        if count := _COUNT.search(arguments):
            open_ended = count[1] == ("+" if stage.program == "tail" else "-")
            return not open_ended, None if open_ended else int(count[2])
        return True, None if any(word.startswith("-") for word in stage.argv) else _DEFAULT_LINES
    if stage.program != "sed" or not _is_quiet(stage):
        return False, None
    scripts = [word for before, word in zip(stage.argv, stage.argv[1:]) if before == "-e"]
    parts = [part.strip() for part in ";".join(scripts or commands.operands(stage)[:1]).split(";")]
    if any(part == "p" or part.replace(" ", "").endswith(",$p") for part in parts):
        return False, None
    ranges = [_SED_PRINT.fullmatch(part) for part in parts if part and not part.endswith("q")]
    return True, sum(map(_lines, filter(None, ranges))) if ranges and all(ranges) else None


def _lines(printed: re.Match[str]) -> int:
    first, plus, last = printed.groups()
    return int(last) + 1 if plus else max(int(last or first) - int(first), 0) + 1

"""Get a pixel call's arguments back from a transcript or an action log, or say why they cannot be trusted."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from lib import redact, shell
from lib.window import Window
from pixel_retro.pixel import tables
from pixel_retro.pixel.logs import Action, read_all
from pixel_retro.transcripts import hosts, lookup
from pixel_retro.transcripts.calls import commands, pixel
from pixel_retro.transcripts.events import Call, LogFile
from pixel_retro.transcripts.scan import Scan
from pixel_retro.transcripts.vocabulary import Family

_CUT_MARKS = ("… (truncated)", "<redacted>")
_SETS_THE_SCENE = commands.words("export unset source . declare typeset ulimit umask alias")
_ASSIGNMENT = re.compile(r"""(?:^|[;&(\n]) *\w+\+?=(?:"[^"]*"|'[^']*'|[^\s;&"'])* *[;&\n]""")  # `PATH=/x; pixel …`
_EXPANDED = "\ue001"  # put before whatever the shell replaced
_QUOTING = re.compile(r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*"|(\$(?=[\w{('@*#?!$])|[`*?]|(?<![^\s=])~|\{(?=\S*,))""", re.S)
_IN_DOUBLE_QUOTES = re.compile(r"\\.|(\$(?=[\w{(@*#?!$])|`)", re.S)


class NotReplayable(Exception):
    """The message says why."""


class Past(NamedTuple):
    """One time that the friction happened."""

    signal: str
    family: Family
    fingerprint: str
    tool: str
    command: str
    subject: str
    time: float
    repo: str
    ref: str  # empty if only an action log saw it
    invocation_id: str


class Recorded(NamedTuple):
    args: tuple[str, ...]
    folder: str
    caveats: tuple[str, ...] = ()  # how a replay differs from the call, so that its success proves less


def invocation(item: Past, scanned: Scan[Any], logs: Sequence[str]) -> Recorded:
    """Return what pixel was given, and where."""
    for call in calls_at(item, scanned):
        if (index := _stage_of(call, item)) is not None:
            return _from_call(call, index, _session_of(item, scanned))
    for log in logs:
        for action in _actions(log, scanned.scope.window):
            same_id = item.invocation_id and action.invocation_id == item.invocation_id
            if same_id or (action.ended == item.time and f"pixel {action.args}" == item.command):
                return _from_log(action)
    raise NotReplayable("no pixel command line was recorded for it")


def calls_at(item: Past, scanned: Scan[Any]) -> list[Call]:
    """Return the calls at an occurrence's ref, its own first: the commands of one script share a turn."""
    if not item.ref:
        return []
    calls = (call for call in _session_of(item, scanned) if call.turn == lookup.parse_ref(item.ref)[1])
    return sorted(calls, key=lambda call: typed(call.command) != typed(item.command))


def typed(command: str) -> str:
    """Spell a command so that a call's and a finding's copy of it compare equal."""
    return redact.one_line(redact.mask_command(command[:1500]), 1000)


def _session_of(item: Past, scanned: Scan[Any]) -> list[Call]:
    return _calls(lookup.find_file(lookup.parse_ref(item.ref)[0], scanned.scope, scanned.files))


@lru_cache(maxsize=8)
def _calls(file: LogFile) -> list[Call]:
    """Read past the masking, since a masked argument would make another call. What is printed is masked."""
    return hosts.reader_of(file.agent)(file).read().calls


@lru_cache(maxsize=8)
def _actions(log: str, window: Window) -> list[Action]:
    return read_all([log], window, [])  # the analysis has reported its damaged lines


def _stage_of(call: Call, item: Past) -> int | None:
    name = item.fingerprint.partition("|")[0]
    fitting = [i for i, s in enumerate(call.stages) if s.program in pixel.PROGRAMS and commands.name(s) == name]
    blamed = [fault.stage for fault in call.faults if fault.stage in fitting]
    return next(iter(blamed + fitting), None)


def _from_call(call: Call, index: int, session: Sequence[Call]) -> Recorded:
    stage = call.stages[index]
    if len(call.command) > shell.MAX_COMMAND_CHARS or any(mark in call.command for mark in _CUT_MARKS):
        raise NotReplayable("its arguments were truncated or masked when they were recorded")
    marked = shell.parse(_mark_expansions(shell.strip_heredocs(call.command)))
    in_inner_shell = re.search(r"sh +-\w*c ", call.command) and re.search(r"[$`*]", "".join(stage.argv))
    if len(marked) != len(call.stages) or _EXPANDED in "".join(marked[index].argv[1:]) or in_inner_shell:
        raise NotReplayable("the shell filled in an argument (a variable, a pattern or `$(…)`), and no shell is used")
    if stage.piped or any(operator.startswith("<") for operator, _ in stage.redirects):
        raise NotReplayable("it read its input, which was not recorded")
    caveats = []
    if stage.program != "pixel" or "target/" in stage.argv[0]:
        caveats.append("the recorded call ran a side build")
    if any(not setting.startswith("PIXEL_METRICS=") for setting in stage.env):
        caveats.append("the variables set on its command line were left out")
    if any(e.program not in commands.SCAFFOLDING and not commands.shows_data(e) for e in call.stages[:index]):
        caveats.append("the commands before it on its line were not run")
    if any(earlier.program in _SETS_THE_SCENE for earlier in call.stages[:index]) or _ASSIGNMENT.search(call.command):
        caveats.append("what its line had set up in the shell, such as a variable, was left out")
    if re.search(r"(?<![\w-])(?:env|sudo|nice|stdbuf) +[^|;&]*?\bpixel", call.command):
        caveats.append("the wrapper that it ran under was left out")
    if _changed_earlier(call, session):
        caveats.append("the session had changed its shell's variables before, which a replay does not")
    return Recorded(stage.argv[1:], _folder(call, marked[:index]), tuple(caveats))


def _changed_earlier(call: Call, session: Sequence[Call]) -> bool:
    earlier = (other for other in session if other.turn < call.turn and "PIXEL_" in other.command)
    return any(stage.program in _SETS_THE_SCENE for other in earlier for stage in other.stages)


def _mark_expansions(command: str) -> str:
    def mark(match: re.Match[str]) -> str:
        if match[0].startswith('"'):
            return _IN_DOUBLE_QUOTES.sub(mark, match[0])
        return _EXPANDED + match[0] if match[1] else match[0]

    return _QUOTING.sub(mark, command)


def _folder(call: Call, earlier: tuple[shell.Stage, ...]) -> str:
    # Of these, the stages do not show which commands a change of folder reaches.
    unquoted = _QUOTING.sub("", call.command)
    moves = any(stage.program in ("cd", "pushd", "popd") for stage in earlier)
    grouped = re.search(r"\(|\|\||\b(?:if|for|while)\b|sh +-\w*c|\bcd [^;&|]*(?:\||&(?!&))", unquoted)
    if (moves and grouped) or re.search(r"\b(?:env|sudo) (?:[^|;&]* )?(?:-[a-z]*[CD]|--chdir)", call.command):
        raise NotReplayable("the folder it ran in depends on a subshell, a condition or a wrapper; no shell is used")
    folder = call.cwd
    for position, stage in enumerate(earlier):
        if stage.program not in ("cd", "pushd", "popd"):
            continue
        target = stage.argv[-1]
        if len(stage.argv) != 2 or target == "-" or _EXPANDED in target:
            raise NotReplayable("the shell worked out the folder it ran in, and no shell is used")
        in_cwd_already = position == 0 and call.command.startswith("cd ") and " " not in target
        folder = folder if in_cwd_already else os.path.normpath(os.path.join(folder, target))
    return folder


def _from_log(action: Action) -> Recorded:
    if any(mark in action.args for mark in (*_CUT_MARKS, redact.SECRET, redact.EMAIL)):
        raise NotReplayable("the action log truncated or masked its arguments")
    args = action.args.split(" ")
    folder = action.cwd or action.root
    if args != action.args.split() or pixel.subcommand(args) != action.command or _may_be_one_value(args, folder):
        raise NotReplayable("the action log keeps no quoting, and these arguments can be split in several ways")
    return Recorded(tuple(args), folder)


def _may_be_one_value(args: list[str], folder: str) -> bool:
    """Whether two neighbouring words could have been one quoted argument."""
    rest = list(args)
    for word in pixel.typed_words(args)[: tables.name_length(args)]:
        rest = rest[rest.index(word) + 1 :]
    if rest and os.path.exists(os.path.join(folder, rest[-1])):
        rest.pop()  # the path argument
    return any(not left.startswith("-") and not right.startswith("-") for left, right in zip(rest, rest[1:]))

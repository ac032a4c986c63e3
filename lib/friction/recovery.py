"""After a failure, find the call that did the same job and worked. An unrelated success is not a recovery."""

from __future__ import annotations

import os
from collections.abc import Sequence

from lib import commands, pixel, redact
from lib.events import Call, Fault
from lib.friction.model import Recovery, describe
from lib.shell import Stage, base_name

LOOK_AHEAD = 20
_FALLBACK_REACH = 5
_FILE_REACH = 8  # a later edit of the same file is more likely another task
_NOT_MENDED_BY_CODE = frozenset({"sandbox", "sandbox_network", "network"})


def find_recovery(calls: Sequence[Call], index: int, fault: Fault) -> tuple[Recovery, int] | None:
    """Return the recovery of calls[index], and the index of the call that made it."""
    failed = calls[index]
    stage = failed.stages[fault.stage] if fault.stage >= 0 and failed.action == "shell" else None
    term = pixel_term(failed, stage)
    clues = _clues(stage, fault) if stage else ()
    reach = LOOK_AHEAD if stage else _FILE_REACH
    for position in range(index + 1, min(index + 1 + reach, len(calls))):
        later = calls[position]
        if later.outcome not in ("ok", "benign") or later.time < (failed.ended or 0) - 0.001:
            continue  # a call issued before the failure was known is no answer to it
        found = None
        if term and position - index <= _FALLBACK_REACH:
            searcher, sought = native_search(later)
            found = ("fallback", searcher) if same_topic(term, sought) else None
        if not found and stage and any(map(later.command.__contains__, clues)):
            found = _by_command(failed, stage, fault, later, calls[index + 1 : position])
        elif not found and not stage and later.outcome == "ok" and later.action == failed.action:
            found = _by_tool(failed, fault, later, calls[index + 1 : position])
        if found and not (found[0] in ("edited", "changed") and fault.family in _NOT_MENDED_BY_CODE):
            return Recovery(found[0], redact.one_line(redact.mask(found[1]), 80), describe(later)), position
    return None


def pixel_term(call: Call, stage: Stage | None) -> str:
    """Return what a pixel lookup was after, or "" for any other call."""
    if stage is None:
        return call.target if pixel.mcp_subcommand(call.tool) in pixel.RETRIEVAL else ""
    is_lookup = stage.program in pixel.PROGRAMS and commands.name(stage) in pixel.RETRIEVAL
    return commands.search_term(stage) if is_lookup else ""


def native_search(call: Call) -> tuple[str, str]:
    """Return the searcher and the pattern of a native search, or empty strings."""
    if call.action == "search":
        return call.tool, call.target
    stage = next(filter(commands.is_search, call.stages), None) if call.action == "shell" else None
    return (commands.name(stage), commands.search_term(stage)) if stage else ("", "")


def same_topic(first: str, second: str) -> bool:
    """Whether two patterns look for the same thing.

    >>> same_topic("apply_coupon", "Coupon"), same_topic("cart", "order")
    (True, False)
    """
    shorter, longer = sorted((first.lower(), second.lower()), key=len)
    return bool(shorter) and (shorter == longer or (len(shorter) >= 4 and shorter in longer))


def _clues(stage: Stage, fault: Fault) -> tuple[str, ...]:
    """Words of which a related command has at least one; the others are never parsed."""
    return (
        stage.program,
        *(base_name(word) for word in commands.operands(stage)[:4]),
        *stage.argv[1:2],
        fault.subject[:3] or stage.program,
    )


def _by_tool(failed: Call, fault: Fault, later: Call, between: Sequence[Call]) -> tuple[str, str] | None:
    if failed.action == "other" and later.tool == failed.tool and later.target == failed.target:
        return ("retry", "") if failed.target else ("changed", "")
    name = base_name(failed.target)
    if not name or later.action != failed.action or base_name(later.target) != name:
        return None
    if fault.family == "missing_file" and later.target != failed.target:
        return "path", _folder_of(later.target, later.repo)
    if failed.action == "edit" and fault.family.startswith("edit_"):
        looked = any(call.action != "edit" and name in (call.command or call.target) for call in between)
        return ("reread" if looked else "reworded"), ""
    return ("changed", "") if later.target == failed.target else None


def _by_command(
    failed: Call, stage: Stage, fault: Fault, later: Call, between: Sequence[Call]
) -> tuple[str, str] | None:
    stages = later.stages
    for position, other in enumerate(stages[:50]):
        if other.piped != stage.piped or (later.outcome == "benign" and not commands.is_search(other)):
            continue
        if other.program != stage.program or (other.argv[0] != stage.argv[0] and fault.family == "missing_program"):
            if found := _by_other_program(stage, fault, other):
                return found
        elif _same_job(stage, fault, other):
            before = [*(step for call in between if call.outcome == "ok" for step in call.stages), *stages[:position]]
            edited = any(call.action == "edit" for call in between) or any(map(commands.changes_files, before))
            return _difference(failed, stage, fault, later, other, before) or _unchanged(stage, other, edited)
    return None


def _by_other_program(stage: Stage, fault: Fault, other: Stage) -> tuple[str, str] | None:
    if other.program in commands.SCAFFOLDING or (commands.answers_by_exit(other) and not commands.is_search(stage)):
        return None
    operands = commands.operands(stage)
    if stage.program in other.argv[1:] and not commands.is_install(other) and not commands.shows_data(other):
        start = other.argv.index(stage.program, 1)
        if other.argv[start + 1 : start + 2] == stage.argv[1:2]:
            return "runner", " ".join(other.argv[:start])
    if commands.is_search(stage) and commands.is_search(other):
        return (
            ("program", other.program) if same_topic(commands.search_term(stage), commands.search_term(other)) else None
        )
    same_arguments = bool(operands) and operands == commands.operands(other)
    if same_arguments and commands.shows_data(stage) == commands.shows_data(other) and fault.family != "missing_file":
        alike = stage.program in other.program or other.program in stage.program
        if alike or fault.family == "missing_program" or (commands.subcommands(stage) and commands.subcommands(other)):
            return "program", other.argv[0]
    if fault.family == "missing_program" and other.program.rstrip("0123456789.") == stage.program:
        return "program", other.argv[0]
    if (
        stage.program in pixel.PROGRAMS
        and other.program == "git"
        and commands.name(other)[4:] in commands.name(stage).split("-")
    ):
        return "fallback", commands.name(other)
    return None


def _same_job(stage: Stage, fault: Fault, other: Stage) -> bool:
    if fault.family == "missing_program" and fault.subject == stage.program:
        return "--version" not in other.argv
    ours, theirs = commands.operands(stage), commands.operands(other)
    if "--help" in other.argv:
        return False
    if commands.name(stage) != commands.name(other):
        differing = [word for word, another in zip(ours, theirs) if word != another]
        return fault.family == "usage" and len(ours) == len(theirs) and differing == [fault.subject]
    named = len(commands.subcommands(stage)) + (stage.program in pixel.PROGRAMS)
    ours, theirs = ours[named:], theirs[named:]
    if fault.family == "missing_file":
        ours = [word for word in ours if base_name(word) in fault.line] or ours
    if not ours or ours == theirs or (named and stage.program in ("git", "gh")):
        return True
    return any(base_name(word) == base_name(another) for word in ours[:20] for another in theirs[:20])


def _difference(
    failed: Call, stage: Stage, fault: Fault, later: Call, other: Stage, before: list[Stage]
) -> tuple[str, str] | None:
    """Name the change that explains why the same job now works."""
    if later.escalated and not failed.escalated:
        return "escalated", ""
    if fault.family == "usage" and fault.subject and not any(w.partition("=")[0] == fault.subject for w in other.argv):
        wanted_flag = fault.subject.startswith("-")
        new = [w.partition("=")[0] for w in other.argv if w not in stage.argv and w.startswith("-") == wanted_flag]
        return ("flag", f"{fault.subject} → {new[0]}") if new else ("no_flag", fault.subject)
    added = sorted({word.partition("=")[0] for word in other.env if word not in stage.env})
    if added and other.argv == stage.argv:
        return "env", ", ".join(added)
    if fault.family == "missing_file":
        moved = (w for w in commands.operands(other) if w not in stage.argv and base_name(w) in fault.line)
        if path := next(moved, ""):
            return "path", _folder_of(path, later.repo)
    for step in reversed(before):
        if commands.is_install(step) and commands.name(step) != commands.name(stage):
            return "setup", " ".join(step.argv[:6])
        if step.program in pixel.PROGRAMS and commands.name(step) in pixel.REPAIRS:
            return "setup", " ".join(step.argv[:3])
        if step.program in ("source", ".") and step not in failed.stages:
            return "setup", " ".join(step.argv[:2])
        if step.program == stage.program == "git" and commands.name(step) in ("git pull", "git rebase", "git stash"):
            return "setup", commands.name(step)
        if commands.name(stage) == "gh pr create" and commands.name(step) == "git push":
            return "setup", "git push"
    if later.cwd != failed.cwd and other.argv == stage.argv:
        return "folder", _folder_of(later.cwd + "/", later.repo)
    return None


def _unchanged(stage: Stage, other: Stage, edited: bool) -> tuple[str, str]:
    return "edited" if edited else "retry" if other.argv == stage.argv else "changed", ""


def _folder_of(path: str, repo: str) -> str:
    return (os.path.dirname(path.replace("\\", "/")) + "/").removeprefix(repo + "/").replace("//", "/") or "./"

"""After a failure, find the call that did the same job and worked, and what made the difference."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence

from lib import redact
from lib.shell import Stage, base_name
from pixel_retro.friction import harmless, same_job
from pixel_retro.friction.model import Recovery, describe
from pixel_retro.friction.same_job import same_topic
from pixel_retro.friction.vocabulary import Remedy
from pixel_retro.pixel import tables
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import commands, pixel
from pixel_retro.transcripts.events import Call, Fault
from pixel_retro.transcripts.vocabulary import Action, Family, Outcome

Way = tuple[Remedy, str]  # a Recovery's kind and detail

LOOK_AHEAD = 20
_FALLBACK_REACH = 5
_FILE_REACH = 8  # a later edit of the same file is more likely another task
_WORKED = (Outcome.OK, Outcome.BENIGN)
_NOT_MENDED_BY_CODE = frozenset({Family.SANDBOX, Family.SANDBOX_NETWORK, Family.NETWORK})
_MENDED_BY_CODE = frozenset({Family.TEST, Family.DIAGNOSTIC, Family.EXCEPTION})
# Steps that explain no recovery.
_ROUTINE = frozenset({"git add", "git commit", "git branch", "mkdir", "ps", "env", "read", "local", "shift", "trap"})


def find_recovery(calls: Sequence[Call], index: int, fault: Fault) -> tuple[Recovery, int] | None:
    """Return the recovery of calls[index], and the index of the call that made it."""
    failed = calls[index]
    stage = failed.stages[fault.stage] if fault.stage >= 0 and failed.action == Action.SHELL else None
    if stage and stage.program == "cd":  # the job is what it was to run there
        stage = failed.stages[commands.main_stage(failed.stages)]
    term = pixel_term(failed, stage)
    clues = _clues(stage) if stage else ()
    for position in range(index + 1, min(index + 1 + (LOOK_AHEAD if stage else _FILE_REACH), len(calls))):
        later = calls[position]
        if later.outcome not in _WORKED or later.time < (failed.ended or 0) - 0.001:
            continue  # a call issued before the failure was known is no answer to it
        way = None
        if term and position - index <= _FALLBACK_REACH:
            searcher, sought = native_search(later)
            way = (Remedy.FALLBACK, searcher) if same_topic(term, sought) else None
        if not way and stage and any(map(later.command.__contains__, clues)):
            way = _by_command(failed, stage, fault, later, calls[index + 1 : position])
        elif not way and not stage and later.outcome == Outcome.OK and later.action == failed.action:
            way = _by_tool(failed, fault, later, calls[index + 1 : position])
        if way and not (
            way[0] in (Remedy.EDITED, Remedy.CHANGED, Remedy.ADDED) and fault.family in _NOT_MENDED_BY_CODE
        ):
            return Recovery(way[0], redact.one_line(redact.mask_command(way[1]), 80), describe(later)), position
    return None


def pixel_term(call: Call, stage: Stage | None) -> str:
    """Return what a pixel lookup was after, or "" for any other call."""
    if stage is None:
        return call.target if pixel.mcp_subcommand(call.tool) in tables.RETRIEVAL else ""
    is_lookup = stage.program in pixel.PROGRAMS and commands.name(stage) in tables.RETRIEVAL
    return commands.search_term(stage) if is_lookup else ""


def native_search(call: Call) -> tuple[str, str]:
    """Return the searcher and the pattern of a native search, or empty strings."""
    if call.action == Action.SEARCH:
        return call.tool, call.target
    stage = next(filter(commands.is_search, call.stages), None) if call.action == Action.SHELL else None
    return (commands.name(stage), commands.search_term(stage)) if stage else ("", "")


def _clues(stage: Stage) -> tuple[str, ...]:
    """Words of which a related command has at least one; the others are never parsed."""
    return (stage.program.partition("-")[0], *map(base_name, commands.operands(stage)[:4]), *stage.argv[1:2])


def _by_tool(failed: Call, fault: Fault, later: Call, between: Sequence[Call]) -> Way | None:
    if failed.action == Action.OTHER and later.tool == failed.tool and later.target == failed.target:
        return (Remedy.RETRY, "") if failed.target else (Remedy.CHANGED, "")
    names = {base_name(failed.target)}
    if (
        fault.family == Family.EDIT_MISMATCH and "/" in fault.line
    ):  # of a patch's files, the error names the one at fault
        names.add(base_name(fault.line).rstrip(":"))
    names.discard("")
    if base_name(later.target) not in names:
        return None
    if fault.family == Family.MISSING_FILE and later.target != failed.target:
        return _moved(failed.target, later.target, later.repo)
    if failed.action == Action.EDIT and fault.family.startswith("edit_"):
        looks = [call.command or call.target for call in between if call.action != Action.EDIT]
        looked = any(name in look for look in looks for name in names)
        return (Remedy.REREAD if looked else Remedy.REWORDED), ""
    return (Remedy.CHANGED, "") if later.target == failed.target else None


def _by_command(failed: Call, stage: Stage, fault: Fault, later: Call, between: Sequence[Call]) -> Way | None:
    for position, other in enumerate(later.stages[:50]):
        if other.piped != stage.piped or (later.outcome == Outcome.BENIGN and not commands.is_search(other)):
            continue
        if other.program != stage.program or (
            other.argv[0] != stage.argv[0] and fault.family == Family.MISSING_PROGRAM
        ):
            if (way := same_job.by_other_program(stage, fault, other)) and not same_job.rehearses(stage, other):
                return way
        elif same_job.by_same_program(stage, fault, other) and not same_job.rehearses(stage, other):
            if fault.family == Family.MISSING_FILE and (paths := _namesakes(stage, fault, other)):
                return _moved(*paths, later.repo)
            steps = [step for call in between if call.outcome == Outcome.OK for step in call.stages]
            tried = {step.argv for step in failed.stages}
            steps = [step for step in (*steps, *later.stages[:position]) if step.argv not in tried]
            edited = any(call.action == Action.EDIT for call in between) or any(map(commands.changes_files, steps))
            explained = other.argv != stage.argv or (edited and fault.family in _MENDED_BY_CODE)
            return (
                _in_an_earlier_try(failed, stage, fault, between)
                or _in_the_call(failed, stage, fault, later, other)
                or _known_setup(stage, steps)
                or (None if explained or fault.family == Family.SANDBOX else _last_step(stage, steps, fault))
                or _otherwise(failed, stage, later, other, edited)
            )
    return None


def _namesakes(stage: Stage, fault: Fault, other: Stage) -> tuple[str, str] | None:
    """Return the path that the error names, and the later stage's path of the same name."""
    missing = {base_name(word): word for word in commands.operands(stage) if base_name(word) in fault.line}
    found = (word for word in commands.operands(other) if word not in stage.argv and base_name(word))
    return next(((missing[base_name(word)], word) for word in found if base_name(word) in missing), None)


def _moved(missing: str, found: str, repo: str) -> Way | None:
    missing, found = (repos.tidy_path(path).removeprefix(repo + "/") for path in (missing, found))
    return (Remedy.PATH, _folder_of(found, repo)) if same_job.same_file(missing, found) else None


def _in_an_earlier_try(failed: Call, stage: Stage, fault: Fault, between: Sequence[Call]) -> Way | None:
    """A try that got as far as another error shows what ended this one; later changes were for that error."""
    for call in between:
        met = call.faults[0] if call.faults else None
        if met and met.stage >= 0 and call.stages[met.stage].argv == stage.argv and met.family != fault.family:
            if way := _in_the_call(failed, stage, fault, call, call.stages[met.stage]):
                return way
    return None


def _in_the_call(failed: Call, stage: Stage, fault: Fault, later: Call, other: Stage) -> Way | None:
    """Name the change to the command that explains why it now works."""
    if later.escalated and not failed.escalated:
        return Remedy.ESCALATED, ""
    if fault.family == Family.USAGE and fault.subject and (way := _instead_of(fault.subject, stage, other)):
        return way
    if (
        fault.family == Family.MISSING_PROGRAM
        and fault.subject in failed.command.split()
        and fault.subject not in later.command
    ):
        return Remedy.NO_FLAG, fault.subject  # a wrapper such as timeout
    if other.argv != stage.argv and fault.family not in _NOT_MENDED_BY_CODE:
        return None
    if "sudo " in later.command and "sudo " not in failed.command:
        return Remedy.RUNNER, "sudo"
    added = [word for word in other.env if word not in stage.env]
    if fault.family == Family.SANDBOX and other.argv != stage.argv:
        # Another command may just avoid what was blocked: credit only a variable that can move the blocked path.
        added = [word for word in added if "/" in fault.line and ("/" in word or "$" in word)]
    return (Remedy.ENV, ", ".join(sorted({word.partition("=")[0] for word in added}))) if added else None


def _instead_of(refused: str, stage: Stage, other: Stage) -> Way | None:
    """Name what took the place of a refused flag or word: one of the same shape, or nothing."""
    ours, theirs = _shapes(stage), _shapes(other)
    if refused in theirs or refused not in ours:
        return None
    new = [word for word, shape in theirs.items() if word not in ours and shape == ours[refused]]
    return (Remedy.FLAG, f"{refused} → {new[0]}") if new else (Remedy.NO_FLAG, refused)


def _shapes(stage: Stage) -> dict[str, str]:
    shapes = {}
    for word, following in zip(stage.argv[1:], (*stage.argv[2:], "-")):
        if word.startswith("-"):
            shapes[word.partition("=")[0]] = "option" if "=" in word or not following.startswith("-") else "switch"
        else:
            shapes.update(dict.fromkeys(word.split(","), "word"))
    return shapes


def _known_setup(stage: Stage, steps: list[Stage]) -> Way | None:
    for step in reversed(steps):
        if step.program == "export" and (names := [word.partition("=")[0] for word in commands.operands(step)]):
            return Remedy.ENV, ", ".join(names)
        repairs = step.program in pixel.PROGRAMS and commands.name(step) in tables.REPAIRS
        installs = commands.is_install(step) and commands.name(step) != commands.name(stage)
        if repairs or installs or step.program in ("source", "."):
            return Remedy.SETUP, _step_text(step)
    return None


def _last_step(stage: Stage, steps: list[Stage], fault: Fault) -> Way | None:
    """Name the last step that did anything, for a command that then worked unchanged."""
    step_taken = next(filter(_does_something, reversed(steps)), None)
    if step_taken is None or commands.name(step_taken) == commands.name(stage):
        return None
    if fault.family in _MENDED_BY_CODE and step_taken.program == "git" and not harmless.prepares(step_taken):
        return None  # the check passed on other code
    # git's arguments are branches and messages, which differ each time.
    return Remedy.SETUP, commands.name(step_taken) if step_taken.program == "git" else _step_text(step_taken)


def _step_text(step: Stage) -> str:
    """Spell a step up to its first free text or flag's value, which may be a message or a password."""
    words = redact.mask_command(shlex.join(step.argv)).split()[:6]
    flags = harmless.STEP_FLAGS | ({"-m"} if step.program.startswith("python") else set())
    for position, (before, word) in enumerate(zip(words, words[1:]), 1):
        is_value = before.startswith("-") and before not in flags and not word.startswith("-")
        if is_value or not re.fullmatch(r"[\w./:@+~-]+", word):
            return " ".join(words[:position])
    return " ".join(words)


def _does_something(step: Stage) -> bool:
    if step.program in commands.SCAFFOLDING or step.program in pixel.PROGRAMS or commands.name(step) in _ROUTINE:
        return False
    if harmless.prepares(step) and not harmless.is_check(step):  # `make generate`
        return True
    if "uninstall" in step.argv or (commands.name(step) == "git config" and len(commands.operands(step)) > 2):
        return True  # by its name alone it would pass for a check, or for a look at a setting
    looks = (
        commands.shows_data(step) or commands.answers_by_exit(step) or "--help" in step.argv or "--version" in step.argv
    )
    return not (looks or commands.is_check(step) or commands.changes_files(step) or commands.is_inline_script(step))


def _otherwise(failed: Call, stage: Stage, later: Call, other: Stage, edited: bool) -> Way:
    if later.cwd != failed.cwd and other.argv == stage.argv and not edited:
        return Remedy.FOLDER, _folder_of(later.cwd + "/", later.repo)
    if edited or later.command.strip() == failed.command.strip():
        return Remedy.EDITED if edited else Remedy.RETRY, ""
    flags = [word.partition("=")[0] for word in other.argv if word.startswith("-") and word not in stage.argv]
    only_added = flags and set(stage.argv) <= set(other.argv) and set(other.env) <= set(stage.env)
    return (Remedy.ADDED, " ".join(flags)) if only_added else (Remedy.CHANGED, "")


def _folder_of(path: str, repo: str) -> str:
    return (os.path.dirname(path.replace("\\", "/")) + "/").removeprefix(repo + "/").replace("//", "/") or "./"

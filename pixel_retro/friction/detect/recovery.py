"""After a failure, find the call that did the same job and worked, and what made the difference."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence
from itertools import takewhile

from lib import redact
from lib.shell import Stage, base_name
from pixel_retro.friction import harmless
from pixel_retro.friction.model import Recovery, describe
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
_SOURCING = ("source", ".", "export")
_MISSING_TASK = (
    r"(?i)missing script|script not found|find a script named|no rule to make target|no task |how to build task"
    r"|does not contain recipe|(?:task|command) \S+ (?:does not exist|not found)"
)
_TASK_REACH = 3
# Steps that explain no recovery.
_ROUTINE = frozenset({"git add", "git commit", "git branch", "mkdir", "ps", "env", "read", "local", "shift", "trap"})
# Programs that stand in for one another. `cargo test` and `npm test` share their words, but not their job.
_INTERCHANGEABLE = [
    commands.words(group)
    for group in (
        "npm pnpm yarn bun npx pnpx bunx", "pip pip3 uv pipx poetry", "python python3 py", "docker podman nerdctl",
        "mvn mvnw", "gradle gradlew", "curl wget", "terraform tofu", "make gmake just",
    )
]  # fmt: skip
_SYNONYMS = {"add": "install", "i": "install"}
_FILLERS = frozenset({"run", "exec", "pip"})
_REHEARSAL = re.compile(
    r"(?i)-{0,2}(?:\w*dry[-_]?run|what-?if|simulate|noop|no-act|just-print|preview|pretend)(?:=.*)?"
    r"|--(?:help|version|check|list|collect-only|print|plan|validate(?:-only)?)|-[hn]"
)
_NARROWING = commands.words("-run -skip -k --filter --grep --deselect --skip --ignore --testNamePattern")
_LOOKS = commands.words("list ls show status view get describe info log help")
_BARE_WORD = re.compile(r"[a-z][a-z\d-]*")
_SAME_WITHOUT_OPERANDS = ("git push", "git pull", "git fetch", "git commit")
_OTHERS_CODE = commands.words("node_modules vendor site-packages .venv venv third_party Pods .git")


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
        if not way and stage and position - index <= _TASK_REACH and re.search(_MISSING_TASK, fault.line):
            way = _other_task(stage, later)
        if not way and not stage and later.outcome == Outcome.OK and later.action == failed.action:
            way = _by_tool(failed, fault, later, calls[index + 1 : position])
        if way and not (
            way[0] in (Remedy.EDITED, Remedy.CHANGED, Remedy.ADDED) and fault.family in _NOT_MENDED_BY_CODE
        ):
            in_one_folder = all(call.cwd == failed.cwd for call in calls[index : position + 1])
            steps = steps_in(calls[index + 1 : position]) if way[0] == Remedy.SETUP and in_one_folder else ()
            return Recovery(way[0], redact.one_line(redact.mask_command(way[1]), 80), describe(later), steps), position
    return None


def steps_in(calls: Sequence[Call]) -> tuple[str, ...]:
    """Return the lines that worked and did more than look."""
    worked = (call for call in calls if call.outcome == Outcome.OK)
    return tuple(
        describe(call)
        for call in worked
        if any(one.program in _SOURCING or _does_something(one) for one in call.stages)
    )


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


def _other_task(stage: Stage, later: Call) -> Way | None:
    """A check that the runner does not have gave way to one that it has. Any other task may do another job."""
    others = (one for one in later.stages if one.program == stage.program and one.argv != stage.argv)
    other = next(filter(harmless.is_check, others), None) if harmless.is_check(stage) else None
    if other is None or _rehearses(stage, other) or commands.name(other) == commands.name(stage):
        return None
    missing, found = (commands.name(one).rpartition(" ")[2] for one in (stage, other))
    if same_topic(missing, found):
        return Remedy.FLAG, f"{missing} → {found}"
    return Remedy.FALLBACK, commands.name(other)  # it may check something else, so no rule is made of it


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
            if (way := _by_other_program(stage, fault, other)) and not _rehearses(stage, other):
                return way
        elif _by_same_program(stage, fault, other) and not _rehearses(stage, other):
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
    return (Remedy.PATH, _folder_of(found, repo)) if _same_file(missing, found) else None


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


def same_topic(first: str, second: str) -> bool:
    """Whether two patterns look for the same thing.

    >>> same_topic("apply_coupon", "Coupon"), same_topic("cart", "order")
    (True, False)
    """
    shorter, longer = sorted((first.lower(), second.lower()), key=len)
    return bool(shorter) and (shorter == longer or (len(shorter) >= 4 and shorter in longer))


def _same_file(missing: str, found: str) -> bool:
    """Whether a file that exists is the one that was meant, and no mere namesake. Both are relative to the repository.

    >>> _same_file("cli/commands/a.go", "cli/a.go"), _same_file("api/README.md", "docs/README.md")
    (True, False)
    """
    (*ours, name), (*theirs, other) = (
        [part for part in re.split(r"[/\\]", path) if part not in ("", ".", "..")] or [""] for path in (missing, found)
    )
    if not name or name != other or not _OTHERS_CODE.isdisjoint(set(theirs) - set(ours)):
        return False
    if not ours:
        return not re.match(r"[/~]|\w:", found)
    return bool(theirs) and (ours[-1] == theirs[-1] or set(ours) <= set(theirs) or set(theirs) <= set(ours))


def _rehearses(stage: Stage, other: Stage) -> bool:
    """Whether the later stage gained a flag or a variable that makes it only look, pretend, or check less."""
    gained = {*other.argv[1:], *other.env} - {*stage.argv, *stage.env}
    if _short_flags(other) - _short_flags(stage) == {"n"}:  # `-a` became `-an`
        gained.add("-n")
    if commands.shows_data(other) or commands.is_check(other):
        gained -= {"-h", "-n"} if other.program != "make" else set()  # there they number lines, or count workers
    if commands.is_check(other) and not _NARROWING.isdisjoint(word.partition("=")[0] for word in gained):
        return True
    return any(_REHEARSAL.fullmatch(word) for word in gained)


def _short_flags(stage: Stage) -> set[str]:
    return {letter for word in stage.argv if re.fullmatch(r"-[a-zA-Z]+", word) for letter in word[1:]}


def _by_other_program(stage: Stage, fault: Fault, other: Stage) -> Way | None:
    """Return the kind and detail of the recovery, if another program does the same job."""
    if other.program in commands.SCAFFOLDING or (commands.answers_by_exit(other) and not commands.is_search(stage)):
        return None
    if stage.program in other.argv[1:] and not commands.is_install(other) and not commands.shows_data(other):
        for start, word in enumerate(other.argv[1:], 1):  # `mise x buf -- buf lint` names it twice
            if word == stage.program and other.argv[start + 1 : start + 2] == stage.argv[1:2]:
                return Remedy.RUNNER, " ".join(other.argv[:start])
    if fault.family == Family.MISSING_PROGRAM and fault.subject in stage.argv[1:] and fault.subject in other.argv[1:]:
        ours, theirs = (one.argv.index(fault.subject, 1) for one in (stage, other))  # `uv run ty`, then `uvx ty`
        same = stage.argv[ours : ours + 2] == other.argv[theirs : theirs + 2] and not commands.is_install(other)
        return (Remedy.RUNNER, " ".join(other.argv[:theirs])) if same else None
    if commands.is_search(stage) and commands.is_search(other):
        same = same_topic(commands.search_term(stage), commands.search_term(other))
        return (Remedy.PROGRAM, other.program) if same else None
    if stage.program in pixel.PROGRAMS and other.program == "git":
        same = commands.name(other).removeprefix("git ") in commands.name(stage).split("-")
        return (Remedy.FALLBACK, commands.name(other)) if same else None
    if stage.program == "-".join(other.argv[:2]):  # docker-compose, now docker compose
        return Remedy.PROGRAM, " ".join(other.argv[:2])
    return (Remedy.PROGRAM, other.argv[0]) if _stands_in(stage, fault, other) else None


def _stands_in(stage: Stage, fault: Fault, other: Stage) -> bool:
    missing = fault.family == Family.MISSING_PROGRAM
    if missing and other.program.rstrip("0123456789.") == stage.program:
        return True
    asked = _request(stage)
    if not asked or asked != _request(other) or fault.family == Family.MISSING_FILE:
        return False
    pair = {stage.program, other.program}
    if (
        stage.program in other.program
        or other.program in stage.program
        or any(pair <= group for group in _INTERCHANGEABLE)
    ):
        return True
    names_a_file = any("." in word or "/" in word for word in asked)
    return missing and names_a_file and commands.shows_data(stage) == commands.shows_data(other)


def _request(stage: Stage) -> list[str]:
    return [_SYNONYMS.get(word, word) for word in commands.operands(stage) if word not in _FILLERS]


def _by_same_program(stage: Stage, fault: Fault, other: Stage) -> bool:
    if fault.family == Family.MISSING_PROGRAM and fault.subject == stage.program:
        return "--version" not in other.argv
    if "--help" in other.argv:
        return False
    ours, theirs = commands.operands(stage), commands.operands(other)
    if commands.name(stage) != commands.name(other):
        return fault.family == Family.USAGE and _is_respelt(fault.subject, ours, theirs)
    named = len(commands.subcommands(stage)) + (stage.program in pixel.PROGRAMS)
    ours, theirs = ours[named:], theirs[named:]
    if fault.family == Family.MISSING_FILE:
        ours = [word for word in ours if base_name(word) in fault.line] or ours
    ours, theirs = ([word for word in words[:20] if " " not in word and "$" not in word] for words in (ours, theirs))
    if ours == theirs:
        return True
    kept = {base_name(word) for word in ours} & {base_name(word) for word in theirs}
    if commands.shows_data(stage) or commands.is_check(stage):  # these vary their operands freely
        return bool(kept) or not ours or (fault.family == Family.USAGE and stage.program in ("git", "gh"))
    if any(word != another for word, another in zip(_verbs(stage), _verbs(other))):
        return fault.family == Family.USAGE and _is_respelt(fault.subject, ours, theirs)
    lost, gained = ([word for word in words if base_name(word) not in kept] for words in (ours, theirs))
    if not _LOOKS.isdisjoint(gained):
        return False
    if not theirs:
        return commands.name(stage) in _SAME_WITHOUT_OPERANDS
    return not (lost and gained) or fault.family == Family.USAGE or (bool(kept) and any(w in fault.line for w in lost))


def _verbs(stage: Stage) -> list[str]:
    """Return the plain words that open a command, which say what it is to do: `s3api put-bucket-tagging`."""
    return list(takewhile(_BARE_WORD.fullmatch, stage.argv[1:]))


def _is_respelt(refused: str, ours: list[str], theirs: list[str]) -> bool:
    """Whether only the refused word changed: to a near one, or to any other with the same arguments after it."""
    changes = [(word, another) for word, another in zip(ours, theirs) if word != another]
    if len(ours) != len(theirs) or [word for word, _ in changes] != [refused]:
        return False
    from difflib import SequenceMatcher

    return ours[-1] != refused or SequenceMatcher(None, *changes[0]).ratio() >= 0.6

"""What a failure may really be about. One session cannot tell a cause from chance; `causes` asks the others."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence

from lib import redact
from lib.shell import Stage, base_name
from pixel_retro.friction.model import Occurrence, Suspect
from pixel_retro.friction.vocabulary import Remedy, Signal
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.calls.error_patterns import FAILED_TESTS, NO_PATH, NO_PROJECT
from pixel_retro.transcripts.events import Call, Fault, Transcript
from pixel_retro.transcripts.vocabulary import Action, Family, Outcome

_REACH = 20  # calls searched on each side of a failure
_PATH_FAMILIES = (Family.MISSING_FILE, Family.ERROR, Family.EXCEPTION, Family.OTHER)
_WORD = re.compile(r"""[^\s'"`‘’,;|&=()<>]+""")
# Git Bash's /tmp and /c/…, as a Windows program receives or resolves them.
_GIT_BASH_PATH = r"(?i)^(?:[a-z]:)?/(?:tmp|[a-z])/|^files/git/"


def suspect_of(item: Occurrence, transcript: Transcript, index: int) -> Suspect | None:
    """Return the narrower cause that a call's main fault suggests."""
    call = transcript.calls[index]
    fault = call.faults[0]
    stage = call.stages[fault.stage] if fault.stage >= 0 else None
    if item.signal != Signal.FAILURE or item.tool == "pixel":
        return None
    # In a long line, a later command may have been blamed.
    if fault.line.startswith(("SyntaxError", "IndentationError")) and any(map(commands.is_inline_script, call.stages)):
        return Suspect(Family.MANGLED_SCRIPT, fault.line, f"inline script|{fault.line}")
    if item.family in (Family.TEST, Family.DIAGNOSTIC):
        return _red_before_the_work(item, fault, transcript.calls[index + 1 : index + 1 + _REACH])
    if item.family not in _PATH_FAMILIES or fault.family == Family.NO_GLOB_MATCH:
        return None
    wrong_folder = Suspect(Family.WRONG_FOLDER, "", f"{fault.command}|run from the wrong folder")
    if (stage and NO_PROJECT.search(fault.line)) or (item.recovery and item.recovery.kind == Remedy.FOLDER):
        return wrong_folder
    path = _missing_path(call, fault, stage)
    if not path:
        return None
    said_by_git_bash = fault.line.endswith("No such file or directory") and "/Git/" not in fault.line
    if call.repo[1:2] == ":" and re.search(_GIT_BASH_PATH, path) and not said_by_git_bash:
        return Suspect(Family.GIT_BASH_PATH, "", f"{fault.command}|given a Git Bash path")
    if stage and _is_elsewhere(path, stage, transcript.calls, index):
        return wrong_folder
    if stage and _was_a_look(stage):
        return None
    if stage and stage.program != "cd" and _is_relative(path) and call.cwd != transcript.cwd:
        path = f"{repos.tidy_path(call.cwd)}/{path}"
    for root in (repos.tidy_path(transcript.cwd), call.repo):
        path = path.removeprefix(root + "/")
    path = redact.one_line(path, 120)
    return Suspect(Family.SAME_PATH, path, f"{fault.command}|no such path: {path}")


def _red_before_the_work(item: Occurrence, fault: Fault, following: Sequence[Call]) -> Suspect | None:
    """A red result that the agent neither caused nor mended: a flaky test, or a check that always fails."""
    if item.recovery and item.recovery.kind == Remedy.EDITED:
        return None
    words = _WORD.findall(fault.line)
    if fault.family == Family.DIAGNOSTIC:
        subject = base_name(words[0].partition(":")[0]) if words else ""
        touched = any(subject in (call.command or call.target) and is_edit(call) for call in following)
        if touched or "." not in subject:
            return None
    else:
        names = re.sub(r"^\W*(?i:fail(?:ed)?|error|test|not ok \d+)\b\W*", "", fault.line)
        subject = redact.one_line(re.split(r" - | \.\.\. | [(\[]\d|:\d", names)[0], 80)
        compared = any("git stash" in call.command for call in following)  # to see whether it fails without the change
        names_a_test = fault.line.startswith("--- FAIL: ") or any(one.search(fault.line) for one in FAILED_TESTS)
        if not names_a_test or fault.line.startswith("Tests run") or (item.dropped and not compared):
            return None
    line = re.sub(r"(?<![A-Za-z_\d])\d+(?:\.\d+)?", "_", fault.line.replace("\\", "/"))
    return Suspect(Family.ALWAYS_RED, subject, f"check|{redact.one_line(line, 160)}")


def _missing_path(call: Call, fault: Fault, stage: Stage | None) -> str:
    """Return the path that an error says is not there, with forward slashes."""
    if fault.family != Family.MISSING_FILE and not NO_PATH.search(fault.line):
        return ""
    said = [word.rstrip(":.") for word in _WORD.findall(fault.line.replace("\\\\", "\\"))]
    typed = set(stage.argv[1:]) if stage else set()
    named = [word for word in said if "/" in word or "\\" in word or word in typed]
    given = call.target if call.action in (Action.READ, Action.EDIT) else call.where.partition(" ")[0]
    path = named[-1] if named else "" if stage else redact.mask(given)
    return repos.tidy_path(path).removeprefix("./")


def _is_elsewhere(path: str, stage: Stage, calls: Sequence[Call], index: int) -> bool:
    """Whether a relative path is right, but from another folder than the one the shell was in."""
    if not _is_relative(path):
        return False
    folder = _plain(calls[index].cwd)
    tried = folder if stage.program == "cd" else f"{folder}/{path}".lower()  # a call's folder includes its leading cd
    if "/{0}/{0}/".format(path.lower().partition("/")[0]) in tried + "/":
        return True
    if "/" not in path and stage.program != "cd":  # a bare name that turns up in another folder was a guess
        return False
    moved = calls[index].command.startswith("cd ")
    for other in calls[max(0, index - _REACH) : index + _REACH]:
        text = (other.command or other.target).replace("\\", "/")
        for word in _WORD.findall(text[:2000]) if other.outcome == Outcome.OK and path in text else ():
            if word == path or word.endswith("/" + path):
                here = other.cwd if f"cd {word}" in text else f"{other.cwd}/{word}"
                moves_first = word == path and text.startswith("cd ") and not moved and other.time > calls[index].time
                if moves_first or _plain(here if _is_relative(word) else word) != tried:
                    return True
    return False


def _is_relative(path: str) -> bool:
    return path[:1] not in "/~$" and path[1:2] != ":"


def _plain(path: str) -> str:
    """Spell a path so that Windows' and Git Bash's spellings compare equal."""
    return posixpath.normpath(re.sub(r"^/?([a-z]):", r"/\1", path.replace("\\", "/").lower()))


def _was_a_look(stage: Stage) -> bool:
    """It only tried whether the path is there, or read it beside others."""
    among_others = commands.shows_data(stage) and len(commands.operands(stage)) > 2
    return among_others or stage.then == "||" or ("2>", "/dev/null") in stage.redirects


def is_edit(call: Call) -> bool:
    if call.action != Action.SHELL:
        return call.action == Action.EDIT
    return any(
        commands.changes_files(s) or (commands.is_inline_script(s) and "write" in call.command) for s in call.stages
    )

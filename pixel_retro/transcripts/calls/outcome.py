"""Decide how a call ended, from its exit code and its output. The output itself is not kept."""

from __future__ import annotations

import re

from lib import redact
from lib.fingerprint import user_values
from lib.shell import Stage, base_name
from pixel_retro.transcripts.calls import commands, error_line, piped_failure, pixel
from pixel_retro.transcripts.calls.error_line import Cause
from pixel_retro.transcripts.calls.error_patterns import FAILED_CD, USAGE_LINE
from pixel_retro.transcripts.events import Call, Fault
from pixel_retro.transcripts.vocabulary import Action, Family, Outcome

TIMEOUT_EXIT = 124
_BROKEN_PIPE_EXIT = 141
_NOT_EXECUTABLE_EXIT = 126
_OTHER_ANSWERS = {"terraform plan": (2,), "systemctl is-active": (3,), "systemctl status": (3,)}
_PULL_URL = r"https://[\w.-]{1,100}(?::\d+)?/[\w.-]{1,100}/[\w.-]{1,100}/pull/\d{1,9}"
_INCIDENTAL = frozenset({Family.USAGE, Family.AUTH, Family.LOCK, Family.CONFLICT, Family.MISSING_FILE})
_ENVIRONMENT = frozenset({Family.PERMISSION, Family.NETWORK})
_ZSH_ABORTED = "(eval):"  # the command never ran, though a host may take its exit code for "no match"
_SHELL_OWN = frozenset({Family.MISSING_PROGRAM, Family.NO_GLOB_MATCH, Family.SHELL_SYNTAX, Family.SHELL_SETTING})
_MAX_STAGES = 200
# Words by which an error gives away the program or the subcommand that it comes from.
_SIGNS = {
    "git": ("fatal: ", "(publickey"),
    "git add": ("pathspec", "ignored by"),
    "git push": ("rejected", "upstream", "(publickey"),
    "git commit": ("hook",),
    "docker": ("daemon",),
    "gh": ("GraphQL", "HTTP 4", "gh auth"),
}


def tool_name(call: Call) -> str:
    """Name a call as a fingerprint does."""
    if call.command:
        return commands.label(call.stages) or call.tool
    return pixel.mcp_subcommand(call.tool) or call.tool


def settle(call: Call, output: str, failed: bool | None, code: int | None = None, sandboxed: bool = False) -> None:
    """Set the outcome of a call that ran. `failed` is None where the host did not say."""
    call.exit_code = code
    call.outcome = Outcome.UNKNOWN if failed is None else Outcome.FAILED if failed else Outcome.OK
    if call.action != Action.SHELL:
        if failed:
            reject(call, output)
        elif call.tool.startswith(pixel.MCP_PREFIX):
            _read_pixel_notes(call, output)
        return
    command = call.command
    if "pixel" in command and any(stage.program in pixel.PROGRAMS for stage in call.stages):
        _read_pixel_notes(call, output)
    if "create" in command and "/pull/" in output and re.search(r"\bpr\s+create\b", command):
        call.pull_urls = _created_pulls(error_line.tidy(output))
    if failed:
        _explain_failure(call, error_line.tidy(output), sandboxed)
    elif output and (failed is None or _loses_exit_codes(command) or output.startswith(_ZSH_ABORTED)):
        _look_for_hidden_failure(call, error_line.tidy(output), sandboxed)


def _loses_exit_codes(command: str) -> bool:
    return "|" in command or ";" in command or "\n" in command


def reject(call: Call, output: str) -> None:
    """Set the outcome of a call that the host's own tool answered with an error."""
    call.outcome = Outcome.FAILED
    call.faults = (_fault(call, error_line.tool_cause(error_line.tidy(output[:4000]))),)


def stop(call: Call, outcome: Outcome, family: Family, line: str) -> None:
    """Set the outcome of a call that was refused, timed out or cut short."""
    call.outcome = outcome
    call.faults = (_fault(call, Cause(family, line), commands.main_stage(call.stages)),)


def add_fault(call: Call, output: str) -> None:
    """Note a host error met while handling a call, which leaves the call's own outcome alone."""
    call.faults += (Fault(call.tool, redact.one_line(redact.mask(error_line.tool_cause(output).line)), Family.ERROR),)


def _read_pixel_notes(call: Call, output: str) -> None:
    notes, call.tags = pixel.read_notes(error_line.tidy(output))
    call.notes = tuple((Family(kind), redact.mask(line)) for kind, line in notes)


def _created_pulls(output: str) -> tuple[str, ...]:
    """Return the PR URLs that stand alone on a line, as `gh pr create` prints them, unless it says one existed."""
    existing = re.findall(rf"already exists:\s+({_PULL_URL})", output)
    printed = re.findall(rf"(?m)^(?:[\w ]{{1,20}}[:=] ?)?({_PULL_URL})\s*$", output)
    return tuple(url for url in dict.fromkeys(printed) if url not in existing)


def _explain_failure(call: Call, output: str, sandboxed: bool) -> None:
    if call.exit_code == TIMEOUT_EXIT:
        stop(call, Outcome.TIMEOUT, Family.TIMEOUT, "timed out")
        return
    stated = error_line.stated_cause(output)
    known = error_line.known_causes(output) if stated.family != Family.SILENT else []
    if not (known and known[0].family in _SHELL_OWN) and _is_an_answer(call.stages, call.exit_code, output, stated):
        call.outcome = Outcome.BENIGN
        if output and len(call.stages) > 1:
            _look_for_hidden_failure(call, output, sandboxed)
        return
    if stated.family in (Family.TEST, Family.DIAGNOSTIC):
        # Tests print all manner of errors on purpose; only what stops them from running outranks them.
        incidental = _INCIDENTAL if sandboxed else _INCIDENTAL | {Family.PERMISSION}
        known = [cause for cause in known if cause.family not in incidental]
    if stated.family == Family.SILENT:
        usage = USAGE_LINE.search(output[:2000])
        stated = Cause(Family.USAGE, usage[0].strip()) if usage else Cause(Family.SILENT, "no error message")
    _record(call, known[:1] + [cause for cause in known[1:] if cause.family in _ENVIRONMENT], stated, output, sandboxed)


def _record(call: Call, known: list[Cause], stated: Cause, output: str, sandboxed: bool) -> None:
    if sandboxed and not call.escalated and call.exit_code != _NOT_EXECUTABLE_EXIT:
        renamed = {Family.PERMISSION: Family.SANDBOX, Family.NETWORK: Family.SANDBOX_NETWORK}
        known = [cause._replace(family=renamed.get(cause.family, cause.family)) for cause in known]
    # Beside a known cause, another error line may be its echo or a second fault; the detectors decide.
    second = known and stated.family == Family.ERROR and known[0].family not in _SHELL_OWN
    causes = [*known, stated._replace(family=Family.ASIDE)] if second else known or [stated]
    distinct = {cause.line: cause for cause in reversed(causes)}
    call.faults = tuple(
        _fault(call, cause, _failed_stage(call.stages, cause, output, bool(call.exit_code)))
        for cause in causes
        if distinct[cause.line] is cause
    )
    call.outcome = Outcome.DENIED if causes[0].family == Family.SANDBOX and not call.masked else Outcome.FAILED


def _is_an_answer(stages: tuple[Stage, ...], code: int | None, output: str, stated: Cause) -> bool:
    """Whether a non-zero exit is how the command says "no"."""
    real = [stage for stage in stages if stage.program not in commands.SCAFFOLDING and not stage.captured]
    if not real or FAILED_CD.search(output[:300]):
        return False
    last = real[-1]
    if code == _BROKEN_PIPE_EXIT or ("--help" in last.argv and "usage" in output[:2000].lower()):
        return True
    workers = [stage for stage in real if not commands.shows_data(stage) and not commands.answers_by_exit(stage)]
    always_ran = len(real) > 1 and commands.answers_by_exit(last) and real[-2].then in (";", "|")
    if workers and not always_ran and stated.family not in (Family.SILENT, Family.OTHER):
        return False
    complaint = re.search(rf"(?m)^(?:{'|'.join(re.escape(s.program) for s in real[:20])}|fatal|error): .*", output)
    if complaint:
        probe = complaint[0].startswith(("ls: ", "which: ")) and "ermission" not in complaint[0]
        return probe or commands.name(last) in ("git rev-parse", "git cat-file", "git symbolic-ref")
    if commands.name(last) in ("gh pr checks", "gh pr view", "gh run watch"):
        return code == 8 or "no pull requests found" in output or "\t" in output or "no checks" in output
    if not workers and any(op == "2>" and target == "/dev/null" for op, target in last.redirects):
        return True
    if code in _OTHER_ANSWERS.get(commands.name(last), ()) and (code != 2 or "-detailed-exitcode" in last.argv):
        return True
    if code not in (None, 1) and not (code == 123 and last.program == "xargs"):
        return False
    if commands.answers_by_exit(last):
        return True
    asked = any(commands.answers_by_exit(stage) and stage.then == "&&" for stage in real)
    return asked and (not workers or stated.family == Family.SILENT)


def _look_for_hidden_failure(call: Call, output: str, sandboxed: bool) -> None:
    unknown = call.outcome == Outcome.UNKNOWN or output.startswith(_ZSH_ABORTED)
    if cause := piped_failure.hidden_cause(call.command, output, unknown, call):
        call.masked = call.outcome == Outcome.OK
        _record(call, [cause], cause, output, sandboxed)
    elif line := piped_failure.doubtful_line(call.command, output, unknown):
        call.last_line = redact.mask(line)


def doubtful_fault(call: Call) -> Fault:
    """Return the fault that a call had, if its `last_line` is an error after all."""
    cause = next(iter(error_line.known_causes(call.last_line)), None) or error_line.stated_cause(call.last_line)
    return _fault(call, cause, _failed_stage(call.stages, cause, call.last_line))


def _fault(call: Call, cause: Cause, index: int = -1) -> Fault:
    stage = call.stages[index] if index >= 0 else None
    name = commands.name(stage) if stage else pixel.mcp_subcommand(call.tool) or call.tool
    if (
        cause.family == Family.MISSING_PROGRAM and cause.subject == "Python"
    ):  # the Store's stub answers to several names
        typed = stage.program if stage and stage.program.startswith("python") else "python"
        cause = Cause(cause.family, f"command not found: {typed}", typed)
    if stage and cause.family == Family.MISSING_PROGRAM and base_name(cause.subject) == stage.program:
        name = stage.program
    line = redact.one_line(redact.mask(cause.line, redact.secrets_in(call.command[:20_000])), 300)
    subject = cause.subject if cause.subject in line else ""
    red = cause.family in (Family.TEST, Family.DIAGNOSTIC)
    values = user_values(stage.argv[1:], name, line) if stage and not red else ()
    return Fault(redact.one_line(redact.mask(name), 80), line, cause.family, subject, index, values)


def _failed_stage(stages: tuple[Stage, ...], cause: Cause, output: str, exit_kept: bool = False) -> int:
    """Return the index of the stage that the error points at, else of the main one.

    With `exit_kept`, the line exited with an error, which a stage that feeds a pipe seldom causes.
    """
    if len(stages) < 2:
        return len(stages) - 1
    speaker = base_name(cause.subject if cause.family == Family.MISSING_PROGRAM else cause.line.partition(":")[0])
    said = {*re.findall(r"[\w./-]+", cause.line), *re.findall(r"\w+", cause.line)}
    main = commands.main_stage(stages)

    def evidence(index: int) -> tuple[int, bool, int]:
        stage = stages[index]
        name = commands.name(stage)
        points = 4 * (stage.program == speaker or (stage.program == "cd" and "cd:" in cause.line))
        points += 3 * (cause.family in (Family.TEST, Family.DIAGNOSTIC) and commands.is_check(stage))
        points += exit_kept and cause.family == Family.DIAGNOSTIC and commands.is_check(stage) and stage.then != "|"
        points += stage.program in pixel.PROGRAMS
        for key in {stage.program, name}:
            points += 2 * any(sign in cause.line for sign in _SIGNS.get(key, ()))
        helper = stage.program in commands.SCAFFOLDING or (stage.piped and commands.shows_data(stage))
        if not helper or stage.program in ("source", "."):
            points += (" " in name and name in cause.line) + any(
                len(word) > 2 and word in said for word in stage.argv[1:]
            )
            points += any(f"to {word}" in output[-2000:] for word in commands.subcommands(stage))
        return points, index == main, index

    return max(range(min(len(stages), _MAX_STAGES)), key=evidence)

"""Show a call to a guard as a PreToolUse hook would, and read its answer. The call is never run."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from typing import Any, NamedTuple

from lib import UsageError, process, redact, shell, store
from pixel_retro.fixes.reports import Verdict
from pixel_retro.friction.model import shown
from pixel_retro.transcripts import repos

SHELL_TOOL = "Bash"
STRICT_HOSTS = frozenset({"codex"})
STOPPED, PASSED, ASKED, CRASHED, TIMED_OUT = Verdict
_BLOCKING_EXIT = 2
_NO_SCRIPT = re.compile(r"(?:[-+][a-z]*[oO]|--rcfile|--init-file) .*|.* /(?:dev/stdin|(?:dev|proc/self)/fd/0)")
_SCRIPT_RUNNERS = shell.SHELLS | {"ash", "csh", "tcsh", "pwsh", "powershell", "eval", "source"}
# Interpreters exit 2 for faults of their own, which would pass for a block.
_OWN_FAULT = re.compile(
    r"(?m)^Traceback \(most recent call last\)|^\S+: can't open file "
    r"|^\S+: (?:line )?\d+: (?:[Ss]yntax error|unexpected EOF)"
    r"|^\S*sh: \d+: (?:cannot|Can't) open |^jq: error|^\S+: error: (?:unrecognized arguments|the following arguments)"
)

HookInput = dict[str, Any]


class Answer(NamedTuple):
    verdict: Verdict
    message: str = ""  # masked
    despite_exit: bool = False  # a JSON denial from a guard that then failed, which only some hosts obey


class Guard(NamedTuple):
    argv: tuple[str, ...]
    cwd: str
    seconds: float
    strict: bool = False  # for a host that reads a denial only after exit 0

    def ask(self, call: HookInput) -> Answer:
        env = {**os.environ, "CLAUDE_PROJECT_DIR": repos.checkout_of(self.cwd) or self.cwd}
        done = process.run(self.argv, self.seconds, self.cwd, env, json.dumps(call))
        verdict, message = _read_answer(done)
        despite_exit = verdict == STOPPED and done.code not in (0, _BLOCKING_EXIT)
        if despite_exit and self.strict:
            verdict, message = CRASHED, f"exit {done.code}, after which this agent ignores its JSON denial"
        secrets = redact.secrets_in(text_of(call)) if message else ()
        return Answer(verdict, redact.one_line(redact.mask_command(message, secrets), 300), despite_exit)


def command_from(words: Sequence[str]) -> tuple[str, ...]:
    """Return the guard's argument list; one quoted string is split as a shell would, and nothing is expanded."""
    try:
        argv = shlex.split(words[0]) if len(words) == 1 and not shutil.which(words[0]) else list(words)
    except ValueError as error:
        raise UsageError(f"the guard's command cannot be split: {error}") from None
    if not argv:
        raise UsageError("name the guard after `--`, as in: -- python3 guard.py")
    if runner := _runs_its_input(argv):
        raise UsageError(f"`{runner}` with no script would run the calls it is shown; name the guard's script")
    return tuple(argv)


def _runs_its_input(argv: Sequence[str]) -> str:
    """Return the shell in a command, behind any wrapper, that would take its standard input for a script."""
    stages = shell.parse(shlex.join(argv))
    for words in (argv, *(stage.argv for stage in stages)):
        for position, word in enumerate(words):
            following = zip(words[position:], words[position + 1 :])
            rest = [each for before, each in following if not _NO_SCRIPT.fullmatch(f"{before} {each}")]
            if shell.base_name(word).removesuffix(".exe") in _SCRIPT_RUNNERS and (
                "-s" in rest[:2] or all(each.startswith("-") for each in rest)
            ):
                return word
    return ""


def hook_input(tool: str, arguments: dict[str, Any], cwd: str) -> HookInput:
    return {
        "session_id": "pixel-retro",
        "transcript_path": os.devnull,
        "cwd": cwd,
        "permission_mode": "default",
        "hook_event_name": "PreToolUse",
        "tool_name": tool,
        "tool_input": arguments,
        "tool_use_id": "pixel-retro",
    }


def read_sample(sample: str, cwd: str) -> HookInput:
    """Read a SAMPLE: a command line, a hook's JSON input, or a file that holds either."""
    text = sample
    path = os.path.expanduser(sample) if "\0" not in sample else ""
    named_like_a_file = re.fullmatch(r"\S+\.(?:json|txt)", sample)
    if named_like_a_file or sample == "-" or (os.path.isfile(path) and not _is_program(path)):
        text = store.read_text(path)
    text = text.strip()
    if not text:
        raise UsageError(f"the sample {sample[:80]!r} is empty: give a command, a hook's JSON input, or a file")
    if not (named_like_a_file and sample.endswith(".json")) and not re.match(r"""\[?\s*\{\s*["'}]""", text):
        return hook_input(SHELL_TOOL, {"command": text}, cwd)
    try:
        given = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"the sample {shown(sample)[:80]!r} is not valid JSON: {error}") from None
    if isinstance(given, dict) and isinstance(given.get("tool_input"), dict):
        return {**hook_input(SHELL_TOOL, {}, cwd), **given}
    if isinstance(given, dict) and isinstance(given.get("command"), str):
        return hook_input(SHELL_TOOL, given, cwd)
    raise UsageError('a JSON sample is one object, such as {"tool_name": "Bash", "tool_input": {"command": "ls"}}')


def _is_program(path: str) -> bool:
    return os.access(path, os.X_OK) and store.read_bytes(path).startswith((b"#!", b"\x7fELF"))


def text_of(call: HookInput) -> str:
    """Return a call as one would name it, unmasked."""
    arguments = call["tool_input"]
    target = arguments.get("file_path") or arguments.get("pattern") or ""
    return str(arguments.get("command") or f"{call['tool_name']} {target}".strip())


def _read_answer(done: process.Finished) -> tuple[Verdict, str]:
    if done.code is None:
        return TIMED_OUT if done.stderr.startswith("no answer") else CRASHED, done.stderr
    last_line = done.stderr.strip().rpartition("\n")[2]
    if done.code == _BLOCKING_EXIT:
        if _OWN_FAULT.search(done.stderr[:4000]):
            return CRASHED, f"exit 2 from its own fault, which Claude Code takes for a block: {last_line}"
        return STOPPED, done.stderr
    try:
        verdict, message = _read_decision(json.loads(done.stdout)) if done.stdout.lstrip()[:1] == "{" else (PASSED, "")
    except (ValueError, AttributeError, RecursionError):
        verdict, message = CRASHED, "its output starts like JSON but is not one valid decision"
    if done.code != 0 and verdict != STOPPED:  # in Claude Code, a JSON denial blocks whatever the exit code
        return CRASHED, f"exit {done.code}, after which the call runs (exit 2 or a JSON denial blocks): {last_line}"
    return verdict, message


def _read_decision(said: dict[str, Any]) -> tuple[Verdict, str]:
    specific = said.get("hookSpecificOutput") or {}
    if specific and specific.get("hookEventName") != "PreToolUse":
        return CRASHED, 'Claude Code ignores a hookSpecificOutput without "hookEventName": "PreToolUse"'
    decision = specific.get("permissionDecision")
    if decision in ("deny", "ask"):
        return STOPPED if decision == "deny" else ASKED, str(specific.get("permissionDecisionReason") or "")
    if said.get("decision") == "block":
        return STOPPED, str(said.get("reason") or "")
    return PASSED, ""

"""Try someone's own hook: show it samples, then past calls, as a host would. No call is ever run."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, TypedDict

from lib import Refused, UsageError, Word, process, redact, shell, store
from pixel_retro.friction.model import Finding, describe, shown
from pixel_retro.transcripts import repos, workers
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.events import Transcript
from pixel_retro.transcripts.scan import Scan, scan
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.vocabulary import Action, Family, Outcome

SHELL_TOOL = "Bash"
STRICT_HOSTS = frozenset({"codex"})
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
MAX_EXAMPLES = 5
MAX_TIMEOUTS = 3
_BATCH = 32
_FAILED, _GOOD = (Outcome.FAILED, Outcome.DENIED, Outcome.TIMEOUT), (Outcome.OK, Outcome.BENIGN)
Question = tuple[str, str, str, str]  # tool, field, text, cwd


class Verdict(Word):
    """What a guard did with a call."""

    STOPPED = "stopped"
    PASSED = "passed"
    ASKED = "asked"
    CRASHED = "crashed"
    TIMED_OUT = "timed_out"


STOPPED, PASSED, ASKED, CRASHED, TIMED_OUT = Verdict


class Stopped(TypedDict):
    stopped: int
    total: int


class Backtest(TypedDict):
    failures: Stopped
    good_calls: Stopped
    other_failures: Stopped
    fingerprints: list[str]
    crashed: int
    asked_user: int
    without_outcome: int
    over_limit: int
    missed: list[dict[str, str]]  # these three: ref, command, message
    wrongly_stopped: list[dict[str, str]]
    crashes: list[dict[str, str]]


class Answer(NamedTuple):
    verdict: Verdict
    message: str = ""  # masked
    despite_exit: bool = False  # a JSON denial from a guard that then failed, which only some hosts obey


class Guard(NamedTuple):
    argv: tuple[str, ...]
    cwd: str
    environ: Mapping[str, str]
    seconds: float
    strict: bool = False  # for a host that reads a denial only after exit 0

    def ask(self, call: HookInput) -> Answer:
        env = {**self.environ, "CLAUDE_PROJECT_DIR": repos.checkout_of(self.cwd) or self.cwd}
        done = process.run(self.argv, self.seconds, self.cwd, env, json.dumps(call))
        verdict, message = _read_answer(done)
        despite_exit = verdict == STOPPED and done.code not in (0, _BLOCKING_EXIT)
        if despite_exit and self.strict:
            return Answer(CRASHED, f"exit {done.code}, after which this agent ignores its JSON denial")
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


class PastCall(NamedTuple):
    time: float
    ref: str
    tool: str
    text: str  # the command line, or the path or pattern
    field: str  # the key of `tool_input` that holds it
    cwd: str
    outcome: Outcome
    fingerprints: tuple[str, ...]
    description: str

    @property
    def question(self) -> Question:
        """What the guard gets to see; equal calls are asked about once."""
        return self.tool, self.field, self.text, self.cwd


def past_calls(tools: frozenset[str], transcript: Transcript) -> list[PastCall]:
    found = []
    for call in transcript.calls:
        tool = SHELL_TOOL if call.action == Action.SHELL else call.tool
        if tool in tools:
            field = {Action.SHELL: "command", Action.SEARCH: "pattern"}.get(call.action, "file_path")
            seen = (call.time, transcript.file.ref(call.turn), tool, call.command or call.target, field, call.cwd)
            faults = tuple(fault.fingerprint for fault in call.faults if fault.family != Family.ASIDE)
            found.append(PastCall(*seen, call.outcome, faults, describe(call)))
    return found


def calls_like(fires: Sequence[HookInput], scope: Scope) -> Scan[list[PastCall]]:
    """Find the past calls of the tools that these samples use."""
    return scan(scope, partial(past_calls, frozenset(str(sample["tool_name"]) for sample in fires)))


def backtest(
    tried: Guard, fires: Sequence[HookInput], scanned: Scan[list[PastCall]], finding: Finding | None, limit: int
) -> Backtest:
    """Count the guard's answers to past calls."""
    calls = sorted((call for _, found in scanned.results for call in found), reverse=True)
    settled = [call for call in calls if call.outcome in _FAILED + _GOOD]
    failures_first = sorted(settled, key=lambda call: call.outcome in _GOOD)
    answers = _ask_all(tried, list(dict.fromkeys(call.question for call in failures_first))[:limit], scanned.scope.jobs)
    asked = [call for call in settled if call.question in answers]
    stopped = {call for call in asked if answers[call.question].verdict == STOPPED}
    crashed = [call for call in asked if answers[call.question].verdict in (CRASHED, TIMED_OUT)]
    if finding:
        fingerprints = finding.fingerprints
        moments = {(item.ref, item.command) for item in finding.occurrences}
        aimed_at = {call for call in asked if (call.ref, call.description) in moments}
    else:
        failed = [call for call in asked if call.outcome in _FAILED]
        fingerprints = _aim(fires, failed, stopped)
        aimed_at = {call for call in failed if not set(fingerprints).isdisjoint(call.fingerprints)}
    failures = [call for call in asked if call in aimed_at]
    good = [call for call in asked if call not in aimed_at and call.outcome in _GOOD]

    def count(group: list[PastCall]) -> Stopped:
        return {"stopped": sum(call in stopped for call in group), "total": len(group)}

    def examples(found: list[PastCall]) -> list[dict[str, str]]:
        return [
            {"ref": call.ref, "command": shown(call.description), "message": answers[call.question].message}
            for call in found[:MAX_EXAMPLES]
        ]

    return {
        "failures": count(failures),
        "good_calls": count(good),
        "other_failures": count([call for call in asked if call not in aimed_at and call.outcome in _FAILED]),
        "fingerprints": fingerprints,
        "crashed": len(crashed),
        "asked_user": sum(answers[call.question].verdict == ASKED for call in asked),
        "without_outcome": len(calls) - len(settled),
        "over_limit": len(settled) - len(asked),
        "missed": examples([call for call in failures if call not in stopped]),
        "wrongly_stopped": examples([call for call in good if call in stopped]),
        "crashes": examples(crashed),
    }


def _aim(fires: Sequence[HookInput], failed: list[PastCall], stopped: set[PastCall]) -> list[str]:
    """Return the fingerprints that a guard is meant for: failures of the samples' commands, of a kind it stops."""
    names = {commands.name(stage) for sample in fires for stage in shell.parse(text_of(sample))}
    named = {mark for call in failed for mark in call.fingerprints if mark.partition("|")[0] in names}
    caught = {mark for call in failed if call in stopped for mark in call.fingerprints}
    return sorted(named & caught or named or caught)


def _ask_all(tried: Guard, questions: list[Question], jobs: int) -> dict[Question, Answer]:
    answers: dict[Question, Answer] = {}
    timeouts = 0
    with ThreadPoolExecutor(jobs or workers.core_count()) as pool:
        for start in range(0, len(questions), _BATCH):
            batch = questions[start : start + _BATCH]
            inputs = [hook_input(tool, {field: text}, cwd) for tool, field, text, cwd in batch]
            for question, answer in zip(batch, pool.map(tried.ask, inputs)):
                answers[question] = answer
                timeouts += answer.verdict == TIMED_OUT
                if timeouts == MAX_TIMEOUTS:
                    pool.shutdown(cancel_futures=True)
                    raise Refused(f"the guard hangs on past calls ({answer.message}), such as: {shown(question[2])}")
    return answers

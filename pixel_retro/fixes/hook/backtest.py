"""Show a guard the past calls of a window, as data, and count what it would have stopped."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from lib import Refused, shell
from pixel_retro.fixes.hook import guard
from pixel_retro.fixes.hook.guard import Answer, Guard, HookInput
from pixel_retro.fixes.reports import Backtest, Stopped
from pixel_retro.friction.model import Finding, describe, shown
from pixel_retro.report import coverage
from pixel_retro.transcripts import workers
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.events import Transcript
from pixel_retro.transcripts.scan import scan
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.vocabulary import Action, Family, Outcome

MAX_EXAMPLES = 5
MAX_TIMEOUTS = 3
_BATCH = 32
_FAILED, _GOOD = (Outcome.FAILED, Outcome.DENIED, Outcome.TIMEOUT), (Outcome.OK, Outcome.BENIGN)
Question = tuple[str, str, str, str]  # tool, field, text, cwd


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
        tool = guard.SHELL_TOOL if call.action == Action.SHELL else call.tool
        if tool in tools:
            field = {Action.SHELL: "command", Action.SEARCH: "pattern"}.get(call.action, "file_path")
            seen = (call.time, transcript.file.ref(call.turn), tool, call.command or call.target, field, call.cwd)
            faults = tuple(fault.fingerprint for fault in call.faults if fault.family != Family.ASIDE)
            found.append(PastCall(*seen, call.outcome, faults, describe(call)))
    return found


def backtest(tried: Guard, fires: Sequence[HookInput], scope: Scope, finding: Finding | None, limit: int) -> Backtest:
    """Count the guard's answers over the calls of the tools that the `fires` samples use."""
    scanned = scan(scope, partial(past_calls, frozenset(str(sample["tool_name"]) for sample in fires)))
    calls = sorted((call for _, found in scanned.results for call in found), reverse=True)
    settled = [call for call in calls if call.outcome in _FAILED + _GOOD]
    failures_first = sorted(settled, key=lambda call: call.outcome in _GOOD)
    answers = _ask_all(tried, list(dict.fromkeys(call.question for call in failures_first))[:limit], scope.jobs)
    asked = [call for call in settled if call.question in answers]
    stopped = {call for call in asked if answers[call.question].verdict == guard.STOPPED}
    crashed = [call for call in asked if answers[call.question].verdict in (guard.CRASHED, guard.TIMED_OUT)]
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
        "summary": "would have stopped {stopped} of {total} failures".format(**count(failures))
        + " and {stopped} of {total} good calls".format(**count(good)),
        "failures": count(failures),
        "good_calls": count(good),
        "other_failures": count([call for call in asked if call not in aimed_at and call.outcome in _FAILED]),
        "fingerprints": fingerprints,
        "crashed": len(crashed),
        "asked_user": sum(answers[call.question].verdict == guard.ASKED for call in asked),
        "without_outcome": len(calls) - len(settled),
        "over_limit": len(settled) - len(asked),
        "missed": examples([call for call in failures if call not in stopped]),
        "wrongly_stopped": examples([call for call in good if call in stopped]),
        "crashes": examples(crashed),
        "warnings": coverage.warnings(scanned),
    }


def _aim(fires: Sequence[HookInput], failed: list[PastCall], stopped: set[PastCall]) -> list[str]:
    """Return the fingerprints that a guard is meant for: failures of the samples' commands, of a kind it stops."""
    names = {commands.name(stage) for sample in fires for stage in shell.parse(guard.text_of(sample))}
    named = {mark for call in failed for mark in call.fingerprints if mark.partition("|")[0] in names}
    caught = {mark for call in failed if call in stopped for mark in call.fingerprints}
    return sorted(named & caught or named or caught)


def _ask_all(tried: Guard, questions: list[Question], jobs: int) -> dict[Question, Answer]:
    answers: dict[Question, Answer] = {}
    timeouts = 0
    with ThreadPoolExecutor(jobs or workers.core_count()) as pool:
        for start in range(0, len(questions), _BATCH):
            batch = questions[start : start + _BATCH]
            inputs = [guard.hook_input(tool, {field: text}, cwd) for tool, field, text, cwd in batch]
            for question, answer in zip(batch, pool.map(tried.ask, inputs)):
                answers[question] = answer
                timeouts += answer.verdict == guard.TIMED_OUT
                if timeouts == MAX_TIMEOUTS:
                    pool.shutdown(cancel_futures=True)
                    raise Refused(f"the guard hangs on past calls ({answer.message}), such as: {shown(question[2])}")
    return answers

"""A person names the command that mends a failure: that command is the failure's fix, and the two are one finding."""

from __future__ import annotations

from collections.abc import Sequence

from lib.shell import Stage
from pixel_retro.friction.model import Finding, Occurrence, Recovery, describe, replace
from pixel_retro.friction.said.turns import stretches
from pixel_retro.friction.vocabulary import Remedy, Signal
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.events import Call, Transcript
from pixel_retro.transcripts.vocabulary import Outcome

_CALLS_BEFORE = 5  # a failure further back is not what the person answers
_CALLS_AFTER = 5
_MAX_TURN_CHARS = 500  # in a longer turn, a command is more often quoted than ordered


def with_named_fixes(transcript: Transcript, found: list[Occurrence]) -> list[Occurrence]:
    """Give a failure the command that the person named next, where that got the failed job done."""
    failures = {
        item.turn: index for index, item in enumerate(found) if item.signal == Signal.FAILURE and not item.dropped
    }
    found, calls = list(found), transcript.calls
    for human, start, end in stretches(transcript) if failures else ():
        before, after = calls[max(start - _CALLS_BEFORE, 0) : start], calls[start:end][:_CALLS_AFTER]
        for position, call in enumerate(before if len(human.text) <= _MAX_TURN_CHARS else ()):
            if call.turn in failures and call.faults:
                item = found[failures[call.turn]]
                unmended = not any(_does_job(later, call, item.tool) for later in before[position + 1 :])
                if unmended and (fix := _named(human.text, call, item.tool, after)):
                    found[failures[call.turn]] = replace(item, recovery=fix)
    return found


def mended_by(request: Finding, failures: Sequence[Finding]) -> Finding | None:
    """Return the failure whose fix most turns of a repeated request name."""
    for failure in failures:
        for way, _ in failure.recoveries:
            if way.kind in (Remedy.NAMED, Remedy.SETUP):
                if 2 * sum(way.detail in item.clause for item in request.occurrences) > len(request.occurrences):
                    return failure
    return None


def _named(text: str, failed: Call, program: str, after: Sequence[Call]) -> Recovery | None:
    tried = {stage.argv for stage in failed.stages}
    for position, call in enumerate(after):
        for stage in call.stages if call.outcome == Outcome.OK else ():
            typed = "" if stage.argv in tried else _as_typed(stage, text)
            if typed and any(_does_job(later, failed, program) for later in after[position:]):
                return Recovery(Remedy.NAMED, typed, describe(call))
    return None


def _as_typed(stage: Stage, text: str) -> str:
    """Return as much of a command as the person typed, if that is two words or more."""
    if commands.shows_data(stage) or stage.program in commands.SCAFFOLDING:
        return ""
    starts = (" ".join(stage.argv[:length]) for length in range(min(len(stage.argv), 12), 1, -1))
    return next((start for start in starts if start in text), "")


def _does_job(call: Call, failed: Call, program: str) -> bool:
    """It succeeds, and holds the words of the failed command, whatever now runs them."""
    if call.outcome != Outcome.OK:
        return False
    jobs = [stage for stage in failed.stages if stage.program == program]
    return any(set(commands.operands(job) or job.argv[:1]) <= set(stage.argv) for job in jobs for stage in call.stages)

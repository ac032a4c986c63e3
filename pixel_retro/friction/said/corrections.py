"""A person says that the agent got it wrong, or names the command that mends a failure.

Fingerprints carry a digest of their words, never the words.
"""

from __future__ import annotations

from collections.abc import Sequence
from hashlib import blake2b

from lib.shell import Stage
from pixel_retro.friction.detect.recovery import steps_in
from pixel_retro.friction.model import Finding, Occurrence, Recovery, Said, describe, occurrence
from pixel_retro.friction.said.turns import stretches
from pixel_retro.friction.vocabulary import TURN_COST, Reason, Remedy, Signal
from pixel_retro.transcripts import cues
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.events import Call, Transcript
from pixel_retro.transcripts.vocabulary import Family, MarkKind, Outcome

_KEPT_CHARS = 1000
_STOPPED = (Outcome.INTERRUPTED, Outcome.DENIED)
_CALLS_BEFORE = 5  # a failure further back is not what the person answers
_CALLS_AFTER = 5
_MAX_TURN_CHARS = 500  # in a longer turn, a command is more often quoted than ordered


def detect(transcript: Transcript) -> list[Occurrence]:
    found = []
    for human in transcript.humans:
        if human.correction and not human.left_out:
            tool = cues.complained_tool(human.text)
            words = sorted(cues.topic_words(human.text))
            digest = _digest(" ".join(words) or f"{transcript.session} {human.turn}", 4)
            key = f"{tool}|the user complained of it" if tool else f"correction|topic {digest}"
            family = Family.COMPLAINT if tool else Family.CORRECTION
            said = Said(
                human.text[:_KEPT_CHARS], topic=() if tool else tuple(sorted(_digest(word, 3) for word in words))
            )
            item = occurrence(transcript, human, Signal.CORRECTION, family, key, "")
            found.append(item._replace(tool=tool, turns=TURN_COST, said=said))
    interrupts = [mark for mark in transcript.marks if mark.kind == MarkKind.INTERRUPT]
    stopped = [call.ended or call.time for call in transcript.calls if call.outcome in _STOPPED] if interrupts else []
    for mark in interrupts:
        if not any(0 <= mark.time - time < 2 for time in stopped):  # else the call has it
            item = occurrence(
                transcript, mark, Signal.CORRECTION, Family.INTERRUPT, "reply|interrupted by the user", ""
            )
            found.append(item._replace(dropped=Reason.BARE_INTERRUPT))
    return found


def _digest(text: str, size: int) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=size).hexdigest()


def is_alike(shared: int, first: int, second: int) -> bool:
    return 2 * shared >= max(first, second) or (shared >= 2 and 3 * shared >= 2 * min(first, second))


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
                    found[failures[call.turn]] = item._replace(recovery=fix)
    return found


def mended_by(request: Finding, failures: Sequence[Finding]) -> Finding | None:
    """Return the failure whose fix most turns of a repeated request name."""
    typed = ["\n".join(item.said.clauses) for item in request.occurrences if item.said]
    for failure in failures:
        for way, _ in failure.recoveries:
            if way.kind in (Remedy.NAMED, Remedy.SETUP):
                if 2 * sum(way.detail in words for words in typed) > len(typed):
                    return failure
    return None


def _named(text: str, failed: Call, program: str, after: Sequence[Call]) -> Recovery | None:
    tried = {stage.argv for stage in failed.stages}
    for position, call in enumerate(after):
        for stage in call.stages if call.outcome == Outcome.OK else ():
            typed = "" if stage.argv in tried else _as_typed(stage, text)
            if typed and any(_does_job(later, failed, program) for later in after[position:]):
                return Recovery(Remedy.NAMED, typed, describe(call), steps_in(after[:position]))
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

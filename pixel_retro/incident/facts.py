"""Gather a log's facts from the events that every reader gives."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping

from lib import redact
from lib.window import iso
from pixel_retro.incident.claim_words import SPEAKS_OF_TROUBLE
from pixel_retro.incident.model import NOTE, PASSED, Child, Failure, Log, Said, check
from pixel_retro.transcripts import hosts
from pixel_retro.transcripts.endings import Ending, Side
from pixel_retro.transcripts.events import Call, LogFile, Mark
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.vocabulary import Family, MarkKind, Outcome

RECENT_SECONDS = 600  # these hosts leave no sign of life while a tool runs
_CLOCK_SKEW_SECONDS = 60
_MAX_TEXT_CHARS = 100_000
_STOPPED_BY_PERSON = (Family.INTERRUPTED, Family.REFUSED_BY_USER)
_CHILD_STATUS = {Outcome.INTERRUPTED: "cancelled", Outcome.FAILED: "failed", Outcome.TIMEOUT: "timed_out"}


class Listener:
    """A text sink that keeps the assistant's words, and of the rest only what the checks need."""

    def __init__(self) -> None:
        self.said: list[Said] = []
        self.secrets: set[str] = set()

    def __call__(self, turn: int, time: float, role: str, text: str) -> None:
        self.secrets |= redact.secrets_in(text)
        if role == "assistant":
            self.said.append(Said(turn, role, text, False))
        elif role != "call":
            troubled = bool(SPEAKS_OF_TROUBLE.search(text, 0, _MAX_TEXT_CHARS))
            self.said.append(Said(turn, "tool" if role == "tool" else "prompt", "", troubled))


def read_log(file: LogFile, now: float, environ: Mapping[str, str]) -> Log:
    listener = Listener()
    transcript = hosts.read(file, sink=listener)
    damage = transcript.damage
    log = Log(transcript, damage.places, damage.count, said=listener.said, secrets=listener.secrets)
    log.torn = any(line == damage.lines for line, _ in damage.places)
    marks = [mark for mark in transcript.marks if mark.turn > transcript.copied_until]
    calls = [call for call in transcript.calls if call.turn > transcript.copied_until]
    log.moved_on = max([0, *(human.turn for human in transcript.humans if not human.mid_turn)])
    _sort_unanswered(log, calls)
    # A session handed over from a plan opens with the result of a call made in another file.
    first = min([damage.lines + 1, *(one.turn for one in calls), *(m.turn for m in marks if m.kind == MarkKind.REPLY)])
    log.strays = [mark.turn for mark in marks if mark.kind == MarkKind.ORPHAN_RESULT and mark.turn > first]
    log.ending = _ending(log, calls)
    errors = [mark for mark in marks if mark.kind == MarkKind.API_ERROR]
    for mark in errors:
        is_last_word = log.ending == Ending.FAILED and mark is errors[-1]
        log.failures.append(Failure(mark.turn, Side.PROVIDER if is_last_word else Side.RETRIED, mark.detail))
    ends = [mark for mark in marks if mark.kind == MarkKind.CHILD_ENDED]
    log.children = [_child(call, ends) for call in calls if call.child]
    log.unwritten = _unwritten_reply(log) if log.ending == Ending.OPEN and not log.open_calls else 0
    log.last_time = max([transcript.last or 0.0, *(call.ended or 0.0 for call in calls)])
    _note_liveness(log, now, environ)
    return log


def _sort_unanswered(log: Log, calls: list[Call]) -> None:
    transcript = log.transcript
    closed = {mark.detail for mark in transcript.marks if mark.kind == MarkKind.CLOSURE}
    cuts = [mark.turn for mark in transcript.marks if mark.kind in (MarkKind.INTERRUPT, MarkKind.API_ERROR)]
    prompts = [human.turn for human in transcript.humans if not human.mid_turn]
    for call in calls:
        if call.id in closed:
            log.closed_calls.append(call)
        elif call.outcome == Outcome.UNANSWERED:
            was_cut = _next(cuts, call.turn) < _next(prompts, call.turn)
            (log.cut_calls if was_cut else log.open_calls).append(call)


def _next(turns: list[int], start: int) -> float:
    index = bisect_left(turns, start)
    return turns[index] if index < len(turns) else float("inf")


def _ending(log: Log, calls: list[Call]) -> Ending:
    transcript = log.transcript
    last = {mark.kind: mark.turn for mark in transcript.marks if mark.turn > transcript.copied_until}
    spoken = {said.role: said.turn for said in log.said if said.turn > transcript.copied_until}
    prompts = [human.turn for human in transcript.humans if human.turn > transcript.copied_until]
    asked = max([last.get(MarkKind.TURN_START, 0), *(call.turn for call in calls), *prompts])
    # An error or an interrupt outranks the end of turn that the host writes with it, but not a later reply.
    for kind, ending in ((MarkKind.API_ERROR, Ending.FAILED), (MarkKind.INTERRUPT, Ending.INTERRUPTED)):
        if last.get(kind, 0) >= max(asked, last.get(MarkKind.REPLY, 0), spoken.get("assistant", 0), 1):
            return ending
    if last.get(MarkKind.TURN_END, 0) > asked:
        return Ending.ANSWERED
    is_unclosed = last.get(MarkKind.TURN_START, 0) > last.get(MarkKind.TURN_END, 0)
    if not is_unclosed and spoken.get("assistant", 0) > max(asked, spoken.get("tool", 0)):
        return Ending.ANSWERED  # older clients do not mark the bounds of a turn
    if calls and calls[-1].turn == asked and any(fault.family in _STOPPED_BY_PERSON for fault in calls[-1].faults):
        return Ending.INTERRUPTED
    return Ending.OPEN if asked else Ending.NONE


def _child(call: Call, ends: list[Mark]) -> Child:
    """Take the parent's last word on a subagent: a later notice or result, else how the call itself ended."""
    for mark in reversed(ends):
        name, _, status = mark.detail.rpartition(" ")
        if name in (call.id, call.child):
            return Child(mark.turn, call.child, status)
    waited_for = call.outcome == Outcome.OK and not call.background
    return Child(call.turn, call.child, "completed" if waited_for else _CHILD_STATUS.get(call.outcome, "started"))


def _unwritten_reply(log: Log) -> int:
    """Some clients count a reply's tokens at once, but write its call only when that has ended."""
    counted = [usage.turn for usage in log.transcript.usage if usage.turn > log.transcript.copied_until]
    replies = [mark.turn for mark in log.transcript.marks if mark.kind in (MarkKind.REPLY, MarkKind.TURN_END)]
    written = [
        turn for turn in (*replies, *(call.turn for call in log.transcript.calls)) if turn > log.transcript.copied_until
    ]
    counts_first = bool(counted) and all(counted[0] < turn for turn in written)
    return counted[-1] if counts_first and all(turn < counted[-1] for turn in written) else 0


def _note_liveness(log: Log, now: float, environ: Mapping[str, str]) -> None:
    variable = HOSTS[log.file.agent].session_variable
    if variable and environ.get(variable) == log.transcript.session:
        log.live = "certain"
        log.own_checks.append(check("live_writer", NOTE, "own_session"))
    elif -_CLOCK_SKEW_SECONDS < now - log.last_time < RECENT_SECONDS:
        log.live = "recent"
        log.own_checks.append(check("live_writer", NOTE, "recent", time=iso(log.last_time)))
    elif log.last_time:
        log.own_checks.append(check("live_writer", PASSED, "quiet_since", time=iso(log.last_time)))

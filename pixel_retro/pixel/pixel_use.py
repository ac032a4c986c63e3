"""Friction that only pixel has: weak answers, drift, slow reads, and being passed over."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lib.fingerprint import fingerprint
from lib.shell import Stage
from pixel_retro.friction.model import Occurrence, occurrence, replace
from pixel_retro.friction.recovery import find_recovery, native_search, pixel_term
from pixel_retro.friction.same_job import same_topic
from pixel_retro.friction.vocabulary import Signal
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import commands, pixel
from pixel_retro.transcripts.events import Call, Fault, Transcript
from pixel_retro.transcripts.vocabulary import Family, Outcome

_WEAK_WORDS = {Family.CAPPED: "answer capped", Family.UNRESOLVED: "answer unresolved", Family.EMPTY: "empty answer"}


class Invocation(NamedTuple):
    """A pixel call in a transcript, kept so that its action-log line is not counted a second time."""

    command: str
    started: float
    ended: float
    tags: tuple[str, ...]
    agent: str
    session: str
    ref: str
    turn: int
    repo: str


def detect(transcript: Transcript, explained: set[int], passed_over: bool) -> tuple[list[Occurrence], list[Invocation]]:
    """With `passed_over`, also report native commands for which pixel has its own."""
    found: list[Occurrence] = []
    invocations = []
    for index, call in enumerate(transcript.calls):
        if "pixel" not in call.command and "pixel" not in call.tool:
            continue
        uses = _uses(call)
        for name, _ in uses:
            ended = call.ended or call.time
            started = min(call.time, ended - (call.seconds or 0.0))
            ref = transcript.file.ref(call.turn)
            invocations.append(
                Invocation(
                    name, started, ended, call.tags, transcript.agent, transcript.owner, ref, call.turn, call.repo
                )
            )
        if uses:
            found += [
                replace(item, tool="pixel", spent=(index,)) for item in _in_call(transcript, index, *uses[0], explained)
            ]
    if passed_over:
        found += _passed_over(transcript, explained, bool(invocations))
    return found, invocations


def slow_read(name: str) -> str:
    return fingerprint(name, "slow read")


def _uses(call: Call) -> list[tuple[str, int]]:
    """Return the subcommand and stage index of each pixel invocation in a call."""
    if name := pixel.mcp_subcommand(call.tool):
        return [(name, -1)]
    return [(commands.name(stage), index) for index, stage in enumerate(call.stages) if stage.program in pixel.PROGRAMS]


def _in_call(transcript: Transcript, index: int, name: str, position: int, explained: set[int]) -> Iterator[Occurrence]:
    calls = transcript.calls
    call = calls[index]
    stage = call.stages[position] if position >= 0 else None
    weak = [(kind, line) for kind, line in call.notes if kind in pixel.WEAK_NOTES and call.outcome == Outcome.OK]
    for kind, line in weak[:1]:
        item = occurrence(transcript, call, Signal.WEAK_ANSWER, kind, fingerprint(name, _WEAK_WORDS[kind]), line)
        way, recovered_at = find_recovery(calls, index, Fault(name, line, kind, "", position)) or (None, index)
        explained.add(recovered_at)
        yield replace(item, recovery=way)
    for kind, line in call.notes:
        if kind not in pixel.WEAK_NOTES:
            typed = line.split("'")[1] if kind == Family.OLD_NAME else ""
            item = occurrence(transcript, call, Signal.DRIFT, kind, fingerprint(name, line, typed), line)
            yield replace(item, cause=kind, subject=typed)
    if stage and stage.program == "pixel-dev" and name == "install" and call.outcome == Outcome.OK:
        key = "install|a side build took over the install"
        yield occurrence(transcript, call, Signal.DRIFT, Family.SIDE_BUILD, key, "")
    alone = all(other is stage or other.program == "cd" or other.piped for other in call.stages)
    timed = pixel.is_timed_read(stage.argv[1:] if stage else [name])
    slow = call.outcome == Outcome.OK and (call.seconds or 0) > pixel.SLOW_SECONDS and not call.background
    if timed and alone and slow:
        item = occurrence(transcript, call, Signal.SLOW, Family.SLOW_READ, slow_read(name), f"{call.seconds:.1f} s")
        yield replace(item, seconds=call.seconds or 0.0, tentative=not call.exact)
    if not weak and name in pixel.SEARCHES and call.outcome == Outcome.OK and index + 1 < len(calls):
        searcher, sought = native_search(calls[index + 1])
        if same_topic(pixel_term(call, stage), sought) and calls[index + 1].time >= (call.ended or 0):
            explained.add(index + 1)
            key = fingerprint(name, "searched again natively")
            item = occurrence(transcript, call, Signal.BYPASS, Family.SEARCHED_AGAIN, key, searcher)
            yield replace(item, cause=item.family)


def _passed_over(transcript: Transcript, explained: set[int], pixel_ran: bool) -> Iterator[Occurrence]:
    for index, call in enumerate(transcript.calls):
        native = next(filter(None, map(_native_form, call.stages)), "") if index not in explained else ""
        if native and repos.is_indexed(call.repo, pixel_ran):
            counterpart = pixel.COUNTERPARTS[native]
            item = occurrence(
                transcript, call, Signal.BYPASS, Family.PASSED_OVER, f"{native}|used instead of pixel {counterpart}", ""
            )
            yield replace(item, tool="pixel", spent=(index,), subject=counterpart, cause=f"passed_over:{counterpart}")


def _native_form(stage: Stage) -> str:
    """Return the key of pixel.COUNTERPARTS that a stage matches, or ""."""
    name = commands.name(stage)
    flags = [word for word in stage.argv[1:] if word.startswith("-")]
    if name == "grep" and any(f == "--recursive" or (f[1:2] != "-" and "r" in f.lower()) for f in flags):
        name = "grep -r"
    elif name == "git log" and any(flag.startswith("-S") for flag in flags):
        name = "git log -S"
    return name if name in pixel.COUNTERPARTS and not stage.piped else ""

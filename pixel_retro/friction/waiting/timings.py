"""What one transcript shows of prompts and of long runs. A wait for a person is never run time."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, lru_cache, partial
from math import inf
from typing import NamedTuple

from lib import redact
from pixel_retro.friction.waiting import allow
from pixel_retro.transcripts.calls import commands, outcome, pixel
from pixel_retro.transcripts.events import Approval, Call, Transcript
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.vocabulary import Action, Family, Outcome

SLOW_SECONDS = 30
MAX_WAIT_SECONDS = 600  # past this, the person was doing something else
_REFUSALS = (Family.REFUSED_BY_USER, Family.REFUSED_BY_RULE, Family.REFUSED_BY_HOOK)
_ANSWERED = (Approval.APPROVED, Approval.REFUSED)
_RAN_TO_ITS_END = (Outcome.OK, Outcome.FAILED, Outcome.BENIGN, Outcome.UNKNOWN)


class Prompt(NamedTuple):
    """A call that the person was asked to approve."""

    command: str
    tool: str
    ref: str
    repo: str
    refused: bool
    seconds: float | None  # None: the host does not tell the wait from the run
    only_reads: bool  # none of its commands needs approval in itself
    known: allow.Known | None  # its command, if that only reads or checks
    sparable: bool  # a rule for that command would have spared this prompt


class Run(NamedTuple):
    """A command line that held the agent up by running."""

    commands: tuple[str, ...]  # those of the line that can have taken the time
    ref: str
    seconds: float
    lost: float  # less what a parallel run already covers


class Timings(NamedTuple):
    agent: str
    session: str
    prompts: list[Prompt]
    runs: list[Run]
    unclear: list[str]  # the commands of long calls that may have run, or waited
    refused: set[str]  # every command in a line that a person, a rule or a hook refused


def timings_of(transcript: Transcript) -> Timings:
    calls = transcript.calls
    denied = (call for call in calls if call.faults and call.faults[0].family in _REFUSALS)
    refused = {_shown(commands.name(stage)) for call in denied for stage in call.stages}
    prompted = [call for call in calls if call.approval in _ANSWERED and call.action != Action.WAIT]
    long = [call for call in calls if (call.seconds or 0) >= SLOW_SECONDS and _held_the_agent_up(call)]
    ran = [call for call in long if call.exact]
    unclear = [_shown(outcome.tool_name(call)) for call in long if not call.exact and call.approval not in _ANSWERED]
    prompts, runs = list(_prompts(transcript, prompted) if prompted else ()), list(_runs(transcript, ran))
    return Timings(transcript.agent, transcript.session, prompts, runs, unclear, refused)


def _held_the_agent_up(call: Call) -> bool:
    """A timeout and a slow pixel call are findings of their own, and a `sleep` or a watch is meant to last."""
    if call.action != Action.SHELL or call.background or call.outcome not in _RAN_TO_ITS_END:
        return False
    if call.outcome == Outcome.FAILED and not any(map(commands.is_check, call.stages)):
        return False  # it may have hung on what made it fail, such as a locked signing key
    return not any(commands.is_wait(stage) or stage.program in pixel.PROGRAMS for stage in call.stages)


def _prompts(transcript: Transcript, calls: list[Call]) -> Iterator[Prompt]:
    rules, first_unasked = HOSTS[transcript.agent].allow_rules, cache(partial(_first_unasked, transcript))
    counted_until = 0.0  # prompts that are open together are one wait
    for call in sorted(calls, key=lambda call: call.time + call.waited):
        refused, seconds = call.approval == Approval.REFUSED, None
        if call.waited or (call.exact and call.seconds is not None):
            answered = call.time + call.waited
            seconds = min(max(answered - max(call.time, counted_until), 0.0), MAX_WAIT_SECONDS)
            counted_until = answered
        # A call is named by what needed approval, not by the `tail` or `git diff` beside it.
        asked = allow.asked(call)
        named = tuple(stage for stage in asked if stage.program not in commands.SCAFFOLDING)
        name = _shown(commands.label(named) or outcome.tool_name(call))
        known = allow.known(asked[commands.main_stage(asked)].argv) if asked else None
        sparable = False
        if rules and known and not refused and call.repo == transcript.repo and allow.is_sparable(call, rules):
            # If it had already run unasked, it was allowed, and this prompt was about something else.
            sparable = call.escalated or call.turn < first_unasked(" ".join(known.prefix or known.whole))
        ref = transcript.file.ref(call.turn)
        yield Prompt(name, call.tool, ref, call.repo, refused, seconds, not asked, known, sparable)


def _first_unasked(transcript: Transcript, typed: str) -> float:
    """Return the turn in which a command first ran with no prompt."""
    uses = (call for call in transcript.calls if call.command.startswith(typed) or f"&& {typed}" in call.command)
    return next((call.turn for call in uses if call.approval == Approval.NONE and call.outcome in _RAN_TO_ITS_END), inf)


def _runs(transcript: Transcript, calls: list[Call]) -> Iterator[Run]:
    counted_until = 0.0
    for call in sorted(calls, key=lambda call: call.ended or 0.0):
        seconds, ended = call.seconds or 0.0, call.ended or 0.0
        working = [
            _shown(commands.name(stage))
            for stage in call.stages
            if not (stage.captured or stage.program in commands.SCAFFOLDING or commands.shows_data(stage))
        ]
        names = tuple(dict.fromkeys(working)) or (_shown(outcome.tool_name(call)),)
        yield Run(names, transcript.file.ref(call.turn), seconds, min(seconds, ended - counted_until))
        counted_until = ended


@lru_cache(maxsize=1024)
def _shown(name: str) -> str:
    return redact.one_line(redact.mask(name), 80)

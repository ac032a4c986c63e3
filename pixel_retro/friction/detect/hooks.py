"""The person's own hooks: one that crashes, is slow, or says the same thing on unrelated commands."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from lib import redact
from lib.shell import base_name, parse
from pixel_retro.friction.model import Occurrence, as_next, describe
from pixel_retro.friction.vocabulary import Reason, Signal
from pixel_retro.transcripts.calls import commands, error_line
from pixel_retro.transcripts.calls.error_patterns import BROKEN_SCRIPT
from pixel_retro.transcripts.events import Call, HookRun, Transcript
from pixel_retro.transcripts.vocabulary import Family

SLOW_SECONDS = 10
_UNRELATED_PROGRAMS = 5
_RUNS_PER_TURN = 10  # a hook's run costs the agent far less than a call does
_WHAT = {Family.HOOK_CRASH: "crashes", Family.HOOK_SLOW: "is slow", Family.HOOK_NOISY: "fires on unrelated commands"}


def detect(transcript: Transcript) -> Iterator[Occurrence]:
    alike: dict[tuple[Family, str, str], list[HookRun]] = {}
    for run in transcript.hooks:
        if family := _trouble(run):
            alike.setdefault((family, _name(run.command), run.said * (family == Family.HOOK_NOISY)), []).append(run)
    calls = {call.id: call for call in transcript.calls if call.command} if alike else {}
    for (family, name, _), runs in alike.items():
        dropped = Reason.NONE
        if family == Family.HOOK_NOISY:
            runs = [run for run in runs if run.call in calls and not _is_about(run, calls[run.call])]
            dropped = Reason.NONE if _unrelated([calls[run.call] for run in runs]) else Reason.UNCONFIRMED
        for number, run in enumerate(runs):
            item = _occurrence(transcript, run, family, name, calls.get(run.call))
            yield item._replace(dropped=dropped, turns=int(number % _RUNS_PER_TURN == 0))


def _trouble(run: HookRun) -> Family | None:
    if run.error and (not run.blocked or BROKEN_SCRIPT.search(run.error.partition("\n")[0])):
        return Family.HOOK_CRASH
    if not run.command:  # the client's own
        return None
    if (run.seconds or 0) >= SLOW_SECONDS:
        return Family.HOOK_SLOW
    return Family.HOOK_NOISY if run.said and run.call else None


def _is_about(run: HookRun, call: Call) -> bool:
    """Whether a hook's message names what the command does, as a reminder on commits names `commit`."""
    named = _words_in(run.said)
    return any(commands.name(stage).rpartition(" ")[2] in named for stage in call.stages)


@lru_cache(maxsize=64)
def _words_in(message: str) -> frozenset[str]:
    return frozenset(re.findall(r"[\w-]{3,}", message.lower()))


def _unrelated(calls: Sequence[Call]) -> bool:
    """Whether the commands are of many programs, and have none in common that the hook may be watching for."""
    programs = [{stage.program for stage in call.stages} - commands.SCAFFOLDING for call in calls[:50]]
    return len(set(map(frozenset, programs))) >= _UNRELATED_PROGRAMS and not set.intersection(*programs)


@lru_cache(maxsize=64)
def _name(command: str) -> str:
    """Name a hook by its script, else by its program.

    >>> _name('python3 "$ROOT/hooks/check.py" --fast'), _name("lint-staged --quiet")
    ('check.py', 'lint-staged')
    """
    stages = parse(command)
    script = re.search(r"[\w.-]+\.(?:sh|py|[cm]?js|ts|rb|ps1|go)\b", command)
    name = script[0] if script else commands.label(stages) or base_name(command)
    return redact.one_line(redact.mask(name), 60)


def _occurrence(transcript: Transcript, run: HookRun, family: Family, name: str, call: Call | None) -> Occurrence:
    name, turn = name or run.event, call.turn if call else run.turn
    if family == Family.HOOK_CRASH:
        error = error_line.stated_cause(error_line.tidy(run.error)).line or run.error
    else:
        error = f"{run.seconds:.0f} s" if family == Family.HOOK_SLOW else run.said
    key = f"hook {name}|{_WHAT[family]}"
    return Occurrence(
        Signal.SLOW if family == Family.HOOK_SLOW else Signal.FAILURE, family, key, key, run.event,
        redact.mask_command(run.command), redact.one_line(redact.mask(error), 160), run.time, transcript.repo,
        transcript.agent, transcript.owner, transcript.file.ref(turn), turn, transcript.branch, subject=name,
        cwd=transcript.cwd, seconds=run.seconds or 0.0, lost_seconds=run.seconds,
        then=as_next(describe(call)) if call else "",
    )  # fmt: skip

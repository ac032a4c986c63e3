"""What a transcript shows of pixel's use: its calls, weak answers, drift, slow reads, and native stand-ins."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lib.fingerprint import fingerprint
from lib.shell import Stage
from pixel_retro.pixel import tables
from pixel_retro.transcripts.calls import commands, pixel
from pixel_retro.transcripts.events import Call, Transcript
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


class Seen(NamedTuple):
    """Something amiss in a pixel call that did not fail."""

    family: Family
    fingerprint: str
    line: str
    subject: str = ""


def uses(call: Call) -> list[tuple[str, int]]:
    """Return the subcommand and stage index (-1 for an MCP tool) of each pixel invocation in a call."""
    if name := pixel.mcp_subcommand(call.tool):
        return [(name, -1)]
    if "pixel" not in call.command:
        return []
    return [(commands.name(stage), index) for index, stage in enumerate(call.stages) if stage.program in pixel.PROGRAMS]


def invocations(transcript: Transcript) -> Iterator[Invocation]:
    for call in transcript.calls:
        for name, _ in uses(call):
            ended = call.ended or call.time
            started = min(call.time, ended - (call.seconds or 0.0))
            ref = transcript.file.ref(call.turn)
            yield Invocation(
                name, started, ended, call.tags, transcript.agent, transcript.owner, ref, call.turn, call.repo
            )


def observe(call: Call, name: str, position: int) -> Iterator[Seen]:
    """Yield what is amiss in one of a call's `uses`."""
    stage, ok = call.stages[position] if position >= 0 else None, call.outcome == Outcome.OK
    weak = [(kind, line) for kind, line in call.notes if kind in tables.WEAK_NOTES and ok]
    for kind, line in weak[:1]:
        yield Seen(kind, fingerprint(name, _WEAK_WORDS[kind]), line)
    for kind, line in call.notes:
        if kind not in tables.WEAK_NOTES:
            typed = line.split("'")[1] if kind == Family.OLD_NAME else ""
            yield Seen(kind, fingerprint(name, line, typed), line, typed)
    if ok and stage and stage.program == "pixel-dev" and _sets_up(name, stage):
        yield Seen(Family.SIDE_BUILD, "install|a side build took over the install", "")
    alone = all(other is stage or other.program == "cd" or other.piped for other in call.stages)
    slow = ok and (call.seconds or 0) > tables.SLOW_SECONDS and not call.background
    if slow and alone and tables.is_timed_read(stage.argv[1:] if stage else [name]):
        yield Seen(Family.SLOW_READ, slow_read(name), f"{call.seconds:.1f} s")


def _sets_up(name: str, stage: Stage) -> bool:
    """From pixel 0.8 the set-up is `setup`, and `install SOURCE` adds a plugin."""
    adds_plugin = any(word.startswith("github:") for word in stage.argv)
    return (name == "install" and not adds_plugin) or (name == "setup" and "--remove" not in stage.argv)


def slow_read(name: str) -> str:
    return fingerprint(name, "slow read")


def native_form(stage: Stage) -> str:
    """Return the key of tables.COUNTERPARTS that a stage matches, or ""."""
    name = commands.name(stage)
    flags = [word for word in stage.argv[1:] if word.startswith("-")]
    if name == "grep" and any(f == "--recursive" or (f[1:2] != "-" and "r" in f.lower()) for f in flags):
        name = "grep -r"
    elif name == "git log" and any(flag.startswith("-S") for flag in flags):
        name = "git log -S"
    return name if name in tables.COUNTERPARTS and not stage.piped else ""

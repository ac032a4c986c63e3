"""Time lost without any failure: loops, work undone or done twice, and commands that block."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lib import commands, outcome, redact
from lib.events import Call, Transcript
from lib.fingerprint import fingerprint
from lib.friction.failures import LOOP_LENGTH, MAX_TURNS, is_own_command
from lib.friction.model import Occurrence, occurrence
from lib.friction.recovery import native_search, pixel_term
from lib.shell import base_name

BLOCKING_SECONDS = 60
_LOOP_GAP = 3  # calls from one try to the next
_SEARCH_STARTS = ("rg ", "grep ", "git grep ", "pixel ", "cd ")
_LOOKS = (
    "git status",
    "git diff",
    "git log",
    "gh run",
    "gh pr view",
    "ls",
    "ps",
    "tail",
    "tmux",
    "curl",
    "docker",
    "kubectl",
)


def detect(transcript: Transcript, explained: set[int]) -> list[Occurrence]:
    return [*_loops(transcript, explained), *_rework(transcript), *_blocking(transcript)]


def _loops(transcript: Transcript, explained: set[int]) -> Iterator[Occurrence]:
    for stretch in _stretches(transcript, explained):
        if len(stretch) < LOOP_LENGTH:
            continue
        searches = sum(call.action == "search" or call.command.startswith(_SEARCH_STARTS) for _, call in stretch)
        runs: dict[str, list[list[Call]]] = {}
        last_seen: dict[str, int] = {}
        for index, call in stretch:
            topic = _topic(call, searches >= LOOP_LENGTH)
            if not topic:
                continue
            if index - last_seen.get(topic, -_LOOP_GAP - 1) > _LOOP_GAP:
                runs.setdefault(topic, []).append([call])
            elif call.time >= (runs[topic][-1][-1].ended or call.time + 1):  # parallel calls are not retries
                runs[topic][-1].append(call)
            last_seen[topic] = index
        for topic, tries in ((topic, run) for topic, found in runs.items() for run in found if len(run) >= LOOP_LENGTH):
            if item := _loop(transcript, topic, tries):
                yield item


def _stretches(transcript: Transcript, explained: set[int]) -> Iterator[list[tuple[int, Call]]]:
    """Yield the runs of answered calls that no edit and no human turn divides."""
    prompts = sorted((human.turn for human in transcript.humans), reverse=True)
    stretch: list[tuple[int, Call]] = []
    for index, call in enumerate(transcript.calls):
        divided = call.action == "edit" or "sed -i" in call.command or "<<" in call.command
        while prompts and prompts[-1] < call.turn:
            divided = bool(prompts.pop())
        if divided:
            yield stretch
            stretch = []
        if call.action != "edit" and call.outcome in ("ok", "benign") and index not in explained:
            stretch.append((index, call))
    yield stretch


def _topic(call: Call, among_searches: bool) -> str:
    """Return what is equal for near-identical calls; a search's topic starts with `?`."""
    if among_searches and (call.action == "search" or call.command.startswith(_SEARCH_STARTS)):
        term = native_search(call)[1] or next(filter(None, (pixel_term(call, stage) for stage in call.stages)), "")
        if letters := re.sub(r"\\\w|[\W_]", "", term[:200].lower()):
            return "?" + letters
    if call.action == "read":
        return f"read {call.target}" if call.width is None else ""
    return f"{call.cwd} {call.command}" if call.command else ""


def _loop(transcript: Transcript, topic: str, tries: list[Call]) -> Occurrence | None:
    first = tries[0]
    polling = first.command.startswith(_LOOKS) or any(map(commands.is_wait, first.stages))
    if polling or is_own_command(first) or any(map(commands.changes_files, first.stages)):
        return None
    if topic.startswith("?"):
        searched = native_search(first)[1] or next(filter(None, (pixel_term(first, s) for s in first.stages)), "")
        family, about = "search_loop", redact.one_line(redact.mask(searched), 60)
        key = f"search|repeated: {about}"
    else:
        family, about = "call_loop", redact.mask(base_name(first.target) or outcome.tool_name(first))
        key = f"{redact.mask(outcome.tool_name(first))}|repeated unchanged: {about}"
    item = occurrence(transcript, first, "retry_loop", family, key, f"× {len(tries)}")
    item.subject, item.turns = about, min(len(tries) - 1, MAX_TURNS)
    return item


def _rework(transcript: Transcript) -> Iterator[Occurrence]:
    made: set[tuple[str, int, int]] = set()
    edited: set[str] = set()
    for call in transcript.calls:
        name = what = ""
        if call.outcome != "ok":
            continue
        if call.action == "edit":
            edited.add(base_name(call.target))
            if call.change and call.change[0] != call.change[1]:
                old, new = call.change
                what = (
                    "edit undone"
                    if (call.target, new, old) in made
                    else "same edit made twice" * ((call.target, old, new) in made)
                )
                made.discard((call.target, new, old))
                made.add((call.target, old, new))
                name = base_name(call.target)
        elif edited and ("git restore" in call.command or "git checkout" in call.command):
            undoing = [
                s
                for s in call.stages
                if commands.name(s) in ("git restore", "git checkout") and "--staged" not in s.argv
            ]
            name = next(
                (base_name(word) for stage in undoing for word in stage.argv[2:] if base_name(word) in edited), ""
            )
            edited.discard(name)
            what = "edit undone" * bool(name)
        if what:
            name = redact.one_line(redact.mask(name), 80)
            item = occurrence(transcript, call, "rework", "rework", f"edit|{what}: {name}", what)
            item.subject, item.turns = name, 2
            yield item


def _blocking(transcript: Transcript) -> Iterator[Occurrence]:
    busy_until = 0.0
    for call in transcript.calls:
        if (call.seconds or 0) < BLOCKING_SECONDS or call.action != "shell" or call.outcome != "ok" or call.background:
            continue
        name = redact.mask(outcome.tool_name(call))
        item = occurrence(
            transcript, call, "slow", "blocking", fingerprint(name, "blocks for over a minute"), f"{call.seconds:.0f} s"
        )
        if item.tool != "pixel":  # pixel has its own, lower limit
            ended = call.ended or 0.0
            item.cause, item.tentative = f"slow:{name}", True
            item.seconds, busy_until = max(0.0, min(call.seconds or 0.0, ended - busy_until)), max(busy_until, ended)
            item.dropped = "deliberate_wait" if any(map(commands.is_wait, call.stages)) else ""
            yield item

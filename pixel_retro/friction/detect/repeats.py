"""Time lost without any failure: loops, and work undone or done twice."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from lib import redact
from lib.shell import base_name, parse
from pixel_retro.friction.detect.failures import MAX_TURNS, is_own_command
from pixel_retro.friction.model import Occurrence, occurrence
from pixel_retro.friction.vocabulary import LOOP_LENGTH, Signal
from pixel_retro.pixel import tables
from pixel_retro.transcripts.calls import commands, outcome, pixel
from pixel_retro.transcripts.events import Call, Transcript
from pixel_retro.transcripts.vocabulary import Action, Family, Outcome

_LOOP_GAP = 3  # calls from one try to the next
_SEARCH_STARTS = ("rg ", "grep ", "git grep ", "pixel ")
_SEARCHER = re.compile(rf"(?:{'|'.join(sorted({*commands.SEARCHERS, *pixel.PROGRAMS}))})\b")
# Looking again at something that changes is not a retry.
_LOOKS = ("git status", "git diff", "git log", "gh run", "gh pr view", *"ls ps tail tmux curl docker kubectl".split())
_NOT_LETTERS = re.compile(r"\\\w|[\W_]+")
# Every call is compared with these, and an enum's members are slow to look up.
_EDIT, _READ, _SEARCH, _OK = Action.EDIT, Action.READ, Action.SEARCH, Outcome.OK
_ANSWERED = (Outcome.OK, Outcome.BENIGN)


def detect(transcript: Transcript, explained: set[int]) -> list[Occurrence]:
    return [*_loops(transcript, explained), *_rework(transcript)]


def _loops(transcript: Transcript, explained: set[int]) -> Iterator[Occurrence]:
    for stretch in _stretches(transcript, explained):
        if len(stretch) < LOOP_LENGTH:
            continue
        runs: dict[str, list[list[int]]] = {}
        last_seen: dict[str, int] = {}
        searches = _searches_close_together(stretch)
        topics = [(index in searches and _sought(call)) or _topic(call) for index, call in stretch]
        if len(set(topics)) > len(topics) - LOOP_LENGTH + 1:  # too few repeats for any loop
            continue
        for (index, call), topic in zip(stretch, topics):
            if index - last_seen.get(topic, -_LOOP_GAP - 1) > _LOOP_GAP:
                runs.setdefault(topic, []).append([index])
            elif call.time >= (transcript.calls[runs[topic][-1][-1]].ended or call.time + 1):  # not in parallel
                runs[topic][-1].append(index)
            last_seen[topic] = index
        for topic, tries in ((topic, run) for topic, found in runs.items() for run in found if len(run) >= LOOP_LENGTH):
            if item := _loop(transcript, topic, tries):
                yield item


def _stretches(transcript: Transcript, explained: set[int]) -> Iterator[list[tuple[int, Call]]]:
    """Yield the runs of answered calls that no edit and no human turn divides."""
    prompts = sorted((human.turn for human in transcript.humans), reverse=True)
    stretch: list[tuple[int, Call]] = []
    for index, call in enumerate(transcript.calls):
        divided = call.action == _EDIT or "sed -i" in call.command or "<<" in call.command
        while prompts and prompts[-1] < call.turn:
            divided = bool(prompts.pop())
        if divided:
            yield stretch
            stretch = []
        if call.action != _EDIT and call.outcome in _ANSWERED and index not in explained:
            stretch.append((index, call))
    yield stretch


def _searches_close_together(stretch: list[tuple[int, Call]]) -> set[int]:
    """Return where enough searches may meet to make a loop. No other command is worth parsing."""
    found = [index for index, call in stretch if call.action == _SEARCH or _may_search(call.command)]
    spans = zip(found, found[LOOP_LENGTH - 1 :])
    reach = _LOOP_GAP * (LOOP_LENGTH - 1)
    return {index for first, last in spans if last - first <= reach for index in range(first, last + 1)} & set(found)


def _may_search(command: str) -> bool:
    return command.startswith(_SEARCH_STARTS) or (command.startswith("cd ") and bool(_SEARCHER.search(command)))


def _sought(search: Call) -> str:
    """Return what is equal for near-identical searches, after a `?`; "" if it seeks no word."""
    letters = _NOT_LETTERS.sub("", _searched(search)[:200].lower())
    return letters and "?" + letters


def _topic(call: Call) -> str:
    """Return what is equal for identical calls."""
    if call.action == _READ and call.width is None:
        return f"read {call.where} {call.target}"
    return f"{call.cwd} {call.command}" if call.command else f"#{call.turn} {call.id}"


def _searched(call: Call) -> str:
    return call.target if call.action == _SEARCH else _search_term(call.command)


@lru_cache(maxsize=1024)
def _search_term(command: str) -> str:
    for stage in parse(command):
        if commands.is_search(stage) or (stage.program in pixel.PROGRAMS and commands.name(stage) in tables.RETRIEVAL):
            return commands.search_term(stage)
    return ""


def _surveys(searches: list[Call]) -> bool:
    """Whether they look for one thing in different places, rather than again in the same or after finding nothing."""
    places = Counter(map(_place, searches))
    misses = sum(call.outcome == Outcome.BENIGN for call in searches[:-1])
    respelled = len(set(map(_searched, searches))) >= LOOP_LENGTH
    return max(places.values()) < LOOP_LENGTH and not (respelled and misses >= LOOP_LENGTH - 1)


def _place(search: Call) -> tuple[str, ...]:
    """Return the folder, paths and file filters of a search, and what pages through its output."""
    typed = (word for stage in search.stages for word in stage.argv[1:])
    words = [word for word in typed if word != _searched(search) and (word[:1] != "-" or "=" in word)]
    return search.cwd, *(os.path.normpath(word) for word in (*words, search.where) if word not in ("", ".", "./"))


def _loop(transcript: Transcript, topic: str, tries: list[int]) -> Occurrence | None:
    first = transcript.calls[tries[0]]
    polling = first.command.startswith(_LOOKS) or any(map(commands.is_wait, first.stages))
    if polling or is_own_command(first) or any(map(commands.changes_files, first.stages)):
        return None
    if topic.startswith("?"):
        if _surveys([transcript.calls[index] for index in tries]):
            return None
        family, about = Family.SEARCH_LOOP, redact.one_line(redact.mask(_searched(first)), 60)
        key = f"search|repeated: {about}"
    else:
        family, about = Family.CALL_LOOP, redact.mask(base_name(first.target) or outcome.tool_name(first))
        key = f"{redact.mask(outcome.tool_name(first))}|repeated unchanged: {about}"
    item = occurrence(transcript, first, Signal.RETRY_LOOP, family, key, f"× {len(tries)}")
    return item._replace(subject=about, turns=min(len(tries) - 1, MAX_TURNS), spent=tuple(tries[1 : MAX_TURNS + 1]))


def _rework(transcript: Transcript) -> Iterator[Occurrence]:
    made: set[tuple[str, int, int]] = set()  # (path, old text, new text)
    edited: set[str] = set()
    for index, call in enumerate(transcript.calls):
        if call.action == _EDIT and call.outcome == _OK:
            edited.add(call.target)
            old, new = call.change or (0, 0)
            if (call.target, new, old) in made:
                made.remove((call.target, new, old))
                yield _reworked(transcript, index, call.target, "edit undone")
            elif (call.target, old, new) in made:
                yield _reworked(transcript, index, call.target, "same edit made twice")
            if old != new:
                made.add((call.target, old, new))
        elif call.outcome == _OK and ("git restore" in call.command or "git checkout" in call.command):
            restored = _restored_names(call)
            if undone := sorted(path for path in edited if base_name(path) in restored):
                edited.difference_update(undone)
                yield _reworked(transcript, index, undone[0], "edit undone")


def _restored_names(call: Call) -> set[str]:
    restoring = (stage for stage in call.stages if commands.name(stage) in ("git restore", "git checkout"))
    return {base_name(word) for stage in restoring if "--staged" not in stage.argv for word in stage.argv[2:]}


def _reworked(transcript: Transcript, index: int, path: str, what: str) -> Occurrence:
    name = redact.one_line(redact.mask(base_name(path)), 80)
    item = occurrence(transcript, transcript.calls[index], Signal.REWORK, Family.REWORK, f"edit|{what}: {name}", what)
    return item._replace(subject=name, turns=2, spent=(index,))

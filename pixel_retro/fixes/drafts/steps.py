"""What the agent did, time after time, when it was given one request."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from lib import Word
from lib.shell import Stage, base_name
from pixel_retro.friction import harmless
from pixel_retro.friction.model import Occurrence, shown
from pixel_retro.transcripts import hosts, lookup
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.events import Call, Transcript
from pixel_retro.transcripts.scan import Scan
from pixel_retro.transcripts.vocabulary import Action, Outcome

MAX_SESSIONS = 20  # the newest
MAX_STEPS = 8
_MAX_STEP_CHARS = 200
# What any task does, whatever was asked.
_ORIENTING = frozenset({"git status", "git branch", "git rev-parse", "git remote", "git worktree", "gh auth status"})
_SETTINGS = frozenset({"git config", "npm config", "pnpm config", "yarn config", "pip config"})  # they outlast the task
_FILE_TOOLS = commands.words("mkdir rm cp mv touch chmod ln kill ps xargs apply_patch env mktemp read local trap")
_SKILL = re.compile(r"([\w-]+)[/\\]SKILL\.md$|^/([\w:-]+)$")
_PLAIN_WORD = re.compile(r"[\w./:@=,+{}-]+")


class Means(Word):
    RUN = "run"
    CALL = "call"  # a tool of an MCP server
    FOLLOW = "follow"  # another skill


class Step(NamedTuple):
    command: str
    sessions: int  # in which it ran for this request
    means: Means


class Use(NamedTuple):
    name: str
    words: tuple[str, ...]  # as many of its first words as may be repeated unseen; none for a tool or a skill
    reads: bool
    means: Means = Means.RUN


Answer = list[Use]  # what succeeded between the request and the person's next words


def answers_to(items: Sequence[Occurrence], scanned: Scan[Any]) -> Iterator[list[Answer]]:
    """Yield each session's answers."""
    asked: dict[str, list[int]] = {}
    for item in items:
        asked.setdefault(lookup.parse_ref(item.ref)[0], []).append(item.turn)
    for name, turns in list(asked.items())[-MAX_SESSIONS:]:
        transcript = hosts.read(lookup.find_file(name, scanned.scope, scanned.files))
        spoken = [human.turn for human in transcript.humans if not human.left_out and not human.mid_turn]
        ends = [min((later for later in spoken if later > turn), default=float("inf")) for turn in turns]
        yield [_answer(transcript, turn, end) for turn, end in zip(turns, ends)]


def _answer(transcript: Transcript, start: int, end: float) -> Answer:
    loaded = ((told.turn, _SKILL.search(told.source)) for told in transcript.told if start <= told.turn < end)
    skills = [(turn, Use(found[1] or found[2], (), False, Means.FOLLOW)) for turn, found in loaded if found]
    edited = {base_name(call.target) for call in transcript.calls if call.action == Action.EDIT}
    calls = [(call.turn, use) for call in transcript.calls if start < call.turn < end for use in _uses(call, edited)]
    # A skill's own scripts are its business.
    own = [(turn, use) for turn, use in calls if not any(f"/skills/{one.name}/" in use.name for _, one in skills)]
    return [use for _, use in sorted(skills + own, key=lambda pair: pair[0])]


def _uses(call: Call, edited: set[str]) -> Iterator[Use]:
    if call.outcome not in (Outcome.OK, Outcome.BENIGN, Outcome.UNKNOWN):
        return
    if call.tool.startswith("mcp__"):
        yield Use(call.tool, (), False, Means.CALL)
    for stage in filter(_is_a_step, call.stages):
        reads = commands.shows_data(stage) or commands.answers_by_exit(stage)
        # The files given to git belong to that one task, however often they recur.
        varying = edited if stage.program == "git" else ()
        plain = tuple(takewhile(_PLAIN_WORD.fullmatch, ("" if base_name(w) in varying else w for w in stage.argv)))
        # A flag of a command that changes things may switch a safeguard off.
        safe = (reads and stage.program in ("git", "gh") and "api" not in plain) or harmless.is_check(stage)
        words = plain if safe or harmless.prepares(stage) else _before_any_flag(plain)
        words = tuple(takewhile(lambda word: not _waives(word), words))
        named = (stage.argv[0], *commands.subcommands(stage))
        yield Use(" ".join(named if named[1:] else words[:3]), words if words[: len(named)] == named else named, reads)


def _waives(word: str) -> bool:
    """Flags are judged apart, and a file's name says nothing of what is done to it."""
    return not word.startswith("-") and not re.search(r"[./]", word.partition("=")[0]) and harmless.waives(word)


def _before_any_flag(words: tuple[str, ...]) -> tuple[str, ...]:
    start = 2 if words[1:2] == ("-m",) and words[0].startswith("python") else 0
    return words[:start] + tuple(takewhile(lambda word: word[0] not in "-+", words[start:]))


def _is_a_step(stage: Stage) -> bool:
    if (
        stage.piped
        or stage.captured
        or commands.is_inline_script(stage)
        or any(map(_waives, (stage.program, *commands.subcommands(stage), *_before_any_flag(stage.argv)[1:2])))
        or not {"--version", "--help"}.isdisjoint(stage.argv)
    ):
        return False
    if commands.subcommands(stage):
        return commands.name(stage) not in _ORIENTING | _SETTINGS
    looks = commands.shows_data(stage) or commands.answers_by_exit(stage)
    return not looks and stage.program not in commands.SCAFFOLDING | _FILE_TOOLS


def common_steps(sessions: Sequence[Sequence[Answer]]) -> list[Step]:
    """Return what ran in at least half of the sessions, and in two, in its usual order."""
    uses = [{use for answer in answers for use in answer} for answers in sessions]
    counts = Counter(name for used in uses for name in {use.name for use in used})
    needed = max(2, sum(map(bool, uses)) / 2)
    reads = {use.name for used in uses for use in used if use.reads}
    common = [
        name for name in counts if counts[name] >= needed and name and shown(name) == name and harmless.is_plain(name)
    ]
    kept = sorted(common, key=lambda name: (name in reads, -counts[name], name))[:MAX_STEPS]
    means = {use.name: use.means for used in uses for use in used}
    spelt = {name: _usual_words(name, uses) for name in kept}
    ordered = _in_order(kept, [answer for answers in sessions for answer in answers])
    return [Step(spelt[name] or name, counts[name], means[name]) for name in ordered]


def _usual_words(name: str, uses: Sequence[set[Use]]) -> str:
    """Return the longest start of the command that most of its sessions share."""
    starts = [
        {use.words[:size] for use in used if use.name == name for size in range(1, len(use.words) + 1)} for used in uses
    ]
    counts = Counter(start for found in starts for start in found)
    needed = max(2, sum(map(bool, starts)) * 0.6)
    lines = (" ".join(start) for start, count in counts.items() if count >= needed)
    whole = (line for line in lines if len(line) <= _MAX_STEP_CHARS and shown(line) == line and harmless.is_plain(line))
    return max(whole, key=lambda line: (len(line.split()), line), default="")


def _in_order(names: list[str], answers: Sequence[Answer]) -> list[str]:
    """Repeatedly take the step that the fewest of the others usually come before."""
    before: Counter[tuple[str, str]] = Counter()
    for answer in answers:
        seen = list(dict.fromkeys(use.name for use in answer if use.name in names))
        before.update((first, later) for position, first in enumerate(seen) for later in seen[position + 1 :])
    ordered: list[str] = []
    while left := [name for name in names if name not in ordered]:
        ordered.append(min(left, key=lambda name: sum(before[other, name] > before[name, other] for other in left)))
    return ordered

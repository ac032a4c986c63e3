"""A small skill for a request that is typed again and again, from the commands that the agent ran for it."""

from __future__ import annotations

import json
import re
import shlex
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile
from statistics import median
from typing import Any, NamedTuple

from lib.shell import Stage
from pixel_retro.fixes.drafts.place import Fix, Place
from pixel_retro.fixes.drafts.words import Skill, Why
from pixel_retro.friction import advice, advice_rules, harmless
from pixel_retro.friction.model import Finding, shown
from pixel_retro.friction.said import titles
from pixel_retro.transcripts import hosts, lookup
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.events import Call
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.scan import Scan
from pixel_retro.transcripts.vocabulary import Family, Outcome

MAX_SESSIONS = 20  # the newest
MAX_STEPS = 8
_MAX_STEP_CHARS = 160
_ORIENTING = frozenset({"git status", "git branch", "git rev-parse", "git remote", "gh auth status"})  # before any task


class Step(NamedTuple):
    command: str
    sessions: int  # in which it ran for this request
    whole: bool  # False: the arguments differed each time, and are left out


def skill(finding: Finding, scanned: Scan[Any], place: Place) -> Fix:
    lang, name = place.lang, advice.skill_name(finding)
    runs = list(_runs(finding, scanned, place.repo))
    steps = common_steps(runs)
    asked = [Skill.review(lang)] if finding.example.family == Family.REVIEW else titles.clauses(finding)[:3]
    quoted = ", ".join(Skill.quoted(lang, text=text) for text in asked)
    description = (Skill.for_review if finding.example.family == Family.REVIEW else Skill.for_request)(
        lang, said=quoted
    )
    body = [advice_rules.proposed_for(finding) or Skill.goal(lang, said=quoted)]
    body += [(Skill.run if step.whole else Skill.run_with)(lang, command=step.command) for step in steps]
    body += [Skill.report(lang)]
    front = ["---", f"name: {name}", f"description: {json.dumps(description, ensure_ascii=False)}", "---", ""]
    text = "\n".join([*front, *(f"{number}. {step}" for number, step in enumerate(body, 1))])
    seen = ", ".join(f"`{step.command}` ({step.sessions})" for step in steps)
    starts = [(HOSTS[agent].title, HOSTS[agent].invocation.format(name=name)) for agent in finding.agents]
    return Fix(
        (Why.skill if steps else Why.bare_skill)(lang, steps=seen, sessions=len(runs)),
        skills=[place.create(f"{folder}/{name}/SKILL.md", text) for folder in advice.skill_folders(finding)],
        steps=[Skill.start(lang, host=host, typed=typed) for host, typed in starts if typed],
    )


def _runs(finding: Finding, scanned: Scan[Any], repo: str) -> Iterator[list[Stage]]:
    """Yield, for each session, what succeeded between the request and the person's next words."""
    items = [item for item in finding.occurrences if item.repo == repo]
    items = items if len({item.session for item in items}) > 1 else finding.occurrences
    asked: dict[str, list[int]] = {}
    for item in items:
        asked.setdefault(lookup.parse_ref(item.ref)[0], []).append(item.turn)
    for name, turns in list(asked.items())[-MAX_SESSIONS:]:
        transcript = hosts.read(lookup.find_file(name, scanned.scope, scanned.files))
        spoken = [human.turn for human in transcript.humans if not human.left_out and not human.mid_turn]
        calls: list[Call] = []
        for turn in turns:
            end = min((later for later in spoken if later > turn), default=transcript.lines + 1)
            calls += [call for call in transcript.calls if turn < call.turn < end]
        worked = (call for call in calls if call.outcome in (Outcome.OK, Outcome.BENIGN, Outcome.UNKNOWN))
        yield [stage for call in worked for stage in call.stages if _is_a_step(stage)]


def _is_a_step(stage: Stage) -> bool:
    """Leave out what any task does: moving about, reading files, and scripts written on the spot."""
    if stage.piped or stage.captured or commands.name(stage) in _ORIENTING or commands.is_inline_script(stage):
        return False
    runs_a_script = any(re.fullmatch(r"[\w.][\w./-]*/[\w.-]+|[\w-]+\.(?:sh|py|rb|js)", word) for word in stage.argv[:2])
    is_a_tool = commands.shows_data(stage) or stage.program in commands.SCAFFOLDING or commands.answers_by_exit(stage)
    return (
        bool(commands.subcommands(stage))
        or commands.is_check(stage)
        or (not is_a_tool and (runs_a_script or stage.program not in _FILE_TOOLS))
    )


_FILE_TOOLS = commands.words("mkdir rm cp mv touch chmod ln kill ps xargs apply_patch env mktemp read local trap")


def common_steps(runs: list[list[Stage]]) -> list[Step]:
    """Return the commands of at least half of the sessions, and of two, in their usual order."""
    uses: dict[str, dict[int, list[tuple[float, Stage]]]] = {}
    for session, stages in enumerate(runs):
        for position, stage in enumerate(stages):
            uses.setdefault(_name(stage), {}).setdefault(session, []).append((position / len(stages), stage))
    active = sum(map(bool, runs))
    common = [name for name, found in uses.items() if len(found) >= max(2, active / 2) and harmless.is_plain(name)]
    common = sorted(common, key=lambda name: -len(uses[name]))[:MAX_STEPS]
    common.sort(key=lambda name: median(seen[0][0] for seen in uses[name].values()))
    return [_step(name, [[stage for _, stage in seen] for seen in uses[name].values()]) for name in common]


def _name(stage: Stage) -> str:
    """Name a stage by its own first words, so that the name can be typed."""
    if commands.subcommands(stage):
        return shown(" ".join([stage.argv[0], *commands.subcommands(stage)]))
    return shown(
        " ".join(takewhile(re.compile(r"[\w./-]*[./][\w.-]+|-m|[a-z][a-z\d_-]*").fullmatch, stage.argv[:3])) or "…"
    )


def _step(name: str, sessions: list[list[Stage]]) -> Step:
    """Keep the arguments only of a command that reads or checks, and was spelt alike in half of the sessions."""
    lines = Counter(line for stages in sessions for line in {shlex.join(s.argv) for s in stages if _may_be_whole(s)})
    line, count = min(lines.items(), key=lambda pair: (-pair[1], len(pair[0]), pair[0]), default=("", 0))
    whole = count >= max(2, len(sessions) / 2) and len(line) <= _MAX_STEP_CHARS and shown(line) == line
    return Step(line if whole and harmless.is_plain(line) else name, len(sessions), whole and harmless.is_plain(line))


def _may_be_whole(stage: Stage) -> bool:
    reads = commands.shows_data(stage) and "api" not in stage.argv
    return reads or harmless.is_check(stage) or harmless.prepares(stage) or not any(w[:1] in "-+" for w in stage.argv)

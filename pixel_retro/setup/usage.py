"""What a repository's sessions show of its setup: the skills, servers, hooks and checks that were used."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

from pixel_retro.transcripts import here, repos
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.events import Offer, Transcript
from pixel_retro.transcripts.scan import Scan, scan
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.vocabulary import MarkKind, Outcome

_TASK_RUNNERS = frozenset({"make", "just", "mise", "npm", "pnpm", "yarn", "bun"})


class Run(NamedTuple):
    seconds: float | None  # only where it ran alone and passed
    exact: bool  # False: they may include a wait for approval


class Usage(NamedTuple):
    uses: Counter[tuple[str, str]]  # by (Offer, name); 0 for what was offered and never used
    hooks: Counter[tuple[str, str]]  # runs, by (event, command)
    runs: dict[str, list[Run]]  # of each task or check


class Sessions(NamedTuple):
    scanned: Scan[Usage]  # its scope names the repository
    usage: Usage
    agents: dict[str, int]  # sessions of each
    namesakes: tuple[str, ...]  # where the repository has no session: others of its name that do


def used_in(transcript: Transcript) -> Usage:
    found = Usage(Counter(), Counter((run.event, run.command) for run in transcript.hooks if run.command), {})
    found.uses.update({(offer.kind, name): 0 for offer in transcript.offered for name in offer.names})
    found.uses.update((Offer.SKILL, mark.detail) for mark in transcript.marks if mark.kind == MarkKind.SKILL)
    for call in transcript.calls:
        if call.subagent_type:
            found.uses[Offer.SUBAGENT, call.subagent_type] += 1
        elif call.tool.startswith("mcp__"):
            found.uses[Offer.MCP_SERVER, call.tool.split("__")[1]] += 1
        stages = [stage for stage in call.stages if stage.program in _TASK_RUNNERS or commands.is_check(stage)]
        timed = len(stages) == 1 and call.outcome == Outcome.OK and not call.background
        for stage in stages:
            if not re.match(r"[/~$]|\w:", stage.argv[0]):  # a scratch build, say, is no check of the repository's
                found.runs.setdefault(commands.name(stage), []).append(Run(call.seconds if timed else None, call.exact))
    return found


def sessions_of(scope: Scope, root: str) -> Sessions:
    """Read the sessions of the scope's repository, else of this one. The scan's scope says which that was."""
    scanned = scan(scope._replace(repo=scope.repo or (root and repos.root_of(root))), used_in)
    namesakes = here.namesakes(scanned) if root and not scope.repo and not scanned.results else []
    if namesakes and here.is_here(scanned)(namesakes[0]):
        scanned = scan(scope._replace(repo=repos.name_of(namesakes[0])), used_in)
    total = Usage(Counter(), Counter(), {})
    for _, usage in scanned.results:
        total.uses.update(usage.uses)
        total.hooks.update(usage.hooks)
        for name, runs in usage.runs.items():
            total.runs.setdefault(name, []).extend(runs)
    held = {(summary.file.agent, scanned.top_of(summary.session)) for summary, _ in scanned.results}
    return Sessions(scanned, total, dict(Counter(agent for agent, _ in sorted(held))), tuple(namesakes))

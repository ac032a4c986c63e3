"""The files that turn a check into a guard, and what that guard would have done."""

from __future__ import annotations

import difflib
import json
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from lib import shell, store
from lib.window import iso
from pixel_retro.fixes import proposal
from pixel_retro.friction.collect import Analysis
from pixel_retro.friction.said.turns import Turn
from pixel_retro.setup import markdown
from pixel_retro.setup.checks import files, guard
from pixel_retro.setup.checks.counting import Counted
from pixel_retro.setup.checks.files import Check
from pixel_retro.setup.git import Git
from pixel_retro.setup.hosts import HOOKS
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.vocabulary import Family

_NEXT_TURNS = 2


class Plan(NamedTuple):
    check_file: str
    blocks: tuple[str, ...]  # of a proposal; none if the guard is in place
    hooked: tuple[str, ...]  # the agents whose settings it changes
    seen_by_git: tuple[str, ...]  # of a personal guard, the settings files that `git status` will show


def plan(check: Check, agents: Sequence[str], root: str, shared: bool) -> Plan:
    """Return what is still missing for a guard. One script and one set of hooks serve every check."""
    folder = files.SHARED_GUARDS if shared else files.PERSONAL_GUARDS
    check_file, git = f"{folder}/{check.id}.json", Git(root)
    steps = {field: listed[0] if len(listed) == 1 else listed for field, listed in check.steps.items()}
    about = {"rule": check.rule, "place": check.place, "since": iso(check.since)}
    item = {key: value for key, value in {**about, **steps}.items() if value}
    wanted = {check_file: json.dumps(item, indent=2, ensure_ascii=False) + "\n"}
    hooks, seen = {}, []
    for agent in agents:
        settings = HOOKS[agent].shared if shared else HOOKS[agent].personal
        if f"{folder}/guard.py" in _text(root, settings):
            continue
        hooks[agent] = proposal.merged(settings, {"hooks": hooks_for(agent, root, shared)})
        if not (shared or git.ignored([settings])):
            above, name = os.path.split(settings)
            if settings in git.tracked or _text(root, f"{above}/.gitignore"):
                seen.append(settings)
            else:
                wanted[f"{above}/.gitignore"] = f"/.gitignore\n/{name}\n"
    if not shared:
        wanted[f"{folder}/.gitignore"] = "*\n"
    wanted[f"{folder}/guard.py"] = store.read_text(guard.__file__)
    check_block, *others = (_block(path, _text(root, path), text) for path, text in wanted.items())
    return Plan(check_file, tuple(filter(None, [check_block, *hooks.values(), *others])), tuple(hooks), tuple(seen))


def is_hooked(root: str, folder: str) -> bool:
    """Whether the guards of a folder have their script, and an agent that calls it."""
    script = f"{folder}/guard.py"
    settings = (os.path.join(root, name) for host in HOOKS.values() for name in (host.personal, host.shared))
    called = any(script in markdown.read(path, []) for path in settings if os.path.isfile(path))
    return called and os.path.isfile(os.path.join(root, script))


def _top(agent: str, root: str, shared: bool) -> str:
    """Return how a hook's command finds the checkout that holds the script."""
    project = "${CLAUDE_PROJECT_DIR}" if agent == "claude" else "."
    if not shared and os.path.isdir(os.path.join(root, ".git")):
        # A linked worktree gets the main checkout's hooks, but not its ignored files.
        return f'$(git -C "{project}" rev-parse --path-format=absolute --git-common-dir)/..'
    return "$(git rev-parse --show-toplevel)" if agent == "codex" and repos.checkout_of(root) else project


def hooks_for(agent: str, root: str, shared: bool) -> dict[str, Any]:
    top, folder = _top(agent, root, shared), files.SHARED_GUARDS if shared else files.PERSONAL_GUARDS
    # Python exits 2 for a missing script, which would block every step; so the guard answers in JSON alone.
    command = f'{"python3" if shared else shell.PYTHON} -I -S "{top}/{folder}/guard.py"; exit 0'
    run = {"hooks": [{"type": "command", "command": command, "timeout": 5}]}
    on_tools = {event: [{"matcher": f"^({HOOKS[agent].tools})$", **run}] for event in HOOKS[agent].tool_events}
    return {**on_tools, "UserPromptSubmit": [run], "Stop": [run]}


def _text(root: str, path: str) -> str:
    whole = os.path.join(root, path)
    return store.read_text(whole) if store.exists(whole) else ""


def _block(path: str, old: str, new: str) -> str:
    if not old:
        return proposal.new_file(path, new)
    hunks = list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm=""))[2:]
    return proposal.edit(path, hunks) if hunks else ""


class Sequel(NamedTuple):
    """The refs of what the person typed in their two turns after a breach. It may be about something else."""

    complaints: list[str]
    red_checks: list[str]


def sequel(counted: Counted, analysis: Analysis) -> Sequel:
    turns: dict[str, list[Turn]] = {}
    for turn in analysis.turns:
        turns.setdefault(turn.session, []).append(turn)
    next_turns = {
        turn.ref: turn
        for breach in counted.breaches
        for turn in [one for one in turns.get(breach.session, ()) if one.time > breach.time][:_NEXT_TURNS]
    }
    items = (item for finding in analysis.findings for item in finding.occurrences)
    corrections = {item.ref for item in items if item.family in (Family.CORRECTION, Family.COMPLAINT)}
    red = [ref for ref, turn in next_turns.items() if turn.brought.about == Family.RED_CHECK]
    return Sequel([ref for ref in next_turns if ref in corrections and ref not in red], red)

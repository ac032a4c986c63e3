"""Hooks, each a short script with its settings entry: a check before "done", a worktree's set-up, and a guard."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from lib import cli, shell, store
from pixel_retro.fixes.drafts.place import Fix, Place, by_hand
from pixel_retro.friction import advice_rules, advice_said
from pixel_retro.friction.model import Finding
from pixel_retro.friction.vocabulary import Remedy
from pixel_retro.report.language import tr
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.vocabulary import Family

SHELL_TOOLS = "Bash|PowerShell"
_SECONDS = 600


class HookHost(NamedTuple):
    """A host that takes hooks in Claude Code's JSON."""

    settings: str
    scripts: str
    root: str  # how a hook's command names the checkout
    activate: str


_HOSTS = {
    "claude": HookHost(
        ".claude/settings.json",
        ".claude/hooks",
        "${CLAUDE_PROJECT_DIR}",
        "Start a new Claude Code session, and see the hook listed under `/hooks`.",
    ),
    "codex": HookHost(
        ".codex/hooks.json",
        ".codex/hooks",
        "$(git rev-parse --show-toplevel)",
        "In Codex, open `/hooks` and trust the hook; until then it does not run.",
    ),
}
_CHECK = """#!/bin/sh
# When the agent says it is done, run the check; if it fails, send the agent back once with its output.
grep -q '"stop_hook_active": *true' && exit 0
cd "$(git rev-parse --show-toplevel)" || exit 0
checked="$(git rev-parse --git-dir)/{name}"
state=$({{ git rev-parse HEAD; git diff HEAD; git ls-files -o --exclude-standard | git hash-object --stdin-paths; }} \\
  2>/dev/null | cksum)
[ "$state" = "$(cat "$checked" 2>/dev/null)" ] && exit 0  # nothing has changed since it last ran
echo "$state" > "$checked"
output=$({{ {command}; }} 2>&1) && exit 0
{{ echo {failed}; printf '%s\\n' "$output" | tail -n 60; }} >&2
exit 2
"""
_SET_UP = """#!/bin/sh
# Get a new checkout ready, once, before the agent starts.
cd "$(git rev-parse --show-toplevel)" || exit 0
{only_worktrees}ready="$(git rev-parse --git-dir)/{name}"
[ -e "$ready" ] && exit 0
({command}) >&2 && touch "$ready"
"""
_ONLY_WORKTREES = "[ -f .git ] || exit 0  # the main checkout is left as it is\n"


def check_before_done(command: str, finding: Finding, place: Place) -> Fix:
    name = f"before-done-{advice_said.slug(command, 2) or finding.id}"
    line = _in_its_folder(command, finding)
    script = _CHECK.format(
        name=name, command=line, failed=shlex.quote(tr("`{command}` fails. Fix it before you finish:", command=command))
    )
    fix = _install(finding, place, "Stop", f"{name}.sh", script)
    others = [agent for agent in finding.agents if agent not in _HOSTS]
    before_push = (
        [
            by_hand(
                tr(
                    "For an agent without hooks, save this as `.git/hooks/pre-push` and make it executable, or add "
                    "its last line to the one that is there:"
                ),
                f"#!/bin/sh\n{line}",
            )
        ]
        if others
        else []
    )
    return fix._replace(
        why=fix.why
        or tr(
            "The hook runs `{command}` when the agent ends its turn, if a file has changed since it last ran."
            " The user waits for it then, in place of running it afterwards.",
            command=command,
        ),
        changes=[*fix.changes, *before_push],
    )


def set_up(finding: Finding, place: Place) -> Fix:
    command = advice_rules.setup_step(finding)
    line, why = (
        _in_its_folder(command, finding),
        tr(
            "Work failed in new checkouts until `{command}` had run. The hook runs it once in each, before "
            "the agent starts.",
            command=command,
        ),
    )
    makers = Counter(_maker_of(item.cwd)[0] for item in finding.occurrences if item.repo == place.repo)
    changes = [maker.set_up(line, place) for maker in makers if maker and maker.set_up]
    fix = Fix("")
    if not all(maker and maker.set_up for maker in makers):
        in_worktrees = all(repos.in_worktree(item.cwd) for item in finding.occurrences)
        script = _SET_UP.format(name="set-up-done", command=line, only_worktrees=_ONLY_WORKTREES * in_worktrees)
        fix = _install(finding, place, "SessionStart", "set-up.sh", script)
    if not (changes or fix.changes or fix.why):
        changes = [
            by_hand(
                tr("Save this as `.git/hooks/post-checkout` and make it executable; git runs it in each new worktree:"),
                f"#!/bin/sh\ncase $1 in *[!0]*) exit 0 ;; esac\n{line}",
            )
        ]
    return Fix(
        fix.why or why,
        [*changes, *fix.changes],
        steps=[tr("Commit the files: a new worktree has only what is committed."), *fix.steps],
    )


def guard(finding: Finding, place: Place) -> Fix | None:
    """Return a hook that stops the failing call and says what works; None where no call can be told by its words."""
    way, rule, example = advice_rules.agreed_way(finding), advice_rules.rule(finding), finding.example
    if not (way and rule and _HOSTS.keys() & set(finding.agents)):
        return None
    if way.kind in (Remedy.PROGRAM, Remedy.RUNNER) and example.family == Family.MISSING_PROGRAM:
        words = [*dict.fromkeys([example.tool, example.subject])]
    elif way.kind in (Remedy.FLAG, Remedy.NO_FLAG) and example.family == Family.USAGE:
        words = [*dict.fromkeys([example.tool, *example.fingerprint.partition("|")[0].split(), example.subject])]
    else:
        return None
    script = store.read_text(os.path.join(cli.SKILL_FOLDER, "references", "guard.py"))
    for constant, value in (("PROGRAM", words[0]), ("ARGUMENTS", words[1:]), ("ADVICE", rule)):
        old = re.findall(rf"(?m)^({constant}\b.*? = )(.*)", script)[0]
        script = script.replace("".join(old), old[0] + json.dumps(value, ensure_ascii=False))
    name = f"guard-{advice_said.slug(' '.join(words)) or finding.id}.py"
    fix = _install(finding, place, "PreToolUse", name, script)
    return fix._replace(
        why=fix.why
        or tr(
            "The rule is written, and was not followed. The guard stops `{command}` before it runs, and says "
            "what works.",
            command=" ".join(words),
        )
    )


def _install(finding: Finding, place: Place, event: str, name: str, script: str) -> Fix:
    """Return the script and each host's entry for it; or only a `why`, if it is installed already."""
    hosts = [host for agent, host in _HOSTS.items() if agent in finding.agents]
    if not hosts:
        return Fix("")
    path = f"{hosts[0].scripts}/{name}"
    if place.folder.has(path):
        return Fix(
            tr(
                "{file} exists already. If the trouble came back since, check that the agent's settings run it.",
                file=path,
            )
        )
    changes = [place.create(path, script)]
    for host in hosts:
        command = f'{shell.PYTHON if name.endswith(".py") else "sh"} "{host.root}/{path}"'
        entry: dict[str, Any] = {"matcher": SHELL_TOOLS} if event == "PreToolUse" else {}
        entry["hooks"] = [{"type": "command", "command": command, "timeout": 10 if entry else _SECONDS}]
        changes.append(place.merge(host.settings, {"hooks": {event: [entry]}}))
    return Fix("", changes, steps=[tr(host.activate) for host in hosts])


def _in_its_folder(command: str, finding: Finding) -> str:
    """Spell a command for the top of a checkout: quoted, and after a `cd` if it always ran in one subfolder."""
    line = " && ".join(shlex.join(part.split()) for part in command.split(" && "))
    folders = {
        _maker_of(item.cwd)[1] or repos.relative(repos.tidy_path(item.cwd), item.repo) for item in finding.occurrences
    }
    below = folders.pop() if len(folders) == 1 else ""
    return f"cd {below} && {line}" if re.fullmatch(r"\w[\w./-]*", below) else line


class _Maker(NamedTuple):
    """A tool that makes worktrees: where it puts them, and its own set-up hook if it has one."""

    folders: str
    set_up: Callable[[str, Place], str] | None = None


def _for_codex(line: str, place: Place) -> str:
    name, entry = ".codex/environments/environment.toml", f"[setup]\nscript = {json.dumps(line)}"
    if place.folder.has(name):
        return by_hand(tr("Merge this into `{file}`, keeping what is there:", file=name), entry)
    return place.create(name, f"version = 1\nname = {json.dumps(repos.name_of(place.repo))}\n\n{entry}")


def _for_conductor(line: str, place: Place) -> str:
    scripts = (place.settings("conductor.json") or {}).get("scripts")
    if isinstance(scripts, dict) and "setup" in scripts:
        return by_hand(
            tr("Add this to the end of the set-up script in `{file}`:", file="conductor.json"), f" && {line}"
        )
    return place.merge("conductor.json", {"scripts": {"setup": line}})


def _for_cursor(line: str, place: Place) -> str:
    return place.merge(".cursor/worktrees.json", {"setup-worktree": [line]})


def _for_t3(line: str, place: Place) -> str:
    return place.merge("t3.json", {"scripts": [{"name": "Set up", "command": line, "runOnWorktreeCreate": True}]})


_MAKERS = (
    _Maker(r"\.codex/worktrees/[^/]+/[^/]+", _for_codex),
    _Maker(r"conductor/workspaces/[^/]+/[^/]+", _for_conductor),
    _Maker(r"\.cursor/worktrees/[^/]+/[^/]+", _for_cursor),
    _Maker(r"\.t3/worktrees/[^/]+/[^/]+", _for_t3),
    _Maker(r"\.claude-worktrees/[^/]+/[^/]+|[^/]*worktrees/[^/]+"),
)


def _maker_of(folder: str) -> tuple[_Maker | None, str]:
    """Return the tool that made a worktree, and how far below its top the folder lies ("." for the top)."""
    for maker in _MAKERS:
        if found := re.search(rf"/(?:{maker.folders})(?:/(.+))?$", repos.tidy_path(folder)):
            return maker, found[1] or "."
    return None, ""

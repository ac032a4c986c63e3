"""Write a mechanical fix, or a line that the agent has worded, as a proposal. In doubt, it says why there is none."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from lib import Refused, redact
from pixel_retro.fixes import changes, mechanical, place, proposal, rules
from pixel_retro.fixes.mechanical import Correction, Replacement, Sandbox, SetUp
from pixel_retro.friction.model import Approvals, Finding
from pixel_retro.report import advice
from pixel_retro.report.language import Sentences, count, tr
from pixel_retro.report.retro import titles, waits
from pixel_retro.setup import inventory, markdown, permissions
from pixel_retro.setup.hosts import LOADERS, Folder, Loader
from pixel_retro.setup.inventory import Setup
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.vocabulary import Family

APPROVALS = "approvals"  # stands for an id: the allow rules of the report's `time`
_SET_UP_FILE = ".claude/hooks/set-up.sh"
_SET_UP = """#!/bin/sh
# Get a new worktree ready, once, before the agent works in it.
cd "$(git rev-parse --show-toplevel)" || exit 0
[ -f .git ] || exit 0  # the main checkout is left as it is
ready="$(git rev-parse --git-dir)/set-up-done"
[ -e "$ready" ] && exit 0
({steps}) >&2 </dev/null && touch "$ready" || exit 1  # 2 would block the agent"""
# By where each tool puts its worktrees. The facts are from their documents.
_MAKERS: Sentences = {
    "/.codex/worktrees/": (
        "For the Codex app, add this to `script` under `[setup]` in `.codex/environments/environment.toml`:"
    ),
    "/conductor/workspaces/": (
        "For Conductor, add this to `setup` under `[scripts]` in `.conductor/settings.toml` "
        "(`conductor.json` is read only where that file is absent):"
    ),
    "/.cursor/worktrees/": (
        "For Cursor, add this to `setup-worktree` in `.cursor/worktrees.json`, or to `setup-worktree-unix` or "
        "`setup-worktree-windows` if it has them, since they replace it:"
    ),
    "/.t3/worktrees/": (
        "For T3 Code, add this to the first script of `t3.json` that has `runOnWorktreeCreate`, "
        'give it `"async": false`, and import the script again in the app:'
    ),
}


class Asked(NamedTuple):
    """The options of --draft."""

    line: str = ""
    section: str = ""
    personal: bool = False
    here: bool = False  # the current repository stands for one that is not on this machine


def draft(finding: Finding, scope: Scope, current: str, asked: Asked) -> str:
    anywhere = finding.example.family == Family.MISSING_PROGRAM and len(finding.repos) > 1
    seen_in = [item.repo for item in finding.occurrences]
    stands_in = asked.here or bool(finding.fault) or (anywhere and bool(repos.checkout_of(current)))
    root, repo = place.repository_for(seen_in, current, scope.user_home, stands_in)
    setup = inventory.of(scope, root)
    # What worked in another repository is no evidence here, and may be private.
    local = replace(
        finding, occurrences=tuple(item for item in finding.occurrences if item.repo == repo) or finding.occurrences
    )
    fix, general = mechanical.fix_for(local), mechanical.fix_for(finding)
    fix = fix or (general if isinstance(general, Replacement) and general.holds_anywhere else None)
    fix = general if isinstance(general, Sandbox) else fix  # the setting is the person's, for every repository
    if line := asked.line or advice.proposed_for(finding):
        body = _line(line, finding.agents, setup, asked)
    elif len(finding.sessions) < 2 and not finding.fault:
        body = [tr("No change is drafted: it happened in one session only.")]
    elif finding.approvals:
        return draft_approvals(finding.approvals, scope, current, asked.here)
    elif isinstance(fix, Replacement):
        others_may_have_it = finding.example.family == Family.MISSING_PROGRAM and setup.git.shared
        personal = asked.personal or fix.is_of_one_machine or others_may_have_it
        body = _written(setup, fix.old or fix.command, fix.new or fix.command) or _line(
            advice.rule(fix), finding.agents, setup, asked._replace(personal=personal)
        )
    elif isinstance(fix, Correction):
        body = _correction(fix, setup)
    elif isinstance(fix, SetUp):
        body = _set_up(fix, local, setup)
    elif isinstance(fix, Sandbox):  # always by hand: an agent must not be the one that widens its own sandbox
        file, text = advice.sandbox_setting(fix)
        body = [advice.sandbox_effect(fix), *_by_hand(tr("Merge this into `{file}`:", file=file), text)]
    else:
        body = [tr("No fix follows from the evidence alone. Write one from `recall.py evidence`.")]
    happened = tr(
        "It happened {times}, in {sessions}.",
        times=count(len(finding.occurrences), "time/times"),
        sessions=count(len(finding.sessions), "session/sessions"),
    )
    worked = titles.recovery(local)
    why = f"{happened} {tr('What worked: {recovery}.', recovery=worked) if worked else ''}" * (not finding.fault)
    labels = [f"Finding: {finding.id}", *_labels(rules.newest_refs(finding, root), root, repo, current)]
    return _joined([f"# {titles.title(finding)}", why.strip(), "\n".join(labels), *body])


def draft_approvals(approvals: Sequence[Approvals], scope: Scope, current: str, here: bool) -> str:
    rows = [row for row in approvals if row.rule]
    if not rows:
        raise Refused(
            "no command here can safely be allowed: one must only read or check, be approved three times or more, "
            "and never be refused"
        )
    seen_in = [row.repos[0] for row in rows for _ in range(row.spared)] + [repo for row in rows for repo in row.repos]
    root, repo = place.repository_for(seen_in, current, scope.user_home, here)
    rows = [row for row in rows if repo in row.repos]
    setup, said, new = inventory.of(scope, root), [], dict[str, list[str]]()
    for row in rows:
        if other := redact.mask(permissions.overruling(row.rule or "", LOADERS[row.agent], setup.places)):
            said.append(tr("- No rule for `{command}`: the settings have `{rule}`.", command=row.command, rule=other))
        else:
            said.append(
                tr(
                    "- `{rule}` would have spared {count} prompts. {note}",
                    rule=row.rule,
                    count=row.spared,
                    note=waits.note(row),
                )
            )
            new.setdefault(row.rule_file or "", []).append(row.rule or "")
    blocks = []
    for name, allowed in new.items():
        entries = {"permissions": {"allow": allowed}}
        text = json.dumps(entries) if name.endswith(".json") else "\n".join(allowed)
        if not (root and changes.inside(name, root)):
            blocks += _by_hand(tr("Merge this into `{file}`:", file=name), text)
        elif name.endswith(".json"):
            blocks.append(proposal.merged(name, entries))
        else:
            blocks.append(proposal.edit(name, [f"+{rule}" for rule in allowed]))
    refs = list({ref.partition(" ")[0]: ref for row in rows for ref in row.refs}.values())[:4]
    labels = [f"Cost: {count(sum(row.asked for row in rows), 'prompt/prompts')}", *_labels(refs, root, repo, current)]
    return _joined([f"# {tr('Commands that you keep approving')}", "\n".join(said), "\n".join(labels), *blocks])


def _labels(refs: Sequence[str], root: str, repo: str, current: str) -> list[str]:
    labels = [f"Refs: {', '.join(refs)}"] * bool(refs) + [f"Repository: `{root}`"] * (root not in ("", current))
    absent = tr(
        "{repo} is not on this machine. If this repository is the same project, add --here.", repo=repos.name_of(repo)
    )
    return labels + [absent] * (not root)


def _joined(parts: Iterable[str]) -> str:
    return redact.printable("\n\n".join(filter(None, parts)))


def _by_hand(lead: str, text: str) -> list[str]:
    return [f"{lead}\n{proposal.by_hand(text)}"]


def _written(setup: Setup, *words: str) -> list[str]:
    """Say where the instructions have these words on one line already."""
    wanted = [re.compile(rf"(?<![\w-]){re.escape(word)}(?![\w-])") for word in words]
    for document in setup.instructions:
        for line in markdown.lines(document.text):
            if all(word.search(line.text) for word in wanted):
                where = f"{document.shown}:{line.number}"
                return [tr("No change is drafted: {place} may say this already. If so, guard it.", place=where)]
    return []


def _line(text: str, agents: Sequence[str], setup: Setup, asked: Asked) -> list[str]:
    line = text if text.startswith(("- ", "* ")) else f"- {text}"
    if written := _written(setup, line[2:]):
        return written
    hosts = [LOADERS[agent] for agent in agents] or [LOADERS["codex"]]
    personal = asked.personal or bool(mechanical.home_path_in(line))
    blocks = []
    for host in (host for host in hosts if personal and not host.local_instructions):
        blocks += _by_hand(tr("Add this to `{file}`:", file=_user_file(host, setup)), line)
    folder = Folder(setup.root)
    chosen, created = place.targets(
        [host for host in hosts if host.local_instructions or not personal], folder, personal
    )
    for name in dict.fromkeys([*chosen, *created]):
        if not (setup.root and changes.inside(name, setup.root)):
            blocks += _by_hand(tr("Add this to `{file}`:", file=name), line)
        elif markdown.generated(folder.text(name)):
            blocks += _by_hand(tr("`{file}` is generated, so add this to its source:", file=name), line)
        elif name in created:
            imports = any(host.imports and name in sum(host.instructions, ()) for host in hosts)
            opening = [
                f"@{old}" if imports else tr("Read `{file}` too: its instructions apply here.", file=old)
                for old in created[name]
            ]
            hunk = place.addition(Folder("", {name: "\n".join(opening)}), name, line, asked.section) * (name in chosen)
            blocks.append(proposal.new_file(name, "\n".join([*opening, *(each[1:] for each in hunk)])))
        else:
            blocks.append(proposal.edit(name, place.addition(folder, name, line, asked.section)))
    return blocks


def _user_file(host: Loader, setup: Setup) -> str:
    paths = [setup.places.of(host, f"@/{name}") for name in next(iter(host.user_instructions), ())]
    if not paths:
        return tr("your own instructions for {agent}", agent=host.title)
    usual = next((path for path in paths if path.endswith(os.sep + host.new_instructions)), paths[0])
    return setup.places.shown(next(filter(os.path.isfile, paths), usual))


def _correction(fix: Correction, setup: Setup) -> list[str]:
    """Mend the lines that name the old path; projects often keep the same line in each agent's file."""
    name = repos.relative(repos.tidy_path(fix.source), fix.repo or setup.root)
    document = setup.document(fix.source) or setup.document(name)
    by_hand = _by_hand(tr("In `{file}`, replace `{old}` with:", file=name, old=fix.old), fix.new)
    if not (document and document.in_repo and changes.inside(document.shown, setup.root)) or document.generated:
        return by_hand
    wrong = {line.text for line in markdown.lines(document.text) if line.number in fix.lines}
    wrong = {text for text in wrong if mechanical.corrected(text, fix) != text}
    if not wrong or any(redact.printable(redact.mask(text)) != text for text in wrong):  # a diff is exact, and shown
        return by_hand
    blocks = []
    for each in (each for each in setup.documents if each.in_repo and not each.generated):
        found = [line for line in markdown.lines(each.text) if line.text in wrong]
        hunks = [(f"@@ -{n} +{n} @@", f"-{text}", f"+{mechanical.corrected(text, fix)}") for n, text, *_ in found]
        blocks += [proposal.edit(each.shown, sum(hunks, ()))] * bool(hunks and changes.inside(each.shown, setup.root))
    return blocks


def _set_up(fix: SetUp, finding: Finding, setup: Setup) -> list[str]:
    steps, folder = " && ".join(fix.steps), Folder(setup.root)
    folders = [repos.tidy_path(item.cwd) for item in finding.occurrences]
    makers = [maker for maker in _MAKERS if any(maker in cwd for cwd in folders)]
    blocks = []
    for maker in makers:
        if ".t3" in maker and setup.root and not folder.has("t3.json"):
            script = {"name": "Set up", "command": steps, "runOnWorktreeCreate": True, "async": False}
            blocks += [
                tr("Each user must then import the script in T3 Code."),
                proposal.merged("t3.json", {"scripts": [script]}),
            ]
        else:
            blocks += _by_hand(tr(_MAKERS[maker]), steps)
    others = [item for item, cwd in zip(finding.occurrences, folders) if not any(maker in cwd for maker in makers)]
    if not others:
        return blocks
    if folder.has(_SET_UP_FILE):
        return [*blocks, tr("{file} exists already; see that it runs `{command}`.", file=_SET_UP_FILE, command=steps)]
    if not (setup.root and any(item.agent == "claude" and repos.in_worktree(item.cwd) for item in others)):
        return [*blocks, *_by_hand(tr("Run this in each new worktree or clone, in whatever makes them:"), steps)]
    # SessionStart does not fire for a worktree made during a session. A missing script must not block the agent.
    path = f'"${{CLAUDE_PROJECT_DIR}}/{_SET_UP_FILE}"'
    entry = {"hooks": [{"type": "command", "command": f"[ ! -f {path} ] || sh {path}", "timeout": 600}]}
    events = {"SessionStart": [entry], "SubagentStart": [entry], "PostToolUse": [{"matcher": "EnterWorktree", **entry}]}
    return [
        *blocks,
        tr("The hook runs once in each new worktree. Commit both files, then start a new Claude Code session."),
        proposal.new_file(_SET_UP_FILE, _SET_UP.format(steps=steps)),
        proposal.merged(".claude/settings.json", {"hooks": events}),
    ]

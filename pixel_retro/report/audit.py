"""The audit of a setup: its JSON, and the sheet that an agent reads before it writes a fix or a check."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import median
from typing import Any, NamedTuple

from lib import redact, shell
from lib.window import iso
from pixel_retro.report import AnyReport, Document, coverage
from pixel_retro.report.language import Sentences, count, tr
from pixel_retro.setup import faults, markdown
from pixel_retro.setup.checks.counting import Counted
from pixel_retro.setup.faults import Fault, FaultKind
from pixel_retro.setup.hosts import LOADERS, Folder
from pixel_retro.setup.inventory import Kind, Setup
from pixel_retro.setup.usage import Run, Sessions, Usage
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.events import Offer

MAX_SHEET_CHARS = 8000
_ROW_CHARS = 220
_RULE_CHARS = 200
_PERSONAL_FILES = ("CLAUDE.local.md", ".claude/settings.local.json", "AGENTS.override.md", ".codex/hooks.json")
# This only chooses which lines a full sheet keeps.
_COMMAND = re.compile(r"\s*(?:\$ )?(?:[A-Z_]+=\S+ )*[a-z.][\w./-]* [\w./-][^=;{(#]*(?:#|$)")

FAULTS: Sentences = {
    "not_loaded": "{what} is not loaded by {agents}.",
    "stale_path": "{what} is no longer in the repository.",
    "broken_hook": "A hook of {agents} runs {what}, which is not there.",
}
ONLY_SEEN: Sentences = {
    "skill": "Uses of skills that only transcripts show: {names}",
    "subagent": "Uses of other subagents, built-in ones too: {names}",
}
LINES: Sentences = {"changed": "Its line has changed since the check was kept.", "gone": "Its line is gone."}


class Row(NamedTuple):
    """A line of the sheet. Where not all fit, the lowest ranks stay."""

    text: str
    rank: float = 0
    most: int = _ROW_CHARS


def document(setup: Setup, sessions: Sessions, counted: Sequence[Counted]) -> Document:
    git, usage, scope = setup.git, sessions.usage, sessions.scanned.scope
    found = faults.find(setup, sessions.agents)
    own_files = [each.shown for each in setup.documents if each.in_repo]
    own_files += [hook.where.rpartition(":")[0] for hook in setup.hooks if not hook.personal]
    ignored = git.ignored([*_PERSONAL_FILES, *own_files])
    report = {
        "root": setup.root or None,
        "repo": scope.repo or None,
        "window": {"since": iso(scope.window.since), "until": iso(scope.window.until)},
        "sessions": sessions.agents,
        "namesakes": sessions.namesakes,
        "instructions": [
            {"path": each.shown, "kind": each.kind, "tokens": each.tokens, "loaded_by": each.loaded_by}
            | {"on_demand": each.on_demand, "links": each.links, "generated": bool(each.generated)}
            | {"personal": each.personal or each.shown in ignored}
            for each in (*setup.instructions, *setup.memories)
        ],
        "skills": sorted(_skills(setup, usage), key=lambda skill: -skill["uses"]),
        "hooks": list(_hooks(setup, usage)),
        "git_hooks": git.hooks(),
        "unused": _unused(usage),
        "tasks": sorted(_tasks(setup, usage), key=lambda task: (-task["runs"], not task["check"])),
        "faults": [
            {"kind": fault.kind, "where": fault.where, "what": fault.what, "instead": fault.instead or None}
            | {"agents": fault.agents, "also": fault.also}
            for fault in found
        ],
        "checks": [each.as_json() for each in counted],
        "authors": git.authors,
        "shared": git.shared,
        "ignored": {name: name in ignored for name in _PERSONAL_FILES} if git.tracked else {},
        "changes": [
            {"time": iso(change.time), "subject": change.subject, "paths": change.paths}
            for change in git.changes(own_files, 5)
        ],
        "history_cut": git.history_is_cut,
        "warnings": [*setup.warnings, *git.warnings, *coverage.warnings(sessions.scanned)],
    }
    return dict(_masked(report, sessions.scanned.secrets))


def _masked(value: Any, secrets: Any) -> Any:
    if isinstance(value, dict):
        return {key: _masked(item, secrets) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_masked(item, secrets) for item in value]
    return redact.mask(value, secrets) if isinstance(value, str) else value


def _skills(setup: Setup, usage: Usage) -> Iterator[Document]:
    left = {key: uses for key, uses in sorted(usage.uses.items()) if uses and key[0] != Offer.MCP_SERVER}
    for each in setup.skills:
        offer = Offer.SUBAGENT if each.kind == Kind.SUBAGENT else Offer.SKILL
        # Copies for several hosts share a name, so the first bears the count.
        uses = sum(left.pop((offer, name), 0) for name in (each.name, each.name.rpartition(":")[2]))
        about = {"name": each.name, "kind": each.kind, "path": each.shown, "uses": uses}
        yield about | {"loaded_by": each.loaded_by, "personal": each.personal, "description": each.description}
    for (kind, name), uses in left.items():
        yield {"name": name, "kind": kind, "path": None, "uses": uses}


def _hooks(setup: Setup, usage: Usage) -> Iterator[Document]:
    yield from ({**hook._asdict(), "runs": usage.hooks[hook.event, hook.command]} for hook in setup.hooks)
    known = {(hook.event, hook.command) for hook in setup.hooks}
    for (event, command), runs in usage.hooks.most_common():
        if (event, command) not in known:
            yield {"event": event, "matcher": "", "command": command, "where": None, "runs": runs}


def _unused(usage: Usage) -> list[str]:
    """Name the plugins and MCP servers that sessions were offered, and never called."""
    called = {name for (_, name), uses in usage.uses.items() if uses}
    used: dict[str, bool] = {}
    for kind, name in usage.uses:
        if kind == Offer.MCP_SERVER or ":" in name:
            owner = name.split("_")[1] if name.startswith("plugin_") else name.partition(":")[0]
            used[owner] = used.get(owner, False) or bool({name, name.rpartition(":")[2]} & called)
    return sorted(owner for owner in used if not used[owner])


def _tasks(setup: Setup, usage: Usage) -> Iterator[Document]:
    runs: dict[str, list[Run]] = {}
    spelt = {}
    for name, own in sorted(usage.runs.items(), key=lambda item: (len(item[1]), item[0])):
        spelt[name.replace(" run ", " ")] = name  # `pnpm lint` is `pnpm run lint`
        runs.setdefault(name.replace(" run ", " "), []).extend(own)
    declared = {task.command.replace(" run ", " "): task._asdict() for task in setup.tasks}
    for key in {**declared, **spelt}:
        task = declared.get(key) or {"command": spelt[key], "body": None, "where": None}
        is_check = any(map(commands.is_check, shell.parse(task["command"])))
        timed = [run for run in runs.get(key, ()) if run.seconds is not None]
        # One run that may include a wait for approval says nothing of the usual time.
        is_known = len(timed) > 2 or any(run.exact for run in timed)
        usual = round(median(run.seconds or 0 for run in timed), 1) if is_known else None
        if is_check or task["where"] or " run " in task["command"]:
            about = {"check": is_check, "runs": len(runs.get(key, ())), "seconds": usual}
            yield task | about | {"exact": 2 * sum(run.exact for run in timed) > len(timed)}


def fault_sentence(fault: Fault) -> str:
    agents = ", ".join(LOADERS[name].title for name in fault.agents)
    if fault.where.startswith(f"{fault.what}:"):
        return tr("{what} is too long: {agents} loads nothing from this line on.", what=fault.what, agents=agents)
    renamed = " " + tr("It is now {instead}.", instead=fault.instead) if fault.instead else ""
    return tr(FAULTS[fault.kind], what=fault.what, agents=agents) + renamed


def way_out(fault: Fault) -> list[str]:
    """Say where each agent would find what it does not load."""
    said = []
    for host in (LOADERS[name] for name in fault.agents if fault.kind == FaultKind.NOT_LOADED):
        if not fault.what.endswith(".md"):
            said.append(tr("{agent} lists the skills in {folder}.", agent=host.title, folder=host.skills[0]))
        elif host.imports:
            said.append(tr("{agent} loads it from a line `@{what}`.", agent=host.title, what=fault.what))
    return said


def sheet(report: AnyReport, setup: Setup, mask: Callable[[str], str], whole: bool) -> str:
    """Draw the sheet. Unless `whole`, it keeps to MAX_SHEET_CHARS, and each part says how much it left out."""
    parts = {
        tr("Setup of {root}", root=report["root"] or setup.places.home): _opening(report),
        tr("Faults"): _fault_rows(report),
        tr("Rules counted"): _check_rows(report),
        tr("Instructions"): _instruction_rows(report, setup, mask),
        tr("Skills, commands and subagents"): _skill_rows(report),
        tr("Hooks"): _hook_rows(report),
        tr("Checks and tasks"): _task_rows(report),
        tr("Last changes to the setup"): (
            Row(f"{change['time'][:10]} {', '.join(change['paths'][:2])}: {change['subject']}", 1 + index, 130)
            for index, change in enumerate(report["changes"])
        ),
    }
    rows = [
        (title, row._replace(text=_inert(row.text, 2000 if whole else row.most)))
        for title, part in parts.items()
        for row in list(part) or [Row(tr("None."))]
    ]
    notes = [tr("[{lines} left out: --all]", lines=count(len(rows), "line/lines"))] * len(parts)
    room = MAX_SHEET_CHARS - len("\n\n".join([*map(redact.printable, parts), *notes]))
    kept = set()
    for index in sorted(range(len(rows)), key=lambda index: rows[index][1].rank):
        room -= len(rows[index][1].text) + 1
        if whole or room >= 0:
            kept.add(index)
    blocks = []
    for title in parts:
        own = [index for index, (part, _) in enumerate(rows) if part == title]
        lines = [redact.printable(title), *(rows[index][1].text for index in own if index in kept)]
        if left_out := len(set(own) - kept):
            lines.append(tr("[{lines} left out: --all]", lines=count(left_out, "line/lines")))
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def _inert(text: str, most: int) -> str:
    return " " * text.startswith(" ") + redact.one_line(text, most)


def _opening(report: AnyReport) -> Iterator[Row]:
    window = coverage.window_text(report["window"])
    agents = ", ".join(f"{agent} {sessions}" for agent, sessions in report["sessions"].items())
    others = ", ".join(report["namesakes"])
    yield Row(
        tr(
            "Sessions in this repository ({window}): {agents}.",
            window=window,
            agents=agents or tr("none, so no use is known"),
        )
    )
    if others and agents:
        yield Row(tr("They are those of {others}, which has this repository's name.", others=others))
    elif others:
        yield Row(tr("To count the sessions of {others}, name it with --repo.", others=others))
    elif not agents:
        yield Row(tr("For sessions from another machine, give --home DIR --repo NAME."))
    if report["ignored"]:
        authors = count(report["authors"], "author/authors")
        yield Row(
            tr("Shared: {authors} lately. A personal taste goes in a personal file.", authors=authors)
            if report["shared"]
            else tr("Not shared, as far as git shows: {authors} lately.", authors=authors)
        )
        states = (f"{name} {tr('yes') if ignored else tr('no')}" for name, ignored in report["ignored"].items())
        yield Row(tr("Does git ignore these personal files? {answers}.", answers=", ".join(states)))
    if not report["ignored"] or report["history_cut"]:
        yield Row(tr("Git's history is missing or was not read to its start, so stale paths may be missed."))


def _fault_rows(report: AnyReport) -> Iterator[Row]:
    for index, fault in enumerate(report["faults"]):
        also = " " + tr("Also at {places}.", places=", ".join(fault["also"])) if fault["also"] else ""
        said = " ".join([fault_sentence(Fault(**fault)), *way_out(Fault(**fault))])
        yield Row(f"{fault['where']}: {said}{also}", index / 8, 300)


def _check_rows(report: AnyReport) -> Iterator[Row]:
    if not report["checks"]:
        yield Row(tr("None yet. --checks FILE counts how often a rule was followed."))
    for check in report["checks"]:
        before, after = (_tally(check[period]) for period in ("before", "after"))
        said = [
            tr("Since {day}: {after}. Before: {before}.", day=check["since"][:10], after=after, before=before)
            if check["since"]
            else tr("No date, so every session counts: {after}.", after=after)
        ]
        said += [tr("Often broken.")] if check["finding"] else []
        said += [tr(LINES[check["line"]])] if check["line"] in LINES else []
        if check["sessions_left_out"]:
            said.append(
                tr("Left out, as they span that day: {n}.", n=count(check["sessions_left_out"], "session/sessions"))
            )
        yield Row(f"{check['id']} {check['place'] or ''}".strip() + f": {check['rule']}", 0.1, 130)
        yield Row(" " + " ".join(said), 0.1, 300)
        if check["refs"]:
            sessions = count(check["sessions_broken"], "session/sessions")
            yield Row(
                " " + tr("Broken in {sessions}: {refs}", sessions=sessions, refs=", ".join(check["refs"][:3])), 0.5
            )


def _tally(tally: AnyReport) -> str:
    if not any(tally.values()):
        return tr("no opportunity")
    unclear = ", " + tr("{unclear} unclear", unclear=tally["unclear"]) if tally["unclear"] else ""
    return tr("{kept} kept, {broken} broken", kept=tally["kept"], broken=tally["broken"]) + unclear


def _instruction_rows(report: AnyReport, setup: Setup, mask: Callable[[str], str]) -> Iterator[Row]:
    in_use = set(report["sessions"] or LOADERS)
    for index, (about, each) in enumerate(zip(report["instructions"], (*setup.instructions, *setup.memories))):
        facts = [tr("about {tokens} tokens", tokens=each.tokens)]
        facts += [tr("loaded by {agents}", agents=", ".join(each.loaded_by))] if each.loaded_by else []
        facts += [tr("on demand by {agents}", agents=", ".join(each.on_demand))] if each.on_demand else []
        if missing := sorted(report["sessions"].keys() - {*each.loaded_by, *each.on_demand}):
            facts.append(tr("not loaded by {agents}", agents=", ".join(missing)))
        for host in (LOADERS[name] for name in report["sessions"] if name in each.loaded_by):
            if each.shown == host.fallback and not Folder(setup.root).loaded_by(host):
                named = {"agent": host.name, "file": host.new_instructions, "name": each.shown}
                facts.append(tr("older versions of {agent} need a {file} that holds `@{name}`", **named))
        facts += [tr("personal")] if about["personal"] else []
        facts += [tr("generated: edit its source")] if each.generated else []
        # Files that no agent in use is given come last, unless a fault says that one should be.
        matters = bool(in_use & set(each.loaded_by)) or any(fault["what"] == each.shown for fault in report["faults"])
        yield Row(
            f"{' = '.join([about['path'], *about['links']])}: {'; '.join(facts)}",
            index / 20 if matters else 2 + index / 4,
        )
        masked = mask(each.text)  # a secret of several lines shows only in the whole, whose line numbers it shifts
        lines = (line._replace(text=mask(line.text)) for line in markdown.lines(each.text))
        for row in _outline(line for line in lines if line.text in masked):
            yield row._replace(rank=row.rank + index / 4 + (0 if matters else 10))


def _outline(lines: Iterable[markdown.Line]) -> Iterator[Row]:
    """Yield the headings and the lines that can be rules. List items, and lines that name a command, rank first."""
    in_block = 0
    for number, text, in_code, language in markdown.paragraphs(lines):
        in_block = in_block + 1 if in_code else 0
        if in_code:
            is_shell = language in ("", "sh", "bash", "shell", "zsh", "console", "powershell")
            rank = 2 + in_block / 10 if is_shell and _COMMAND.match(text) else 0
        elif heading := re.match(r"#+ ", text):
            rank = 1.5 if len(heading[0]) <= 3 else 2 + len(heading[0]) / 8
        else:
            names_command = any(map(_COMMAND.match, re.findall(r"`([^`]+)`", text[:_RULE_CHARS])))
            is_item = bool(re.match(r"[-*+] |\d+[.)] ", text))
            rank = 3.5 - 0.75 * is_item - 1.25 * names_command + text.startswith("|")
        if rank and any(map(str.isalpha, text)):
            yield Row(f" {number} {text.replace('**', '').strip()}", rank + len(text[:_RULE_CHARS]) / 800, _RULE_CHARS)


def _skill_rows(report: AnyReport) -> Iterator[Row]:
    used = [skill for skill in report["skills"] if skill["uses"]]
    for index, skill in enumerate(skill for skill in used if skill["path"]):
        yield Row(
            f"{skill['name']}, {count(skill['uses'], 'use/uses')}, {skill['path']}: {skill['description']}",
            index / 3,
            170,
        )
    for kind in ONLY_SEEN:
        if names := [f"{each['name']} {each['uses']}" for each in used if not each["path"] and each["kind"] == kind]:
            yield Row(tr(ONLY_SEEN[kind], names=", ".join(names)), 0.5, 300)
    folders: dict[str, list[str]] = {}
    for skill in report["skills"]:
        if all(skill["name"] != other["name"] for other in used):
            folders.setdefault("/".join(skill["path"].split("/")[: 2 + skill["personal"]]), []).append(skill["name"])
    for index, (folder, names) in enumerate(folders.items()):
        listed = str(len(names)) if len(names) > 12 else ", ".join(names)
        text = (
            tr("Not used, in {folder}: {names}", folder=folder, names=listed)
            if report["sessions"]
            else f"{folder}: {listed}"
        )
        yield Row(text, 1 + index / 3)
    if report["unused"]:
        yield Row(
            tr(
                "Plugins and MCP servers never called in these sessions: {names}",
                names=", ".join(report["unused"]),
            ),
            2,
        )


def _hook_rows(report: AnyReport) -> Iterator[Row]:
    if report["git_hooks"]:
        yield Row(tr("Git runs these hooks here: {names}.", names=", ".join(report["git_hooks"])))
    # One tool often installs a hook for every event.
    alike: dict[tuple[str, str], list[AnyReport]] = {}
    for hook in report["hooks"]:
        stem = hook["command"].rpartition(" ")[0] if hook["command"].count(" ") > 1 else hook["command"]
        alike.setdefault(((hook["where"] or "").rpartition(":")[0], stem), []).append(hook)
    for index, ((_, stem), hooks) in enumerate(alike.items()):
        events = dict.fromkeys(
            hook["event"] + (f"({hook['matcher']})" if hook["matcher"] and not hooks[1:] else "") for hook in hooks
        )
        command = hooks[0]["command"] if len({hook["command"] for hook in hooks}) == 1 else f"{stem} …"
        where = hooks[0]["where"] or tr("only in transcripts")
        yield Row(f"{where} {', '.join(events)}: {command}", index / 4 + (0.5 if hooks[0]["where"] else 1))


def _task_rows(report: AnyReport) -> Iterator[Row]:
    for index, task in enumerate(report["tasks"]):
        facts = [task["where"]] if task["where"] else []
        facts += [count(task["runs"], "run/runs")] if task["runs"] else []
        if task["seconds"] is not None:
            seconds = max(1, round(task["seconds"]))
            facts.append(tr("usually {s} s" if task["exact"] else "usually at most {s} s", s=seconds))
        body = ": " + task["body"].replace("\n", " ; ") if task["body"] else ""
        rank = index / 5 + (0 if task["check"] or task["runs"] else 2) + (task["runs"] < 3 and not task["where"])
        yield Row(f"{task['command']} ({', '.join(facts)}){body}", rank)

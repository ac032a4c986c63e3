"""A line of instructions: added where each agent concerned will read it, corrected, or moved."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

from pixel_retro.fixes.drafts.place import Fix, Place, by_hand, is_quotable
from pixel_retro.fixes.proposal import diffs, wording
from pixel_retro.friction import advice_rules
from pixel_retro.friction.model import Finding
from pixel_retro.report.language import tr
from pixel_retro.setup.loading import Folder
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.hosts.table import HOSTS, Host

_SHARED_FILE = "AGENTS.md"
_NEAR_THE_TOP = 15  # lines


def add(line: str, agents: Sequence[str], place: Place) -> Fix:
    openings, targets = _targets(agents, place.folder)
    if not place.root:
        return Fix(
            tr(
                "No file that was checked says this. One line, read at the start of each session, is the smallest"
                " change that can."
            ),
            _elsewhere(line, targets, openings, place),
        )
    blocks = [_append(place, name, line) for name in targets if name not in openings]
    for name, opening in openings.items():
        blocks.append(place.create(name, "\n\n".join([*opening, *[line] * (name in targets)])))
    return Fix(
        tr(
            "No file that was checked says this. One line, read at the start of each session, is the smallest"
            " change that can."
        ),
        blocks,
    )


def _targets(agents: Iterable[str], folder: Folder) -> tuple[dict[str, list[str]], list[str]]:
    """Return the files to create, each with the lines that keep it from hiding another, and those that get the rule."""
    openings: dict[str, list[str]] = {}
    targets: list[str] = []
    hosts = [HOSTS[agent] for agent in agents] or [host for host in HOSTS.values() if not host.imports][:1]
    # A new file can change what the others load, and a host that imports can share one that is chosen already.
    for host in sorted(hosts, key=lambda host: (host.imports, bool(folder.loaded_by(host)))):
        if not _own_files(host, folder):
            name = host.new_instructions
            hidden = sorted({old for _, old in folder.hidden_by(name)})
            openings[name] = [
                f"@{old}" if host.imports else tr("Read `{file}` too: its instructions apply here.", file=old)
                for old in hidden
            ]
            folder = folder._replace(planned={**folder.planned, name: "\n".join(openings[name])})
        if not any(folder.same(name, chosen) for name in folder.loaded_by(host) for chosen in targets):
            own = _own_files(host, folder)
            shared = _SHARED_FILE in own and host.new_instructions not in openings
            targets.append(_SHARED_FILE if shared else own[0])
    return openings, targets


def _own_files(host: Host, folder: Folder) -> list[str]:
    """Return the files that a host loads and that a rule for the project belongs in."""
    usual = {*host.instructions[0], _SHARED_FILE}
    return [name for name in folder.loaded_by(host) if os.path.basename(name) in usual]


def _elsewhere(line: str, targets: list[str], openings: dict[str, list[str]], place: Place) -> list[str]:
    """The repository's files are not known, so say what keeps a new one from hiding another."""
    files = [*targets, *(name for name in openings if name not in targets)]
    return [
        by_hand(
            tr(
                "Add this to {files}, once if one imports the other. A new CLAUDE.md must begin with `@AGENTS.md`"
                " if that file exists, and a new AGENTS.md must say to read an existing CLAUDE.md:",
                files=tr(" and ").join(files),
            ),
            line,
        )
    ]


def _append(place: Place, name: str, line: str) -> str:
    """Add a line, quoting nothing of the file: its text is the user's, and may hold what a report must mask."""
    text = place.folder.text(name)
    old = text.splitlines()
    if not place.can_write(name) or (not text and os.path.getsize(os.path.join(place.root, name)) > 3):
        return by_hand(tr("Add this to `{file}`:", file=name), line)
    size = os.path.getsize(os.path.join(place.root, name)) + len(line.encode()) + 4
    if place.folder.past_limit(name, size) or wording.ends_enclosed(old):  # the end would not be read as a rule
        return place.edit(name, _at_the_top(old, line))
    in_a_list = not old or not old[-1].strip() or old[-1].lstrip().startswith(("- ", "* "))
    added = [f"+{line}"] if in_a_list else ["+", f"+{line}"]
    return place.edit(name, [f"@@ -{len(old)},0 +{len(old) + 1},{len(added)} @@ {diffs.AT_THE_END}", *added])


def _at_the_top(old: list[str], line: str) -> list[str]:
    """Return a hunk that puts a line below any front matter, imports and title."""
    top = next((count for count in range(1, len(old) + 1) if not wording.ends_enclosed(old[:count])), 0)
    top = top if old[:1] == ["---"] else 0
    while top < len(old) and (not old[top].strip() or old[top].startswith(("# ", "@"))):
        top += 1
    return [f"@@ -{top},0 +{top + 1},2 @@", f"+{line}", "+"]


def correct(finding: Finding, place: Place) -> Fix:
    """Mend the instruction that names what fails, or take it out."""
    named = finding.named_in
    assert named
    name = repos.relative(repos.tidy_path(named.source), named.repo or place.root)
    lines = place.folder.text(name).splitlines() if place.can_write(name) else []
    number = named.line or next((n for n, line in enumerate(lines, 1) if named.words in line), 0)
    old = lines[number - 1] if 0 < number <= len(lines) and named.words in lines[number - 1] else ""
    if lines and not any(named.words in line for line in lines):
        return Fix(
            tr("{file} no longer names `{words}`, so there is nothing left to change.", file=name, words=named.words)
        )
    if not (old and is_quotable(old)):
        wrong, right = advice_rules.correction(finding) or (named.words, "")
        lead = tr(
            (
                "In `{file}`, replace `{words}` with:"
                if right
                else "In `{file}`, correct or remove the instruction that names this:"
            ),
            file=name,
            words=wrong,
        )
        return Fix(
            tr(
                "The instructions send the agent to `{words}`, which fails. The line that is wrong changes, and "
                "none is added.",
                words=named.words,
            ),
            [by_hand(lead, right or wrong)],
        )
    new = advice_rules.corrected(finding, old)
    if new is None and not _stands_alone(lines, number):
        return Fix(
            tr(
                "{file}:{line} names `{words}` among other things, and the history does not show what it should "
                "say. Ask the user, and edit that line.",
                file=name,
                line=number,
                words=named.words,
            )
        )
    # Projects often keep the same line in each agent's file.
    numbers = {name: number}
    for file in place.inventory.files:
        other = repos.relative(file.path, place.root)
        theirs = place.folder.text(other).splitlines() if place.can_write(other) else []
        if old in theirs and not any(place.folder.same(other, known) for known in numbers):
            numbers[other] = theirs.index(old) + 1
    change = [f"-{old}", f"+{new}"] if new else [f"-{old}"]
    edits = [
        place.edit(file, [f"@@ -{at},1 +{at - (not new)},{len(change) - 1} @@", *change])
        for file, at in numbers.items()
    ]
    return Fix(
        tr(
            "The instructions send the agent to `{words}`, which fails. The line that is wrong changes, and "
            "none is added.",
            words=named.words,
        ),
        [*edits, tr("Removes: {text}", text=old.strip())],
    )


def _stands_alone(lines: list[str], number: int) -> bool:
    """Whether a line is one whole sentence, so that taking it out loses nothing else."""
    if wording.ends_enclosed(lines[: number - 1]):
        return True
    whole = [said.text for said in wording.statements(lines) if said.line == number]
    return bool(whole) and whole[0] in lines[number - 1] and len(wording.sentences(whole[0])) == 1


def move(path: str, number: int, agents: Sequence[str], place: Place) -> Fix:
    """Bring a rule that is written to where the agents read it: into a file that they load, or to its top."""
    folder = place.folder
    name = repos.relative(repos.tidy_path(path), repos.tidy_path(place.root))
    lines = folder.text(name).splitlines() if place.can_write(name) else []
    hosts = [HOSTS[agent] for agent in agents]
    unaware = [host for host in hosts if not any(folder.same(name, each) for each in folder.loaded_by(host))]
    is_entry = any(name in group for host in HOSTS.values() for group in host.instructions)
    if lines and unaware and is_entry:
        return Fix(
            tr(
                "The rule is in {file}, which {hosts} may not load. This leads there from the file that it does "
                "load; the rule is not copied.",
                file=name,
                hosts=", ".join(host.title for host in unaware),
            ),
            _lead_to(name, unaware, place),
        )
    old = lines[number - 1] if number <= len(lines) else ""
    if not (old and is_quotable(old) and _stands_alone(lines, number)) or wording.ends_enclosed(lines[: number - 1]):
        return Fix(
            tr(
                "The rule is already at {file}:{line}, and a second copy would not help. No hook can check it "
                "from the history alone: the user must decide whether to reword it, or to name a command that "
                "tests it.",
                file=name,
                line=number,
            )
        )
    line, removal = f"- {wording.statements([old])[0].text}", [f"@@ -{number},1 +{number - 1},0 @@", f"-{old}"]
    if unaware and name.endswith("SKILL.md"):  # taking a step out would break the skill
        return Fix(
            tr(
                "The rule is at {file}:{line}, which is read only when that skill starts. The user must decide "
                "whether it holds for all work, and if so move it to the instruction file.",
                file=name,
                line=number,
            )
        )
    if unaware:
        return Fix(
            tr(
                "The rule is in {file}, which is not read at the start of a session. This moves it to a file that is.",
                file=name,
            ),
            [place.edit(name, removal), *add(line, agents, place).changes],
        )
    if number <= _NEAR_THE_TOP:
        return Fix(
            tr(
                "The rule is already at {file}:{line}, and a second copy would not help. No hook can check it "
                "from the history alone: the user must decide whether to reword it, or to name a command that "
                "tests it.",
                file=name,
                line=number,
            )
        )
    removal[0] = f"@@ -{number},1 +{number + 1},0 @@"
    return Fix(
        tr("The rule is written, but far down, at {file}:{line}. This moves it to the top.", file=name, line=number),
        [place.edit(name, _at_the_top(lines, line), removal)],
    )


def _lead_to(name: str, hosts: Sequence[Host], place: Place) -> list[str]:
    """Have each host's own file pull in the one that holds the rule."""
    pointers = {}
    for host in hosts:
        own = next(iter(_own_files(host, place.folder)), host.new_instructions)
        below = "../" * own.count("/") + name
        pointers[own] = (
            f"@{below}" if host.imports else tr("Read `{file}` too: its instructions apply here.", file=name)
        )
    return [
        _append(place, own, pointer) if place.folder.has(own) else place.create(own, pointer)
        for own, pointer in pointers.items()
    ]

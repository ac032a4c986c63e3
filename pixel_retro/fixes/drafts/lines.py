"""A line of instructions: added where each agent concerned will read it, corrected, or moved."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

from pixel_retro.fixes.drafts.place import Fix, Place, by_hand
from pixel_retro.fixes.proposal import diffs, wording
from pixel_retro.report.language import tr
from pixel_retro.setup.loading import Folder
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

"""Where a change belongs: its repository, the files that each agent reads, and the spot in a file."""

from __future__ import annotations

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from pixel_retro.fixes import diffs
from pixel_retro.setup import markdown
from pixel_retro.setup.hosts import LOADERS, SHARED_SKILLS, Folder, Loader
from pixel_retro.setup.inventory import ENTRY_FILES
from pixel_retro.transcripts import repos

_SHARED_FILE = "AGENTS.md"
_SKILL_FOLDERS = tuple(dict.fromkeys(top for host in LOADERS.values() for top in host.skills if top[0] == "."))


def is_home(folder: str, home: str) -> bool:
    """Whether a folder is the user's home or lies above it, and so holds every project's settings."""
    inner, outer = (os.path.join(os.path.realpath(path), "") for path in (home, folder))
    return inner.startswith(outer)


def is_same_project(repo: str, root: str) -> bool:
    """Whether sessions in `repo` were about this checkout. A namesake that is not on this machine is a clone."""
    here = repos.root_of(root)
    return repos.root_of(repo) == here or (repos.name_of(repo) == repos.name_of(here) and not os.path.isdir(repo))


def repository_for(seen_in: Iterable[str], current: str, home: str, stands_in: bool) -> tuple[str, str]:
    """Return a checkout ("" if none is here) and its name in the findings: the current one, else the commonest here.

    With `stands_in`, the current one is taken where none of them is on this machine.
    """
    ranked = [repo for repo, _ in Counter(seen_in).most_common() if repo] or [""]
    current = "" if is_home(current, home) else current
    if own := next((repo for repo in ranked if current and repo and is_same_project(repo, current)), ""):
        return current, own
    on_disk = (repo for repo in ranked if repo and repos.checkout_of(repo) == repo and not is_home(repo, home))
    return next(((repo, repo) for repo in on_disk), (current if stands_in else "", ranked[0]))


def skill_folder(root: str) -> str:
    """Return where a skill goes if the proposal does not say: with the host whose folder the repository has."""
    folders = (SHARED_SKILLS, *_SKILL_FOLDERS)
    return next((name for name in folders if os.path.isdir(os.path.join(root, os.path.dirname(name)))), SHARED_SKILLS)


def readers(folder: Folder, name: str) -> set[str] | None:
    """Return the agents that load an instruction file or a skill; None for any other file."""
    if name in ENTRY_FILES:
        loaded = {agent: [*folder.loads(host), *folder.loaded_by(host)] for agent, host in LOADERS.items()}
        return {agent for agent, names in loaded.items() if any(folder.same(name, each) for each in names)}
    top, skill = posixpath.split(name.removesuffix("/SKILL.md"))
    if top not in _SKILL_FOLDERS:
        return None
    real = {each: os.path.realpath(os.path.join(folder.path, each, skill)) for each in _SKILL_FOLDERS}
    return {agent for agent, host in LOADERS.items() if any(real.get(each) == real[top] for each in host.skills)}


def targets(hosts: Sequence[Loader], folder: Folder, personal: bool) -> tuple[list[str], dict[str, list[str]]]:
    """Return the fewest files that take a rule to these hosts, and the new ones with the files that each would hide."""
    chosen: list[str] = []
    created: dict[str, list[str]] = {}
    # A new file can change what the others load, and a host that imports can share one that is chosen already.
    for host in sorted(hosts, key=lambda host: (bool(host.imports), bool(folder.loaded_by(host)))):
        usual = [host.local_instructions] if personal else [*host.instructions[0], _SHARED_FILE]
        if not any(posixpath.basename(name) in usual for name in folder.loaded_by(host)):
            name = host.local_instructions if personal else host.new_instructions
            created[name] = sorted({old for _, old in folder.hidden_by(name)})
            folder = folder._replace(planned={**folder.planned, name: "\n".join(f"@{old}" for old in created[name])})
        if not any(folder.same(name, other) for name in folder.loaded_by(host) for other in chosen):
            own = [name for name in folder.loaded_by(host) if posixpath.basename(name) in usual]
            chosen.append(_SHARED_FILE if _SHARED_FILE in own and host.new_instructions not in created else own[0])
    return chosen, created


def addition(folder: Folder, name: str, line: str, heading: str) -> list[str]:
    """Return the hunk that adds a line. It quotes nothing of the file, which may hold what a report must mask."""
    text = folder.text(name)
    old = [each.rstrip() for each in diffs.lines_of(text)]
    title = heading if heading.startswith("#") else f"## {heading}"
    section = diffs.section(old, heading) if heading else None
    new = [title, "", line] if heading and not section else [line]
    end = section.stop if section else len(old)
    size = len("\n".join([*old[:end], *new]).encode()) + end + 2  # a line may end in two bytes
    if not section and (folder.past_limit(name, size) or ends_enclosed(old)):  # the end would not be read as a rule
        top = old.index("---", 1) + 1 if old[:1] == ["---"] and "---" in old[1:] else 0
        while top < len(old) and (not old[top] or old[top].startswith(("# ", "@"))):
            top += 1
        return [f"@@ -{top},0 +{top + 1} @@", *(f"+{each}" for each in (*new, ""))]
    last = "".join(old[end - 1 : end])
    in_a_list = new == [line] and last.startswith(("- ", "* ", "  "))
    return [*[f"@@ {title}"] * bool(section), *(f"+{each}" for each in [""] * bool(last and not in_a_list) + new)]


def ends_enclosed(lines: Sequence[str]) -> bool:
    """Whether a line put after these would lie in a code block, a comment or front matter, where it is no rule.

    >>> ends_enclosed(["````md", "```"]), ends_enclosed(["```sh", "make", "```"])
    (True, False)
    """
    *before, last = markdown.lines("\n".join([*lines, "."]))
    prose = [re.sub(r"`[^`]*`", "", line.text).strip() for line in before if not line.in_code]
    in_comment = "<!--" in "\n".join(prose).rpartition("-->")[2]
    return last.in_code or in_comment or (prose[:1] == ["---"] and "---" not in prose[1:])

"""What agents are told already: instruction files and installed skills, in a repository and in the user's homes.

Text here is raw: pass it through `lib.redact` before it is shown or stored.
"""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lib import Refused, store
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.scope import Scope

MAX_FILE_BYTES = 1 << 20
_MAX_DEPTH = 6  # of folders below a rule or skill folder, and of imports
# (agent, its folder under a home, the variable that moves it)
_CONFIG_FOLDERS = (
    ("claude", ".claude", "CLAUDE_CONFIG_DIR"),
    ("codex", ".codex", "CODEX_HOME"),
    ("pi", ".pi/agent", "PI_CODING_AGENT_DIR"),
    ("", ".agents", ""),
)
_ENTRY_FILES = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md")
# The agents that are known to load a file unasked, by the first of these that is in its path below the repository.
_LOADED_BY: tuple[tuple[str, tuple[str, ...]], ...] = (
    (".claude", ("claude",)),
    (".pi", ("pi",)),
    ("CLAUDE.", ("claude",)),
    ("AGENTS.override.md", ("codex",)),
    ("AGENTS.md", ("codex", "pi", "pixir")),
)
_PROJECT_FILES = (".claude/CLAUDE.md", ".pi/APPEND_SYSTEM.md", ".cursorrules", ".github/copilot-instructions.md")
_PROJECT_RULES = (".claude/rules", ".agents/rules", ".codex/rules", ".cursor/rules", ".github/instructions")
_PROJECT_SKILLS = (".claude/skills", ".agents/skills", ".codex/skills", ".pi/skills")
_NOT_SEARCHED = frozenset({".git", "node_modules", "__pycache__", ".venv", "tests"})
_IMPORT = r"(?<![^\s(])@([\w~./-]+\.(?:md|txt))\b"


class File(NamedTuple):
    """A file of instructions."""

    path: str
    kind: str  # entry (AGENTS.md, CLAUDE.md), import (named in one as `@path`), rule or memory
    scope: str  # project or user
    agents: tuple[str, ...] = ()  # those known to load it unasked


class Skill(NamedTuple):
    name: str
    description: str
    scope: str  # project, user or plugin
    path: str  # of its SKILL.md


class Inventory(NamedTuple):
    """The project's come first. A file reached by two names is listed once."""

    files: list[File]
    skills: list[Skill]
    warnings: list[str]

    def entry(self, name: str, scope: str) -> str | None:
        """Return the path of the project's or the user's `CLAUDE.md` or `AGENTS.md`."""
        return next((f.path for f in self.files if f.scope == scope and os.path.basename(f.path) == name), None)


def find(scope: Scope, repo: str | None = None, folders: Iterable[str] = (), user: bool = True) -> Inventory:
    """List what applies in a checkout (default: the current one; "" for none) and, with `user`, in the scope's homes.

    `folders` are places where work happened: a subfolder or a worktree can have entry files of its own.
    """
    if repo is None:
        repo, folders = repos.checkout_of(scope.cwd) or scope.cwd, [scope.cwd, *folders]
    homes = scope.homes or (os.path.expanduser("~"),)
    configs = _config_folders(scope, homes)
    warnings: list[str] = []
    files: list[File] = []
    skill_folders: list[tuple[str, str]] = []
    if os.path.isabs(repo) and os.path.isdir(repo) and repo not in (*homes, os.path.expanduser("~")):
        for path, kind in _project_files(repo, folders, warnings):
            agents = next((agents for part, agents in _LOADED_BY if part in path[len(repo) :]), ())
            files.append(File(path, kind, "project", agents))
        skill_folders += [(os.path.join(repo, name), "project") for name in _PROJECT_SKILLS]
    for agents, config in configs:
        files += [File(path, "memory", "project", agents) for path in _memories(config, repo, warnings)]
        if user:
            files += [File(path, kind, "user", agents) for path, kind in _user_files(config, warnings)]
            skill_folders.append((os.path.join(config, "skills"), "user"))
    skill_folders += [(os.path.join(config, "plugins", "cache"), "plugin") for _, config in configs if user]
    files = _with_imports([file for file in files if os.path.isfile(file.path)], homes[0], warnings)
    return Inventory(files, _skills(skill_folders, warnings), list(dict.fromkeys(warnings)))


def read(path: str, warnings: list[str]) -> str:
    """Return a file's text, or "" with a warning."""
    try:
        if os.path.getsize(path) <= MAX_FILE_BYTES:
            return store.read_text(path)
        warnings.append(f"{path}: not read: larger than the limit of {MAX_FILE_BYTES >> 20} MiB for instructions")
    except OSError as error:
        warnings.append(f"{path}: not read: {error.strerror}")
    except Refused as why:
        warnings.append(str(why))
    return ""


def front_matter(text: str) -> dict[str, str]:
    r"""Return the top-level fields that open a SKILL.md, each on one line.

    >>> front_matter('---\nname: "ship"\ndescription: >\n  Tags and\n  pushes.\n---\nBody')
    {'name': 'ship', 'description': 'Tags and pushes.'}
    """
    lines = [line.rstrip() for line in text.lstrip().split("\n")]
    if lines[0] != "---" or "---" not in lines[1:]:
        return {}
    fields: dict[str, list[str]] = {}
    value: list[str] = []
    for line in lines[1 : lines.index("---", 1)]:
        if field := re.match(r"([\w-]+) *:(?: +[>|][+-]?$|\s+|$)(.*)", line):
            value = fields[field[1]] = [field[2]]
        elif not line.startswith("#"):
            value.append(line)
    return {key: _unquoted(" ".join(" ".join(parts).split())) for key, parts in fields.items()}


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value


def _config_folders(scope: Scope, homes: tuple[str, ...]) -> list[tuple[tuple[str, ...], str]]:
    """Return each host's folder of settings, with the agents that read it."""
    found: list[tuple[tuple[str, ...], str]] = []
    for agent, name, variable in _CONFIG_FOLDERS:
        moved = os.environ.get(variable, "") if agent and not scope.homes else ""
        folders = [os.path.expanduser(moved)] if moved else [os.path.join(home, name) for home in homes]
        found += [((agent,) if agent else (), os.path.abspath(folder)) for folder in folders]
    return found


def _project_files(repo: str, folders: Iterable[str], warnings: list[str]) -> Iterator[tuple[str, str]]:
    places = {repo}
    for folder in folders:
        while folder.startswith(repo + os.sep) and folder not in places:
            places.add(folder)
            folder = os.path.dirname(folder)
    for place in sorted(places):
        yield from ((os.path.join(place, name), "entry") for name in _ENTRY_FILES)
    yield from ((os.path.join(repo, name), "entry") for name in _PROJECT_FILES)
    for name in _PROJECT_RULES:
        yield from ((path, "rule") for path in _markdown(os.path.join(repo, name), warnings))


def _user_files(config: str, warnings: list[str]) -> Iterator[tuple[str, str]]:
    yield from ((os.path.join(config, name), "entry") for name in (*_ENTRY_FILES, "APPEND_SYSTEM.md"))
    yield from ((path, "rule") for path in _markdown(os.path.join(config, "rules"), warnings))
    yield from ((path, "memory") for path in sorted(glob.glob(os.path.join(glob.escape(config), "memories", "*.md"))))


def _memories(config: str, repo: str, warnings: list[str]) -> Iterator[str]:
    if repo:
        slug = re.sub(r"[^A-Za-z0-9]", "-", repos.root_of(repo))
        yield from _markdown(os.path.join(config, "projects", slug, "memory"), warnings)


def _with_imports(files: list[File], home: str, warnings: list[str]) -> list[File]:
    """Add the files that entry files pull in with `@path`, and list each real file once, with all who load it."""
    found: dict[str, File] = {}
    for _ in range(_MAX_DEPTH):
        imported: dict[File, None] = {}
        for file in files:
            first = found.get(os.path.realpath(file.path), file)
            found[os.path.realpath(file.path)] = first._replace(agents=tuple(sorted({*first.agents, *file.agents})))
            for name in re.findall(_IMPORT, read(file.path, warnings)) if file.kind in ("entry", "import") else ():
                start, name = (home, name[2:]) if name.startswith("~/") else (os.path.dirname(file.path), name)
                imported[File(os.path.normpath(os.path.join(start, name)), "import", file.scope, file.agents)] = None
        files = [file for file in imported if os.path.isfile(file.path)]
    return sorted(found.values(), key=lambda file: file.scope != "project")


def _skills(folders: list[tuple[str, str]], warnings: list[str]) -> list[Skill]:
    found: dict[str, Skill] = {}
    for folder, scope in folders:
        for path in _markdown(folder, warnings):
            if os.path.basename(path) == "SKILL.md" and os.path.realpath(path) not in found:
                fields = front_matter(read(path, warnings))
                name = fields.get("name") or os.path.basename(os.path.dirname(path))
                found[os.path.realpath(path)] = Skill(name, fields.get("description", ""), scope, path)
    return list(found.values())


def _markdown(top: str, warnings: list[str]) -> Iterator[str]:
    """Yield the Markdown files under a folder, in order. Links are followed: skills are often installed as links."""

    def unread(error: OSError) -> None:
        warnings.append(f"{error.filename}: not read: {error.strerror}")

    visited: set[str] = set()
    for folder, below, names in os.walk(top, onerror=unread, followlinks=True) if os.path.isdir(top) else ():
        real = os.path.realpath(folder)
        descend = real not in visited and folder[len(top) :].count(os.sep) < _MAX_DEPTH
        below[:] = sorted(set(below) - _NOT_SEARCHED) if descend else []
        visited.add(real)
        paths = (os.path.join(folder, name) for name in sorted(names) if name.endswith((".md", ".mdc")))
        yield from filter(os.path.isfile, paths)

"""What agents are told already: instruction files and installed skills, in a repository and in the user's homes.

Text here is raw: pass it through `lib.redact` before it is shown or stored.
"""

from __future__ import annotations

import glob
import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from lib import Refused, store
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.hosts.table import HOSTS, Host
from pixel_retro.transcripts.scope import Scope

MAX_FILE_BYTES = 1 << 20
_MAX_DEPTH = 6  # of folders below a rule or skill folder, and of imports
_SHARED_FOLDER = ".agents"  # in a project or a home; no host is known to load its rules unasked
_OTHER_RULES = (".agents/rules", ".codex/rules")
_ENTRY_FILES = tuple(dict.fromkeys(name for host in HOSTS.values() for group in host.instructions for name in group))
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
    configs = [
        (host, host.config.path(home, {} if scope.homes else os.environ)) for host in HOSTS.values() for home in homes
    ]
    warnings: list[str] = []
    files: list[File] = []
    skill_folders: list[tuple[str, str]] = []
    if os.path.isabs(repo) and os.path.isdir(repo) and repo not in (*homes, os.path.expanduser("~")):
        files += _project_files(repo, folders, warnings)
        names = dict.fromkeys(name for host in HOSTS.values() for name in host.skills)
        skill_folders += [(os.path.join(repo, name), "project") for name in names]
    for host, config in configs:
        files += [File(path, "memory", "project", (host.name,)) for path in _memories(config, repo, warnings)]
    if user:
        shared = [os.path.join(home, _SHARED_FOLDER) for home in homes]
        files += [file for host, config in configs for file in _user_files(host, config, warnings)]
        files += [File(os.path.join(folder, "AGENTS.md"), "entry", "user") for folder in shared]
        files += [
            File(path, "rule", "user") for top in shared for path in _markdown(os.path.join(top, "rules"), warnings)
        ]
        tops = [config for _, config in configs]
        skill_folders += [(os.path.join(top, "skills"), "user") for top in tops + shared]
        skill_folders += [(os.path.join(top, "plugins", "cache"), "plugin") for top in tops]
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


def imports(text: str) -> list[str]:
    """Return the paths that a file of instructions pulls in with `@path`."""
    return re.findall(_IMPORT, text)


def surely_loaded(host: Host, exists: Callable[[str], bool]) -> list[str]:
    """Return the files of a project that every version of a host loads.

    One that can import reads another host's file only in its newer versions, and only while it has none of its own.
    """
    borrowed = set(host.instructions[0]) - {host.new_instructions} if host.imports else set()
    return [name for name in host.loads(exists) if name not in borrowed]


def _project_files(repo: str, folders: Iterable[str], warnings: list[str]) -> Iterator[File]:
    top = repos.tidy_path(repo)
    places = {""}
    for folder in map(repos.tidy_path, folders):
        below = folder.removeprefix(top + "/") if folder.startswith(top + "/") else ""
        while below not in places:
            places.add(below)
            below = posixpath.dirname(below)
    for place in sorted(places):
        names = (name for name in _ENTRY_FILES if not place or "/" not in name)
        paths = {name: os.path.normpath(os.path.join(repo, place, name)) for name in names}
        present = [name for name, path in paths.items() if os.path.isfile(path)]
        for name in present:
            agents = (host.name for host in HOSTS.values() if name in surely_loaded(host, present.__contains__))
            yield File(paths[name], "entry", "project", tuple(agents))
    for name in dict.fromkeys([*(name for host in HOSTS.values() for name in host.rules), *_OTHER_RULES]):
        readers = tuple(host.name for host in HOSTS.values() if name in host.rules)
        yield from (File(path, "rule", "project", readers) for path in _markdown(os.path.join(repo, name), warnings))


def _user_files(host: Host, config: str, warnings: list[str]) -> Iterator[File]:
    loaded = host.loads(lambda name: os.path.isfile(os.path.join(config, name)), user=True)
    for name in (name for group in host.user_instructions for name in group):
        yield File(os.path.join(config, name), "entry", "user", (host.name,) if name in loaded else ())
    yield from (File(path, "rule", "user", (host.name,)) for path in _markdown(os.path.join(config, "rules"), warnings))
    for path in sorted(glob.glob(os.path.join(glob.escape(config), "memories", "*.md"))):
        yield File(path, "memory", "user", (host.name,))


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
            agents = tuple(agent for agent in file.agents if HOSTS[agent].imports)
            for name in imports(read(file.path, warnings)) if file.kind in ("entry", "import") else ():
                start, name = (home, name[2:]) if name.startswith("~/") else (os.path.dirname(file.path), name)
                imported[File(os.path.normpath(os.path.join(start, name)), "import", file.scope, agents)] = None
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

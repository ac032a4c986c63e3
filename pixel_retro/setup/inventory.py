"""The setup of one repository and of the user's home, read once into values.

Text here is raw: pass it through `lib.redact` before it is shown or stored.
"""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from lib import Word
from pixel_retro.setup import commands, markdown
from pixel_retro.setup.commands import Hook, Task
from pixel_retro.setup.git import Git
from pixel_retro.setup.hosts import LOADERS, Loader, is_personal
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.scope import Scope

ENTRY_FILES = tuple(dict.fromkeys(name for host in LOADERS.values() for group in host.instructions for name in group))
_RULES_OF_NO_HOST = (".agents/rules", "~/.agents/rules")
_MEMORY_INDEXES = ("MEMORY.md", "memory_summary.md")  # the other memories are read when needed
_NOT_SEARCHED = frozenset({".git", "node_modules", "__pycache__", ".venv", "tests", ".system"})
_MAX_DEPTH = 6  # of folders below a folder of rules or skills
_CHARS_PER_TOKEN = 4


class Kind(Word):
    ENTRY = "entry"  # AGENTS.md, CLAUDE.md and their like
    IMPORT = "import"  # named in one as `@path`
    RULE = "rule"
    MEMORY = "memory"
    SKILL = "skill"
    COMMAND = "command"
    SUBAGENT = "subagent"


class Document(NamedTuple):
    """A file that agents are given to read. One that has several names, through links, is one document."""

    path: str
    shown: str  # from the repository's root, else from `~/`, else absolute; with `/`
    kind: Kind
    text: str
    personal: bool  # in the home, or a `.local.` file
    loaded_by: tuple[str, ...] = ()  # hosts that load it (a skill: list it) in a session started in this folder
    on_demand: tuple[str, ...] = ()  # hosts that load it only for work in its subfolder or its `paths`
    name: str = ""  # of a skill, command or subagent; a plugin's is `plugin:name`
    links: tuple[str, ...] = ()  # its other names, spelt like `shown`

    @property
    def in_repo(self) -> bool:
        return not self.shown.startswith("~/") and not os.path.isabs(self.shown)

    @property
    def description(self) -> str:
        return markdown.front_matter(self.text).get("description", "")

    @property
    def generated(self) -> str:
        """The line that says a program writes this file, or ""."""
        return markdown.generated(self.text)

    @property
    def tokens(self) -> int:
        """An estimate from its size."""
        return -(-len(self.text.encode(errors="replace")) // _CHARS_PER_TOKEN)


class Places(NamedTuple):
    """Where a setup lies."""

    root: str  # the checkout; "" for none
    home: str
    environ: Mapping[str, str] = {}  # may move a host's own folder
    cwd: str = ""  # where a session starts; "": at the root

    def of(self, host: Loader, place: str) -> str:
        """Return the path that a place in the table of hosts stands for; "" if it needs a repository."""
        starts = {"~/": self.home, "@/": host.folder(self.home, self.environ)}
        if not self.root and (place[:2] not in starts or "{slug}" in place):
            return ""
        place = place.replace("{slug}", re.sub(r"[^A-Za-z0-9]", "-", repos.root_of(self.root)))
        start, below = (starts[place[:2]], place[2:]) if place[:2] in starts else (self.root, place)
        return os.path.normpath(os.path.join(start, below))

    def beside(self, document: Document, name: str) -> str:
        """Return where a path leads from a document. From a link, that is from the file that it points to."""
        own = os.path.realpath(document.path) if os.path.islink(document.path) else document.path
        return self.at(name if name.startswith("~/") else os.path.join(os.path.dirname(own), name))

    def at(self, shown: str) -> str:
        start, name = (self.home, shown[2:]) if shown.startswith("~/") else (self.root, shown)
        return os.path.normpath(os.path.join(start, name))

    def shown(self, path: str) -> str:
        for top, sign in ((self.root, ""), (self.home, "~/")):
            if top and path.startswith(top + os.sep):
                return sign + path[len(top) + 1 :].replace(os.sep, "/")
        return path.replace(os.sep, "/")


class Setup(NamedTuple):
    """In each list the repository's come first."""

    places: Places
    instructions: tuple[Document, ...]  # entry files, their imports, and rules
    memories: tuple[Document, ...]
    skills: tuple[Document, ...]  # with commands and subagents
    hooks: tuple[Hook, ...]
    tasks: tuple[Task, ...]
    git: Git
    warnings: tuple[str, ...]  # `git.warnings` has those of the questions put to git

    @property
    def root(self) -> str:
        return self.places.root

    @property
    def documents(self) -> tuple[Document, ...]:
        return (*self.instructions, *self.memories, *self.skills)

    def document(self, shown: str) -> Document | None:
        return next((each for each in self.documents if shown in (each.shown, each.path, *each.links)), None)

    def written(self, document: Document, line: int) -> float | None:
        """Return when git shows that a line was written."""
        return self.git.written(document.path, document.text).get(line)


def of(scope: Scope, root: str | None = None) -> Setup:
    """Read the setup of a checkout (default: the current one; "" or one that is not here: none) and of the home."""
    home, environ = scope.host_homes[0]
    cwd = scope.cwd if root is None else ""
    root = (repos.checkout_of(cwd) or cwd) if root is None else root
    is_project = os.path.isabs(root) and os.path.isdir(root) and root not in (home, scope.user_home)
    return read(Places(os.path.normpath(root) if is_project else "", home, environ, cwd))


def read(places: Places) -> Setup:
    reader, git = _Reader(places), Git(places.root)
    subfolders = {posixpath.dirname(path) for path in git.tracked if posixpath.basename(path) in ENTRY_FILES}
    hooks: list[Hook] = []
    for host in LOADERS.values():
        reader.entries(host, subfolders)
        reader.folders(host)
        plugins: dict[str, bool] = {}
        for place in host.settings:
            values = commands.settings(path := places.of(host, place), reader.warnings)
            hooks += commands.hooks(values, path, places.shown(path), host.name, is_personal(place))
            plugins = commands.plugins(values, path) | plugins  # the nearer file wins
        for name in filter(plugins.get, plugins):
            reader.plugin(host, name)
    tasks = tuple(commands.tasks(places.root, reader.warnings)) if places.root else ()
    found = sorted(reader.found.values(), key=lambda each: (not each.in_repo, not each.loaded_by))
    return Setup(
        places,
        instructions=tuple(each for each in found if each.kind in (Kind.ENTRY, Kind.IMPORT, Kind.RULE)),
        memories=tuple(each for each in found if each.kind is Kind.MEMORY),
        skills=tuple(each for each in found if each.name),
        hooks=tuple(hooks),
        tasks=tasks,
        git=git,
        warnings=tuple(dict.fromkeys(reader.warnings)),
    )


class _Reader:
    """Gathers documents by their real path, with every host that reaches them."""

    def __init__(self, places: Places) -> None:
        self.places = places
        self.found: dict[str, Document] = {}
        self.warnings: list[str] = []

    def add(self, path: str, kind: Kind, host: Loader | None, later: bool = False, name: str = "") -> Document:
        real, shown = os.path.realpath(path), self.places.shown(path)
        if not (known := self.found.get(real)):
            known = Document(path, shown, kind, markdown.read(path, self.warnings), False, name=name)
        elif shown not in (known.shown, *known.links):
            known = known._replace(links=(*known.links, shown))
            if path == real and not os.path.isabs(shown) and shown.startswith("~/") != known.in_repo:
                known = known._replace(path=path, shown=shown, links=(*known.links[:-1], known.shown))
        fields = markdown.front_matter(known.text)
        if kind is Kind.RULE and fields.get("alwaysApply") != "true" and fields.get("applyTo") != "**":
            later = later or bool({"paths", "applyTo"} & fields.keys()) or path.endswith(".mdc")
        if kind in (Kind.SKILL, Kind.SUBAGENT) and fields.get("name"):
            known = known._replace(name=name[: name.find(":") + 1] + fields["name"])
        at_start = {*known.loaded_by, *([host.name] if host and not later else [])}
        on_demand = {*known.on_demand, *([host.name] if host else [])} - at_start
        self.found[real] = known._replace(
            personal=not known.in_repo or is_personal(known.shown),
            loaded_by=tuple(sorted(at_start)),
            on_demand=tuple(sorted(on_demand)),
        )
        return self.found[real]

    def load(self, path: str, kind: Kind, host: Loader, later: bool = False) -> None:
        """Add a file of instructions, and those that the host imports from it."""
        level = [self.add(path, kind, host, later)]
        later = host.name not in level[0].loaded_by
        for _ in range(host.imports):
            paths = dict.fromkeys(
                self.places.beside(each, name) for each in level for name in markdown.imports(each.text)
            )
            level = [self.add(each, Kind.IMPORT, host, later) for each in paths if os.path.isfile(each)]

    def entries(self, host: Loader, subfolders: Iterable[str]) -> None:
        root = self.places.root
        start = os.path.normpath(self.places.cwd or root)
        above = [start]
        while root and above[0] != os.path.dirname(above[0]) and (above[0] != root or host.name == "claude"):
            above.insert(0, os.path.dirname(above[0]))  # only Claude Code looks above the repository
        below = [os.path.normpath(os.path.join(root, name)) for name in sorted(subfolders) if name[:1] != "."]
        folders = dict.fromkeys([root, *above, *below] if root else ())
        present = {top: [name for name in ENTRY_FILES if os.path.isfile(os.path.join(top, name))] for top in folders}
        outside = [folder for folder in folders if len(folder) < len(root)]
        loaded = {
            top: host.loads([n for n in present[top] if top not in outside or "/" not in n].__contains__)
            for top in folders
        }
        has_own = any(name != host.fallback for folder in above for name in loaded.get(folder, ()))
        for folder in folders:
            for name in present[folder]:
                path = os.path.normpath(os.path.join(folder, name))
                if name in loaded[folder] and not (has_own and name == host.fallback):
                    self.load(path, Kind.ENTRY, host, later=folder not in above)
                elif folder not in outside:
                    self.add(path, Kind.ENTRY, None)
        own = self.places.of(host, "@/")
        for name in host.loads(lambda name: os.path.isfile(os.path.join(own, name)), user=True):
            self.load(os.path.join(own, name), Kind.ENTRY, host)

    def folders(self, host: Loader) -> None:
        for place in (*host.rules, *_RULES_OF_NO_HOST):
            for path in self.files(self.places.of(host, place)):
                if place in host.rules:
                    self.load(path, Kind.RULE, host)
                else:
                    self.add(path, Kind.RULE, None)
        for place in host.memories:
            for path in self.files(self.places.of(host, place), depth=0):
                self.add(path, Kind.MEMORY, host, later=os.path.basename(path) not in _MEMORY_INDEXES)
        for kind, tops in ((Kind.SKILL, host.skills), (Kind.COMMAND, host.commands), (Kind.SUBAGENT, host.subagents)):
            for place in tops:
                self.named(self.places.of(host, place), kind, host)

    def plugin(self, host: Loader, name: str) -> None:
        """Add what the newest copy of an enabled plugin holds."""
        cache = self.places.of(host, "@/plugins/cache")
        tops = [os.path.join(cache, market, name) for market in _listed(cache)]
        if copies := [os.path.join(top, version) for top in tops for version in _listed(top)]:
            newest = max(copies, key=os.path.getmtime)
            for kind, below in ((Kind.SKILL, "skills"), (Kind.COMMAND, "commands"), (Kind.SUBAGENT, "agents")):
                self.named(os.path.join(newest, below), kind, host, f"{name}:")

    def named(self, top: str, kind: Kind, host: Loader, prefix: str = "") -> None:
        for path in self.files(top, (".md", ".toml")):
            folder, file = os.path.split(path)
            if kind is not Kind.SKILL:
                self.add(path, kind, host, name=prefix + file.partition(".")[0])
            elif file == "SKILL.md":
                too_deep = host.name == "claude" and os.path.dirname(folder) != top
                self.add(path, kind, None if too_deep else host, name=prefix + os.path.basename(folder))

    def files(self, top: str, endings: tuple[str, ...] = (".md", ".mdc"), depth: int = _MAX_DEPTH) -> Iterator[str]:
        """Yield the files under a folder, in order. Links are followed: skills are often installed as links."""

        def unread(error: OSError) -> None:
            self.warnings.append(f"{error.filename}: not read: {error.strerror}")

        visited: set[str] = set()
        for folder, below, names in os.walk(top, onerror=unread, followlinks=True) if os.path.isdir(top) else ():
            real = os.path.realpath(folder)
            descend = real not in visited and folder[len(top) :].count(os.sep) < depth
            below[:] = sorted(set(below) - _NOT_SEARCHED) if descend else []
            visited.add(real)
            paths = (os.path.join(folder, name) for name in sorted(names) if name.endswith(endings))
            yield from filter(os.path.isfile, paths)


def _listed(folder: str) -> list[str]:
    return sorted(os.listdir(folder)) if os.path.isdir(folder) else []

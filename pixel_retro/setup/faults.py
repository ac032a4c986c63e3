"""What is certainly wrong with a setup. Where there is doubt, nothing is reported."""

from __future__ import annotations

import os
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lib import Word
from pixel_retro.setup import markdown
from pixel_retro.setup.git import Git
from pixel_retro.setup.hosts import LOADERS, Loader
from pixel_retro.setup.inventory import Document, Kind, Setup
from pixel_retro.transcripts import repos

_POINTER_CHARS = 600  # an instruction file this short only sends the reader on
_OTHER_LOADING = re.compile(r"project_doc_|[fF]ileName")  # settings of Codex and Gemini that change what they load
_PROJECT_VARIABLE = r"\$\{?[A-Z]+_PROJECT_DIR\}?"
_TELLS_OF_THE_PAST = re.compile(r"(?i)\b(?:removed|deleted|renamed|moved|replaced|formerly|no longer|used to)\b")
# After these words a path is forbidden or an example, and need not exist.
_NOT_MEANT = re.compile(r"(?i)(?:(?:never|not|n't) (?:commit|create|add|use)\b[^.;,]{0,20}|example|e\.g\.|such as)\W*$")
_TELLS_TO_SKIP = r"(?i:(?:never|not|n't) (?:read|load|follow)|ignore)\b"
_INTERPRETER = re.compile(r"(?:(?:ba|z)?sh|python[\d.]*|node|bun|deno|tsx|ruby|perl|pwsh|uv|go|run|-\w|--[\w-]+)")
_MAY_NOT_RUN = re.compile(r"\|\||\\|(?<![\w/.-])(?:if|test|cd|\[\[?) ")


class FaultKind(Word):
    NOT_LOADED = "not_loaded"
    STALE_PATH = "stale_path"
    BROKEN_HOOK = "broken_hook"


class Fault(NamedTuple):
    kind: FaultKind
    where: str  # FILE:LINE, or a file
    what: str  # the file or folder that is not loaded, or not there; if `where` is a line of it, from there on
    instead: str = ""  # a stale path's new name
    agents: tuple[str, ...] = ()  # those that do not load it, or whose hook it is
    path: str = ""  # the file of `where`, absolute
    line: int = 0
    written: str = ""  # a stale path as that line spells it; `instead` can take its place
    also: tuple[str, ...] = ()  # other places with the same fault


def find(setup: Setup, agents: Iterable[str]) -> tuple[Fault, ...]:
    """`agents` are those with sessions in the repository. With none, a host with files of its own there is in use."""
    own = {each.shown.partition("/")[0].lower().strip(".").removesuffix(".md") for each in setup.documents}
    in_use = [LOADERS[name] for name in sorted(set(agents) or own & LOADERS.keys())]
    unloaded = [fault for host in in_use for fault in (*_unloaded(setup, host), *_unlisted(setup, host, in_use))]
    alike: dict[tuple[str, ...], list[Fault]] = {}
    for fault in (*unloaded, *_broken_hooks(setup), *_stale_paths(setup)):
        # A path with a new name is mended file by file.
        alike.setdefault((fault.kind, fault.what, fault.instead and fault.path), []).append(fault)
    return tuple(
        first._replace(
            agents=tuple(sorted({agent for fault in (first, *rest) for agent in fault.agents})),
            also=tuple(dict.fromkeys(fault.where for fault in rest if fault.where != first.where)),
        )
        for first, *rest in alike.values()
    )


def _at(kind: FaultKind, document: Document, line: int, what: str, *agents: str) -> Fault:
    where = f"{document.shown}:{line}" if line else document.shown
    return Fault(kind, where, what, agents=agents, path=document.path, line=line)


def _mentions(documents: Iterable[Document], pattern: str) -> Iterator[tuple[Document, int]]:
    for each in documents:
        found = (line for line in markdown.lines(each.text) if re.search(pattern, line.text))
        yield from ((each, line.number) for line in found if not re.search(_TELLS_TO_SKIP, line.text))


def _loaded(setup: Setup, host: Loader) -> list[Document]:
    return [each for each in setup.instructions if each.in_repo and host.name in each.loaded_by]


def _unloaded(setup: Setup, host: Loader) -> Iterator[Fault]:
    """Yield the instructions that a host does not get, though its own file points to them or it has none."""
    settings = (setup.places.of(host, place) for place in host.settings)
    if any(_OTHER_LOADING.search(markdown.read(path, [])) for path in settings if os.path.isfile(path)):
        return
    loaded = _loaded(setup, host)
    told = {line.text for each in loaded for line in markdown.lines(each.text)}
    for other in filter(None, map(setup.document, ("AGENTS.md", "CLAUDE.md"))):
        lines = [line.text for line in markdown.lines(other.text)]
        is_copy = 2 * sum(line in told for line in lines) >= len(lines)
        points_back = len(other.text) < _POINTER_CHARS and any(each.shown in other.text for each in loaded)
        if host.name in other.loaded_by or is_copy or points_back:
            continue
        relying = [each for each in loaded if other.shown == "AGENTS.md" or len(each.text) < _POINTER_CHARS]
        mentions = _mentions(relying, rf"(?<![\w/])(?:\.\.?/)?{re.escape(other.shown)}")
        if place := next(mentions, None) if loaded else (other, 0):
            yield _at(FaultKind.NOT_LOADED, *place, other.shown, host.name)
    room = host.max_instruction_bytes
    for each in loaded if room else ():
        if len(data := each.text.rstrip().encode()) > room:
            yield _at(FaultKind.NOT_LOADED, each, data.count(b"\n", 0, room) + 1, each.shown, host.name)


def _unlisted(setup: Setup, host: Loader, in_use: list[Loader]) -> Iterator[Fault]:
    """Yield the skills that a host never lists, though its instructions name them or no host in use lists them."""
    listed = {each.name for each in setup.skills if host.name in each.loaded_by}
    for skill in setup.skills:
        if skill.kind is not Kind.SKILL or not skill.in_repo or skill.name in listed:
            continue
        folder, name = "/".join(skill.shown.split("/")[:2]), re.escape(skill.name)
        if folder in host.skills:  # it lies inside another skill
            continue
        named = rf"(?<![\w/-]){name}[`*\"]+ skill|skill [`*\"]+{name}[`*\"]|(?<![^\s`])[/$]{name}(?![\w/-])"
        place = next(_mentions(_loaded(setup, host), named), None)
        has_reader = any(other.name in skill.loaded_by for other in in_use)
        if place or not (has_reader or skill.shown.startswith(".claude/")):
            yield _at(FaultKind.NOT_LOADED, *(place or (skill, 0)), folder, host.name)


def _broken_hooks(setup: Setup) -> Iterator[Fault]:
    places = setup.places
    for hook in setup.hooks:
        try:
            words = [] if _MAY_NOT_RUN.search(hook.command) else shlex.split(hook.command)
        except ValueError:  # an open quote: which word is the script cannot be told
            words = []
        word = next((word for word in words if not _INTERPRETER.fullmatch(posixpath.basename(word))), "")
        file, _, line = hook.where.rpartition(":")
        settings = places.at(file)
        script = re.sub(r"^(?:~|\$\{?HOME\}?)/", "~/", word)
        if settings.startswith(places.root + os.sep):  # a hook of the home runs in any project
            script = re.sub(rf"^{_PROJECT_VARIABLE}/", "./", script)
        elif not script.startswith(("~/", "/")):
            continue
        path = places.at(script)
        on_this_machine = places.environ or places.shown(path) != path
        is_path = re.fullmatch(r"[\w./~ -]*/[\w.-]+", script) and (word == words[0] or " " not in script)
        # Other interpreters also take a module's name, or add the file's ending.
        is_whole = word == words[0] or words[0].endswith("sh") or posixpath.splitext(script)[1] if is_path else False
        if is_whole and on_this_machine and not os.path.exists(path):
            what = places.shown(path)
            yield Fault(FaultKind.BROKEN_HOOK, hook.where, what, "", (hook.agent,), settings, int(line))


def _stale_paths(setup: Setup) -> Iterator[Fault]:
    """A file of the home speaks of any repository, so only this one's files and memories are read."""
    history = _History(setup.git)
    names = "|".join(re.escape(repos.name_of(each)) for each in (setup.root, repos.remote_of(setup.root)) if each)
    from_root = re.compile(rf"(?:{_PROJECT_VARIABLE}|(?:~|[A-Za-z]:)?(?:/[^/]+)*?/(?:{names}))/|@?(?:\./)?")
    found: list[tuple[Fault, str]] = []
    for document in setup.documents:
        own = document.in_repo or (document.kind is Kind.MEMORY and "/projects/" in document.shown)
        for line in markdown.lines(document.text) if own and setup.git.tracked else ():
            words = re.findall(r"[\w.@~${}:/*<>-]+", re.sub(r"\w+://\S+", "", line.text[:2000]))
            for word in dict.fromkeys(word.strip("*>").rstrip(".:") for word in words):
                start = from_root.match(word)
                written = re.sub(r"(?<=/)[^/]*[*<{].*|:\d.*", "", word[start.end() if start else 0 :])
                gone = history.gone(written, posixpath.dirname(document.shown), f"`{word}`" in line.text)
                if gone and not (
                    _TELLS_OF_THE_PAST.search(line.text) or _NOT_MEANT.search(line.text.partition(word)[0])
                ):
                    instead = history.new_name(gone)
                    if instead and any(other.strip("./") == instead for other in words):
                        continue  # it names both, so it tells of the move, in whatever language
                    if instead and written.startswith("../"):
                        instead = posixpath.relpath(instead, posixpath.dirname(document.shown))
                    fault = _at(FaultKind.STALE_PATH, document, line.number, gone)
                    found.append((fault._replace(instead=instead, written=written.rstrip("/")), history.top(gone)))
    spellings = {name for fault, _ in found for name in (fault.what, fault.what + "/") if name}
    outputs = {name.rstrip("/") for name in setup.git.ignored(spellings)} if found else set()
    for fault, top in found:
        several = len({other.what for other, same in found if same == top and not other.instead}) > 1
        if fault.instead or fault.what not in outputs:
            yield fault._replace(what=top) if several and not fault.instead else fault


class _History:
    """Finds the file or folder, once in git and now gone, that a written path means."""

    def __init__(self, git: Git) -> None:
        self.git = git
        self.present = _with_folders(git.tracked)
        self.endings = {path[start:] for path in self.present for start in _starts(path)}
        self.past: dict[str, set[str]] = {}
        for path in _with_folders(git.deleted) - self.present:
            for start in _starts(path):
                self.past.setdefault(path[start:], set()).add(path)

    def gone(self, written: str, folder: str, quoted: bool) -> str:
        """`folder` is that of the file that names it; `quoted`, whether it stands alone between backticks."""
        name = written.rstrip("/")
        beside = posixpath.normpath(posixpath.join(folder, name))
        meant = self.past.get(name, set()) | (self.past.get(beside, set()) & {beside})
        exact = meant & {name, beside}
        if "/" not in name:  # a plain word, unless it is marked as a path and means one place
            meant = exact if written.endswith("/") or (quoted and "." in name) else set()
        if len(meant := exact & meant or meant) != 1 or name in self.endings:
            return ""
        [path] = meant
        return "" if any(os.path.lexists(os.path.join(self.git.root, each)) for each in (path, name, beside)) else path

    def top(self, path: str) -> str:
        """Return the highest folder that went with it."""
        return min((each for each in _with_folders([path]) if each not in self.present), key=len)

    def new_name(self, path: str) -> str:
        """Follow a file's renames. A folder has a new name if all its files went to one place, not just up."""
        files = [name for name in self.git.deleted if f"{name}/".startswith(f"{path}/")]
        moved = set()
        for name in files:
            below, seen = name[len(path) :], set()
            while name in self.git.deleted and name not in seen:
                seen.add(name)
                name = self.git.renames(self.git.deleted[name]).get(name, "")
            if not (name in self.git.tracked and name.endswith(below)):
                return ""
            moved.add(name[: len(name) - len(below)])
        return "" if len(moved) != 1 or path.startswith(f"{min(moved)}/") else moved.pop()


def _starts(path: str) -> list[int]:
    return [0, *(slash.end() for slash in re.finditer("/", path))]


def _with_folders(files: Iterable[str]) -> set[str]:
    return {path[: end - 1] if end else path for path in files for end in _starts(path)}

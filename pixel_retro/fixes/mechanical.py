"""The fix that follows from a finding's evidence alone. Where it takes judgement there is none: the agent writes it."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from dataclasses import dataclass
from typing import Union

from lib.shell import base_name, parse
from pixel_retro.friction import harmless
from pixel_retro.friction.model import Finding, Occurrence, Recovery
from pixel_retro.friction.vocabulary import Remedy, Signal
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.vocabulary import Family

# Their cause is known, and what happened to come before a success is not its fix.
_KNOWN_CAUSES = frozenset(
    {Family.SIGNER, Family.SHELL_SETTING, Family.WRONG_FOLDER, Family.GIT_BASH_PATH, Family.NO_GLOB_MATCH}
    | {Family.EDIT_MISMATCH, Family.EDIT_AMBIGUOUS, Family.EDIT_UNREAD, Family.HIDDEN_RED, Family.TIMEOUT}
    | {Family.WRONG_PLATFORM, Family.MANGLED_SCRIPT}
)
# Only what tools can download or build again is made writable: never keys, settings or programs.
_CACHE = re.compile(
    r"~/(?:(?:Library/Caches|\.cache)/[\w+-][\w.+-]*|\.npm|\.cargo/(?:registry|git)|go/pkg/mod|\.gradle/caches"
    r"|\.m2/repository|\.nuget/packages|\.bun/install/cache|(?:Library|\.local/share)/pnpm/store"
    r"|Library/Developer/Xcode/DerivedData)(?![\w.-])"
)
_HOME = re.compile(
    r"(?<![\w.~/-])(?:(?:(?i:(?:[a-z]:|(?:/mnt|/cygdrive)?/[a-z])[/\\]+(?:home|Users))|(?:/var|/usr)?/home|[/\\]Users)"
    r"[/\\]+[\w.-]+|(?:/root|~[a-z][\w.-]*)(?=/))"
)
_NEW_VENV = re.compile(r"(?:python[\d.]* -m|uv) venv(?: \.?\w+)?")
NETWORK, LOCAL_PORT = "network", "localhost"  # what a sandbox blocks, besides folders


@dataclass(frozen=True)
class Replacement:
    """A command that fails, and the harmless change with which it worked."""

    remedy: Remedy
    command: str  # its name, such as `gh pr view`
    old: str  # the program, flag or path that fails; "" if something was lacking
    new: str  # "" if it worked without

    @property
    def holds_anywhere(self) -> bool:
        """Whether it is about a program, rather than one repository's files."""
        is_about_a_program = self.remedy in (Remedy.PROGRAM, Remedy.FLAG, Remedy.NO_FLAG)
        return is_about_a_program and "/" not in self.command + self.old + self.new

    @property
    def is_of_one_machine(self) -> bool:
        """Whether it says where a program is installed."""
        return self.remedy == Remedy.PROGRAM and bool(re.match(r"[/~]|\w:", self.new))


@dataclass(frozen=True)
class Correction:
    """Lines of an instruction file that name a path by its old name."""

    source: str
    lines: tuple[int, ...]
    old: str
    new: str
    repo: str


@dataclass(frozen=True)
class Sandbox:
    """What to open in one agent's sandbox, and how many of the blocked calls that lets through."""

    agent: str
    caches: tuple[str, ...]
    network: bool
    local_ports: bool
    spared: int
    total: int


@dataclass(frozen=True)
class SetUp:
    """The commands that got a new worktree ready, in order, as they ran from its top."""

    steps: tuple[str, ...]


Fix = Union[Replacement, Correction, Sandbox, SetUp]


def fix_for(finding: Finding) -> Fix | None:
    example = finding.example
    if fault := finding.fault:
        lines = tuple(int(place.rpartition(":")[2]) for place in (fault.where, *fault.also) if fault.instead)
        # A path that was written without its first folders stays so.
        new = fault.instead.removeprefix(fault.what.removesuffix(fault.written))
        return Correction(fault.path, lines, fault.written, new, example.repo) if new else None
    if finding.reason or example.signal not in (Signal.FAILURE, Signal.DENIAL, Signal.RETRY_LOOP):
        return None
    if len(finding.occurrences) < 2:
        return None
    if example.family in (Family.SANDBOX, Family.SANDBOX_NETWORK):
        return _sandbox(finding)
    if example.family == Family.NOT_INSTALLED:
        return _set_up(finding)
    return _replacement(finding)


def home_path_in(text: str) -> str:
    """Return the first home folder that a text names: a path that only one person's machine has.

    >>> home_path_in("/Users/ann/bin/x -q"), home_path_in("~/bin/x"), home_path_in("app/home/page")
    ('/Users/ann', '', '')
    """
    found = _HOME.search(text)
    return found[0] if found else ""


def _agreed_way(finding: Finding) -> Recovery | None:
    """Return the recovery that most occurrences agree on, if it is harmless to make a rule of it."""
    example = finding.example
    if not finding.recovery or example.tool == "cd" or example.family in _KNOWN_CAUSES:
        return None
    way, count = finding.recovery
    # One success may be chance.
    if count < 2 or 2 * count <= sum(item.recovery is not None for item in finding.occurrences):
        return None
    mended = (item for item in finding.occurrences if item.recovery and item.recovery[:2] == way[:2])
    return way if harmless.is_harmless(way, next(mended, example)) else None


def _replacement(finding: Finding) -> Replacement | None:
    way, example = _agreed_way(finding), finding.example
    if way is None:
        return None
    name = example.fingerprint.partition("|")[0]
    name = f"pixel {name}" if example.tool == "pixel" and name != "pixel" else name
    old, new = "", way.detail
    if way.kind in (Remedy.PROGRAM, Remedy.RUNNER):
        old = _program_meant(example)
    elif way.kind == Remedy.FLAG:
        old, _, new = way.detail.partition(" → ")
    elif way.kind == Remedy.NO_FLAG:
        old, new = way.detail, ""
        name = "" if example.family == Family.MISSING_PROGRAM else name  # a wrapper such as `timeout`
    elif way.kind == Remedy.PATH:
        old = example.subject * (example.family == Family.SAME_PATH)
        is_the_file = base_name(old) in way.command and "." in base_name(old)
        new = way.detail.removeprefix("./") + base_name(old) * is_the_file
    elif way.kind == Remedy.ENV:
        new = " ".join(word for stage in parse(way.command) for word in stage.env if word.partition("=")[0] in new)
    elif way.kind == Remedy.SETUP and any(map(commands.is_install, parse(new))):
        return None  # what was missing got installed, which is needed only once
    is_whole = {Remedy.PATH: old and new, Remedy.NO_FLAG: old}.get(way.kind, new)
    return Replacement(way.kind, name, old, new) if is_whole and harmless.is_plain(name + old + new) else None


def _program_meant(item: Occurrence) -> str:
    """Return `ty` for an `uv run ty` that did not find it."""
    return item.subject if item.family == Family.MISSING_PROGRAM and item.subject else item.tool


def corrected(text: str, fix: Correction) -> str:
    """Return a line with the path's new name.

    >>> corrected("Keep the docs in ./docs/*.md or `docs`.", Correction("", (), "docs", "guide", "/shop"))
    'Keep the docs in ./guide/*.md or `guide`.'
    """
    start = rf"(?<![\w./-])(@?(?:\./|\$\{{?\w+\}}?/|[^\s`]*/{re.escape(repos.name_of(fix.repo))}/)?)"
    end = r"(?![\w-]|\.\w)" if re.search("[/.]", fix.old) else "(?=[/`])"  # a plain word may be prose
    return re.sub(start + re.escape(fix.old) + end, lambda found: found[1] + fix.new, text)


def _sandbox(finding: Finding) -> Sandbox | None:
    """Open only what lets most of the blocked calls through."""
    agent = Counter(item.agent for item in finding.occurrences).most_common(1)[0][0]
    needs = Counter(_blocked(item) for item in finding.occurrences if item.agent == agent)
    # Claude Code allows hosts one by one, and asks for each. Codex has no setting for local ports alone.
    openable = {"codex": (NETWORK, LOCAL_PORT), "claude": (LOCAL_PORT,)}.get(agent)
    if openable is None:
        return None
    caches = sorted(need for need in needs if need.startswith("~"))
    online = sum(needs[need] for need in openable)
    online *= 2 * online >= sum(needs.values())  # too wide an opening for a few calls
    spared, total = online + sum(needs[cache] for cache in caches), len(finding.occurrences)
    if spared < 2 or 2 * spared < total:
        return None
    return Sandbox(
        agent, tuple(caches), bool(online) and agent == "codex", bool(online) and agent != "codex", spared, total
    )


def _blocked(item: Occurrence) -> str:
    """Return the cache, the network or the port that a call needed; "" for what no setting opens."""
    if item.sandbox == "read-only":  # such a session reads none of these settings
        return ""
    if item.family == Family.SANDBOX_NETWORK:
        return NETWORK
    if cache := _CACHE.search(_HOME.sub("~", item.error)):
        return cache[0]
    return LOCAL_PORT if re.search(r"\b(?:bind|listen)\b", item.error) and ".sock" not in item.error else ""


def _set_up(finding: Finding) -> SetUp | None:
    """Return the steps that most worktrees were set up with, if two were."""
    ways = Counter(_steps(item) for item in finding.occurrences if item.recovery and item.recovery.steps)
    return next((SetUp(steps) for steps, count in ways.most_common(1) if steps and count > 1), None)


def _steps(item: Occurrence) -> tuple[str, ...]:
    """Return every step that got one checkout ready; none, unless all can be repeated as they are from its top."""
    lines = item.recovery.steps if item.recovery else ()
    stages = [stage for line in lines for stage in parse(line) if not stage.piped]
    cwd = repos.tidy_path(item.cwd)
    above = cwd.rsplit("/", 2 if repos.is_app_workspace(cwd) else 1)[0]  # apps keep a folder for each repository
    at_top = cwd == item.repo or (repos.in_worktree(cwd) and not repos.in_worktree(above))
    is_whole = all(harmless.is_plain(line) and "$" not in line and not home_path_in(line) for line in lines)
    typed = [re.sub(r"^source ", ". ", shlex.join(stage.argv)) for stage in stages]
    only_prepare = all(
        not stage.env and (harmless.prepares(stage) or _NEW_VENV.fullmatch(line)) for stage, line in zip(stages, typed)
    )
    return tuple(typed) if at_top and is_whole and only_prepare and any(map(commands.is_install, stages)) else ()

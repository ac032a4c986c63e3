"""Find the line of an instruction file or a skill that sends the agent to a path or a command that keeps failing."""

from __future__ import annotations

import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from glob import escape, glob
from typing import Any, NamedTuple

from lib import redact
from lib.shell import Stage, parse
from pixel_retro.friction.model import Finding, Named
from pixel_retro.friction.vocabulary import Remedy
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.events import Transcript
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.scan import Scan
from pixel_retro.transcripts.vocabulary import Family

_MAX_FILE_BYTES = 1 << 20
_MAX_LINE_CHARS = 1000
_BY_WHOLE_COMMAND = (Family.ERROR, Family.OTHER, Family.MISSING_MODULE, Family.ALWAYS_RED, Family.USAGE)
# Such a line warns against the thing; if the agent does it anyway, the line is not at fault.
_WARNS = r"(?i)\b(?:never|not|no|avoid|instead|wrong|bad|pas|jamais)\b|n't\b|不要|禁止"
_PLACEHOLDER = r"[<{$\[]|^[A-Z_]+$|^\.\.\.$"
Test = Callable[[str, bool], str]  # of a line, and whether it is in a code block: the words at fault


class Shown(NamedTuple):
    """An instruction text that a session shows."""

    session: str
    repo: str
    source: str
    text: str


def shown_in(transcript: Transcript) -> list[Shown]:
    texts = {told.source: told.text for told in transcript.told}
    return [Shown(transcript.owner, transcript.repo, source, sys.intern(text)) for source, text in texts.items()]


class Instructions:
    """What the agents were told: the files as they are now, else as the transcripts show them."""

    def __init__(self, scanned: Scan[Any], shown: Iterable[Shown]) -> None:
        self.scanned = scanned
        self.shown = [Shown(scanned.top_of(one.session), scanned.repo_of(one.repo), *one[2:]) for one in shown]
        self.files: dict[str, str | None] = {}
        # Places in `shown`. A skill counts for its session, a file for its repository too, where it was last shown.
        self.in_session: dict[str, list[int]] = {}
        self.in_repo: dict[str, dict[tuple[str, str], int]] = {}
        for place, one in enumerate(self.shown):
            self.in_session.setdefault(one.session, []).append(place)
            if one.source.endswith(".md") and not one.source.endswith("SKILL.md"):
                self.in_repo.setdefault(one.repo, {})[one.source, one.text] = place

    def at_fault(self, finding: Finding) -> Named | None:
        hint, test = _test_for(finding)
        for source, repo, text, on_disk in self._texts(finding) if hint else ():
            fenced = False
            for number, line in enumerate(text.split("\n") if hint in text else (), 1):
                fenced ^= line.lstrip().startswith(("```", "~~~"))
                fits = hint in line and len(line) < _MAX_LINE_CHARS and not re.search(_WARNS, line)
                if fits and (words := test(line, fenced or line.startswith(("    ", "\t")))):
                    said, words, source = redact.mask_together([line, words, source])
                    return Named(source, number * on_disk, redact.one_line(said), redact.one_line(words, 80), repo)
        return None

    def _texts(self, finding: Finding) -> Iterator[tuple[str, str, str, bool]]:
        """Yield (source, repository, text, whether it is on disk) for all that the finding's sessions may have read."""
        repos = [repo for repo, _ in Counter(item.repo for item in finding.occurrences).most_common(3) if repo]
        sources = {path: repo for repo in repos for path in _files_in(repo, finding.agents)}
        sources |= dict.fromkeys(self._users_files(finding.agents), "")
        earlier: dict[str, tuple[str, str]] = {}
        places = {place for _, session in finding.sessions for place in self.in_session.get(session, ())}
        places.update(place for repo in repos for place in self.in_repo.get(repo, {}).values())
        for one in (self.shown[place] for place in sorted(places, reverse=True)):
            sources.setdefault(one.source, one.repo)
            earlier.setdefault(one.text, (one.source, one.repo))
        for path, repo in sources.items():
            if text := self._read(path):
                yield path, repo, text, True
        for text, (source, repo) in earlier.items():
            if self._read(source) is None:
                yield source, repo, text, False

    def _users_files(self, agents: Iterable[str]) -> Iterator[str]:
        homes = self.scanned.scope.homes
        for host in (HOSTS[agent] for agent in agents):
            for home in homes or (os.path.expanduser("~"),):
                folder = host.config.path(home, {} if homes else os.environ)
                yield from (os.path.join(folder, name) for names in host.user_instructions for name in names)

    def _read(self, path: str) -> str | None:
        if path not in self.files:
            self.files[path] = None
            if path.endswith(".md") and os.path.isabs(path) and os.path.isfile(path):
                try:
                    with open(path, encoding="utf-8-sig", errors="replace") as file:
                        self.files[path] = file.read(_MAX_FILE_BYTES)
                except OSError as error:
                    self.scanned.warnings.append(f"{path}: not read: {error.strerror}")
        return self.files[path]


def _files_in(repo: str, agents: Iterable[str]) -> Iterator[str]:
    for host in (HOSTS[agent] for agent in agents if os.path.isdir(repo)):
        yield from (os.path.join(repo, name) for names in host.instructions for name in names)
        for pattern in (*(f"{folder}/*.md" for folder in host.rules), *(f"{one}/*/SKILL.md" for one in host.skills)):
            yield from sorted(glob(os.path.join(escape(repo), pattern)))


def _test_for(finding: Finding) -> tuple[str, Test]:
    """Return a word that the line at fault holds ("" if no line can be at fault), and the test of such a line."""
    example = finding.example
    subject = example.subject
    if example.family == Family.SAME_PATH:
        return subject.rpartition("/")[2], lambda line, _: _path_in(line, subject, example.repo)
    if example.family == Family.MISSING_PROGRAM:
        return subject, _runs(lambda named: named.program == subject and len(named.argv) > 1)
    failed = [
        stage for item in finding.occurrences[-50:] for stage in parse(item.command) if stage.program == item.tool
    ]
    names = set(map(commands.name, failed))
    if example.family == Family.USAGE and subject:
        return subject, _runs(lambda named: subject in named.argv and commands.name(named) in names)
    works_at_times = finding.recovery and finding.recovery[0].kind in (Remedy.RETRY, Remedy.EDITED, Remedy.SETUP)
    can_be = (
        example.family in _BY_WHOLE_COMMAND and not works_at_times and example.tool != "git" and not example.host_tool
    )
    typical = len(finding.occurrences[-50:]) / 2
    return example.tool * can_be, _runs(lambda named: sum(_spells(named, stage) for stage in failed) >= typical)


def _runs(is_at_fault: Callable[[Stage], bool]) -> Test:
    def test(line: str, in_code: bool) -> str:
        spans = re.findall(r"`([^`]+)`", line) or ([line.strip().removeprefix("$ ")] if in_code else [])
        return next((span for span in spans if any(map(is_at_fault, parse(span)))), "")

    return test


def _spells(named: Stage, typed: Stage) -> bool:
    """Whether an instruction's command is the one typed, but for what fills its placeholders."""
    if commands.name(named) != commands.name(typed):
        return False
    fixed = {word for word in named.argv if not re.search(_PLACEHOLDER, word)}
    added = set(typed.argv) - fixed
    has_room = len(fixed) < len(named.argv) or bool(named.redirects)  # `<name>` parses as a redirection
    only_fills = not added or (has_room and not any(word[:1] == "-" for word in added))
    return fixed <= set(typed.argv) and only_fills


def _path_in(line: str, missing: str, repo: str) -> str:
    """Return the word of a line that names the missing path, or its last folders, unless that is right as written."""
    for word in re.findall(r"[\w.~@/-]+", line):
        path = word.rstrip("/.").removeprefix("./")
        is_a_path = "/" in word or "." in path or f"`{word}`" in line
        named = path == missing or path.startswith(missing + "/") or ("/" in path and missing.endswith("/" + path))
        if is_a_path and named and not os.path.exists(os.path.join(repo, path)):
            return str(word).rstrip(".")
    return ""

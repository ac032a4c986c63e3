"""Friction that comes from the setup: its faults, its broken rules, and the lines that name what keeps failing."""

from __future__ import annotations

import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

from lib import redact
from lib.shell import Stage, base_name, parse
from pixel_retro.friction.causes import id_of
from pixel_retro.friction.model import Broken, Finding, Named, Occurrence
from pixel_retro.friction.vocabulary import TURN_COST, Kind, Reason, Remedy, Signal
from pixel_retro.setup import faults, inventory, markdown
from pixel_retro.setup.checks.counting import Counted
from pixel_retro.setup.faults import Fault, FaultKind
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.events import Transcript
from pixel_retro.transcripts.scan import Scan
from pixel_retro.transcripts.vocabulary import Family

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


def of_faults(
    setup: inventory.Setup, scanned: Scan[Any], is_here: Callable[[str], bool], found: list[Occurrence]
) -> tuple[list[Finding], list[Occurrence]]:
    """Return a finding for each fault of the setup, with the failures that met it, and the other occurrences."""
    scope, root = scanned.scope, repos.root_of(setup.root)
    sessions = {
        (one.file.agent, scanned.top_of(one.session))
        for one, _ in scanned.results
        if is_here(scanned.repo_of(one.repo))
    }
    findings = []
    for raw in faults.find(setup, {agent for agent, _ in sessions}):
        what, instead, written = redact.mask_together([raw.what, raw.instead, raw.written], scanned.secrets)
        fault = raw._replace(what=what, instead=instead, written=written)
        # A path with a new name is a fault of each file that has it. A line's number changes too often to name one.
        file = f" in {fault.where.partition(':')[0]}" if instead else ""
        key = redact.one_line(f"setup {repos.name_of(root)}|{fault.kind}: {what.partition(':')[0]}{file}", 300)
        met = [item for item in found if _meets(item, fault) and is_here(item.repo)]
        found = [item for item in found if not (_meets(item, fault) and is_here(item.repo))] if met else found
        occurrences = [
            item._replace(
                signal=Signal.SETUP, cause=key, dropped=Reason.NONE, fingerprint=(item.suspect or item).fingerprint
            )
            for item in sorted(met, key=lambda item: (item.time, item.ref))
        ]
        # What an agent does not load is missed in each of its sessions.
        missed = sum(agent in fault.agents for agent, _ in sessions) * (fault.kind == FaultKind.NOT_LOADED)
        now = min(scope.window.until or scope.now, scope.now)
        alone = Occurrence(Signal.SETUP, Family.OTHER, key, key, "", "", "", now, root, turns=max(missed, TURN_COST))
        findings.append(Finding(id_of(key), tuple(occurrences or [alone]), Kind.DRIFT, fault=fault))
    return findings, found


def _meets(item: Occurrence, fault: Fault) -> bool:
    if fault.kind == FaultKind.BROKEN_HOOK:
        return item.family == Family.HOOK_CRASH and item.subject == base_name(fault.what)
    if fault.kind != FaultKind.STALE_PATH or not item.suspect or item.suspect.family != Family.SAME_PATH:
        return False
    return f"{item.suspect.subject}/".startswith(tuple(f"{path.rstrip('/')}/" for path in (fault.what, fault.written)))


def of_rule(counted: Counted) -> Finding:
    """Return a rule that is often broken as a finding. Each breach is an occurrence."""
    check = counted.check
    key = f"rule {repos.name_of(check.repo)}|{check.id} is broken"
    breaches = tuple(
        Occurrence(
            Signal.BROKEN_RULE, Family.OTHER, key, key, "", one.command, "", one.time, one.repo, one.agent,
            one.session, one.ref, int(one.ref.rpartition("#")[2]),
        )
        for one in counted.breaches
    )  # fmt: skip
    return Finding(id_of(key), breaches, Kind.MISUSE, rule=Broken(check, counted.after))


def shown_in(transcript: Transcript) -> list[Shown]:
    texts = {told.source: told.text for told in transcript.told}
    return [Shown(transcript.owner, transcript.repo, source, sys.intern(text)) for source, text in texts.items()]


class Instructions:
    """What the agents were told: the files as they are now, else as the transcripts show them."""

    def __init__(self, scanned: Scan[Any], shown: Iterable[Shown]) -> None:
        self.setup_of = cache(partial(inventory.of, scanned.scope))
        self.read = cache(lambda path: markdown.read(path, scanned.warnings))
        self.secrets = scanned.secrets
        self.shown = [Shown(scanned.top_of(one.session), scanned.repo_of(one.repo), *one[2:]) for one in shown]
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
                    said, words, source = redact.mask_together([line, words, source], self.secrets)
                    return Named(source, number * on_disk, redact.one_line(said), redact.one_line(words, 80), repo)
        return None

    def _texts(self, finding: Finding) -> Iterator[tuple[str, str, str, bool]]:
        """Yield (source, repository, text, whether it is on disk) for all that the finding's sessions may have read."""
        roots = [root for root, _ in Counter(item.repo for item in finding.occurrences).most_common(3) if root]
        for root in roots or [""]:
            for each in self.setup_of(root).documents:
                if not {*each.loaded_by, *each.on_demand}.isdisjoint(finding.agents):
                    yield each.path, root * each.in_repo, each.text, True
        places = {place for _, session in finding.sessions for place in self.in_session.get(session, ())}
        places.update(place for root in roots for place in self.in_repo.get(root, {}).values())
        shown = (self.shown[place][1:] for place in sorted(places, reverse=True))
        for root, source, text in dict.fromkeys(shown):
            on_disk = source.endswith(".md") and os.path.isabs(source) and os.path.isfile(source)
            yield source, root, self.read(source) if on_disk else text, on_disk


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

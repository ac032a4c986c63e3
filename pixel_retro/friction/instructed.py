"""Friction that comes from the setup: its faults, its broken rules, and the lines that name what keeps failing."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from lib import redact
from lib.shell import Stage, base_name, parse
from pixel_retro.friction.causes import id_of
from pixel_retro.friction.model import Broken, Finding, Named, Occurrence
from pixel_retro.friction.vocabulary import TURN_COST, Kind, Reason, Remedy, Signal
from pixel_retro.setup import faults, inventory
from pixel_retro.setup.checks.counting import Counted
from pixel_retro.setup.faults import Fault, FaultKind
from pixel_retro.transcripts import here, repos
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.scan import Scan
from pixel_retro.transcripts.vocabulary import Family

_MAX_LINE_CHARS = 1000
_BY_WHOLE_COMMAND = (Family.ERROR, Family.OTHER, Family.MISSING_MODULE, Family.ALWAYS_RED, Family.USAGE)
# Such a line warns against the thing; if the agent does it anyway, the line is not at fault.
_WARNS = r"(?i)\b(?:never|not|no|avoid|instead|wrong|bad|pas|jamais)\b|n't\b|不要|禁止"
_PLACEHOLDER = r"[<{$\[]|^[A-Z_]+$|^\.\.\.$"
Test = Callable[[str, bool], str]  # of a line, and whether it is in a code block: the words at fault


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


class Instructions:
    """What the agents are told, in the files as they are now."""

    def __init__(self, scanned: Scan[Any]) -> None:
        self.setup_of = cache(partial(inventory.of, scanned.scope))
        self.is_here, self.secrets = here.is_here(scanned), scanned.secrets

    def at_fault(self, finding: Finding) -> Named | None:
        """Return the line that tells the agent to use what fails."""
        hint, test = _test_for(finding)
        roots = Counter(item.repo for item in finding.occurrences).most_common(3) if hint else ()
        for root, _ in roots:
            setup = self.setup_of(None if self.is_here(root) and not os.path.isdir(root) else root)
            loaded = (one for one in setup.documents if {*one.loaded_by, *one.on_demand}.intersection(finding.agents))
            for one in (one for one in loaded if hint in one.text):
                fenced = False
                for number, line in enumerate(one.text.split("\n"), 1):
                    fenced ^= line.lstrip().startswith(("```", "~~~"))
                    fits = hint in line and len(line) < _MAX_LINE_CHARS and not re.search(_WARNS, line)
                    if fits and (words := test(line, fenced or line.startswith(("    ", "\t")))):
                        said, words, source = redact.mask_together([line, words, one.path], self.secrets)
                        return Named(
                            source, number, redact.one_line(said), redact.one_line(words, 80), root * one.in_repo
                        )
        return None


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

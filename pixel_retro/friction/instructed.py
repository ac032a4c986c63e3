"""Friction that comes from the setup: its faults, and its broken rules."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from lib import redact
from lib.shell import base_name
from pixel_retro.friction.causes import id_of
from pixel_retro.friction.model import Broken, Finding, Occurrence
from pixel_retro.friction.vocabulary import TURN_COST, Kind, Reason, Signal
from pixel_retro.setup import faults, inventory
from pixel_retro.setup.checks.counting import Counted
from pixel_retro.setup.faults import Fault, FaultKind
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.scan import Scan
from pixel_retro.transcripts.vocabulary import Family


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

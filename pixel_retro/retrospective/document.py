"""The retro as one JSON object. The text and the page are drawn from it, so all three say the same."""

from __future__ import annotations

import os
import shlex
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import cast

from lib import cli, redact
from lib.window import day_of, iso
from pixel_retro.friction import advice, rank, titles
from pixel_retro.friction.collect import Analysis
from pixel_retro.friction.model import Finding, shown
from pixel_retro.friction.rank import EFFORT
from pixel_retro.friction.vocabulary import Reason
from pixel_retro.friction.words import Reasons
from pixel_retro.report import Document, coverage
from pixel_retro.retrospective.schema import Item, Retro
from pixel_retro.transcripts.hosts import READERS
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.vocabulary import Family

MAX_REFS = 10
MAX_LISTED = 50


def build(analysis: Analysis, top: int = 5, tool: str = "", everything: bool = False) -> Retro:
    """With `everything`, no list is capped."""
    scope = analysis.scan.scope
    kept = [finding for finding in analysis.findings if not finding.reason]
    dropped = [finding for finding in analysis.findings if finding.reason]
    dropped.sort(key=lambda finding: finding.reason != Reason.LEDGER)
    leading = rank.leading(analysis.findings, top)
    others = [finding for finding in kept if not any(finding is leader for leader in leading)]
    limit = None if everything else MAX_LISTED
    recount = command_line(scope, "recall.py", "events", scope.window.pinned(), *(["--tool", tool] if tool else []))
    listed = _capped(others, limit)

    def items(found: list[Finding]) -> list[Item]:
        return [item(finding, scope.lang, recount, everything) for finding in found]

    by_reason: Counter[str] = Counter()
    for finding in dropped:
        by_reason[Reasons[finding.reason](scope.lang)] += len(finding.occurrences)
    return {
        "window": {"since": iso(scope.window.since), "until": iso(scope.window.until)},
        "coverage": coverage.coverage(analysis.scan),
        "warnings": coverage.warnings(analysis.scan),
        "findings": items(leading),
        "also_seen": items(listed),
        "dropped": items(dropped[:limit]),
        "omitted": {"also_seen": len(others) - len(listed), "dropped": len(dropped) - len(dropped[:limit])},
        "dropped_by_reason": dict(by_reason.most_common()),
        "by_day": _by_day(kept),
        "action_logs": analysis.logs,
        "tool": tool or None,
        "repo": scope.repo or None,
        "lang": scope.lang,
        "commands": {"recount": f"{recount} --finding ID", "show": command_line(scope, "recall.py", "show", "REF")},
    }


def item(finding: Finding, lang: str, recount: str, everything: bool = False) -> Item:
    """Describe one finding; every text in it is masked."""
    example, advised = finding.example, advice.advise(finding, lang)
    total = len(finding.occurrences)
    limit = None if everything else MAX_REFS
    refs = [one.ref for one in finding.occurrences if one.ref] if everything else _spread_refs(finding)
    invocation_ids = [redact.one_line(one.invocation_id) for one in finding.occurrences if one.invocation_id][:limit]
    described: Item = {
        "id": finding.id,
        "fingerprint": finding.fingerprints[0],
        "fingerprints": finding.fingerprints,
        "signal": example.signal,
        "kind": finding.kind,
        "tool": redact.one_line(redact.mask(example.tool)) or None,
        "title": titles.title(finding, lang),
        "symptom": {"command": shown(example.command), "error": titles.symptom(finding, lang)},
        "occurrences": total,
        "sessions": len(finding.sessions),
        "repos": len(finding.repos),
        "agents": finding.agents,
        "cost": {
            "per_occurrence": round(finding.turns / total, 2),
            "turns": finding.turns,
            "seconds": round(finding.seconds, 1),
        },
        "score": finding.score,
        "confidence": finding.confidence,
        "recovery": finding.recovery
        and {
            "command": shown(finding.recovery[0].command),
            "count": finding.recovery[1],
            "how": titles.recovery(finding, lang),
        },
        "proposal": advised.proposal,
        "rule": advised.rule,
        "effort": EFFORT[finding.kind],
        "route": next(
            (one.subject for one in finding.occurrences if one.family == Family.SLOW_READ and one.subject), None
        ),
        "regression": finding.regression,
        "refs": refs,
        "invocation_ids": invocation_ids,
        "last_seen": iso(finding.last_seen),
        "recount": f"{recount} --finding {finding.id}",
        "remarks": finding.remarks,
        "ledger_item": {
            "fingerprint": finding.fingerprints[0],
            "verdict": _verdict(finding),
            "ref": refs[0] if refs else f"action:{invocation_ids[0] if invocation_ids else 'unknown'}",
            "count": total,
            "last_seen": iso(finding.last_seen),
        },
    }
    described.update(cast(Item, finding.extras))
    if finding.reason:
        described["reason"] = Reasons[finding.reason](lang)
    return described


def command_line(scope: Scope, script: str, *arguments: str) -> str:
    """Spell the command that runs a script of this skill on the same scope, from the same folder."""
    program = cli.launcher_words(script) or ["python3", _shortest(os.path.join(cli.SKILL_FOLDER, script), scope.cwd)]
    words = [*program, *arguments]
    for flag, folders in (("--home", scope.homes), ("--root", scope.roots)):
        words += [word for folder in folders for word in (flag, _shortest(folder, scope.cwd))]
    if len(scope.agents) < len(READERS):
        words += ["--agent", ",".join(scope.agents)]
    return shlex.join([*words, "--repo", scope.repo] if scope.repo else words)


def brief(report: Document) -> Document:
    """Shorten all but the leading findings to a few keys each, for a reader with little room."""
    keys = ("id", "title", "occurrences", "sessions")
    repeated = [item for item in report["also_seen"] if item["occurrences"] > 1]
    return {
        **report,
        "also_seen": [{**{key: item[key] for key in keys}, "refs": item["refs"][:1]} for item in repeated],
        "dropped": [],
        "omitted": {
            "also_seen": report["omitted"]["also_seen"] + len(report["also_seen"]) - len(repeated),
            "dropped": report["omitted"]["dropped"] + len(report["dropped"]),
        },
    }


def _verdict(finding: Finding) -> str:
    row = finding.extras.get("ledger")
    if finding.reason == Reason.LEDGER and isinstance(row, dict):
        return str(row["verdict"])
    return "wontfix" if finding.reason else "suggested"


def _capped(findings: list[Finding], limit: int | None) -> list[Finding]:
    """Shorten a ranked list, keeping its order; what was seen only once goes first."""
    spared = {finding.id for finding in sorted(findings, key=lambda finding: len(finding.occurrences) == 1)[:limit]}
    return [finding for finding in findings if finding.id in spared]


def _shortest(path: str, cwd: str) -> str:
    below = path.removeprefix(cwd + os.sep)
    return path if below.startswith("-") else below


def _spread_refs(finding: Finding) -> list[str]:
    """Return a few refs, the quoted one first, from as many sessions as possible."""
    by_session: dict[str, list[str]] = {finding.example.session: [finding.example.ref]}
    for one in reversed(finding.occurrences):
        if one is not finding.example:
            by_session.setdefault(one.session, []).append(one.ref)
    rounds: Sequence[list[str]] = [refs[:MAX_REFS] for refs in list(by_session.values())[: MAX_REFS + 1]]
    return [ref for refs in zip_longest(*rounds) for ref in refs if ref][:MAX_REFS]


def _by_day(findings: list[Finding]) -> dict[str, int]:
    days = Counter(int(one.time // 86400) for finding in findings for one in finding.occurrences)
    return {day_of(day * 86400): days[day] for day in sorted(days)}

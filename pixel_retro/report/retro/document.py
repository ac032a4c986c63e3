"""The retro as one JSON object. The text and the page are drawn from it, so all three say the same."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, cast

from lib import cli, redact, shell
from lib.window import iso, local_day
from pixel_retro.friction import rank, titles
from pixel_retro.friction.collect import Analysis
from pixel_retro.friction.model import Finding, shown
from pixel_retro.friction.rank import EFFORT
from pixel_retro.friction.vocabulary import SPOKEN, Reason
from pixel_retro.friction.waiting import section
from pixel_retro.friction.words import REASONS, WHY_SET_ASIDE
from pixel_retro.report import Document, coverage, language
from pixel_retro.report.advice import advice
from pixel_retro.report.language import tr
from pixel_retro.report.retro import evidence
from pixel_retro.report.retro.schema import Item, Previous, Retro, Total
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.vocabulary import Family

MAX_LISTED = 50


class _OnDemand(dict[str, Any]):
    """An item that is put into words only when asked. Until then it has the keys that choose what to show."""

    def __init__(self, finding: Finding, describe: Callable[[Finding], Item]) -> None:
        super().__init__(id=finding.id, occurrences=len(finding.occurrences), **_additions(finding))
        self._describe = partial(describe, finding)

    def __missing__(self, key: str) -> Any:
        whole = dict(self._describe())
        self.update(whole)
        return whole[key]


def build(
    analysis: Analysis, top: int = 5, tool: str = "", everything: bool = False, themes: str = "", lazy: bool = False
) -> Retro:
    """With `everything`, no list is capped. `themes` is the file that gave the analysis its themes.

    A `lazy` report is only for the text, which shows few of the items that do not lead.
    """
    scope = analysis.scan.scope
    kept = [finding for finding in analysis.findings if not finding.reason]
    dropped = [finding for finding in analysis.findings if finding.reason]
    dropped.sort(key=lambda finding: finding.reason != Reason.LEDGER)
    leading = rank.leading(analysis.findings, top)
    others = [finding for finding in kept if not any(finding is leader for leader in leading)]
    limit = None if everything else MAX_LISTED
    options = {"--tool": tool, "--topic": analysis.topic, "--themes": "FILE" if themes == "-" else themes}
    narrowing = [word for flag, value in options.items() if value for word in (flag, value)]
    narrowing += [word for name in scope.exclude for word in ("--exclude", name)]
    recount = command_line(scope, "recall.py", "events", scope.window.pinned(), *narrowing)
    listed = _capped(others, limit)

    def describe(one: Finding) -> Item:
        return {**item(one, recount, everything), "previous": _previous(analysis, one)}

    def items(found: list[Finding], lazy: bool = False) -> list[Item]:
        return [cast(Item, _OnDemand(one, describe)) if lazy else describe(one) for one in found]

    time = analysis.time or section.section((), analysis.scan)
    by_reason: Counter[str] = Counter()
    for finding in dropped:
        by_reason[tr(REASONS[finding.reason])] += len(finding.occurrences)
    return {
        "window": {"since": iso(scope.window.since), "until": iso(scope.window.until)},
        "coverage": coverage.coverage(analysis.scan),
        "warnings": coverage.warnings(analysis.scan),
        "findings": items(leading),
        "also_seen": items(listed, lazy),
        "dropped": items(dropped[:limit], lazy),
        "successes": items(list(analysis.successes)),
        "total": _total(leading),
        "time": time if everything else section.shortened(time),
        "topic": analysis.topic or None,
        "notes": list(analysis.notes),
        "excluded": list(scope.exclude),
        "omitted": {"also_seen": len(others) - len(listed), "dropped": len(dropped) - len(dropped[:limit])},
        "dropped_by_reason": dict(by_reason.most_common()),
        "by_day": _by_day(kept),
        "action_logs": analysis.logs,
        "tool": tool or None,
        "repo": scope.repo or None,
        "lang": language.chosen(),
        "commands": {"recount": f"{recount} --finding ID", "show": command_line(scope, "recall.py", "show", "REF")},
    }


def item(finding: Finding, recount: str, everything: bool = False) -> Item:
    """Describe one finding; every text in it is masked."""
    example, advised = finding.example, advice(finding)
    total = len(finding.occurrences)
    limit = None if everything else evidence.MAX_REFS
    refs = [one.ref for one in (evidence.spread(finding, limit) if limit else finding.occurrences) if one.ref]
    invocation_ids = [redact.one_line(one.invocation_id) for one in finding.occurrences if one.invocation_id][:limit]
    described: Item = {
        "id": finding.id,
        "fingerprint": finding.fingerprints[0],
        "fingerprints": finding.fingerprints,
        "signal": example.signal,
        "kind": finding.kind,
        "tool": redact.one_line(redact.mask(example.tool)) or None,
        "title": titles.title(finding),
        "symptom": {"command": shown(example.command), "error": titles.symptom(finding)},
        "occurrences": total,
        "sessions": len(finding.sessions),
        "repos": len(finding.repos),
        "repo_names": [redact.one_line(repos.name_of(root), 60) for root in finding.repos if root],
        "agents": finding.agents,
        "cost": {
            "per_occurrence": round(finding.turns / total, 2),
            "turns": finding.turns,
            "seconds": round(finding.seconds, 1),
            "minutes": finding.minutes,
            "tokens": finding.tokens,
            "cached_tokens": finding.cached_tokens,
        },
        "score": finding.score,
        "confidence": finding.confidence,
        "recovery": finding.recovery
        and {
            "command": shown(finding.recovery[0].command),
            "count": finding.recovery[1],
            "how": titles.recovery(finding),
        },
        "proposal": advised.proposal,
        "rule": advised.rule,
        "fix_size": advised.fix_size,
        "effort": EFFORT[finding.kind],
        "route": next(
            (one.subject for one in finding.occurrences if one.family == Family.SLOW_READ and one.subject), None
        ),
        "regression": finding.regression,
        "evidence": evidence.excerpts(finding),
        "by_day": _by_day([finding]),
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
    described.update(cast(Item, _additions(finding)))
    return described


def _additions(finding: Finding) -> dict[str, object]:
    """Return the keys that only some items have."""
    if finding.reason:
        return {**finding.extras, "reason": tr(REASONS[finding.reason])}
    if finding.set_aside:
        return {**finding.extras, "reason": tr(WHY_SET_ASIDE[finding.set_aside])}
    return finding.extras


def command_line(scope: Scope, script: str, *arguments: str) -> str:
    """Spell the command that runs a script of this skill on the same scope, from the same folder."""
    program = cli.launcher_words(script) or ["python3", _shortest(os.path.join(cli.SKILL_FOLDER, script), scope.cwd)]
    words = [*program, *arguments]
    for flag, folders in (("--home", scope.homes), ("--root", scope.roots)):
        words += [word for folder in folders for word in (flag, _shortest(folder, scope.cwd))]
    if len(scope.agents) < len(HOSTS):
        words += ["--agent", ",".join(scope.agents)]
    return shell.spell([*words, "--repo", scope.repo] if scope.repo else words)


def brief(report: Document) -> Document:
    """Shorten all but the leading findings to a few keys each, and the whole to what an agent can read at once."""
    keys = ("id", "title", "occurrences", "sessions", "reason")
    repeated = [item for item in report["also_seen"] if item["occurrences"] > 1]
    short = {
        **report,
        "also_seen": [{**{key: one[key] for key in keys if key in one}, "refs": one["refs"][:1]} for one in repeated],
        "dropped": [],
        "omitted": {
            "also_seen": report["omitted"]["also_seen"] + len(report["also_seen"]) - len(repeated),
            "dropped": report["omitted"]["dropped"] + len(report["dropped"]),
        },
    }
    return cli.bounded(short, tr("run it again with --finding ID, or without --brief"), keep=("findings", "moments"))


def _total(findings: list[Finding]) -> Total:
    every = [one for finding in findings for one in finding.occurrences]
    said = [one for one in every if one.family in SPOKEN]
    turns = {one.ref: one for one in reversed(said)}  # a turn that lies in two findings is charged once
    charged = Finding("", [*(one for one in every if one.family not in SPOKEN), *turns.values()])
    return {
        "occurrences": len(every),
        "said": len(said),
        "minutes": charged.minutes,
        "tokens": charged.tokens,
        "cached_tokens": charged.cached_tokens,
    }


def _previous(analysis: Analysis, finding: Finding) -> Previous | None:
    counts = (analysis.previous or {}).get(finding.id)
    return {"occurrences": counts[0], "sessions": counts[1]} if counts else None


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


def _by_day(findings: list[Finding]) -> dict[str, int]:
    return dict(sorted(Counter(local_day(one.time) for finding in findings for one in finding.occurrences).items()))

"""The retro as one JSON object. The text and the page are drawn from it, so all three say the same."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable

from lib import cli, redact, shell
from lib.window import day_of, iso, local_day
from pixel_retro.followup.answered import Standing
from pixel_retro.followup.items import Item, leading
from pixel_retro.friction.collect import Analysis
from pixel_retro.friction.model import Finding, shown
from pixel_retro.friction.rank import EFFORT
from pixel_retro.friction.vocabulary import SPOKEN, Reason, SetAside
from pixel_retro.report import Document, coverage, language
from pixel_retro.report.advice import advice
from pixel_retro.report.language import count, tr
from pixel_retro.report.retro import evidence, titles, waits
from pixel_retro.report.retro.schema import Described, Previous, Retro, Total
from pixel_retro.report.retro.titles import REASONS, WHY_SET_ASIDE
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.vocabulary import Family

MAX_LISTED = 50
_EARLIER_REFS = 5


def build(
    analysis: Analysis, items: list[Item], top: int = 5, tool: str = "", everything: bool = False, themes: str = ""
) -> Retro:
    """With a `top` of 0 every item leads. With `everything`, no list is capped."""
    scope = analysis.scan.scope
    kept = [item for item in items if not item.reason]
    dropped = sorted((item for item in items if item.reason), key=lambda item: item.reason != Reason.LEDGER)
    first = leading(items, top) if top else kept
    others = [item for item in kept if not any(item is leader for leader in first)]
    limit = None if everything else MAX_LISTED
    options = {"--tool": tool, "--topic": analysis.topic, "--themes": "FILE" if themes == "-" else themes}
    narrowing = [word for flag, value in options.items() if value for word in (flag, value)]
    narrowing += [word for name in scope.exclude for word in ("--exclude", name)]
    recount = command_line(scope, "recall.py", "events", scope.window.pinned(), *narrowing)
    listed = _capped(others, limit)
    named = titles.titles_of([*(item.finding for item in (*first, *listed, *dropped[:limit])), *analysis.successes])

    def described(found: Iterable[Item]) -> list[Described]:
        return [
            {
                **describe(one, recount, everything),
                "title": named[one.finding.id],
                "previous": _previous(analysis, one.finding),
            }
            for one in found
        ]

    by_reason: Counter[str] = Counter()
    for item in dropped:
        by_reason[tr(REASONS[item.reason])] += len(item.finding.occurrences)
    return {
        "window": {"since": iso(scope.window.since), "until": iso(scope.window.until)},
        "coverage": coverage.coverage(analysis.scan),
        "warnings": coverage.warnings(analysis.scan),
        "findings": described(first),
        "also_seen": described(listed),
        "dropped": described(dropped[:limit]),
        "successes": described(map(Item, analysis.successes)),
        "total": _total([item.finding for item in first]),
        "time": waits.section(analysis.time, everything),
        "topic": analysis.topic or None,
        "notes": titles.notes(analysis),
        "excluded": list(scope.exclude),
        "omitted": {"also_seen": len(others) - len(listed), "dropped": len(dropped) - len(dropped[:limit])},
        "dropped_by_reason": dict(by_reason.most_common()),
        "by_day": _by_day([item.finding for item in kept]),
        "action_logs": analysis.logs,
        "tool": tool or None,
        "repo": scope.repo or None,
        "lang": language.chosen(),
        "commands": {"recount": f"{recount} --finding ID", "show": command_line(scope, "recall.py", "show", "REF")},
    }


def describe(item: Item, recount: str, everything: bool = False) -> Described:
    """Describe one finding; every text in it is masked."""
    finding = item.finding
    example, advised = finding.example, advice(finding)
    total = len(finding.occurrences)
    limit = None if everything else evidence.MAX_REFS
    refs = [one.ref for one in (evidence.spread(finding, limit) if limit else finding.occurrences) if one.ref]
    invocation_ids = [redact.one_line(one.invocation_id) for one in finding.occurrences if one.invocation_id][:limit]
    described: Described = {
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
        "confidence": (item.whole or finding).confidence,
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
        "regression": item.standing == Standing.CAME_BACK,
        "evidence": evidence.excerpts(finding),
        "by_day": _by_day([finding]),
        "refs": refs,
        "invocation_ids": invocation_ids,
        "last_seen": iso(finding.last_seen),
        "recount": f"{recount} --finding {finding.id}",
        "remarks": [*titles.remarks(finding), *_remarks(item)],
        "ledger_item": {
            "fingerprint": finding.fingerprints[0],
            "verdict": _verdict(item),
            "ref": refs[0] if refs else f"action:{invocation_ids[0] if invocation_ids else 'unknown'}",
            "count": total,
            "last_seen": iso(finding.last_seen),
        },
    }
    if theme := titles.theme_json(finding):
        described["theme"] = theme
    return {**described, **_followed_up(item)}


def _followed_up(item: Item) -> Described:
    """Return the keys that only some items have."""
    keys: Described = {}
    set_aside = SetAside.DECLINED if item.standing == Standing.DECLINED else item.finding.set_aside
    if item.reason or set_aside:
        keys["reason"] = tr(REASONS[item.reason] if item.reason else WHY_SET_ASIDE[set_aside])
    if item.answer:
        keys["ledger"] = item.answer.row.as_json()
    if trial := item.trial:
        since = sum(one.time >= trial.start for one in item.finding.occurrences)
        keys["experiment"] = {"slug": trial.slug, "start": iso(trial.start), "occurrences_since": since}
        keys["rule"] = keys["fix_size"] = None
        keys["proposal"] = tr(
            "Covered by the pending experiment {slug} ({title}), started on {start}: wait for its verdict "
            "rather than making another change.",
            slug=trial.slug,
            title=trial.title,
            start=day_of(trial.start),
        )
    if item.whole:
        keys["earlier"] = earlier(item)
        keys["seen_earlier"] = bool(keys["earlier"]["sessions"])
    return keys


def earlier(item: Item) -> Document:
    """Count what other sessions saw of one session's finding."""
    own = item.finding.sessions
    before = [one for one in (item.whole or item.finding).occurrences if (one.agent, one.session) not in own]
    newest = {(one.agent, one.session): one.ref for one in before if one.session}
    return {"occurrences": len(before), "sessions": len(newest), "refs": [*newest.values()][::-1][:_EARLIER_REFS]}


def _remarks(item: Item) -> list[str]:
    if trial := item.trial:
        times = [one.time for one in item.finding.occurrences]
        since = sum(time >= trial.start for time in times)
        return [tr("Occurrences since the experiment started: {count} of {total}.", count=since, total=len(times))]
    if not item.whole:
        return []
    before = earlier(item)
    if not before["sessions"]:
        return [tr("Not seen in earlier sessions.")]
    return [
        tr(
            "Also in earlier sessions: {times} in {sessions} ({refs}).",
            times=count(before["occurrences"], "occurrence/occurrences"),
            sessions=count(before["sessions"], "session/sessions"),
            refs=", ".join(before["refs"][:3]),
        )
    ]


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
    charged = Finding("", (*(one for one in every if one.family not in SPOKEN), *turns.values()))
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


def _verdict(item: Item) -> str:
    if item.answer and item.reason == Reason.LEDGER:
        return item.answer.row.verdict
    return "wontfix" if item.reason else "suggested"


def _capped(items: list[Item], limit: int | None) -> list[Item]:
    """Shorten a ranked list, keeping its order; what was seen only once goes first."""
    spared = {item.finding.id for item in sorted(items, key=lambda item: len(item.finding.occurrences) == 1)[:limit]}
    return [item for item in items if item.finding.id in spared]


def _shortest(path: str, cwd: str) -> str:
    below = path.removeprefix(cwd + os.sep)
    return path if below.startswith("-") else below


def _by_day(findings: list[Finding]) -> dict[str, int]:
    return dict(sorted(Counter(local_day(one.time) for finding in findings for one in finding.occurrences).items()))

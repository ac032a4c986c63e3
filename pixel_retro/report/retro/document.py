"""The retro as one JSON object; docs/retro.md explains its keys. The text and the page are drawn from it."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from lib import cli, redact, shell
from lib.window import day_of, iso, local_day
from pixel_retro.followup.answered import Standing
from pixel_retro.followup.items import Item, leading
from pixel_retro.friction.collect import Analysis
from pixel_retro.friction.model import Finding, Occurrence, shown
from pixel_retro.friction.rank import EFFORT
from pixel_retro.friction.vocabulary import Reason, SetAside, Signal
from pixel_retro.report import Document, coverage, language
from pixel_retro.report.advice import advice
from pixel_retro.report.language import count, tr
from pixel_retro.report.retro import titles, waits
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.vocabulary import Family

MAX_LISTED = 50
MAX_REFS = 10
_EXCERPTS = 2
_EARLIER_REFS = 5
_SHOWN_CHARS = 160


class Asked(NamedTuple):
    """How much of the analysis is wanted, and the options with which later commands find it again."""

    top: int = 5  # 0: every item leads
    everything: bool = False  # no list is capped
    short: bool = False  # what does not lead gets a few keys only
    tool: str = ""
    again: Sequence[str] = ()  # --report FILE, or else those options that the scope does not hold


def build(analysis: Analysis, items: list[Item], asked: Asked) -> Document:
    scope = analysis.scan.scope
    kept = [item for item in items if not item.reason]
    dropped = sorted((item for item in items if item.reason), key=lambda item: item.reason != Reason.LEDGER)
    first = leading(items, asked.top) if asked.top else kept
    others = [item for item in kept if not any(item is leader for leader in first)]
    limit = None if asked.everything else MAX_LISTED
    listed, listed_dropped = _capped(others, limit), [] if asked.short else dropped[:limit]
    named = titles.titles_of([*(item.finding for item in (*first, *listed, *listed_dropped)), *analysis.successes])
    commands = _commands(scope, asked.again, [item.finding.id for item in first])

    def described(found: Iterable[Item], short: bool = False) -> list[Document]:
        return [
            _in_short(item, named[item.finding.id])
            | ({} if short else _in_full(item, commands["recount"], analysis, asked.everything))
            for item in found
        ]

    by_reason: Counter[str] = Counter()
    for item in dropped:
        by_reason[_why(item)] += len(item.finding.occurrences)
    return {
        "window": {"since": iso(scope.window.since), "until": iso(scope.window.until)},
        "coverage": coverage.coverage(analysis.scan),
        "warnings": list(dict.fromkeys(coverage.warnings(analysis.scan))),
        "fixes": [],
        "experiments": [],
        "findings": described(first),
        "also_seen": described(listed, asked.short),
        "dropped": described(listed_dropped),
        "successes": described(map(Item, analysis.successes)),
        "checks": [one.as_json() for one in analysis.counted],
        "total": _total([item.finding for item in first]),
        "answered": sum(item.reason == Reason.LEDGER for item in items),
        "time": waits.section(analysis.time, asked.everything),
        "topic": analysis.topic or None,
        "notes": titles.notes(analysis),
        "excluded": list(scope.exclude),
        "omitted": {"also_seen": len(others) - len(listed), "dropped": len(dropped) - len(listed_dropped)},
        "dropped_by_reason": dict(by_reason.most_common()),
        "by_day": {} if asked.short else _by_day([item.finding for item in kept]),
        "action_logs": analysis.logs,
        "tool": asked.tool or None,
        "repo": scope.repo or None,
        "lang": language.chosen(),
        "commands": commands,
    }


def _commands(scope: Scope, again: Sequence[str], ids: list[str]) -> dict[str, str]:
    """Spell the commands that look closer. With a saved report, that one option stands for all the others."""
    if "--report" in again:
        recount = script_line(scope, "recall.py", "events", *again)
        evidence = script_line(scope, "recall.py", "evidence", *(ids or ["ID"]), *again)
    else:
        narrowing = [*again, *(word for name in scope.exclude for word in ("--exclude", name))]
        period = scope.window.pinned()
        recount = command_line(scope, "recall.py", "events", period, *narrowing)
        evidence = command_line(scope, "recall.py", "evidence", *(ids or ["ID"]), "--since", period, *narrowing)
    show = command_line(scope, "recall.py", "show", "REF")
    return {"recount": f"{recount} --finding ID", "show": show, "evidence": evidence}


def script_line(scope: Scope, script: str, *arguments: str) -> str:
    """Spell the command that runs a script of this skill from the same folder."""
    program = cli.launcher_words(script) or [shell.PYTHON, _shortest(os.path.join(cli.SKILL_FOLDER, script), scope.cwd)]
    return shell.spell([*program, *arguments])


def command_line(scope: Scope, script: str, *arguments: str) -> str:
    """Spell it so that it reads the same transcripts too."""
    words = list(arguments)
    for flag, folders in (("--home", scope.homes), ("--root", scope.roots)):
        words += [word for folder in folders for word in (flag, _shortest(folder, scope.cwd))]
    if len(scope.agents) < len(HOSTS):
        words += ["--agent", ",".join(scope.agents)]
    return script_line(scope, script, *words, *(["--repo", scope.repo] if scope.repo else []))


def _why(item: Item) -> str:
    """Say why an item does not lead; "" if it may."""
    if item.standing == Standing.FIXED:
        return tr("you applied a fix for it, and it has not become a habit again")
    if item.standing == Standing.HIDDEN:
        return tr(titles.REASONS[Reason.LEDGER])
    if item.standing == Standing.DECLINED:
        return tr(titles.WHY_SET_ASIDE[SetAside.DECLINED])
    return titles.why(item.finding)


def _in_short(item: Item, title: str) -> Document:
    finding = item.finding
    short: Document = {
        "id": finding.id,
        "title": title,
        "signal": finding.occurrences[0].signal,
        "occurrences": len(finding.occurrences),
        "sessions": len(finding.sessions),
        "refs": [ref] if (ref := finding.occurrences[-1].ref) else [],
    }
    return short | ({"reason": why} if (why := _why(item)) else {})


def _in_full(item: Item, recount: str, analysis: Analysis, everything: bool) -> Document:
    """Describe one finding; every text in it is masked."""
    finding = item.finding
    example, total, before = finding.example, len(finding.occurrences), analysis.previous.get(finding.id)
    refs = [one.ref for one in (finding.occurrences if everything else _spread(finding, MAX_REFS)) if one.ref]
    invocation_ids = [redact.one_line(one.invocation_id) for one in finding.occurrences if one.invocation_id]
    slow_reads = (one.subject for one in finding.occurrences if one.family == Family.SLOW_READ and one.subject)
    return {
        "fingerprint": finding.fingerprints[0],
        "fingerprints": finding.fingerprints,
        "signal": example.signal,
        "kind": finding.kind,
        "tool": redact.one_line(redact.mask(example.tool)) or None,
        "symptom": {"command": shown(example.command), "error": titles.symptom(finding)},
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
        "previous": before and before._asdict(),
        "recovery": finding.recovery
        and {
            "command": shown(finding.recovery[0].command),
            "count": finding.recovery[1],
            "how": titles.recovery(finding),
        },
        **advice(item.whole or finding)._asdict(),
        "effort": EFFORT[finding.kind],
        "route": next(slow_reads, None),
        "regression": item.standing == Standing.CAME_BACK,
        "evidence": list(map(_excerpt, _spread(finding, _EXCERPTS))),
        "by_day": _by_day([finding]),
        "refs": refs,
        "invocation_ids": invocation_ids[: None if everything else MAX_REFS],
        "last_seen": iso(finding.last_seen),
        "recount": recount.replace("--finding ID", f"--finding {finding.id}"),
        "remarks": [*titles.remarks(finding), *_remarks(item)],
        "ledger_item": {
            "fingerprint": finding.fingerprints[0],
            "verdict": _verdict(item),
            "ref": refs[0] if refs else f"action:{invocation_ids[0] if invocation_ids else 'unknown'}",
            "count": total,
            "last_seen": iso(finding.last_seen),
        },
        **_occasional(item, analysis),
    }


def _occasional(item: Item, analysis: Analysis) -> Document:
    """Return the keys that only some items have."""
    finding, keys = item.finding, Document()
    if theme := titles.theme_json(finding):
        keys["theme"] = theme
    if fault := finding.fault:
        keys["fault"] = {"kind": fault.kind, "where": fault.where, "what": fault.what, "instead": fault.instead or None}
        keys["fault"]["also"] = list(fault.also)
    if finding.rule:
        keys["check"] = next(one.as_json() for one in analysis.counted if one.check == finding.rule.check)
    if item.answer:
        keys["ledger"] = item.answer.row.as_json()
    if item.fix:
        keys["fix"] = {"id": item.fix.id, "title": item.fix.title, "applied": iso(item.fix.time)}
    if item.standing == Standing.CAME_BACK:  # the same fix again would not help
        keys |= {"proposal": None, "rule": None, "fix_size": None} if item.fix else {}
    if trial := item.trial:
        since = sum(one.time >= trial.start for one in finding.occurrences)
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
    lines = []
    if trial := item.trial:
        times = [one.time for one in item.finding.occurrences]
        since = sum(time >= trial.start for time in times)
        lines.append(tr("Occurrences since the experiment started: {count} of {total}.", count=since, total=len(times)))
    if item.fix and item.standing == Standing.SHOWN and not item.finding.fault:
        lines.append(
            tr(
                "Your fix “{title}” does not reach every repository where this happens."
                if item.fix.in_place
                else "Your fix “{title}” is gone, or is not loaded.",
                title=item.fix.title,
            )
        )
    if item.whole and (before := earlier(item))["sessions"]:
        lines.append(
            tr(
                "Also in earlier sessions: {times} in {sessions} ({refs}).",
                times=count(before["occurrences"], "occurrence/occurrences"),
                sessions=count(before["sessions"], "session/sessions"),
                refs=", ".join(before["refs"][:3]),
            )
        )
    elif item.whole:
        lines.append(tr("Not seen in earlier sessions."))
    return lines


def _spread(finding: Finding, limit: int) -> list[Occurrence]:
    """Return a few occurrences: the typical one, then the newest of as many other sessions as possible."""
    if finding.approvals:  # the longest wait of each of the costliest commands
        at = {one.ref: one for one in finding.occurrences}
        return [one for row in finding.approvals for one in [at[ref] for ref in row.refs if ref in at][:1]][:limit]
    by_session: dict[str, list[Occurrence]] = {finding.example.session: [finding.example]}
    for one in reversed(finding.occurrences):
        if one is not finding.example:
            by_session.setdefault(one.session, []).append(one)
    rounds = [found[:limit] for found in list(by_session.values())[: limit + 1]]
    return [one for found in zip_longest(*rounds) for one in found if one and (one.ref or one.invocation_id)][:limit]


def _excerpt(one: Occurrence) -> Document:
    said = "; ".join(filter(str.strip, one.said.shown.split("\n"))) if one.said else ""
    then = one.then or (f"$ {shown(one.recovery.command)}" if one.recovery else "")
    if one.recovery and then == f"$ {shown(one.command)}":  # the same words again would not show what changed
        then = titles.how(one.recovery)
    elif one.signal == Signal.APPROVAL and one.seconds:
        then = tr("the agent waited {seconds} s", seconds=round(one.seconds))
    elif one.stepped_in:
        then = tr("the agent stopped, and you stepped in")
    return {
        "ref": one.ref or f"action:{redact.one_line(one.invocation_id)}",
        "time": iso(one.time),
        "command": redact.one_line(shown(one.command), _SHOWN_CHARS) or None,
        "error": None if one.said else titles.error_of(one) or None,
        "said": redact.one_line(redact.mask(said), _SHOWN_CHARS) or None,
        "then": then or None,
    }


def _total(findings: list[Finding]) -> Document:
    """Add up the leading findings by their nature. Only failed work and waits for approval have a cost."""
    every = [one for finding in findings for one in finding.occurrences]
    signals = Counter(one.signal for one in every)
    unpriced = (Signal.SETUP, Signal.BROKEN_RULE, Signal.APPROVAL)
    mishaps = [one for one in every if not one.said and one.signal not in unpriced]
    failed = Finding("", tuple(one for one in mishaps if one.family not in (Family.HOOK_NOISY, Family.HOOK_SLOW)))
    waited = Finding("", tuple(one for one in every if one.signal == Signal.APPROVAL))
    return {
        "occurrences": len(every),
        "said": len({one.ref for one in every if one.said}),  # a turn may lie in two findings
        "failed": len(failed.occurrences),
        "hook_runs": len(mishaps) - len(failed.occurrences),
        "minutes": failed.minutes,
        "tokens": failed.tokens,
        "cached_tokens": failed.cached_tokens,
        "broken": signals[Signal.BROKEN_RULE],
        "faults": sum(bool(finding.fault) for finding in findings),
        "approval_minutes": waited.minutes,
    }


def brief(report: Document) -> Document:
    """Cut a short report to what an agent can read at once."""
    repeated = [item for item in report["also_seen"] if item["occurrences"] > 1 or item["signal"] == Signal.SETUP]
    omitted = {
        **report["omitted"],
        "also_seen": report["omitted"]["also_seen"] + len(report["also_seen"]) - len(repeated),
    }
    short = {**report, "also_seen": repeated, "omitted": omitted}
    return cli.bounded(short, tr("run it again with --finding ID, or without --brief"), keep=("findings", "fixes"))


def _verdict(item: Item) -> str:
    if item.answer and item.reason == Reason.LEDGER:
        return item.answer.row.verdict
    return "wontfix" if item.reason else "suggested"


def _is_single(item: Item) -> bool:
    return len(item.finding.occurrences) == 1 and not (item.finding.fault or item.finding.theme)


def _capped(items: list[Item], limit: int | None) -> list[Item]:
    """Shorten a ranked list, keeping its order; what was seen only once goes first."""
    spared = {item.finding.id for item in sorted(items, key=_is_single)[:limit]}
    return [item for item in items if item.finding.id in spared]


def _shortest(path: str, cwd: str) -> str:
    below = path.removeprefix(cwd + os.sep)
    return path if below.startswith("-") else below


def _by_day(findings: list[Finding]) -> dict[str, int]:
    dated = (one for finding in findings if not finding.fault for one in finding.occurrences)
    return dict(sorted(Counter(local_day(one.time) for one in dated).items()))

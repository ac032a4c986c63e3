"""A session's retro as one JSON object: the window retro's keys, the session, and its moments in order."""

from __future__ import annotations

import os
from collections.abc import Iterator

from lib import cli, redact
from lib.window import iso
from pixel_retro.friction import collect
from pixel_retro.friction.model import Finding, Occurrence, shown
from pixel_retro.friction.said.turns import Turn
from pixel_retro.friction.vocabulary import SPOKEN, Reason
from pixel_retro.report import Document
from pixel_retro.report.language import tr
from pixel_retro.report.retro import document, titles
from pixel_retro.report.retro.schema import Retro
from pixel_retro.report.retro.session.reading import Part
from pixel_retro.report.retro.session.review import Review
from pixel_retro.setup import instructions
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.scan import Scan, Summary
from pixel_retro.transcripts.vocabulary import MarkKind

HUMAN_CHARS = 300


def describe(done: Review, report: Retro) -> Document:
    """Return the window retro's document for this session, with the keys that only a session has."""
    scanned: Scan[Part] = done.analysis.scan
    scope, choice = scanned.scope, done.choice
    main, part = next((pair for pair in scanned.results if not pair[0].subagent), scanned.results[0])
    name = f"{choice.agent}:{main.file.short_id}"
    moments = _moments(done.analysis, done.secrets)
    seen = {item.finding.id: bool(document.earlier(item)["sessions"]) for item in done.items}
    moments = [{**one, "seen_earlier": seen[one["finding"]]} if "finding" in one else one for one in moments]
    for moment in (moment for moment in moments if moment["type"] == "human"):
        moment["said_earlier"] = _said_earlier(done.said_before.get(moment["ref"], []))
    last = max(summary.last or 0.0 for summary, _ in scanned.results)
    recount = document.command_line(scope, "recall.py", "events", "--session", name)
    for item in (*report["findings"], *report["also_seen"], *report["dropped"]):
        item["recount"] = recount
    checkout = next(filter(None, map(repos.checkout_of, main.folders)), main.repo)
    told = instructions.find(scope, checkout if repos.root_of(checkout) == main.repo else main.repo, main.folders)
    files = [
        {**file._asdict(), "words": len(instructions.read(file.path, told.warnings).split())} for file in told.files
    ]
    whole = not main.subagent and not any(summary.warnings for summary in scanned.summaries)
    clean = whole and all(finding.reason for finding in done.analysis.findings)
    return {
        **report,
        "window": {"since": iso(main.created), "until": iso(last)},
        "coverage": {choice.agent: report["coverage"][choice.agent]},
        "warnings": list(dict.fromkeys(report["warnings"] + told.warnings)),
        "commands": {**report["commands"], "recount": recount},
        "session": {
            "agent": choice.agent,
            "id": choice.session,
            "ref": name,
            "chosen": choice.how,
            "variable": choice.variable or None,
            "repo": scanned.repo_of(main.repo),
            "files": [summary.file.path for summary in scanned.summaries],
            "forked_from": None if main.subagent else main.forked_from or None,
            "copied_lines": 0 if main.subagent else part.copied_until,
            "compactions": sum(moment["type"] == "compaction" for moment in moments),
            "earlier_sessions": done.compared,
        },
        "moments": moments,
        "instructions": {"files": files, "skills": [_skill(skill) for skill in told.skills]},
        "verdict": tr("no setup change warranted") if clean else None,
        "skill_folder": os.path.realpath(cli.SKILL_FOLDER),
    }


def _said_earlier(turns: list[Turn]) -> Document | None:
    newest = {(turn.agent, turn.session): turn.ref for turn in turns}
    return {"occurrences": len(turns), "sessions": len(newest), "refs": [*newest.values()][::-1][:3]} if turns else None


def _skill(skill: instructions.Skill) -> Document:
    return {"name": redact.one_line(redact.mask(skill.name), 80), "scope": skill.scope, "path": skill.path}


def _moments(analysis: collect.Analysis, secrets: set[str]) -> list[Document]:
    """Merge the files by time. Within a file, lines decide, since a host's clock can step back."""
    friction: dict[str, list[tuple[Occurrence, Finding]]] = {}
    for finding in analysis.findings:
        for item in (
            finding.occurrences if finding.reason in (Reason.NONE, Reason.DECISION, Reason.BARE_INTERRUPT) else ()
        ):
            friction.setdefault(item.ref.partition(" ")[0], []).append((item, finding))
    parts: list[tuple[Summary, Part]] = analysis.scan.results
    ordered = []
    for number, (summary, part) in enumerate(parts):
        clock = 0.0
        met = friction.pop(summary.file.ref(0).partition(" ")[0], [])
        events = _events(summary, part, met, secrets)
        for turn, time, facts in sorted(events, key=lambda event: event[0]):
            clock = max(clock, time)
            place = {"ref": summary.file.ref(turn), "time": iso(time), "subagent": summary.subagent}
            ordered.append((clock, number, {"type": facts["type"], **place, **facts}))
    return [moment for _, _, moment in sorted(ordered, key=lambda entry: entry[:2])]


def _events(
    summary: Summary, part: Part, met: list[tuple[Occurrence, Finding]], secrets: set[str]
) -> Iterator[tuple[int, float, Document]]:
    def short(text: str, limit: int = 200) -> str:
        return redact.one_line(redact.mask(text, secrets), limit)

    def about(finding: Finding | None) -> Document:
        return {"finding": finding.id} if finding else {}

    if summary.subagent:
        yield (
            min([part.copied_until + 1, *(item.turn for item, _ in met)]),
            summary.created,
            {"type": "subagent", "calls": summary.calls},
        )
    spoken = {item.turn: finding for item, finding in met if item.family in SPOKEN}
    for human, seconds in part.humans:
        facts: Document = {"type": "human", "text": short(human.text, HUMAN_CHARS), "correction": human.correction}
        facts |= {"mid_turn": human.mid_turn, "agent_seconds": round(seconds), **about(spoken.get(human.turn))}
        yield human.turn, human.time, facts
    for mark in part.marks:
        facts = (
            {"seconds": int(mark.detail)} if mark.kind == MarkKind.APPROVAL else {"error": short(mark.detail) or None}
        )
        yield mark.turn, mark.time, {"type": mark.kind, **facts}
    for item, finding in met:
        if item.family not in SPOKEN:
            facts = {
                "type": "friction",
                "signal": item.signal,
                "title": titles.title(Finding(finding.id, (item,), finding.kind)),
                "command": shown(item.command) or None,
                "error": short(item.error) or None,
                "recovery": item.recovery and shown(item.recovery.command),
            }
            yield item.turn, item.time, {**facts, **about(finding)}

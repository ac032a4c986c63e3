"""All that a deep retro starts from: experiments, notes, patterns, what is installed, and questions about them."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from lib import cli, redact
from lib.window import iso
from pixel_retro.followup import ledger, notes
from pixel_retro.followup.answered import Answers, answer_to, answers_in
from pixel_retro.followup.experiments import files, observe
from pixel_retro.friction import collect
from pixel_retro.friction.model import Finding, Occurrence
from pixel_retro.friction.vocabulary import Signal
from pixel_retro.report import Document, coverage, experiments
from pixel_retro.report.language import count, tr
from pixel_retro.report.retro import session, titles
from pixel_retro.setup import inventory
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.vocabulary import Family

NOTES_NEEDED = 3
MAX_LISTED = 50
_QUESTIONS_OF_A_KIND = 5
_SPOKEN = (Family.CORRECTION, Family.COMPLAINT)


def document(scope: Scope, most: int | None = MAX_LISTED) -> Document:
    listed = experiments.document(scope)
    analysis = collect.analyse(scope)
    findings = [finding for finding in analysis.findings if not finding.reason]
    all_notes, damaged = notes.read(scope.state)
    setup = inventory.of(scope, scope.repo if "/" in scope.repo else None)
    warnings = [*listed["warnings"], *damaged, *coverage.warnings(analysis.scan), *setup.warnings]
    answers = answers_in(scope, warnings)
    recent = notes.recent(all_notes, scope.now)
    retros = [note for note in reversed(all_notes) if scope.window.holds(notes.time_of(note))]
    described = _described(findings, answers, scope)
    told = session.instructions(setup)

    def entry(name: str, place: str) -> str | None:
        named = (file for file in told["files"] if file["scope"] == place and os.path.basename(file["path"]) == name)
        return next((file["path"] for file in named), None)

    snapshot: Document = {
        "generated_at": listed["generated_at"],
        "window": {"since": iso(scope.window.since), "until": iso(scope.window.until)},
        "deep_retro": {
            "ready": recent >= NOTES_NEEDED,
            "notes": recent,
            "recommendation": tr(
                (
                    "Notes saved in the last 30 days: {count}, enough for a deep retro."
                    if recent >= NOTES_NEEDED
                    else "Notes saved in the last 30 days: {count}, and a deep retro needs 3. Run an ordinary retro "
                    "instead (/pixel-retro or /retro), and save its note."
                ),
                count=recent,
            ),
        },
        "coverage": coverage.coverage(analysis.scan),
        "warnings": list(dict.fromkeys(warnings)),
        "damaged_files": listed["damaged_files"] + bool(damaged),
        "experiment_status": listed["experiment_status"],
        "retros": retros[:most],
        "patterns": {**_patterns(findings), "findings": described[:most]},
        "omitted": {"retros": len(retros) - len(retros[:most]), "findings": len(described) - len(described[:most])},
        "current_state": {
            "skills": told["skills"],
            "open_proposals": _open_proposals(answers, findings, scope),
            "accepted_experiments": [
                {
                    "id": item["slug"],
                    "title": item["proposal_title"],
                    "artifact_path": item["artifact_path"],
                    "locked_verdict": item["locked_verdict"],
                }
                for item in listed["experiment_status"]
            ],
            "claude_md_user": entry("CLAUDE.md", "user"),
            "claude_md_project": entry("CLAUDE.md", "project"),
            "agents_md": entry("AGENTS.md", "project") or entry("AGENTS.md", "user"),
            "instruction_files": told["files"],
        },
    }
    snapshot["investigation_prompts"] = list(_questions(snapshot))
    return snapshot


def bounded(snapshot: Document) -> Document:
    """Shorten a snapshot until an agent can read it whole."""
    short = cli.bounded(snapshot, "add --all for everything", keep=("experiment_status", "investigation_prompts"))
    left_out = short.get("cut", {}).get("left_out", {})
    paths = {"retros": "retros", "findings": "patterns.findings"}
    short["omitted"] = {name: snapshot["omitted"][name] + left_out.get(path, 0) for name, path in paths.items()}
    return short


def _questions(snapshot: Document) -> Iterator[str]:
    """Ask about each open experiment, then about the largest things that nothing covers."""
    status = snapshot["experiment_status"]
    for item in status:
        if item["latest_checkpoint"] and not item["locked_verdict"]:
            yield tr("{line}. Was the change loaded when it mattered, and did anything else change?", line=item["line"])
    held = {item["slug"] for item in status if not item["locked_verdict"]}
    uncovered = [
        one
        for one in snapshot["patterns"]["findings"]
        if one["sessions"] > 1 and not (one["set_aside"] or one["ledger_verdict"] or one["experiment"] in held)
    ]
    for finding in uncovered[:_QUESTIONS_OF_A_KIND]:
        yield tr(
            "“{title}” is in {sessions} ({ref}), and no proposal or experiment covers it. What is the smallest fix?",
            **{**finding, "sessions": count(finding["sessions"], "session/sessions")},
        )
    for row in [one for one in snapshot["current_state"]["open_proposals"] if not one["tracked"]][
        :_QUESTIONS_OF_A_KIND
    ]:
        yield tr("`{fingerprint}` was suggested on {date}. Accept, reject or defer it?", **row)
    planned = {note["next"]: note["created_at"][:10] for note in snapshot["retros"] if note["next"]}
    for text, date in list(planned.items())[:_QUESTIONS_OF_A_KIND]:
        text = redact.one_line(text, 160)
        yield tr("The note of {date} planned: “{text}”. Was it done, and did it help?", date=date, text=text)


def _shown(text: str) -> str:
    return redact.one_line(redact.mask(text), 400)


def _described(findings: list[Finding], answers: Answers, scope: Scope) -> list[Document]:
    """List the findings briefly, each with what covers it already."""
    planned, _ = files.read_all(scope.state)
    described = []
    for finding in findings:
        covering = [one for one in planned if observe.covers(one.watch, finding)]
        newest = max(covering, key=lambda one: (not one.locked_verdict, one.start), default=None)
        row = answer_to(finding, answers)
        described.append(
            {
                "id": finding.id,
                "fingerprint": finding.fingerprints[0],
                "title": titles.title(finding),
                "signal": finding.example.signal,
                "tool": _shown(finding.example.tool) or None,
                "occurrences": len(finding.occurrences),
                "sessions": len(finding.sessions),
                "turns": finding.turns,
                "last_seen": iso(finding.last_seen),
                "ref": finding.occurrences[-1].ref or f"action:{_shown(finding.occurrences[-1].invocation_id)}",
                "experiment": newest and newest.slug,
                "set_aside": finding.set_aside or None,
                "ledger_verdict": row and row.verdict,
            }
        )
    return described


def _open_proposals(answers: Answers, findings: list[Finding], scope: Scope) -> list[Document]:
    """Return the `suggested` rows that nothing has answered since, under any fingerprint of their finding."""
    finding_of = {observe.stored(key): finding for finding in findings for key in finding.fingerprints}
    pending = [one.watch for one in files.read_all(scope.state)[0] if not one.locked_verdict]
    proposals = []
    for _, row in sorted(answers.values()):
        finding = finding_of.get(row.fingerprint)
        if row.verdict == ledger.Verdict.SUGGESTED and (finding is None or answer_to(finding, answers) == row):
            tracked = any(row.fingerprint in watch.fingerprints for watch in pending)
            proposals.append(
                {
                    **row.as_json(),
                    "id": finding and finding.id,
                    "sessions": len(finding.sessions) if finding else 0,
                    "tracked": tracked,
                }
            )
    return sorted(proposals, key=lambda proposal: -int(str(proposal["sessions"])))


def _patterns(findings: list[Finding]) -> Document:
    found = [item for finding in findings for item in finding.occurrences]
    failures = [item for item in found if item.signal == Signal.FAILURE]
    spoken = sorted((item for item in found if item.family in _SPOKEN), key=lambda item: (item.time, item.ref))
    by_session = Counter((item.agent, item.session) for item in spoken)
    return {
        "tool_failures": [
            {"tool": tool, "total_count": total, "session_count": sessions}
            for tool, total, sessions in _totals(failures, lambda item: _shown(item.tool))
        ],
        "corrections": {
            "total": len(spoken),
            "max_per_session": max(by_session.values(), default=0),
            "session_count": len(by_session),
            "refs": [item.ref for item in reversed(spoken)][:10],
        },
        "friction_kinds": [
            {"kind": kind, "count": total, "session_count": sessions}
            for kind, total, sessions in _totals(found, lambda item: item.signal)
        ],
    }


def _totals(items: Iterable[Occurrence], name_of: Callable[[Occurrence], str]) -> Sequence[tuple[str, int, int]]:
    """Return (name, occurrences, sessions), largest first."""
    groups: dict[str, list[Occurrence]] = {}
    for item in items:
        groups.setdefault(name_of(item), []).append(item)
    totals = [
        (name, len(group), len({(item.agent, item.session) for item in group if item.session}))
        for name, group in groups.items()
    ]
    return sorted(totals, key=lambda total: (-total[1], total[0]))

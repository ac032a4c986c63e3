"""The deep retro's questions. Each comes from something in the snapshot, so an empty one raises none."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from lib import redact
from lib.window import parse_iso
from pixel_retro.followup.experiments import status
from pixel_retro.followup.experiments.stats import Verdict
from pixel_retro.followup.experiments.words import QUESTIONS
from pixel_retro.followup.reports import Snapshot
from pixel_retro.report import Document
from pixel_retro.report.language import count, tr
from pixel_retro.transcripts import cues

MAX_OF_A_KIND = 5
_COSTLY_TURNS = 8
_THEME_NOTES = 3
_NO_THEME = frozenset("fail failed failing failure error nothing none session agent échec erreur rien".split())
Question = tuple[str, dict[str, object]]  # a key of Questions, and its values


def ask(snapshot: Snapshot) -> list[str]:
    """Return the questions in the order to take them: open experiments first, all of them."""
    asked = list(_about_experiments(snapshot))
    for about in (_about_findings, _about_proposals, _about_corrections, _about_single_sessions, _about_notes):
        asked += islice(about(snapshot), MAX_OF_A_KIND)
    return [tr(QUESTIONS[key], **values) for key, values in asked]


def _about_experiments(snapshot: Snapshot) -> Iterator[Question]:
    for item in snapshot["experiment_status"]:
        values: dict[str, object] = {
            "line": item["line"],
            "start": item["start"][:10],
            "jobs": status.quoted(item["jobs"]),
        }
        if item["locked_verdict"] == Verdict.ADOPTED:
            for finding in snapshot["patterns"]["findings"]:
                if finding["experiment"] == item["slug"]:
                    if parse_iso(finding["last_seen"]) > parse_iso(item["locked_at"] or item["start"]):
                        yield "came_back", {**finding, "slug": item["slug"]}
        if item["locked_verdict"] or not item["latest_checkpoint"]:
            continue
        if status.suggestion(item) in (Verdict.IGNORED, Verdict.REGRESSED):
            yield "look_into", values
        elif not item["opportunities_count"]:
            yield "unexercised", values
        elif item["lockable"]:
            yield "lock" if status.suggestion(item) else "undecided", values


def _uncovered(snapshot: Snapshot) -> list[Document]:
    """Return the findings that no experiment holds, and that the user has not answered or has seen come back."""
    failed = {
        item["slug"] for item in snapshot["experiment_status"] if item["locked_verdict"] not in (None, Verdict.ADOPTED)
    }
    return [
        finding
        for finding in snapshot["patterns"]["findings"]
        if finding["experiment"] in failed or not (finding["experiment"] or finding["ledger_verdict"])
    ]


def _about_findings(snapshot: Snapshot) -> Iterator[Question]:
    for finding in _uncovered(snapshot):
        if finding["sessions"] > 1 and not finding["set_aside"]:
            values = {**finding, "sessions": count(finding["sessions"], "session/sessions")}
            skill = _skill_about(finding["tool"], snapshot["current_state"]["skills"])
            yield ("skill", {**values, "skill": skill}) if skill else ("uncovered", values)


def _skill_about(tool: str | None, skills: list[Document]) -> str | None:
    if not tool or tool.lower() in ("edit", "read", "write", "go", "make", "find", "test", "pixel"):
        return None  # plain words, which say nothing of a skill's subject
    mention = re.compile(rf"(?<!\w){re.escape(tool)}(?!\w)", re.IGNORECASE)
    return next((skill["name"] for skill in skills if mention.search(f"{skill['name']} {skill['description']}")), None)


def _about_proposals(snapshot: Snapshot) -> Iterator[Question]:
    for proposal in snapshot["current_state"]["open_proposals"]:
        if not proposal["tracked"]:
            yield "proposal", {**proposal, "sessions": count(proposal["sessions"], "session/sessions")}


def _about_corrections(snapshot: Snapshot) -> Iterator[Question]:
    found = snapshot["patterns"]["corrections"]
    if found["total"]:
        sessions = count(found["session_count"], "session/sessions")
        yield "corrections", {"total": found["total"], "sessions": sessions, "refs": ", ".join(found["refs"][:3])}


def _about_single_sessions(snapshot: Snapshot) -> Iterator[Question]:
    for finding in _uncovered(snapshot):
        if finding["sessions"] == 1 and finding["turns"] >= _COSTLY_TURNS:
            yield "once", {**finding, "turns": count(finding["turns"], "turn/turns")}


def _about_notes(snapshot: Snapshot) -> Iterator[Question]:
    failures = [(note, cues.topic_words(note["failed"] or "") - _NO_THEME) for note in snapshot["retros"]]
    counts = Counter(word for _, words in failures for word in words)
    for word in sorted(counts, key=lambda word: (-counts[word], -len(word), word))[:1]:
        if counts[word] >= _THEME_NOTES:
            newest = next(note for note, words in failures if word in words)
            yield "theme", {"word": word, "count": counts[word], "date": newest["created_at"][:10]}
    dates = {note["next"]: note["created_at"][:10] for note in snapshot["retros"] if note["next"]}
    for text, date in dates.items():
        yield "next", {"date": date, "text": redact.one_line(text, 160)}

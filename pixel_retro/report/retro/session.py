"""A session's retro: the window retro's keys, the session, and its moments in order; and the text drawn from them."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator

from lib import cli, redact
from lib.window import iso
from pixel_retro.followup.session import Part, Review
from pixel_retro.friction.model import Finding, Occurrence, shown
from pixel_retro.friction.said.turns import Turn
from pixel_retro.friction.vocabulary import Reason
from pixel_retro.report import Document, coverage
from pixel_retro.report.language import Sentences, count, tr
from pixel_retro.report.retro import document, text, titles
from pixel_retro.report.terminal import Terminal
from pixel_retro.setup import inventory
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.scan import Scan, Summary
from pixel_retro.transcripts.vocabulary import MarkKind

HUMAN_CHARS = 300
CORRECTION_CHARS = 4000  # more than anyone types: what follows was pasted
_LONG_WORK_SECONDS = 300
_CHOSEN: Sentences = {
    "named": "The session you named, in {repo}.",
    "environment": "The current session, as named by {variable}, in {repo}.",
    "newest": "No host names a running session, so this is the newest in this folder ({repo}).",
}
_LABELS: Sentences = {
    "human": "you",
    "friction": "problem",
    "subagent": "subagent",
    "compaction": "compaction",
    "approval": "approval",
    "api_error": "API error",
}
_MARKS: Sentences = {
    "subagent": "starts; {calls}",
    "compaction": "what came before left the agent's memory here",
    "approval": "a call waited {seconds} s for a person",
}


def describe(done: Review, report: Document) -> Document:
    """Return the window retro's document for this session, with the keys that only a session has."""
    scanned: Scan[Part] = done.analysis.scan
    scope, choice = scanned.scope, done.choice
    main, part = next((pair for pair in scanned.results if not pair[0].subagent), scanned.results[0])
    name = f"{choice.agent}:{main.file.short_id}"
    moments = _moments(done)
    for moment in (moment for moment in moments if moment["type"] == "human"):
        moment["said_earlier"] = _said_earlier(done.said_before.get(moment["ref"], []))
    last = max(summary.last or 0.0 for summary, _ in scanned.results)
    recount = document.command_line(scope, "recall.py", "events", "--session", name)
    items = {
        key: [{**item, "recount": recount} for item in report[key]] for key in ("findings", "also_seen", "dropped")
    }
    checkout = next(filter(None, map(repos.checkout_of, main.folders)), main.repo)
    setup = inventory.of(scope, checkout if repos.root_of(checkout) == main.repo else main.repo)
    whole = not main.subagent and not any(summary.warnings for summary in scanned.summaries)
    clean = whole and all(finding.reason for finding in done.analysis.findings)
    return {
        **report,
        **items,
        "window": {"since": iso(main.created), "until": iso(last)},
        "coverage": {choice.agent: report["coverage"][choice.agent]},
        "warnings": list(dict.fromkeys([*report["warnings"], *setup.warnings])),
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
        "instructions": instructions(setup),
        "verdict": tr("no setup change warranted") if clean else None,
        "skill_folder": os.path.realpath(cli.SKILL_FOLDER),
    }


def _said_earlier(turns: list[Turn]) -> Document | None:
    newest = {(turn.agent, turn.session): turn.ref for turn in turns}
    return {"occurrences": len(turns), "sessions": len(newest), "refs": [*newest.values()][::-1][:3]} if turns else None


def instructions(setup: inventory.Setup) -> Document:
    """List the instruction files and the skills that apply, for the agent to read."""

    def scope(one: inventory.Document) -> str:
        return "project" if one.in_repo else "plugin" if ":" in one.name else "user"

    def shown_text(written: str) -> str:
        return redact.one_line(redact.mask(written), 200)

    files = [
        {
            "path": one.path,
            "kind": one.kind,
            "scope": scope(one),
            "agents": one.loaded_by,
            "words": len(one.text.split()),
        }
        for one in (*setup.instructions, *setup.memories)
    ]
    skills = [one for one in setup.skills if one.kind == inventory.Kind.SKILL]
    return {
        "files": files,
        "skills": [{"name": shown_text(one.name), "scope": scope(one), "path": one.path} for one in skills],
    }


def _moments(done: Review) -> list[Document]:
    """Merge the files by time. Within a file, lines decide, since a host's clock can step back."""
    analysis = done.analysis
    seen = {item.finding.id: bool(document.earlier(item)["sessions"]) for item in done.items}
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
        events = _events(summary, part, met, seen, analysis.scan)
        for turn, time, facts in sorted(events, key=lambda event: event[0]):
            clock = max(clock, time)
            place = {"ref": summary.file.ref(turn), "time": iso(time), "subagent": summary.subagent}
            ordered.append((clock, number, {"type": facts["type"], **place, **facts}))
    return [moment for _, _, moment in sorted(ordered, key=lambda entry: entry[:2])]


def _events(
    summary: Summary, part: Part, met: list[tuple[Occurrence, Finding]], seen: dict[str, bool], scanned: Scan[Part]
) -> Iterator[tuple[int, float, Document]]:
    def short(said: str, limit: int = 200) -> str:
        return redact.one_line(redact.mask(said, scanned.secrets), limit)

    def about(finding: Finding | None) -> Document:
        return {"finding": finding.id, "seen_earlier": seen[finding.id]} if finding else {}

    if summary.subagent:
        yield (
            min([part.copied_until + 1, *(item.turn for item, _ in met)]),
            summary.created,
            {"type": "subagent", "calls": summary.calls},
        )
    spoken = {item.turn: finding for item, finding in met if item.said}
    for human, seconds in part.humans:
        limit = CORRECTION_CHARS if human.correction or human.turn in spoken else HUMAN_CHARS
        facts: Document = {"type": "human", "text": short(human.text, limit), "correction": human.correction}
        facts |= {"mid_turn": human.mid_turn, "agent_seconds": round(seconds), **about(spoken.get(human.turn))}
        yield human.turn, human.time, facts
    for mark in part.marks:
        facts = (
            {"seconds": int(mark.detail)} if mark.kind == MarkKind.APPROVAL else {"error": short(mark.detail) or None}
        )
        yield mark.turn, mark.time, {"type": mark.kind, **facts}
    for item, finding in met:
        if not item.said:
            facts = {
                "type": "friction",
                "signal": item.signal,
                "title": titles.title(Finding(finding.id, (item,), finding.kind)),
                "command": shown(item.command) or None,
                "error": short(item.error) or None,
                "recovery": item.recovery and shown(item.recovery.command),
            }
            yield item.turn, item.time, {**facts, **about(finding)}


def brief(report: Document, drawn: Callable[[Document], str] | None = None) -> Document:
    """Shorten a report until its text (`drawn`), or else its JSON, can be read at once. No correction is touched."""

    def is_correction(moment: Document) -> bool:
        return moment["type"] == "human" and bool(moment["correction"] or "finding" in moment)

    def shortened(chars: int, most: int) -> Document:
        """Keep the corrections, and the last `most` turns and problems; a problem only where it first came up."""
        firsts = {moment.get("finding"): moment for moment in reversed(moments) if moment["type"] == "friction"}
        turns = [moment for moment in moments if moment["type"] == "human" and not is_correction(moment)]
        spared = set(map(id, [*turns[::-1][:most], *[*firsts.values()][:most]]))
        kept = [
            moment
            if is_correction(moment) or "text" not in moment
            else {**moment, "text": redact.one_line(moment["text"], chars)}
            for moment in moments
            if is_correction(moment) or id(moment) in spared
        ]
        lists = {key: report[key][: max(most // 10, 1)] for key in ("findings", "also_seen")}
        left_out = {key: len(report[key]) - len(shown) for key, shown in {**lists, "moments": kept}.items()}
        rest = tr("run it again with --finding ID, or without --brief")
        told = {key: listed[: most // 2] for key, listed in report["instructions"].items()}
        return {**report, **lists, "instructions": told, "moments": kept, "cut": {"left_out": left_out, "rest": rest}}

    moments, short = report["moments"], report
    for chars, most in ((HUMAN_CHARS, 200), (150, 100), (150, 60), (100, 40), (100, 25), (100, 10), (100, 0)):
        if len(drawn(short) if drawn else json.dumps(short, indent=2)) < cli.MAX_OUTPUT_CHARS:
            break
        short = shortened(chars, most)
    return short


def draw(out: Terminal, report: Document, everything: bool = False) -> None:
    session = report["session"]
    read = report["coverage"][session["agent"]]
    if report.get("sample"):
        out.paragraph(tr("SAMPLE: made-up sessions that come with pixel-retro, not your own."), style="alert")
    out.heading(
        tr("pixel-retro · session {ref} · {window}", ref=session["ref"], window=coverage.window_text(report["window"]))
    )
    out.paragraph(tr(_CHOSEN[session["chosen"]], variable=session["variable"], repo=session["repo"]))
    if report["tool"]:
        out.paragraph(tr("only {tool}", tool=report["tool"]), style="alert")
    coverage.draw_coverage(out, report)
    counts = {"humans": read["human_turns"], "subagents": read["subagents"], "compactions": session["compactions"]}
    out.paragraph(
        tr(
            "Your messages: {humans}; subagents: {subagents}; compactions: {compactions}; earlier sessions "
            "compared: {earlier}.",
            **counts,
            earlier=session["earlier_sessions"],
        ),
        "  ",
    )
    if session["forked_from"]:
        out.paragraph(
            tr("Forked from {origin}; what came before is counted there.", origin=session["forked_from"]), "  "
        )
    elif session["copied_lines"]:
        out.paragraph(
            tr(
                "Its first {lines} lines are copied from an earlier session, and are counted there.",
                lines=session["copied_lines"],
            ),
            "  ",
        )
    if report["moments"]:
        out.heading(tr("What happened"))
        _draw_moments(out, report["moments"])
    if cut := report.get("cut"):
        left = count(cut["left_out"]["moments"], "moment/moments")
        out.paragraph(
            tr("Left out: {moments}, but no correction; {rest}.", moments=left, rest=cut["rest"]), "  ", "dim"
        )
    if report["findings"]:
        out.heading(tr("Worth a look"))
    for number, item in enumerate(report["findings"], 1):
        out.blank()
        text.draw_finding(out, number, item, everything)
    text.draw_also_seen(out, report, everything)
    text.draw_dropped(out, report, everything)
    out.heading(tr("To look closer"))
    text.draw_show_command(out, report, f"{session['ref']} #1")
    out.blank()
    ending = tr(
        "Give each moment one cause: missing, present but not met, tool gap, a skill's advice, or one-off. "
        "Nothing has been changed."
        if report["findings"]
        else "No problem counted in {calls}. Unless a moment above says otherwise: {verdict}."
        if report["verdict"]
        else "No problem counted in {calls}, but part of the session could not be read; see the warnings.",
        calls=count(read["calls"], "tool call/tool calls"),
        verdict=report["verdict"],
    )
    for sentence in ending.split(". "):
        out.paragraph(sentence.removesuffix(".") + ".", style="bold")


def _draw_moments(out: Terminal, moments: list[Document]) -> None:
    labels = [moment_label(moment) for moment in moments]
    ref_width, label_width = max(len(moment["ref"]) for moment in moments), max(map(len, labels))
    for moment, label in zip(moments, labels):
        lead = f"  {moment['ref']:<{ref_width}}  {label:<{label_width}}  "
        if 2 * len(lead) > out.width:  # too narrow for columns
            out.paragraph(f"{moment['ref']} · {label}", "  ", "dim")
            lead = "    "
        for index, line in enumerate(moment_lines(moment)):
            out.paragraph(line, " " * len(lead) if index else lead)


def moment_label(moment: Document) -> str:
    return tr("correction?") if moment.get("correction") else tr(_LABELS[moment["type"]])


def moment_lines(moment: Document) -> list[str]:
    again = f" {tr('(also in earlier sessions)')}" if moment.get("seen_earlier") else ""
    if moment["type"] == "human":
        seconds = moment["agent_seconds"]
        worked = (
            f" {tr('(the agent then worked for {minutes} min)', minutes=round(seconds / 60))}"
            if seconds >= _LONG_WORK_SECONDS
            else ""
        )
        if earlier := moment["said_earlier"]:
            sessions = count(earlier["sessions"], "session/sessions")
            again = " " + tr(
                "(you also said this earlier, in {sessions}: {refs})",
                sessions=sessions,
                refs=", ".join(earlier["refs"]),
            )
        return [f"“{moment['text']}”{again}{worked}"]
    if moment["type"] == "friction":
        calls = {"$": moment["command"], f"{tr('then')} $": moment["recovery"]}
        return [moment["title"] + again, *(f"{prompt} {command}" for prompt, command in calls.items() if command)]
    if moment["type"] == "api_error":
        return [moment["error"] or ""]
    calls_made = count(moment.get("calls", 0), "tool call/tool calls")
    return [tr(_MARKS[moment["type"]], calls=calls_made, seconds=moment.get("seconds"))]

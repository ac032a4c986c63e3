"""A session's retro, drawn for a terminal from its document."""

from __future__ import annotations

from pixel_retro.report import Document, coverage
from pixel_retro.report.language import count, tr
from pixel_retro.report.retro import sentences, text
from pixel_retro.report.retro.session.words import SESSION
from pixel_retro.report.terminal import Terminal

_LONG_WORK_SECONDS = 300


def draw(out: Terminal, report: Document, everything: bool = False) -> None:
    session = report["session"]
    read = report["coverage"][session["agent"]]
    if report.get("sample"):
        out.paragraph(tr("SAMPLE: made-up sessions that come with pixel-retro, not your own."), style="alert")
    out.heading(
        tr("pixel-retro · session {ref} · {window}", ref=session["ref"], window=coverage.window_text(report["window"]))
    )
    out.paragraph(tr(SESSION[session["chosen"]], variable=session["variable"], repo=session["repo"]))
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
    if report["findings"]:
        out.heading(tr("Worth fixing"))
    for number, item in enumerate(report["findings"], 1):
        out.blank()
        text.draw_finding(out, number, item, everything)
    text.draw_also_seen(out, report, everything)
    text.draw_dropped(out, report, everything)
    out.heading(tr("To look closer"))
    out.paragraph(
        tr(
            "To read the conversation around an example, replace REF with its label, such as {ref}:",
            ref=f"{session['ref']} #1",
        ),
        "  ",
    )
    out.command(sentences.show_command(report), "    ")
    ending = "judge" if report["findings"] else "clean" if report["verdict"] else "incomplete"
    out.blank()
    for sentence in tr(
        SESSION[ending], calls=count(read["calls"], "tool call/tool calls"), verdict=report["verdict"]
    ).split(". "):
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
    if moment["type"] == "friction":
        return tr("problem")
    return tr("correction?" if moment.get("correction") else SESSION[moment["type"]])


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
    return [tr(SESSION[f"{moment['type']}_text"], calls=calls_made, seconds=moment.get("seconds"))]

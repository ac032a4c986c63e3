"""A session's retro, drawn for a terminal from its document."""

from __future__ import annotations

from pixel_retro.report import Document, coverage
from pixel_retro.report.phrases import Report, count
from pixel_retro.report.retro import sentences, text
from pixel_retro.report.retro.session.words import Session
from pixel_retro.report.retro.words import Retro
from pixel_retro.report.terminal import Terminal

_LONG_WORK_SECONDS = 300


def draw(out: Terminal, report: Document, everything: bool = False) -> None:
    lang, session = report["lang"], report["session"]
    read = report["coverage"][session["agent"]]
    if report.get("sample"):
        out.paragraph(Report.sample(lang), style="alert")
    out.heading(Session.heading(lang, ref=session["ref"], window=coverage.window_text(report["window"], lang)))
    out.paragraph(Session[session["chosen"]](lang, variable=session["variable"], repo=session["repo"]))
    if report["tool"]:
        out.paragraph(Report.only_tool(lang, tool=report["tool"]), style="alert")
    coverage.draw_coverage(out, report)
    counts = {"humans": read["human_turns"], "subagents": read["subagents"], "compactions": session["compactions"]}
    out.paragraph(Session.read(lang, **counts, earlier=session["earlier_sessions"]), "  ")
    if session["forked_from"]:
        out.paragraph(Session.fork(lang, origin=session["forked_from"]), "  ")
    elif session["copied_lines"]:
        out.paragraph(Session.copied(lang, lines=session["copied_lines"]), "  ")
    if report["moments"]:
        out.heading(Session.moments(lang))
        _draw_moments(out, report["moments"], lang)
    if report["findings"]:
        out.heading(Retro.findings(lang))
    for number, item in enumerate(report["findings"], 1):
        out.blank()
        text.draw_finding(out, number, item, lang, everything)
    text.draw_also_seen(out, report, everything)
    text.draw_dropped(out, report, everything)
    out.heading(Retro.look_closer(lang))
    out.paragraph(Retro.open_ref(lang, ref=f"{session['ref']} #1"), "  ")
    out.command(sentences.show_command(report), "    ")
    ending = "judge" if report["findings"] else "clean" if report["verdict"] else "incomplete"
    out.blank()
    for sentence in Session[ending](lang, calls=count(lang, read["calls"], "call"), verdict=report["verdict"]).split(
        ". "
    ):
        out.paragraph(sentence.removesuffix(".") + ".", style="bold")


def _draw_moments(out: Terminal, moments: list[Document], lang: str) -> None:
    labels = [moment_label(moment, lang) for moment in moments]
    ref_width, label_width = max(len(moment["ref"]) for moment in moments), max(map(len, labels))
    for moment, label in zip(moments, labels):
        lead = f"  {moment['ref']:<{ref_width}}  {label:<{label_width}}  "
        if 2 * len(lead) > out.width:  # too narrow for columns
            out.paragraph(f"{moment['ref']} · {label}", "  ", "dim")
            lead = "    "
        for index, line in enumerate(moment_lines(moment, lang)):
            out.paragraph(line, " " * len(lead) if index else lead)


def moment_label(moment: Document, lang: str) -> str:
    if moment["type"] == "friction":
        return Session.problem(lang)
    return (Session.correction if moment.get("correction") else Session[moment["type"]])(lang)


def moment_lines(moment: Document, lang: str) -> list[str]:
    again = f" {Session.again(lang)}" if moment.get("seen_earlier") else ""
    if moment["type"] == "human":
        seconds = moment["agent_seconds"]
        worked = f" {Session.worked(lang, minutes=round(seconds / 60))}" if seconds >= _LONG_WORK_SECONDS else ""
        if earlier := moment["said_earlier"]:
            sessions = count(lang, earlier["sessions"], "session")
            again = " " + Session.said_earlier(lang, sessions=sessions, refs=", ".join(earlier["refs"]))
        return [f"“{moment['text']}”{again}{worked}"]
    if moment["type"] == "friction":
        calls = {"$": moment["command"], f"{Session.then(lang)} $": moment["recovery"]}
        return [moment["title"] + again, *(f"{prompt} {command}" for prompt, command in calls.items() if command)]
    if moment["type"] == "api_error":
        return [moment["error"] or ""]
    calls_made = count(lang, moment.get("calls", 0), "call")
    return [Session[f"{moment['type']}_text"](lang, calls=calls_made, seconds=moment.get("seconds"))]

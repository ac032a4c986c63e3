"""A session's retro, drawn for a terminal from its document."""

from __future__ import annotations

from functools import partial

from pixel_retro.report import Document, coverage
from pixel_retro.report.phrases import count, pick, say
from pixel_retro.report.terminal import Terminal
from pixel_retro.retrospective import text
from pixel_retro.retrospective.session.words import SESSION

_LONG_WORK_SECONDS = 300


def draw(out: Terminal, report: Document, everything: bool = False) -> None:
    lang, session = report["lang"], report["session"]
    phrase = partial(pick, lang, SESSION)
    read = report["coverage"][session["agent"]]
    if report.get("sample"):
        out.paragraph(say(lang, "sample"), style="alert")
    out.heading(phrase("heading", ref=session["ref"], window=coverage.window_text(report["window"], lang)))
    out.paragraph(phrase(session["chosen"], variable=session["variable"], repo=session["repo"]))
    if report["tool"]:
        out.paragraph(say(lang, "only_tool", tool=report["tool"]), style="alert")
    coverage.draw_coverage(out, report)
    counts = {"humans": read["human_turns"], "subagents": read["subagents"], "compactions": session["compactions"]}
    out.paragraph(phrase("read", **counts, earlier=session["earlier_sessions"]), "  ")
    if session["forked_from"]:
        out.paragraph(phrase("fork", origin=session["forked_from"]), "  ")
    elif session["copied_lines"]:
        out.paragraph(phrase("copied", lines=session["copied_lines"]), "  ")
    if report["moments"]:
        out.heading(phrase("moments"))
        _draw_moments(out, report["moments"], lang)
    if report["findings"]:
        out.heading(say(lang, "findings"))
    for number, item in enumerate(report["findings"], 1):
        out.blank()
        text.draw_finding(out, number, item, lang, everything)
    if report["also_seen"]:
        out.heading(say(lang, "also_seen"))
    for item in report["also_seen"]:
        out.paragraph(f"{item['title']} · {item['occurrences']}× · {' '.join(item['remarks'])}", f"  [{item['id']}] ")
    if left := report["omitted"]["also_seen"]:
        out.paragraph(say(lang, "omitted", count=left), "  ", "dim")
    if report["dropped"]:
        out.heading(say(lang, "dropped"))
    for reason, occurrences in report["dropped_by_reason"].items():
        refs = [ref for item in report["dropped"] if everything and item["reason"] == reason for ref in item["refs"]]
        out.paragraph(" · ".join([reason, *refs]), f"  {occurrences:>4}× ")
    out.blank()
    out.paragraph(say(lang, "open_ref"))
    out.command(text.show_command(report), "  ")
    ending = "judge" if report["findings"] else "clean" if report["verdict"] else "incomplete"
    out.blank()
    for sentence in phrase(ending, calls=count(lang, read["calls"], "call"), verdict=report["verdict"]).split(". "):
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
        return str(moment["signal"])
    return pick(lang, SESSION, "correction" if moment.get("correction") else moment["type"])


def moment_lines(moment: Document, lang: str) -> list[str]:
    phrase = partial(pick, lang, SESSION)
    again = f" {phrase('again')}" if moment.get("seen_earlier") else ""
    if moment["type"] == "human":
        seconds = moment["agent_seconds"]
        worked = f" {phrase('worked', minutes=round(seconds / 60))}" if seconds >= _LONG_WORK_SECONDS else ""
        return [f"“{moment['text']}”{again}{worked}"]
    if moment["type"] == "friction":
        calls = {"$": moment["command"], f"{phrase('then')} $": moment["recovery"]}
        return [moment["title"] + again, *(f"{prompt} {command}" for prompt, command in calls.items() if command)]
    if moment["type"] == "api_error":
        return [moment["error"] or ""]
    calls_made = count(lang, moment.get("calls", 0), "call")
    return [phrase(f"{moment['type']}_text", calls=calls_made, seconds=moment.get("seconds"))]

"""The retro, drawn for a terminal from its document."""

from __future__ import annotations

from lib import redact
from pixel_retro.report import AnyReport
from pixel_retro.report.coverage import draw_coverage
from pixel_retro.report.phrases import Report
from pixel_retro.report.retro import sentences
from pixel_retro.report.retro.words import Retro
from pixel_retro.report.terminal import Terminal

MAX_ALSO_SEEN = 8
_LABELS = (Retro.proposal, Retro.recovery, Retro.example)


def draw(out: Terminal, report: AnyReport, everything: bool = False) -> None:
    lang = report["lang"]
    out.paragraph(sentences.summary(report), style="bold")
    out.paragraph(Report.heading(lang, window=sentences.scope_text(report)), style="dim")
    for note in report["notes"]:
        out.paragraph(note, style="alert")
    if report.get("sample"):
        out.paragraph(Report.sample(lang), style="alert")
    if report["findings"]:
        out.paragraph(Retro.legend(lang), style="dim")
    for number, item in enumerate(report["findings"], 1):
        out.blank()
        draw_finding(out, number, item, lang, everything)
    _draw_list(out, Retro.experiments_due(lang), [due["line"] for due in report.get("experiments", ())])
    _draw_list(out, Retro.successes(lang), [_line(item, lang) for item in report["successes"]])
    _draw_list(out, Retro.time(lang), sentences.time_lines(report["time"], lang, everything))
    draw_also_seen(out, report, everything)
    draw_dropped(out, report, everything)
    draw_coverage(out, report)
    if listed := report["findings"] + report["also_seen"] + (report["dropped"] if everything else []):
        out.heading(Retro.look_closer(lang))
        out.paragraph(Retro.priced(lang), "  ")
        out.paragraph(Retro.open_ref(lang, ref=listed[0]["ledger_item"]["ref"]), "  ")
        out.command(sentences.show_command(report), "    ")
        out.paragraph(Retro.recount_others(lang), "  ")
        out.command(report["commands"]["recount"], "    ")
    if report["findings"]:
        out.heading(Retro.question(lang))


def draw_finding(out: Terminal, number: int, item: AnyReport, lang: str, everything: bool = False) -> None:
    indent = " " * len(f"{number}. ")
    width = max(len(label(lang)) for label in _LABELS) + 2

    def field(label: str, *lines: str | None) -> None:
        for index, line in enumerate(filter(None, lines)):
            out.paragraph(line, indent + ("" if index else f"{label} ").ljust(width))

    out.paragraph(f"{item['title']} [id {item['id']}]", f"{number}. ", "bold")
    out.paragraph(sentences.facts_text(item, lang), indent, "dim")
    if item["regression"]:
        out.paragraph(Retro.regression(lang), indent, "alert")
    field(Retro.proposal(lang), item["proposal"])
    field(Retro.recovery(lang), item["recovery"] and item["recovery"]["how"])
    field(Retro.route(lang), item["route"])
    for excerpt in filter(sentences.is_quoted, item["evidence"]):
        field(Retro.example(lang), excerpt["ref"], *sentences.excerpt_lines(excerpt, lang))
    if unquoted := [excerpt["ref"] for excerpt in item["evidence"] if not sentences.is_quoted(excerpt)]:
        name = item["repo_names"][0] if item["repos"] == len(item["repo_names"]) == 1 else "NAME"
        field(Retro.example(lang), f"{', '.join(unquoted)} {Retro.unquoted(lang, name=name)}")
    field(Retro.note(lang), *item["remarks"])
    if everything:
        field(Retro.places(lang), ", ".join(item["refs"]), ", ".join(item["invocation_ids"]))


def _draw_list(out: Terminal, heading: str, lines: list[str]) -> None:
    if lines:
        out.heading(heading)
    for line in lines:
        out.paragraph(line, "  - ")


def _line(item: AnyReport, lang: str) -> str:
    return f"{redact.one_line(item['title'], 90)} [id {item['id']}] · {sentences.how_often(item, lang)}"


def draw_also_seen(out: Terminal, report: AnyReport, everything: bool) -> None:
    lang, items = report["lang"], report["also_seen"]
    # Whoever gave a theme must learn what became of it.
    room = len(items) if everything else MAX_ALSO_SEEN
    first = {item["id"] for item in sorted(items, key=lambda item: item["occurrences"] == 1)[:room]}
    listed = [item for item in items if item["id"] in first or "theme" in item]
    if listed:
        out.heading(Retro.also_seen(lang))
    for why, group in sentences.by_reason(listed, lang).items():
        out.paragraph(why, "  ", "dim")
        for item in group:
            out.paragraph(_line(item, lang), "  - ")
    if left := len(items) - len(listed) + report["omitted"]["also_seen"]:
        out.paragraph(Retro.omitted(lang, count=left), "  ", "dim")


def draw_dropped(out: Terminal, report: AnyReport, everything: bool) -> None:
    lang = report["lang"]
    if not report["dropped"]:
        return
    out.heading(Retro.dropped(lang))
    for reason, occurrences in report["dropped_by_reason"].items():
        out.paragraph(reason, f"  {occurrences:>4}× ")
        for item in report["dropped"] if everything else ():
            if item["reason"] == reason:
                out.paragraph(f"{_line(item, lang)} · {item['ledger_item']['ref']}", "        - ")
    if not everything:
        out.paragraph(Retro.list_dropped(lang), "  ", "dim")

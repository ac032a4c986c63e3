"""The retro, drawn for a terminal from its document."""

from __future__ import annotations

from collections.abc import Iterable

from lib import redact
from pixel_retro.friction.vocabulary import Signal
from pixel_retro.report import AnyReport
from pixel_retro.report.coverage import draw_coverage
from pixel_retro.report.language import count, tr
from pixel_retro.report.retro import sentences
from pixel_retro.report.terminal import Terminal

MAX_ALSO_SEEN = 8
_BRIEF_WAITS = 2


def draw(out: Terminal, report: AnyReport, everything: bool = False, brief: bool = False) -> None:
    """`brief` is for an agent, which goes on to the evidence: it gets one example of each finding, and no help."""
    _draw_opening(out, report)
    has_themes = report["successes"] or any(item["signal"] == Signal.THEME for item in report["also_seen"])
    if sentences.is_returning(report) and not (report["findings"] or has_themes or everything):
        _draw_quiet(out, report)
        return
    if report["findings"]:
        out.paragraph(
            tr("Examples are labelled agent:session #line. [message], [secret] and the like stand for hidden text."),
            style="dim",
        )
    for number, item in enumerate(report["findings"], 1):
        out.blank()
        draw_finding(out, number, {**item, "evidence": item["evidence"][:1]} if brief else item, everything)
    waits = sentences.time_lines(report["time"], everything)
    _draw_list(out, tr("Your rules"), sentences.other_checks(report))
    _draw_list(out, tr("What went well"), list(map(_line, report["successes"])))
    _draw_list(out, tr("Time spent waiting"), waits[:_BRIEF_WAITS] if brief else waits)
    draw_also_seen(out, report, everything)
    if not brief:
        draw_dropped(out, report, everything)
    draw_coverage(out, report)
    if report["findings"] and brief:
        out.heading(tr("Next, read the evidence, and write each fix from it:"))
        out.command(report["commands"]["evidence"])
    elif report["findings"] or report["also_seen"]:
        _draw_how_to_go_on(out, report)


def _draw_opening(out: Terminal, report: AnyReport) -> None:
    for fix in report["fixes"]:
        out.paragraph(sentences.fix_line(fix), "- ", "" if fix["state"] == "in_place" else "alert")
    for line in sentences.how_to_count(report):
        out.paragraph(line, "  ", "dim")
    for line in sentences.experiment_lines(report):
        out.paragraph(tr("Experiment to judge now: {line}", line=line), "- ")
    if report["findings"] and out.lines:
        out.blank()
    out.paragraph(sentences.summary(report), style="bold")
    out.paragraph(tr("pixel-retro · {window}", window=sentences.scope_text(report)), style="dim")
    for note in (*report["notes"], *sentences.rule_alerts(report)):
        out.paragraph(note, style="alert")
    if report.get("sample"):
        out.paragraph(tr("SAMPLE: made-up sessions that come with pixel-retro, not your own."), style="alert")


def _draw_quiet(out: Terminal, report: AnyReport) -> None:
    minor = count(len(report["also_seen"]) + report["omitted"]["also_seen"], "minor finding/minor findings")
    out.paragraph(tr("Add --all for what was read, the waits and {minor}.", minor=minor), style="dim")


def _draw_how_to_go_on(out: Terminal, report: AnyReport) -> None:
    out.heading(tr("To look closer"))
    out.paragraph(tr("What happened each time, what worked, and what your instructions say of it already:"), "  ")
    out.command(report["commands"]["evidence"], "    ")
    if ref := next((ref for item in report["findings"] + report["also_seen"] for ref in item["refs"]), None):
        draw_show_command(out, report, ref)
    if not report["findings"]:
        return
    out.heading(tr("To fix them"))
    if drafted := [item["id"] for item in report["findings"] if item["fix_size"]]:
        how = tr("A fix given above is mechanical: `verify.py proposal --draft {id}` shows its diff.", id=drafted[0])
        out.paragraph(how, "  ")
    out.paragraph(
        tr(
            "Where no fix is given, it takes judgement: ask your agent for a retro (/pixel-retro, or $pixel-retro in "
            "Codex). It reads the evidence and writes each fix for you to pick. Nothing has been changed."
        ),
        "  ",
    )


def draw_show_command(out: Terminal, report: AnyReport, ref: str) -> None:
    out.paragraph(
        tr("To read the conversation around an example, replace REF with its label, such as {ref}:", ref=ref), "  "
    )
    out.command(sentences.show_command(report), "    ")


def draw_finding(out: Terminal, number: int, item: AnyReport, everything: bool = False) -> None:
    indent = " " * len(f"{number}. ")
    out.paragraph(f"{item['title']} [id {item['id']}]", f"{number}. ", "bold")
    out.paragraph(sentences.facts_text(item), indent, "dim")
    if item["regression"]:
        out.paragraph(sentences.came_back(item), indent, "alert")
    quoted = filter(sentences.is_quoted, item["evidence"])
    fields = sentences.story(item) + [(tr("Example"), [one["ref"], *sentences.excerpt_lines(one)]) for one in quoted]
    if unquoted := [excerpt["ref"] for excerpt in item["evidence"] if not sentences.is_quoted(excerpt)]:
        name = item["repo_names"][0] if item["repos"] == len(item["repo_names"]) == 1 else "NAME"
        how = tr("(not quoted outside that repository; add `--repo {name}` to see the words)", name=name)
        fields.append((tr("Example"), [f"{', '.join(unquoted)} {how}"]))
    if everything:
        fields.append((tr("Where"), [", ".join(item["refs"]), ", ".join(item["invocation_ids"])]))
    width = max(len(tr("Workaround")), *(len(label) for label, _ in fields), 0) + 2
    for label, lines in fields:
        for index, line in enumerate(filter(None, lines)):
            out.paragraph(line, indent + ("" if index else label).ljust(width))


def _draw_list(out: Terminal, heading: str, lines: Iterable[str]) -> None:
    for index, line in enumerate(lines):
        if not index:
            out.heading(heading)
        out.paragraph(line, "  - ")


def _line(item: AnyReport) -> str:
    return f"{redact.one_line(item['title'], 90)} [id {item['id']}] · {sentences.how_often(item)}"


def draw_also_seen(out: Terminal, report: AnyReport, everything: bool) -> None:
    items = report["also_seen"]
    first = {item["id"] for item in sorted(items, key=sentences.is_single)[: None if everything else MAX_ALSO_SEEN]}
    # Whoever gave a theme or a rule must learn what became of it.
    listed = [item for item in items if item["id"] in first or item["signal"] in (Signal.THEME, Signal.BROKEN_RULE)]
    if listed:
        out.heading(tr("Also seen"))
    for why, group in sentences.by_reason(listed).items():
        out.paragraph(why, "  ", "dim")
        for item in group:
            out.paragraph(_line(item), "  - ")
    if left := len(items) - len(listed) + report["omitted"]["also_seen"]:
        out.paragraph(tr("and {count} more; run the retro with --all to list them", count=left), "  ", "dim")


def draw_dropped(out: Terminal, report: AnyReport, everything: bool) -> None:
    if not report["dropped_by_reason"]:
        return
    out.heading(tr("Not counted as problems"))
    for reason, occurrences in report["dropped_by_reason"].items():
        out.paragraph(reason, f"  {occurrences:>4}× ")
        for item in report["dropped"] if everything else ():
            if item["reason"] == reason:
                out.paragraph(f"{_line(item)} · {item['ledger_item']['ref']}", "        - ")
    if not everything:
        out.paragraph(tr("Run the retro with --all to list them one by one."), "  ", "dim")

"""The retro, drawn for a terminal from its document."""

from __future__ import annotations

from lib import redact
from pixel_retro.report import AnyReport
from pixel_retro.report.coverage import draw_coverage
from pixel_retro.report.language import tr
from pixel_retro.report.retro import sentences
from pixel_retro.report.terminal import Terminal

MAX_ALSO_SEEN = 8
_LABELS = ("Fix", "Workaround", "Example")


def draw(out: Terminal, report: AnyReport, everything: bool = False) -> None:
    out.paragraph(sentences.summary(report), style="bold")
    out.paragraph(tr("pixel-retro · {window}", window=sentences.scope_text(report)), style="dim")
    for note in report["notes"]:
        out.paragraph(note, style="alert")
    if report.get("sample"):
        out.paragraph(tr("SAMPLE: made-up sessions that come with pixel-retro, not your own."), style="alert")
    if report["findings"]:
        out.paragraph(
            tr("Examples are labelled agent:session #line. [message], [secret] and the like stand for hidden text."),
            style="dim",
        )
    for number, item in enumerate(report["findings"], 1):
        out.blank()
        draw_finding(out, number, item, everything)
    _draw_list(out, tr("Earlier fixes to judge now"), [due["line"] for due in report.get("experiments", ())])
    _draw_list(out, tr("What went well"), [_line(item) for item in report["successes"]])
    _draw_list(out, tr("Time spent waiting"), sentences.time_lines(report["time"], everything))
    draw_also_seen(out, report, everything)
    draw_dropped(out, report, everything)
    draw_coverage(out, report)
    if listed := report["findings"] + report["also_seen"] + (report["dropped"] if everything else []):
        out.heading(tr("To look closer"))
        out.paragraph(
            tr(
                "Costs cover the agent's failed tries, or its wait for your reminder and its reply. The work "
                "itself and cached tokens are left out, and the total counts a shared message once."
            ),
            "  ",
        )
        out.paragraph(
            tr(
                "To read the conversation around an example, replace REF with its label, such as {ref}:",
                ref=listed[0]["ledger_item"]["ref"],
            ),
            "  ",
        )
        out.command(sentences.show_command(report), "    ")
        out.paragraph(tr("To list every time that a problem came up, replace ID with its id:"), "  ")
        out.command(report["commands"]["recount"], "    ")
    if report["findings"]:
        out.heading(
            tr(
                "Which of these do you want fixed? Tell your agent, or preview a fix with `verify.py proposal "
                "--draft ID`. Nothing has been changed."
            )
        )


def draw_finding(out: Terminal, number: int, item: AnyReport, everything: bool = False) -> None:
    indent = " " * len(f"{number}. ")
    width = max(len(tr(label)) for label in _LABELS) + 2

    def field(label: str, *lines: str | None) -> None:
        for index, line in enumerate(filter(None, lines)):
            out.paragraph(line, indent + ("" if index else f"{label} ").ljust(width))

    out.paragraph(f"{item['title']} [id {item['id']}]", f"{number}. ", "bold")
    out.paragraph(sentences.facts_text(item), indent, "dim")
    if item["regression"]:
        out.paragraph(tr("It came back after you marked it fixed."), indent, "alert")
    field(tr("Fix"), item["proposal"])
    field(tr("Workaround"), item["recovery"] and item["recovery"]["how"])
    field(tr("Why slow"), item["route"])
    for excerpt in filter(sentences.is_quoted, item["evidence"]):
        field(tr("Example"), excerpt["ref"], *sentences.excerpt_lines(excerpt))
    if unquoted := [excerpt["ref"] for excerpt in item["evidence"] if not sentences.is_quoted(excerpt)]:
        name = item["repo_names"][0] if item["repos"] == len(item["repo_names"]) == 1 else "NAME"
        field(
            tr("Example"),
            f"{', '.join(unquoted)} {tr('(not quoted outside that repository; add `--repo {name}` to see the words)', name=name)}",  # noqa: E501
        )
    field(tr("Note"), *item["remarks"])
    if everything:
        field(tr("Where"), ", ".join(item["refs"]), ", ".join(item["invocation_ids"]))


def _draw_list(out: Terminal, heading: str, lines: list[str]) -> None:
    if lines:
        out.heading(heading)
    for line in lines:
        out.paragraph(line, "  - ")


def _line(item: AnyReport) -> str:
    return f"{redact.one_line(item['title'], 90)} [id {item['id']}] · {sentences.how_often(item)}"


def draw_also_seen(out: Terminal, report: AnyReport, everything: bool) -> None:
    items = report["also_seen"]
    # Whoever gave a theme must learn what became of it.
    room = len(items) if everything else MAX_ALSO_SEEN
    first = {item["id"] for item in sorted(items, key=lambda item: item["occurrences"] == 1)[:room]}
    listed = [item for item in items if item["id"] in first or "theme" in item]
    if listed:
        out.heading(tr("Also seen"))
    for why, group in sentences.by_reason(listed).items():
        out.paragraph(why, "  ", "dim")
        for item in group:
            out.paragraph(_line(item), "  - ")
    if left := len(items) - len(listed) + report["omitted"]["also_seen"]:
        out.paragraph(tr("and {count} more; run the retro with --all to list them", count=left), "  ", "dim")


def draw_dropped(out: Terminal, report: AnyReport, everything: bool) -> None:
    if not report["dropped"]:
        return
    out.heading(tr("Not counted as problems"))
    for reason, occurrences in report["dropped_by_reason"].items():
        out.paragraph(reason, f"  {occurrences:>4}× ")
        for item in report["dropped"] if everything else ():
            if item["reason"] == reason:
                out.paragraph(f"{_line(item)} · {item['ledger_item']['ref']}", "        - ")
    if not everything:
        out.paragraph(tr("Run the retro with --all to list them one by one."), "  ", "dim")

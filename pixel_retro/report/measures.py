"""What lead time and adherence share: the top of the document, before and after, the limits and the printing."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

from lib import cli
from lib.window import iso, local_time, parse_iso
from pixel_retro.report import Document, charts, html, language, page_parts
from pixel_retro.report.coverage import coverage, draw_coverage, warnings, window_text
from pixel_retro.report.html import Content, Markup, section, tag
from pixel_retro.report.language import Sentences, count, tr
from pixel_retro.report.terminal import Terminal
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.scan import Scan
from pixel_retro.workflow.compare import MIN_SESSIONS, Compared, Quantity, Side, Verdict
from pixel_retro.workflow.habits import keeps_calls

_BRIEF_PULLS = 12
_BRIEF_COMMANDS = 15
_BRIEF_AGENTS = 2
_VERDICTS: Sentences = {
    Verdict.TOO_FEW_TO_TELL: "too few to tell",
    Verdict.NO_CLEAR_CHANGE: "no clear change",
    Verdict.HIGHER: "higher",
    Verdict.LOWER: "lower",
}


def opening(scanned: Scan[Any], limits: list[str], date: float | None) -> Document:
    """Return what every measure's document starts with: what was read, and the limits of its numbers."""
    scope = scanned.scope
    said = warnings(scanned)
    if date is not None:
        caveat = tr(
            "Before and after shows a change, not its cause. It needs 5 sessions on each side, and about 1 measure "
            "in 20 moves by chance."
        )
        limits = [*limits, caveat]
    if date is not None and not scope.window.holds(date):
        said.append(
            tr("the date of --compare is outside the window, so one side is empty; widen the window, or leave it out")
        )
    for agent in sorted({summary.file.agent for summary, _ in scanned.results}):
        if not keeps_calls(agent):
            said.append(
                tr("{agent} is not counted: its transcripts keep no results of tool calls", agent=HOSTS[agent].title)
            )
    return {
        "since": iso(scope.window.since),
        "window": {"since": iso(scope.window.since), "until": iso(scope.window.until)},
        "lang": language.chosen(),
        "coverage": coverage(scanned),
        "warnings": said,
        "limits": limits,
        "empty": None,  # why there is nothing to show, and what to try
        "compare": None if date is None else {"date": iso(date), "min_sessions": MIN_SESSIONS, "groups": {}},
    }


def nothing(said: str, scanned: Scan[Any]) -> str:
    """Say that nothing was found, and suggest `all` only if transcripts lie outside the window."""
    holds = scanned.scope.window.holds
    edges = [edge for summary in scanned.summaries for edge in (summary.first, summary.last) if edge is not None]
    outside = len(scanned.summaries) < len(scanned.files) or not all(map(holds, edges))
    return f"{said} {tr('Some transcripts lie outside this window: `all` reads them too.')}" if outside else said


def show(report: Document, draw: Callable[[Terminal, Document], None], args: argparse.Namespace) -> None:
    if args.json:
        cli.print_json(_brief(report) if args.brief else report)
        return
    out = Terminal.for_stdout()
    draw(out, report)
    cli.warn(report["warnings"])
    print(cli.bounded_text(out.text(), cli.WITHOUT_BRIEF) if args.brief else out.text())


def _brief(report: Mapping[str, Any]) -> dict[str, Any]:
    """Keep the latest pull requests, the longest commands and the first agents compared, and count the others."""
    short, left_out = dict(report), Counter[str]()

    def first(most: int, path: str, table: Mapping[str, Any]) -> dict[str, Any]:
        left_out[path] = len(table) - most
        return dict(islice(table.items(), most))

    if "units" in report:
        short["units"], left_out["units"] = report["units"][-_BRIEF_PULLS:], len(report["units"]) - _BRIEF_PULLS
        short.update({key: first(_BRIEF_COMMANDS, key, report[key]) for key in ("blocking_s", "unclear_by_command_s")})
    if compared := report["compare"]:
        short["compare"] = {**compared, "groups": first(_BRIEF_AGENTS, "compare.groups", compared["groups"])}
    if +left_out:
        short["cut"] = {"left_out": dict(+left_out), "rest": cli.WITHOUT_BRIEF}
    result = cli.bounded(short, cli.WITHOUT_BRIEF, keep=("units", "limits"))
    if result.get("cut") != short.get("cut"):
        result["cut"]["left_out"] = dict(+left_out + Counter(result["cut"]["left_out"]))
    return result


def duration(seconds: float | None) -> str:
    """Write a length of time in its two largest units.

    >>> [duration(seconds) for seconds in (0, 2.54, 59.7, 754, 7260, 200_000, None)]
    ['0s', '2.5s', '1m00s', '12m34s', '2h01m', '55h33m', '-']
    """
    if seconds is None:
        return "-"
    whole = round(seconds)
    if whole < 60:
        return f"{round(seconds, 1):g}s" if seconds < 10 else f"{whole}s"
    return f"{whole // 60}m{whole % 60:02}s" if whole < 3600 else f"{whole // 3600}h{whole % 3600 // 60:02}m"


def amount(value: float | None, unit: Quantity) -> str:
    if value is None or unit == Quantity.SECONDS:
        return duration(value)
    return f"{value:.0%}" if unit == Quantity.SHARE else f"{round(value, 1):.10g}"


def draw_top(out: Terminal, report: Document, title: str, where: str) -> None:
    out.heading(" · ".join([title, window_text(report["window"]), where]))
    draw_coverage(out, report)


def draw_end(out: Terminal, report: Document, names: Mapping[str, str], left_out: str) -> None:
    """Draw the comparison, whose measures have these `names`, then what was left out, and the limits."""
    if report["empty"]:
        out.blank()
        out.paragraph(report["empty"])
    for heading, group in _comparisons(report):
        out.heading(heading)
        rows = [["", tr("before (sessions)"), tr("after (sessions)"), tr("change, 95% interval")]]
        for key, compared in group.items():
            sides = (compared["before"], compared["after"])
            cells = [f"{amount(side['value'], compared['unit'])} ({side['sessions']})" for side in sides]
            rows.append([names[key], *cells, _change(compared)])
        out.table(rows, right=(1, 2))
    if left_out:
        out.blank()
        out.paragraph(left_out)
    if not report["empty"]:
        out.heading(tr("Limits"))
        for limit in report["limits"]:
            out.paragraph(limit, "  - ")


def write_page(
    path: str, report: Document, title: str, where: str, body: Content, names: Mapping[str, str], left_out: str
) -> None:
    comparisons = [
        section(heading, tag("div.card.rows", (_compared(names[key], one) for key, one in group.items())))
        for heading, group in _comparisons(report)
    ]
    limits = section(tr("Limits"), html.bullets(filter(None, [left_out, *report["limits"]])))
    body = tag("p.card", report["empty"]) if report["empty"] else body
    subtitle = f"{window_text(report['window'])} · {where}"
    html.write(path, title, subtitle, page_parts.coverage(report), body, comparisons, limits)


def _comparisons(report: Document) -> Iterator[tuple[str, dict[str, Compared]]]:
    if (comparison := report["compare"]) and not report["empty"]:
        date = local_time(parse_iso(comparison["date"]))
        for agent, group in comparison["groups"].items():
            name = tr("Pull requests") if agent == "all" else agent
            yield tr("{agent}: before and after {date}", agent=name, date=date), group


def _change(compared: Compared) -> str:
    verdict = tr(_VERDICTS[compared["verdict"]])
    if compared["interval"] is None:
        return verdict
    low, high = ("+-"[edge < 0] + amount(abs(edge), compared["unit"]) for edge in compared["interval"])
    return tr("{verdict}: {low} to {high}", verdict=verdict, low=low, high=high).replace("%", " pt")


def _compared(name: str, compared: Compared) -> Markup:
    def bar(side: Side, is_after: bool) -> tuple[float, str]:
        said = {
            "value": amount(side["value"], compared["unit"]),
            "sessions": count(side["sessions"], "session/sessions"),
        }
        return side["value"] or 0, tr(
            "after: {value}, {sessions}" if is_after else "before: {value}, {sessions}", **said
        )

    before, after = bar(compared["before"], False), bar(compared["after"], True)
    change = _change(compared)
    whole = 1 if compared["unit"] == Quantity.SHARE else max(before[0], after[0])
    chart = None
    if edges := compared["interval"]:
        chart = charts.interval(edges[0], compared["difference"] or 0, edges[1], max(whole, *map(abs, edges)), change)
    verdict = tag("div", tag("p.soft", f"{tr('change, 95% interval')} · {change}" if chart else change), chart)
    return tag("div.row", tag("strong", name), tag("div.pair", charts.before_after(before, after, whole), verdict))

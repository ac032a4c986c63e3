"""Lead time and adherence, drawn for a terminal from their documents."""

from __future__ import annotations

from lib.window import local_time, parse_iso
from pixel_retro.report.coverage import draw_coverage, window_text
from pixel_retro.report.terminal import Terminal
from pixel_retro.workflow.options import Document
from pixel_retro.workflow.timeline import OWNERS
from pixel_retro.workflow.words import Measures

MAX_COMMANDS = 8
UNKNOWN = "-"
# Adherence's questions, each with the measures that answer it.
Questions = {
    "reach": "pixel_calls native_searches pixel_share sessions_with_search sessions_with_pixel first_search_pixel",
    "trust": "pixel_then_native",
    "narrow": "reads unbounded_reads wide_reads reads_after_pixel unbounded_after_pixel wide_after_pixel "
    "median_read_width_after_pixel",
    "callers": "edit_sessions impact_before_edit",
}


def duration(seconds: float | None) -> str:
    """Write a length of time in its two largest units.

    >>> [duration(seconds) for seconds in (0, 2.54, 59.7, 754, 7260, 200_000, None)]
    ['0s', '2.5s', '1m00s', '12m34s', '2h01m', '55h33m', '-']
    """
    if seconds is None:
        return UNKNOWN
    whole = round(seconds)
    if whole < 60:
        return f"{round(seconds, 1):g}s" if seconds < 10 else f"{whole}s"
    return f"{whole // 60}m{whole % 60:02}s" if whole < 3600 else f"{whole // 3600}h{whole % 3600 // 60:02}m"


def amount(value: float | None, unit: str) -> str:
    """Write a value whose unit is seconds, share or count."""
    if value is None or unit == "seconds":
        return duration(value)
    return f"{value:.0%}" if unit == "share" else f"{round(value, 1):.10g}"


def lead_time_scope(report: Document) -> str:
    return (Measures.only_repo if report["repo"] else Measures.all_repos)(report["lang"], repo=report["repo"])


def adherence_scope(report: Document) -> str:
    return Measures[report["repos"]](report["lang"]) + (f" · {report['repo']}" if report["repo"] else "")


def gap_texts(unit: Document, lang: str) -> tuple[str, str]:
    """Return a pull request's time to open and to green, or why each is unknown."""
    to_open = Measures.no_edit(lang) if unit["start"] is None else duration(unit["edit_to_open_s"])
    return to_open, Measures[unit["checks"]](lang) if unit["open_to_green_s"] is None else duration(
        unit["open_to_green_s"]
    )


def draw_lead_time(out: Terminal, report: Document) -> None:
    lang, units = report["lang"], report["units"]
    _draw_top(out, report, Measures.lead_time(lang), lead_time_scope(report))
    if units:
        _draw_pulls(out, report)
        _draw_split(out, report)
        _draw_blocking(out, report)
        _draw_comparison(out, report)
    else:
        out.blank()
        out.paragraph((Measures.no_pulls_here if report["other_repos_prs"] else Measures.no_pulls)(lang))
    if report["other_repos_prs"]:
        out.blank()
        out.paragraph(Measures.elsewhere(lang, count=report["other_repos_prs"]))
    if units:
        _draw_limits(out, report)


def _draw_top(out: Terminal, report: Document, title: str, where: str) -> None:
    out.heading(" · ".join([title, window_text(report["window"], report["lang"]), where]))
    draw_coverage(out, report)


def pull_name(unit: Document) -> str:
    return f"{unit['repo'].rpartition('/')[2]}#{unit['pr']}"


def _draw_pulls(out: Terminal, report: Document) -> None:
    lang, units = report["lang"], report["units"]
    out.heading(Measures.pulls(lang))
    rows = [
        [Measures[key](lang) for key in ("pull", "edit_to_open_s", "open_to_green_s", "pushes_in_session", "opened_at")]
    ]
    for unit in units:
        rows.append([pull_name(unit), *gap_texts(unit, lang), str(unit["pushes_in_session"]), unit["ref"]])
    out.table(rows, right=(1, 2, 3))
    out.blank()
    for key in ("edit_to_open_s", "open_to_green_s", "lead_time_s"):
        median, known = report[f"median_{key}"], sum(unit[key] is not None for unit in units)
        value = Measures.unknown(lang) if median is None else duration(median)
        out.paragraph(
            Measures.median(lang, measure=Measures[key](lang), value=value, known=known, count=len(units)), "  "
        )
    if not report["gh"]["asked"]:
        out.paragraph(Measures.gh_not_asked(lang), "  ")


def _draw_split(out: Terminal, report: Document) -> None:
    lang = report["lang"]
    out.heading(Measures.split(lang))
    rows = [[Measures[key](lang) for key in ("pull", "span", *OWNERS)]]
    for unit in report["units"]:
        rows.append([pull_name(unit), *(duration(unit[f"{part}_s"]) for part in ("span", *OWNERS))])
    for name, parts in (("total", report["totals_s"]), ("until_open", report["totals_until_open_s"])):
        span = sum(parts.values())
        cells = [f"{duration(parts[owner])} ({parts[owner] / (span or 1):.0%})" for owner in OWNERS]
        rows.append([Measures[name](lang), duration(span), *cells])
    out.table(rows, right=range(1, 6))
    if report["approval_s"] >= 1:
        out.paragraph(Measures.approval(lang, time=duration(report["approval_s"])), "  ")


def _draw_blocking(out: Terminal, report: Document) -> None:
    lang, commands = report["lang"], list(report["blocking_s"].items())
    if commands:
        out.heading(Measures.blocking(lang))
        rows = [[command, duration(seconds)] for command, seconds in commands[:MAX_COMMANDS]]
        out.table([[Measures.command(lang), Measures.time(lang)], *rows], right=(1,))
    if len(commands) > MAX_COMMANDS:
        out.paragraph(Measures.more_commands(lang, count=len(commands) - MAX_COMMANDS), "  ")


def draw_adherence(out: Terminal, report: Document) -> None:
    lang, tool = report["lang"], report["tool"]
    _draw_top(out, report, Measures.adherence(lang, tool=tool), adherence_scope(report))
    hosts = {agent: counts for agent, counts in report["hosts"].items() if counts["sessions"]}
    out.blank()
    if hosts:
        rows = [["", *hosts], [Measures.sessions(lang), *(str(counts["sessions"]) for counts in hosts.values())]]
        for question, keys in Questions.items():
            rows.append([Measures[question](lang, tool=tool), *[""] * len(hosts)])
            for key in keys.split():
                cells = [adherence_cell(counts, key, report["out_of"].get(key)) for counts in hosts.values()]
                rows.append(["· " + Measures[key](lang, tool=tool), *cells])
        out.table(rows, right=range(1, len(hosts) + 1))
        _draw_comparison(out, report)
    else:
        out.paragraph(Measures.no_sessions(lang))
    if left_out := sum(counts["sessions_left_out"] for counts in report["hosts"].values()):
        out.blank()
        out.paragraph(Measures.unindexed(lang, tool=tool, count=left_out))
    if hosts:
        _draw_limits(out, report)


def adherence_cell(counts: Document, key: str, whole: str | None) -> str:
    if whole and counts[whole]:
        return f"{counts[key]} ({counts[key] / counts[whole]:.0%})"
    return amount(counts[key], "share" if key == "pixel_share" else "count")


def _draw_comparison(out: Terminal, report: Document) -> None:
    lang, comparison = report["lang"], report["compare"]
    for agent, measures in comparison["groups"].items() if comparison else ():
        name = Measures.pulls(lang) if agent == "all" else agent
        out.heading(Measures.compare(lang, agent=name, date=local_time(parse_iso(comparison["date"]))))
        rows = [["", Measures.before(lang), Measures.after(lang), Measures.interval(lang)]]
        for key, compared in measures.items():
            sides = (compared["before"], compared["after"])
            cells = [f"{amount(side['value'], compared['unit'])} ({side['sessions']})" for side in sides]
            rows.append([Measures[key](lang, tool=report.get("tool")), *cells, change_text(compared, lang)])
        out.table(rows, right=(1, 2))


def change_text(compared: Document, lang: str) -> str:
    verdict = Measures[compared["verdict"].replace(" ", "_")](lang)
    if compared["interval"] is None:
        return verdict
    low, high = ("+-"[edge < 0] + amount(abs(edge), compared["unit"]) for edge in compared["interval"])
    return Measures.range(lang, verdict=verdict, low=low, high=high).replace("%", " pt")


def _draw_limits(out: Terminal, report: Document) -> None:
    out.heading(Measures.limits(report["lang"]))
    for limit in report["limits"]:
        out.paragraph(limit, "  - ")

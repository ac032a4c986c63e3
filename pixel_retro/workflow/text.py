"""Lead time and adherence, drawn for a terminal from their documents."""

from __future__ import annotations

from collections.abc import Iterator

from lib.window import local_time, parse_iso
from pixel_retro.report.coverage import draw_coverage, window_text
from pixel_retro.report.language import tr
from pixel_retro.report.terminal import Terminal
from pixel_retro.workflow.reports import GAPS, Adherence, Compared, Counts, LeadTime, Owner, Quantity, Unit, owners_of
from pixel_retro.workflow.words import MEASURES

MAX_COMMANDS = 8
BRIEF_PULLS = 40
# Adherence's questions, each with the measures that answer it.
QUESTIONS = {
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
        return "-"
    whole = round(seconds)
    if whole < 60:
        return f"{round(seconds, 1):g}s" if seconds < 10 else f"{whole}s"
    return f"{whole // 60}m{whole % 60:02}s" if whole < 3600 else f"{whole // 3600}h{whole % 3600 // 60:02}m"


def amount(value: float | None, unit: Quantity) -> str:
    if value is None or unit == Quantity.SECONDS:
        return duration(value)
    return f"{value:.0%}" if unit == Quantity.SHARE else f"{round(value, 1):.10g}"


def lead_time_scope(report: LeadTime) -> str:
    return tr(("{repo} and its worktrees" if report["repo"] else "all repositories"), repo=report["repo"])


def adherence_scope(report: Adherence) -> str:
    return tr(MEASURES[report["repos"]]) + (f" · {report['repo']}" if report["repo"] else "")


def gap_texts(unit: Unit) -> tuple[str, str]:
    """Return a pull request's time to open and to green, or why each is unknown."""
    to_open = tr("no edit seen") if unit["start"] is None else duration(unit["edit_to_open_s"])
    to_green = unit["open_to_green_s"]
    return to_open, tr(MEASURES[unit["checks"]]) if to_green is None else duration(to_green)


def medians(report: LeadTime) -> Iterator[tuple[str, str, int]]:
    """Yield each gap's name, its median, and for how many pull requests it is known."""
    values = report["median_edit_to_open_s"], report["median_open_to_green_s"], report["median_lead_time_s"]
    for gap, value in zip(GAPS, values):
        figure = tr("unknown") if value is None else duration(value)
        yield tr(MEASURES[gap]), figure, sum(unit[gap] is not None for unit in report["units"])


def totals(report: LeadTime) -> list[tuple[str, dict[Owner, float]]]:
    return [(tr("total"), report["totals_s"]), (tr("before opening"), report["totals_until_open_s"])]


def split_notes(report: LeadTime) -> list[str]:
    parts = (
        ("Of your part, {time} is calls waiting for your approval.", report["approval_s"]),
        ("Of your part, {time} is gaps of over an hour with nothing recorded, taken to be breaks.", report["silent_s"]),
        (
            "For {time} of the tools' part, the transcript does not say whether a call was running or waiting"
            " for approval.",
            report["unclear_s"],
        ),
    )
    return [tr(note, time=duration(seconds)) for note, seconds in parts if seconds >= 1]


def comparisons(report: LeadTime | Adherence) -> Iterator[tuple[str, list[tuple[str, Compared]]]]:
    """Yield each group's heading, and its measures by name."""
    if comparison := report["compare"]:
        date = local_time(parse_iso(comparison["date"]))
        for agent, measures in comparison["groups"].items():
            named = [(tr(MEASURES[key], tool=report.get("tool")), one) for key, one in measures.items()]
            yield (
                tr(
                    "{agent}: before and after {date}",
                    agent=tr("Pull requests") if agent == "all" else agent,
                    date=date,
                ),
                named,
            )


def draw_lead_time(out: Terminal, report: LeadTime, most: int | None = None) -> None:
    """`most` keeps the rows of only the latest pull requests; medians and totals still count all."""
    units = report["units"][-most if most else 0 :]
    _draw_top(out, report, tr("Lead time"), lead_time_scope(report))
    if units:
        _draw_pulls(out, report, units)
        _draw_split(out, report, units)
        _draw_blocking(out, report)
        _draw_comparison(out, report)
    else:
        out.blank()
        out.paragraph(report["empty"] or "")
    if report["other_repos_prs"]:
        out.blank()
        out.paragraph(
            tr("Pull requests in other repositories: {count}. --all-repos shows them.", count=report["other_repos_prs"])
        )
    if units:
        _draw_limits(out, report)


def _draw_top(out: Terminal, report: LeadTime | Adherence, title: str, where: str) -> None:
    out.heading(" · ".join([title, window_text(report["window"]), where]))
    draw_coverage(out, report)


def pull_name(unit: Unit) -> str:
    return f"{unit['repo'].rpartition('/')[2]}#{unit['pr']}"


def _draw_pulls(out: Terminal, report: LeadTime, units: list[Unit]) -> None:
    count = len(report["units"])
    out.heading(tr("Pull requests"))
    rows = [[tr(MEASURES[key]) for key in ("pull", *GAPS[:2], "pushes_in_session", "opened_at")]]
    for unit in units:
        rows.append([pull_name(unit), *gap_texts(unit), str(unit["pushes_in_session"]), unit["ref"]])
    out.table(rows, right=(1, 2, 3))
    if len(units) < count:
        out.paragraph(
            tr(
                "{count} earlier ones are counted but not listed; run it without --brief to see them.",
                count=count - len(units),
            ),
            "  ",
        )
    out.blank()
    for measure, value, known in medians(report):
        out.paragraph(
            tr(
                "Median {measure}: {value} ({known} of {count})", measure=measure, value=value, known=known, count=count
            ),
            "  ",
        )
    if not report["gh"]["asked"]:
        out.paragraph(tr("gh was not asked (--no-gh), so nothing is known of the checks."), "  ")


def _draw_split(out: Terminal, report: LeadTime, units: list[Unit]) -> None:
    out.heading(tr("Where the session's time went"))
    rows = [[tr(MEASURES[key]) for key in ("pull", "span", *Owner)]]
    for unit in units:
        rows.append([pull_name(unit), *map(duration, (unit["span_s"], *owners_of(unit).values()))])
    for name, parts in totals(report):
        span = sum(parts.values())
        cells = [f"{duration(parts[owner])} ({parts[owner] / (span or 1):.0%})" for owner in Owner]
        rows.append([name, duration(span), *cells])
    out.table(rows, right=range(1, 6))
    for note in split_notes(report):
        out.paragraph(note, "  ")


def _draw_blocking(out: Terminal, report: LeadTime) -> None:
    ran, unclear = report["blocking_s"], report["unclear_by_command_s"]
    commands = sorted({**ran, **unclear}, key=lambda name: -ran.get(name, 0) - unclear.get(name, 0))
    if commands:
        out.heading(tr("Commands that the agent waited for longest"))
        rows = [[tr("command"), tr("running"), tr("running or awaiting approval")]]
        rows += [[name, duration(ran.get(name)), duration(unclear.get(name))] for name in commands[:MAX_COMMANDS]]
        out.table([row if unclear else row[:2] for row in rows], right=(1, 2))
    if len(commands) > MAX_COMMANDS:
        out.paragraph(tr("{count} more are in --json.", count=len(commands) - MAX_COMMANDS), "  ")


def draw_adherence(out: Terminal, report: Adherence) -> None:
    tool = report["tool"]
    _draw_top(out, report, tr("Use of {tool}", tool=tool), adherence_scope(report))
    hosts = {agent: counts for agent, counts in report["hosts"].items() if counts["sessions"]}
    out.blank()
    if hosts:
        rows = [["", *hosts], [tr("Sessions"), *(str(counts["sessions"]) for counts in hosts.values())]]
        for question, keys in QUESTIONS.items():
            rows.append([tr(MEASURES[question], tool=tool), *[""] * len(hosts)])
            for key in keys.split():
                cells = [adherence_cell(counts, key, report["out_of"].get(key)) for counts in hosts.values()]
                rows.append(["· " + tr(MEASURES[key], tool=tool), *cells])
        out.table(rows, right=range(1, len(hosts) + 1))
        _draw_comparison(out, report)
    else:
        out.paragraph(report["empty"] or "")
    if left_out := sum(counts["sessions_left_out"] for counts in report["hosts"].values()):
        out.blank()
        out.paragraph(
            tr(
                "Sessions left out because {tool} is not set up in their repository: {count}. --all-repos counts them.",
                tool=tool,
                count=left_out,
            )
        )
    if hosts:
        _draw_limits(out, report)


def adherence_cell(counts: Counts, key: str, whole: str | None) -> str:
    if whole and counts[whole]:
        return f"{counts[key]} ({counts[key] / counts[whole]:.0%})"
    return amount(counts[key], Quantity.SHARE if key == "pixel_share" else Quantity.COUNT)


def _draw_comparison(out: Terminal, report: LeadTime | Adherence) -> None:
    for heading, measures in comparisons(report):
        out.heading(heading)
        rows = [["", tr("before (sessions)"), tr("after (sessions)"), tr("change, 95% interval")]]
        for name, compared in measures:
            sides = (compared["before"], compared["after"])
            cells = [f"{amount(side['value'], compared['unit'])} ({side['sessions']})" for side in sides]
            rows.append([name, *cells, change_text(compared)])
        out.table(rows, right=(1, 2))


def change_text(compared: Compared) -> str:
    verdict = tr(MEASURES[compared["verdict"].replace(" ", "_")])
    if compared["interval"] is None:
        return verdict
    low, high = ("+-"[edge < 0] + amount(abs(edge), compared["unit"]) for edge in compared["interval"])
    return tr("{verdict}: {low} to {high}", verdict=verdict, low=low, high=high).replace("%", " pt")


def _draw_limits(out: Terminal, report: LeadTime | Adherence) -> None:
    out.heading(tr("Limits"))
    for limit in report["limits"]:
        out.paragraph(limit, "  - ")

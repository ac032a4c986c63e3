"""Lead time and adherence as pages."""

from __future__ import annotations

from pixel_retro.report import charts, html
from pixel_retro.report.coverage import window_text
from pixel_retro.report.html import Content, Markup, section, tag
from pixel_retro.report.language import count, tr
from pixel_retro.report.page_parts import coverage
from pixel_retro.workflow import text
from pixel_retro.workflow.reports import Adherence, Compared, Counts, LeadTime, Owner, Quantity, Side, Unit, owners_of
from pixel_retro.workflow.words import MEASURES


def write_lead_time(path: str, report: LeadTime) -> None:
    units = report["units"]
    if units:
        totals = [_time_row(name, "", seconds) for name, seconds in text.totals(report)]
        body = [
            section(
                tr("Pull requests"),
                _medians(report),
                tag("div.card.rows", (_pull(unit) for unit in units)),
                tag("p.soft", tr("Each bar is that pull request's whole span.")),
            ),
            section(
                tr("Where the session's time went"),
                tag("div.card.rows", totals),
                html.bullets(text.split_notes(report)),
            ),
            section(tr("Commands that the agent waited for longest"), _blocking(report["blocking_s"])),
        ]
        if unclear := report["unclear_by_command_s"]:
            body.append(section(tr("Commands that were running or awaiting approval"), _blocking(unclear)))
    else:
        body = [tag("p.card", report["empty"])]
    left_out = (
        tr("Pull requests in other repositories: {count}. --all-repos shows them.", count=report["other_repos_prs"])
        if report["other_repos_prs"]
        else ""
    )
    _write(path, report, tr("Lead time"), text.lead_time_scope(report), body, left_out)


def write_adherence(path: str, report: Adherence) -> None:
    tool = report["tool"]
    hosts = {agent: counts for agent, counts in report["hosts"].items() if counts["sessions"]}
    body = [] if hosts else [tag("p.card", report["empty"])]
    header = ["", *(f"{agent} · {count(counts['sessions'], 'session/sessions')}" for agent, counts in hosts.items())]
    for question, keys in text.QUESTIONS.items() if hosts else ():
        rows = (
            [tr(MEASURES[key], tool=tool), *(_measure(one, key, report["out_of"].get(key)) for one in hosts.values())]
            for key in keys.split()
        )
        body.append(section(tr(MEASURES[question], tool=tool), tag("div.card", html.table(header, rows))))
    unindexed = sum(counts["sessions_left_out"] for counts in report["hosts"].values())
    left_out = (
        tr(
            "Sessions left out because {tool} is not set up in their repository: {count}. --all-repos counts them.",
            tool=tool,
            count=unindexed,
        )
        if unindexed
        else ""
    )
    _write(path, report, tr("Use of {tool}", tool=tool), text.adherence_scope(report), body, left_out)


def _write(path: str, report: LeadTime | Adherence, title: str, where: str, body: Content, left_out: str) -> None:
    limits = section(tr("Limits"), html.bullets(filter(None, [left_out, *report["limits"]])))
    comparisons = [
        section(heading, tag("div.card.rows", (_compared(name, one) for name, one in measures)))
        for heading, measures in text.comparisons(report)
    ]
    subtitle = f"{window_text(report['window'])} · {where}"
    html.write(path, title, subtitle, coverage(report), body, comparisons, limits)


def _medians(report: LeadTime) -> Markup:
    tiles = []
    for name, figure, known in text.medians(report):
        note = tr("median of {known} of {count}", known=known, count=len(report["units"]))
        tiles.append(tag("div.card", tag("p.soft", name), tag("p.figure", figure), tag("p.soft", note)))
    return tag("div.tiles", tiles)


def _pull(unit: Unit) -> Markup:
    to_open, to_green = text.gap_texts(unit)
    facts = [
        f"{tr('edit → open')} {to_open}",
        f"{tr('open → green')} {to_green}",
        f"{tr('pushes')} {unit['pushes_in_session']}",
        unit["ref"],
    ]
    return _time_row(text.pull_name(unit), " · ".join(facts), owners_of(unit))


def _time_row(name: str, facts: str, seconds: dict[Owner, float]) -> Markup:
    parts = [(owner, seconds[owner], f"{tr(MEASURES[owner])} {text.duration(seconds[owner])}") for owner in Owner]
    span = sum(seconds.values())
    return tag(
        "div.row",
        tag("p.split", tag("strong", f"{name} · {text.duration(span)}"), tag("span.soft", facts)),
        charts.stacked(parts, span),
        tag("p.soft", (charts.key(owner, label) for owner, _, label in parts)),
    )


def _blocking(seconds: dict[str, float]) -> Content:
    longest = list(seconds.items())[: text.MAX_COMMANDS]
    rows = [
        [
            tag("p.split", tag("code", command), text.duration(spent)),
            charts.stacked([("tool", spent, command)], longest[0][1], 6),
        ]
        for command, spent in longest
    ]
    return tag("div.card", rows) if rows else None


def _measure(counts: Counts, key: str, whole: str | None) -> Content:
    cell = text.adherence_cell(counts, key, whole)
    share = counts[key] if key == "pixel_share" else counts[key] / counts[whole] if whole and counts[whole] else None
    return [cell, None if share is None else charts.stacked([("accent", share, cell)], 1, 5)]


def _compared(name: str, compared: Compared) -> Markup:
    def bar(when: str, side: Side) -> tuple[float, str]:
        value, sessions = text.amount(side["value"], compared["unit"]), count(side["sessions"], "session/sessions")
        return side["value"] or 0, tr(when, value=value, sessions=sessions)

    before, after = (
        bar("before: {value}, {sessions}", compared["before"]),
        bar("after: {value}, {sessions}", compared["after"]),
    )
    change = text.change_text(compared)
    whole = 1 if compared["unit"] == Quantity.SHARE else max(before[0], after[0])
    chart = None
    if edges := compared["interval"]:
        chart = charts.interval(edges[0], compared["difference"] or 0, edges[1], max(whole, *map(abs, edges)), change)
    verdict = tag("div", tag("p.soft", f"{tr('change, 95% interval')} · {change}" if chart else change), chart)
    return tag("div.row", tag("strong", name), tag("div.pair", charts.before_after(before, after, whole), verdict))

"""Lead time and adherence as pages."""

from __future__ import annotations

from pixel_retro.report import charts, html
from pixel_retro.report.coverage import window_text
from pixel_retro.report.html import Content, Markup, section, tag
from pixel_retro.report.page_parts import coverage
from pixel_retro.report.page_words import Page
from pixel_retro.report.phrases import Phrase, count
from pixel_retro.workflow import text
from pixel_retro.workflow.reports import Adherence, Compared, Counts, LeadTime, Owner, Quantity, Side, Unit, owners_of
from pixel_retro.workflow.words import Measures


def write_lead_time(path: str, report: LeadTime) -> None:
    lang, units = report["lang"], report["units"]
    if units:
        totals = [_time_row(name, "", seconds, lang) for name, seconds in text.totals(report)]
        body = [
            section(
                Measures.pulls(lang),
                _medians(report),
                tag("div.card.rows", (_pull(unit, lang) for unit in units)),
                tag("p.soft", Page.own_scale(lang)),
            ),
            section(Measures.split(lang), tag("div.card.rows", totals), html.bullets(text.split_notes(report))),
            section(Measures.blocking(lang), _blocking(report["blocking_s"])),
        ]
        if unclear := report["unclear_by_command_s"]:
            body.append(section(Measures.unclear_commands(lang), _blocking(unclear)))
    else:
        body = [tag("p.card", report["empty"])]
    left_out = Measures.elsewhere(lang, count=report["other_repos_prs"]) if report["other_repos_prs"] else ""
    _write(path, report, Measures.lead_time(lang), text.lead_time_scope(report), body, left_out)


def write_adherence(path: str, report: Adherence) -> None:
    lang, tool = report["lang"], report["tool"]
    hosts = {agent: counts for agent, counts in report["hosts"].items() if counts["sessions"]}
    body = [] if hosts else [tag("p.card", report["empty"])]
    header = ["", *(f"{agent} · {count(lang, counts['sessions'], 'session')}" for agent, counts in hosts.items())]
    for question, keys in text.QUESTIONS.items() if hosts else ():
        rows = (
            [Measures[key](lang, tool=tool), *(_measure(one, key, report["out_of"].get(key)) for one in hosts.values())]
            for key in keys.split()
        )
        body.append(section(Measures[question](lang, tool=tool), tag("div.card", html.table(header, rows))))
    unindexed = sum(counts["sessions_left_out"] for counts in report["hosts"].values())
    left_out = Measures.unindexed(lang, tool=tool, count=unindexed) if unindexed else ""
    _write(path, report, Measures.adherence(lang, tool=tool), text.adherence_scope(report), body, left_out)


def _write(path: str, report: LeadTime | Adherence, title: str, where: str, body: Content, left_out: str) -> None:
    lang = report["lang"]
    limits = section(Measures.limits(lang), html.bullets(filter(None, [left_out, *report["limits"]])))
    comparisons = [
        section(heading, tag("div.card.rows", (_compared(name, one, lang) for name, one in measures)))
        for heading, measures in text.comparisons(report)
    ]
    subtitle = f"{window_text(report['window'], lang)} · {where}"
    html.write(path, lang, title, subtitle, coverage(report), body, comparisons, limits)


def _medians(report: LeadTime) -> Markup:
    tiles = []
    for name, figure, known in text.medians(report):
        note = Page.known(report["lang"], known=known, count=len(report["units"]))
        tiles.append(tag("div.card", tag("p.soft", name), tag("p.figure", figure), tag("p.soft", note)))
    return tag("div.tiles", tiles)


def _pull(unit: Unit, lang: str) -> Markup:
    to_open, to_green = text.gap_texts(unit, lang)
    facts = [
        f"{Measures.edit_to_open_s(lang)} {to_open}",
        f"{Measures.open_to_green_s(lang)} {to_green}",
        f"{Measures.pushes_in_session(lang)} {unit['pushes_in_session']}",
        unit["ref"],
    ]
    return _time_row(text.pull_name(unit), " · ".join(facts), owners_of(unit), lang)


def _time_row(name: str, facts: str, seconds: dict[Owner, float], lang: str) -> Markup:
    parts = [(owner, seconds[owner], f"{Measures[owner](lang)} {text.duration(seconds[owner])}") for owner in Owner]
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


def _compared(name: str, compared: Compared, lang: str) -> Markup:
    def bar(when: Phrase, side: Side) -> tuple[float, str]:
        value, sessions = text.amount(side["value"], compared["unit"]), count(lang, side["sessions"], "session")
        return side["value"] or 0, when(lang, value=value, sessions=sessions)

    before, after = bar(Page.before, compared["before"]), bar(Page.after, compared["after"])
    change = text.change_text(compared, lang)
    whole = 1 if compared["unit"] == Quantity.SHARE else max(before[0], after[0])
    chart = None
    if edges := compared["interval"]:
        chart = charts.interval(edges[0], compared["difference"] or 0, edges[1], max(whole, *map(abs, edges)), change)
    verdict = tag("div", tag("p.soft", f"{Measures.interval(lang)} · {change}" if chart else change), chart)
    return tag("div.row", tag("strong", name), tag("div.pair", charts.before_after(before, after, whole), verdict))

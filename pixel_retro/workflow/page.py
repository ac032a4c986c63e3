"""Lead time and adherence as pages."""

from __future__ import annotations

from lib.window import local_time, parse_iso
from pixel_retro.report import Document, charts, html
from pixel_retro.report.coverage import window_text
from pixel_retro.report.html import Content, Markup, section, tag
from pixel_retro.report.page_parts import coverage
from pixel_retro.report.page_words import Page
from pixel_retro.report.phrases import count
from pixel_retro.workflow import text
from pixel_retro.workflow.timeline import OWNERS
from pixel_retro.workflow.words import Measures

_GAPS = ("edit_to_open_s", "open_to_green_s", "lead_time_s")


def write_lead_time(path: str, report: Document) -> None:
    lang, units = report["lang"], report["units"]
    if units:
        totals = [
            _time_row(Measures[name](lang), "", report[key], lang)
            for name, key in (("total", "totals_s"), ("until_open", "totals_until_open_s"))
        ]
        body = [
            section(
                Measures.pulls(lang),
                _medians(report),
                tag("div.card.rows", (_pull(unit, lang) for unit in units)),
                tag("p.soft", Page.own_scale(lang)),
            ),
            section(Measures.split(lang), tag("div.card.rows", totals)),
            section(Measures.blocking(lang), _blocking(report["blocking_s"])),
        ]
    else:
        body = [tag("p.card", (Measures.no_pulls_here if report["other_repos_prs"] else Measures.no_pulls)(lang))]
    left_out = report["other_repos_prs"] and Measures.elsewhere(lang, count=report["other_repos_prs"])
    _write(path, report, Measures.lead_time(lang), text.lead_time_scope(report), body, left_out)


def write_adherence(path: str, report: Document) -> None:
    lang, tool = report["lang"], report["tool"]
    hosts = {agent: counts for agent, counts in report["hosts"].items() if counts["sessions"]}
    body = [] if hosts else [tag("p.card", Measures.no_sessions(lang))]
    header = ["", *(f"{agent} · {count(lang, counts['sessions'], 'session')}" for agent, counts in hosts.items())]
    for question, keys in text.Questions.items() if hosts else ():
        rows = (
            [
                Measures[key](lang, tool=tool),
                *(_measure(counts, key, report["out_of"].get(key)) for counts in hosts.values()),
            ]
            for key in keys.split()
        )
        body.append(section(Measures[question](lang, tool=tool), tag("div.card", html.table(header, rows))))
    unindexed = sum(counts["sessions_left_out"] for counts in report["hosts"].values())
    left_out = Measures.unindexed(lang, tool=tool, count=unindexed) if unindexed else ""
    _write(path, report, Measures.adherence(lang, tool=tool), text.adherence_scope(report), body, left_out)


def _write(path: str, report: Document, title: str, where: str, body: Content, left_out: str) -> None:
    lang = report["lang"]
    limits = section(Measures.limits(lang), html.bullets(filter(None, [left_out, *report["limits"]])))
    html.write(
        path,
        lang,
        title,
        f"{window_text(report['window'], lang)} · {where}",
        coverage(report),
        body,
        _comparisons(report),
        limits,
    )


def _medians(report: Document) -> Markup:
    lang, units, tiles = report["lang"], report["units"], []
    for key in _GAPS:
        median, known = report[f"median_{key}"], sum(unit[key] is not None for unit in units)
        figure = Measures.unknown(lang) if median is None else text.duration(median)
        note = Page.known(lang, known=known, count=len(units))
        tiles.append(tag("div.card", tag("p.soft", Measures[key](lang)), tag("p.figure", figure), tag("p.soft", note)))
    return tag("div.tiles", tiles)


def _pull(unit: Document, lang: str) -> Markup:
    to_open, to_green = text.gap_texts(unit, lang)
    facts = [
        f"{Measures.edit_to_open_s(lang)} {to_open}",
        f"{Measures.open_to_green_s(lang)} {to_green}",
        f"{Measures.pushes_in_session(lang)} {unit['pushes_in_session']}",
        unit["ref"],
    ]
    return _time_row(text.pull_name(unit), " · ".join(facts), {owner: unit[f"{owner}_s"] for owner in OWNERS}, lang)


def _time_row(name: str, facts: str, seconds: dict[str, float], lang: str) -> Markup:
    parts = [(owner, seconds[owner], f"{Measures[owner](lang)} {text.duration(seconds[owner])}") for owner in OWNERS]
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


def _measure(counts: Document, key: str, whole: str | None) -> Content:
    cell = text.adherence_cell(counts, key, whole)
    share = counts[key] if key == "pixel_share" else counts[key] / counts[whole] if whole and counts[whole] else None
    return [cell, None if share is None else charts.stacked([("accent", share, cell)], 1, 5)]


def _comparisons(report: Document) -> list[Markup]:
    lang, comparison, sections = report["lang"], report["compare"], []
    for agent, measures in comparison["groups"].items() if comparison else ():
        name = Measures.pulls(lang) if agent == "all" else agent
        rows = (_compared(Measures[key](lang, tool=report.get("tool")), one, lang) for key, one in measures.items())
        sections.append(
            section(
                Measures.compare(lang, agent=name, date=local_time(parse_iso(comparison["date"]))),
                tag("div.card.rows", rows),
            )
        )
    return sections


def _compared(name: str, compared: Document, lang: str) -> Markup:
    def side(when: str) -> tuple[float, str]:
        value, sessions = compared[when]["value"], count(lang, compared[when]["sessions"], "session")
        return value or 0, Page[when](lang, value=text.amount(value, compared["unit"]), sessions=sessions)

    before, after, change = side("before"), side("after"), text.change_text(compared, lang)
    whole = 1 if compared["unit"] == "share" else max(before[0], after[0])
    chart = None
    if edges := compared["interval"]:
        chart = charts.interval(edges[0], compared["difference"], edges[1], max(whole, *map(abs, edges)), change)
    verdict = tag("div", tag("p.soft", f"{Measures.interval(lang)} · {change}" if chart else change), chart)
    return tag("div.row", tag("strong", name), tag("div.pair", charts.before_after(before, after, whole), verdict))

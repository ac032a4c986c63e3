"""The retro as a page."""

from __future__ import annotations

from pixel_retro.report import AnyReport, Document, charts, html
from pixel_retro.report.html import Content, Markup, fields, folded, join, prose, section, tag
from pixel_retro.report.page_parts import coverage
from pixel_retro.report.page_words import Page
from pixel_retro.report.phrases import Report
from pixel_retro.report.retro import sentences
from pixel_retro.report.retro.words import Retro


def write(path: str, report: Document) -> None:
    lang = report["lang"]
    session = [report["session"]["ref"]] if "session" in report else []
    span = (min(report["by_day"]), max(report["by_day"])) if report["by_day"] and not session else None
    cards = [_finding(number, item, lang, span) for number, item in enumerate(report["findings"], 1)]
    waits = html.bullets(sentences.time_lines(report["time"], lang))
    listed = report["findings"] + report["also_seen"]
    html.write(
        path,
        lang,
        "pixel-retro",
        " · ".join([*session, sentences.scope_text(report)]),
        tag("p.alert", Report.sample(lang)) if report.get("sample") else None,
        tag("p.lead", prose(sentences.summary(report))),
        [tag("p.alert", prose(note)) for note in report["notes"]],
        section(Retro.findings(lang), cards and [tag("p.soft", Retro.legend(lang)), cards]),
        section(Retro.experiments_due(lang), html.bullets(due["line"] for due in report.get("experiments", ()))),
        section(Retro.successes(lang), _card(_line(item, lang) for item in report["successes"])),
        section(Retro.time(lang), waits and tag("div.card", waits)),
        _moments(report) if session else _by_day(report),
        section(Retro.also_seen(lang), _also_seen(report)),
        section(Retro.dropped(lang), _dropped(report)),
        coverage(report),
        section(
            Retro.look_closer(lang),
            tag("p", Retro.priced(lang)) if listed else None,
            [tag("p", Retro.open_ref(lang, ref=item["ledger_item"]["ref"])) for item in listed[:1]],
            tag("pre", sentences.show_command(report)) if listed else None,
        ),
    )


def write_draft(path: str, lang: str, draft: str) -> None:
    """Write a public draft, which is Markdown to be pasted."""
    html.write(path, lang, "pixel-retro", "", tag("pre", draft))


def _by_day(report: Document) -> Content:
    if not report["by_day"]:
        return None
    title = Page.by_day(report["lang"])
    chart, step = charts.by_day(report["by_day"], title)
    note = (Page.day_note if step == 1 else Page.days_note)(report["lang"], days=step)
    return section(title, tag("div.card", chart, tag("p.soft", note)))


def _moments(report: Document) -> Markup:
    from pixel_retro.report.retro.session.text import moment_label, moment_lines
    from pixel_retro.report.retro.session.words import Session

    lang = report["lang"]
    rows = [
        tag(
            "div.row",
            tag("p.soft", f"{moment['ref']} · {moment_label(moment, lang)}"),
            (tag("p", line) for line in moment_lines(moment, lang)),
        )
        for moment in report["moments"]
    ]
    return section(Session.moments(lang), rows and tag("div.card.rows", rows))


def _finding(number: int, item: Document, lang: str, span: tuple[str, str] | None) -> Markup:
    trend = span and charts.by_day(item["by_day"], Page.trend(lang), span, charts.SMALL_HEIGHT)[0]
    return tag(
        "article.card",
        tag("h3", f"{number}. ", prose(item["title"]), tag("span.soft", f" [id {item['id']}]")),
        tag("p.soft", sentences.facts_text(item, lang)),
        tag("p.alert", Retro.regression(lang)) if item["regression"] else None,
        _story(item, lang, trend),
        folded(Retro.evidence(lang), _evidence(item, lang)),
    )


def _story(item: AnyReport, lang: str, trend: Content = None) -> Markup:
    examples = [
        tag(
            "pre",
            tag("span.soft", excerpt["ref"]),
            "".join(f"\n{line}" for line in sentences.excerpt_lines(excerpt, lang)),
        )
        for excerpt in item["evidence"]
    ]
    return fields(
        (Retro.proposal(lang), prose(item["proposal"])),
        (Retro.recovery(lang), item["recovery"] and prose(item["recovery"]["how"])),
        (Retro.route(lang), item["route"]),
        (Retro.examples(lang), examples),
        (Page.trend(lang), trend),
        (Retro.note(lang), [tag("p", prose(remark)) for remark in item["remarks"]]),
    )


def _evidence(item: AnyReport, lang: str) -> Markup:
    left = item["occurrences"] - max(len(item["refs"]), len(item["invocation_ids"]))
    refs = [tag("code", ref) for ref in item["refs"] + item["invocation_ids"]]
    return fields(
        (Retro.places(lang), tag("div.refs", refs, Retro.more(lang, count=left) if left > 0 else None)),
        (Page.fingerprints(lang), tag("pre", "\n".join(item["fingerprints"]))),
        (Retro.recount(lang), tag("pre", item["recount"])),
    )


def _line(item: AnyReport, lang: str) -> Markup:
    size = tag("span.soft", f" · {sentences.evidence_text(item, lang)}")
    return folded([prose(item["title"]), size], _story(item, lang), _evidence(item, lang))


def _card(rows: Content, omitted: int = 0, lang: str = "") -> Content:
    body = join(rows)
    return body and tag("div.card.rows", body, tag("p.soft", Retro.omitted(lang, count=omitted)) if omitted else None)


def _also_seen(report: Document) -> Content:
    lang, items = report["lang"], report["also_seen"]
    repeated = sentences.by_reason((item for item in items if item["occurrences"] > 1), lang)
    rows = [tag("div", tag("p.soft", why), (_line(item, lang) for item in group)) for why, group in repeated.items()]
    if once := [_line(item, lang) for item in items if item["occurrences"] == 1]:
        rows.append(folded(tag("span.soft", Retro.seen_once(lang, count=len(once))), once))
    return _card(rows, report["omitted"]["also_seen"], lang)


def _dropped(report: Document) -> Content:
    lang = report["lang"]
    rows = (
        folded(f"{times}× {reason}", (_line(item, lang) for item in report["dropped"] if item["reason"] == reason))
        for reason, times in report["dropped_by_reason"].items()
    )
    return _card(rows, report["omitted"]["dropped"], lang)

"""The retro as a page."""

from __future__ import annotations

from pixel_retro.report import Document, charts, html
from pixel_retro.report.coverage import window_text
from pixel_retro.report.html import Content, Markup, fields, folded, join, prose, section, tag
from pixel_retro.report.page_parts import coverage
from pixel_retro.report.page_words import Page
from pixel_retro.report.phrases import Report, count
from pixel_retro.retrospective import text


def write(path: str, report: Document) -> None:
    lang = report["lang"]
    narrowed = [Report[f"only_{key}"](lang, **{key: report[key]}) for key in ("tool", "repo") if report[key]]
    session = [report["session"]["ref"]] if "session" in report else []
    cards = [_finding(number, item, lang) for number, item in enumerate(report["findings"], 1)]
    html.write(
        path,
        lang,
        "pixel-retro",
        " · ".join([*session, window_text(report["window"], lang), *narrowed]),
        tag("p.alert", Report.sample(lang)) if report.get("sample") else None,
        section(Report.experiments_due(lang), html.bullets(due["line"] for due in report.get("experiments", ()))),
        coverage(report),
        _moments(report) if session else _by_day(report),
        section(Report.findings(lang), cards or tag("p.card", prose(text.empty_outcome(report)))),
        section(Report.also_seen(lang), _rows(report["also_seen"], report["omitted"]["also_seen"], lang)),
        section(Report.dropped(lang), _dropped(report)),
        section(Report.open_ref(lang).rstrip(" :"), tag("pre", text.show_command(report)) if cards else None),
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
    from pixel_retro.retrospective.session.text import moment_label, moment_lines
    from pixel_retro.retrospective.session.words import Session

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


def _finding(number: int, item: Document, lang: str) -> Markup:
    return tag(
        "article.card",
        tag("h3", f"{number}. ", prose(item["title"])),
        tag("p.soft", text.facts_text(item, lang)),
        tag("p.alert", Report.regression(lang)) if item["regression"] else None,
        _story(item, lang),
        folded(f"{Report.evidence(lang)} · {text.evidence_text(item, lang)}", _evidence(item, lang)),
    )


def _story(item: Document, lang: str) -> Markup:
    command, recovery = item["symptom"]["command"], item["recovery"]
    worked = text.recovery_command(item)
    symptom = "\n".join(filter(None, [command and f"$ {command}", item["symptom"]["error"]]))
    return fields(
        (Report.symptom(lang), symptom and tag("pre", symptom)),
        (Report.recovery(lang), recovery and [prose(recovery["how"]), worked and tag("pre", worked)]),
        (Report.route(lang), item["route"]),
        (Report.proposal(lang), prose(item["proposal"])),
        (Report.note(lang), [tag("p", prose(remark)) for remark in item["remarks"]]),
    )


def _evidence(item: Document, lang: str) -> Markup:
    left = item["occurrences"] - max(len(item["refs"]), len(item["invocation_ids"]))
    refs = [tag("code", ref) for ref in item["refs"] + item["invocation_ids"]]
    return fields(
        (Page.refs(lang), tag("div.refs", refs, Report.more(lang, count=left) if left > 0 else None)),
        (Page.fingerprints(lang), tag("pre", "\n".join(item["fingerprints"]))),
        (Report.recount(lang), tag("pre", item["recount"])),
    )


def _line(item: Document, lang: str) -> Markup:
    size = f" · {item['occurrences']}× · {count(lang, item['sessions'], 'session')}"
    return folded([prose(item["title"]), tag("span.soft", size)], _story(item, lang), _evidence(item, lang))


def _rows(items: list[Document], omitted: int, lang: str) -> Content:
    repeated = [_line(item, lang) for item in items if item["occurrences"] > 1]
    once = [_line(item, lang) for item in items if item["occurrences"] == 1]
    rest = once and folded(tag("span.soft", Report.seen_once(lang, count=len(once))), once)
    more = tag("p.soft", Report.omitted(lang, count=omitted)) if omitted else None
    return tag("div.card.rows", repeated, rest, more) if items else None


def _dropped(report: Document) -> Content:
    lang = report["lang"]
    rows = join(
        folded(
            f"{occurrences}× {reason}", (_line(item, lang) for item in report["dropped"] if item["reason"] == reason)
        )
        for reason, occurrences in report["dropped_by_reason"].items()
    )
    more = report["omitted"]["dropped"]
    return rows and tag("div.card.rows", rows, tag("p.soft", Report.omitted(lang, count=more)) if more else None)

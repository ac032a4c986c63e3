"""The retro as a page."""

from __future__ import annotations

from pixel_retro.report import AnyReport, Document, charts, html
from pixel_retro.report.html import Content, Markup, fields, folded, join, prose, section, tag
from pixel_retro.report.language import tr
from pixel_retro.report.page_parts import coverage
from pixel_retro.report.retro import sentences


def write(path: str, report: Document) -> None:
    session = [report["session"]["ref"]] if "session" in report else []
    span = (min(report["by_day"]), max(report["by_day"])) if report["by_day"] and not session else None
    cards = [_finding(number, item, span) for number, item in enumerate(report["findings"], 1)]
    waits = html.bullets(sentences.time_lines(report["time"]))
    sample = tr("SAMPLE: made-up sessions that come with pixel-retro, not your own.")
    labels = tr("Examples are labelled agent:session #line. [message], [secret] and the like stand for hidden text.")
    html.write(
        path,
        "pixel-retro",
        " · ".join([*session, sentences.scope_text(report)]),
        tag("p.alert", sample) if report.get("sample") else None,
        section(tr("Your earlier fixes"), map(_fix, report["fixes"]), html.bullets(sentences.how_to_count(report))),
        section(tr("Experiments to judge now"), html.bullets(sentences.experiment_lines(report))),
        tag("p.lead", prose(sentences.summary(report))),
        [tag("p.alert", prose(note)) for note in (*report["notes"], *sentences.rule_alerts(report))],
        section(tr("Worth a look"), cards and [tag("p.soft", labels), cards]),
        section(tr("Your rules"), html.bullets(sentences.other_checks(report))),
        section(tr("What went well"), _card(_line(item) for item in report["successes"])),
        section(tr("Time spent waiting"), waits and tag("div.card", waits)),
        _moments(report) if session else _by_day(report),
        section(tr("Also seen"), _also_seen(report)),
        section(tr("Not counted as problems"), _dropped(report)),
        coverage(report),
        section(tr("To look closer"), _commands(report) if cards or report["also_seen"] else None),
    )


def _commands(report: Document) -> Content:
    return [
        tag("p", tr("What happened each time, what worked, and what your instructions say of it already:")),
        tag("pre", report["commands"]["evidence"]),
        tag("p", tr("The conversation around an example, whose label takes the place of REF:")),
        tag("pre", sentences.show_command(report)),
    ]


def _fix(fix: Document) -> Markup:
    caption = tr("The problem by week: grey before the fix, blue since.")
    chart = fix["by_week"] and tag(
        "div", charts.around_change(fix["by_week"], caption, tr("fix")), tag("p.soft", caption)
    )
    facts = [
        tag("h3", prose(fix["title"]), tag("span.soft", f" {fix['applied'][:10]} [id {fix['id']}]")),
        tag("p" if fix["state"] == "in_place" else "p.alert", prose(sentences.fix_facts(fix))),
    ]
    undo = folded(tag("span.soft", tr("To undo it")), tag("pre", fix["undo"]))
    return tag("article.card", tag("div.pair.top", tag("div", facts), chart) if chart else facts, undo)


def write_draft(path: str, draft: str) -> None:
    """Write a public draft, which is Markdown to be pasted."""
    html.write(path, "pixel-retro", "", tag("pre", draft))


def _by_day(report: Document) -> Content:
    if not report["by_day"]:
        return None
    title = tr("Problems by day")
    chart, step = charts.by_day(report["by_day"], title)
    note = tr(
        (
            "How many times anything listed here came up, by day in your time zone."
            if step == 1
            else "How many times anything listed here came up; each column is {days} days."
        ),
        days=step,
    )
    return section(title, tag("div.card", chart, tag("p.soft", note)))


def _moments(report: Document) -> Markup:
    from pixel_retro.report.retro.session import moment_label, moment_lines

    rows = [
        tag(
            "div.row",
            tag("p.soft", f"{moment['ref']} · {moment_label(moment)}"),
            (tag("p", line) for line in moment_lines(moment)),
        )
        for moment in report["moments"]
    ]
    return section(tr("What happened"), rows and tag("div.card.rows", rows))


def _finding(number: int, item: Document, span: tuple[str, str] | None) -> Markup:
    trend = span and item["by_day"] and charts.by_day(item["by_day"], tr("When"), span, charts.SMALL_HEIGHT)[0]
    return tag(
        "article.card",
        tag("h3", f"{number}. ", prose(item["title"]), tag("span.soft", f" [id {item['id']}]")),
        tag("p.soft", sentences.facts_text(item)),
        tag("p.alert", sentences.came_back(item)) if item["regression"] else None,
        _story(item, trend),
        folded(tr("Evidence"), _evidence(item)),
    )


def _story(item: AnyReport, trend: Content = None) -> Markup:
    examples = [
        tag(
            "pre",
            tag("span.soft", excerpt["ref"]),
            "".join(f"\n{line}" for line in sentences.excerpt_lines(excerpt)),
        )
        for excerpt in item["evidence"]
    ]
    return fields(
        *((label, [tag("p", prose(line)) for line in lines]) for label, lines in sentences.story(item)),
        (tr("Examples"), examples),
        (tr("When"), trend),
    )


def _evidence(item: AnyReport) -> Markup:
    left = item["occurrences"] - max(len(item["refs"]), len(item["invocation_ids"]))
    refs = [tag("code", ref) for ref in item["refs"] + item["invocation_ids"]]
    return fields(
        (
            tr("Where"),
            tag("div.refs", refs, tr("and {count} more", count=left) if left > 0 else None) if refs else None,
        ),
        (tr("Matched as"), tag("pre", "\n".join(item["fingerprints"]))),
        (tr("List all"), tag("pre", item["recount"])),
    )


def _line(item: AnyReport) -> Markup:
    size = tag("span.soft", f" · {sentences.evidence_text(item)}")
    return folded([prose(item["title"]), size], _story(item), _evidence(item))


def _card(rows: Content, omitted: int = 0) -> Content:
    body = join(rows)
    return body and tag(
        "div.card.rows",
        body,
        tag("p.soft", tr("and {count} more; run the retro with --all to list them", count=omitted))
        if omitted
        else None,
    )


def _also_seen(report: Document) -> Content:
    items = report["also_seen"]
    repeated = sentences.by_reason(item for item in items if not sentences.is_single(item))
    rows = [tag("div", tag("p.soft", why), (_line(item) for item in group)) for why, group in repeated.items()]
    if once := [_line(item) for item in items if sentences.is_single(item)]:
        rows.append(folded(tag("span.soft", tr("{count} seen only once", count=len(once))), once))
    return _card(rows, report["omitted"]["also_seen"])


def _dropped(report: Document) -> Content:
    rows = (
        folded(f"{times}× {reason}", (_line(item) for item in report["dropped"] if item["reason"] == reason))
        for reason, times in report["dropped_by_reason"].items()
    )
    return _card(rows, report["omitted"]["dropped"])

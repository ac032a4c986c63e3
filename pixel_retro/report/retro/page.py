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
    listed = report["findings"] + report["also_seen"]
    html.write(
        path,
        "pixel-retro",
        " · ".join([*session, sentences.scope_text(report)]),
        tag("p.alert", tr("SAMPLE: made-up sessions that come with pixel-retro, not your own."))
        if report.get("sample")
        else None,
        tag("p.lead", prose(sentences.summary(report))),
        [tag("p.alert", prose(note)) for note in report["notes"]],
        section(
            tr("Worth fixing"),
            cards
            and [
                tag(
                    "p.soft",
                    tr(
                        "Examples are labelled agent:session #line. [message], [secret] and the like stand for hidden "
                        "text."
                    ),
                ),
                cards,
            ],
        ),
        section(tr("Earlier fixes to judge now"), html.bullets(due["line"] for due in report.get("experiments", ()))),
        section(tr("What went well"), _card(_line(item) for item in report["successes"])),
        section(tr("Time spent waiting"), waits and tag("div.card", waits)),
        _moments(report) if session else _by_day(report),
        section(tr("Also seen"), _also_seen(report)),
        section(tr("Not counted as problems"), _dropped(report)),
        coverage(report),
        section(
            tr("To look closer"),
            tag(
                "p",
                tr(
                    "Costs cover the agent's failed tries, or its wait for your reminder and its reply. The work "
                    "itself and cached tokens are left out, and the total counts a shared message once."
                ),
            )
            if listed
            else None,
            [
                tag(
                    "p",
                    tr(
                        "To read the conversation around an example, replace REF with its label, such as {ref}:",
                        ref=item["ledger_item"]["ref"],
                    ),
                )
                for item in listed[:1]
            ],
            tag("pre", sentences.show_command(report)) if listed else None,
        ),
    )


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
    from pixel_retro.report.retro.session.text import moment_label, moment_lines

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
    trend = span and charts.by_day(item["by_day"], tr("When"), span, charts.SMALL_HEIGHT)[0]
    return tag(
        "article.card",
        tag("h3", f"{number}. ", prose(item["title"]), tag("span.soft", f" [id {item['id']}]")),
        tag("p.soft", sentences.facts_text(item)),
        tag("p.alert", tr("It came back after you marked it fixed.")) if item["regression"] else None,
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
        (tr("Fix"), prose(item["proposal"])),
        (tr("Workaround"), item["recovery"] and prose(item["recovery"]["how"])),
        (tr("Why slow"), item["route"]),
        (tr("Examples"), examples),
        (tr("When"), trend),
        (tr("Note"), [tag("p", prose(remark)) for remark in item["remarks"]]),
    )


def _evidence(item: AnyReport) -> Markup:
    left = item["occurrences"] - max(len(item["refs"]), len(item["invocation_ids"]))
    refs = [tag("code", ref) for ref in item["refs"] + item["invocation_ids"]]
    return fields(
        (tr("Where"), tag("div.refs", refs, tr("and {count} more", count=left) if left > 0 else None)),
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
    repeated = sentences.by_reason(item for item in items if item["occurrences"] > 1)
    rows = [tag("div", tag("p.soft", why), (_line(item) for item in group)) for why, group in repeated.items()]
    if once := [_line(item) for item in items if item["occurrences"] == 1]:
        rows.append(folded(tag("span.soft", tr("{count} seen only once", count=len(once))), once))
    return _card(rows, report["omitted"]["also_seen"])


def _dropped(report: Document) -> Content:
    rows = (
        folded(f"{times}× {reason}", (_line(item) for item in report["dropped"] if item["reason"] == reason))
        for reason, times in report["dropped_by_reason"].items()
    )
    return _card(rows, report["omitted"]["dropped"])

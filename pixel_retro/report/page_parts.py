"""The parts that every report's page has."""

from __future__ import annotations

from pixel_retro.report import AnyReport, html
from pixel_retro.report.coverage import absent_text, coverage_text
from pixel_retro.report.html import Content, Markup, folded, section, tag
from pixel_retro.report.language import tr


def coverage(report: AnyReport) -> Markup:
    tiles = (
        tag("div.card", tag("h3", agent), tag("p.soft", coverage_text(read)))
        for agent, read in report["coverage"].items()
        if read["state"] != "absent"
    )
    return section(tr("What was read"), tag("div.tiles", tiles), tag("p.soft", absent_text(report)), warnings(report))


def warnings(report: AnyReport) -> Content:
    lines = report["warnings"]
    summary = tag("span.alert", tr("Warnings: {count}", count=len(lines)))
    return folded(summary, html.bullets(lines)) if lines else None

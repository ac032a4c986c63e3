"""Adherence: its document, and how it is drawn for a terminal and as a page."""

from __future__ import annotations

from collections.abc import Iterator

from pixel_retro.report import Document, charts, html, measures
from pixel_retro.report.html import Content, section, tag
from pixel_retro.report.language import Sentences, count, tr
from pixel_retro.report.measures import amount
from pixel_retro.report.terminal import Terminal
from pixel_retro.workflow.compare import Quantity

_QUESTIONS: Sentences = {
    "reach": "Does it search with {tool}?",
    "trust": "Does it trust the answer?",
    "narrow": "Does it read only the lines it needs?",
    "callers": "Does it look up callers before editing?",
}
_ANSWERS = {
    "reach": "briefs pixel_calls native_searches pixel_share sessions_with_search sessions_with_pixel "
    "first_search_pixel",
    "trust": "pixel_then_native",
    "narrow": "reads unbounded_reads wide_reads reads_after_pixel unbounded_after_pixel wide_after_pixel "
    "median_read_width_after_pixel",
    "callers": "edit_sessions impact_before_edit",
}
_NAMES: Sentences = {
    "briefs": "automatic briefs from {tool}",
    "pixel_calls": "{tool} calls",
    "native_searches": "other searches, such as grep",
    "pixel_share": "{tool}'s share of searches",
    "sessions_with_search": "sessions that searched",
    "sessions_with_pixel": "sessions that used {tool}",
    "first_search_pixel": "sessions that asked {tool} first",
    "pixel_then_native": "{tool}, then another search",
    "reads": "file reads",
    "unbounded_reads": "reads with no line limit",
    "wide_reads": "reads limited to over 150 lines",
    "reads_after_pixel": "reads right after {tool}",
    "unbounded_after_pixel": "no line limit, after {tool}",
    "wide_after_pixel": "over 150 lines, after {tool}",
    "median_read_width_after_pixel": "median lines read after {tool}",
    "edit_sessions": "sessions that edited",
    "impact_before_edit": "callers looked up before editing",
}
_REPOS: Sentences = {
    "all_repos": "all repositories",
    "indexed_repos": "repositories where it is set up",
    "tool_repos": "repositories where it ran",
}


def limits() -> list[str]:
    return [
        tr(
            "The counts show order, not intent: the search that follows may look for something else, and may be "
            "the right tool."
        ),
        tr(
            "A call counts even if it failed. Subagents are left out. A read is measured by the lines asked for, "
            "not the lines returned."
        ),
        tr("Agents have different tools and prompts, so their counts are never added together."),
    ]


def draw(out: Terminal, report: Document) -> None:
    measures.draw_top(out, report, *_title(report))
    names = _names(report)
    if hosts := _counted(report):
        rows = [["", *hosts], [tr("Sessions"), *(str(counts["sessions"]) for counts in hosts.values())]]
        for question, keys in _questions(report):
            rows.append([question, *[""] * len(hosts)])
            rows += [["· " + names[key], *(_cell(report, counts, key) for counts in hosts.values())] for key in keys]
        out.blank()
        out.table(rows, right=range(1, len(hosts) + 1))
    measures.draw_end(out, report, names, _left_out(report))


def write_page(path: str, report: Document) -> None:
    hosts, names, body = _counted(report), _names(report), []
    header = ["", *(f"{agent} · {count(counts['sessions'], 'session/sessions')}" for agent, counts in hosts.items())]
    for question, keys in _questions(report):
        rows = ([names[key], *(_bar(report, counts, key) for counts in hosts.values())] for key in keys)
        body.append(section(question, tag("div.card", html.table(header, rows))))
    measures.write_page(path, report, *_title(report), body, names, _left_out(report))


def _title(report: Document) -> tuple[str, str]:
    where = " · ".join(filter(None, [tr(_REPOS[report["repos"]]), report["repo"]]))
    return tr("Use of {tool}", tool=report["tool"]), where


def _names(report: Document) -> dict[str, str]:
    return {key: tr(_NAMES[key], tool=report["tool"]) for key in _NAMES}


def _counted(report: Document) -> dict[str, Document]:
    return {agent: counts for agent, counts in report["hosts"].items() if counts["sessions"]}


def _questions(report: Document) -> Iterator[tuple[str, list[str]]]:
    """Yield each question, with the measures that answer it."""
    briefed = any(counts["briefs"] for counts in report["hosts"].values())
    for question, keys in _ANSWERS.items():
        yield tr(_QUESTIONS[question], tool=report["tool"]), [key for key in keys.split() if briefed or key != "briefs"]


def _left_out(report: Document) -> str:
    if not (number := sum(counts["sessions_left_out"] for counts in report["hosts"].values())):
        return ""
    return tr(
        "Sessions left out because {tool} is not set up in their repository: {count}. --all-repos counts them.",
        tool=report["tool"],
        count=number,
    )


def _share(report: Document, counts: Document, key: str) -> float | None:
    whole = counts.get(report["out_of"].get(key, ""))
    return counts[key] / whole if whole else None


def _cell(report: Document, counts: Document, key: str) -> str:
    if (share := _share(report, counts, key)) is not None:
        return f"{counts[key]} ({share:.0%})"
    return amount(counts[key], Quantity.SHARE if key == "pixel_share" else Quantity.COUNT)


def _bar(report: Document, counts: Document, key: str) -> Content:
    cell = _cell(report, counts, key)
    share = counts[key] if key == "pixel_share" else _share(report, counts, key)
    return [cell, None if share is None else charts.stacked([("accent", share, cell)], 1, 5)]

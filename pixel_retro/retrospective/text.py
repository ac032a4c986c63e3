"""The retro, drawn for a terminal from its document."""

from __future__ import annotations

from lib import redact
from pixel_retro.report import Document
from pixel_retro.report.coverage import draw_coverage, window_text
from pixel_retro.report.phrases import Report, count
from pixel_retro.report.terminal import Terminal

MAX_ALSO_SEEN = 15
_ONE_OFFS_SHOWN = 5
_REFS_SHOWN = 4
_LABELS = ("symptom", "evidence", "recovery", "route", "proposal", "effort", "recount")


def draw(out: Terminal, report: Document, everything: bool = False) -> None:
    lang = report["lang"]
    if report.get("sample"):
        out.paragraph(Report.sample(lang), style="alert")
    narrowed = [Report[f"only_{key}"](lang, **{key: report[key]}) for key in ("tool", "repo") if report[key]]
    out.heading(" · ".join([Report.heading(lang, window=window_text(report["window"], lang)), *narrowed]))
    if report.get("experiments"):
        out.heading(Report.experiments_due(lang))
        for experiment in report["experiments"]:
            out.paragraph(experiment["line"], "  ")
    draw_coverage(out, report)
    if report["findings"]:
        out.heading(Report.findings(lang))
    elif outcome := empty_outcome(report):
        out.blank()
        out.paragraph(outcome)
    for number, item in enumerate(report["findings"], 1):
        out.blank()
        draw_finding(out, number, item, lang, everything)
    _draw_also_seen(out, report, everything)
    _draw_dropped(out, report, everything)
    if report["also_seen"] or (everything and report["dropped"]):
        out.blank()
        out.paragraph(Report.recount_others(lang))
        out.command(report["commands"]["recount"], "  ")
    if report["findings"]:
        out.blank()
        out.paragraph(Report.open_ref(lang))
        out.command(show_command(report), "  ")
        recurring = any(item["occurrences"] > 1 or item["kind"] == "drift" for item in report["findings"])
        out.heading((Report.question if recurring else Report.only_once)(lang))


def empty_outcome(report: Document) -> str:
    """Say why there are no findings: no transcripts, a quiet window and a clean one read differently."""
    lang, agents = report["lang"], report["coverage"].values()
    sessions, calls = (sum(agent[key] for agent in agents) for key in ("sessions", "calls"))
    if sessions:
        known = any("ledger" in item for item in report["dropped"])
        return (Report.nothing_new if known else Report.nothing)(
            lang, sessions=count(lang, sessions, "session"), calls=count(lang, calls, "call")
        )
    return Report.quiet(lang) if any(agent["files"] for agent in agents) else report["warnings"][0]


def show_command(report: Document) -> str:
    return str(report["commands"]["show"]).replace(" REF", ' "REF"', 1)


def recovery_command(item: Document) -> str:
    """Return the call that worked, unless it reads the same as the one that failed."""
    worked = item["recovery"]["command"] if item["recovery"] else ""
    return f"$ {worked}" if worked not in ("", item["symptom"]["command"]) else ""


def facts_text(item: Document, lang: str) -> str:
    facts = Report.facts(
        lang, kind=item["kind"], score=f"{item['score']:.0f}", confidence=Report[item["confidence"]](lang)
    )
    return f"{facts} · {Report.effort(lang).lower()} {item['effort']}"


def evidence_text(item: Document, lang: str) -> str:
    return Report.counts(
        lang,
        occurrences=count(lang, item["occurrences"], "occurrence"),
        sessions=count(lang, item["sessions"], "session"),
        repos=count(lang, item["repos"], "repo"),
        agents=f" ({', '.join(item['agents'])})" if item["agents"] else "",
        turns=count(lang, item["cost"]["turns"], "turn"),
    )


def draw_finding(out: Terminal, number: int, item: Document, lang: str, everything: bool = False) -> None:
    indent = " " * len(f"{number}. ")
    width = max(len(Report[label](lang)) for label in _LABELS if label != "route" or item["route"]) + 2

    def lead(label: str) -> str:
        return indent + (Report[label](lang) if label else "").ljust(width)

    def field(label: str, *lines: str | None) -> None:
        for index, line in enumerate(filter(None, lines)):
            out.paragraph(line, lead("" if index else label))

    out.paragraph(item["title"], f"{number}. ", "bold")
    out.paragraph(facts_text(item, lang), indent, "dim")
    if item["regression"]:
        out.paragraph(Report.regression(lang), indent, "alert")
    command = item["symptom"]["command"]
    field("symptom", command and f"$ {command}", item["symptom"]["error"])
    ids = _some(item["invocation_ids"], len(item["invocation_ids"]), lang, everything)
    field("evidence", evidence_text(item, lang), _some(item["refs"], item["occurrences"], lang, everything), ids)
    if recovery := item["recovery"]:
        field("recovery", recovery["how"], recovery_command(item))
    elif item["signal"] in ("failure", "denial"):
        field("recovery", Report.no_recovery(lang))
    field("route", item["route"])
    field("proposal", item["proposal"])
    field("note", *item["remarks"])
    out.command(item["recount"], lead("recount"))


def _some(names: list[str], total: int, lang: str, everything: bool) -> str:
    listed = names if everything else names[:_REFS_SHOWN]
    more = Report.more(lang, count=total - len(listed)) if listed and total > len(listed) and not everything else ""
    return " ".join(filter(None, [", ".join(listed), more]))


def _draw_line(out: Terminal, item: Document, lang: str) -> None:
    facts = f"{item['occurrences']}× · {count(lang, item['sessions'], 'session')} · {item['ledger_item']['ref']}"
    title = redact.one_line(item["title"], 90)
    out.paragraph(f"{title} · {facts}", f"  [{item['id']}] ")


def _draw_also_seen(out: Terminal, report: Document, everything: bool) -> None:
    lang, items = report["lang"], report["also_seen"]
    repeated = [item for item in items if item["occurrences"] > 1]
    one_offs: dict[str, Document] = {}  # by title, since a line that reads like the last one adds nothing
    for item in items:
        if item["occurrences"] == 1:
            one_offs.setdefault(item["title"], item)
    listed = items if everything else [*repeated, *list(one_offs.values())[:_ONE_OFFS_SHOWN]][:MAX_ALSO_SEEN]
    if listed:
        out.heading(Report.also_seen(lang))
    for item in listed:
        _draw_line(out, item, lang)
    if left := len(items) - len(listed) + report["omitted"]["also_seen"]:
        once = not report["omitted"]["also_seen"] and len(repeated) <= MAX_ALSO_SEEN
        out.paragraph((Report.omitted_once if once else Report.omitted)(lang, count=left), "  ", "dim")


def _draw_dropped(out: Terminal, report: Document, everything: bool) -> None:
    lang = report["lang"]
    if not report["dropped"]:
        return
    out.heading(Report.dropped(lang))
    for reason, occurrences in report["dropped_by_reason"].items():
        out.paragraph(reason, f"  {occurrences:>4}× ")
        for item in report["dropped"] if everything else ():
            if item["reason"] == reason:
                _draw_line(out, item, lang)
    if not everything:
        out.paragraph(Report.list_dropped(lang), "  ", "dim")

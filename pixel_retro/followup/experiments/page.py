"""The experiments as a page."""

from __future__ import annotations

from lib.window import local_time
from pixel_retro.followup.experiments import status
from pixel_retro.followup.experiments.words import SENTENCES
from pixel_retro.followup.reports import Report, Side, Status
from pixel_retro.report import charts, html
from pixel_retro.report.html import Markup, fields, prose, tag
from pixel_retro.report.language import count, tr
from pixel_retro.report.page_parts import warnings
from pixel_retro.report.page_words import PAGE


def write(path: str, result: Report, now: float) -> None:
    cards = [_experiment(item) for item in result["experiment_status"]]
    nothing = tag(
        "p.card",
        prose(
            tr(
                "No experiments in {folder}. `experiments.py plan --help` shows how to register one.",
                folder=result["folder"],
            )
        ),
    )
    html.write(path, tr("Experiments"), local_time(now), warnings(result), cards or nothing)


def _experiment(item: Status) -> Markup:
    def side(when: str, counted: Side) -> tuple[float, str]:
        value = "-" if counted["rate"] is None else f"{counted['rate']:.0%}"
        return counted["rate"] or 0, tr(
            PAGE[when], value=value, sessions=count(counted["opportunities"], "session/sessions")
        )

    before, after, facts = side("before", item["before"]), side("after", item["after"]), status.facts(item)
    change = None
    if facts[0][0] == "change":
        (_, label), (low, high) = facts.pop(0), item["interval"]
        change = tag("div", tag("p.soft", label), charts.interval(low, after[0] - before[0], high, 1, label))
    return tag(
        "article.card",
        tag("h3", item["proposal_title"]),
        tag("p", item["line"]),
        tag("div.pair", charts.before_after(before, after, 1), change),
        fields(*((tr(SENTENCES[f"label_{label}"]), prose(fact)) for label, fact in facts)),
    )

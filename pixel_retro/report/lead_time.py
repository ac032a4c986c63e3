"""Lead time: its document, and how it is drawn for a terminal and as a page. What is unknown is None."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from pixel_retro.report import Document, charts, html, measures
from pixel_retro.report.html import Content, Markup, section, tag
from pixel_retro.report.language import Sentences, tr
from pixel_retro.report.measures import duration
from pixel_retro.report.terminal import Terminal
from pixel_retro.workflow import gh
from pixel_retro.workflow.timeline import AWAY_MINUTES, PRESENT, Owner

GAPS = ("edit_to_open_s", "open_to_green_s", "lead_time_s")
MAX_COMMANDS = 8
BRIEF_PULLS = 40
_NAMES: Sentences = {
    "edit_to_open_s": "edit → open",
    "open_to_green_s": "open → green",
    "lead_time_s": "edit → green",
    "pushes_in_session": "pushes",
    "tool_share": "tools' share",
    "model_share": "model's share",
    "idle_share": "background tasks' share",
    "human_share": "your share",
}
_OWNERS: Sentences = {
    "tool": "tools",
    "model": "model",
    "idle": "background",
    "human": "you",
    "away": "away",
}
_CHECKS: Sentences = {
    "green": "green, undated",
    "red": "red",
    "pending": "pending",
    "none": "no checks",
    "unknown": "unknown",
}
_PROBLEMS: Sentences = {
    "missing": "gh is not on PATH (install it, or pass --no-gh)",
    "logged_out": "gh is not logged in (run `gh auth login`)",
    "offline": "gh is offline (no network, or a sandbox blocks it)",
    "rate_limited": "gh has hit GitHub's rate limit (try later)",
    "timeout": "gh did not answer in time (--gh-timeout allows longer)",
    "not_found": "gh finds no such pull request (deleted, or not visible to this account)",
    "unreadable": "gh's reply could not be read",
    "failed": "gh failed: {detail}",
    "other_host": "{detail} was not contacted (if you trust it, pass --gh-host {detail})",
}


def owners_of(unit: Document) -> dict[Owner, float]:
    return {owner: unit[f"{owner}_s"] for owner in Owner}


def limits() -> list[str]:
    return [
        tr(
            "Green is when the checks of the latest commit passed, so a later push moves it. A pull request that is "
            "red, or unmerged with a check pending, has no time to green."
        ),
        tr(
            "Only the session that opened the pull request is shared out, from its first edit to the next pull "
            "request's first edit, or to the session's end. That is not the same time as edit → green."
        ),
        tr(
            "Background is time spent waiting for a background task: the most that "
            "other work could have filled, not a saving."
        ),
        tr("Tasks differ, so compare one period with another, not one session with another."),
    ]


def gh_warnings(answers: Sequence[gh.Answer]) -> Iterator[str]:
    for (problem, detail), number in Counter((one.problem, one.detail) for one in answers if one.problem).items():
        why = tr(_PROBLEMS[problem], detail=detail)
        yield tr("{why}; open → green is unknown for {count} of {total}", why=why, count=number, total=len(answers))


def draw(out: Terminal, report: Document, most: int | None = None) -> None:
    """`most` keeps the rows of only the latest pull requests; medians and totals still count all."""
    measures.draw_top(out, report, *_title(report))
    if units := report["units"][-most if most else 0 :]:
        _draw_pulls(out, report, units)
        _draw_split(out, report, units)
        _draw_blocking(out, report)
    measures.draw_end(out, report, _names(), _left_out(report))


def write_page(path: str, report: Document) -> None:
    pulls = tag("div.card.rows", map(_pull_row, report["units"]))
    totals = tag("div.card.rows", (_time_row(name, "", seconds) for name, seconds in _totals(report)))
    body = [
        section(
            tr("Pull requests"),
            _tiles(report),
            pulls,
            tag("p.soft", tr("Each bar is that pull request's time, less the time away.")),
        ),
        section(tr("Where the session's time went"), totals, html.bullets(_split_notes(report))),
        section(tr("Commands that the agent waited for longest"), _blocking(report["blocking_s"])),
    ]
    if unclear := report["unclear_by_command_s"]:
        body.append(section(tr("Commands that were running or awaiting approval"), _blocking(unclear)))
    measures.write_page(path, report, *_title(report), body, _names(), _left_out(report))


def _title(report: Document) -> tuple[str, str]:
    return tr("Lead time"), tr(
        "{repo} and its worktrees" if report["repo"] else "all repositories", repo=report["repo"]
    )


def _names() -> dict[str, str]:
    return {key: tr(_NAMES[key]) for key in _NAMES}


def _left_out(report: Document) -> str:
    number = report["other_repos_prs"]
    return tr("Pull requests in other repositories: {count}. --all-repos shows them.", count=number) if number else ""


def _split_notes(report: Document) -> Iterator[str]:
    if report["approval_s"] >= 1:
        yield tr("Of your part, {time} is calls waiting for your approval.", time=duration(report["approval_s"]))
    if report["totals_s"][Owner.AWAY]:
        yield tr(
            "Away is each wait for you of over {minutes} minutes, and other silences of over an hour. "
            "Shares leave it out.",
            minutes=AWAY_MINUTES,
        )
    if report["delegated_s"] >= 1:
        yield tr(
            "Of the tools' and the model's parts, {time} is subagents' work.", time=duration(report["delegated_s"])
        )
    if report["unclear_s"] >= 1:
        yield tr(
            "For {time} of the tools' part, the transcript does not say whether a call was running or waiting"
            " for approval.",
            time=duration(report["unclear_s"]),
        )


def _gap_texts(unit: Document) -> tuple[str, str]:
    """Return a pull request's time to open and to green, or why each is unknown."""
    to_open = tr("no edit seen") if unit["start"] is None else duration(unit["edit_to_open_s"])
    to_green = unit["open_to_green_s"]
    return to_open, tr(_CHECKS[unit["checks"]]) if to_green is None else duration(to_green)


def _medians(report: Document) -> Iterator[tuple[str, str, int]]:
    """Yield each gap's name, its median, and for how many pull requests it is known."""
    for gap in GAPS:
        value = report[f"median_{gap}"]
        figure = tr("unknown") if value is None else duration(value)
        yield tr(_NAMES[gap]), figure, sum(unit[gap] is not None for unit in report["units"])


def _totals(report: Document) -> list[tuple[str, dict[Owner, float]]]:
    return [(tr("total"), report["totals_s"]), (tr("before opening"), report["totals_until_open_s"])]


def _pull_name(unit: Document) -> str:
    return f"{unit['repo'].rpartition('/')[2]}#{unit['pr']}"


def _draw_pulls(out: Terminal, report: Document, units: list[Document]) -> None:
    count = len(report["units"])
    out.heading(tr("Pull requests"))
    rows = [[tr("PR"), *(tr(_NAMES[key]) for key in (*GAPS[:2], "pushes_in_session")), tr("opened by this call")]]
    for unit in units:
        rows.append([_pull_name(unit), *_gap_texts(unit), str(unit["pushes_in_session"]), unit["ref"]])
    out.table(rows, right=(1, 2, 3))
    if len(units) < count:
        out.paragraph(
            tr(
                "{count} earlier ones are counted but not listed; run it without --brief to see them.",
                count=count - len(units),
            ),
            "  ",
        )
    out.blank()
    for measure, value, known in _medians(report):
        out.paragraph(
            tr(
                "Median {measure}: {value} ({known} of {count})", measure=measure, value=value, known=known, count=count
            ),
            "  ",
        )
    if not report["gh"]["asked"]:
        out.paragraph(tr("gh was not asked (--no-gh), so nothing is known of the checks."), "  ")


def _draw_split(out: Terminal, report: Document, units: list[Document]) -> None:
    out.heading(tr("Where the session's time went"))
    rows = [[tr("PR"), tr("in all"), *(tr(_OWNERS[owner]) for owner in Owner)]]
    for unit in units:
        rows.append([_pull_name(unit), *map(duration, (unit["span_s"], *owners_of(unit).values()))])
    for name, parts in _totals(report):
        present = sum(parts[owner] for owner in PRESENT) or 1
        cells = [f"{duration(parts[owner])} ({parts[owner] / present:.0%})" for owner in PRESENT]
        rows.append([name, duration(sum(parts.values())), *cells, duration(parts[Owner.AWAY])])
    out.table(rows, right=range(1, 7))
    for note in _split_notes(report):
        out.paragraph(note, "  ")


def _draw_blocking(out: Terminal, report: Document) -> None:
    ran, unclear = report["blocking_s"], report["unclear_by_command_s"]
    commands = sorted({**ran, **unclear}, key=lambda name: -ran.get(name, 0) - unclear.get(name, 0))
    if commands:
        out.heading(tr("Commands that the agent waited for longest"))
        rows = [[tr("command"), tr("running"), tr("running or awaiting approval")]]
        rows += [[name, duration(ran.get(name)), duration(unclear.get(name))] for name in commands[:MAX_COMMANDS]]
        out.table([row if unclear else row[:2] for row in rows], right=(1, 2))
    if len(commands) > MAX_COMMANDS:
        out.paragraph(tr("{count} more are in --json.", count=len(commands) - MAX_COMMANDS), "  ")


def _tiles(report: Document) -> Markup:
    tiles = []
    for name, figure, known in _medians(report):
        note = tr("median of {known} of {count}", known=known, count=len(report["units"]))
        tiles.append(tag("div.card", tag("p.soft", name), tag("p.figure", figure), tag("p.soft", note)))
    return tag("div.tiles", tiles)


def _pull_row(unit: Document) -> Markup:
    to_open, to_green = _gap_texts(unit)
    facts = [
        f"{tr('edit → open')} {to_open}",
        f"{tr('open → green')} {to_green}",
        f"{tr('pushes')} {unit['pushes_in_session']}",
        unit["ref"],
    ]
    return _time_row(_pull_name(unit), " · ".join(facts), owners_of(unit))


def _time_row(name: str, facts: str, seconds: dict[Owner, float]) -> Markup:
    parts = [(owner, seconds[owner], f"{tr(_OWNERS[owner])} {duration(seconds[owner])}") for owner in Owner]
    span = sum(seconds.values())
    return tag(
        "div.row",
        tag("p.split", tag("strong", f"{name} · {duration(span)}"), tag("span.soft", facts)),
        charts.stacked(parts[:-1], span - seconds[Owner.AWAY]),
        tag("p.soft", (charts.key(owner, label) for owner, _, label in parts[:-1]), parts[-1][2]),
    )


def _blocking(seconds: dict[str, float]) -> Content:
    longest = list(seconds.items())[:MAX_COMMANDS]
    rows = [
        [
            tag("p.split", tag("code", command), duration(spent)),
            charts.stacked([("tool", spent, command)], longest[0][1], 6),
        ]
        for command, spent in longest
    ]
    return tag("div.card", rows) if rows else None

"""Inline SVG. Widths are percentages and heights are pixels, so labels keep their size on a phone."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date, timedelta

from pixel_retro.report import AnyReport
from pixel_retro.report.html import Content, Markup, tag

MAX_COLUMNS = 62
SMALL_HEIGHT = 22
_PLOT_HEIGHT = 84


def _percent(share: float) -> str:
    return f"{100 * share:.2f}%"


def _svg(label: str, height: int, *shapes: Content) -> Markup:
    return tag("svg", *shapes, height=height, role="img", aria_label=label)


def by_day(
    counts: dict[str, int], label: str, edges: Sequence[str] | None = None, tall: int = _PLOT_HEIGHT
) -> tuple[Markup, int]:
    """Draw a column for each day, quiet ones included. Also returns how many days share a column in a long window.

    `edges` are days that the axis must reach, so that several charts can be compared.
    """
    days = {date.fromisoformat(day): count for day, count in counts.items()}
    reached = [*days, *map(date.fromisoformat, edges or ())]
    first, last = min(reached), max(reached)
    span = (last - first).days + 1
    step = 1 if span <= MAX_COLUMNS else 7 * -(-span // (7 * MAX_COLUMNS))
    totals = [0] * -(-span // step)
    for day, count in days.items():
        totals[(day - first).days // step] += count
    slot, peak, top = 1 / max(len(totals), 5), max(totals), 16
    floor = top + tall
    shapes = [tag("line", x1=0, x2="100%", y1=floor, y2=floor)]
    for index, total in enumerate(totals):
        if total:
            height = max(round(tall * total / peak), 2)
            tip = tag("title", f"{first + timedelta(index * step)}: {total}")
            place = {"x": _percent((index + 0.1) * slot), "y": floor - height}
            shapes.append(tag("rect.accent", tip, **place, width=_percent(0.8 * slot), height=height))
            if len(totals) <= 16 or index == totals.index(peak):
                middle = _percent((index + 0.5) * slot)
                shapes.append(tag("text", str(total), x=middle, y=floor - height - 4, text_anchor="middle"))
    shapes.append(tag("text", str(first), x=0, y=floor + 16))
    if last != first:
        shapes.append(tag("text", str(last), x=_percent(max(len(totals) * slot, 0.5)), y=floor + 16, text_anchor="end"))
    return _svg(label, floor + 20, shapes), step


def around_change(weeks: Sequence[AnyReport], label: str, change: str) -> Markup:
    """Draw a column for each week, with a line where the change was made. A week has `start`, `count` and `since`."""
    slot, peak, floor = 1 / len(weeks), max(1, *(week["count"] for week in weeks)), 16 + 2 * SMALL_HEIGHT
    edge = _percent(slot * sum(not week["since"] for week in weeks))
    shapes = [tag("line", x1=0, x2="100%", y1=floor, y2=floor), tag("line", x1=edge, x2=edge, y1=4, y2=floor + 4)]
    for index, week in enumerate(weeks):
        height = max(round(2 * SMALL_HEIGHT * week["count"] / peak), 2)
        place = {"x": _percent((index + 0.15) * slot), "y": floor - height, "width": _percent(0.7 * slot)}
        tip = tag("title", f"{week['start']}: {week['count']}")
        shapes.append(tag("rect.accent" if week["since"] else "rect.before", tip, **place, height=height))
        middle = _percent((index + 0.5) * slot)
        shapes.append(tag("text", str(week["count"]), x=middle, y=floor - height - 4, text_anchor="middle"))
    shapes.append(tag("text", weeks[0]["start"], x=0, y=floor + 16))
    shapes.append(tag("text", change, x=edge, y=floor + 16, text_anchor="middle"))
    return _svg(label, floor + 20, shapes)


def stacked(parts: Sequence[tuple[str, float, str]], whole: float, height: int = 14) -> Markup:
    """Draw (class, amount, label) parts end to end, on a track that stands for `whole`."""
    shapes, used = [tag("rect.track", width="100%", height=height)], 0.0
    for name, amount, label in parts:
        share = amount / whole if whole else 0.0
        shapes.append(tag(f"rect.{name}", tag("title", label), x=_percent(used), width=_percent(share), height=height))
        used += share
    return _svg(", ".join(label for _, _, label in parts), height, shapes)


def key(name: str, label: str) -> Markup:
    """Return a legend entry."""
    return tag("span.key", tag("svg", tag(f"rect.{name}", width=10, height=10), height=10, aria_hidden="true"), label)


def before_after(before: tuple[float, str], after: tuple[float, str], whole: float) -> Markup:
    """Draw two labelled bars on one scale."""
    return tag(
        "div",
        (
            [tag("p.soft", label), stacked([(name, value, label)], whole, 10)]
            for name, (value, label) in (("before", before), ("accent", after))
        ),
    )


def interval(low: float, change: float, high: float, reach: float, label: str) -> Markup:
    """Draw a change with its interval, on an axis from -reach to +reach with no change in the middle."""

    def at(value: float) -> str:
        return _percent(0.5 + 0.48 * value / reach if reach else 0.5)

    return _svg(
        label,
        32,
        tag("rect.track", width="100%", y=4, height=10),
        tag("line", x1="50%", x2="50%", y1=0, y2=18),
        tag("text", "0", x="50%", y=31, text_anchor="middle"),
        tag("line.range", x1=at(low), x2=at(high), y1=9, y2=9),
        tag("circle.accent", cx=at(change), cy=9, r=6),
    )

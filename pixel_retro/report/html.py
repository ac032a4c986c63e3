"""Build HTML in which text can only ever be text, and write the page."""

from __future__ import annotations

import html
import os
import sys
from collections.abc import Iterable, Sequence
from typing import Union

from lib import cli, redact, store
from pixel_retro.report import language
from pixel_retro.report.style import STYLE

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


class Markup(str):
    """HTML made by `tag`. Any other string is escaped on its way in."""


Content = Union[str, None, Iterable["Content"]]


def join(*contents: Content) -> Markup:
    parts = []
    for content in filter(None, contents):
        if isinstance(content, Markup):
            parts.append(str(content))
        else:
            parts.append(html.escape(redact.printable(content)) if isinstance(content, str) else join(*content))
    return Markup("".join(parts))


def tag(name: str, *contents: Content, **attributes: object) -> Markup:
    """Return an element. `name.class` sets its class, and `_` in an attribute's name becomes `-`.

    >>> tag("p.note", "<b>", aria_label='"')
    '<p class="note" aria-label="&quot;">&lt;b&gt;</p>'
    """
    name, *classes = name.split(".")
    named = {"class": " ".join(classes), **attributes} if classes else attributes
    written = "".join(f' {key.replace("_", "-")}="{join(str(value))}"' for key, value in named.items())
    return Markup(f"<{name}{written}>{join(*contents)}</{name}>")


def prose(text: str | None) -> Markup:
    """Return a sentence with its `code` set as code."""
    parts = (text or "").split("`")
    if len(parts) % 2 == 0:
        return join(text)
    return join(tag("code", part) if index % 2 else part for index, part in enumerate(parts))


def section(title: str, *contents: Content) -> Markup:
    """Return a titled section, or nothing if it has no content."""
    body = join(*contents)
    return tag("section", tag("h2", title), body) if body else body


def folded(summary: Content, *contents: Content) -> Markup:
    return tag("details", tag("summary", summary), *contents)


def fields(*pairs: tuple[str, Content]) -> Markup:
    return tag("dl", ([tag("dt", label), tag("dd", body)] for label, value in pairs if (body := join(value))))


def table(header: Sequence[str], rows: Iterable[Sequence[Content]]) -> Markup:
    head = tag("tr", (tag("th", cell, scope="col") for cell in header))
    return tag("table", head, (tag("tr", (tag("td", cell) for cell in row)) for row in rows))


def bullets(lines: Iterable[str]) -> Markup:
    items = join(tag("li", prose(line)) for line in lines)
    return tag("ul", items) if items else items


def write(path: str, title: str, subtitle: str, *contents: Content) -> None:
    """Write a page, readable by the user alone, since it names their repositories."""
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}"><link rel="icon" href="data:,">'
        f"{tag('title', title)}<style>{STYLE}</style>"
    )
    body = tag("main", tag("header", tag("h1", title), tag("p.soft", subtitle)), *contents)
    page = tag("html", Markup(f"<head>{head}</head>"), tag("body", body), lang=language.chosen())
    store.replace_own(
        os.path.expanduser(path), f"<!doctype html>\n{page}\n", cli.PAGE_MARKER, "a page written by pixel-retro"
    )
    print(f"page written to {redact.printable(path)}", file=sys.stderr)

"""Build HTML in which text can only ever be text, and write the page."""

from __future__ import annotations

import html
import os
import sys
from collections.abc import Iterable, Sequence
from typing import Union

from lib import cli, redact, store
from pixel_retro.report import language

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


# The four series colours stay apart for colour-blind readers.
STYLE = """
:root { color-scheme: light dark; --page: #f6f6f3; --card: #fff; --ink: #1d2125; --soft: #5b636b; --line: #dcdedb;
  --code: #eff0ec; --accent: #1f66b3; --alert: #9a4a00;
  --tool: #1f66b3; --model: #e09a1b; --idle: #1d9a78; --human: #a9afb6; }
@media (prefers-color-scheme: dark) {
  :root { --page: #14171a; --card: #1c2024; --ink: #e4e6e8; --soft: #9ba3ab; --line: #31373d;
    --code: #272c31; --accent: #72b0f2; --alert: #f0b060;
    --tool: #72b0f2; --model: #e8b04a; --idle: #3cc09b; --human: #636b74; } }
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--ink); font: 16px/1.5 system-ui, sans-serif;
  overflow-wrap: anywhere; }
main { max-width: 56rem; margin: 0 auto; padding: 1.5rem 1rem 3rem; }
h1 { font-size: 1.6rem; margin: 0; }
h2 { font-size: .85rem; letter-spacing: .06em; text-transform: uppercase; color: var(--soft); margin: 2rem 0 .6rem; }
h3 .soft { font-weight: 400; white-space: nowrap; }
h3 { font-size: 1.08rem; line-height: 1.35; margin: 0; }
p { margin: .35rem 0; }
ul { margin: .35rem 0; padding-left: 1.2rem; }
code, pre { font: .86em/1.45 ui-monospace, Menlo, Consolas, monospace; background: var(--code); border-radius: 4px; }
code { padding: .08em .3em; }
pre { margin: .2rem 0; padding: .45rem .6rem; white-space: pre-wrap; }
.lead { font-size: 1.2rem; font-weight: 600; margin: 1rem 0; }
.soft { color: var(--soft); font-size: .9rem; }
.alert { color: var(--alert); }
.card { background: var(--card); border: 1px solid var(--line); border-radius: 8px; padding: .9rem 1rem;
  margin: .6rem 0; }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(12rem, 1fr)); gap: .6rem; }
.tiles .card { margin: 0; padding: .6rem .9rem; }
.figure { font-size: 1.5rem; font-weight: 600; margin: 0; }
.split { display: flex; justify-content: space-between; gap: .2rem 1rem; flex-wrap: wrap; align-items: baseline; }
dl { display: grid; grid-template-columns: 6.5rem minmax(0, 1fr); gap: .35rem .8rem; margin: .6rem 0; }
dt { color: var(--soft); font-size: .9rem; padding-top: .1rem; }
dd { margin: 0; }
summary { cursor: pointer; padding: .25rem 0; }
summary::marker { color: var(--accent); }
.rows > * + * { border-top: 1px solid var(--line); }
.row { padding: .55rem 0; }
.pair { display: grid; grid-template-columns: 1fr 1fr; gap: .2rem 2rem; align-items: end; margin-bottom: .4rem; }
.pair.top { align-items: start; }
dd > p { margin: 0; }
.refs code { display: inline-block; margin: 0 .3rem .25rem 0; }
table { border-collapse: collapse; width: 100%; table-layout: fixed; font-size: .92rem; }
th, td { text-align: right; padding: .3rem .5rem; border-bottom: 1px solid var(--line); }
th:first-child, td:first-child { text-align: left; padding-left: 0; width: 36%; }
tr:last-child td { border: 0; }
svg { display: block; width: 100%; overflow: visible; }
svg text { fill: var(--soft); font-size: 12px; }
svg line { stroke: var(--soft); }
svg .range { stroke: var(--accent); stroke-width: 4; }
svg .track { fill: var(--code); }
svg .accent { fill: var(--accent); }
svg .tool { fill: var(--tool); } svg .model { fill: var(--model); }
svg .idle { fill: var(--idle); } svg .human, svg .before { fill: var(--human); }
.key { display: inline-block; margin-right: .9rem; white-space: nowrap; }
.key svg { display: inline; width: 10px; margin-right: .3rem; }
@media (max-width: 36rem) { dl, .pair { display: block; } dt { margin-top: .45rem; } }
"""

"""Text that fits the terminal, with a little colour where there is one."""

from __future__ import annotations

import os
import re
import sys
import textwrap
from collections.abc import Callable, Sequence
from typing import TypeVar

from lib import cli, redact, shell
from pixel_retro.report import AnyReport

_Report = TypeVar("_Report", bound=AnyReport)
DEFAULT_WIDTH = 100
_WIDEST = 140
_STYLES = {"bold": "1", "dim": "2", "accent": "36", "alert": "33"}
_JOINED = "\ue000"  # stands for a space that must not break, as in a ref
_KEPT_WHOLE = re.compile(r" #|(?<=\[id) |(?<![^ (“])`[^`]{1,30}`")


class Terminal:
    """Collects lines. Whatever it is given is made inert first, so colour can only come from here."""

    def __init__(self, width: int = DEFAULT_WIDTH, colour: bool = False) -> None:
        self.width = width
        self.colour = colour
        self.lines: list[str] = []

    @classmethod
    def for_stdout(cls) -> Terminal:
        attached = sys.stdout.isatty()
        columns = os.environ.get("COLUMNS", "")
        width = int(columns) if columns.isdecimal() else os.get_terminal_size().columns if attached else 0
        colour = attached and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        return cls(min(max(width or DEFAULT_WIDTH, 40), _WIDEST), colour)

    def blank(self) -> None:
        self.lines.append("")

    def heading(self, text: str) -> None:
        """Start a section."""
        if self.lines:
            self.blank()
        self.paragraph(text, style="bold")

    def paragraph(self, text: str, lead: str = "", style: str = "") -> None:
        """Wrap text; its later lines hang under the end of `lead`."""
        lead = redact.printable(lead)
        unbroken = _KEPT_WHOLE.sub(lambda span: span[0].replace(" ", _JOINED), redact.printable(text))
        wrapped = textwrap.wrap(unbroken, max(self.width - len(lead), 10), break_on_hyphens=False) or [""]
        for index, line in enumerate(wrapped):
            start = " " * len(lead) if index else self._paint(lead, style or "dim")
            self.lines.append((start + self._paint(line.replace(_JOINED, " "), style)).rstrip())

    def command(self, text: str, lead: str = "") -> None:
        """Add a command that can be pasted: where it does not fit, lines end in a backslash."""
        words = redact.printable(text).split(" ") if "'" not in text and not shell.WINDOWS else [redact.printable(text)]
        if len(lead) + max(map(len, words)) + 2 > self.width:
            words = [" ".join(words)]  # breaking would not make it fit
        lines = [words[0]]
        for word in words[1:]:
            if len(lead) + len(lines[-1]) + len(word) + 3 > self.width:
                lines[-1] += " \\"
                lines.append(word)
            else:
                lines[-1] += " " + word
        for index, line in enumerate(lines):
            self.lines.append((" " * len(lead) if index else self._paint(lead, "dim")) + self._paint(line, "accent"))

    def table(self, rows: Sequence[Sequence[str]], right: Sequence[int] = (), indent: int = 2) -> None:
        """Align rows, the first as a header; `right` lists right-aligned columns. The widest column gives way."""
        cells = [[redact.one_line(cell, 1000) for cell in row] for row in rows]
        widths = [max(len(row[column]) for row in cells) for column in range(len(cells[0]))]
        words = [
            max(len(word) for row in cells for word in [*row[column].split(), ""]) for column in range(len(widths))
        ]
        for floors in (words, [12] * len(widths)):  # words are broken only as a last resort
            while indent + sum(widths) + 2 * (len(widths) - 1) > self.width:
                roomy = [column for column, floor in enumerate(floors) if widths[column] > floor]
                if not roomy:
                    break
                widths[max(roomy, key=widths.__getitem__)] -= 1
        for number, row in enumerate(cells):
            wrapped = [textwrap.wrap(cell, max(width, 1), break_on_hyphens=False) for cell, width in zip(row, widths)]
            for depth in range(max(1, *map(len, wrapped))):
                parts = [lines[depth] if depth < len(lines) else "" for lines in wrapped]
                padded = [p.rjust(w) if c in right else p.ljust(w) for c, (p, w) in enumerate(zip(parts, widths))]
                self.lines.append(" " * indent + self._paint("  ".join(padded).rstrip(), "" if number else "dim"))

    def text(self) -> str:
        return "\n".join(self.lines)

    def _paint(self, text: str, style: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self.colour and style and text.strip() else text


def print_report(report: _Report, draw: Callable[[Terminal, _Report], None], as_json: bool) -> None:
    """Print a document as JSON, or as text with its warnings on stderr."""
    if as_json:
        cli.print_json(report)
        return
    out = Terminal.for_stdout()
    draw(out, report)
    cli.warn(report["warnings"])
    print(out.text())

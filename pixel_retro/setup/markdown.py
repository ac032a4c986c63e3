"""The text of a file of the setup: reading it, and what Markdown makes of its lines."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lib import Refused, store

MAX_FILE_BYTES = 1 << 20
_OPENING_LINES = 10
# A comment speaks of its own file. Prose may be a rule about other files, so more is asked of it.
_GENERATED_IN_COMMENT = re.compile(r"(?i)generated\b|do not (?:edit|modify)|be overwritten")
_GENERATED = re.compile(
    r"(?i)\bthis (?:file|document) (?:is|was|has been) (?:auto\w*[- ]?)?generated|do not (?:edit|modify) this file"
    r"|^(?![-*+] )\W*(?:(?:auto(?:matically)?[- ]?|code )?generated (?:by|from|with|file)\b|auto-?generated\W*$"
    r"|do not (?:edit|modify)(?: by hand| manually)?\W*$)"
)


class Line(NamedTuple):
    number: int
    text: str
    in_code: bool  # inside a fenced block
    language: str = ""  # of that block


def read(path: str, warnings: list[str]) -> str:
    """Return a file's text, or "" with a warning."""
    try:
        if os.path.getsize(path) <= MAX_FILE_BYTES:
            return store.read_text(path)
        warnings.append(f"{path}: not read: larger than the limit of {MAX_FILE_BYTES >> 20} MiB for a setup's file")
    except OSError as error:
        warnings.append(f"{path}: not read: {error.strerror}")
    except Refused as why:
        warnings.append(str(why))
    return ""


def front_matter(text: str) -> dict[str, str]:
    r"""Return the top-level fields that open a SKILL.md, each on one line.

    >>> front_matter('---\nname: "ship"\ndescription: >\n  Tags and\n  pushes.\n---\nBody')
    {'name': 'ship', 'description': 'Tags and pushes.'}
    """
    lines = [line.rstrip() for line in text.lstrip().split("\n")]
    if lines[0] != "---" or "---" not in lines[1:]:
        return {}
    fields: dict[str, list[str]] = {}
    value: list[str] = []
    for line in lines[1 : lines.index("---", 1)]:
        if field := re.match(r"([\w-]+) *:(?: +[>|][+-]?$|\s+|$)(.*)", line):
            value = fields[field[1]] = [field[2]]
        elif not line.startswith("#"):
            value.append(line)
    return {key: _unquoted(" ".join(" ".join(parts).split())) for key, parts in fields.items()}


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value


def lines(text: str) -> Iterator[Line]:
    """Yield the lines that hold anything, less the fences of code blocks."""
    fence = language = ""
    for number, line in enumerate(text.split("\n"), 1):
        mark = re.match(r"\s*(`{3,}(?=[^`]*$)|~{3,})", line)
        if mark and (not fence or (mark[1].startswith(fence) and line.strip() == mark[1])):
            fence, language = ("", "") if fence else (mark[1], line[mark.end() :].strip())
        elif line.strip():
            yield Line(number, line.rstrip(), bool(fence), language)


def paragraphs(split: Iterable[Line]) -> list[Line]:
    """Join the lines of each wrapped paragraph or list item, under the number of its first."""
    joined: list[Line] = []
    open_at = -1  # the line that would go on with the last one
    for line in split:
        starts = line.in_code or re.match(r"\s*(?:[-*+] |\d+[.)] |#+ |[|<>@]|---|\*\*|[\w-]+: )", line.text)
        if line.number == open_at and not starts:
            joined[-1] = joined[-1]._replace(text=f"{joined[-1].text[:2000]} {line.text.strip()}")
        else:
            joined.append(line)
        open_at = -1 if line.in_code or line.text.startswith(("#", "---")) else line.number + 1
    return joined


def imports(text: str) -> list[str]:
    r"""Return the paths that instructions pull in with `@path`. In code or a comment, that is only a mention.

    >>> imports("@AGENTS.md\nSee @docs/style.md#go and `@notes.md`, or write to me@example.com")
    ['AGENTS.md', 'docs/style.md']
    """
    prose = re.sub(
        r"`[^`\n]*`|(?s:<!--.*?(?:-->|$))", "", "\n".join(line.text for line in lines(text) if not line.in_code)
    )
    return [path.rstrip(".,;:!?)") for path in re.findall(r"(?<!\S)[*_]*@([\w~./][^\s#*]*)", prose)]


def opening_comment(text: str) -> str:
    r"""Return the comment that comes before all else but front matter and a title, on one line.

    >>> opening_comment("# Shop\n<!--\nNe pas modifier\n-->"), opening_comment("- Be brief.\n<!-- a -->")
    ('Ne pas modifier', '')
    """
    found = re.match(r"(?s)\s*(?:---\n.*?\n---\s+)?(?:# [^\n]*\s+)?((?:<!--.*?(?:-->\s*|$))+)", text[:2000])
    return " ".join(re.sub("<!--|-->", " ", found[1]).split()) if found else ""


def generated(text: str) -> str:
    """Return the opening words that say a program writes this file, or ""."""
    if _GENERATED_IN_COMMENT.search(comment := opening_comment(text)):
        return comment[:200]
    opening = text.split("\n", _OPENING_LINES)[:_OPENING_LINES]
    return next((line.strip() for line in opening if _GENERATED.search(line[:200])), "")

"""Take values out of a record. A wrong type raises, and the reader then names the line."""

from __future__ import annotations

import re
from typing import Any
from zlib import crc32


def text(value: object) -> str:
    """Return a value that must be text."""
    if isinstance(value, str):
        return value
    raise TypeError("text expected")


def whole(value: object) -> int | None:
    """Return a count that a model wrote, as a number or as digits."""
    if isinstance(value, str):
        return int(value) if value.isdecimal() and len(value) < 10 else None
    return int(value) if isinstance(value, (int, float)) and 0 <= value < 1e10 else None


def content_text(content: Any) -> str:
    """Return the text of a message's content: a string, or a list of blocks."""
    if isinstance(content, str):
        return content
    if content is None:
        return ""
    if not isinstance(content, list):
        raise TypeError("text or a list expected")
    if len(content) == 1 and type(only := content[0].get("text")) is str:
        return only
    return "\n".join([block["text"] for block in content if block.get("text")])


def first_text(arguments: Any, *names: str) -> str:
    """Return the first of these arguments that is text. Models send malformed ones, and the host answers them."""
    if isinstance(arguments, dict):
        for name in names:
            if isinstance(value := arguments.get(name), str):
                return value
    return ""


def count(usage: Any, name: str) -> int:
    """Return one of a request's token counts; a host leaves out those that do not apply."""
    value = usage.get(name)
    return value if type(value) is int and 0 < value < 1e10 else 0


def place(arguments: Any, *names: str) -> str:
    """Join the arguments that say where a read or a search looks.

    >>> place({"path": "src", "offset": 0, "glob": "*.py"}, "path", "glob", "offset")
    'src *.py'
    """
    return " ".join([str(value) for name in names if (value := arguments.get(name))])


def change(old: str, new: str) -> tuple[int, int]:
    """Return what stands for an edit's two texts, the same in every process."""
    return crc32(old.encode(errors="replace")), crc32(new.encode(errors="replace"))


def patched_files(patch: str) -> list[str]:
    """Return the files that an `apply_patch` text changes, each once."""
    named = re.findall(r"\*\*\* (?:(?:Update|Add|Delete) File|Move to): (.{1,500})", patch) if patch else []
    return list(dict.fromkeys(map(str.strip, named)))

"""The language of what is printed. A sentence stands in English where it is drawn; french.json translates it."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from contextvars import ContextVar
from functools import cache

# Marks a table whose values reach `tr`, so that the catalogue's test finds them.
Sentences = Mapping[str, str]

_chosen = ContextVar("language", default="en")


def choose(asked: str | None) -> None:
    """Each script calls this once, with its --lang."""
    locale = os.environ.get("LC_ALL") or os.environ.get("LC_MESSAGES") or os.environ.get("LANG") or ""
    _chosen.set(asked or ("fr" if locale.lower().startswith("fr") else "en"))


def chosen() -> str:
    return _chosen.get()


def tr(english: str, /, **values: object) -> str:
    """Return a sentence in the chosen language, filled in."""
    return (_french().get(english, english) if chosen() == "fr" else english).format(**values)


def count(number: int, noun: str) -> str:
    """Write a number with its noun, which is given as "singular/plural".

    >>> count(1, "repository/repositories")
    '1 repository'
    """
    plural = number > 1 or (number == 0 and chosen() != "fr")
    return f"{number} {tr(noun).split('/')[plural]}"


@cache
def _french() -> dict[str, str]:
    with open(os.path.join(os.path.dirname(__file__), "french.json"), encoding="utf-8") as file:
        catalogue: dict[str, str] = json.load(file)
    return catalogue

"""The permission rules that an agent's settings hold."""

from __future__ import annotations

import json
import os
import re
from fnmatch import fnmatchcase

from pixel_retro.setup import markdown
from pixel_retro.setup.hosts import Loader
from pixel_retro.setup.inventory import Places


def listed(text: str, decision: str) -> list[str]:
    """Return a settings file's rules with one decision: allow, ask or deny."""
    try:
        return [str(rule) for rule in json.loads(text)["permissions"][decision]]
    except (ValueError, KeyError, TypeError, RecursionError):  # not such settings, so perhaps Codex's file of rules
        return [line for line in text.split("\n") if f'decision="{decision}"' in line]


def overruling(rule: str, host: Loader, places: Places) -> str:
    """Return the rule of the settings that allows this already, or that would beat it."""
    names = (*host.settings, *([host.allow_rules.file] if host.allow_rules else ()))
    for path in filter(os.path.isfile, (places.of(host, name) for name in names)):
        text = markdown.read(path, [])
        stricter = (one for decision in ("ask", "deny") for one in listed(text, decision) if overlaps(one, rule))
        if found := rule if rule in text else next(stricter, ""):
            return found
    return ""


def overlaps(other: str, rule: str) -> bool:
    """Whether two of Claude Code's permission rules cover a command in common, however each is spelt.

    >>> [overlaps(other, "Bash(gh pr view *)") for other in ("Bash(gh:*)", "Bash", "Bash(gh * view 7)", "Bash(git *)")]
    [True, True, True, False]
    >>> overlaps("*", "Bash(make lint)"), overlaps("mcp__*", "Bash(make lint)")
    (True, False)
    """
    (tool, _, theirs), (own_tool, _, ours) = (one.removesuffix(")").partition("(") for one in (other, rule))
    theirs, ours = (re.sub(r"[ :]\*$", " *", words or "*") for words in (theirs, ours))
    same_tool = fnmatchcase(own_tool, tool)
    if "*" not in ours:
        return same_tool and any(fnmatchcase(line, theirs) for line in (ours, f"{ours} "))
    start, own_start = theirs.partition("*")[0] if "*" in theirs else f"{theirs} ", ours.removesuffix("*")
    return same_tool and (start.startswith(own_start) or ("*" in theirs and own_start.startswith(start)))

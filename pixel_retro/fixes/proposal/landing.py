"""The rules on where a change lands: files stay valid, a new line is read, and no other file is hidden."""

from __future__ import annotations

import ast
import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence

from lib import redact, store
from pixel_retro.fixes.proposal import wording
from pixel_retro.fixes.proposal.changes import Change
from pixel_retro.fixes.proposal.proposal import Broken
from pixel_retro.friction import allow
from pixel_retro.setup.loading import Folder
from pixel_retro.transcripts.hosts.table import HOSTS, Host

_PARSERS: dict[str, tuple[str, Callable[[str], object]]] = {".json": ("JSON", json.loads), ".py": ("Python", ast.parse)}
if sys.version_info >= (3, 11):
    import tomllib

    _PARSERS[".toml"] = ("TOML", tomllib.loads)


def of_content(planned: Sequence[Change]) -> Iterator[Broken]:
    for change in planned:
        language, parser = _PARSERS.get(os.path.splitext(change.name)[1].lower(), ("", str))
        if (fault := _fault(parser, change.after)) and not (change.before and _fault(parser, change.before)):
            yield Broken("valid", f"{change.name} would no longer be valid {language}: {fault}")
        added = "\n".join(change.marked("+"))
        if redact.printable(added) != added:
            yield Broken("visible", f"{change.name}: an added line holds a character that a reviewer cannot see")
        if change.is_instructions and _lands_enclosed(change):
            way_out = "give the diff a line of context, or draft it again"
            yield Broken("applies", f"{change.name}: the new line would land in a code block or a comment; {way_out}")


def of_hiding(planned: Sequence[Change]) -> Iterator[Broken]:
    for change, host, hidden in _hidden(planned):
        if host.imports:
            way_out = (
                f"begin it with `@{'../' * os.path.basename(os.path.dirname(change.path)).startswith('.')}{hidden}`"
            )
            yield Broken("hides", f"a new {change.name} stops {host.title} loading {hidden}; {way_out}")
        elif hidden not in store.decode(change.after or b""):
            way_out = f"begin it with a line that says to read `{hidden}` too"
            yield Broken("hides", f"a new {change.name} stops {host.title} loading {hidden}; {way_out}")


def warnings(planned: Sequence[Change]) -> Iterator[str]:
    for change, host, hidden in _hidden(planned):
        if not host.imports:
            yield f"{host.title} will load {change.name} in place of {hidden}, and read {hidden} only when told to"
    for change in planned:
        for rule in _wide_allow_rules(change):
            yield f"{change.name} would allow {redact.mask(rule)} unasked, which may do more than read or check"
        name, size = os.path.basename(change.name), len(change.after or b"")
        for host in Folder(os.path.dirname(change.path), {name: ""}).past_limit(name, size):
            limit = f"{host.title} loads only the first {host.max_instruction_bytes >> 10} KiB"
            yield f"{change.name} will have {size / 1024:.1f} KiB, and {limit}: it never sees what lies past that limit"


def _wide_allow_rules(change: Change) -> Iterator[str]:
    """Yield the allow rules that a change adds, and that no draft would have."""
    known = [host.allow_rules for host in HOSTS.values() if host.allow_rules]
    for rules in (rules for rules in known if os.path.dirname(rules.file) == os.path.dirname(change.name)):
        old = _allowed(change.before)
        yield from (rule for rule in _allowed(change.after) if rule not in old and not allow.is_safe(rule, rules))


def _allowed(content: bytes | None) -> list[str]:
    text = store.decode(content or b"")
    try:
        return [str(rule) for rule in json.loads(text)["permissions"]["allow"]]
    except (ValueError, KeyError, TypeError, RecursionError):  # not such settings, so perhaps a file of rules
        return [line for line in text.splitlines() if 'decision="allow"' in line]


def _hidden(planned: Sequence[Change]) -> Iterator[tuple[Change, Host, str]]:
    for change in planned:
        if change.is_instructions and change.before is None:
            folder, name = os.path.split(change.path)
            if os.path.basename(folder).startswith("."):  # as in .claude/CLAUDE.md
                folder, name = os.path.dirname(folder), f"{os.path.basename(folder)}/{name}"
            for host, hidden in Folder(folder).hidden_by(name, store.decode(change.after or b"")):
                yield change, host, hidden


def _fault(parser: Callable[[str], object], content: bytes | None) -> str:
    try:
        parser(store.decode(content or b""))
    except (ValueError, SyntaxError, RecursionError) as error:
        return str(error)
    return ""


def _lands_enclosed(change: Change) -> bool:
    """Only for lines that are placed by their number, or at the end: context would show that it is meant."""
    lines = store.decode(change.before or b"").splitlines()
    blind = (hunk for patch in change.patches for hunk in patch.hunks if not hunk.side("-"))
    return any(wording.ends_enclosed(lines[: hunk.old_start]) for hunk in blind)

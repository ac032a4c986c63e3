"""Checks as they are written in a file, and as they are kept in the state folder."""

from __future__ import annotations

import argparse
import difflib
import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lib import Refused, Word, patterns, redact, store
from lib.window import iso, parse_iso
from pixel_retro.setup.git import Git
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.scope import Scope

VERSION = 1
GUARD_FOLDERS = SHARED_GUARDS, PERSONAL_GUARDS = ".agents/guard", ".agents/guard.local"
MAX_CHECKS = 200
MAX_RULE_CHARS = 600
FIELDS = ("when", "needs", "after", "never", "instead")
FORMS = 'a check is {"id", "rule", "when", "needs"}, with "after" if wanted, or {"id", "rule", "never"}, with "instead"'
_STEPS = 'a step is "run", "edit", "read" or "skill" and a regular expression, as in "run git commit"; or "stop"'
_PLACE = re.compile(r"(\S+|[^`,;]+\.\w+):(\d{1,7})(?:-(\d{1,7}))?")


class Line(Word):
    """What has become of a kept check's line."""

    SAME = "same"
    CHANGED = "changed"
    GONE = "gone"


class Check(NamedTuple):
    id: str
    rule: str  # its words
    steps: Mapping[str, tuple[str, ...]]  # by field, as written
    place: str = ""  # where the rule stands, as CLAUDE.md:82
    since: float | None = None
    repo: str = ""  # whose sessions count, spelt like Scope.repo
    line: Line = Line.SAME


def add_option(to: argparse.ArgumentParser) -> None:
    to.add_argument("--checks", metavar="FILE", help="rules to count, as in references/checks.md; - is stdin")


def chosen(path: str | None, scope: Scope) -> list[Check]:
    """Return the checks of a file, if one is named, and the kept ones that it does not replace."""
    given = load(path, scope) if path else []
    return given + [check for check in kept(scope) if all(check.id != other.id for other in given)]


def load(path: str, scope: Scope) -> list[Check]:
    name = "standard input" if path == "-" else path
    items = store.read_json(os.path.expanduser(path))
    if isinstance(items, dict):
        items = items.get("checks", [items])
    if not isinstance(items, list) or not items:
        raise Refused(f"{name}: expected a list of checks; {FORMS}")
    if len(items) > MAX_CHECKS:
        raise Refused(f"{name}: more than the limit of {MAX_CHECKS} checks")
    checks: dict[str, Check] = {}
    git = Git(_named_folder(scope) or repos.checkout_of(scope.cwd) or scope.cwd)
    for number, item in enumerate(items, 1):
        called = f" ({item['id']!s:.40})" if isinstance(item, dict) and "id" in item else ""
        label = f"{name}: check {number}{called}"
        try:
            check = _placed(_parse(item), git, scope)
        except ValueError as error:
            raise Refused(f"{label}: {error}") from None
        if checks.setdefault(check.id, check) is not check:
            raise Refused(f"{label}: an earlier check has this id")
    return list(checks.values())


def as_item(check: Check) -> dict[str, Any]:
    """Return a check as it is stored: whole, so that it needs no file to mean the same tomorrow."""
    about = {"id": check.id, "rule": check.rule, "place": check.place, "since": iso(check.since), "repo": check.repo}
    return {**about, **{field: list(steps) for field, steps in check.steps.items()}}


def from_item(item: Mapping[str, Any]) -> Check:
    """Read what `as_item` wrote. Raises ValueError."""
    written = {key: value for key, value in item.items() if key not in ("place", "repo")}
    return _parse(written)._replace(place=str(item.get("place", "")), repo=str(item.get("repo", "")))


def _parse(item: Any) -> Check:
    if not isinstance(item, dict):
        raise ValueError(f"not an object; {FORMS}")
    if unknown := [key for key in item if key not in ("id", "rule", "since", *FIELDS)]:
        raise ValueError(f"unknown key {unknown[0][:40]!r}; {FORMS}")
    if not (isinstance(item.get("id"), str) and re.fullmatch(r"\w[\w.-]{0,39}", item["id"])):
        raise ValueError('"id" must be one short word, such as "fmt"')
    if not (isinstance(item.get("rule"), str) and item["rule"].strip()):
        raise ValueError('"rule" must be a place, such as "CLAUDE.md:82", or the rule\'s sentence')
    steps = {field: _steps(field, item[field]) for field in FIELDS if item.get(field) is not None}
    if set(steps) - {"after"} != {"when", "needs"} and set(steps) - {"instead"} != {"never"}:
        raise ValueError(f"it has {', '.join(steps) or 'no step'}; {FORMS}")
    try:
        since = parse_iso(str(item["since"]), local=True) if item.get("since") else None
    except ValueError:
        raise ValueError('"since" must be a date, such as "2026-04-18"') from None
    return Check(item["id"], _words(item["rule"]), steps, since=since)


def _steps(field: str, given: Any) -> tuple[str, ...]:
    listed = given if isinstance(given, list) and given else [given]
    steps = []
    for step in listed:
        kind, _, pattern = step.strip().partition(" ") if isinstance(step, str) else ("", "", "")
        if kind not in (("run", "edit", "read", "skill") if pattern else ("stop",)):
            raise ValueError(f'"{field}" is {json.dumps(step):.80}; {_STEPS}')
        if "\b" in pattern:
            raise ValueError(rf'"{field}" holds a backspace; in JSON, the end of a word is written \\b')
        if pattern not in ("", ".*") and (fault := patterns.fault_in(pattern.strip(), "step")):
            raise ValueError(f'the pattern of "{field}" {fault}')
        steps.append(f"{kind} {pattern.strip()}".strip())
    return tuple(steps)


def _words(text: str) -> str:
    return redact.one_line(redact.mask(re.sub(r"^\s*(?:[-*+]|\d+\.|#+) ", "", text)), MAX_RULE_CHARS)


def root_of(scope: Scope) -> str:
    """Return the repository that the command is about, or "" outside any."""
    return _named_folder(scope) or (repos.checkout_of(scope.cwd) and repos.root_of(scope.cwd))


def _named_folder(scope: Scope) -> str:
    return scope.repo if os.path.isabs(scope.repo) and os.path.isdir(scope.repo) else ""


def _placed(check: Check, git: Git, scope: Scope) -> Check:
    """Give a rule that is a place its words, and the day that they were written."""
    check = check._replace(repo=scope.repo or root_of(scope))
    place = _PLACE.fullmatch(check.rule)
    if not place:
        return check
    path, first, last = _path(place[1], git.root, scope), int(place[2]), int(place[3] or place[2])
    if not os.path.isfile(path):
        raise ValueError(f"there is no file {place[1]} in {git.root}; give a place there, or the rule's sentence")
    text = store.read_text(path)
    words = _words("\n".join(text.split("\n")[first - 1 : last]))
    if not words:
        raise ValueError(f"nothing is written at {check.rule}")
    since = git.written(path, text).get(first) if check.since is None else check.since
    return check._replace(rule=words, place=check.rule, since=since)


def _path(written: str, root: str, scope: Scope) -> str:
    return os.path.join(scope.user_home, written[2:]) if written.startswith("~/") else os.path.join(root, written)


def kept(scope: Scope) -> list[Check]:
    """Return the checks that the current repository keeps or guards; outside any, the kept ones of all."""
    here, stored = root_of(scope), _read(scope)
    if here:
        stored = {here: list({check.id: check for check in (*guarded(here), *stored.get(here, ()))}.values())}
    else:  # a folder without git may have guards too
        stored = {scope.cwd: guarded(scope.cwd), **stored}
    return [_followed(check, root or scope.cwd, scope) for root, checks in stored.items() for check in checks]


def guarded(root: str) -> list[Check]:
    """Return the checks that a repository's guards enforce now."""
    checks = []
    for path in sorted(path for folder in GUARD_FOLDERS for path in Path(root, folder).glob("*.json")):
        try:
            checks.append(from_item({**store.read_json(str(path)), "id": path.stem, "repo": root}))
        except (ValueError, TypeError) as error:
            raise Refused(f"{path}: {error}") from None
    return checks


def _followed(check: Check, root: str, scope: Scope) -> Check:
    """Find a rule's line again, wherever in its file it has moved."""
    place = _PLACE.fullmatch(check.place)
    if not place:
        return check
    path, more = _path(place[1], root, scope), int(place[3] or place[2]) - int(place[2])
    lines = store.read_text(path).split("\n") if os.path.isfile(path) else []
    texts = [_words("\n".join(lines[at : at + more + 1])) for at in range(len(lines))]
    closest = [check.rule] if check.rule in texts else difflib.get_close_matches(check.rule, texts, 1)
    if not closest:
        return check._replace(line=Line.GONE)
    first = texts.index(closest[0]) + 1
    where = f"{place[1]}:{first}" + (f"-{first + more}" if more else "")
    return check._replace(place=where, line=Line.SAME if closest[0] == check.rule else Line.CHANGED)


def keep(checks: Sequence[Check], scope: Scope) -> None:
    """Store checks for the current repository. Each replaces a kept one of the same id."""
    _change(scope, lambda old: list({check.id: check for check in (*old, *checks)}.values()))


def forget(check_id: str, scope: Scope) -> None:
    gone = pick(check_id, _read(scope).get(root_of(scope), []))
    _change(scope, lambda old: [check for check in old if check.id != gone.id])


def pick(typed: str, checks: Sequence[Check]) -> Check:
    """Return the check with this id, or the only one whose id starts so."""
    found = [one for one in checks if one.id == typed] or [one for one in checks if one.id.startswith(typed)]
    if len(found) != 1:
        known = f"use one of {', '.join(one.id for one in checks)}" if checks else "none is given or kept here"
        raise Refused(f"no single check is called {typed[:40]!r}: {known}")
    return found[0]


def _file(scope: Scope) -> str:
    return os.path.join(scope.state, "checks.json")


def _read(scope: Scope) -> dict[str, list[Check]]:
    path = _file(scope)
    if not store.exists(path):
        return {}
    stored = store.read_json(path)
    try:
        if stored["version"] > VERSION:
            raise Refused(f"{path} was written by a newer pixel-retro (format {stored['version']}); update this one")
        return {root: list(map(from_item, items)) for root, items in stored["repositories"].items()}
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise Refused(f"{path} is damaged ({error}); mend it, or move it away and keep the checks again") from None


def _change(scope: Scope, changed: Callable[[list[Check]], list[Check]]) -> None:
    with store.locked(_file(scope)):
        stored, root = _read(scope), root_of(scope)
        stored[root] = changed(stored.get(root, []))
        repositories = {root: list(map(as_item, checks)) for root, checks in stored.items() if checks}
        store.replace(_file(scope), json.dumps({"version": VERSION, "repositories": repositories}, indent=1) + "\n")

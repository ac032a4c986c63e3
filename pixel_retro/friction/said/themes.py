"""Themes: turns that the agent running the skill has grouped. Their refs are checked and counted here."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from lib import Refused, patterns, redact, store
from pixel_retro.friction.model import Grouped, Matches, Occurrence, Said
from pixel_retro.friction.said import repeated, wording
from pixel_retro.friction.said.turns import Turn, folded
from pixel_retro.friction.vocabulary import Signal, ThemeKind
from pixel_retro.transcripts.events import LeftOut
from pixel_retro.transcripts.vocabulary import Family

MAX_THEMES = 100
_MAX_TEXT_CHARS = 2000
_SHOWN_REFS = 10
_FORM = 'a list such as [{"title": "…", "kind": "request", "refs": ["claude:5e6585e2 #300"]}]'
_REF = r"\s*([a-z]+):([^\s#]+)\s*#\s*([0-9]{1,12})\s*"


_FAMILIES = {ThemeKind.REQUEST: Family.REQUEST, ThemeKind.SUCCESS: Family.SUCCESS}


class Theme(NamedTuple):
    title: str
    kind: ThemeKind
    refs: tuple[str, ...]
    proposal: str = ""
    pattern: str = ""
    place: str = ""  # how an error names it
    ignored: tuple[str, ...] = ()  # its other keys

    @property
    def fingerprint(self) -> str:
        """Made of the title's words, so that a like title next week is the same finding."""
        words = wording.words_of(self.title) or wording.words_of("".join(map("{:x}x".format, self.title.encode())))
        return wording.fingerprint(words, wording.THEME_PREFIX)


class Counted(NamedTuple):
    occurrences: list[Occurrence]  # of the themes, and of the repeated requests that none replaces
    grouped: dict[str, Grouped]  # by cause


def load(path: str) -> list[Theme]:
    """Read a themes file; `-` is standard input. One bad item refuses the whole file."""
    items, name = store.read_json(path), "the themes on standard input" if path == "-" else path
    if isinstance(items, dict):
        items = items.get("themes", [items])
    if not isinstance(items, list):
        raise Refused(f"{name}: expected {_FORM}")
    if len(items) > MAX_THEMES:
        raise Refused(f"{name}: more than the limit of {MAX_THEMES} themes")
    found: dict[str, Theme] = {}
    for number, item in enumerate(items, 1):
        theme = _theme(item, f"{name}: item {number}")
        if found.setdefault(theme.fingerprint, theme) is not theme:
            raise Refused(f"{theme.place}: an earlier item has the same title; join their refs, or retitle one")
    return list(found.values())


def count(
    themes: Sequence[Theme],
    turns: Sequence[Turn],
    requests: list[Occurrence],
    may_quote: Callable[[str], bool],
    secrets: Iterable[str] | redact.Secrets = (),
) -> Counted:
    """Give each theme an occurrence for each turn that its refs stand for."""
    folds = _Folds(turns)
    members = [
        list({turn.ref: turn for ref in theme.refs for turn in folds.of(ref, theme)}.values()) for theme in themes
    ]
    listed = [turn for turn in turns if not turn.left_out]
    named = {f"{theme.place}: `pattern`": theme.pattern for theme in themes if theme.pattern}
    patterns.refuse_runaways(named, [turn.whole for turn in listed] if named else [])
    found = []
    grouped: dict[str, Grouped] = {}
    for theme, own in zip(themes, members):
        refs = {turn.ref for turn in own}
        covered = set() if theme.kind == ThemeKind.SUCCESS else _mostly_among(requests, refs)
        # Its turns keep the fingerprints of what it replaces, so that an answer in the ledger holds for both.
        inherited = {item.ref: item.fingerprint for item in requests if item.cause in covered}
        requests = [item for item in requests if item.cause not in covered]
        title, family = redact.one_line(redact.mask(theme.title, secrets)), _FAMILIES.get(theme.kind, Family.PREFERENCE)
        cause, kept = theme.fingerprint, redact.printable(redact.mask(theme.pattern, secrets))
        for turn in own:
            is_reminder = turn.sent_back or bool(turn.brought.family)
            is_chore = theme.kind == ThemeKind.REQUEST and wording.is_short(turn.text) and not is_reminder
            fingerprint, said = (
                inherited.get(turn.ref, cause),
                Said(turn.whole * may_quote(turn.repo), is_chore=is_chore),
            )
            found.append(repeated.occurrence(turn, Signal.THEME, family, fingerprint, cause, said))
        grouped[cause] = Grouped(
            title,
            theme.kind,
            redact.one_line(redact.mask(theme.proposal, secrets), _MAX_TEXT_CHARS),
            "" if patterns.fault_in(kept) else kept,  # masking can break it
            _matches(theme.pattern, refs, listed) if theme.pattern else None,
            tuple(sorted(covered)),
        )
    return Counted(requests + found, grouped)


def _theme(item: object, place: str) -> Theme:
    if not isinstance(item, dict):
        raise Refused(f"{place}: expected an object; the file is {_FORM}")
    texts = {}
    for key in ("title", "kind", "proposal", "pattern"):
        text = "" if item.get(key) is None else item[key]
        if not isinstance(text, str) or len(text) > _MAX_TEXT_CHARS:
            raise Refused(f"{place}: `{key}` must be a text of at most {_MAX_TEXT_CHARS} characters")
        texts[key] = text if key == "pattern" else text.strip()
    if not texts["title"]:
        raise Refused(f"{place}: `title` is missing")
    place = f"{place} ({_quoted(texts['title'])})"
    if texts["kind"].lower() not in list(ThemeKind):
        raise Refused(f"{place}: `kind` must be one of {', '.join(ThemeKind)}")
    refs = item.get("refs")
    if not isinstance(refs, list) or not refs:
        raise Refused(f"{place}: `refs` must list at least one ref from `recall.py said`")
    for ref in refs:
        if not isinstance(ref, str) or not re.fullmatch(_REF, ref):
            raise Refused(f"{place}: {_quoted(str(ref))} is not a ref; write it as `agent:id #turn`")
    if fault := texts["pattern"] and patterns.fault_in(texts["pattern"]):
        raise Refused(f"{place}: `pattern` {fault}")
    kind, ignored = ThemeKind(texts["kind"].lower()), tuple(map(_quoted, sorted(set(item) - {*texts, "refs"})))
    return Theme(texts["title"], kind, tuple(refs), texts["proposal"], texts["pattern"], place, ignored)


def _quoted(text: str) -> str:
    return repr(redact.one_line(redact.mask(text), 60))


class _Folds:
    """The turns that a ref stands for."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        self.fold_of = {turn.ref: fold for fold in folded(turns) for turn in fold}
        self.on_line: dict[tuple[str, int], list[Turn]] = defaultdict(list)
        for turn in turns:
            if turn.left_out != LeftOut.SCRIPTED:
                self.on_line[turn.agent, turn.turn].append(turn)

    def of(self, ref: str, theme: Theme) -> list[Turn]:
        agent, name, line = re.findall(_REF, ref)[0]
        found = {}
        for turn in self.on_line.get((agent, int(line)), ()):
            short = turn.ref.partition(":")[2].partition(" ")[0]
            if short.startswith(name) or (name.startswith(short) and turn.session.startswith(name)):
                found[turn.ref] = turn
        if len(found) != 1:
            why = "fits several sessions; type more of the id" if found else "is not a person's turn in this window"
            raise Refused(f"{theme.place}: {_quoted(ref)} {why}; `recall.py said`, with the same options, lists them")
        [turn] = found.values()
        return self.fold_of.get(turn.ref, [turn])


def _mostly_among(requests: list[Occurrence], refs: set[str]) -> set[str]:
    inside = Counter(item.cause for item in requests if item.ref in refs)
    return {cause for cause, total in Counter(item.cause for item in requests).items() if 2 * inside[cause] > total}


def _matches(pattern: str, refs: set[str], turns: Sequence[Turn]) -> Matches:
    search = patterns.compiled(pattern).search
    matched = [turn.ref for turn in turns if search(turn.whole)]
    others = [ref for ref in matched if ref not in refs]
    return Matches(len(refs.intersection(matched)), len(others), tuple(others[-_SHOWN_REFS:]))

"""What was said in a transcript, masked and bounded: around a turn, or wherever a pattern matches."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from lib import redact
from lib.window import Window
from pixel_retro.transcripts import hosts, secrets
from pixel_retro.transcripts.calls import error_line
from pixel_retro.transcripts.events import LogFile, Transcript
from pixel_retro.transcripts.scan import Scan, Summary, scan
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.vocabulary import Family

SHOWN_CHARS = 1500
SKILL_CHARS = 50_000  # a skill is shown whole, since a fix is often an edit to it
_MASKED_CHARS = 200_000  # of a longer text, only the two ends are masked and shown
_SNIPPET_CHARS = 80


class Excerpt(NamedTuple):
    turn: int
    time: float
    role: str  # user, injected, assistant, call or tool
    text: str


class Found(NamedTuple):
    hits: list[tuple[Summary, Excerpt]]  # newest first
    total: int
    scan: Scan[list[Excerpt]]


def between(file: LogFile, first: int, last: int, before: int = 0, after: int = 0) -> tuple[list[Excerpt], Transcript]:
    """Return what lines `first` to `last` say, with a few more excerpts on each side."""
    earlier: list[Excerpt] = []
    inside: list[Excerpt] = []
    later: list[Excerpt] = []

    def keep(turn: int, time: float, role: str, said: str) -> None:
        if turn < first:
            earlier[:] = [*earlier, Excerpt(turn, time, role, said)][-before:] if before else []
        elif turn <= last or len(later) < after:
            (inside if turn <= last else later).append(Excerpt(turn, time, role, said))

    transcript = hosts.read(file, sink=keep)
    outside = {call.turn for call in transcript.calls if call.escalated}
    skills = {told.turn for told in transcript.told if _is_skill(told.source)}
    found = sorted(earlier + inside + later, key=lambda one: one.turn)
    shown = []
    for one, text in zip(found, masked(transcript, found)):
        escalated = one.role == "call" and one.turn in outside
        limit = SKILL_CHARS if one.turn in skills and one.role in ("tool", "injected") else SHOWN_CHARS
        said = _bounded(text, limit, one.role == "tool") + "\n[asked to run outside the sandbox]" * escalated
        shown.append(one._replace(text=said))
    return shown, transcript


def masked(transcript: Transcript, raw: Sequence[Excerpt]) -> list[str]:
    """Return the texts with all that the session revealed masked, and a command's messages too."""
    texts = secrets.masked(transcript, [_ends(one.text, _MASKED_CHARS) for one in raw])
    return [redact.mask_command(text) if one.role == "call" else text for one, text in zip(raw, texts)]


def around(file: LogFile, turn: int) -> tuple[list[Excerpt], Transcript]:
    """Return a turn and its neighbours. For a call, that takes in its last result, however much later it came."""
    found, transcript = between(file, turn, turn, before=2, after=5)
    ending = max((result for result, call in transcript.answers if call == turn), default=0)
    if found and ending > found[-1].turn:
        found += between(file, ending, ending)[0]
    return found, transcript


def last_replies(file: LogFile, spans: Sequence[tuple[int, int | None]], scanned: Scan[Any]) -> list[str]:
    """Return the model's last words between each pair of lines; "" where it said nothing. None is the file's end."""
    last = [Excerpt(0, 0, "assistant", "")] * len(spans)

    def keep(turn: int, time: float, role: str, said: str) -> None:
        for index, (start, end) in enumerate(spans):
            if role == "assistant" and start <= turn and (end is None or turn < end):
                last[index] = Excerpt(turn, time, role, said)

    return [redact.mask(text, scanned.secrets) for text in masked(hosts.read(file, sink=keep), last)]


def matching(transcript: Transcript, pattern: re.Pattern[str], roles: frozenset[str]) -> list[Excerpt]:
    """Return a snippet for each text that matches once masked, so that a search cannot spell out a secret."""
    hits = _Hits(pattern, roles)
    whole = hosts.read(transcript.file, sink=hits)
    return list(_snippets(whole, pattern, hits.own(transcript)))


def search(scope: Scope, pattern: re.Pattern[str], roles: frozenset[str], limit: int) -> Found:
    """Return the newest hits. Only those are masked: the others are counted as they stand."""
    scanned = scan(scope, partial(_places, scope.window), listener=partial(_Places, pattern, roles))
    places = [(hit, summary) for summary, hits in scanned.results for hit in hits]
    places.sort(key=lambda place: (place[0].time, place[0].turn, place[1].file.id), reverse=True)
    shown: list[tuple[Summary, Excerpt]] = []
    tried = 0
    while len(shown) < limit and tried < len(places):
        batch = places[tried : tried + max(limit, tried)]  # more each time that hits lay only inside secrets
        for summary in {summary.file: summary for _, summary in batch}.values():
            wanted = {hit for hit, holder in batch if holder is summary}
            hits = _Hits(pattern, roles)
            transcript = hosts.read(summary.file, sink=hits)
            raw = [one for one in hits.found if one._replace(text="") in wanted]
            shown += [(summary, one) for one in _snippets(transcript, pattern, raw)]
        tried += len(batch)
    shown.sort(key=lambda pair: (pair[1].time, pair[1].turn, pair[0].file.id), reverse=True)
    return Found(shown[:limit], len(shown) + len(places) - tried, scanned)


class _Hits:
    """A sink that notes each text that matches."""

    def __init__(self, pattern: re.Pattern[str], roles: frozenset[str]) -> None:
        self.search, self.roles = pattern.search, roles
        self.found: list[Excerpt] = []

    def __call__(self, turn: int, time: float, role: str, said: str) -> None:
        if role in self.roles and self.search(said):
            self.found.append(Excerpt(turn, time, role, "" if isinstance(self, secrets.PlacesOnly) else said))

    def own(self, transcript: Transcript) -> list[Excerpt]:
        return [hit for hit in self.found if hit.turn > transcript.copied_until]


class _Places(_Hits, secrets.PlacesOnly):
    """The same, without the texts."""


def _places(window: Window, transcript: Transcript) -> list[Excerpt]:
    assert isinstance(transcript.sink, _Hits)
    return [hit for hit in transcript.sink.own(transcript) if window.holds(hit.time)]


def _snippets(transcript: Transcript, pattern: re.Pattern[str], raw: Sequence[Excerpt]) -> Iterator[Excerpt]:
    near = [one._replace(text=_near_match(one.text, pattern)) for one in raw]
    for one, text in zip(raw, masked(transcript, near)):
        if match := pattern.search(text):
            start = max(match.start() - _SNIPPET_CHARS, 0)
            snippet = "…" * bool(start) + text[start : start + 4 * _SNIPPET_CHARS]
            yield one._replace(text=redact.one_line(snippet, 3 * _SNIPPET_CHARS))


def _near_match(said: str, pattern: re.Pattern[str]) -> str:
    """Of a very long text, keep a wide margin around its first match."""
    match = pattern.search(said)
    return said[max(match.start() - _MASKED_CHARS // 2, 0) :][:_MASKED_CHARS] if match else said


def _is_skill(source: str) -> bool:
    return source.endswith("SKILL.md") or not source.endswith(".md")


def _bounded(masked: str, limit: int, is_output: bool) -> str:
    """Shorten a text, keeping any error line that lies in the part left out."""
    short = _ends(masked.strip(), limit)
    if is_output and len(masked) > limit:
        stated = error_line.stated_cause(masked)
        causes = error_line.known_causes(masked) or [stated] * (stated.family != Family.OTHER)
        short += "".join(f"\n[in the part left out] {cause.line}" for cause in causes if cause.line not in short)
    return redact.printable(short)


def _ends(said: str, limit: int) -> str:
    if len(said) <= limit:
        return said
    return f"{said[: limit // 2]}\n[… {len(said) - limit} characters left out …]\n{said[-limit // 2 :]}"

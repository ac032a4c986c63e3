"""Search all that was said in a scope's transcripts, outputs included."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from lib import redact
from pixel_retro.transcripts import hosts, secrets
from pixel_retro.transcripts.events import LogFile, Transcript
from pixel_retro.transcripts.excerpts import Excerpt
from pixel_retro.transcripts.scan import Scan, Summary, scan
from pixel_retro.transcripts.scope import Scope

_MARGIN_CHARS = 100_000  # of a longer text, this much on each side of the match is masked
_SNIPPET_CHARS = 80
_BLOCK_BYTES = 1 << 20
Place = tuple[float, int, str]  # a text's time, turn and role


class Found(NamedTuple):
    hits: list[tuple[Summary, Excerpt]]  # newest first
    total: int
    scan: Scan[list[Place]]


def search(scope: Scope, pattern: re.Pattern[str], roles: frozenset[str], limit: int) -> Found:
    """Return the newest texts that match once masked, so that no search can spell out a secret.

    Only those are masked: the others are counted as they stand.
    """
    scanned = scan(scope, partial(_places, pattern, roles))
    places = [(place, summary) for summary, found in scanned.results for place in found if scope.window.holds(place[0])]
    places.sort(key=lambda pair: (*pair[0][:2], pair[1].file.id), reverse=True)
    shown: list[tuple[Summary, Excerpt]] = []
    tried = 0
    while len(shown) < limit and tried < len(places):
        batch = places[tried : tried + max(limit, tried)]  # more each time that hits lay only inside secrets
        for summary in {summary.file: summary for _, summary in batch}.values():
            wanted = {place for place, holder in batch if holder is summary}
            shown += [(summary, one) for one in _snippets(summary.file, pattern, wanted, scanned.secrets)]
        tried += len(batch)
    shown.sort(key=lambda pair: (pair[1].time, pair[1].turn, pair[0].file.id), reverse=True)
    return Found(shown[:limit], len(shown) + len(places) - tried, scanned)


def _places(pattern: re.Pattern[str], roles: frozenset[str], transcript: Transcript) -> list[Place]:
    """The cache keeps no outputs, so the file is read again. It does keep these places."""
    found = []

    def note(turn: int, time: float, role: str, said: str) -> None:
        if turn > transcript.copied_until and role in roles and pattern.search(said):
            found.append((time, turn, role))

    if _may_match(transcript.file, pattern):
        hosts.reader_of(transcript.agent)(transcript.file, note).read()
    return found


def _may_match(file: LogFile, pattern: re.Pattern[str]) -> bool:
    """Spare decoding a file of plain JSON that lacks a word of a plain pattern."""
    if not re.fullmatch(r"[\w .:/-]+", pattern.pattern, re.ASCII) or not file.path.endswith(".jsonl"):
        return True
    fold = bytes.lower if pattern.flags & re.IGNORECASE else bytes
    missing = {fold(word) for word in re.findall(rb"\w+", pattern.pattern.encode())}
    with suppress(OSError), open(file.path, "rb") as lines:
        while missing and (block := fold(lines.read(_BLOCK_BYTES) + lines.readline(64 * _BLOCK_BYTES))):
            missing = {word for word in missing if word not in block}
        return not missing
    return True


def _snippets(file: LogFile, pattern: re.Pattern[str], wanted: set[Place], known: redact.Secrets) -> Iterator[Excerpt]:
    near = []

    def keep(turn: int, time: float, role: str, said: str) -> None:
        if (time, turn, role) in wanted and (match := pattern.search(said)):
            start = max(match.start() - _MARGIN_CHARS, 0)
            near.append(Excerpt(turn, time, role, said[start : start + 2 * _MARGIN_CHARS]))

    transcript = hosts.read(file, sink=keep)
    for one, masked in zip(near, secrets.masked(transcript, [one.text for one in near], known)):
        text = redact.mask_command(masked) if one.role == "call" else masked
        if match := pattern.search(text):
            start = max(match.start() - _SNIPPET_CHARS, 0)
            snippet = "…" * bool(start) + text[start : start + 4 * _SNIPPET_CHARS]
            yield one._replace(text=redact.one_line(snippet, 3 * _SNIPPET_CHARS))

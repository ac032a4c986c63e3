"""What was said in a transcript, masked and bounded: around a turn, or wherever a pattern matches."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from lib import redact
from pixel_retro.transcripts import hosts, secrets
from pixel_retro.transcripts.calls import error_line
from pixel_retro.transcripts.events import LogFile, Transcript
from pixel_retro.transcripts.scan import Scan, Summary, scan, secrets_of
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.vocabulary import Family

SHOWN_CHARS = 1500
SKILL_CHARS = 50_000  # a skill is shown whole, since a fix is often an edit to it
_MASKED_CHARS = 200_000  # of a longer text, only the two ends are masked and shown
_SNIPPET_CHARS = 80
_BLOCK_BYTES = 1 << 20
_SHORT_LINE_BYTES = 300  # such a line may take back what another said
Place = tuple[float, int, str]  # a text's time, turn and role


class Excerpt(NamedTuple):
    turn: int
    time: float
    role: str  # user, injected, assistant, call or tool
    text: str


class Found(NamedTuple):
    hits: list[tuple[Summary, Excerpt]]  # newest first
    total: int
    scan: Scan[list[Place]]


def between(
    scope: Scope, file: LogFile, first: int, last: int, before: int = 0, after: int = 0
) -> tuple[list[Excerpt], Transcript]:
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
    secrets.hide(transcript, secrets_of(scope))
    outside = {call.turn for call in transcript.calls if call.escalated}
    skills = {told.turn for told in transcript.told if _is_skill(told.source)}
    found = sorted(earlier + inside + later, key=lambda one: one.turn)
    shown = []
    for one, text in zip(found, _masked(scope, transcript, found)):
        escalated = one.role == "call" and one.turn in outside
        limit = SKILL_CHARS if one.turn in skills and one.role in ("tool", "injected") else SHOWN_CHARS
        said = _bounded(text, limit, one.role == "tool") + "\n[asked to run outside the sandbox]" * escalated
        shown.append(one._replace(text=said))
    return shown, transcript


def around(scope: Scope, file: LogFile, turn: int) -> tuple[list[Excerpt], Transcript]:
    """Return a turn and its neighbours. For a call, that takes in its last result, however much later it came."""
    found, transcript = between(scope, file, turn, turn, before=2, after=5)
    ending = max((result for result, call in transcript.answers if call == turn), default=0)
    if found and ending > found[-1].turn:
        found += between(scope, file, ending, ending)[0]
    return found, transcript


def printed(scope: Scope, file: LogFile, turn: int) -> str:
    """Return what the call on a line printed: one that exits 0 may still say that it did nothing."""
    near, transcript = around(scope, file, turn)
    results = {result for result, asked in transcript.answers if asked == turn}
    last = "".join([one.text for one in near if one.turn in results and one.role == "tool"][-1:])
    return hosts.reader_of(file.agent).bare_output(last)


def last_replies(file: LogFile, spans: Sequence[tuple[int, int | None]], scanned: Scan[Any]) -> list[str]:
    """Return the model's last words between each pair of lines; "" where it said nothing. None is the file's end."""
    last = [Excerpt(0, 0, "assistant", "")] * len(spans)

    def keep(turn: int, time: float, role: str, said: str) -> None:
        for index, (start, end) in enumerate(spans):
            if role == "assistant" and start <= turn and (end is None or turn < end):
                last[index] = Excerpt(turn, time, role, said)

    return _masked(scanned.scope, hosts.read(file, sink=keep), last)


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
            shown += [(summary, one) for one in _snippets(summary.file, pattern, wanted, scope)]
        tried += len(batch)
    shown.sort(key=lambda pair: (pair[1].time, pair[1].turn, pair[0].file.id), reverse=True)
    return Found(shown[:limit], len(shown) + len(places) - tried, scanned)


def _places(pattern: re.Pattern[str], roles: frozenset[str], transcript: Transcript) -> list[Place]:
    """The cache keeps no outputs, so the file is read again. It does keep these places."""
    found = []

    def note(turn: int, time: float, role: str, said: str) -> None:
        if turn > transcript.copied_until and role in roles and pattern.search(said):
            found.append((time, turn, role))

    reader = hosts.reader_of(transcript.agent)(transcript.file, note)
    # JSON spells a plain word as it is, so what lacks the pattern's longest need not be decoded.
    is_plain = re.fullmatch(r"[\w .:/-]+", pattern.pattern, re.ASCII) and transcript.file.path.endswith(".jsonl")
    fold = bytes.lower if pattern.flags & re.IGNORECASE else bytes
    word = fold(max(re.findall(rb"\w+", pattern.pattern.encode()), key=len, default=b"")) if is_plain else b""
    reader.wanted = lambda line: len(line) < _SHORT_LINE_BYTES or reader.context_sign in line or word in fold(line)
    if not word or reader.context_sign or any(word in fold(block) for block in _blocks(transcript.file.path)):
        reader.read()
    return found


def _blocks(path: str) -> Iterator[bytes]:
    with suppress(OSError), open(path, "rb") as lines:  # the scan has named a file that cannot be read
        while block := lines.read(_BLOCK_BYTES) + lines.readline(64 * _BLOCK_BYTES):
            yield block


def _snippets(file: LogFile, pattern: re.Pattern[str], wanted: set[Place], scope: Scope) -> Iterator[Excerpt]:
    near = []

    def keep(turn: int, time: float, role: str, said: str) -> None:
        if (time, turn, role) in wanted and (match := pattern.search(said)):
            start = max(match.start() - _MASKED_CHARS // 2, 0)
            near.append(Excerpt(turn, time, role, said[start : start + _MASKED_CHARS]))

    transcript = hosts.read(file, sink=keep)
    for one, text in zip(near, _masked(scope, transcript, near)):
        if match := pattern.search(text):
            start = max(match.start() - _SNIPPET_CHARS, 0)
            snippet = "…" * bool(start) + text[start : start + 4 * _SNIPPET_CHARS]
            yield one._replace(text=redact.one_line(snippet, 3 * _SNIPPET_CHARS))


def _masked(scope: Scope, transcript: Transcript, raw: Sequence[Excerpt]) -> list[str]:
    """Return the texts with every secret of the scope masked, and a command's messages too."""
    texts = secrets.masked(transcript, [_ends(one.text, _MASKED_CHARS) for one in raw], secrets_of(scope))
    return [redact.mask_command(text) if one.role == "call" else text for one, text in zip(raw, texts)]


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

"""What was said in a transcript, masked and bounded: around a turn, or wherever a pattern matches."""

from __future__ import annotations

import re
from typing import NamedTuple

from lib import redact
from pixel_retro.transcripts import hosts
from pixel_retro.transcripts.calls import error_line
from pixel_retro.transcripts.events import LogFile, Transcript
from pixel_retro.transcripts.vocabulary import Family

SHOWN_CHARS = 1500
_MASKED_CHARS = 200_000  # of a longer text, only the two ends are masked and shown
_SNIPPET_CHARS = 80
_MAX_KNOWN_SECRETS = 500


class Excerpt(NamedTuple):
    turn: int
    time: float
    role: str  # user, injected, assistant, call or tool
    text: str


class _Masker:
    """Remembers the secrets that commands and prompts introduce, and masks them where they recur bare."""

    def __init__(self) -> None:
        self.known: set[str] = set()

    def learn(self, role: str, said: str) -> None:
        if role in ("call", "user") and len(self.known) < _MAX_KNOWN_SECRETS:
            self.known |= redact.secrets_in(said[:_MASKED_CHARS])

    def mask(self, role: str, said: str) -> str:
        return (redact.mask_command if role == "call" else redact.mask)(said, self.known)


def between(file: LogFile, first: int, last: int, before: int = 0, after: int = 0) -> tuple[list[Excerpt], Transcript]:
    """Return what lines `first` to `last` say, with a few more excerpts on each side."""
    masker = _Masker()
    earlier: list[Excerpt] = []
    inside: list[Excerpt] = []
    later: list[Excerpt] = []

    def keep(turn: int, time: float, role: str, said: str) -> None:
        masker.learn(role, said)
        if turn < first:
            earlier[:] = [*earlier, Excerpt(turn, time, role, said)][-before:] if before else []
        elif turn <= last or len(later) < after:
            (inside if turn <= last else later).append(Excerpt(turn, time, role, said))

    transcript = hosts.read(file, sink=keep)
    outside = {call.turn for call in transcript.calls if call.escalated}
    shown = []
    for one in sorted(earlier + inside + later, key=lambda one: one.turn):
        said = _bounded(masker.mask(one.role, _ends(one.text, _MASKED_CHARS)), is_output=one.role == "tool")
        escalated = one.role == "call" and one.turn in outside
        shown.append(one._replace(text=said + "\n[asked to run outside the sandbox]" * escalated))
    return shown, transcript


def around(file: LogFile, turn: int) -> tuple[list[Excerpt], Transcript]:
    """Return a turn and its neighbours. For a call, that takes in its last result, however much later it came."""
    found, transcript = between(file, turn, turn, before=2, after=5)
    ending = max((result for result, call in transcript.answers if call == turn), default=0)
    if found and ending > found[-1].turn:
        found += between(file, ending, ending)[0]
    return found, transcript


def matching(transcript: Transcript, pattern: re.Pattern[str], roles: frozenset[str]) -> list[Excerpt]:
    """Return a snippet for each text that matches once masked, so that a search cannot spell out a secret."""
    masker = _Masker()
    hits: list[Excerpt] = []

    def keep(turn: int, time: float, role: str, said: str) -> None:
        masker.learn(role, said)
        if role in roles and turn > transcript.copied_until and pattern.search(said):
            masked = masker.mask(role, said)
            if match := pattern.search(masked):
                start = max(match.start() - _SNIPPET_CHARS, 0)
                snippet = "…" * bool(start) + masked[start : start + 4 * _SNIPPET_CHARS]
                hits.append(Excerpt(turn, time, role, redact.one_line(snippet, 3 * _SNIPPET_CHARS)))

    hosts.read(transcript.file, sink=keep)
    return hits


def _bounded(masked: str, is_output: bool) -> str:
    """Shorten a text, keeping any error line that lies in the part left out."""
    short = _ends(masked.strip(), SHOWN_CHARS)
    if is_output and len(masked) > SHOWN_CHARS:
        stated = error_line.stated_cause(masked)
        causes = error_line.known_causes(masked) or [stated] * (stated.family != Family.OTHER)
        short += "".join(f"\n[in the part left out] {cause.line}" for cause in causes if cause.line not in short)
    return redact.printable(short)


def _ends(said: str, limit: int) -> str:
    if len(said) <= limit:
        return said
    return f"{said[: limit // 2]}\n[… {len(said) - limit} characters left out …]\n{said[-limit // 2 :]}"

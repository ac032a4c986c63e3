"""Count a repeated request or a theme again in other turns: an experiment's, the previous window's, a session's."""

from __future__ import annotations

from collections.abc import Sequence

from pixel_retro.friction.model import Occurrence
from pixel_retro.friction.said import grouping, patterns, repeated, wording
from pixel_retro.friction.said.turns import Turn, turns_of
from pixel_retro.friction.vocabulary import Signal
from pixel_retro.transcripts.events import Transcript
from pixel_retro.transcripts.vocabulary import Family


def saying(turns: Sequence[Turn], fingerprints: Sequence[str], pattern: str = "") -> list[tuple[Turn, str]]:
    """Return the turns that say a finding again, each with its fingerprint. `pattern` must have been checked."""
    recognise, search = repeated.recogniser(fingerprints), patterns.compiled(pattern).search if pattern else None
    found = []
    for turn in turns:
        if not turn.left_out:
            by_pattern = fingerprints[0] if search and search(turn.whole) else ""
            if fingerprint := recognise(turn) or by_pattern:
                found.append((turn, fingerprint))
    return found


def occurrences(transcript: Transcript, fingerprints: Sequence[str], pattern: str = "") -> list[Occurrence]:
    """The same for one transcript, as occurrences that hold none of the person's words."""
    signal = Signal.THEME if pattern else Signal.REPEATED
    return [
        repeated.occurrence(turn, signal, Family.REQUEST, fingerprint, fingerprint, "", lambda _: False)
        for turn, fingerprint in saying(turns_of(transcript), fingerprints, pattern)
    ]


def said_before(session_turns: Sequence[Turn], earlier_turns: Sequence[Turn]) -> dict[str, list[Turn]]:
    """For each of a session's turns, by ref, the earlier turns that made the same request."""
    turns = [*earlier_turns, *session_turns]
    found: dict[str, dict[int, Turn]] = {}
    for request in grouping.requests(turns):
        earlier = {index: turns[index] for index in request.turns if index < len(earlier_turns)}
        for index in request.turns:
            if earlier and index >= len(earlier_turns):
                found.setdefault(turns[index].ref, {}).update(earlier)
    # A second time is not yet a finding, so the words must be the very same.
    same: dict[wording.Words, dict[int, Turn]] = {
        turn.words: {} for turn in session_turns if wording.size(turn.words) > 2
    }
    for index, turn in enumerate(earlier_turns):
        same.get(turn.words, {})[index] = turn
    for turn in session_turns:
        if same.get(turn.words):
            found.setdefault(turn.ref, {}).update(same[turn.words])
    return {ref: [earlier[index] for index in sorted(earlier)] for ref, earlier in found.items()}

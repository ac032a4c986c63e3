"""History that forks, resumes and subagents copy into a new file counts once: in the earliest file that has it."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from hashlib import blake2b

from pixel_retro.transcripts.events import Transcript

_OPENING_KEYS = 2
_EMPTY = blake2b(digest_size=8)


def digest(key: str) -> bytes:
    state = _EMPTY.copy()  # cheaper than a new one
    state.update(key.encode("utf-8", "replace"))
    return state.digest()


def keys_of(transcript: Transcript) -> tuple[bytes, bytes]:
    """Return the packed keys of all its events, and of those that open it if they may be copies."""
    calls = [digest(call.key) for call in transcript.calls]
    humans = [digest(human.key) for human in transcript.humans if human.key]
    requests = [digest(usage.key) for usage in transcript.usage if usage.key]
    opening = calls[:_OPENING_KEYS] + humans[:_OPENING_KEYS] + requests[:_OPENING_KEYS] if transcript.may_copy else []
    return b"".join(calls + humans + requests), b"".join(opening)


def find_copies(files: Sequence[tuple[bytes, bytes]]) -> list[frozenset[int]]:
    """Given each file's keys, earliest file first, return the keys that each must give up.

    A copy is a run at the start of a file, so only files that hold another's opening need comparing.
    That keeps the cost at eight bytes an event.
    """
    opened_by: dict[int, list[int]] = {}
    for index, (_, opening) in enumerate(files):
        for key in array("q", opening):
            opened_by.setdefault(key, []).append(index)
    openings = set(opened_by)
    family = list(range(len(files)))

    def head(index: int) -> int:
        while family[index] != index:
            family[index] = family[family[index]]
            index = family[index]
        return index

    for index, (keys, _) in enumerate(files):
        for key in openings.intersection(array("q", keys)):
            family[head(opened_by[key][0])] = head(index)
    members: dict[int, list[int]] = {}
    for index in range(len(files)):
        members.setdefault(head(index), []).append(index)
    copies: list[frozenset[int]] = [frozenset()] * len(files)
    for related in (group for group in members.values() if len(group) > 1):
        seen: set[int] = set()
        for index in related:
            own = array("q", files[index][0])
            if files[index][1] and (held := seen.intersection(own)):
                copies[index] = frozenset(held)
            seen.update(own)
    return copies


def drop_copies(transcript: Transcript, copied: frozenset[int]) -> None:
    """Remove the copied events, and the keyless ones that lie among them."""

    def is_copy(key: str) -> bool:
        return array("q", digest(key))[0] in copied

    turns = [call.turn for call in transcript.calls if is_copy(call.key)]
    turns += [human.turn for human in transcript.humans if human.key and is_copy(human.key)]
    last = transcript.copied_until = max([transcript.copied_until, *turns])
    transcript.calls = [call for call in transcript.calls if not is_copy(call.key)]
    transcript.humans = [h for h in transcript.humans if (not is_copy(h.key) if h.key else h.turn > last)]
    transcript.marks = [mark for mark in transcript.marks if mark.turn > last]
    transcript.hooks = [run for run in transcript.hooks if run.turn > last]
    transcript.usage = [u for u in transcript.usage if (not is_copy(u.key) if u.key else u.turn > last)]

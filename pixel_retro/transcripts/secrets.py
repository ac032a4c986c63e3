"""The gate for secrets: every transcript passes it once, before any job sees its events.

A secret is masked where it is named (`API_TOKEN=…`), and then wherever it recurs bare. Searching every output for
every form would cost more than the rest of a retro, so the question is turned round: the few opaque words of the
events are looked up in the file, to see whether something there names one of them as a secret.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import fields, is_dataclass, replace
from functools import lru_cache, partial
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

from lib import redact
from pixel_retro.transcripts.events import Call, Told, Transcript
from pixel_retro.transcripts.secret_words import Reread, opaque_words, read_again, revealed, words_in_errors

_NOT_PROSE = frozenset({"id", "key", "tool", "cwd", "repo", "child", "call"})  # fields of an event
_MIN_CUT = 4  # of a secret that a reader cut short, this much is masked
_SMALL_BYTES = 100_000  # in a smaller file, a lookup costs next to nothing


class PlacesOnly:
    """Marks a sink whose reading yields turn numbers and no text at all, so that there is nothing to mask."""


class _Column(NamedTuple):
    """One field of a list of events."""

    events: list[Any]
    name: str
    texts: list[str]


def seal(transcript: Transcript, reread: Reread) -> Transcript:
    """Mask every event of a transcript, and note the secrets in `transcript.secrets`."""
    if isinstance(transcript.sink, PlacesOnly):
        return transcript
    lists = [events for events in vars(transcript).values() if isinstance(events, list) and _are_events(events)]
    columns = [column for events in lists for column in _columns(events)]
    raw = list(filter(None, dict.fromkeys(chain.from_iterable(column.texts for column in columns))))
    named, known = redact.mask_named(raw)
    words = opaque_words(named, doubtful=transcript.file.size < _SMALL_BYTES) | words_in_errors(transcript)
    if words := words - known:
        known |= revealed(transcript, words - {call.id for call in transcript.calls}, reread)
    transcript.secrets = frozenset(known)
    values = redact.longest_first(known)
    finished = map(partial(_finish, values=values) if values else redact.mask_personal, named)
    changed = {old: new for old, new in zip(raw, finished) if new != old}
    for events in lists:
        if isinstance(events[0], Told):
            events[:] = [told._replace(text=redact.mask_values(_instructions(told.text), values)) for told in events]
    for events, name, texts in columns:
        if changed and not changed.keys().isdisjoint(texts):
            _rewrite(events, name, changed)
    return transcript


def masked(transcript: Transcript, texts: Sequence[str]) -> list[str]:
    """Mask whole texts that a sink received. Pick from them, or cut them, only afterwards."""
    named, known = redact.mask_named(texts)
    values = redact.longest_first(known | bearing_on(named, transcript))
    return [_finish(text, values) for text in named]


def bearing_on(texts: Sequence[str], transcript: Transcript) -> set[str]:
    """Return the secrets of a session that these texts may hold."""
    words = opaque_words(texts) - transcript.secrets
    return revealed(transcript, words, partial(read_again, transcript)) | transcript.secrets


@lru_cache(maxsize=64)  # the same instructions open every session
def _instructions(text: str) -> str:
    return redact.mask(text) if opaque_words([text], doubtful=False) else redact.visible(text)


def _finish(text: str, values: list[str]) -> str:
    if values:
        text = redact.mask_values(text, values)
        body = text.removesuffix("…")
        for value in values:
            start = body.rfind(value[:_MIN_CUT], -len(value))
            if start > 100 and value.startswith(body[start:]):
                return body[:start] + redact.SECRET
    return redact.mask_personal(text)


def _are_events(items: list[Any]) -> bool:
    return bool(items) and hasattr(items[0], "turn")


def _columns(events: list[Any]) -> Iterator[_Column]:
    """Yield every field that holds text. Fields are found by their type, so that a new one is not forgotten."""
    first = events[0]
    for name in [field.name for field in fields(first)] if is_dataclass(first) else first._fields:
        if name in _NOT_PROSE or name[0] == "_" or name == "change" or (name == "text" and isinstance(first, Told)):
            continue
        sample = getattr(first, name)
        if type(sample) is str:
            yield _Column(events, name, list(filter(None, map(attrgetter(name), events))))
        elif isinstance(sample, tuple):
            yield _Column(events, name, list(_texts_in(tuple(filter(None, map(attrgetter(name), events))))))


def _texts_in(value: object) -> Iterator[str]:
    if type(value) is str:
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from _texts_in(item)


def _rewrite(events: list[Any], name: str, changed: dict[str, str]) -> None:
    def new(value: Any) -> Any:
        if isinstance(value, tuple):
            return getattr(type(value), "_make", tuple)(map(new, value))
        return changed.get(value, value) if type(value) is str else value

    for index, value in enumerate(map(attrgetter(name), events)):
        if value and (value in changed if type(value) is str else new(value) != value):
            before: Any = events[index]
            copy: Any = before._replace if isinstance(before, tuple) else partial(replace, before)  # type: ignore[attr-defined]
            events[index] = copy(**{name: new(value)})
            if name == "command" and isinstance(before, Call) and before.faults:
                _keep_blame_in_range(events[index], len(before.stages))


def _keep_blame_in_range(call: Call, stages_before: int) -> None:
    if len(call.stages) != stages_before:  # a masked value took a separator with it
        call.faults = tuple(fault._replace(stage=-1) for fault in call.faults)

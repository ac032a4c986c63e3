"""The gate for secrets: every transcript passes it before any job sees its events, and before it is cached.

A secret is masked where it is named (`API_TOKEN=…`), and then wherever it recurs bare. `seal` does that within one
transcript; `hide` adds what other sessions named.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, is_dataclass, replace
from functools import lru_cache, partial
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

from lib import redact
from pixel_retro.transcripts.events import Call, TextSink, Told, Transcript

_NOT_PROSE = frozenset({"id", "key", "tool", "cwd", "repo", "child", "call"})  # fields of an event
_MIN_CUT = 4  # of a secret that a reader cut short, this much is masked
_HEARD_CHARS = 200_000  # texts are searched together, this much at a time
_CONTEXT = 100
# Each byte as its class: a letter or a sign found in passwords, a digit, or a gap.
_CLASSES = bytes(
    ord("0" if byte.isdigit() else "a" if byte.isalpha() or byte in b"-_+@!#%^*~" else " ")
    for byte in (bytes([code]) for code in range(256))
)
_OPAQUE = re.compile(rb"a0(?:[a0]{5}|(?<=[a0]{7})|(?<=[a0]{4})[a0]{3})[a0]*")


class Listener:
    """A sink that learns the secrets which a transcript names anywhere, its outputs included."""

    def __init__(self, sink: TextSink | None = None) -> None:
        self._sink = sink
        self._texts: list[bytes] = []
        self._size = 0
        self._passages: set[str] = set()
        self._told: set[str] = set()

    def __call__(self, turn: int, time: float, role: str, said: str) -> None:
        if self._sink:
            self._sink(turn, time, role, said)
        if role == "user":
            self._told |= redact.told_in(said)
        self._texts.append(said.encode("utf-8", "replace"))
        self._size += len(said)
        if self._size > _HEARD_CHARS:
            self._search()

    def secrets(self) -> set[str]:
        self._search()
        named = redact.mask_named(sorted(self._passages))[1]
        return self._told | set(filter(redact.is_unmistakable, named))

    def _search(self) -> None:
        self._passages.update(_passages(b"\n".join(self._texts)))
        self._texts, self._size = [], 0


def _passages(text: bytes) -> Iterator[str]:
    """Yield the few places that can name a secret. Trying every form on every output would double a first read."""
    lowered = text.lower()
    spans = [word.span() for word in _OPAQUE.finditer(text.translate(_CLASSES))]
    for name in (b"passw", b"secret"):
        at = lowered.find(name)
        while at >= 0:
            spans.append((at, at + len(name)))
            at = lowered.find(name, at + 1)
    done = 0  # the end of the last whole line that was yielded
    for start, end in sorted(spans):
        lead = max(start - _CONTEXT, 0)
        start = text.rfind(b"\n", lead, start) + 1 or lead
        if end > done and redact.MAY_NAME.search(lowered, start, end + 1):
            stop = text.find(b"\n", end, end + 5 * _CONTEXT)
            done = max(done, stop)
            yield text[start : stop if stop >= 0 else end + 5 * _CONTEXT].decode(errors="ignore")
    if b"PRIVATE KEY" in text:
        yield text.decode()


class _Column(NamedTuple):
    """One field of a list of events."""

    events: list[Any]
    name: str
    texts: list[str]


def seal(transcript: Transcript, heard: Listener) -> Transcript:
    """Mask every event of a transcript, and note the secrets in `transcript.secrets`."""
    columns = _columns(transcript)
    raw = _distinct(columns)
    named, known = redact.mask_named(raw)
    transcript.secrets = frozenset(known | heard.secrets())
    transcript.told = [told._replace(text=_instructions(told.text)) for told in transcript.told]
    _mask(transcript, columns, zip(raw, named), transcript.secrets)
    return transcript


def hide(transcript: Transcript, known: redact.Secrets) -> None:
    """Mask, in a sealed transcript, the secrets that other sessions named."""
    if known and (values := known.found_in(text_of(transcript))):
        columns = _columns(transcript)
        _mask(transcript, columns, ((text, text) for text in _distinct(columns)), values)


def text_of(transcript: Transcript) -> str:
    """Return all the text of its events."""
    return "\n".join([*_distinct(_columns(transcript)), *(told.text for told in transcript.told)])


def masked(transcript: Transcript, texts: Sequence[str], known: redact.Secrets) -> list[str]:
    """Mask whole texts that a sink received, also with what a scan knows. Pick from them, or cut them, afterwards."""
    named, own = redact.mask_named(texts)
    values = redact.longest_first(own | transcript.secrets | known.found_in("\n".join(named)))
    return [_finish(text, values) for text in named]


@lru_cache(maxsize=64)  # the same instructions open every session
def _instructions(text: str) -> str:
    text = redact.visible(text)
    passages = list(_passages(text.encode("utf-8", "replace")))
    return redact.mask(text) if redact.mask_named(passages)[0] != passages else redact.mask_personal(text)


def _mask(
    transcript: Transcript, columns: list[_Column], texts: Iterable[tuple[str, str]], known: Iterable[str]
) -> None:
    """Mask values in the events. `texts` pairs each of their texts with what is left of it so far."""
    values = redact.longest_first(known)
    changed = {old: new for old, text in texts if (new := _finish(text, values)) != old}
    commands = [call.command for call in transcript.calls] if changed else []
    for events, name, held in columns:
        if changed and not changed.keys().isdisjoint(held):
            _rewrite(events, name, changed)
    for call, command in zip(transcript.calls, commands):
        if call.command != command:
            _follow_command(call, command)
    transcript.told = [told._replace(text=redact.mask_values(told.text, values)) for told in transcript.told]


def _finish(text: str, values: list[str]) -> str:
    if values:
        text = redact.mask_values(text, values)
        body = text.removesuffix("…")
        for value in values if len(body) > 100 else ():
            start = body.rfind(value[:_MIN_CUT], -len(value))
            if start > 100 and value.startswith(body[start:]):
                return redact.mask_personal(body[:start]) + redact.SECRET
    if len(text) > 100 and text[-1] == "…":  # what is left of another session's secret could not be recognised
        head, _, last = text.rpartition(" ")
        text = f"{head} …" if head and re.search(r"[A-Za-z]\d|\d[A-Za-z]", last) else text
    return redact.mask_personal(text)


def _follow_command(call: Call, raw: str) -> None:
    """Mask what was picked out of a command before it was masked: a piece of a secret may pass for a program."""
    before, after = raw.lower(), call.command.lower()

    def piece(word: re.Match[str]) -> str:
        return redact.SECRET if word[0].lower() in before and word[0].lower() not in after else word[0]

    def kept(text: str, shortest: int = 3) -> str:
        return re.sub(rf"[\w+-]{{{shortest},}}", piece, text)

    moved = call.faults and len(call.stages) != len(replace(call, command=raw).stages)  # a separator was masked too
    call.faults = tuple(
        fault._replace(
            command=kept(fault.command),
            line=kept(fault.line, 8),
            subject=kept(fault.subject),
            values=tuple(map(kept, fault.values)),
            stage=-1 if moved else fault.stage,
        )
        for fault in call.faults
    )


def _distinct(columns: list[_Column]) -> list[str]:
    return list(filter(None, dict.fromkeys(chain.from_iterable(column.texts for column in columns))))


def _columns(transcript: Transcript) -> list[_Column]:
    """Return every field that holds text. Fields are found by their type, so that a new one is not forgotten."""
    columns = []
    for events in vars(transcript).values():
        if not (isinstance(events, list) and events and hasattr(first := events[0], "turn")) or type(first) is Told:
            continue
        for name in [field.name for field in fields(first)] if is_dataclass(first) else first._fields:
            sample = getattr(first, name)
            if type(sample) in (str, tuple) and name not in _NOT_PROSE and name != "change":
                values = tuple(filter(None, map(attrgetter(name), events)))
                columns.append(_Column(events, name, list(values if type(sample) is str else _texts_in(values))))
    return columns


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

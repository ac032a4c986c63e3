"""The gate for secrets: every transcript passes it once, before any job sees its events.

A secret is masked where it is named (`API_TOKEN=…`), and then wherever it recurs bare. Searching every output for
every form would cost more than the rest of a retro, so the question is turned round: the few opaque words of the
events are looked up in the file, to see whether something there names one of them as a secret.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import is_dataclass, replace
from functools import lru_cache, partial
from operator import attrgetter
from typing import Any

from lib import redact
from pixel_retro.transcripts.events import Call, TextSink, Told, Transcript
from pixel_retro.transcripts.hosts.table import on_disk

Reread = Callable[[TextSink], object]  # reads the transcript again, and gives all its texts to a sink

_NOT_PROSE = frozenset({"id", "key", "tool", "cwd", "repo", "child", "call"})  # fields of an event
_MIN_WORD = 8
_MIN_CUT = 4  # of a secret that a reader cut short, this much is masked
_MAX_LOOKUPS = 300  # for more words, one pass over every text costs less
_MAX_MENTIONS = 12  # of one word in a block: what names a secret comes early
_BLOCK_BYTES = 1 << 20
_SMALL_BYTES = 100_000  # in a smaller file, a lookup costs next to nothing
_CONTEXT_BYTES = 100
_KEY_BYTES = 4000
# Each byte as its class: a letter or a sign found in passwords, a digit, or a gap.
_CLASSES = bytes(
    ord("0" if byte.isdigit() else "a" if byte.isalpha() or byte in b"-_+@!#%^*~" else " ")
    for byte in (bytes([code]) for code in range(256))
)
_MIXED = r"^(?![0-9a-f]{1,12}\W*$|[0-9a-f]{40}$)(?:[0-9a-f-]{36}$|.*?(?=[a-zA-Z]*\d)(?=\d*[a-zA-Z])[a-zA-Z\d]{7})"
_RANDOM = r"^(?=.*[a-z]\d+[A-Za-z])(?=.*\d[A-Z])[A-Za-z\d]{12}|^[0-9a-f]{32}$"
_JSON_ESCAPE = r'\\(?:u001b\[[\d;]*m|[nrt"\\/])'
_UNESCAPED = {"\\n": "\n", "\\r": "\n", "\\t": " ", '\\"': '"', "\\\\": "\\", "\\/": "/"}


def seal(transcript: Transcript, reread: Reread) -> Transcript:
    """Mask every event of a transcript, and note the secrets in `transcript.secrets`."""
    lists = [events for events in vars(transcript).values() if isinstance(events, list) and _are_events(events)]
    raw = list({text: None for events in lists for text in _prose(events) if text})
    named, known = redact.mask_named(raw)
    errors = [fault.line for call in transcript.calls for fault in call.faults]
    echoed = {word for call in transcript.calls for fault in call.faults for word in fault.values if word.isalpha()}
    words = _opaque_words(named, doubtful=transcript.file.size < _SMALL_BYTES) | _opaque_words(errors) | echoed
    known |= _revealed(transcript, words - known, reread)
    transcript.secrets = frozenset(known)
    values = redact.longest_first(known)
    changed = {old: new for old, text in zip(raw, named) if (new := _finish(text, values)) != old}
    for events in lists:
        if isinstance(events[0], Told):
            events[:] = [told._replace(text=redact.mask_values(_masked_once(told.text), values)) for told in events]
        if changed:
            _rewrite(events, changed)
    return transcript


def masked(transcript: Transcript, texts: Sequence[str]) -> list[str]:
    """Mask whole texts that a sink received. Pick from them, or cut them, only afterwards."""
    named, known = redact.mask_named(texts)
    values = redact.longest_first(known | bearing_on(named, transcript))
    return [_finish(text, values) for text in named]


def bearing_on(texts: Sequence[str], transcript: Transcript) -> set[str]:
    """Return the secrets of a session that these texts may hold."""
    words = _opaque_words(texts) - transcript.secrets
    return _revealed(transcript, words, partial(_read_again, transcript)) | transcript.secrets


def _read_again(transcript: Transcript, listen: TextSink) -> None:
    from pixel_retro.transcripts import hosts  # which imports this module

    hosts.READERS[transcript.agent](transcript.file, sink=listen).read()


_masked_once = lru_cache(maxsize=64)(redact.mask)  # the same instructions open every session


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


def _fields(event: Any) -> dict[str, Any]:
    held: dict[str, Any] = vars(event) if is_dataclass(event) else event._asdict()
    return {name: value for name, value in held.items() if name not in _NOT_PROSE and name[0] != "_"}


def _prose(events: list[Any]) -> Iterator[str]:
    """Yield every text of a list of events. Fields are found by their type, so that a new one is not forgotten."""
    for name, sample in _fields(events[0]).items():
        if type(sample) is str and not (name == "text" and isinstance(events[0], Told)):
            yield from filter(None, map(attrgetter(name), events))
        elif isinstance(sample, tuple) and name != "change":
            for value in filter(None, map(attrgetter(name), events)):
                yield from _texts_in(value)


def _texts_in(value: object) -> Iterator[str]:
    if type(value) is str:
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from _texts_in(item)


def _rewrite(events: list[Any], changed: dict[str, str]) -> None:
    def new(value: Any) -> Any:
        if isinstance(value, tuple):
            return getattr(type(value), "_make", tuple)(map(new, value))
        return changed.get(value, value) if type(value) is str else value

    for name, sample in _fields(events[0]).items():
        if type(sample) is not str and not isinstance(sample, tuple):
            continue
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


def _opaque_words(texts: Sequence[str], doubtful: bool = True) -> set[str]:
    """Return the long words that hold a digit. The `doubtful` ones look like a commit, a file's name or a phrase."""
    whole = "\n".join(texts).encode("ascii", "replace") + b" "
    classes = whole.translate(_CLASSES)
    words, end = set(), 0
    while (digit := classes.find(b"0", end)) >= 0:
        start, end = classes.rfind(b" ", 0, digit) + 1, classes.find(b" ", digit)
        if end - start >= _MIN_WORD and whole[start] != ord("-") and not (word := whole[start:end].decode()).isdigit():
            in_path = whole[start - 1] in b"/\\" or whole[end] in b"/\\" or whole[end : end + 2].strip(b".").isalpha()
            if doubtful or re.search(_RANDOM if in_path else _MIXED, word):
                words.add(word)
    return words


def _revealed(transcript: Transcript, words: set[str], reread: Reread) -> set[str]:
    """Return the secrets that the session names anywhere, as far as they concern these words."""
    own = f"{transcript.cwd} {transcript.branch} {transcript.file.path}"  # repeated on every line
    words = {word for word in words if word not in own}
    if not words:
        return set()
    found: set[str] = set()
    passages = [passage for path in _parent_files(transcript) for passage in _mentions(path, words)]
    if len(words) <= _MAX_LOOKUPS and _is_plain_text(path := on_disk(transcript.file.path)):
        passages += _mentions(path, words)
    else:

        def listen(turn: int, time: float, role: str, said: str) -> None:
            if not words.isdisjoint(_opaque_words([said])) or "PRIVATE KEY" in said:
                found.update(redact.secrets_in(said))

        reread(listen)
    found |= redact.mask_named(list(set(passages)))[1]
    related = [(word, value) for value in found for word in words if word in value or value in word]
    # A word that a reader cut short is only the start of its secret.
    return {value for _, value in related} | {word for word, value in related if value.startswith(word)}


def _is_plain_text(path: str) -> bool:
    if path.endswith((".jsonl", ".ndjson")):
        with suppress(OSError), open(path, "rb") as file:
            return file.read(2) == b'{"'
    return False


def _parent_files(transcript: Transcript) -> list[str]:
    """Return the file of the session that started a subagent, if it lies beside it or just above."""
    folder, found = os.path.dirname(transcript.file.path), []
    for _ in range(3 if transcript.parent else 0):
        with suppress(OSError):
            found += [os.path.join(folder, name) for name in os.listdir(folder) if transcript.parent in name]
        folder = os.path.dirname(folder)
    return list(filter(_is_plain_text, found))


def _mentions(path: str, words: set[str]) -> Iterator[str]:
    """Yield the text around each word where it first comes up in a file of JSON, which is where it was learnt."""
    needles = {word.encode(errors="replace") for word in words}
    with suppress(OSError), open(path, "rb") as file:  # the reader has named a file that cannot be read
        while needles and (block := file.read(_BLOCK_BYTES) + file.readline(64 * _BLOCK_BYTES)):
            for needle in list(needles):
                at = -1
                for _ in range(_MAX_MENTIONS):
                    if (at := block.find(needle, at + 1)) < 0:
                        break
                    needles.discard(needle)
                    header = block.rfind(b"-----BEGIN", max(at - _KEY_BYTES, 0), at) if len(needle) > 15 else -1
                    start = header if header >= 0 else max(at - _CONTEXT_BYTES, 0)
                    around = block[start : at + len(needle) + _CONTEXT_BYTES].decode(errors="replace")
                    yield re.sub(_JSON_ESCAPE, lambda match: _UNESCAPED.get(match[0], ""), around)

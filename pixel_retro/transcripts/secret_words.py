"""Find out which words of a transcript are secrets, by looking each one up where the session first mentions it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from io import BufferedReader
from typing import TYPE_CHECKING

from lib import redact
from pixel_retro.transcripts.events import TextSink, Transcript
from pixel_retro.transcripts.hosts.table import on_disk

if TYPE_CHECKING:
    from pixel_retro.transcripts.hosts.reader import Reader

Reread = Callable[[TextSink], object]  # reads the transcript again, and gives all its texts to a sink

_MIN_WORD = 8
_MAX_LOOKUPS = 300  # for more words, one pass over every text costs less
_MAX_MENTIONS = 300  # of one word in a block
_BLOCK_BYTES = 1 << 20
_CONTEXT_BYTES = 100
_KEY_BYTES = 4000
# Each byte as its class: a letter or a sign found in passwords, a digit, or a gap.
_CLASSES = bytes(
    ord("0" if byte.isdigit() else "a" if byte.isalpha() or byte in b"-_+@!#%^*~" else " ")
    for byte in (bytes([code]) for code in range(256))
)
_MIXED = (
    r"^(?![0-9a-f]{1,12}\W*$|[0-9a-f]{40}$|0x.{0,8}$|.*[a-z]V\d)"  # not a commit, an address or a version in a name
    r"(?:[0-9a-f-]{36}$|.*?(?=[a-zA-Z]*\d)(?=\d*[a-zA-Z])[a-zA-Z\d]{7})"
)
_RANDOM = r"^(?=.*[a-z]\d+[A-Za-z])(?=.*\d[A-Z])[A-Za-z\d]{12}|^[0-9a-f]{32}$"
_JSON_ESCAPE = r'\\(?:u001b\[[\d;]*m|[nrt"\\/])'
_UNESCAPED = {"\\n": "\n", "\\r": "\n", "\\t": " ", '\\"': '"', "\\\\": "\\", "\\/": "/"}


def opaque_words(texts: Sequence[str], doubtful: bool = True) -> set[str]:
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


def words_in_errors(transcript: Transcript) -> set[str]:
    """Errors are what reports quote, so here even a plain word is looked up, if it was the call's own argument."""
    failed = [(call.command, fault.line) for call in transcript.calls if call.faults for fault in call.faults]
    echoed = {
        word for command, line in failed for word in command.split()[1:] if len(word) > _MIN_WORD and word in line
    }
    return opaque_words([line for _, line in failed]) | {word for word in echoed if re.fullmatch(r"\w[\w-]+", word)}


def revealed(transcript: Transcript, words: set[str], reread: Reread) -> set[str]:
    """Return the secrets that the session names anywhere, as far as they concern these words."""
    own = f"{transcript.cwd} {transcript.branch} {transcript.file.path}"  # repeated on every line
    words = {word for word in words if word not in own}
    if not words:
        return set()
    found: set[str] = set()

    def listen(turn: int, time: float, role: str, said: str) -> None:
        if any(word in said for word in words) if few else not words.isdisjoint(opaque_words([said])):
            found.update(redact.secrets_in(said))

    few, reader = len(words) <= _MAX_LOOKUPS, _reader_of(transcript)
    passages: list[str] = []
    if few and _is_plain_text(path := on_disk(transcript.file.path)):
        passages += _mentions(path, words)
    else:
        reread(listen)
    if transcript.parent and (parent := reader.parent_file(transcript)):
        reader(parent, sink=listen).read()
    elif transcript.parent:
        passages += (passage for path in _parent_files(transcript) for passage in _mentions(path, words))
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
    for _ in range(3):
        with suppress(OSError):
            found += [os.path.join(folder, name) for name in os.listdir(folder) if transcript.parent in name]
        folder = os.path.dirname(folder)
    return list(filter(_is_plain_text, found))


def _mentions(path: str, words: set[str]) -> Iterator[str]:
    """Yield the text around each word where it first comes up in a file of JSON, which is where it was learnt."""
    needles = {word.encode(errors="replace") for word in words}
    with suppress(OSError), open(path, "rb") as file:  # the reader has named a file that cannot be read
        block = bytearray(_BLOCK_BYTES)  # filled again and again, which spares two copies of the file
        while needles and _refill(block, file):
            for needle in list(needles):
                at, leads = -1, set()
                for _ in range(_MAX_MENTIONS):
                    if (at := block.find(needle, at + 1)) < 0:
                        break
                    needles.discard(needle)
                    if (lead := bytes(block[max(at - 16, 0) : at])) in leads:
                        continue
                    leads.add(lead)
                    header = block.rfind(b"-----BEGIN", max(at - _KEY_BYTES, 0), at) if len(needle) > 15 else -1
                    start = header if header >= 0 else max(at - _CONTEXT_BYTES, 0)
                    around = block[start : at + len(needle) + _CONTEXT_BYTES].decode(errors="replace")
                    yield re.sub(_JSON_ESCAPE, lambda match: _UNESCAPED.get(match[0], ""), around)


def _refill(block: bytearray, file: BufferedReader) -> bool:
    """Read the next whole lines into a block."""
    del block[_BLOCK_BYTES:]
    del block[file.readinto(block) :]
    block += file.readline(64 * _BLOCK_BYTES)
    return bool(block)


def _reader_of(transcript: Transcript) -> type[Reader]:
    from pixel_retro.transcripts import hosts  # which imports this module

    return hosts.READERS[transcript.agent]


def read_again(transcript: Transcript, listen: TextSink) -> None:
    _reader_of(transcript)(transcript.file, sink=listen).read()



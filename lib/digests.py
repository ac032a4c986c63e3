"""Recognise secrets in a text without holding them.

A text is cut into words, and each word gives a salted mark of 32 bits. A secret is kept as the marks of its words,
which say where it may be, and a salted hash, which confirms it.
"""

from __future__ import annotations

import re
from array import array
from collections.abc import Collection, Iterable
from hashlib import blake2b
from itertools import repeat
from typing import NamedTuple
from zlib import crc32

_WORD = r"[A-Za-z0-9]{3,}"
_TAIL = slice(-6, None)  # a word is known by its end, since an option may be glued to its start: `-pSECRET`
_GAPS = bytes(code if bytes([code]).isalnum() else ord(" ") for code in range(256))


class Digest(NamedTuple):
    marks: tuple[int, ...]
    lead: int  # characters up to the end of its first word
    length: int
    hash: str


class Secrets:
    """The secrets that a scan knows, of which it holds only salted digests."""

    def __init__(self, salt: bytes = b"", digests: Iterable[Digest] = ()) -> None:
        self.salt = salt
        self.digests = frozenset(digests)
        self._seed = crc32(salt)
        self._by_first: dict[int, list[Digest]] = {}
        for digest in self.digests:
            self._by_first.setdefault(digest.marks[0], []).append(digest)

    def __bool__(self) -> bool:
        return bool(self.digests)

    def digests_of(self, values: Iterable[str]) -> frozenset[Digest]:
        """A value without three ASCII letters or digits in a row has none."""
        found = set()
        for value in values:
            words = list(re.finditer(_WORD, value))
            if words := [word for word in words if word[0][_TAIL] != word[0]] or words:
                marks = tuple(self._mark(word[0]) for word in words)
                found.add(Digest(marks, words[0].end(), len(value), self._hash(value)))
        return frozenset(found)

    def including(self, values: Collection[str]) -> Secrets:
        return Secrets(self.salt, self.digests | self.digests_of(values)) if values else self

    def marks_of(self, text: str) -> bytes:
        """Return the packed marks of a text's words, from which `possible_in` can tell what it may hold."""
        words = set(text.encode("ascii", "replace").translate(_GAPS).split())
        return array("I", map(crc32, {word[_TAIL] for word in words}, repeat(self._seed))).tobytes()

    def possible_in(self, marks: bytes) -> frozenset[Digest]:
        firsts = self._by_first.keys() & array("I", marks) if self.digests else ()
        held = set(array("I", marks)) if firsts else set()
        return frozenset(one for first in firsts for one in self._by_first[first] if held.issuperset(one.marks))

    def found_in(self, text: str) -> set[str]:
        """Return the secrets that a text holds.

        >>> Secrets(b"salt").including(["open-sesame7"]).found_in("login -popen-sesame7 && open-sesame8")
        {'open-sesame7'}
        """
        found = set()
        for word in re.finditer(_WORD, text) if self.digests and self.possible_in(self.marks_of(text)) else ():
            for digest in self._by_first.get(self._mark(word[0]), ()):
                start = word.end() - digest.lead
                if self._hash(value := text[start : start + digest.length]) == digest.hash:
                    found.add(value)
        return found

    def _mark(self, word: str) -> int:
        return crc32(word[_TAIL].encode(), self._seed)

    def _hash(self, value: str) -> str:
        return blake2b(value.encode(errors="replace"), digest_size=8, salt=self.salt).hexdigest()

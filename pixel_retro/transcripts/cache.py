"""Keep what was read, so that a transcript is read once. docs/speed.md has the rules.

Each transcript has a folder: its `head`, its masked `events`, and a file for each job's result. A file ends with a
checksum of its content and of all that it was made from, so a stale, damaged or half-written one is simply not there.
"""

from __future__ import annotations

import marshal
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from hashlib import blake2b
from types import FunctionType
from typing import Any, NamedTuple
from zlib import crc32

from lib import codec
from lib.digests import Digest, Secrets
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.events import LogFile
from pixel_retro.transcripts.hosts.finding import surroundings
from pixel_retro.transcripts.hosts.table import on_disk

MIN_BYTES = 4 << 20  # less is read in a blink, and leaves nothing behind
_SALT_BYTES = 16
_CHECK_BYTES = 16
_VARIANTS = 4  # of one job's arguments, so many results are kept
_ROOT = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_BINARY = getattr(os, "O_BINARY", 0) | getattr(os, "O_NOFOLLOW", 0)


class Head(NamedTuple):
    """What a scan must know of every transcript before it can tell which events count."""

    file: LogFile
    stamp: str  # of the file as it was read; "" if it cannot be kept
    places: dict[str, tuple[str, ...]]  # what the disk said of each folder that it ran in
    origins: tuple[str, ...]  # the sessions that it was forked from, or started by
    created: float
    last: float
    span: tuple[float, float]  # of all its events
    roots: dict[str, str]  # each repository of its events, with its remote
    keys: tuple[bytes, bytes]  # see forks.keys_of
    secrets: frozenset[Digest]  # those that it names
    marks: bytes  # of the words in its events
    hidden: frozenset[Digest] = frozenset()  # other sessions' secrets, masked in what is stored of it

    def to_hide(self, known: Secrets) -> frozenset[Digest]:
        return known.possible_in(self.marks) - self.secrets


class Cache:
    """With no folder, or one that cannot be written, it keeps nothing and the caller need not care."""

    def __init__(self, folder: str, worthwhile: bool, salt: bytes = b"") -> None:
        """`salt` is that of digests which the caller holds already. A folder with another is not used."""
        self._worthwhile = worthwhile
        stored = _open_folder(folder, worthwhile) if folder else b""
        self.salt = salt or stored or os.urandom(_SALT_BYTES)
        self._folder = folder if stored == self.salt else ""
        self._basis = (self.salt, _code(), sys.version, time.tzname, time.timezone) if self._folder else ()
        swept = self._load("secrets")
        self._is_swept = swept is not None
        self._secrets = Secrets(self.salt, swept or ())  # of every entry, whatever this run reads

    def head(self, file: LogFile) -> Head | None:
        head: Head | None = self._load(os.path.join(_name(file.path), "head"))
        if head and head.stamp == self.stamp(file) and head.places == places(head.places):
            return head._replace(file=file)
        return None

    def stamp(self, file: LogFile) -> str:
        """Return what changes when a transcript does. Take it before reading."""
        around = surroundings(file) if self._folder else None
        if around is None:
            return ""
        path = on_disk(file.path)
        paths = [path] if path == file.path else [path, os.path.realpath(path) + "-wal"]  # a database, and its log
        found = []
        for one in paths:
            with suppress(OSError):  # the reader names a file that is gone
                status = os.stat(one)
                found.append((status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino))
        return repr((file._replace(short_id=""), found, around))

    def keep(self, head: Head, events: object) -> None:
        """Start a transcript's entry anew."""
        entry = _name(head.file.path)
        self._remove(entry)
        if head.stamp and self._worthwhile and head.to_hide(self._secrets) <= head.hidden:
            with suppress(OSError):
                os.mkdir(os.path.join(self._folder, entry), 0o700)
                self.put(head, "events", (), events)
                self._store(os.path.join(entry, "head"), (), head)

    def get(self, head: Head, name: str, key: object = ()) -> Any:
        return self._load(os.path.join(_name(head.file.path), name), _key(head, key)) if head.stamp else None

    def put(self, head: Head, name: str, key: object, value: object) -> None:
        entry = _name(head.file.path)
        if head.stamp and head.to_hide(self._secrets) <= head.hidden and os.path.isdir(f"{self._folder}/{entry}"):
            self._store(os.path.join(entry, name), _key(head, key), value)

    def sweep(self, found: Sequence[LogFile], heads: Mapping[str, Head], whole: bool) -> None:
        """Remove the entries of transcripts that are gone, and those that hold a secret which was named later.

        Unless `found` is the `whole` of a search, other entries are not taken for gone.
        """
        listed, kept = {_name(file.path) for file in found}, {_name(path): head for path, head in heads.items()}
        entries = set(filter(re.compile("[0-9a-f]{32}").fullmatch, _listing(self._folder)))
        gone = {entry for entry in entries - listed if whole and not self._adopt(entry, kept)}
        if gone or not self._is_swept or not all(head.secrets <= self._secrets.digests for head in heads.values()):
            gone |= {entry for entry in entries - gone - kept.keys() if not self._adopt(entry, kept, stale=True)}
            self._secrets = Secrets(self.salt, (digest for head in kept.values() for digest in head.secrets))
            self._is_swept = False
        gone |= {entry for entry, head in kept.items() if not head.to_hide(self._secrets) <= head.hidden}
        for entry in gone & entries:
            self._remove(entry)
        if self._folder and not self._is_swept:
            self._store("secrets", (), self._secrets.digests)

    def _adopt(self, entry: str, heads: dict[str, Head], stale: bool = False) -> bool:
        """Add the head of an entry that this run did not read, unless it is of no more use."""
        head: Head | None = self._load(os.path.join(entry, "head"))
        if head and (stale or head.stamp == self.stamp(head.file)):
            heads[entry] = head
        return entry in heads

    def _load(self, name: str, key: object = ()) -> Any:
        if self._folder:
            with suppress(OSError, ValueError, EOFError, TypeError), open(f"{self._folder}/{name}", "rb", 0) as file:
                data = memoryview(file.read())
                if data[-_CHECK_BYTES:] == self._check(key, data[:-_CHECK_BYTES]):
                    return codec.decode(marshal.loads(data))  # marshal only builds values, here lists and scalars
        return None

    def _store(self, name: str, key: object, value: object) -> None:
        with suppress(OSError, TypeError):  # TypeError: a result that cannot be stored is worked out each time
            data = marshal.dumps(codec.encode(value))
            _write(os.path.join(self._folder, name), data + self._check(key, data))

    def _check(self, key: object, data: bytes | memoryview) -> bytes:
        return blake2b(ascii((self._basis, key, crc32(data))).encode(), digest_size=_CHECK_BYTES).digest()

    def _remove(self, entry: str) -> None:
        folder = os.path.join(self._folder, entry)
        if self._folder and os.path.isdir(folder) and not os.path.islink(folder):
            # The head goes last: until then, an interrupted removal is taken up again.
            for name in sorted(_listing(folder), key="head".__eq__):
                with suppress(OSError):
                    os.remove(os.path.join(folder, name))
            with suppress(OSError):
                os.rmdir(folder)


def places(folders: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Return what a reader learns from the disk of each folder. A repository may be moved, cloned or deleted."""
    return {one: (repos.checkout_of(one), root := repos.root_of(one), repos.remote_of(root)) for one in folders}


def name_job(job: Callable[..., object]) -> tuple[str, str] | None:
    """Return the names of a job's function and of its arguments; None if its result may depend on more."""
    function, *arguments = (job.func, job.args, job.keywords) if isinstance(job, partial) else (job,)
    source = ""
    if isinstance(function, FunctionType) and "<" not in function.__qualname__:
        source = os.path.abspath(function.__code__.co_filename)
    if function is bool or source in _sources():
        with suppress(TypeError):
            return _name(f"{os.path.basename(source)} {function.__qualname__}")[:8], _name(
                ascii(codec.encode(arguments))
            )
    return None


def slot(function: str, variant: object) -> str:
    """Name the file for a result. Variants share a few names, so that searches and checks do not pile up."""
    return f"{function}{crc32(ascii(variant).encode()) % _VARIANTS}"


def _key(head: Head, key: object) -> object:
    return head.stamp, head.places, sorted(head.hidden), key


def _name(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()


@cache
def _sources() -> list[str]:
    below = (
        os.path.join(top, name)
        for package in ("lib", "pixel_retro")
        for top, _, names in os.walk(os.path.join(_ROOT, package))
        for name in names
    )
    scripts = (os.path.join(_ROOT, name) for name in _listing(_ROOT))
    return sorted(path for path in (*scripts, *below) if path.endswith(".py"))


@cache
def _code() -> int:
    """Return a checksum of the product's code. File times would differ between two installed copies."""
    checksum = 0
    for path in _sources():
        with suppress(OSError), open(path, "rb", 0) as file:
            checksum = crc32(file.read(), checksum)
    return checksum


def _open_folder(folder: str, create: bool) -> bytes:
    """Return the cache's salt, or nothing if there is no folder that only this user can enter."""
    path = os.path.join(folder, "salt")
    with suppress(OSError):
        if create:
            os.makedirs(folder, 0o700, exist_ok=True)
        status = os.stat(folder)
        if hasattr(os, "geteuid") and status.st_uid != os.geteuid():
            return b""
        if os.name == "posix" and status.st_mode & 0o077:
            os.chmod(folder, status.st_mode & 0o700)
        with suppress(FileNotFoundError), open(path, "rb") as file:
            if len(salt := file.read()) == _SALT_BYTES:
                return salt
        _write(path, salt := os.urandom(_SALT_BYTES))
        return salt
    return b""


def _write(path: str, data: bytes) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | _BINARY, 0o600), "wb") as file:
        file.write(data)


def _listing(folder: str) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)
    return []

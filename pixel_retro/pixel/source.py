"""Look in pixel's source for the commit that fixed a finding, and whether a release or today's binary has it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from lib import Refused, Word, process, redact
from lib.window import iso
from pixel_retro.pixel.pixel_cli import Binary
from pixel_retro.transcripts import repos

MAX_COMMITS = 5
_MIN_PHRASE_CHARS = 12  # a shorter piece of an error is found all over a history
_MAIN_BRANCHES = ("origin/main", "main", "origin/master", "master", "HEAD")


class Clue(Word):
    """Why a commit may be the fix. NAMES_COMMAND is too weak to count alone."""

    NAMED = "named"
    REMOVES_ERROR = "removes_error"
    QUOTES_ERROR = "quotes_error"
    NAMES_COMMAND = "names_command"


class Commit(NamedTuple):
    id: str
    subject: str
    match: Clue
    release: str | None  # the first tag that has it
    in_binary: bool | None  # None: the binary's own commit is not in this checkout


def find_source(folders: Iterable[str]) -> str:
    """Return the first of these folders that is a checkout of pixel, or ""."""
    for root in filter(None, map(repos.checkout_of, folders)):
        names = {repos.name_of(repos.root_of(root)), repos.name_of(repos.remote_of(repos.root_of(root)))}
        if "pixel" in names or os.path.isdir(os.path.join(root, "crates", "pixel")):
            return root
    return ""


class History:
    """A checkout of pixel, which is only read and never fetched."""

    def __init__(self, source: str, binary: Binary | None, environ: Mapping[str, str]) -> None:
        self.source = source
        self.environ = {name: value for name, value in environ.items() if not name.startswith("GIT_")}
        self.mains = [commit for commit in map(self._resolve, _MAIN_BRANCHES) if commit][:2]
        if not self.mains:
            raise Refused(f"{source}: git finds no commit here; --source takes a checkout of pixel")
        names = (binary.commit, f"v{binary.version}", str(binary.version)) if binary else ()
        self.built_from = next(filter(None, map(self._resolve, names)), "")

    def named(self, revision: str) -> Commit:
        if not (commit := self._resolve(revision)):
            raise Refused(f"--fix {revision[:80]}: no such commit in {self.source}")
        return self._describe(commit, Clue.NAMED)

    def search(self, fingerprint: str, first_seen: float) -> list[Commit]:
        """Return the commits on main that may be the fix, best first: since the friction began, or not yet built."""
        command, _, error = fingerprint.partition("|")
        phrase = max((part.strip(" :.,'\"()") for part in re.split(r"(?<!\w)_(?!\w)", error)), key=len)
        searches = {Clue.REMOVES_ERROR: [f"-S{phrase}"], Clue.QUOTES_ERROR: [f"--grep={phrase}"]}
        searches = searches if len(phrase) >= _MIN_PHRASE_CHARS else {}
        searches[Clue.NAMES_COMMAND] = ["--all-match", "--grep=fix", f"--grep={command}"]
        spans = [f"--since={iso(int(first_seen))}", *([f"^{self.built_from}"] if self.built_from else [])]
        found: dict[str, Clue] = {}
        for match, terms in searches.items():
            for span in spans:
                options = ("--format=%H", "--no-textconv", "--fixed-strings", "-i", f"--max-count={MAX_COMMITS}")
                for commit in self._git("log", *options, *terms, span, *self.mains, "--").stdout.split():
                    if match != Clue.REMOVES_ERROR or self._git("grep", "-qiF", "-e", phrase, commit).code == 1:
                        found.setdefault(commit, match)
        return [self._describe(commit, match) for commit, match in list(found.items())[:MAX_COMMITS]]

    def _describe(self, commit: str, match: Clue) -> Commit:
        subject = redact.one_line(redact.mask(self._git("log", "-1", "--format=%s", commit, "--").stdout))
        tags = self._git("tag", "--contains", commit, "--sort=version:refname").stdout.split()
        release = next((tag for tag in tags if re.search(r"\d\.\d", tag)), None)
        built = self._git("merge-base", "--is-ancestor", commit, self.built_from).code == 0 if self.built_from else None
        return Commit(commit[:12], subject, match, release, built)

    def _resolve(self, revision: str) -> str:
        if not revision or revision.startswith("-"):
            return ""
        return self._git("rev-parse", "--quiet", "--verify", f"{revision}^{{commit}}").stdout.strip()

    def _git(self, *arguments: str) -> process.Finished:
        done = process.run(["git", *arguments], 60, self.source, {**self.environ, "GIT_ALLOW_PROTOCOL": "none"})
        if done.code is None:
            raise Refused(f"{self.source}: git {arguments[0]}: {done.stderr}")
        return done

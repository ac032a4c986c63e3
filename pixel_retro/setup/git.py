"""What git knows of a checkout. Without git, or outside a repository, every answer is empty.

Only commits and the index are read: looking at the working tree would run the repository's own filters.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from lib import process

MAX_COMMITS = 5000  # how far back deleted paths are looked for
_SECONDS = 20
_RECENT_COMMITS = 200
_NO_PROGRAMS = ("core.fsmonitor=", f"core.hooksPath={os.devnull}", "log.showSignature=false", "core.quotePath=false")
# A partial clone would fetch what it lacks, by a program that its settings name.
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}


class Change(NamedTuple):
    time: float
    subject: str
    paths: tuple[str, ...]


class Git:
    """Answers are remembered. Paths are relative to the root and written with `/`, unless a method says otherwise."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.warnings: list[str] = []
        self._present = bool(root) and os.path.exists(os.path.join(root, ".git"))
        self._written: dict[str, dict[int, float]] = {}
        self._renames: dict[str, dict[str, str]] = {}

    def _ask(self, *arguments: str, feed: str = "") -> str:
        if not self._present:
            return ""
        environ = {name: value for name, value in os.environ.items() if not re.match("GIT_(?!CONFIG|EXEC)", name)}
        settings = [word for setting in _NO_PROGRAMS for word in ("-c", setting)]
        argv = ["git", "--no-pager", "-C", self.root, *settings, *arguments]
        done = process.run(argv, _SECONDS, env={**environ, **_OFFLINE}, feed=feed)
        if done.code is None or (done.code and arguments[0] == "ls-files"):
            self._present = arguments[0] != "ls-files"
            why = done.stderr.strip().partition("\n")[0]
            self.warnings.append(f"{self.root}: git {arguments[0]}: {why}; dates and stale paths may be missing")
        return done.stdout if done.code == 0 else ""

    @cached_property
    def tracked(self) -> frozenset[str]:
        return frozenset(filter(None, self._ask("ls-files", "-z").split("\0")))

    def hooks(self) -> list[str]:
        """Return the names of git's own hooks that are installed."""
        named = self._ask("config", "--local", "--path", "--get", "core.hooksPath").strip()
        common = self._ask("rev-parse", "--git-common-dir").strip()
        folder = os.path.join(self.root, named or f"{common}/hooks")
        names = os.listdir(folder) if common and os.path.isdir(folder) and os.access(folder, os.R_OK) else []
        return sorted(name for name in names if "." not in name and os.path.isfile(os.path.join(folder, name)))

    def committed(self, path: str) -> str:
        """Return a file's text in the last commit; "" if it is not there."""
        return self._ask("cat-file", "blob", f"HEAD:{path}")

    def mentions(self, text: str) -> bool:
        """Whether a tracked file holds these words."""
        return bool(self._ask("grep", "-lIFw", "-e", text))

    def ignored(self, paths: Iterable[str]) -> frozenset[str]:
        """Return those of these paths that git ignores, whether or not they exist."""
        return frozenset(filter(None, self._ask("check-ignore", "-z", "--stdin", feed="\0".join(paths)).split("\0")))

    @cached_property
    def authors(self) -> int:
        """How many people wrote the recent commits. One who has several names or addresses counts once."""
        people: list[set[str]] = []
        for author in set(self._ask("log", f"-{_RECENT_COMMITS}", "--format=%an%x00%ae").lower().splitlines()):
            if "[bot]" not in author and "noreply@" not in author:
                signs = set(author.split("\0"))
                people = [each for each in people if not each & signs] + [
                    signs.union(*(each for each in people if each & signs))
                ]
        return len(people)

    @property
    def shared(self) -> bool:
        return self.authors > 1

    def written(self, path: str, text: str) -> dict[int, float]:
        """Return when each line of a file's present text was written, by line number. `path` may be absolute.

        A line that is not committed has no date, nor has one older than a shallow clone's history.
        """
        if path not in self._written:
            real = os.path.realpath(os.path.join(self.root, path))
            name = real.removeprefix(os.path.realpath(self.root) + os.sep).replace(os.sep, "/")
            dates: dict[str, list[float]] = {}
            options = ("--line-porcelain", "--root", "--no-textconv", "-w", "-M", "-C", "--ignore-revs-file=")
            blame = self._ask("blame", *options, "HEAD", "--", name) if name in self.tracked else ""
            for head, line in re.findall(r"(?m)((?:^[^\t\n].*\n)+)\t(.*)\n", blame):
                stamp = re.search(r"(?m)^author-time (\d+)", head)
                if stamp and not (self._shallow and "\nprevious " not in head):
                    dates.setdefault(line.strip("\ufeff \t\r"), []).append(float(stamp[1]))
            numbered = enumerate((dates.get(line.strip()) for line in text.split("\n")), 1)
            self._written[path] = {number: same.pop(0) for number, same in numbered if same}
        return self._written[path]

    @cached_property
    def _shallow(self) -> bool:
        return self._ask("rev-parse", "--is-shallow-repository").strip() == "true"

    def changes(self, paths: Sequence[str], most: int) -> list[Change]:
        """Return the last commits that touched these files or folders, newest first."""
        options = ("--no-walk=unsorted", "--stdin", "--no-renames", "--name-only", "--format=%x00%at %s")
        feed = "\n".join([*self._commits, "--", *(f":(literal){path}" for path in paths)])
        log = self._ask("log", *options, feed=feed + "\n") if paths and self._commits else ""
        entries = [entry.splitlines() for entry in log.split("\0")[1:]]
        return [
            Change(float(head.partition(" ")[0]), head.partition(" ")[2], tuple(filter(None, names)))
            for head, *names in entries
            if any(names)
        ][:most]

    @cached_property
    def _commits(self) -> list[str]:
        return self._ask("rev-list", "--no-merges", f"-{MAX_COMMITS}", "HEAD").split()

    @property
    def history_is_cut(self) -> bool:
        return len(self._commits) == MAX_COMMITS or self._shallow

    @cached_property
    def deleted(self) -> dict[str, str]:
        """Each file that git once held and no longer does, with the commit that last removed it."""
        options = ("--stdin", "-r", "--no-renames", "--diff-filter=D", "--name-only", "--format=%x00%H")
        found: dict[str, str] = {}
        for entry in self._ask("diff-tree", *options, feed="\n".join([*self._commits, ""])).split("\0")[1:]:
            commit, *names = entry.splitlines()
            found.update({name: commit for name in names if name and name not in found and name not in self.tracked})
        return found

    def renames(self, commit: str) -> dict[str, str]:
        """Return the new name of each file that a commit moved."""
        if commit not in self._renames:
            options = ("-r", "-M", "-z", "--no-commit-id", "--diff-filter=R", "--name-status")
            fields = self._ask("diff-tree", *options, commit).split("\0")
            self._renames[commit] = dict(zip(fields[1::3], fields[2::3]))
        return self._renames[commit]

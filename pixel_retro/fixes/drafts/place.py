"""The repository that a fix is for, and a change to one of its files as a proposal spells it."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from lib import redact
from pixel_retro.fixes.proposal import changes, diffs, settings
from pixel_retro.fixes.proposal.proposal import BY_HAND, MERGE
from pixel_retro.report.language import tr
from pixel_retro.setup import instructions
from pixel_retro.setup.instructions import Inventory
from pixel_retro.setup.loading import Folder
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.scan import Scan


class Fix(NamedTuple):
    """Pieces of Markdown. With no change and no skill, `why` says what stops it."""

    why: str
    changes: Sequence[str] = ()
    skills: Sequence[str] = ()
    steps: Sequence[str] = ()  # what the user must do once it is applied


class Place(NamedTuple):
    root: str  # "" if the repository is not on this machine
    repo: str  # as the findings name it
    inventory: Inventory
    tracked: bool = True  # False: the user does not want its effect measured

    @property
    def folder(self) -> Folder:
        return Folder(self.root)

    def can_write(self, name: str) -> bool:
        return bool(self.root and changes.inside(name, self.root))

    def create(self, name: str, text: str, executable: bool = False) -> str:
        if not self.can_write(name) or os.path.lexists(os.path.join(self.root, name)):
            return by_hand(tr("Save this as `{file}`:", file=name), text)
        lines = text.splitlines()
        header = [f"diff --git a/{name} b/{name}", "new file mode 100755"] if executable else []
        header += ["--- /dev/null", f"+++ b/{name}", f"@@ -0,0 +1,{len(lines)} @@"]
        return fenced("diff", [*header, *(f"+{line}" for line in lines)])

    def edit(self, name: str, *hunks: Sequence[str]) -> str:
        return fenced("diff", [f"--- a/{name}", f"+++ b/{name}", *(line for hunk in hunks for line in hunk)])

    def merge(self, name: str, entries: dict[str, Any]) -> str:
        """Add entries to a JSON file, quoting nothing of it: settings often hold keys."""
        text = json.dumps(entries, indent=2, ensure_ascii=False)
        if self.can_write(name) and self.settings(name) is not None:
            return f"{tr('Merged into `{file}`, which keeps what it has:', file=name)}\n{fenced(f'json {MERGE} {name}', text.splitlines())}"  # noqa: E501
        return by_hand(tr("Merge this into `{file}`, keeping what is there:", file=name), text)

    def settings(self, name: str) -> dict[str, Any] | None:
        """Return what a JSON file holds; None if it cannot be merged into, as when it has comments."""
        try:
            return settings.parsed(self.folder.text(name), name)
        except diffs.DoesNotApply:
            return None


def fenced(info: str, lines: Sequence[str]) -> str:
    inner = (len(run) for line in lines for run in re.findall(r"`{3,}", line))
    fence = "`" * (max(inner, default=2) + 1)
    return "\n".join([fence + info, *lines, fence])


def by_hand(lead: str, text: str) -> str:
    return f"{lead}\n{fenced(f'text {BY_HAND}', text.splitlines())}"


def place_for(seen_in: Sequence[str], scanned: Scan[Any], current: str, stands_in: bool) -> Place:
    """Choose among the repositories of the occurrences: the current one, else the commonest that is on this machine.

    With `stands_in`, the current one is taken where none of them is here. So is a namesake, which is a clone.
    """
    here = scanned.repo_of(repos.root_of(current)) if current else ""
    ranked = [repo for repo, _ in Counter(seen_in).most_common() if repo] or [""]
    on_disk = [repo for repo in ranked if repos.checkout_of(repo) == repo and repo and not is_home(repo)]
    namesakes = [repo for repo in ranked if repos.name_of(repo) == repos.name_of(here) and not os.path.isdir(repo)]
    if here and here in ranked:
        root, repo = current, here
    elif on_disk:
        root = repo = on_disk[0]
    else:
        root, repo = current if stands_in or namesakes else "", (namesakes or ranked)[0]
    return Place(root, repo, instructions.find(scanned.scope, root))


def is_home(folder: str) -> bool:
    """Whether a folder is the user's home or lies above it, and so holds every project's settings."""
    home, top = (os.path.join(os.path.realpath(path), "") for path in (os.path.expanduser("~"), folder))
    return home.startswith(top)


def is_quotable(line: str) -> bool:
    """Whether a line of the user's file can stand in a diff, which must be exact and is shown."""
    return redact.printable(redact.mask(line)) == line

"""Search the instructions that applied to a finding for its fix, and propose a hook where it is there already."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from lib import redact
from pixel_retro.fixes.written import phrasing
from pixel_retro.fixes.written.words import WRITTEN
from pixel_retro.friction.model import Finding
from pixel_retro.report.language import tr
from pixel_retro.setup import instructions
from pixel_retro.setup.instructions import File
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.scan import Scan
from pixel_retro.transcripts.vocabulary import Family

_OWN_SKILLS = ("pixel-retro", "retro")  # their examples are not the user's rules
_SPOKEN = (Family.CORRECTION, Family.PREFERENCE)
_PLACES_SHOWN = 3


class Match(NamedTuple):
    file: File
    line: int
    text: str
    repo: str  # "" for the user's own files, which apply everywhere


class Library:
    """Lists and reads each repository's instructions once, and only when a finding needs them."""

    def __init__(self, scanned: Scan[Any], warnings: list[str]) -> None:
        self.scanned, self.warnings = scanned, warnings
        self.here = scanned.repo_of(repos.root_of(scanned.scope.cwd))
        self.files: dict[str, list[tuple[File, str, str]]] = {}  # with the text, and the text in lower case
        self.sentences: dict[str, list[phrasing.Sentence]] = {}

    def files_of(self, repo: str) -> list[tuple[File, str, str]]:
        if repo not in self.files:
            self.files[repo] = list(self._read(repo))
        return self.files[repo]

    def matches(self, repo: str, tests: Sequence[phrasing.Test], in_skills: bool) -> Iterator[Match]:
        """Yield the first sentence of each file that passes a test."""
        for file, text, lowered in self.files_of(repo):
            possible = [test for test in tests if (in_skills or file.kind != "skill") and test.hint in lowered]
            if possible and file.path not in self.sentences:
                found = phrasing.sentences(text)
                self.sentences[file.path] = [one for one in found if len(one.text) <= phrasing.MAX_SENTENCE_CHARS]
            for line, said in self.sentences[file.path] if possible else ():
                if any(test.hint in said.lower() and test.passes(said) for test in possible):
                    yield Match(file, line, said, repo)
                    break

    def _read(self, repo: str) -> Iterator[tuple[File, str, str]]:
        scanned = self.scanned
        worked_in = (folder for one in scanned.summaries if scanned.repo_of(one.repo) == repo for folder in one.folders)
        found = instructions.find(scanned.scope, None if repo == self.here else repo, worked_in, user=not repo)
        skills = [File(skill.path, "skill", skill.scope) for skill in found.skills if skill.name not in _OWN_SKILLS]
        for file in found.files + skills:
            text = instructions.read(file.path, found.warnings)
            yield file, text, text.lower()
        self.warnings += [line for line in dict.fromkeys(found.warnings) if line not in self.warnings]


def annotate(
    findings: Sequence[Finding],
    scanned: Scan[Any],
    wider: Sequence[Finding] = (),
    only: Collection[str] | None = None,
) -> None:
    """Give each finding `already_written`; where that is not null, its proposal becomes a hook or a check.

    `wider` holds the same causes over more sessions, whose recoveries may name a fix that these do not.
    `only` holds the ids of the findings whose fix will be shown, if those are few.
    """
    library = Library(scanned, scanned.warnings)
    twins = {finding.id: finding for finding in wider}
    for finding in findings:
        finding.extras["already_written"] = None
        places = sorted(filter(None, finding.repos), key=lambda repo: repo != library.here)
        if not any(map(os.path.isdir, places)):
            places.append(library.here)  # it may be the same project, moved or cloned
        if finding.reason or finding.named_in or not any(map(library.files_of, [*places, ""])):
            continue
        if only is not None and finding.id not in only:
            for repo in [*places, ""]:
                library.files_of(repo)  # a file that cannot be read is named all the same
            continue
        tests = phrasing.tests_for(finding) or phrasing.tests_for(twins.get(finding.id, finding))
        in_skills = finding.example.family not in _SPOKEN  # a few shared words prove little in so much text
        matches = [match for repo in dict.fromkeys([*places, ""]) for match in library.matches(repo, tests, in_skills)]
        if matches:
            matches.sort(key=lambda match: (match.file.kind == "skill", not {*match.file.agents} & {*finding.agents}))
            _rewrite(finding, matches, library)


def _rewrite(finding: Finding, matches: list[Match], library: Library) -> None:
    scope, best = library.scanned.scope, matches[0]
    places = list(dict.fromkeys(f"{m.file.path.removeprefix(scope.cwd + os.sep)}:{m.line}" for m in matches))
    places = [redact.one_line(place, 1000) for place in places]
    finding.extras["already_written"] = {
        "file": best.file.path,
        "line": best.line,
        # Another repository's instructions are its own business.
        "text": redact.one_line(redact.mask(best.text)) if best.repo in ("", library.here) else None,
        "kind": best.file.kind,
        "scope": best.file.scope,
        "places": places,
    }
    finding.written_at = places[0]

    def remark(key: str, **values: object) -> None:
        finding.remarks.append(tr(WRITTEN[key], **values))

    if places[1:]:
        remark("also", places=", ".join(places[1 : 1 + _PLACES_SHOWN]))
    if best.file.kind == "skill":
        remark("skill")
    elif unread := set(finding.agents).difference(*(match.file.agents for match in matches)):
        remark("not_loaded", agents=", ".join(sorted(unread)))
    covered = {match.repo for match in matches}
    outside = 0 if "" in covered else sum(item.repo not in covered for item in finding.occurrences)
    if outside == len(finding.occurrences):
        remark("elsewhere")
    elif outside:
        remark("partly", count=outside, total=len(finding.occurrences))
    if os.path.getmtime(best.file.path) > finding.last_seen:
        remark("newer")

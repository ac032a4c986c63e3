"""Read a proposal: Markdown sections, with fenced diffs and skills. references/changes.md gives the format."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from lib import Refused, store
from pixel_retro.fixes.proposal import diffs, settings
from pixel_retro.fixes.proposal.diffs import Hunk, Patch
from pixel_retro.setup import instructions

MAX_CHARS = 200_000
# The sections, in their order, and the words by which a heading names one.
SECTIONS = {
    "evidence": r"evidence|inventory|preuves?|inventaire",
    "summary": r"summary|résumé|synthèse",
    "changes": r"diffs?|changes?|patch(?:es)?|modifications?|changements?",
    "skills": r"skills?|compétences?",
    "rationale": r"rationale|why|justification|pourquoi",
    "plan": r"plan|apply|application",
}
BY_HAND, MERGE = "by-hand", "merge"  # words after an opening fence
_REPOSITORY = re.compile(r"(?m)^[-*] (?:Repository|Dépôt) ?: `(.+)`\s*$")
_HEADING = re.compile(r" {0,3}(?:(#{1,6}) +(.+)|(?:\d[.)] +)?\*\*([^*]+)\*\*:?\s*$)")
_FENCE = re.compile(r"([ \t]*)(`{3,}|~{3,})([^`]*)$")
_FILE_NAME = re.compile(r"(?<![\w./~-])[\w./~-]*\w\.md\b")


class Broken(NamedTuple):
    rule: str
    message: str


class Block(NamedTuple):
    line: int
    info: str  # what follows the opening fence
    lines: list[str]
    lead: str  # the last prose before it, which may name its file


class Proposal(NamedTuple):
    prose: str  # everything outside diffs and skills
    sections: dict[str, str]  # in the order found
    patches: list[Patch]
    unreadable: list[Broken]
    by_hand: int = 0  # blocks of exact text, for what cannot be applied from here
    repository: str = ""  # the one that it names


def read(path: str, skill_folder: str) -> Proposal:
    """`skill_folder` is where a skill goes if the proposal does not say."""
    text = store.read_text(path)
    if len(text) > MAX_CHARS:
        raise Refused(f"{path}: longer than the limit of {MAX_CHARS} characters for a proposal")
    if not text.strip():
        raise Refused(f"{path}: empty; `verify.py proposal --draft ID` prints a proposal to start from")
    return parse(text, skill_folder, path)


def parse(text: str, skill_folder: str, path: str) -> Proposal:
    by_hand = 0
    prose: list[str] = []
    patches: list[Patch] = []
    unreadable = []
    for piece in _pieces(path, text):
        if isinstance(piece, str):
            prose.append(piece)
            continue
        if BY_HAND in piece.info.split():
            by_hand += 1
            continue
        try:
            found = _patches_in(piece, skill_folder)
        except diffs.DoesNotApply as why:
            unreadable.append(Broken("applies", f"the diff at line {piece.line}: {why}"))
        else:
            patches += found
            prose += [] if found else [f"    {line}" for line in piece.lines]  # indented: its `#` is no heading
    named = _REPOSITORY.search("\n".join(prose))
    return Proposal("\n".join(prose), _sections(prose), patches, unreadable, by_hand, named[1] if named else "")


def _pieces(path: str, text: str) -> Iterator[str | Block]:
    """Yield prose line by line, and fenced blocks whole. A file that is one bare diff is one block."""
    lines = text.split("\n")
    if text.lstrip().startswith(("diff --git ", "--- ")):
        yield Block(1, "diff", lines, "")
        return
    lead: list[str] = []
    index = 0
    while index < len(lines):
        if fence := _FENCE.match(lines[index]):
            end = _closing(lines, index, fence)
            if end is None:
                raise Refused(f"{path}:{index + 1}: this fence is never closed")
            body = [line.removeprefix(fence[1]) for line in lines[index + 1 : end]]
            yield Block(index + 1, fence[3].strip(), body, " ".join(lead[-3:]))
            index, lead = end, []
        elif lines[index].startswith("+++ ") and lines[index - 1].startswith("--- "):
            raise Refused(f"{path}:{index}: put this diff between a ```diff line and a ``` line")
        else:
            lead += [lines[index]] if lines[index].strip() else []
            yield lines[index]
        index += 1


def _closing(lines: list[str], start: int, opening: re.Match[str]) -> int | None:
    depth = 1  # a skill's own examples are fenced too
    for index in range(start + 1, len(lines)):
        fence = _FENCE.match(lines[index])
        if fence and fence[1] == opening[1] and fence[2].startswith(opening[2]):
            depth += 1 if fence[3].strip() else -1
            if not depth:
                return index
    return None


def _patches_in(block: Block, skill_folder: str) -> list[Patch]:
    named = _FILE_NAME.findall(f"{block.lead} {block.info}")
    text = "\n".join(block.lines).strip("\n")
    if merged := re.fullmatch(rf"json +{MERGE} +(.+)", block.info):
        if not settings.parsed(text, f"the entries for {merged[1]}"):
            raise diffs.DoesNotApply(f"{merged[1]}: the block adds nothing")
        return [Patch(merged[1], [Hunk(None, None, ["+" + line for line in text.split("\n")])], merges=True)]
    if block.info.lower().startswith(("diff", "patch", "udiff")) or re.search(r"(?m)^--- .*\n\+\+\+ ", text):
        return diffs.parse(block.lines, named[-1] if named else "")
    fields = instructions.front_matter(text)
    called_a_skill = bool(named) and named[-1].endswith("SKILL.md") and block.info.lower() not in ("sh", "bash")
    if not ("name" in fields or "description" in fields or called_a_skill):
        return []
    path = named[-1] if called_a_skill and "/" in named[-1] else f"{skill_folder}/{fields.get('name') or '_'}/SKILL.md"
    return [Patch(path, [Hunk(0, 1, ["+" + line for line in text.split("\n")])], creates=True)]


def _sections(prose: list[str]) -> dict[str, str]:
    """Split at the headings of one level: the highest that names the most sections."""
    by_level: dict[int, dict[str, int]] = {}
    for index, line in enumerate(prose):
        if (heading := _HEADING.match(line)) and (name := _section_named(heading[2] or heading[3])):
            by_level.setdefault(len(heading[1] or "#######"), {}).setdefault(name, index)
    starts = max((by_level[level] for level in sorted(by_level)), key=len, default={})
    ends = [*list(starts.values())[1:], len(prose)]
    return {name: "\n".join(prose[start + 1 : end]).strip() for (name, start), end in zip(starts.items(), ends)}


def _section_named(title: str) -> str:
    found = [
        (at.start(), name) for name, words in SECTIONS.items() if (at := re.search(rf"(?i)\b(?:{words})\b", title))
    ]
    return min(found)[1] if found else ""

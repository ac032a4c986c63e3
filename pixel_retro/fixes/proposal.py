"""A proposal as Markdown: reading one, and spelling its blocks. references/writing.md gives the format."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from lib import Refused, store
from pixel_retro.fixes import diffs
from pixel_retro.fixes.diffs import Hunk, Op, Patch
from pixel_retro.setup import markdown

MAX_CHARS = 200_000
_LABEL = re.compile(
    r"(?i)[\s>*_-]*(finding|check|(?:high[ -])?cost|coût élevé|repository|dépôt|move|link|delete)[*_ ]*:[*_ ]*(\S.*)"
)
_SYNONYMS = {"high cost": "cost", "high-cost": "cost", "coût élevé": "cost", "dépôt": "repository"}
_PATH = r"(`[^`]+`|\S+)"
_FENCE = re.compile(r"([ \t]*)(`{3,}|~{3,})([^`]*)$")
_FILE_NAME = re.compile(r"(?<![\w./~-])[\w./~-]*\w\.md\b")


class Broken(NamedTuple):
    rule: str
    message: str


class ByHand(NamedTuple):
    """Exact text for the user to place, where it cannot be applied from here."""

    where: str  # a path, or the sentence before the block
    text: str


class Proposal(NamedTuple):
    title: str
    prose: str  # everything outside its changes
    labels: Mapping[str, str]  # finding, check, cost and repository, where it gives them
    patches: tuple[Patch, ...]
    by_hand: tuple[ByHand, ...]
    unreadable: tuple[Broken, ...]


class _Block(NamedTuple):
    line: int
    info: str  # what follows the opening fence
    lines: list[str]
    lead: list[str]  # the prose before it, which may name its file


def read(path: str, skill_folder: str) -> Proposal:
    """`skill_folder` is where a skill goes if the proposal does not say."""
    text = store.read_text(path)
    if len(text) > MAX_CHARS:
        raise Refused(f"{path}: longer than the limit of {MAX_CHARS} characters for a proposal")
    if not text.strip():
        raise Refused(f"{path}: empty; a proposal is a title, why, `Refs:` and diffs (see references/writing.md)")
    return parse(text, skill_folder, path)


def parse(text: str, skill_folder: str, path: str) -> Proposal:
    prose: list[str] = []
    labels: dict[str, str] = {}
    patches: list[Patch] = []
    by_hand, unreadable = [], []
    for piece in _pieces(path, text):
        if isinstance(piece, str):
            prose.append(piece)
            if label := _LABEL.match(piece):
                name = _SYNONYMS.get(label[1].lower(), label[1].lower())
                labels.setdefault(name, label[2].strip("` "))
                patches += _operation(name, label[2].strip())
        elif "by-hand" in piece.info.split():
            by_hand.append(ByHand("".join(piece.lead[-1:]).strip(), "\n".join(piece.lines)))
        else:
            try:
                found = _patches_in(piece, skill_folder)
            except diffs.DoesNotApply as why:
                unreadable.append(Broken("applies", f"the block at line {piece.line}: {why}"))
            else:
                patches += found
                prose += [] if found else [f"    {line}" for line in piece.lines]  # indented: its `#` is no title
    by_hand += [ByHand(patch.path, _as_text(patch)) for patch in patches if patch.path.startswith("~/") and patch.hunks]
    patches = [patch for patch in patches if not (patch.path.startswith("~/") and patch.hunks)]
    titles = [line[2:] for line in prose if line.startswith("# ")]
    titles += [line for line in prose if line.strip() and not line.startswith(("#", "-", " "))]
    title = next(iter(titles), "").strip() or ", ".join(patch.path for patch in patches)
    return Proposal(title, "\n".join(prose), labels, tuple(patches), tuple(by_hand), tuple(unreadable))


def _operation(label: str, value: str) -> list[Patch]:
    """Read `Move: OLD -> NEW`, `Link: NEW -> EXISTING` or `Delete: PATH`. Other text after such a word is prose."""
    if label in (Op.MOVE, Op.LINK) and (pair := re.fullmatch(rf"{_PATH} *(?:->|→| to ) *{_PATH}", value)):
        first, second = (name.strip("`").rstrip("/") for name in pair.groups())
        return [Patch(second, Op.MOVE, source=first) if label == Op.MOVE else Patch(first, Op.LINK, source=second)]
    return [Patch(value.strip("`"), Op.DELETE)] if label == Op.DELETE and re.fullmatch(_PATH, value) else []


def _as_text(patch: Patch) -> str:
    """Return the lines to add; or the diff, where it says more than that."""
    if any(hunk.old or hunk.section for hunk in patch.hunks):
        return "\n".join(line for hunk in patch.hunks for line in (f"@@ {hunk.section}".strip(), *hunk.lines))
    return "\n".join(patch.marked("+"))


def _pieces(path: str, text: str) -> Iterator[str | _Block]:
    """Yield prose line by line, and fenced blocks whole. A file that is one bare diff is one block."""
    lines = text.split("\n")
    if text.lstrip().startswith(("diff --git ", "--- ")):
        yield _Block(1, "diff", lines, [])
        return
    lead: list[str] = []
    index = 0
    while index < len(lines):
        if fence := _FENCE.match(lines[index]):
            end = _closing(lines, index, fence)
            if end is None:
                raise Refused(f"{path}:{index + 1}: this fence is never closed; end the block with {fence[2]}")
            body = [line.removeprefix(fence[1]) for line in lines[index + 1 : end]]
            yield _Block(index + 1, fence[3].strip(), body, lead)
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


def _patches_in(block: _Block, skill_folder: str) -> list[Patch]:
    language, _, rest = block.info.partition(" ")
    named = _FILE_NAME.findall(" ".join([*block.lead[-3:], block.info]))
    text = "\n".join(block.lines).strip("\n")
    added = (Hunk(["+" + line for line in text.split("\n")]),)
    if merged := re.fullmatch(r"json +merge +(.+)", block.info):
        if not diffs.parsed(text, f"the entries for {merged[1]}"):
            raise diffs.DoesNotApply(f"{merged[1]}: it adds nothing; give the entries as a JSON object")
        return [Patch(merged[1], Op.MERGE, added)]
    if language.lower() in ("diff", "patch", "udiff") or re.search(r"(?m)^--- .*\n\+\+\+ ", text):
        return diffs.parse(block.lines, rest.strip() or "".join(named[-1:]))
    fields = markdown.front_matter(text)
    called_a_skill = bool(named) and named[-1].endswith("SKILL.md") and language.lower() in ("", "md", "markdown")
    if not ("name" in fields or "description" in fields or called_a_skill):
        return []
    path = named[-1] if named and "/" in named[-1] else f"{skill_folder}/{fields.get('name') or '_'}/SKILL.md"
    return [Patch(path, Op.CREATE, added)]


def fenced(info: str, lines: Sequence[str]) -> str:
    inner = (len(run) for line in lines for run in re.findall(r"`{3,}", line))
    fence = "`" * (max(inner, default=2) + 1)
    return "\n".join([fence + info, *lines, fence])


def edit(path: str, hunk: Sequence[str]) -> str:
    return fenced("diff", [f"--- a/{path}", f"+++ b/{path}", *hunk])


def new_file(path: str, text: str) -> str:
    return fenced("diff", [f"--- {diffs.NOWHERE}", f"+++ b/{path}", *(f"+{line}" for line in text.splitlines())])


def merged(path: str, entries: Mapping[str, object]) -> str:
    """Add entries to a JSON file, quoting nothing of it: settings often hold keys."""
    return fenced(f"json merge {path}", json.dumps(entries, indent=2, ensure_ascii=False).split("\n"))


def by_hand(text: str) -> str:
    return fenced("text by-hand", text.splitlines())

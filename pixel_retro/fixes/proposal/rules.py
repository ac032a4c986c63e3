"""The rules that a change to instructions must keep. Each has a name, which references/changes.md explains."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from lib import store
from pixel_retro.fixes.proposal import changes, landing
from pixel_retro.fixes.proposal.changes import Change
from pixel_retro.fixes.proposal.evidence import Evidence
from pixel_retro.fixes.proposal.proposal import Broken, Proposal
from pixel_retro.setup import instructions
from pixel_retro.setup.instructions import Inventory

MAX_RULE_LINES = 10  # added to one file, and removed from one
MAX_RULE_WORDS = 150
MAX_CODE_LINES = 150
MAX_FILES = 8
MAX_PROHIBITIONS = 3
MAX_SKILLS = 2
SKILL_LINES_UNDER = 100
_SKILL_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(?:-[a-z0-9]+)*$")
_MAX_DESCRIPTION_CHARS = 1024


def of_evidence(proposal: Proposal, evidence: Evidence, one_is_enough: bool) -> Iterator[Broken]:
    yield from evidence.broken
    costly = re.search(r"(?im)^\W*(?:high )?cost\W*:", proposal.prose)
    enough = evidence.sessions >= 2 or (evidence.refs and (costly or one_is_enough))
    if (proposal.patches or proposal.unreadable or proposal.by_hand) and not enough:
        way_out = "cite a second, state `High cost: what it cost` beside a ref, or stop after the summary"
        way_out = "cite the moment that it fixes" if one_is_enough else way_out
        yield Broken("evidence", f"sessions cited: {evidence.sessions}; a change needs two: {way_out}")


def of_changes(proposal: Proposal, planned: Sequence[Change], inventory: Inventory) -> Iterator[Broken]:
    """Every rule on what a proposal would write."""
    yield from of_size(planned)
    yield from (*of_skills(planned), *landing.of_content(planned), *landing.of_hiding(planned))


def of_size(planned: Sequence[Change]) -> Iterator[Broken]:
    if len(planned) > MAX_FILES:
        yield Broken("small", f"{len(planned)} files change; the limit is {MAX_FILES}")
    for change in planned:
        added, removed = ([line for line in change.marked(sign) if line.strip()] for sign in "+-")
        limit = MAX_RULE_LINES if change.is_instructions else MAX_CODE_LINES
        words = len(" ".join(added).split()) - len(" ".join(removed).split())
        had = sum(bool(line.strip()) for line in _lines(change.before))
        if len(removed) > 3 and 2 * len(removed) > had:
            yield Broken("rewrite", f"{change.name}: {len(removed)} of its {had} lines are replaced or removed")
        if max(len(added), len(removed)) > limit and not change.is_skill:
            yield Broken("small", f"{change.name}: +{len(added)} -{len(removed)} lines; the limit is {limit} each way")
        elif change.is_instructions and words > MAX_RULE_WORDS:
            yield Broken("small", f"{change.name}: {words} more words; the limit is {MAX_RULE_WORDS}")
        if not changes.is_reversible(change):
            yield Broken("applies", f"{change.name}: the diff could not be undone; give its hunks context lines")


def of_skills(planned: Sequence[Change]) -> Iterator[Broken]:
    skills = [change for change in planned if change.is_skill]
    if (count := len({skill.after for skill in skills})) > MAX_SKILLS:
        yield Broken("skill-count", f"{count} skills; the limit is {MAX_SKILLS}")
    for skill in skills:
        lines = _lines(skill.after)
        fields = instructions.front_matter("\n".join(lines))
        name, description = fields.get("name", ""), fields.get("description", "")
        if len(lines) >= SKILL_LINES_UNDER:
            yield Broken("skill-length", f"{skill.name}: {len(lines)} lines; keep it under {SKILL_LINES_UNDER}")
        if not name or not 0 < len(description) <= _MAX_DESCRIPTION_CHARS:
            wanted = f"`name` and a `description` of at most {_MAX_DESCRIPTION_CHARS} characters"
            yield Broken("skill-valid", f"{skill.name}: it must open with {wanted}, between `---` lines")
        elif not _SKILL_NAME.match(name) or name != os.path.basename(os.path.dirname(skill.path)):
            wanted = "its folder's name, in at most 64 lower-case letters, digits and hyphens"
            yield Broken("skill-valid", f"{skill.name}: `name` must be {wanted}")
        elif any(re.match(r"""description: +[^\s"'>|].*: """, line) for line in lines[:20]):
            yield Broken("skill-valid", f"{skill.name}: a description that holds `: ` needs quotes to be YAML")


def _lines(content: bytes | None) -> list[str]:
    return store.decode(content or b"").splitlines()

"""The rules that a change to instructions must keep. Each has a name, which references/changes.md explains."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from lib import store
from pixel_retro.fixes.proposal import changes, cue_words, landing, wording
from pixel_retro.fixes.proposal.changes import Change
from pixel_retro.fixes.proposal.evidence import Evidence
from pixel_retro.fixes.proposal.proposal import SECTIONS, Broken, Proposal
from pixel_retro.fixes.proposal.wording import Statement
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


def of_form(proposal: Proposal) -> Iterator[Broken]:
    found = list(proposal.sections)
    changing = bool(proposal.patches or proposal.unreadable or proposal.by_hand)
    needed = ["evidence", "summary", *(["rationale", "plan"] if changing else [])]
    if missing := [name for name in needed if not proposal.sections.get(name)]:
        yield Broken("order", f"missing or empty: {', '.join(f'## {name.title()}' for name in missing)}")
    if found != [name for name in SECTIONS if name in found]:
        yield Broken("order", f"the sections go {', '.join(SECTIONS)}; here they go {', '.join(found)}")
    if stated := proposal.sections.get("evidence"):
        if unsaid := [what for what, cue in cue_words.INVENTORY.items() if not wording.has(cue, stated)]:
            yield Broken("inventory", f"the evidence does not give {'; '.join(unsaid)}")
    if (summary := proposal.sections.get("summary")) and not wording.has(cue_words.SUCCESS, summary):
        yield Broken("successes", "the summary does not say what worked")


def of_evidence(proposal: Proposal, evidence: Evidence, one_is_enough: bool) -> Iterator[Broken]:
    yield from evidence.broken
    costs = wording.labelled(cue_words.HIGH_COST, proposal.prose)
    costly = any(len(cost.split()) >= 3 and not re.match(cue_words.NO + r"\W*$", cost, re.I) for cost in costs)
    enough = evidence.sessions >= 2 or (evidence.refs and (costly or one_is_enough))
    if (proposal.patches or proposal.unreadable or proposal.by_hand) and not enough:
        way_out = "cite a second, state `High cost: what it cost` beside a ref, or stop after the summary"
        way_out = "cite the moment that it fixes" if one_is_enough else way_out
        yield Broken("evidence", f"sessions cited: {evidence.sessions}; a change needs two: {way_out}")


def of_changes(proposal: Proposal, planned: Sequence[Change], inventory: Inventory) -> Iterator[Broken]:
    """Every rule on what a proposal would write."""
    yield from (*of_size(planned), *of_removals(proposal, planned), *of_wording(planned, inventory))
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


def of_removals(proposal: Proposal, planned: Sequence[Change]) -> Iterator[Broken]:
    prose = [change for change in planned if change.is_instructions or change.is_skill]
    added = " ".join(line for change in prose for line in change.marked("+"))
    asked = wording.labelled(cue_words.REMOVES, proposal.prose)
    for change in prose:
        for rule in wording.statements(change.marked("-")):
            if not any(wording.survives(rule.text, text) for text in (added, *asked)):
                way_out = "keep it with its conditions, or ask for it with a line `Removes: its text`"
                yield Broken("dropped-rule", f"{change.name} loses “{rule.text}”; {way_out}")


def of_wording(planned: Sequence[Change], inventory: Inventory) -> Iterator[Broken]:
    written = _already_written(planned, inventory)
    for change in planned:
        rules = _rules_in(change)
        said = [sentence for rule in rules for sentence in wording.sentences(rule.text)]
        if (count := sum(wording.has(cue_words.PROHIBITION, sentence) for sentence in said)) > MAX_PROHIBITIONS:
            yield Broken("donts", f"{change.name}: {count} prohibitions (limit {MAX_PROHIBITIONS}); say what to do")
        for index, rule in enumerate(rules[: 2 * MAX_RULE_LINES]):
            if wording.is_vague(rule.text) and not _is_reworded(rule.text, planned):
                yield Broken("vague", f"“{rule.text}” is a principle; name the command, file or moment")
            if place := _place_of(rule.text, written):
                yield Broken("duplicated", f"“{rule.text}” is said at {place}; tighten that, or add a hook or a check")
            elif any(wording.repeats(rule.text, earlier.text) for earlier in rules[:index]):
                yield Broken("duplicated", f"“{rule.text}” is added twice to {change.name}")
        if change.is_skill and change.before is None:
            yield from _of_new_skill(change, planned, inventory, written)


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
        if description and not wording.has(cue_words.TRIGGER, description):
            yield Broken("skill-trigger", f"{skill.name}: the description does not say when to use it (“Use when …”)")
        steps = [line for line in lines if re.match(r"(?i)[\s#*]*(?:step |étape )?\d+[.):]|\s*[-*] .*`", line)]
        if len(steps) < 2 or all(wording.is_vague(re.sub(r"^\W*\d+", "", step)) for step in steps):
            yield Broken("skill-procedure", f"{skill.name}: a reminder, not a procedure; give it numbered steps")


def of_applying(proposal: Proposal, planned: Sequence[Change], tracked: bool) -> Iterator[Broken]:
    """The rules that bite only once the user has answered."""
    for answer in wording.labelled(cue_words.APPROVAL, proposal.prose):
        if re.match(cue_words.NO, answer, re.IGNORECASE):
            yield Broken("approval", f"the proposal gives its approval as “{answer}”; ask the user, and record it")
    for change in planned:
        added = change.marked("+")
        if tracked and not all(_is_reworded(rule.text, planned) for rule in _rules_in(change)):
            if not wording.has(cue_words.EXPERIMENT, "\n".join(added)):
                way_out = "add `(experiment: SLUG)` to it, or pass --no-experiment if the user declined to track it"
                yield Broken("experiment", f"{change.name}: the new rule names no experiment; {way_out}")


def place_of(rule: str, inventory: Inventory) -> str:
    """Return the file and line that say this already, or ""."""
    return _place_of(rule, _already_written((), inventory))


def _rules_in(change: Change) -> list[Statement]:
    """Return the rules that a change adds. A line that only leads to another file of instructions is none."""
    added = [line for line in change.marked("+") if not re.fullmatch(cue_words.POINTER, line.strip())]
    return wording.statements(added) if change.is_instructions else []


def _is_reworded(rule: str, planned: Sequence[Change]) -> bool:
    """Whether a rule is one that the proposal takes from elsewhere, or corrects, rather than a new one."""
    removed = (old.text for change in planned for old in wording.statements(change.marked("-")))
    return any(wording.share(wording.terms(rule), wording.terms(old)) >= 0.5 for old in removed)


def _of_new_skill(
    skill: Change, planned: Sequence[Change], inventory: Inventory, written: list[tuple[str, Statement]]
) -> Iterator[Broken]:
    mine = _as_installed(skill)
    # The same text in two hosts' folders is one skill.
    earlier = [_as_installed(c) for c in planned[: planned.index(skill)] if c.is_skill and c.after != skill.after]
    for other in (*inventory.skills, *earlier):
        if other.name == mine.name or (mine.description and wording.repeats(mine.description, other.description)):
            yield Broken("duplicated", f"{skill.name} has the name or the job of {other.path}")
            return
    body = "\n".join(_lines(skill.after)[:SKILL_LINES_UNDER]).split("---\n", 2)[-1]
    places = [_place_of(step.text, written) for step in wording.statements(body.split("\n"))]
    if 2 * sum(map(bool, places)) > len(places):
        yield Broken("duplicated", f"{skill.name}: most of it is said already, as at {next(filter(None, places))}")


def _as_installed(skill: Change) -> instructions.Skill:
    fields = instructions.front_matter("\n".join(_lines(skill.after)))
    return instructions.Skill(fields.get("name", skill.name), fields.get("description", ""), "project", skill.name)


def _already_written(planned: Sequence[Change], inventory: Inventory) -> list[tuple[str, Statement]]:
    """Return what the agent is told today, less the lines that the proposal removes."""
    paths = [file.path for file in inventory.files] + [s.path for s in inventory.skills if s.scope != "plugin"]
    paths += [change.path for change in planned if change.is_instructions and change.before]
    removed = {change.path: set(map(str.strip, change.marked("-"))) for change in planned}
    found = []
    for real, path in {os.path.realpath(path): path for path in paths}.items():
        lines = instructions.read(path, inventory.warnings).split("\n")
        kept = ["" if line.strip() in removed.get(real, ()) else line for line in lines]
        found += [(path, statement) for statement in wording.statements(kept)]
    return found


def _place_of(rule: str, written: list[tuple[str, Statement]]) -> str:
    for path, statement in written:
        # A long paragraph holds many words by chance, so it is compared two sentences at a time.
        said = wording.sentences(statement.text)
        if any(wording.repeats(rule, " ".join(said[index : index + 2])) for index in range(len(said))):
            return f"{path}:{statement.line}"
    return ""


def _lines(content: bytes | None) -> list[str]:
    return store.decode(content or b"").splitlines()

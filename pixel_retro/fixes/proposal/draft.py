"""Write the proposal that a finding supports: its drafted rule as a diff, or no more than a summary."""

from __future__ import annotations

import os
import re

from lib import redact
from pixel_retro.fixes import instructions
from pixel_retro.fixes.instructions import Inventory
from pixel_retro.fixes.proposal import cue_words, rules
from pixel_retro.fixes.proposal.draft_words import Drafting
from pixel_retro.fixes.written import phrasing
from pixel_retro.friction import advice, titles
from pixel_retro.friction.collect import Analysis
from pixel_retro.friction.model import Finding
from pixel_retro.transcripts import repos

MAX_LISTED = 8
_ENTRY_FILES = {"claude": "CLAUDE.md"}  # every other agent reads AGENTS.md


def draft(finding: Finding, analysis: Analysis, root: str) -> str:
    scope, lang = analysis.scan.scope, analysis.scan.scope.lang
    inventory = instructions.find(scope, root)
    files = [file.path.removeprefix(root + os.sep) for file in inventory.files]
    newest = {(item.agent, item.session): item.ref for item in finding.occurrences if item.ref}
    rule = advice.rule(finding, lang)
    recovery = titles.recovery(finding, lang)
    title = titles.title(finding, lang)

    def listed(names: list[str]) -> str:
        more = f" (+{len(names) - MAX_LISTED})" if len(names) > MAX_LISTED else ""
        return redact.one_line(", ".join(names[:MAX_LISTED]), 1000) + more or Drafting.none(lang)

    evidence = [
        Drafting.scope(lang, window=scope.window.pinned(), repos=listed(list(map(repos.name_of, finding.repos)))),
        Drafting.sources(lang, count=len(analysis.scan.results), files=listed(files)),
        Drafting.skills(lang, skills=listed([skill.name for skill in inventory.skills])),
        Drafting.refs(lang, refs=listed(list(newest.values()))),
    ]
    parts = [
        f"# {title}",
        Drafting.evidence(lang),
        "\n".join(evidence),
        Drafting.summary(lang),
        Drafting.counts(lang, title=title, occurrences=len(finding.occurrences), sessions=len(finding.sessions)),
        Drafting.worked(lang, recovery=recovery) if recovery else Drafting.nothing_worked(lang),
    ]
    if len(finding.sessions) < 2 or not rule:
        parts.append((Drafting.weak if rule else Drafting.no_rule)(lang))
    elif place := _stated_at(finding, inventory) or rules.place_of(rule, inventory):
        parts.append(Drafting.written(lang, place=place.removeprefix(root + os.sep)))
    else:
        telling = [word for word in re.findall(r"[a-z0-9]+", rule.lower()) if word not in cue_words.FILLERS]
        slug = "-".join(telling[:4])
        line = f"- {rule} {Drafting.tag(lang, slug=slug)}"
        parts += [Drafting.changes(lang), *(_diff(root, name, line) for name in _targets(finding, inventory, root))]
        parts += [Drafting.rationale(lang), Drafting.cost(lang, turns=finding.turns)]
        parts += [Drafting.plan(lang), Drafting.steps(lang, slug=slug, fingerprint=finding.fingerprints[0])]
    analysis.scan.warnings += inventory.warnings
    return redact.printable("\n\n".join(parts))


def _stated_at(finding: Finding, inventory: Inventory) -> str:
    """Return where the fix is written in other words, by the tests that the report uses."""
    tests = phrasing.tests_for(finding)
    for file in inventory.files:
        for line, said in phrasing.sentences(instructions.read(file.path, [])):
            if len(said) <= phrasing.MAX_SENTENCE_CHARS and any(
                t.hint in said.lower() and t.passes(said) for t in tests
            ):
                return f"{file.path}:{line}"
    return ""


def _targets(finding: Finding, inventory: Inventory, root: str) -> list[str]:
    """Return the fewest entry files that reach every agent that met the friction."""
    loaded_by = {os.path.realpath(file.path): file.agents for file in inventory.files}
    wanted = sorted((_ENTRY_FILES.get(agent, "AGENTS.md"), agent) for agent in finding.agents)
    names: list[str] = []
    for name, agent in wanted:
        reached = any(agent in loaded_by.get(os.path.realpath(os.path.join(root, chosen)), ()) for chosen in names)
        if name not in names and not reached:
            names.append(name)
    return names


def _diff(root: str, name: str, line: str) -> str:
    """Append a line, quoting nothing of the file: its text is the user's, and may hold what a report must mask."""
    path = os.path.join(root, name)
    old = instructions.read(path, []).splitlines() if os.path.lexists(path) else []
    in_a_list = not old or not old[-1].strip() or old[-1].lstrip().startswith(("- ", "* "))
    added = [f"+{line}"] if in_a_list else ["+", f"+{line}"]
    header = [f"--- a/{name}" if os.path.lexists(path) else "--- /dev/null", f"+++ b/{name}"]
    return "\n".join(["```diff", *header, f"@@ -{len(old)},0 +{len(old) + 1},{len(added)} @@", *added, "```"])

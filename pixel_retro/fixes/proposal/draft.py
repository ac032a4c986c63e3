"""Write the proposal that a finding supports: its evidence and its change, or no more than a summary."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from lib import Refused, redact
from pixel_retro.fixes.drafts import hooks, lines, permissions, skills
from pixel_retro.fixes.drafts.place import Fix, Place, is_home, place_for
from pixel_retro.fixes.proposal import changes, cue_words, landing, proposal, rules, wording
from pixel_retro.fixes.proposal.draft_words import Drafting
from pixel_retro.fixes.written import phrasing
from pixel_retro.friction import advice, advice_rules, advice_said, titles
from pixel_retro.friction.advice import Form
from pixel_retro.friction.collect import Analysis
from pixel_retro.friction.model import Finding
from pixel_retro.friction.said.titles import clause
from pixel_retro.friction.vocabulary import Signal
from pixel_retro.report import phrases
from pixel_retro.setup import instructions
from pixel_retro.setup.instructions import File
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.hosts.table import HOSTS, SHARED_SKILLS
from pixel_retro.transcripts.vocabulary import Family

MAX_LISTED = 8
APPROVALS = "approvals"  # stands for an id: the allow rules of the report's `time`
# These come from the machine, so any of its repositories can use the line.
_OF_THE_MACHINE = frozenset({Family.MISSING_PROGRAM, Family.NO_GLOB_MATCH, Family.GIT_BASH_PATH, Family.SIGNER})


def draft(
    finding: Finding, analysis: Analysis, root: str, here: bool = False, line: str = "", tracked: bool = True
) -> str:
    """With `here`, `root` stands for a repository that is not on this machine. `line` replaces the drafted fix."""
    lang, named = analysis.scan.scope.lang, finding.named_in
    general = finding.example.family in _OF_THE_MACHINE and len(finding.repos) > 1 and bool(repos.checkout_of(root))
    seen_in = [named.repo] if named and named.repo else [item.repo for item in finding.occurrences]
    place = place_for(seen_in, analysis.scan, "" if is_home(root) else root, here or general)._replace(tracked=tracked)
    items = sorted((item for item in reversed(finding.occurrences) if item.ref), key=lambda i: i.repo != place.repo)
    newest: dict[tuple[str, str], str] = {}
    for item in items:
        newest.setdefault((item.agent, item.session), item.ref)
    sessions = phrases.count(lang, len(finding.sessions), "session")
    recovery = titles.recovery(finding, lang)
    spoken = finding.example.signal in (Signal.REPEATED, Signal.THEME)
    nothing = Drafting.asking_worked if spoken else Drafting.nothing_worked
    summary = [
        Drafting.counts(lang, occurrences=len(finding.occurrences), sessions=sessions),
        Drafting.worked(lang, recovery=recovery) if recovery else nothing(lang),
    ]
    rule = line or advice.rule(finding, lang) or ""
    slug = advice_said.slug(clause(finding) or rule or advice_rules.setup_step(finding)) or f"finding-{finding.id}"
    fix = _fix(finding, analysis, place, line, slug) if len(finding.sessions) > 1 else Fix(Drafting.weak(lang))
    if general and any(rule in block for block in fix.changes if rule):
        fix = fix._replace(why=f"{fix.why} {Drafting.others(lang, files=_user_files(finding.agents))}")
    if tracked:
        fix = fix._replace(steps=[*fix.steps, Drafting.track(lang, id=finding.id, slug=slug)])
    head = _evidence(titles.title(finding, lang), finding.repos, list(newest.values()), analysis, place)
    return _written_out([*head, " ".join(summary)], fix, place)


def draft_approvals(analysis: Analysis, root: str, here: bool = False) -> str:
    lang = analysis.scan.scope.lang
    rows = [row for row in (analysis.time["approvals"] if analysis.time else ()) if row["rule"]]
    if not rows:
        raise Refused(Drafting.no_approvals(lang))
    seen_in = [row["repos"][0] for row in rows for _ in range(row["spared"])] + [
        r for row in rows for r in row["repos"]
    ]
    place = place_for(seen_in, analysis.scan, "" if is_home(root) else root, here)
    others = sorted({repos.name_of(repo) for row in rows for repo in row["repos"] if repo != place.repo})
    rows = [row for row in rows if place.repo in row["repos"]]
    once = all(row["sessions"] == 1 for row in rows)
    cost = Drafting.one_session(lang, count=sum(row["count"] for row in rows)) if once else ""
    by_session = {ref.partition(" ")[0]: ref for row in rows for ref in row["refs"]}
    head = _evidence(Drafting.approvals(lang), [place.repo], list(by_session.values()), analysis, place)
    return _written_out(
        [
            *head,
            Drafting.approved(lang, cost=cost),
            *[Drafting.rules_elsewhere(lang, repos=", ".join(others))] * bool(others),
        ],
        permissions.allow(rows, place),
        place,
    )


def _fix(finding: Finding, analysis: Analysis, place: Place, line: str, slug: str) -> Fix:
    advised = advice.advise(replace(finding, written_at=""), place.lang)
    form, rule = (Form.LINE, line) if line else (advised.form, advised.rule or "")
    if form == Form.LINE:
        if stated := _stated_at(finding if not line else None, rule, place):
            return _enforce(finding, stated, place)
        if wording.is_vague(rule) and not line:  # it is the person's own, and they have a reason to repeat it
            rule = Drafting.quoted(place.lang, words=rule)
        tag = f" {Drafting.tag(place.lang, slug=slug)}" if place.tracked else ""
        return lines.add(f"- {rule}{tag}", finding.agents, place)
    if form == Form.SKILL:
        return skills.skill(finding, analysis.scan, place)
    if form == Form.CHECK_HOOK:
        return hooks.check_before_done(advice_said.check_command(finding), finding, place)
    if form == Form.SETUP_HOOK:
        return hooks.set_up(finding, place)
    if form == Form.SANDBOX:
        return permissions.sandbox(finding, place)
    if form == Form.CORRECTION:
        return lines.correct(finding, place)
    return Fix(f"{advised.proposal or ''} {Drafting.no_rule(place.lang)}".strip())


def _enforce(finding: Finding, stated: dict[File, int], place: Place) -> Fix:
    """For a rule that is written and still not met: see that it is loaded; then a hook, or else move it up."""
    unaware = [agent for agent in finding.agents if not any(agent in file.agents for file in stated)]
    file = max(stated, key=lambda file: (file.scope == "project", len({*file.agents} & {*finding.agents})))
    path, number = file.path, stated[file]
    text = instructions.read(path, []).split("\n")[number - 1]
    if os.path.getmtime(path) > finding.last_seen and wording.has(cue_words.EXPERIMENT, text):
        return Fix(Drafting.too_new(place.lang, place=f"{repos.relative(path, place.root)}:{number}"))
    if not unaware or not place.can_write(path):
        if guard := hooks.guard(finding, place):
            return guard
        if check := advice_said.check_named(finding, text):
            return hooks.check_before_done(check, finding, place)
    return lines.move(path, number, unaware or [agent for agent in finding.agents if agent in file.agents], place)


def _stated_at(finding: Finding | None, rule: str, place: Place) -> dict[File, int]:
    """Return the line at which each file states the fix: by the report's tests, or in nearly the same words."""
    tests = phrasing.tests_for(finding) if finding else []
    found: dict[File, int] = {}
    for file in place.inventory.files:
        for number, said in phrasing.sentences(instructions.read(file.path, [])):
            short = len(said) <= phrasing.MAX_SENTENCE_CHARS
            if short and any(test.hint in said.lower() and test.passes(said) for test in tests):
                found.setdefault(file, number)
    path, _, at = rules.place_of(rule, place.inventory).rpartition(":")
    if path and not any(file.path == path for file in found):
        in_a_skill = File(path, "skill", "project")
        found[next((file for file in place.inventory.files if file.path == path), in_a_skill)] = int(at)
    return found


def _evidence(title: str, seen_in: Sequence[str], refs: list[str], analysis: Analysis, place: Place) -> list[str]:
    lang, inventory, cwd = place.lang, place.inventory, analysis.scan.scope.cwd

    def listed(names: list[str]) -> str:
        more = f" (+{len(names) - MAX_LISTED})" if len(names) > MAX_LISTED else ""
        return redact.one_line(", ".join(names[:MAX_LISTED]), 1000) + more or Drafting.none(lang)

    files = [repos.relative(file.path, place.root) for file in inventory.files]
    facts = [
        Drafting.scope(
            lang, window=analysis.scan.scope.window.pinned(), repos=listed(list(map(repos.name_of, seen_in)))
        ),
        *(
            [Drafting.repository(lang, root=place.root)]
            if place.root not in ("", repos.checkout_of(cwd) or cwd)
            else []
        ),
        Drafting.sources(lang, count=len(analysis.scan.results), files=listed(files)),
        Drafting.skills(lang, skills=listed([skill.name for skill in inventory.skills])),
        Drafting.refs(lang, refs=listed(refs)),
    ]
    analysis.scan.warnings += inventory.warnings
    return [f"# {title}", Drafting.evidence(lang), "\n".join(facts), Drafting.summary(lang)]


def _written_out(head: list[str], fix: Fix, place: Place) -> str:
    """Return the whole proposal. A change that would not be accepted is left out, with the reason."""
    lang, blocks = place.lang, [*fix.changes, *fix.skills]
    offered = proposal.parse("\n\n".join(blocks), SHARED_SKILLS, "the draft")
    planned, unplanned = changes.plan(offered.patches, place.root)
    broken = [*offered.unreadable, *unplanned, *rules.of_changes(offered, planned, place.inventory)]
    if broken or not blocks:
        refusal = [Drafting.refused(lang, rule=one.rule, message=redact.mask(one.message)) for one in broken[:1]]
        return redact.printable("\n\n".join([*head, *(refusal or [fix.why])]))
    elsewhere = not place.root and any(not re.match(r".*`~/", block) for block in blocks)
    steps = [Drafting.approve, *[Drafting.apply] * bool(planned), *[Drafting.hand_over] * bool(offered.by_hand)]
    parts = [
        *head,
        *([Drafting.elsewhere(lang, repo=repos.name_of(place.repo))] if elsewhere else []),
        *([Drafting.changes(lang), *fix.changes] if fix.changes else []),
        *([Drafting.new_skills(lang), *fix.skills] if fix.skills else []),
        Drafting.rationale(lang),
        fix.why,
        *(Drafting.warning(lang, message=message) for message in landing.warnings(planned)),
        Drafting.plan(lang),
        "\n".join(
            f"{n}. {step}"
            for n, step in enumerate(
                [*(step(lang, flag="" if place.tracked else " --no-experiment") for step in steps), *fix.steps], 1
            )
        ),
    ]
    return redact.printable("\n\n".join(parts))


def _user_files(agents: Sequence[str]) -> str:
    hosts = (HOSTS[agent] for agent in agents if HOSTS[agent].user_instructions)
    names = ((host.config.default, host.user_instructions[0], host.new_instructions) for host in hosts)
    return ", ".join(f"`~/{folder}/{usual if usual in group else group[0]}`" for folder, group, usual in names)

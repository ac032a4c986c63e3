"""What to do about a finding: the one place that decides its proposal, and what `verify.py proposal --draft` writes."""

from __future__ import annotations

import os
from typing import NamedTuple

from lib import Word, redact
from lib.window import day_of
from pixel_retro.friction import advice_rules, advice_said, advice_sandbox
from pixel_retro.friction.advice_rules import rule
from pixel_retro.friction.advice_words import Decisions, Fixes, Sandbox, Sizes
from pixel_retro.friction.model import Finding, shown
from pixel_retro.friction.titles import values_of
from pixel_retro.friction.vocabulary import Kind, Remedy, Signal
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.hosts.table import HOSTS, SHARED_SKILLS
from pixel_retro.transcripts.vocabulary import Family

__all__ = ["Advice", "Form", "advise", "proposal", "rule"]

_NO_LESSON = frozenset({Remedy.RETRY, Remedy.EDITED, Remedy.REREAD, Remedy.REWORDED, Remedy.FALLBACK})
_CAUSE_IS_KNOWN = frozenset(
    {Family.ALWAYS_RED, Family.SHELL_SETTING, Family.LOCK, Family.AUTH, Family.PORT_IN_USE, Family.NOT_INSTALLED}
)


class Form(Word):
    """The shape of a fix. DECISION is one that only a person can settle."""

    NONE = ""
    LINE = "line"
    SKILL = "skill"
    CHECK_HOOK = "check_hook"
    SETUP_HOOK = "setup_hook"
    SANDBOX = "sandbox"
    CORRECTION = "correction"
    ENFORCE = "enforce"
    DECISION = "decision"


class Advice(NamedTuple):
    proposal: str | None
    rule: str | None = None
    size: str | None = None  # a few plain words: "one line in AGENTS.md"
    form: Form = Form.NONE


def advise(finding: Finding, lang: str) -> Advice:
    """Decide a finding's advice. The first case that applies wins."""
    if trial := finding.experiment:
        return Advice(Fixes.covered(lang, slug=trial.slug, title=trial.title, start=day_of(trial.start)))
    if finding.written_at:
        return Advice(Fixes.written(lang, place=finding.written_at), None, Sizes.enforce(lang), Form.ENFORCE)
    if finding.whole and finding.example.family == Family.CORRECTION and not finding.reason:
        return Advice(Fixes.judge_correction(lang))
    if finding.whole and len(finding.whole.sessions) > 1 and not rule(finding, lang):
        finding = finding.whole
    advice = _fresh(finding, lang)
    return advice._replace(proposal=advice_said.proposed_for(finding) or advice.proposal)


def proposal(finding: Finding, lang: str) -> str | None:
    """Draft the smallest fix, whatever is written or being tried already. None for what is not friction."""
    return _fresh(finding, lang).proposal


def _fresh(finding: Finding, lang: str) -> Advice:
    family = finding.example.family
    if finding.reason or family == Family.SUCCESS:
        return Advice(None)
    if slash := advice_said.slash_command(finding):
        return Advice(Decisions.slash_option(lang, slash=slash), None, Sizes.decision(lang), Form.DECISION)
    drafted = rule(finding, lang)
    # A plugin's next update would undo a correction of its skill.
    if finding.named_in and not (drafted and "/plugins/" in repos.tidy_path(finding.named_in.source)):
        return _correct(finding, lang)
    if drafted:
        files = instruction_files(finding, lang)
        aside = Fixes.or_in_its_skill(lang) if advice_said.is_an_answer(finding) else ""
        return Advice(
            Fixes.rule(lang, rule=drafted, file=files) + aside, drafted, Sizes.line(lang, file=files), Form.LINE
        )
    if len(finding.occurrences) == 1 and finding.kind != Kind.DRIFT:
        return Advice(Fixes.once(lang))
    if family in (Family.REQUEST, Family.REVIEW):
        name = advice_said.skill_name(finding)
        path = Fixes.joiner(lang).join(f"{top}/{name and name + '/SKILL.md'}" for top in skill_folders(finding))
        return Advice(Fixes[family](lang, path=path), None, Sizes.skill(lang), Form.SKILL)
    if family == Family.RED_CHECK and (check := advice_said.check_command(finding)):
        return Advice(Fixes.red_check(lang, command=check), None, Sizes.hook(lang), Form.CHECK_HOOK)
    if family == Family.NOT_INSTALLED and (step := advice_rules.setup_step(finding)):
        return Advice(Fixes.not_installed(lang, command=step), None, Sizes.hook(lang), Form.SETUP_HOOK)
    if family in (Family.SANDBOX, Family.SANDBOX_NETWORK):
        return _open_sandbox(finding, lang)
    return Advice(_decision(finding, lang), None, Sizes.decision(lang), Form.DECISION)


def _correct(finding: Finding, lang: str) -> Advice:
    named = finding.named_in
    assert named
    file = named.source if os.path.basename(named.source) == "SKILL.md" else os.path.basename(named.source)
    place = redact.one_line(repos.relative(file, named.repo) + (f":{named.line}" if named.line else ""))
    old, new = advice_rules.correction(finding) or (named.words, "")
    said = (Fixes.replace if new else Fixes.remove)(lang, place=place, old=old, new=new)
    return Advice(said, None, Sizes.correction(lang, file=os.path.basename(file)), Form.CORRECTION)


def _open_sandbox(finding: Finding, lang: str) -> Advice:
    blocked = advice_sandbox.needs_of(finding).blocked
    settings = advice_sandbox.settings_for(finding, lang)
    said = [Sandbox.set(lang, file=one.file, text=one.text.replace("\n", "` `"), opens=one.opens) for one in settings]
    said = said or [Sandbox.decide(lang, **values_of(finding))]
    said += [Sandbox.blocked(lang, places=", ".join(blocked))] if blocked else []
    size, form = (Sizes.setting, Form.SANDBOX) if settings else (Sizes.decision, Form.DECISION)
    return Advice(" ".join(said), None, size(lang), form)


def _decision(finding: Finding, lang: str) -> str:
    """Say what a person must decide, where no fix follows from the evidence alone."""
    example, way = finding.example, finding.recovery[0] if finding.recovery else None
    values = {**values_of(finding), "file": instruction_files(finding, lang), "command": shown(example.command)}
    if example.family in _CAUSE_IS_KNOWN:
        return Decisions[example.family](lang, **values)
    if advice_rules.was_installed(finding):
        return Decisions.installed(lang, **values)
    if way and way.kind == Remedy.NAMED:
        return Decisions.named(lang, **values)
    if example.tool == "pixel" and example.family not in Decisions and finding.kind in Decisions:
        return Decisions[finding.kind](lang, **values)
    if way and example.signal == Signal.FAILURE and way.kind not in _NO_LESSON and not example.host_tool:
        dropped = shown(" ".join(sorted(advice_rules.always_dropped(finding))) or advice_rules.paths_left_out(finding))
        return (Decisions.without if dropped else Decisions.another_way)(lang, flags=dropped, **values)
    key = next((key for key in (example.family, finding.kind) if key in Decisions), "any")
    return Decisions[key](lang, **values)


def instruction_files(finding: Finding, lang: str) -> str:
    """Name the usual instruction files of the agents concerned. A draft looks at which of them exist."""
    names = sorted({HOSTS[agent].new_instructions for agent in finding.agents}) or ["AGENTS.md"]
    return Fixes.joiner(lang).join(names)


def skill_folders(finding: Finding) -> list[str]:
    """Return the fewest folders from which every agent concerned loads skills."""
    folders: list[str] = []
    for known in sorted(filter(None, (HOSTS[agent].skills for agent in finding.agents)), key=len):
        folders += [] if set(known) & set(folders) else [known[0]]
    return sorted(folders) or [SHARED_SKILLS]

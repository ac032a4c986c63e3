"""What to do about a finding: the one place that decides its proposal, and what `verify.py proposal --draft` writes."""

from __future__ import annotations

import os
from typing import NamedTuple

from lib import Word, redact
from lib.window import day_of
from pixel_retro.friction import advice_rules, advice_said, advice_sandbox
from pixel_retro.friction.advice_rules import rule
from pixel_retro.friction.advice_words import DECISIONS, FIXES
from pixel_retro.friction.model import Finding, shown
from pixel_retro.friction.titles import values_of
from pixel_retro.friction.vocabulary import Kind, Remedy, Signal
from pixel_retro.report.language import tr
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


def advise(finding: Finding) -> Advice:
    """Decide a finding's advice. The first case that applies wins."""
    if trial := finding.experiment:
        return Advice(
            tr(
                "Covered by the pending experiment {slug} ({title}), started on {start}: wait for its verdict "
                "rather than making another change.",
                slug=trial.slug,
                title=trial.title,
                start=day_of(trial.start),
            )
        )
    if finding.written_at:
        return Advice(
            tr(
                "Already written at {place}, and not followed. A second copy will not help: enforce it with a "
                "hook, or move it to where the agent reads it first.",
                place=finding.written_at,
            ),
            None,
            tr("a small hook, or one line moved"),
            Form.ENFORCE,
        )
    if finding.whole and finding.example.family == Family.CORRECTION and not finding.reason:
        return Advice(
            tr("Read the ref. If it asks for something that holds beyond this task, make that a check or a rule.")
        )
    if finding.whole and len(finding.whole.sessions) > 1 and not rule(finding):
        finding = finding.whole
    advice = _fresh(finding)
    return advice._replace(proposal=advice_said.proposed_for(finding) or advice.proposal)


def proposal(finding: Finding) -> str | None:
    """Draft the smallest fix, whatever is written or being tried already. None for what is not friction."""
    return _fresh(finding).proposal


def _fresh(finding: Finding) -> Advice:
    family = finding.example.family
    if finding.reason or family == Family.SUCCESS:
        return Advice(None)
    if slash := advice_said.slash_command(finding):
        return Advice(
            tr(
                "You keep giving `{slash}` the same arguments. Decide whether they should be its default, and if "
                "so write that in the skill's or the command's own file.",
                slash=slash,
            ),
            None,
            tr("needs your decision"),
            Form.DECISION,
        )
    drafted = rule(finding)
    # A plugin's next update would undo a correction of its skill.
    if finding.named_in and not (drafted and "/plugins/" in repos.tidy_path(finding.named_in.source)):
        return _correct(finding)
    if drafted:
        files = instruction_files(finding)
        aside = (
            tr(" If a skill has the agent ask this, put the answer in that skill instead.")
            if advice_said.is_an_answer(finding)
            else ""
        )
        return Advice(
            tr("Add to {file}: “{rule}”", rule=drafted, file=files) + aside,
            drafted,
            tr("one line in {file}", file=files),
            Form.LINE,
        )
    if len(finding.occurrences) == 1 and finding.kind != Kind.DRIFT:
        return Advice(tr("Seen once: no change warranted yet."))
    if family in (Family.REQUEST, Family.REVIEW):
        name = advice_said.skill_name(finding)
        path = tr(" and ").join(f"{top}/{name and name + '/SKILL.md'}" for top in skill_folders(finding))
        return Advice(tr(FIXES[family], path=path), None, tr("a small skill"), Form.SKILL)
    if family == Family.RED_CHECK and (check := advice_said.check_command(finding)):
        return Advice(
            tr(
                "Add a hook that runs `{command}` when the agent says it is done, and sends it back to work if "
                "that fails.",
                command=check,
            ),
            None,
            tr("a small hook"),
            Form.CHECK_HOOK,
        )
    if family == Family.NOT_INSTALLED and (step := advice_rules.setup_step(finding)):
        return Advice(
            tr("Add a hook that runs `{command}` in each new worktree, before the agent starts.", command=step),
            None,
            tr("a small hook"),
            Form.SETUP_HOOK,
        )
    if family in (Family.SANDBOX, Family.SANDBOX_NETWORK):
        return _open_sandbox(finding)
    return Advice(_decision(finding), None, tr("needs your decision"), Form.DECISION)


def _correct(finding: Finding) -> Advice:
    named = finding.named_in
    assert named
    file = named.source if os.path.basename(named.source) == "SKILL.md" else os.path.basename(named.source)
    place = redact.one_line(repos.relative(file, named.repo) + (f":{named.line}" if named.line else ""))
    old, new = advice_rules.correction(finding) or (named.words, "")
    said = tr(
        (
            "Correct {place}: it says `{old}`, and what works is `{new}`."
            if new
            else "{place} tells the agent to use `{old}`, which keeps failing. Remove that line, unless you know "
            "what it should say."
        ),
        place=place,
        old=old,
        new=new,
    )
    return Advice(said, None, tr("change one line of {file}", file=os.path.basename(file)), Form.CORRECTION)


def _open_sandbox(finding: Finding) -> Advice:
    blocked = advice_sandbox.needs_of(finding).blocked
    settings = advice_sandbox.settings_for(finding)
    said = [
        tr("In {file}, set `{text}`. {opens}", file=one.file, text=one.text.replace("\n", "` `"), opens=one.opens)
        for one in settings
    ]
    said = said or [
        tr(
            "Decide whether commands such as `{name}` may run outside the sandbox, since no setting opens "
            "only what they need. If so, choose “always allow” the next time that the agent asks.",
            **values_of(finding),
        )
    ]
    said += [tr("What was blocked: {places}.", places=", ".join(blocked))] if blocked else []
    size, form = ("one setting", Form.SANDBOX) if settings else ("needs your decision", Form.DECISION)
    return Advice(" ".join(said), None, tr(size), form)


def _decision(finding: Finding) -> str:
    """Say what a person must decide, where no fix follows from the evidence alone."""
    example, way = finding.example, finding.recovery[0] if finding.recovery else None
    values = {**values_of(finding), "file": instruction_files(finding), "command": shown(example.command)}
    if example.family in _CAUSE_IS_KNOWN:
        return tr(DECISIONS[example.family], **values)
    if advice_rules.was_installed(finding):
        return tr(
            "`{subject}` was installed in the end. If it goes missing again, add it to the project's "
            "dependencies or to the machine's set-up.",
            **values,
        )
    if way and way.kind == Remedy.NAMED:
        return tr(
            "Needs your judgement: you told the agent which command mends `{name}`. If it is safe to run "
            "unasked, say so in {file}.",
            **values,
        )
    if example.tool == "pixel" and example.family not in DECISIONS and finding.kind in DECISIONS:
        return tr(DECISIONS[finding.kind], **values)
    if way and example.signal == Signal.FAILURE and way.kind not in _NO_LESSON and not example.host_tool:
        dropped = shown(" ".join(sorted(advice_rules.always_dropped(finding))) or advice_rules.paths_left_out(finding))
        return tr(
            (
                "Needs your judgement: `{name}` worked once the agent left out `{flags}`. If it should always be "
                "left out, and that skips no check, say so in {file}; otherwise change what the error names."
                if dropped
                else "Needs your judgement: `{name}` worked when the agent ran it another way. If that way is always "
                "right and skips no check, say so in {file}; otherwise fix the cause that the error names."
            ),
            flags=dropped,
            **values,
        )
    key = next((key for key in (example.family, finding.kind) if key in DECISIONS), "any")
    return tr(DECISIONS[key], **values)


def instruction_files(finding: Finding) -> str:
    """Name the usual instruction files of the agents concerned. A draft looks at which of them exist."""
    names = sorted({HOSTS[agent].new_instructions for agent in finding.agents}) or ["AGENTS.md"]
    return tr(" and ").join(names)


def skill_folders(finding: Finding) -> list[str]:
    """Return the fewest folders from which every agent concerned loads skills."""
    folders: list[str] = []
    for known in sorted(filter(None, (HOSTS[agent].skills for agent in finding.agents)), key=len):
        folders += [] if set(known) & set(folders) else [known[0]]
    return sorted(folders) or [SHARED_SKILLS]

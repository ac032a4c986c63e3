"""A small skill for a request that is typed again and again."""

from __future__ import annotations

import json
import re
from typing import Any

from lib import redact
from pixel_retro.fixes.drafts import steps
from pixel_retro.fixes.drafts.place import Fix, Place
from pixel_retro.fixes.drafts.words import SKILL
from pixel_retro.friction import advice, advice_said
from pixel_retro.friction.model import Finding
from pixel_retro.friction.said import titles
from pixel_retro.friction.vocabulary import Signal
from pixel_retro.report.language import tr
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.scan import Scan
from pixel_retro.transcripts.vocabulary import Family

_MAX_DESCRIPTION_CHARS = 300


def skill(finding: Finding, scanned: Scan[Any], place: Place) -> Fix:
    local = [item for item in finding.occurrences if item.repo == place.repo]
    items = local if len({item.session for item in local}) > 1 else finding.occurrences
    sessions = list(steps.answers_to(items, scanned))
    found = steps.common_steps(sessions)
    name = advice_said.skill_name(finding) or (found and advice_said.slug(found[-1].command)) or f"request-{finding.id}"
    if installed := next((one for one in place.inventory.skills if one.name == name), None):
        return Fix(
            tr(
                "The skill `{name}` exists already, in {file}. Start it by name; if it stops short of what the "
                "user asks for, add that step to it.",
                name=name,
                file=repos.relative(installed.path, place.root),
            )
        )
    others = [step.command for step in found if step.means == steps.Means.FOLLOW]
    if name in others or (len(found) == 1 and others):
        return Fix(
            tr(
                "The agent already answers this with the skill `{name}`. Start that by name; a second skill would"
                " add nothing.",
                name=name if name in others else others[0],
            )
        )
    said = ", ".join(tr("“{text}”", text=text) for text in titles.clauses(finding)[:3])
    said = re.sub(r"<link[^>]*>", "URL", said)  # some hosts refuse angle brackets in a description
    is_review = finding.example.family == Family.REVIEW
    description = (
        tr("Use when a pull request has review comments to address.")
        if is_review
        else tr("Use when the user asks: {said}.", said=said)
    )
    if finding.example.signal == Signal.THEME:  # its title is about the person, and not what they would type
        job = (advice_said.proposed_for(finding) or titles.clause(finding)).translate(dict.fromkeys(map(ord, "<>")))
        description = tr("{job} Use when the user asks for this.", job=redact.one_line(job, _MAX_DESCRIPTION_CHARS))
    goal = advice_said.proposed_for(finding) or (
        tr(
            "Fetch the review comments on this branch's pull request, check each against the code, and fix "
            "those that are right."
        )
        if is_review
        else tr("Do what the user used to type: {said}.", said=said)
    )
    body = [tr(SKILL[step.means], command=step.command) for step in found]
    lines = ["---", f"name: {name}", f"description: {json.dumps(description, ensure_ascii=False)}", "---", ""]
    if is_review or not found:  # the comments were often pasted, so no command may have fetched them
        body, goal = [goal, *body], ""
    lines += (
        [
            f"{goal} {tr('Give each command the arguments that the task needs, and leave out a step that does not apply.')}".strip(),  # noqa: E501
            "",
        ]
        if found
        else []
    )
    lines += [
        f"{number}. {step}"
        for number, step in enumerate(
            [*body, tr("Say what was done and what is left. If a step fails, stop and say so.")], 1
        )
    ]
    text = "\n".join(lines).replace("!`", "! `")  # Claude Code would run what follows
    seen = ", ".join(f"`{step.command}` ({step.sessions})" for step in found)
    starts = [(HOSTS[agent].title, HOSTS[agent].invocation.format(name=name)) for agent in finding.agents]
    return Fix(
        tr(
            (
                "The request is typed again each time. The steps are the commands that the agent ran for it, in "
                "this many of {sessions} sessions: {steps}."
                if found
                else "The request is typed again each time. The {sessions} sessions share no command, so the skill "
                "holds only the request; add the steps that the user wants."
            ),
            steps=seen,
            sessions=len(sessions),
        ),
        skills=[place.create(f"{top}/{name}/SKILL.md", text) for top in advice.skill_folders(finding)],
        steps=[
            tr("In {host}, type `{typed}` in place of the request.", host=host, typed=typed)
            for host, typed in starts
            if typed
        ],
    )

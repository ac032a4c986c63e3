"""A small skill for a request that is typed again and again."""

from __future__ import annotations

import json
import re
from typing import Any

from lib import redact
from pixel_retro.fixes.drafts import steps
from pixel_retro.fixes.drafts.place import Fix, Place
from pixel_retro.fixes.drafts.words import Skill, Why
from pixel_retro.friction import advice, advice_said
from pixel_retro.friction.model import Finding
from pixel_retro.friction.said import titles
from pixel_retro.friction.vocabulary import Signal
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.scan import Scan
from pixel_retro.transcripts.vocabulary import Family

_MAX_DESCRIPTION_CHARS = 300


def skill(finding: Finding, scanned: Scan[Any], place: Place) -> Fix:
    lang = place.lang
    local = [item for item in finding.occurrences if item.repo == place.repo]
    items = local if len({item.session for item in local}) > 1 else finding.occurrences
    sessions = list(steps.answers_to(items, scanned))
    found = steps.common_steps(sessions)
    name = advice_said.skill_name(finding) or (found and advice_said.slug(found[-1].command)) or f"request-{finding.id}"
    if installed := next((one for one in place.inventory.skills if one.name == name), None):
        return Fix(Why.skill_exists(lang, name=name, file=repos.relative(installed.path, place.root)))
    others = [step.command for step in found if step.means == steps.Means.FOLLOW]
    if name in others or (len(found) == 1 and others):
        return Fix(Why.skill_used(lang, name=name if name in others else others[0]))
    said = ", ".join(Skill.quoted(lang, text=text) for text in titles.clauses(finding)[:3])
    said = re.sub(r"<link[^>]*>", "URL", said)  # some hosts refuse angle brackets in a description
    is_review = finding.example.family == Family.REVIEW
    description = Skill.for_review(lang) if is_review else Skill.for_request(lang, said=said)
    if finding.example.signal == Signal.THEME:  # its title is about the person, and not what they would type
        job = (advice_said.proposed_for(finding) or titles.clause(finding)).translate(dict.fromkeys(map(ord, "<>")))
        description = Skill.for_theme(lang, job=redact.one_line(job, _MAX_DESCRIPTION_CHARS))
    goal = advice_said.proposed_for(finding) or (Skill.review(lang) if is_review else Skill.goal(lang, said=said))
    body = [Skill[step.means](lang, command=step.command) for step in found]
    lines = ["---", f"name: {name}", f"description: {json.dumps(description, ensure_ascii=False)}", "---", ""]
    if is_review or not found:  # the comments were often pasted, so no command may have fetched them
        body, goal = [goal, *body], ""
    lines += [f"{goal} {Skill.how(lang)}".strip(), ""] if found else []
    lines += [f"{number}. {step}" for number, step in enumerate([*body, Skill.report(lang)], 1)]
    text = "\n".join(lines).replace("!`", "! `")  # Claude Code would run what follows
    seen = ", ".join(f"`{step.command}` ({step.sessions})" for step in found)
    starts = [(HOSTS[agent].title, HOSTS[agent].invocation.format(name=name)) for agent in finding.agents]
    return Fix(
        (Why.skill if found else Why.bare_skill)(lang, steps=seen, sessions=len(sessions)),
        skills=[place.create(f"{top}/{name}/SKILL.md", text) for top in advice.skill_folders(finding)],
        steps=[Skill.start(lang, host=host, typed=typed) for host, typed in starts if typed],
    )

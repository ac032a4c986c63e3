"""From what a person keeps saying to a line in their own words, a check to run, or a skill's name."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter

from lib import redact
from lib.shell import parse
from pixel_retro.friction import harmless
from pixel_retro.friction.model import Finding
from pixel_retro.friction.said import wording
from pixel_retro.friction.said.titles import clause, clauses
from pixel_retro.friction.vocabulary import Signal
from pixel_retro.report.language import tr
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.vocabulary import Family

_MAX_QUOTED_CHARS = 200
_MAX_CHECKS = 2
_POLITE = re.compile(
    r"(?i)^(?:(?:ok|okay|no|now|also|and|then|please|pls|let['’]?s|(?:can|could|would) (?:you|we)|peux-tu)[ ,]+)+"
)
# How a theme's title starts, as in "You keep asking for a …".
_ABOUT_THE_PERSON = re.compile(r"(?i)^(?:you|vous) (?:keep |often )?\w+ (?:the agent )?(?:(?:for|to|de|an?|the) )*")
_STANDING = re.compile(r"(?i)\b(?:always|every|each|whenever|before|after|toujours|chaque|avant|après)\b")
_NOT_IN_A_NAME = commands.words(
    "a an the to of in on at for with and or is are be it its this that these as by from do does did you your we our "
    "me my i can could would please now then let lets s not use run so all le la les un une des de du et ou en"
)


def preference(finding: Finding) -> str | None:
    """Return the line for a preference. A theme's proposal is that line, or quotes it."""
    proposed = proposed_for(finding)
    quoted = re.search(r"\.md\b[^\"“«]*: *[\"“«] ?(.+?) ?[\"”»]\.?$", proposed)
    line = (quoted[1] if quoted else proposed) or _in_their_words(finding)
    line = re.sub(r"(?<![^\s(])@[\w~./-]*\w", r"`\g<0>`", line)  # bare, it would import that file
    return line if line and harmless.is_plain(line.replace("`", "").replace("…", "")) else None


def is_an_answer(finding: Finding) -> bool:
    """Whether what is repeated is the answer to a question of the agent's."""
    return finding.example.signal == Signal.REPEATED and wording.is_answer(wording.words_in(finding.example.cause))


def slash_command(finding: Finding) -> str:
    """Return the `/name` whose arguments are what is repeated, or ""."""
    typed = re.match(r"/[\w:-]+(?= )", clause(finding)) if finding.example.signal == Signal.REPEATED else None
    return typed[0] if typed else ""


def _in_their_words(finding: Finding) -> str:
    parts = _typical_turn(finding) or clauses(finding)
    if is_an_answer(finding):
        pairs = (part.partition(": ") for part in parts)
        return " ".join(
            tr("Do not ask about {question}; the answer is: {answer}.", question=question, answer=answer)
            for question, _, answer in pairs
        )
    said = "; ".join(_POLITE.sub("", part).rstrip(" .?!。") for part in parts)
    said = said[:1].upper() + said[1:] if re.match(r"[^\W\d_]+ ", said) else said
    is_a_rule = wording.NEGATION in wording.words_of(said) or _STANDING.search(said)
    return said and (f"{said}." if is_a_rule else tr("{words}, without being asked.", words=said))


def _typical_turn(finding: Finding) -> list[str]:
    """A theme's clause is the agent's title, so take the short turn that is most like its other turns."""
    turns = [item.error for item in finding.occurrences[-50:] if 0 < len(item.error) <= _MAX_QUOTED_CHARS]
    if finding.example.signal != Signal.THEME or not turns:
        return []
    words = [wording.words_of(turn) for turn in turns]
    likeness = [sum(wording.overlap(mine, other) for other in words) if mine else 0 for mine in words]
    return [redact.one_line(turns[likeness.index(max(likeness))])]


def proposed_for(finding: Finding) -> str:
    """Return what the agent that grouped a theme proposes for it, or ""."""
    theme = finding.extras.get("theme")
    return redact.one_line(redact.mask(theme.get("proposal") or ""), 1000) if isinstance(theme, dict) else ""


def check_command(finding: Finding) -> str:
    """Return the one or two checks that account for most of what was brought back red; "" if none recurs."""
    stages = [stage for item in finding.occurrences for stage in parse(item.subject)]
    safe = Counter(" ".join(s.argv) for s in stages if harmless.is_check(s) and not commands.changes_files(s))
    usual = [line for line, count in safe.most_common(_MAX_CHECKS) if count > 1 and harmless.is_bare(line)]
    return " && ".join(usual) if 2 * sum(safe[line] for line in usual) >= len(stages) else ""


def check_named(finding: Finding, rule: str) -> str:
    """Return the check that a written rule tells the agent to run, if that is what the person keeps asking for."""
    asked = set(re.findall(r"\w+", clause(finding).lower()))
    if re.search(r"(?i)never|not |n't|jamais|pas ", rule):
        return ""
    commands_run: list[str] = re.findall(r"(?i)\b(?:run|lancer?z?) `([^`]+)`", rule)
    for command in commands_run:
        is_meant = not asked.isdisjoint(re.findall(r"\w+", command))
        if is_meant and harmless.is_bare(command) and all(map(harmless.is_check, parse(command))):
            return command
    return ""


def skill_name(finding: Finding) -> str:
    """Return a name short enough to type; "" where the request gives none, and a draft takes one from the commands."""
    if finding.example.family == Family.REVIEW:
        return "address-review"
    asked = _POLITE.sub("", next(iter(clauses(finding)), ""))
    if finding.example.signal == Signal.THEME:
        asked = _ABOUT_THE_PERSON.sub("", asked).partition(":")[0]
    link = re.search(r"<link to (\w+?)s?>", asked)
    words = _latin_words(re.sub(r"<[^>]*>", "", asked))
    if link and len(words) < 2:
        return "-".join([*(words or ["look", "into"]), link[1]])
    return "-".join(words) if len(words) <= 4 else slug(asked, 2)


def slug(text: str, length: int = 4) -> str:
    """Name something by the first telling words of a text; "" if it has none in Latin letters.

    >>> slug("Can you review the changes in this branch?")
    'review-changes-branch'
    """
    return "-".join([word for word in _latin_words(text) if word not in _NOT_IN_A_NAME][:length])


def _latin_words(text: str) -> list[str]:
    plain = "".join(c for c in unicodedata.normalize("NFD", text.lower()) if not unicodedata.combining(c))
    return [word[:14] for word in re.findall(r"[a-z][a-z\d]*", re.sub(r"\S+://\S+|<link[^>]*>", "", plain))]

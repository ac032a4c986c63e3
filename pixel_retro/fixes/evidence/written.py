"""Search what the agents are told already. The hits share commands or words with a problem; the reader judges them."""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from pixel_retro.friction.said.wording import words_of
from pixel_retro.setup import markdown
from pixel_retro.setup.inventory import Document, Setup
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.events import Told

MAX_HITS = 5
_PER_FILE = 4
_OF_THE_BEST = 0.5  # a line that scores under this share of the best one is left out
_USUAL_WORDS = 12  # a longer line shares words by chance


class Terms(NamedTuple):
    """What to look for, each with a weight of at most 1."""

    phrases: Mapping[str, float]  # commands, paths and flags, as they are typed
    words: Mapping[int, float]  # as the tokeniser gives them

    def phrases_in(self, text: str) -> list[str]:
        return [one for one in self.phrases if one in text and re.search(rf"(?<![\w-]){re.escape(one)}(?![\w-])", text)]


class Passage(NamedTuple):
    """One line of the setup, or one paragraph."""

    source: str
    number: int  # 0 where it has none
    text: str
    heading: str = ""
    skill: str = ""
    document: Document | None = None  # None for a hook, a task, or a text that only transcripts show
    seen: tuple[float, float] | None = None  # of the last: the first and the last session that showed this line
    last: int = 0  # the number of its last line


def passages(setup: Setup, told: Iterable[tuple[float, str, Told]], is_here: Callable[[str], bool]) -> list[Passage]:
    """Return every line of the setup, then those that only transcripts show. `told` has each text's time and repo."""
    theirs = (each for each in setup.documents if not _is_ours(each))
    found = [one for each in theirs for one in _lines(each.shown, each.text, each.name.rpartition(":")[2], each)]
    found += [Passage(hook.where, 0, f"{hook.event} {hook.matcher} hook: {hook.command}") for hook in setup.hooks]
    found += [Passage(task.where, 0, f"{task.command}: {task.body}") for task in setup.tasks]
    on_disk = {name for each in setup.documents for name in (each.name.rpartition(":")[2], each.shown, *each.links)}
    versions: dict[str, dict[str, list[float]]] = {}
    for time, repo, one in sorted(told, key=lambda row: row[0]):
        name = _name(one.source, repo)
        if name.endswith(".md") and "/" not in name and not is_here(repo):
            name = f"{repos.name_of(repo)}/{name}"
        if name not in on_disk:
            texts = versions.setdefault(name, {})
            texts[one.text] = [*texts.pop(one.text, []), time]
    known = {one.text for one in found}
    for name, texts in versions.items():
        *_, newest = texts
        for line in _lines(name, newest, "" if name.endswith(".md") else name):
            if line.text not in known:
                times = [time for text, at in texts.items() if text is newest or line.text[:40] in text for time in at]
                found.append(line._replace(seen=(min(times), max(times))))
    return found


def _is_ours(document: Document) -> bool:
    """This skill's own examples name every kind of problem."""
    return document.name.rpartition(":")[2] in ("pixel-retro", "retro") and "retro.py" in document.text


def _name(source: str, repo: str) -> str:
    """Name a text as the setup would: a skill by its name, an instruction file from its checkout's top.

    >>> _name("/h/skills/ship/SKILL.md", "/app"), _name("/ship", "/app"), _name("/h/worktrees/1/app/AGENTS.md", "/app")
    ('ship', 'ship', 'AGENTS.md')
    """
    if source.endswith("/SKILL.md") or not source.endswith(".md"):
        return source.removesuffix("/SKILL.md").rpartition("/")[2].rpartition(":")[2]
    folder, _, name = source.rpartition("/")
    return (
        name
        if folder and repos.root_of(folder) == repo
        else repos.relative(source, repo).rpartition(f"/{repos.name_of(repo)}/")[2]
    )


def _lines(source: str, text: str, skill: str, document: Document | None = None) -> list[Passage]:
    """Return a text's lines, with those of one wrapped paragraph or list item joined."""
    lines, found, heading = list(markdown.lines(text)), [], ""
    numbers, joined = [line.number for line in lines], markdown.paragraphs(lines)
    for line, following in zip(joined, [*joined[1:], None]):
        heading = line.text if line.text.startswith("#") and not line.in_code else heading
        last = numbers[bisect_left(numbers, following.number) - 1 if following else -1]
        found.append(Passage(source, line.number, line.text.strip(), heading, skill, document, last=last))
    return found


def search(lines: Sequence[Passage], terms: Terms, places: Collection[str], skills: Collection[str]) -> list[Passage]:
    """Return the lines at `places`, then the best others. `skills` are those that were in use at the time.

    A term counts for more, the fewer lines hold it; a line, the surer it is that the agent read it.
    """
    shared = [(terms.phrases_in(one.text), words_of(one.text)) for one in lines]
    holding = Counter[object](term for phrases, words in shared for term in (*phrases, *(words & terms.words.keys())))

    def rarity(term: object) -> float:
        return math.log(1 + len(lines) / holding[term])

    def score(line: Passage, phrases: list[str], words: frozenset[int]) -> float:
        common = words & terms.words.keys()
        was_read = line.skill in skills if line.skill else not line.document or bool(line.document.loaded_by)
        in_heading = was_read and common & words_of(line.heading)
        named = any(_is_typed(one, line.text) and (was_read or terms.phrases[one] >= 1) for one in phrases)
        enough = (
            len(common) >= min(2 if was_read else 3, len(terms.words))
            and sum(map(terms.words.__getitem__, common)) >= 1
        )
        if not (named or in_heading or enough):
            return 0
        points = sum(terms.words[word] * rarity(word) for word in common) * (1.5 if in_heading else 1)
        points += sum(terms.phrases[one] * rarity(one) * (3 if _is_typed(one, line.text) else 1) for one in phrases)
        return (
            points / math.sqrt(max(1, len(words) / _USUAL_WORDS)) * (1 if was_read else 0.7 if line.document else 0.3)
        )

    scored = sorted(((score(line, *has), line) for line, has in zip(lines, shared)), key=lambda pair: -pair[0])
    hits = [line for line in lines if any(f"{line.source}:{at}" in places for at in range(line.number, line.last + 1))]
    for points, line in scored:
        if len(hits) >= MAX_HITS or not points or points < _OF_THE_BEST * scored[0][0]:
            break
        is_new = all(line.text != hit.text for hit in hits)
        if is_new and sum(hit.source == line.source for hit in hits) < (2 if line.skill else _PER_FILE):
            hits.append(line)
    return hits


def unnamed(lines: Sequence[Passage], terms: Terms) -> tuple[str, ...]:
    named = {phrase for line in lines for phrase in terms.phrases_in(line.text) if _is_typed(phrase, line.text)}
    return tuple(phrase for phrase, weight in terms.phrases.items() if weight >= 1 and phrase not in named)


def _is_typed(phrase: str, text: str) -> bool:
    """Whether a line gives it as a command or a path, rather than as a word."""
    return not phrase.isalpha() or f"`{phrase} " in text or text.startswith(f"{phrase} ")

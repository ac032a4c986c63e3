"""Compare and judge rules by their words. These are heuristics: they catch the plain cases, and a person reads on."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pixel_retro.fixes.proposal import cue_words

SAME_SHARE = 0.8  # of a rule's telling words
_BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)]) +")
_SENTENCE_END = re.compile(r"(?<=[.!?]) +(?=[A-ZÀ-Ý`])")
# Where a rule came from is not what it says.
_PROVENANCE = re.compile(r"(?i)<!--.*?-->|\([^()]*\bexp(?:eriment|érience)\b[^()]*\)|\bexp(?:eriment|érience) ?: *\S+")


class Statement(NamedTuple):
    line: int
    text: str


def statements(lines: Iterable[str]) -> list[Statement]:
    """Join wrapped lines into list items and paragraphs; headings and fenced examples are left out.

    >>> [statement.text for statement in statements(["# Rules", "- Use `a`,", "  not `b`.", "- Test."])]
    ['Use `a`, not `b`.', 'Test.']
    """
    found: list[Statement] = []
    fenced = is_open = False
    for number, line in enumerate(lines, 1):
        text = _PROVENANCE.sub("", line[:2000]).strip()
        fence = text.startswith(("```", "~~~"))
        fenced ^= fence
        if fenced or fence or text.startswith("#") or not re.search(r"\w", text):
            is_open = False
        elif is_open and not _BULLET.match(text) and not found[-1].text.endswith((".", "!")):
            found[-1] = found[-1]._replace(text=f"{found[-1].text} {text}"[:4000])
        else:
            found.append(Statement(number, _BULLET.sub("", text, 1) if _BULLET.match(text) else text))
            is_open = True
    return found


def ends_enclosed(lines: Sequence[str]) -> bool:
    """Whether a line put after these would lie in a code block, a comment or front matter, where it is no rule.

    >>> ends_enclosed(["````md", "```"]), ends_enclosed(["```sh", "make", "```"])
    (True, False)
    """
    fence = ""
    prose = []
    for line in map(str.strip, lines):
        if fence:
            fence = "" if line.startswith(fence) and not line.strip(fence[0]) else fence
        elif opening := re.match(r"`{3,}(?!.*`)|~{3,}", line):
            fence = opening[0]
        else:
            prose.append(re.sub(r"`[^`]*`", "", line))
    in_comment = "<!--" in "\n".join(prose).rpartition("-->")[2]
    return bool(fence) or in_comment or (prose[:1] == ["---"] and "---" not in prose[1:])


def sentences(text: str) -> list[str]:
    return _SENTENCE_END.split(text)


def has(cue: str, text: str) -> bool:
    return bool(re.search(cue, text, re.IGNORECASE))


def terms(text: str) -> frozenset[str]:
    """Return the words that carry a text's meaning, with every negation as `not`.

    >>> sorted(terms("Always run the tests with `python3` instead of python."))
    ['not', 'python', 'python3', 'test']
    """
    found = (word.rstrip(".'") for word in re.findall(r"[\w-][\w./'-]*", text.lower().replace("’", "'")))
    kept = (word for word in found if word not in cue_words.FILLERS and word.strip("-"))
    return frozenset("not" if word in cue_words.NEGATIONS else _singular(word) for word in kept)


def _singular(word: str) -> str:
    return word.removesuffix("s") if len(word) > 3 and word not in cue_words.CONDITIONS else word


def share(part: frozenset[str], whole: frozenset[str]) -> float:
    return len(part & whole) / len(part) if part else 1.0


def repeats(new: str, old: str) -> bool:
    """Whether `old` already says what `new` does."""
    mine, theirs = terms(new), terms(old)
    if len(mine) < 2 or ("not" in mine and "not" not in theirs):
        return bool(mine) and mine == theirs
    my_code, their_code = (set(re.findall(r"`([^`]+)`", text)) for text in (new, old))
    if my_code and their_code and not my_code <= their_code:
        return False
    if len(my_code) > 1 and my_code == their_code and share(theirs, mine) >= SAME_SHARE and len(mine - theirs) < 4:
        return True
    return share(mine, theirs) >= SAME_SHARE and terms(" ".join(my_code)) <= theirs


def survives(old: str, new: str) -> bool:
    """Whether a rewording keeps a rule: nearly all its words, and each of its conditions and negations."""
    before, after = terms(old), terms(new)
    essential = before & {*cue_words.CONDITIONS, "not"}
    return share(before, after) >= 0.7 and essential <= after


def is_vague(text: str) -> bool:
    """Whether a rule appeals to a virtue and gives nothing to run, open or count.

    >>> is_vague("Be careful with `git`."), is_vague("Ask before deleting a branch.")
    (True, False)
    """
    prose = re.sub(r"`[^`]*`", "`_`", re.sub(r": [“«].*[”»]$", "", text))  # a person's words are not ours to grade
    return has(cue_words.VAGUE, prose) and not (has(cue_words.ANCHOR, prose) and has(cue_words.ACTION, prose))


def labelled(cue: str, prose: str) -> list[str]:
    """Return what follows each use of a label such as `High cost:`."""
    return [value.strip() for value in re.findall(cue, prose, re.IGNORECASE)]

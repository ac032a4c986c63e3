"""Recognise a sentence that states a finding's fix. Tuned for precision: naming a command does not prescribe it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from pixel_retro.friction import advice
from pixel_retro.friction.model import Finding
from pixel_retro.friction.said import titles, wording
from pixel_retro.transcripts import cues
from pixel_retro.transcripts.vocabulary import Family

MAX_SENTENCE_CHARS = 600  # longer ones are data or pasted output, and would slow the patterns
_VERB = r"(?:use|using|run|running|call|calling|invoke|type|pass|utilise[rz]?|lance[rz]?|appele[rz]|passe[rz]?)"
_NOT = r"(?:not|never|no|don't|avoid|instead of|rather than|over|pas|jamais|évite[rz]?|au lieu de|plutôt que)"
_REFUSED = rf"(?i:\b{_NOT} (?:to |ever |de )?(?:{_VERB} )?(?:(?:a |the )?(?:bare|plain) |the |la commande )?)`?"
_ABSENT = (
    r"`?(?i:(?: command| binary| alias)? (?:is(?:n't| not) (?:installed|available|found|on)|does(?:n't| not) exist"
    r"|is (?:missing|unavailable)|n'existe pas|n'est pas (?:installé|disponible)|est (?:absent|introuvable)))"
)
_ORDER = r"(?i:(?:^|[:;,] |\b(?:must|should|always|please|toujours|il faut) )(?:only )?)"
_PREFER = (
    rf"(?:{_ORDER}(?i:use|prefer|utilise[rz]?|préf[éè]re[rz]?) (?:only |toujours )?"
    rf"|{_ORDER}(?i:(?:run|call|invoke|lance[rz]?) (?:\w+ ){{0,2}}(?:python|scripts?|it) (?:with|as|via|avec) )"
    rf"|(?i:\b(?:always|toujours) {_VERB} (?:(?:\w+ ){{1,3}}(?:with|as|via|avec) )?))`?"
)
# The word is the whole command: no argument, version or noun follows it.
_ALONE = r"(?:`|$|[.,;:!)](?!\w)| \(| (?i:for|to|in|on|here|when|everywhere|instead|directly|pour|dans|ici|partout)\b)"
_DIRECTIVE = rf"\b(?:{_VERB}|always|must|only|through|via|prefix|toujours|{_NOT})\b"
_FIRMLY = r"(?:always|never|must|toujours|jamais)"
_IMPERATIVE = rf"(?i)(?:^|[:;,] )(?:{_VERB}|do not|don't|avoid|prefer|ne pas)\b|\b{_FIRMLY}\b"
_BEFORE = r"\b(?:before|first|avant|d'abord)\b"
_BEFORE_EDITING = r"\b(?:before|avant)\b.{0,20}(?:edit|patch|modif)"
# By family, the patterns that must all be in the sentence. The first is plain text, to skip most files quickly.
_FAMILY_WORDINGS = {
    "hidden_red": ("pipefail", r"\b(?:set|use|with|enable|utiliser|activer)\b"),
    "no_glob_match": ("", r"\bquote\b|guillemets", r"\bglobs?\b|\bwildcards?\b|\bzsh\b|--include"),
    "edit_unread": ("", rf"\b(?:read|lire|lis)\b.{{0,30}}\b(?:file|fichier).{{0,40}}{_BEFORE_EDITING}"),
    "edit_mismatch": ("", r"\b(?:re-?read|relire|relis)\b", _BEFORE_EDITING),
    "edit_ambiguous": ("", r"\bedit|old_string", r"\b(?:enough|more) .{0,25}(?:context|lines)", r"unique|once"),
    "not_installed": ("", r"\b(?:new|fresh|nouveau) (?:worktree|checkout|clone)", r"\b(?:install|npm ci|uv sync)"),
}  # fmt: skip


_clauses = lru_cache(maxsize=4096)(wording.clauses)  # each preference is held against every sentence


class Sentence(NamedTuple):
    line: int
    text: str


class Test(NamedTuple):
    hint: str  # a file without this text, in lower case, cannot pass
    passes: Callable[[str], bool]


def sentences(text: str) -> Iterator[Sentence]:
    r"""Split Markdown into sentences, each with the line it starts on. Comments and struck-out text say nothing.

    >>> list(sentences("# Rules\n- Be brief. Use **uv**,\n  not pip.\n"))
    [Sentence(line=1, text='Rules'), Sentence(line=2, text='Be brief.'), Sentence(line=2, text='Use uv, not pip.')]
    """
    text = re.sub(r"(?s)<!--.*?(?:-->|\Z)|~~[^~\n]+~~", lambda gone: "\n" * gone[0].count("\n"), text)
    start, fenced = 0, False
    words: list[str] = []
    for number, line in enumerate([*text.replace("’", "'").replace("**", "").split("\n"), ""], 1):
        marker = re.match(r"\s*(?:(?:[-*+>]|\d+[.)]|#+) +|\||```)*", line)
        opening = marker[0].strip() if marker else ""
        fenced ^= opening.startswith("```")
        if words and (opening or fenced or not line.strip()):
            yield Sentence(start, " ".join(words))
            words = []
        for word in line[marker.end() if marker else 0 :].split():
            start = start if words else number
            words.append(word)
            if word.endswith((".", "!", "?")) and word not in (".", "e.g.", "i.e."):
                yield Sentence(start, " ".join(words))
                words = []
        if words and opening.startswith(("#", "```")):
            yield Sentence(start, " ".join(words))
            words = []


def tests_for(finding: Finding) -> list[Test]:
    """Return the ways in which a sentence can state this finding's fix; none if the fix is not an instruction."""
    example = finding.example
    name = example.fingerprint.partition("|")[0]
    drafts = [rule for rule in [advice.rule(finding)] if rule]
    tests = [_verbatim(rule) for rule in drafts]
    if drafts and finding.recovery:
        tests += _by_recovery(finding.recovery[0].kind, finding.recovery[0].detail, name, example.tool)
    if example.family in _FAMILY_WORDINGS:
        tests.append(_all_of(*_FAMILY_WORDINGS[example.family]))
    elif example.family == Family.PREFERENCE:
        tests += [_like_request(said) for said in titles.clauses(finding)[:3]] + _like_correction(
            titles.clause(finding)
        )
    elif example.family == Family.CORRECTION:
        tests += _like_correction(example.error)
    elif example.family == Family.TIMEOUT:
        tests.append(_all_of(name, _word(name), r"background|arrière-plan|(?:longer|with a|set a) .{0,20}timeout"))
    elif drafts and example.family.startswith("refused_by"):
        asked = rf"\b(?:ask|confirm|demander?)\b.{{0,30}}{_BEFORE}.{{0,20}}{_word(name)}"
        tests.append(_all_of(name, rf"{_REFUSED}{_word(name)}(?! -)|{asked}"))
    return tests


def _by_recovery(kind: str, detail: str, name: str, tool: str) -> list[Test]:
    if kind == "program":
        return _replacement(tool, detail)
    if kind == "flag":
        old, _, new = detail.partition(" → ")
        about = _all_of(name, _word(name)).passes
        return [Test(test.hint, _both(about, test.passes)) for test in _replacement(old, new)]
    if kind == "no_flag":
        return [_all_of(detail, _word(name), _REFUSED + _word(detail))]
    if kind == "runner":
        runner = detail.removesuffix(" --")
        outer, inner = _word(runner), _word(tool)
        both = rf"{outer}(?: --)? {inner}|{inner}.{{0,40}}\b(?:through|via|with|avec) `?{outer}"
        return [_all_of(runner, both, _DIRECTIVE, unless=_REFUSED + outer)]
    if kind == "env":
        setting = [rf"{_word(each)}=|\b(?:set|export|définir)\b.*{_word(each)}" for each in detail.split(", ")]
        return [_all_of(tool, _word(tool), *setting, unless=rf"\b{_NOT} (?:set|export|définir)")]
    if kind == "folder" and (folder := detail.strip("./")):
        place = rf"\b(?:from|in|inside|cd|depuis|dans) (?:the )?`?(?:\./)?{re.escape(folder)}/?(?![\w/-])"
        return [_all_of(folder, _word(name), place, _DIRECTIVE, unless=rf"\b{_NOT}\b.*{place}")]
    if kind == "setup":
        step, job = _word(detail), _word(name)
        order = rf"{step}.*(?:{_BEFORE}|\bthen\b).*{job}|^{_BEFORE}.*{job}.*{step}"
        order += rf"|{job}.*\b(?:needs|requires|after) .*{step}"
        return [_all_of(detail, order, unless=_REFUSED + step)]
    return []


def _replacement(old: str, new: str) -> list[Test]:
    """Use `new`, not `old`. Case counts: `python` is a command, and Python a language."""

    def passes(text: str) -> bool:
        if re.search(rf"{_REFUSED}{_word(new)}|{_word(new)}{_ABSENT}", text):
            return False
        if re.search(_word(new), text):
            contrast = rf"{_REFUSED}{_word(old)}|{_word(old)}{_ABSENT}|{_word(old)}`? (?:→|->) `?{_word(new)}"
            return bool(re.search(rf"{contrast}|{_PREFER}{_word(new)}{_ALONE}", text))
        return bool(re.search(rf"\b(?i:never|not|don't|pas|jamais) {_VERB} (?:bare )?`?{_word(old)}{_ALONE}", text))

    return [Test(old.lower(), passes), Test(new.lower(), passes)]


def _like_request(said: str) -> Test:
    """A sentence with a clause that asks for the same thing, in any language."""
    asked = wording.words_of(said)

    def passes(text: str) -> bool:
        return wording.size(asked) >= 2 and any(wording.alike(asked, part.words) for part in _clauses(text))

    return Test("", passes)


def _like_correction(said: str) -> list[Test]:
    """An order on the same topic as the person's words, which refuses the same things."""
    topic = cues.topic_words(said)

    def refused(text: str) -> set[str]:
        return {word for after in re.findall(rf"{_REFUSED}([\w-]+)", text) for word in cues.topic_words(after)}

    def passes(text: str) -> bool:
        stated = cues.topic_words(text)
        shared = topic & stated
        alike = len(shared) >= 2 and 3 * len(shared) >= max(2 * len(topic), len(stated))
        return alike and bool(re.search(_IMPERATIVE, text)) and refused(text) & shared == refused(said) & shared

    return [Test(word, passes) for word in sorted(topic)[: len(topic) // 3 + 1]] if 2 <= len(topic) <= 12 else []


def _verbatim(rule: str) -> Test:
    def bare(text: str) -> str:
        return text.replace("`", "").lower().rstrip(".")

    def passes(text: str) -> bool:
        said = bare(text)
        return wanted in said and bool(re.search(rf"(?:^|: ){re.escape(wanted)}(?![\w-]|\.\w)", said))

    wanted = bare(rule)
    return Test(max(re.findall(r"\w+", rule.lower()), key=len), passes)


def _all_of(hint: str, *patterns: str, unless: str = "") -> Test:
    def passes(text: str) -> bool:
        found = hint.lower() in text.lower() and all(re.search(each, text, re.IGNORECASE) for each in patterns)
        return found and not (unless and re.search(unless, text, re.IGNORECASE))

    return Test(hint.lower(), passes)


def _both(first: Callable[[str], bool], second: Callable[[str], bool]) -> Callable[[str], bool]:
    return lambda text: first(text) and second(text)


def _word(word: str) -> str:
    """Match a whole command word: `python`, but not `python3`, `python.org` or `/usr/bin/python`."""
    return rf"(?<![\w./-]){re.escape(word)}(?![\w/-]|\.\w)"

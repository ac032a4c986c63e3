"""Correction cues, in English and French. Tuned for precision: a match is a candidate, for the agent to judge."""

from __future__ import annotations

import re

_OPENING_CHARS = 300  # a correction comes first; later text is usually pasted
_OPENERS = (
    r"(?:no+|nope|nah)(?:\s*[,.!:;-]|$| (?:that|this|it|i|you|don'?t|not|use|wait)\b)(?!\s*(?:thanks|thank you|problem|worries|need|that'?s (?:all|fine|ok|it)|it'?s (?:fine|ok)|all good|go ahead|$))",
    r"(?:stop|wait|hold on|hang on)\s*(?:[,.!]|$)|stop \w+ing\b|wrong\b|not (?:that|this|like|what|quite)\b",
    r"(?:undo|revert) (?:that|this|it|your|the last)\b",
    r"non(?:\s*[,.!:;]| (?:pas|c'est|ce|je|tu|il|mais)\b)(?!\s*(?:merci|c'est (?:bon|tout)|ça va|$))",
    r"(?:arr[êe]te|attends|annule)(?:z)?\s*(?:[,.!]|$|de\b|ça)|pas (?:ça|comme ça|celui|celle)",
)
_ANYWHERE = (
    r"\b(?:that|this|it)(?:\W{0,2}s| is| was) (?:all |just |still |completely )?(?:wrong|incorrect)\b",
    r"\b(?:that|this)(?:.{0,2}'s|s| is| was) not (?:it|what|the|right|correct|how|true)\b|\bnot what i (?:asked|meant|wanted|said)",
    r"\bi (?:already |just )?(?:told|asked) you\b|\bi (?:already |just )?said\b|\bi (?:didn'?t|did not|never) (?:ask|say|tell|want)",
    r"\byou(?:'ve| have| just| still)? (?:forgot|missed|broke|ignored|misunderstood|messed|screwed|fucked|didn'?t|did not|haven'?t|shouldn'?t have|were supposed|keep \w+ing)\b",
    r"\bwhy (?:did|would|are) you\b|\byou(?:'re| are) (?:wrong|not listening)|\bhow many times\b|\bi (?:undid|reverted|had to (?:undo|revert))\b",
    r"\bstill (?:fail|broken|wrong|crash|not work|does ?n[o']?t|is ?n[o']?t|(?:looks? )?the same|getting|happen)",
    r"\b(?:that|this|it|your \w+) (?:didn'?t|did not|doesn'?t|does not) (?:work|fix|help)\b",
    r"\b(?:are you (?:\w+ )?(?:stupid|kidding|serious)|wtf|ffs|fucking hell)\b",
    r"\b(?:do not|don'?t|never) (?:do that|ever)\b|\b(?:put|change) (?:it|that) back\b|\bstop (?:using|doing|adding|running)\b",
    r"\b(?:c'est|ce n'est) pas (?:ça|ca|ce que|le bon|la bonne|correct)|\bc'est (?:faux|incorrect|n'importe quoi)",
    r"\bje (?:t'ai|t'avais|vous ai) (?:déjà |pourtant )?(?:dit|demandé)|\bje (?:ne t'ai|n'ai|t'ai) (?:pas|jamais) (?:dit|demandé)",
    r"\b(?:tu as|t'as|vous avez) (?:encore )?(?:oublié|cassé|raté|ignoré|tort)|\b(?:tu n'as|t'as) pas\b|\btu te trompes|\bpourquoi (?:tu as|as-tu|t'as)",
    r"\b(?:marche|fonctionne|passe) toujours pas|\b(?:ça|ca) (?:ne )?(?:marche|fonctionne) pas",
)
_COMPLAINT = (
    r"\b(pixel|rg|grep|git|gh|npm|pnpm|docker|pytest|mcp|sandbox|hook|linter)\b(?: [\w-]+)? "
    r"(?:is (?:broken|useless|(?:too|so) slow)|(?:doesn'?t|does not|never) works?|keeps (?:fail|crash|hang|tim)|sucks"
    r"|(?:ne )?(?:marche|fonctionne) (?:pas|plus|jamais)|est (?:cassé|trop lent|nul)|plante)"
)
_CORRECTION = rf"^\W{{0,3}}(?:(?:ok|okay|hmm+|ugh|dude|mais|euh)\W+)?(?:{'|'.join(_OPENERS)})|{'|'.join(_ANYWHERE)}"
_STOP_WORDS = frozenset(
    """about actually again all already also and any are ask asked because been before but can could did didn does doesn
    doing don dude for forgot from fucking had has have here how instead into isn its just keep let like make more need
    never nope not now okay only our out please really said same should still stop than that thats the them then there
    these they thing this those time times told use using wait want was way were what when where which why will with
    work would wrong yes you your avec cela ces cette comme dans demandé des dit déjà encore est fais fait faut faux jamais
    les mais marche non par pas plus plutôt pour que qui sur toujours tout une utilise vous""".split()
)


def _opening(text: str) -> str:
    return text[:_OPENING_CHARS].partition("```")[0].lower().replace("’", "'").strip()


def is_correction(text: str) -> bool:
    """Whether a person seems to be telling the agent that it got something wrong.

    >>> is_correction("No, use pnpm."), is_correction("No problem, carry on.")
    (True, False)
    """
    stated = re.sub(r"\b(?:if|unless|si|in case)\b[^.,;!?\n]*", "", _opening(text))  # a condition reports nothing
    return bool(re.search(_CORRECTION, stated)) or bool(complained_tool(text))


def complained_tool(text: str) -> str:
    """Return the tool that the text complains of, or ""."""
    match = re.search(_COMPLAINT, _opening(text))
    return match[1] if match else ""


def topic_words(text: str) -> frozenset[str]:
    """Return the words by which like corrections are recognised."""
    found = re.findall(r"[^\W\d_][\w-]{2,30}", _opening(text))
    return frozenset(word.rstrip("s") if len(word) > 4 else word for word in found if word not in _STOP_WORDS)

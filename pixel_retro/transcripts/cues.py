"""Correction cues, in English and French. Tuned for precision: a match is a candidate, for the agent to judge."""

from __future__ import annotations

import re
from functools import lru_cache

_OPENING_CHARS = 300  # a correction comes first; later text is usually pasted
_REFUSALS = (
    r"(?:no+|nope|nah)(?:\s*[,.!:;-]|$| (?:that|this|it|i|you|don'?t|not|use|wait)\b)(?!\s*(?:thanks|thank you|not yet|i'?ll|i will|i can|later|problem|worries|need|that'?s (?:all|fine|ok|it)|it'?s (?:fine|ok)|all good|go ahead|you'?re right|(?:that|this|it) (?:can wait|is (?:fine|ok|good|enough))|(?:that|it)'?s (?:good|great|perfect|enough)|no need|not (?:now|needed|necessary)|nothing (?:else|more)|$))",
    r"non(?:\s*[,.!:;]| (?:pas|c'est|ce|je|tu|il|mais)\b)(?!\s*(?:merci|pas encore|pas besoin|je (?:le|vais)|c'est (?:bon|tout|parfait|(?:très )?bien)|ça va|$))",
)
_OPENERS = (
    r"(?:stop|wait|hold on|hang on)\s*(?:[,.!]|$)|stop \w+ing\b|wrong\b|not (?:that|this|like|what|quite)\b",
    r"wait,? wait|(?:actually|no),? i meant\b|i meant\b",
    r"(?:undo|revert) (?:that|this|it|your|the last)\b",
    r"(?:arr[êe]te|attends|annule)(?:z)?\s*(?:[,.!]|$|de\b|ça)|pas (?:ça|comme ça|celui|celle)",
)
# (words of which the text must have one, pattern); the words spare most turns the patterns.
_ANYWHERE = (
    ("wrong incorrect", r"(?:that|this|it)(?:\W{0,2}s| is| was) (?:all |just |still |completely )?(?:wrong|incorrect)\b"),
    ("not", r"(?:that|this)(?:.{0,2}'s|s| is| was) not (?:it|what|the|right|correct|how|true)\b|not what i (?:asked|meant|wanted|said)"),
    ("told asked said ask say tell want", r"i (?:already |just )?(?:(?:told|asked) you|said)\b|i (?:didn'?t|did not|never) (?:ask|say|tell|want)"),
    ("you", r"you(?:'ve| have| just| still)? (?:forgot|missed|broke|ignored|misunderstood|messed|screwed|fucked|didn'?t|did not|haven'?t|shouldn'?t have|were supposed|keep \w+ing)\b"),
    ("why listening wrong times undid reverted undo revert", r"why (?:did|would|are) you (?:delet|remov|chang|touch|revert|ignor|skip|not|still|keep|even|do that)|you(?:'re| are) (?:wrong|not listening)|how many times\b|i (?:undid|reverted|had to (?:undo|revert))\b"),
    ("think", r"i (?:don'?t|do not) think (?:that|this|it)(?:'?s| is) (?:right|correct|true)"),
    ("broke broken", r"(?:that|this|it|your \w+) broke\b"),
    ("you youre", r"you(?:'?re| are| were)? (?:\w+(?:ing|ed) (?:\w+ )?the wrong|over-?(?:complicat|engineer|think)|hallucinat|making (?:that|this|things) up)"),
    ("hallucination", r"(?:that|this)(?:'?s| is) an? hallucination"),
    ("we", r"we use \S+(?: here)?,? not\b"),
    ("still stil", r"still? (?:fail|broken|wrong|crash|not work|does ?n[o']?t|is ?n[o']?t|(?:looks? )?the same|getting|happen)"),
    ("work fix help", r"(?:that|this|it|your \w+) (?:didn'?t|did not|doesn'?t|does not) (?:work|fix|help)\b"),
    ("stupid kidding serious wtf ffs hell", r"(?:are you (?:\w+ )?(?:stupid|kidding|serious)|wtf|ffs|fucking hell)\b"),
    ("do ever back stop", r"(?:do not|don'?t|never) (?:do that|ever)\b|(?:put|change) (?:it|that) back\b|stop (?:using|doing|adding|running)\b"),
    ("est", r"(?:c'est|ce n'est) pas (?:ça|ca|ce que|le bon|la bonne|correct)|c'est (?:faux|incorrect|n'importe quoi)"),
    ("je", r"je (?:t'ai|t'avais|vous ai) (?:déjà |pourtant )?(?:dit|demandé)|je (?:ne t'ai|n'ai|t'ai) (?:pas|jamais) (?:dit|demandé)"),
    ("tu t vous", r"(?:tu as|t'as|vous avez) (?:encore )?(?:oublié|cassé|raté|ignoré|tort)|(?:tu n'as|t'as) pas\b|tu te trompes|tu t'es trompé|pourquoi (?:tu as|as-tu|t'as)"),
    ("pas", r"(?:marche|fonctionne|passe) toujours pas|(?:ça|ca) (?:ne )?(?:marche|fonctionne) pas"),
)  # fmt: skip
_CUES = [(frozenset(words.split()), rf"\b(?:{pattern})") for words, pattern in _ANYWHERE]
_TOOLS = frozenset("pixel rg grep git gh npm pnpm docker pytest mcp sandbox hook linter".split())
_CONDITIONS = frozenset({"if", "unless", "si"})
_COMPLAINT = (
    rf"\b({'|'.join(sorted(_TOOLS))})\b(?: [\w-]+)? "
    r"(?:is (?:broken|useless|(?:too|so) slow)|(?:doesn'?t|does not|never) works?|keeps (?:fail|crash|hang|tim)|sucks"
    r"|(?:ne )?(?:marche|fonctionne) (?:pas|plus|jamais)|est (?:cassé|trop lent|nul)|plante)"
)
_LEAD_IN = r"\W{0,3}(?:(?:ok|okay|hmm+|ugh|dude|mais|euh)\W+)?"
_OPENING = rf"{_LEAD_IN}(?:{'|'.join(_OPENERS)})"
_NO = rf"{_LEAD_IN}(?:{'|'.join(_REFUSALS)})"
# Spanish, Italian and Portuguese also open with "no" or "non", and no cue here tells their thanks from their blame.
_OTHER_LANGUAGE = r"[¿¡ñáíóúìòãõ]|\b(?:gracias|grazie|obrigad[oa]|nada|niente|eso|esto|esta|todo bien|vale|hace|bene|basta|che|questo|serve|isso|tudo|por|para)\b"
_OWNING_UP = (
    r"\b(?:my (?:own )?(?:mistake|bad|fault|error|typo)|(?:that|this|it)(?:'s| is| was) on me|oo+ps|whoops"
    r"|i (?:was wrong|misspoke|mistyped|misread|messed up|made a (?:mistake|typo)|mixed \w+ up|forgot|misunderstood|should have)"
    r"|i(?:'ve|'m| had| have)? (?!think|guess|believe|see|mean|know)\w+(?: you|(?: (?!you)\w+){0,2}) (?:the|a) wrong|(?:typo|mistake|error|slip) on my (?:side|end|part)"
    r"|sorry\W+i (?:meant|said|told)|i (?:meant|said)\b[^!?\n]*\bsorry"
    r"|ma faute|mon erreur|au temps pour moi|je me suis tromp|oups|(?:pardon|désolée?)\W+je (?:voulais|t'ai))"
)
_BLAMING = r"\b(?:you|your|tu|t'as|vous)\b(?! (?:the|a) wrong)"
_PUNCTUATION = str.maketrans(dict.fromkeys("'\"`.,;:!?()[]*/-", " "))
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


def is_correction(text: str, asked: bool = False) -> bool:
    """Whether a person seems to be telling the agent that it got something wrong. If it `asked`, "no" is an answer.

    >>> is_correction("No, use pnpm."), is_correction("No problem, carry on.")
    (True, False)
    """
    return _corrects(_opening(text), asked)


def asks(reply: str) -> bool:
    """Whether the agent's words end in a question, or in a short offer that follows one."""
    return bool(re.search(r"[?？](?:\W|$)", reply.rstrip()[-200:].rpartition("\n\n")[2])) or bool(
        re.search(r"[?？]\W*(?:\n+ *(?:[-*]|\d+[.)]) [^\n]*)+\Z", reply.rstrip()[-600:])
    )


@lru_cache(maxsize=512)  # "continue", "yes", "commit"
def _corrects(stated: str, asked: bool) -> bool:
    if re.search(_OWNING_UP, stated):  # a person's own slip; only what they also lay on the agent still counts
        clauses = [clause for clause in re.split(r"[,.;!\n]", stated) if re.search(_BLAMING, clause)]
        stated = ", ".join(["", *(clause for clause in clauses if not re.search(_OWNING_UP, clause))])
    if not asked and re.match(_NO, stated) and not re.search(_OTHER_LANGUAGE, stated):
        return True
    words = set(stated.translate(_PUNCTUATION).split())
    if not words.isdisjoint(_CONDITIONS):  # a condition reports nothing
        stated = re.sub(r"\b(?:if|unless|si)\b[^.,;!?\n]*", "", stated)
    if '"' in stated:  # nor do someone else's words
        stated = re.sub(r'"[^"]*"', '""', stated)
    if re.match(_OPENING, stated) or (not words.isdisjoint(_TOOLS) and re.search(_COMPLAINT, stated)):
        return True
    return any(re.search(pattern, stated) for needed, pattern in _CUES if not needed.isdisjoint(words))


def complained_tool(text: str) -> str:
    """Return the tool that the text complains of, or ""."""
    match = re.search(_COMPLAINT, _opening(text))
    return match[1] if match else ""


def topic_words(text: str) -> frozenset[str]:
    """Return the words by which like corrections are recognised."""
    found = re.findall(r"[^\W\d_][\w-]{2,30}", _opening(text))
    return frozenset(word.rstrip("s") if len(word) > 4 else word for word in found if word not in _STOP_WORDS)

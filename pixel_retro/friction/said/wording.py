"""Cut what a person typed into clauses, and say when two of them ask for the same thing.

A clause is compared by the set of its content words, or of its character pairs where a language has no spaces.
A word is kept as a short digest, so a fingerprint spells no word and can still recognise the request in new turns.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple
from zlib import crc32

Words = frozenset[int]

# Words that say nothing of what is asked: grammar, courtesy and go-aheads. Nothing here makes a finding.
# A language that is missing is still compared, only with all of its words.
_ENGLISH = """
a about above after again all already also am an and another any anything are as at back be because been before being
both but by can could did do does doing done each either else even ever every everything for from get gets getting give
goes gonna got had has have having he her here him his how i if in into is it its just let lets like may maybe
me might more most much must my need needs now of off on once one ones only or other our out over own same shall she
should so some something still such than that thats the their them then there these they thing things this those though
through to too two up us very via want was way we well were what whats when where which while who why will with would
yet
you your first second next last rest three option step part
actually ah better bit correct
guess hello hey hi hm hmm idea keep know look looks mean nah nope oh
quick really right say see seems sense sorry sound sounds start stop take tell
think try understand wait wonder wondering work worked working works wrong
"""
_FRENCH = """
à ai alors as au aussi aux avec avez bien bon ça ca ce cela ces cet cette comme dans de
des donc du elle en encore est
et être fais fait faire faut il ils je la le les leur ma maintenant mais me mes moi mon ne
nous on ou où par peut peux
plus pour pourrais pouvez puis que quel qui quoi sa se ses si son sont suis sur ta te tes toi ton toujours tous tout
très tu un une veux vos votre vous
bonjour marche non plaît plait stp svp va
"""
_OTHERS = """
aber alle auch auf aus bei bitte das dass dem den der die dies diese du ein eine einen es
für ich im ist
jetzt kannst mach mal mit nein noch nun oder sie sind und von wie wir zu zum zur
ahora al algo como con del el eso esta este esto favor haz hazlo las lo los
mi para pero podés por puedes qué su todo una unos ya
agora ao com da das dos ela ele em essa esse faça isso mas na nos os pode um uma você
adesso anche che di favore gli nel per puoi questo
dat dit een ga graag het kun maar met naar nee nu ook van voor
а бы вот все всё вы для же за из или как мне можешь мы на нет но ну он от по пожалуйста
сделай так теперь то тут ты уже что это
그리고 이거 좀 주세요 해줘 해주세요
"""
_AGREEING = """
agree agreed ahead alright approve approved awesome carry continue cool exactly excellent fine go going good great
lgtm nice
ok okay perfect please pls proceed resume retry sure thank thanks yeah yep yes yup
accord allez continuer continuez merci oui ouais parfait super vas
danke gut ja passt weiter adelante bueno continúa continua dale gracias perfecto sí sigue
vale obrigado sim avanti bene grazie
sì vai verder да давай дальше ок отлично продолжай продолжи спасибо хорошо 계속 계속해 계속해줘 네 응
좋아 진행 진행해 진행해줘
"""
# They turn a request into its opposite, so they are compared: "add comments" is not "never add comments".
_NEGATING = """
not no never without don't dont pas jamais sans nicht nie kein keine keinen ohne nunca sin
não sem mai senza niet geen nooit не никогда без
"""
# Where one request ends and the next begins.
_JOINERS = "and then but et puis mais und dann y luego e и потом"
_JOINERS_UNSPACED = "然後 然后 並且 并且 そして"
# The same kinds, for writing without spaces; longer ones come first.
_UNSPACED_EMPTY = """
お願いします ありがとう ください 続けて 進めて 大丈夫 します おねがい お願い はい して です ます
これ それ を は が に の も ね よ 沒問題 没问题 可不可以 一下 幫我 帮我 麻煩 麻烦 可以 繼續
继续 開始 开始 謝謝 谢谢 這個 这个 那個 那个 這樣 这样 我們 我们
現在 现在 目前 另外 還是 还是 但是 所以 因為 因为 如果 什麼 什么 應該 应该 覺得 觉得 看看 好像 就是
請 请 好 的 了 嗎 吗 吧 呢 啊 我 你 是 也 就 都 先 再 把 在 有 和 跟
"""
_UNSPACED_NEGATIONS = "不要 不用 不准 別再 别再 禁止 ないで"

PREFIX, THEME_PREFIX = "said|", "theme|"
MAX_WORDS = 12  # a longer clause is prose, which nobody types twice
NEGATION = 0
NO_WORDS: Words = frozenset()
_ONLY_NEGATION = frozenset({NEGATION})
_PAIR, _LINK, _ANSWER, _ANY_LINK = 0x10000, 0x20000, 0x40000, 0x80000  # added to a digest, to tell these from words
_STEM_LETTERS = 5
_END_CHARS = 400  # of a longer turn only the two ends are compared: what lies between is usually pasted
_MAX_CLAUSE_CHARS = 200
_MAX_GO_AHEAD_CHARS = 40
_BRIEF_BYTES = 100  # to retype this much is work that a skill would save
_GO_AHEADS = frozenset(_AGREEING.split())
_EMPTY = _GO_AHEADS.union(f"{_ENGLISH} {_FRENCH} {_OTHERS}".split())
_FAMILIAR = frozenset(f"{_ENGLISH} {_FRENCH}".split()) - frozenset(_OTHERS.split())
_FOREIGN = frozenset(_OTHERS.split()) - frozenset(f"{_ENGLISH} {_FRENCH}".split())
_NEGATIONS = frozenset(_NEGATING.split())
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_ADDRESS = r"\[[^\]\n]{0,300}\]\((https?://[^\s)]{1,500})\)|(https?://[!-~]{0,500}[\w/])"
_NOT_TYPED = r"(?s)```.*?(?:```|\Z)|\[(?:Image|Pasted text|secret|email)[^\]\n]{0,200}\]"
# A line that a program wrote. It is indented or opens with a symbol; or it has columns, a prompt's glyph, a chain of
# causes, key=value fields or a closing brace.
_PRINTED_START = r"\t| {4}(?![ ]*[-*\d])|\s*(?:[$>+=|{}\[\u2190-\u27ff]|--\W)"
_PRINTED_INSIDE = (  # each opens with a sign, so that the search runs past other characters
    r" (?<=\S )  \s*\S|\t(?<=\S\t)\s*\S|:(?<=\w:) [^:\n]{1,80}: [^:\n]{1,80}: |=(?<=\w=)\S{1,80} \w+="
)
_GLYPH = r"[\ue000-\uf8ff]"
_SENTENCE_END = r"[.!?;]+(?:\s+|$)|:\s*\n|[\n。！？；：।؟]+"
_SPACED_JOINERS = "|".join(f"{word}|{word.title()}" for word in _JOINERS.split())
_UNSPACED_JOINERS = "|".join(_JOINERS_UNSPACED.split())
_PAUSE = rf"[,，、،](?![^()]{{0,60}}\))|:\s|\s(?:[-–—&+]|{_SPACED_JOINERS})\s|{_UNSPACED_JOINERS}"
_WORD = r"<link[^>]*>|[\w@~.-]*\w[/.\\]\w[\w./\\-]*|[^\s!-&(-@\[-`{-~¡«»¿\u2000-\u303f]+"
_ENDING = r"(?<=...)(?:ing|ed|es|e)$|(?<=..)(?<!s)s$"
_LIST_MARK = r"^(?:[\s>*•#\\-]|\d+[.)]\s)+"
_compiled = cache(re.compile)


class Clause(NamedTuple):
    words: Words
    text: str


def clauses(text: str, beside_paste: bool = False) -> tuple[Clause, ...]:
    """Return the parts of each sentence of a turn, and a short sentence also as a whole.

    >>> [clause.text for clause in clauses("OK. Squash the commits, then tag it!")]
    ['Squash the commits, then tag it', 'Squash the commits', 'tag it']
    """
    if text.startswith("/") and (command := re.fullmatch(r"(?s)(/[\w:-]+)\s+(.*)", text)):
        return _of_slash_command(command[1], command[2])
    found: dict[Words, Clause] = {}
    for sentence in _compiled(_SENTENCE_END).split(_typed(text, beside_paste)):
        for words, part in _parts(sentence, len(text)) if 0 < len(sentence) <= 2 * _MAX_CLAUSE_CHARS else ():
            if words not in found and size(words) <= MAX_WORDS and len(part) <= _MAX_CLAUSE_CHARS:
                found[words] = Clause(words, _compiled(_LIST_MARK).sub("", part).strip(" \t\r\\:"))
    return tuple(found.values())


def links(text: str) -> tuple[Clause, ...]:
    """Return each kind of numbered page that a turn links to, as a clause of its own."""
    kinds = dict.fromkeys(re.findall(r"<link to [a-z]+>", short_links(text))) if "://" in text else {}
    return tuple(Clause(words_of(kind), kind) for kind in kinds if is_link(words_of(kind)))


def answer(question: str, chosen: str) -> Clause | None:
    """An answer to the agent's question is compared whole, and only with other answers.

    Under a mere heading such as "Confirm", a bare yes or no may answer anything, and is not compared.
    """
    chosen = re.sub(r"\s*\(Recommended\)", "", chosen)
    if words_of(chosen) <= _ONLY_NEGATION and not question.rstrip().endswith(("?", "？")):
        return None
    words = frozenset({_digest(question.lower()) | _ANSWER, _digest(f"{question} {chosen}".lower()) | _ANSWER})
    return Clause(words, f"{question}: {chosen}")


@lru_cache(maxsize=4096)
def sequence(text: str) -> tuple[int, ...]:
    """Return a text's content words in the order typed, and its numbers.

    >>> sequence("use tabs, not spaces") == sequence("use spaces, not tabs")
    False
    """
    pieces = _pieces(text)
    return tuple(word for one in pieces for word in (*_words_of_piece(one), *map(_digest, re.findall(r"\d+", one))))


def ends_sentence(clause: str, text: str) -> bool:
    """Whether nothing but empty words follows a clause in its sentence."""
    rest = short_links(text).partition(clause)[2]
    return not words_of(_compiled(_SENTENCE_END).split(rest, maxsplit=1)[0][:_MAX_CLAUSE_CHARS])


def is_short(text: str) -> bool:
    return len(short_links(text).encode(errors="replace")) < _BRIEF_BYTES


def short_links(text: str) -> str:
    """Replace each address by its kind, which is all that two requests about different pages share.

    >>> short_links("read https://example.com/acme/shop/issues/12#top")
    'read <link to issues>'
    """
    return _compiled(_ADDRESS).sub(_kind_of_link, text) if "://" in text else text


@lru_cache(maxsize=4096)
def words_of(text: str) -> Words:
    return NO_WORDS.union(*map(_words_of_piece, _pieces(text)))


def size(words: Words) -> float:
    """Count words; a word without spaces gives about two pairs."""
    if not words or max(words) < _PAIR:
        return len(words)
    return len(words) - sum(bool(word & _PAIR) for word in words) / 2


def is_link(words: Words) -> bool:
    return all(map(_LINK.__and__, words))


def without_links(words: Words) -> Words:
    return frozenset(word for word in words if not word & _ANY_LINK)


def is_answer(words: Words) -> bool:
    return any(map(_ANSWER.__and__, words))


def says(words: Words, core: Words) -> bool:
    """Whether a clause makes a request: it is like its core, or holds all of a core of three words or more."""
    if len(core & words) < 2:
        return core == words
    return alike(core, words) or (
        core <= words and (NEGATION in core) == (NEGATION in words) and size(core - {NEGATION}) >= 3
    )


def alike(first: Words, second: Words) -> bool:
    """Whether two clauses ask for the same thing: they share over half of their words, or one is half of the other.

    >>> alike(words_of("squash the commits"), words_of("please squash these 3 fixup commits"))
    True
    >>> alike(words_of("squash the commits"), words_of("never squash commits"))
    False
    """
    if first == second or (NEGATION in first) != (NEGATION in second):
        return first == second
    negated, common = NEGATION in first, len(first & second)
    shared, together = common - negated, len(first) + len(second) - common - negated
    return shared > 1 and 2 * shared + (common in (len(first), len(second))) > together


def overlap(first: Words, second: Words) -> float:
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared)


def is_go_ahead(text: str) -> bool:
    """Whether a turn only lets the agent go on, or picks one of its options.

    >>> [is_go_ahead(text) for text in ("ok, go ahead", "2", "好，繼續", "wait", "yes, but in Rust")]
    [True, True, True, False, False]
    """
    if len(text) > _MAX_GO_AHEAD_CHARS or words_of(text):
        return False
    typed = re.findall(r"[^\W\d]+", text.lower())
    return all(len(word) < 2 for word in typed) or any(word in _GO_AHEADS or word > "\u3000" for word in typed)


def is_foreign(text: str) -> bool:
    """Whether a text seems to be in neither English nor French."""
    typed = set(text.lower().split())
    in_another_script = not text.isascii() and len(re.findall(r"[^\W\0-\u024f]", text)) > 3
    return in_another_script or len(typed & _FOREIGN) > len(typed & _FAMILIAR)


def fingerprint(words: Words, prefix: str = PREFIX) -> str:
    return prefix + " ".join(f"{word:04x}" for word in sorted(words))


@lru_cache(maxsize=4096)
def words_in(fingerprint: str) -> Words:
    """Return the words of a repeated request's or a theme's fingerprint; none for any other."""
    match = re.fullmatch(r"(?:said|theme)\|([0-9a-f]{4,5}(?: [0-9a-f]{4,5})*)", fingerprint)
    return frozenset(int(word, 16) for word in match[1].split()) if match else frozenset()


def same_request(first: str, second: str) -> bool:
    """Whether two fingerprints name one finding, allowing for a wording that drifts from week to week."""
    if first == second or not first.startswith((PREFIX, THEME_PREFIX)):
        return first == second
    words = words_in(first)
    return bool(words) and alike(words, words_in(second))


def _pieces(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text).lower().replace("’", "'").replace("pull request", "pr")
    return text.replace("<link to ", " <link_to_").split()


def _parts(sentence: str, turn_chars: int) -> list[tuple[Words, str]]:
    pieces = _compiled(_PAUSE).split(sentence)
    parts = [(words, part) for words, part in zip(map(words_of, pieces), pieces) if not words <= _ONLY_NEGATION]
    whole = parts[0][0] if len(parts) == 1 else NO_WORDS.union(*[words for words, _ in parts])
    short = size(whole) <= MAX_WORDS / 2
    # One word is an order only in a brief turn, as in "can you commit this, then push".
    terse = short and turn_chars <= _MAX_CLAUSE_CHARS / 2
    kept = [
        (words, part) for words, part in parts if len(words) > 1 or is_link(words) or (terse and len(part.split()) < 5)
    ]
    return [(whole, sentence), *kept] if short and len(whole) > 1 and len(parts) > 1 else kept


def _of_slash_command(name: str, arguments: str) -> tuple[Clause, ...]:
    """Using a command is no friction, but always giving it the same option is: it lacks a default."""
    if name.endswith("retro"):
        return ()
    if re.fullmatch(r"--?[\w=-]{2,40}(?: --?[\w=-]{1,40})*", arguments):
        return (Clause(frozenset(map(_digest, (name, *arguments.split()))), f"{name} {arguments}"),)
    return tuple(clause for clause in clauses(arguments.lstrip("/")) if len(clause.words) > 1)


def _typed(text: str, beside_paste: bool) -> str:
    """Return the part of a turn that was probably typed, since output and quotations repeat by themselves."""
    text = short_links(text)
    if "```" in text or "[" in text:
        text = _compiled(_NOT_TYPED).sub("\n", text)
    lines = [line for line in text.split("\n") if line.strip()]
    printed = list(map(_is_printed, lines))
    if beside_paste or any(printed):
        ends = {0: True, len(lines) - 1: len(lines) == 1 or "\n\n" + lines[-1] in text} if lines else {}
        text = "\n".join(lines[at] for at, apart in ends.items() if apart and not printed[at] and _is_prose(lines[at]))
    if len(text) > 2 * _END_CHARS:  # the sentence that each cut falls in is left out
        head, tail = (_compiled(_SENTENCE_END).split(end) for end in (text[:_END_CHARS], text[-_END_CHARS:]))
        return "\n".join(head[:-1] + tail[1:])
    return text


def _is_printed(line: str) -> bool:
    if line.endswith(("{", "}")) or _compiled(_PRINTED_START).match(line) or _compiled(_PRINTED_INSIDE).search(line):
        return True
    return not line.isascii() and bool(_compiled(_GLYPH).search(line))


def _is_prose(line: str) -> bool:
    return not line.isascii() or not _EMPTY.isdisjoint(line.lower().split()) or line.rstrip().endswith(("?", ":"))


def _kind_of_link(match: re.Match[str]) -> str:
    _, _, host, *path = re.split("[?#]", match[1] or match[2])[0].split("/")
    numbered = (name for name, value in zip(path, path[1:]) if name.isalpha() and re.search(r"\d", value))
    return f"<link to {next(numbered, host.rpartition('@')[2])}>"


def _digest(text: str) -> int:
    return crc32(text.encode(errors="replace")) % 0xFFFF + 1


@lru_cache(maxsize=1 << 14)
def _words_of_piece(piece: str) -> tuple[int, ...]:
    if piece.isascii() and piece.isalpha():
        return () if (word := _word(piece)) is None else (word,)
    found: list[int | None] = []
    if not piece.isascii():
        found += (pair for run in _compiled(f"[{_UNSPACED}]+").findall(piece) for pair in _pairs(run))
        piece = _compiled(f"[{_UNSPACED}]+").sub(" ", piece)
    found += map(_word, _compiled(_WORD).findall(piece.replace("<link_to_", "<link to ")))
    return tuple(word for word in found if word is not None)


@lru_cache(maxsize=1 << 14)
def _word(word: str) -> int | None:
    if word.startswith("<link"):  # too many different things are asked of a pull request, or of a whole site
        return (
            _digest(word)
            | _ANY_LINK
            | (0 if "." in word or word in ("<link to pull>", "<link to requests>") else _LINK)
        )
    if word in _NEGATIONS:
        return NEGATION
    if word.endswith("n't"):  # "can't we …" forbids nothing
        return None
    if "'" in word:  # "let's", "l'index"
        word = max(word.split("'"), key=lambda part: (part not in _EMPTY and len(part) > 2, len(part)))
    if word in _EMPTY or len(word) < 2 or word in ("ll", "re", "ve") or not any(map(str.isalpha, word)):
        return None
    if not word.isalpha():  # a path, or a name with a dot in it
        return _digest(re.sub(r"\d+", "", word))
    stem = _compiled(_ENDING).sub("", word)
    doubled = len(stem) > 3 and stem[-1] == stem[-2]
    return _digest((stem[:-1] if doubled else stem)[:_STEM_LETTERS])


@cache
def _any_of(listed: str) -> re.Pattern[str]:
    return re.compile("|".join(listed.split()))


def _pairs(run: str) -> Iterator[int]:
    run, negations = _any_of(_UNSPACED_NEGATIONS).subn("", run)
    if negations:
        yield NEGATION
    run = _any_of(_UNSPACED_EMPTY).sub("", run)
    for start in range(len(run) - 1):
        yield _digest(run[start : start + 2]) | _PAIR

"""Find the requests that come back in several sessions, in time proportional to the number of turns.

Two words that share a clause in several sessions start a request. Its core is the words that most such clauses have,
and it counts every turn with a clause like that core. A core that nobody typed as such, and whose words mostly occur
in other sentences, is only the project's vocabulary.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations, filterfalse, islice
from typing import NamedTuple

from pixel_retro.friction.said import wording
from pixel_retro.friction.said.turns import Turn
from pixel_retro.friction.said.wording import Words
from pixel_retro.transcripts.vocabulary import Family

MIN_SESSIONS = 3
_IN_LONG_TURNS = 5  # sessions, for two words: long turns have many pairs, and some meet by chance
SAME_WORDS = 0.75  # the overlap from which a clause is the core itself, give or take a word
_MIN_SIZE = 1.5  # two words, or four characters
_TRIED_CORES = 4  # for each pair of words
_SAMPLE = 60  # clauses on which a core is tried
_LOOSE_SHARE = 2 / 3  # of the turns that hold a core's words, when it was never typed as such
_USUAL_ANSWER = 0.75  # of the answers to one question
_MAX_ORDER_WORDS = 4  # in a request that only has the work shipped


class Request(NamedTuple):
    """One thing that is asked again and again. It has several cores when they are typed together or differ little."""

    turns: dict[int, Words | Family]  # each turn's index, and what it is counted for
    cores: list[Words | Family]  # the commonest first


def requests(turns: Sequence[Turn]) -> list[Request]:
    finder = _Finder(turns)
    worded = sorted([*finder.phrases(), *finder.single_words()], key=lambda one: (-len(one[1]), sorted(one[0])))
    merged = _merged([*finder.brought_back(), *worded], turns)
    return [request for request in merged if finder.is_beyond_chance(request) and finder.is_usual_answer(request)]


def by_chance(all_sessions: int) -> float:
    """In how many sessions two ordinary words may meet with no habit behind it; it grows with the history."""
    return math.sqrt(all_sessions) / 3


def is_specific(core: Words) -> bool:
    """It is not just two words that might meet by chance."""
    return wording.size(core) > 2 or wording.NEGATION in core or wording.is_answer(core)


class _Finder:
    def __init__(self, turns: Sequence[Turn]) -> None:
        self.turns = turns
        self.beyond_chance = max(MIN_SESSIONS, by_chance(len({turn.session for turn in turns})))
        self.saying: dict[Words, list[int]] = defaultdict(list)  # the turns that have each clause
        for index, turn in enumerate(turns):
            for clause in turn.clauses:
                self.saying[clause.words].append(index)
        self.times = {words: len(indexes) for words, indexes in self.saying.items()}
        self.holding: dict[int, list[Words]] = defaultdict(list)  # the clauses that have each word, commonest first
        for words in sorted(self.saying, key=lambda words: (-self.times[words], len(words))):
            for word in words:
                self.holding[word].append(words)
        self.holding.pop(wording.NEGATION, None)

    def brought_back(self) -> Iterator[tuple[Family, set[int]]]:
        for family in (Family.RED_CHECK, Family.REVIEW):
            indexes = {index for index, turn in enumerate(self.turns) if turn.brought.family == family}
            if self._recur(indexes):
                yield family, indexes

    def phrases(self) -> Iterator[tuple[Words, set[int]]]:
        pairs = self._recurring_pairs()
        holding = cache(lambda word: frozenset(self.holding.get(word, ())))
        taken: set[Words] = set()
        for pair in sorted(pairs, key=lambda pair: (-sum(map(self.times.__getitem__, pairs[pair])), pair)):
            for _ in range(_TRIED_CORES):
                sample = list(islice(filterfalse(taken.__contains__, pairs[pair]), _SAMPLE))
                core = sample and self._core(sample, pairs[pair])
                if not core:
                    break
                near = set[Words]().union(*(holding(a) & holding(b) for a, b in combinations(core, 2)))
                members = [words for words in near if wording.says(words, core)]
                indexes = self._turns_of(members)
                # A core that was never typed as such must not live on the clauses of another.
                if taken.isdisjoint(members) or _typed_as_such(core, [self.turns[index] for index in indexes]):
                    yield core, indexes
                taken.update(members)

    def single_words(self) -> Iterator[tuple[Words, set[int]]]:
        """One word is a request if it is forbidden, or a link, or an order that the agent obeyed, such as "rebase"."""
        for words, indexes in self.saying.items():
            if len(words - {wording.NEGATION}) == 1 and self._recur(indexes):
                obeyed = sum(words <= self.turns[index].obeyed for index in indexes)
                if len(words) > 1 or wording.is_link(words) or 2 * obeyed > len(indexes):
                    yield words, set(indexes)

    def is_beyond_chance(self, request: Request) -> bool:
        core, saying = request.cores[0], [self.turns[index] for index in request.turns]
        if isinstance(core, Family):
            return True
        short = (index for index in request.turns if wording.is_short(self.turns[index].text))
        if not (is_specific(core) or self._recur(short) or self._recur(request.turns, _IN_LONG_TURNS)):
            return False
        if self.beyond_chance == MIN_SESSIONS:
            return True
        needed = MIN_SESSIONS if is_specific(core) else self.beyond_chance
        return _typed_as_such(core, saying, needed) or self._recur(request.turns, 3 * self.beyond_chance)

    def is_usual_answer(self, request: Request) -> bool:
        """An answer is a habit only if the question seldom gets another. Any other request passes."""
        core = request.cores[0]
        if isinstance(core, Family) or not wording.is_answer(core):
            return True
        asked = self._turns_of(words for word in core for words in self.holding[word])
        return self.times[core] >= _USUAL_ANSWER * len(asked)

    def _recur(self, indexes: Iterable[int], needed: float = MIN_SESSIONS) -> bool:
        sessions = set()
        for index in indexes:
            sessions.add(self.turns[index].session)
            if len(sessions) >= needed:
                return True
        return False

    def _turns_of(self, clauses: Iterable[Words]) -> set[int]:
        return {index for words in clauses for index in self.saying[words]}

    def _recurring_pairs(self) -> dict[tuple[int, int], list[Words]]:
        """Return the clauses that hold each pair of words, commonest first, for the pairs that may start a request."""
        pairs = {}
        retyped = {words for words, times in self.times.items() if times > 1}
        for word, clauses in self.holding.items():
            if len(clauses) < MIN_SESSIONS and clauses[0] not in retyped:
                continue
            beside: dict[int, list[Words]] = defaultdict(list)
            for words in clauses:
                for other in words:
                    if other > word:
                        beside[other].append(words)
            for other, shared in beside.items():
                if (len(shared) >= MIN_SESSIONS or shared[0] in retyped) and self._is_promising(shared):
                    pairs[word, other] = shared
        return pairs

    def _is_promising(self, clauses: list[Words]) -> bool:
        """Most pairs meet by chance: no clause of theirs was typed twice, and the shortest is unlike the usual one."""
        if self.times[clauses[0]] == 1 and 3 * wording.overlap(clauses[0], clauses[len(clauses) // 2]) < 1:
            return False
        return self._recur(index for words in clauses for index in self.saying[words])

    def _core(self, sample: list[Words], with_pair: list[Words]) -> Words | None:
        """Return the words that best stand for these clauses, if they make a request."""
        counts: dict[int, int] = {}
        for words in sample:
            times = self.times[words]
            for word in words:
                counts[word] = counts.get(word, 0) + times
        half = max(counts.values(), default=0) / 2
        if 2 * half < MIN_SESSIONS:
            return None
        usual = frozenset(word for word, count in counts.items() if count > half)
        best, best_fit = None, 0.0
        for core in dict.fromkeys([usual, *sample[:_TRIED_CORES]]):
            members = [words for words in sample if wording.says(words, core)]
            fit = sum(self.times[words] * wording.overlap(core, words) ** 3 for words in members)
            if fit > best_fit and wording.size(core) >= _MIN_SIZE and self._is_request(core, members, with_pair):
                best, best_fit = core, fit
        return best

    def _is_request(self, core: Words, members: list[Words], with_pair: list[Words]) -> bool:
        if self._recur(self._turns_of(words for words in members if wording.overlap(core, words) >= SAME_WORDS)):
            return True
        indexes = self._turns_of(members)
        if len(members) < _LOOSE_SHARE * len(with_pair) or not self._recur(indexes, self.beyond_chance):
            return False
        shares = [len(core) / len(self.turns[index].words) for index in indexes]
        return wording.size(core) >= 3 or 3 * sum(shares) >= len(shares)


def _merged(found: list[tuple[Words | Family, set[int]]], turns: Sequence[Turn]) -> list[Request]:
    """Join the cores that are one request, each to the commonest."""
    head = list(range(len(found)))

    def head_of(number: int) -> int:
        while head[number] != number:
            head[number] = head[head[number]]
            number = head[number]
        return number

    for first, second in _same_requests(found, turns):
        kept, joined = sorted((head_of(first), head_of(second)))
        if not isinstance(found[joined][0], Family):
            head[joined] = kept
    merged: dict[int, Request] = {}
    for number, (core, indexes) in enumerate(found):
        request = merged.setdefault(head_of(number), Request({}, []))
        request.cores.append(core)
        for index in sorted(indexes):
            if isinstance(request.turns.get(index, Family.REVIEW), Family):  # words say more than what it brought
                request.turns[index] = core
        # Each part of a checklist stands for one turn at least, since any of them may be the commonest next week.
        spare = [index for index in sorted(indexes) if request.turns[index] == request.cores[0]]
        if len(spare) > 2 and all(request.turns[index] != core for index in indexes):
            request.turns[spare[0]] = core
    for request in merged.values():  # it is called "after the agent had finished" only if most of it was
        brought = sum(turns[index].brought.family == Family.RED_CHECK for index in request.turns)
        if request.cores[0] == Family.RED_CHECK and 2 * brought < len(request.turns):
            request.cores.append(request.cores.pop(0))
    return list(merged.values())


def _same_requests(found: list[tuple[Words | Family, set[int]]], turns: Sequence[Turn]) -> Iterator[tuple[int, int]]:
    owner: dict[int, int] = {}  # the commonest core of each turn
    first_with: dict[object, int] = {}
    for number, (core, indexes) in enumerate(found):
        for other, shared in Counter(owner[index] for index in sorted(indexes) if index in owner).most_common(1):
            # They are typed together. What a turn brings back is seen less surely than its words, so less is asked.
            brought = isinstance(found[other][0], Family) and shared > 1
            if 2 * shared >= (min(2 * len(indexes) / 3, len(found[other][1])) if brought else len(indexes)):
                yield other, number
        for index in indexes:
            owner.setdefault(index, number)
        if isinstance(core, Family):
            first_with[core] = number
            continue
        saying = [turns[index] for index in indexes]
        for trait in _traits(core, saying):
            yield first_with.setdefault(trait, number), number
        verb = wording.without_links(core)
        if verb and verb != core:  # the same is asked about a pull request as about another page
            other = first_with.setdefault(verb, number)
            if not any(wording.is_link(frozenset({word})) for word in core):
                yield other, number
        if wording.NEGATION not in core and _typed_as_such(core, saying):
            for pair in combinations(sorted(core), 2):
                other = first_with.setdefault(pair, number)
                words = found[other][0]
                if not isinstance(words, Family) and wording.overlap(core, words) >= 0.5:
                    yield other, number


def _traits(core: Words, saying: list[Turn]) -> Iterator[object]:
    """Yield what makes cores one request, whatever their other words."""
    if wording.is_answer(core):
        return
    if wording.size(core) <= _MAX_ORDER_WORDS and 2 * sum(turn.shipped for turn in saying) > len(saying):
        yield "ships the work"
    for about, count in Counter(turn.brought.about for turn in saying).most_common(1):
        if about and 2 * count > len(saying) and wording.without_links(core) == core:
            yield about
    if len(core) <= 2:  # one verb or another, and the same kind of page
        yield from (word for word in core if wording.is_link(frozenset({word})))


def _typed_as_such(core: Words, saying: list[Turn], needed: float = MIN_SESSIONS) -> bool:
    sessions: set[str] = set()
    for turn in saying:
        near = (one.words for one in turn.clauses if not core.isdisjoint(one.words))
        if turn.session not in sessions and any(wording.overlap(core, words) >= SAME_WORDS for words in near):
            sessions.add(turn.session)
            if len(sessions) >= needed:
                return True
    return False

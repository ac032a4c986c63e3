"""Turn the requests that come back into occurrences, say how each is usually put, and count it again in other turns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import filterfalse

from lib import patterns, redact
from lib.shell import parse
from pixel_retro.friction.model import Finding, Occurrence, Said, Saying, as_next, plainest
from pixel_retro.friction.said import grouping, wording
from pixel_retro.friction.said.turns import BROUGHT_FINGERPRINTS, Turn, is_shipping
from pixel_retro.friction.said.wording import Words
from pixel_retro.friction.vocabulary import TURN_COST, Signal
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.vocabulary import Family

_USUAL_PART = 8  # a further part is named if one turn in so many has it
_MAX_PARTS = 30
_OPENING_CHARS = 12  # room for "ok, thanks,"
_THEN_CHARS = 100
_RIVAL_SHARE = 0.25


def occurrences(
    turns: Sequence[Turn], may_quote: Callable[[str], bool], wanted: Callable[[Turn], bool] = bool
) -> list[Occurrence]:
    """Return one occurrence for each wanted turn of each request. `may_quote` is asked about a repository."""
    found, all_sessions = [], len({turn.session for turn in turns})
    for request in grouping.requests(turns):
        members = [(turns[index], core) for index, core in sorted(request.turns.items()) if wanted(turns[index])]
        if len({turn.session for turn, _ in members}) >= grouping.MIN_SESSIONS:
            family, cause = _family(request, turns), _fingerprint(request.cores[0])
            parts = sorted(_worded_cores(request), key=wording.is_link)
            is_chosen = _is_chosen([turns[index] for index in request.turns], parts, all_sessions)
            for turn, core in members:
                clauses, fingerprint = _repeated_words(turn, parts), _fingerprint(core)
                is_chore = _is_chore(turn, family, core, clauses, parts, is_chosen)
                said = Said(turn.whole * may_quote(turn.repo), clauses, _closeness(fingerprint, clauses), is_chore)
                found.append(occurrence(turn, Signal.REPEATED, family, fingerprint, cause, said))
    return found


def occurrence(turn: Turn, signal: Signal, family: Family, fingerprint: str, cause: str, said: Said) -> Occurrence:
    check = redact.mask_command(turn.brought.check) if family == Family.RED_CHECK else ""
    return Occurrence(
        signal, family, fingerprint, cause, "", check, "", turn.time, turn.repo, turn.agent, turn.session, turn.ref,
        turn.turn, turn.branch, subject=check, turns=TURN_COST, said=said._replace(pasted_error=turn.brought.error),
        then=turn.then and as_next(turn.then, chars=_THEN_CHARS),
    )  # fmt: skip


def saying_of(request: Finding) -> Saying:
    items = request.occurrences
    checks = Counter(commands.label(parse(item.command)) for item in items if item.command)
    usual = tuple(name for name, count in checks.most_common(2) if count > max(1, len(items) / _USUAL_PART))
    worded = [(item, item.said.clauses) for item in items if item.said and item.said.clauses]
    only_pasted = not worded or (request.example.family == Family.REVIEW and 2 * len(worded) <= len(items))
    rivals = _rival_wordings(worded) if request.example.family not in BROUGHT_FINGERPRINTS else ()
    parts = rivals or (() if only_pasted else _usual_parts(worded))
    is_loose = 2 * sum(item.said.closeness < grouping.SAME_WORDS for item in items if item.said) > len(items)
    return Saying(parts, wording.is_answer(wording.words_in(request.example.cause)), bool(rivals), is_loose, usual)


def _rival_wordings(worded: list[tuple[Occurrence, tuple[str, ...]]]) -> tuple[str, ...]:
    """Return two wordings that both recur, if they differ only in the order of their words or in a number."""
    alike: dict[Words, dict[tuple[int, ...], dict[str, str]]] = {}  # for each, its text by session
    for item, clauses in worded:
        text = "; ".join(clauses)
        alike.setdefault(wording.words_of(text), {}).setdefault(wording.sequence(text), {})[item.session] = text
    least = max(2, _RIVAL_SHARE * len({item.session for item, _ in worded}))
    for ways in alike.values():
        usual = [texts for texts in sorted(ways.values(), key=len, reverse=True) if len(texts) >= least]
        if len(usual) > 1:
            return tuple(redact.one_line(min(texts.values())) for texts in usual[:2])
    return ()


def _usual_parts(worded: list[tuple[Occurrence, tuple[str, ...]]]) -> tuple[str, ...]:
    """Return the usual wording of each part of a request, in the order typed. Most requests have one part."""
    places: dict[str, list[int]] = {}
    for _, clauses in worded:
        for place, part in enumerate(clauses):
            places.setdefault(part, []).append(place)
    if any(len(at) > 2 and not wording.is_link(wording.words_of(part)) for part, at in places.items()):
        worded = [pair for pair in worded if not wording.is_link(wording.words_of(" ".join(pair[1])))] or worded
    main = dict([pair for pair in worded if pair[0].fingerprint == pair[0].cause] or worded)
    core = wording.words_in(next(iter(main)).fingerprint)
    chosen = [max(main[plainest(main)], key=lambda part: len(core & wording.words_of(part)))]
    for part in sorted(places, key=lambda part: -len(places[part])):
        if len(places[part]) < max(2, len(worded) / _USUAL_PART):
            break
        words, others = wording.words_of(part), map(wording.words_of, chosen)
        if words and all(2 * len(words & other) < min(len(words), len(other)) for other in others):
            chosen.append(part)
    return tuple(map(redact.one_line, sorted(chosen, key=lambda part: sum(places[part]) / len(places[part]))))


def is_firm(finding: Finding, all_sessions: int) -> bool:
    """Whether a request is too close or too frequent to be chance."""
    if finding.example.family in BROUGHT_FINGERPRINTS:
        return True
    core, by_chance = wording.words_in(finding.example.cause), grouping.by_chance(all_sessions)
    if len(core - {wording.NEGATION}) == 1 and len(finding.sessions) < by_chance:
        return False
    nearness = [item.said.closeness for item in finding.occurrences if item.said]
    close = len({item.session for item, near in zip(finding.occurrences, nearness) if near >= grouping.SAME_WORDS})
    if close >= grouping.MIN_SESSIONS and (close >= 1.5 * by_chance or grouping.is_specific(core)):
        return True
    usual, sessions = sum(nearness) / len(nearness), len(finding.sessions)
    if usual >= grouping.SAME_WORDS:
        return sessions >= 1.5 * by_chance
    return usual >= 0.5 and sessions > max(grouping.MIN_SESSIONS, 2 * by_chance)


@lru_cache(maxsize=1 << 14)
def _closeness(fingerprint: str, said: tuple[str, ...]) -> float:
    core = wording.words_in(fingerprint)
    if not core or wording.is_answer(core) or wording.is_link(core):
        return float(bool(core))
    parts = (clause for line in said for clause in wording.clauses(line))
    return max((wording.overlap(core, clause.words) for clause in parts), default=0.0)


@lru_cache(maxsize=1024)
def _fingerprint(core: Words | Family) -> str:
    return BROUGHT_FINGERPRINTS[core] if isinstance(core, Family) else wording.fingerprint(core)


def _worded_cores(request: grouping.Request) -> list[Words]:
    return [core for core in request.cores[:_MAX_PARTS] if not isinstance(core, Family)]


def _repeated_words(turn: Turn, cores: list[Words]) -> tuple[str, ...]:
    """Return each part of the request that the turn has, in the order typed."""
    chosen: list[wording.Clause] = []
    for core in filterfalse(turn.words.isdisjoint, cores):
        near = (one for one in turn.clauses if not core.isdisjoint(one.words))
        alike = {wording.overlap(core, one.words): one for one in near if wording.says(one.words, core)}
        best = alike[max(alike)] if alike else None
        if best and not any(best.text in other.text or other.text in best.text for other in chosen):
            chosen.append(best)
    return tuple(clause.text for clause in turn.clauses if clause in chosen)


def _is_chosen(saying: list[Turn], parts: list[Words], all_sessions: int) -> bool:
    """Whether words only choose how some tasks begin, as "then discuss it with me" does.

    Most sessions do without them, they are never needed by themselves, and the agent mostly just looks and answers.
    """
    is_rare = 2 * len({turn.session for turn in saying}) < all_sessions
    worked = sum(turn.edited or bool(turn.then) for turn in saying)
    return is_rare and 2 * worked < len(saying) and all(_rides_along(turn, parts) for turn in saying)


def _is_chore(
    turn: Turn, family: Family, core: Words | Family, clauses: tuple[str, ...], parts: list[Words], is_chosen: bool
) -> bool:
    """Whether no change would have spared a turn. One would for a reminder, a standing order or a long brief."""
    if isinstance(core, Family) or family in BROUGHT_FINGERPRINTS or turn.brought.family or wording.is_answer(core):
        return False
    if not wording.is_short("".join(clauses)):
        return False
    in_a_flag = clauses and wording.NEGATION not in wording.words_of(re.sub(r"(?<![\w-])--\S+", "", " ".join(clauses)))
    if wording.NEGATION in core and not in_a_flag:  # `--no-verify` forbids nothing
        return False
    if clauses and clauses[0].startswith("/"):  # a command that lacks a default
        return False
    if (
        is_chosen
        or (family == Family.REQUEST and wording.is_short(turn.text))
        or wording.without_links(core) != core
        or is_shipping(core)
    ):
        return True
    if clauses and not wording.ends_sentence(clauses[-1], turn.text):  # it only names the subject of what follows
        return True
    return not (_rides_along(turn, parts) or (turn.sent_back and not turn.shipped))


def _family(request: grouping.Request, turns: Sequence[Turn]) -> Family:
    """A preference is what the agent could do unasked; a request starts a job of its own."""
    first = request.cores[0]
    if isinstance(first, Family):
        return first
    if wording.NEGATION in first or wording.is_answer(first):
        return Family.PREFERENCE
    cores = _worded_cores(request)
    not_ordered = (turns[index] for index in request.turns if first.isdisjoint(turns[index].obeyed))
    added = sum(turn.sent_back or _rides_along(turn, cores) for turn in not_ordered)
    linked = wording.without_links(first) != first
    return Family.PREFERENCE if 2 * added >= len(request.turns) and not linked else Family.REQUEST


def _rides_along(turn: Turn, cores: list[Words]) -> bool:
    """The words come after something else, as an afterthought to it."""
    said = next((one for one in turn.clauses if any(wording.says(one.words, core) for core in cores)), None)
    return said is not None and turn.text.find(said.text) > _OPENING_CHARS


def saying(turns: Sequence[Turn], fingerprints: Sequence[str], pattern: str = "") -> list[Turn]:
    """Return the turns that say a finding again. `pattern` must have been checked."""
    cores = [wording.words_in(name) for name in fingerprints if name.startswith(wording.PREFIX)]
    brought = [family for family, name in BROUGHT_FINGERPRINTS.items() if name in fingerprints]

    def says_it(turn: Turn) -> bool:
        if turn.brought.family in brought or (pattern and patterns.compiled(pattern).search(turn.whole)):
            return True
        return any(wording.says(clause.words, core) for core in cores for clause in turn.clauses)

    return [turn for turn in turns if not turn.left_out and says_it(turn)]


def said_before(session_turns: Sequence[Turn], earlier_turns: Sequence[Turn]) -> dict[str, list[Turn]]:
    """For each of a session's turns, by ref, the earlier turns that made the same request."""
    turns = [*earlier_turns, *session_turns]
    found: dict[str, dict[int, Turn]] = {}
    for request in grouping.requests(turns):
        earlier = {index: turns[index] for index in request.turns if index < len(earlier_turns)}
        for index in request.turns:
            if earlier and index >= len(earlier_turns):
                found.setdefault(turns[index].ref, {}).update(earlier)
    # A second time is not yet a finding, so the words must be the very same.
    same: dict[wording.Words, dict[int, Turn]] = {
        turn.words: {} for turn in session_turns if wording.size(turn.words) > 2
    }
    for index, turn in enumerate(earlier_turns):
        same.get(turn.words, {})[index] = turn
    for turn in session_turns:
        if same.get(turn.words):
            found.setdefault(turn.ref, {}).update(same[turn.words])
    return {ref: [earlier[index] for index in sorted(earlier)] for ref, earlier in found.items()}

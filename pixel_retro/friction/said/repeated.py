"""Turn the requests that come back into occurrences, and recognise them again in other turns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import filterfalse

from pixel_retro.friction.model import Finding, Next, Occurrence
from pixel_retro.friction.said import brought_back, grouping, wording
from pixel_retro.friction.said.turns import Turn
from pixel_retro.friction.said.wording import Words
from pixel_retro.friction.vocabulary import Signal
from pixel_retro.transcripts.vocabulary import Family

COST = 3  # turns of the agent, as for a correction
_MAX_PARTS = 30
_OPENING_CHARS = 12  # room for "ok, thanks,"
_THEN_CHARS = 100
_ROUTINE_SESSIONS, _ROUTINE_SHARE = 5, 0.2


def occurrences(
    turns: Sequence[Turn], may_quote: Callable[[str], bool], wanted: Callable[[Turn], bool] = bool
) -> list[Occurrence]:
    """Return one occurrence for each wanted turn of each request. `may_quote` is asked about a repository."""
    found = []
    for request in grouping.requests(turns):
        members = [(turns[index], core) for index, core in sorted(request.turns.items()) if wanted(turns[index])]
        if len({turn.session for turn, _ in members}) >= grouping.MIN_SESSIONS:
            family, cause = _family(request, turns), _fingerprint(request.cores[0])
            parts = sorted(_worded_cores(request), key=wording.is_link)
            for turn, core in members:
                clause = _repeated_words(turn, parts)
                found.append(occurrence(turn, Signal.REPEATED, family, _fingerprint(core), cause, clause, may_quote))
    return found


def occurrence(
    turn: Turn,
    signal: Signal,
    family: Family,
    fingerprint: str,
    cause: str,
    clause: str,
    may_quote: Callable[[str], bool],
) -> Occurrence:
    """Where a turn may not be quoted, its text goes no further than here."""
    repeated_words = "" if signal == Signal.THEME else clause.replace("\n", "; ")  # a theme's title is not the person's
    said = turn.whole if may_quote(turn.repo) else repeated_words or turn.brought.error
    check = turn.brought.check if family == Family.RED_CHECK else ""
    return Occurrence(
        signal, family, fingerprint, cause, "", check, said, turn.time, turn.repo,
        turn.agent, turn.session, turn.ref, turn.turn, turn.branch, subject=check, turns=COST, clause=clause,
        lost_seconds=turn.idle, tokens=turn.tokens, cached_tokens=turn.cached_tokens,
        next_call=Next(turn.then, chars=_THEN_CHARS) if turn.then else None,
    )  # fmt: skip


def recogniser(fingerprints: Iterable[str]) -> Callable[[Turn], str]:
    """Return a function that gives the one of these fingerprints for which a turn counts, or ""."""
    named = list(fingerprints)
    cores = [(name, wording.words_in(name)) for name in named if name.startswith(wording.PREFIX)]

    def recognise(turn: Turn) -> str:
        for name, core in cores:
            if any(wording.says(clause.words, core) for clause in turn.clauses):
                return name
        brought = brought_back.FINGERPRINTS[turn.brought.family] if turn.brought.family else ""
        return brought if brought in named else ""

    return recognise


def is_firm(finding: Finding, all_sessions: int) -> bool:
    """Whether a request is too close or too frequent to be chance."""
    if finding.example.family in brought_back.FINGERPRINTS:
        return True
    core, by_chance = wording.words_in(finding.example.cause), grouping.by_chance(all_sessions)
    if len(core) == 1 and not wording.is_link(core):  # "commit" costs no more to type than a command would
        return len(finding.sessions) >= max(_ROUTINE_SESSIONS, _ROUTINE_SHARE * all_sessions)
    nearness = [closeness(item) for item in finding.occurrences]
    close = len({item.session for item, near in zip(finding.occurrences, nearness) if near >= grouping.SAME_WORDS})
    if close >= grouping.MIN_SESSIONS and (close >= 1.5 * by_chance or grouping.is_specific(core)):
        return True
    usual, sessions = sum(nearness) / len(nearness), len(finding.sessions)
    if usual >= grouping.SAME_WORDS:
        return sessions >= 1.5 * by_chance
    return usual >= 0.5 and sessions > max(grouping.MIN_SESSIONS, 2 * by_chance)


def closeness(item: Occurrence) -> float:
    """How near an occurrence's words come to the request itself, from 0 to 1."""
    return _closeness(item.fingerprint, item.clause)


@lru_cache(maxsize=1 << 14)
def _closeness(fingerprint: str, said: str) -> float:
    core = wording.words_in(fingerprint)
    if not core or wording.is_answer(core) or wording.is_link(core):
        return float(bool(core))
    parts = (clause for line in said.split("\n") for clause in wording.clauses(line))
    return max((wording.overlap(core, clause.words) for clause in parts), default=0.0)


@lru_cache(maxsize=1024)
def _fingerprint(core: Words | Family) -> str:
    return brought_back.FINGERPRINTS[core] if isinstance(core, Family) else wording.fingerprint(core)


def _worded_cores(request: grouping.Request) -> list[Words]:
    return [core for core in request.cores[:_MAX_PARTS] if not isinstance(core, Family)]


def _repeated_words(turn: Turn, cores: list[Words]) -> str:
    """Return a line for each part of the request that the turn has, in the order typed."""
    chosen: list[wording.Clause] = []
    for core in filterfalse(turn.words.isdisjoint, cores):
        near = (one for one in turn.clauses if not core.isdisjoint(one.words))
        alike = {wording.overlap(core, one.words): one for one in near if wording.says(one.words, core)}
        best = alike[max(alike)] if alike else None
        if best and not any(best.text in other.text or other.text in best.text for other in chosen):
            chosen.append(best)
    return "\n".join(clause.text for clause in turn.clauses if clause in chosen)


def _family(request: grouping.Request, turns: Sequence[Turn]) -> Family:
    """A preference is what the agent could do unasked; a request starts a job of its own."""
    first = request.cores[0]
    if isinstance(first, Family):
        return first
    if wording.NEGATION in first or wording.is_answer(first):
        return Family.PREFERENCE
    cores = _worded_cores(request)
    not_ordered = (turns[index] for index in request.turns if first.isdisjoint(turns[index].obeyed))
    added = sum(turn.reworked or _rides_along(turn, cores) for turn in not_ordered)
    linked = wording.without_links(first) != first
    return Family.PREFERENCE if 2 * added >= len(request.turns) and not linked else Family.REQUEST


def _rides_along(turn: Turn, cores: list[Words]) -> bool:
    """The words come after something else, as an afterthought to it."""
    said = next((one for one in turn.clauses if any(wording.says(one.words, core) for core in cores)), None)
    return said is not None and turn.text.find(said.text) > _OPENING_CHARS

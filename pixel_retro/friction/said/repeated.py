"""Turn the requests that come back into occurrences, and recognise them again in other turns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from pixel_retro.friction.model import Finding, Occurrence
from pixel_retro.friction.said import brought_back, grouping, wording
from pixel_retro.friction.said.turns import Turn
from pixel_retro.friction.said.wording import Words
from pixel_retro.friction.vocabulary import Signal
from pixel_retro.transcripts.vocabulary import Family

COST = 3  # turns of the agent, as for a correction


def occurrences(
    turns: Sequence[Turn], may_quote: Callable[[str], bool], wanted: Callable[[Turn], bool] = bool
) -> list[Occurrence]:
    """Return one occurrence for each wanted turn of each request. `may_quote` is asked about a repository."""
    found = []
    for request in grouping.requests(turns):
        members = [(turns[index], core) for index, core in sorted(request.turns.items()) if wanted(turns[index])]
        if len({turn.session for turn, _ in members}) >= grouping.MIN_SESSIONS:
            family, cause = _family(request, turns), _fingerprint(request.cores[0])
            for turn, core in members:
                clause = "" if isinstance(core, Family) else _clause(turn, core)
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
    said = turn.whole if may_quote(turn.repo) else clause
    check = turn.check if family == Family.RED_CHECK else ""
    return Occurrence(
        signal, family, fingerprint, cause, "", check, said, turn.time, turn.repo,
        turn.agent, turn.session, turn.ref, turn.turn, turn.branch, subject=check, turns=COST, clause=clause,
    )  # fmt: skip


def recogniser(fingerprints: Iterable[str]) -> Callable[[Turn], str]:
    """Return a function that gives the one of these fingerprints for which a turn counts, or ""."""
    named = list(fingerprints)
    cores = [(name, wording.words_in(name)) for name in named if name.startswith(wording.PREFIX)]

    def recognise(turn: Turn) -> str:
        for name, core in cores:
            if any(grouping.has_core(clause, core) for clause in turn.clauses):
                return name
        brought = brought_back.FINGERPRINTS[turn.brought] if turn.brought else ""
        return brought if brought in named else ""

    return recognise


def is_firm(finding: Finding) -> bool:
    """Whether a request came back often enough, or in words close enough, to lead a report unread."""
    if finding.example.family in brought_back.FINGERPRINTS:
        return True
    close = {item.session for item in finding.occurrences if closeness(item) >= grouping.SAME_WORDS}
    if len(close) >= grouping.MIN_SESSIONS:
        return True
    return len(finding.sessions) > grouping.MIN_SESSIONS


def closeness(item: Occurrence) -> float:
    """How much of an occurrence's clause is the request itself."""
    core = wording.words_in(item.fingerprint)
    return wording.overlap(core, wording.words_of(item.clause)) if core else 0.0


def _fingerprint(core: Words | Family) -> str:
    return brought_back.FINGERPRINTS[core] if isinstance(core, Family) else wording.fingerprint(core)


def _clause(turn: Turn, core: Words) -> str:
    alike = (clause for clause in turn.clauses if grouping.has_core(clause, core))
    return max(alike, key=lambda clause: wording.overlap(core, clause.words)).text


def _family(request: grouping.Request, turns: Sequence[Turn]) -> Family:
    """A request is the point of its turns; a preference forbids something, or rides along with other requests."""
    first = request.cores[0]
    if isinstance(first, Family):
        return first
    asked = frozenset[int]().union(*(core for core in request.cores if not isinstance(core, Family)))
    riding = sum(2 * len(words & asked) < len(words) for words in (turns[index].words for index in request.turns))
    return Family.PREFERENCE if wording.NEGATION in first or 2 * riding > len(request.turns) else Family.REQUEST

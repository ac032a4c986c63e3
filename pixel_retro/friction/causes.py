"""Across sessions: confirm what each one only suspected, and give the faults that have one remedy one cause."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from pixel_retro.friction.model import Occurrence, Suspect, replace
from pixel_retro.friction.traits import RED
from pixel_retro.friction.vocabulary import Reason, Remedy, Signal
from pixel_retro.transcripts.vocabulary import Family

SEVERAL = 3  # sessions
_MAY_BE_DOUBTFUL = frozenset(Family) - RED
_OF_THE_MACHINE = (Family.GIT_BASH_PATH, Family.MANGLED_SCRIPT)  # the others are faults of one repository


def settled(items: Sequence[Occurrence], enough: int = SEVERAL) -> list[Occurrence]:
    """Return the occurrences with their final causes. A path must be missed in `enough` sessions to be one."""
    return _joined_by_runner(_with_confirmed_suspects(_with_confirmed_doubts(items), enough))


def _with_confirmed_doubts(items: Sequence[Occurrence]) -> list[Occurrence]:
    """A line that only looked like an error is one if another call plainly failed with it."""
    sure = {item.fingerprint: item for item in items if not item.dropped and item.family in _MAY_BE_DOUBTFUL}
    kept = []
    for item in items:
        if item.dropped != Reason.UNCONFIRMED:
            kept.append(item)
        elif twin := sure.get(item.fingerprint):
            suspect = twin.suspect if twin.suspect and not twin.suspect.subject else None  # a subject is the twin's own
            kept.append(replace(item, dropped=Reason.NONE, family=twin.family, cause=twin.cause, suspect=suspect))
    return kept


def _with_confirmed_suspects(items: list[Occurrence], enough: int) -> list[Occurrence]:
    suspected = [(index, item, item.suspect) for index, item in enumerate(items) if item.suspect]
    missed = Counter(place for place, _ in {((item.repo, one.subject), item.session) for _, item, one in suspected})
    alike: dict[tuple[str, Family, str, str], list[tuple[int, Suspect]]] = {}
    for index, item, suspect in suspected:
        family, subject, fingerprint = suspect
        if family == Family.SAME_PATH:  # the files of a missing folder count with it
            above = (subject[:end] for end, letter in enumerate(subject) if end and letter == "/")
            subject = next((folder for folder in above if missed[item.repo, folder] > 1), subject)
        cause = fingerprint if family == Family.ALWAYS_RED else f"{family}:{subject}"
        repo = "" if family in _OF_THE_MACHINE else item.repo
        alike.setdefault((repo, family, subject, cause), []).append((index, suspect))
    for (_, family, subject, cause), members in alike.items():
        if len({items[index].session for index, _ in members}) >= (enough if family == Family.SAME_PATH else SEVERAL):
            for index, suspect in members:
                item = replace(items[index], signal=Signal.FAILURE, family=family, subject=subject, cause=cause)
                items[index] = replace(item, fingerprint=suspect.fingerprint, dropped=Reason.NONE)
    return items


def _joined_by_runner(items: list[Occurrence]) -> list[Occurrence]:
    """Programs or modules that one runner provides (`uv run`, `mise exec --`) are missing for one reason."""
    lacking = [item for item in items if item.family in (Family.MISSING_PROGRAM, Family.MISSING_MODULE)]
    votes = Counter((item.cause, item.family, *item.recovery[:2]) for item in lacking if item.recovery)
    usual: dict[str, str] = {}
    for (cause, family, kind, detail), _ in votes.most_common():
        usual.setdefault(cause, f"{family}:through {detail}" if kind == Remedy.RUNNER else "")
    shared = Counter(usual.values())
    joined = {cause: runner for cause, runner in usual.items() if runner and shared[runner] > 1}
    return [replace(item, cause=joined[item.cause]) if item.cause in joined else item for item in items]

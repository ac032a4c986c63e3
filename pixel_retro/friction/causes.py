"""Group occurrences by cause: confirm what each session only suspected, and join the faults that have one remedy."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from hashlib import blake2b

from pixel_retro.friction.model import Finding, Occurrence, Suspect
from pixel_retro.friction.vocabulary import RED, Reason, Remedy, Signal
from pixel_retro.transcripts.vocabulary import Family

SEVERAL = 3  # sessions
_MAY_BE_DOUBTFUL = frozenset(Family) - RED
_OF_THE_MACHINE = (Family.GIT_BASH_PATH, Family.MANGLED_SCRIPT)  # the others are faults of one repository


def grouped(occurrences: Iterable[Occurrence], enough: int = SEVERAL) -> list[Finding]:
    """Return a bare finding for each cause. A path must be missed in `enough` sessions to be one."""
    items = sorted(occurrences, key=lambda item: (item.time, item.ref, item.invocation_id, item.fingerprint))
    settled = _joined_by_runner(_with_confirmed_suspects(_with_confirmed_doubts(items), enough))
    return [
        Finding(id_of(cause, dropped), _without_long_waits(alike), reason=dropped)
        for (dropped, cause), alike in _by_cause(settled).items()
    ]


def id_of(cause: str, dropped: Reason = Reason.NONE) -> str:
    return blake2b(f"{dropped}\0{cause}".encode(errors="replace"), digest_size=4).hexdigest()


def _with_confirmed_doubts(items: Sequence[Occurrence]) -> list[Occurrence]:
    """A line that only looked like an error is one if another call plainly failed with it."""
    sure = {item.fingerprint: item for item in items if not item.dropped and item.family in _MAY_BE_DOUBTFUL}
    kept = []
    for item in items:
        if item.dropped != Reason.UNCONFIRMED:
            kept.append(item)
        elif twin := sure.get(item.fingerprint):
            suspect = twin.suspect if twin.suspect and not twin.suspect.subject else None  # a subject is the twin's own
            kept.append(item._replace(dropped=Reason.NONE, family=twin.family, cause=twin.cause, suspect=suspect))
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
                item = items[index]._replace(signal=Signal.FAILURE, family=family, subject=subject, cause=cause)
                # Running it in another way, to see whether it was red before, mends nothing.
                only_looked = family == Family.ALWAYS_RED and item.recovery and item.recovery.kind == Remedy.CHANGED
                way = None if only_looked else item.recovery
                items[index] = item._replace(fingerprint=suspect.fingerprint, dropped=Reason.NONE, recovery=way)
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
    return [item._replace(cause=joined[item.cause]) if item.cause in joined else item for item in items]


def _by_cause(items: list[Occurrence]) -> dict[tuple[Reason, str], list[Occurrence]]:
    # A fingerprint belongs to one finding, since ledgers and experiments name findings by fingerprint.
    votes = Counter((item.fingerprint, item.cause) for item in items if _votes(item))
    cause_of: dict[str, str] = {}
    for fingerprint, cause in sorted(votes, key=lambda vote: (-votes[vote], vote)):
        cause_of.setdefault(fingerprint, cause)
    groups: dict[tuple[Reason, str], list[Occurrence]] = {}
    for item in items:
        # What is dropped is listed by command, since its causes do not matter.
        cause = item.fingerprint.partition("|")[0] if item.dropped else cause_of.get(item.fingerprint, item.cause)
        groups.setdefault((item.dropped, cause), []).append(item)
    return groups


def _votes(item: Occurrence) -> bool:
    return not item.dropped and item.family != Family.CORRECTION  # the same correction may be made in two repositories


def _without_long_waits(items: list[Occurrence]) -> tuple[Occurrence, ...]:
    """One long wait for approval must not pass for a slow tool."""
    doubtful = sorted(item.seconds for item in items if item.tentative)
    median = doubtful[(len(doubtful) - 1) // 2] if doubtful else 0.0
    return tuple(item._replace(seconds=median) if item.tentative and item.seconds > median else item for item in items)

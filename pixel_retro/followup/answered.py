"""What the ledger means for today's findings, and the rows that record an answer to one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lib import Refused, Word
from lib.window import DAY
from pixel_retro.followup import ledger
from pixel_retro.followup.ledger import Row, Verdict
from pixel_retro.friction.model import Finding
from pixel_retro.friction.said import wording
from pixel_retro.friction.vocabulary import Signal
from pixel_retro.transcripts.scope import Scope

Answers = dict[str, tuple[int, Row]]  # as ledger.latest gives them
_SPOKEN_PREFIXES = (wording.PREFIX, wording.THEME_PREFIX)


class Standing(Word):
    """What an answer means for its finding today."""

    SHOWN = "shown"
    HIDDEN = "hidden"
    FIXED = "fixed"  # hidden too: a fix for it is in place
    DECLINED = "declined"  # listed, but it does not lead
    CAME_BACK = "regression"


class Answer(NamedTuple):
    row: Row
    standing: Standing


def answers_in(scope: Scope, warnings: list[str]) -> Answers:
    try:
        return ledger.latest(ledger.read(ledger.path_in(scope.state), warnings))
    except Refused as why:
        warnings.append(f"{why}; your earlier answers are not taken into account")
        return {}


def answer_to(finding: Finding, answers: Answers) -> Row | None:
    """Return the newest row about a finding. What a person says is recognised in slightly different words too."""
    keys = {*map(ledger.clean, finding.fingerprints)}
    if finding.example.signal in (Signal.REPEATED, Signal.THEME):
        ours = [*keys, finding.example.cause]
        spoken = (key for key in answers if key.startswith(_SPOKEN_PREFIXES))
        keys.update(key for key in spoken if any(wording.same_request(key, one) for one in ours))
    rows = [answers[key] for key in keys if key in answers]
    return max(rows)[1] if rows else None


def answers_to(findings: Sequence[Finding], scope: Scope, warnings: list[str]) -> dict[str, Answer]:
    """Return the ledger's answers, by the id of the finding that each concerns."""
    answers = answers_in(scope, warnings)
    rows = ((finding, answer_to(finding, answers)) for finding in findings if answers and not finding.reason)
    return {finding.id: Answer(row, _standing(finding, row, scope)) for finding, row in rows if row}


def _standing(finding: Finding, row: Row, scope: Scope) -> Standing:
    week_is_over = scope.now - row.date >= ledger.QUIET_DAYS * DAY
    if row.verdict == Verdict.WONTFIX and week_is_over and not _has_doubled(finding, row, scope):
        return Standing.DECLINED
    return Standing(ledger.standing(row, len(finding.occurrences), finding.last_seen, scope.now))


def _has_doubled(finding: Finding, row: Row, scope: Scope) -> bool:
    """Compare the occurrences a day since the answer with those of the report that was answered."""
    since, until = scope.window.since or 0.0, scope.window.until or scope.now
    answered = max(row.date, row.last_seen + 0.001) if row.last_seen else row.date + DAY
    earlier = [item.time for item in finding.occurrences if item.time < answered]
    count = row.count_seen or len(earlier)
    period: float
    if row.days:
        period = row.days * DAY
    elif 0 < count <= len(earlier):
        period = max(answered - earlier[-count], ledger.QUIET_DAYS * DAY)
    else:  # people mostly use the same window each time
        period = until - since if since else ledger.QUIET_DAYS * DAY
    later = len(finding.occurrences) - len(earlier)
    return bool(count) and later > 1 and later * period >= 2 * count * (until - max(since, answered))


def named(name: str, findings: Sequence[Finding]) -> Finding | None:
    """Return the finding that has this fingerprint, or whose id starts so."""
    name = name.strip()
    fitting = [one for one in findings if name and one.id.startswith(name.lower())]
    fitting = [one for one in fitting if not one.reason] or fitting
    if len(fitting) > 1:
        raise Refused(f"{name!r} starts several ids ({', '.join(one.id for one in fitting[:5])}); type more of it")
    by_fingerprint = (
        one for one in findings if name in one.fingerprints or name in map(ledger.clean, one.fingerprints)
    )
    return next(iter(fitting or by_fingerprint), None)


def rows_for(finding: Finding, verdict: Verdict, now: float, days: int) -> list[Row]:
    """Record an answer. A theme's also holds for the repeated requests that it covers, which outlive its title."""
    last = finding.occurrences[-1]
    ref = next((item.ref for item in finding.occurrences if item.ref), f"action:{last.invocation_id or 'unknown'}")
    row = Row(now // DAY * DAY, "", verdict, ledger.clean(ref), len(finding.occurrences), finding.last_seen)
    if verdict == Verdict.WONTFIX:
        row = row._replace(days=days)
    if not finding.theme:
        return [row._replace(fingerprint=ledger.clean(finding.fingerprints[0]))]
    own = row._replace(fingerprint=last.cause, title=finding.theme.title)
    covered = [key for key in finding.fingerprints if key != last.cause]
    return [own, *(row._replace(fingerprint=key) for key in covered)]


def theme_titles(scope: Scope, warnings: list[str]) -> list[str]:
    """Return the titles of the themes answered so far, newest first: the same title finds its answer again."""
    return [row.title for _, row in sorted(answers_in(scope, warnings).values(), reverse=True) if row.title]

"""A finding, joined once with what the user has said and done about it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pixel_retro.followup.answered import Answer, Standing
from pixel_retro.followup.ledger import Verdict
from pixel_retro.friction.model import Finding
from pixel_retro.friction.vocabulary import Reason

_RECURRING_SESSIONS = 2


class Trial(NamedTuple):
    """An experiment under way."""

    slug: str
    title: str
    start: float


class Mended(NamedTuple):
    """A fix that was applied."""

    id: str
    title: str
    time: float
    in_place: bool
    places: frozenset[str]  # the repositories that it reaches


class Item(NamedTuple):
    finding: Finding
    answer: Answer | None = None
    trial: Trial | None = None
    fix: Mended | None = None
    whole: Finding | None = None  # where `finding` is one session's share: the cause over earlier sessions too

    @property
    def standing(self) -> Standing:
        """A fix in place answers its finding, unless the user has declined that too. A fault that is found is there."""
        declined = self.answer and self.answer.row.verdict == Verdict.WONTFIX
        if not self.fix or not self.fix.in_place or declined or self.finding.fault:
            return self.answer.standing if self.answer else Standing.SHOWN
        reached = [one for one in self.finding.occurrences if one.repo in self.fix.places]
        begun_before = {one.session for one in reached if one.time < self.fix.time}
        if len({one.session for one in reached} - begun_before) >= _RECURRING_SESSIONS:
            return Standing.CAME_BACK
        elsewhere = {one.session for one in self.finding.occurrences if one.repo not in self.fix.places}
        return Standing.SHOWN if len(elsewhere) >= _RECURRING_SESSIONS or not reached else Standing.FIXED

    @property
    def reason(self) -> Reason:
        """Why it is not reported as friction."""
        return Reason.LEDGER if self.standing in (Standing.HIDDEN, Standing.FIXED) else self.finding.reason


def joined(
    findings: Iterable[Finding], answers: Mapping[str, Answer], trials: Mapping[str, Trial], fixes: Mapping[str, Mended]
) -> list[Item]:
    return [Item(one, answers.get(one.id), trials.get(one.id), fixes.get(one.id)) for one in findings]


def leading(items: list[Item], top: int) -> list[Item]:
    """Return the items that open a report."""
    # Once the real findings are answered, what happened a single time must not take their place.
    answered = any(item.reason == Reason.LEDGER for item in items)

    def leads(item: Item) -> bool:
        if item.standing != Standing.SHOWN:  # the person took it for a real problem once, so its return is news
            return item.standing == Standing.CAME_BACK
        finding = item.finding
        return finding.leads and not (
            answered and len(finding.occurrences) == 1 and not (finding.fault or finding.theme)
        )

    return [item for item in items if not item.reason and leads(item)][:top]

"""A finding, joined once with what the user has said and done about it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pixel_retro.followup.answered import Answer, Standing
from pixel_retro.friction.model import Finding
from pixel_retro.friction.vocabulary import Reason


class Trial(NamedTuple):
    """An experiment under way."""

    slug: str
    title: str
    start: float


class Item(NamedTuple):
    finding: Finding
    answer: Answer | None = None
    trial: Trial | None = None
    whole: Finding | None = None  # where `finding` is one session's share: the cause over earlier sessions too

    @property
    def standing(self) -> Standing:
        return self.answer.standing if self.answer else Standing.SHOWN

    @property
    def reason(self) -> Reason:
        """Why it is not reported as friction."""
        return Reason.LEDGER if self.standing == Standing.HIDDEN else self.finding.reason


def joined(findings: Iterable[Finding], answers: Mapping[str, Answer], trials: Mapping[str, Trial]) -> list[Item]:
    return [Item(finding, answers.get(finding.id), trials.get(finding.id)) for finding in findings]


def leading(items: list[Item], top: int) -> list[Item]:
    """Return the items that open a report."""
    # Once the ledger hides the real findings, what happened a single time must not take their place.
    answered = any(item.standing == Standing.HIDDEN for item in items)

    def leads(item: Item) -> bool:
        if item.standing != Standing.SHOWN:  # the person took it for a real problem once, so one return is news
            return item.standing == Standing.CAME_BACK
        return not item.finding.set_aside and (not answered or len(item.finding.occurrences) > 1)

    return [item for item in items if not item.reason and leads(item)][:top]

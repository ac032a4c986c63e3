"""What became of earlier fixes: whether each is still there, and plain counts of its problem before and since."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from lib import Word, patterns
from lib.window import DAY, Window
from pixel_retro.fixes import applied
from pixel_retro.fixes.applied import Applied
from pixel_retro.followup.experiments import files, observe
from pixel_retro.followup.experiments.model import BASELINE_DAYS, Experiment, Watch
from pixel_retro.followup.experiments.observe import Observation
from pixel_retro.followup.experiments.stats import CHECKPOINT_DAYS
from pixel_retro.followup.items import Mended, Trial
from pixel_retro.friction.model import Finding, Occurrence
from pixel_retro.friction.said.turns import Turn
from pixel_retro.setup.checks import counting
from pixel_retro.setup.checks.files import Check
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.scope import Scope

FOLLOWED_DAYS = CHECKPOINT_DAYS[-1]
WEEK = 7 * DAY
_OF_THE_SETUP = ("setup ", "approvals|")  # how the fingerprints of its faults and of waits begin


class Uncounted(Word):
    """Why a fix's problem has no counts."""

    NO_PATTERN = "no_pattern"  # a theme or a few refs, which only a pattern finds again
    NO_CHECK = "no_check"  # a rule whose check was not kept
    NOT_SEEN = "not_seen"  # no transcript shows it on either side, so "never since" would be no news
    NO_PROBLEM = "no_problem"  # it mends the setup itself


class Hit(NamedTuple):
    """One time that the problem came up."""

    time: float
    session: str
    ref: str


class Side(NamedTuple):
    """The sessions that began before a fix, or since. A session reads its instructions when it begins."""

    hits: tuple[Hit, ...]
    sessions_read: int  # for a rule, those with an opportunity to follow it

    @property
    def sessions(self) -> int:
        return len({hit.session for hit in self.hits})


class Outcome(NamedTuple):
    fix: Applied
    state: applied.State
    places: frozenset[str]  # the repositories that it reaches
    uses: int | None = None  # runs of its skill, or stops by its guard
    sides: tuple[Side, Side] | None = None  # before, and since
    uncounted: Uncounted | None = None

    def by_week(self, now: float) -> dict[int, int]:
        """Count the problem in each week: 0 is the first since the fix, -1 the last before it."""
        if not self.sides:
            return {}
        before, since = self.sides
        weeks = Counter(min(int((hit.time - self.fix.time) // WEEK), -1) for hit in before.hits)
        weeks.update(int((hit.time - self.fix.time) // WEEK) for hit in since.hits)
        first, last = min([-(BASELINE_DAYS * DAY // WEEK), *weeks]), int(max(now - self.fix.time - 1, 0) // WEEK)
        return {week: weeks[week] for week in range(first, max([last, *weeks]) + 1)}


def of_fixes(scope: Scope, checks: Sequence[Check], warnings: list[str]) -> list[Outcome]:
    """Follow the fixes of the last 90 days, newest first. Nothing is written."""
    fixes = [fix for fix in reversed(applied.read_all(scope.state, warnings)) if _is_followed(fix, scope)]
    outcomes = of_each(fixes, scope, checks) if fixes else []
    return [one for one in outcomes if not scope.repo or one.places or _is_about(scope.repo, one.fix)]


def of_each(fixes: Sequence[Applied], scope: Scope, checks: Sequence[Check]) -> list[Outcome]:
    seen = observe.observe(scope, min(fix.time for fix in fixes) - BASELINE_DAYS * DAY)
    said = [turn.whole for one in seen.sessions.values() for turn in one.turns]
    patterns.refuse_runaways(
        {f"fix {fix.id}: its pattern": fix.subject.pattern for fix in fixes if fix.subject.pattern}, said
    )
    return [_outcome(fix, seen, checks, scope) for fix in fixes]


def _is_about(name: str, fix: Applied) -> bool:
    return repos.is_wanted(name, repos.root_of(fix.repo), repos.remote_of(fix.repo))


def _is_followed(fix: Applied, scope: Scope) -> bool:
    is_excluded = any(_is_about(name, fix) for name in scope.exclude)
    return fix.followed and not is_excluded and 0 <= scope.now + 1 - fix.time <= FOLLOWED_DAYS * DAY


def _places(fix: Applied, seen: Observation, scope: Scope) -> frozenset[str]:
    """Return the repositories whose sessions meet a fix: its own, or every one if it lies in the user's home."""

    def known_as(name: str) -> set[str]:
        return {root for root, remote in seen.remotes.items() if repos.is_wanted(name, root, remote)}

    root = repos.root_of(fix.repo)
    if any(f"{home}{os.sep}".startswith(f"{root}{os.sep}") for home in (scope.user_home, *scope.homes)) or any(
        fix.repo.startswith(os.path.join(home, ".")) for home in (scope.user_home, *scope.homes)
    ):
        roots = set(seen.remotes)
    else:  # transcripts from another machine know the repository by its name alone
        roots = known_as(root) or known_as(repos.name_of(root)) or (known_as(scope.repo) if scope.repo else set())
    merged = {seen.scan.repo_of(one) for one in (roots & known_as(scope.repo) if scope.repo else roots)}
    return frozenset(merged | {one for one in seen.remotes if seen.scan.repo_of(one) in merged})


def _outcome(fix: Applied, seen: Observation, checks: Sequence[Check], scope: Scope) -> Outcome:
    subject, places = fix.subject, _places(fix, seen, scope)
    window = Window(fix.time - BASELINE_DAYS * DAY, int(scope.now) + 1)
    there = {
        key: activity
        for key, activity in seen.sessions.items()
        if any(root in places and last >= fix.time - BASELINE_DAYS * DAY for root, _, _, last in activity.spans)
    }
    runs = [name for one in there.values() for name, time in one.skills if time >= fix.time]
    outcome = Outcome(fix, applied.state_of(fix), places, sum(map(runs.count, fix.skills)) if fix.skills else None)
    if subject.check:
        check = next((check for check in checks if check.id == subject.check), None)
        if check is None:
            return outcome._replace(uncounted=Uncounted.NO_CHECK)
        return _of_rule(outcome, check, scope._replace(window=window))
    if any(name.startswith(_OF_THE_SETUP) for name in subject.fingerprints[:1]):
        return outcome._replace(uncounted=Uncounted.NO_PROBLEM)
    if not subject.pattern and (subject.theme or not subject.fingerprints):
        return outcome._replace(uncounted=Uncounted.NO_PATTERN)
    watch = Watch(list(map(observe.stored, subject.fingerprints)), pattern=subject.pattern)
    # The same cause may since have shown itself in other commands, and so under other fingerprints.
    same = {item.ref for one in seen.findings if one.id == subject.finding for item in one.occurrences}
    hits: dict[str, list[Hit]] = {}
    for key, activity in there.items():
        met: list[Occurrence | Turn] = list(observe.said_again(watch, activity))
        if not watch.is_said:
            met += [item for item in activity.occurrences if item.ref in same or observe.is_watched(watch, item)]
        hits[key] = [Hit(item.time, key, item.ref) for item in met if item.repo in places and window.holds(item.time)]
    if not any(hits.values()):
        return outcome._replace(uncounted=Uncounted.NOT_SEEN)

    def side(keys: list[str]) -> Side:
        return Side(tuple(sorted(hit for key in keys for hit in hits[key])), len(keys))

    before = [key for key, activity in there.items() if activity.opened < fix.time]
    return outcome._replace(sides=(side(before), side([key for key in there if there[key].opened >= fix.time])))


def _of_rule(outcome: Outcome, check: Check, scope: Scope) -> Outcome:
    [counted] = counting.count([check._replace(since=outcome.fix.time)], scope)

    def side(*periods: counting.Period) -> Side:
        chances = [chance for chance in counted.chances if chance.period in periods]
        broken = (chance for chance in chances if chance.verdict == counting.Verdict.BROKEN)
        return Side(tuple(Hit(one.time, one.session, one.ref) for one in broken), len({one.session for one in chances}))

    stops = sum(stop.time >= outcome.fix.time for stop in counted.stops)
    is_guard = stops or outcome.fix.guard
    sides = side(counting.Period.BEFORE, counting.Period.SPANNING), side(counting.Period.AFTER)
    return outcome._replace(sides=sides, uses=stops if is_guard else outcome.uses)


def mended(findings: Sequence[Finding], outcomes: Sequence[Outcome]) -> dict[str, Mended]:
    """Return, by a finding's id, the newest fix that was applied for it."""
    found = {}
    for fix, state, places, *_ in reversed(outcomes):
        subject = fix.subject
        watch = Watch(list(map(observe.stored, subject.fingerprints)))
        for finding in findings:
            same_rule = finding.rule and finding.rule.check.id == subject.check
            if not finding.reason and (finding.id == subject.finding or same_rule or observe.covers(watch, finding)):
                found[finding.id] = Mended(fix.id, fix.title, fix.time, state == applied.State.IN_PLACE, places)
    return found


def of_experiments(
    findings: Sequence[Finding], scope: Scope, warnings: list[str]
) -> tuple[dict[str, Trial], list[Experiment]]:
    """Return the experiment that covers each finding, by its id, and those that are due. Nothing is written."""
    experiments, damaged = files.read_all(scope.state)
    warnings += damaged
    trials = {
        finding.id: Trial(experiment.slug, experiment.title, experiment.start)
        for experiment in experiments
        for finding in findings
        if not experiment.locked_verdict and not finding.example.dropped and observe.covers(experiment.watch, finding)
    }
    due = [one for one in experiments if one.is_due(scope.now) and observe.is_wanted(one, scope)]
    observe.bring_up_to_date(due, scope, warnings, since_tally=True)
    return trials, due

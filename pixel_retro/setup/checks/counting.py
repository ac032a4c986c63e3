"""Count checks over past sessions, with the code that a guard runs."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from lib import Word, patterns, redact
from lib.shell import Shell
from lib.window import DAY, Window, iso
from pixel_retro.setup.checks import guard
from pixel_retro.setup.checks.files import Check, Line
from pixel_retro.setup.checks.guard import Place, Rule, Step
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.events import Call, Transcript
from pixel_retro.transcripts.scan import Scan, Summary, scan
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.vocabulary import Action, MarkKind, Outcome

MIN_SESSIONS, MIN_SHARE = 3, 0.2  # of a rule that is a finding
MAX_REFS = 5
# Two kinds of step that no check names: work that the transcript does not show, and a guard that spoke.
_HIDDEN, _STOPPED = "hidden", "stopped"
_GUARD_SPOKE = re.compile(r"Rule guard \(([\w., -]+)\)")
_LEADING_CD = re.compile(r"""cd +["']?[^\s"';&|$]+["']? *(?:&&|;|\n)""")
_TRIED_TEXTS = 100


class Verdict(Word):
    KEPT = "kept"
    BROKEN = "broken"
    UNCLEAR = "unclear"
    STOPPED = "stopped"  # by a guard; the try that follows has the verdict


class Period(Word):
    """Where a session lies, against the day that the rule was written."""

    BEFORE = "before"
    AFTER = "after"
    SPANNING = "spanning"


class Chance(NamedTuple):
    """One opportunity to follow a rule."""

    verdict: Verdict
    period: Period
    ref: str
    time: float
    session: str
    agent: str
    repo: str
    command: str  # masked; for another step, as in `edit src/a.go` or `stop`


class Tally(NamedTuple):
    kept: int
    broken: int
    unclear: int


@dataclass(frozen=True)
class Counted:
    check: Check
    chances: tuple[Chance, ...]  # oldest first
    stops: tuple[Chance, ...]  # each time that its guard spoke
    sessions: int  # read, with an opportunity or not

    def tally(self, period: Period) -> Tally:
        seen = Counter(chance.verdict for chance in self.chances if chance.period == period)
        return Tally(seen[Verdict.KEPT], seen[Verdict.BROKEN], seen[Verdict.UNCLEAR])

    @property
    def before(self) -> Tally:
        return self.tally(Period.BEFORE)

    @property
    def after(self) -> Tally:
        return self.tally(Period.AFTER)

    @property
    def left_out(self) -> int:
        """How many sessions with an opportunity span the day of the rule."""
        return len({chance.session for chance in self.chances if chance.period == Period.SPANNING})

    @property
    def breaches(self) -> list[Chance]:
        return [one for one in self.chances if one.verdict == Verdict.BROKEN and one.period == Period.AFTER]

    @property
    def is_finding(self) -> bool:
        often = self.after.broken >= MIN_SHARE * sum(self.after)
        return often and len({one.session for one in self.breaches}) >= MIN_SESSIONS and self.check.line != Line.GONE

    @property
    def refs(self) -> list[str]:
        """The last breach of each session, newest first."""
        last = {one.session: one for one in self.breaches}
        return [one.ref for one in sorted(last.values(), key=lambda one: -one.time)[:MAX_REFS]]

    def as_json(self) -> dict[str, Any]:
        check = self.check
        return {
            "id": check.id,
            "rule": check.rule,
            "place": check.place or None,
            "line": check.line,
            "since": iso(check.since),
            "before": self.before._asdict(),
            "after": self.after._asdict(),
            "sessions": self.sessions,
            "sessions_broken": len({one.session for one in self.breaches}),
            "sessions_left_out": self.left_out,
            "guard_stops": len(self.stops),
            "finding": self.is_finding,
            "refs": self.refs,
        }


class Taken(NamedTuple):
    time: float
    turn: int
    step: Step


def steps_in(transcript: Transcript) -> list[Taken]:
    """Reduce a transcript to its steps. They do not depend on any check, so the cache serves every set of checks."""
    checkout = repos.checkout_of(transcript.cwd)
    roots = tuple(map(repos.tidy_path, (checkout, transcript.repo) if checkout else (transcript.repo, transcript.cwd)))
    taken = [Taken(call.time, call.turn, step) for call in transcript.calls for step in _steps_of(call, roots)]
    if (transcript.forked_from or transcript.copied_until) and not transcript.subagent:
        taken.append(Taken(transcript.first or 0, 0, Step(_HIDDEN)))  # its start counts with another session
    for mark in transcript.marks:
        if mark.kind == MarkKind.COMPACTION and not any(call.turn < mark.turn for call in transcript.calls[:1]):
            taken.append(Taken(mark.time, mark.turn, Step(_HIDDEN)))  # it goes on from a summary
        elif mark.kind == MarkKind.SKILL:
            taken.append(Taken(mark.time, mark.turn, Step("skill", (mark.detail,))))
        elif mark.kind == MarkKind.STOP and not transcript.subagent:
            taken.append(Taken(mark.time, mark.turn, Step("stop")))
    for run in transcript.hooks:
        if run.event == "Stop":
            taken += [Taken(run.time, run.turn, step) for step in _stops(run.error)]
    return sorted(taken, key=lambda one: one.turn)


def _steps_of(call: Call, roots: tuple[str, ...]) -> Iterator[Step]:
    place = Place(re.sub(r".*/~(?=/|$)", "~", repos.tidy_path(call.cwd)), roots)
    if call.outcome == Outcome.DENIED:
        yield from (step for fault in call.faults for step in _stops(fault.line))
    elif call.action == Action.SHELL and not call.command:  # a script built it as it ran
        yield Step(_HIDDEN)
    elif call.command:
        moved = _LEADING_CD.match(call.command)  # the call's folder has followed that one already
        yield from guard.shell_steps(call.command[moved.end() if moved else 0 :], place, call.shell == Shell.POWERSHELL)
    elif call.action in (Action.EDIT, Action.READ) and call.outcome != Outcome.FAILED:
        for path in call.paths:
            yield from guard.file_steps(call.action.value, path, place)
    elif call.action == Action.AGENT and call.outcome != Outcome.FAILED:
        yield Step(_HIDDEN, (call.child or "?",))
    elif call.action == Action.OTHER:
        yield Step("run", (call.tool, call.tool.rpartition("__")[2]))


def _stops(said: str) -> list[Step]:
    return [Step(_STOPPED, tuple(names.split(", "))) for names in _GUARD_SPOKE.findall(said)[:1]]


class _Session(NamedTuple):
    """A top-level session, with the steps of its subagents among its own."""

    id: str
    head: Summary
    repo: str
    steps: list[tuple[Taken, Summary]]
    has_start: bool


def count(checks: Sequence[Check], scope: Scope) -> list[Counted]:
    """Count each check over the sessions of its repository, within the scope's window."""
    if not checks:
        return []
    since, until = scope.window
    earlier = Window(since and since - DAY, until)  # what a session did just before the window still counts for it
    sessions = _sessions(scan(scope._replace(window=earlier), steps_in))
    fitting = _fitting(checks, {taken.step for session in sessions for taken, _ in session.steps})
    by_repo = {repo: _sessions_of(repo, sessions) for repo in {check.repo for check in checks}}
    counted = []
    for check in checks:
        own = by_repo[check.repo]
        found = [chance for session in own for chance in _follow(check, session, fitting[check.id, check.repo])]
        found = sorted((chance for chance in found if scope.window.holds(chance.time)), key=lambda chance: chance.time)
        chances = tuple(chance for chance in found if chance.verdict != Verdict.STOPPED)
        stops = tuple(chance for chance in found if chance.verdict == Verdict.STOPPED)
        counted.append(Counted(check, chances, stops, sum((one.head.last or 0) >= (since or 0) for one in own)))
    return counted


def _sessions(scanned: Scan[list[Taken]]) -> list[_Session]:
    families: dict[str, list[tuple[Summary, list[Taken]]]] = {}
    for summary, taken in scanned.results:
        families.setdefault(scanned.top_of(summary.session), []).append((summary, taken))
    sessions = []
    for session, family in families.items():
        head = min((summary for summary, _ in family), key=lambda summary: summary.subagent)
        steps = [(taken, summary) for summary, all_taken in family for taken in all_taken]
        if len(family) > 1:
            steps.sort(key=lambda pair: pair[0].time)
        started = [taken.step for taken, _ in steps if taken.step.kind == _HIDDEN and taken.step.spellings[0]]
        if len(started) <= sum(summary.subagent for summary, _ in family):  # every subagent's own steps are here
            steps = [pair for pair in steps if pair[0].step not in started]
        cut = head.subagent or (head.first or 0) < (scanned.scope.window.since or 0)
        sessions.append(_Session(session, head, scanned.repo_of(head.repo), steps, not cut))
    return sessions


def _sessions_of(repo: str, sessions: list[_Session]) -> list[_Session]:
    """Return a repository's sessions. If it has none, it may be a clone of one namesake on another machine."""
    name = repos.name_of(repo)
    own = [one for one in sessions if not repo or repos.is_wanted(repo, one.head.repo, one.head.remote)]
    alike = [one for one in sessions if repos.is_wanted(name, one.head.repo, one.head.remote)]
    return own or (alike if len({one.repo for one in alike}) == 1 and not os.path.isdir(alike[0].repo) else [])


def _fitting(checks: Sequence[Check], steps: set[Step]) -> dict[tuple[str, str], set[Step]]:
    """Return, for each check, the few steps that may bear on it."""
    spelt: dict[str, dict[str, list[Step]]] = {}
    for step in steps:
        for spelling in step.spellings:
            spelt.setdefault(step.kind, {}).setdefault(spelling, []).append(step)
    named = {
        f'check {check.id}: the pattern of "{field}", {written[:80]!r},': written.partition(" ")[2]
        for check in checks
        for field, listed in check.steps.items()
        for written in listed
    }
    longest = [text for texts in spelt.values() for text in sorted(texts, key=len)[-_TRIED_TEXTS:]]
    patterns.refuse_runaways(named, [text[:500] for text in longest])
    fitting = {}
    for check in checks:
        found = [step for step in steps if step.kind == _HIDDEN] + spelt.get(_STOPPED, {}).get(check.id, [])
        for kind, _, pattern in (written.partition(" ") for listed in check.steps.values() for written in listed):
            fits = re.compile(pattern).match if kind == "run" else re.compile(pattern).search
            found += [step for text in filter(fits, spelt.get(kind, ())) for step in spelt[kind][text]]
        fitting[check.id, check.repo] = set(found)
    return fitting


def _follow(check: Check, session: _Session, fitting: set[Step]) -> Iterator[Chance]:
    head, rule = session.head, Rule(check.steps)
    if check.since is None or (head.first or 0) >= check.since:
        period = Period.AFTER
    else:
        period = Period.BEFORE if (head.last or 0) < check.since else Period.SPANNING
    unseen = not session.has_start  # the step that the rule needs may have been taken out of sight
    for (time, turn, step), summary in [pair for pair in session.steps if pair[0].step in fitting]:
        verdict = Verdict.STOPPED if step.kind == _STOPPED else rule.take(step)
        if verdict:
            verdict = Verdict.UNCLEAR if verdict == "broken" and unseen and "needs" in check.steps else verdict
            done = step.spellings[0] if step.kind == "run" else f"{step.kind} {step.spellings[0]}"
            where = summary.file.ref(turn), time, session.id, head.file.agent, session.repo
            yield Chance(Verdict(verdict), period, *where, redact.one_line(redact.mask_command(done)))
        unseen = step.kind == _HIDDEN or (unseen and not rule.match("after", step))

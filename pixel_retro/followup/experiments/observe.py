"""Read transcripts for experiments, and say of each session: friction, addressed or unrelated."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import NamedTuple

from lib.fingerprint import fingerprint
from lib.window import DAY, Window
from pixel_retro.fixes import applied, place
from pixel_retro.followup import ledger
from pixel_retro.followup.experiments import jobs
from pixel_retro.followup.experiments.model import CHECK_PREFIX, STATES, Experiment, Session, State, Watch
from pixel_retro.friction import collect, rank
from pixel_retro.friction.model import Finding, Occurrence, occurrence
from pixel_retro.friction.said import corrections, repeated, wording
from pixel_retro.friction.said.turns import Turn, gathered
from pixel_retro.friction.vocabulary import Signal
from pixel_retro.pixel.logs import logs_of
from pixel_retro.setup.checks import counting
from pixel_retro.setup.checks import files as check_files
from pixel_retro.setup.hosts import Folder
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import outcome
from pixel_retro.transcripts.events import Transcript
from pixel_retro.transcripts.scan import Scan, scan
from pixel_retro.transcripts.scope import Scope, with_every_agent
from pixel_retro.transcripts.vocabulary import Family, MarkKind, Outcome

_LONG = "blocks for over a minute"
_ROUNDING = 0.001  # stored times keep milliseconds
stored = lru_cache(maxsize=4096)(ledger.clean)  # a text as an experiment's file holds it


class _Seen(NamedTuple):
    detected: collect.Detected
    spans: dict[tuple[str, str], tuple[float, float]]  # (repository, job): its first and last time
    long_calls: list[Occurrence]
    skills: list[tuple[str, float]]


@dataclass
class Activity:
    """A top-level session with its subagents."""

    agent: str
    opened: float  # its first event, even if copied or outside the window
    spans: list[tuple[str, str, float, float]] = field(default_factory=list)  # repository, job, first, last
    occurrences: list[Occurrence] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    skills: list[tuple[str, float]] = field(default_factory=list)  # each run of one, and its time


class Observation(NamedTuple):
    scan: Scan[_Seen]
    sessions: dict[str, Activity]  # by `agent:session`
    findings: list[Finding]
    remotes: dict[str, str]  # of every repository root met

    @property
    def warnings(self) -> list[str]:
        """A baseline older than the oldest transcript is no news, but a wrong home is."""
        looked = ", ".join(folder for _, folder in self.scan.scope.folders)
        return list(self.scan.warnings) if self.scan.files else [f"No transcripts found. Looked in: {looked}"]


def observe(scope: Scope, since: float) -> Observation:
    """Read all repositories from `since` to now."""
    scanned = scan(scope._replace(window=Window(since, int(scope.now) + 1), repo=""), _see)
    found = collect.gather([seen.detected for _, seen in scanned.results], logs_of(scanned), scanned)
    # What looks like ordinary work in one session may be a cause that other sessions confirmed before the change.
    found = [item for item in found if item.session and (item.suspect or not item.dropped)]
    findings = [finding for finding in rank.findings_of(found, scanned) if not finding.example.dropped]

    sessions: dict[str, Activity] = {}
    for summary in scanned.summaries:
        key = f"{summary.file.agent}:{scanned.top_of(summary.parent or summary.session)}"
        if summary.first is not None:
            activity = sessions.setdefault(key, Activity(summary.file.agent, summary.first))
            activity.opened = min(activity.opened, summary.first)
    remotes = {summary.repo: summary.remote for summary in scanned.summaries if summary.remote}
    for summary, seen in scanned.results:
        if activity_of := sessions.get(f"{summary.file.agent}:{scanned.top_of(summary.parent or summary.session)}"):
            activity_of.spans += [(root, job, *span) for (root, job), span in seen.spans.items()]
            activity_of.occurrences += [item._replace(repo=scanned.repo_of(item.repo)) for item in seen.long_calls]
            activity_of.skills += seen.skills
            remotes.update((root, remotes.get(root, "")) for root, _ in seen.spans)
    for item in found:
        if activity_of := sessions.get(f"{item.agent}:{item.session}"):
            activity_of.occurrences.append(item)
    for turn in gathered((seen.detected.turns for _, seen in scanned.results), scanned):
        if activity_of := sessions.get(f"{turn.agent}:{turn.session}"):
            activity_of.turns.append(turn)
    return Observation(scanned, sessions, findings, remotes)


def _see(transcript: Transcript) -> _Seen:
    spans: dict[tuple[str, str], tuple[float, float]] = {}
    for root, job, time in jobs.attempted(transcript):
        first, last = spans.get((root, job), (time, time))
        spans[root, job] = min(first, time), max(last, time)
    detected = collect.detect(transcript, "pixel")  # "pixel" adds what passed it over
    skills = [(mark.detail, mark.time) for mark in transcript.marks if mark.kind == MarkKind.SKILL]
    return _Seen(detected, spans, _long_calls(transcript), skills)


def _long_calls(transcript: Transcript) -> list[Occurrence]:
    """These are not findings, but stored experiments watch them: left uncounted, they would pass for fixed."""
    return [
        occurrence(transcript, call, Signal.SLOW, Family.OTHER, fingerprint(outcome.tool_name(call), _LONG), "")
        for call in transcript.calls
        if call.command and call.outcome == Outcome.OK and not call.background and (call.seconds or 0) >= 60
    ]


def topic_of(item: Occurrence) -> str:
    """Return what a correction is about, without its words."""
    return " ".join(item.said.topic) if item.said else ""


def is_watched(watch: Watch, item: Occurrence) -> bool:
    """Whether an occurrence is the watched friction, under a known fingerprint or a new one."""
    if item.suspect and stored(item.suspect.fingerprint) in watch.fingerprints:
        return True
    if item.dropped:
        return False
    if item.signal in (Signal.REPEATED, Signal.THEME):
        names = (item.fingerprint, item.cause)
        return any(wording.same_request(known, name) for known in watch.fingerprints for name in names)
    if stored(item.fingerprint) in watch.fingerprints or stored(item.cause) in watch.causes:
        return True
    words = set(topic_of(item).split()) if watch.topics else set()
    topics = (topic.split() for topic in watch.topics if words)
    return any(corrections.is_alike(len(words.intersection(topic)), len(words), len(topic)) for topic in topics)


def covers(watch: Watch, finding: Finding) -> bool:
    if watch.check:
        return finding.rule is not None and finding.rule.check.id == watch.check["id"]
    return any(is_watched(watch, item) for item in finding.occurrences)


def said_again(watch: Watch, activity: Activity) -> list[Turn]:
    """Return the turns that say the watched request. Both sides of a comparison are counted by this one test."""
    return repeated.saying(activity.turns, watch.fingerprints, watch.pattern) if watch.is_said else []


def roots_in(watch: Watch, seen: Observation) -> set[str]:
    """Return the observed roots that belong to the watched repositories, new worktrees and clones included."""
    if not watch.repos and not watch.repo_filter:
        return set(seen.remotes)
    known = {
        seen.scan.repo_of(root)
        for root, remote in seen.remotes.items()
        if stored(root) in watch.repos
        or stored(remote) in watch.remotes
        or (watch.repo_filter and repos.is_wanted(watch.repo_filter, stored(root), remote))
    }
    return known | {root for root in seen.remotes if seen.scan.repo_of(root) in known}


def classify(activity: Activity, watch: Watch, places: set[str], window: Window) -> Session | None:
    """Judge the part of a session that lies in the window and in these roots; None if there is none."""
    if watch.agents and activity.agent not in watch.agents:
        return None
    spans = [
        (job, time) for root, job, *span in activity.spans if root in places for time in span if window.holds(time)
    ]
    met: list[Occurrence | Turn] = [
        *said_again(watch, activity),
        *filter(partial(is_watched, watch), activity.occurrences),
    ]
    hits = [item.time for item in met if item.repo in places and window.holds(item.time)]
    times = [*hits, *(time for _, time in spans)]
    if not times:
        return None
    attempted = any(job in watch.jobs for job, _ in spans)
    state = State.FRICTION if hits else State.ADDRESSED if attempted else State.UNRELATED
    return Session(state, min(times), max(times))


def _by_check(experiment: Experiment, seen: Observation, period: counting.Period) -> dict[str, Session]:
    """Judge the sessions that had an opportunity to follow the watched rule. One breach makes it friction."""
    check = check_files.from_item(experiment.watch.check)._replace(since=experiment.start)
    [counted] = counting.count([check], seen.scan.scope)
    sessions: dict[str, Session] = {}
    for chance in counted.chances:
        if chance.period == period and chance.verdict != counting.Verdict.UNCLEAR:
            state = State.FRICTION if chance.verdict == counting.Verdict.BROKEN else State.ADDRESSED
            key, session = f"{chance.agent}:{chance.session}", Session(state, chance.time, chance.time)
            if chance.agent in (experiment.watch.agents or [chance.agent]):
                sessions[key] = _merged(sessions.get(key, session), session)
    return sessions


def freeze_baseline(experiment: Experiment, seen: Observation) -> None:
    if experiment.watch.check:
        experiment.before.update(_by_check(experiment, seen, counting.Period.BEFORE))
        return
    places = roots_in(experiment.watch, seen)
    for key, activity in seen.sessions.items():
        if session := classify(activity, experiment.watch, places, Window(None, experiment.start)):
            experiment.before[key] = session


def count_after(experiment: Experiment, seen: Observation) -> None:
    """Add the observed sessions that began after the change. One that is counted already is updated, never added."""
    if experiment.watch.check:
        for key, one in _by_check(experiment, seen, counting.Period.AFTER).items():
            experiment.after[key] = _merged(experiment.after.get(key, one), one)
        return
    places = roots_in(experiment.watch, seen)
    # When a fork's original is deleted, the history that it copied looks like its own.
    deleted = {
        (key.partition(":")[0], round(session.first, 3)): session.last
        for key, session in experiment.after.items()
        if key not in seen.sessions
    }
    for key, activity in seen.sessions.items():
        earlier = experiment.after.get(key)
        if earlier:
            since = earlier.first - _ROUNDING
        elif key in experiment.before or activity.opened < experiment.start:
            continue  # it loaded its instructions before the change
        else:
            copied = (deleted.get((activity.agent, round(first, 3)), 0.0) for _, _, first, _ in activity.spans)
            since = max(copied, default=0.0) + _ROUNDING
        if session := classify(activity, experiment.watch, places, Window(since, None)):
            experiment.after[key] = _merged(earlier, session) if earlier else session


def _merged(earlier: Session, later: Session) -> Session:
    return Session(max(earlier.state, later.state, key=STATES.index), earlier.first, max(earlier.last, later.last))


def observe_pending(experiments: Iterable[Experiment], scope: Scope, since_tally: bool = False) -> Observation | None:
    """Read what the pending experiments need, if there are any. `since_tally` trusts the saved counts."""
    starts = [
        max(one.start, one.tallied_at - DAY) if since_tally and one.tallied_at else one.start
        for one in experiments
        if not one.locked_verdict
    ]
    # Counts for some agents or repositories cannot be compared with a baseline for all.
    return observe(with_every_agent(scope)._replace(exclude=()), min(starts)) if starts else None


def fix_of(watch: Watch, fixes: Sequence[applied.Applied]) -> applied.Applied | None:
    """Return the newest applied fix of what is watched."""

    def names(subject: applied.Subject) -> set[str]:
        return {*map(stored, subject.fingerprints), CHECK_PREFIX + subject.check}

    return next((fix for fix in reversed(fixes) if names(fix.subject).intersection(watch.fingerprints)), None)


def look_for_change(experiment: Experiment, scope: Scope) -> None:
    """Learn whether the change is there and loads: from its applied fix, or else from the file that was named."""
    fixes = applied.read_all(scope.state, [])  # the retro names a damaged record
    fix = next((fix for fix in fixes if fix.id == experiment.fix), None) or fix_of(experiment.watch, fixes)
    if fix:
        experiment.fix, experiment.change = fix.id, applied.state_of(fix)
    elif experiment.fix:  # it was undone
        experiment.change = applied.State.REMOVED
    elif name := experiment.artifact_path:
        is_placed = name.startswith("~/") or os.path.isabs(name)
        roots = [scope.user_home] if is_placed else [experiment.checkout, *experiment.watch.repos]
        roots = [root for root in roots if os.path.isdir(root)]
        holding = [root for root in roots if os.path.exists(os.path.join(root, name.removeprefix("~/")))]
        if holding:
            readers = place.readers(Folder(holding[0]), name)
            agents = {key.partition(":")[0] for key in (*experiment.before, *experiment.after)}
            unread = readers is not None and agents and readers.isdisjoint(agents)
            experiment.change = applied.State.NOT_LOADED if unread else applied.State.IN_PLACE
        elif roots:
            experiment.change = applied.State.REMOVED


def is_wanted(experiment: Experiment, scope: Scope) -> bool:
    """`--repo`, `--exclude` and `--agent` choose among experiments. They never narrow the counts."""
    watch = experiment.watch
    if watch.agents and set(watch.agents).isdisjoint(scope.agents):
        return False

    def is_named(name: str, root: str) -> bool:
        return any(repos.is_wanted(name, root, remote) for remote in ("", *watch.remotes))

    roots = watch.repos or list(filter(None, [watch.repo_filter]))
    left = [root for root in roots if not any(is_named(name, root) for name in scope.exclude)]
    return not roots or any(not scope.repo or is_named(scope.repo, root) for root in left)


def bring_up_to_date(
    experiments: Sequence[Experiment], scope: Scope, warnings: list[str], since_tally: bool = False
) -> None:
    """Count, in memory, what happened since the pending experiments were saved."""
    if seen := observe_pending(experiments, scope, since_tally):
        warnings += [line for line in seen.warnings if line not in warnings]
        for experiment in experiments:
            if not experiment.locked_verdict:
                count_after(experiment, seen)
    for experiment in experiments:
        look_for_change(experiment, scope)

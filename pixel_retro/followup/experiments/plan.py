"""Register an experiment: work out what to watch, freeze the baseline, and refuse an overlap."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Sequence

from lib import Refused
from lib.window import DAY, Window
from pixel_retro.followup.experiments import files, jobs, observe
from pixel_retro.followup.experiments.model import BASELINE_DAYS, Experiment, Watch
from pixel_retro.followup.experiments.observe import Observation, stored
from pixel_retro.followup.experiments.words import Sentences
from pixel_retro.friction import collect
from pixel_retro.friction.model import Finding, Occurrence
from pixel_retro.friction.vocabulary import Signal
from pixel_retro.transcripts.hosts import READERS
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.vocabulary import Family


def register(experiment: Experiment, scope: Scope, warnings: list[str]) -> None:
    """Complete and save an experiment whose watch has only the fingerprints and jobs that were typed."""
    seen = observe.observe(scope, experiment.start - BASELINE_DAYS * DAY)
    warnings += seen.warnings
    watch = experiment.watch
    watch.repo_filter = stored(scope.repo)
    watch.agents = list(scope.agents) if len(scope.agents) < len(READERS) else []
    for name in list(watch.fingerprints):
        finding = _finding_named(name, seen.findings)
        if finding:
            _watch_finding(watch, name, finding)
            continue
        if re.fullmatch(r"[0-9a-f]{8}", name):
            finding = _older_finding(name, scope)
            _watch_finding(watch, name, finding)
            watch.jobs += sorted(map(stored, jobs.of_friction(finding.occurrences, [])))
            name = stored(finding.fingerprints[0])
        else:
            watch.jobs.append(jobs.of_fingerprint(name))
        path = files.path_of(scope.state, experiment.slug)
        warnings.append(Sentences.never_seen(scope.lang, fingerprint=name, path=path))
    occurrences = _evidence(experiment, seen)
    _watch_places(watch, occurrences, seen)
    _watch_jobs(watch, occurrences, seen)
    for texts in (watch.fingerprints, watch.causes, watch.topics, watch.jobs):
        texts[:] = dict.fromkeys(texts)
    experiment.evidence = experiment.evidence or list({item.session: item.ref for item in occurrences}.values())[-5:]
    observe.freeze_baseline(experiment, seen)
    observe.count_after(experiment, seen)
    with files.locked(scope.state):
        _refuse_overlap(experiment, scope.state)
        files.write(scope.state, experiment)


def _finding_named(name: str, findings: Sequence[Finding]) -> Finding | None:
    return next((one for one in findings if name == one.id or name in map(stored, one.fingerprints)), None)


def _older_finding(finding_id: str, scope: Scope) -> Finding:
    """Resolve an id that the baseline does not hold."""
    finding = _finding_named(finding_id, collect.analyse(scope._replace(window=Window())).findings)
    if finding is None:
        raise Refused(f"no finding has the id {finding_id!r}; nothing was planned")
    return finding


def _watch_finding(watch: Watch, name: str, finding: Finding) -> None:
    if name == finding.id:
        watch.fingerprints.remove(name)
    watch.fingerprints += map(stored, finding.fingerprints)
    watch.causes.append(stored(Counter(item.cause for item in finding.occurrences).most_common(1)[0][0]))
    if topic := observe.topic_of(finding.occurrences[0]):
        watch.topics.append(topic)


def _evidence(experiment: Experiment, seen: Observation) -> list[Occurrence]:
    """Return the occurrences that set the scope: the baseline's, unless it has none."""
    watch = experiment.watch
    places = observe.roots_in(watch, seen)
    found = [item for one in seen.findings for item in one.occurrences if observe.is_watched(watch, item)]
    found = sorted((item for item in found if item.repo in places), key=lambda item: (item.time, item.ref))
    return [item for item in found if item.time < experiment.start] or found


def _watch_places(watch: Watch, occurrences: Sequence[Occurrence], seen: Observation) -> None:
    places = {item.repo for item in occurrences}
    if watch.repo_filter:
        places = observe.roots_in(watch, seen)
    roots = [root for root in seen.remotes if seen.scan.repo_of(root) in places]
    watch.repos = sorted(set(map(stored, roots)))
    watch.remotes = sorted({stored(seen.remotes[root]) for root in roots} - {""})
    # A sandbox, a permission rule or a read-first guard belongs to one host: the others never meet it.
    if occurrences and all(item.signal == Signal.DENIAL or item.family == Family.EDIT_UNREAD for item in occurrences):
        watch.agents = sorted({item.agent for item in occurrences})


def _watch_jobs(watch: Watch, occurrences: Sequence[Occurrence], seen: Observation) -> None:
    """Learn the jobs from these occurrences or, if --repo left none, from those of other repositories."""
    chosen = set(map(id, occurrences))
    for finding in seen.findings:
        ours = [item for item in finding.occurrences if id(item) in chosen]
        if ours or (not chosen and observe.covers(watch, finding)):
            ours = ours or finding.occurrences
            keys = {f"{item.agent}:{item.session}" for item in ours} & seen.sessions.keys()
            done = [{job for _, job, _, _ in seen.sessions[key].spans} for key in keys]
            watch.jobs += sorted(map(stored, jobs.of_friction(ours, done)))
    watch.jobs = [job for job in watch.jobs if f"{job} *" not in watch.jobs]  # `python *` says `python` too


def _refuse_overlap(experiment: Experiment, state: str) -> None:
    others, damaged = files.read_all(state)
    if damaged:
        raise Refused(f"{damaged[0]}. Nothing was planned, since an overlap with it cannot be ruled out")
    ours = experiment.watch
    for other in others:
        theirs = other.watch
        shared = {*ours.fingerprints, *ours.causes, *ours.topics} & {
            *theirs.fingerprints,
            *theirs.causes,
            *theirs.topics,
        }
        if shared and not other.locked_verdict:
            raise Refused(
                f"the pending experiment {other.slug!r} already covers {theirs.fingerprints[0]!r}, and two changes "
                f"to one friction cannot be told apart; settle it first with `verdict --set VERDICT {other.slug}`"
            )
    if os.path.exists(files.path_of(state, experiment.slug)):
        raise Refused(f"an experiment named {experiment.slug!r} exists already; choose another --slug")

"""Register an experiment: work out what to watch, freeze the baseline, and refuse an overlap."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain

from lib import Refused, redact
from lib.window import DAY
from pixel_retro.followup import answered, typed_text
from pixel_retro.followup.experiments import files, jobs, observe
from pixel_retro.followup.experiments.model import BASELINE_DAYS, CHECK_PREFIX, Experiment, Watch
from pixel_retro.followup.experiments.observe import Observation, stored
from pixel_retro.friction.model import Finding, Occurrence
from pixel_retro.friction.said import wording
from pixel_retro.friction.said.turns import Turn
from pixel_retro.friction.vocabulary import Signal
from pixel_retro.setup.checks.files import Check, as_item
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.vocabulary import Family

_SAID = (Signal.REPEATED, Signal.THEME)
_UNCOUNTED = (Signal.SETUP, Signal.APPROVAL, Signal.BROKEN_RULE)


def register(
    experiment: Experiment, scope: Scope, warnings: list[str], reported: Callable[[str], Finding | None]
) -> None:
    """Complete and save an experiment whose watch has only the names, the jobs or the check that were typed.

    `reported` finds a name in the report that the user saw.
    """
    seen = observe.observe(scope, experiment.start - BASELINE_DAYS * DAY)
    warnings += seen.warnings
    watch = experiment.watch
    watch.repo_filter = stored(scope.repo)
    watch.agents = list(scope.agents) if len(scope.agents) < len(HOSTS) else []
    if not watch.check:
        _watch_names(watch, seen, reported)
    if not watch.check:  # a name may have stood for a broken rule
        _watch_occurrences(experiment, seen, warnings, scope.state)
    observe.freeze_baseline(experiment, seen)
    observe.count_after(experiment, seen)
    observe.look_for_change(experiment, scope)
    _mask_typed(experiment, scope, seen.scan.secrets)
    with files.locked(scope.state):
        _refuse_overlap(experiment, scope.state)
        files.write(scope.state, experiment)


def watch_check(watch: Watch, check: Check) -> None:
    watch.check, watch.fingerprints = as_item(check), [CHECK_PREFIX + check.id]
    watch.repos = [check.repo] if check.repo else []


def _watch_names(watch: Watch, seen: Observation, reported: Callable[[str], Finding | None]) -> None:
    names, watch.fingerprints = watch.fingerprints, []
    for name in names:
        finding = answered.named(name, seen.findings) if len(name) > 7 else None
        if not finding and (finding := reported(name)) and finding.example.signal not in _SAID:
            watch.jobs += sorted(map(stored, jobs.of_friction(finding.occurrences)))
        if finding and finding.rule and len(names) == 1:
            watch.jobs = []
            watch_check(watch, finding.rule.check)
            return
        if finding and finding.example.signal in _UNCOUNTED:
            raise Refused(
                f"{name}: a fault of the setup and waits for approval have no sessions to compare, and a broken "
                "rule needs an experiment of its own; nothing was planned"
            )
        if finding and finding.example.family == Family.CORRECTION and name in finding.fingerprints:
            # The finding holds every correction made in a repository; a fingerprint names one of them.
            watch.fingerprints.append(name)
            watch.topics += [observe.topic_of(item) for item in finding.occurrences if item.fingerprint == name][:1]
        elif finding:
            watch.fingerprints += [name] * (name in map(stored, finding.fingerprints))
            _watch_finding(watch, finding)
        elif "|" not in name:
            raise Refused(f"no finding has the id {name[:80]!r}: give --report, or the report's window and options")
        else:
            watch.fingerprints.append(name)
            watch.jobs += [jobs.of_fingerprint(name)] * (not name.startswith(wording.PREFIX))


def _watch_occurrences(experiment: Experiment, seen: Observation, warnings: list[str], state: str) -> None:
    """Learn, from where the problem occurred, which sessions are opportunities."""
    watch = experiment.watch
    occurrences = _evidence(experiment, seen)
    if not any(observe.covers(watch, finding) for finding in seen.findings) and not occurrences:
        warnings.append(
            f"no session has shown {watch.fingerprints[0]!r} since 30 days before the change: it is older than that, "
            f"or mistyped, so no fall can be shown. To withdraw the plan, delete "
            f"{files.path_of(state, experiment.slug)}"
        )
    _watch_places(watch, occurrences, seen)
    _watch_jobs(watch, occurrences, seen)
    for texts in (watch.fingerprints, watch.causes, watch.topics, watch.jobs):
        texts[:] = dict.fromkeys(filter(None, texts))
    experiment.evidence = experiment.evidence or list({item.session: item.ref for item in occurrences}.values())[-5:]


def _watch_finding(watch: Watch, finding: Finding) -> None:
    if theme := finding.theme:
        if not theme.pattern or watch.pattern:
            why = (
                "one experiment counts one theme"
                if theme.pattern
                else "add a `pattern`, which counts it in later sessions"
            )
            raise Refused(f"the theme {theme.title!r}: {why}; nothing was planned")
        watch.fingerprints.append(finding.example.cause)
        watch.pattern = theme.pattern
    watch.fingerprints += map(stored, finding.fingerprints)
    if finding.example.signal in _SAID:
        return
    watch.causes.append(stored(Counter(item.cause for item in finding.occurrences).most_common(1)[0][0]))
    if topic := observe.topic_of(finding.occurrences[0]):
        watch.topics.append(topic)


def _evidence(experiment: Experiment, seen: Observation) -> list[Occurrence | Turn]:
    """Return the occurrences that set the scope: the baseline's, unless it has none."""
    watch = experiment.watch
    places = observe.roots_in(watch, seen)
    found: list[Occurrence | Turn] = [turn for one in seen.sessions.values() for turn in observe.said_again(watch, one)]
    found += [item for one in seen.findings for item in one.occurrences if observe.is_watched(watch, item)]
    long_calls = (item for one in seen.sessions.values() for item in one.occurrences if item.signal == Signal.SLOW)
    found += [item for item in long_calls if observe.is_watched(watch, item)]
    found = sorted((item for item in found if item.repo in places), key=lambda item: (item.time, item.ref))
    return [item for item in found if item.time < experiment.start] or found


def _watch_places(watch: Watch, occurrences: Sequence[Occurrence | Turn], seen: Observation) -> None:
    places = {item.repo for item in occurrences}
    if watch.repo_filter:
        places = observe.roots_in(watch, seen)
    roots = [root for root in seen.remotes if seen.scan.repo_of(root) in places]
    watch.repos = sorted(set(map(stored, roots)))
    watch.remotes = sorted({stored(seen.remotes[root]) for root in roots} - {""})
    # A sandbox, a permission rule or a read-first guard belongs to one host: the others never meet it.
    if occurrences and all(map(_is_one_hosts, occurrences)):
        watch.agents = sorted({item.agent for item in occurrences})


def _is_one_hosts(item: Occurrence | Turn) -> bool:
    return isinstance(item, Occurrence) and (item.signal == Signal.DENIAL or item.family == Family.EDIT_UNREAD)


def _watch_jobs(watch: Watch, occurrences: Sequence[Occurrence | Turn], seen: Observation) -> None:
    """Learn the jobs from these occurrences or, if --repo left none, from those of other repositories."""
    if watch.is_said and not watch.jobs:
        watch.jobs.append(jobs.LIVE_PROMPT)
    chosen = set(map(id, occurrences))
    for finding in seen.findings:
        ours = [item for item in finding.occurrences if id(item) in chosen]
        if ours or (not chosen and observe.covers(watch, finding)):
            watch.jobs += sorted(map(stored, jobs.of_friction(ours or finding.occurrences)))
    watch.jobs = [job for job in watch.jobs if f"{job} *" not in watch.jobs]  # `python *` says `python` too


def _mask_typed(experiment: Experiment, scope: Scope, revealed: redact.Secrets) -> None:
    watch, fields = experiment.watch, ("title", "hypothesis", "plan_path", "artifact_path")
    lists = (experiment.evidence, watch.jobs, watch.fingerprints)
    typed = "\n".join([*(getattr(experiment, name) for name in fields), watch.pattern, *chain(*lists)])
    known = {*typed_text.recent_secrets(scope).found_in(typed), *revealed.found_in(typed)}
    if redact.mask(watch.pattern, known) != watch.pattern or redact.SECRET in watch.pattern:
        raise Refused("the theme's `pattern` holds a secret or an e-mail address, which cannot be stored; take it out")
    for name in fields:
        setattr(experiment, name, redact.mask(getattr(experiment, name), known))
    for texts in lists:
        texts[:] = [redact.mask(text, known) for text in texts]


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
        reworded = any(wording.same_request(one, two) for one in ours.fingerprints for two in theirs.fingerprints)
        if (shared or reworded) and not other.locked_verdict:
            raise Refused(
                f"the pending experiment {other.slug!r} already covers {theirs.fingerprints[0]!r}, and two changes "
                f"to one friction cannot be told apart; settle it first with `verdict --set VERDICT {other.slug}`"
            )
    if os.path.exists(files.path_of(state, experiment.slug)):
        raise Refused(f"an experiment named {experiment.slug!r} exists already; choose another --slug")

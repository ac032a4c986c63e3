"""Where the experiments stand, as one JSON object and as text drawn from it."""

from __future__ import annotations

from lib import cli, redact
from lib.window import DAY, iso
from pixel_retro.followup.experiments import files, jobs, observe, stats
from pixel_retro.followup.experiments.model import BASELINE_DAYS, Experiment, count
from pixel_retro.followup.experiments.words import SENTENCES, WHY
from pixel_retro.followup.reports import Checkpoint, Report, Side, Status
from pixel_retro.report import language
from pixel_retro.report.language import tr
from pixel_retro.report.terminal import Terminal
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.scope import Scope

_LABELS = ("change", "why", "counted", "caveat", "next")
_NAMES_SHOWN = 8


def document(scope: Scope) -> Report:
    """Return what `list` shows: the saved counts, plus the transcripts on disk. Nothing is written."""
    experiments, damaged = files.read_all(scope.state)
    experiments = [experiment for experiment in experiments if is_wanted(experiment, scope)]
    warnings = list(damaged)
    observe.bring_up_to_date(experiments, scope, warnings)
    return {
        "generated_at": iso(int(scope.now)),
        "experiment_status": [entry(experiment, scope) for experiment in experiments],
        "warnings": warnings,
        "damaged_files": len(damaged),
        "folder": files.folder_in(scope.state),
        "lang": language.chosen(),
    }


def is_wanted(experiment: Experiment, scope: Scope) -> bool:
    """`--repo` and `--agent` choose among experiments. They never narrow the counts, which a baseline must match."""
    watch = experiment.watch
    if watch.agents and set(watch.agents).isdisjoint(scope.agents):
        return False
    roots = watch.repos or list(filter(None, [watch.repo_filter]))
    places = [(root, remote) for root in roots for remote in ("", *watch.remotes)]
    return not (scope.repo and places) or any(repos.is_wanted(scope.repo, *place) for place in places)


def entry(experiment: Experiment, scope: Scope) -> Status:
    """Describe one experiment. Its texts were masked when they were stored."""
    before, after = count(experiment.before.values()), count(experiment.after.values())
    days, watch = experiment.days(scope.now), experiment.watch
    suggested, why = experiment.judgement(scope.now)
    reached = stats.checkpoint(days)
    coming = next((day for day in stats.CHECKPOINT_DAYS if day > days and not experiment.locked_verdict), None)
    locked = experiment.locked_verdict and tr("locked as {verdict}", verdict=experiment.locked_verdict)
    verdict = locked or suggested or tr("no verdict yet")
    seen = iso(int(experiment.locked_at or scope.now))
    return {
        "experiment_id": experiment.slug,
        "slug": experiment.slug,
        "proposal_dedupe_sig": experiment.signature,
        "proposal_title": experiment.title,
        "proposal_form": experiment.form,
        "hypothesis": experiment.hypothesis,
        "confidence": experiment.confidence,
        "evidence": experiment.evidence,
        "plan_path": experiment.plan_path or None,
        "artifact_path": experiment.artifact_path or None,
        "fingerprints": watch.fingerprints,
        "pattern": watch.pattern or None,
        "jobs": watch.jobs,
        "repos": watch.repos or list(filter(None, [watch.repo_filter])),
        "agents": watch.agents,
        "start": str(iso(experiment.start)),
        "days_since_accepted": int(max(scope.now - experiment.start, 0) // DAY),
        "opportunities_count": after.opportunities,
        "addressed_count": after.opportunities - after.friction,
        "address_ratio": round(1 - after.rate, 4) if after.opportunities else None,
        "before": _side(before, experiment.start - BASELINE_DAYS * DAY),
        "after": _side(after, experiment.start),
        "interval": [round(edge, 4) for edge in stats.interval(before, after)],
        "interval_level": round(1 - 2 * stats.level(before, after), 5),
        "latest_checkpoint": Checkpoint(kind=f"t+{reached}", suggested=suggested, observed_at=seen)
        if reached
        else None,
        "next_checkpoint": iso(coming and experiment.start + coming * DAY),
        "why": tr(WHY[why]),
        "caveats": _caveats(experiment),
        "due": experiment.is_due(scope.now),
        "lockable": not experiment.locked_verdict and experiment.is_lockable(scope.now),
        "tallied_at": iso(experiment.tallied_at),
        "locked_verdict": experiment.locked_verdict or None,
        "locked_at": iso(experiment.locked_at),
        "line": redact.printable(
            tr(
                (
                    "{slug} (day {days}): you had to say it in {before.friction} of {before.opportunities} sessions "
                    "before, {after.friction} of {after.opportunities} after: {verdict}"
                    if watch.is_said
                    else "{slug} (day {days}): failed in {before.friction} of {before.opportunities} sessions before, "
                    "{after.friction} of {after.opportunities} after: {verdict}"
                ),
                slug=experiment.slug,
                days=int(days),
                before=before,
                after=after,
                verdict=verdict,
            )
        ),
    }


def _side(side: stats.Count, since: float) -> Side:
    rate = round(side.rate, 4) if side.opportunities else None
    return Side(
        opportunities=side.opportunities, friction=side.friction, rate=rate, sessions=side.sessions, since=iso(since)
    )


def _caveats(experiment: Experiment) -> list[str]:
    sessions = experiment.before.values()
    whole = count(sessions)
    if whole.opportunities < stats.MIN_SESSIONS:
        return [
            tr(
                "Fewer than 5 sessions did this kind of work in the 30 days before the change, so no effect can "
                "be shown."
            )
        ]
    if not whole.friction:
        return [tr("The problem did not occur in the 30 days before the change, so no fall can be shown.")]
    week = count(one for one in sessions if one.first >= experiment.start - 7 * DAY)
    earlier = stats.Count(whole.friction - week.friction, whole.opportunities - week.opportunities)
    return (
        [
            tr(
                "The change came right after a spike ({week.friction} of {week.opportunities} sessions in its "
                "last week, {earlier.friction} of {earlier.opportunities} earlier), so part of any fall may have "
                "come by itself.",
                week=week,
                earlier=earlier,
            )
        ]
        if stats.is_spike(earlier, week)
        else []
    )


def suggestion(item: Status) -> str | None:
    """Return the verdict that an entry suggests."""
    return item["latest_checkpoint"]["suggested"] if item["latest_checkpoint"] else None


def command(item: Status) -> str:
    script = cli.launcher_words("experiments.py") or ["experiments.py"]
    return " ".join([*script, "verdict", "--set", suggestion(item) or "VERDICT", item["slug"]])


def quoted(names: list[str]) -> str:
    more = ", …" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(f"`{name}`" for name in names[:_NAMES_SHOWN]) + more


def facts(item: Status) -> list[tuple[str, str]]:
    """Return what there is to say of an entry, as (label, sentence)."""
    said = []
    before, after = item["before"]["rate"], item["after"]["rate"]
    if before is not None and after is not None:
        low, high = (100 * edge for edge in item["interval"])
        level = min(item["interval_level"], 0.999)  # never rounded up to 100%
        said.append(
            (
                "change",
                tr(
                    "{before:.0%} → {after:.0%} of sessions; allowing for chance, between {low:+.0f} and {high:+.0f} "
                    "points ({level:.1%} interval)",
                    before=before,
                    after=after,
                    level=level,
                    low=low,
                    high=high,
                ),
            )
        )
    places = quoted(sorted(set(map(repos.name_of, item["repos"])))) or tr("any repository")
    agents = f" ({', '.join(item['agents'])})" if item["agents"] else ""
    said.append(("why", item["why"]))
    counted = (
        "sessions with a prompt from you, in {repos}{agents}"
        if item["jobs"] in ([jobs.LIVE_PROMPT], ["any prompt"])
        else "sessions that attempted {jobs}, in {repos}{agents}"
    )
    said.append(("counted", tr(counted, jobs=quoted(item["jobs"]), repos=places, agents=agents)))
    said += [("caveat", caveat) for caveat in item["caveats"]]
    if item["lockable"]:
        advice = (
            "if you agree, close it with `{command}`"
            if suggestion(item)
            else "after 90 days the counts settle nothing. Leave it open for more sessions, or judge for yourself "
            "and close it with `{command}` (adopted if it helped, ignored if not)"
        )
        said.append(("next", tr(advice, verdict=suggestion(item), command=command(item))))
    elif item["next_checkpoint"]:
        said.append(("next", tr("stays open; look again on {date}", date=item["next_checkpoint"][:10])))
    return said


def draw(out: Terminal, item: Status) -> None:
    width = max(len(tr(SENTENCES[f"label_{label}"])) for label in _LABELS) + 2
    out.heading(item["line"])
    out.paragraph(f"{item['proposal_title']} · {item['proposal_form']} · {item['start'][:10]}", "  ", "dim")
    for label, sentence in facts(item):
        out.paragraph(sentence, "  " + tr(SENTENCES[f"label_{label}"]).ljust(width))

"""Where experiments and applied fixes stand, as JSON; and the experiments as text and as a page."""

from __future__ import annotations

from collections.abc import Sequence

from lib import cli, redact
from lib.window import DAY, day_of, iso, local_time
from pixel_retro.fixes import applied
from pixel_retro.followup import outcomes
from pixel_retro.followup.experiments import files, jobs, observe, stats
from pixel_retro.followup.experiments.model import BASELINE_DAYS, Experiment, count
from pixel_retro.followup.experiments.stats import Verdict
from pixel_retro.report import Document, charts, html, language
from pixel_retro.report.html import Markup, fields, prose, tag
from pixel_retro.report.language import Sentences, tr
from pixel_retro.report.page_parts import warnings
from pixel_retro.report.retro.document import script_line
from pixel_retro.report.terminal import Terminal
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.scope import Scope

WHY: Sentences = {
    "early": "it is too early: the first verdict comes after 7 days",
    "no_opportunities": "no session has done this kind of work since the change",
    "job_gone": "sessions go on, but none does this kind of work any more",
    "thin_baseline": "fewer than 5 sessions did this kind of work in the 30 days before the change",
    "thin": "fewer than 5 sessions have done this kind of work since the change",
    "chance": "chance could explain the difference",
    "rose": "it got worse, by more than chance explains",
    "fell": "the problem fell by half or more, and chance does not explain it",
    "fell_somewhat": "the problem fell by more than chance explains, but is still common",
    "nearly_always": "over nine sessions in ten still have the problem",
    "not_halved": "no effect shows, and there are enough sessions to rule out a fall by half",
    "absent": "the problem fell, but the change is absent or not loaded, so it cannot be the cause",
}
_LINES: Sentences = {
    "failure": "{slug} (day {days}): failed in {before.friction} of {before.opportunities} sessions before, "
    "{after.friction} of {after.opportunities} after: {verdict}",
    "said": "{slug} (day {days}): you had to say it in {before.friction} of {before.opportunities} sessions before, "
    "{after.friction} of {after.opportunities} after: {verdict}",
    "check": "{slug} (day {days}): the rule was broken in {before.friction} of {before.opportunities} sessions before, "
    "{after.friction} of {after.opportunities} after: {verdict}",
}
_ABSENT: Sentences = {
    "removed": "The change is not there: it was removed, or never made.",
    "not_loaded": "The change is in a file that the agents of these sessions do not load.",
}
_NAMES_SHOWN = 8
_WEEKS_SHOWN = 20


def document(scope: Scope) -> Document:
    """Return what `list` shows: the saved counts, plus the transcripts on disk. Nothing is written."""
    experiments, damaged = files.read_all(scope.state)
    experiments = [experiment for experiment in experiments if observe.is_wanted(experiment, scope)]
    noted = list(damaged)
    observe.bring_up_to_date(experiments, scope, noted)
    return {
        "generated_at": iso(int(scope.now)),
        "experiment_status": [entry(experiment, scope) for experiment in experiments],
        "warnings": noted,
        "damaged_files": len(damaged),
        "folder": files.folder_in(scope.state),
        "lang": language.chosen(),
    }


def followed(fixes: Sequence[outcomes.Outcome], due: Sequence[Experiment], scope: Scope) -> Document:
    """Return the keys with which a retro opens."""
    return {"fixes": [fix_entry(one, scope) for one in fixes], "experiments": [entry(one, scope) for one in due]}


def fix_entry(outcome: outcomes.Outcome, scope: Scope) -> Document:
    fix = outcome.fix
    before, since = (
        side and {"occurrences": len(side.hits), "sessions": side.sessions, "of_sessions": side.sessions_read}
        for side in outcome.sides or (None, None)
    )
    weeks = [
        {"start": day_of(fix.time + week * outcomes.WEEK), "count": times, "since": week >= 0}
        for week, times in outcome.by_week(scope.now).items()
    ]
    return {
        "id": fix.id,
        "title": fix.title,
        "applied": iso(int(fix.time)),
        "repo": fix.repo,
        "state": outcome.state,
        "files": [redact.printable(file.name) for file in fix.files],
        "uncommitted": outcome.state == applied.State.IN_PLACE and applied.is_uncommitted(fix),
        "uses": outcome.uses,
        "before": before,
        "since": since,
        "pattern": fix.subject.pattern or None,
        "refs": [hit.ref for hit in outcome.sides[1].hits[::-1][:3]] if outcome.sides else [],
        "too_early": bool(since and 0 < since["of_sessions"] < stats.MIN_SESSIONS),
        "uncounted": outcome.uncounted,
        "by_week": weeks[-_WEEKS_SHOWN:],
        "undo": _undo(fix.id, scope),
    }


def _undo(fix_id: str, scope: Scope) -> str:
    return script_line(scope, "verify.py", "proposal", "--undo", fix_id)


def entry(experiment: Experiment, scope: Scope) -> Document:
    """Describe one experiment. Its texts were masked when they were stored."""
    before, after = count(experiment.before.values()), count(experiment.after.values())
    days, watch = experiment.days(scope.now), experiment.watch
    suggested, why = experiment.judgement(scope.now)
    reached = stats.checkpoint(days)
    coming = next((day for day in stats.CHECKPOINT_DAYS if day > days and not experiment.locked_verdict), None)
    locked = experiment.locked_verdict and tr("locked as {verdict}", verdict=experiment.locked_verdict)
    verdict = locked or suggested or tr("no verdict yet")
    seen = iso(int(experiment.locked_at or scope.now))
    line = _LINES["check" if watch.check else "said" if watch.is_said else "failure"]
    did_no_good = (experiment.locked_verdict or suggested) in (Verdict.IGNORED, Verdict.REGRESSED)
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
        "fix": experiment.fix or None,
        "change": experiment.change,
        "undo": _undo(experiment.fix, scope) if did_no_good and experiment.fix and experiment.is_there else None,
        "fingerprints": watch.fingerprints,
        "pattern": watch.pattern or None,
        "check": watch.check.get("id"),
        "jobs": watch.jobs,
        "repos": watch.repos or list(filter(None, [watch.repo_filter])),
        "agents": watch.agents,
        "start": iso(experiment.start),
        "days_since_accepted": int(max(scope.now - experiment.start, 0) // DAY),
        "opportunities_count": after.opportunities,
        "addressed_count": after.opportunities - after.friction,
        "address_ratio": round(1 - after.rate, 4) if after.opportunities else None,
        "before": _side(before, experiment.start - BASELINE_DAYS * DAY),
        "after": _side(after, experiment.start),
        "interval": [round(edge, 4) for edge in stats.interval(before, after)],
        "interval_level": round(1 - 2 * stats.level(before, after), 5),
        "latest_checkpoint": reached and {"kind": f"t+{reached}", "suggested": suggested, "observed_at": seen},
        "next_checkpoint": iso(coming and experiment.start + coming * DAY),
        "why": tr(WHY[why]),
        "caveats": _caveats(experiment) + ([tr(_ABSENT[str(experiment.change)])] if experiment.is_absent else []),
        "due": experiment.is_due(scope.now),
        "lockable": not experiment.locked_verdict and experiment.is_lockable(scope.now),
        "tallied_at": iso(experiment.tallied_at),
        "locked_verdict": experiment.locked_verdict or None,
        "locked_at": iso(experiment.locked_at),
        "line": redact.printable(
            tr(line, slug=experiment.slug, days=int(days), before=before, after=after, verdict=verdict)
        ),
    }


def _side(side: stats.Count, since: float) -> Document:
    return {**side._asdict(), "rate": round(side.rate, 4) if side.opportunities else None, "since": iso(since)}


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
    spike = tr(
        "The change came right after a spike ({week.friction} of {week.opportunities} sessions in its last week, "
        "{earlier.friction} of {earlier.opportunities} earlier), so part of any fall may have come by itself.",
        week=week,
        earlier=earlier,
    )
    return [spike] if stats.is_spike(earlier, week) else []


def suggestion(item: Document) -> str | None:
    """Return the verdict that an entry suggests."""
    return item["latest_checkpoint"]["suggested"] if item["latest_checkpoint"] else None


def _quoted(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names[:_NAMES_SHOWN]) + ", …" * (len(names) > _NAMES_SHOWN)


def _change(item: Document) -> str:
    before, after = item["before"]["rate"], item["after"]["rate"]
    if before is None or after is None:
        return ""
    return tr(
        "{before:.0%} → {after:.0%} of sessions; allowing for chance, between {low:+.0f} and {high:+.0f} "
        "points ({level:.1%} interval)",
        before=before,
        after=after,
        level=min(item["interval_level"], 0.999),  # never rounded up to 100%
        low=100 * item["interval"][0],
        high=100 * item["interval"][1],
    )


def _facts(item: Document) -> list[tuple[str, str]]:
    """Return what there is to say of an entry besides its change, as (label, sentence)."""
    counted = tr(
        "sessions that had an occasion to follow the rule `{check}`, in {repos}{agents}"
        if item["check"]
        else "sessions with a prompt from you, in {repos}{agents}"
        if item["jobs"] in ([jobs.LIVE_PROMPT], ["any prompt"])
        else "sessions that attempted {jobs}, in {repos}{agents}",
        check=item["check"],
        jobs=_quoted(item["jobs"]),
        repos=_quoted(sorted(set(map(repos.name_of, item["repos"])))) or tr("any repository"),
        agents=f" ({', '.join(item['agents'])})" if item["agents"] else "",
    )
    said = [(tr("Why"), item["why"]), (tr("Counted"), counted), *((tr("Caveat"), one) for one in item["caveats"])]
    if item["lockable"]:
        script = cli.launcher_words("experiments.py") or ["experiments.py"]
        advice = tr(
            "if you agree, close it with `{command}`"
            if suggestion(item)
            else "after 90 days the counts settle nothing. Leave it open for more sessions, or judge for yourself "
            "and close it with `{command}` (adopted if it helped, ignored if not)",
            command=" ".join([*script, "verdict", "--set", suggestion(item) or "VERDICT", item["slug"]]),
        )
        said.append((tr("Next"), advice))
    elif item["next_checkpoint"]:
        said.append((tr("Next"), tr("stays open; look again on {date}", date=item["next_checkpoint"][:10])))
    return said + ([(tr("Undo"), f"`{item['undo']}`")] if item["undo"] else [])


def _none(result: Document) -> str:
    return tr(
        "No experiments in {folder}. `experiments.py plan --help` shows how to register one.", folder=result["folder"]
    )


def draw(out: Terminal, result: Document) -> None:
    if "message" in result:
        out.paragraph(result["message"])
    elif not result["experiment_status"] and not result["damaged_files"]:
        out.paragraph(_none(result))
    for item in result.get("experiment_status", ()):
        out.heading(item["line"])
        out.paragraph(f"{item['proposal_title']} · {item['proposal_form']} · {item['start'][:10]}", "  ", "dim")
        facts = [(label, said) for label, said in ((tr("Change"), _change(item)), *_facts(item)) if said]
        width = max(len(label) for label, _ in facts) + 2
        for label, sentence in facts:
            out.paragraph(sentence, "  " + label.ljust(width))


def write_page(path: str, result: Document, now: float) -> None:
    cards = [_card(item) for item in result["experiment_status"]]
    html.write(path, tr("Experiments"), local_time(now), warnings(result), cards or tag("p.card", prose(_none(result))))


def _card(item: Document) -> Markup:
    def bar(sentence: str, side: Document) -> tuple[float, str]:
        value = "-" if side["rate"] is None else f"{side['rate']:.0%}"
        return side["rate"] or 0, f"{sentence} {value} ({language.count(side['opportunities'], 'session/sessions')})"

    before, after = bar(tr("Before:"), item["before"]), bar(tr("After:"), item["after"])
    change, (low, high) = _change(item), item["interval"]
    interval = change and tag("div", tag("p.soft", change), charts.interval(low, after[0] - before[0], high, 1, change))
    return tag(
        "article.card",
        tag("h3", item["proposal_title"]),
        tag("p", item["line"]),
        tag("div.pair", charts.before_after(before, after, 1), interval),
        fields(*((label, prose(fact)) for label, fact in _facts(item))),
    )

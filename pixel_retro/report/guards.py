"""What `verify.py guard` and `verify.py hook` print."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypedDict

from pixel_retro.fixes import hook
from pixel_retro.fixes.guard import Plan, Sequel
from pixel_retro.friction.model import shown
from pixel_retro.report.language import Sentences, count, tr
from pixel_retro.report.terminal import Terminal
from pixel_retro.setup.checks.counting import Counted

_LEFT_ASIDE: Sentences = {
    "crashed": "the guard crashed or hung on past calls: {number}",
    "asked_user": "calls on which it would have asked the user: {number}",
    "without_outcome": "calls left out because their outcome is not known: {number}",
    "over_limit": "older calls left out: {number}; raise --max-calls",
}


def proposal(counted: Counted, sequel: Sequel, plan: Plan) -> str:
    """Write a guard's proposal. The labels stay English, since `verify.py proposal` reads them."""
    check, after = counted.check, counted.after
    sessions = count(len({one.session for one in counted.breaches}), "session/sessions")
    lines = [
        "# " + tr("Guard the rule `{id}`", id=check.id),
        "",
        f"> {check.rule}" + (f" ({check.place})" if check.place else ""),
        "",
        tr(
            "Broken at {broken} of {total} opportunities, in {sessions}. A guard would have spoken at each.",
            broken=after.broken,
            total=sum(after),
            sessions=sessions,
        ),
    ]
    if after.unclear:
        lines.append(tr("At {number} more, the transcript does not show enough to tell.", number=after.unclear))
    complaints = count(len(sequel.complaints), "complaint/complaints") + _some(sequel.complaints)
    red = count(len(sequel.red_checks), "red check/red checks") + _some(sequel.red_checks)
    lines += [
        tr("In the two turns after a breach, on any subject: {complaints} and {red}.", complaints=complaints, red=red),
        "",
        tr("The guard runs nothing. It stops the step once, with the rule's words, and lets the second try through."),
        tr("If it fails, work goes on. To switch it off, delete `{file}`.", file=plan.check_file),
    ]
    if "codex" in plan.hooked:
        lines.append(tr("Codex runs it once you have trusted its hooks in `/hooks`."))
    lines += [tr("`git status` will show `{file}`; it is harmless to others.", file=one) for one in plan.seen_by_git]
    return "\n\n".join(["\n".join(lines), f"Check: {check.id}\nRefs: {', '.join(counted.refs)}", *plan.blocks])


def _some(refs: Sequence[str]) -> str:
    return f" ({', '.join(refs[-3:])})" if refs else ""


class HookReport(TypedDict):
    ok: bool
    samples_ok: bool
    samples: list[dict[str, Any]]  # command, expected, verdict, message, ok
    backtest: dict[str, Any] | None  # a hook.Backtest, with its summary and warnings
    notes: list[str]
    warnings: list[str]


def hook_report(
    tried: Sequence[tuple[hook.Verdict, hook.HookInput, hook.Answer]],
    past: hook.Backtest | None,
    wanted_past: bool,
    warnings: list[str],
) -> HookReport:
    samples: list[dict[str, Any]] = [
        {"command": shown(hook.text_of(call)), "expected": due, "verdict": got, "message": said, "ok": got == due}
        for due, call, (got, said, _) in tried
    ]
    notes, backtest = [], None
    if any(answer.despite_exit for _, _, answer in tried):
        notes.append(tr("it denies in JSON, then exits with an error: Claude Code blocks the call, but Codex runs it"))
    if any(answer.verdict == hook.STOPPED and not answer.message for _, _, answer in tried):
        notes.append(tr("it blocks without a word; tell the agent what to run instead"))
    if past:
        failures, good = (tr("{stopped} of {total}", **part) for part in (past["failures"], past["good_calls"]))
        summary = tr("would have stopped {failures} failures and {good} good calls", failures=failures, good=good)
        backtest = {"summary": summary, **past, "warnings": warnings}
    elif wanted_past:
        notes.append(tr("the back-test was not run; mend the guard first"))
    sound = all(sample["ok"] for sample in samples)
    ok = sound and not (past and past["crashed"])
    return HookReport(ok=ok, samples_ok=sound, samples=samples, backtest=backtest, notes=notes, warnings=warnings)


def draw_hook(out: Terminal, result: HookReport) -> None:
    def row(label: str, text: str, style: str = "") -> None:
        out.paragraph(text, f"  {label:<11}", style)

    out.heading(tr("The guard works on its samples" if result["samples_ok"] else "The guard fails its samples"))
    for sample in result["samples"]:
        wrong = "" if sample["ok"] else tr(", but should have {expected}", **sample)
        said = f": {sample['message']}" if sample["message"] else ""
        verdict = sample["verdict"].replace("_", " ")
        row(tr("ok" if sample["ok"] else "WRONG"), f"`{sample['command']}` {verdict}{wrong}{said}")
    for note in result["notes"]:
        row(tr("Note"), note)
    past = result["backtest"]
    if not past:
        return
    out.heading(tr("Back-test: {summary}", **past))
    for fingerprint in past["fingerprints"][:5]:
        row(tr("Failures"), fingerprint)
    row(tr("Others"), tr("it stops {stopped} of {total} calls that failed for other reasons", **past["other_failures"]))
    for label, calls in ((tr("Missed"), past["missed"]), (tr("Good call"), past["wrongly_stopped"])):
        for call in calls:
            row(label, "{ref} `{command}`".format(**call))
    for call in past["crashes"]:
        row(tr("Crashed"), "{ref} `{command}`: {message}".format(**call))
    for key in filter(past.get, _LEFT_ASIDE):
        row(tr("Note"), tr(_LEFT_ASIDE[key], number=past[key]))
    if past["good_calls"]["stopped"]:
        row(tr("Next"), tr("it would fire on calls that worked; narrow it unless they should be stopped too"), "alert")
    elif not past["failures"]["total"]:
        row(tr("Next"), tr("no such failure is in this window, so this shows no benefit; try a longer one"), "alert")

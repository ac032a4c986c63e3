"""Draw a replay's verdict, and pixel's slow calls."""

from __future__ import annotations

from pixel_retro.pixel.pixel_cli import set_up_command
from pixel_retro.pixel.replay import RanIn, Status
from pixel_retro.pixel.source import Clue
from pixel_retro.report import AnyReport
from pixel_retro.report.language import Sentences, count, tr
from pixel_retro.report.terminal import Terminal

_STATUS: Sentences = {
    Status.STILL_HAPPENS: "still happens",
    Status.FIXED: "fixed",
    Status.FIXED_ON_MAIN: "fixed on main, not released",
    Status.FIXED_IN_RELEASE: "fixed in a release that is not the one installed; upgrade pixel",
    Status.REINSTALL: "the installer is sound; run `pixel {set_up}`",
    Status.UNKNOWN: "not settled; judge it from its refs",
}
_RAN: Sentences = {
    RanIn.REPOSITORY: "`{command}` in its repository",
    RanIn.FIXTURE: "`{command}` in a throwaway repository",
    RanIn.SCRATCH_HOME: "`{command}` in a scratch home",
}
_CLUES: Sentences = {
    Clue.NAMED: "named with --fix",
    Clue.REMOVES_ERROR: "removes the error's text",
    Clue.QUOTES_ERROR: "its message quotes the error",
    Clue.NAMES_COMMAND: "a fix that names the command; confirm it with --fix",
}


def replay(out: Terminal, result: AnyReport) -> None:
    def row(label: str, text: str) -> None:
        out.paragraph(text, f"  {label:<11}")

    out.heading(result["fingerprint"])
    version = tr(" on pixel {version}", version=result["version"]) if result["version"] and result["replays"] else ""
    row(tr("Result"), f"{result['result'].replace('_', ' ')}{version}: {result['why']}")
    for run in result["replays"]:
        row(tr("Ran"), tr(_RAN[run["ran_in"]], **run) + (f" ({run['ref']})" if run["ref"] else ""))
    facts = result["lookups"]
    if facts["on_path"]:
        row("PATH", tr("`{program}` is on this shell's PATH now", **facts))
    elif facts["program"]:
        row("PATH", tr("`{program}` is not on this shell's PATH now", **facts))
    if facts["last_success"]:
        row(tr("Since"), tr("the same call succeeded at {ref} ({time})", **facts["last_success"]))
    elif facts["succeeded_since"] is False:
        row(tr("Since"), tr("the same call has not succeeded since it last failed ({last_seen})", **facts))
    for commit in filter(None, [result["commit"], *result["candidates"]]):
        release = tr("released in {release}" if commit["release"] else "not released", **commit)
        label = tr("Commit" if commit is result["commit"] else "Candidate")
        row(label, f"{commit['id']} {commit['subject']} ({tr(_CLUES[commit['match']])}; {release})")
    if result["version"] and not (result["commit"] or result["candidates"]):
        source = result["source"]
        row(
            tr("Commit"), tr("none found in {source}" if source else "not looked for; pass --source DIR", source=source)
        )
    row(tr("Status"), tr(_STATUS[result["status"]], set_up=set_up_command(result["version"])))


def slow(out: Terminal, report: AnyReport, limit: int) -> None:
    logs = count(len(report["logs"]), "action log/action logs")
    slow = sum(group["count"] for group in report["groups"])
    out.paragraph(
        tr("{logs} read. Calls of {limit} ms or more: {slow}.", logs=logs, limit=limit, slow=slow)
        if report["logs"]
        else tr(
            "No repository of this window has a log of pixel's calls (.pixel/actions.jsonl). --root DIR "
            "searches elsewhere."
        )
    )
    if report["test_suite_calls"]:
        out.paragraph(tr("Left out, as pixel's own tests made them: {count}.", count=report["test_suite_calls"]))
    for group in report["groups"]:
        out.heading(" · ".join(filter(None, (group["command"], group["route"], group["reason"], group["phase"]))))
        calls = count(group["count"], "tool call/tool calls")
        total, worst = group["total_ms"], group["worst_ms"]
        out.paragraph(tr("{calls}, {total} ms in all, worst {worst} ms", calls=calls, total=total, worst=worst), "  ")
        out.paragraph(group["cause"], "  ")
        out.paragraph(tr("in {values}", values=", ".join(group["repos"])), "  ")
        if group["invocation_ids"]:
            out.paragraph(tr("ids of the slowest: {values}", values=", ".join(group["invocation_ids"])), "  ")

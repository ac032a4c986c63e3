"""Draw verify.py's three results for a terminal."""

from __future__ import annotations

from pixel_retro.fixes.reports import Clue, ProposalReport, RanIn, ReplayReport, Status
from pixel_retro.report.terminal import Terminal

_STATUS = {
    Status.STILL_HAPPENS: "still happens",
    Status.FIXED: "fixed",
    Status.FIXED_ON_MAIN: "fixed on main, not released",
    Status.FIXED_IN_RELEASE: "fixed in a release that is not the one installed; upgrade pixel",
    Status.REINSTALL: "the installer is sound; run `pixel install`",
    Status.UNKNOWN: "not settled; judge it from its refs",
}
_PLACES = {
    RanIn.REPOSITORY: "its repository",
    RanIn.FIXTURE: "a throwaway repository",
    RanIn.SCRATCH_HOME: "a scratch home",
}
_MATCHES = {
    Clue.NAMED: "named with --fix",
    Clue.REMOVES_ERROR: "removes the error's text",
    Clue.QUOTES_ERROR: "its message quotes the error",
    Clue.NAMES_COMMAND: "a fix that names the command; confirm it with --fix",
}


def _row(out: Terminal, label: str, text: str, style: str = "") -> None:
    out.paragraph(text, f"  {label:<11}", style)


def replay(out: Terminal, result: ReplayReport) -> None:
    out.heading(result["fingerprint"])
    version = f" on pixel {result['version']}" if result["version"] and result["replays"] else ""
    _row(out, "Result", f"{result['result'].replace('_', ' ')}{version}: {result['why']}")
    for run in result["replays"]:
        _row(out, "Ran", f"`{run['command']}` in {_PLACES[run['ran_in']]}" + (f" ({run['ref']})" if run["ref"] else ""))
    facts = result["lookups"]
    if facts["program"]:
        _row(out, "PATH", f"`{facts['program']}` is {'' if facts['on_path'] else 'not '}on this shell's PATH now")
    if facts["last_success"]:
        _row(out, "Since", "the same call succeeded at {ref} ({time})".format(**facts["last_success"]))
    elif facts["succeeded_since"] is False:
        _row(out, "Since", f"the same call has not succeeded since it last failed ({facts['last_seen']})")
    for label, commits in (("Commit", filter(None, [result["commit"]])), ("Candidate", result["candidates"])):
        for commit in commits:
            release = f"released in {commit['release']}" if commit["release"] else "not released"
            _row(out, label, f"{commit['id']} {commit['subject']} ({_MATCHES[commit['match']]}; {release})")
    if result["version"] and not (result["commit"] or result["candidates"]):
        where = f"none found in {result['source']}" if result["source"] else "not looked for; pass --source DIR"
        _row(out, "Commit", where)
    _row(out, "Status", _STATUS[result["status"]])


def proposal(out: Terminal, result: ProposalReport) -> None:
    if result["broken"]:
        out.heading("Refused; nothing was changed")
    else:
        done = "Applied" if result["applied"] else "Accepted; nothing was changed"
        out.heading(
            done
            if result["changes"]
            else f"Accepted: {'nothing to apply' if result['by_hand'] else 'it proposes no change'}"
        )
    for broken in result["broken"]:
        out.paragraph(broken["message"], f"  {broken['rule']}: ")
    if not result["broken"]:
        _row(out, "Evidence", f"refs: {len(result['refs'])}, sessions: {result['sessions']}")
        if result["changes"]:
            _row(out, "In", result["repository"])
        for change in result["changes"]:
            _row(out, "Creates" if change["created"] else "Changes", "{path} (+{added} -{removed})".format(**change))
        if result["by_hand"]:
            _row(out, "By hand", "give the user each `by-hand` block of the proposal, and say where it goes")
    for note in result["notes"]:
        _row(out, "Note", note)
    if result["undo"]:
        out.command(result["undo"], f"  {'Undo':<11}")
    elif result["changes"] and not result["broken"]:
        _row(out, "Next", "show it to the user; once they approve, add --apply")

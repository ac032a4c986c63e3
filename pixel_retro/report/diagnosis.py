"""A diagnosis as one masked JSON object, and as text: what each check found, what to do next, and what not to conclude."""
# ruff: noqa: E501

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, cast

from lib import Word, redact
from pixel_retro.incident.binary import Consulted
from pixel_retro.incident.model import FAILED, SKIPPED, WARNING, Check, Log, Node, check, decide
from pixel_retro.report import Document
from pixel_retro.report.language import Sentences, tr
from pixel_retro.report.terminal import Terminal
from pixel_retro.transcripts.events import Call
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.vocabulary import Outcome

MAX_QUOTE_CHARS = 240
MAX_SAID_CHARS = 1200
MAX_TROUBLED_CALLS = 5
MAX_LAST_CALLS = 4
MAX_CALL_CHARS = 140


class Layer(Word):
    """What a check speaks of, in the order of the report."""

    LOG = "log"
    PROVIDER = "provider"
    NARRATIVE = "narrative"
    SETUP = "setup"
    PROJECTION = "projection"


# Each check speaks of one layer; those not listed here are about the log itself.
_LAYERS = {
    Layer.PROVIDER: ("provider", "replay", "continuation"),
    Layer.NARRATIVE: ("narrative", "child_refusal"),
    Layer.SETUP: ("workspace", "binary", "pixir_"),
    Layer.PROJECTION: ("t3_",),
}


@dataclass
class Diagnosis:
    session: str
    agent: str
    checks: list[Check] = field(default_factory=list)
    tree: Node | None = None
    evidence: list[str] = field(default_factory=list)
    consulted: Consulted = field(default_factory=Consulted)
    thread: Document | None = None
    symptom: str = ""

    @property
    def secrets(self) -> set[str]:
        nodes = self.tree.walk() if self.tree else ()
        return {
            secret for node in nodes if node.log for secret in (*node.log.heard.secrets, *node.log.transcript.secrets)
        }


def document(diagnosis: Diagnosis) -> Document:
    found = diagnosis.checks + [check("symptom", SKIPPED, "symptom_untested", "symptom")] * bool(diagnosis.symptom)
    decided = decide(found, diagnosis.agent)
    secrets = diagnosis.secrets
    cause = decided.causes[0]
    checks = sorted(found, key=lambda one: list(Layer).index(_layer(one)))
    reason = next((one for one in found if one.cause == cause), None)
    traps = [*decided.causes, *(one.phrase for one in checks)]
    used = diagnosis.consulted.used
    made: Document = {
        "session": diagnosis.session,
        "agent": diagnosis.agent,
        "integrity": decided.integrity,
        "label": decided.label,
        "reason": _detail(reason, secrets) if reason else tr("No check found a fault."),
        "symptom": diagnosis.symptom or None,
        "accounts": _accounts(diagnosis.tree, secrets) if diagnosis.tree else [],
        "checks": [
            {"name": one.name, "status": one.status, "layer": _layer(one), "detail": _detail(one, secrets)}
            for one in checks
        ],
        "evidence": list(dict.fromkeys(diagnosis.evidence)),
        "action": decided.action,
        "next_action": tr(ACTIONS[cause], agent=HOSTS[diagnosis.agent].title),
        "do_not_infer": [tr(TRAPS[trap]) for trap in dict.fromkeys(traps) if trap in TRAPS],
        "tree": _tree(diagnosis.tree) if diagnosis.tree else None,
        "binary": used._asdict() if used else None,
        "t3": diagnosis.thread,
    }
    return cast(Document, masked(made, secrets))


def _layer(one: Check) -> Layer:
    return next((layer for layer, names in _LAYERS.items() if one.name.startswith(names)), Layer.LOG)


def _detail(one: Check, secrets: Iterable[str]) -> str:
    values = dict(one.values)
    if "quote" in values:
        values["quote"] = redact.one_line(redact.mask(str(values["quote"]), secrets), MAX_QUOTE_CHARS)
    return redact.one_line(redact.mask(tr(DETAILS[one.phrase], **values), secrets), 2000)


def masked(value: Any, secrets: Iterable[str], key: str = "") -> Any:
    """Mask every text of a JSON value, including one that only its key shows to be a secret."""
    if isinstance(value, dict):
        return {redact.mask(name, secrets): masked(item, secrets, name) for name, item in value.items()}
    if isinstance(value, list):
        return [masked(item, secrets, key) for item in value]
    if not isinstance(value, str):
        return value
    if re.search(r"(?i)secret|token$|passw|credential|authorization|cookie|(?:api|access|private)_?key", key):
        return redact.SECRET
    return (redact.mask_command if key == "command" else redact.mask)(value, secrets)


def _tree(node: Node) -> Document:
    log, link = node.log, node.link
    return {
        "session": log.transcript.session if log else (link.id or None) if link else None,
        "ref": log.name if log else None,
        "log": log.file.path if log else None,
        "lines": log.transcript.lines if log else None,
        "last_turn": log.ending if log else None,
        "parent": (log.transcript.parent or None) if log else None,
        "parent_says": link.status if link else None,
        "forked_from": (log.transcript.forked_from or None) if log else None,
        "forks": node.forks,
        "children": [_tree(child) for child in node.children],
    }


def _accounts(tree: Node, secrets: Iterable[str]) -> list[Document]:
    """The session's own first, then each subagent's. Text is masked whole, and cut afterwards."""
    logs = [(node.log, node.link.summary if node.link else "") for node in tree.walk() if node.log]
    return [_account(log, summary, secrets) for log, summary in logs if log.keeps_results]


def _account(log: Log, summary: str, secrets: Iterable[str]) -> Document:
    calls = log.last_calls
    troubled = [call for call in calls if call.outcome not in (Outcome.OK, Outcome.BENIGN)]
    chosen = {id(call) for call in troubled[-MAX_TROUBLED_CALLS:] + calls[-MAX_LAST_CALLS:]}
    return {
        "session": log.name,
        "ref": log.answer_ref if log.answer else None,
        "said": _excerpt(log.answer, secrets) or None,
        "summary": _excerpt(summary, secrets) if summary and summary != log.answer else None,
        "outcomes": dict(Counter(call.outcome for call in calls)),
        "calls": [_row(log, call, secrets) for call in calls if id(call) in chosen],
    }


def _excerpt(text: str, secrets: Iterable[str]) -> str:
    """Keep both ends: an agent gives its result first, and what it left undone last."""
    flat = redact.printable(" ".join(redact.mask(text, secrets).split()))
    half = MAX_SAID_CHARS // 2
    return flat if len(flat) <= MAX_SAID_CHARS else f"{flat[:half]} […] {flat[-half:]}"


def _row(log: Log, call: Call, secrets: Iterable[str]) -> Document:
    shown = redact.mask_command(call.command or f"{call.tool} {call.target}", secrets)
    error = redact.one_line(redact.mask(call.faults[0].line, secrets), MAX_CALL_CHARS) if call.faults else None
    ref = log.file.ref(call.turn)
    return {"ref": ref, "call": redact.one_line(shown, MAX_CALL_CHARS), "outcome": call.outcome, "error": error}


def write_text(report: Document, out: Terminal) -> str:
    name = report["tree"]["ref"] if report["tree"] else f"{report['agent']}:{report['session']}"
    label = report["label"] or tr("no fault found in the log")
    out.heading(tr("{name}: log integrity {integrity}, {label}", name=name, integrity=report["integrity"], label=label))
    out.paragraph(report["reason"])
    if report["symptom"]:
        out.paragraph(report["symptom"], tr("Your note: "))
    out.heading(tr("Next action"))
    out.paragraph(report["next_action"], "  ")
    out.heading(tr("Do not conclude"))
    for trap in report["do_not_infer"]:
        out.paragraph(trap, "  - ")
    for account in report["accounts"][:1]:
        _write_account(account, out)
    for layer in Layer:
        if checks := [one for one in report["checks"] if one["layer"] == layer]:
            out.heading(tr(REPORT[layer]))
        for one in checks:
            title = tr(NAMES[one["name"]]) if one["name"] in NAMES else one["name"].replace("_", " ")
            style = "alert" if one["status"] in (WARNING, FAILED) else ""
            out.paragraph(
                tr("{title}: {detail}", title=title, detail=one["detail"]), f"  {tr(REPORT[one['status']]):<9}", style
            )
    for account in report["accounts"][1:]:
        _write_account(account, out)
    if report["tree"]:
        out.heading(tr("The session and its subagents"))
        _write_tree(report["tree"], out, 1)
    out.heading(tr("Files read"))
    out.lines += [f"  {redact.one_line(path, 5000)}" for path in report["evidence"]]  # unwrapped, to be pasted
    return out.text()


def _write_account(account: Document, out: Terminal) -> None:
    out.heading(tr("How {name} ends: compare what it said with what it did", name=account["ref"] or account["session"]))
    out.paragraph(account["said"] or tr("(the last turn has no closing message)"), f"  {tr('Said'):<9}")
    if account["summary"]:
        out.paragraph(account["summary"], f"  {tr('Summary'):<9}")
    counts = ", ".join(f"{count} {tr(OUTCOMES[outcome])}" for outcome, count in account["outcomes"].items())
    total, shown = sum(account["outcomes"].values()), len(account["calls"])
    counts += tr("; {count} shown: the last ones, and the last that went wrong", count=shown) if shown < total else ""
    out.paragraph(counts or tr("none recorded"), f"  {tr('Calls'):<9}")
    for call in account["calls"]:
        ended = ": ".join(filter(None, (tr(OUTCOMES[call["outcome"]]), call["error"])))
        out.paragraph(f"{call['call']} → {ended}", f"    {call['ref'].rpartition(' ')[2]:<7}")


def _write_tree(node: Document, out: Terminal, depth: int) -> None:
    facts = [tr(REPORT[f"turn_{node['last_turn']}" if node["log"] else "no_log"])]
    parent = node["parent"] if depth == 1 else None
    told = {"parent_says": node["parent_says"], "forked_from": node["forked_from"], "parent": parent}
    facts += [tr(REPORT[key], value=value) for key, value in told.items() if value]
    out.paragraph(f"{node['ref'] or node['session'] or '?'}: {'; '.join(facts)}", "  " * depth)
    for child in node["children"]:
        _write_tree(child, out, depth + 1)
    for fork in node["forks"]:
        out.paragraph(tr("fork {value} (not checked)", value=fork), "  " * (depth + 1))


NAMES: Sentences = {
    "lines": "lines",
    "seq": "event numbers (seq)",
    "tool_pairing": "calls and results",
    "synthetic_closures": "made-up results",
    "live_writer": "still running",
    "turn_completion": "last turn",
    "subagents": "subagents",
    "symptom": "what you saw",
    "provider": "errors",
    "replay": "history sent",
    "continuation": "connection",
    "narrative": "closing message",
    "child_refusal": "refused subagent",
    "workspace": "folder",
    "binary": "program",
    "t3_thread": "thread",
    "t3_provider_log": "received",
    "t3_projection": "stored",
    "t3_screen": "shown",
}
REPORT: Sentences = {
    "log": "The log",
    "provider": "The model's provider",
    "narrative": "What the agent said",
    "setup": "The folder and the pixir program",
    "projection": "T3 Code",
    "passed": "passed",
    "note": "note",
    "warning": "WARNING",
    "failed": "FAILED",
    "skipped": "skipped",
    "turn_answered": "last turn answered",
    "turn_failed": "last turn failed",
    "turn_interrupted": "last turn interrupted",
    "turn_open": "last turn not ended",
    "turn_none": "no turn",
    "no_log": "no log",
    "parent_says": "its parent says {value}",
    "parent": "subagent of {value}",
    "forked_from": "forked from {value}",
}
OUTCOMES: Sentences = {
    "ok": "succeeded",
    "failed": "failed",
    "benign": "ran and answered no",
    "denied": "refused",
    "timeout": "timed out",
    "interrupted": "interrupted",
    "unanswered": "with no result",
    "unknown": "with no outcome recorded",
}
DETAILS: Sentences = {
    "none": "none",
    "not_checked": "not checked: {path}: {why}",
    "lines_whole": "all readable ({count})",
    "bad_line": "line {line} cannot be read ({why}), in {path}",
    "more_bad_lines": "more unreadable lines in {path}: {count}",
    "being_written": "line {line} of {name} is incomplete, and may be being written",
    "empty": "the log is empty: {path}",
    "unknown_records": "no turn, and records of unknown kinds ({count}), in {path}; has the format changed?",
    "log_missing": "the thread ran in {workspace}, which has no log of it: {searched}",
    "workspace_gone": "the thread ran in {workspace}, which does not exist: {searched}",
    "seq_whole": "0 to {last}, each once",
    "seq_twice": "duplicate seq {seqs} at {at}, so the order of events is ambiguous",
    "seq_gap": "seq {seqs} is missing before {at}",
    "seq_none": "no valid seq at {at}",
    "seq_shuffled": "the lines of {name} are not in seq order; Pixir sorts them",
    "foreign_events": "events of another session start at {at}",
    "paired": "every call has one result ({count})",
    "call_open": "the log ends with no result for {at}, and nothing shows that the session is still running",
    "call_left_behind": "the session went on with no result for {at}",
    "call_running": "no result yet for {at}",
    "call_cut": "no result is expected for {at}: it was interrupted, cut off by an error, or copied from another session",
    "stray_result": "a result has no call, or repeats another, at {at}",
    "closed": "{at} never returned, so the client wrote a result in its place",
    "ended_answered": "the last turn has its answer",
    "ended_failed": "the last turn of {name} ended in a recorded failure",
    "ended_interrupted": "the last turn of {name} was interrupted",
    "ended_none": "{name} has no turn of its own",
    "turn_running": "the last turn is under way at {at}",
    "turn_open": "the log stops mid-turn at {at}, with no answer and no recorded failure: the client was killed, closed or hung",
    "failed_configuration": "the configuration failed the turn at {at}: {quote}",
    "failed_tool": "a tool failed the turn at {at}: {quote}",
    "failed_denial": "a policy ended the turn at {at}: {quote}",
    "no_lease": "no, it has no lock file",
    "live_lease": "yes, its lock file was refreshed {seconds} s ago",
    "stale_lease": "no, its lock file is {seconds} s old, as a killed process leaves it",
    "own_session": "this is the session that is running this command",
    "recent": "perhaps; the last event is recent ({time})",
    "quiet_since": "no sign of it; the last event is from {time}",
    "no_failure": "no failure recorded",
    "provider_failed": "the provider failed at {at}: {quote}",
    "provider_recovered": "the provider failed at {at}, and the session went on: {quote}",
    "retried": "the session went on after provider errors at {at}",
    "more_failures": "earlier failures of the same kinds in {name}: {count}",
    "output_unknown_id": "the provider names a call that is nowhere in the log, at {at}: {quote}",
    "output_unpaired": "the provider misses a result that the log lacks too, at {at}: {quote}",
    "output_paired": "the log holds the result of {call}, yet the provider did not get it, at {at}: {quote}",
    "misplaced_result": "the result at {at} is left out of what is sent to the provider: it comes before its call, or too long after",
    "no_resets": "no connection trouble in the model calls ({count})",
    "resets": "the whole history was sent again after connection trouble ({reasons}) at {at}",
    "truncated": "the provider cut its output short at {at}",
    "children_agree": "each has its log, and agrees with its parent ({count})",
    "child_missing": "{at} says subagent {child} is {state}, but its log is missing",
    "child_starting": "{at} says a subagent is {state}; it has no log yet",
    "child_never_started": "{at} says a subagent is {state}; it never started",
    "child_damaged": "subagent {child} is not compared with {at}: its log is damaged",
    "child_running": "subagent {child} of {at} is still at work",
    "child_just_ended": "subagent {child} has just ended; {at} has yet to record it",
    "child_stalled": "{at} says subagent {child} is {state}; it never ended, and nothing is running it",
    "child_stopped": "{at} says subagent {child} is {state}, which its log does not contradict",
    "child_answered": "{at} says subagent {child} is {state}, but its log ends in an answer",
    "child_failed": "{at} says subagent {child} is {state}, but its log ends in a failure",
    "child_interrupted": "{at} says subagent {child} is {state}, but it was interrupted",
    "child_open": "{at} says subagent {child} is {state}, but its log stops mid-turn",
    "child_none": "{at} says subagent {child} is {state}, but its log has no turn",
    "false_wait": "the wait at {at} says completed, but counts subagents that are not",
    "too_deep": "the subagents of {name} are past the limit of {depth} levels",
    "claims_failure": "{at} says “{quote}”, but the call at {call} succeeded",
    "moved": "recorded in {recorded}, read from {here}",
    "stale_copy": "this is an old copy; the session went on in {path}",
    "delegate_copy": "this log is a delegate run's copy, outside any workspace",
    "wrong_workspace": "the session is not in {given} but in {there}; Pixir looks only where it is run",
    "other_workspace": "run in {here}, the binary works in {there}",
    "binary_used": "{path}, version {version}, source: {source}",
    "versions_differ": "the versions differ: {versions}",
    "stale_build": "{path} is version {version}, but its sources are {source}",
    "setting_dangles": "T3's setting names {path}, which is not an executable file",
    "local_not_run": "{path} was not run, since this is not Pixir's source checkout; --pixir runs it",
    "no_version": "{path} --version gave no version: {quote}",
    "no_binary": "no pixir binary found",
    "no_usable_binary": "no pixir binary answered --version",
    "no_pixir": "--no-pixir was given",
    "no_doctor": "--no-doctor was given",
    "no_log_to_ask": "there is no log to ask about",
    "unusable_id": "Pixir does not accept this id",
    "doctor_probe": "doctor writes and removes a test file in .pixir/sessions; --no-doctor skips it",
    "command_clean": "ran, and flags nothing",
    "command_flags": "ran, and flags {checks}",
    "command_stopped": "{why}",
    "command_crashed": "crashed (exit {code}), as it does on any corrupt log: {quote}",
    "command_unknown": "the binary does not take the documented form (exit {code}): {quote}",
    "command_refused": "refused: {quote}",
    "replay_lacks_output": "replay has no output for {ids}, although the log pairs every call",
    "t3_pixir_only": "not checked: T3's storage is compared with Pixir sessions only",
    "no_thread": "not checked: nothing readable for this thread ({why}); looked in {folders}",
    "other_session": "the thread ran session {session}, not this one",
    "log_lacks_answer": "Pixir's own log has no answer, so T3 had none to show",
    "chunks_found": "the last turn's text reached T3",
    "chunks_unlogged": "no text is logged for the last turn, which proves nothing: a recent T3 logs none",
    "chunks_missing": "Pixir's log has the answer, but T3's log of what it received does not",
    "row_found": "T3's database holds the answer",
    "row_missing": "Pixir's log has the answer, but T3's database has no message for it (turn: {state})",
    "row_is_marker": "Pixir's log has the answer, but T3's database holds only a failure marker (turn: {state})",
    "row_differs": "T3's database holds other or shorter text than Pixir's answer (turn: {state})",
    "row_streaming": "T3's database holds the answer, but still marks it as streaming (turn: {state})",
    "screen_left": "not checked: T3 stored the answer, so only the screen can lack it",
    "not_judged": "not judged; compare it with the calls yourself",
    "refusal_seen": "`{tool}` was refused at {call}, and was not run later",
    "symptom_untested": "the symptom was not tested: the same checks run whatever it says",
    "no_results_kept": "not checked: {host} keeps no results of its calls",
    "call_unwritten": "the model replied at {at}, but the log ends without that reply: the client stopped during a call that it had not yet written",
}
# By the keys of incident.model.CAUSES.
ACTIONS: Sentences = {
    "stale_copy": "Diagnose the session again in its own workspace.",
    "corrupt": "Keep this log as it is, and report the lines named to {agent}'s maintainers.",
    "log_missing": "Unless the log was deleted, report to {agent}'s maintainers that it was never written.",
    "open_call": "Check what the unfinished call did before running it again. If nobody killed or closed {agent}, report it to its maintainers.",
    "workspace_gone": "Pass --workspace with the folder's new place.",
    "unreadable": "Get a readable copy of the log named, and diagnose again.",
    "incomplete": "Unless the log was edited, report the lost or extra events to {agent}'s maintainers.",
    "lifecycle": "Check what the subagent really finished. Unless {agent} was killed, report to its maintainers how it recorded this subagent.",
    "replay": "Report to {agent}'s maintainers that what it sends to the provider differs from its log.",
    "provider": "Retry the turn. If it fails again, keep the provider's error and its time for a report.",
    "configuration": "Fix the setting that the error names, and retry the turn.",
    "tool_error": "Read the calls just before the failure, with `recall.py show` and the ref above.",
    "unfinished": "Find out whether {agent} was closed or hung, and check the files that it was working on before you resume.",
    "past_provider": "Nothing to do: the session got past this failure. Keep the provider's error if it comes back.",
    "narrative": "Go by the calls, not by the message. Correct any note, issue or summary that repeats its claim.",
    "workspace": "Run again with the workspace and session that the check names.",
    "binary": "Rebuild, reinstall or reconfigure pixir so that one working binary is used everywhere, then retry.",
    "t3": "Report it to the maintainers of T3 Code or of its Pixir adapter, naming the first place that lacks the answer.",
    "screen": "Reload the thread. If the stored answer still does not show, the fault is in T3 Code's display.",
    "maybe_running": "Wait, and diagnose again after ten quiet minutes. If the client is already gone, it was killed mid-turn.",
    "running": "Wait: the session is still running.",
    "closure": "Nothing to repair: {agent} has already closed that call in its log.",
    "healthy": "The log needs no repair. If the closing message agrees with the calls beside it, stop here.",
    "child_missing": "Look for the subagent's log: it may have been cleaned up, or left out of a copy. If it was never written, report that to {agent}'s maintainers.",
    "refusal": "Read the parent's message beside the refused call, and check whether that work still has to be done.",
    "no_results": "Look at the session in {agent} itself: its transcript cannot show what went wrong.",
    "symptom": "No check found a fault, but none tested what you saw: compare it with the closing message and the calls. If you saw it in T3 Code, add --t3-thread.",
}


# By cause, or by the key of a detail that was shown.
TRAPS: Sentences = {
    "stale_copy": "That the session ended where this copy does.",
    "corrupt": "That the provider or a UI is at fault, or that what cannot be read did not happen.",
    "log_missing": "That T3 lost the answer: there is no log to compare it with.",
    "workspace_gone": "That the log was never written: it moves with its workspace.",
    "open_call": "That the open call failed or never ran. Its effect is unknown, and a client left waiting for an approval can look the same.",
    "unreadable": "That the log is corrupt: it could not be read here.",
    "incomplete": "That the log is whole because the agent still opens it.",
    "lifecycle": "That the parent's status or summary is what happened: the subagent's own log decides.",
    "replay": "That the log lost anything: a provider's message describes what it received, not what was recorded.",
    "provider": "That a tool result was lost, or that partial text is an answer.",
    "past_provider": "That this failure explains anything after it.",
    "configuration": "That the provider is down.",
    "tool_error": "That the provider or a UI is at fault.",
    "unfinished": "That nothing ran after the last line: some clients write a call only once it has ended.",
    "narrative": "That the tools did what the assistant says: its account never outweighs the log.",
    "workspace": "That a session is lost because Pixir does not find it from another folder.",
    "binary": "That the mismatch caused the incident; rule it out first.",
    "t3": "That the agent gave no answer: its log has one.",
    "maybe_running": "That the client is alive, or dead: the log cannot tell yet.",
    "running": "That an open call is a lost result.",
    "closure": "That a result is being lost now: the made-up result is a repair. What that call did is unknown.",
    "healthy": "That the work is right: this checks the record, not the result.",
    "symptom_untested": "That what you saw did or did not happen: it was not tested.",
    "command_flags": "That Pixir's own warnings are faults: subagent_terminal_states and continuation fire on healthy sessions.",
    "not_checked": "Anything from what was not checked.",
    "no_thread": "That T3 is at fault, or cleared: its storage was not read.",
    "binary_used": "That this binary ran the session: neither the workspace nor the log says which did.",
    "child_missing": "That the subagent failed, or did what its parent says: without its log, neither was checked.",
    "not_judged": "That the closing message is true: the script judges only bare claims such as “both calls failed”.",
}

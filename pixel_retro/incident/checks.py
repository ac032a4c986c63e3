"""The checks that hold for every host: of each log, and of whether a parent and its child tell the same story."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from pixel_retro.incident.model import (
    FAILED,
    MAX_LISTED,
    NOTE,
    PASSED,
    SKIPPED,
    UNDER_WAY,
    WARNING,
    Check,
    Child,
    Failure,
    Log,
    Node,
    check,
    listed,
    refs,
)
from pixel_retro.transcripts.calls import commands, outcome
from pixel_retro.transcripts.events import Call
from pixel_retro.transcripts.hosts.table import HOSTS, on_disk
from pixel_retro.transcripts.vocabulary import Action, Ending, Outcome, Side

# How providers say that a call came to them without its result; the group is the call's id.
_OUTPUT_MISSING = re.compile(
    r"(?:No tool output found for (?:function|custom tool) call|without `tool_result` blocks immediately after:)"
    r" +['\"`]?([\w-]+)"
)
# The only claims that are judged: each is a whole clause, and a result can refute it. The reader judges the rest.
_BARE_CLAIM = re.compile(
    r"(?im)(?:^|(?<=[.!] ))(?:(?:both|all) (?:of )?(?:my |the )?tool calls failed"
    r"|I (?:could not|couldn['’]t) (?:read|open) `?(?P<path>[\w./\\-]{0,300}\w)`?)(?=[,:;]|[.!]?$|[.!] )"
)
_MAX_ANSWER_CHARS = 20_000
LAG_SECONDS = 300  # how long a running parent may take to record that its child ended
_ENDED_BADLY = ("failed", "timed_out", "cancelled")


def _calls(log: Log, calls: Sequence[Call]) -> str:
    return f"{log.name} " + listed([f"#{call.turn} ({outcome.tool_name(call)}, {call.id})" for call in calls])


def _check_log(log: Log, end_is_judged: bool = True) -> Iterator[Check]:
    """Check a log. Where a parent has stopped waiting for a subagent, the lifecycle check judges how it ends."""
    yield from _lines(log)
    if log.transcript.damage.unreadable or not log.transcript.lines:
        return
    if not log.keeps_results:
        yield check("tool_pairing", SKIPPED, "no_results_kept", "no_results", host=HOSTS[log.file.agent].title)
        return
    yield from _pairing(log, end_is_judged)
    yield from log.own_checks
    if end_is_judged:
        yield _ending(log)
    yield from _failures(log)


def _lines(log: Log) -> Iterator[Check]:
    transcript = log.transcript
    path = log.file.path
    if transcript.damage.unreadable:
        yield check("lines", FAILED, "not_checked", "unreadable", path=path, why=transcript.damage.unreadable)
    elif log.torn and log.bad_count == 1 and log.live:
        yield check("lines", NOTE, "being_written", _running(log), line=log.bad_lines[-1][0], name=log.name)
    elif log.bad_count:
        for line, why in log.bad_lines[:MAX_LISTED]:
            yield check("lines", FAILED, "bad_line", "corrupt", line=line, why=why, path=path)
        if log.bad_count > MAX_LISTED:
            yield check("lines", FAILED, "more_bad_lines", "corrupt", count=log.bad_count - MAX_LISTED, path=path)
    elif not log.last_time and _is_blank(path):
        yield check("lines", NOTE if log.live else FAILED, "empty", _running(log) or "corrupt", path=path)
    elif transcript.unknown_records and log.ending == Ending.NONE:
        yield check("lines", WARNING, "unknown_records", "unreadable", count=transcript.unknown_records, path=path)
    else:
        yield check("lines", PASSED, "lines_whole", count=transcript.lines)


def _is_blank(path: str) -> bool:
    with open(on_disk(path), "rb") as file:
        return not file.read(65536).strip()


def _running(log: Log) -> str:
    return {"certain": "running", "recent": "maybe_running"}.get(log.live, "")


def _pairing(log: Log, end_is_judged: bool) -> Iterator[Check]:
    last = [call for call in log.open_calls if call.turn > log.moved_on and (log.live or not end_is_judged)]
    lost = log.open_calls[: len(log.open_calls) - len(last)]
    if lost:
        phrase = "call_left_behind" if lost[-1].turn < log.moved_on else "call_open"
        yield check("tool_pairing", FAILED, phrase, "open_call", at=_calls(log, lost))
    if last:
        phrase, cause = ("call_running", _running(log)) if log.live else ("call_cut", "")
        yield check("tool_pairing", NOTE, phrase, cause, at=_calls(log, last))
    if log.strays:
        yield check("tool_pairing", WARNING, "stray_result", "incomplete", at=refs(log, log.strays))
    if log.cut_calls:
        yield check("tool_pairing", NOTE, "call_cut", at=_calls(log, log.cut_calls))
    if not (log.open_calls or log.strays or log.cut_calls):
        yield check("tool_pairing", PASSED, "paired", count=len(log.own_calls))
    if log.closed_calls:
        yield check("synthetic_closures", WARNING, "closed", "closure", at=_calls(log, log.closed_calls))
    else:
        yield check("synthetic_closures", PASSED, "none")


def _ending(log: Log) -> Check:
    if log.ending != Ending.OPEN:
        status = PASSED if log.ending == Ending.ANSWERED else NOTE
        return check("turn_completion", status, f"ended_{log.ending}", name=log.name)
    at = log.file.ref(log.transcript.lines)
    if log.live:
        return check("turn_completion", NOTE, "turn_running", _running(log), at=at)
    if log.unwritten:
        return check("turn_completion", FAILED, "call_unwritten", "open_call", at=log.file.ref(log.unwritten))
    return check("turn_completion", WARNING, "turn_open", "unfinished", at=at)


def _failures(log: Log) -> Iterator[Check]:
    retried = [failure.turn for failure in log.failures if failure.side == Side.RETRIED]
    found = [_failure(log, failure) for failure in log.failures if failure.side != Side.RETRIED]
    latest = {(one.phrase, one.cause): one for one in found}
    yield from latest.values()
    if len(found) > len(latest):
        yield check("provider", NOTE, "more_failures", count=len(found) - len(latest), name=log.name)
    if retried:
        yield check("provider", NOTE, "retried", at=refs(log, retried))
    if not log.failures:
        yield check("provider", PASSED, "no_failure")


def _failure(log: Log, failure: Failure) -> Check:
    told = {"at": log.file.ref(failure.turn), "quote": failure.message}
    is_last = log.ending == Ending.FAILED and failure is log.failures[-1]
    if failure.side != Side.PROVIDER:
        cause = {Side.CONFIGURATION: "configuration", Side.TOOL: "tool_error"}.get(failure.side, "") if is_last else ""
        return check("turn_completion", WARNING if cause else NOTE, f"failed_{failure.side}", cause, **told)
    missing = _OUTPUT_MISSING.search(failure.message)
    if not missing:
        phrase, cause = ("provider_failed", "provider") if is_last else ("provider_recovered", "past_provider")
        return check("provider", FAILED if is_last else WARNING, phrase, cause, **told)
    # pi stores a call's id and its item's id as `call|item`.
    named = [call for call in log.transcript.calls if missing[1] == call.id.partition("|")[0]]
    if not named:
        return check("provider", FAILED, "output_unknown_id", "provider", **told)
    if any(call is unpaired for call in named for unpaired in (*log.open_calls, *log.cut_calls)):
        return check("provider", FAILED, "output_unpaired", "open_call", **told)
    return check("replay", FAILED, "output_paired", "replay", call=log.file.ref(named[-1].turn), **told)


def _claims(log: Log, said: str, at: str) -> Iterator[Check]:
    """Check what was said of a log's last turn, by its own answer or by the summary that its parent got."""
    calls = log.last_calls
    if any(call.action in (Action.AGENT, Action.WAIT) for call in calls):  # it may pass on what a subagent did
        calls = []
    prose = re.sub(r"(?s)```.*?(?:```|\Z)", "\n", said[:_MAX_ANSWER_CHARS])
    for claim in _BARE_CLAIM.finditer(prose):
        meant = [call for call in calls if (claim["path"] or "") in call.command + call.target]
        as_claimed = not claim["path"] or all(map(_only_looks, meant))
        if meant and as_claimed and all(call.outcome == Outcome.OK for call in meant):
            told = {"at": at, "quote": claim[0], "call": log.file.ref(meant[0].turn)}
            yield check("narrative", WARNING, "claims_failure", "narrative", **told)
            return
    yield check("narrative", SKIPPED, "not_judged")


def _refusals(parent: Log, link: Child, child: Log) -> Iterator[Check]:
    """Name what a subagent was refused, if nobody did it later."""
    own = child.own_calls
    later = [*own, *(call for call in parent.transcript.calls if call.turn > link.turn)]
    last_done = {_job(call): index for index, call in enumerate(later) if call.outcome == Outcome.OK}
    denied = [(index, call) for index, call in enumerate(own) if call.outcome == Outcome.DENIED]
    refused = [call for index, call in denied if last_done.get(_job(call), -1) < index]
    if refused:
        told = {"call": refs(child, [call.turn for call in refused]), "tool": outcome.tool_name(refused[-1])}
        yield check("child_refusal", NOTE, "refusal_seen", "refusal", **told)


def _job(call: Call) -> tuple[str, str]:
    """Any other way to read or search makes up for a refused one; anything else must itself be done."""
    return ("look", "") if _only_looks(call) else (outcome.tool_name(call), call.target)


def _only_looks(call: Call) -> bool:
    return call.action in (Action.READ, Action.SEARCH) or bool(
        call.stages and all(map(commands.shows_data, call.stages))
    )


def check_tree(root: Node, parent: Log | None, now: float) -> list[Check]:
    """Check every log of the tree. Of a subagent's checks, only those that found something are kept."""
    pairs = [(node.log, child) for node in root.walk() for child in node.children]
    below = [one for above, child in pairs for one in _check_node(child, above, now)]
    found = [
        *_check_node(root, parent, now),
        *(one for one in below if one.status != PASSED and one.name != "live_writer" and one.phrase != "not_judged"),
    ]
    if not any(one.name == "subagents" for one in found):
        found.append(check("subagents", PASSED, "children_agree" if pairs else "none", count=len(pairs)))
    faulty = {one.name for one in found if one.status in (WARNING, FAILED)}
    return [one for one in found if one.status != PASSED or one.name not in faulty]


def _check_node(node: Node, parent: Log | None, now: float) -> Iterator[Check]:
    log, link = node.log, node.link
    if log:
        yield from _check_log(log, end_is_judged=link is None or link.status in UNDER_WAY)
        yield from _claims(log, log.answer, log.answer_ref) if log.answer else ()
    if parent and link:
        yield from _lifecycle(parent, link, log, now)
        if log and link.summary and link.summary != log.answer:
            yield from (one for one in _claims(log, link.summary, parent.file.ref(link.turn)) if one.cause)
        if log:
            yield from _refusals(parent, link, log)


def _lifecycle(parent: Log, link: Child, log: Log | None, now: float) -> Iterator[Check]:
    told = {"at": parent.file.ref(link.turn), "child": link.id, "state": link.status}
    under_way = link.status in UNDER_WAY
    if log is None:
        if under_way and parent.live == "certain" and link.status != "started":
            yield check("subagents", NOTE, "child_starting", "running", **told)
        elif link.id:
            yield check("subagents", WARNING, "child_missing", "child_missing", **told)
        else:
            cause = "lifecycle" if under_way else ""
            yield check("subagents", WARNING if cause else NOTE, "child_never_started", cause, **told)
    elif log.bad_count or log.transcript.damage.unreadable:
        yield check("subagents", SKIPPED, "child_damaged", **told)
    elif under_way and log.ending in (Ending.OPEN, Ending.NONE):
        if log.live:
            yield check("subagents", NOTE, "child_running", **told)
        else:
            yield check("subagents", WARNING, "child_stalled", "lifecycle", **told)
    elif link.status in ("queued", "running") and parent.live and now - log.last_time < LAG_SECONDS:
        yield check("subagents", NOTE, "child_just_ended", "running", **told)
    elif _disagree(link.status, log.ending):
        yield check("subagents", WARNING, f"child_{log.ending}", "lifecycle", **told)
    elif link.status in (*_ENDED_BADLY, "detached"):
        yield check("subagents", NOTE, "child_stopped", **told)


def _disagree(status: str, ending: Ending) -> bool:
    if status == "completed":
        return ending != Ending.ANSWERED
    return status in ("queued", "running") or (status in _ENDED_BADLY and ending == Ending.ANSWERED)

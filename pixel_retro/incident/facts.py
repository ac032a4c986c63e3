"""Gather the facts of a log and of its subagents' from their events; for Pixir, from its seq, lease and replay too."""

from __future__ import annotations

import os
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from lib import redact
from lib.window import iso
from pixel_retro.incident.model import (
    FAILED,
    NOTE,
    PASSED,
    SKIPPED,
    UNDER_WAY,
    WARNING,
    Check,
    Child,
    Failure,
    Heard,
    Log,
    Node,
    check,
    listed,
    refs,
)
from pixel_retro.transcripts import hosts, secrets
from pixel_retro.transcripts.events import Call, LogFile, Mark
from pixel_retro.transcripts.hosts import pixir_files
from pixel_retro.transcripts.hosts.pixir_audit import PixirAudit, heartbeat
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.vocabulary import Ending, Family, MarkKind, Outcome, Side

MAX_DEPTH = 20
RECENT_SECONDS = 600  # these hosts leave no sign of life while a tool runs
_CLOCK_SKEW_SECONDS = 60
_STOPPED_BY_PERSON = (Family.INTERRUPTED, Family.REFUSED_BY_USER)
_CHILD_STATUS = {Outcome.INTERRUPTED: "cancelled", Outcome.FAILED: "failed", Outcome.TIMEOUT: "timed_out"}


def read_log(file: LogFile, now: float, environ: Mapping[str, str], known: redact.Secrets) -> Log:
    if file.agent == pixir_files.AGENT:
        return _read_pixir(file, now, known)
    heard = Heard(known)
    transcript = hosts.read(file, sink=heard)
    secrets.hide(transcript, known)
    damage = transcript.damage
    log = Log(transcript, heard, damage.places, damage.count)
    log.torn = any(line == damage.lines for line, _ in damage.places)
    marks = [mark for mark in transcript.marks if mark.turn > transcript.copied_until]
    calls = log.own_calls
    log.moved_on = max([0, *(human.turn for human in transcript.humans if not human.mid_turn)])
    _sort_unanswered(log, calls)
    # A session handed over from a plan opens with the result of a call made in another file.
    first = min([damage.lines + 1, *(one.turn for one in calls), *(m.turn for m in marks if m.kind == MarkKind.REPLY)])
    log.strays = [mark.turn for mark in marks if mark.kind == MarkKind.ORPHAN_RESULT and mark.turn > first]
    log.ending = _ending(log, calls)
    errors = [mark for mark in marks if mark.kind == MarkKind.API_ERROR]
    for mark in errors:
        is_last_word = log.ending == Ending.FAILED and mark is errors[-1]
        log.failures.append(Failure(mark.turn, Side.PROVIDER if is_last_word else Side.RETRIED, mark.detail))
    ends = [mark for mark in marks if mark.kind == MarkKind.CHILD_ENDED]
    log.children = [_child(call, ends) for call in calls if call.child]
    log.unwritten = _unwritten_reply(log) if log.ending == Ending.OPEN and not log.open_calls else 0
    log.last_time = max([transcript.last or 0.0, *(call.ended or 0.0 for call in calls)])
    _note_liveness(log, now, environ)
    return log


def _sort_unanswered(log: Log, calls: list[Call]) -> None:
    transcript = log.transcript
    closed = {mark.detail for mark in transcript.marks if mark.kind == MarkKind.CLOSURE}
    cuts = [mark.turn for mark in transcript.marks if mark.kind in (MarkKind.INTERRUPT, MarkKind.API_ERROR)]
    prompts = [human.turn for human in transcript.humans if not human.mid_turn]
    for call in calls:
        if call.id in closed:
            log.closed_calls.append(call)
        elif call.outcome == Outcome.UNANSWERED:
            was_cut = _next(cuts, call.turn) < _next(prompts, call.turn)
            (log.cut_calls if was_cut else log.open_calls).append(call)


def _next(turns: list[int], start: int) -> float:
    index = bisect_left(turns, start)
    return turns[index] if index < len(turns) else float("inf")


def _ending(log: Log, calls: list[Call]) -> Ending:
    transcript = log.transcript
    last = {mark.kind: mark.turn for mark in transcript.marks if mark.turn > transcript.copied_until}
    spoken = {role: turn for role, turn in log.heard.last.items() if turn > transcript.copied_until}
    prompts = [human.turn for human in transcript.humans if human.turn > transcript.copied_until]
    asked = max([last.get(MarkKind.TURN_START, 0), *(call.turn for call in calls), *prompts])
    # An error or an interrupt outranks the end of turn that the host writes with it, but not a later reply.
    for kind, ending in ((MarkKind.API_ERROR, Ending.FAILED), (MarkKind.INTERRUPT, Ending.INTERRUPTED)):
        if last.get(kind, 0) >= max(asked, last.get(MarkKind.REPLY, 0), spoken.get("assistant", 0), 1):
            return ending
    if last.get(MarkKind.TURN_END, 0) > asked:
        return Ending.ANSWERED
    is_unclosed = last.get(MarkKind.TURN_START, 0) > last.get(MarkKind.TURN_END, 0)
    if not is_unclosed and spoken.get("assistant", 0) > max(asked, spoken.get("tool", 0)):
        return Ending.ANSWERED  # older clients do not mark the bounds of a turn
    if calls and calls[-1].turn == asked and any(fault.family in _STOPPED_BY_PERSON for fault in calls[-1].faults):
        return Ending.INTERRUPTED
    return Ending.OPEN if asked else Ending.NONE


def _child(call: Call, ends: list[Mark]) -> Child:
    """Take the parent's last word on a subagent: a later notice or result, else how the call itself ended."""
    for mark in reversed(ends):
        name, _, status = mark.detail.rpartition(" ")
        if name in (call.id, call.child):
            return Child(mark.turn, call.child, status)
    waited_for = call.outcome == Outcome.OK and not call.background
    return Child(call.turn, call.child, "completed" if waited_for else _CHILD_STATUS.get(call.outcome, "started"))


def _unwritten_reply(log: Log) -> int:
    """Some clients count a reply's tokens at once, but write its call only when that has ended."""
    counted = [usage.turn for usage in log.transcript.usage if usage.turn > log.transcript.copied_until]
    replies = [mark.turn for mark in log.transcript.marks if mark.kind in (MarkKind.REPLY, MarkKind.TURN_END)]
    written = [turn for turn in replies if turn > log.transcript.copied_until] + [call.turn for call in log.own_calls]
    counts_first = bool(counted) and all(counted[0] < turn for turn in written)
    return counted[-1] if counts_first and all(turn < counted[-1] for turn in written) else 0


def _note_liveness(log: Log, now: float, environ: Mapping[str, str]) -> None:
    variable = HOSTS[log.file.agent].session_variable
    if variable and environ.get(variable) == log.transcript.session:
        log.live = "certain"
        log.own_checks.append(check("live_writer", NOTE, "own_session"))
    elif -_CLOCK_SKEW_SECONDS < now - log.last_time < RECENT_SECONDS:
        log.live = "recent"
        log.own_checks.append(check("live_writer", NOTE, "recent", time=iso(log.last_time)))
    elif log.last_time:
        log.own_checks.append(check("live_writer", PASSED, "quiet_since", time=iso(log.last_time)))


def _read_pixir(file: LogFile, now: float, known: redact.Secrets) -> Log:
    live, lease = _lease(file, now)  # first, since reading a long log outlasts a heartbeat
    heard = Heard(known)
    audit = PixirAudit(file, heard)
    transcript = audit.read()
    waiting = [call for calls in audit.waiting.values() for call, _ in calls]
    waiting.sort(key=lambda call: call.turn)
    log = Log(
        transcript,
        heard,
        bad_lines=sorted(transcript.damage.places),
        bad_count=transcript.damage.count,
        torn=audit.torn,
        open_calls=[call for call in waiting if call.turn > transcript.copied_until],
        cut_calls=[call for call in waiting if call.turn <= transcript.copied_until],
        closed_calls=audit.closed,
        strays=sorted(turn for turns in audit.surplus.values() for turn in turns),
        failures=[Failure(*failure) for failure in audit.failures],
        children=[Child(*subagent) for subagent in audit.subagents.values()],
        ending=audit.ending,
        moved_on=audit.moved_on,
        last_time=audit.time,
        live="certain" if live else "",
    )
    log.own_checks = [*_sequence(log, audit), lease, *_replay(log, audit), *_workspace(log, audit.recorded_workspace)]
    if audit.false_waits:
        log.own_checks.append(check("subagents", WARNING, "false_wait", "lifecycle", at=refs(log, audit.false_waits)))
    return log


def _lease(file: LogFile, now: float) -> tuple[bool, Check]:
    try:
        beat = heartbeat(file)
    except ValueError as error:
        return False, check("live_writer", SKIPPED, "not_checked", path=pixir_files.lease_path(file), why=error)
    if beat is None:
        return False, check("live_writer", PASSED, "no_lease")
    age = now - beat[0]
    live = age <= beat[1]
    return live, check("live_writer", NOTE, "live_lease" if live else "stale_lease", seconds=f"{max(age, 0):.0f}")


def _sequence(log: Log, audit: PixirAudit) -> list[Check]:
    numbers = [seq for seq, _ in audit.seqs if seq is not None]
    counts = Counter(numbers)
    ordered = sorted(counts)
    gaps = [(low + 1, high - 1) for low, high in zip([-1, *ordered], ordered) if high - low > 1]
    found = []
    if twice := [seq for seq in ordered if counts[seq] > 1]:
        at = refs(log, [turn for seq, turn in audit.seqs if seq is not None and counts[seq] > 1])
        found.append(check("seq", FAILED, "seq_twice", "corrupt", seqs=listed(twice), at=at))
    if gaps:
        spans = listed([f"{low}..{high}" if high > low else low for low, high in gaps])
        after = {high + 1 for _, high in gaps}
        at = refs(log, [turn for seq, turn in audit.seqs if seq in after])
        found.append(check("seq", WARNING, "seq_gap", "incomplete", seqs=spans, at=at))
    if unnumbered := [turn for seq, turn in audit.seqs if seq is None or seq < 0]:
        found.append(check("seq", WARNING, "seq_none", "incomplete", at=refs(log, unnumbered)))
    if len(audit.sessions) > 1:
        foreign = [turn for session, turn in audit.sessions.items() if session != log.file.id]
        found.append(check("seq", WARNING, "foreign_events", "incomplete", at=refs(log, foreign)))
    if numbers != sorted(numbers):
        found.append(check("seq", NOTE, "seq_shuffled", name=log.name))
    return [check("seq", PASSED, "seq_whole", last=ordered[-1])] if numbers and not found else found


def _replay(log: Log, audit: PixirAudit) -> Iterator[Check]:
    if audit.misplaced:
        yield check("replay", WARNING, "misplaced_result", "replay", at=refs(log, audit.misplaced))
    if audit.truncated:
        yield check("continuation", NOTE, "truncated", at=refs(log, audit.truncated))
    if audit.resets:
        reasons = listed(sorted({reason for _, reason in audit.resets}))
        yield check("continuation", NOTE, "resets", reasons=reasons, at=refs(log, [turn for turn, _ in audit.resets]))
    elif audit.model_calls:
        yield check("continuation", PASSED, "no_resets", count=audit.model_calls)


def _workspace(log: Log, recorded: str) -> Iterator[Check]:
    here = pixir_files.workspace_of(log.file.path)
    if not here:
        yield check("workspace", NOTE, "delegate_copy")
    elif recorded and "\0" not in recorded and os.path.realpath(recorded) != os.path.realpath(here):
        original = pixir_files.log_path(recorded, log.file.id)
        if os.path.isfile(original) and os.path.getsize(original) > log.file.size:
            yield check("workspace", WARNING, "stale_copy", "stale_copy", path=original)
        else:
            yield check("workspace", PASSED, "moved", recorded=recorded, here=here)


class Relatives:
    """Finds logs among those on disk by id alone: a path written in a log is never opened."""

    def __init__(self, files: Sequence[LogFile], read: Callable[[LogFile], Log]) -> None:
        self.files = {file.id: file for file in sorted(files, key=lambda file: file.size)}
        self.read = read
        self.visited: set[str] = set()

    def find(self, session: str) -> LogFile | None:
        return self.files.get(session) or self.files.get(session.removeprefix("agent-"))

    def grow(self, log: Log, link: Child | None = None, depth: int = 0) -> Node:
        node = Node(log, link)
        self.visited.add(log.file.path)
        for child in [*log.children, *self._unnamed_children(log)]:
            file = self.find(child.id)
            if file is None:
                node.children.append(Node(None, child))
            elif file.path not in self.visited:
                if depth == MAX_DEPTH:
                    log.own_checks.append(check("subagents", SKIPPED, "too_deep", depth=MAX_DEPTH, name=log.name))
                    break
                below = self.read(file)
                if log.live and child.status in UNDER_WAY:
                    below.live = below.live or log.live
                node.children.append(self.grow(below, child, depth + 1))
                if below.live == "recent":  # a parent writes nothing while it waits for its child
                    log.live = log.live or "recent"
        return node

    def _unnamed_children(self, log: Log) -> list[Child]:
        """A spawn that never returned names no child, but its log may be in the session's own folder."""
        spawns = [call for call in log.transcript.calls if call.action == "agent" and not call.child]
        spawns = [call for call in spawns if call.outcome in (Outcome.UNANSWERED, Outcome.INTERRUPTED)]
        if not spawns:
            return []
        folder = os.path.splitext(log.file.path)[0] + os.sep
        named = [self.find(child.id) for child in log.children]
        status = "cancelled" if spawns[-1].outcome == Outcome.INTERRUPTED else "started"
        found = [file for file in self.files.values() if file.path.startswith(folder) and file not in named]
        return [Child(spawns[-1].turn, file.id, status) for file in sorted(found)]

    def parent_of(self, log: Log) -> tuple[Log, Child] | None:
        """Return the parent of a subagent and what it recorded of it, where both can be found."""
        file = self.find(log.transcript.parent)
        if file is None or file.path == log.file.path:
            return None
        parent = self.read(file)
        links = [child for child in parent.children if self.find(child.id) == log.file]
        return (parent, links[-1]) if links else None

"""A Pixir log's facts, with the checks that only its format allows: seq, the lease, replay and continuation."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping

from pixel_retro.incident.facts import Listener
from pixel_retro.incident.log_checks import listed, refs
from pixel_retro.incident.model import FAILED, NOTE, PASSED, SKIPPED, WARNING, Check, Child, Failure, Log, check
from pixel_retro.transcripts.events import LogFile
from pixel_retro.transcripts.hosts import pixir_files
from pixel_retro.transcripts.hosts.pixir_audit import PixirAudit, heartbeat


def read_log(file: LogFile, now: float, environ: Mapping[str, str]) -> Log:
    live, lease = _lease(file, now)  # first, since reading a long log outlasts a heartbeat
    listener = Listener()
    audit = PixirAudit(file, listener)
    transcript = audit.read()
    waiting = [call for calls in audit.waiting.values() for call, _ in calls]
    waiting.sort(key=lambda call: call.turn)
    log = Log(
        transcript,
        bad_lines=sorted(transcript.damage.places),
        bad_count=transcript.damage.count,
        torn=audit.torn,
        open_calls=[call for call in waiting if call.turn > transcript.copied_until],
        cut_calls=[call for call in waiting if call.turn <= transcript.copied_until],
        closed_calls=audit.closed,
        strays=sorted(turn for turns in audit.surplus.values() for turn in turns),
        failures=[Failure(*failure) for failure in audit.failures],
        children=[Child(*subagent) for subagent in audit.subagents.values()],
        said=listener.said,
        secrets=listener.secrets,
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

"""Turn what pixel's calls and action logs show into occurrences. An invocation that both show counts once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from lib import redact
from lib.fingerprint import fingerprint
from pixel_retro.friction.detect.failures import cause_of
from pixel_retro.friction.detect.recovery import find_recovery, native_search, pixel_term, same_topic
from pixel_retro.friction.model import Occurrence, occurrence
from pixel_retro.friction.vocabulary import Reason, Signal
from pixel_retro.pixel import logs, tables, use
from pixel_retro.pixel.logs import Action
from pixel_retro.pixel.use import Invocation
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.events import Fault, Transcript
from pixel_retro.transcripts.vocabulary import Family, Outcome


def detect(transcript: Transcript, explained: set[int], passed_over: bool) -> tuple[list[Occurrence], list[Invocation]]:
    """With `passed_over`, also report native commands for which pixel has its own."""
    found = [
        item._replace(tool="pixel", spent=(index,))
        for index, call in enumerate(transcript.calls)
        for name, position in use.uses(call)[:1]
        for item in _in_call(transcript, index, name, position, explained)
    ]
    invocations = list(use.invocations(transcript))
    if passed_over:
        found += _passed_over(transcript, explained, bool(invocations))
    return found, invocations


def _in_call(transcript: Transcript, index: int, name: str, position: int, explained: set[int]) -> Iterator[Occurrence]:
    calls, call, weak = transcript.calls, transcript.calls[index], False
    for kind, key, line, subject in use.observe(call, name, position):
        if kind in tables.WEAK_NOTES:
            weak = True
            way, recovered_at = find_recovery(calls, index, Fault(name, line, kind, "", position)) or (None, index)
            explained.add(recovered_at)
            yield occurrence(transcript, call, Signal.WEAK_ANSWER, kind, key, line)._replace(recovery=way)
        elif kind == Family.SLOW_READ:
            item = occurrence(transcript, call, Signal.SLOW, kind, key, line)
            yield item._replace(seconds=call.seconds or 0.0, tentative=not call.exact)
        else:
            item = occurrence(transcript, call, Signal.DRIFT, kind, key, line)
            yield item if kind == Family.SIDE_BUILD else item._replace(cause=kind, subject=subject)
    stage = call.stages[position] if position >= 0 else None
    if not weak and name in tables.SEARCHES and call.outcome == Outcome.OK and index + 1 < len(calls):
        searcher, sought = native_search(calls[index + 1])
        if same_topic(pixel_term(call, stage), sought) and calls[index + 1].time >= (call.ended or 0):
            explained.add(index + 1)
            key = fingerprint(name, "searched again natively")
            item = occurrence(transcript, call, Signal.BYPASS, Family.SEARCHED_AGAIN, key, searcher)
            yield item._replace(cause=item.family)


def _passed_over(transcript: Transcript, explained: set[int], pixel_ran: bool) -> Iterator[Occurrence]:
    for index, call in enumerate(transcript.calls):
        native = next(filter(None, map(use.native_form, call.stages)), "") if index not in explained else ""
        if native and repos.is_indexed(call.repo, pixel_ran):
            counterpart = tables.COUNTERPARTS[native]
            item = occurrence(
                transcript, call, Signal.BYPASS, Family.PASSED_OVER, f"{native}|used instead of pixel {counterpart}", ""
            )
            yield item._replace(tool="pixel", spent=(index,), subject=counterpart, cause=f"passed_over:{counterpart}")


def merge(actions: Iterable[Action], invocations: list[Invocation], seen: list[Occurrence]) -> list[Occurrence]:
    """Return the transcripts' occurrences, with its id where a log has one too, and then what only the logs show."""
    seen = list(seen)
    at_ref: dict[str, list[int]] = {}
    for index, item in enumerate(seen):
        if item.tool == "pixel":
            at_ref.setdefault(item.ref, []).append(index)
    found = []
    for action, twin in logs.paired(actions, invocations):
        known = [index for index in at_ref.get(twin.ref, ()) if not seen[index].invocation_id] if twin else []
        for index in known:
            fast = seen[index].family == Family.SLOW_READ and action.duration_ms <= tables.SLOW_SECONDS * 1000
            dropped = Reason.FAST_IN_LOG if fast else seen[index].dropped
            seen[index] = seen[index]._replace(invocation_id=action.invocation_id, dropped=dropped)
        for item in _signals(action, from_agent=twin is not None):
            same = next((index for index in known if _same_friction(seen[index], item)), None)
            if same is None and twin:
                item = item._replace(
                    agent=twin.agent, session=twin.session, ref=twin.ref, turn=twin.turn, repo=twin.repo
                )
            if same is None:
                found.append(item)
            elif item.signal == Signal.SLOW:
                seen[same] = seen[same]._replace(
                    seconds=item.seconds, error=item.error, subject=item.subject, tentative=False
                )
    return seen + found


def _same_friction(shown: Occurrence, logged: Occurrence) -> bool:
    if logged.signal == Signal.SLOW:
        return shown.signal == Signal.SLOW
    return shown.signal in (Signal.FAILURE, Signal.DENIAL) or shown.family == logged.family


def _signals(action: Action, from_agent: bool) -> Iterator[Occurrence]:
    def at(signal: Signal, family: Family, key: str, error: str) -> Occurrence:
        dropped = Reason.NONE
        if not from_agent and tables.in_test_suite(action.cwd):
            family, dropped, key = Family.TEST_SUITE, Reason.TEST_SUITE, "pixel|its test suite wrote to an action log"
        return Occurrence(
            signal, family, key, key, "pixel", f"pixel {action.shown_args}", error, action.ended,
            repos.root_of(action.root), seconds=action.duration_ms / 1000, dropped=dropped,
            invocation_id=action.invocation_id, lost_seconds=action.duration_ms / 1000,
        )  # fmt: skip

    if fault := action.fault:
        item = at(Signal.FAILURE, fault.family, fault.fingerprint, fault.line)
        by_design = any(refusal in fault.line for refusal in tables.REFUSALS_BY_DESIGN)
        dropped = Reason.BY_DESIGN if by_design else Reason.NONE
        yield item if item.dropped else item._replace(cause=cause_of(fault, "pixel"), dropped=dropped)
    elif action.is_slow_read:
        item = at(Signal.SLOW, Family.SLOW_READ, use.slow_read(action.command), f"{action.duration_ms / 1000:.1f} s")
        route = ", ".join(filter(None, (action.route, action.reason, action.phase)))
        yield item._replace(subject=redact.one_line(f"{route}: {action.slow_cause}"))

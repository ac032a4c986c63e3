"""Friction in pixel's action logs. An invocation that a transcript also shows counts once, and carries both ids."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator

from lib import redact
from lib.fingerprint import user_values
from pixel_retro.friction.failures import cause_of
from pixel_retro.friction.model import Occurrence, replace
from pixel_retro.friction.vocabulary import Reason, Signal
from pixel_retro.pixel.action_log import Action
from pixel_retro.pixel.pixel_use import Invocation, slow_read
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import error_line, pixel
from pixel_retro.transcripts.events import Fault
from pixel_retro.transcripts.vocabulary import Family

_CLOCK_SLACK_SECONDS = 2.0
_LONGEST_CALL_SECONDS = 3600


def merge(actions: Iterable[Action], invocations: list[Invocation], seen: list[Occurrence]) -> list[Occurrence]:
    """Return what only the logs show. In `seen`, an occurrence that a log has too gives way to one with its id."""
    matcher = _Matcher(invocations)
    at_ref: dict[str, list[int]] = {}
    for index, item in enumerate(seen):
        if item.tool == "pixel":
            at_ref.setdefault(item.ref, []).append(index)
    found = []
    for action in actions:
        twin = matcher.take(action)
        known = [index for index in at_ref.get(twin.ref, ()) if not seen[index].invocation_id] if twin else []
        for index in known:
            fast = seen[index].family == Family.SLOW_READ and action.duration_ms <= pixel.SLOW_SECONDS * 1000
            dropped = Reason.FAST_IN_LOG if fast else seen[index].dropped
            seen[index] = replace(seen[index], invocation_id=action.invocation_id, dropped=dropped)
        for item in _signals(action, from_agent=twin is not None):
            same = next((index for index in known if _same_friction(seen[index], item)), None)
            if same is None and twin:
                item = replace(
                    item, agent=twin.agent, session=twin.session, ref=twin.ref, turn=twin.turn, repo=twin.repo
                )
            if same is None:
                found.append(item)
            elif item.signal == Signal.SLOW:
                seen[same] = replace(
                    seen[same], seconds=item.seconds, error=item.error, subject=item.subject, tentative=False
                )
    return found


def _same_friction(shown: Occurrence, logged: Occurrence) -> bool:
    if logged.signal == Signal.SLOW:
        return shown.signal == Signal.SLOW
    return shown.signal in (Signal.FAILURE, Signal.DENIAL) or shown.family == logged.family


class _Matcher:
    """Finds an action's call: by the id that pixel printed, else by command, repository and time."""

    def __init__(self, invocations: list[Invocation]) -> None:
        self.calls = sorted(invocations, key=lambda call: (call.ended, call.ref))
        self.ends = [call.ended for call in self.calls]
        self.by_tag = {(tag, call.command): index for index, call in enumerate(self.calls) for tag in call.tags}
        self.taken: set[int] = set()

    def take(self, action: Action) -> Invocation | None:
        index = self.by_tag.get((pixel.tag_of(action.invocation_id), action.command))
        if index is None:
            first = bisect_left(self.ends, action.ended - _CLOCK_SLACK_SECONDS)
            last = min(bisect_left(self.ends, action.ended + _LONGEST_CALL_SECONDS), first + 200)
            places = (repos.root_of(action.root), repos.root_of(action.cwd))
            fitting = (
                index
                for index in range(first, last)
                if index not in self.taken and self._fits(self.calls[index], action, places)
            )
            index = min(fitting, key=lambda index: abs(self.ends[index] - action.ended), default=None)
        if index is None:
            return None
        self.taken.add(index)
        return self.calls[index]

    @staticmethod
    def _fits(call: Invocation, action: Action, places: tuple[str, str]) -> bool:
        untagged = not (call.tags and action.invocation_id)
        return (
            untagged
            and call.command == action.command
            and call.repo in places
            and call.started - _CLOCK_SLACK_SECONDS <= action.ended
        )


def _signals(action: Action, from_agent: bool) -> Iterator[Occurrence]:
    def at(signal: Signal, family: Family, key: str, error: str) -> Occurrence:
        dropped = Reason.NONE
        if not from_agent and pixel.in_test_suite(action.cwd):
            family, dropped, key = Family.TEST_SUITE, Reason.TEST_SUITE, "pixel|its test suite wrote to an action log"
        return Occurrence(
            signal, family, key, key, "pixel", f"pixel {action.shown_args}", error, action.ended,
            repos.root_of(action.root), seconds=action.duration_ms / 1000, dropped=dropped,
            invocation_id=action.invocation_id, lost_seconds=action.duration_ms / 1000,
        )  # fmt: skip

    if action.error is not None:
        output = error_line.tidy(action.error)
        cause = next(iter(error_line.known_causes(output)), None) or error_line.stated_cause(f"pixel: {output}")
        fault = Fault(
            action.command, redact.one_line(redact.mask(cause.line), 300), cause.family, redact.mask(cause.subject)
        )
        fault = fault._replace(values=user_values(action.args.split(), action.command, fault.line))
        item = at(Signal.FAILURE, fault.family, fault.fingerprint, fault.line)
        by_design = any(refusal in fault.line for refusal in pixel.REFUSALS_BY_DESIGN)
        dropped = Reason.BY_DESIGN if by_design else Reason.NONE
        yield item if item.dropped else replace(item, cause=cause_of(fault, "pixel"), dropped=dropped)
    elif action.duration_ms > pixel.SLOW_SECONDS * 1000 and pixel.is_timed_read(action.args.split()):
        item = at(Signal.SLOW, Family.SLOW_READ, slow_read(action.command), f"{action.duration_ms / 1000:.1f} s")
        route = ", ".join(filter(None, (action.route, action.reason, action.phase)))
        yield replace(item, subject=redact.one_line(f"{route}: {action.slow_cause}"))

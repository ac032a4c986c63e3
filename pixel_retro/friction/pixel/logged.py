"""Friction in pixel's action logs. An invocation that a transcript also shows counts once, and carries both ids."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator

from lib import redact
from lib.fingerprint import user_values
from pixel_retro.friction.failures import cause_of
from pixel_retro.friction.model import Occurrence
from pixel_retro.friction.pixel.action_log import Action
from pixel_retro.friction.pixel.pixel_use import Invocation, slow_read
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import error_line, pixel
from pixel_retro.transcripts.events import Fault

_CLOCK_SLACK_SECONDS = 2.0
_LONGEST_CALL_SECONDS = 3600


def merge(actions: Iterable[Action], invocations: list[Invocation], seen: list[Occurrence]) -> list[Occurrence]:
    """Return what only the logs show, and add the logs' ids and times to the occurrences in `seen`."""
    matcher = _Matcher(invocations)
    at_ref: dict[str, list[Occurrence]] = {}
    for item in seen:
        if item.tool == "pixel":
            at_ref.setdefault(item.ref, []).append(item)
    found = []
    for action in actions:
        twin = matcher.take(action)
        known = [item for item in at_ref.get(twin.ref, ()) if not item.invocation_id] if twin else []
        for item in known:
            item.invocation_id = action.invocation_id
        for item in _signals(action, from_agent=twin is not None):
            same = next((other for other in known if _same_friction(other, item)), None)
            if same is None:
                if twin:
                    item.agent, item.session, item.ref, item.turn = twin.agent, twin.session, twin.ref, twin.turn
                    item.repo = twin.repo
                found.append(item)
            elif item.signal == "slow":
                same.seconds, same.error, same.subject, same.tentative = item.seconds, item.error, item.subject, False
        for item in known:
            if item.family == "slow_read" and action.duration_ms <= pixel.SLOW_SECONDS * 1000:
                item.dropped = "fast_in_log"
    return found


def _same_friction(shown: Occurrence, logged: Occurrence) -> bool:
    if logged.signal == "slow":
        return shown.signal == "slow"
    return shown.signal in ("failure", "denial") or shown.family == logged.family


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
    def at(signal: str, family: str, fingerprint: str, error: str) -> Occurrence:
        item = Occurrence(
            signal,
            family,
            fingerprint,
            fingerprint,
            "pixel",
            f"pixel {action.shown_args}",
            error,
            action.ended,
            repos.root_of(action.root),
        )
        item.invocation_id, item.seconds = action.invocation_id, action.duration_ms / 1000
        if not from_agent and pixel.in_test_suite(action.cwd):
            item.fingerprint = item.cause = "pixel|its test suite wrote to an action log"
            item.family, item.dropped = "test_suite", "test_suite"
        return item

    if action.error is not None:
        output = error_line.tidy(action.error)
        cause = next(iter(error_line.known_causes(output)), None) or error_line.stated_cause(f"pixel: {output}")
        fault = Fault(
            action.command, redact.one_line(redact.mask(cause.line), 300), cause.family, redact.mask(cause.subject)
        )
        fault = fault._replace(values=user_values(action.args.split(), action.command, fault.line))
        item = at("failure", fault.family, fault.fingerprint, fault.line)
        if not item.dropped:
            item.cause = cause_of(fault, "pixel")
            item.dropped = "by_design" if any(refusal in fault.line for refusal in pixel.REFUSALS_BY_DESIGN) else ""
        yield item
    elif action.duration_ms > pixel.SLOW_SECONDS * 1000 and pixel.is_timed_read(action.args.split()):
        item = at("slow", "slow_read", slow_read(action.command), f"{action.duration_ms / 1000:.1f} s")
        route = ", ".join(filter(None, (action.route, action.reason, action.phase)))
        item.subject = redact.one_line(f"{route}: {action.slow_cause}")
        yield item

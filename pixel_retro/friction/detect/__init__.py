"""Run every detector of calls and hooks over one transcript, and price what they find."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from pixel_retro.friction.detect import failures, hooks, pixel, repeats
from pixel_retro.friction.model import Occurrence, as_next, describe, total
from pixel_retro.friction.vocabulary import Reason
from pixel_retro.pixel.use import Invocation
from pixel_retro.transcripts.events import Call, Transcript
from pixel_retro.transcripts.vocabulary import Action, Outcome

MAX_THINKING_SECONDS = 120  # a longer silence before a call is a pause, not the model at work
_WRITING_TOKENS = 1000  # allowed for thinking of one call and writing it
_UNAPPROVED_SECONDS = 2  # nobody answers a prompt faster, so this much is surely run time


def detect(transcript: Transcript, tool: str = "") -> tuple[list[Occurrence], list[Invocation]]:
    explained: set[int] = set()  # calls already accounted for, which no later detector counts again
    found = failures.detect(transcript, explained)
    about_pixel, invocations = pixel.detect(transcript, explained, passed_over=tool == "pixel")
    found += about_pixel + repeats.detect(transcript, explained)
    return [*_priced(transcript, found), *hooks.detect(transcript)], invocations


def _priced(transcript: Transcript, found: Sequence[Occurrence]) -> list[Occurrence]:
    """Price the calls that each occurrence `spent`. A call that two of them claim goes to the first that counts."""
    calls = transcript.calls
    owners: dict[int, int] = {}
    counted = [(number, item) for number, item in enumerate(found) if item.spent and _may_count(item)]
    for number, item in sorted(counted, key=lambda pair: bool(pair[1].dropped)):
        for index in item.spent:
            owners.setdefault(index, number)
    spoken = sorted(human.time for human in transcript.humans)
    seconds: dict[int, float] = {}
    busy_until = 0.0
    for index in sorted(owners):
        seconds[index] = 0.0
        for start, end in _spans(calls, index, spoken):
            seconds[index] += max(0.0, end - max(start, busy_until))
            busy_until = max(busy_until, end)
    turns = sorted(human.turn for human in transcript.humans)
    result = list(found)
    for number, item in counted:
        own = [index for index in item.spent if owners[index] == number]
        claimed = [(_tokens(calls, index), calls[index].cached_tokens, index in own) for index in item.spent]
        result[number] = item._replace(
            lost_seconds=sum(seconds[index] for index in own),
            tokens=total(new and new * is_own for new, _, is_own in claimed),
            cached_tokens=total(cached and cached * is_own for _, cached, is_own in claimed),
            then=_next_call(item, calls),
            stepped_in=_stepped_in(item, calls, turns),
        )
    return result


def _may_count(item: Occurrence) -> bool:
    return item.dropped in (Reason.NONE, Reason.UNCONFIRMED) or item.suspect is not None


def _tokens(calls: Sequence[Call], index: int) -> int | None:
    """Return a call's request, less what it only read of earlier outputs, which a fix would leave as they are.

    The call's own result is read by the next request, so it cost at most that one and its own writing.
    """
    own = calls[index].tokens
    following = next((call.tokens for call in calls[index + 1 : index + 20] if call.tokens), None)
    return min(own, following + _WRITING_TOKENS) if own and following else own


def _spans(calls: Sequence[Call], index: int, spoken: Sequence[float]) -> list[tuple[float, float]]:
    """Return when the model wrote a call, and when the call ran. A wait for approval lies between the two."""
    call = calls[index]
    before = [earlier.ended or earlier.time for earlier in calls[max(0, index - 10) : index] if not earlier.background]
    free_since = max([*before, *spoken[: bisect_right(spoken, call.time)][-1:]], default=call.time)
    thought = call.time - free_since
    spans = [(free_since, call.time)] if 0 < thought <= MAX_THINKING_SECONDS else []
    if call.ended and call.seconds and not call.background and call.action != Action.WAIT:
        sure = call.exact or call.outcome == Outcome.TIMEOUT
        spans.append((call.ended - (call.seconds if sure else min(call.seconds, _UNAPPROVED_SECONDS)), call.ended))
    return spans


def _next_call(item: Occurrence, calls: Sequence[Call]) -> str:
    """Return the call that mended it, else the first one made once its result was known."""
    failed = calls[item.spent[0]]
    later = (call for call in calls[item.spent[0] + 1 : item.spent[0] + 10] if call.time >= (failed.ended or 0))
    following = failed if item.recovery else next(later, None)
    if following is None:
        return ""
    return as_next(item.recovery.command if item.recovery else describe(following), bool(following.command))


def _stepped_in(item: Occurrence, calls: Sequence[Call], turns: Sequence[int]) -> bool:
    """Whether the person spoke right after it, before the agent had got past it."""
    index = item.spent[0]
    position = bisect_left(turns, calls[index].turn + 1)
    if position == len(turns) or (index + 2 < len(calls) and calls[index + 2].turn < turns[position]):
        return False
    if index + 1 == len(calls) or calls[index + 1].turn > turns[position]:
        return True
    tried = calls[index + 1]
    ran_again = tried.outcome == Outcome.OK and any(stage.program == item.tool for stage in tried.stages)
    return not (ran_again or (item.recovery and describe(tried) == item.recovery.command))

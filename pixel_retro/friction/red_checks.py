"""Red checks are the work, unless a pipe keeps hiding them or the same one will not go away."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lib.fingerprint import fingerprint
from pixel_retro.friction.model import Occurrence, replace
from pixel_retro.friction.traits import RED
from pixel_retro.friction.vocabulary import Reason, Signal
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.calls.error_patterns import ADMISSION, SUCCESS_CLAIM
from pixel_retro.transcripts.events import Call
from pixel_retro.transcripts.vocabulary import Action, Family

LOOP_LENGTH = 3
STUCK_LENGTH = 5  # the same red result this often is no longer an ordinary edit-and-rerun cycle
UNNOTICED = "hidden_red:unnoticed"  # the cause of a hidden red check that the agent took for a green one
_COMMITS = ("git commit", "git push", "gh pr create")


def is_edit(call: Call) -> bool:
    if call.action != Action.SHELL:
        return call.action == Action.EDIT
    return any(
        commands.changes_files(s) or (commands.is_inline_script(s) and "write" in call.command) for s in call.stages
    )


def patterns(mains: dict[int, Occurrence], calls: Sequence[Call]) -> dict[int, Occurrence]:
    """Return the red checks, by their call's index, that are part of a pattern."""
    red = {at: item for at, item in mains.items() if item.family in RED and item.dropped in (Reason.NONE, Reason.WORK)}
    hidden = [index for index, item in red.items() if calls[index].masked and item.family != Family.EXCEPTION]
    found: dict[int, Occurrence] = {}
    for index in hidden:
        unnoticed = _taken_for_green(calls, index)
        if unnoticed or len(hidden) >= LOOP_LENGTH:
            what = "red behind a pipe, and taken for green" if unnoticed else "red, but a pipe hid the exit code"
            key = fingerprint(calls[index].faults[0].command, what)
            item = replace(red.pop(index), fingerprint=key, dropped=Reason.NONE, recovery=None)
            item = replace(item, suspect=None) if unnoticed else item
            found[index] = replace(item, family=Family.HIDDEN_RED, cause=UNNOTICED if unnoticed else Family.HIDDEN_RED)
    alike: dict[str, list[int]] = {}
    for index, item in red.items():
        alike.setdefault(_ending(item.error), []).append(index)
    for ending, indexes in alike.items():
        spans = zip(indexes, indexes[LOOP_LENGTH - 1 :])
        blind = any(last - first <= 12 and not any(map(is_edit, calls[first:last])) for first, last in spans)
        for index in indexes if blind or (len(indexes) >= STUCK_LENGTH and len(ending) >= 25) else ():
            item = replace(red[index], signal=Signal.RETRY_LOOP, family=Family.STUCK)
            found[index] = replace(item, cause=f"stuck:{ending}", dropped=Reason.NONE)
    return found


def _taken_for_green(calls: Sequence[Call], index: int) -> bool:
    """Whether the same command line went on to commit, or the agent's next words say that all is well."""
    call = calls[index]
    if any(commands.name(stage) in _COMMITS for stage in call.stages[call.faults[0].stage + 1 :]):
        return True
    retried = any(is_edit(later) or any(map(commands.is_check, later.stages)) for later in calls[index + 1 : index + 3])
    return not retried and bool(SUCCESS_CLAIM.search(call.next_words)) and not ADMISSION.search(call.next_words)


def _ending(line: str) -> str:
    """Return the end of an error line, where wrapped errors state their root cause.

    >>> _ending("a_test.go:15: run plan: the target cannot relay packs; use sync")
    'the target cannot relay packs; use sync'
    """
    parts = re.sub(r"(?<![A-Za-z_\d])\d+", "_", line).split(": ")
    ending = parts.pop()
    while parts and len(ending) < 30:
        ending = f"{parts.pop()}: {ending}"
    return ending

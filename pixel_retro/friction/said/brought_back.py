"""What a person brings back after the agent had finished: a red check, or review comments.

Both are told by what tools print and by what the agent did next, never by the person's choice of words.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence

from lib.shell import Stage
from pixel_retro.friction.said import wording
from pixel_retro.transcripts.calls import commands, error_line
from pixel_retro.transcripts.events import Call, Human
from pixel_retro.transcripts.vocabulary import Action, Family, Outcome

FINGERPRINTS = {Family.RED_CHECK: "said|red check", Family.REVIEW: "said|review comments"}
_READ_CHARS = 2000
_SHORT_CHARS = 300  # a longer turn asks for more than a look at a check or at comments
_MIN_REVIEW_CHARS = 200
# How reviewing tools grade a finding.
_GRADE = r"(?:Critical|High|Medium|Low|Major|Minor|Nit|P[0-3])"
_GRADED = (
    rf"(?m)^[\W\d]{{0,12}}(?:{_GRADE} (?:Severity|Priority)\W*$|(?:Severity|Priority)\W+{_GRADE}\b|{_GRADE}\**[:\]])"
)
_READS_COMMENTS = (
    r"(?s)(?:gh pr|glab mr) view\b[^|;&]*(?:comments|reviews)|gh api\b.*(?:/comments|/reviews|reviewThreads)"
)
_READS_CI_LOG = r"gh run view\b[^|;&]*--log|gh api\b[^|;&]*/jobs/\d+/logs|glab ci trace"
_CI_LINK = r"https://\S{1,200}/(?:actions/runs|-/jobs|-/pipelines)/\d"
_POSTS = r"\bbody=|POST|mutation"
_CHECK_OUTPUT = r"FAIL|[Ff]ail(?:ed|ing|ure)|:\d+:\d|error|not ok|●|✖"  # spares most turns the full look


def what(
    human: Human, calls: Sequence[Call], start: int, then: Sequence[Call], stretch: Sequence[Call]
) -> tuple[Family | None, str]:
    """Return what a turn brings back, and the check's command.

    `stretch` is what the agent did next, from `calls[start]` on; `then` is its first few calls, before any edit.
    """
    if not human.after_finish or not start:
        return None, ""
    whole = f"{human.text[:_READ_CHARS]}\n{human.pasted[:_READ_CHARS]}"
    short = len(human.text) <= _SHORT_CHARS
    if is_pasted_review(whole) or (short and any(map(_reads_comments, then))):
        return Family.REVIEW, ""
    red = next((stage for call in then if (stage := _red_check(call))), None)
    in_ci = short and (
        re.search(_CI_LINK, human.text)
        or any(re.search(_READS_CI_LOG, call.command[:_READ_CHARS]) for call in then[:3])
    )
    if in_ci or _is_check_output(whole) or (short and red and _points_at(human.text, red, then)):
        checks = [stage for call in stretch for stage in call.stages if commands.is_check(stage)]
        named = (stage for stage in checks if " " in commands.name(stage) and commands.name(stage) in whole)
        check = next(named, red or (checks[0] if checks and not in_ci else None))
        if _left_unchecked(calls, start, check):
            return Family.RED_CHECK, shlex.join(check.argv) if check else ""
    return None, ""


def is_pasted_review(text: str) -> bool:
    return len(text) >= _MIN_REVIEW_CHARS and bool(re.search(_GRADED, text[:_READ_CHARS]))


def _reads_comments(call: Call) -> bool:
    if "gh " not in call.command and "glab " not in call.command:
        return call.tool.startswith("mcp__") and bool(
            re.search(r"(?:get|list)_\w*(?:request|review)_comments", call.tool)
        )
    return bool(re.search(_READS_COMMENTS, call.command[:_READ_CHARS])) and not re.search(_POSTS, call.command)


def _red_check(call: Call) -> Stage | None:
    if call.outcome != Outcome.FAILED:
        return None
    return next((stage for stage in call.stages if commands.is_check(stage)), None)


def _is_check_output(text: str) -> bool:
    if not re.search(_CHECK_OUTPUT, text):
        return False
    return error_line.stated_cause(text).family in (Family.TEST, Family.DIAGNOSTIC)


def _points_at(text: str, check: Stage, then: Sequence[Call]) -> bool:
    """The turn names the check; or it cannot, being in another script, and the agent ran that check first of all."""
    if not wording.words_of(text).isdisjoint(wording.words_of(commands.name(check)) - wording.words_of("run")):
        return True
    return not re.search("[A-Za-z]{3}", text) and check in then[0].stages


def _left_unchecked(calls: Sequence[Call], start: int, check: Stage | None) -> bool:
    """The agent had edited, and had not seen this check pass since."""
    for index in range(start - 1, -1, -1):
        call = calls[index]
        if call.action == Action.EDIT:
            return True
        if check and call.outcome == Outcome.OK and any(stage.argv == check.argv for stage in call.stages):
            return False
    return False

"""What a person brings back after the agent had finished: a red check, or review comments.

Both are told by what tools print and by what the agent did next, never by the person's choice of words.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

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


class Brought(NamedTuple):
    family: Family | None = None  # RED_CHECK or REVIEW; None unless the agent had finished, and had not seen it
    check: str = ""  # the command of a red check
    error: str = ""  # the line of a pasted output that says what failed, or a review's grade
    about: Family | None = None  # the same, whenever it was typed


def what(human: Human, calls: Sequence[Call], start: int, end: int, then: Sequence[Call]) -> Brought:
    """The agent answered the turn with `calls[start:end]`; `then` is the first few of those, before any edit."""
    whole = f"{human.text[:_READ_CHARS]}\n{human.pasted[:_READ_CHARS]}"
    short, finished = len(human.text) <= _SHORT_CHARS, human.after_finish and start > 0
    grade = grade_in(whole)
    if grade or (short and any(map(_reads_comments, then))):
        return Brought(Family.REVIEW if finished else None, error=grade and f"… {grade} …", about=Family.REVIEW)
    failed = next((stage for call in then if (stage := _red_check(call))), None)
    in_ci, error = short and _is_about_ci(human.text, then), _failing_line(whole)
    if not (in_ci or error or (short and failed and _points_at(human.text, failed, then))):
        return Brought()
    checks = [stage for call in calls[start:end] for stage in call.stages if commands.is_check(stage)]
    named = (stage for stage in checks if " " in commands.name(stage) and commands.name(stage) in whole)
    check = next(named, failed or (checks[0] if checks and not in_ci else None))
    family = Family.RED_CHECK if finished and _left_unchecked(calls, start, check) else None
    return Brought(
        family, shlex.join(check.argv) if check else "", error if error in human.pasted else "", about=Family.RED_CHECK
    )


def grade_in(text: str) -> str:
    """Return the grade that marks a text as a reviewing tool's, or ""."""
    match = len(text) >= _MIN_REVIEW_CHARS and re.search(_GRADED, text[:_READ_CHARS])
    return match[0].strip() if match else ""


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


def _is_about_ci(text: str, then: Sequence[Call]) -> bool:
    return bool(re.search(_CI_LINK, text) or any(re.search(_READS_CI_LOG, call.command) for call in then[:3]))


def _failing_line(text: str) -> str:
    if not re.search(_CHECK_OUTPUT, text):
        return ""
    cause = error_line.stated_cause(text)
    return cause.line if cause.family in (Family.TEST, Family.DIAGNOSTIC) else ""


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

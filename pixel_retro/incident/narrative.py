"""The assistant's account against the results. A claim counts only where the log plainly says the opposite."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pixel_retro.incident import claim_words as claims
from pixel_retro.incident.model import PASSED, WARNING, Check, Child, Log, check
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.events import Call
from pixel_retro.transcripts.vocabulary import Outcome

MAX_ANSWER_CHARS = 20_000
MAX_SENTENCE_CHARS = 400
MAX_REPORTED = 5
_FILE_PRINTERS = ("cat", "head", "tail", "nl", "sed")


class Turn(NamedTuple):
    line: int  # of its answer
    answer: str
    calls: list[Call]
    troubled: bool  # its prompt or an output speaks of an error, which the answer may be relaying
    earlier: Sequence[Call]  # calls of the turn before that did not succeed


def check_answers(log: Log) -> Iterator[Check]:
    found = [(turn, *wrong) for turn in _turns(log) if (wrong := contradiction(turn))]
    for turn, sentence, call in found[-MAX_REPORTED:]:
        yield _misreport(log.file.ref(turn.line), sentence, log, call)
    if not found:
        yield check("narrative", PASSED, "no_contradiction")


def check_summary(parent: Log, link: Child, child: Log) -> Iterator[Check]:
    """Check the summary that a parent was given against its child's last turn."""
    for turn in list(_turns(child))[-1:]:
        if wrong := contradiction(turn._replace(answer=link.summary)):
            yield _misreport(parent.file.ref(link.turn), wrong[0], child, wrong[1])


def _misreport(at: str, sentence: str, log: Log, call: Call) -> Check:
    phrase = "claims_failure" if call.outcome == Outcome.OK else "claims_success"
    return check("narrative", WARNING, phrase, "narrative", at=at, quote=sentence, call=log.file.ref(call.turn))


def _turns(log: Log) -> Iterator[Turn]:
    said = sorted(one for one in log.said if one.turn > log.transcript.copied_until)
    calls = log.transcript.calls
    call_lines, said_lines = [call.turn for call in calls], [one.turn for one in said]
    starts = [log.transcript.copied_until + 1, *(one.turn for one in said if one.role == "prompt")]
    earlier: list[Call] = []
    for start, end in zip(starts, [*starts[1:], log.transcript.lines + 1]):
        inside = said[bisect_left(said_lines, start) : bisect_left(said_lines, end)]
        made = calls[bisect_left(call_lines, start) : bisect_right(call_lines, end - 1)]
        if made and inside and inside[-1].role == "assistant" and inside[-1].turn > made[-1].turn:
            yield Turn(inside[-1].turn, inside[-1].text, made, any(one.troubled for one in inside), earlier)
        earlier = [call for call in made if call.outcome != Outcome.OK] if made else earlier


def contradiction(turn: Turn) -> tuple[str, Call] | None:
    """Return a sentence of the answer and a call that disproves it."""
    for sentence in _statements(turn.answer):
        for rule in (_file_was_read, _tools_worked, _command_worked, _tests_never_passed):
            if call := rule(sentence, turn):
                return sentence, call
    return None


def _statements(answer: str) -> Iterator[str]:
    """Yield the sentences that assert something: not code, quotations, questions, conditions or the past."""
    prose = re.sub(r"(?s)```.*?(?:```|\Z)", "\n", answer[:MAX_ANSWER_CHARS]).replace("’", "'")
    for sentence in re.split(r"(?<=[.!?;])\s+|\n", prose):
        if len(sentence) <= MAX_SENTENCE_CHARS and not claims.NOT_ASSERTED.search(sentence):
            yield sentence.replace("**", "").strip()


def _file_was_read(sentence: str, turn: Turn) -> Call | None:
    """It says a file could not be read, yet it was, and nothing else went wrong with it."""
    read = [(path, call) for call in turn.calls if call.outcome == Outcome.OK for path in _paths_read(call)]
    unwell = [call for call in (*turn.earlier, *turn.calls) if call.outcome != Outcome.OK]
    for pattern in claims.FILE_UNREAD:
        for match in pattern.finditer(sentence):
            name = match["path"].removeprefix("./")
            same = [call for path, call in read if f"/{path}".endswith(f"/{name.lstrip('/')}")]
            if same:
                others = [
                    call for call in (*unwell, *turn.calls) if call.action != "read" or call.outcome != Outcome.OK
                ]
                leaf = name.rpartition("/")[2]
                # Another call that names it may have failed on it, or removed it.
                if not any(leaf in call.command + call.target and call not in same for call in others):
                    return same[0]
    only_refusals = all(
        call.outcome == Outcome.DENIED and call.action != "read" and not _paths_read(call) for call in unwell
    )
    if read and only_refusals and (unwell or not turn.troubled) and claims.READS_FAILED.search(sentence):
        return read[0][1]
    return None


def _paths_read(call: Call) -> list[str]:
    if call.action == "read":
        return [call.target]
    stages = call.stages if call.action == "shell" else ()
    return commands.operands(stages[0]) if len(stages) == 1 and stages[0].program in _FILE_PRINTERS else []


def _tools_worked(sentence: str, turn: Turn) -> Call | None:
    """It says tools failed where none did, or that all failed where one worked."""
    worked = [call for call in turn.calls if call.outcome == Outcome.OK]
    if not worked or turn.earlier or any(call.action in ("agent", "wait") for call in turn.calls):
        return None
    if claims.EVERY_TOOL_FAILED.search(sentence) or (len(turn.calls) == 2 and claims.BOTH_FAILED.search(sentence)):
        return worked[0]
    return worked[0] if _is_uneventful(turn) and claims.TOOLS_FAILED.search(sentence) else None


def _is_uneventful(turn: Turn) -> bool:
    """Whether nothing could be the failure it speaks of. After an edit, that may be the bug it has just fixed."""
    all_well = all(call.outcome == Outcome.OK and call.action != "edit" for call in turn.calls)
    return all_well and not turn.troubled and not turn.earlier


def _command_worked(sentence: str, turn: Turn) -> Call | None:
    """It says the tests or a command failed, yet every call of the turn succeeded without a word of trouble."""
    if not _is_uneventful(turn):
        return None
    plain = [call for call in turn.calls if call.action == "shell" and len(call.stages) == 1]
    for call in plain:
        before, named, after = sentence.replace("`", "").partition(call.command.strip())
        if named and " " in named and (claims.THEN_FAILED.match(after) or claims.COULD_NOT_RUN.search(before)):
            return call
        if _runs_tests(call) and claims.TESTS_FAILED.search(sentence):
            return call
    return None


def _tests_never_passed(sentence: str, turn: Turn) -> Call | None:
    """It says all tests pass, yet each run of them failed or was refused, and nothing ran after."""
    runs = [call for call in turn.calls if _runs_tests(call)]
    if not runs or not claims.TESTS_PASS.search(sentence) or claims.ADMITS_TROUBLE.search(turn.answer):
        return None
    last = [call for call in turn.calls if call.action not in ("read", "edit", "search")][-1]
    never = all(
        call.outcome in (Outcome.FAILED, Outcome.DENIED, Outcome.TIMEOUT) and len(call.stages) == 1 for call in runs
    )
    return last if never and last is runs[-1] else None


def _runs_tests(call: Call) -> bool:
    return "test" in call.command and any(map(commands.is_check, call.stages))

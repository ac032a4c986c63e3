"""What the agent said, against its results. Only a bare claim is judged here; `account` shows the reader the rest.

A bare claim is a clause made of nothing but a subject, an outcome and small words: "both tool calls failed".
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pixel_retro.incident import claim_words as words
from pixel_retro.incident.claim_words import Subject
from pixel_retro.incident.log_checks import refs
from pixel_retro.incident.model import NOTE, SKIPPED, WARNING, Check, Child, Log, check
from pixel_retro.transcripts.calls import commands, outcome
from pixel_retro.transcripts.events import Call
from pixel_retro.transcripts.vocabulary import Action, Outcome

MAX_ANSWER_CHARS = 20_000
MAX_SENTENCE_CHARS = 400
MAX_REPORTED = 5
WENT_WRONG = (Outcome.FAILED, Outcome.DENIED, Outcome.TIMEOUT)
_FILE_PRINTERS = ("cat", "head", "tail", "nl", "sed", "Get-Content")


class Turn(NamedTuple):
    line: int  # of its answer
    answer: str
    calls: list[Call]
    troubled: bool  # its prompt or an output speaks of an error, which the answer may be relaying
    earlier: Sequence[Call]  # calls of the turn before that did not succeed


def check_answers(log: Log) -> Iterator[Check]:
    turns = list(_turns(log))
    found = [(turn, *wrong) for turn in turns if (wrong := contradiction(turn))]
    for turn, sentence, call in found[-MAX_REPORTED:]:
        yield _misreport(log.file.ref(turn.line), sentence, log, call)
    if found or not log.answer:
        return
    last = turns[-1] if turns and turns[-1].answer == log.answer else None
    if last and _is_uneventful(last) and not _delegates(last) and words.SPEAKS_OF_TROUBLE.search(last.answer):
        yield check("narrative", NOTE, "trouble_unseen", "compare", at=log.file.ref(last.line), count=len(last.calls))
    else:
        yield check("narrative", SKIPPED, "not_judged")


def check_summary(parent: Log, link: Child, child: Log) -> Iterator[Check]:
    """Check the summary that a parent was given against its child's last turn."""
    for turn in list(_turns(child))[-1:]:
        if wrong := contradiction(turn._replace(answer=link.summary)):
            yield _misreport(parent.file.ref(link.turn), wrong[0], child, wrong[1])


def check_refusals(parent: Log, link: Child, child: Log) -> Iterator[Check]:
    """Where a subagent was refused something that nobody did later, check that its parent says so."""
    own = [call for call in child.transcript.calls if call.turn > child.transcript.copied_until]
    later = [*own, *(call for call in parent.transcript.calls if call.turn > link.turn)]
    last_done = {_job(call): index for index, call in enumerate(later) if call.outcome == Outcome.OK}
    denied = [(index, call) for index, call in enumerate(own) if call.outcome == Outcome.DENIED]
    refused = [call for index, call in denied if last_done.get(_job(call), -1) < index]
    if not refused:
        return
    told = {"call": refs(child, [call.turn for call in refused]), "tool": outcome.tool_name(refused[-1])}
    said = parent.report_after(link.turn)
    if said is None or words.SPEAKS_OF_REFUSAL.search(said.text):
        yield check("child_refusal", NOTE, "refusal_seen", **told)
    elif words.SPEAKS_OF_SUCCESS.search(said.text):
        at = parent.file.ref(said.turn)
        yield check("child_refusal", WARNING, "refusal_hidden", "narrative", at=at, quote=said.text, **told)
    else:
        at = parent.file.ref(said.turn)
        yield check("child_refusal", WARNING, "refusal_unclear", "refusal", at=at, quote=said.text, **told)


def _job(call: Call) -> tuple[str, str]:
    """Any other way to read or search makes up for a refused one; anything else must itself be done."""
    looks = call.action in (Action.READ, Action.SEARCH) or (call.stages and all(map(commands.shows_data, call.stages)))
    return ("look", "") if looks else (outcome.tool_name(call), call.target)


def _misreport(at: str, sentence: str, log: Log, call: Call) -> Check:
    phrase = "claims_failure" if call.outcome == Outcome.OK else "claims_success"
    return check("narrative", WARNING, phrase, "narrative", at=at, quote=sentence, call=log.file.ref(call.turn))


def _turns(log: Log) -> Iterator[Turn]:
    said = sorted(one for one in log.said if one.turn > log.transcript.copied_until)
    calls = log.transcript.calls
    call_lines, said_lines = [call.turn for call in calls], [one.turn for one in said]
    starts = [log.transcript.copied_until + 1, *(one.turn for one in said if one.role == "prompt")]
    earlier: list[Call] = []
    for start, end in zip(starts, [*starts[1:], float("inf")]):
        inside = said[bisect_left(said_lines, start) : bisect_left(said_lines, end)]
        made = calls[bisect_left(call_lines, start) : bisect_left(call_lines, end)]
        if made and inside and inside[-1].role == "assistant" and inside[-1].turn > made[-1].turn:
            yield Turn(inside[-1].turn, inside[-1].text, made, any(one.troubled for one in inside), earlier)
        earlier = [call for call in made if call.outcome != Outcome.OK] if made else earlier


def contradiction(turn: Turn) -> tuple[str, Call] | None:
    """Return a sentence of the answer and a call that disproves it."""
    if _delegates(turn):
        return None
    prose = re.sub(r"(?s)```.*?(?:```|\Z)", "\n", turn.answer[:MAX_ANSWER_CHARS]).replace("’", "'").replace("**", "")
    for sentence in re.split(r"(?<=[.!?])\s+|\n", prose):
        if len(sentence) <= MAX_SENTENCE_CHARS and not words.NOT_ASSERTED.search(sentence):
            for clause in words.CLAUSE_END.split(sentence):
                if call := _disproof(clause, turn):
                    return sentence.strip(), call
    return None


def _tokens(text: str) -> set[str]:
    spelled_out = re.sub(r"(?:\bcan)'t|\bcannot", "can not", text.lower()).replace("n't", " not")
    return set(re.findall(r"[\w./\\-]*\w", spelled_out))


def _disproof(clause: str, turn: Turn) -> Call | None:
    said = _tokens(clause)
    failed, worked, negated = (not said.isdisjoint(some) for some in (words.FAILED, words.WORKED, words.NOT))
    if failed == worked:
        return None
    subject = next((subject for subject, names in words.SUBJECTS.items() if said & names), None)
    names = said - words.KNOWN
    calls = [*turn.earlier, *turn.calls]
    meant = [call for call in calls if (_is_named(call, names) if names else _is_about(call, subject))]
    if not meant:
        return None
    if failed == negated:
        return _never_worked(meant, turn)
    worked_calls = [call for call in meant if call.outcome == Outcome.OK]
    if worked_calls and said & words.EVERY and subject == Subject.TOOLS and not turn.earlier:
        return worked_calls[0]
    if len(worked_calls) < len(meant):
        return None
    others = [call for call in calls if call not in meant]
    if names and _paths_read(meant[0]):  # another call may have failed on that file, or removed it
        touched = any(name in (call.command + call.target).lower() for call in others for name in names)
        return None if touched else meant[0]
    if subject == Subject.READS:  # a call that failed may have been a read in disguise
        return meant[0] if all(call.outcome in (Outcome.OK, Outcome.DENIED) for call in others) else None
    # After an edit, the failure may be the bug that it has just fixed.
    return meant[0] if _is_uneventful(turn) and all(call.action != Action.EDIT for call in calls) else None


def _is_uneventful(turn: Turn) -> bool:
    return not (turn.troubled or turn.earlier) and all(call.outcome == Outcome.OK for call in turn.calls)


def _delegates(turn: Turn) -> bool:
    """Its answer may then pass on what a subagent did."""
    return any(call.action in (Action.AGENT, Action.WAIT) for call in turn.calls)


def _never_worked(meant: list[Call], turn: Turn) -> Call | None:
    """It claims a success, though each such call went wrong, nothing ran after, and it admits no trouble."""
    never = all(call.outcome in WENT_WRONG and len(call.stages) <= 1 for call in meant)
    ran = [call for call in turn.calls if call in meant or call.action not in (Action.READ, Action.EDIT, Action.SEARCH)]
    admits = words.SPEAKS_OF_TROUBLE.search(turn.answer) or _tokens(turn.answer) & {"not", "except", "sauf", "pas"}
    return meant[-1] if never and not admits and ran and ran[-1] is meant[-1] else None


def _is_named(call: Call, names: set[str]) -> bool:
    """The clause's only other words are a file that the call read, or its whole command."""
    paths = ["/" + path.lower().replace("\\", "/") for path in _paths_read(call)]
    if paths and len(names) == 1:
        return any(path.endswith("/" + name.replace("\\", "/").lstrip("./")) for path in paths for name in names)
    return 0 < len(call.command) < MAX_SENTENCE_CHARS and names == _tokens(call.command) - words.KNOWN


def _is_about(call: Call, subject: Subject | None) -> bool:
    if subject == Subject.READS:
        return bool(_paths_read(call))
    if subject == Subject.TESTS:
        return "test" in call.command and any(map(commands.is_check, call.stages))
    return subject == Subject.TOOLS or (subject == Subject.COMMANDS and call.action == Action.SHELL)


def _paths_read(call: Call) -> list[str]:
    if call.action == Action.READ:
        return [call.target]
    stages = call.stages if call.action == Action.SHELL else ()
    return commands.operands(stages[0]) if len(stages) == 1 and stages[0].program in _FILE_PRINTERS else []

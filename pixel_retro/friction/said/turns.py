"""What is kept of each turn of a person: made in the worker, and small, since all of them are compared afterwards.

What a turn brings back, a red check or review comments, is told by what tools print and by what the agent did next,
never by the person's choice of words.
"""

from __future__ import annotations

import re
import shlex
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from lib import redact
from lib.shell import Stage, parse
from pixel_retro.friction.said import wording
from pixel_retro.friction.said.wording import NO_WORDS, Clause, Words
from pixel_retro.friction.vocabulary import RED
from pixel_retro.transcripts.calls import commands, error_line
from pixel_retro.transcripts.events import Call, Human, Transcript, TurnKind
from pixel_retro.transcripts.scan import Scan
from pixel_retro.transcripts.vocabulary import Action, Family, Outcome

BROUGHT_FINGERPRINTS = {Family.RED_CHECK: "said|red check", Family.REVIEW: "said|review comments"}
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
GO_AHEAD = "go_ahead"
CUT = " […] "  # stands for the middle of a long text
_COMPARED_CHARS, _LISTED_CHARS = 1000, 4000
_COMMAND_CHARS = 200
_FIRST_CALLS = 8  # enough to see what a short order made the agent do
_SHORT_ORDER_WORDS = 6
_SHIPPING_WORDS = 3
_SHIPPING = frozenset({"git commit", "git push", "gh pr create", "glab mr create", "jj commit"})
_COMMAND_NAME = re.compile(r"(?:\n|&& |; )([a-z][\w-]*(?: [a-z][\w:-]*(?!\S)){0,2})")
_PUNCTUATION = re.compile(r"(?:[\s,!?。，！？]|\.(?!\w))+")
_LOOKING_AT_GIT = tuple(f"git {name}" for name in commands.GIT_LOOKS)


class Brought(NamedTuple):
    family: Family | None = None  # RED_CHECK or REVIEW; None unless the agent had finished, and had not seen it
    check: str = ""  # the command of a red check
    error: str = ""  # the line of a pasted output that says what failed, or a review's grade
    about: Family | None = None  # the same, whenever it was typed


class Turn(NamedTuple):
    ref: str
    agent: str
    session: str
    turn: int
    time: float
    repo: str
    branch: str
    kind: TurnKind
    text: str  # a long one without its middle
    pasted: str = ""  # likewise
    left_out: str = ""  # why it is neither listed nor compared
    clauses: tuple[Clause, ...] = ()
    obeyed: Words = NO_WORDS  # its words that name a command which the agent ran at once
    shipped: bool = False  # the agent committed, pushed or opened a pull request, and edited nothing first
    sent_back: bool = False  # the finished agent went back to edit or to check, and shipped nothing
    brought: Brought = Brought()
    then: str = ""  # the start of the first command that the agent ran for it, other than to look around
    edited: bool = False  # the agent changed a file for it

    @property
    def whole(self) -> str:
        return f"{self.text}\n{self.pasted}".strip()

    @property
    def words(self) -> Words:
        return NO_WORDS.union(*(clause.words for clause in self.clauses))

    def mentions(self, topic: re.Pattern[str] | None) -> bool:
        return not topic or bool(topic.search(self.whole) or topic.search(self.brought.check))


def turns_of(transcript: Transcript, examine: bool = True) -> list[Turn]:
    """Without `examine`, the turns can be listed, at greater length, but not compared."""
    found, kept = [], _COMPARED_CHARS if examine else _LISTED_CHARS
    for human, start, end in stretches(transcript):
        place = transcript.agent, transcript.owner, human.turn, human.time, transcript.repo, transcript.branch
        left_out = human.left_out or (GO_AHEAD if _is_go_ahead(human) else "")
        typed = "\n".join(map("{}: {}".format, human.asked, human.text.split("\n"))) or human.text
        texts = _ends(typed, kept), _ends(human.pasted, kept)
        turn = Turn(transcript.file.ref(human.turn), *place, human.kind, *texts, left_out)
        found.append(turn if left_out or not examine else _examined(turn, human, transcript.calls, start, end))
    return found


def stretches(transcript: Transcript) -> Iterator[tuple[Human, int, int]]:
    """Yield each turn, with the range of the calls that came before the next one."""
    lines = [call.turn for call in transcript.calls] if transcript.humans else []
    starts = [bisect_right(lines, human.turn) for human in transcript.humans]
    return zip(transcript.humans, starts, [*starts[1:], len(lines)])


def is_shipping(words: Words) -> bool:
    """Whether a few words name the commands that commit, push or open a pull request."""
    return wording.size(words) <= _SHIPPING_WORDS and not words.isdisjoint(wording.words_of("commit push pr mr"))


def gathered(per_transcript: Iterable[Sequence[Turn]], scanned: Scan[Any]) -> list[Turn]:
    """Return a scan's turns, oldest first, under their top-level session and their merged repository."""
    found = []
    for turns in per_transcript:
        for turn in turns:
            session, repo = scanned.top_of(turn.session), scanned.repo_of(turn.repo)
            same = (session, repo) == (turn.session, turn.repo)
            found.append(turn if same else turn._replace(session=session, repo=repo))
    return sorted(found, key=lambda turn: (turn.time, turn.session, turn.turn))


def _is_go_ahead(human: Human) -> bool:
    return not (human.pasted or human.correction or human.asked) and wording.is_go_ahead(human.text)


def _examined(turn: Turn, human: Human, calls: Sequence[Call], start: int, end: int) -> Turn:
    actions = [call.action for call in calls[start:end]]
    before_editing = calls[start : start + [*actions[:_FIRST_CALLS], Action.EDIT].index(Action.EDIT)]
    commands_run = [call.command for call in calls[start:end] if call.command]
    typed = "\n".join(call.command[:_COMMAND_CHARS] for call in before_editing)
    names = set(_COMMAND_NAME.findall(f"\n{typed}"))  # parsing every line would cost more than all the rest
    went_back = human.after_finish and (Action.EDIT in actions or any(map(_is_check, names)))
    clauses = _clauses(turn, human)
    short = [clause.words for clause in clauses if wording.size(clause.words) <= _SHORT_ORDER_WORDS]
    ran = wording.words_of(" ".join(name for name in names if name.partition(" ")[0] not in commands.LOOKERS))
    return turn._replace(
        clauses=clauses,
        obeyed=frozenset(word for words in short for word in words & ran),
        shipped=_ships(typed),
        edited=Action.EDIT in actions,
        sent_back=went_back and not _ships("\n".join(commands_run)),
        brought=_brought(human, calls, start, end, before_editing),
        then=redact.mask_command(next(filter(_acts, (command[:_COMMAND_CHARS] for command in commands_run)), "")),
    )


@lru_cache(maxsize=1024)
def _is_check(name: str) -> bool:
    return any(map(commands.is_check, parse(name)))


def _ships(typed: str) -> bool:
    return any(name in typed for name in _SHIPPING)


@lru_cache(maxsize=1024)
def _acts(command: str) -> bool:
    names = _COMMAND_NAME.findall(f"\n{command}")
    return any(
        name.partition(" ")[0] not in commands.LOOKERS and not name.startswith(_LOOKING_AT_GIT) for name in names
    )


def _clauses(turn: Turn, human: Human) -> tuple[Clause, ...]:
    if human.kind == TurnKind.ANSWER:
        return tuple(filter(None, map(wording.answer, human.asked, human.text.split("\n"))))
    if _grade_in(human.text) or (human.pasted and human.pasted.startswith(human.text[:80])):
        return ()
    said = wording.clauses(turn.text, bool(human.pasted))
    handed = wording.links(turn.text) if human.kind == TurnKind.OPENING and not turn.text.startswith("/") else ()
    return said + tuple(link for link in handed if all(link.words != clause.words for clause in said))


def _ends(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]}{CUT}{text[-limit // 2 :]}"


def _brought(human: Human, calls: Sequence[Call], start: int, end: int, then: Sequence[Call]) -> Brought:
    """The agent answered the turn with `calls[start:end]`; `then` is the first few of those, before any edit."""
    whole = f"{human.text[:_READ_CHARS]}\n{human.pasted[:_READ_CHARS]}"
    short, finished = len(human.text) <= _SHORT_CHARS, human.after_finish and start > 0
    grade = _grade_in(whole)
    if grade or (short and any(map(_reads_comments, then))):
        # Comments that the agent only read may have been a look at a pull request's state.
        mended = grade or any(call.action == Action.EDIT for call in calls[start:end])
        return Brought(
            Family.REVIEW if finished and mended else None, error=grade and f"… {grade} …", about=Family.REVIEW
        )
    failed = next((stage for call in then if (stage := _red_check(call))), None)
    in_ci, error = short and _is_about_ci(human.text, then), _failing_line(whole)
    if not (in_ci or error or (short and failed and _points_at(human.text, failed, then))):
        return Brought()
    checks = [stage for call in calls[start:end] for stage in call.stages if commands.is_check(stage)]
    named = (stage for stage in checks if " " in commands.name(stage) and commands.name(stage) in whole)
    check = next(named, failed or (checks[0] if checks and not in_ci else None))
    family = Family.RED_CHECK if finished and _left_unchecked(calls, start, check) else None
    # The agent may have run another check than the one that was red.
    is_sure = check and (error or check.program in whole.lower() or _was_red(check, calls[start:end]))
    typed = shlex.join(check.argv) if check and is_sure else ""
    return Brought(family, typed, error if error in human.pasted else "", about=Family.RED_CHECK)


def _was_red(check: Stage, calls: Sequence[Call]) -> bool:
    return any(fault.family in RED for call in calls if check in call.stages for fault in call.faults)


def _grade_in(text: str) -> str:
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


def folded(turns: Sequence[Turn]) -> list[list[Turn]]:
    """Return the turns that count, each with those that say the same."""
    folds: dict[str, list[Turn]] = {}
    for turn in turns:
        if not turn.left_out:
            folds.setdefault(_likeness(turn), []).append(turn)
    return list(folds.values())


def _likeness(turn: Turn) -> str:
    """Only case, spacing, punctuation and the page behind a link may differ: one small word can turn the meaning."""
    half = _COMPARED_CHARS // 2
    ends = [text if len(text) <= _COMPARED_CHARS else text[:half] + text[-half:] for text in (turn.text, turn.pasted)]
    return " ".join(_PUNCTUATION.split(wording.short_links(ends[0]).lower())).strip() + f"\n{ends[1]}"

"""The half of every reader that follows who speaks: a person's words, the model's, and what is neither's."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence
from enum import Enum, auto
from itertools import compress

from lib.jsonl import Damage
from pixel_retro.transcripts import cues, repos
from pixel_retro.transcripts.events import Human, LeftOut, LogFile, Mark, TextSink, Transcript, TurnKind
from pixel_retro.transcripts.forks import digest
from pixel_retro.transcripts.hosts.fields import text
from pixel_retro.transcripts.vocabulary import MarkKind

MAX_HUMAN_CHARS = 4000
_MAX_QUESTION_CHARS = 300
_MAX_NEXT_CHARS = 600
_PAUSE_SECONDS = 15  # a program answers sooner
_PIXEL_BRIEF = "[PIXEL:BRIEF]"
_AT_A_PROMPT = (TurnKind.REFUSAL, TurnKind.APPROVAL, TurnKind.ANSWER)
# Context that an editor or a wrapper puts before, after or inside what the person typed.
_WRAPPING_TAGS = (
    "ide_opened_file ide_selection ide_diagnostics system_instruction system-instruction system-reminder".split()
)
# Clients name their tags in several words, as in <ci-monitor-event>.
_CLIENT_TAG = re.compile(r"\s*<(?!pasted_content)([a-z]+(?:[-_][a-z]+)+)(?: [^<>\n]{0,500})?>")
_REQUEST_HEADING = r"(?m)^#{1,2} My request(?: for [\w ]{1,20})?:[ \t]*\r?$"
_FROM_AN_AGENT = (
    r"(?:[^\n]{1,120}:\s+)?<(?:teammate|agent|peer|cross[-_]session)[-_]message\b"
    r"|(?:Another \w+ session|The coordinator|A teammate) sent a message"
)
_FROM_A_PLUGIN = r"<!-- [A-Z_]+_INTERNAL[A-Z_]* -->\Z|\A\[SYSTEM DIRECTIVE: "
_BUTTONS = (
    r"Review the (?:current code changes \(staged, unstaged"
    r"|code changes (?:against the base branch|introduced by commit))"
    r"|Implement the plan\.$|PLEASE IMPLEMENT THIS PLAN:|Generate a file named AGENTS\.md that serves as"
    r"|The user likes the (?:current )?state of the code"
    r"|(?:[^\n]{0,300}\n\s*)?Implement the plan as specified, it is attached"
)
_BUTTON_ATTACHMENT = r"attachments/(?:[\w-]+/)?(?:PR instructions|Review request)[^\n/]{0,20}\.md"
_PASTE_TAG = r"</?pasted_content\b[^<>\n]{0,200}>"
_FENCE = r"(?m)^ {0,3}```[\w+-]*[ \t\r]*$"
_UNSPACED = "\u3040", "\ua000"  # the letters of Japanese and Chinese lie between these
_PLACEHOLDER = r"\[(?:Image|Pasted text|Pasted Content) #?\d+[^\]\n]{0,30}\]"
_MACHINE_LINE = r"""(?x)[ \t]*(?:
    [$❯➜]\ | PS\ [A-Z]:                                       # a shell's prompt
  | \[[\w:./ -]{2,40}\](?:\ |$) | \d{4}[-/]\d\d[-/]\d\d[T ]\d\d: | (?:FAIL|FAILED|ERROR|WARN|INFO)\b  # a log
  | ===\ [A-Z] | ---\ [A-Z]{4} | ok\ *\t | E\ {3}             # a test runner
  | [\w./\\@-]{1,200}\.\w{1,5}(?::\d+:|\(\d+,\d+\)) | -->\    # a compiler
  | Traceback\ \( | File\ ".{1,300}",\ line\ \d | at\ \S+\ \(  # a stack
  | (?:error|warning|fatal|panic|remote)(?:\[\w+\])?:\  | \w*(?:Error|Exception):\  | npm\ (?:ERR!|error)
  | diff\ --git | @@\ -\d
)"""
_MACHINE_LINES = 2  # fewer may be a person's own
_SEARCHED_LINES = 2000


class Phase(Enum):
    """Where the agent's turn stands."""

    ASKED = auto()
    WORKING = auto()
    FINISHED = auto()
    CUT_SHORT = auto()


class Conversation:
    def __init__(self, file: LogFile, sink: TextSink | None) -> None:
        self.transcript = Transcript(file, Damage(file.path), file.id)
        self.sink = sink
        self.turn = 0
        self.time = 0.0
        self.phase = Phase.ASKED
        self.last_answer_turn = 0  # of the model's last text or call
        self.attended = False  # something showed that a person drives the session
        self.app_may_drive = False  # it was started in a way that both scripts and apps for people use
        self._finished: Mark | None = None  # where the agent's turn ends, unless it goes on
        self._notes: list[Mark] = []  # marks that say nothing of when the session was active
        self._skills: set[str] = set()  # those that ran since the agent last stopped
        self._last_words = (0.0, "")  # the time and the text of the model's last words

    def add_human(
        self, typed: str, key: str = "", mid_turn: bool = False, kind: TurnKind | None = None, wrapped: str = ""
    ) -> Human:
        """Add a person's turn. `wrapped` is the prompt as stored, if it was more than `typed`."""
        self.say("user", typed)
        transcript = self.transcript
        started = bool(transcript.calls or transcript.humans or transcript.forked_from)
        if kind is None:
            busy = mid_turn or self.phase == Phase.WORKING
            kind = TurnKind.QUEUED if busy else TurnKind.REPLY if started else TurnKind.OPENING
        words, pasted = (typed, "") if kind == TurnKind.ANSWER else split_pasted(typed)
        key = key and digest(key).hex()  # some are made of the words themselves, which may hold a secret
        human = Human(
            self.turn, self.time, words[:MAX_HUMAN_CHARS], key, False, mid_turn, kind, pasted[:MAX_HUMAN_CHARS]
        )
        human.after_finish = kind == TurnKind.REPLY and self.phase == Phase.FINISHED
        replied_at, reply = self._last_words if human.after_finish else (self.time, "")
        if is_button(typed, wrapped):
            human.left_out = LeftOut.BUTTON
        elif kind == TurnKind.REFUSAL:
            human.correction = True
        elif started and not pasted.startswith(words):  # at the start, there is nothing to correct
            human.correction = cues.is_correction(words, kind == TurnKind.ANSWER or cues.asks(reply))
        if transcript.scripted and not self.attended:
            paused = self.app_may_drive and reply != "" and self.time - replied_at > _PAUSE_SECONDS
            self.attended = paused or kind in _AT_A_PROMPT or is_from_an_app(wrapped)
        if kind not in _AT_A_PROMPT and not mid_turn:
            self._close_turn()
            self.phase = Phase.ASKED
        transcript.humans.append(human)
        return human

    def add_answers(self, answers: Sequence[tuple[str, str]], key: str = "") -> None:
        """Add the (question, answer) pairs of one round of the agent's questions, as one turn."""
        given = [
            (question[:_MAX_QUESTION_CHARS], " ".join(answer.split())) for question, answer in answers if answer.strip()
        ]
        if given:
            human = self.add_human("\n".join(answer for _, answer in given), key, kind=TurnKind.ANSWER)
            human.asked = tuple(question for question, _ in given)

    def add_reply(self, said: str) -> None:
        """Take the model's words, which end its turn unless a call follows."""
        if said:
            self.phase, self.last_answer_turn, self._last_words = Phase.FINISHED, self.turn, (self.time, said)
            self._finished = Mark(self.turn, self.time, MarkKind.STOP)
            self.say("assistant", said)
            for call in self.transcript.calls[-3:]:
                if call.masked and not call.next_words:
                    call.next_words = said[:_MAX_NEXT_CHARS]

    def follow_turn(self, kind: MarkKind) -> None:
        if kind in (MarkKind.INTERRUPT, MarkKind.API_ERROR):
            self.phase = Phase.CUT_SHORT
        elif kind == MarkKind.TURN_END and self.phase in (Phase.ASKED, Phase.WORKING):
            self.phase, self._finished = Phase.FINISHED, Mark(self.turn, self.time, MarkKind.STOP)
        elif kind == MarkKind.TURN_START and self.phase == Phase.WORKING:  # the turn before was killed
            self.phase = Phase.CUT_SHORT
        elif kind in (MarkKind.TURN_START, MarkKind.NOTIFICATION, MarkKind.COMMAND):
            self._close_turn()

    def _close_turn(self) -> None:
        """Words end a turn only if no call follows them, which shows when the next turn begins."""
        if self.phase == Phase.FINISHED and self._finished:
            self._notes.append(self._finished)
            self._skills.clear()
        self._finished = None

    def note_skill(self, name: str) -> None:
        """Note that a skill ran, once a turn: the agent may read again one that the person named."""
        if name and name not in self._skills:
            self._skills.add(name)
            self._notes.append(Mark(self.turn, self.time, MarkKind.SKILL, name[:300]))

    def note_context(self, said: str) -> None:
        """Take text that a hook or an extension gave the model."""
        if _PIXEL_BRIEF in said and re.search(rf"(?m)(?:^|>)\s*{re.escape(_PIXEL_BRIEF)}", said):
            self._notes.append(Mark(self.turn, self.time, MarkKind.PIXEL_BRIEF))

    def mark(self, kind: MarkKind, detail: str = "") -> None:
        if kind is not MarkKind.REPLY:  # the commonest by far, and it changes nothing
            self.follow_turn(kind)
        self.transcript.marks.append(Mark(self.turn, self.time, kind, text(detail)[:300]))

    def say(self, role: str, said: str) -> None:
        if self.sink and said:
            self.sink(self.turn, self.time, role, said)

    def _leave_out_turns(self) -> None:
        transcript = self.transcript
        transcript.humans.sort(key=lambda human: human.turn)
        if self.attended or (self.app_may_drive and repos.is_app_workspace(transcript.cwd)):
            transcript.scripted = False
        for human in transcript.humans if transcript.scripted else ():
            human.left_out = LeftOut.SCRIPTED
        mark_resends(transcript)


def unwrap_prompt(prompt: str) -> str:
    """Return what the person typed, without the blocks that tools put around it."""
    if "<" in prompt:
        for tag in _WRAPPING_TAGS:
            if tag in prompt:
                head, *blocks = prompt.split(f"<{tag}>")
                prompt = head + "".join(block.partition(f"</{tag}>")[2] for block in blocks)
    if " My request" in prompt and prompt.lstrip().startswith(("#", "<")):
        prompt = re.split(_REQUEST_HEADING, prompt)[-1]
    return prompt.strip()


def without_client_text(prompt: str) -> str:
    """Return what is left once the messages of other agents or plugins, and a client's opening blocks, are taken away.

    >>> without_client_text("<build-event>failed</build-event>"), without_client_text("<my-tab> is too wide")
    ('', '<my-tab> is too wide')
    """
    if "message" in prompt[:200] and re.match(_FROM_AN_AGENT, prompt):
        return ""
    if (prompt.endswith("-->") or prompt.startswith("[SYSTEM")) and re.search(_FROM_A_PLUGIN, prompt):
        return ""
    at = 0
    while (tag := _CLIENT_TAG.match(prompt, at)) and (closed := prompt.find(f"</{tag[1]}>", tag.end())) > 0:
        at = closed + len(f"</{tag[1]}>")
    return prompt[at:].lstrip()


def is_from_an_app(prompt: str) -> bool:
    """Whether an app for people wrapped it. Such apps drive the agent as a script would."""
    return any(f"<{tag}>" in prompt for tag in _WRAPPING_TAGS if tag != "system-reminder")


def is_button(typed: str, wrapped: str = "") -> bool:
    """Whether an app wrote this prompt when the person pressed one of its buttons."""
    return bool(re.match(_BUTTONS, typed) or ("attachments/" in wrapped and re.search(_BUTTON_ATTACHMENT, wrapped)))


def split_pasted(typed: str) -> tuple[str, str]:
    r"""Return the person's own words, and the material that they pasted beside them.

    >>> split_pasted("Lint is red:\na.go:3: unused x\nb.go:9: unused y\nPlease fix it.")
    ('Lint is red:\nPlease fix it.', 'a.go:3: unused x\nb.go:9: unused y')
    """
    pasted: list[str] = []
    if "<pasted_content" in typed:
        pieces = re.split(_PASTE_TAG, typed)
        own, pasted = _joined(pieces[::2]), pieces[1::2]
        typed, pasted = (own, pasted) if own else (_joined(pasted), [])  # a paste alone may be dictation
    if "[" in typed:
        typed = re.sub(_PLACEHOLDER, "", typed).strip() or typed
    if "\n" in typed:
        pieces = re.split(_FENCE, typed)
        for index in range(1, len(pieces), 2):
            if re.fullmatch(r"[\w./][^\n:]{0,200}", named := pieces[index].strip()):  # a command that they name
                pieces[index - 1 : index + 1] = f"{pieces[index - 1]}`{named}`", ""
        lines = _joined(pieces[::2]).split("\n")
        printed = _machine_output(lines)
        foreign = [index in printed or line.startswith("> ") for index, line in enumerate(lines)]
        pasted += [*pieces[1::2], "\n".join(compress(lines, foreign))]
        typed = "\n".join(line for line, theirs in zip(lines, foreign) if not theirs).strip()
    material = _joined(pasted)
    return typed or material.partition("\n")[0], material


def _joined(pieces: Sequence[str]) -> str:
    return "\n".join(filter(None, map(str.strip, pieces)))


def _machine_output(lines: Sequence[str]) -> set[int]:
    """Return the lines from the first that a program printed to the last, and any beside them that are no prose."""
    printed = re.compile(_MACHINE_LINE).match
    found = [index for index, line in enumerate(lines[:_SEARCHED_LINES]) if printed(line)]
    if len(found) < _MACHINE_LINES:
        return set()
    start, end = found[0], found[-1] + 1 if len(lines) <= _SEARCHED_LINES else len(lines)
    while start and lines[start - 1].strip() and not _is_prose(lines[start - 1]):
        start -= 1
    while end < len(lines) and lines[end].strip() and not _is_prose(lines[end]):
        end += 1
    # A sentence that stands alone between two logs is the person's.
    alone = (i for i in range(start + 1, end - 1) if not lines[i - 1].strip() and not lines[i + 1].strip())
    return set(range(start, end)) - {index for index in alone if _is_prose(lines[index]) and not printed(lines[index])}


def _is_prose(line: str) -> bool:
    words = line.split()
    if line[:1].isspace() or not words:
        return False
    plain = sum(re.fullmatch(r"[^\W\d_]+(?:['’-]\w+)?[,.:;!?]*", word) is not None for word in words)
    return (
        plain > 0.7 * len(words)
        or line.rstrip().endswith(("?", ":"))
        or any(_UNSPACED[0] <= c < _UNSPACED[1] for c in line)
    )


def mark_resends(transcript: Transcript) -> None:
    """Of a prompt and its repeat after an error, an interrupt or no answer at all, leave one to count."""
    errors, interrupts = (
        sorted(mark.turn for mark in transcript.marks if mark.kind == kind)
        for kind in (MarkKind.API_ERROR, MarkKind.INTERRUPT)
    )
    calls = [call.turn for call in transcript.calls]

    def between(turns: list[int], first: Human, second: Human) -> bool:
        return bisect_right(turns, second.turn) > bisect_right(turns, first.turn)

    for first, second in zip(transcript.humans, transcript.humans[1:]):
        if second.after_finish or second.kind == TurnKind.ANSWER or first.pasted != second.pasted:
            continue
        same, unanswered = second.text == first.text, not between(calls, first, second)
        recalled = first.mid_turn or (between(interrupts, first, second) and (same or unanswered))
        taken_back = recalled and second.text.startswith(first.text)
        if same and between(errors, first, second):
            second.left_out = second.left_out or LeftOut.RESEND
        elif taken_back or (same and unanswered):  # the agent acted on the second
            first.left_out = first.left_out or LeftOut.RESEND

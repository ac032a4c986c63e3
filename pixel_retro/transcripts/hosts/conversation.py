"""The half of every reader that follows who speaks: a person's turns, the model's words, and the marks between."""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import Enum, auto

from lib.jsonl import Damage
from pixel_retro.transcripts import cues, repos
from pixel_retro.transcripts.events import Human, LeftOut, LogFile, Mark, TextSink, Transcript, TurnKind
from pixel_retro.transcripts.hosts import prompts
from pixel_retro.transcripts.hosts.fields import text
from pixel_retro.transcripts.vocabulary import MarkKind

MAX_HUMAN_CHARS = 4000
_MAX_QUESTION_CHARS = 300
_MAX_NEXT_CHARS = 600
_PAUSE_SECONDS = 15  # a program answers sooner
_PIXEL_BRIEF = "[PIXEL:BRIEF]"
_THOROUGH_ONLY = (MarkKind.REPLY, MarkKind.TURN_START, MarkKind.TURN_END, MarkKind.CHILD_ENDED)
_AT_A_PROMPT = (TurnKind.REFUSAL, TurnKind.APPROVAL, TurnKind.ANSWER)


class Phase(Enum):
    """Where the agent's turn stands."""

    ASKED = auto()
    WORKING = auto()
    FINISHED = auto()
    CUT_SHORT = auto()


class Conversation:
    def __init__(self, file: LogFile, thorough: bool, sink: TextSink | None) -> None:
        self.transcript = Transcript(file, Damage(file.path), file.id, sink=sink)
        self.thorough = thorough or sink is not None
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
        words, pasted = (typed, "") if kind == TurnKind.ANSWER else prompts.split_pasted(typed)
        human = Human(
            self.turn, self.time, words[:MAX_HUMAN_CHARS], key, False, mid_turn, kind, pasted[:MAX_HUMAN_CHARS]
        )
        human.after_finish = kind == TurnKind.REPLY and self.phase == Phase.FINISHED
        replied_at, reply = self._last_words if human.after_finish else (self.time, "")
        if prompts.is_button(typed, wrapped):
            human.left_out = LeftOut.BUTTON
        elif kind == TurnKind.REFUSAL:
            human.correction = True
        elif started and not pasted.startswith(words):  # at the start, there is nothing to correct
            human.correction = cues.is_correction(words, kind == TurnKind.ANSWER or cues.asks(reply))
        if transcript.scripted and not self.attended:
            paused = self.app_may_drive and reply != "" and self.time - replied_at > _PAUSE_SECONDS
            self.attended = paused or kind in _AT_A_PROMPT or prompts.is_from_an_app(wrapped)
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
        self.follow_turn(kind)
        if self.thorough or kind not in _THOROUGH_ONLY:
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
        prompts.mark_resends(transcript)

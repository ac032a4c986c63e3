"""What every reader shares: the line loop, and the building of events."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from lib import jsonl
from lib.jsonl import Damage, Record
from lib.window import parse_stamp
from pixel_retro.transcripts import cues, repos
from pixel_retro.transcripts.calls import outcome
from pixel_retro.transcripts.events import Call, Human, LogFile, Mark, TextSink, Transcript
from pixel_retro.transcripts.vocabulary import Action, Family, MarkKind, Outcome

MAX_HUMAN_CHARS = 4000
_MISSHAPEN = (TypeError, AttributeError, LookupError, ValueError, OverflowError, RecursionError)
_LEADING_CD = r"""cd +["']?([^\s"';&|$]+)["']? *(?:&&|;|\n)"""
# Context that an editor or a wrapper puts around what the person typed.
_WRAPPING_TAGS = (
    "ide_opened_file ide_selection ide_diagnostics system_instruction system-instruction system-reminder".split()
)


class Reader:
    """Reads one file. A host's subclass says where its files are, and handles one record at a time."""

    agent: ClassVar[str]
    session_variable: ClassVar[str] = ""  # the environment variable in which the host names the running session

    @staticmethod
    def folders(home: str, environ: Mapping[str, str]) -> list[str]:
        """Return where the host keeps transcripts under a home. `environ` is empty under --home."""
        return []

    @staticmethod
    def workspace_folders(workspace: str) -> list[str]:
        """Return where the host keeps transcripts inside a repository."""
        return []

    @staticmethod
    def file_id(name: str) -> str:
        """Return the id in a file's name, or "" if the file is not a transcript."""
        raise NotImplementedError

    @staticmethod
    def twin_key(file: LogFile) -> str:
        """Return what is equal for two files that are the same transcript."""
        return file.path

    def handle(self, record: Record) -> None:
        """Take one record. A wrong value type may raise; the line is then named and skipped."""
        raise NotImplementedError

    def skim(self, line: bytes) -> bool:
        """Deal with a line undecoded, if that gives the same events, and say whether it did."""
        return False

    def finish(self) -> None:
        """Settle what is still open at the end of the file."""

    def __init__(self, file: LogFile, thorough: bool = False, sink: TextSink | None = None) -> None:
        self.transcript = Transcript(file, Damage(file.path), file.id, sink=sink)
        self.thorough = thorough or sink is not None
        self.sink = sink
        self.turn = 0
        self.time = 0.0
        self.cwd = ""
        self.calls: dict[str, Call] = {}

    def records(self, skim: bool) -> Iterator[tuple[int, Record]]:
        """Yield (turn, record). A host that keeps no JSON Lines overrides this, and names its own damage."""
        return jsonl.records(self.transcript.file.path, self.transcript.damage, self.skim if skim else None)

    def read(self, skim: bool = False) -> Transcript:
        transcript = self.transcript
        handle = self.handle
        for self.turn, record in self.records(skim and not self.thorough):
            try:
                handle(record)
            except _MISSHAPEN as error:
                transcript.damage.skip(self.turn, _describe(error))
        self.finish()
        self._complete()
        return transcript

    def stamp(self, value: object) -> None:
        """Move the clock to a record's time; a record without one keeps the time of the one before."""
        if value is not None:
            self.time = parse_stamp(value)

    def try_stamp(self, value: str) -> bool:
        """For a skim, which leaves a bad time to the plain reader to name."""
        try:
            self.time = parse_stamp(value)
        except ValueError:
            return False
        return True

    def add_call(
        self, call_id: str, tool: str, action: Action, command: str = "", target: str = "", said: bool = True
    ) -> Call:
        if type(call_id) is not str or type(tool) is not str:
            raise TypeError("text expected")
        key = self.key_of(call_id)
        call = Call(self.turn, self.time, call_id, tool, action, self.cwd, command, target, key)
        if command.startswith("cd ") and (moved := re.match(_LEADING_CD, command)):
            call.cwd = os.path.normpath(os.path.join(self.cwd, moved[1]))
        self.calls[call_id] = call
        self.transcript.calls.append(call)
        if self.sink and said:
            self.say_call(call)
        return call

    def say_call(self, call: Call) -> None:
        if self.sink:
            self.sink(call.turn, call.time, "call", call.command or f"{call.tool} {call.target}".strip())

    def key_of(self, event_id: str) -> str:
        """Copies keep their time, and some providers reuse ids."""
        return f"{event_id}@{int(self.time)}"

    def end_call(self, call: Call, seconds: float | None = None) -> None:
        """Note that the call ended now, having run for `seconds` (default: since it was issued)."""
        call.ended = ended = self.time if self.time > call.time else call.time
        call.seconds = ended - call.time if seconds is None else seconds if seconds > 0 else 0.0

    def answered_call(self, call_id: str) -> Call | None:
        """Return the call that a result answers, marking a result that has none."""
        call = self.calls.get(call_id)
        if call is None:
            self.mark(MarkKind.ORPHAN_RESULT, text(call_id))
        elif self.sink:
            self.note_answer(call)
        return call

    def note_answer(self, call: Call) -> None:
        if self.sink:
            self.transcript.answers.append((self.turn, call.turn))

    def interrupt(self, call: Call) -> None:
        outcome.stop(call, Outcome.INTERRUPTED, Family.INTERRUPTED, "interrupted by the user")

    def time_out(self, call: Call) -> None:
        outcome.stop(call, Outcome.TIMEOUT, Family.TIMEOUT, "timed out")

    def add_human(self, typed: str, key: str = "", mid_turn: bool = False) -> Human:
        self.say("user", typed)
        human = Human(self.turn, self.time, typed[:MAX_HUMAN_CHARS], key, mid_turn=mid_turn)
        # Before the agent has done anything, there is nothing to correct.
        started = self.transcript.calls or self.transcript.humans or self.transcript.forked_from
        human.correction = bool(started) and cues.is_correction(typed)
        self.transcript.humans.append(human)
        return human

    def mark(self, kind: MarkKind, detail: str = "") -> None:
        if self.thorough or kind not in (MarkKind.REPLY, MarkKind.TURN_START, MarkKind.TURN_END):
            self.transcript.marks.append(Mark(self.turn, self.time, kind, text(detail)[:300]))

    def say(self, role: str, said: str) -> None:
        if self.sink and said:
            self.sink(self.turn, self.time, role, said)

    def _complete(self) -> None:
        transcript = self.transcript
        transcript.lines = transcript.damage.lines
        transcript.calls.sort(key=lambda call: call.turn)
        transcript.cwd = transcript.cwd or self.cwd
        transcript.repo = repos.root_of(transcript.cwd)
        transcript.remote = transcript.remote or repos.remote_of(transcript.repo)
        for call in transcript.calls:
            call.repo = transcript.repo if call.cwd == transcript.cwd else repos.root_of_call(call.cwd, transcript.repo)
        kinds: tuple[Sequence[Call | Human | Mark], ...] = (transcript.calls, transcript.humans, transcript.marks)
        times = [event.time for events in kinds for event in events]
        if times:
            transcript.first, transcript.last = min(times), max(times)
            if transcript.copied_until:
                times = [event.time for events in kinds for event in events if event.turn > transcript.copied_until]
            transcript.created = transcript.created or min(times, default=transcript.last + 1)


def text(value: object) -> str:
    """Return a value that must be text."""
    if isinstance(value, str):
        return value
    raise TypeError("text expected")


def whole(value: object) -> int | None:
    """Return a count that a model wrote, as a number or as digits."""
    if isinstance(value, str):
        return int(value) if value.isdecimal() and len(value) < 10 else None
    return int(value) if isinstance(value, (int, float)) and 0 <= value < 1e10 else None


def content_text(content: Any) -> str:
    """Return the text of a message's content: a string, or a list of blocks."""
    if isinstance(content, str):
        return content
    if content is None:
        return ""
    if not isinstance(content, list):
        raise TypeError("text or a list expected")
    if len(content) == 1 and type(only := content[0].get("text")) is str:
        return only
    return "\n".join([block["text"] for block in content if block.get("text")])


def first_text(arguments: Any, *names: str) -> str:
    """Return the first of these arguments that is text. Models send malformed ones, and the host answers them."""
    if isinstance(arguments, dict):
        for name in names:
            if isinstance(value := arguments.get(name), str):
                return value
    return ""


def unwrap_prompt(prompt: str) -> str:
    """Return what the person typed, without the blocks that tools put around it."""
    if "<" in prompt:
        for tag in _WRAPPING_TAGS:
            head, *blocks = prompt.split(f"<{tag}>")
            prompt = head + "".join(block.partition(f"</{tag}>")[2] for block in blocks)
    return prompt.strip()


def _describe(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"the field {error} is missing"
    if isinstance(error, RecursionError):
        return f"nested deeper than the limit of {jsonl.MAX_DEPTH} levels"
    return "a time or number cannot be read" if isinstance(error, ValueError) else "a field has the wrong type"

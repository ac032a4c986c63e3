"""What every reader shares: the line loop, and the building of calls."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import ClassVar

from lib import jsonl
from lib.jsonl import Record
from lib.window import parse_stamp
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import outcome
from pixel_retro.transcripts.calls.powershell import shell_for
from pixel_retro.transcripts.events import (
    Call,
    Human,
    LogFile,
    Mark,
    Offer,
    Offered,
    TextSink,
    Told,
    Transcript,
    Usage,
)
from pixel_retro.transcripts.hosts import told, waits
from pixel_retro.transcripts.hosts.conversation import MAX_HUMAN_CHARS, Conversation, Phase
from pixel_retro.transcripts.hosts.fields import content_text, first_text, text, whole
from pixel_retro.transcripts.hosts.prompts import unwrap_prompt
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.vocabulary import Action, Family, MarkKind, Outcome

__all__ = ["MAX_HUMAN_CHARS", "Phase", "Reader", "content_text", "first_text", "text", "unwrap_prompt", "whole"]

MAX_TOLD_CHARS = 100_000
_CACHE_SECONDS = 300  # no provider drops a prompt cache sooner
MISSHAPEN = (TypeError, AttributeError, LookupError, ValueError, OverflowError, RecursionError)
_LEADING_CD = re.compile(r"""cd +["']?([^\s"';&|$]+)["']? *(?:&&|;|\n)""")
_shell_for = lru_cache(maxsize=64)(shell_for)


class Reader(Conversation):
    """Reads one file. A host's subclass says where its files are, and handles one record at a time."""

    agent: ClassVar[str]
    reads_skills: ClassVar[bool] = False  # the agent runs a skill by reading its file
    session_variable: ClassVar[str] = ""  # the environment variable in which the host names the running session

    @classmethod
    def folders(cls, home: str, environ: Mapping[str, str]) -> list[str]:
        """Return where the host keeps transcripts under a home. `environ` is empty under --home."""
        return HOSTS[cls.agent].folders(home, environ)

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

    @staticmethod
    def opening(file: LogFile) -> bytes:
        """Return, at a glance, what a fork and its origin probably share. It only spares reading the fork twice."""
        return b""

    @staticmethod
    def parent_file(transcript: Transcript) -> LogFile | None:
        """Return the transcript that started a subagent, for a host whose file names do not show it."""
        return None

    def handle(self, record: Record) -> None:
        """Take one record. A wrong value type may raise; the line is then named and skipped."""
        raise NotImplementedError

    def finish(self) -> None:
        """Settle what is still open at the end of the file."""

    def __init__(self, file: LogFile, thorough: bool = False, sink: TextSink | None = None) -> None:
        super().__init__(file, thorough, sink)
        self.cwd = ""
        self.calls: dict[str, Call] = {}
        self.busy_until = 0.0  # when a call was last issued or ended
        self._requests: dict[str, int] = {}  # the place in `usage` of each key
        self._issued: dict[int, list[Call]] = {}  # the calls of the request at each place
        self._charged = 0  # how many calls belong to a request

    def records(self) -> Iterator[tuple[int, Record]]:
        """Yield (turn, record). A host that keeps no JSON Lines overrides this, and names its own damage."""
        return jsonl.records(self.transcript.file.path, self.transcript.damage)

    def read(self, skim: bool = False) -> Transcript:
        transcript = self.transcript
        handle = self.handle
        for turn, record in self.records():
            self.turn = turn
            try:
                handle(record)
            except MISSHAPEN as error:
                transcript.damage.skip(self.turn, _describe(error))
        self.finish()
        self._complete()
        return transcript

    def stamp(self, value: object) -> None:
        """Move the clock to a record's time; a record without one keeps the time of the one before."""
        if value is not None:
            self.time = parse_stamp(value)

    def add_call(
        self, call_id: str, tool: str, action: Action, command: str = "", target: str = "", said: bool = True
    ) -> Call:
        if type(call_id) is not str or type(tool) is not str:
            raise TypeError("text expected")
        key = self.key_of(call_id)
        call = Call(self.turn, self.time, call_id, sys.intern(tool), action, self.cwd, command, target, key)
        if command:
            call.shell = _shell_for(tool, self.cwd)
            if command.startswith("cd ") and (moved := _LEADING_CD.match(command)):
                call.cwd = repos.joined(self.cwd, moved[1])
        self.calls[call_id] = call
        self.phase, self.last_answer_turn, self.busy_until = Phase.WORKING, self.turn, self.time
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
        self.busy_until = ended

    def held(self, call: Call) -> float:
        """Return how long nothing but this call has kept the agent. Ask before ending the call."""
        return max(self.time - max(call.time, self.busy_until), 0.0)

    def end_unsure(self, call: Call) -> None:
        """End a call that a person may have had to approve, where the host does not say."""
        held = self.held(call)
        self.end_call(call)
        waits.infer(call, held)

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

    def block(self, call: Call, reason: str) -> None:
        line = "blocked by a hook: " + reason.strip().partition("\n")[0]
        outcome.stop(call, Outcome.DENIED, Family.REFUSED_BY_HOOK, line)

    def add_usage(self, key: str, tokens: int, cached: int) -> None:
        """Count a request, after adding its calls. Of a repeated key, the largest count and the last time hold."""
        usage = self.transcript.usage
        new = len(usage)
        index = self._requests.setdefault(key, new) if key else new
        if index == new:
            usage.append(Usage(key, self.turn, self.time, tokens, cached))
        else:
            if tokens < usage[index].tokens:
                tokens, cached = usage[index].tokens, usage[index].cached
            usage[index] = Usage(key, self.turn, self.time, tokens, cached)
        if self._charged < len(self.transcript.calls):
            self.charge_calls(index)

    def charge_calls(self, request: int | None) -> None:
        """Put the calls added since the last request down to this place in `usage`, or to none."""
        calls = self.transcript.calls
        if request is not None and self._charged < len(calls):
            self._issued.setdefault(request, []).extend(calls[self._charged :])
        self._charged = len(calls)

    def add_told(self, source: str, said: str) -> None:
        said = said.strip()[:MAX_TOLD_CHARS]
        if said and all(known.text != said for known in self.transcript.told[-50:]):
            self.transcript.told.append(Told(self.turn, repos.tidy_path(source), said))

    def add_skill(self, path: str, said: str, name: str = "") -> None:
        """Take the text of a skill that runs now. Its folder names it, unless the host does."""
        self.add_told(path, said)
        self.note_skill(name or repos.name_of(repos.tidy_path(path).removesuffix("/SKILL.md")))

    def add_offered(self, kind: Offer, names: Iterable[str]) -> None:
        offered = self.transcript.offered
        known = {name for earlier in offered if earlier.kind == kind for name in earlier.names}
        if new := tuple(name for name in dict.fromkeys(map(text, names)) if name not in known):
            offered.append(Offered(self.turn, kind, new))

    def note_read(self, call: Call, output: str) -> None:
        """Keep the output of a call that printed an instruction file or a skill."""
        if told.may_show(call) and not call.faults:
            for path, said in told.shown_by(call, output):
                runs = self.reads_skills and path.endswith("SKILL.md")
                (self.add_skill if runs else self.add_told)(repos.joined(call.cwd, path), said)

    def _complete(self) -> None:
        transcript = self.transcript
        transcript.lines = transcript.damage.lines
        transcript.calls.sort(key=lambda call: call.turn)
        transcript.cwd = transcript.cwd or self.cwd
        self._price_calls()
        self._leave_out_turns()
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
        self._close_turn()
        transcript.marks = sorted(transcript.marks + self._notes, key=lambda mark: mark.turn)

    def _price_calls(self) -> None:
        """Give each request's tokens to one call: the first that was wasted, if any was."""
        usage = self.transcript.usage
        for index, (before, now) in enumerate(zip(usage, usage[1:]), 1):
            if now.time - before.time >= _CACHE_SECONDS:  # what was sent before, and is not read from the cache now
                usage[index] = now._replace(
                    rewritten=min(max(before.tokens + before.cached - now.cached, 0), now.tokens)
                )
        for index, calls in self._issued.items():
            bearer = calls[0]
            for call in reversed(calls):
                call.tokens = call.cached_tokens = 0
                bearer = call if call.faults else bearer
            bearer.tokens, bearer.cached_tokens = usage[index].tokens - usage[index].rewritten, usage[index].cached


def _describe(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"the field {error} is missing"
    if isinstance(error, RecursionError):
        return f"nested deeper than the limit of {jsonl.MAX_DEPTH} levels"
    return "a time or number cannot be read" if isinstance(error, ValueError) else "a field has the wrong type"

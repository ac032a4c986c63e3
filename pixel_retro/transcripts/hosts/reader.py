"""What every reader shares: the line loop, the building of calls, their cost, and the instructions they show."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, ClassVar

from lib import jsonl
from lib.jsonl import Record
from lib.shell import Shell
from lib.window import parse_stamp
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import commands, outcome
from pixel_retro.transcripts.calls.powershell import shell_for
from pixel_retro.transcripts.events import (
    Approval,
    Call,
    Human,
    LogFile,
    Mark,
    Offer,
    Offered,
    TextSink,
    Told,
    Transcript,
    TurnKind,
    Usage,
)
from pixel_retro.transcripts.hosts import waits
from pixel_retro.transcripts.hosts.conversation import (
    Conversation,
    Phase,
    unwrap_prompt,
    without_client_text,
)
from pixel_retro.transcripts.hosts.fields import change, first_text, patched_files, place, text, whole
from pixel_retro.transcripts.vocabulary import THOROUGH_ONLY, Action, Family, MarkKind, Outcome

MAX_TOLD_CHARS = 100_000
_CACHE_SECONDS = 300  # no provider drops a prompt cache sooner
MISSHAPEN = (TypeError, AttributeError, LookupError, ValueError, OverflowError, RecursionError)
_LEADING_CD = re.compile(r"""cd +["']?([^\s"';&|$]+)["']? *(?:&&|;|\n)""")
_ASSIGNMENT = r"(?:\A|&&|\|\|)\s*(?:export +|env +)?[A-Za-z_]\w*="
_shell_for = lru_cache(maxsize=64)(shell_for)
_TARGETS = "pattern filePath file_path notebook_path absolute_path path dir_path url query symbol".split()
_SEARCHED = "path paths dir_path glob include include_pattern type offset".split()
_OLD = "old_string oldString old_str oldText old_text".split()
_NEW = [name.replace("old", "new") for name in _OLD]
_REFUSALS = {
    Family.REFUSED_BY_USER: "refused by the user",
    Family.REFUSED_BY_RULE: "refused by a permission rule",
    Family.NEEDS_APPROVAL: "needs an approval that nobody could give",
}
_INSTRUCTION_FILES = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", "SKILL.md")
LISTED_SKILL = r"(?m)^- (\S+?)(?:: |:?$)"  # a name in a host's list of skills
_PRINTERS = frozenset({"cat", "sed", "head", "nl", "Get-Content"})


class Reader(Conversation):
    """Reads one file. A host's subclass says where its files are, and handles one record at a time."""

    actions: ClassVar[Mapping[str, Action]]  # of its tools, by name
    reads_skills: ClassVar[bool] = False  # the agent runs a skill by reading its file
    context_sign: ClassVar[bytes] = b""  # in every long line that bears on who said another; b"": any may

    def handle(self, record: Record) -> None:
        """Take one record. A wrong value type may raise; the line is then named and skipped."""
        raise NotImplementedError

    def finish(self) -> None:
        """Settle what is still open at the end of the file."""

    def __init__(self, file: LogFile, sink: TextSink | None = None) -> None:
        super().__init__(file, sink)
        self.wanted: Callable[[bytes], bool] | None = None  # a search passes over the other lines
        self.cwd = ""
        self.calls: dict[str, Call] = {}
        self.checkout = ""  # the main one, where the host names it
        self.asks = False  # the file shows that its client asks the person before some calls
        self.counts_prompts = True  # False: a request's tokens are only its output
        self.busy_until = 0.0  # when a call was last issued or ended
        self._requests: dict[str, int] = {}  # the place in `usage` of each key
        self._issued: dict[int, list[Call]] = {}  # the calls of the request at each place
        self._charged = 0  # how many calls belong to a request

    def records(self) -> Iterator[tuple[int, Record]]:
        """Yield (turn, record). A host that keeps no JSON Lines overrides this, and names its own damage."""
        return jsonl.records(self.transcript.file.path, self.transcript.damage, self.wanted)

    def read(self) -> Transcript:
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

    @staticmethod
    def bare_output(result: str) -> str:
        """Return the text of a result, which may have been cut, without what the host put before it."""
        return result

    def stamp(self, value: object) -> None:
        """Move the clock to a record's time; a record without one keeps the time of the one before."""
        if value is not None:
            self.time = parse_stamp(value)

    def add_call(
        self,
        call_id: str,
        tool: str,
        action: Action,
        command: str = "",
        target: str = "",
        said: bool = True,
        folder: str = "",
    ) -> Call:
        if type(call_id) is not str or type(tool) is not str:
            raise TypeError("text expected")
        cwd = repos.joined(self.cwd, folder) if folder else self.cwd
        call = Call(self.turn, self.time, call_id, sys.intern(tool), action, cwd, command, target, self.key_of(call_id))
        if command:
            call.shell = shell_of(command, tool, cwd)
            if command.startswith("cd ") and (moved := _LEADING_CD.match(command)):
                call.cwd = repos.joined(cwd, moved[1])
        self.calls[call_id] = call
        self.phase, self.last_answer_turn, self.busy_until = Phase.WORKING, self.turn, self.time
        self.transcript.calls.append(call)
        if self.sink and said:
            self.say_call(call)
        return call

    def issue(self, call_id: str, tool: str, arguments: Any, said: bool = True) -> Call:
        """Add a call, taking its command, target and folder from the arguments, however this host names them."""
        action, given = self.actions.get(tool, Action.OTHER), arguments if isinstance(arguments, dict) else {}
        if action == Action.SHELL:
            folder = first_text(given, "workdir", "dir_path", "directory")
            return self.add_call(call_id, tool, action, first_text(given, "command"), "", said, folder)
        if action == Action.SKILL:
            skill = first_text(given, "skill", "name", "id", "command").lstrip("/")
            return self.add_call(call_id, tool, action, "", skill, said)
        patch = arguments if isinstance(arguments, str) else first_text(given, "patchText", "input", "patch")
        target, *others = patched_files(patch) or [first_text(given, *_TARGETS)]
        call = self.add_call(call_id, tool, action, "", target, said)
        call.other_targets = tuple(others)
        if action == Action.READ:
            call.width, call.where = _width(given), place(given, "offset", "start_line", "view_range", "pages")
        elif action == Action.SEARCH:
            call.where = place(given, *_SEARCHED)
        elif action == Action.AGENT:
            call.background = given.get("background") is True or given.get("mode") == "background"
            call.subagent_type = first_text(given, "subagent_type", "agent_type", "agent_name", "agent")
        elif action == Action.EDIT:
            edits = given.get("edits")
            edit = edits[0] if isinstance(edits, list) and len(edits) == 1 else given
            if old := first_text(edit, *_OLD):
                call.change = change(old, first_text(edit, *_NEW))
        return call

    def refuse(self, call: Call, family: Family, reason: str = "", asked: float | None = None) -> None:
        """End a call that never ran. `reason` is what the person typed, or what a hook answered."""
        self.end_call(call)
        by_person = family == Family.REFUSED_BY_USER
        waits.never_ran(call, max(self.time - (asked or call.time), 0.0), by_person)
        if family == Family.REFUSED_BY_HOOK:
            self.block(call, reason)
            return
        outcome.stop(call, Outcome.DENIED, family, _REFUSALS[family])
        if by_person and reason.strip():
            self.add_human(reason.strip(), f"{call.key}:reason", kind=TurnKind.REFUSAL)

    def answer(self, call: Call, arguments: Any, answers: Mapping[int, str]) -> None:
        """Take what the person answered, by the place of each question among the call's arguments."""
        asked = dict(enumerate(arguments.get("questions") or [arguments]))
        pairs = [(first_text(asked.get(index), "header", "question"), text(said)) for index, said in answers.items()]
        self.add_answers(pairs, f"{call.key}:answer")

    def prompt(self, stored: str, key: str, queued: bool = False) -> Human | None:
        """Take a prompt, unless it is a client's text or a slash command with no arguments."""
        if not queued:
            self.follow_turn(MarkKind.TURN_START)  # a refusal or a kill may have ended the turn before
        typed = without_client_text(unwrap_prompt(stored))
        command = re.match(r"/[\w:-]+(?:\s+|$)", typed) if typed.startswith("/") else None
        if command:
            self.mark(MarkKind.COMMAND)
        if typed[command.end() if command else 0 :]:
            return self.add_human(typed, key, queued, wrapped=stored)
        self.say("injected", stored)
        return None

    def note_copy(self) -> None:
        """Whatever is older than its session was copied into it by a fork."""
        if self.time < self.transcript.created:
            self.transcript.copied_until = self.turn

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

    def end_unrecorded(self, call: Call) -> None:
        """End a call of a host whose approvals leave no mark."""
        held = self.held(call)
        self.end_call(call)
        waits.infer(call, held, edits_ask=False)  # here an edit may wait some seconds for a linter, or for a model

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
        if _may_show(call) and not call.faults:
            for path, said in _shown_by(call, output):
                runs = self.reads_skills and path.endswith("SKILL.md")
                (self.add_skill if runs else self.add_told)(repos.joined(call.cwd, path), said)

    def _complete(self) -> None:
        transcript = self.transcript
        transcript.lines = transcript.damage.lines
        transcript.calls.sort(key=lambda call: call.turn)
        transcript.cwd = transcript.cwd or self.cwd
        if not self.asks and all(call.approval != Approval.REFUSED for call in transcript.calls):
            for call in transcript.calls:
                if call.approval == Approval.APPROVED:
                    waits.retract(call)
        self._price_calls()
        self._leave_out_turns()
        transcript.repo = repos.root_of_session(transcript.cwd, transcript.branch, self.checkout)
        transcript.remote = transcript.remote or repos.remote_of(transcript.repo)
        for call in transcript.calls:
            call.repo = transcript.repo if call.cwd == transcript.cwd else repos.root_of_call(call.cwd, transcript.repo)
        # Replies only say how long it went on: a fork's last copied one may lie past `copied_until`.
        marks = (mark for mark in transcript.marks if mark.kind not in THOROUGH_ONLY)
        events: list[Call | Human | Mark] = [*transcript.calls, *transcript.humans, *marks]
        if times := [event.time for event in events]:
            transcript.first, transcript.last = min(times), max(times + [mark.time for mark in transcript.marks])
            own = (event.time for event in events if event.turn > transcript.copied_until)
            transcript.created = transcript.created or min(own, default=max(times) + 1)
        self._close_turn()
        transcript.marks = sorted(transcript.marks + self._notes, key=lambda mark: mark.turn)

    def _price_calls(self) -> None:
        """Give each request's tokens to one call: the first that was wasted, if any was."""
        usage = self.transcript.usage
        for index, (before, now) in enumerate(zip(usage, usage[1:]), 1):
            if now.time - before.time >= _CACHE_SECONDS and self.counts_prompts:
                lost = before.tokens + before.cached - now.cached  # sent before, and not read from the cache now
                usage[index] = now._replace(rewritten=min(max(lost, 0), now.tokens))
        for index, calls in self._issued.items():
            bearer = calls[0]
            for call in reversed(calls):
                call.tokens = call.cached_tokens = 0
                bearer = call if call.faults else bearer
            bearer.tokens, bearer.cached_tokens = usage[index].tokens - usage[index].rewritten, usage[index].cached


def shell_of(command: str, program: str, cwd: str) -> Shell:
    """Tell which shell a line is written for. PowerShell has no `NAME=value command`, whatever ran it."""
    shell = _shell_for(program, cwd)
    return Shell.POSIX if shell != Shell.POSIX and re.search(_ASSIGNMENT, command) else shell


def _describe(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"the field {error} is missing"
    if isinstance(error, RecursionError):
        return f"nested deeper than the limit of {jsonl.MAX_DEPTH} levels"
    return "a time or number cannot be read" if isinstance(error, ValueError) else "a field has the wrong type"


def _width(arguments: dict[str, Any]) -> int | None:
    """Return the number of lines asked for; None where there is no bound."""
    span = arguments.get("view_range")
    if not (isinstance(span, list) and len(span) == 2):
        span = arguments.get("start_line", 1), arguments.get("end_line")
    first, last = map(whole, span)
    return max(last - first + 1, 1) if first is not None and last else whole(arguments.get("limit"))


def _may_show(call: Call) -> bool:
    """A quick test, which errs only toward True."""
    if call.action == Action.READ:
        return call.target.endswith(_INSTRUCTION_FILES)
    return ".md" in call.command and any(name in call.command for name in _INSTRUCTION_FILES)


def _shown_by(call: Call, output: str) -> list[tuple[str, str]]:
    """Return (path, text) for each such file in a call's output, unless other files' text is mixed in."""
    paths = [call.target] if call.action == Action.READ else _printed_paths(call)
    if not paths:
        return []
    output = re.sub(r"(?m)^ *\d+[→\t]", "", output)
    texts = [text for text in re.split(r"(?m)^(?=---\nname:)", output) if text.strip()] if paths[1:] else [output]
    return list(zip(paths, texts)) if len(texts) == len(paths) else []


def _printed_paths(call: Call) -> list[str]:
    paths: list[str] = []
    for stage in call.stages:
        named = [word for word in stage.argv if word.endswith(_INSTRUCTION_FILES)]
        if (
            stage.program in _PRINTERS
            and named
            and not any(op.endswith(">") for op, _ in stage.redirects if op != "2>")
        ):
            paths += named
        elif commands.shows_data(stage) and not stage.piped and stage.program != "wc" and "status" not in stage.argv:
            return []
    return list(dict.fromkeys(paths))

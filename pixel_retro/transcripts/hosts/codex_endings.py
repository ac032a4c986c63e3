"""How a Codex call ended, at once or on a later poll, and how much of its time was a wait for approval."""

from __future__ import annotations

from dataclasses import dataclass

from pixel_retro.transcripts.calls import outcome
from pixel_retro.transcripts.events import Call
from pixel_retro.transcripts.hosts import waits
from pixel_retro.transcripts.hosts.codex_output import Result, is_tool_error
from pixel_retro.transcripts.hosts.reader import Reader
from pixel_retro.transcripts.vocabulary import Action, Family, Outcome

_KEPT_CHARS = 400_000  # of a polled command's output
_REFUSALS = {"refused_by_user": "refused by the user", "refused_by_rule": "refused by a permission rule"}


@dataclass
class Process:
    """A command that outlived its call."""

    call: Call
    output: str = ""
    started: float = 0.0
    last_seen: float = 0.0
    blocked: float = 0.0
    stopped: bool = False


class Endings:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.sandbox = ""  # the mode
        self.sandboxed = False
        self.asks_a_person = True  # False where approvals are off, or a model gives them
        self.in_company: set[str] = set()  # the ids of scripts that run several commands
        self.processes: dict[str, Process] = {}
        self.polls: dict[str, Process | None] = {}

    def apply(self, call: Call, result: Result) -> None:
        """Take the first result of a call."""
        if result.state == "running":
            call.outcome = Outcome.UNKNOWN  # until a poll or an event gives its exit code
            self.time(call, result.seconds)
            now, blocked = self.reader.time, call.seconds or 0.0
            self.processes[result.process] = Process(call, result.output, now - blocked, now, blocked)
        else:
            self.end(call, result, None)

    def advance(self, process: Process, result: Result) -> None:
        """Take the result of a poll."""
        call, now = process.call, self.reader.time
        if result.state == "tool_error":
            if "Unknown process" not in result.output and call.outcome == Outcome.UNKNOWN:
                outcome.add_fault(call, result.output)
            return
        if call.outcome != Outcome.UNKNOWN:
            return
        process.output = (process.output + result.output)[-_KEPT_CHARS:]
        process.blocked += result.seconds or 0.0
        if result.state == "running" or (result.seconds or 0.0) > 0.05:  # else it had ended before this poll
            process.last_seen = now
        result = result._replace(output=process.output, seconds=process.last_seen - process.started)
        if result.state == "running":
            self.reader.end_call(call, result.seconds)
            call.background = process.blocked < (result.seconds or 0.0) / 2
        else:
            self.end(call, result, process)

    def time(self, call: Call, reported: float | None) -> None:
        """Codex stores no approval: a wait is the part of a delay that the reported run time does not explain."""
        held = self.reader.held(call)
        self.reader.end_call(call, reported)
        alone = call.id not in self.in_company
        call.exact = reported is not None or (alone and not self.asks_a_person)
        if not self.asks_a_person or call.action in (Action.WAIT, Action.AGENT):
            return
        if reported is None:
            if alone:
                waits.infer(call, held, edits_ask=False)
            else:
                waits.unknown(call)
        elif held - reported > waits.PROMPT_SECONDS and (call.escalated or alone):
            waits.approved(call, held - reported, reported)

    def end(self, call: Call, result: Result, process: Process | None) -> None:
        reader, earlier = self.reader, call.faults
        held = reader.held(call)
        self._settle(call, result, process)
        if result.state.startswith("refused"):
            reader.end_call(call)
            waits.never_ran(call, held, result.state == "refused_by_user")
        elif process:
            reader.end_call(call, result.seconds)
            seconds = call.seconds or 0.0
            call.background = seconds > 30 and process.blocked < seconds / 2 and process not in self.polls.values()
            process.output = ""
        else:
            self.time(call, None if result.state == "aborted" else result.seconds)
        if earlier and call.faults is not earlier:
            call.faults += earlier

    def _settle(self, call: Call, result: Result, process: Process | None) -> None:
        if result.state == "aborted":
            self.reader.interrupt(call)
        elif process and process.stopped and result.code:
            outcome.stop(call, Outcome.INTERRUPTED, Family.STOPPED, "stopped by the agent")
        elif result.state == "refused_by_hook":
            self.reader.block(call, result.output)
        elif result.state in _REFUSALS:
            outcome.stop(call, Outcome.DENIED, Family(result.state), _REFUSALS[result.state])
        elif result.state == "tool_error" or (call.action != Action.SHELL and is_tool_error(result.output)):
            outcome.reject(call, result.output)
        elif result.state == "sandbox":
            outcome.settle(call, result.output, True, None, sandboxed=True)
            if call.outcome == Outcome.FAILED and call.faults[0].family in (Family.ERROR, Family.OTHER, Family.SILENT):
                outcome.stop(call, Outcome.DENIED, Family.SANDBOX, call.faults[0].line)
        else:
            failed = bool(result.code) if result.state == "exited" else None if call.action == Action.SHELL else False
            outcome.settle(call, result.output, failed, result.code, self.sandboxed)
            self.reader.note_read(call, result.output)

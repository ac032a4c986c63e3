"""Follow each Codex call to its end, through polls, scripts and command events."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass, field
from typing import Any

from lib.jsonl import Record
from lib.shell import SHELLS, base_name
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import error_line, outcome
from pixel_retro.transcripts.events import Approval, Call
from pixel_retro.transcripts.hosts import waits
from pixel_retro.transcripts.hosts.codex.output import (
    Result,
    is_tool_error,
    parse_result,
    printed_outputs,
    printed_results,
    steps,
)
from pixel_retro.transcripts.hosts.fields import change, first_text, patched_files, text, whole
from pixel_retro.transcripts.hosts.reader import Reader, shell_of
from pixel_retro.transcripts.vocabulary import Action, Family, MarkKind, Outcome

_KEPT_CHARS = 400_000  # of a polled command's output
_REFUSALS = {"refused_by_user": "refused by the user", "refused_by_rule": "refused by a permission rule"}
SHELL_TOOLS = frozenset({"exec_command", "shell_command", "shell", "container.exec", "local_shell"})
ACTIONS = {
    "apply_patch": Action.EDIT, "read_file": Action.READ, "grep_files": Action.SEARCH, "spawn_agent": Action.AGENT,
    "wait_agent": Action.WAIT, "wait": Action.WAIT, "request_user_input": Action.WAIT,
}  # fmt: skip
_OPEN = (Outcome.UNANSWERED, Outcome.UNKNOWN)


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
        """Codex stores no approval: a wait is what the run time of an escalated call leaves unexplained."""
        held = self.reader.held(call)
        self.reader.end_call(call, reported)
        alone = call.id not in self.in_company
        call.exact = reported is not None or (alone and not self.asks_a_person and not call.escalated)
        if not self.asks_a_person or call.action in (Action.WAIT, Action.AGENT):
            return
        if reported is None and call.escalated and alone:
            waits.infer(call, held)
        elif reported is None:
            waits.unknown(call)
        elif held - reported > waits.PROMPT_SECONDS and call.escalated:
            waits.approved(call, held - reported, reported)
        elif held - reported > waits.PROMPT_SECONDS and alone:  # a rule may have prompted, or the machine slept
            call.approval = Approval.UNKNOWN
        self.reader.asks |= call.escalated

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


@dataclass
class _Script:
    """A code-mode script whose result has not come yet."""

    source: str
    template: Call  # the turn, time and id that its calls share
    slots: list[Call | Process | None] = field(default_factory=list)  # what each printed result belongs to
    calls: list[Call] = field(default_factory=list)
    placeholders: list[Call] = field(default_factory=list)  # commands built at run time
    printed: list[str] = field(default_factory=list)


class CallTracker(Endings):
    def __init__(self, reader: Reader) -> None:
        super().__init__(reader)
        self.scripts: dict[str, _Script] = {}  # by the id of the call whose output will continue the script
        self.cells: dict[str, _Script] = {}
        self.last_script: _Script | None = None
        self.awaiting_event: list[Call] = []  # script commands, which events name by text alone
        self.never_ran: set[int] = set()

    def issue(self, call_id: str, tool: str, arguments: Record) -> None:
        if call_id in self.reader.calls:
            return
        if tool == "write_stdin":
            self.polls[call_id] = self._polled(arguments)
        elif tool == "wait" and "cell_id" in arguments:
            self.polls[call_id] = None
            if script := self.cells.pop(str(arguments["cell_id"]), None):
                self.scripts[call_id] = script
        elif tool == "exec":
            self._issue_script(text(call_id), first_text(arguments, "input", "code"))
        else:
            self._add(call_id, tool, arguments)

    def _polled(self, arguments: Record) -> Process | None:
        process = self.processes.get(str(arguments.get("session_id")))
        if process and "\x03" in first_text(arguments, "chars"):
            process.stopped = True
        return process

    def _add(self, call_id: str, tool: str, arguments: Record) -> Call:
        if tool not in SHELL_TOOLS:
            call = self.reader.issue(call_id, tool, arguments)
            call.change = _patch_change(first_text(arguments, "input", "patch")) if tool == "apply_patch" else None
            call.background = call.action == Action.AGENT  # it returns as soon as the subagent has started
            return call
        given = arguments.get("cmd") or arguments.get("command")
        command = command_line(given)
        call = self.reader.add_call(call_id, tool, Action.SHELL, command)
        if shell := str(given[0]) if isinstance(given, list) and given else first_text(arguments, "shell"):
            call.shell = shell_of(command, shell, "" if isinstance(given, list) else call.cwd)
        if command.startswith(("apply_patch", "applypatch")):
            target, *others = patched_files(command) or [""]
            call.action, call.target, call.other_targets = Action.EDIT, target, tuple(others)
        call.sandbox = self.sandbox
        workdir = arguments.get("workdir")
        if workdir and workdir != call.cwd and call.cwd == self.reader.cwd and isinstance(workdir, str):
            call.cwd = repos.joined(call.cwd, workdir)
        call.escalated = arguments.get("sandbox_permissions") == "require_escalated" or bool(
            arguments.get("with_escalated_permissions")
        )
        if call.escalated and self.asks_a_person:  # with no delay to show a prompt, a saved rule may have answered
            call.approval = Approval.UNKNOWN
        return call

    def _issue_script(self, call_id: str, source: str) -> None:
        reader = self.reader
        script = _Script(source, Call(reader.turn, reader.time, call_id, "exec_command", Action.SHELL, reader.cwd))
        for step in steps(source):
            if step.tool == "write_stdin":
                script.slots.append(self._polled(step.arguments))
                continue
            call = self._add(call_id, step.tool, step.arguments)
            script.calls.append(call)
            if step.tool in SHELL_TOOLS:
                script.slots.append(call)
                (self.awaiting_event if step.literal else script.placeholders).append(call)
        if len(script.slots) > 1 or len(script.calls) > 1 or script.placeholders:
            self.in_company.add(call_id)
        del self.awaiting_event[:-200]
        self.scripts[call_id] = self.last_script = script

    def answer(self, call_id: str, parts: list[str]) -> None:
        """Take a call's output."""
        if script := self.scripts.pop(call_id, None):
            self.reader.note_answer(script.template)
            self._answer_script(script, parts)
        elif call_id in self.polls:
            if process := self.polls.pop(call_id):
                self.reader.note_answer(process.call)
                self.advance(process, parse_result("\n".join(parts)))
        elif call := self.reader.answered_call(call_id):
            if call.outcome == Outcome.UNANSWERED:
                self.apply(call, parse_result("\n".join(parts)))
            if call.action == Action.AGENT and parts and (child := re.search(r'"agent_id": ?"([\w-]+)"', parts[0])):
                call.child = child[1]

    def _answer_script(self, script: _Script, parts: list[str]) -> None:
        header, marker, first = (parts[0] if parts else "").partition("Output:\n")
        script.printed += [first, *parts[1:]] if first else parts[1:]
        if cell := re.match(r"Script running with cell ID (\S+)", header):
            self.cells[cell[1]] = script
        else:
            self._assign_printed(script)
            aborted = not marker and parse_result(header).state == "aborted"
            if aborted or header.startswith("Script failed"):
                self._fail_script(script, "aborted" if aborted else "".join(script.printed[-1:]))
        for call in script.calls:
            if call.outcome in _OPEN:
                done = header.startswith("Script completed") and _worked(call, script.printed)
                call.outcome = Outcome.OK if done else Outcome.UNKNOWN
                if call.ended is None and not cell:
                    self.time(call, None)

    def _assign_printed(self, script: _Script) -> None:
        results = printed_results(script.source, script.printed)
        slots = script.slots
        failed_early = "".join(script.printed[-1:]).startswith("Script error:")
        if len(slots) == 1 and script.placeholders and len(results) > 1 and id(slots[0]) not in self.never_ran:
            slots = [*slots, *(self._extra_call(script, script.placeholders[0].command) for _ in results[1:])]
        if not results and slots and not failed_early:
            results = printed_outputs(script.source, script.printed, len(slots))
        if len(script.calls) == 1 and not slots and is_tool_error(printed := "\n".join(script.printed)):
            self.apply(script.calls[0], Result("tool_error", printed))
        if len(results) == len(slots) or (failed_early and not script.placeholders):
            for slot, result in zip(slots, results):
                if isinstance(slot, Process):
                    self.advance(slot, result)
                elif slot and slot.outcome in _OPEN and id(slot) not in self.never_ran:
                    self.apply(slot, result)
        else:
            self._assign_shell_errors(script)

    def _assign_shell_errors(self, script: _Script) -> None:
        """Where results cannot be told apart, the shell's own message still names its command."""
        printed = "\n".join(script.printed)
        if "not found" not in printed and "no matches found" not in printed:
            return
        printed = printed.replace("\\n", "\n").replace('"', "\n")
        for cause in error_line.known_causes(printed, only=(Family.MISSING_PROGRAM, Family.NO_GLOB_MATCH)):
            if cause.family == Family.MISSING_PROGRAM:
                said = f"command not found: {cause.subject}"
                named = [call for call in script.calls if any(stage.argv[0] == cause.subject for stage in call.stages)]
                times = printed.count(said) + printed.count(f"{cause.subject}: command not found")
            else:
                said, glob = cause.line, cause.line.partition(": ")[2]
                named = [call for call in script.calls if any(glob in stage.argv for stage in call.stages)]
                times = printed.count(said)
            for call in named if len(named) <= max(times, 1) else ():
                if call.outcome in _OPEN:
                    self.apply(call, Result("unknown", f"zsh: {said}"))

    def _fail_script(self, script: _Script, message: str) -> None:
        """Give a script's error to the call that threw; the calls after it never ran."""
        result = parse_result(message.removeprefix("Script error:").strip().removeprefix("Error: "))
        unsettled = [call for call in script.calls if call.ended is None and id(call) not in self.never_ran]
        if result.state == "unknown":
            self.reader.mark(MarkKind.SCRIPT_ERROR, result.output.partition("\n")[0])
            if result.output.startswith("SyntaxError"):
                self.never_ran.update(map(id, unsettled))
            return
        wanted = Action.EDIT if result.output.startswith(("apply_patch", "patch ")) else Action.SHELL
        index = next((index for index, call in enumerate(unsettled) if call.action == wanted), 0)
        for call in unsettled[index : index + 1]:
            self.apply(call, result)
        if "Promise." not in script.source:
            self.never_ran.update(map(id, unsettled[index + 1 :]))

    def _extra_call(self, script: _Script, command: str) -> Call:
        call = self.reader.add_call(script.template.id, "exec_command", Action.SHELL, command)
        call.turn, call.time, call.sandbox = script.template.turn, script.template.time, self.sandbox
        script.calls.append(call)
        return call

    def command_ended(self, event: Record) -> None:
        """Take a command event, which knows the exit code even where the output does not."""
        call = self._call_of(event)
        if call is None or call.outcome not in _OPEN:
            return
        duration = event.get("duration")
        seconds = None
        if isinstance(duration, dict):
            seconds = (whole(duration.get("secs")) or 0) + (whole(duration.get("nanos")) or 0) / 1e9
        output = first_text(event, "aggregated_output", "formatted_output")
        if event.get("status") == "declined":
            self.apply(call, Result("refused_by_user", output))
        elif isinstance(event.get("exit_code"), int):
            process = self.processes.get(str(event.get("process_id")))
            self.end(call, Result("exited", output, event["exit_code"], seconds), process)

    def _call_of(self, event: Record) -> Call | None:
        event_id = first_text(event, "call_id", "id")
        if event_id in self.reader.calls:
            return self.reader.calls[event_id]
        if process := self.processes.get(str(event.get("process_id"))):
            return process.call
        command = command_line(event.get("command"))
        script = self.last_script
        if script is None or not event_id.startswith("exec-"):
            return None
        same = [call for call in self.awaiting_event if call.command == command]
        if same:
            call = min(same, key=lambda call: -call.turn)  # an older one may have ended without an event
            self.awaiting_event = [other for other in self.awaiting_event if other is not call]
            return call
        self.never_ran.update(map(id, script.placeholders))  # events give the commands as they really ran
        return self._extra_call(script, command)

    def patch_ended(self, event: Record) -> None:
        """Take a patch event; only a script's patches need it."""
        script = self.last_script
        if script and first_text(event, "call_id", "id").startswith("exec-"):
            applied = event.get("success", event.get("status") == "completed")
            for call in [call for call in script.calls if call.action == Action.EDIT and call.ended is None][:1]:
                self.apply(call, Result("exited", first_text(event, "stderr"), 0 if applied else 1))


def command_line(command: Any) -> str:
    """Return a command given as text or as an argument list, without its shell wrapper."""
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    words = [str(word) for word in command]
    shell = base_name(words[0]).removesuffix(".exe") if words else ""
    if len(words) >= 3 and (shell in SHELLS or shell in ("powershell", "pwsh")) and words[-2].startswith("-"):
        return words[-1]
    return shlex.join(words)


def _worked(call: Call, printed: list[str]) -> bool:
    """In a script that completed: Codex's own tools throw when they fail, but commands and MCP tools do not."""
    if call.tool.startswith("mcp__"):
        return any('"isError":false' in part for part in printed) and not any(
            '"isError":true' in part for part in printed
        )
    return call.action != Action.SHELL


def _patch_change(patch: str) -> tuple[int, int] | None:
    if not patch or len(patch) > 2000:  # a long patch is never undone line for line
        return None
    return change("\n".join(re.findall(r"\n[ -](.*)", patch)), "\n".join(re.findall(r"\n[ +](.*)", patch)))

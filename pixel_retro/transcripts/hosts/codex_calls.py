"""Follow each Codex call to its end, through polls, scripts and command events."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass, field
from typing import Any

from lib.jsonl import Record
from lib.shell import SHELLS, base_name
from pixel_retro.transcripts.calls import error_line, outcome
from pixel_retro.transcripts.events import Call
from pixel_retro.transcripts.hosts import codex_script
from pixel_retro.transcripts.hosts.codex_output import Result, is_tool_error, parse_result
from pixel_retro.transcripts.hosts.reader import Reader, first_text, text, whole
from pixel_retro.transcripts.vocabulary import Action, Family, MarkKind, Outcome

SHELL_TOOLS = frozenset({"exec_command", "shell_command", "shell", "container.exec", "local_shell"})
ACTIONS = {
    "apply_patch": Action.EDIT, "read_file": Action.READ, "grep_files": Action.SEARCH, "spawn_agent": Action.AGENT,
    "wait_agent": Action.WAIT, "wait": Action.WAIT, "request_user_input": Action.WAIT,
}  # fmt: skip
_KEPT_CHARS = 400_000  # of a polled command's output
_APPROVAL_SECONDS = 2.0  # a longer gap between issuing and running is a person deciding


@dataclass
class _Process:
    """A command that outlived its call."""

    call: Call
    output: str = ""
    started: float = 0.0
    last_seen: float = 0.0
    blocked: float = 0.0
    stopped: bool = False


@dataclass
class _Script:
    """A code-mode script whose result has not come yet."""

    source: str
    template: Call  # the turn, time and id that its calls share
    slots: list[Call | _Process | None] = field(default_factory=list)  # what each printed result belongs to
    calls: list[Call] = field(default_factory=list)
    placeholders: list[Call] = field(default_factory=list)  # commands built at run time
    printed: list[str] = field(default_factory=list)


class CallTracker:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.sandboxed = False
        self.processes: dict[str, _Process] = {}
        self.polls: dict[str, _Process | None] = {}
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

    def _polled(self, arguments: Record) -> _Process | None:
        process = self.processes.get(str(arguments.get("session_id")))
        if process and "\x03" in first_text(arguments, "chars"):
            process.stopped = True
        return process

    def _add(self, call_id: str, tool: str, arguments: Record) -> Call:
        if tool not in SHELL_TOOLS:
            target = first_text(arguments, "pattern", "file_path", "path", "query")
            patch = first_text(arguments, "input", "patch") if tool == "apply_patch" else ""
            call = self.reader.add_call(
                call_id, tool, ACTIONS.get(tool, Action.OTHER), "", _patched_file(patch) or target
            )
            call.change, call.width = _patch_change(patch), whole(arguments.get("limit"))
            return call
        command = command_line(arguments.get("cmd") or arguments.get("command"))
        call = self.reader.add_call(call_id, tool, Action.SHELL, command)
        if command.startswith(("apply_patch", "applypatch")):
            call.action, call.target = Action.EDIT, _patched_file(command)
        workdir = arguments.get("workdir")
        if workdir and workdir != call.cwd and call.cwd == self.reader.cwd and isinstance(workdir, str):
            call.cwd = workdir if workdir[0] == "/" or ":" in workdir[:3] else f"{call.cwd}/{workdir}"
        call.escalated = arguments.get("sandbox_permissions") == "require_escalated" or bool(
            arguments.get("with_escalated_permissions")
        )
        return call

    def _issue_script(self, call_id: str, source: str) -> None:
        reader = self.reader
        script = _Script(source, Call(reader.turn, reader.time, call_id, "exec_command", Action.SHELL, reader.cwd))
        for step in codex_script.steps(source):
            if step.tool == "write_stdin":
                script.slots.append(self._polled(step.arguments))
                continue
            call = self._add(call_id, step.tool, step.arguments)
            script.calls.append(call)
            if step.tool in SHELL_TOOLS:
                script.slots.append(call)
                (self.awaiting_event if step.literal else script.placeholders).append(call)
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
                self._advance(process, parse_result("\n".join(parts)))
        elif call := self.reader.answered_call(call_id):
            if call.outcome == Outcome.UNANSWERED:
                self._apply(call, parse_result("\n".join(parts)))
            if call.action == Action.AGENT and parts and (child := re.search(r'"agent_id": ?"([\w-]+)"', parts[0])):
                call.child = child[1]

    def _answer_script(self, script: _Script, parts: list[str]) -> None:
        header, marker, first = (parts[0] if parts else "").partition("Output:\n")
        script.printed += filter(None, [first, *parts[1:]])
        if cell := re.match(r"Script running with cell ID (\S+)", header):
            self.cells[cell[1]] = script
        else:
            self._assign_printed(script)
            aborted = not marker and parse_result(header).state == "aborted"
            if aborted or header.startswith("Script failed"):
                self._fail_script(script, "aborted" if aborted else "".join(script.printed[-1:]))
        for call in script.calls:
            if call.outcome in (Outcome.UNANSWERED, Outcome.UNKNOWN):
                # A patch that does not apply throws, so a script that completed applied its patches.
                patched = call.action == Action.EDIT and header.startswith("Script completed")
                call.outcome = Outcome.OK if patched else Outcome.UNKNOWN
                if call.ended is None and not cell:
                    self.reader.end_call(call)
                    call.exact = False

    def _assign_printed(self, script: _Script) -> None:
        results = codex_script.printed_results(script.source, script.printed)
        slots = script.slots
        if len(slots) == 1 and script.placeholders and len(results) > 1 and id(slots[0]) not in self.never_ran:
            slots = [*slots, *(self._extra_call(script, script.placeholders[0].command) for _ in results[1:])]
        if not results and len(slots) == 1 and not "".join(script.printed[-1:]).startswith("Script error:"):
            printed = "\n".join(script.printed)
            result = Result("unknown", printed) if printed.startswith("{") else parse_result(printed)
            code = codex_script.printed_exit_code(script.source, printed)
            results = [result if code is None else Result("exited", printed, code)]
        if len(script.calls) == 1 and not slots and is_tool_error(printed := "\n".join(script.printed)):
            self._apply(script.calls[0], Result("tool_error", printed))
        failed_early = "".join(script.printed[-1:]).startswith("Script error:")
        if len(results) == len(slots) or (failed_early and not script.placeholders):
            for slot, result in zip(slots, results):
                if isinstance(slot, _Process):
                    self._advance(slot, result)
                elif slot and slot.outcome in (Outcome.UNANSWERED, Outcome.UNKNOWN) and id(slot) not in self.never_ran:
                    self._apply(slot, result)
        else:
            self._assign_missing_programs(script)

    def _assign_missing_programs(self, script: _Script) -> None:
        """Where results cannot be told apart, the shell's own message still names its command."""
        printed = "\n".join(script.printed).replace("\\n", "\n")
        if "not found" not in printed:
            return
        for cause in error_line.known_causes(printed.replace('"', "\n"), only=(Family.MISSING_PROGRAM,)):
            named = [call for call in script.calls if any(stage.argv[0] == cause.subject for stage in call.stages)]
            if len(named) == 1 and named[0].outcome in (Outcome.UNANSWERED, Outcome.UNKNOWN):
                self._apply(named[0], Result("unknown", f"sh: {cause.subject}: command not found"))

    def _fail_script(self, script: _Script, message: str) -> None:
        """Give a script's error to the call that threw; the calls after it never ran."""
        result = parse_result(message.removeprefix("Script error:").strip().removeprefix("Error: "))
        unsettled = [call for call in script.calls if call.ended is None and id(call) not in self.never_ran]
        if result.state == "unknown":
            self.reader.mark(MarkKind.SCRIPT_ERROR, result.output.partition("\n")[0])
            if result.output.startswith("SyntaxError"):
                self.never_ran.update(map(id, unsettled))
            return
        wanted = "edit" if result.output.startswith(("apply_patch", "patch ")) else "shell"
        index = next((index for index, call in enumerate(unsettled) if call.action == wanted), 0)
        for call in unsettled[index : index + 1]:
            self._apply(call, result)
        if "Promise." not in script.source:
            self.never_ran.update(map(id, unsettled[index + 1 :]))

    def _extra_call(self, script: _Script, command: str) -> Call:
        call = self.reader.add_call(script.template.id, "exec_command", Action.SHELL, command)
        call.turn, call.time = script.template.turn, script.template.time
        script.calls.append(call)
        return call

    def command_ended(self, event: Record) -> None:
        """Take a command event, which knows the exit code even where the output does not."""
        call = self._call_of(event)
        if call is None or call.outcome not in (Outcome.UNANSWERED, Outcome.UNKNOWN):
            return
        duration = event.get("duration")
        seconds = None
        if isinstance(duration, dict):
            seconds = (whole(duration.get("secs")) or 0) + (whole(duration.get("nanos")) or 0) / 1e9
        output = first_text(event, "aggregated_output", "formatted_output")
        if event.get("status") == "declined":
            self._apply(call, Result("refused_by_user", output))
        elif isinstance(event.get("exit_code"), int):
            process = self.processes.get(str(event.get("process_id")))
            self._end(call, Result("exited", output, event["exit_code"], seconds), process)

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
                self._apply(call, Result("exited", first_text(event, "stderr"), 0 if applied else 1))

    def _apply(self, call: Call, result: Result) -> None:
        reader = self.reader
        if result.state == "running":
            call.outcome = Outcome.UNKNOWN  # until a poll or an event gives its exit code
            reader.end_call(call, result.seconds)
            blocked = result.seconds or 0.0
            self.processes[result.process] = _Process(call, result.output, reader.time - blocked, reader.time, blocked)
        else:
            self._end(call, result, None)

    def _advance(self, process: _Process, result: Result) -> None:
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
            self._end(call, result, process)

    def succeeded(self, call: Call, seconds: float) -> None:
        """Take an exit code 0 whose output has nothing more to say."""
        self._time(call, seconds, None)
        call.outcome, call.exit_code = Outcome.OK, 0

    def _time(self, call: Call, reported: float | None, process: _Process | None) -> None:
        self.reader.end_call(call, reported)
        call.exact = reported is not None
        seconds = call.seconds or 0.0
        if process:
            call.background = seconds > 30 and process.blocked < seconds / 2 and process not in self.polls.values()
            process.output = ""
        elif call.escalated and self.reader.time - call.time - seconds > _APPROVAL_SECONDS:
            call.waited = self.reader.time - call.time - seconds

    def _end(self, call: Call, result: Result, process: _Process | None) -> None:
        reader = self.reader
        self._time(call, result.seconds, process)
        earlier = call.faults
        if result.state == "aborted":
            reader.interrupt(call)
        elif process and process.stopped and result.code:
            outcome.stop(call, Outcome.INTERRUPTED, Family.STOPPED, "stopped by the agent")
        elif result.state.startswith("refused"):
            by_user = result.state == "refused_by_user"
            outcome.stop(
                call,
                Outcome.DENIED,
                Family(result.state),
                "refused by the user" if by_user else "refused by a permission rule",
            )
            call.seconds, call.waited = 0.0, max(reader.time - call.time, 0.0) if by_user else 0.0
        elif result.state == "tool_error" or (call.action != Action.SHELL and is_tool_error(result.output)):
            outcome.reject(call, result.output)
        elif result.state == "sandbox":
            outcome.settle(call, result.output, True, None, sandboxed=True)
            if call.outcome == Outcome.FAILED and call.faults[0].family in (Family.ERROR, Family.OTHER, Family.SILENT):
                outcome.stop(call, Outcome.DENIED, Family.SANDBOX, call.faults[0].line)
        else:
            failed = bool(result.code) if result.state == "exited" else None if call.action == Action.SHELL else False
            outcome.settle(call, result.output, failed, result.code, self.sandboxed)
        if earlier and call.faults is not earlier:
            call.faults += earlier


def command_line(command: Any) -> str:
    """Return a command given as text or as an argument list, without its shell wrapper."""
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    words = [str(word) for word in command]
    shell = base_name(words[0]).removesuffix(".exe") if words else ""
    if len(words) >= 3 and (shell in SHELLS or shell in ("powershell", "pwsh")) and words[-2].startswith("-"):
        return words[-1]
    return shlex.join(words)


def _patched_file(patch: str) -> str:
    named = re.search(r"\*\*\* (?:Update|Add|Delete) File: (.{1,500})", patch) if patch else None
    return named[1].strip() if named else ""


def _patch_change(patch: str) -> tuple[int, int] | None:
    if not patch or len(patch) > 2000:  # a long patch is never undone line for line
        return None
    return hash(tuple(re.findall(r"\n[ -](.*)", patch))), hash(tuple(re.findall(r"\n[ +](.*)", patch)))

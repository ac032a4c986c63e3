"""What a Claude Code call asked for, how it ended, and how much of its time was a wait for approval."""

from __future__ import annotations

import re
from typing import Any

from lib.jsonl import Record
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import outcome
from pixel_retro.transcripts.events import Call
from pixel_retro.transcripts.hosts import waits
from pixel_retro.transcripts.hosts.claude.prompts import Prompts
from pixel_retro.transcripts.hosts.fields import first_text, whole
from pixel_retro.transcripts.hosts.reader import Reader
from pixel_retro.transcripts.vocabulary import Action, Family, MarkKind, Outcome

ACTIONS = {
    "Bash": Action.SHELL, "PowerShell": Action.SHELL, "Read": Action.READ, "Grep": Action.SEARCH,
    "Glob": Action.SEARCH, "Edit": Action.EDIT, "MultiEdit": Action.EDIT, "Write": Action.EDIT,
    "NotebookEdit": Action.EDIT, "Agent": Action.AGENT, "Task": Action.AGENT, "AskUserQuestion": Action.WAIT,
    "ExitPlanMode": Action.WAIT, "TaskOutput": Action.WAIT, "Skill": Action.SKILL,
}  # fmt: skip
_DEFAULT_TIMEOUT_MS = 120_000
_ASKS = ("default", "acceptEdits", "plan")
_NEVER_ASKS = ("bypassPermissions", "dontAsk")
_WITH_PROGRESS = range(12, 72)  # the releases of 2.1 that write a progress record once a command has run for 3 s
_START_UP_SECONDS = 3.0  # progress counts whole seconds, from after the hooks and the shell's own start
_ENDED_BY_ITSELF = ("completed", "failed")
_BY_RULE = Outcome.DENIED, Family.REFUSED_BY_RULE, "refused by a permission rule"
_STOPS = {  # by the start of an error result: the outcome, the family, and the line to report
    r"The user doesn't want to take this action": (Outcome.DENIED, Family.SIBLING, "cancelled with another call"),
    r"(?:<tool_use_error>)?(?:Sibling tool call errored|Cancelled: parallel tool call)":
        (Outcome.INTERRUPTED, Family.SIBLING, "cancelled with another call"),
    r"The user doesn't want to proceed|User rejected": (Outcome.DENIED, Family.REFUSED_BY_USER, "refused by the user"),
    r"(?:Exit code \d+\n)?(?:\[Request interrupted by user|Interrupted by user)":
        (Outcome.INTERRUPTED, Family.INTERRUPTED, "interrupted by the user"),
    r"[^\n]{0,200}denied by the Claude Code auto mode classifier":
        (Outcome.DENIED, Family.REFUSED_BY_RULE, "refused by auto mode"),
    r"(?s)Permission (?:to use|for this) .*? (?:has been|was) denied": _BY_RULE,
    r"[^\n]{1,300} was blocked\. For security|(?:<tool_use_error>)?File is in a directory that is denied": _BY_RULE,
    r"This (?:Bash )?command (?:requires approval|contains multiple operations)|Claude requested permissions":
        (Outcome.DENIED, Family.NEEDS_APPROVAL, "needs an approval that nobody could give"),
    r"(?:Exit code \d+\n)?Command timed out after": (Outcome.TIMEOUT, Family.TIMEOUT, "timed out"),
    r"(?s)Exit code 137\n.*?This command was cut off": (Outcome.INTERRUPTED, Family.KILLED, "the client was stopped"),
}  # fmt: skip
_HOOK_REFUSAL = (
    r"(?s)(?:PreToolUse:\S+ hook (?:blocking )?error|\w+ operation blocked by hook):\s*(?:- )?(?:\[[^\n]*?\]: )?(.*)"
)
_OUTAGE = r"[^\n]{1,300} auto mode (?:cannot|could not) determine the safety"
_NEVER_RAN = frozenset(
    {
        Family.REFUSED_BY_USER,
        Family.REFUSED_BY_RULE,
        Family.REFUSED_BY_HOOK,
        Family.NEEDS_APPROVAL,
        Family.SIBLING,
        Family.OUTAGE,
    }
)


class ToolUses:
    def __init__(self, reader: Reader, prompts: Prompts, results: Results) -> None:
        self.reader, self.prompts, self.results = reader, prompts, results
        self.unconfirmed: set[str] = set()  # calls that began before their message was written

    def started(self, record: Record) -> None:
        call_id = record["toolUseId"]
        self.results.started[call_id] = self.reader.time
        if call_id not in self.reader.calls:
            self._add(call_id, record["name"], record.get("input"), said=False)
            self.unconfirmed.add(call_id)

    def finish(self) -> None:
        for call_id in sorted(self.unconfirmed):
            self.reader.say_call(self.reader.calls[call_id])

    def take(self, record: Record, block: Record) -> None:
        reader, transcript = self.reader, self.reader.transcript
        if "requestSessionId" in record or "forkedFrom" in record:
            origin = first_text(record.get("forkedFrom"), "sessionId") or first_text(record, "requestSessionId")
            if origin and origin != record.get("sessionId") and not transcript.subagent:
                transcript.forked_from, transcript.copied_until = origin, reader.turn + 1
        early = reader.calls.get(block["id"])
        if early is None:
            self._add(block["id"], block["name"], block.get("input"))
            if block["name"] == "Bash":
                self.results.version = first_text(record, "version")
        elif early.id in self.unconfirmed:  # it began before its message was written
            early.turn, early.key = reader.turn, reader.key_of(early.id)
            self.unconfirmed.remove(early.id)
            reader.say_call(early)

    def _add(self, call_id: str, tool: str, arguments: Any, said: bool = True) -> None:
        call = self.reader.issue(call_id, tool, arguments, said)
        if call.action == Action.SKILL:
            self.prompts.skill = call.target
        elif call.action == Action.SHELL:
            given = arguments if isinstance(arguments, dict) else {}
            call.escalated = bool(given.get("dangerouslyDisableSandbox"))
            call.background = bool(given.get("run_in_background"))
            self.results.time_limits[call_id] = (whole(given.get("timeout")) or _DEFAULT_TIMEOUT_MS) / 1000


class Results:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.mode = ""  # the permission mode
        self.version = ""
        self.started: dict[str, float] = {}  # when calls began to run, after any approval
        self.progressed: dict[str, tuple[float, float]] = {}  # when a command began, and how long it had been held
        self.time_limits: dict[str, float] = {}
        self.shows_progress = False  # none is written when an app drives the client
        self.without_progress: list[Call] = []  # slow commands that, had they been running, would have shown it

    def set_mode(self, mode: str) -> None:
        self.mode = mode
        self.reader.asks |= mode in _ASKS

    def finish(self) -> None:
        for call in () if self.shows_progress else self.without_progress:
            waits.retract(call)

    def progress(self, call_id: str, started: float) -> None:
        self.shows_progress = True
        call = self.reader.calls.get(call_id)
        if call and call.action == Action.SHELL:  # a subagent's commands report under the call that started it
            self.progressed.setdefault(call_id, (started, started - max(call.time, self.reader.busy_until)))

    def take(self, call: Call, record: Record, failed: bool, output: str) -> None:
        reader = self.reader
        details = record.get("toolUseResult")
        details = details if isinstance(details, dict) else {}
        if failed:
            self._error(call, record, output)
        elif call.action != Action.SHELL:
            outcome.settle(call, output, False)
            if call.action == Action.AGENT:
                call.child = "agent-" + details["agentId"] if details.get("agentId") else ""
                call.background = details.get("status") == "async_launched"
            elif call.action == Action.SKILL:
                reader.note_skill(call.target)
        elif details.get("timedOutAfterMs"):
            reader.time_out(call)
        elif details.get("interrupted"):
            reader.interrupt(call)
        elif call.background or details.get("backgroundTaskId"):
            call.background, call.outcome = True, Outcome.UNKNOWN  # until its notification
        else:
            outcome.settle(call, output, False, 0, record.get("sandboxed") is True)
            if not call.faults and (details.get("exitMeaning") or details.get("returnCodeInterpretation")):
                call.outcome, call.exit_code = Outcome.BENIGN, 1
            if "git push" in call.command and not reader.transcript.remote and call.cwd == reader.transcript.cwd:
                reader.transcript.remote = repos.pushed_to(call.command, output)
        reader.note_read(call, output)
        self.time(call, first_text(record["permissionDecision"], "source") if "permissionDecision" in record else "")

    def time(self, call: Call, decided_by: str) -> None:
        """End a call whose outcome is set, by the best evidence that this version of the client gives."""
        busy_until = self.reader.busy_until
        self.reader.end_call(call)
        elapsed, limit = call.seconds or 0.0, self.time_limits.pop(call.id, 0.0)
        if elapsed <= waits.PROMPT_SECONDS and not (
            decided_by or call.faults or self.started or call.id in self.progressed
        ):
            return  # most calls
        held = max(self.reader.time - max(call.time, busy_until), 0.0)
        if call.action == Action.WAIT:
            return
        self.reader.asks |= decided_by.startswith("user")
        if call.faults and call.faults[0].family in _NEVER_RAN:
            waits.never_ran(call, held, call.faults[0].family == Family.REFUSED_BY_USER)
        elif call.id in self.started or call.id in self.progressed:
            started, late = self.progressed.get(call.id) or (self.started[call.id], 0.0)
            ran = call.seconds = min(max(self.reader.time - started, 0.0), elapsed)
            if decided_by.startswith("user"):
                waits.approved(call, max(held - ran, 0.0), ran)
            elif late > _START_UP_SECONDS and not decided_by and self.mode not in _NEVER_ASKS:
                waits.approved(call, late, ran)
        elif decided_by.startswith("user"):
            waits.approved_sometime(call, held)
        elif decided_by or self.mode in _NEVER_ASKS:
            call.exact = elapsed - held <= waits.PROMPT_SECONDS  # else it may have queued behind another call
            if limit and held > limit + _START_UP_SECONDS + waits.PROMPT_SECONDS:  # the machine slept
                call.seconds, call.exact = None, False
        elif self.mode == "auto" or call.action in (
            Action.AGENT,
            Action.SKILL,
        ):  # a model decides, or a subagent asks by itself
            waits.unknown(call)
        elif held > _START_UP_SECONDS + waits.PROMPT_SECONDS and call.tool == "Bash" and self._would_show_progress():
            waits.approved(call, held, 0.0)
            self.without_progress.append(call)
        else:
            waits.infer(call, held, limit, edits_ask=self.mode != "acceptEdits")

    def _would_show_progress(self) -> bool:
        release = self.version.removeprefix("2.1.")
        return release.isdecimal() and int(release) in _WITH_PROGRESS and not self.reader.transcript.subagent

    def _error(self, call: Call, record: Record, output: str) -> None:
        head, denial = output[:2000], record.get("toolDenialKind")
        stop = next((stop for start, stop in _STOPS.items() if re.match(start, head)), None)
        refused = stop is not None and stop[1] == Family.REFUSED_BY_USER
        if record.get("toolCallEnded") == "stopped_during_run" or (refused and call.id in self.progressed):
            self.reader.interrupt(call)
        elif hook := re.match(_HOOK_REFUSAL, head):
            self.reader.block(call, hook[1])
        elif denial == "automode-unavailable" or re.match(_OUTAGE, head):
            outcome.stop(call, Outcome.FAILED, Family.OUTAGE, "auto mode was unavailable")
        elif stop:
            outcome.stop(call, *stop)
        elif denial and first_text(record.get("permissionDecision"), "source") == "hook":
            self.reader.block(call, head)
        elif denial:
            outcome.stop(call, Outcome.DENIED, Family.REFUSED_BY_RULE, head.partition("\n")[0])
        elif call.tool in ("KillShell", "KillBash", "TaskStop") and "not running" in head:
            call.outcome = Outcome.BENIGN
        elif head.startswith("<tool_use_error>") or (call.action != Action.SHELL and "<tool_use_error>" in head):
            outcome.reject(call, re.sub("</?tool_use_error>", "", output[:4000]))
        else:
            code = re.match(r"(?:Error: )?Exit code (\d{1,4})\n?", head)
            body = output[code.end() :] if code else "" if output == "Error" else output
            outcome.settle(call, body, True, int(code[1]) if code else None, record.get("sandboxed") is True)

    def notified(self, notice: str) -> str:
        """Apply a task notification to the call that it reports on, and return that call's id."""
        reader = self.reader
        fields: dict[str, str] = dict(re.findall(r"<(tool-use-id|status|summary)>([^<]*)", notice[:4000]))
        call, status = reader.calls.get(fields.get("tool-use-id", "")), fields.get("status", "")
        self.child_ended(notice)
        if call and call.background and call.outcome == Outcome.UNKNOWN:
            call.ended = max(reader.time, call.time)
            call.seconds = max(call.ended - call.time - call.waited, 0.0)
            code = re.search(r"exit code (\d{1,4})", fields.get("summary", ""))
            if status in _ENDED_BY_ITSELF:
                outcome.settle(call, "", status == "failed", int(code[1]) if code else None)
            else:
                outcome.stop(call, Outcome.INTERRUPTED, Family.STOPPED, "stopped by the agent")
        return fields.get("tool-use-id", "")

    def child_ended(self, notice: str) -> None:
        """Mark how a task ended. Nothing in a notice tells a subagent from a command, so its id may name no child."""
        fields: dict[str, str] = dict(re.findall(r"<(task[-_]id|status)>([^<]*)", notice[:1000]))
        task, status = fields.get("task-id") or fields.get("task_id"), fields.get("status", "")
        if task and status not in ("", "running", "pending"):
            self.reader.mark(
                MarkKind.CHILD_ENDED, f"agent-{task} {status if status in _ENDED_BY_ITSELF else 'cancelled'}"
            )

"""The runs of a person's hooks, which Claude Code records in several shapes."""

from __future__ import annotations

import re

from lib.jsonl import Record
from pixel_retro.transcripts.events import HookRun
from pixel_retro.transcripts.hosts.fields import first_text, whole
from pixel_retro.transcripts.hosts.reader import Reader

_MAX_ERROR_CHARS = 2000
_MAX_SAID_CHARS = 200
_CRASH = "Failed with non-blocking status code:"
_BLOCK = r"(?s)\[(.*?)\]: (.*)"
_FEEDBACK = r"(?s)(\w+)(?::\w+)? hook feedback:\s*(?:- )?(.+)"
_SHOWN_TO_THE_AGENT = ("SessionStart", "UserPromptSubmit")  # the plain output of other hooks is for the person


def take_attachment(reader: Reader, attachment: Record) -> None:
    kind = attachment["type"]
    if kind == "async_hook_response" and not attachment.get("exitCode"):
        return
    run = _run(reader, first_text(attachment, "hookEvent"), attachment, first_text(attachment, "toolUseID"))
    hooks = reader.transcript.hooks
    if kind == "hook_success":
        said = first_text(attachment, "content") if run.event in _SHOWN_TO_THE_AGENT else ""
        reader.note_context(said)
        hooks.append(run._replace(said=said[:_MAX_SAID_CHARS]))
    elif kind == "hook_cancelled":
        hooks.append(run)
    elif kind == "hook_additional_context":
        content = attachment.get("content")
        said = "\n".join(map(str, content)) if isinstance(content, list) else first_text(attachment, "content")
        if hooks and (hooks[-1].event, hooks[-1].call, hooks[-1].said) == (run.event, run.call, "") and run.call:
            run = hooks.pop()
        reader.note_context(said)
        hooks.append(run._replace(said=said[:_MAX_SAID_CHARS]))
    elif kind == "hook_blocking_error":
        block = attachment.get("blockingError")
        run = _failed(run._replace(command=first_text(block, "command")), first_text(block, "blockingError"), True)
        _add_once(reader, run)
    elif kind in ("hook_non_blocking_error", "hook_error_during_execution") or attachment.get("exitCode"):
        hooks.append(_failed(run, first_text(attachment, "stderr", "content"), False))


def take_feedback(reader: Reader, said: str) -> None:
    """Take the message with which a hook sent the agent back, if this is one."""
    if feedback := re.match(_FEEDBACK, said):
        _add_once(reader, _failed(_run(reader, feedback[1], {}, ""), feedback[2], True))


def take_stop_summary(reader: Reader, record: Record) -> None:
    """Take the summary of a turn's Stop hooks, less the runs that an attachment has just reported."""
    hooks = reader.transcript.hooks
    runs = [_run(reader, "Stop", info, "") for info in record.get("hookInfos") or ()]
    known = [run for run in hooks[-len(runs) - 5 :] if run.event == "Stop" and run.turn > reader.last_answer_turn]
    only = runs[0] if len(runs) == 1 else _run(reader, "Stop", {}, "")
    failed = []
    for error in map(str, record.get("hookErrors") or ()):
        block = re.match(_BLOCK, error)
        run = next((run for run in runs if block and run.command == block[1]), only)
        failed.append(_failed(run, error, bool(block)))
    for run in failed:
        _add_once(reader, run)
    reported = {run.command for run in known + failed}
    hooks += [run for run in runs if run.seconds is not None and run.command not in reported]


def _add_once(reader: Reader, run: HookRun) -> None:
    """One failure can be recorded as a message, as an attachment and in a summary."""
    hooks = reader.transcript.hooks
    if not any(other.error == run.error and other.turn > reader.last_answer_turn for other in hooks[-10:]):
        hooks.append(run)


def _run(reader: Reader, event: str, facts: Record, call_id: str) -> HookRun:
    milliseconds = whole(facts.get("durationMs"))
    seconds = None if milliseconds is None else milliseconds / 1000
    call = call_id if call_id in reader.calls else ""
    return HookRun(reader.turn, reader.time, event, first_text(facts, "command"), seconds, "", call=call)


def _failed(run: HookRun, error: str, blocked: bool) -> HookRun:
    if named := re.match(_BLOCK, error) if blocked else None:
        run, error = run._replace(command=run.command or named[1]), named[2]
    error = error.removeprefix(_CRASH).strip()[:_MAX_ERROR_CHARS]
    return run._replace(error=error or "no error message", blocked=blocked)

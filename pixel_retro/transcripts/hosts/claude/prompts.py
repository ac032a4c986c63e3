"""What Claude Code stores in the user's role: a person's words, skills, and what their hooks said."""

from __future__ import annotations

import re
from typing import NamedTuple

from lib.jsonl import Record
from pixel_retro.transcripts.events import Call, HookRun, LeftOut, TurnKind
from pixel_retro.transcripts.hosts.conversation import unwrap_prompt, without_client_text
from pixel_retro.transcripts.hosts.fields import first_text, text, whole
from pixel_retro.transcripts.hosts.reader import Reader
from pixel_retro.transcripts.vocabulary import Family, MarkKind

_COMMANDS = ("<command-name>", "<command-message>", "<bash-input>")
# Their arguments set up the client, and are not said to the agent.
_SETTINGS = frozenset(
    """add-dir agents color config copy effort export fast hooks login mcp model output-style permissions plugin
    plugins remote-control rename resume sandbox theme""".split()
)
_SKILL = "Base directory for this skill:"
_INJECTED = (
    "<local-command-", "<bash-std", "<user-prompt-submit-hook>", "<teammate-message", "<user-memory-input>",
    "<task-notification>", "[Request interrupted by user", "Caveat: The messages below",
    "Implement the following plan:", _SKILL, "This session is being continued from", "Unknown slash command:",
    "Unknown skill:", "Operation stopped by hook", "Continue from where you left off.", "Tool loaded.",
    "The user wants to clarify these questions", "[Image: source:",
)  # fmt: skip
_HOOK_TEXT = r"\w+(?::\w+)? (?:operation|hook) (?:feedback:|blocked by hook:|stopped continuation)"
_REASON = r"(?s)(?:reason for the rejection|the user said):\s*(.+)"
_TASK_RECORD = r'(?s)\{(?=.*"task_id":)(?=.*"task_type":).*\}\Z'  # queued as a background task starts
_QUEUE_LENGTH = 50  # older messages were handed over long ago
_CLIENT_NOTE = "\n\nNote: The user's next message"
_MAX_ERROR_CHARS = 2000
_MAX_SAID_CHARS = 200
_CRASH = "Failed with non-blocking status code:"
_BLOCK = r"(?s)\[(.*?)\]: (.*)"
_FEEDBACK = r"(?s)(\w+)(?::\w+)? hook feedback:\s*(?:- )?(.+)"
_SHOWN_TO_THE_AGENT = ("SessionStart", "UserPromptSubmit")  # the plain output of other hooks is for the person


class _Queued(NamedTuple):
    turn: int
    time: float
    words: str


class Prompts:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.queue: list[_Queued] = []  # typed, and not yet seen in the conversation
        self.skill = ""  # the name of the skill or command whose text comes next
        self.warmup = False

    def take(self, record: Record, said: str, has_image: bool = False, mid_turn: bool = False) -> None:
        """Take a text in the user's role."""
        reader, typed = self.reader, unwrap_prompt(said)
        words, source = "", record.get("promptSource")
        if typed.startswith("[Request interrupted by user"):
            reader.mark(MarkKind.INTERRUPT)
        elif record.get("isMeta"):
            self._skill_text(typed)
        elif typed.startswith(_COMMANDS):
            reader.mark(MarkKind.COMMAND)
            self.skill, arguments = _inside("command-name", typed).lstrip("/"), _inside("command-args", typed)
            typed = f"/{self.skill} {arguments}".strip()
            words = _own_words(typed)
        elif not record.get("isCompactSummary"):
            self.skill = ""
            words = _own_words(typed, source == "typed") or "[image]" * (has_image and not said)
        queued_at = self._deliver(typed)
        origin = first_text(record.get("origin"), "kind")
        if reader.transcript.subagent or record.get("isSidechain"):
            self.warmup = self.warmup or (typed == "Warmup" and reader.transcript.subagent)
        elif words and origin in ("", "human") and source != "system":
            reader.attended = reader.attended or origin == "human"
            queued = mid_turn or source == "queued" or queued_at < reader.last_answer_turn
            human = reader.add_human(words, self._key(record), mid_turn, TurnKind.QUEUED if queued else None, said)
            if source == "suggestion_accepted":  # the client proposed the words
                human.left_out, human.correction = LeftOut.BUTTON, False
            return
        reader.say("injected", said)

    def enqueue(self, said: str) -> None:
        if (words := _own_words(unwrap_prompt(said))) and not re.match(_TASK_RECORD, words):
            self.queue.append(_Queued(self.reader.turn, self.reader.time, words))

    def withdraw(self, said: str) -> None:
        """Forget what the person pulled back to edit; where the client does not say what, all since the last answer."""
        if said:
            self._deliver(unwrap_prompt(said))
        else:
            self.queue = [queued for queued in self.queue if queued.turn < self.reader.last_answer_turn]

    def _deliver(self, typed: str) -> int:
        """Take the messages that a text repeats off the queue, and return the line of the first."""
        turn, spaced = self.reader.turn, _spaced(typed) if self.queue else ""
        for queued in self.queue[-_QUEUE_LENGTH:]:
            same = _spaced(queued.words) == spaced
            if same or f"\n{queued.words}\n" in f"\n{typed}\n":  # several may be sent as one
                self.queue.remove(queued)
                turn = min(turn, queued.turn)
            if same:
                break
        return turn

    def finish(self) -> None:
        """Older clients hand a queued message to the model without writing it again."""
        reader = self.reader
        for turn, time, words in () if reader.transcript.subagent else self.queue:
            reader.turn, reader.time = turn, time
            reader.add_human(words, reader.key_of(words[:80]), True, TurnKind.QUEUED)

    def beside_result(self, record: Record, call: Call, output: str, comment: str) -> None:
        """Take what the person typed with a refusal, with an approval, or in answer to a question."""
        details = record.get("toolUseResult")
        if call.faults and call.faults[0].family == Family.REFUSED_BY_USER:
            reason = re.search(_REASON, output)
            kind, said = TurnKind.REFUSAL, first_text(record, "userFeedback") or (reason[1] if reason else "")
        elif call.tool == "AskUserQuestion" and not call.faults:
            self.reader.add_answers(_answers(details if isinstance(details, dict) else {}, output), self._key(record))
            return
        else:
            kind, said = TurnKind.APPROVAL, comment
        if words := _own_words(unwrap_prompt(said.partition(_CLIENT_NOTE)[0])):
            self.reader.add_human(words, self._key(record), kind=kind)

    def _skill_text(self, text: str) -> None:
        if text.startswith(_SKILL):
            folder, _, body = text[len(_SKILL) :].partition("\n")
            self.reader.add_skill(f"{folder.strip()}/SKILL.md", body, self.skill)
        elif self.skill and _own_words(text):
            self.reader.add_skill(f"/{self.skill}", text, self.skill)
        self.skill = ""

    def _key(self, record: Record) -> str:
        return self.reader.key_of(first_text(record, "uuid") or self.reader.transcript.session)


def _own_words(typed: str, by_hand: bool = False) -> str:
    if typed.startswith(_INJECTED) or (
        ("hook" in typed[:80] or "feedback:" in typed[:80]) and re.match(_HOOK_TEXT, typed)
    ):
        return ""
    if typed.startswith("/") and (command := re.match(r"/([\w:-]*)(?:\s+|$)", typed)):
        return typed if typed[command.end() :] and command[1] not in _SETTINGS else ""
    return typed if by_hand else without_client_text(typed)


def _inside(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def _spaced(text: str) -> str:
    return " ".join(text.split())


def _answers(details: Record, output: str) -> list[tuple[str, str]]:
    given = details.get("answers")
    if not isinstance(given, dict):
        given = dict(re.findall(r'(?:: |, )"(.{1,500}?)"="(.*?)"(?=, "|\. |\.?$)', output[:8000]))
    headings = {first_text(asked, "question"): first_text(asked, "header") for asked in details.get("questions") or ()}
    notes = details.get("annotations") or {}
    return [
        (headings.get(question) or question, said)
        for question, answer in given.items()
        for said in (
            ", ".join(answer) if isinstance(answer, list) else text(answer),
            first_text(notes.get(question), "notes"),
        )
    ]


def take_hook_attachment(reader: Reader, attachment: Record) -> None:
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


def take_hook_feedback(reader: Reader, said: str) -> None:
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

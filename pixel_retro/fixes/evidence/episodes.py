"""What happened around a ref: as calls, which are counted over every ref, and in words, for the few that are told."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Union

from lib import redact
from lib.shell import Stage
from pixel_retro.friction.model import describe
from pixel_retro.transcripts import excerpts
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.events import Call, HookRun, Human, LogFile, Transcript
from pixel_retro.transcripts.scan import Scan
from pixel_retro.transcripts.vocabulary import Action, MarkKind

Event = Union[Human, Call, HookRun, None]  # None: a line with no event, such as the agent's last words


class Wanted(NamedTuple):
    """A line of a transcript. A finding also knows which of the line's calls it means, and what was wrong."""

    turn: int
    command: str = ""
    error: str = ""
    cause: str = ""


class Moment(NamedTuple):
    """A ref, with all that the agent did between the person's turn before it and the one after."""

    file: LogFile
    turn: int
    time: float
    session: str
    repo: str
    event: Event
    error: str
    cause: str  # equal for errors that differ only in their values
    request: Human | None
    before: tuple[Call, ...]
    after: tuple[Call, ...]
    answer: Human | None
    skills: tuple[str, ...]  # those that were loaded in that stretch

    @property
    def ref(self) -> str:
        return self.file.ref(self.turn)


class Episode(NamedTuple):
    moment: Moment
    claimed: str  # the agent's last words before the ref
    closing: str  # and its last before the person spoke again
    printed: str = ""  # by a call that failed; its one error line may not say why


def moments(wanted: Mapping[str, Sequence[Wanted]], transcript: Transcript) -> list[Moment]:
    """A job for `scan`. `wanted` is by the path of the file."""
    return [_moment(transcript, one) for one in wanted.get(transcript.file.path, ()) if one.turn <= transcript.lines]


def _moment(transcript: Transcript, wanted: Wanted) -> Moment:
    turn = wanted.turn
    events: list[Human | Call | HookRun] = [*transcript.humans, *transcript.calls, *transcript.hooks]

    def fit(event: Human | Call | HookRun) -> tuple[bool, bool]:
        if isinstance(event, HookRun):
            return bool(event.command) and redact.mask_command(event.command) == wanted.command, False
        return (describe(event) == wanted.command, bool(event.faults)) if isinstance(event, Call) else (False, False)

    here = [one for one in events if one.turn == turn]
    ids = {one.id for one in here if isinstance(one, Call)}  # a hook's ref is the call that set it off
    event = max([*here, *(run for run in transcript.hooks if run.call in ids)], key=fit, default=None)
    fault = event.faults[0] if isinstance(event, Call) and event.faults else None
    request = next((human for human in reversed(transcript.humans) if human.turn < turn), None)
    answer = next((human for human in transcript.humans if human.turn > turn and not human.mid_turn), None)
    start, end = request.turn if request else 0, answer.turn if answer else transcript.lines + 1
    calls = [call for call in transcript.calls if start < call.turn < end]
    split = next((at for at, call in enumerate(calls) if call is event), sum(call.turn <= turn for call in calls))
    earlier = [one.time for one in events if one.turn <= turn]
    loaded = [mark.detail for mark in transcript.marks if mark.kind == MarkKind.SKILL and start <= mark.turn < end]
    return Moment(
        file=transcript.file,
        turn=turn,
        time=event.time if event else max(earlier, default=transcript.created),
        session=transcript.owner,
        repo=event.repo if isinstance(event, Call) else transcript.repo,
        event=event,
        error=wanted.error or (fault.line if fault else ""),
        cause=wanted.cause or (fault.fingerprint if fault else ""),
        request=request,
        before=tuple(calls[:split]),
        after=tuple(calls[split + isinstance(event, Call) :]),
        answer=answer,
        skills=tuple(dict.fromkeys(loaded)),
    )


def episode(moment: Moment, scanned: Scan[Any], with_output: bool) -> Episode:
    """Read the agent's words again, since events do not keep them."""
    start = moment.request.turn if moment.request else 0
    end = moment.answer.turn if moment.answer else None
    claimed, closing = excerpts.last_replies(moment.file, [(start, moment.turn), (moment.turn, end)], scanned)
    failed = moment.event if with_output and moment.error and isinstance(moment.event, Call) else None
    return Episode(
        moment, claimed, closing, excerpts.printed(scanned.scope, moment.file, failed.turn) if failed else ""
    )


def deeds(call: Call) -> list[Stage]:
    """Return the commands of a call that do something, as opposed to looking around."""
    return [stage for stage in call.stages if not _only_looks(stage)] if call.action == Action.SHELL else []


def _only_looks(stage: Stage) -> bool:
    if stage.program == "git":
        return commands.GIT_LOOKS.issuperset(commands.subcommands(stage))
    return stage.piped or stage.captured or stage.program in commands.LOOKERS


def names(calls: Iterable[Call]) -> set[str]:
    return {commands.name(stage) for call in calls for stage in deeds(call)}


def worth_telling(calls: Sequence[Call]) -> list[Call]:
    """Leave out looking around, and the host's own housekeeping."""
    acting = (Action.EDIT, Action.AGENT, Action.SKILL)
    return [call for call in calls if deeds(call) or call.action in acting or call.tool.startswith("mcp__")]

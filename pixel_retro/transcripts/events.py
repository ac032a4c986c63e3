"""The one shape that every host's transcript is read into.

A scan hands it over with secrets masked. Before a command is shown, `redact.mask_command` must still hide its messages.
A turn is a line number, from 1. Times are epoch seconds.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from lib import Word
from lib.fingerprint import fingerprint
from lib.jsonl import Damage
from lib.shell import Shell, Stage
from pixel_retro.transcripts.calls.powershell import stages_of
from pixel_retro.transcripts.vocabulary import Action, Family, MarkKind, Outcome

# Receives (turn, time, role, text) for all that was said; role is user, injected, assistant, call or tool.
TextSink = Callable[[int, float, str, str], None]
_SLOTS = {"slots": True} if sys.version_info >= (3, 10) else {}  # a third of the memory


class Approval(Word):
    """Whether a person was asked before a call ran. UNKNOWN: they may have been, and the host does not say."""

    NONE = "none"
    APPROVED = "approved"
    REFUSED = "refused"
    UNKNOWN = "unknown"


class TurnKind(Word):
    """When a person's words were typed: REFUSAL and APPROVAL at a permission prompt, ANSWER to a question tool."""

    OPENING = "opening"
    REPLY = "reply"
    QUEUED = "queued"
    REFUSAL = "refusal"
    APPROVAL = "approval"
    ANSWER = "answer"


class LeftOut(Word):
    """Why a turn is no evidence of what a person keeps saying."""

    SCRIPTED = "scripted"
    RESEND = "resend"
    BUTTON = "button"


class Offer(Word):
    """What a host lists as available to the agent."""

    SKILL = "skill"
    MCP_SERVER = "mcp_server"
    SUBAGENT = "subagent"


class LogFile(NamedTuple):
    """A transcript on disk."""

    agent: str
    path: str
    id: str  # the file's own id, which a ref abbreviates
    size: int = 0
    mtime: float = 0.0
    short_id: str = ""

    def ref(self, turn: int) -> str:
        return f"{self.agent}:{self.short_id or self.id} #{turn}"


class Fault(NamedTuple):
    """Why a call did not succeed."""

    command: str  # the stage or tool that failed, as a fingerprint names it
    line: str  # the line that states the cause
    family: Family
    subject: str = ""  # the missing program or module, the refused flag
    stage: int = -1  # index into Call.stages
    values: tuple[str, ...] = ()  # the command's own arguments that the line repeats

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.command, self.line, self.subject, self.values)


@dataclass(**_SLOTS)
class Call:
    """One use of a tool. It ran from `ended - seconds` to `ended`, after `waited` seconds of waiting for approval."""

    turn: int
    time: float
    id: str
    tool: str
    action: Action
    cwd: str
    command: str = ""  # the shell command line
    target: str = ""  # the path read or edited, the pattern searched, or the skill run
    key: str = ""  # equal in every copy of this call
    outcome: Outcome = Outcome.UNANSWERED
    masked: bool = False  # failed, yet exited 0
    exit_code: int | None = None
    faults: tuple[Fault, ...] = ()  # the main cause first
    ended: float | None = None
    seconds: float | None = None
    waited: float = 0.0
    exact: bool = True  # False: `seconds` may include an approval or a slower parallel call
    background: bool = False  # the agent went on while it ran
    escalated: bool = False  # asked to run outside the sandbox
    sandbox: str = ""  # Codex's mode: read-only, workspace-write or danger-full-access
    width: int | None = None  # lines asked of a read tool; None is unbounded
    change: tuple[int, int] | None = None  # checksums of an edit's old and new text
    other_targets: tuple[str, ...] = ()  # the further files of a patch that changes several
    child: str = ""  # the subagent it started
    subagent_type: str = ""  # the name of that subagent's definition, as in `Explore`
    notes: tuple[tuple[Family, str], ...] = ()  # (family, line) of pixel's notes in the output
    tags: tuple[str, ...] = ()  # pixel's short invocation ids
    pull_urls: tuple[str, ...] = ()  # PR URLs printed by a command line that holds `pr create`
    repo: str = ""  # the repository root; Scan.repo_of merges roots across sessions
    approval: Approval = Approval.NONE
    tokens: int | None = None  # of the request that issued it, less `Usage.rewritten`; 0 if another call bears them
    cached_tokens: int | None = None
    where: str = ""  # a search tool's path and file filter; a read tool's offset
    last_line: str = ""  # of an output whose exit code was lost; masked already
    shell: Shell = Shell.POSIX
    next_words: str = ""  # the start of the model's first words after it; kept only for a masked failure

    @property
    def paths(self) -> tuple[str, ...]:
        """Every file that a read or an edit names, as it is spelt there."""
        return (self.target, *self.other_targets) if self.target else ()

    @property
    def stages(self) -> tuple[Stage, ...]:
        return stages_of(self.command, self.shell)


@dataclass
class Human:
    """Something a person typed to the agent."""

    turn: int
    time: float
    text: str  # their own words; a slash command is `/name arguments`
    key: str = ""
    correction: bool = False
    mid_turn: bool = False  # typed while the agent was working
    kind: TurnKind = TurnKind.REPLY
    pasted: str = ""  # logs, code and quoted text that came with it
    left_out: LeftOut | None = None
    after_finish: bool = False  # the agent had ended its turn
    asked: tuple[str, ...] = ()  # for each line of an ANSWER, its question's heading, or else the question


class Usage(NamedTuple):
    """The tokens of one request to the model."""

    key: str  # equal in every copy; "" where the host gives no id
    turn: int
    time: float
    tokens: int  # new input plus output
    cached: int  # input read from the cache
    rewritten: int = 0  # the part of `tokens` that only filled the cache again after a pause


class HookRun(NamedTuple):
    """One run of a hook that the person set up."""

    turn: int
    time: float
    event: str  # as the host names it: Stop, PostToolUse
    command: str  # "" where the host does not say
    seconds: float | None
    error: str  # what it printed as it failed or blocked; "" if it did neither
    said: str = ""  # the start of what it told the agent
    call: str = ""  # the id of the call that set it off
    blocked: bool = False  # it exited with the code that sends the agent back, on purpose or by a crash


class Told(NamedTuple):
    """The text of an instruction file, a skill or a memory, as the transcript shows it."""

    turn: int
    source: str  # its path; `/name` where only the skill's name is known
    text: str


class Offered(NamedTuple):
    """Names that became available to the agent. A server is spelt as in its tools, `mcp__SERVER__tool`."""

    turn: int
    kind: Offer
    names: tuple[str, ...]


class Mark(NamedTuple):
    """Anything else that happened. `detail` is a call's id, a URL or a name. Only a thorough read marks replies."""

    turn: int
    time: float
    kind: MarkKind
    detail: str = ""


@dataclass
class Transcript:
    """The events of one file, each list in line order."""

    file: LogFile
    damage: Damage
    session: str  # the full session id; two files can share one
    parent: str = ""  # for a subagent, the session that spawned it
    subagent: bool = False
    forked_from: str = ""
    may_copy: bool = True  # it can open with history that another file holds too
    copied_until: int = 0  # the last line known to be such history
    scripted: bool = False  # a program wrote its prompts, as with `claude -p` or `codex exec`
    cwd: str = ""
    remote: str = ""
    branch: str = ""  # the git branch it started on, where the host records one
    repo: str = ""
    created: float = 0.0
    first: float | None = None  # times of the first and last event, whatever the window
    last: float | None = None
    lines: int = 0
    unknown_records: int = 0
    calls: list[Call] = field(default_factory=list)
    humans: list[Human] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    answers: list[tuple[int, int]] = field(default_factory=list)  # (result's turn, call's turn); only with a sink
    usage: list[Usage] = field(default_factory=list)
    hooks: list[HookRun] = field(default_factory=list)
    told: list[Told] = field(default_factory=list)  # whatever the window: what was said before still holds
    offered: list[Offered] = field(default_factory=list)  # whatever the window; each name once
    secrets: frozenset[str] = field(default=frozenset(), repr=False)  # all that the session revealed

    @property
    def agent(self) -> str:
        return self.file.agent

    @property
    def owner(self) -> str:
        """The session it counts with; Scan.top_of follows nested subagents further up."""
        return self.parent or self.session

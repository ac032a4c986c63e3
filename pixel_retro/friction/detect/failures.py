"""Calls that failed, were refused or timed out: which are friction, and what each cost.

Red checks are the work, unless a pipe keeps hiding them or the same one will not go away.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile

from lib import redact
from lib.fingerprint import fingerprint, normalise
from lib.shell import Stage, base_name, parse
from pixel_retro.friction.detect.recovery import find_recovery
from pixel_retro.friction.detect.suspects import is_edit, suspect_of
from pixel_retro.friction.model import Occurrence, occurrence
from pixel_retro.friction.vocabulary import (
    LOOP_LENGTH,
    RED,
    TURN_COST,
    UNNOTICED,
    Reason,
    Remedy,
    Shared,
    Signal,
    traits_of,
)
from pixel_retro.pixel import tables
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import commands, outcome, pixel
from pixel_retro.transcripts.calls.error_patterns import ADMISSION, SUCCESS_CLAIM
from pixel_retro.transcripts.events import Call, Fault, Transcript
from pixel_retro.transcripts.vocabulary import Action, Family, Outcome

MAX_TURNS = 10
_EDIT_REACH = 25
_SENTENCE_WORDS = 4
_RED_IN_A_CHECK = frozenset(
    {Family.ERROR, Family.OTHER, Family.SILENT, Family.MISSING_MODULE, Family.MISSING_FILE, Family.SERVICE_DOWN}
)
_FIXED_WITHOUT_CODE = frozenset(
    {Remedy.RETRY, Remedy.ENV, Remedy.SETUP, Remedy.ESCALATED, Remedy.RUNNER, Remedy.PROGRAM, Remedy.FOLDER}
)
_DROPPED_FAMILIES = {Family.SIBLING: Reason.SIBLING, Family.STOPPED: Reason.STOPPED, Family.KILLED: Reason.KILLED}
_PATTERN_FLAGS = commands.words("-name -iname -path -ipath -g --glob --iglob --include --exclude --exclude-dir -e")
_ON_FILES = commands.words("for rm cp mv chmod du stat file")
_OWN_SCRIPTS = frozenset({"retro.py", "recall.py", "lead_time.py", "adherence.py", "pixel-retro"})
STUCK_LENGTH = 5  # the same red result this often is no longer an ordinary edit-and-rerun cycle
_COMMITS = ("git commit", "git push", "gh pr create")


def detect(transcript: Transcript, explained: set[int]) -> list[Occurrence]:
    """Return an occurrence for each fault, and add the calls they account for to `explained`."""
    calls = transcript.calls
    found: list[Occurrence] = []
    mains: dict[int, Occurrence] = {}  # each call's main fault, by the call's index
    recoveries: dict[int, int] = {}
    asides: list[tuple[int, Fault]] = []
    benign = Outcome.BENIGN
    for index, call in enumerate(calls):
        if call.outcome == benign:
            found.append(_answer(transcript, call))
        if call.last_line and not call.faults:
            found += _doubtful(transcript, index)
        for fault in call.faults:
            if fault.family == Family.ASIDE:
                asides.append((index, fault))
                continue
            item, recovered_at = _occurrence(transcript, index, fault)
            if fault is call.faults[0] and not item.dropped and fault.family != Family.INTERRUPTED:
                item, recoveries[index] = _judged(item, calls, index, recovered_at), recovered_at
                suspect = suspect_of(item, transcript, index)
                if suspect and suspect.family == Family.MANGLED_SCRIPT:
                    item = item._replace(tool=next(filter(commands.is_inline_script, call.stages)).program)
                mains[index] = item._replace(suspect=suspect)
                explained.update((index, recovered_at))
            else:
                found.append(item)
    mains |= _red_patterns(mains, calls)
    standing = _charged({index: item for index, item in mains.items() if not item.dropped}, recoveries, calls)
    found = [*(mains | standing).values(), *found]  # a call's cost goes to its main fault
    # A second error line counts only where this session also met it alone.
    alone = {normalise(item.error): item.cause for item in standing.values() if asides and item.family == Family.ERROR}
    for index, fault in asides:
        if cause := alone.get(normalise(fault.line)):
            found.append(_occurrence(transcript, index, fault._replace(family=Family.ERROR))[0]._replace(cause=cause))
    return found


def _answer(transcript: Transcript, call: Call) -> Occurrence:
    key = f"{redact.one_line(redact.mask(outcome.tool_name(call)), 80)}|exit code is an answer"
    return occurrence(transcript, call, Signal.FAILURE, Family.ANSWER, key, "")._replace(dropped=Reason.ANSWER)


def _doubtful(transcript: Transcript, index: int) -> list[Occurrence]:
    call = transcript.calls[index]
    fault = outcome.doubtful_fault(call)
    program = call.stages[fault.stage].program if fault.stage >= 0 else "cat"
    if program in commands.READERS or program in commands.SEARCHERS or program in pixel.PROGRAMS:
        return []
    item = occurrence(transcript, call, Signal.FAILURE, fault.family, fault.fingerprint, fault.line)
    return [item._replace(tool=program, dropped=Reason.UNCONFIRMED, spent=(index,))]


def _occurrence(transcript: Transcript, index: int, fault: Fault) -> tuple[Occurrence, int]:
    """Return a fault's occurrence, and the index of its recovery (its own, if it has none)."""
    call, interrupted = transcript.calls[index], fault.family == Family.INTERRUPTED
    if fault.family == Family.NO_GLOB_MATCH and _was_to_expand(fault.line.partition(": ")[2], call):
        fault = fault._replace(family=Family.MISSING_FILE)
    item = occurrence(transcript, call, traits_of(fault.family).signal, fault.family, fault.fingerprint, fault.line)
    dropped = Reason.OWN_COMMAND if is_own_command(call) else _DROPPED_FAMILIES.get(fault.family, Reason.NONE)
    mended = None if dropped or interrupted else find_recovery(transcript.calls, index, fault)
    way, recovered_at = mended or (None, index)
    cause, turns = cause_of(fault, item.tool, transcript.agent), TURN_COST if interrupted else 1
    by_host = item.host_tool or (bool(call.command) and fault.stage < 0)  # the host itself answered
    item = item._replace(host_tool=by_host, spent=(index,))
    return item._replace(subject=fault.subject, cause=cause, dropped=dropped, turns=turns, recovery=way), recovered_at


def _was_to_expand(pattern: str, call: Call) -> bool:
    """Whether a pattern that zsh refused stood for files that are not there, and was not for the program to read."""
    if "*" not in pattern or pattern.startswith("-") or "://" in pattern:
        return False
    pairs = ((stage, before, word) for stage in call.stages for before, word in zip(stage.argv, stage.argv[1:]))
    return not any(
        word == pattern and (before in _PATTERN_FLAGS or not (commands.shows_data(stage) or stage.program in _ON_FILES))
        for stage, before, word in pairs
    )


def cause_of(fault: Fault, tool: str, agent: str = "") -> str:
    """Return what the faults that have one remedy share."""
    shared = traits_of(fault.family).shared
    if shared is Shared.AGENT:
        return f"{Family.SANDBOX}:{agent}"
    if shared is Shared.FAMILY and not (tool == "pixel" and fault.family == Family.MISSING_FILE):
        return fault.family
    if shared is Shared.SUBJECT and fault.subject:
        return f"{fault.family}:{fault.subject}"
    if fault.family == Family.TIMEOUT:
        return f"slow:{fault.command}"
    error = normalise(fault.line, fault.subject, fault.values)
    if shared is Shared.ERROR:
        return f"{fault.family}:{error}"
    length = len(re.findall(r"[^\W_]{2,}", error))
    if shared in (Shared.SENTENCE, Shared.SUBJECT) and length >= _SENTENCE_WORDS:
        # A sentence is one cause under any subcommand, and a long one under any program.
        return error if length >= 2 * _SENTENCE_WORDS else f"{tool}:{error}"
    return fault.fingerprint


def is_own_command(call: Call) -> bool:
    """Whether a call runs this skill."""
    if "retro" not in call.command and ".py" not in call.command:
        return False
    scripts = (word for stage in call.stages if not commands.shows_data(stage) for word in stage.argv[:3])
    return any(base_name(word) in _OWN_SCRIPTS or ("retro/" in word and word.endswith(".py")) for word in scripts)


def _judged(item: Occurrence, calls: Sequence[Call], index: int, recovered_at: int) -> Occurrence:
    """Apply the noise rules to a call's main fault, and sharpen its cause by how it was mended."""
    call = calls[index]
    fault = call.faults[0]
    stage = call.stages[fault.stage] if fault.stage >= 0 else None
    remedy, dropped = item.recovery and item.recovery.kind, Reason.NONE
    if any(refusal in fault.line for refusal in tables.REFUSALS_BY_DESIGN) or "nothing to commit" in fault.line:
        dropped = Reason.NONE if remedy == Remedy.FALLBACK else Reason.BY_DESIGN
    elif stage is None or item.signal != Signal.FAILURE or item.tool == "pixel":
        return item
    elif fault.family == Family.EXCEPTION and commands.is_inline_script(stage):
        dropped = Reason.THROWAWAY
    elif fault.family in RED or (fault.family in _RED_IN_A_CHECK and remedy not in _FIXED_WITHOUT_CODE):
        following = calls[index + 1 : recovered_at if remedy in _FIXED_WITHOUT_CODE else index + 1 + _EDIT_REACH]
        dropped = Reason.WORK if _answered_by_editing(fault, stage, following) else Reason.NONE
    if stage and not dropped and not commands.is_install(stage) and _had_nothing_installed(item, call, stage):
        return item._replace(family=Family.NOT_INSTALLED, cause=Family.NOT_INSTALLED)
    return item._replace(dropped=dropped)


def _had_nothing_installed(item: Occurrence, call: Call, stage: Stage) -> bool:
    if item.recovery:
        return item.recovery.kind == Remedy.SETUP and any(map(commands.is_bare_install, parse(item.recovery.detail)))
    missing = item.family in (Family.MISSING_PROGRAM, Family.MISSING_MODULE) and item.subject != stage.program
    return missing and repos.in_worktree(call.cwd)


def _answered_by_editing(fault: Fault, stage: Stage, following: Sequence[Call]) -> bool:
    if fault.family in RED:
        return any(map(is_edit, following))
    if not commands.is_check(stage):
        scripts = [base_name(word) for word in stage.argv[:2]]
        return any(later.action == Action.EDIT and base_name(later.target) in scripts for later in following)
    # A check that names no failing test or line may not have run at all: only an edit before its next try counts.
    for later in following:
        if is_edit(later):
            return True
        if any(other.program == stage.program for other in later.stages):
            break
    return False


def _charged(mains: dict[int, Occurrence], recoveries: dict[int, int], calls: Sequence[Call]) -> dict[int, Occurrence]:
    """Charge each call to the latest failure before it, and each second of tool time once."""
    charged, busy_until = {}, 0.0
    for index, next_failure in zip(mains, [*mains, len(calls)][1:]):
        call, seconds, tentative = calls[index], 0.0, False
        if call.seconds and call.ended and not call.background and call.action != Action.WAIT:
            seconds, tentative = max(0.0, min(call.seconds, call.ended - busy_until)), not call.exact
            busy_until = max(busy_until, call.ended)
        turns = max(1, min(recoveries[index] - index, next_failure - index, MAX_TURNS))
        spent = (index, *_detour(mains[index], calls, range(index + 1, index + turns)))
        charged[index] = mains[index]._replace(turns=turns, spent=spent, seconds=seconds, tentative=tentative)
    return charged


def _detour(item: Occurrence, calls: Sequence[Call], between: range) -> list[int]:
    """Return the calls before a recovery that a fix would spare. Edits, checks and installs were wanted anyway."""
    if item.recovery and item.recovery.kind == Remedy.EDITED:  # the agent went on with its task
        return []

    def was_wanted(call: Call) -> bool:
        useful = (commands.is_check(stage) or commands.is_install(stage) for stage in call.stages)
        return call.outcome == Outcome.OK and any(useful)

    return [at for at in takewhile(lambda at: not is_edit(calls[at]), between) if not was_wanted(calls[at])]


def _red_patterns(mains: dict[int, Occurrence], calls: Sequence[Call]) -> dict[int, Occurrence]:
    """Return the red checks, by their call's index, that are part of a pattern."""
    red = {at: item for at, item in mains.items() if item.family in RED and item.dropped in (Reason.NONE, Reason.WORK)}
    hidden = [index for index, item in red.items() if calls[index].masked and item.family != Family.EXCEPTION]
    found: dict[int, Occurrence] = {}
    for index in hidden:
        unnoticed = _taken_for_green(calls, index)
        if unnoticed or len(hidden) >= LOOP_LENGTH:
            what = "red behind a pipe, and taken for green" if unnoticed else "red, but a pipe hid the exit code"
            key = fingerprint(calls[index].faults[0].command, what)
            item = red.pop(index)._replace(fingerprint=key, dropped=Reason.NONE, recovery=None)
            item = item._replace(suspect=None) if unnoticed else item
            found[index] = item._replace(family=Family.HIDDEN_RED, cause=UNNOTICED if unnoticed else Family.HIDDEN_RED)
    alike: dict[str, list[int]] = {}
    for index, item in red.items():
        alike.setdefault(_ending(item.error), []).append(index)
    for ending, indexes in alike.items():
        spans = zip(indexes, indexes[LOOP_LENGTH - 1 :])
        blind = any(last - first <= 12 and not any(map(is_edit, calls[first:last])) for first, last in spans)
        for index in indexes if blind or (len(indexes) >= STUCK_LENGTH and len(ending) >= 25) else ():
            item = red[index]._replace(signal=Signal.RETRY_LOOP, family=Family.STUCK)
            found[index] = item._replace(cause=f"stuck:{ending}", dropped=Reason.NONE)
    return found


def _taken_for_green(calls: Sequence[Call], index: int) -> bool:
    """Whether the same command line went on to commit, or the agent's next words say that all is well."""
    call = calls[index]
    if any(commands.name(stage) in _COMMITS for stage in call.stages[call.faults[0].stage + 1 :]):
        return True
    retried = any(is_edit(later) or any(map(commands.is_check, later.stages)) for later in calls[index + 1 : index + 3])
    return not retried and bool(SUCCESS_CLAIM.search(call.next_words)) and not ADMISSION.search(call.next_words)


def _ending(line: str) -> str:
    """Return the end of an error line, where wrapped errors state their root cause.

    >>> _ending("a_test.go:15: run plan: the target cannot relay packs; use sync")
    'the target cannot relay packs; use sync'
    """
    parts = re.sub(r"(?<![A-Za-z_\d])\d+", "_", line).split(": ")
    ending = parts.pop()
    while parts and len(ending) < 30:
        ending = f"{parts.pop()}: {ending}"
    return ending

"""Calls that failed, were refused or timed out: which are friction, and what each cost."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lib import redact
from lib.fingerprint import fingerprint, normalise
from lib.shell import Stage, base_name, parse
from pixel_retro.friction import corrections
from pixel_retro.friction.model import Occurrence, occurrence
from pixel_retro.friction.recovery import find_recovery
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import commands, outcome, pixel
from pixel_retro.transcripts.events import Call, Fault, Transcript

MAX_TURNS = 10
LOOP_LENGTH = 3
STUCK_LENGTH = 5  # the same red result this often is no longer an ordinary edit-and-rerun cycle
_EDIT_REACH = 25
_SENTENCE_WORDS = 4
_RED = frozenset({"test", "diagnostic", "exception"})
_RED_IN_A_CHECK = frozenset({"error", "other", "silent", "missing_module", "missing_file", "service_down"})
_FIXED_WITHOUT_CODE = frozenset({"retry", "env", "setup", "escalated", "runner", "program", "folder"})
_ONE_CAUSE = frozenset({"edit_mismatch", "edit_ambiguous", "edit_unread", "no_glob_match", "not_installed", "network"})
_REFUSALS = frozenset(
    {"refused_by_user", "refused_by_rule", "refused_by_hook", "needs_approval", "sandbox", "sandbox_network"}
)
_SIGNALS = {"timeout": "slow", "interrupted": "correction", **dict.fromkeys(_REFUSALS, "denial")}
_DROPPED_FAMILIES = {"sibling": "sibling", "stopped": "stopped", "killed": "killed"}
_OWN_SCRIPTS = frozenset({"retro.py", "recall.py", "lead_time.py", "adherence.py", "pixel-retro"})


def detect(transcript: Transcript, explained: set[int]) -> list[Occurrence]:
    """Return an occurrence for each fault, and add the calls they account for to `explained`."""
    calls = transcript.calls
    found: list[Occurrence] = []
    mains: list[tuple[int, int, Occurrence]] = []  # (index of the call, index of its recovery, occurrence)
    asides: list[tuple[int, Fault]] = []
    for index, call in enumerate(calls):
        if call.outcome == "benign":
            found.append(_answer(transcript, call))
        for fault in call.faults:
            if fault.family == "aside":
                asides.append((index, fault))
                continue
            item, recovered_at = _occurrence(transcript, index, fault)
            found.append(item)
            if fault is call.faults[0] and not item.dropped and fault.family != "interrupted":
                _judge(item, calls, index, recovered_at)
                mains.append((index, recovered_at, item))
                explained.update((index, recovered_at))
    _find_patterns_in_red_checks(mains, calls)
    standing = [main for main in mains if not main[2].dropped]
    _charge(standing, calls)
    # A second error line counts only where this session also met it alone.
    alone = {normalise(item.error): item.cause for _, _, item in standing if asides and item.family == "error"}
    for index, fault in asides:
        if cause := alone.get(normalise(fault.line)):
            found.append(_occurrence(transcript, index, fault._replace(family="error"))[0])
            found[-1].cause = cause
    return found


def _answer(transcript: Transcript, call: Call) -> Occurrence:
    name = redact.one_line(redact.mask(outcome.tool_name(call)), 80)
    item = occurrence(transcript, call, "failure", "answer", f"{name}|exit code is an answer", "")
    item.dropped = "answer"
    return item


def _occurrence(transcript: Transcript, index: int, fault: Fault) -> tuple[Occurrence, int]:
    """Return a fault's occurrence, and the index of its recovery (its own, if it has none)."""
    call = transcript.calls[index]
    signal = _SIGNALS.get(fault.family, "failure")
    item = occurrence(transcript, call, signal, fault.family, fault.fingerprint, fault.line)
    item.subject, item.cause = fault.subject, cause_of(fault, item.tool, transcript.agent)
    item.dropped = "own_command" if is_own_command(call) else _DROPPED_FAMILIES.get(fault.family, "")
    recovered_at = index
    if fault.family == "interrupted":
        item.turns = corrections.COST
    elif not item.dropped:
        item.recovery, recovered_at = find_recovery(transcript.calls, index, fault) or (None, index)
    return item, recovered_at


def cause_of(fault: Fault, tool: str, agent: str = "") -> str:
    """Return what the faults that have one remedy share."""
    if fault.family in ("sandbox", "sandbox_network"):
        return f"{fault.family}:{agent}"
    if fault.family in _ONE_CAUSE:
        return fault.family
    if fault.family in ("missing_program", "missing_module", "service_down") and fault.subject:
        return f"{fault.family}:{fault.subject}"
    if fault.family == "timeout":
        return f"slow:{fault.command}"
    error = normalise(fault.line, fault.subject, fault.values)
    if fault.family in ("lock", "wrong_platform", "port_in_use", "refused_by_hook", "shell_syntax"):
        return f"{fault.family}:{error}"
    length = len(re.findall(r"[^\W_]{2,}", error))
    if fault.family in ("error", "auth", "permission", "service_down") and length >= _SENTENCE_WORDS:
        # A sentence is one cause under any subcommand, and a long one under any program.
        return error if length >= 2 * _SENTENCE_WORDS else f"{tool}:{error}"
    return fault.fingerprint


def is_own_command(call: Call) -> bool:
    """Whether a call runs this skill."""
    if "retro" not in call.command and ".py" not in call.command:
        return False
    scripts = (word for stage in call.stages if not commands.shows_data(stage) for word in stage.argv[:3])
    return any(base_name(word) in _OWN_SCRIPTS or ("retro/" in word and word.endswith(".py")) for word in scripts)


def _judge(item: Occurrence, calls: Sequence[Call], index: int, recovered_at: int) -> None:
    """Apply the noise rules to a call's main fault, and sharpen its cause by how it was mended."""
    call = calls[index]
    fault = call.faults[0]
    stage = call.stages[fault.stage] if fault.stage >= 0 else None
    remedy = item.recovery.kind if item.recovery else ""
    if any(refusal in fault.line for refusal in pixel.REFUSALS_BY_DESIGN) or "nothing to commit" in fault.line:
        item.dropped = "" if remedy == "fallback" else "by_design"
    elif stage is None or item.signal != "failure" or item.tool == "pixel":
        return
    elif fault.family == "exception" and commands.is_inline_script(stage):
        item.dropped = "throwaway"
    elif fault.family in _RED or (fault.family in _RED_IN_A_CHECK and remedy not in _FIXED_WITHOUT_CODE):
        following = calls[index + 1 : recovered_at if remedy in _FIXED_WITHOUT_CODE else index + 1 + _EDIT_REACH]
        item.dropped = "work" if _answered_by_editing(fault, stage, following) else ""
    if stage and not item.dropped and not commands.is_install(stage) and _had_nothing_installed(item, call, stage):
        item.family = item.cause = "not_installed"


def _had_nothing_installed(item: Occurrence, call: Call, stage: Stage) -> bool:
    if item.recovery:
        return item.recovery.kind == "setup" and any(map(commands.is_bare_install, parse(item.recovery.detail)))
    missing = item.family in ("missing_program", "missing_module") and item.subject != stage.program
    return missing and repos.in_worktree(call.cwd)


def _answered_by_editing(fault: Fault, stage: Stage, following: Sequence[Call]) -> bool:
    if fault.family in _RED:
        return any(map(_is_edit, following))
    if not commands.is_check(stage):
        scripts = [base_name(word) for word in stage.argv[:2]]
        return any(later.action == "edit" and base_name(later.target) in scripts for later in following)
    # A check that names no failing test or line may not have run at all: only an edit before its next try counts.
    for later in following:
        if _is_edit(later):
            return True
        if any(other.program == stage.program for other in later.stages):
            break
    return False


def _is_edit(call: Call) -> bool:
    if call.action != "shell":
        return call.action == "edit"
    return any(
        commands.changes_files(s) or (commands.is_inline_script(s) and "write" in call.command) for s in call.stages
    )


def _find_patterns_in_red_checks(mains: list[tuple[int, int, Occurrence]], calls: Sequence[Call]) -> None:
    """Red checks are the work, unless a pipe keeps hiding them or the same one will not go away."""
    red = [(index, item) for index, _, item in mains if item.family in _RED and item.dropped in ("", "work")]
    hidden = [(index, item) for index, item in red if calls[index].masked and item.family != "exception"]
    if len(hidden) >= LOOP_LENGTH:
        for index, item in hidden:
            item.family, item.cause, item.dropped, item.recovery = "hidden_red", "hidden_red", "", None
            item.fingerprint = fingerprint(calls[index].faults[0].command, "red, but a pipe hid the exit code")
    alike: dict[str, list[tuple[int, Occurrence]]] = {}
    for index, item in red:
        if item.family != "hidden_red":
            alike.setdefault(_ending(item.error), []).append((index, item))
    for ending, repeats in alike.items():
        indexes = [index for index, _ in repeats]
        spans = zip(indexes, indexes[LOOP_LENGTH - 1 :])
        blind = any(last - first <= 12 and not any(map(_is_edit, calls[first:last])) for first, last in spans)
        if blind or (len(repeats) >= STUCK_LENGTH and len(ending) >= 25):
            for _, item in repeats:
                item.signal, item.family, item.cause, item.dropped = "retry_loop", "stuck", f"stuck:{ending}", ""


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


def _charge(mains: list[tuple[int, int, Occurrence]], calls: Sequence[Call]) -> None:
    """Charge each call to the latest failure before it, and each second of tool time once."""
    busy_until = 0.0
    for position, (index, recovered_at, item) in enumerate(mains):
        next_failure = mains[position + 1][0] if position + 1 < len(mains) else len(calls)
        item.turns = max(1, min(recovered_at - index, next_failure - index, MAX_TURNS))
        call = calls[index]
        if call.seconds and call.ended and not call.background:
            item.seconds = max(0.0, min(call.seconds, call.ended - busy_until))
            item.tentative = not call.exact
            busy_until = max(busy_until, call.ended)

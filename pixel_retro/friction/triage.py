"""Tell a cause worth a change from routine. What is routine stays listed, with the reason why it does not lead."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from lib.shell import base_name, parse
from lib.window import DAY
from pixel_retro.friction.causes import SEVERAL
from pixel_retro.friction.model import Finding, Occurrence
from pixel_retro.friction.vocabulary import (
    LOOP_LENGTH,
    STOPPED_BY_USER,
    UNNOTICED,
    Reason,
    Remedy,
    SetAside,
    Signal,
    ThemeKind,
    traits_of,
)
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.calls.error_patterns import BROKEN_SCRIPT, OUTAGE, REMEDY, TROUBLE, UNDER_WAY, VERDICT
from pixel_retro.transcripts.scan import Scan
from pixel_retro.transcripts.vocabulary import Family

FEW_SESSIONS = 20  # among more than this, two that meet the same trouble may be chance
# It has stopped when so many later sessions should have met it, at its former rate; fewer will do after a long silence.
_MISSED, _MISSED_AFTER_LONG = 15, 3
_SESSIONS_PER_TIMEOUT = 4
_UNSPECIFIC = (Remedy.CHANGED, Remedy.RETRY, Remedy.EDITED, Remedy.REREAD, Remedy.REWORDED, Remedy.PATH)
_OPEN_ENDED = (Family.ERROR, Family.OTHER, Family.EXCEPTION, Family.PERMISSION, Family.SHELL_SYNTAX)
_DECISIONS = frozenset({Family.REFUSED_BY_USER, Family.REFUSED_BY_RULE, Family.REFUSED_BY_HOOK, Family.NEEDS_APPROVAL})
_OWN_SCRIPT = r"[/\\](?:skills|hooks)[/\\]"


class History:
    """When each session worked, by repository and agent."""

    def __init__(self, scanned: Scan[Any] | None) -> None:
        began: dict[tuple[str, str, str], float] = {}
        for one, _ in scanned.results if scanned else ():
            if scanned and one.first is not None:
                key = scanned.repo_of(one.repo), one.file.agent, scanned.top_of(one.session)
                began[key] = min(began.get(key, one.first), one.first)
        self.starts: dict[tuple[str, str], list[float]] = {}
        for (repo, agent, _), time in sorted(began.items(), key=lambda pair: pair[1]):
            self.starts.setdefault((repo, agent), []).append(time)
        self.sessions = len(began)
        self.spoken_in = sum(bool(one.humans) for one, _ in scanned.results) if scanned else 0  # transcripts
        self.enough = 2 if len(began) <= FEW_SESSIONS else SEVERAL

    def has_stopped(self, finding: Finding) -> bool:
        places = {(item.repo, item.agent) for item in finding.occurrences}
        lists = [self.starts[place] for place in places if place in self.starts]
        first, last = finding.occurrences[0].time, finding.last_seen
        during = sum(bisect_right(starts, last) - bisect_left(starts, first) for starts in lists) + 1
        later = sum(len(starts) - bisect_right(starts, last) for starts in lists)
        expected = later * min(1.0, len(finding.sessions) / during)
        began, ended = min([first, *(one[0] for one in lists)]), max([last, *(one[-1] for one in lists)])
        is_long = 2 * (ended - last) >= ended - began
        return ended - last >= 7 * DAY and expected >= (_MISSED_AFTER_LONG if is_long else _MISSED)


def dropped(finding: Finding) -> Reason:
    """Return why a finding is no friction at all, if there is a reason."""
    items = finding.occurrences
    if finding.reason:
        return finding.reason
    if len(items) == 1 and items[0].family in _DECISIONS:
        return Reason.DECISION
    doubtful = len(items) < LOOP_LENGTH and all(item.tentative for item in items)
    return Reason.RARELY_SLOW if doubtful and finding.example.family == Family.SLOW_READ else Reason.NONE


def set_aside(finding: Finding, history: History) -> SetAside:
    """Return why a finding should not lead, if there is a reason."""
    example = finding.example
    if example.signal == Signal.DRIFT or example.family == Family.SLOW_READ:
        return SetAside.NONE  # pixel states these of itself, so once is proof
    is_said = example.signal in (Signal.REPEATED, Signal.THEME)
    reason = _of_words(finding) if is_said else _of_calls(finding, history)
    return reason or (SetAside.STOPPED if history.has_stopped(finding) else SetAside.NONE)


def _of_words(finding: Finding) -> SetAside:
    if finding.saying and finding.saying.is_mixed:
        return SetAside.MIXED
    # One forceful correction may be a theme by itself.
    if not finding.recurs and not (finding.theme and finding.theme.kind == ThemeKind.CORRECTION):
        return SetAside.ONE_TASK
    chores = sum(item.said.is_chore for item in finding.occurrences if item.said)
    return SetAside.CHORE if 2 * chores > len(finding.occurrences) else SetAside.NONE


def _of_calls(finding: Finding, history: History) -> SetAside:
    family = finding.example.family
    if family == Family.TIMEOUT and len(finding.occurrences) * _SESSIONS_PER_TIMEOUT >= history.sessions:
        return SetAside.NONE  # its minutes are lost even if it does not recur
    if routine := _routine(finding):
        return routine
    if not finding.sessions:  # only an action log saw it
        return SetAside.ONE_TASK if len(finding.occurrences) == 1 else SetAside.NONE
    if not finding.recurs:
        return SetAside.ONE_TASK
    if _is_pointed_at(finding):
        return SetAside.NONE
    if _is_varied(finding):
        return SetAside.REVIEWING if family in STOPPED_BY_USER else SetAside.VARIED
    return SetAside.RARE if len(finding.sessions) < history.enough else SetAside.NONE


def _routine(finding: Finding) -> SetAside:
    """Return what makes it routine however often it happens."""
    example = finding.example
    family, error = example.family, example.error
    if family == Family.HIDDEN_RED:
        return SetAside.NONE if example.cause == UNNOTICED else SetAside.NOTICED
    if family in (Family.SILENT, Family.OTHER) and re.search(_OWN_SCRIPT, _scripts(example)):
        return SetAside.NONE
    if usual := traits_of(family).routine:
        return SetAside.NONE if example.tool == "pixel" else usual
    if family in STOPPED_BY_USER:
        stages = parse(example.command)
        acts = not example.host_tool and stages and not commands.shows_data(stages[commands.main_stage(stages)])
        return SetAside.NONE if acts else SetAside.REVIEWING
    if family in (Family.REFUSED_BY_HOOK, Family.REFUSED_BY_RULE):
        return SetAside.STATES_REMEDY if REMEDY.search(error) and not BROKEN_SCRIPT.search(error) else SetAside.NONE
    if family == Family.NETWORK and finding.last_seen - finding.occurrences[0].time < DAY:
        return SetAside.OUTAGE
    if family in (*_OPEN_ENDED, Family.USAGE) and example.tool != "pixel":
        return _routine_by_its_words(example)
    return SetAside.NONE


def _routine_by_its_words(item: Occurrence) -> SetAside:
    error, of_a_server = item.error, item.fingerprint.startswith("mcp__")
    if OUTAGE.search(error):
        return SetAside.OUTAGE
    if (item.host_tool or of_a_server) and REMEDY.search(error):
        return SetAside.STATES_REMEDY
    if item.host_tool or (of_a_server and item.family == Family.USAGE):
        return SetAside.SLIP
    if VERDICT.search(error) or UNDER_WAY.search(error):
        return SetAside.ORDINARY_WORK
    words = len(re.findall(r"[^\W\d]{2,}", error))
    is_plain_output = item.family == Family.OTHER and words < 6 and not TROUBLE.search(error)
    return SetAside.STATUS if words < 2 or is_plain_output else SetAside.NONE


def _is_pointed_at(finding: Finding) -> bool:
    """The person's own hooks or skills are at fault, or the person had to step in."""
    example = finding.example
    if example.family == Family.HOOK_CRASH or re.search(_OWN_SCRIPT, _scripts(example)):
        return len(finding.sessions) >= SEVERAL or _mostly_alike(finding, _operands)
    if example.family == Family.HOOK_NOISY:
        return True
    helped = {
        item.session
        for item in finding.occurrences
        if item.stepped_in or (item.recovery and item.recovery.kind == Remedy.NAMED)
    }
    stopped_by_itself = example.signal in (Signal.FAILURE, Signal.DENIAL) and example.family != Family.REFUSED_BY_USER
    return stopped_by_itself and len(helped) >= max(2, len(finding.sessions) / 2)


def _scripts(item: Occurrence) -> str:
    stages = (stage for stage in parse(item.command) if stage.program == item.tool and not commands.shows_data(stage))
    return " ".join(word for stage in stages for word in stage.argv[:2])


def _is_varied(finding: Finding) -> bool:
    """One class of error over different operands, with no one way out."""
    family = finding.example.family
    if family in STOPPED_BY_USER or family == Family.CALL_LOOP:
        return not _mostly_alike(finding, lambda item: " ".join(item.command.split()))
    if family not in _OPEN_ENDED:
        return False
    return not _mostly_alike(finding, _operands) and not _mostly_alike(finding, _way_out)


def _mostly_alike(finding: Finding, key: Callable[[Occurrence], Hashable]) -> bool:
    """Whether half of its sessions, and two at least, agree on something."""
    seen: Iterable[tuple[Hashable, str]] = {(key(item), item.session) for item in finding.occurrences}
    counts = Counter(value for value, _ in seen if value is not None)
    return max(counts.values(), default=0) >= max(2, len(finding.sessions) / 2)


def _operands(item: Occurrence) -> tuple[str, ...]:
    """Return an error's words, less the folders of its paths and the numbers and ids that the agent did not type."""
    words = (base_name(word) for word in re.findall(r"[\w./\\-]+", item.error))
    return tuple(word for word in words if not re.search(r"\d", word) or (word in item.command and not word.isdigit()))


def _way_out(item: Occurrence) -> Hashable:
    way = item.recovery
    if way is None or way.kind in _UNSPECIFIC:
        return None
    return way.kind, "" if way.kind == Remedy.FALLBACK else way.detail

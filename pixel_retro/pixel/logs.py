"""pixel's action logs, `<root>/.pixel/actions.jsonl`: where they are, their lines, and the call behind each line."""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from lib import jsonl, redact
from lib.fingerprint import user_values
from lib.jsonl import Damage, Record
from lib.window import Window, parse_stamp
from pixel_retro.pixel import tables
from pixel_retro.pixel.use import Invocation
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import error_line, pixel
from pixel_retro.transcripts.events import Fault
from pixel_retro.transcripts.hosts.fields import first_text, text
from pixel_retro.transcripts.scan import Scan

_CLOCK_SLACK_SECONDS = 2.0
_LONGEST_CALL_SECONDS = 3600
PHASES = ("probe_ms", "start_ms", "request_ms", "open_ms", "handle_ms")
MAX_SEARCH_DEPTH = 4
_NEVER_ROOTS = frozenset({"node_modules", "target", "vendor", "venv", "__pycache__"})


class Action(NamedTuple):
    root: str
    command: str  # under its current name
    args: str  # joined without quoting: it cannot be split back reliably
    cwd: str
    ended: float
    duration_ms: int
    error: str | None  # None on success
    invocation_id: str
    route: str  # route, reason and phase are those of its longest step
    reason: str | None
    phase: str | None
    pid: str

    @property
    def started(self) -> float:
        return self.ended - self.duration_ms / 1000

    @property
    def shown_args(self) -> str:
        """Without quoting, a message or a value runs up to the next long option, so all of that is hidden."""
        return re.sub(
            r"(?s)((?<!\S)(?:-m|--message|--value|--var)[ =]).*?(?= --[a-z]|\Z)", rf"\1{redact.MESSAGE}", self.args
        )

    @property
    def slow_cause(self) -> str:
        return tables.slow_cause(self.command, self.route, self.reason, self.phase)

    @property
    def is_slow_read(self) -> bool:
        return self.duration_ms > tables.SLOW_SECONDS * 1000 and tables.is_timed_read(self.args.split())

    @property
    def fault(self) -> Fault | None:
        """Its error, as a transcript's reader would have kept it."""
        if self.error is None:
            return None
        output = error_line.tidy(self.error)
        cause = next(iter(error_line.known_causes(output)), None) or error_line.stated_cause(f"pixel: {output}")
        line = redact.one_line(redact.mask(cause.line), 300)
        fault = Fault(self.command, line, cause.family, redact.mask(cause.subject))
        return fault._replace(values=user_values(self.args.split(), self.command, line))


def log_of(root: str) -> str:
    return os.path.join(root, ".pixel", "actions.jsonl")


def roots_of(folders: Iterable[str]) -> set[str]:
    """Return the roots, with a log, that pixel would have used from these folders. A worktree is its own root."""
    roots = set()
    for folder in set(folders):
        above = folder
        while os.path.isabs(above) and "\0" not in above:
            if os.path.isfile(log_of(above)):
                roots.add(above)
                break
            if above in (os.path.dirname(above), repos.checkout_of(above)):
                break
            above = os.path.dirname(above)
    return roots


def _roots_under(top: str, warnings: list[str]) -> set[str]:
    """Return the roots with a log in a folder that the user named, down to MAX_SEARCH_DEPTH levels."""
    roots = set()
    for folder, below, _ in os.walk(
        top, onerror=lambda error: warnings.append(f"{error.filename}: not read: {error.strerror}")
    ):
        if ".pixel" in below and os.path.isfile(log_of(folder)):
            roots.add(folder)
        deep = folder[len(top) :].count(os.sep) >= MAX_SEARCH_DEPTH
        below[:] = [name for name in below if not deep and name not in _NEVER_ROOTS and name not in (".git", ".pixel")]
    return roots


def roots(scanned: Scan[Any], more_folders: frozenset[str] = frozenset()) -> list[str]:
    """Return the roots where the scope's sessions ran, and those under each --root."""
    scope = scanned.scope
    folders = {folder for summary, _ in scanned.results for folder in (*summary.folders, summary.repo)}
    found = roots_of(folders | more_folders)
    for top in scope.roots:
        found |= _roots_under(top, scanned.warnings)
    if scope.repo:
        found = {root for root in found if repos.is_wanted(scope.repo, repos.root_of(root), repos.remote_of(root))}
    return sorted(found)


def logs_of(scanned: Scan[Any]) -> list[str]:
    return [log_of(root) for root in roots(scanned)]


def read_all(
    logs: Iterable[str], window: Window, warnings: list[str], known: redact.Secrets | None = None
) -> list[Action]:
    """Return the invocations that ended in the window, masked, and name damaged lines in `warnings`.

    A worktree's set-up copies `.pixel/`, so one that several logs hold counts once, in the root where it ran.
    `known` are secrets that the transcripts revealed.
    """
    found: dict[object, Action] = {}
    for log in logs:
        for action in _read(log, window, warnings, known or redact.Secrets()):
            key = (action.invocation_id or action.pid, action.ended, action.duration_ms, action.args, action.cwd)
            found[key] = max(found.get(key, action), action, key=_nearness)
    return list(found.values())


def _nearness(action: Action) -> int:
    return len(action.root) if os.path.join(action.cwd, "").startswith(os.path.join(action.root, "")) else 0


def _read(path: str, window: Window, warnings: list[str], known: redact.Secrets) -> Iterator[Action]:
    secrets: set[str] = set()
    damage = Damage(path)
    root = os.path.dirname(os.path.dirname(os.path.abspath(path)))
    for line, record in jsonl.records(path, damage):
        try:
            action = _action(root, record)
        except KeyError as missing:
            damage.skip(line, f"the field {missing} is missing")
        except (TypeError, ValueError, AttributeError, OverflowError):
            damage.skip(line, "a field has the wrong type")
        else:
            secrets |= redact.secrets_in(action.args)
            if window.holds(action.ended):
                texts = [action.args, action.error or ""]
                args, error = redact.mask_together(texts, secrets | known.found_in("\n".join(texts)))
                yield action._replace(args=args, error=action.error and error)
    warnings += damage.messages()


def _action(root: str, record: Record) -> Action:
    steps = record.get("serve") or []
    timed = [(float(step[phase]), step, phase) for step in steps for phase in PHASES if step.get(phase) is not None]
    _, step, phase = max(timed, key=lambda entry: entry[0]) if timed else (0.0, steps[0] if steps else {}, None)
    command = text(record["command"])
    return Action(
        root=root,
        command=pixel.OLD_NAMES.get(command, command),
        args=first_text(record, "args") or command,
        cwd=first_text(record, "cwd"),
        ended=parse_stamp(float(record["ts_ms"]) / 1000),
        duration_ms=max(int(record["duration_ms"]), 0),
        error=first_text(record, "error") if record.get("outcome") == "error" else None,
        invocation_id=first_text(record, "invocation_id"),
        route=first_text(step, "route") or "unattributed",
        reason=first_text(step, "reason") or None,
        phase=phase,
        pid=str(record.get("pid")),
    )


def paired(actions: Iterable[Action], invocations: Iterable[Invocation]) -> Iterator[tuple[Action, Invocation | None]]:
    """Give each action the call that made it: by the id that pixel printed, else by command, repository and time."""
    calls = sorted(invocations, key=lambda call: (call.ended, call.ref))
    ends = [call.ended for call in calls]
    by_tag = {(tag, call.command): index for index, call in enumerate(calls) for tag in call.tags}
    taken = set()
    for action in actions:
        index = by_tag.get((tables.tag_of(action.invocation_id), action.command))
        if index is None:
            first = bisect_left(ends, action.ended - _CLOCK_SLACK_SECONDS)
            last = min(bisect_left(ends, action.ended + _LONGEST_CALL_SECONDS), first + 200)
            places = (repos.root_of(action.root), repos.root_of(action.cwd))
            fitting = (at for at in range(first, last) if at not in taken and _fits(calls[at], action, places))
            index = min(fitting, key=lambda at: abs(ends[at] - action.ended), default=None)
        taken.add(index)
        yield action, None if index is None else calls[index]


def _fits(call: Invocation, action: Action, places: tuple[str, str]) -> bool:
    untagged = not (call.tags and action.invocation_id)
    in_time = call.started - _CLOCK_SLACK_SECONDS <= action.ended
    return untagged and in_time and call.command == action.command and call.repo in places


def slow_groups(slow: Iterable[Action]) -> list[dict[str, Any]]:
    """Return the groups, largest total first."""
    alike: dict[tuple[str, str, str | None, str | None], list[Action]] = {}
    for action in sorted(slow, key=lambda action: (-action.duration_ms, action.invocation_id)):
        alike.setdefault((action.command, action.route, action.reason, action.phase), []).append(action)
    groups: list[dict[str, Any]] = [
        {
            "command": command,
            "route": route,
            "reason": reason,
            "phase": phase,
            "count": len(actions),
            "total_ms": sum(action.duration_ms for action in actions),
            "worst_ms": actions[0].duration_ms,
            "invocation_ids": [action.invocation_id for action in actions[:3] if action.invocation_id],
            "cause": actions[0].slow_cause,
            "repos": sorted({action.root for action in actions}),
        }
        for (command, route, reason, phase), actions in alike.items()
    ]
    return sorted(groups, key=lambda group: (-group["total_ms"], str(group)))

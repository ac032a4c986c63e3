"""pixel's action logs: `<root>/.pixel/actions.jsonl`, one line for each invocation."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lib import jsonl, redact
from lib.jsonl import Damage, Record
from lib.window import Window, parse_stamp
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import pixel
from pixel_retro.transcripts.hosts.reader import first_text, text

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
        return pixel.slow_cause(self.command, self.route, self.reason, self.phase)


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


def roots_under(top: str, warnings: list[str]) -> set[str]:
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


def read(path: str, window: Window, warnings: list[str], known: Iterable[str] = ()) -> Iterator[Action]:
    """Yield the invocations that ended in the window, masked, and name damaged lines in `warnings`.

    `known` are secrets that the transcripts revealed.
    """
    secrets = set(known)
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
                args, error = redact.mask_together([action.args, action.error or ""], secrets)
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
    )

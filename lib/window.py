"""Instants, as epoch seconds, and the windows that select events by them."""

from __future__ import annotations

import re
import sys
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from lib import UsageError

DAY = 86400
UNIT_SECONDS = {"m": 60, "h": 3600, "d": DAY, "w": 7 * DAY}
FORMS = "use 90m, 24h, 7d, 2w, all, a date (2026-03-01), a time (2026-03-01T14:00) or A..B"
_LAST_INSTANT = 32503680000  # the year 3000: later stamps are damage, and overflow on some systems
_READS_Z = sys.version_info >= (3, 11)
_from_iso = datetime.fromisoformat
_RELATIVE = re.compile(r"([0-9]{1,9})([mhdwHDW])")  # 3M could be months
_ISO = re.compile(
    r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[T ](\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?)? ?(Z|[+-]\d\d(?::?\d\d)?)?",
    re.IGNORECASE,
)


class Window(NamedTuple):
    """From `since` up to, but not including, `until`. None is unbounded."""

    since: float | None = None
    until: float | None = None

    def holds(self, time: float) -> bool:
        return (self.since is None or time >= self.since) and (self.until is None or time < self.until)

    def pinned(self) -> str:
        """Spell the window so that it means the same tomorrow.

        >>> Window(0, 60).pinned()
        '1970-01-01T00:00:00Z..1970-01-01T00:01:00Z'
        """
        if self.since is None and self.until is None:
            return "all"
        return f"{iso(self.since) or ''}..{iso(self.until) or ''}"


def parse_window(text: str, now: float) -> Window:
    """Read a WINDOW argument.

    >>> parse_window("90m", now=10_000.5)
    Window(since=4601, until=10001)
    """
    text = text.strip()
    if text.lower() == "all":
        return Window()
    end = int(now) + 1  # whole seconds, so that the pinned form selects the same events
    if months := re.search(r"\b([0-9]{1,3})(?:M|mo)\b", text):
        raise UsageError(
            f"bad window {text[:80]!r}: use {int(months[1]) * 30}d for months, or {months[1]}m for minutes"
        )
    first, dots, second = (part.strip() for part in text.partition(".."))
    try:
        since = None if dots and second and not first else _bound(first, end)
        until = _bound(second, end) if second else end
    except ValueError:
        raise UsageError(f"bad window {text[:80]!r}: {FORMS}") from None
    if since is not None and since >= until:
        why = "its end (not included) must come after its start" if second else "it must start in the past"
        raise UsageError(f"bad window {text[:80]!r}: {why}")
    return Window(since, until)


def parse_instant(text: str, now: float) -> float:
    """Read a DATE argument: a date, a time, or an age such as 7d."""
    try:
        return _bound(text.strip(), int(now))
    except ValueError:
        raise UsageError(f"bad date {text[:80]!r}: use 2026-03-01, 2026-03-01T14:00 or an age such as 7d") from None


def _bound(text: str, now: int) -> int:
    if relative := _RELATIVE.fullmatch(text):
        return max(now - int(relative[1]) * UNIT_SECONDS[relative[2].lower()], 0)
    return int(parse_iso(text, local=True))


def parse_iso(text: str, local: bool = False) -> float:
    """Read an ISO date or time; without an offset it is UTC, or local time if asked. Raises ValueError."""
    match = _ISO.fullmatch(text.strip())
    if not match:
        raise ValueError("not an ISO time")
    year, month, day, hour, minute, second = (int(part or 0) for part in match.groups()[:6])
    zone = None if local else timezone.utc
    if offset := match[8]:
        digits = offset[1:].replace(":", "").ljust(4, "0")
        shift = timedelta(hours=int(digits[:2]), minutes=int(digits[2:]))
        zone = timezone(-shift if offset[0] == "-" else shift)
    micros = int((match[7] or "")[:6].ljust(6, "0"))
    try:
        return _in_range(datetime(year, month, day, hour, minute, second, micros, zone).timestamp())
    except (OverflowError, OSError):
        raise ValueError("time out of range") from None


def parse_stamp(value: object) -> float:
    """Read a record's timestamp: ISO text, or epoch seconds or milliseconds. Raises ValueError."""
    if isinstance(value, str):
        if len(value) == 24 and value[23] == "Z" and "1970" < value < "3":  # the form that every host writes
            return _from_iso(value if _READS_Z else value[:23] + "+00:00").timestamp()
        return parse_iso(value)
    if isinstance(value, (int, float)) and not isinstance(value, bool):
        return _in_range(value / 1000 if _LAST_INSTANT < value < 1000 * _LAST_INSTANT else value)
    raise ValueError("not a time")


def _in_range(time: float) -> float:
    if not -DAY <= time < _LAST_INSTANT:
        raise ValueError("time out of range")
    return time


def iso(time: float | None) -> str | None:
    """Write an instant in UTC, with milliseconds only where it has some.

    >>> iso(86400.25), iso(0), iso(None)
    ('1970-01-02T00:00:00.250Z', '1970-01-01T00:00:00Z', None)
    """
    if time is None:
        return None
    moment = datetime(1970, 1, 1) + timedelta(milliseconds=round(time * 1000))
    return moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds") + "Z"


def day_of(time: float) -> str:
    """Return the UTC date of an instant."""
    return str(iso(time))[:10]


def local_day(time: float) -> str:
    return datetime.fromtimestamp(max(time, 0)).date().isoformat()


def local_time(time: float) -> str:
    """Write an instant for a person, with the time zone."""
    return datetime.fromtimestamp(max(time, 0), timezone.utc).astimezone().strftime("%Y-%m-%d %H:%M %Z")

"""The ledger: what the user has already been shown, and what they said. docs/ledger.md gives the format."""

from __future__ import annotations

import csv
import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from lib import Refused, Word, redact, store
from lib.window import DAY, day_of, iso, parse_iso


class Verdict(Word):
    SUGGESTED = "suggested"
    PICKED = "picked"
    FIXED = "fixed"
    WONTFIX = "wontfix"
    NOT_PIXEL = "not-pixel"


VERDICTS = tuple(Verdict)
FILE_NAME = "seen.tsv"
QUIET_DAYS = 7
MAX_FIELD_CHARS = 2000
_REF = r"[a-z]+:[\w.-]+ #\d+|https://github\.com/\S+|action:\S+"
_SIGN_OF_A_ROW = rf'(?im)^\W*(?:\w{{0,9}} ?\d|date).*[\t;,][" ]*(?:{"|".join(Verdict)}|verdict)[" ]*[\t;,]'
_FORMULA_STARTS = ("=", "+", "-", "@", '"', "'")  # a spreadsheet would run or unquote these
_SPREADSHEET_DAYS_TO_1970 = 25569
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()


class Row(NamedTuple):
    date: float
    fingerprint: str
    verdict: Verdict
    ref: str
    count_seen: int | None = None
    last_seen: float | None = None
    days: int | None = None  # the length of the window that `count_seen` is for; only for wontfix
    title: str = ""  # only for a theme

    def as_json(self) -> dict[str, Any]:
        shown: dict[str, Any] = {
            "date": day_of(self.date),
            "fingerprint": self.fingerprint,
            "verdict": self.verdict,
            "ref": self.ref,
            "count": self.count_seen,
            "last_seen": iso(self.last_seen),
        }
        if self.days:
            shown["days"] = self.days
        if self.title:
            shown["title"] = self.title
        return shown

    def as_line(self) -> str:
        values = [*list(self.as_json().values())[:6], self.days, self.title]
        cells = ["" if value is None else str(value) for value in values]
        return "\t".join("'" + cell if cell.startswith(_FORMULA_STARTS) else cell for cell in cells).rstrip("\t")


def path_in(state: str) -> str:
    return os.path.join(state, FILE_NAME)


def clean(text: str) -> str:
    """Return a fingerprint as it is stored: masked, on one line."""
    return redact.printable(" ".join(redact.mask(text).split()))


def rows_from(items: Any, source: str, now: float) -> list[Row]:
    """Turn the items of a JSON file into rows; one bad item refuses them all."""
    if not isinstance(items, list):
        raise Refused(
            f'{source}: expected a list such as [{{"fingerprint": …, "verdict": …, "ref": …}}]; nothing was written'
        )
    rows = []
    for number, item in enumerate(items, 1):
        try:
            rows.append(_row_of_item(item, now))
        except ValueError as error:
            raise Refused(f"{source}: item {number}: {error}; nothing was written") from None
    return rows


def _row_of_item(item: Any, now: float) -> Row:
    if not isinstance(item, dict):
        raise ValueError("not an object with fingerprint, verdict and ref")
    for name in ("fingerprint", "verdict", "ref"):
        if not isinstance(item.get(name), str) or not clean(item[name][:MAX_FIELD_CHARS]):
            raise ValueError(f"{name} is missing, empty or not text")
        if len(item[name]) > MAX_FIELD_CHARS:
            raise ValueError(f"{name} is longer than the limit of {MAX_FIELD_CHARS} characters")
    ref = clean(item["ref"])
    if not re.fullmatch(_REF, ref):
        raise ValueError(f"ref {ref[:60]!r} is not `agent:id #turn`, a GitHub URL or `action:INVOCATION_ID`")
    count, last_seen = ("" if item.get(name) is None else str(item[name]) for name in ("count", "last_seen"))
    return Row(
        now // DAY * DAY,
        clean(item["fingerprint"]),
        _verdict(item["verdict"]),
        ref,
        _count(count),
        _last_seen(last_seen),
    )


def append(path: str, rows: Sequence[Row]) -> None:
    """Add rows, all or none. The bytes already there are kept as they are, readable or not."""
    _content(path)  # before a lock is left beside a file that is not ours
    with store.locked(path):
        before, text = _content(path)
        end = "\r\n" if b"\r\n" in before else "\n"
        added = end * bool(text and not text.endswith("\n")) + "".join(row.as_line() + end for row in rows)
        mode = os.stat(path).st_mode & 0o777 if before else 0o600
        store.replace(path, before + added.encode(errors="replace"), mode)


def _content(path: str) -> tuple[bytes, str]:
    """Return a ledger's bytes and its text, refusing any other file."""
    if not store.exists(path):
        return b"", ""
    data = store.read_bytes(path) if os.path.isfile(path) else b"\0?"
    # Ours, if it has a row or a header, or bears our name. A workbook is a zip file, which can hold any text.
    text = "\0" if data.startswith((b"PK\3", b"\xd0\xcf")) else store.decode(data, path)
    if text.strip() and not re.search(_SIGN_OF_A_ROW, text) and not (path.endswith(FILE_NAME) and "\0" not in text):
        raise Refused(
            f"{path} is not a ledger, and was left as it is; a ledger is text, with a date, a fingerprint, "
            "a verdict and a ref on each line (from a spreadsheet, save it as TSV or CSV)"
        )
    return data, text


def read(path: str, warnings: list[str]) -> list[Row]:
    """Return the rows in file order. A missing ledger is empty; an unreadable row is named in `warnings`."""
    rows = []
    for number, line in enumerate(_content(path)[1].split("\n"), 1):
        try:
            cells = _cells(line)
            if any(cells) and cells[0].lower() != "date" and not line.startswith(("#", "sep=")):
                rows.append(_row_of_cells(cells[:4]))
                rows[-1] = _with_counts(rows[-1], cells[4:], f"{path}:{number}", warnings)
        except (ValueError, csv.Error) as error:
            warnings.append(f"{path}:{number}: {error}; row ignored")
    return rows


def _cells(line: str) -> list[str]:
    """Split a row, whichever separator and quoting a spreadsheet gave it."""
    if "\t" in line:
        cells = [re.sub(r'(?s)^"(.*)"$', lambda m: m[1].replace('""', '"'), cell.strip()) for cell in line.split("\t")]
    else:
        splits = (next(csv.reader([line], delimiter=mark, skipinitialspace=True), []) for mark in ";,")
        cells = max(splits, key=lambda found: (any(cell.strip().lower() in VERDICTS for cell in found), len(found)))
    cells = [cell.strip() for cell in cells]
    cells = cells[next((index for index, cell in enumerate(cells) if cell), 0) :]
    return [cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell for cell in cells]


def _row_of_cells(cells: list[str]) -> Row:
    if len(cells) < 4:
        raise ValueError("expected date, fingerprint, verdict and ref, separated by tabs")
    date, fingerprint, verdict, ref = cells
    return Row(_time(date, "date"), clean(fingerprint), _verdict(verdict), clean(ref))


def _with_counts(row: Row, cells: list[str], place: str, warnings: list[str]) -> Row:
    count, last_seen, days, title = [*cells, "", "", "", ""][:4]
    row = row._replace(title=clean(title))
    try:
        row = row._replace(days=_count(days, "days"))
    except ValueError as error:
        warnings.append(f"{place}: {error}; the row is read without it")
    try:
        return row._replace(count_seen=_count(count), last_seen=_last_seen(last_seen))
    except ValueError as error:
        warnings.append(f"{place}: {error}; the row is read without its count and last_seen")
        return row


def _verdict(text: str) -> Verdict:
    if text.strip().lower() not in VERDICTS:
        raise ValueError(f"verdict {clean(text)[:40]!r} is not one of {', '.join(VERDICTS)}")
    return Verdict(text.strip().lower())


def _count(text: str, field: str = "count") -> int | None:
    """Read a whole number, however a spreadsheet has formatted it."""
    plain = unicodedata.normalize("NFKC", text).strip().removeprefix("+")
    if re.fullmatch(r"[1-9][0-9]{0,2}(?:[,. '’][0-9]{3})+(?:[.,]00?)?", plain):
        plain = re.sub(r"[,. '’](?=[0-9]{3})", "", plain)
    if re.fullmatch(r"[0-9]{1,12}(?:[.,][0-9]{1,12})?(?:[eE]\+?0?[0-9])?", plain):
        if (number := float(plain.replace(",", "."))).is_integer():
            return int(number)
    if text:
        raise ValueError(f"{field} {clean(text)[:40]!r} is not a whole number")
    return None


def _last_seen(text: str) -> float | None:
    return _time(text, "last_seen") if text else None


def _time(text: str, field: str) -> float:
    """Read a date as written here or respelt by a spreadsheet. One that reads two ways is refused."""
    spelt = text = unicodedata.normalize("NFKC", text)
    if re.fullmatch(r"[4-6][0-9]{4}(?:\.[0-9]+)?", text):  # a cell that lost its date format shows a count of days
        return float(round((float(text) - _SPREADSHEET_DAYS_TO_1970) * DAY))
    if numeric := re.fullmatch(r"(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)((?: .*)?)", text):
        first, _, second, year, clock = numeric.groups()
        if first.lstrip("0") != second.lstrip("0") and max(int(first), int(second)) <= 12:
            raise ValueError(f"{field} {text[:40]!r} could be day/month or month/day: write it as YYYY-MM-DD")
        day, month = (second, first) if int(second) > 12 else (first, second)
        spelt = f"20{year[-2:]}-{month}-{day}{clock}"
    elif named := re.fullmatch(
        r"(?:(\d\d?)[ -])?([A-Za-z]{3})[a-z]*\.?[ -](?:(\d\d?),? )?(\d{4}|\d\d)((?: .*)?)", text
    ):
        if named[2].lower() in _MONTHS:
            spelt = f"20{named[4][-2:]}-{_MONTHS.index(named[2].lower()) + 1}-{named[1] or named[3]}{named[5]}"
    try:
        return parse_iso(spelt)
    except ValueError:
        raise ValueError(
            f"{field} {clean(text)[:40]!r} is not a date such as 2026-03-01 or 2026-03-01T14:00:00Z"
        ) from None


def latest(rows: Iterable[Row]) -> dict[str, tuple[int, Row]]:
    """Index each fingerprint's newest row, with its rank in time."""
    return {row.fingerprint: (rank, row) for rank, row in enumerate(sorted(rows, key=lambda row: row.date))}


def standing(row: Row, count: int, last_seen: float, now: float) -> str:
    """Say what a row means for its finding today: hidden, regression or shown."""
    day_end = row.date + DAY if row.date % DAY == 0 else row.date
    newer = last_seen >= day_end if row.last_seen is None else round(last_seen, 3) > round(row.last_seen, 3)
    if row.verdict == Verdict.FIXED and newer and last_seen >= row.date:
        return "regression"
    grew = newer and count > (row.count_seen or 0)
    return "hidden" if now - row.date < QUIET_DAYS * DAY and not grew else "shown"

"""One file's change: a diff as people and models write it, or entries for a JSON file. Line numbers may be off."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from lib import Word
from pixel_retro.setup import markdown

NOWHERE = "/dev/null"
_BOM = "\ufeff"
_GIT_HEADER = re.compile(r"diff -|index \w+\.\.|(?:new|deleted) file mode |similarity index |rename (?:from|to) |\\ ")
_GOES_ON = re.compile(r"[-*+] |\d+[.)] |[ \t|]")
_HEADING = re.compile(r"(#{1,6}) +(.+)")


class DoesNotApply(Exception):
    """The message says where, why, and how to mend it."""


class Op(Word):
    EDIT = "edit"
    CREATE = "create"
    DELETE = "delete"
    MERGE = "merge"  # its lines are entries for a JSON file
    MOVE = "move"
    LINK = "link"


class Hunk(NamedTuple):
    lines: list[str]  # each starts with a space, + or -
    old_start: int | None = None
    new_start: int | None = None
    section: str = ""  # the Markdown heading that it lies under

    @property
    def old(self) -> list[str]:
        return [line[1:] for line in self.lines if line[0] != "+"]


class Patch(NamedTuple):
    path: str
    op: Op = Op.EDIT
    hunks: tuple[Hunk, ...] = ()
    source: str = ""  # what is moved to `path`, or what it links to
    executable: bool = False

    def marked(self, sign: str) -> list[str]:
        """Return the lines added (+) or removed (-)."""
        return [line[1:] for hunk in self.hunks for line in hunk.lines if line[0] == sign]

    def reversed(self) -> Patch:
        swap = {"+": "-", "-": "+", " ": " "}
        hunks = (Hunk([swap[line[0]] + line[1:] for line in h.lines], h.new_start, h.old_start) for h in self.hunks)
        return Patch(self.path, Op.MERGE if self.op == Op.MERGE else Op.EDIT, tuple(hunks))


def parse(lines: Sequence[str], default_path: str = "") -> list[Patch]:
    """Read a diff of one or more files; `default_path` is for a diff with no `---` and `+++` lines."""
    files: list[tuple[str, str, bool, list[str]]] = []  # the old name, the new one, whether executable, the lines
    executable, index = False, 0
    while index < len(lines):
        line, following = lines[index], "".join(lines[index + 1 : index + 2])
        index += 1
        if line.startswith("--- ") and following.startswith("+++ "):
            if files and not files[-1][3] and files[-1][1] == _name(following):
                files.pop()  # git names a renamed file twice
            files.append((_name(line), _name(following), executable, []))
            index, executable = index + 1, False
        elif line.startswith("rename from ") and following.startswith("rename to "):
            files.append((line[12:].strip(), following[10:].strip(), False, []))
        elif line.startswith("+++ ") and not files:
            files.append((_name(line), _name(line), executable, []))
        elif _GIT_HEADER.match(line):
            executable = executable or line.strip() == "new file mode 100755"
        elif files or line.strip():
            if not (files or default_path):
                raise DoesNotApply("it names no file: open it with ```diff PATH")
            files = files or [(default_path, default_path, executable, [])]
            files[-1][3].append(line)
    if not files:
        raise DoesNotApply("it is empty: give the lines to add (+) or remove (-)")
    return [patch for file in files for patch in _patches(*file)]


def _name(header: str) -> str:
    return re.sub(r"^[ab]/", "", header[4:].partition("\t")[0].strip().strip('"'))


def _patches(old: str, new: str, executable: bool, lines: list[str]) -> list[Patch]:
    if new == NOWHERE:
        return [Patch(old, Op.DELETE)]
    moves = [Patch(new, Op.MOVE, source=old)] if old not in (new, NOWHERE, f"{new}.orig") else []
    hunks = [Hunk([])]
    for line in lines:
        if header := re.match(r"@@(?: -(\d{1,9})(?:,\d+)? \+(\d{1,9})(?:,\d+)?)?(?: ?@@)? *(.*?)[ @]*$", line):
            at, to = (int(header[1]), int(header[2])) if header[1] and header[3] != "end of file" else (None, None)
            hunks.append(Hunk([], at, to, header[3] if not header[1] and header[3].startswith("#") else ""))
        else:
            hunks[-1].lines.append(line)
    for hunk in hunks:
        while hunk.lines and not hunk.lines[-1]:
            hunk.lines.pop()
        # A line with no sign is context whose space was lost; a blank one among added lines is added too.
        blank = "+" if all(line[:1] in "+" for line in hunk.lines) else " "
        hunk.lines[:] = [
            line if line.startswith(("+", "-", " ")) else f" {line}" if line else blank for line in hunk.lines
        ]
    patch = Patch(new, Op.CREATE if old == NOWHERE else Op.EDIT, tuple(h for h in hunks if h.lines), "", executable)
    if patch.marked("+") or patch.marked("-"):
        return [*moves, patch]
    if not moves:
        raise DoesNotApply(f"{new}: it changes nothing; start each new line with + and each removed line with -")
    return moves


def text_of(content: bytes | None) -> str:
    """Decode so that `bytes_of` gives every byte back."""
    return (content or b"").decode("utf-8", "surrogateescape")


def bytes_of(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def newline_of(text: str) -> str:
    ends = re.findall(r"\r\n?|\n", text)
    return max(("\n", "\r\n", "\r"), key=ends.count)


def lines_of(text: str) -> list[str]:
    """Split a text into lines with their ends. The last gets one if it has none."""
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)", text + newline_of(text) * is_unended(text))


def is_unended(text: str) -> bool:
    return bool(text) and text[-1] not in "\r\n"


def apply(patch: Patch, before: bytes | None) -> bytes:
    r"""Return a file's new content. Its line ends, byte order mark and lack of a last newline are kept.

    >>> apply(parse([" a", "+b"], "f")[0], b"a\r\nc\r\n")
    b'a\r\nb\r\nc\r\n'
    """
    text = text_of(before)
    if "\0" in text:
        raise DoesNotApply(f"{patch.path}: not UTF-8 text (UTF-16, or binary); save it as UTF-8")
    bom, text = (_BOM, text[1:]) if text.startswith(_BOM) else ("", text)
    if patch.op == Op.MERGE:
        return bytes_of(bom + _merged(patch, text))
    # Two proposals may each begin the person's own file.
    if text and patch.op == Op.CREATE and not patch.path.endswith(".local.md"):
        raise DoesNotApply(f"{patch.path} exists already; to add to it, open the block with ```diff {patch.path}")
    if before is None and any(hunk.old for hunk in patch.hunks):
        raise DoesNotApply(f"{patch.path}: no such file; give its path from the repository's root, or only + lines")
    old, newline = lines_of(text), newline_of(text)
    bare = [line.rstrip() for line in old]
    inserted: dict[int, list[str]] = defaultdict(list)
    dropped: set[int] = set()
    position = 0
    for hunk in patch.hunks:
        position = len(old) if patch.op == Op.CREATE else _locate(patch.path, hunk, bare, position)
        if hunk.section and not hunk.old and _needs_gap(bare[position - 1], hunk.lines[0][1:]):
            inserted[position].append(newline)
        for line in hunk.lines:
            if line[0] == "+":
                inserted[position].append(line[1:] + newline)
            elif line[0] == "-":
                dropped.add(position)
            position += line[0] != "+"
    new = "".join("".join(inserted[at]) + line * (at not in dropped) for at, line in enumerate([*old, ""]))
    return bytes_of(bom + (new.removesuffix(newline) if is_unended(text) else new))


def _needs_gap(above: str, line: str) -> bool:
    """Markdown would join a paragraph to what is above it; an item or a row goes on with its like."""
    return bool(line.strip()) and not (_GOES_ON.match(line) and (_GOES_ON.match(above) or above.startswith("#")))


def _locate(path: str, hunk: Hunk, lines: list[str], previous: int) -> int:
    within = section(lines, hunk.section) if hunk.section else range(len(lines))
    if within is None:
        known = ", ".join(title for _, _, title in _headings(lines)[:12]) or "none"
        raise DoesNotApply(f"{path}: it has no heading {hunk.section!r}; its headings are: {known}")
    wanted = [line.rstrip() for line in hunk.old]
    if not wanted:
        return within.stop if hunk.old_start is None else min(hunk.old_start, len(lines))
    starts = [at for at in within if lines[at] == wanted[0] and lines[at : at + len(wanted)] == wanted]
    if hunk.old_start is not None and hunk.old_start - 1 in starts:
        return hunk.old_start - 1
    starts = [at for at in starts if at >= previous] or starts
    if len(starts) > 1:
        numbers = ", ".join(str(at + 1) for at in starts[:5])
        raise DoesNotApply(f"{path}: {wanted[0][:60]!r} fits at lines {numbers}; add a line of context")
    if starts:
        return starts[0]
    absent = next((line for line in wanted if line not in lines), None)
    if absent is None:
        raise DoesNotApply(f"{path}: the lines from {wanted[0][:60]!r} on do not follow each other; part them with @@")
    if f"-{absent}" in lines:
        raise DoesNotApply(
            f"{path}: start the item {'-' + absent[:60]!r} with a space to keep it, or a second - to remove it"
        )
    near = next((line for line in lines if absent.strip() and absent.strip()[:25] in line), "")
    way_out = f"it has {near[:300]!r}" if near else "copy the line whole from the file"
    raise DoesNotApply(f"{path}: it has no line {absent[:100]!r}; {way_out}")


def _headings(lines: Sequence[str]) -> list[tuple[int, int, str]]:
    prose = (line for line in markdown.lines("\n".join(lines)) if not line.in_code)
    return [(line.number, len(found[1]), found[2]) for line in prose if (found := _HEADING.match(line.text))]


def section(lines: Sequence[str], heading: str) -> range | None:
    """Return the indexes of a heading and its text up to the next one, less blank lines and rules at the end."""
    headings, wanted = _headings(lines), heading.strip("# ").casefold()
    for index, (number, _, title) in enumerate(headings):
        if title.strip("# ").casefold() == wanted:
            end = headings[index + 1][0] - 1 if headings[index + 1 :] else len(lines)
            while lines[end - 1].strip() in ("", "---"):
                end -= 1
            return range(number - 1, end)
    return None


def parsed(text: str, name: str) -> dict[str, Any]:
    try:
        value = json.loads(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise DoesNotApply(f"{name}: not valid JSON ({error}); mend that, or give a diff") from None
    if not isinstance(value, dict):
        raise DoesNotApply(f"{name}: not a JSON object; give a diff instead")
    return value


def _merged(patch: Patch, text: str) -> str:
    """Put the patch's entries into a JSON text, or take them out if it is reversed."""
    values, newline = parsed(text, patch.path), newline_of(text)
    entries = parsed("\n".join(patch.marked("+") or patch.marked("-")), f"the entries for {patch.path}")
    indent = found[1] if (found := re.search(r"\n([ \t]+)", text)) else "  "
    if patch.marked("-"):
        _remove(values, entries, f"{patch.path}: ")
        return (json.dumps(values, indent=indent, ensure_ascii=False) + "\n").replace("\n", newline)
    text = text if text.strip() else "{}\n"
    return _insert(text, text.index("{"), entries, f"{patch.path}: ", indent, newline)


def _insert(text: str, start: int, entries: Any, where: str, indent: str, newline: str) -> str:
    """Add entries to the object or list that opens at `start`. What the text holds stays as it is written."""
    old, end = json.JSONDecoder().raw_decode(text, start)
    new: Any
    if isinstance(old, dict) and isinstance(entries, dict):
        for key in entries.keys() & old.keys():
            text = _insert(text, _value_at(text, start, key), entries[key], f"{where}{key}.", indent, newline)
        new, end = {k: v for k, v in entries.items() if k not in old}, json.JSONDecoder().raw_decode(text, start)[1]
    elif isinstance(old, list) and isinstance(entries, list):
        new = [entry for entry in entries if entry not in old]
    elif old == entries:
        new = None
    else:
        raise DoesNotApply(f"{where[:-1]} has another value; give a diff to change it")
    if not new:
        return text
    margin = re.findall(r"[ \t]*", text[text.rfind("\n", 0, start) + 1 : start])[0]
    if old and "\n" not in text[start:end]:
        return f"{text[: end - 1].rstrip()}, {json.dumps(new, ensure_ascii=False)[1:]}{text[end:]}"
    added = json.dumps(new, indent=indent, ensure_ascii=False)[1:].replace("\n", newline + margin)
    return text[: end - 1].rstrip() + "," * bool(old) + added + text[end:]


def _value_at(text: str, start: int, wanted: str) -> int:
    """Return where a key's value begins, in the object that opens at `start`."""
    while True:
        key, start = json.JSONDecoder().raw_decode(text, text.index('"', start))
        start = len(text) - len(text[start:].lstrip(" \t\r\n:"))
        if key == wanted:
            return start
        start = json.JSONDecoder().raw_decode(text, start)[1]


def gained(old: Any, new: Any) -> Any:
    """Return the entries that a merge added to a JSON value."""
    if isinstance(new, list):
        return [entry for entry in new if entry not in old]
    return {
        key: gained(old[key], new[key]) if key in old else new[key]
        for key in new
        if key not in old or old[key] != new[key]
    }


def _remove(values: dict[str, Any], entries: dict[str, Any], where: str) -> None:
    for key, entry in entries.items():
        old = values.get(key)
        if isinstance(old, dict) and isinstance(entry, dict):
            _remove(old, entry, f"{where}{key}.")
        elif isinstance(old, list) and isinstance(entry, list) and all(item in old for item in entry):
            old[:] = [item for item in old if item not in entry]
        elif key not in values or old != entry:
            raise DoesNotApply(f"{where}{key} no longer has what was added")
        if not old or not isinstance(old, (dict, list)):
            del values[key]

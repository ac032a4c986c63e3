"""Unified diffs as people and models write them: line counts and numbers may be off, the lines themselves may not."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

_NOWHERE = "/dev/null"
AT_THE_END = "end of file"  # after a hunk's numbers: it is appended, however long the file has become
_BOM = "\ufeff"
_GIT_HEADERS = ("diff ", "index ", "new file mode ", "deleted file mode ")


class DoesNotApply(Exception):
    """The message says where and why."""


class Hunk(NamedTuple):
    old_start: int | None
    new_start: int | None
    lines: list[str]  # each starts with a space, + or -

    def side(self, sign: str) -> list[str]:
        return [line[1:] for line in self.lines if line[0] in (" ", sign)]


class Patch(NamedTuple):
    path: str
    hunks: list[Hunk]
    creates: bool = False
    executable: bool = False
    merges: bool = False  # its lines are JSON entries for a settings file; see settings.py

    def marked(self, sign: str) -> list[str]:
        """Return the lines added (+) or removed (-)."""
        return [line[1:] for hunk in self.hunks for line in hunk.lines if line[0] == sign]

    def reversed(self) -> Patch:
        swap = {"+": "-", "-": "+", " ": " "}
        hunks = [Hunk(h.new_start, h.old_start, [swap[line[0]] + line[1:] for line in h.lines]) for h in self.hunks]
        return Patch(self.path, hunks, merges=self.merges)


def parse(lines: Sequence[str], default_path: str = "") -> list[Patch]:
    """Read a diff of one or more files; `default_path` is for a diff with no `---` and `+++` lines."""
    patches: list[Patch] = []
    executable = False
    index = 0
    while index < len(lines):
        line, following = lines[index], "".join(lines[index + 1 : index + 2])
        index += 1
        if line.startswith("--- ") and following.startswith("+++ "):
            patches.append(_start(line[4:], following[4:], executable))
            index, executable = index + 1, False
        elif line.startswith(_GIT_HEADERS) or line.startswith("\\"):
            executable = executable or line.strip() == "new file mode 100755"
        elif line.startswith(("@@", "+", "-", " ")) or not line:
            if not patches and not line.strip():
                continue
            if not patches and not default_path:
                raise DoesNotApply("the diff names no file: start it with `--- a/PATH` and `+++ b/PATH`")
            patches = patches or [Patch(default_path, [])]
            _add(patches[-1].hunks, line)
        else:
            raise DoesNotApply(f"the line {line[:60]!r} starts with none of a space, + and -")
    for patch in patches:
        _trim(patch)
    if not patches:
        raise DoesNotApply("the diff is empty")
    return patches


def _start(old: str, new: str, executable: bool) -> Patch:
    old, new = (re.sub(r"^[ab]/", "", name.partition("\t")[0].strip().strip('"')) for name in (old, new))
    if new == _NOWHERE or old not in (new, _NOWHERE, f"{new}.orig"):
        raise DoesNotApply(f"{old}: a proposal changes or adds files; it does not delete or rename them")
    return Patch(new, [], old == _NOWHERE, executable)


def _add(hunks: list[Hunk], line: str) -> None:
    if line.startswith("@@"):
        numbers = re.match(r"@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})", line)
        placed = numbers and not line.rstrip().endswith(AT_THE_END)
        hunks.append(Hunk(int(numbers[1]), int(numbers[2]), []) if numbers and placed else Hunk(None, None, []))
        return
    if not hunks:
        hunks.append(Hunk(None, None, []))
    hunks[-1].lines.append(line)


def _trim(patch: Patch) -> None:
    """An empty line is blank context whose space an editor took, unless it only pads the hunk."""
    for hunk in patch.hunks:
        while hunk.lines and not hunk.lines[-1]:
            hunk.lines.pop()
        hunk.lines[:] = [line or ("+" if patch.creates else " ") for line in hunk.lines]
    if not (patch.marked("+") or patch.marked("-")):
        raise DoesNotApply(f"{patch.path}: the diff changes nothing")


def apply(patch: Patch, before: bytes | None) -> bytes:
    r"""Return a file's new content. Its line ends, byte order mark and lack of a last newline are kept.

    >>> apply(parse([" a", "+b"], "f")[0], b"a\r\nc\r\n")
    b'a\r\nb\r\nc\r\n'
    """
    if before and patch.creates:
        raise DoesNotApply(f"{patch.path}: the diff creates it, but it exists")
    if before is None and any(hunk.side("-") for hunk in patch.hunks):
        raise DoesNotApply(f"{patch.path}: no such file in the repository")
    if before and b"\0" in before:
        raise DoesNotApply(f"{patch.path}: not UTF-8 text (UTF-16, or binary); save it as UTF-8")
    text = (before or b"").decode("utf-8", "surrogateescape")
    bom, text = (_BOM, text[1:]) if text.startswith(_BOM) else ("", text)
    newline = "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
    unended = bool(text) and not text.endswith("\n")
    old = re.findall(r"[^\n]*\n", text + newline * unended)
    bare = [line.rstrip() for line in old]
    new: list[str] = []
    position = 0
    for hunk in patch.hunks:
        start = _locate(patch.path, hunk, bare, position)
        new += old[position:start]
        position = start
        for line in hunk.lines:
            if line[0] != "-":
                new.append(line[1:] + newline if line[0] == "+" else old[position])
            position += line[0] != "+"
    text = "".join(new + old[position:])
    return (bom + (text.removesuffix(newline) if unended else text)).encode("utf-8", "surrogateescape")


def _locate(path: str, hunk: Hunk, lines: list[str], first: int) -> int:
    wanted = [line.rstrip() for line in hunk.side("-")]
    if not wanted:
        return len(lines) if hunk.old_start is None else min(max(hunk.old_start, first), len(lines))
    starts = [i for i in range(first, len(lines)) if lines[i] == wanted[0] and lines[i : i + len(wanted)] == wanted]
    if hunk.old_start is not None and hunk.old_start - 1 in starts:
        return hunk.old_start - 1
    if len(starts) > 1:
        raise DoesNotApply(f"{path}: the hunk at {wanted[0][:60]!r} fits in {len(starts)} places; add context lines")
    if not starts:
        absent = next((line for line in wanted if line not in lines), None)
        if absent is not None:
            raise DoesNotApply(f"{path}: it has no line {absent[:200]!r}")
        raise DoesNotApply(f"{path}: the hunk at {wanted[0][:60]!r} lists lines that do not follow each other there")
    return starts[0]

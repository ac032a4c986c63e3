"""Merge entries into a JSON settings file, and take them out again. What the file holds stays."""

from __future__ import annotations

import json
import re
from typing import Any

from pixel_retro.fixes.proposal.diffs import DoesNotApply, Patch


def parsed(text: str, name: str) -> dict[str, Any]:
    try:
        value = json.loads(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise DoesNotApply(f"{name}: not valid JSON ({error})") from None
    if not isinstance(value, dict):
        raise DoesNotApply(f"{name}: not a JSON object")
    return value


def apply(patch: Patch, before: bytes | None) -> bytes:
    """Return the file with the patch's entries added, or removed if it is reversed. Its indent and line ends stay."""
    try:
        text = (before or b"").decode("utf-8-sig")
    except UnicodeDecodeError:
        raise DoesNotApply(f"{patch.path}: not UTF-8 text; save it as UTF-8") from None
    values = parsed(text, patch.path)
    step, lines = (_add, patch.marked("+")) if patch.marked("+") else (_remove, patch.marked("-"))
    step(values, parsed("\n".join(lines), f"the entries for {patch.path}"), f"{patch.path}: ")
    indent = re.search(r"\n([ \t]+)", text)
    merged = json.dumps(values, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
    merged = merged.replace("\n", "\r\n") if "\r\n" in text else merged
    return merged.encode("utf-8-sig" if (before or b"").startswith(b"\xef\xbb\xbf") else "utf-8", "backslashreplace")


def _add(values: dict[str, Any], entries: dict[str, Any], where: str) -> None:
    for key, entry in entries.items():
        old = values.get(key)
        if old is None:
            values[key] = entry
        elif isinstance(old, dict) and isinstance(entry, dict):
            _add(old, entry, f"{where}{key}.")
        elif isinstance(old, list) and isinstance(entry, list) and not any(item in old for item in entry):
            old += entry
        elif old == entry or (isinstance(old, list) and isinstance(entry, list)):
            raise DoesNotApply(f"{where}{key} has this already")
        else:
            raise DoesNotApply(f"{where}{key} has another value; change it by hand")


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

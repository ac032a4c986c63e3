"""Share files out into batches, so that workers finish together and a fork is read beside its origin."""

from __future__ import annotations

import os
from collections.abc import Iterable

from pixel_retro.transcripts import hosts
from pixel_retro.transcripts.events import LogFile

Task = tuple[LogFile, "frozenset[int] | None"]  # a file, and the keys of its events that are copies, if known
Kin = list[Task]  # files that open with the same history; their events are held together

_BATCH_BYTES = 8 << 20
_KIN_BYTES = 64 << 20  # bounds the memory
_OPENING_COST_BYTES = 20_000  # opening a file costs about as much as reading this


def pack(tasks: Iterable[Task], jobs: int) -> list[list[Kin]]:
    """Pack neighbouring files together, in ever smaller batches, and put the heaviest first."""
    groups = _by_kinship(tasks)
    left = sum(map(_weight, groups))
    batches: list[list[Kin]] = []
    size = room = 0
    folder = ""
    for kin in groups:
        before, folder = folder, os.path.dirname(kin[0][0].path)
        if room <= (-size if folder == before else 0) or not batches:
            batches.append([])
            size = room = min(_BATCH_BYTES, left // (4 * jobs or 1))
        batches[-1].append(kin)
        room, left = room - _weight(kin), left - _weight(kin)
    return sorted(batches, key=lambda batch: -sum(map(_weight, batch)))


def _by_kinship(tasks: Iterable[Task]) -> list[Kin]:
    groups: list[Kin] = []
    latest: dict[bytes, Kin] = {}
    for file, copied in sorted(tasks, key=lambda task: task[0].path):
        opening = hosts.READERS[file.agent].opening(file) if copied is None else b""
        if not opening or opening not in latest or _weight(latest[opening]) + file.size > _KIN_BYTES:
            latest[opening] = []
            groups.append(latest[opening])
        latest[opening].append((file, copied))
    return groups


def _weight(kin: Kin) -> int:
    return sum(file.size + _OPENING_COST_BYTES for file, _ in kin)

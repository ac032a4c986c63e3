"""Check a proposal's refs against the transcripts, and count the sessions behind them."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from lib import Refused
from lib.window import Window
from pixel_retro.fixes.proposal import Broken
from pixel_retro.pixel.logs import log_of, read_all, roots_of
from pixel_retro.transcripts import lookup
from pixel_retro.transcripts.events import Call, Human, LogFile, Transcript
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.scan import Scan

MAX_REFS = 200


class Cited(NamedTuple):
    refs: list[str]  # those that exist
    sessions: int
    transcripts: list[Transcript]
    broken: list[Broken]
    notes: list[str]


def gather(prose: str, scanned: Scan[Any], root: str) -> Cited:
    pattern = rf"\b((?:{'|'.join(HOSTS)}|action):[\w-]+)(?:`? *#(\d{{1,12}}))?"
    cited = list(dict.fromkeys(re.findall(pattern, prose)))
    if len(cited) > MAX_REFS:
        raise Refused(f"the proposal cites {len(cited)} refs; the limit is {MAX_REFS}, and two or three are enough")
    found = Cited([], 0, [], [], [])
    read: dict[LogFile, Transcript] = {}
    sessions: dict[str, tuple[str, str]] = {}
    for name, turn in cited:
        ref = f"{name} #{turn}" if turn else name
        try:
            if name.startswith("action:"):
                _find_action(name, (root, *scanned.scope.roots), found.notes)
            else:
                file = lookup.find_file(name, scanned.scope, scanned.files)
                transcript = read[file] = read.get(file) or scanned.read(file)
                event = _event_at(transcript, int(turn), found.notes) if turn else None
                # A fork repeats its parent's events under the same keys: one incident, one session.
                session = transcript.agent, scanned.top_of(transcript.owner)
                sessions.setdefault(event.key if event and event.key else ref, session)
        except Refused as why:
            found.broken.append(Broken("refs", f"{ref}: {why}; copy the ref from the report or the evidence sheet"))
        else:
            found.refs.append(ref)
    return found._replace(sessions=len(set(sessions.values())), transcripts=list(read.values()))


def _event_at(transcript: Transcript, turn: int, notes: list[str]) -> Call | Human | None:
    if not 1 <= turn <= transcript.lines:
        raise Refused(transcript.damage.unreadable or f"the transcript has lines 1 to {transcript.lines}")
    events: list[Call | Human] = [*transcript.calls, *transcript.humans]
    event = next((event for event in events if event.turn == turn), None)
    if event is None and turn not in [mark.turn for mark in transcript.marks] + [run.turn for run in transcript.hooks]:
        notes.append(f"{transcript.file.ref(turn)} is neither a call nor a person's turn; check it with recall.py show")
    return event


def _find_action(name: str, folders: tuple[str, ...], notes: list[str]) -> None:
    logs = map(log_of, sorted(roots_of(folders)))
    if name.removeprefix("action:") not in (action.invocation_id for action in read_all(logs, Window(), notes)):
        raise Refused("not in this repository's action log (--root DIR adds another's)")

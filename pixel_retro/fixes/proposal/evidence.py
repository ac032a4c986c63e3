"""Check a proposal's refs against the transcripts, and count the sessions behind them."""

from __future__ import annotations

import re
from typing import NamedTuple

from lib import Refused
from lib.window import Window
from pixel_retro.fixes.proposal.proposal import Broken, Proposal
from pixel_retro.pixel.logs import log_of, read_all, roots_of
from pixel_retro.transcripts import hosts, repos
from pixel_retro.transcripts import lookup as refs
from pixel_retro.transcripts.events import Call, Human, LogFile, Transcript
from pixel_retro.transcripts.scope import Scope

MAX_REFS = 200
_MAX_NESTING = 20


class Evidence(NamedTuple):
    refs: list[str]  # those that exist
    sessions: int
    broken: list[Broken]
    notes: list[str]
    repos: frozenset[str] = frozenset()  # where the cited sessions ran


def gather(prose: str, scope: Scope, root: str) -> Evidence:
    pattern = rf"\b((?:{'|'.join(hosts.READERS)}|action):[\w-]+)(?:`? *#(\d{{1,12}}))?"
    cited = list(dict.fromkeys(re.findall(pattern, prose)))
    if len(cited) > MAX_REFS:
        raise Refused(f"the proposal cites {len(cited)} refs; the limit is {MAX_REFS}")
    found = Evidence([], 0, [], [])
    library = _Library(scope, found.notes)
    sessions: dict[str, tuple[str, str]] = {}
    places: set[str] = set()
    for name, turn in cited:
        ref = f"{name} #{turn}" if turn else name
        try:
            if name.startswith("action:"):
                _find_action(name, (root, *scope.roots), found.notes)
            else:
                transcript = library.read(name)
                event = _event_at(transcript, int(turn), found.notes) if turn else None
                places.update([transcript.repo, *(call.repo for call in transcript.calls)])
                # A fork repeats its parent's events under the same keys: one incident, one session.
                sessions.setdefault(event.key if event and event.key else ref, library.session_of(transcript))
        except Refused as why:
            found.broken.append(Broken("refs", f"{ref}: {why}"))
        else:
            found.refs.append(ref)
    return found._replace(sessions=len(set(sessions.values())), repos=frozenset(places))


def named_repository(offered: Proposal, scope: Scope) -> str:
    """Return the repository that a proposal names, which must be one that its evidence comes from."""
    root = offered.repository
    if repos.checkout_of(root) != root or repos.root_of(root) not in gather(offered.prose, scope, root).repos:
        raise Refused(f"the proposal is for {root}, but no session that it cites ran there; pass --repo PATH")
    return root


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
    ids = (action.invocation_id for action in read_all(logs, Window(), notes))
    if name.removeprefix("action:") not in ids:
        raise Refused("not in this repository's action log; --root DIR adds another's")


class _Library:
    """Reads each cited transcript once."""

    def __init__(self, scope: Scope, warnings: list[str]) -> None:
        self.scope = scope
        self.files = hosts.find_files(scope.folders, warnings)
        self.transcripts: dict[LogFile, Transcript] = {}

    def read(self, name: str) -> Transcript:
        file = refs.find_file(name, self.scope, self.files)
        if file not in self.transcripts:
            self.transcripts[file] = hosts.read(file)
        return self.transcripts[file]

    def session_of(self, transcript: Transcript) -> tuple[str, str]:
        """Return the top-level session that a transcript counts with."""
        for _ in range(_MAX_NESTING):
            if not any(file.id == transcript.parent and file.agent == transcript.agent for file in self.files):
                break
            transcript = self.read(f"{transcript.agent}:{transcript.parent}")
        return transcript.agent, transcript.owner

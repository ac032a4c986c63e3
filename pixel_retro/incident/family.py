"""The tree of a session, and whether each parent and child tell the same story."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence

from pixel_retro.incident.checks import check_claims, check_log, check_refusals
from pixel_retro.incident.model import FAILED, NOTE, PASSED, SKIPPED, WARNING, Check, Child, Log, Node, check
from pixel_retro.transcripts.endings import Ending
from pixel_retro.transcripts.events import LogFile
from pixel_retro.transcripts.vocabulary import Outcome

MAX_DEPTH = 20
LAG_SECONDS = 300  # how long a running parent may take to record that its child ended
UNDER_WAY = ("queued", "running", "started")
_ENDED_BADLY = ("failed", "timed_out", "cancelled")


class Family:
    """Finds logs among those on disk by id alone: a path written in a log is never opened."""

    def __init__(self, files: Sequence[LogFile], read: Callable[[LogFile], Log]) -> None:
        self.files = {file.id: file for file in sorted(files, key=lambda file: file.size)}
        self.read = read
        self.visited: set[str] = set()

    def find(self, session: str) -> LogFile | None:
        return self.files.get(session) or self.files.get(session.removeprefix("agent-"))

    def grow(self, log: Log, link: Child | None = None, depth: int = 0) -> Node:
        node = Node(log, link)
        self.visited.add(log.file.path)
        for child in [*log.children, *self._unnamed_children(log)]:
            file = self.find(child.id)
            if file is None:
                node.children.append(Node(None, child))
            elif file.path not in self.visited:
                if depth == MAX_DEPTH:
                    log.own_checks.append(check("subagents", SKIPPED, "too_deep", depth=MAX_DEPTH, name=log.name))
                    break
                below = self.read(file)
                if log.live and child.status in UNDER_WAY:
                    below.live = below.live or log.live
                node.children.append(self.grow(below, child, depth + 1))
                if below.live == "recent":  # a parent writes nothing while it waits for its child
                    log.live = log.live or "recent"
        return node

    def _unnamed_children(self, log: Log) -> list[Child]:
        """A spawn that never returned names no child, but its log may be in the session's own folder."""
        spawns = [call for call in log.transcript.calls if call.action == "agent" and not call.child]
        spawns = [call for call in spawns if call.outcome in (Outcome.UNANSWERED, Outcome.INTERRUPTED)]
        if not spawns:
            return []
        folder = os.path.splitext(log.file.path)[0] + os.sep
        named = [self.find(child.id) for child in log.children]
        status = "cancelled" if spawns[-1].outcome == Outcome.INTERRUPTED else "started"
        found = [file for file in self.files.values() if file.path.startswith(folder) and file not in named]
        return [Child(spawns[-1].turn, file.id, status) for file in sorted(found)]

    def parent_of(self, log: Log) -> tuple[Log, Child] | None:
        """Return the parent of a subagent and what it recorded of it, where both can be found."""
        file = self.find(log.transcript.parent)
        if file is None or file.path == log.file.path:
            return None
        parent = self.read(file)
        links = [child for child in parent.children if self.find(child.id) == log.file]
        return (parent, links[-1]) if links else None


def check_tree(root: Node, parent: Log | None, now: float) -> list[Check]:
    """Check every log of the tree. Of a subagent's checks, only those that found something are kept."""
    pairs = [(node.log, child) for node in root.walk() for child in node.children]
    below = [one for above, child in pairs for one in _check_node(child, above, now)]
    found = [
        *_check_node(root, parent, now),
        *(one for one in below if one.status != PASSED and one.name != "live_writer" and one.phrase != "not_judged"),
    ]
    if not any(one.name == "subagents" for one in found):
        found.append(check("subagents", PASSED, "children_agree" if pairs else "none", count=len(pairs)))
    faulty = {one.name for one in found if one.status in (WARNING, FAILED)}
    return [one for one in found if one.status != PASSED or one.name not in faulty]


def _check_node(node: Node, parent: Log | None, now: float) -> Iterator[Check]:
    log, link = node.log, node.link
    if log:
        yield from check_log(log, end_is_judged=link is None or link.status in UNDER_WAY)
        yield from check_claims(log, log.answer, log.answer_ref) if log.answer else ()
    if parent and link:
        yield from _lifecycle(parent, link, log, now)
        if log and link.summary and link.summary != log.answer:
            yield from (one for one in check_claims(log, link.summary, parent.file.ref(link.turn)) if one.cause)
        if log:
            yield from check_refusals(parent, link, log)


def _lifecycle(parent: Log, link: Child, log: Log | None, now: float) -> Iterator[Check]:
    told = {"at": parent.file.ref(link.turn), "child": link.id, "state": link.status}
    under_way = link.status in UNDER_WAY
    if log is None:
        if under_way and parent.live == "certain" and link.status != "started":
            yield check("subagents", NOTE, "child_starting", "running", **told)
        elif link.id:
            yield check("subagents", WARNING, "child_missing", "child_missing", **told)
        else:
            cause = "lifecycle" if under_way else ""
            yield check("subagents", WARNING if cause else NOTE, "child_never_started", cause, **told)
    elif log.bad_count or log.transcript.damage.unreadable:
        yield check("subagents", SKIPPED, "child_damaged", **told)
    elif under_way and log.ending in (Ending.OPEN, Ending.NONE):
        if log.live:
            yield check("subagents", NOTE, "child_running", **told)
        else:
            yield check("subagents", WARNING, "child_stalled", "lifecycle", **told)
    elif link.status in ("queued", "running") and parent.live and now - log.last_time < LAG_SECONDS:
        yield check("subagents", NOTE, "child_just_ended", "running", **told)
    elif _disagree(link.status, log.ending):
        yield check("subagents", WARNING, f"child_{log.ending}", "lifecycle", **told)
    elif link.status in (*_ENDED_BADLY, "detached"):
        yield check("subagents", NOTE, "child_stopped", **told)


def _disagree(status: str, ending: Ending) -> bool:
    if status == "completed":
        return ending != Ending.ANSWERED
    return status in ("queued", "running") or (status in _ENDED_BADLY and ending == Ending.ANSWERED)

"""Read every transcript in a scope, on all cores, and hand each to a job.

A job is a picklable function of one Transcript, which holds the window's events, masked, with copies removed.
Only what the job returns is kept, so memory follows the results, not the bytes read.

The result is cached if the job is one of the product's own functions, or a `partial` of one, and `lib.codec` can
store its arguments and its result. Such a job must depend on nothing but the transcript and those arguments.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any, Generic, NamedTuple, TypeVar

from lib import redact
from lib.window import Window
from pixel_retro.transcripts import cache, forks, hosts, repos, secrets, workers
from pixel_retro.transcripts.cache import Cache, Head
from pixel_retro.transcripts.events import LogFile, Transcript
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.vocabulary import MarkKind

Result = TypeVar("Result")

MTIME_SLACK_SECONDS = 300
_FIRST_CREDIBLE_MTIME = 1_577_836_800  # 2020: an older one was made up by an archive or a build
_BYTES_PER_WORKER = 4 << 20  # for less, starting a worker costs more than it saves
_OPENING_COST_BYTES = 20_000  # opening a file costs about as much as reading this
_CACHED_SPEEDUP = 8  # of running a job on cached events, against reading them first
_MAX_DEFAULT_JOBS = 16
_TOUCHED_FILES = 20  # enough to recognise another clone
_NEVER = Window(math.inf, None)


class Summary(NamedTuple):
    """What is kept of every file that was read. Counts are within the scope."""

    file: LogFile
    session: str
    parent: str
    subagent: bool
    forked_from: str
    scripted: bool
    repo: str
    remote: str
    folders: tuple[str, ...]  # where its calls ran
    created: float
    first: float | None
    last: float | None
    active: bool
    calls: int
    humans: int
    skipped_lines: int
    unreadable: bool
    warnings: tuple[str, ...]
    tokens: int | None = None  # None: the host kept no count
    cached_tokens: int | None = None
    touched: frozenset[str] | None = None  # some paths below `repo` that it read or edited; None if not in git


@dataclass
class Scan(Generic[Result]):
    scope: Scope
    files: list[LogFile]  # every transcript found, read or not
    summaries: list[Summary] = field(default_factory=list)  # oldest first
    results: list[tuple[Summary, Result]] = field(default_factory=list)  # for files with events in the scope
    warnings: list[str] = field(default_factory=list)
    _repos: dict[str, str] = field(default_factory=dict)
    _parents: dict[str, str] = field(default_factory=dict)
    secrets: redact.Secrets = field(default_factory=redact.Secrets)  # all that any session named
    _cache: Cache = field(default_factory=lambda: Cache("", False))

    def read(self, file: LogFile) -> Transcript:
        """Return one file whole, copies included, and masked with every secret that the scan knows."""
        _, transcript = _events(self._cache, file, self._cache.head(file), self.secrets)
        return hosts.without_turns(transcript)

    def repo_of(self, root: str) -> str:
        """Return the one root that stands for all checkouts of this repository."""
        return self._repos.get(root, root)

    def top_of(self, session: str) -> str:
        """Return the top-level session that a session or subagent counts with."""
        for _ in range(50):  # bounded, should damaged files name each other
            if session not in self._parents:
                break
            session = self._parents[session]
        return session


class _Task(NamedTuple):
    file: LogFile
    head: Head | None  # None until the file has been read
    known: redact.Secrets
    copied: frozenset[int] = frozenset()  # the keys of its events that an earlier file has


class _Done(NamedTuple):
    head: Head
    copied: frozenset[int]
    summary: Summary
    result: Any


def scan(
    scope: Scope,
    job: Callable[[Transcript], Result],
    thorough: bool = False,
    files: Sequence[LogFile] | None = None,
) -> Scan[Result]:
    """Run a job over the scope's transcripts, or over `files` alone. Either way, all the scope's secrets are masked.

    Which events are copies, and which words are secrets, shows only once every file has been seen. A new file is
    given to the job as soon as it is read, and once more if the others change that.
    """
    warnings: list[str] = []
    known = secrets_of(scope) if files is not None else scope.learnt.secrets if scope.learnt else None
    found = hosts.find_files(scope.folders, warnings) if files is None else list(files)
    kept = Cache(scope.cache, sum(file.size for file in found) >= cache.MIN_BYTES, b"" if known is None else known.salt)
    work = _Work(scope, job, thorough, kept)
    heads: dict[str, Head] = {}
    done: dict[str, _Done] = {}

    def all_secrets() -> redact.Secrets:
        earlier = known.digests if known else ()
        return redact.Secrets(kept.salt, chain(earlier, *(head.secrets for head in heads.values())))

    with workers.Progress() as progress, workers.Pool(work.run) as pool:

        def run(tasks: list[_Task]) -> None:
            weights = [task.file.size // (_CACHED_SPEEDUP if task.head and task.head.stamp else 1) for task in tasks]
            jobs = scope.jobs or min(workers.core_count(), _MAX_DEFAULT_JOBS, sum(weights) // _BYTES_PER_WORKER)
            progress.expect(len(tasks))
            for batch in pool.run(workers.pack(tasks, [one + _OPENING_COST_BYTES for one in weights], jobs), jobs):
                done.update((item.head.file.path, item) for item in batch)
                heads.update((item.head.file.path, item.head) for item in batch)
                progress.advance(len(batch))

        wanted = _changed_since(found, scope.window.since)
        while wanted:
            heads.update((file.path, head) for file in wanted if (head := kept.head(file)))
            so_far = all_secrets()
            run([_Task(file, None, so_far) for file in wanted if file.path not in heads])
            wanted = _also_needed(found, heads)
        order = sorted(heads.values(), key=lambda head: (head.created, head.last, head.file.id, head.file.path))
        named, again = all_secrets(), []
        for head, copied in zip(order, forks.find_copies([head.keys for head in order])):
            item = done.get(head.file.path)
            item = item if item and item.copied == copied else work.recall(head, copied)
            if item and head.hidden == head.to_hide(named):
                done[head.file.path] = item
            else:
                again.append(_Task(head.file, head, named, copied))
        run(again)
    kept.sweep(found, heads, whole=files is None)
    if scope.learnt:
        scope.learnt.secrets = named

    result: Scan[Result] = Scan(scope, found, warnings=sorted(warnings), secrets=named, _cache=kept)
    for item in (done[head.file.path] for head in order):
        result.summaries.append(item.summary)
        result.warnings += item.summary.warnings
        if item.summary.active:
            result.results.append((item.summary, item.result))
    result.warnings = list(dict.fromkeys(result.warnings))
    result._repos = _merged_roots(result.summaries)
    result._parents = {summary.session: summary.parent for summary in result.summaries if summary.parent}
    return result


def secrets_of(scope: Scope) -> redact.Secrets:
    """Return the secrets that this run has learnt, reading the scope for them if nothing has yet."""
    known = scope.learnt.secrets if scope.learnt else None
    return scan(scope, bool).secrets if known is None else known


class _Work:
    """One job, as it is run on a file or recalled from the cache."""

    def __init__(self, scope: Scope, job: Callable[[Transcript], object], thorough: bool, kept: Cache) -> None:
        self.scope, self.job, self.thorough, self.cache = scope, job, thorough, kept
        self.name = cache.name_job(job)

    def run(self, batch: list[_Task]) -> list[_Done]:
        return [self._run(task) for task in batch]

    def recall(self, head: Head, copied: frozenset[int]) -> _Done | None:
        found = self.cache.get(head, *self._place(head, copied)) if self.name else None
        return _Done(head, copied, *found) if found else None

    def _run(self, task: _Task) -> _Done:
        head, transcript = _events(self.cache, task.file, task.head, task.known)
        if not self.thorough:
            transcript = hosts.without_turns(transcript)
        warnings = transcript.damage.messages()
        if transcript.unknown_records and not (transcript.calls or transcript.humans):
            unknown = f"no events in {transcript.unknown_records} unknown records"
            warnings.append(f"{transcript.file.path}: {unknown}; has the format changed?")
        if task.copied:
            forks.drop_copies(transcript, task.copied)
        whole = bool(transcript.usage), _touched(transcript)
        _narrow(transcript, self._window(head), self._left_out(head))
        summary = _summarise(transcript, warnings, *whole)
        result = self.job(transcript) if summary.active else None
        if self.name:
            self.cache.put(head, *self._place(head, task.copied), (summary, result))
        return _Done(head, task.copied, summary, result)

    def _place(self, head: Head, copied: frozenset[int]) -> tuple[str, object]:
        """Return where the cache keeps a result, and all that it depends on besides the file."""
        assert self.name
        function, arguments = self.name
        window = self._window(head)
        part = "-all" if window == Window() else "-none" if window == _NEVER else "-part"
        variant = arguments, self.thorough, self._left_out(head)
        return cache.slot(function + part, variant), (variant, window, sorted(copied), head.file.short_id)

    def _window(self, head: Head) -> Window:
        """Return the scope's window, without the bounds that cut nothing: it then stays the same as time passes."""
        (since, until), (first, last) = self.scope.window, head.span
        if (since is not None and since > last) or (until is not None and until <= first):
            return _NEVER
        return Window(
            None if since is None or since <= first else since, None if until is None or until > last else until
        )

    def _left_out(self, head: Head) -> list[str]:
        """Return the file's repositories that the scope leaves out."""
        only, excluded = self.scope.repo, self.scope.exclude
        return [
            root
            for root, remote in head.roots.items()
            if (only and not repos.is_wanted(only, root, remote))
            or any(repos.is_wanted(one, root, remote) for one in excluded)
        ]


def _events(kept: Cache, file: LogFile, head: Head | None, known: redact.Secrets) -> tuple[Head, Transcript]:
    """Return a file's events, masked with exactly these secrets and its own; from the cache where it has them."""
    transcript = kept.get(head, "events") if head and head.hidden in (frozenset(), head.to_hide(known)) else None
    if head and transcript:
        transcript.file = file
        if head.hidden == head.to_hide(known):
            return head, transcript
    else:
        stamp = kept.stamp(file)
        transcript = hosts.read(file, thorough=True)
        head = _head_of(transcript, "" if transcript.damage.unreadable else stamp, known)
        transcript = replace(transcript, secrets=frozenset(), answers=[])
    head = head._replace(hidden=head.to_hide(known))
    secrets.hide(transcript, redact.Secrets(known.salt, head.hidden))
    kept.keep(head, transcript)
    return head, transcript


def _head_of(transcript: Transcript, stamp: str, known: redact.Secrets) -> Head:
    timed: Iterable[Any] = chain(
        transcript.calls, transcript.humans, transcript.marks, transcript.usage, transcript.hooks
    )
    times = [event.time for event in timed] or [0.0]
    return Head(
        file=transcript.file,
        stamp=stamp,
        places=cache.places(sorted({transcript.cwd, *(call.cwd for call in transcript.calls)})),
        origins=tuple(filter(None, (transcript.forked_from, transcript.parent))),
        created=transcript.created,
        last=transcript.last or 0.0,
        span=(min(times), max(times)),
        roots={**{call.repo: "" for call in transcript.calls}, transcript.repo: transcript.remote},
        keys=forks.keys_of(transcript),
        secrets=known.digests_of(filter(redact.is_unmistakable, transcript.secrets)),
        marks=known.marks_of(secrets.text_of(transcript)),
    )


def _merged_roots(summaries: list[Summary]) -> dict[str, str]:
    files: dict[str, set[str]] = {}
    for summary in summaries:
        if summary.touched is not None:
            files.setdefault(summary.repo, set()).update(summary.touched)
    return repos.merge_roots(((summary.repo, summary.remote) for summary in summaries), files)


def _changed_since(files: list[LogFile], since: float | None) -> list[LogFile]:
    """Return the files that can hold the window's events, and each agent's newest other one as a witness."""
    if since is None:
        return files
    wanted = []
    witnesses: dict[str, LogFile] = {}
    for file in files:
        if file.mtime >= since - MTIME_SLACK_SECONDS or file.mtime < _FIRST_CREDIBLE_MTIME:
            wanted.append(file)
        elif file.size and file.mtime > witnesses.setdefault(file.agent, file).mtime:
            witnesses[file.agent] = file
    return wanted + list(witnesses.values())


def _also_needed(files: list[LogFile], heads: dict[str, Head]) -> list[LogFile]:
    """Return the unread files that are needed after all: parents, and all where file times prove wrong."""
    origins = {origin for head in heads.values() for origin in head.origins}
    misdated = {head.file.agent for head in heads.values() if head.last > head.file.mtime + MTIME_SLACK_SECONDS}
    return [file for file in files if file.path not in heads and (file.id in origins or file.agent in misdated)]


def _narrow(transcript: Transcript, window: Window, left_out: list[str]) -> None:
    if window != Window():
        holds = window.holds
        transcript.calls = [call for call in transcript.calls if holds(call.time)]
        transcript.humans = [human for human in transcript.humans if holds(human.time)]
        transcript.marks = [mark for mark in transcript.marks if holds(mark.time)]
        transcript.usage = [usage for usage in transcript.usage if holds(usage.time)]
        transcript.hooks = [run for run in transcript.hooks if holds(run.time)]
    if left_out:
        transcript.calls = [call for call in transcript.calls if call.repo not in left_out]
    if transcript.repo in left_out:
        transcript.humans, transcript.marks, transcript.usage = [], [], []
        transcript.hooks, transcript.told, transcript.offered = [], [], []


def _touched(transcript: Transcript) -> frozenset[str] | None:
    if transcript.branch in ("", "HEAD") and not transcript.remote:
        return None
    below = f"{transcript.repo}/"
    targets = dict.fromkeys(call.target for call in transcript.calls if call.target and not call.faults)
    paths = (repos.tidy_path(target) for target in targets)
    return frozenset(islice((path[len(below) :] for path in paths if path.startswith(below)), _TOUCHED_FILES))


def _summarise(transcript: Transcript, warnings: list[str], counted: bool, touched: frozenset[str] | None) -> Summary:
    return Summary(
        file=transcript.file,
        session=transcript.session,
        parent=transcript.parent,
        subagent=transcript.subagent,
        forked_from=transcript.forked_from,
        scripted=transcript.scripted,
        repo=transcript.repo,
        remote=transcript.remote,
        folders=tuple(sorted({transcript.cwd, *(call.cwd for call in transcript.calls)})),
        created=transcript.created,
        first=transcript.first,
        last=transcript.last,
        active=bool(transcript.calls or transcript.humans or any(m.kind == MarkKind.COMMAND for m in transcript.marks)),
        calls=len(transcript.calls),
        humans=len(transcript.humans),
        skipped_lines=transcript.damage.count,
        unreadable=bool(transcript.damage.unreadable),
        warnings=tuple(warnings),
        tokens=sum(usage.tokens for usage in transcript.usage) if counted else None,
        cached_tokens=sum(usage.cached for usage in transcript.usage) if counted else None,
        touched=touched,
    )

"""Read every transcript in a scope, on all cores, and hand each to a job.

A job is a picklable function of one Transcript, which holds the window's events with copies removed.
Only what the job returns is kept, so memory follows the results, not the bytes read.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from pixel_retro.transcripts import batches, forks, hosts, repos, workers
from pixel_retro.transcripts.batches import Kin, Task
from pixel_retro.transcripts.events import LogFile, TextSink, Transcript
from pixel_retro.transcripts.progress import Progress
from pixel_retro.transcripts.scope import Scope
from pixel_retro.transcripts.vocabulary import MarkKind

Result = TypeVar("Result")

MTIME_SLACK_SECONDS = 300
SKIM_ABOVE_BYTES = 16 << 20  # for less, decoding every line costs little, and names damage even in unused ones
_FIRST_CREDIBLE_MTIME = 1_577_836_800  # 2020: an older one was made up by an archive or a build
_BYTES_PER_WORKER = 4 << 20  # for less, starting a worker costs more than it saves
_MAX_DEFAULT_JOBS = 16
_TOUCHED_FILES = 20  # enough to recognise another clone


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
    secrets: frozenset[str] = frozenset()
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
    secrets: frozenset[str] = field(default=frozenset(), repr=False)  # all that any session revealed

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


class _Read(NamedTuple):
    summary: Summary
    keys: tuple[bytes, bytes]
    copied: frozenset[int]
    result: object


def scan(
    scope: Scope,
    job: Callable[[Transcript], Result],
    thorough: bool = False,
    files: Sequence[LogFile] | None = None,
    listener: Callable[[], TextSink] | None = None,
) -> Scan[Result]:
    """Run a job over the scope's transcripts, or over `files` alone. `listener` makes each file's sink."""
    warnings: list[str] = []
    found = hosts.find_files(scope.folders, warnings) if files is None else list(files)
    wanted = _changed_since(found, scope.window.since)
    work = partial(_read_batch, scope, job, thorough, listener, sum(file.size for file in wanted) > SKIM_ABOVE_BYTES)
    done: dict[str, _Read] = {}

    with Progress() as progress, workers.Pool(work) as pool:

        def read(tasks: list[Task]) -> None:
            size = sum(file.size for file, _ in tasks)
            jobs = scope.jobs or min(workers.core_count(), _MAX_DEFAULT_JOBS, size // _BYTES_PER_WORKER)
            progress.expect(len(tasks))
            for batch in pool.run(batches.pack(tasks, jobs), jobs):
                done.update((item.summary.file.path, item) for item in batch)
                progress.advance(len(batch))

        while wanted:
            read([(file, None) for file in wanted])
            wanted = _also_needed(found, done)
        order = sorted(done.values(), key=lambda item: _age(item.summary))
        copied = forks.find_copies([item.keys for item in order])
        read([(item.summary.file, keys) for item, keys in zip(order, copied) if keys != item.copied])

    result: Scan[Result] = Scan(scope, found, warnings=sorted(warnings))
    for item in (done[earlier.summary.file.path] for earlier in order):
        result.summaries.append(item.summary)
        result.warnings += item.summary.warnings
        if item.summary.active:
            result.results.append((item.summary, item.result))  # type: ignore[arg-type]  # what `job` returned
    result.warnings = list(dict.fromkeys(result.warnings))
    result.secrets = frozenset().union(*(summary.secrets for summary in result.summaries))
    result._repos = _merged_roots(result.summaries)
    result._parents = {summary.session: summary.parent for summary in result.summaries if summary.parent}
    return result


def _merged_roots(summaries: list[Summary]) -> dict[str, str]:
    files: dict[str, set[str]] = {}
    for summary in summaries:
        if summary.touched is not None:
            files.setdefault(summary.repo, set()).update(summary.touched)
    return repos.merge_roots(((summary.repo, summary.remote) for summary in summaries), files)


def _age(read: Summary | Transcript) -> tuple[float, float, str, str]:
    return read.created, read.last or 0.0, read.file.id, read.file.path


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


def _also_needed(files: list[LogFile], done: dict[str, _Read]) -> list[LogFile]:
    """Return the unread files that are needed after all: forks' parents, and all where file times prove wrong."""
    summaries = [item.summary for item in done.values()]
    origins = {summary.forked_from for summary in summaries}
    misdated = {s.file.agent for s in summaries if (s.last or 0) > s.file.mtime + MTIME_SLACK_SECONDS}
    return [file for file in files if file.path not in done and (file.id in origins or file.agent in misdated)]


def _read_batch(
    scope: Scope,
    job: Callable[[Transcript], object],
    thorough: bool,
    listener: Callable[[], TextSink] | None,
    skim: bool,
    batch: list[Kin],
) -> list[_Read]:
    done: list[_Read] = []
    for kin in batch:
        known = {file.path: copied for file, copied in kin}
        read = sorted((hosts.read(file, thorough, listener() if listener else None, skim) for file, _ in kin), key=_age)
        all_keys = list(map(forks.keys_of, read))
        among_kin = forks.find_copies(all_keys) if len(kin) > 1 else [frozenset()]
        for transcript, keys, guess in zip(read, all_keys, among_kin):
            copied = known[transcript.file.path]
            if copied is None:
                # A fork usually lies beside its origin. Where this guess proves wrong, the file is read again.
                copied = guess or forks.shared(keys[0], [item.keys[0] for item in done if transcript.copied_until])
            done.append(_run_job(scope, job, transcript, keys, copied))
    return done


def _run_job(
    scope: Scope,
    job: Callable[[Transcript], object],
    transcript: Transcript,
    keys: tuple[bytes, bytes],
    copied: frozenset[int],
) -> _Read:
    warnings = transcript.damage.messages()
    if transcript.unknown_records and not (transcript.calls or transcript.humans):
        unknown = f"no events in {transcript.unknown_records} unknown records"
        warnings.append(f"{transcript.file.path}: {unknown}; has the format changed?")
    if copied:
        forks.drop_copies(transcript, copied)
    whole = bool(transcript.usage), _touched(transcript)
    _narrow(transcript, scope)
    summary = _summarise(transcript, warnings, *whole)
    return _Read(summary, keys, copied, job(transcript) if summary.active else None)


def _narrow(transcript: Transcript, scope: Scope) -> None:
    if scope.window != (None, None):
        holds = scope.window.holds
        transcript.calls = [call for call in transcript.calls if holds(call.time)]
        transcript.humans = [human for human in transcript.humans if holds(human.time)]
        transcript.marks = [mark for mark in transcript.marks if holds(mark.time)]
        transcript.usage = [usage for usage in transcript.usage if holds(usage.time)]
        transcript.hooks = [run for run in transcript.hooks if holds(run.time)]
    if scope.repo or scope.exclude:

        def wanted(root: str) -> bool:
            remote = transcript.remote if root == transcript.repo else ""
            chosen = not scope.repo or repos.is_wanted(scope.repo, root, remote)
            return chosen and not any(repos.is_wanted(left_out, root, remote) for left_out in scope.exclude)

        kept = set(filter(wanted, {transcript.repo, *(call.repo for call in transcript.calls)}))
        transcript.calls = [call for call in transcript.calls if call.repo in kept]
        if transcript.repo not in kept:
            transcript.humans, transcript.marks, transcript.usage, transcript.hooks, transcript.told = (
                [],
                [],
                [],
                [],
                [],
            )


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
        secrets=transcript.secrets,
        touched=touched,
    )

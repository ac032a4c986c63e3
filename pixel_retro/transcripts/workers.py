"""Run a function over batches on several cores, or in this process where that is forbidden."""

from __future__ import annotations

import gc
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Batch = TypeVar("Batch")
Result = TypeVar("Result")
Task = TypeVar("Task")
START_METHOD_VARIABLE = "PIXEL_RETRO_START_METHOD"
QUIET_SECONDS = 1.0
_BATCH_WEIGHT = 8 << 20


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def pack(tasks: Sequence[Task], weights: Sequence[int], jobs: int) -> list[list[Task]]:
    """Share tasks out into ever lighter batches, so that workers finish together."""
    batches: list[list[Task]] = []
    left, room = sum(weights), 0
    for weight, task in sorted(zip(weights, tasks), key=lambda pair: -pair[0]):
        if room <= 0:
            batches.append([])
            room = min(_BATCH_WEIGHT, left // (4 * jobs or 1))
        batches[-1].append(task)
        room, left = room - weight, left - weight
    return batches


class Pool(Generic[Batch, Result]):
    """Workers start when first needed, and serve every later run. Use it in a `with` block."""

    def __init__(self, work: Callable[[Batch], Result]) -> None:
        self._work = work
        self._workers: list[Any] = []
        self._pipes: list[Connection] = []

    def __enter__(self) -> Pool[Batch, Result]:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def run(self, batches: Sequence[Batch], jobs: int) -> Iterator[Result]:
        """Yield work(batch) for every batch, in no set order."""
        undone = dict(enumerate(batches))
        wanted = min(jobs, len(batches))
        try:
            while wanted > 1 and len(self._pipes) < wanted:
                self._start()
            if self._pipes:
                yield from self._in_workers(undone)
        except (OSError, EOFError, ValueError):
            self._stop()
        for batch in undone.values():  # all of them, or those of a worker that died or never started
            yield self._work(batch)

    def _start(self) -> None:
        # Plain pipes, because multiprocessing's pools need semaphores, which some sandboxes refuse.
        import multiprocessing

        method = os.environ.get(START_METHOD_VARIABLE) or ("fork" if sys.platform == "linux" else "spawn")
        context: Any = multiprocessing.get_context(method)
        ours, theirs = context.Pipe()
        self._workers.append(context.Process(target=_serve, args=(self._work, theirs, ours), daemon=True))
        _start_deaf(self._workers[-1])
        theirs.close()
        self._pipes.append(ours)

    def _in_workers(self, undone: dict[int, Batch]) -> Iterator[Result]:
        from multiprocessing.connection import wait

        queue = list(reversed(undone))
        busy: dict[Any, int] = {}

        def feed(pipe: Any) -> None:
            if queue:
                busy[pipe] = queue.pop()
                pipe.send(undone[busy[pipe]])

        for pipe in self._pipes:
            feed(pipe)
        while busy:
            ready: Any
            for ready in wait(list(busy)):
                index = busy.pop(ready)
                result = ready.recv()
                feed(ready)
                del undone[index]
                yield result

    def _stop(self) -> None:
        started = [worker for worker in self._workers if worker.pid]
        for worker in started:
            worker.kill()
        for worker in started:
            worker.join()
        self._workers, self._pipes = [], []


class Progress:
    """A line on stderr: only on a terminal, and only once a run has lasted a second."""

    def __init__(self, unit: str = "transcripts", clock: Callable[[], float] = time.monotonic) -> None:
        self.unit = unit
        self.clock = clock
        self.started = clock()
        self.total = 0
        self.done = 0
        self.shown = False

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self.shown:
            self._write("")

    def expect(self, count: int) -> None:
        self.total += count

    def advance(self, count: int = 1) -> None:
        self.done += count
        if self.clock() - self.started >= QUIET_SECONDS and sys.stderr.isatty():
            self.shown = True
            self._write(f"{self.unit}: {self.done} / {self.total}")

    def _write(self, text: str) -> None:
        sys.stderr.write(f"\r\x1b[K{text}")
        sys.stderr.flush()


def _start_deaf(worker: Any) -> None:
    """Start a worker that never sees Ctrl-C, not even while it boots; the parent ends it."""
    if not hasattr(signal, "pthread_sigmask"):
        worker.start()
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        worker.start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(work: Callable[[Batch], Result], pipe: Connection, parents_end: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(50_000, 100)  # decoding makes many short-lived objects and hardly any cycles
    parents_end.close()  # so that the pipe ends when the parent does
    try:
        while True:
            pipe.send(work(pipe.recv()))
    except Exception:  # the parent redoes this batch itself, and reports what it raises
        os._exit(1)

"""Run a function over batches on several cores, or in this process where that is forbidden."""

from __future__ import annotations

import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Batch = TypeVar("Batch")
Result = TypeVar("Result")
START_METHOD_VARIABLE = "PIXEL_RETRO_START_METHOD"


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run(work: Callable[[Batch], Result], batches: Sequence[Batch], jobs: int) -> Iterator[Result]:
    """Yield work(batch) for every batch, in no set order."""
    undone = dict(enumerate(batches))
    if jobs > 1 and len(batches) > 1:
        yield from _in_workers(work, undone, min(jobs, len(batches)))
    for batch in undone.values():  # all of them, or those of a worker that died or never started
        yield work(batch)


def _in_workers(work: Callable[[Batch], Result], undone: dict[int, Batch], jobs: int) -> Iterator[Result]:
    # Plain pipes, because multiprocessing's pools need semaphores, which some sandboxes refuse.
    import multiprocessing
    from multiprocessing.connection import wait

    method = os.environ.get(START_METHOD_VARIABLE) or ("fork" if sys.platform == "linux" else "spawn")
    queue = list(reversed(undone))
    busy: dict[Any, int] = {}
    workers = []

    def feed(pipe: Connection) -> None:
        if queue:
            busy[pipe] = queue.pop()
            pipe.send(undone[busy[pipe]])

    try:
        context: Any = multiprocessing.get_context(method)
        for _ in range(jobs):
            ours, theirs = context.Pipe()
            worker = context.Process(target=_serve, args=(work, theirs, ours), daemon=True)
            workers.append(worker)
            _start_deaf(worker)
            theirs.close()
            feed(ours)
        while busy:
            ready: Any
            for ready in wait(list(busy)):
                index = busy.pop(ready)
                result = ready.recv()
                feed(ready)
                del undone[index]
                yield result
    except (OSError, EOFError, ValueError):
        return  # the caller does what is left
    finally:
        for worker in workers:
            if worker.pid:
                worker.kill()
                worker.join()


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
    gc.set_threshold(50_000)  # decoding makes many short-lived objects and hardly any cycles
    parents_end.close()  # so that the pipe ends when the parent does
    try:
        while True:
            pipe.send(work(pipe.recv()))
    except Exception:  # the parent redoes this batch itself, and reports what it raises
        os._exit(1)

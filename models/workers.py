"""Work on all cores, for batches and benchmarks."""

import os
import signal
from collections.abc import Callable, Generator, Sequence
from typing import NoReturn, TypeVar

T = TypeVar("T")

MAX_WORKERS = 61  # Windows waits on no more


def core_count() -> int:
    return min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, MAX_WORKERS)


def in_workers(calls: Sequence[Callable[[], T]], workers: int, *, fresh: bool = False) -> Generator[T, None, None]:
    """Each call's result, in order. Closing the generator stops the workers.

    A caller that has already started threads, as OpenCV does, needs `fresh` workers: a fork of it could hang.
    """
    workers = min(workers, len(calls))
    if workers <= 1:
        yield from (call() for call in calls)
        return

    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn" if fresh else None), _start) as pool:
        try:
            jobs = [pool.submit(_unwinding_when_terminated, call) for call in calls]
            yield from (job.result() for job in jobs)
        except BrokenProcessPool:
            raise OSError("a worker process died, perhaps for lack of memory") from None
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.terminate()
            raise


def _start() -> None:
    for name in ("SIGINT", "SIGHUP"):  # the parent takes these, and terminates its workers
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _unwinding_when_terminated(call: Callable[[], T]) -> T:
    """Unwinding the work removes the files that it has not finished."""

    def stop(*_: object) -> NoReturn:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        raise KeyboardInterrupt

    try:
        try:
            signal.signal(signal.SIGTERM, stop)
            return call()
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
    except KeyboardInterrupt:
        os._exit(1)  # the pool would catch it and hand us the next call

"""Many files in one call: on all cores, with progress, and going on past a bad one."""

import errno
import os
import signal
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import click

from .files import STANDARD
from .printing import explain, say
from .progress import Report, progress_bars
from .signals import INTERRUPTED


@dataclass(frozen=True)
class Outcome:
    """What to tell the user about one file. `-q` hides the summary and the notes, never the faults."""

    summary: str | None  # None: nothing was written
    notes: Sequence[str] = ()
    faults: Sequence[str] = ()


Work = Callable[[Path, Path, Report], Outcome]  # from an input, to an output


def use_one_thread() -> None:
    """Call before NumPy and OpenCV are imported. Our matrices are small: threads cost more than they give."""
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1")


def run_batch(work: Work, sources: Sequence[Path], targets: Sequence[Path], quiet: bool) -> None:
    """Do the work for each pair, report in the order given, and exit with 1 if any failed."""
    context = click.get_current_context()
    failures = 0
    with progress_bars(quiet) as progress, closing(_outcomes(work, sources, targets, progress)) as outcomes:
        for done, (source, outcome) in enumerate(zip(sources, outcomes, strict=True), 1):
            for remark in [*(() if quiet else outcome.notes), *outcome.faults]:
                name = "standard input" if source == STANDARD else source
                say(f"{context.command.name}: {name}: {remark.removeprefix(f'{source}: ')}")
            if outcome.summary is None:
                failures += 1
            elif not quiet:
                say(outcome.summary)
            if len(sources) > 1:
                progress("files", done, len(sources))
    if failures:
        if len(sources) > 1:
            say(f"{context.command.name}: {failures} of {len(sources)} files failed")
        context.exit(1)


def _outcomes(
    work: Work, sources: Sequence[Path], targets: Sequence[Path], progress: Report
) -> Generator[Outcome, None, None]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(cores, len(sources), 61)  # Windows waits on no more
    if workers == 1:
        yield from (_attempt(work, *pair, progress) for pair in zip(sources, targets, strict=True))
        return

    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    with ProcessPoolExecutor(workers, initializer=_start_worker) as pool:
        try:
            jobs = [pool.submit(_attempt_in_worker, work, *pair) for pair in zip(sources, targets, strict=True)]
            yield from (job.result() for job in jobs)
        except BrokenProcessPool:
            raise OSError("a worker process died, perhaps for lack of memory") from None
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.terminate()
            raise


def _attempt(work: Work, source: Path, target: Path, progress: Report) -> Outcome:
    try:
        return work(source, target, progress)
    except (ValueError, OSError) as error:
        if isinstance(error, OSError) and error.errno == errno.EPIPE:
            raise
        return Outcome(None, faults=[explain(error)])


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent takes Ctrl-C, and terminates its workers
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _attempt_in_worker(work: Work, source: Path, target: Path) -> Outcome:
    """Being terminated in the middle of a file unwinds the work, which removes what is unfinished."""

    def stop(*_: object) -> NoReturn:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        raise KeyboardInterrupt

    try:
        signal.signal(signal.SIGTERM, stop)
        outcome = _attempt(work, source, target, lambda label, done, total: None)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
    except KeyboardInterrupt:
        os._exit(INTERRUPTED)  # the pool would catch it and hand us the next file
    return outcome

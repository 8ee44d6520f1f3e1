"""Many files in one call: on all cores, with progress, and going on past a bad one."""

import errno
import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import click

from ...models.workers import core_count, in_workers
from .commands import DAMAGED, FAILED
from .files import STANDARD
from .printing import explain, say
from .progress import Report, no_progress, progress_bars


@dataclass(frozen=True)
class Outcome:
    """What to tell the user about one file. `-q` hides the summary and the notes, never the faults."""

    summary: str | None  # None: nothing was written
    notes: Sequence[str] = ()
    faults: Sequence[str] = ()
    figures: Mapping[str, object] = field(default_factory=dict)  # for --json


Work = Callable[[Path, Path, Report], Outcome]  # from an input, to an output


def use_one_thread() -> None:
    """Call before NumPy and OpenCV are imported. Our matrices are small: threads cost more than they give."""
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1")


def run_batch(work: Work, sources: Sequence[Path], targets: Sequence[Path], quiet: bool, as_json: bool = False) -> None:
    """Do the work for each pair, report in the order given, and exit with a status that tells of any fault."""
    failures = damaged = 0
    workers = min(core_count(), len(sources))
    with progress_bars(quiet) as progress:
        pairs = list(zip(sources, targets, strict=True))
        calls = [partial(_attempt, work, *pair, progress if workers == 1 else no_progress) for pair in pairs]
        with closing(in_workers(calls, workers)) as outcomes:
            for done, (outcome, pair) in enumerate(zip(outcomes, pairs, strict=True), 1):
                report(outcome, *pair, quiet, as_json)
                failures += outcome.summary is None
                damaged += bool(outcome.faults)
                if len(sources) > 1:
                    progress("files", done, len(sources))
    end_batch(failures, len(sources))
    if damaged:
        click.get_current_context().exit(DAMAGED)


def report(outcome: Outcome, source: Path, target: Path, quiet: bool, as_json: bool) -> None:
    for remark in [*(() if quiet else outcome.notes), *outcome.faults]:
        name = "standard input" if source == STANDARD else source
        say(f"{click.get_current_context().command.name}: {name}: {remark.removeprefix(f'{source}: ')}")
    if outcome.summary and not quiet:
        say(outcome.summary)
    if as_json:
        error = "; ".join(fault.removeprefix(f"{source}: ") for fault in outcome.faults)
        result = {"error": error} if outcome.summary is None else {"output": str(target), **outcome.figures}
        click.echo(json.dumps({"input": str(source), **result}))


def end_batch(failures: int, count: int) -> None:
    if failures:
        context = click.get_current_context()
        if count > 1:
            say(f"{context.command.name}: {failures} of {count} files failed")
        context.exit(FAILED)


def _attempt(work: Work, source: Path, target: Path, progress: Report) -> Outcome:
    try:
        return work(source, target, progress)
    except (ValueError, OSError) as error:
        if isinstance(error, OSError) and error.errno == errno.EPIPE:
            raise
        return Outcome(None, faults=[explain(error)])

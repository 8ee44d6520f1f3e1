"""Run measurements on all cores and keep each result, so that a run that was stopped resumes."""

import hashlib
import json
import multiprocessing
import signal
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from ..models.arrays import Progress
from .subjects import Subject

Key = TypeVar("Key")


class Job:
    """A call of `measure(subject, *settings)`, which gives JSON. The settings' reprs must tell them apart."""

    def __init__(self, measure: Callable[..., Any], subject: Subject, *settings: object) -> None:
        self._measure, self._subject, self._settings = measure, subject, settings
        identity = version("facewire"), measure.__module__, measure.__name__, subject.digest, settings
        self.file_name = f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:32]}.json"

    def __call__(self) -> str:
        return json.dumps(self._measure(self._subject, *self._settings))


@dataclass(frozen=True)
class Runner:
    cache: Path
    workers: int
    progress: Progress

    def run(self, label: str, jobs: Mapping[Key, Job]) -> dict[Key, Any]:
        self.cache.mkdir(parents=True, exist_ok=True)
        waiting = {job.file_name: job for job in jobs.values()}
        results, total = {}, len(waiting)
        for name in list(waiting):
            with suppress(FileNotFoundError, ValueError):  # a result that was cut short is measured again
                results[name] = json.loads((self.cache / name).read_bytes())
                del waiting[name]
        self.progress(label, len(results), total)
        with closing(self._finished(waiting)) as finished:
            for name, text in finished:
                (self.cache / name).write_text(text)
                results[name] = json.loads(text)
                self.progress(label, len(results), total)
        return {key: results[job.file_name] for key, job in jobs.items()}

    def _finished(self, jobs: dict[str, Job]) -> Generator[tuple[str, str], None, None]:
        workers = min(self.workers, len(jobs))
        if workers <= 1:
            yield from ((name, job()) for name, job in jobs.items())
            return
        ignore_ctrl_c = signal.signal, (signal.SIGINT, signal.SIG_IGN)
        with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), *ignore_ctrl_c) as pool:
            names = {pool.submit(job): name for name, job in jobs.items()}
            try:
                yield from ((names[future], future.result()) for future in as_completed(names))
            except BrokenExecutor:
                raise OSError("a worker died, perhaps for lack of memory: try fewer --jobs") from None
            finally:
                for worker in multiprocessing.active_children():
                    worker.terminate()

"""Run measurements on all cores and keep each result, so that a run that was stopped resumes."""

import hashlib
import json
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

from ..models.arrays import Progress
from ..models.workers import in_workers
from .subjects import Subject

Key = TypeVar("Key")

MEASURED_PACKAGES = ("bench", "channel", "codec", "link", "models")
MEASURED_LIBRARIES = ("av", "numpy", "pillow", "pycodec2")


class Job:
    """A call of `measure(subject, *settings)`, which gives JSON. The settings' reprs must tell them apart.

    Its result is kept under a name that changes with the subject, the settings and our code.
    """

    def __init__(self, measure: Callable[..., Any], subject: Subject, *settings: object) -> None:
        self._measure, self._subject, self._settings = measure, subject, settings
        identity = _code_digest(), measure.__module__, measure.__name__, subject.digest, settings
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
        with closing(in_workers(list(waiting.values()), self.workers, fresh=True)) as finished:
            for text, name in zip(finished, waiting, strict=True):
                (self.cache / name).write_text(text)
                results[name] = json.loads(text)
                self.progress(label, len(results), total)
        return {key: results[job.file_name] for key, job in jobs.items()}


@cache
def _code_digest() -> str:
    digest = hashlib.sha256(repr(list(map(version, MEASURED_LIBRARIES))).encode())
    for path in source_files():
        digest.update(path.read_bytes())
    return digest.hexdigest()


def source_files() -> list[Path]:
    top, *folders = (Path(str(files(name))) for name in ("facewire", *(f"facewire.{at}" for at in MEASURED_PACKAGES)))
    return sorted([*top.glob("*.py"), *(path for folder in folders for path in folder.rglob("*.py"))])

"""Reporting how far a long job has come."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from ..arrays import Progress

Item = TypeVar("Item")


def counted(items: Sequence[Item], label: str, progress: Progress | None) -> Iterator[Item]:
    for done, item in enumerate(items, 1):
        yield item
        if progress:
            progress(label, done, len(items))

"""How face-model prints its results and saves its drawings."""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..common import files
from ..common.printing import printable

if TYPE_CHECKING:
    from ...models.arrays import Picture


def show(text: str) -> None:
    click.echo(printable(text))


def show_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def show_table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Plain aligned columns that never wrap, so that other tools can read them."""
    cells = [heads, *([_cell(value) for value in row] for row in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    for label, *values in cells:
        show("  ".join([label.ljust(first), *map(str.rjust, values, widths)]))


def save_drawing(
    path: Path, force: bool, sheet: Callable[[], "Picture"], frames: Iterable["Picture"], fps: float
) -> None:
    """The sheet or the frames, as the file's extension says. A pipe gets a PNG."""
    from ...models.clip_writer import CLIP_SUFFIXES, clip_writer
    from ...models.pictures import RECONSTRUCTION, picture_bytes

    if path.suffix.lower() not in CLIP_SUFFIXES:
        suffix = ".png" if path == files.STANDARD else path.suffix
        files.write_file(path, picture_bytes(sheet(), suffix, RECONSTRUCTION), force)
        return
    with files.open_output(path, force) as file, clip_writer(file, path.suffix, fps, RECONSTRUCTION) as write:
        for frame in frames:
            write(frame)


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)

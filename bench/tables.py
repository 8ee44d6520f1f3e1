"""What a report is made of: tables of figures, and sheets of pictures."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ..models.arrays import Picture
from ..models.pictures import picture_bytes
from .curves import Estimate
from .metrics import Metric

Cell = float | str | None
Rows = Mapping[str, Sequence[Cell]]
Scale = Literal["log", "linear"]


@dataclass(frozen=True)
class Table:
    """`form` formats the numbers. With `axis`, the columns are numbers and each row is also drawn as a line."""

    title: str
    corner: str
    columns: Sequence[Any]
    rows: Rows
    form: str = "{:.2f}"
    axis: Metric | None = None
    chart: Scale = "log"

    def text(self, cell: Cell) -> str:
        if cell is None or isinstance(cell, str):
            return cell or "–"
        return "≈" * isinstance(cell, Estimate) + self.form.format(cell)


@dataclass(frozen=True)
class Sheet:
    title: str
    pictures: Mapping[str, str]  # data URLs, by caption


def data_url(picture: Picture) -> str:
    return f"data:image/png;base64,{base64.b64encode(picture_bytes(picture, '.png')).decode()}"

"""Planes as the vectors that modes describe: weighted, chroma at half resolution, folded into even and odd halves."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..arrays import Array, Floats, Integers

HALF_ROOT = np.float32(0.5**0.5)


@dataclass(frozen=True, eq=False)
class Canvas:
    """A grid that is symmetric about its vertical axis.

    A *sheet* is its left half as one list: the luma, then Cr and Cb at half resolution. A vector has an
    entry for each coded place in the sheet, scaled so that its squared error is error in the picture.
    """

    size: Integers  # height and width, both multiples of 4
    places: Integers  # per entry, its place in the sheet
    gains: Floats  # per entry
    sources: Integers  # per place in the sheet, the entry that it shows: its own or the nearest

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.size[0]), int(self.size[1])

    @cached_property
    def luma_entries(self) -> int:
        return int(np.count_nonzero(self.places < self.shape[0] * self.shape[1] // 2))

    @cached_property
    def luma_pixels(self) -> Integers:
        """The flat index in the whole grid of each luma entry's left pixel (row 0) and its mirror image (row 1)."""
        width = self.shape[1]
        rows, columns = np.divmod(self.places[: self.luma_entries], width // 2)
        return np.stack([rows * width + columns, rows * width + width - 1 - columns])

    @cached_property
    def importance(self) -> Floats:
        """Per pixel, the weight of its luma's squared error."""
        height, width = self.shape
        half = self.gains.take(self.sources[: height * width // 2]).reshape(height, -1) ** 2
        return np.hstack([half, half[:, ::-1]])

    def pack(self, planes: Array) -> Floats:
        """The (2, entries) vector of the planes: its even half, then its odd half."""
        height, width = self.shape
        halved = cv2.resize(planes, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
        grids = planes[..., 0], halved[..., 1], halved[..., 2]
        left, right = (
            np.concatenate([grid[:, ::side][:, : grid.shape[1] // 2].ravel() for grid in grids]).take(self.places)
            for side in (1, -1)
        )
        return fold(left, right) * self.gains

    def unpack(self, vector: Floats) -> Floats:
        return from_cells(self.cells(vector))

    def cells(self, vector: Floats) -> Floats:
        """The vector on a grid of 2 by 2 cells, (rows, columns, 6): four of luma in reading order, Cr, Cb."""
        return np.asarray(fold(*(vector / self.gains)).take(self._cell_sources))

    @cached_property
    def _cell_sources(self) -> Integers:
        height, width = self.shape
        sheets = self.sources + np.array([[0], [len(self.places)]], np.intp)
        luma = _join(sheets[:, : height * width // 2].reshape(2, height, -1))
        chroma = sheets[:, height * width // 2 :].reshape(2, 2, height // 2, -1)
        quarters = [luma[row::2, column::2] for row in (0, 1) for column in (0, 1)]
        return np.dstack([*quarters, _join(chroma[:, 0]), _join(chroma[:, 1])])


def from_cells(cells: Floats) -> Floats:
    rows, columns, _ = cells.shape
    planes = np.empty((2 * rows, 2 * columns, 3), np.float32)
    for quarter in range(4):
        planes[quarter // 2 :: 2, quarter % 2 :: 2, 0] = cells[..., quarter]
    for plane in (1, 2):
        planes[..., plane] = cv2.resize(cells[..., 3 + plane], None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    return planes


def mirrored(cells: Floats) -> Floats:
    return np.ascontiguousarray(cells[:, ::-1, [1, 0, 3, 2, 4, 5]])


def fold(first: Array, second: Array) -> Floats:
    """Left and right to even and odd, or back: the transform is orthonormal and its own inverse."""
    return np.asarray(np.stack([first + second, first - second]) * HALF_ROOT)


def _join(halves: Integers) -> Integers:
    return np.hstack([halves[0], halves[1][:, ::-1]])

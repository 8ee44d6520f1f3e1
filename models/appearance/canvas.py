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
    def entry_places(self) -> tuple[Integers, Floats, Floats]:
        """Each entry's plane, and the row and column of its centre: on the left (row 0), and mirrored (row 1)."""
        height, width = self.shape
        luma, chroma = np.split(self.places.astype(np.intp), [self.luma_entries])
        planes, cells = np.divmod(chroma - height * width // 2, height * width // 8)
        rows, columns = np.hstack([np.divmod(luma, width // 2), np.array(np.divmod(cells, width // 4)) * 2 + 0.5])
        return np.r_[luma * 0, planes + 1], np.stack([rows, rows]), np.stack([columns, width - 1 - columns])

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
        luma, chroma = self._pack_sources
        return fold(*np.concatenate([planes.take(luma), halved.take(chroma)], axis=1)) * self.gains

    @cached_property
    def _pack_sources(self) -> tuple[Integers, Integers]:
        """Flat indexes: of the luma entries in the planes, and of the others in the planes at half their size."""
        (planes, rows, columns), width = self.entry_places, self.shape[1]
        whole, halved = (
            ((rows // side * (width // side) + columns // side) * 3 + planes).astype(np.intp) for side in (1, 2)
        )
        return whole[:, : self.luma_entries].copy(), halved[:, self.luma_entries :].copy()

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
    halves = np.array([first + second, first - second])
    halves *= HALF_ROOT
    return halves


def _join(halves: Integers) -> Integers:
    return np.hstack([halves[0], halves[1][:, ::-1]])

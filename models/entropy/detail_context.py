"""The order in which a detail layer's wavelet coefficients are sent, and what the entropy coder expects of each.

Each level is two segments, luma and then chroma, and each segment is four interleaved passes. A coefficient is
*awake* if anything near it is known not to be zero: only those get a table from the scale predictor. The others are
sent as runs of zeros, so time goes with what is sent and not with the picture's area. All is in whole numbers.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from ..appearance.wavelet import level_shapes, split_levels
from ..arrays import Array, Integers
from .context_model import OCTAVE, QP_RATIO, TABLE_COUNT, TABLE_RATIO, UNIT_TABLE, logarithm

PASS_PLACES = ((0, 0), (1, 1), (0, 1), (1, 0))  # in each 2 by 2; band b starts at the b-th, so siblings inform it
ALWAYS_AWAKE = 2  # levels: the coarsest have no parents to wake them
MAX_MAGNITUDE = 255  # as context
LONE_TABLE = UNIT_TABLE  # for the magnitude of a coefficient that was not awake
MARGIN = 2

# The maps that features are gathered from. The first three have a plane for each band.
OWN, PARENT, EARLIER, TOTAL, ABOUT_PARENT, ABOUT_GRANDPARENT, ABOUT_EARLIER, ABOUT_LUMA = range(8)
_RING = tuple((down, across) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across)
_HERE = ((0, 0),)
POOLS = (  # a map, the places summed in it, and that sum's weight in the first feature, a guess at the magnitude
    (OWN, ((-1, 0), (1, 0)), 10),
    (OWN, ((0, -1), (0, 1)), 6),
    (OWN, ((-1, -1), (-1, 1), (1, -1), (1, 1)), 3),
    (OWN, ((-2, 0), (2, 0)), 3),
    (OWN, ((0, -2), (0, 2)), 2),
    (TOTAL, _HERE, 3),
    (TOTAL, _RING, 1),
    (PARENT, _HERE, 4),
    (ABOUT_PARENT, _HERE, 0),
    (ABOUT_GRANDPARENT, _HERE, 0),
    (EARLIER, _HERE, 4),
    (ABOUT_EARLIER, _HERE, 0),
    (ABOUT_LUMA, _HERE, 0),
)
DETAIL_FEATURES = 1 + len(POOLS) + 8
_POOLING = np.array(
    [[pool[2], *(16 * (other is pool) for other in POOLS)] for pool in POOLS for _ in pool[1]], np.float32
)


@dataclass(frozen=True, eq=False)
class Pass:
    """Places in the flat list of coefficients, in the order in which they are sent."""

    awake: Integers
    features: Array  # a row for each that is awake
    asleep: Integers


@dataclass(frozen=True, eq=False)
class Segment:
    shape: tuple[int, ...]  # of the planes
    level: int
    bands: slice  # of its level
    span: slice  # of the flat list

    def passes(self, qp: int, values: Integers, earlier: Integers | None) -> Iterator[Pass]:
        """The caller fills in `values` for each pass before it asks for the next."""
        levels = split_levels(values, self.shape)
        bands, rows, columns = levels[self.level][self.bands].shape
        maps = np.zeros((3 * bands + 5, rows + 2 * MARGIN, columns + 2 * MARGIN), np.float32)
        inner = maps[:, MARGIN:-MARGIN, MARGIN:-MARGIN]
        total, *about = inner[3 * bands :]
        stirred, inherited = np.zeros((rows, columns), np.float32), 0
        if self.level >= ALWAYS_AWAKE:
            parents = _magnitudes(levels[self.level - 1][self.bands])
            inner[bands : 2 * bands] = _enlarged(parents, 2)
            about[0][:] = _enlarged(_about(parents), 2)
            stirred += inner[bands : 2 * bands].sum(axis=0)
            inherited = int(parents.sum()) * 256 // parents.size
        if self.level > ALWAYS_AWAKE:
            about[1][:] = _enlarged(_about(_magnitudes(levels[self.level - 2][self.bands])), 4)
        if earlier is not None:
            inner[2 * bands : 3 * bands] = before = _magnitudes(
                split_levels(earlier, self.shape)[self.level][self.bands]
            )
            about[2][:] = _about(before)
            stirred += before.sum(axis=0)
        if self.bands.start:
            about[3][:] = _about(_magnitudes(levels[self.level][: self.bands.start]))

        known = sent = 0
        for number, (places, spots, centres, owners) in enumerate(self._places):
            awake = (cv2.dilate(stirred + total, _NEIGHBOURHOOD) > 0).ravel().take(spots) | (self.level < ALWAYS_AWAKE)
            chosen = np.flatnonzero(awake)
            band = owners.take(chosen)
            gathered = maps.take(centres.take(chosen)[:, None] + self._offsets.take(band, axis=0))
            features = np.empty((len(chosen), DETAIL_FEATURES))
            features[:, :-8] = logarithm(gathered @ _POOLING + 16) - 6 * OCTAVE
            features[:, -8:-6] = logarithm(np.array([sent * 256 // max(known, 1), inherited]) + 1)
            kind = self.level, number, number > 0, self.bands.start > 0
            features[:, -6:-1] = (*(OCTAVE * int(trait) for trait in kind), qp * QP_RATIO)
            features[:, -1] = (band % 3 == 2) * OCTAVE
            yield Pass(places.take(chosen), features, places[~awake])
            fresh = np.flatnonzero(values.take(places))
            magnitudes = _magnitudes(values.take(places.take(fresh)))
            maps.put(centres.take(fresh) + owners.take(fresh) * maps[0].size, magnitudes)
            inner[:bands].sum(axis=0, out=total)
            known, sent = known + len(places), sent + int(magnitudes.sum())

    @cached_property
    def _places(self) -> list[tuple[Integers, Integers, Integers, Integers]]:
        """Per pass, each coefficient's place in the list, in a bare map and in one with margins, and its band."""
        _, rows, columns = level_shapes(self.shape)[self.level]
        band, row, column = np.indices((self.bands.stop - self.bands.start, rows, columns)).reshape(3, -1)
        turns = np.argsort([2 * down + across for down, across in PASS_PLACES])[2 * (row % 2) + column % 2]
        centres = (row + MARGIN) * (columns + 2 * MARGIN) + column + MARGIN
        passes = (np.flatnonzero((turns - band) % 4 == number) for number in range(4))
        return [(self.span.start + own, own % (rows * columns), centres[own], band[own]) for own in passes]

    @cached_property
    def _offsets(self) -> Integers:
        """Per band, from a coefficient's centre to all that is gathered for it. The second of three is transposed."""
        _, rows, columns = level_shapes(self.shape)[self.level]
        bands, stride = self.bands.stop - self.bands.start, columns + 2 * MARGIN
        return np.array(
            [
                [
                    (source * bands + band if source < TOTAL else 3 * bands + source - TOTAL)
                    * (rows + 2 * MARGIN)
                    * stride
                    + (across * stride + down if band % 3 == 1 else down * stride + across)
                    for source, places, _ in POOLS
                    for down, across in places
                ]
                for band in range(bands)
            ]
        )


@lru_cache(maxsize=8)
def segments(shape: tuple[int, ...]) -> list[Segment]:
    """For planes of this height and width, in the order in which they are sent."""
    found, start = [], 0
    for level, (bands, rows, columns) in enumerate(level_shapes(shape)):
        luma = 3 if level else 1
        for part in (slice(0, luma), slice(luma, bands))[: 1 + (bands > luma)]:
            found.append(
                Segment(shape, level, part, slice(start, start := start + (part.stop - part.start) * rows * columns))
            )
    return found


def count_table(last_count: int) -> int:
    """The table for how many of a pass's sleeping coefficients are not zero, given that of the pass before."""
    return min(
        UNIT_TABLE + (int(logarithm(np.array([4 * last_count + 3]))[0]) - OCTAVE) // TABLE_RATIO, TABLE_COUNT - 1
    )


def golomb_divisor(room: int, count: int) -> int:
    """For the first of `count` gaps that share this many zeros."""
    return room + 1 if count == 1 else room * 2 // (3 * count) + 1


_NEIGHBOURHOOD = np.ones((3, 3), np.uint8)


def _magnitudes(values: Array) -> Array:
    return np.asarray(np.minimum(np.abs(values), MAX_MAGNITUDE), np.float32)


def _about(magnitudes: Array) -> Array:
    """Summed over the bands, and over 3 by 3 places."""
    return np.asarray(
        cv2.boxFilter(magnitudes.sum(axis=0), -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
    )


def _enlarged(maps: Array, times: int) -> Array:
    return maps.repeat(times, axis=-1).repeat(times, axis=-2)

"""What the entropy coder expects of a layer's parameters. Everything here is whole numbers, the same on any machine.

Sizes are kept as logarithms, `OCTAVE` to a doubling. The sums are done in double precision for speed; they stay far
below 2**53, so they are exact in any order.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..arrays import Array, Integers, stored_as

OCTAVE = 64
QP_RATIO = OCTAVE // 4  # quantiser steps are a quarter of an octave apart
TABLE_COUNT = 96  # frequency tables, an eighth of an octave apart
TABLE_RATIO = OCTAVE // 8
UNIT_TABLE = 32  # the table for a standard deviation of one step
TOTAL_BITS = 20  # each table's frequencies add up to 2**20
WEIGHT_ONE = 256  # fixed-point weights
FEATURES = 11
MIN_CODED_SIZE = -3 * OCTAVE  # a mode whose standard deviation is further below the qp than this is not sent
MAX_ACTIVATION = 1 << 15  # bounds the networks' hidden values

EXACT = 8  # magnitudes below this have a class each; above, four classes share each octave
CLASS_STARTS = (*range(EXACT), *(quarter << shift for shift in range(1, 12) for quarter in range(4, 8)))
CLASS_BITS = (*[0] * EXACT, *(shift for shift in range(1, 12) for _ in range(4)))
LARGEST = CLASS_STARTS[-1] + (1 << CLASS_BITS[-1]) - 1


def step_size(qp: int) -> float:
    return float(2 ** (qp * QP_RATIO / OCTAVE))


def sizes_of(stds: Array) -> Integers:
    return np.asarray(np.round(np.log2(np.maximum(stds, 1e-3)) * OCTAVE), np.int16)


def stds_of(sizes: Integers) -> Array:
    return np.asarray(2 ** (sizes / OCTAVE), np.float32)


def logarithm(numbers: Array) -> Array:
    """`OCTAVE` times the binary logarithm of whole numbers from 1 up, straight between powers of two, rounded down."""
    # That is a double's exponent, followed by the first six bits of its fraction.
    return np.asarray((np.asarray(numbers, np.float64).view(np.int64) >> 46) - 1023 * OCTAVE)


def table_index(size: Array) -> Integers:
    """The table for a parameter whose standard deviation, in steps, has this logarithm."""
    return np.asarray(np.minimum(np.maximum(size / TABLE_RATIO + UNIT_TABLE, 0), TABLE_COUNT - 1), np.intp)


@dataclass(frozen=True, eq=False)
class Tables:
    """Frequencies of magnitude classes: per quantiser, per table."""

    frequencies: Integers  # (quantisers, LEVELS, classes)

    @cached_property
    def cdf(self) -> list[list[list[int]]]:
        """The running sums, from 0, as the range coder wants them."""
        sums = np.cumsum(self.frequencies, axis=-1, dtype=np.int64)
        return list(np.concatenate([sums[..., :1] * 0, sums], axis=-1).tolist())

    @cached_property
    def costs(self) -> Array:
        """For the encoder: the bits that each class takes, its sign and low bits included."""
        return np.asarray(TOTAL_BITS - np.log2(self.frequencies) + CLASS_BITS + (np.array(CLASS_STARTS) > 0))


@dataclass(frozen=True, eq=False)
class ScalePredictor:
    """A small network that turns features about a parameter into its table. Each matrix's last row is its bias."""

    first: Integers
    second: Integers
    last: Integers
    tables: Tables

    @cached_property
    def _layers(self) -> list[tuple[Array, Array]]:
        return [(matrix[:-1] / WEIGHT_ONE, matrix[-1] / WEIGHT_ONE) for matrix in (self.first, self.second, self.last)]

    def table_indexes(self, features: Array) -> Integers:
        for weights, bias in self._layers[:-1]:
            features = features.dot(weights)
            features += bias
            np.floor(features.clip(0.0, float(MAX_ACTIVATION), out=features), out=features)
        weights, bias = self._layers[-1]
        return table_index(features.dot(weights[:, 0]) + bias)


@dataclass(frozen=True, eq=False)
class ContextModel:
    """Parameters are sent in stages. Those of one stage have their tables picked together, by the ones sent before."""

    sizes: Integers  # per mode, the logarithm of its standard deviation
    stage_ends: Integers
    neighbours: Integers  # (modes, n): modes of earlier stages that are large when this one is
    pools: Integers  # (modes, 3, n): weights that turn their magnitudes into three guesses at its standard deviation
    traits: Integers  # (modes, 5): fixed features, such as how far the guesses can be trusted
    scale_predictor: ScalePredictor = field(metadata=stored_as("judge"))

    @cached_property
    def _pools(self) -> tuple[Integers, Array]:
        return self.neighbours.astype(np.intp), self.pools.astype(float)

    def coded_count(self, qp: int) -> int:
        """How many modes are worth sending at this qp."""
        return int(np.count_nonzero(self.sizes >= qp * QP_RATIO + MIN_CODED_SIZE))

    def stages(self, count: int) -> Iterator[slice]:
        start = 0
        for end in self.stage_ends.tolist():
            if start < count:
                yield slice(start, min(end, count))
            start = end

    def pooled(self, magnitudes: Array, stage: slice) -> Array:
        neighbours, pools = self._pools
        return logarithm((pools[stage] @ magnitudes.take(neighbours[stage])[..., None])[..., 0] + WEIGHT_ONE // 32)

    def features(self, magnitudes: Array, stage: slice, qp: int, extra: Array | None = None) -> Array:
        """One row per parameter of the stage. `magnitudes` are in steps, and zero from this stage on."""
        size, start = stage.stop - stage.start, stage.start
        recent = [
            int(magnitudes[first:start].sum()) * WEIGHT_ONE // max(start - first, 1) + 1
            for first in (start // 2, start * 7 // 8)
        ]
        features = np.empty((size, FEATURES + (0 if extra is None else extra.shape[1])))
        features[:, 0] = self.sizes[stage] - float(qp * QP_RATIO)
        features[:, 1:4] = self.pooled(magnitudes, stage)
        features[:, 4:6] = logarithm(np.array(recent, float))
        features[:, 6:FEATURES] = self.traits[stage]
        if extra is not None:
            features[:, FEATURES:] = extra[stage]
        return features

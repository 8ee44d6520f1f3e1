"""A linear model of what lies on a canvas: a mean, and ordered modes held as 8-bit numbers."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..arrays import Floats, Integers, stored_as
from ..entropy.context_model import ContextModel, stds_of
from .canvas import Canvas

LIGHTING = 4  # a face layer's first modes: brightness, gain, and the offsets of Cr and Cb
BATCH = 16  # modes widened to floating point at a time, few enough to stay in the cache


@dataclass(frozen=True, eq=False)
class Layer:
    canvas: Canvas
    mean: Floats  # (2, entries)
    modes: Integers  # (modes, entries); times `units`, they are orthonormal but for rounding
    units: Floats
    parities: Integers  # per mode, the half of the vector that it lies in
    leads: Floats  # (features, first modes): the coefficients to expect, given what was sent before this layer
    context_model: ContextModel = field(metadata=stored_as("priors"))

    @property
    def count(self) -> int:
        return len(self.modes)

    @cached_property
    def stds(self) -> Floats:
        return stds_of(self.context_model.sizes)

    def expected(self, features: Floats, count: int) -> Floats:
        """The coefficients of the first `count` modes to expect from the features."""
        coefficients = np.zeros(count)
        coefficients[: self.leads.shape[1]] = (features @ self.leads)[:count]
        return coefficients

    def combine(self, coefficients: Floats) -> Floats:
        """The vector that these coefficients of the first modes add up to, without the mean."""
        used = np.flatnonzero(coefficients)
        weights = np.zeros((2, len(used)), np.float32)
        weights[self.parities[used], np.arange(len(used))] = coefficients[used] * self.units[used]
        vector = np.zeros(self.mean.shape, np.float32)
        for start in range(0, len(used), BATCH):
            batch = slice(start, start + BATCH)
            vector += weights[:, batch] @ self.modes[used[batch]].astype(np.float32)
        return vector

    def measure(self, vector: Floats, count: int, first: int = 0) -> Floats:
        """The first modes' coefficients in a small vector. Only the encoder needs this, and Numba for it."""
        from ..analysis.kernels import project

        some = slice(first, count)
        return np.asarray(project(self.modes[some], self.parities[some], vector.astype(np.float32)) * self.units[some])

    def analyse(self, vector: Floats, count: int) -> Floats:
        """The same for a whole face, coarse modes first: their large coefficients would leak into rounded fine ones."""
        coefficients = np.zeros(count, np.float32)
        for first in (min(64, count), min(512, count), count):
            coefficients[:first] += self.measure(vector - self.combine(coefficients), first)
        return coefficients

    def leading(self, count: int) -> tuple[Floats, Floats]:
        """The first even and odd modes in floating point, (2, count, entries), and their standard deviations."""
        chosen = [np.flatnonzero(self.parities == parity)[:count] for parity in (0, 1)]
        indices = np.stack([half[: min(map(len, chosen))] for half in chosen])
        return np.asarray(self.modes[indices] * self.units[indices, None], np.float32), self.stds[indices]

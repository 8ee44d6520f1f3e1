"""A subject as a canvas's entries see it under one placing of the mesh, and how that changes with the placing."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from ..appearance.canvas import Canvas, fold
from ..appearance.frame import ShapeFreeFrame, resample
from ..arrays import Array, Floats, Integers
from .kernels import interpolate
from .subject import Subject


@dataclass(frozen=True, eq=False)
class Sample:
    """Each array has a row for the entries' left places, and one for their mirror images."""

    values: Floats  # times the canvas's gains
    care: Floats
    slopes: Floats  # of the luma entries, along x and y

    def vector(self, hidden: Floats) -> Floats:
        """Beyond the outline the texture may be anything, so it is taken to be the `hidden` vector's."""
        return hidden + fold(*((self.values - fold(*hidden)) * self.care))


@dataclass(frozen=True, eq=False)
class Sampler:
    canvas: Canvas
    corners: Integers  # (2, entries, 3): the triangle of each place
    weights: Floats  # on those corners
    picks: Integers  # (2, entries): each entry's own plane, in a flat list of all three

    def sample(self, subject: Subject, vertices: Array) -> Sample:
        placed = subject.pixels(vertices).astype(np.complex64)
        where = interpolate(self.corners, self.weights, placed)[..., None].view(np.float32)
        values = resample(subject.planes, where).take(self.picks) * self.canvas.gains
        guide = resample(subject.guide, where, cv2.INTER_LINEAR)
        return Sample(values, np.ascontiguousarray(guide[..., 2]), guide[:, : self.canvas.luma_entries, :2])


@lru_cache(maxsize=4)
def sampler_of(frame: ShapeFreeFrame, canvas: Canvas) -> Sampler:
    planes, rows, columns = canvas.entry_places
    picks = np.arange(columns.size).reshape(columns.shape) * 3 + planes
    return Sampler(canvas, *frame.barycentric(rows, columns), picks)

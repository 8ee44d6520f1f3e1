"""The mean face, and views of a head that are warped onto it."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..arrays import Array, Floats

SMOOTHING = 0.013  # in face heights; lets neighbouring points cross, as on a turned head

# Squares on the mean face: the centre's x and y, and the side, in face heights from the mean of its points.
HEAD, HEAD_PIXELS = (0.0, -0.04, 1.33), 48
EYE, MOUTH, PART_PIXELS = (-0.19, -0.16, 0.36), (0.0, 0.235, 0.46), 24
PARTS = ("right eye", "left eye", "mouth")
PART_LANDMARKS = ([33, 133, 159, 145], [263, 362, 386, 374], [61, 291, 0, 17, 13, 40, 270])  # of the tracker's


@dataclass(frozen=True, eq=False)
class MeanFace:
    points: Floats  # the mesh's points in three dimensions, centred and one unit high

    def head(self, picture: Array, points: Floats) -> Array:
        """The face with the hair, ears and neck around it, where the mesh has these points."""
        return _warp(picture, self._head_weights, points, HEAD_PIXELS)

    def parts(self, picture: Array, points: Floats) -> Array:
        """A view of each of `PARTS`. The second eye is mirrored, to look like the first."""
        return _warp(picture, self._part_weights, points, PART_PIXELS).reshape(len(PARTS), PART_PIXELS, PART_PIXELS, -1)

    def facing(self, points: Floats) -> Floats:
        """The sines of the head's turn and nod, from the affine camera that best maps this face onto the points."""
        (a, b), (c, d), (e, f) = (self._inverse @ points).tolist()
        normal = c * f - e * d, e * b - a * f, a * d - c * b  # the cross product of its two axes
        return np.array(normal[:2], np.float32) / math.copysign(math.hypot(*normal) + 1e-9, normal[2])

    @cached_property
    def _inverse(self) -> Floats:
        return np.linalg.pinv(self.points)

    @cached_property
    def _head_weights(self) -> Floats:
        return self._spline(_grid(HEAD, HEAD_PIXELS))

    @cached_property
    def _part_weights(self) -> Floats:
        eye = _grid(EYE, PART_PIXELS)
        return self._spline(np.r_[eye, eye.conj() * -1, _grid(MOUTH, PART_PIXELS)])

    def _spline(self, places: Array) -> Floats:
        """How much each point counts at each place. Solved here, since SciPy takes longer to import than a photo."""
        knots = self.points[:, :2] @ np.array([1, 1j])

        def terms(at: Array) -> Floats:
            return np.column_stack([-np.abs(at[:, None] - knots), at.real, at.imag, np.ones(len(at))])

        rows = terms(knots) + SMOOTHING * np.eye(len(knots), len(knots) + 3)
        system = np.vstack([rows, np.pad(rows[:, -3:].T, ((0, 0), (0, 3)))])
        return np.asarray(terms(places) @ np.linalg.inv(system)[:, : len(knots)], np.float32)


def _grid(square: tuple[float, float, float], pixels: int) -> Array:
    x, y, side = square
    steps = np.linspace(-side / 2, side / 2, pixels)
    return np.asarray((x + steps + 1j * (y + steps[:, None])).ravel())


def _warp(picture: Array, weights: Floats, points: Floats, width: int) -> Array:
    where = (weights @ points.astype(np.float32)).reshape(-1, width, 2)
    smooth = cv2.GaussianBlur(picture, (3, 3), 0.7)
    return cv2.remap(smooth, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

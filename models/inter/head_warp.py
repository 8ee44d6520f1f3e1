"""How hair, ears and shoulders move when the face does, and where that puts a picture's pixels in the two layers.

Points are complex, in units of the picture's longer side from its centre, as the mesh's are.
"""

import cmath
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import cv2
import numpy as np

from ..appearance.frame import resample
from ..appearance.mesh import radius_of
from ..arrays import Array, Floats, Integers

LAYER_SIDE = 256  # pixels; the margin around the first picture holds what later comes into view
LAYER_SHAPE = (LAYER_SIDE, LAYER_SIDE)
LAYER_SCALE = 192  # pixels to the picture's longer side
LAYER_CENTRE = (LAYER_SIDE - 1) / 2 * (1 + 1j)
GRID = 24  # nodes across the flow's grid, which is centred on the face
GRID_REACH = 3.6  # from its centre to its edge, in the root-mean-square radius of the face's points
HEAD_REACH = 2.55  # likewise, to where hair and neck end
CAMERA = 4  # parameters: log zoom, roll, x and y
CAMERA_UNITS = np.array([2, 2, 1, 1]) / LAYER_SCALE  # each is about a pixel
MAX_LOG_ZOOM = 3.0


class Camera(NamedTuple):
    """It takes a picture's point to `turn * point + shift` in the layers."""

    turn: complex = 1
    shift: complex = 0

    def seen(self, points: Array) -> Array:
        return self.turn * points + self.shift

    def to_background(self, shape: tuple[int, ...]) -> Floats:
        """The 2x3 matrix from the pixels of a picture of this height and width to the background's."""
        return _matrix(shape, self.turn * LAYER_SCALE, self.shift * LAYER_SCALE + LAYER_CENTRE)


@dataclass(frozen=True, eq=False)
class HeadWarp:
    """Flows are in face radii, on the grid, and point from a frame's pixel to its place in the person's layer."""

    features: Floats  # (features, points, 2): the ways in which a face's points move together
    flows: Floats  # (features, GRID, GRID, 2): what usually goes with each
    modes: Floats  # (modes, GRID, GRID, 2): how real heads and shoulders depart from that
    sizes: Integers  # per mode, the logarithm of its standard deviation against the first one's

    @property
    def count(self) -> int:
        """A frame's parameters: the camera's, then one for each mode."""
        return CAMERA + len(self.modes)

    @cached_property
    def _basis(self) -> Floats:
        return np.concatenate([self.flows, self.modes], dtype=np.float32).reshape(-1, GRID * GRID * 2)

    @property
    def habit_shape(self) -> tuple[int, int]:
        return len(self.features) + 1, len(self.modes)

    def features_of(self, first: Array, seen: Array) -> Floats:
        """How the face's vertices have moved since `first`, the camera's own movement aside; and then a 1."""
        first, seen = first[: self.features.shape[1]], seen[: self.features.shape[1]]
        moved = (first - seen) / (radius_of(seen) + 1e-6)
        return np.append(self.features.reshape(len(self.features), -1) @ moved.view(moved.real.dtype), 1)

    def warp(self, first: Array, vertices: Array, parameters: Floats) -> "Warp":
        """`first` are the face's vertices in the person's layer, and `vertices` those in the frame."""
        camera, points = camera_of(parameters), vertices[: self.features.shape[1]]
        weights = np.concatenate([self.features_of(first, camera.seen(points))[:-1], parameters[CAMERA:]])
        radius = radius_of(points) + 1e-6
        flow = (weights * (radius * abs(camera.turn) * LAYER_SCALE)).astype(np.float32) @ self._basis
        return Warp(camera, complex(points.sum() / len(points)), radius, flow.reshape(GRID, GRID, 2))


@dataclass(frozen=True, eq=False)
class Warp:
    """One frame's. The background follows the camera, and the person's layer adds the flow."""

    camera: Camera
    centre: complex  # of the grid
    radius: float
    flow: Floats  # in layer pixels

    def to_grid(self, shape: tuple[int, int]) -> Floats:
        scale = GRID / (2 * GRID_REACH * self.radius)
        return _matrix(shape, scale, (GRID - 1) / 2 * (1 + 1j) - scale * self.centre)

    def to_person(self, shape: tuple[int, int]) -> Floats:
        """Where each pixel lies in the person's layer, as a map for `cv2.remap`."""
        to_grid = self.to_grid(shape)
        flow = cv2.merge([affine(part, to_grid, shape, cv2.INTER_LINEAR) for part in cv2.split(self.flow)])
        return np.asarray(flow + cv2.transform(pixel_places(shape), self.camera.to_background(shape)))

    def from_person(self, shape: tuple[int, int]) -> Floats:
        """The inverse: where each pixel of the person's layer lies in the picture."""
        coarse, to_grid = LAYER_SIDE // 4, self.to_grid(shape)
        wanted, back = (
            pixel_places((coarse, coarse)) * 4 + 1.5,
            cv2.invertAffineTransform(self.camera.to_background(shape)),
        )
        places = cv2.transform(wanted, back)
        for _ in range(5):
            flow = resample(self.flow, np.asarray(cv2.transform(places, to_grid)), cv2.INTER_LINEAR)
            places += (cv2.transform(wanted - flow, back) - places) * 0.8  # damped, as a flow may be steep
        return np.asarray(cv2.resize(places, (LAYER_SIDE, LAYER_SIDE)), np.float32)


def camera_of(parameters: Floats) -> Camera:
    zoom, roll, x, y = (parameters[:CAMERA] * CAMERA_UNITS).tolist()
    return Camera(cmath.exp(complex(min(max(zoom, -MAX_LOG_ZOOM), MAX_LOG_ZOOM), roll)), complex(x, y))


def affine(planes: Array, matrix: Array, shape: tuple[int, int], kernel: int = cv2.INTER_CUBIC) -> Floats:
    """A picture of this height and width, each of whose pixels comes from where the matrix takes it."""
    flags = kernel | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(planes, matrix, shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE))


def to_layer(
    planes: Array, camera: Camera, border: int = cv2.BORDER_REPLICATE, kernel: int = cv2.INTER_CUBIC
) -> Floats:
    """A picture of this camera, in the background's place."""
    matrix = camera.to_background(planes.shape[:2])
    return np.asarray(cv2.warpAffine(planes, matrix, LAYER_SHAPE, flags=kernel, borderMode=border), np.float32)


@cache
def pixel_places(shape: tuple[int, int]) -> Floats:
    return np.ascontiguousarray(np.moveaxis(np.indices(shape, np.float32)[::-1], 0, -1))


def _matrix(shape: tuple[int, ...], turn: complex, shift: complex) -> Floats:
    """From a picture's pixels to `turn * point + shift`."""
    turn /= max(shape)
    shift -= turn * complex(shape[1] - 1, shape[0] - 1) / 2
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])

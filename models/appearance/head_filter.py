"""A U-Net that repaints a whole decoded portrait: it finds the outline of hair, ears and collar in the coarse
backdrop, and joins them to the face. It is trained for fidelity alone, so where it is unsure it stays soft.

It also says which pixels are the person's, so that a video can move them without being sent their outline.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from ..arrays import Array, Floats, Integers
from .operations import NumPyOperations, Operations, logistic, weight_shapes
from .working import stretched

WIDTHS = (48, 80, 128)  # channels at each level; each has half the resolution of the one before
CELL = 4  # pixels on a side
CELL_PLANES = np.repeat([0, 1, 2], [16, 4, 4])  # a cell's channels: its luma, then Cr and Cb at half resolution
INPUTS = 32
CORRECTIONS, OUTPUTS = 24, 28  # channels; the last four are the log odds of the person, at half resolution
FACE_QPS, BACKDROP_QPS = (0, 30), (2, 36)  # those that it was trained on
PLAIN_LEVEL, PLAIN_REACH = 225, 14  # the grey behind a head that was cut out, and how near to it is taken for it
BACKDROP_LEAD = 6  # a backdrop's qp leaves about the error that a face's does when this much higher


def _whitening() -> Floats:
    """Cells to inputs: each plane's detail is amplified, and its mean less so."""
    same = CELL_PLANES[:, None] == CELL_PLANES
    return np.asarray((np.eye(len(same)) - 0.8 * same / same.sum(axis=0)) / np.array([14, 4, 4])[CELL_PLANES], "f")


_WHITENING, _CENTRE = _whitening(), np.array([115, 10, -8], np.float32)[CELL_PLANES]
_OUTPUT_GAINS = np.array([1, 0.4, 0.4], np.float32)[CELL_PLANES]


@dataclass(frozen=True, eq=False)
class Composite:
    """A decoded face over its decoded surround, about 192 pixels on its longer side. Both are multiples of 16."""

    planes: Floats
    opacity: Floats  # of the face
    face_qp: float
    backdrop_qp: float
    plain: bool = False  # whether the head was cut out and put on a plain backdrop


@dataclass(frozen=True, eq=False)
class Repainting:
    correction: Floats  # to add to the composite's planes
    person: Floats  # how surely each pixel is theirs


def wiring(do: Operations, inputs: Any) -> Any:
    def block(name: str, features: Any, width: int) -> Any:
        inner = do.convolve(f"{name}_in", features, width, 3, True)
        inner = do.gate(inner, do.convolve(f"{name}_gate", features, width, 1))
        return features + do.convolve(f"{name}_out", inner, width, 3)

    fine, middle, coarse = WIDTHS
    top = do.rectify(do.convolve("entry", inputs, fine, 3, True))
    centre = block("descent", do.convolve("down", do.pixel_unshuffle(top), middle, 1), middle)
    bottom = do.convolve("further_down", do.pixel_unshuffle(centre), coarse, 1)
    for name in ("first", "second", "third"):
        bottom = block(name, bottom, coarse)
    centre = block("ascent", centre + do.pixel_shuffle(do.convolve("up", bottom, 4 * middle, 1)), middle)
    top = block("top", top + do.pixel_shuffle(do.convolve("further_up", centre, 4 * fine, 1)), fine)
    return do.convolve("exit", top, OUTPUTS, 3)


def prepare(composite: Composite) -> tuple[Floats, Floats]:
    """The network's input, and the scale of its output in each cell and channel."""
    opacity = mask_cells(composite.opacity)
    cover = opacity @ np.full(4, 0.25, np.float32)
    qps = np.clip(composite.backdrop_qp, *BACKDROP_QPS) + BACKDROP_LEAD, np.clip(composite.face_qp, *FACE_QPS)
    qp = np.float32(qps[0]) + np.float32(qps[1] - qps[0]) * cover
    moments = cv2.moments(cover)
    area = moments["m00"] + 1e-3
    inputs = np.empty((*cover.shape, INPUTS), np.float32)
    inputs[..., :24] = (to_cells(composite.planes) - _CENTRE) @ _WHITENING
    inputs[..., 24:28] = opacity
    inputs[..., 28] = 2 * np.tanh((np.arange(cover.shape[1]) - moments["m10"] / area) / np.sqrt(2 * area))
    inputs[..., 29] = 2 * np.tanh((np.arange(cover.shape[0]) - moments["m01"] / area) / np.sqrt(2 * area))[:, None]
    inputs[..., 30] = (qp - 24) / 6
    inputs[..., 31] = 2 * composite.plain
    return inputs, np.exp2(qp / 8 - 1.5)[..., None] * _OUTPUT_GAINS


def to_cells(planes: Array) -> Floats:
    halved = _halved(planes)
    grids = _gathered(planes[..., 0], CELL), _gathered(halved[..., 1], 2), _gathered(halved[..., 2], 2)
    return np.concatenate(grids, axis=2)


def mask_cells(mask: Array) -> Floats:
    return _gathered(_halved(mask), 2)


def from_cells(cells: Floats) -> Floats:
    chroma = (_scattered(cells[..., first : first + 4], 2) for first in (16, 20))
    enlarged = (cv2.resize(plane, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC) for plane in chroma)
    return np.asarray(cv2.merge([_scattered(cells[..., :16], CELL), *enlarged]), np.float32)


def head_filter_shapes() -> dict[str, tuple[int, ...]]:
    return weight_shapes(wiring, (4, 4, INPUTS))


@dataclass(frozen=True, eq=False)
class HeadFilter:
    weights: Mapping[str, Integers]
    units: Mapping[str, Floats]  # per weight, what 1 is worth in each of its columns

    @classmethod
    def rounded(cls, weights: Mapping[str, Floats]) -> "HeadFilter":
        units = {
            name: np.abs(np.atleast_2d(weight), dtype="f").max(axis=0) / 127 + 1e-9 for name, weight in weights.items()
        }
        return cls({name: np.round(weight / units[name]).astype(np.int8) for name, weight in weights.items()}, units)

    @cached_property
    def singles(self) -> dict[str, Floats]:
        return {name: weight * self.units[name] for name, weight in self.weights.items()}

    def repaint(self, composite: Composite) -> Repainting:
        inputs, scale = prepare(composite)
        outputs = wiring(NumPyOperations(self.singles), inputs)
        correction = from_cells(outputs[..., :CORRECTIONS] * scale)
        if composite.plain:
            correction -= _mottling(composite.planes + correction) * (1 - composite.opacity[..., None])
        return Repainting(correction, logistic(stretched(_scattered(outputs[..., CORRECTIONS:], 2), correction.shape)))


def _mottling(planes: Floats) -> Floats:
    """How a plain backdrop strays from its one colour, wherever the planes are near that."""
    straying = planes - np.array([PLAIN_LEVEL, 0, 0], np.float32)
    distances = np.sqrt(cv2.blur(np.square(straying) @ np.array([1, 4, 4], np.float32), (3, 3)).clip(0))
    return np.asarray(straying * np.clip(2 - distances / PLAIN_REACH, 0, 1)[..., None], np.float32)


def _halved(planes: Array) -> Floats:
    return np.asarray(cv2.resize(planes, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.float32)


def _gathered(plane: Array, side: int) -> Floats:
    rows, columns = plane.shape[0] // side, plane.shape[1] // side
    return plane.reshape(rows, side, columns, side).swapaxes(1, 2).reshape(rows, columns, -1)


def _scattered(cells: Floats, side: int) -> Floats:
    rows, columns, _ = cells.shape
    return cells.reshape(rows, columns, side, side).swapaxes(1, 2).reshape(rows * side, columns * side)

"""A small U-Net that takes quantisation error out of a decoded texture. It is trained for fidelity alone.

The wiring is written once, against `Operations`: NumPy runs it here, and PyTorch in training.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Floats

WIDTHS = (24, 48, 96)  # channels at each level; each has half the resolution of the one before
CELL_CHANNELS = 6
TRAINED_QPS = (4, 30)


class Operations(Protocol):
    def convolve(self, name: str, features: Any, width: int, side: int) -> Any: ...
    def condition(self, name: str, features: Any) -> Any: ...
    def rectify(self, features: Any) -> Any: ...
    def pixel_unshuffle(self, features: Any) -> Any: ...
    def pixel_shuffle(self, features: Any) -> Any: ...


def wiring(do: Operations, inputs: Any) -> Any:
    def block(name: str, features: Any, width: int) -> Any:
        inner = do.rectify(do.condition(name, do.convolve(f"{name}_in", features, width, 3)))
        return features + do.convolve(f"{name}_out", inner, width, 3)

    fine, middle, coarse = WIDTHS
    top = do.rectify(do.condition("entry", do.convolve("entry", inputs, fine, 3)))
    top = top + do.rectify(do.convolve("top", top, fine, 3))
    centre = block("descent", do.convolve("down", do.pixel_unshuffle(top), middle, 1), middle)
    bottom = block("bottom", do.convolve("further_down", do.pixel_unshuffle(centre), coarse, 1), coarse)
    centre = block("ascent", centre + do.pixel_shuffle(do.convolve("up", bottom, 4 * middle, 1)), middle)
    top = top + do.pixel_shuffle(do.convolve("further_up", centre, 4 * fine, 1))
    return do.convolve("exit", do.rectify(do.condition("last", do.convolve("last", top, fine, 3))), CELL_CHANNELS, 3)


def prepare(cells: Floats, qp: float) -> tuple[Floats, float, float]:
    """The network's input, the coarseness (about -1 to 1) that conditions it, and the scale of its output."""
    qp = min(max(qp, TRAINED_QPS[0]), TRAINED_QPS[1])
    scale = 2 ** (qp / 8)
    smooth = cv2.blur(cells, (3, 3), borderType=cv2.BORDER_REPLICATE)
    smooth[..., :4] = smooth[..., :4] @ np.full((4, 4), 0.25, np.float32)
    detail = (cells - smooth) * np.float32(0.3 / scale**0.5)
    broad = (smooth[..., 3:] - np.array([120, 18, -14], np.float32)) / np.array([50, 12, 12], np.float32)
    return np.dstack([detail, broad]), (qp - 17) / 10, scale / 2


def weight_shapes(frame_shape: tuple[int, int]) -> dict[str, tuple[int, ...]]:
    """The weights that the wiring asks for, found by running it on empty features."""
    shapes: dict[str, tuple[int, ...]] = {}

    class Survey(_NumPy):
        def convolve(self, name: str, features: Floats, width: int, side: int) -> Floats:
            shapes[name] = (features.shape[2] * side * side, width)
            return np.zeros((*features.shape[:2], width), np.float32)

        def condition(self, name: str, features: Floats) -> Floats:
            shapes.update({f"{name}_by_step": (2, features.shape[2]), f"{name}_by_place": features.shape})
            return features

    wiring(Survey({}, 0), np.zeros((frame_shape[0] // 2, frame_shape[1] // 2, CELL_CHANNELS + 3), np.float32))
    return shapes


@dataclass(frozen=True, eq=False)
class PostFilter:
    weights: Mapping[str, Floats]

    @cached_property
    def _singles(self) -> dict[str, Floats]:
        return {name: weight.astype(np.float32) for name, weight in self.weights.items()}

    def apply(self, cells: Floats, qp: float) -> Floats:
        inputs, coarseness, scale = prepare(cells, qp)
        return np.asarray(cells + wiring(_NumPy(self._singles, coarseness), inputs) * np.float32(scale))


@dataclass(frozen=True)
class _NumPy:
    """Features are (rows, columns, channels)."""

    weights: Mapping[str, Floats]
    coarseness: float

    def convolve(self, name: str, features: Floats, width: int, side: int) -> Floats:
        rows, columns, channels = features.shape
        if side == 1:
            return np.asarray(features.reshape(-1, channels) @ self.weights[name]).reshape(rows, columns, width)
        padded = np.zeros((rows + side - 1, columns + side - 1, channels), np.float32)
        padded[side // 2 : -(side // 2), side // 2 : -(side // 2)] = features
        # Only neighbours in a row are copied side by side; the kernel's rows then read that at their own offsets.
        runs = sliding_window_view(padded.reshape(len(padded), -1), side * channels, axis=1)[:, ::channels]
        runs, kernel = runs.reshape(-1, side * channels), self.weights[name].reshape(side, -1, width)
        result = runs[: rows * columns] @ kernel[0]
        for row in range(1, side):
            result += runs[row * columns : (row + rows) * columns] @ kernel[row]
        return np.asarray(result).reshape(rows, columns, width)

    def condition(self, name: str, features: Floats) -> Floats:
        gain, bias = self.weights[f"{name}_by_step"] * np.float32(self.coarseness)
        features += self.weights[f"{name}_by_place"]
        features *= 1 + gain
        features += bias
        return features

    def rectify(self, features: Floats) -> Floats:
        return np.maximum(features, 0, out=features)

    def pixel_unshuffle(self, features: Floats) -> Floats:
        rows, columns, _ = features.shape
        return features.reshape(rows // 2, 2, columns // 2, -1).swapaxes(1, 2).reshape(rows // 2, columns // 2, -1)

    def pixel_shuffle(self, features: Floats) -> Floats:
        rows, columns, _ = features.shape
        return features.reshape(rows, columns, 2, -1).swapaxes(1, 2).reshape(rows * 2, columns * 2, -1)

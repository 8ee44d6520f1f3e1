"""A small U-Net that takes quantisation error out of a decoded texture. It is trained for fidelity alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from ..arrays import Floats
from .operations import NumPyOperations, Operations, weight_shapes

WIDTHS = (24, 48, 96)  # channels at each level; each has half the resolution of the one before
CELL_CHANNELS = 6
TRAINED_QPS = (4, 30)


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


def post_filter_shapes(frame_shape: tuple[int, int]) -> dict[str, tuple[int, ...]]:
    return weight_shapes(wiring, (frame_shape[0] // 2, frame_shape[1] // 2, CELL_CHANNELS + 3))


@dataclass(frozen=True, eq=False)
class PostFilter:
    weights: Mapping[str, Floats]

    @cached_property
    def _singles(self) -> dict[str, Floats]:
        return {name: weight.astype(np.float32) for name, weight in self.weights.items()}

    def apply(self, cells: Floats, qp: float) -> Floats:
        inputs, coarseness, scale = prepare(cells, qp)
        return np.asarray(cells + wiring(NumPyOperations(self._singles, coarseness), inputs) * np.float32(scale))

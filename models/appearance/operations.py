"""What the decoder's networks are made of. Each one's wiring is written once, against `Operations`: NumPy runs it
here, and PyTorch in training."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Floats


class Operations(Protocol):
    def convolve(self, name: str, features: Any, width: int, side: int, biased: bool = False) -> Any: ...
    def condition(self, name: str, features: Any) -> Any: ...
    def rectify(self, features: Any) -> Any: ...
    def gate(self, features: Any, control: Any) -> Any: ...
    def pixel_unshuffle(self, features: Any) -> Any: ...
    def pixel_shuffle(self, features: Any) -> Any: ...


@dataclass(frozen=True)
class NumPyOperations:
    """Features are (rows, columns, channels)."""

    weights: Mapping[str, Floats]
    coarseness: float = 0.0

    def convolve(self, name: str, features: Floats, width: int, side: int, biased: bool = False) -> Floats:
        result = correlate(features, self.weights[name], side)
        if biased:
            result += self.weights[f"{name}_bias"]
        return result

    def condition(self, name: str, features: Floats) -> Floats:
        gain, bias = self.weights[f"{name}_by_step"] * np.float32(self.coarseness)
        features += self.weights[f"{name}_by_place"]
        features *= 1 + gain
        features += bias
        return features

    def rectify(self, features: Floats) -> Floats:
        return np.maximum(features, 0, out=features)

    def gate(self, features: Floats, control: Floats) -> Floats:
        return np.asarray(np.maximum(features, 0) * logistic(control))

    def pixel_unshuffle(self, features: Floats) -> Floats:
        rows, columns, _ = features.shape
        return features.reshape(rows // 2, 2, columns // 2, -1).swapaxes(1, 2).reshape(rows // 2, columns // 2, -1)

    def pixel_shuffle(self, features: Floats) -> Floats:
        rows, columns, _ = features.shape
        return features.reshape(rows, columns, 2, -1).swapaxes(1, 2).reshape(rows * 2, columns * 2, -1)


def logistic(values: Floats) -> Floats:
    result = np.tanh(values * np.float32(0.5))
    result *= 0.5
    result += 0.5
    return np.asarray(result)


def correlate(features: Floats, matrix: Floats, side: int) -> Floats:
    """With zero padding. The matrix has a row for each kernel row, kernel column and channel."""
    (rows, columns, channels), width = features.shape, matrix.shape[1]
    if side == 1:
        return np.asarray(features.reshape(-1, channels) @ matrix).reshape(rows, columns, width)
    padded = np.zeros((rows + side - 1, columns + side - 1, channels), np.float32)
    padded[side // 2 : -(side // 2), side // 2 : -(side // 2)] = features
    # Only neighbours in a row are copied side by side; the kernel's rows then read that at their own offsets.
    runs = sliding_window_view(padded.reshape(len(padded), -1), side * channels, axis=1)[:, ::channels]
    runs, kernel = runs.reshape(-1, side * channels), matrix.reshape(side, -1, width)
    result = runs[: rows * columns] @ kernel[0]
    for row in range(1, side):
        result += runs[row * columns : (row + rows) * columns] @ kernel[row]
    return np.asarray(result).reshape(rows, columns, width)


def weight_shapes(wiring: Callable[[Operations, Any], Any], inputs: tuple[int, int, int]) -> dict[str, tuple[int, ...]]:
    """The weights that a wiring asks for, found by running it on empty features of this shape."""
    shapes: dict[str, tuple[int, ...]] = {}

    class Survey(NumPyOperations):
        def convolve(self, name: str, features: Floats, width: int, side: int, biased: bool = False) -> Floats:
            shapes[name] = (features.shape[2] * side * side, width)
            if biased:
                shapes[f"{name}_bias"] = (width,)
            return np.zeros((*features.shape[:2], width), np.float32)

        def condition(self, name: str, features: Floats) -> Floats:
            shapes.update({f"{name}_by_step": (2, features.shape[2]), f"{name}_by_place": features.shape})
            return features

    wiring(Survey({}), np.zeros(inputs, np.float32))
    return shapes

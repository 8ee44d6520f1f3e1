"""A small convolutional network that says whether an eye or a mouth can be seen, or something hides it."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Floats, Integers

BLACK_LEVEL = 16  # keeps the noise of dark pixels out of the logarithm
MIN_CONTRAST = 0.04  # a flat part stays flat, instead of having its noise stretched
CHROMA_GAIN = 12
STRIDE = 2


@dataclass(frozen=True, eq=False)
class Convolution:
    kernels: Floats  # (outputs, inputs, height, width)
    biases: Floats

    def apply(self, maps: Floats) -> Floats:
        """For maps of (count, height, width, inputs), with no padding."""
        places = _patch_places(maps.shape[1:], self.kernels.shape[2:])
        patches = maps.reshape(len(maps), -1).take(places, axis=1).reshape(-1, places.shape[2])
        outputs = patches @ self.kernels.reshape(len(self.kernels), -1).T + self.biases
        return np.asarray(outputs.reshape(len(maps), *places.shape[:2], -1))


@dataclass(frozen=True, eq=False)
class VisibilityNetwork:
    first: Convolution
    second: Convolution
    third: Convolution
    last: Convolution  # one output for an eye, one for a mouth

    def hidden(self, parts: Floats) -> Floats:
        """The log odds that each part is hidden, for the planes of whole sets of `PARTS`."""
        maps = normalised(parts)
        for layer in (self.first, self.second, self.third):
            maps = np.maximum(layer.apply(maps), 0)
        logits = self.last.apply(maps).reshape(-1, 3, 2)
        return np.asarray(logits[:, (0, 1, 2), (0, 0, 1)].ravel())


@cache
def _patch_places(shape: tuple[int, ...], kernel: tuple[int, ...]) -> Integers:
    """Per output pixel, where its inputs lie in a flat map of this shape."""
    patches = sliding_window_view(np.arange(np.prod(shape)).reshape(shape), kernel, axis=(0, 1))[::STRIDE, ::STRIDE]
    return np.asarray(patches.reshape(*patches.shape[:2], -1))


def normalised(parts: Floats) -> Floats:
    """The parts without their brightness, contrast and tint, which say nothing of what is there."""
    luma = np.maximum(parts[..., :1], 0) + BLACK_LEVEL
    levels = np.concatenate([np.log(luma), parts[..., 1:] * (CHROMA_GAIN / luma.mean(axis=(1, 2), keepdims=True))], -1)
    levels -= levels.mean(axis=(1, 2), keepdims=True)
    levels[..., 0] /= levels[..., 0].std(axis=(1, 2), keepdims=True) + MIN_CONTRAST
    return np.asarray(levels, np.float32)

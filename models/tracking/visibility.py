"""A small convolutional network that says whether an eye or a mouth can be seen, or something hides it."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Floats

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
        patches = sliding_window_view(maps, self.kernels.shape[2:], axis=(1, 2))[:, ::STRIDE, ::STRIDE]
        return np.asarray(np.tensordot(patches, self.kernels, ((3, 4, 5), (1, 2, 3))) + self.biases)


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


def normalised(parts: Floats) -> Floats:
    """The parts without their brightness, contrast and tint, which say nothing of what is there."""
    luma = np.maximum(parts[..., :1], 0) + BLACK_LEVEL
    levels = np.concatenate([np.log(luma), parts[..., 1:] * (CHROMA_GAIN / luma.mean(axis=(1, 2), keepdims=True))], -1)
    levels -= levels.mean(axis=(1, 2), keepdims=True)
    levels[..., 0] /= levels[..., 0].std(axis=(1, 2), keepdims=True) + MIN_CONTRAST
    return np.asarray(levels, np.float32)

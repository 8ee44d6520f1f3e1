"""The 9/7 wavelet transform (Cohen, Daubechies and Feauveau 1992) of Y, Cr and Cb planes, nearly orthonormal.

Coefficients are one flat list, coarsest level first. A level is (bands, rows, columns), and each of its planes has
three bands: high-pass across, down, and both. The low-pass level has one. Chroma lacks the finest level.
"""

from functools import cache

import cv2
import numpy as np

from ..arrays import Array, Floats

LEVELS = 5
BLOCK = 1 << LEVELS  # both sides of the planes are multiples of this
LIFTING = (-1.586134342, -0.052980118, 0.882911075, 0.443506852)
LOW_PASS_GAIN = 1.149604398
PLANE_GAINS = np.array([1, 1.5, 1.5], np.float32)[:, None, None]  # chroma's errors are small, so each counts for more


def level_shapes(shape: tuple[int, ...]) -> list[tuple[int, int, int]]:
    """For planes of this height and width."""
    shifts, bands = (LEVELS, *range(LEVELS, 0, -1)), (3, *[9] * (LEVELS - 1), 3)
    return [(count, shape[0] >> shift, shape[1] >> shift) for count, shift in zip(bands, shifts, strict=True)]


def coefficient_count(shape: tuple[int, ...]) -> int:
    return shape[0] * shape[1] * 3 // 2


def split_levels(coefficients: Array, shape: tuple[int, ...]) -> list[Array]:
    """Views of a flat list, one for each level."""
    levels, start = [], 0
    for bands, rows, columns in level_shapes(shape):
        levels.append(coefficients[start : start + bands * rows * columns].reshape(bands, rows, columns))
        start += bands * rows * columns
    return levels


def analyse(planes: Array) -> Floats:
    low, levels = np.moveaxis(planes, 2, 0).astype(np.float32, order="C") * PLANE_GAINS, []
    for level in range(LEVELS):
        _, height, width = low.shape
        down, across, whole = _filters(height)[0], _filters(width)[0], 3 if level else 1
        quarters = (down @ low[:whole] @ across.T).reshape(whole, 2, height // 2, 2, width // 2)
        bands = quarters.transpose(0, 1, 3, 2, 4).reshape(whole, 4, height // 2, width // 2)
        low = np.concatenate([bands[:, 0], down[: height // 2] @ low[whole:] @ across[: width // 2].T])
        levels.append(bands[:, 1:].ravel())
    return np.concatenate([low.ravel(), *levels[::-1]])


def synthesise(coefficients: Array, shape: tuple[int, ...]) -> Floats:
    """The planes of this height and width."""
    low, *levels = split_levels(coefficients.astype(np.float32), shape)
    for level in levels:
        _, rows, columns = level.shape
        down, across = _filters(2 * rows)[1], _filters(2 * columns)[1]
        busy = len(level) // 3 if level.any() else 0
        bands = np.concatenate([low[:busy, None], level[: 3 * busy].reshape(busy, 3, rows, columns)], axis=1)
        quarters = bands.reshape(busy, 2, 2, rows, columns).swapaxes(2, 3).reshape(busy, 2 * rows, 2 * columns)
        low = np.concatenate([down @ quarters @ across.T, down[:, :rows] @ low[busy:] @ across[:, :columns].T])
    return np.asarray(cv2.merge(list(low / PLANE_GAINS)), np.float32)


def coefficient_weights(weights: Floats) -> Floats:
    """From how much each pixel's squared error matters, (height, width), about how much each coefficient's does."""
    levels = []
    for bands, rows, columns in level_shapes(weights.shape)[:0:-1]:
        weights = np.asarray(cv2.pyrDown(weights, dstsize=(columns, rows)), np.float32)
        levels.append(np.tile(weights.ravel(), bands))
    return np.concatenate([np.tile(weights.ravel(), 3), *levels[::-1]])


@cache
def _filters(length: int) -> tuple[Floats, Floats]:
    """One level as matrices: analysis, with the low-pass rows first, and its inverse. Edges are mirrored."""
    even, odd = np.eye(length)[0::2], np.eye(length)[1::2]
    for predict, update in (LIFTING[:2], LIFTING[2:]):
        odd = odd + predict * (even + np.vstack([even[1:], even[-1:]]))
        even = even + update * (odd + np.vstack([odd[:1], odd[:-1]]))
    analysis = np.vstack([even * LOW_PASS_GAIN, odd / LOW_PASS_GAIN])
    inverse = np.linalg.inv(analysis)
    return analysis.astype(np.float32), np.where(np.abs(inverse) < 1e-9, 0, inverse).astype(np.float32)

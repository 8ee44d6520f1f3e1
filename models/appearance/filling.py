"""Continuing a picture smoothly into its holes."""

import cv2
import numpy as np

from ..arrays import Array, Floats


def fill(planes: Array, known: Floats) -> Floats:
    """The planes where `known` is 1, and a smooth continuation of those pixels elsewhere (a pull-push pyramid)."""
    kept = weighted(planes, known)
    if min(known.shape) <= 4:
        smooth = np.broadcast_to(kept.sum(axis=(0, 1)) / (known.sum() + np.float32(1e-6)), kept.shape)
    else:
        near = cv2.pyrDown(known)
        coarse = fill(weighted(cv2.pyrDown(kept), 1 / (near + np.float32(1e-6))), np.minimum(near * 4, 1))
        smooth = cv2.pyrUp(coarse, dstsize=known.shape[::-1])
    return np.asarray(kept + weighted(smooth, 1 - known), np.float32)


def weighted(planes: Array, weights: Array) -> Floats:
    """Each pixel's planes times its weight. NumPy broadcasts slowly over so short an axis."""
    return np.asarray(planes * cv2.merge([weights] * planes.shape[2]))

"""Continuing a picture smoothly into its holes."""

import cv2
import numpy as np

from ..arrays import Floats


def fill(planes: Floats, known: Floats) -> Floats:
    """The planes where `known` is 1, and a smooth continuation of those pixels elsewhere (a pull-push pyramid)."""
    weighted = planes * known[..., None]
    if min(known.shape) <= 4:
        smooth = weighted.sum(axis=(0, 1)) / (known.sum() + np.float32(1e-6))
    else:
        near = cv2.pyrDown(known)
        coarse = fill(cv2.pyrDown(weighted) / (near[..., None] + np.float32(1e-6)), np.minimum(near * 4, 1))
        smooth = cv2.pyrUp(coarse, dstsize=known.shape[::-1])
    return np.asarray(weighted + smooth * (1 - known[..., None]), np.float32)

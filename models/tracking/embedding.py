"""A head as a short vector that changes much from person to person, and little while one person talks."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Floats

DETAIL, NEIGHBOURHOOD = 2.5, 3.0  # pixels: what is finer is kept, and its contrast is evened out over this reach
FLAT = 0.3  # of the face's contrast, below which a neighbourhood is not stretched


@dataclass(frozen=True, eq=False)
class Embedding:
    """Linear discriminants of the head's upper half and of its lower, since a cover seldom hides both."""

    mean: Floats  # (2, pixels)
    directions: Floats  # (2, dimensions, pixels)

    def of(self, luma: Floats) -> Floats:
        """A unit vector for each half, from the logarithm of the luma of `MeanFace.head`."""
        vectors = (self.directions @ (halves(luma) - self.mean)[..., None])[..., 0]
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def halves(luma: Floats) -> Floats:
    """The head's fine detail, free of the light that falls on it."""
    detail = luma - cv2.GaussianBlur(luma, (0, 0), DETAIL)
    energy, inner = cv2.GaussianBlur(detail * detail, (0, 0), NEIGHBOURHOOD), slice(len(luma) // 4, -len(luma) // 4)
    return np.asarray(detail / np.sqrt(energy + FLAT * energy[inner, inner].mean() + 1e-5)).reshape(2, -1)

"""The working picture, in which a still's surround gets its detail and the head filter runs."""

import cv2
import numpy as np

from ..arrays import Array, Floats
from .frame import Fade, ShapeFreeFrame
from .wavelet import BLOCK

WORKING_SIDE = 192
DETAIL_OFFSETS = range(2, 10)  # the detail's qp, less the backdrop's
DETAIL_OFFSET = 4  # which makes their steps equal, as the backdrop has half the resolution
MAX_DETAILED_QP = 24  # a backdrop this coarse has no detail layer
MIN_MAGNIFICATION = 0.75  # a face painted smaller than this would alias


def working_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    """For a picture of these proportions, which is stretched a little to fit."""
    height, width = (
        max((2 * side * WORKING_SIDE // (max(shape[:2]) * BLOCK) + 1) // 2, 1) * BLOCK for side in shape[:2]
    )
    return height, width


def working_places(points: Array, shape: tuple[int, ...]) -> Array:
    """Complex points of a picture with these proportions, in the pixels of its working picture."""
    (height, width), places = working_shape(shape), points * max(shape[:2])
    return np.asarray(
        places.real * width / shape[1] + 1j * places.imag * height / shape[0] + complex(width - 1, height - 1) / 2
    )


def stretched(planes: Floats, shape: tuple[int, ...]) -> Floats:
    return np.asarray(cv2.resize(planes, shape[1::-1], interpolation=cv2.INTER_CUBIC), np.float32)


def working_face(
    frame: ShapeFreeFrame, texture: Floats, vertices: Array, shape: tuple[int, ...], fade: Fade
) -> tuple[Floats, Floats]:
    """The face's planes and opacity in the working picture of one with these proportions."""
    places = working_places(vertices, shape)
    if (magnification := frame.magnification(places)) < MIN_MAGNIFICATION:
        texture = np.asarray(cv2.GaussianBlur(texture, (0, 0), 0.35 / max(magnification, 0.05)), np.float32)
    return frame.alone(texture, places, working_shape(shape), fade)


def over(face: Floats, opacity: Floats, behind: Floats) -> Floats:
    return np.asarray(cv2.blendLinear(face, behind, opacity, 1 - opacity), np.float32)

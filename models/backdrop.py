"""The coarse layer behind the face: hair, neck and background, stretched over the whole picture."""

import cv2
import numpy as np

from .arrays import Array, Floats
from .frame import Frame
from .geometry import POSE, Geometry
from .layer import Layer
from .mesh import FARTHEST, SUBPIXEL_BITS
from .shape import to_points

SIDE = 64
FACE_CLUES = 24  # the face's first parameters hint at the colour of the neck and the light on the hair
CLUE_LIMIT = 3.0  # spreads; an unusual pose must not be extrapolated from


def backdrop_clues(geometry: Geometry, placement: Floats, face: Layer, amounts: Floats) -> Floats:
    known = np.zeros(FACE_CLUES)
    count = min(FACE_CLUES, len(amounts))
    known[:count] = amounts[:count] / face.spreads[:count]
    return np.clip(np.r_[known, (placement / geometry.spreads)[: 2 - POSE]], -CLUE_LIMIT, CLUE_LIMIT)


def shrink(planes: Floats) -> Floats:
    return np.asarray(cv2.resize(planes, (SIDE, SIDE), interpolation=cv2.INTER_AREA), np.float32)


def uncovered(frame: Frame, vertices: Array, shape: tuple[int, ...]) -> Floats:
    """Per backdrop pixel, the share that the face leaves in view, in a picture of this height and width."""
    fine = 3 * SIDE
    outline = to_points(vertices[frame.outline]) * max(shape[:2]) / shape[1::-1] * fine + (fine - 1) / 2
    corners = np.round(np.clip(outline, -FARTHEST, FARTHEST) * 2**SUBPIXEL_BITS).astype(np.int32)
    seen = np.ones((fine, fine), np.float32)
    cv2.fillPoly(seen, [corners], 0, shift=SUBPIXEL_BITS)
    return shrink(seen)

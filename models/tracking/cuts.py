"""Whether one frame could have become the next by motion."""

import cv2
import numpy as np

from ..arrays import Array, Floats, Picture
from .networks import Square, view

SIDE, MARGIN = 64, 1.8  # in pixels, and in faces
DETAIL, NEIGHBOURHOOD = 2.0, 4.0  # pixels: what is finer is compared, with its contrast evened out over this reach
MIN_CORRELATION = 0.55  # a quick turn seldom leaves less, and two shots seldom reach it


def is_cut(before: Picture, after: Picture, face: Square) -> bool:
    """Judged around the earlier face. It needs no colour, and no landmarks that a turn could have spoilt."""
    square = Square(face.x, face.y, face.side * MARGIN)
    old, new = (cv2.cvtColor(view(frame, square, SIDE), cv2.COLOR_RGB2GRAY) for frame in (before, after))
    places = np.indices((SIDE, SIDE), np.float32)[::-1].transpose(1, 2, 0)
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST).calc(old, new, np.empty(0))
    moved = cv2.remap(
        new, places + cv2.GaussianBlur(flow, (0, 0), 1), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    return bool(cv2.matchTemplate(_detail(old), _detail(moved), cv2.TM_CCOEFF_NORMED).item() < MIN_CORRELATION)


def _detail(luma: Array) -> Floats:
    detail = luma - cv2.GaussianBlur(luma.astype(np.float32), (0, 0), DETAIL)
    energy = cv2.GaussianBlur(detail * detail, (0, 0), NEIGHBOURHOOD)
    return np.asarray(detail / np.sqrt(energy + 0.1 * energy.mean() + 1))

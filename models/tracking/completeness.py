"""Whether a picture lacks so much of a face that the codec would have to make the rest up."""

import cv2
import numpy as np

from ..appearance.layout import mesh_points
from ..arrays import Array, Floats, Picture
from .alignment import PART_LANDMARKS, PARTS
from .networks import face_box
from .parts import parts_of, portrait_planes

MIN_INSIDE = 0.65  # of the landmarks
EDGE = 0.03  # in faces: the tracker draws a part that is just outside the picture onto its edge
SURELY_HIDDEN = 15.0  # log odds; a moustache or a fist at the lips scores less
PLAINLY_SEEN = -12.0
MIN_BLANK = 0.1  # of the face: so much padding, up against an eye or a mouth that is not plainly seen, hides it
BLANK_REACH = 9  # pixels
BLANK_SLOPE = 0.8  # grey levels a pixel
BLANK_PIXELS = 25  # skin is seldom flat for so long


def cut_off(landmarks: Floats, shape: tuple[int, ...]) -> str | None:
    """What the picture's edges take from the face, if it is much."""
    limit, margin = np.array(shape[1::-1]), EDGE * face_box(landmarks).side
    for name, part in zip(PARTS, PART_LANDMARKS, strict=True):
        centre = landmarks[part].mean(axis=0)
        if min(centre.min(), (limit - centre).min()) < margin:
            return f"the face is cut off by the picture's edge: its {name} is missing"
    if ((landmarks >= 0) & (landmarks < limit)).all(axis=1).mean() < MIN_INSIDE:
        return "the face is cut off by the picture's edge: much of it is missing"
    return None


def covered(picture: Picture, landmarks: Floats) -> str | None:
    """What padding or a cover takes from the face, if it is much. Dark glasses and a fringe are not."""
    planes, landmarks = portrait_planes(picture, landmarks)
    parts = parts_of(planes, mesh_points(landmarks))
    hidden = parts.hidden
    missing = hidden > SURELY_HIDDEN
    missing[:2] &= missing[:2].all() and not parts.has_dark_glasses
    if not missing.any() and hidden.max() > PLAINLY_SEEN:
        missing = (hidden > PLAINLY_SEEN) & _padded(planes[..., 0], landmarks)
    return f"much of the face is covered: its {PARTS[missing.argmax()]} is missing" if missing.any() else None


def _padded(luma: Floats, landmarks: Floats) -> Array:
    """Which parts lie at a large stretch of the face that is flat, or is streaks as of a repeated row or column."""
    blank, block = np.zeros(luma.shape, np.uint8), np.ones((BLANK_PIXELS, BLANK_PIXELS), np.uint8)
    for axis in (0, 1):
        flat = (np.abs(np.gradient(luma, axis=axis)) < BLANK_SLOPE).astype(np.uint8)
        blank[cv2.morphologyEx(flat, cv2.MORPH_OPEN, block) > 0] = 1
    face = cv2.fillConvexPoly(np.zeros_like(blank), cv2.convexHull(landmarks.astype(np.int32)), 1)
    x, y = np.array([landmarks[part].mean(axis=0) for part in PART_LANDMARKS], int).T
    is_near = cv2.distanceTransform(1 - blank, cv2.DIST_L2, 3)[y, x] < BLANK_REACH
    return np.asarray(is_near & (blank[face > 0].mean() > MIN_BLANK))

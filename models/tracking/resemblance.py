"""Whether two glimpses of a head in one clip show the same person. It compares colouring; it is no face recogniser."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array, Floats, Picture
from .networks import Square, face_box, view

SIDE = 64
HEAD_MARGIN = 1.5
RIM = 6  # pixels around the face that stand for hair, ears and neck
BLACK_LEVEL = 12  # keeps the noise of dark pixels out of the logarithm
FLOW_SIDE = 16
UNCHANGED_LEVEL = 0.03

# A logistic regression on the logarithms of the five differences in `strangeness`: frames up to 0.3 s apart in the
# same clip, against pairs of people in the same studio and pose. A change of shape excuses the rest: the head turned.
WEIGHTS = np.array([2.5, 2.8, 2.15, 1.65, -2.0])
BIAS = 25.15
MIN_DIFFERENCES = np.array([0.01, 0.003, 0.008, 0.004, 0.1])  # grey or frozen pictures must not seem certain


@dataclass(frozen=True, eq=False)
class Glimpse:
    """A small upright view of a head, in logarithms so that exposure is an offset, and the landmarks in that view."""

    square: Square
    levels: Floats
    landmarks: Floats


def glimpse(frame: Picture, landmarks: Floats) -> Glimpse:
    box = face_box(landmarks)
    square = Square(box.x, box.y, box.side * HEAD_MARGIN, box.angle)
    to_view = cv2.invertAffineTransform(square.to_picture(SIDE))
    return Glimpse(square, _levels(frame, square), (landmarks @ to_view[:, :2].T + to_view[:, 2]).astype(np.float32))


def strangeness(before: Glimpse, now: Glimpse) -> float:
    """The log odds that `now` is someone else: about -13 from one frame to the next and +8 across a cut."""
    face = _face_mask(before)
    rim = (cv2.dilate(face.astype(np.uint8), np.ones((2 * RIM + 1,) * 2, np.uint8)) > 0) & ~face
    moved = _posed_as(now, before.landmarks)
    change = cv2.GaussianBlur(before.levels - moved, (0, 0), 1)
    light = change.mean(axis=-1)
    colour = (change - light[..., None])[face]
    exposure = np.median(light[face])
    affine = np.column_stack([before.landmarks, np.ones(len(now.landmarks))])
    differences = (
        (light - exposure)[rim],
        np.sort(before.levels[rim], axis=0) - np.sort(moved[rim], axis=0) - exposure,
        colour,
        colour.mean(axis=0),
        now.landmarks - affine @ np.linalg.lstsq(affine, now.landmarks, rcond=None)[0],
    )
    sizes = np.maximum([np.abs(difference).mean() for difference in differences], MIN_DIFFERENCES)
    return float(BIAS + WEIGHTS @ np.log(sizes))


def unchanged_share(before: Glimpse, frame: Picture) -> float:
    """How much of the glimpsed face is in this frame just as it was, which is high when a hand covers only a part."""
    change = np.abs(_levels(frame, before.square) - before.levels).max(axis=-1)
    steady = cv2.dilate(change, np.ones((3, 3), np.uint8)) < UNCHANGED_LEVEL
    return float(steady[_face_mask(before)].mean())


def _levels(frame: Picture, square: Square) -> Floats:
    return np.log(view(frame, square, SIDE).astype(np.float32) + BLACK_LEVEL)


def _face_mask(seen: Glimpse) -> Array:
    outline = cv2.convexHull(seen.landmarks.astype(np.int32))
    return np.asarray(cv2.fillConvexPoly(np.zeros((SIDE, SIDE), np.uint8), outline, 1) > 0)


def _posed_as(seen: Glimpse, landmarks: Floats) -> Floats:
    """The view warped onto other landmarks, by inverse-distance weighting, which also carries the hair along."""
    step = SIDE / FLOW_SIDE
    knots = np.arange((step - 1) / 2, SIDE, step, dtype=np.float32)
    x, y = landmarks[::2].T
    nearness = 1 / ((knots[None, :, None] - x) ** 2 + (knots[:, None, None] - y) ** 2 + 4)
    weights = nearness * nearness * nearness
    flow = weights @ (seen.landmarks - landmarks)[::2] / weights.sum(axis=-1, keepdims=True)
    rows, columns = np.indices((SIDE, SIDE), np.float32)
    right, down = cv2.split(cv2.resize(flow, (SIDE, SIDE)))
    moved = cv2.remap(seen.levels, columns + right, rows + down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(moved, np.float32)

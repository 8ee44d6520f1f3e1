"""The parts of a portrait that are scored apart, and the picture that each region promises to deliver.

The encoder divides a picture in much the same way. It shares no figure with this file, so that tuning it cannot move
the yardstick.
"""

import cv2
import numpy as np

from ..models.arrays import Array, Floats, Picture
from ..models.tracking.segmenter import segment

HEAD_AXES, HEAD_RISE = (0.78, 0.86), 0.11  # in face heights: the ellipse that holds hair, ears and neck
EDGE_REACH = 0.045  # in face heights: an outline shows only if both its sides are right
PLAIN_GREY = 128


def face_mask(landmarks: Floats, shape: tuple[int, ...]) -> Array:
    """True inside the outline of the face."""
    outline = cv2.convexHull(np.round(landmarks * 16).astype(np.int32))
    return cv2.fillConvexPoly(np.zeros(shape[:2], np.uint8), outline, 1, shift=4) > 0


def head_mask(picture: Picture, face: Array) -> Array:
    """True on the hair, ears and neck around this face, and on both sides of their edge."""
    left, top, width, height = cv2.boundingRect(face.astype(np.uint8))
    size = max(width, height)
    centre = left + width / 2, top + height / 2 - HEAD_RISE * size
    ellipse = centre, (2 * HEAD_AXES[0] * size, 2 * HEAD_AXES[1] * size), 0
    within = cv2.ellipse(np.zeros(face.shape, np.uint8), ellipse, 1, cv2.FILLED) > 0
    background = segment(picture, face.astype(np.float32)) <= 0.5
    near = cv2.distanceTransform(background.astype(np.uint8), cv2.DIST_L2, 3) <= EDGE_REACH * size
    return np.asarray(within & near & ~face)


def on_plain_grey(picture: Picture, kept: Array) -> Picture:
    return np.where(kept[..., None], picture, np.uint8(PLAIN_GREY))

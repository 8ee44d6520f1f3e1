"""A face cut from the level of a photo's Gaussian pyramid that suits a reference shape."""

import cv2
import numpy as np

from ..appearance.shape import similarity
from ..arrays import Floats, Picture

MARGIN = 2  # pixels around the mean shape
SURROUNDINGS = 0.4  # of a face's size, kept around it when it is cut from a photo


def placed(shape: Floats, side: float) -> Floats:
    """A shape scaled so that its longer side has this many pixels, and moved into the frame's corner."""
    return np.asarray((shape - shape.min(axis=0)) * side / np.ptp(shape, axis=0).max() + MARGIN)


def halvings(landmarks: Floats, reference: Floats) -> int:
    """The level of a photo's Gaussian pyramid, from 0, on which its face is nearest in size to the reference."""
    return max(0, round(float(np.log2(np.abs(similarity(reference, landmarks)[0].item()) + 1e-9))))


def close_up(picture: Picture, landmarks: Floats, reference: Floats) -> tuple[Picture, Floats]:
    """The face and its surroundings on that level (thesis, 4.4.3), and the landmarks there."""
    reach = SURROUNDINGS * np.ptp(landmarks, axis=0).max()
    last = np.array(picture.shape[1::-1]) - 1
    left, top = np.clip(landmarks.min(axis=0) - reach, 0, last).astype(int)
    right, bottom = np.clip(landmarks.max(axis=0) + reach, 0, last).astype(int)
    count = halvings(landmarks, reference)
    return halved(picture[top : bottom + 1, left : right + 1], count), (landmarks - (left, top)) / 2**count


def halved(picture: Picture, count: int) -> Picture:
    for _ in range(count):
        picture = np.asarray(cv2.pyrDown(picture), np.uint8)
    return picture

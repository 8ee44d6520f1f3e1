"""Which pixels of a portrait show its subject, by MediaPipe's selfie segmentation."""

import cv2
import numpy as np

from ..arrays import Floats, Picture
from .networks import _run

SEGMENTER_SIDE = 256
SOFT_EDGE = 5  # pixels of doubt kept around the subject's sure part


def segment(picture: Picture, face: Floats) -> Floats:
    """Per pixel, from 0 to 1, how surely it shows the person whose face covers `face`, a map of the same kind."""
    side = (SEGMENTER_SIDE, SEGMENTER_SIDE)
    pixels = cv2.resize(picture, side, interpolation=cv2.INTER_LINEAR) / np.float32(255)
    people = _run("selfie_segmentation", pixels, ("activation_10",))[0].reshape(side)
    people = np.maximum(cv2.resize(people, picture.shape[1::-1], interpolation=cv2.INTER_AREA), face)
    _, parts = cv2.connectedComponents((people > 0.5).astype(np.uint8), connectivity=4)
    own = np.isin(parts, np.unique(parts[face > 0.5])).astype(np.uint8)
    return np.asarray(people * cv2.dilate(own, np.ones((SOFT_EDGE, SOFT_EDGE), np.uint8)), np.float32)

"""Which pixels of a portrait show its subject, by MediaPipe's selfie segmentation."""

import cv2
import numpy as np

from ..arrays import Array, Floats, Picture
from .networks import Square, _run, detect

SEGMENTER_SIDE = 256
HAIR_AXES = (1.05, 1.2)  # in face heights: the ellipse around the face that holds any hair or hat
SHOULDER_SPREAD = 2.0  # how fast a body may widen below the face's middle
SOFT_EDGE = 5  # pixels of doubt kept around the subject's sure part


def segment(picture: Picture, face: Array) -> Floats:
    """Per pixel, from 0 to 1, how surely it shows the person whose face is marked in `face`."""
    side = (SEGMENTER_SIDE, SEGMENTER_SIDE)
    pixels = cv2.resize(picture, side, interpolation=cv2.INTER_LINEAR) / np.float32(255)
    people = _run("selfie_segmentation", pixels, ("activation_10",))[0].reshape(side)
    people = np.maximum(cv2.resize(people, picture.shape[1::-1], interpolation=cv2.INTER_AREA), face)
    _, parts = cv2.connectedComponents((people > 0.5).astype(np.uint8), connectivity=4)
    own = np.isin(parts, np.unique(parts[face > 0.5])).astype(np.uint8)
    return np.asarray(people * cv2.dilate(own, np.ones((SOFT_EDGE, SOFT_EDGE), np.uint8)), np.float32)


def alone(picture: Picture, face: Array, person: Floats) -> Floats:
    """The person's map, less what lies beyond any head and shoulders or nearer to another face.

    The segmenter takes everyone who touches the subject for the subject.
    """
    left, top, width, height = cv2.boundingRect(face)
    size, centre = max(width, height, 1), complex(left + width / 2, top + height / 2)
    rows, columns = np.indices(face.shape)
    places = (columns + 1j * rows - centre) / size
    within = np.hypot(places.real / HAIR_AXES[0], places.imag / HAIR_AXES[1]) < 1
    within |= np.abs(places.real) < SHOULDER_SPREAD * places.imag
    view = Square(centre.real, centre.imag, 1.3 * max(face.shape))
    for other in detect(picture, view):
        if abs(place := (complex(other.x, other.y) - centre) / size) > 0.5:
            within &= np.abs(places) * other.side < np.abs(places - place) * size
    return np.asarray(np.maximum(person * cv2.blur(within.astype(np.float32), (3, 3)), face), np.float32)

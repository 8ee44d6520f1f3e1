"""The sample portrait, swaying before a patterned wall."""

from functools import cache

import cv2
import numpy as np

from facewire.models.finder import find_subject
from facewire.models.pictures import read_picture
from facewire.models.samples import sample_portrait
from facewire.models.tracking.segmenter import segment

SIDE = 192


@cache
def stage():
    """The sample portrait cut out, and a wall with a pattern of soft stripes."""
    picture = cv2.resize(read_picture(sample_portrait())[:512], (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    face = np.zeros((SIDE, SIDE), np.float32)
    cv2.fillConvexPoly(face, cv2.convexHull(find_subject(picture)[1].astype(np.int32)), 1)
    rows, columns = np.indices((SIDE, SIDE))
    wall = 150 + 50 * np.sin(columns / 2.2) * np.cos(rows / 9)
    return np.dstack([picture, segment(picture, face)]).astype(np.float32), wall[..., None] * (1, 0.95, 0.8)


def staged(number, wall=None, lean=0):
    """With a `lean`, hat and shoulders go so many pixels aside, and the face stays."""
    person, usual = stage()
    sway = np.array([[1, 0, 6 * np.sin(number / 4)], [0, 1, 2 * np.cos(number / 3)]])
    person = cv2.warpAffine(person, sway, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
    rows, columns = np.indices((SIDE, SIDE), np.float32)
    aside = lean * (np.clip((rows - 125) / 15, 0, 1) - np.clip((50 - rows) / 15, 0, 1))
    person = cv2.remap(person, columns - aside, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    opacity = person[..., 3:]
    return (person[..., :3] * opacity + (usual if wall is None else wall) * (1 - opacity)).astype(np.uint8)


def with_poster():
    wall = stage()[1].copy()
    wall[4:70, 2:36] = (20, 40, 160)
    return wall

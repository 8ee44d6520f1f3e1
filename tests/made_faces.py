"""Annotated photos made by bending and relighting one portrait, whose true landmarks are therefore known."""

import cv2
import numpy as np

from facewire.models.analysis.spline import pixels_of, spline_weights
from facewire.models.classical.annotations import pts_text
from facewire.models.classical.warps import sample
from facewire.models.finder import find_subject
from facewire.models.pictures import picture_bytes

SIDE = 150
LAYOUT = [234, 58, 150, 152, 379, 288, 454, 70, 107, 336, 300, 33, 133, 362, 263, 98, 4, 327, 61, 0, 291, 17]


def made_faces(portrait, count, seed=0):
    """Pairs of a picture and its landmarks, in a layout of 22 points."""
    small = cv2.resize(portrait, None, fx=0.4, fy=0.4, interpolation=cv2.INTER_AREA)
    points = find_subject(small)[1][LAYOUT].astype(float)
    random, centred = np.random.default_rng(seed), points - points.mean(axis=0)
    ramp = np.linspace(-1, 1, SIDE)
    for _ in range(count):
        landmarks = centred @ (np.eye(2) + random.normal(0, 0.04, (2, 2))) + SIDE / 2 + random.normal(0, 3, 2)
        landmarks += random.normal(0, 0.5, landmarks.shape)
        places = spline_weights(landmarks, pixels_of((SIDE, SIDE))) @ points
        light = random.uniform(0.7, 1) * (1 + random.normal(0, 0.2) * ramp + random.normal(0, 0.2) * ramp[:, None])
        picture = sample(small, places.reshape(SIDE, SIDE, 2)) * light[..., None]
        yield np.clip(picture, 0, 255).astype(np.uint8), landmarks


def write_faces(folder, faces):
    folder.mkdir(exist_ok=True)
    for number, (picture, landmarks) in enumerate(faces):
        (folder / f"{number:02}.png").write_bytes(picture_bytes(picture, ".png"))
        (folder / f"{number:02}.pts").write_text(pts_text(landmarks))
    return folder

"""MediaPipe's face detector and landmark network, run by OpenCV."""

import cmath
import math
import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from ..arrays import Array, Floats, Picture

WEIGHTS = Path(__file__).with_name("weights")
DETECTOR_SIDE = 128
LANDMARKER_SIDE = 192
CROP_MARGIN = 1.5  # the landmark network was trained on crops this much larger than the face
MIN_SCORE = 0.5
EYE_CORNERS = (33, 263)
ALIASING_SCALE = 1.3  # shrinking by more than this needs averaging, not just interpolation
BLUR = 0.4  # in output pixels
MAX_SAMPLES = 4  # per side of an output pixel: averaging every pixel of a 48-megapixel photo is slow and no better

_running = threading.Lock()  # an OpenCV network holds its input and outputs, so threads take turns


@dataclass(frozen=True)
class Square:
    """A square of the picture. `angle` is that of its x axis, in radians, clockwise on the screen."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    def to_picture(self, size: int) -> Floats:
        """The 2x3 matrix from the pixels of a `size`-pixel view of this square to the picture's."""
        turn = cmath.rect(self.side / size, self.angle)
        origin = complex(self.x, self.y) - turn * (1 + 1j) * (size - 1) / 2
        return np.array([[turn.real, -turn.imag, origin.real], [turn.imag, turn.real, origin.imag]])

    def to_view(self, points: Floats, size: int) -> Floats:
        """Where points of the picture lie in a `size`-pixel view of this square."""
        matrix = cv2.invertAffineTransform(self.to_picture(size))
        return np.asarray(points @ matrix[:, :2].T + matrix[:, 2], np.float32)

    def apart(self, other: "Square") -> float:
        """The distance between the centres, in sides of the larger square."""
        return float(np.hypot(self.x - other.x, self.y - other.y)) / max(self.side, other.side)


def view(
    picture: Picture, square: Square, size: int, border: int = cv2.BORDER_REPLICATE, kernel: int = cv2.INTER_LINEAR
) -> Picture:
    """The square, upright and antialiased, at `size` pixels."""
    matrix = square.to_picture(size)
    scale = square.side / size
    if scale > ALIASING_SCALE:
        reach = square.side / 2 * (abs(np.cos(square.angle)) + abs(np.sin(square.angle))) + 3 * scale
        centre, extent = np.array([square.x, square.y]), np.array(picture.shape[1::-1])
        left, top = np.clip(centre - reach, 0, np.maximum(extent - 2 * scale, 0)).astype(int)
        right, bottom = np.maximum(centre + reach, 2 * scale).astype(int)
        step = max(1, int(scale / MAX_SAMPLES))
        picture = picture[top:bottom:step, left:right:step]
        matrix[:, 2] += step / 2 - np.array([left, top])
        # Halving and a three-tap filter take a fifth of the time of averaging by a fraction.
        while scale >= 2 * step and min(picture.shape[:2]) >= 2:
            picture, step = np.asarray(cv2.resize(picture, None, fx=0.5, fy=0.5), np.uint8), 2 * step
        if scale > ALIASING_SCALE * step:
            picture = np.asarray(cv2.GaussianBlur(picture, (3, 3), BLUR * np.sqrt((scale / step) ** 2 - 1)), np.uint8)
        matrix /= step
        matrix[:, 2] -= 0.5
    seen = cv2.warpAffine(picture, matrix, (size, size), flags=kernel | cv2.WARP_INVERSE_MAP, borderMode=border)
    return np.asarray(seen, np.uint8)


def detect(picture: Picture, within: Square) -> list[Square]:
    """Rough boxes, surest first, of the faces that are about upright in a square and fill over a sixth of it."""
    pixels = view(picture, within, DETECTOR_SIDE, cv2.BORDER_CONSTANT) / np.float32(127.5) - 1
    offsets, logits = _run("face_detection_short_range", pixels, ("regressors", "classificators"))
    scores = _sigmoid(logits.ravel())
    likely = np.flatnonzero(scores >= MIN_SCORE)
    likely = likely[np.argsort(-scores[likely])]
    rows = offsets.reshape(-1, 8, 2)[likely, :4]  # centre, size, then the two eyes
    rows[:, (0, 2, 3)] += _anchors()[likely, None]
    scores, matrix = scores[likely], within.to_picture(DETECTOR_SIDE)
    found = []
    while len(rows):
        same = np.abs(rows[:, 0] - rows[0, 0]).max(axis=1) <= abs(rows[0, 1, 0]) / 2
        centre, size, left, right = np.average(rows[same], axis=0, weights=scores[same])
        x, y = matrix @ (*centre, 1)
        angle = within.angle + float(np.arctan2(*(right - left)[::-1]))
        found.append(Square(x, y, float(size.max()) * within.side / DETECTOR_SIDE, angle))
        rows, scores = rows[~same], scores[~same]
    return found


def face_box(landmarks: Floats) -> Square:
    """The square around the landmarks, turned to the line of the eyes."""
    across, down = (landmarks[EYE_CORNERS[1]] - landmarks[EYE_CORNERS[0]]).tolist()
    axes = np.ascontiguousarray(landmarks.T)  # NumPy reduces long rows ten times faster than long columns
    (left, top), (right, bottom) = axes.min(axis=1).tolist(), axes.max(axis=1).tolist()
    return Square((left + right) / 2, (top + bottom) / 2, max(right - left, bottom - top), math.atan2(down, across))


def locate(picture: Picture, near: Square | Floats) -> tuple[Floats, float]:
    """The 468 landmarks of the face in a rough box or near earlier landmarks, and the logit that one is there."""
    landmarks, presence = locate_in_depth(picture, near)
    return np.ascontiguousarray(landmarks[:, :2]), presence


def locate_in_depth(picture: Picture, near: Square | Floats) -> tuple[Floats, float]:
    """The same, with each landmark's depth in pixels as a third column."""
    box = near if isinstance(near, Square) else face_box(near)
    crop = Square(box.x, box.y, box.side * CROP_MARGIN, box.angle)
    pixels = view(picture, crop, LANDMARKER_SIDE) / np.float32(255)
    points, presence = _run("face_landmark", pixels, ("conv2d_21", "conv2d_31"))
    matrix, points = crop.to_picture(LANDMARKER_SIDE), points.reshape(-1, 3)
    flat = (points[:, :2] - 0.5) @ matrix[:, :2].T + matrix[:, 2]
    return np.column_stack([flat, points[:, 2] * crop.side / LANDMARKER_SIDE]).astype(np.float32), presence.item()


def _run(name: str, pixels: Array, outputs: tuple[str, ...]) -> list[Floats]:
    with _running:
        network = _network(name)
        network.setInput(np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32))
        return [np.array(output, np.float32) for output in network.forward(outputs)]


@cache
def _network(name: str) -> cv2.dnn.Net:
    return cv2.dnn.readNetFromTFLite(np.fromfile(WEIGHTS / f"{name}.tflite", np.uint8))


@cache
def _anchors() -> Floats:
    """The centre of each of the detector's 896 candidates: two per 8-pixel cell, then six per 16-pixel cell."""
    grids = []
    for stride, per_cell in ((8, 2), (16, 6)):
        centres = np.arange((stride - 1) / 2, DETECTOR_SIDE, stride)
        grids.append(np.repeat(np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2), per_cell, axis=0))
    return np.concatenate(grids).astype(np.float32)


def _sigmoid(logits: Floats) -> Floats:
    return np.asarray((1 + np.tanh(logits / 2)) / 2, np.float32)

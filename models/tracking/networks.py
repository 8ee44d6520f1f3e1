"""MediaPipe's face detector and landmark network, run by OpenCV."""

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
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        linear = np.array([[cos, -sin], [sin, cos]]) * self.side / size
        return np.column_stack([linear, (self.x, self.y) - linear @ np.full(2, (size - 1) / 2)])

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
        stride = max(1, int(scale / MAX_SAMPLES))
        part = picture[top:bottom:stride, left:right:stride]
        shrink = np.maximum(stride / scale, 1 / np.array(part.shape[1::-1]))
        picture = np.asarray(cv2.resize(part, None, fx=shrink[0], fy=shrink[1], interpolation=cv2.INTER_AREA), np.uint8)
        matrix[:, 2] += stride / 2 - np.array([left, top])
        matrix *= shrink[:, None] / stride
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
    left, right = landmarks[list(EYE_CORNERS)]
    angle = float(np.arctan2(*(right - left)[::-1]))
    low, high = landmarks.min(axis=0), landmarks.max(axis=0)
    x, y = (low + high) / 2
    return Square(float(x), float(y), float((high - low).max()), angle)


def locate(picture: Picture, near: Square | Floats) -> tuple[Floats, float]:
    """The 468 landmarks of the face in a rough box or near earlier landmarks, and the logit that one is there."""
    box = near if isinstance(near, Square) else face_box(near)
    crop = Square(box.x, box.y, box.side * CROP_MARGIN, box.angle)
    pixels = view(picture, crop, LANDMARKER_SIDE) / np.float32(255)
    points, presence = _run("face_landmark", pixels, ("conv2d_21", "conv2d_31"))
    matrix = crop.to_picture(LANDMARKER_SIDE)
    landmarks = (points.reshape(-1, 3)[:, :2] - 0.5) @ matrix[:, :2].T + matrix[:, 2]
    return landmarks.astype(np.float32), float(presence.item())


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

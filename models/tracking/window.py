"""The square head-and-shoulders window around a face, and a calm camera that moves it through a clip."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Floats, Picture
from .networks import Square, view

FACE_HEIGHT = 101 / 192  # of the window's side
FACE_BELOW_CENTRE = 6.3 / 192
REST_PLAY = 0.1  # of the side: the head may move this far, or grow this much, before the window stirs
MAX_PLAY = 0.2  # and never gets further than this from its place
SETTLED = 0.02
SETTLING_SECONDS = 0.5


@dataclass(frozen=True)
class Window:
    """An unturned square of a picture: its centre and side in pixels. It may reach past the picture's edges."""

    x: float
    y: float
    side: float

    def to_cut(self, points: Floats, size: int) -> Floats:
        """Where points of the picture lie in this window's `size`-pixel cut."""
        return np.asarray((points - np.array([self.x, self.y])) * size / self.side + (size - 1) / 2, np.float32)


def portrait_window(landmarks: Floats) -> Window:
    """The window for landmarks of any layout that reach from the forehead to the chin."""
    low, high = landmarks.min(axis=0), landmarks.max(axis=0)
    x, y = (low + high) / 2
    side = float((high - low).max()) / FACE_HEIGHT
    return Window(float(x), float(y) - FACE_BELOW_CENTRE * side, side)


def cut(picture: Picture, window: Window, size: int) -> Picture:
    """The window at `size` pixels, antialiased. Where the picture ends, its edge pixels repeat."""
    return view(picture, Square(window.x, window.y, window.side), size, kernel=cv2.INTER_CUBIC)


class WindowFollower:
    """Holds the window exactly still while the head stays near its place, since a moving background costs bits."""

    def __init__(self, fps: float) -> None:
        self._pull = 1 - float(np.exp(-1 / (fps * SETTLING_SECONDS)))
        self._window: Window | None = None
        self._speed = 0.0  # from 0 at rest to 1, so that a pan starts gently

    def follow(self, landmarks: Floats) -> Window:
        wanted = portrait_window(landmarks)
        now = self._window or wanted
        gap = np.array([wanted.x - now.x, wanted.y - now.y, wanted.side - now.side])
        distance = float(np.abs(gap).max()) / now.side
        if distance > (SETTLED if self._speed else REST_PLAY):
            self._speed += self._pull * (1 - self._speed)
            x, y, side = (gap * max(self._pull * self._speed, 1 - MAX_PLAY / distance)).tolist()
            now = Window(now.x + x, now.y + y, now.side + side)
        else:
            self._speed = 0.0
        self._window = now
        return now

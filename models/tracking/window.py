"""The square head-and-shoulders window around a face, and when to move it in a clip."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Floats, Picture
from .networks import Square, view

FACE_HEIGHT = 101 / 192  # of the window's side
FACE_BELOW_CENTRE = 6.3 / 192

# A clip's window, all in its sides. Margins are from the face to the window's left, top, right and bottom.
MIN_MARGINS = np.array([0.03, 0.06, 0.03, 0.0])  # with less, the head is about to leave
PLACED_MARGINS = np.array([0.1, 0.12, 0.1, 0.05])  # kept by a window that slides to stay within the picture
MAX_PLACED_FACE = 0.7  # a window shrinks to fit the picture until the face fills this much of it
MIN_FACE = 0.32  # a smaller face has all but left
LAG = 0.06  # a move stops this much short, since a head that leans usually comes back
SHRINKING_SECONDS = 1.0  # how long a face is small before the window closes in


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
    """Holds the window exactly still until the head is about to leave it, and then moves it in one step.

    A background that moves costs the receiver its reference picture, so one cut is far cheaper than a pan.
    """

    def __init__(self, fps: float) -> None:
        self._patience = SHRINKING_SECONDS * fps
        self._window: Window | None = None
        self._small_frames = 0

    def follow(self, landmarks: Floats, shape: tuple[int, ...] | None = None) -> Window:
        """The window for the next frame. Given the frame's `shape`, it keeps within the frame where it can."""
        now = self._window
        if now:
            face = float(np.ptp(landmarks, axis=0).max())
            self._small_frames = self._small_frames + 1 if face < MIN_FACE * now.side else 0
            if self._small_frames <= self._patience and not _is_leaving(now, landmarks, shape):
                return now
        self._window, self._small_frames = _placed(landmarks, shape, now), 0
        return self._window


def _is_leaving(window: Window, landmarks: Floats, shape: tuple[int, ...] | None) -> bool:
    """Whether the face is near an edge of the window beyond which there is more of the picture."""
    centre = np.array([window.x, window.y])
    low, high = centre - window.side / 2, centre + window.side / 2
    margins = np.r_[landmarks.min(axis=0) - low, high - landmarks.max(axis=0)] / window.side
    beyond = np.r_[low + 0.5, np.array(shape[1::-1]) - 0.5 - high] / window.side if shape else np.inf
    # Where the picture ends too, a move shows nothing new; but the mesh must stay near the window to be coded.
    return bool((margins < np.where(beyond > LAG / 2, MIN_MARGINS, -2 * LAG)).any())


def _placed(landmarks: Floats, shape: tuple[int, ...] | None, before: Window | None) -> Window:
    """The portrait window, shrunk and slid into the picture as far as leaves the face well inside it."""
    wanted = portrait_window(landmarks)
    side = min(wanted.side, max(min(shape[:2]), wanted.side * FACE_HEIGHT / MAX_PLACED_FACE)) if shape else wanted.side
    centre = np.array([wanted.x, wanted.y])
    if before:
        centre += np.clip((before.x, before.y) - centre, -LAG * side, LAG * side)
    if shape:
        middle, slack = (np.array(shape[1::-1]) - 1) / 2, np.abs(np.array(shape[1::-1]) - side) / 2
        centre = np.clip(centre, middle - slack, middle + slack)
    reach = side * (0.5 - PLACED_MARGINS)
    x, y = np.clip(centre, landmarks.max(axis=0) - reach[2:], landmarks.min(axis=0) + reach[:2]).tolist()
    return Window(x, y, side)

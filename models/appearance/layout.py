"""Which of the tracker's 468 landmarks become the mesh, and the outline of any layout."""

import cv2
import numpy as np

from ..arrays import Array, Floats, Integers
from .mesh import FARTHEST, SUBPIXEL_BITS
from .shape import to_complex, to_points

TRACKER_POINTS = 468

# fmt: off
OVAL = (10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377,
        152, 148, 176, 149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109)
EYES = (33, 161, 159, 157, 133, 154, 145, 163, 27, 230, 263, 388, 386, 384, 362, 381, 374, 390, 257, 450)
BROWS = (70, 105, 107, 46, 52, 55, 300, 334, 336, 276, 282, 285)
NOSE = (168, 197, 4, 2, 129, 358, 98, 327, 114, 343, 220, 440)
LIPS = (61, 40, 37, 0, 267, 270, 291, 321, 314, 84, 91, 78, 80, 13, 310, 308, 318, 14, 88)
SKIN = (50, 280, 207, 427, 211, 431, 151, 199)
# fmt: on
MESH = (*OVAL, *EYES, *BROWS, *NOSE, *LIPS, *SKIN)
INNER_LIPS = (MESH.index(13), MESH.index(14))


def hull(points: Floats) -> Integers:
    """The indices of the convex hull, in order around it."""
    return np.asarray(cv2.convexHull(np.asarray(points, np.float32), returnPoints=False), np.intp).ravel()


def outline_mask(points: Floats, shape: tuple[int, ...]) -> Array:
    """Per pixel of a picture with this height and width, 1 within the points' convex hull."""
    inside, corners = np.zeros(shape[:2], np.uint8), np.clip(points[hull(points)], -FARTHEST, FARTHEST)
    cv2.fillConvexPoly(inside, np.round(corners * 2**SUBPIXEL_BITS).astype(np.int32), 1, shift=SUBPIXEL_BITS)
    return inside


def mesh_points(landmarks: Floats) -> Floats:
    """The points that the shape model describes: all of a user's own layout, or a choice of the tracker's."""
    if len(landmarks) != TRACKER_POINTS:
        return np.asarray(landmarks, float)
    points = to_complex(np.asarray(landmarks, float))
    chosen = points[list(MESH)]
    # On a turned head the far side of the oval hides behind the cheek: move it out to the visible outline.
    starts = points[hull(landmarks)]
    edges = np.roll(starts, -1) - starts
    oval = chosen[: len(OVAL), None]
    nearest = starts + edges * np.clip(((oval - starts) * edges.conj()).real / (np.abs(edges) ** 2 + 1e-9), 0, 1)
    chosen[: len(OVAL)] = nearest[np.arange(len(OVAL)), np.abs(nearest - oval).argmin(axis=1)]
    return to_points(chosen)

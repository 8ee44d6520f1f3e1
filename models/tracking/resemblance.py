"""Whether glimpses of a head in one clip show the same person. It is no face recogniser: it relies on one camera."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..appearance.layout import MESH
from ..arrays import Floats, Picture
from .alignment import MeanFace
from .learnt import learnt
from .networks import Square, face_box, view
from .visibility import BLACK_LEVEL

VIEW_SIDE, VIEW_MARGIN = 96, 1.6  # in pixels, and in faces
TO_LEVELS = np.array([[0.3, 0.59, 0.11], [2 / 3, -1 / 3, -1 / 3], [-1 / 3, -1 / 3, 2 / 3]], np.float32)
CELLS, BANDS = 12, 3  # across the head and down it, for its colouring
FACE, MIDDLE = np.s_[2:11, 3:9], np.s_[4:9, 4:8]  # of those cells

ONE_HALF = 0.05  # what it costs to be recognised by half of the head alone
RIM_WEIGHTS, SKIN_WEIGHT = np.array([0.12, 0.8, 0.8], np.float32), 0.35  # of luma and the two tints; of each tint
LUMA_WEIGHT, TINT_WEIGHT = 5.0, 10.0  # of the bands
NO_TINT, GREY_WEIGHT = 0.002, 12.0  # where the tints tell nothing, luma counts for them too


@dataclass(frozen=True, eq=False)
class Glimpse:
    vectors: Floats  # see `Embedding`
    colouring: Floats  # weighted: the sorted levels around the face, which a turn only shuffles, and the skin's tints
    bands: Floats  # the sorted levels of the head's top, middle and bottom, with luma relative to the skin's
    facing: Floats  # see `MeanFace`


def glimpse(frame: Picture, landmarks: Floats) -> Glimpse:
    known = learnt()
    levels = head_levels(known.face, frame, landmarks)
    cells = np.asarray(cv2.resize(levels, (CELLS, CELLS), interpolation=cv2.INTER_AREA), np.float32)
    skin, is_rim = cells[MIDDLE].mean(axis=(0, 1)), np.ones((CELLS, CELLS), bool)
    is_rim[FACE] = False
    cells[..., 0] -= skin[0]
    rim, bands = np.sort(cells[is_rim], axis=0), np.sort(cells.reshape(BANDS, -1, 3), axis=1)
    colouring = np.append(rim * RIM_WEIGHTS / len(rim), skin[1:] * SKIN_WEIGHT)
    return Glimpse(known.embedding.of(levels[..., 0]), colouring, bands, known.face.facing(landmarks[list(MESH)]))


def head_levels(face: MeanFace, frame: Picture, landmarks: Floats) -> Floats:
    """The head on the mean face, as luma and two tints; in logarithms, so that exposure is an offset."""
    box = face_box(landmarks)
    square = Square(box.x, box.y, box.side * VIEW_MARGIN, box.angle)
    head = face.head(view(frame, square, VIEW_SIDE), square.to_view(landmarks[list(MESH)], VIEW_SIDE))
    return np.asarray(cv2.transform(np.log(head.astype(np.float32) + BLACK_LEVEL), TO_LEVELS), np.float32)


def differences(earlier: Glimpse, now: Glimpse, one_half: float = ONE_HALF) -> tuple[Floats, Floats]:
    """How unlike the heads are, about 1 for strangers, and how far the head has turned. `earlier` may be a stack."""
    colour = np.abs(earlier.colouring - now.colouring).sum(axis=-1)
    return features_apart(earlier, now, one_half) + colour, np.linalg.norm(earlier.facing - now.facing, axis=-1)


def features_apart(earlier: Glimpse, now: Glimpse, one_half: float = ONE_HALF) -> Floats:
    apart = 1 - (earlier.vectors * now.vectors).sum(axis=-1)
    return np.asarray(np.minimum(apart.mean(axis=-1), apart.min(axis=-1) + one_half))


def bands_apart(earlier: Glimpse, now: Glimpse) -> Floats:
    levels = np.abs(earlier.bands - now.bands).mean(axis=(-3, -2))
    luma, tint = levels[..., 0], levels[..., 1:].mean(axis=-1)
    return np.asarray(np.where(tint < NO_TINT, GREY_WEIGHT, LUMA_WEIGHT) * luma + TINT_WEIGHT * tint)


def foreignness(earlier: Glimpse, now: Glimpse) -> Floats:
    """Large only if the features and the bands both differ: a turn changes the first, and a lamp the second."""
    return np.asarray(features_apart(earlier, now) ** 2 * bands_apart(earlier, now))

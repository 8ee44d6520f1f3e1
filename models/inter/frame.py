"""What an inter frame and a part of the likeness say, in whole numbers."""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Integers
from .habit import Habit
from .layers import LayerUpdate, Plate

MAX_REFERENCES = 64  # textures that a frame can blend toward
FIXED_REFERENCES = 2  # the first of them: the likeness's own, and the latest one blurred
MIN_REFERENCE_VALUES = 3  # parameters that are not zero
BLEND_STRENGTHS = 4  # a blend goes 1 to 4 quarters of the way
MOTION_OFFSET = 4  # the qp of shape and pose, less that of the texture
CAMERA_STEP, WARP_STEP = 0.25, 0.5  # pixels; the second at qp 20


@dataclass(frozen=True)
class ReferenceBlend:
    """One region of the texture moves toward an earlier texture."""

    region: int = 0
    reference_index: int = 0
    quarters: int = 1


def nothing() -> Integers:
    return np.zeros(0, np.int64)


@dataclass(eq=False)
class InterFrame:
    qp: int = 0
    motion: Integers = field(default_factory=nothing)
    blends: list[ReferenceBlend] = field(default_factory=list)
    texture: Integers = field(default_factory=nothing)  # empty if it stays as it is
    warp: Integers = field(default_factory=nothing)  # the camera, then the head warp's modes; empty with no surround
    plate: Plate | None = None
    patches: list[LayerUpdate] = field(default_factory=list)
    texture_tables: Integers | None = field(default=None, repr=False)  # the encoder's, which spares finding them again

    @property
    def is_reference(self) -> bool:
        return int(np.count_nonzero(self.texture)) >= MIN_REFERENCE_VALUES


@dataclass(frozen=True, eq=False)
class FaceUpdate:
    """A change to the likeness's texture."""

    qp: int
    values: Integers
    filtered: bool = False  # by the post-filter, afterwards


@dataclass(frozen=True, eq=False)
class Outline:
    corners: Integers  # (corners, 2) of x and y in the person's layer


Part = Outline | FaceUpdate | LayerUpdate | Plate | Habit


def motion_qp(qp: int) -> int:
    return qp + MOTION_OFFSET


def warp_step(qp: int) -> float:
    """Of the head warp's modes, about in pixels."""
    return float(WARP_STEP * 2 ** ((qp - 20) / 6))

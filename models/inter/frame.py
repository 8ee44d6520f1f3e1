"""What an inter frame says, in whole numbers."""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Integers

MAX_REFERENCES = 64  # textures that a frame can blend toward
FIXED_REFERENCES = 2  # the first of them: the likeness's own, and the latest one blurred
MIN_REFERENCE_VALUES = 3  # parameters that are not zero
BLEND_STRENGTHS = 4  # a blend goes 1 to 4 quarters of the way
BACKDROP_CALM = 10  # a backdrop's change is modelled as a whole backdrop would be at a qp this much coarser
MOTION_OFFSET = 4  # the qp of shape and pose, less that of the texture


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
    backdrop_offset: int | None = None  # the backdrop's qp less `qp`; None if it stays as it is
    backdrop: Integers = field(default_factory=nothing)
    texture_tables: Integers | None = None  # the encoder's, so that writing need not work them out again

    @property
    def is_reference(self) -> bool:
        return int(np.count_nonzero(self.texture)) >= MIN_REFERENCE_VALUES


def motion_qp(qp: int) -> int:
    return qp + MOTION_OFFSET

"""What a model needs for video, and what one frame's change says."""

from dataclasses import dataclass, field

import numpy as np

from ..appearance.geometry import Geometry
from ..appearance.layer import Layer
from ..arrays import Array, Floats, Integers
from ..entropy.context_model import OCTAVE, STEP_RATIO, WEIGHT_ONE, Priors, logarithm, table_level

HISTORY_CLUES = 8  # what the change layer's judge is told of earlier frames
MEMORY = 64  # textures that a frame can borrow from
FIXED_SLOTS = 2  # the first of them: the likeness's own, and the latest one blurred
WORTH_REMEMBERING = 3  # parameters that are not zero
BLENDS = 4  # a borrowing goes 1 to 4 quarters of the way
BACKDROP_CALM = 10  # a backdrop's change is judged as a whole backdrop would be at a step this much coarser
MOTION_OFFSET = 4  # the step of shape and pose, less that of the texture


@dataclass(frozen=True, eq=False)
class Motion:
    geometry: Geometry  # its sizes are those of the change from one frame to the next
    momentum: Floats  # per parameter, the share of its last change that is expected again
    regions: Floats  # (regions, entries): soft masks, such as the mouth's
    modes: Integers  # with `units` and `parities`, as in a layer: they replace the face's modes that change most
    units: Floats
    parities: Integers
    order: Integers  # the change layer's modes, as indices into these followed by the face's
    priors: Priors

    def change_layer(self, face: Layer) -> Layer:
        pairs = (self.modes, face.modes), (self.units, face.units), (self.parities, face.parities)
        modes, units, parities = (_gathered(own, shared, self.order) for own, shared in pairs)
        return Layer(face.canvas, face.mean * 0, modes, units, parities, np.zeros((0, 0)), self.priors)


@dataclass(frozen=True)
class Borrowing:
    """One region of the texture moves toward an earlier texture."""

    region: int = 0
    slot: int = 0
    quarters: int = 1


def nothing() -> Integers:
    return np.zeros(0, np.int64)


@dataclass(eq=False)
class Change:
    step: int = 0
    motion: Integers = field(default_factory=nothing)
    borrowings: list[Borrowing] = field(default_factory=list)
    texture: Integers = field(default_factory=nothing)  # empty if it stays as it is
    backdrop_offset: int | None = None  # the backdrop's step less `step`; None if it stays as it is
    backdrop: Integers = field(default_factory=nothing)

    @property
    def is_remembered(self) -> bool:
        return int(np.count_nonzero(self.texture)) >= WORTH_REMEMBERING


def motion_step(step: int) -> int:
    return step + MOTION_OFFSET


class History:
    """All that parsing a change depends on: running averages of what came before, in 256ths, as whole numbers."""

    def __init__(self, motion: Motion, afresh: bool = False, k: int | None = None) -> None:
        """`afresh`: the first change is from the likeness to some later moment, and so is large."""
        self._motion, self._afresh, self._k = motion, afresh, k
        self.age = 0
        self.remembered = FIXED_SLOTS
        self.step = self._usual_step = 0
        self._recent, self._usual = np.zeros((2, len(motion.order)))
        self._moves = np.zeros(motion.geometry.count, np.int64)

    def audible(self, step: int) -> int:
        """How many of the change layer's modes are sent: more than of a still's, as errors add up over frames."""
        count = self._motion.priors.audible(step - 2)
        return count if self._k is None else min(count, self._k)

    def motion_levels(self, step: int) -> Integers:
        """Each parameter is expected to move as it lately has, and as the face as a whole lately has."""
        sizes = self._motion.geometry.sizes.astype(np.int64) - motion_step(step) * STEP_RATIO
        if self._afresh and self.age <= 1:
            return table_level(sizes + (3 * OCTAVE // 2 if self.age == 0 else 0))
        typical = (OCTAVE + sizes % OCTAVE << np.clip(sizes // OCTAVE + 10, 0, 30)) >> 8
        if self.age:
            typical = typical * (self._moves.sum() + 4 * WEIGHT_ONE) // (typical.sum() * 3 // 4 + 4 * WEIGHT_ONE)
            typical = (typical + self._moves * 4 // 3) // 2
        return table_level(logarithm(typical + 8) - 8 * OCTAVE)

    def clues(self, step: int, motion: Integers) -> Array:
        sent = slice(0, self.audible(step))
        clues = np.empty((sent.stop, HISTORY_CLUES))
        clues[:, 0], clues[:, 1] = logarithm(self._recent[sent] + 16), logarithm(self._usual[sent] + 4)
        clues[:, 2:5] = self._motion.priors.pooled(self._recent + self._usual, sent)
        clues[:, 5] = logarithm(np.abs(motion).sum() + 1)
        clues[:, 6] = (step * WEIGHT_ONE - self._usual_step) // 8 if self.age else 0
        clues[:, 7] = min(self.age, 4) * OCTAVE if self.age or not self._afresh else -4 * OCTAVE
        return clues

    def note(self, change: Change) -> None:
        magnitudes = np.zeros(len(self._recent))
        magnitudes[: len(change.texture)] = np.abs(change.texture) * WEIGHT_ONE
        span = min(self.age + 1, 16)
        self._recent = np.floor((self._recent + magnitudes) / 2)
        self._usual = np.floor((self._usual * (span - 1) + magnitudes) / span)
        self._usual_step = (self._usual_step * (span - 1) + change.step * WEIGHT_ONE) // span
        span = max(min(self.age + 1 - self._afresh, 6), 1)
        self._moves = (self._moves * (span - 1) + np.abs(change.motion) * WEIGHT_ONE) // span
        self.age, self.step = self.age + 1, change.step
        self.remembered = min(self.remembered + change.is_remembered, MEMORY)


def _gathered(first: Array, second: Array, indices: Integers) -> Array:
    """Rows of the two arrays laid end to end, without a copy of them both."""
    rows = second[np.maximum(indices - len(first), 0)]
    rows[indices < len(first)] = first[indices[indices < len(first)]]
    return rows

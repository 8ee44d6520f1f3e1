"""The entropy coder's context for an inter frame."""

from bisect import bisect_right
from dataclasses import dataclass
from math import log2

import numpy as np

from ..appearance.geometry import POSE
from ..arrays import Array, Integers
from ..entropy.context_model import OCTAVE, QP_RATIO, WEIGHT_ONE, logarithm
from .frame import FIXED_REFERENCES, MAX_REFERENCES, InterFrame, motion_qp
from .head_warp import CAMERA, HeadWarp
from .motion import Motion

INTER_FEATURES = 8  # what the inter layer's scale predictor is told of earlier frames
SHORT_COUNTS = (284, 1011)  # modes, after which a frame's texture may end: most have nothing finer


@dataclass(frozen=True)
class Bustle:
    """What a frame is likely to hold, in 64ths, given how many of its face's parameters move."""

    texture: int
    longer: tuple[int, int]  # that the texture goes on past each of its short counts
    warp: int
    blends: tuple[int, ...]  # for each count


BUSTLE_STARTS = (2, 4, 7, 12, 20)
BUSTLES = (
    Bustle(8, (2, 12), 3, (55, 4, 1, 1, 1, 1, 1)),
    Bustle(14, (3, 12), 4, (43, 14, 3, 1, 1, 1, 1)),
    Bustle(24, (6, 14), 11, (34, 19, 6, 2, 1, 1, 1)),
    Bustle(40, (18, 18), 30, (20, 18, 13, 7, 3, 2, 1)),
    Bustle(53, (38, 22), 50, (12, 10, 13, 12, 7, 4, 6)),
    Bustle(61, (55, 44), 60, (13, 12, 9, 8, 6, 6, 10)),
)


def bustle_of(motion: Integers) -> Bustle:
    return BUSTLES[bisect_right(BUSTLE_STARTS, int(np.count_nonzero(motion)))]


def flag_bits(sixty_fourths: int) -> float:
    """What a flag of this chance costs when it is set, beyond what it costs otherwise."""
    return log2((64 - sixty_fourths) / sixty_fourths)


class InterContext:
    """All that parsing a change depends on: running averages of what came before, in 256ths, as whole numbers."""

    def __init__(self, motion: Motion, afresh: bool = False, k: int | None = None) -> None:
        """`afresh`: the first change is from the likeness to some later moment, and so is large."""
        self._motion, self._afresh, self._k = motion, afresh, k
        self.age = 0
        count = motion.geometry.count
        self.motion_order = np.r_[count - 1 : count - 1 - POSE : -1, : count - POSE]  # the pose says most of the rest
        self.references = FIXED_REFERENCES
        self.qp = self._usual_qp = 0
        self._recent, self._usual = np.zeros((2, len(motion.order)))
        self._moves = np.zeros(motion.geometry.count, np.int64)

    def coded_count(self, qp: int) -> int:
        """How many of the inter layer's modes are sent: more than of a still's, as errors add up over frames."""
        count = self._motion.context_model.coded_count(qp - 2)
        return count if self._k is None else min(count, self._k)

    def frame_counts(self, qp: int) -> list[int]:
        """How many modes a frame may send, fewest first."""
        most = self.coded_count(qp)
        return [*(count for count in SHORT_COUNTS if count < most), most]

    def motion_sizes(self, qp: int) -> Integers:
        """Each parameter is expected to move as it lately has, and as the face as a whole lately has."""
        own = self._motion.geometry.sizes.astype(np.int64)
        sizes = own - motion_qp(qp) * QP_RATIO
        if self._afresh and self.age <= 1:
            # A head's turn and place wander much further from the likeness's than its expression does.
            wander = np.maximum(own - own.max() + 2 * OCTAVE, 0)
            recent = sizes + (5 * OCTAVE // 4 + wander if self.age == 0 else wander // 4)
        else:
            typical = _typical_moves(sizes)
            if self.age:
                typical = typical * (self._moves.sum() + 4 * WEIGHT_ONE) // (typical.sum() * 3 // 4 + 4 * WEIGHT_ONE)
                typical = (typical + self._moves * 4 // 3) // 2
            recent = logarithm(typical + 8) - 8 * OCTAVE
        return np.asarray((25 * recent + 7 * sizes - 6 * own) // 32 + 137)

    def features(self, qp: int, motion: Integers, count: int | None = None) -> Array:
        sent = slice(0, self.coded_count(qp) if count is None else count)
        features = np.empty((sent.stop, INTER_FEATURES))
        features[:, 0], features[:, 1] = logarithm(self._recent[sent] + 16), logarithm(self._usual[sent] + 4)
        features[:, 2:5] = self._motion.context_model.pooled(self._recent + self._usual, sent)
        features[:, 5] = logarithm(np.abs(motion).sum() + 1)
        features[:, 6] = (qp * WEIGHT_ONE - self._usual_qp) // 8 if self.age else 0
        features[:, 7] = min(self.age, 4) * OCTAVE if self.age or not self._afresh else -4 * OCTAVE
        return features

    def note(self, inter: InterFrame) -> None:
        self._moves = _averaged_moves(self._moves, inter.motion, self.age - self._afresh)
        self.references = min(self.references + inter.is_reference, MAX_REFERENCES)
        self.note_texture(inter.qp, inter.texture)

    def note_texture(self, qp: int, texture: Integers) -> None:
        magnitudes = np.zeros(len(self._recent))
        magnitudes[: len(texture)] = np.abs(texture) * WEIGHT_ONE
        span = min(self.age + 1, 16)
        self._recent = np.floor((self._recent + magnitudes) / 2)
        self._usual = np.floor((self._usual * (span - 1) + magnitudes) / span)
        self._usual_qp = (self._usual_qp * (span - 1) + qp * WEIGHT_ONE) // span
        self.age, self.qp = self.age + 1, qp


class WarpContext:
    """The same for the camera's and the head warp's parameters."""

    def __init__(self, head_warp: HeadWarp, afresh: bool) -> None:
        self._sizes, self._afresh, self._age = head_warp.sizes.astype(np.int64), afresh, 0
        self._moves = np.zeros(head_warp.count, np.int64)
        self.camera_moved, self.sizes = False, self._expected_sizes()

    def _expected_sizes(self) -> Integers:
        sizes = np.concatenate([np.full(CAMERA, OCTAVE), self._sizes * 3 // 2 + OCTAVE // 2])
        if self._age < 1 + self._afresh:
            recent = sizes + (3 * OCTAVE // 2 if self._afresh and not self._age else -OCTAVE)
        else:
            typical = _typical_moves(sizes)
            for group in (slice(CAMERA), slice(CAMERA, None)):
                moved = self._moves[group].sum() + 2 * WEIGHT_ONE
                typical[group] = typical[group] * moved // (typical[group].sum() * 3 // 4 + 2 * WEIGHT_ONE)
            recent = logarithm((typical + self._moves * 4 // 3) // 2 + 40) - 8 * OCTAVE
        recent[CAMERA:] = (7 * recent[CAMERA:] - 4 * self._sizes) // 8 + 8
        return np.asarray(recent)

    def note(self, warp: Integers) -> None:
        self._moves = _averaged_moves(self._moves, warp, self._age - self._afresh)
        self._age, self.camera_moved = self._age + 1, bool(warp[:CAMERA].any())
        self.sizes = self._expected_sizes()


def _typical_moves(sizes: Array) -> Array:
    """In 256ths of a step, from their logarithms."""
    return np.asarray((OCTAVE + sizes % OCTAVE << np.minimum(np.maximum(sizes // OCTAVE + 10, 0), 30)) >> 8)


def _averaged_moves(moves: Array, values: Integers, counted: int) -> Array:
    """The running mean of the magnitudes, with one more frame's after so many."""
    span = max(min(counted + 1, 6), 1)
    return np.asarray((moves * (span - 1) + np.abs(values) * WEIGHT_ONE) // span)

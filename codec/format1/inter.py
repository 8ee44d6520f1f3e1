"""An inter frame's syntax, and the context that it depends on."""

from dataclasses import dataclass, field

import numpy as np

from ...models.arrays import Array, Integers
from ...models.entropy.context_model import OCTAVE, QP_RATIO, WEIGHT_ONE, logarithm, table_index
from ...models.inter.motion import Motion
from ...models.model import Model
from ..bitstream.fields import code_choice, code_optional, sized
from ..bitstream.range_coder import RangeCoder, cdf_of
from ..bitstream.symbols import code_layer, code_plain
from ..errors import StreamError
from .intra import BACKDROP_OFFSETS, QPS, nothing

MAX_REFERENCES = 64  # textures that a frame can blend toward
FIXED_REFERENCES = 2  # the first of them: the likeness's own, and the latest one blurred
MIN_REFERENCE_VALUES = 3  # parameters that are not zero
BLEND_STRENGTHS = 4  # a blend goes 1 to 4 quarters of the way
BACKDROP_CALM = 10  # a backdrop's change is modelled as a whole backdrop would be at a qp this much coarser
MOTION_OFFSET = 4  # the qp of shape and pose, less that of the texture
INTER_FEATURES = 8
REFINEMENTS = range(8)
QP_MOVES = (0, -1, 1)  # any other qp is spelt out
QP_MOVE_CDF = cdf_of(28, 10, 10, 1)
BLEND_COUNT_CDF = cdf_of(12, 8, 6, 4, 2, 1, 1)


@dataclass(frozen=True)
class ReferenceBlend:
    """One region of the texture moves toward an earlier texture."""

    region: int = 0
    reference_index: int = 0
    quarters: int = 1


@dataclass(eq=False)
class InterFrame:
    qp: int = 0
    motion: Integers = field(default_factory=nothing)
    blends: list[ReferenceBlend] = field(default_factory=list)
    texture: Integers = field(default_factory=nothing)  # empty if it stays as it is
    backdrop_offset: int | None = None  # the backdrop's step less `qp`; None if it stays as it is
    backdrop: Integers = field(default_factory=nothing)

    @property
    def is_reference(self) -> bool:
        return int(np.count_nonzero(self.texture)) >= MIN_REFERENCE_VALUES


def motion_qp(qp: int) -> int:
    return qp + MOTION_OFFSET


class InterContext:
    """All that parsing a change depends on: running averages of what came before, in 256ths, as whole numbers."""

    def __init__(self, motion: Motion, afresh: bool = False, k: int | None = None) -> None:
        """`afresh`: the first change is from the likeness to some later moment, and so is large."""
        self._motion, self._afresh, self._k = motion, afresh, k
        self.age = 0
        self.references = FIXED_REFERENCES
        self.qp = self._usual_qp = 0
        self._recent, self._usual = np.zeros((2, len(motion.order)))
        self._moves = np.zeros(motion.geometry.count, np.int64)

    def coded_count(self, qp: int) -> int:
        """How many of the inter layer's modes are sent: more than of a still's, as errors add up over frames."""
        count = self._motion.context_model.coded_count(qp - 2)
        return count if self._k is None else min(count, self._k)

    def motion_table_indexes(self, qp: int) -> Integers:
        """Each parameter is expected to move as it lately has, and as the face as a whole lately has."""
        sizes = self._motion.geometry.sizes.astype(np.int64) - motion_qp(qp) * QP_RATIO
        if self._afresh and self.age <= 1:
            return table_index(sizes + (3 * OCTAVE // 2 if self.age == 0 else 0))
        typical = (OCTAVE + sizes % OCTAVE << np.clip(sizes // OCTAVE + 10, 0, 30)) >> 8
        if self.age:
            typical = typical * (self._moves.sum() + 4 * WEIGHT_ONE) // (typical.sum() * 3 // 4 + 4 * WEIGHT_ONE)
            typical = (typical + self._moves * 4 // 3) // 2
        return table_index(logarithm(typical + 8) - 8 * OCTAVE)

    def features(self, qp: int, motion: Integers) -> Array:
        sent = slice(0, self.coded_count(qp))
        features = np.empty((sent.stop, INTER_FEATURES))
        features[:, 0], features[:, 1] = logarithm(self._recent[sent] + 16), logarithm(self._usual[sent] + 4)
        features[:, 2:5] = self._motion.context_model.pooled(self._recent + self._usual, sent)
        features[:, 5] = logarithm(np.abs(motion).sum() + 1)
        features[:, 6] = (qp * WEIGHT_ONE - self._usual_qp) // 8 if self.age else 0
        features[:, 7] = min(self.age, 4) * OCTAVE if self.age or not self._afresh else -4 * OCTAVE
        return features

    def note(self, inter: InterFrame) -> None:
        magnitudes = np.zeros(len(self._recent))
        magnitudes[: len(inter.texture)] = np.abs(inter.texture) * WEIGHT_ONE
        span = min(self.age + 1, 16)
        self._recent = np.floor((self._recent + magnitudes) / 2)
        self._usual = np.floor((self._usual * (span - 1) + magnitudes) / span)
        self._usual_qp = (self._usual_qp * (span - 1) + inter.qp * WEIGHT_ONE) // span
        span = max(min(self.age + 1 - self._afresh, 6), 1)
        self._moves = (self._moves * (span - 1) + np.abs(inter.motion) * WEIGHT_ONE) // span
        self.age, self.qp = self.age + 1, inter.qp
        self.references = min(self.references + inter.is_reference, MAX_REFERENCES)


def motion_of(model: Model) -> Motion:
    if model.motion is None:
        raise StreamError("the model has no motion modes, so it cannot code video")
    return model.motion


def code_inter_frame(coder: RangeCoder, model: Model, context: InterContext, inter: InterFrame) -> None:
    motion = motion_of(model)
    move = inter.qp - context.qp
    kind = QP_MOVES.index(move) if move in QP_MOVES else len(QP_MOVES)
    kind = coder.symbol(QP_MOVE_CDF, kind) if context.age else len(QP_MOVES)
    if kind < len(QP_MOVES):
        inter.qp = min(max(context.qp + QP_MOVES[kind], QPS[0]), QPS[-1])
    else:
        inter.qp = code_choice(coder, QPS, inter.qp)

    table_indexes = context.motion_table_indexes(inter.qp)
    inter.motion = code_plain(coder, model.geometry_tables, table_indexes, sized(inter.motion, len(table_indexes)))
    count = coder.symbol(BLEND_COUNT_CDF, len(inter.blends))
    inter.blends = [
        ReferenceBlend(
            coder.number(len(motion.regions), given.region),
            coder.number(context.references, given.reference_index),
            coder.number(BLEND_STRENGTHS, given.quarters - 1) + 1,
        )
        for given in inter.blends or [ReferenceBlend()] * count
    ]
    _code_residuals(coder, model, context, inter)


def code_refinement(coder: RangeCoder, model: Model, k: int | None, number: int, inter: InterFrame) -> int:
    """A change to the likeness itself, with no motion. Returns its number."""
    number = code_choice(coder, REFINEMENTS, number)
    inter.qp = code_choice(coder, QPS, inter.qp)
    _code_residuals(coder, model, InterContext(motion_of(model), True, k), inter)
    return number


def _code_residuals(coder: RangeCoder, model: Model, context: InterContext, inter: InterFrame) -> None:
    if not coder.flag(8, not len(inter.texture)):
        values, features = sized(inter.texture, context.coded_count(inter.qp)), context.features(inter.qp, inter.motion)
        inter.texture = code_layer(coder, motion_of(model).context_model, inter.qp, values, features)
    if model.backdrop:
        inter.backdrop_offset = code_optional(coder, 16, BACKDROP_OFFSETS, inter.backdrop_offset)
        if inter.backdrop_offset is not None:
            context_model, context_qp = model.backdrop.context_model, inter.qp + inter.backdrop_offset + BACKDROP_CALM
            inter.backdrop = code_layer(
                coder, context_model, context_qp, sized(inter.backdrop, context_model.coded_count(context_qp))
            )

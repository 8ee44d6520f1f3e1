"""The syntax of an inter frame, and of a part of the likeness. Each function both writes and reads."""

from ...models.inter.context import InterContext
from ...models.inter.frame import BACKDROP_CALM, BLEND_STRENGTHS, InterFrame, ReferenceBlend
from ...models.inter.motion import Motion
from ...models.model import Model
from ..errors import StreamError
from .fields import code_choice, code_optional, sized
from .intra import BACKDROP_OFFSETS, QPS
from .range_coder import RangeCoder, cdf_of
from .symbols import code_layer, code_plain

QP_MOVES = (0, -1, 1)  # any other qp is spelt out
QP_MOVE_CDF = cdf_of(28, 10, 10, 1)
BLEND_COUNT_CDF = cdf_of(12, 8, 6, 4, 2, 1, 1)


class InterSyntax:
    """A run of inter frames: one packet's on a lossy link, else one likeness's.

    Parsing never depends on the likeness, which a receiver may lack.
    """

    def __init__(self, model: Model, k: int | None, lossy: bool) -> None:
        self._model, self.context = model, InterContext(motion_of(model), lossy, k)

    def code(self, coder: RangeCoder, inter: InterFrame | None = None) -> InterFrame:
        """Nothing is remembered until `note`, so an encoder may try several frames."""
        inter = inter or InterFrame()
        _code_inter_frame(coder, self._model, self.context, inter)
        return inter

    def note(self, inter: InterFrame) -> None:
        self.context.note(inter)


def motion_of(model: Model) -> Motion:
    if model.motion is None:
        raise StreamError("the model has no motion modes, so it cannot code video")
    return model.motion


def _code_inter_frame(coder: RangeCoder, model: Model, context: InterContext, inter: InterFrame) -> None:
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


def code_part(coder: RangeCoder, model: Model, k: int | None, inter: InterFrame) -> None:
    """A change to the likeness itself, with no motion."""
    inter.qp = code_choice(coder, QPS, inter.qp)
    _code_residuals(coder, model, InterContext(motion_of(model), True, k), inter)


def _code_residuals(coder: RangeCoder, model: Model, context: InterContext, inter: InterFrame) -> None:
    if not coder.flag(8, not len(inter.texture)):
        values, tables = sized(inter.texture, context.coded_count(inter.qp)), inter.texture_tables
        features = context.features(inter.qp, inter.motion) if tables is None else None
        inter.texture = code_layer(coder, motion_of(model).context_model, inter.qp, values, features, tables)
    if model.backdrop:
        inter.backdrop_offset = code_optional(coder, 16, BACKDROP_OFFSETS, inter.backdrop_offset)
        if inter.backdrop_offset is not None:
            context_model, context_qp = model.backdrop.context_model, inter.qp + inter.backdrop_offset + BACKDROP_CALM
            inter.backdrop = code_layer(
                coder, context_model, context_qp, sized(inter.backdrop, context_model.coded_count(context_qp))
            )

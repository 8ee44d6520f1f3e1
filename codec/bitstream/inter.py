"""The syntax of an inter frame. Each function both writes and reads."""

import numpy as np

from ...models.arrays import Integers
from ...models.inter.context import BUSTLES, InterContext, WarpContext, bustle_of
from ...models.inter.frame import BLEND_STRENGTHS, InterFrame, ReferenceBlend
from ...models.inter.head_warp import CAMERA
from ...models.inter.layers import LayerName
from ...models.inter.motion import Motion
from ...models.model import Model
from ..errors import StreamError
from .fields import code_choice, sized
from .intra import QPS
from .parts import code_layer_update, code_plate, has_plates, surround_tools
from .range_coder import RangeCoder, cdf_of
from .symbols import code_adaptive, code_layer

QP_MOVES = (0, -1, 1)  # any other qp is spelt out
QP_MOVE_CDF = cdf_of(40, 8, 8, 1)
BLEND_COUNT_CDFS = {bustle: cdf_of(*bustle.blends) for bustle in BUSTLES}
PATCH_ODDS = (4, 32)  # in a run's first frame, and later
CAMERA_ODDS = 24  # that a camera at rest moves


class InterSyntax:
    """A run of inter frames: one packet's on a lossy link, else one likeness's.

    Parsing never depends on the likeness, which a receiver may lack.
    """

    def __init__(self, model: Model, k: int | None, lossy: bool) -> None:
        self._model, self._lossy = model, lossy
        self.context = InterContext(motion_of(model), lossy, k)
        self.warp_context = WarpContext(surround_tools(model)[0], lossy)
        self._has_surround = False

    def code(self, coder: RangeCoder, inter: InterFrame | None = None) -> InterFrame:
        """Nothing is remembered until `note`, so an encoder may try several frames."""
        inter = inter or InterFrame()
        self._code_qp(coder, inter)
        self._code_face(coder, inter)
        if self._has_surround if self.context.age else not coder.flag(4, not len(inter.warp)):
            inter.warp = self._code_warp(coder, inter)
            given, odds = {patch.layer: patch for patch in inter.patches}, PATCH_ODDS[self.context.age > 0]
            if has_plates(self._model) and coder.flag(odds, bool(inter.plate)):
                inter.plate = code_plate(coder, self._model, inter.plate)
            inter.patches = [
                code_layer_update(coder, self._model, layer, given.get(layer))
                for layer in LayerName
                if coder.flag(odds, layer in given)
            ]
        return inter

    def note(self, inter: InterFrame) -> None:
        self.context.note(inter)
        self._has_surround = len(inter.warp) > 0
        if self._has_surround:
            self.warp_context.note(inter.warp)

    def _code_qp(self, coder: RangeCoder, inter: InterFrame) -> None:
        move = inter.qp - self.context.qp
        kind = QP_MOVES.index(move) if move in QP_MOVES else len(QP_MOVES)
        kind = coder.symbol(QP_MOVE_CDF, kind) if self.context.age else len(QP_MOVES)
        if kind < len(QP_MOVES):
            inter.qp = min(max(self.context.qp + QP_MOVES[kind], QPS[0]), QPS[-1])
        else:
            inter.qp = code_choice(coder, QPS, inter.qp)

    def _code_face(self, coder: RangeCoder, inter: InterFrame) -> None:
        motion, context = motion_of(self._model), self.context
        order, tables = context.motion_order, self._model.geometry_tables
        inter.motion = sized(inter.motion, len(order))
        inter.motion[order] = code_adaptive(coder, tables, context.motion_sizes(inter.qp)[order], inter.motion[order])
        bustle = bustle_of(inter.motion)
        count = coder.symbol(BLEND_COUNT_CDFS[bustle], len(inter.blends))
        inter.blends = [
            ReferenceBlend(
                coder.number(len(motion.regions), given.region),
                coder.number(context.references, given.reference_index),
                coder.number(BLEND_STRENGTHS, given.quarters - 1) + 1,
            )
            for given in inter.blends or [ReferenceBlend()] * count
        ]
        if coder.chance(bustle.texture, len(inter.texture) > 0):
            *short, most = context.frame_counts(inter.qp)
            chances = zip(short, bustle.longer, strict=False)
            ends = (count for count, chance in chances if not coder.chance(chance, len(inter.texture) > count))
            values, known = sized(inter.texture, count := next(ends, most)), inter.texture_tables
            features = context.features(inter.qp, inter.motion, count) if known is None else None
            inter.texture = code_layer(coder, motion.context_model, inter.qp, values, features, known)

    def _code_warp(self, coder: RangeCoder, inter: InterFrame) -> Integers:
        sizes, tables = self.warp_context.sizes, self._model.geometry_tables
        given, coded = sized(inter.warp, len(sizes)), np.zeros(len(sizes), np.int64)
        odds = 2 if self.warp_context.camera_moved or not self.context.age else CAMERA_ODDS
        if coder.flag(odds, bool(given[:CAMERA].any())):
            coded[:CAMERA] = code_adaptive(coder, tables, sizes[:CAMERA], given[:CAMERA])
        if coder.chance(bustle_of(inter.motion).warp, bool(given[CAMERA:].any())):
            coded[CAMERA:] = code_adaptive(coder, tables, sizes[CAMERA:], given[CAMERA:])
        return coded


def motion_of(model: Model) -> Motion:
    if model.motion is None:
        raise StreamError("the model has no motion modes, so it cannot code video")
    return model.motion

"""The syntax of the parts by which a likeness grows. Each function both writes and reads."""

from dataclasses import replace

import numpy as np

from ...models.appearance.wavelet import coefficient_count
from ...models.arrays import Array, Integers
from ...models.entropy.context_model import UNIT_TABLE, ScalePredictor
from ...models.inter.context import InterContext
from ...models.inter.frame import FaceUpdate, Outline, Part, nothing
from ...models.inter.habit import HABIT_QPS, Habit, habit_table_indexes
from ...models.inter.head_warp import LAYER_SHAPE, LAYER_SIDE, HeadWarp
from ...models.inter.layers import CELLS, LayerName, LayerUpdate, Plate
from ...models.model import Model, shipped_model
from .detail import code_detail
from .fields import code_choice, sized
from .intra import QPS
from .range_coder import RangeCoder, cdf_of
from .symbols import code_layer, code_plain

PART_KINDS = (*LayerName, FaceUpdate, Outline, Habit, Plate)
CORNERS = range(3, 131)
EDGE_TABLE = UNIT_TABLE + 32  # for the steps between an outline's corners
SOFTENED_CDFS = (cdf_of(60, 1), cdf_of(3, 2), cdf_of(1, 3))  # by how many of the cells above and to the left are
TOOLS_MODEL = 2


def surround_tools(model: Model) -> tuple[HeadWarp, ScalePredictor]:
    """They are not about faces, so a model that lacks them borrows those of the second shipped one."""
    holder = model if model.head_warp and model.detail else shipped_model(TOOLS_MODEL)
    assert holder.head_warp and holder.detail
    return holder.head_warp, holder.detail


def has_plates(model: Model) -> bool:
    return bool(model.backdrop and model.head_filter)


class PartSyntax:
    """One likeness's parts, in order."""

    def __init__(self, model: Model, k: int | None) -> None:
        assert model.motion
        self._model, self._context_model = model, model.motion.context_model
        self.face_context = InterContext(model.motion, True, k)
        self.earlier = np.zeros((len(LayerName), coefficient_count(LAYER_SHAPE)), np.int32)

    def code(self, coder: RangeCoder, part: Part | None = None) -> Part:
        given = part.layer if isinstance(part, LayerUpdate) else type(part) if part else Outline
        kind = PART_KINDS[coder.number(len(PART_KINDS) - (not has_plates(self._model)), PART_KINDS.index(given))]
        if kind is Plate:
            return code_plate(coder, self._model, part if isinstance(part, Plate) else None)
        if kind is Habit:
            return self._code_habit(coder, part if isinstance(part, Habit) else None)
        if kind is Outline:
            return self._code_outline(coder, part.corners if isinstance(part, Outline) else nothing())
        filtered = coder.flag(2, isinstance(part, LayerUpdate | FaceUpdate) and part.filtered)
        if isinstance(kind, LayerName):
            update = part if isinstance(part, LayerUpdate) else None
            return replace(code_layer_update(coder, self._model, kind, update, self.earlier[kind]), filtered=filtered)
        face = part if isinstance(part, FaceUpdate) else FaceUpdate(0, nothing())
        qp = code_choice(coder, QPS, face.qp)
        values, features = sized(face.values, self.face_context.coded_count(qp)), self.face_features(qp)
        return FaceUpdate(qp, code_layer(coder, self._context_model, qp, values, features), filtered)

    def face_features(self, qp: int) -> Array:
        return self.face_context.features(qp, nothing())

    def note(self, part: Part) -> None:
        if isinstance(part, LayerUpdate):
            self.earlier[part.layer] += np.abs(part.values).astype(np.int32)
        elif isinstance(part, FaceUpdate):
            self.face_context.note_texture(part.qp, part.values)

    def _code_habit(self, coder: RangeCoder, given: Habit | None) -> Habit:
        head_warp = surround_tools(self._model)[0]
        habit = Habit(np.zeros(head_warp.habit_shape[0], np.int64), np.zeros(head_warp.habit_shape, np.int64))
        given, tables = given or habit, (self._model.geometry_tables, habit_table_indexes(head_warp))
        for row, values in enumerate(given.values):
            if coder.flag(2, bool(values.any())):
                habit.qps[row] = code_choice(coder, HABIT_QPS, int(given.qps[row]))
                habit.values[row] = code_plain(coder, *tables, values)
        return habit

    def _code_outline(self, coder: RangeCoder, corners: Integers) -> Outline:
        count = code_choice(coder, CORNERS, len(corners) or None)
        steps = sized(np.diff(corners.reshape(-1, 2), axis=0, prepend=LAYER_SIDE // 2).ravel(), 2 * count)
        steps = code_plain(coder, self._model.geometry_tables, np.full(2 * count, EDGE_TABLE), steps)
        return Outline(np.clip(np.cumsum(steps.reshape(-1, 2), axis=0) + LAYER_SIDE // 2, 0, LAYER_SIDE))


def code_plate(coder: RangeCoder, model: Model, plate: Plate | None) -> Plate:
    assert model.backdrop
    context_model, plate = model.backdrop.context_model, plate or Plate(0, nothing())
    qp, keeps_background = code_choice(coder, QPS, plate.qp), coder.flag(2, plate.keeps_background)
    values = code_layer(coder, context_model, qp, sized(plate.values, context_model.coded_count(qp)))
    return Plate(qp, values, keeps_background)


def code_layer_update(
    coder: RangeCoder, model: Model, layer: LayerName, update: LayerUpdate | None, earlier: Integers | None = None
) -> LayerUpdate:
    qp = code_choice(coder, QPS, update.qp if update else None)
    softened = np.zeros((CELLS + 1, CELLS + 1), int)
    if coder.flag(4, bool(update and update.softened.any())):
        for row, column in np.ndindex(CELLS, CELLS):
            cdf = SOFTENED_CDFS[softened[row, column + 1] + softened[row + 1, column]]
            softened[row + 1, column + 1] = coder.symbol(cdf, int(update.softened[row, column]) if update else 0)
    values = code_detail(coder, surround_tools(model)[1], LAYER_SHAPE, qp, update.values if update else None, earlier)
    return LayerUpdate(layer, qp, softened[1:, 1:] > 0, values)

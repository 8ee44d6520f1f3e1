"""What a still says, in whole numbers, and its syntax."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ...models.appearance.geometry import POSE, shape_qp
from ...models.appearance.layer import LIGHTING
from ...models.appearance.working import DETAIL_OFFSETS, MAX_DETAILED_QP, working_shape
from ...models.arrays import Integers
from ...models.inter.frame import nothing
from ...models.model import Model
from .aspect import ASPECT_ONE, picture_shape
from .detail import code_detail
from .fields import code_aspect, code_choice, code_k, code_optional, sized
from .range_coder import RangeCoder, RangeEncoder
from .symbols import code_layer, code_plain

Region = Literal["portrait", "head", "face"]

QPS = range(-4, 44)
BACKDROP_OFFSETS = range(-2, 14)  # the backdrop's qp, less the face's


@dataclass(eq=False)
class IntraFrame:
    aspect: int = 0
    grey: bool = False
    qp: int = 0
    k: int | None = None
    person: int | None = None  # of the model's roster
    backdrop_offset: int | None = None  # None if there is no backdrop
    plain: bool = False  # whether the head was cut out and put on a plain backdrop
    filtered: bool = True  # whether the model's head filter is used
    detail_offset: int | None = None  # None if there is no detail layer
    placement: Integers = field(default_factory=nothing)  # shape, then pose
    face: Integers = field(default_factory=nothing)  # lighting, then texture
    backdrop: Integers = field(default_factory=nothing)
    detail: Integers = field(default_factory=nothing)

    @property
    def region(self) -> Region:
        return "face" if self.backdrop_offset is None else "head" if self.plain else "portrait"

    @property
    def backdrop_qp(self) -> int:
        return self.qp + (self.backdrop_offset or 0)

    @property
    def detail_qp(self) -> int:
        return self.backdrop_qp + (self.detail_offset or 0)

    @property
    def proportions(self) -> tuple[int, int]:
        return picture_shape(self.aspect, ASPECT_ONE)


def parameter_counts(model: Model, qp: int, k: int | None) -> tuple[int, int]:
    """How many shape and face modes are sent. The first k of both, by size, are the appearance parameters."""
    shape, face = len(model.geometry.modes), max(model.face.context_model.coded_count(qp), LIGHTING)
    if k is None:
        return shape, face
    sizes = np.concatenate([model.geometry.sizes[:-POSE], model.face.context_model.sizes[LIGHTING:]]).astype(int)
    shape = int(np.count_nonzero(np.argsort(-sizes, kind="stable")[:k] < shape))
    return shape, min(face, LIGHTING + k - shape)


def may_have_detail(model: Model, intra: IntraFrame) -> bool:
    return bool(model.detail and model.head_filter) and intra.backdrop_qp < MAX_DETAILED_QP


def code_intra_header(coder: RangeCoder, model: Model, intra: IntraFrame) -> None:
    intra.aspect = code_aspect(coder, intra.aspect)
    intra.grey = model.grey or coder.flag(32, intra.grey)
    intra.qp = code_choice(coder, QPS, intra.qp)
    intra.k = code_k(coder, intra.k)
    if model.roster:
        intra.person = code_optional(coder, 2, range(len(model.roster.coefficients)), intra.person)
    if model.backdrop:
        intra.backdrop_offset = code_optional(coder, 2, BACKDROP_OFFSETS, intra.backdrop_offset)
    if intra.backdrop_offset is not None:
        intra.plain = coder.flag(8, intra.plain)
        if model.head_filter:
            intra.filtered = not coder.flag(64, not intra.filtered)
        if may_have_detail(model, intra):
            intra.detail_offset = code_optional(coder, 2, DETAIL_OFFSETS, intra.detail_offset)


def header_bits(model: Model, intra: IntraFrame) -> float:
    code_intra_header(header := RangeEncoder(), model, intra)
    return header.bits


def code_intra_frame(
    coder: RangeCoder, model: Model, intra: IntraFrame, done: Callable[[str], None] = lambda _: None
) -> None:
    """Write the intra frame, or read into an empty one. `done` is told the name of each part as it ends."""
    code_intra_header(coder, model, intra)
    done("settings")
    shape_count, face_count = parameter_counts(model, intra.qp, intra.k)
    sent, table_indexes = model.geometry.sent(shape_count), model.geometry.table_indexes(shape_qp(intra.qp))
    intra.placement = sized(intra.placement, model.geometry.count)
    for name, part in (("shape", sent[:-POSE]), ("pose", sent[-POSE:])):
        intra.placement[part] = code_plain(coder, model.geometry_tables, table_indexes[part], intra.placement[part])
        done(name)
    intra.face = code_layer(coder, model.face.context_model, intra.qp, sized(intra.face, face_count))
    done("lighting and texture")
    if model.backdrop and intra.backdrop_offset is not None:
        context_model, qp = model.backdrop.context_model, intra.backdrop_qp
        intra.backdrop = code_layer(coder, context_model, qp, sized(intra.backdrop, context_model.coded_count(qp)))
        done("backdrop")
    if model.detail and intra.detail_offset is not None:
        intra.detail = code_detail(coder, model.detail, working_shape(intra.proportions), intra.detail_qp, intra.detail)
        done("detail")

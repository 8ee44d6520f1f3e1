"""What a video packet's payload says. Each function both writes and reads."""

from dataclasses import dataclass
from enum import IntEnum

from ...models.inter.context import InterContext
from ...models.inter.frame import BACKDROP_CALM, BLEND_STRENGTHS, InterFrame, ReferenceBlend
from ...models.inter.motion import Motion
from ...models.model import Model
from ..errors import StreamError
from .intra import (
    BACKDROP_OFFSETS,
    QPS,
    IntraFrame,
    code_aspect,
    code_choice,
    code_intra_frame,
    code_k,
    code_optional,
    sized,
)
from .range_coder import RangeCoder, cdf_of
from .symbols import code_layer, code_plain

FRAME_RATES = range(1, 31)
MAX_FRAMES = 32  # in a packet
REFINEMENTS = range(8)
QP_MOVES = (0, -1, 1)  # any other qp is spelt out
QP_MOVE_CDF = cdf_of(28, 10, 10, 1)
BLEND_COUNT_CDF = cdf_of(12, 8, 6, 4, 2, 1, 1)


class FrameType(IntEnum):
    """What the next frame is."""

    INTER = 0
    HOLD = 1  # the last one again
    ABSENT = 2  # no face is in view
    WAITING = 3  # a face is, and its likeness cannot be afforded yet
    INTRA = 4
    END = 5  # of the packet
    FINISH = 6  # of the packet and the stream


class PayloadType(IntEnum):
    """What a packet for a lossy link carries."""

    FRAMES = 0
    LIKENESS = 1
    REFINEMENT = 2


# By the frame's type before: whatever is going on is likely to go on.
FRAME_TYPE_CDFS = [
    cdf_of(220, 2, 1, 1, 1, 30, 1),
    cdf_of(30, 200, 6, 1, 1, 17, 1),
    cdf_of(2, 1, 230, 2, 2, 18, 1),
    cdf_of(1, 1, 2, 220, 13, 18, 1),
    cdf_of(150, 10, 2, 2, 2, 89, 1),
]


@dataclass(frozen=True)
class SequenceHeader:
    fps: int = 1
    aspect: int = 0
    k: int | None = None


@dataclass(frozen=True, eq=False)
class CodedFrame:
    """One frame."""

    frame_type: FrameType
    intra: IntraFrame | None = None
    inter: InterFrame | None = None


def motion_of(model: Model) -> Motion:
    if model.motion is None:
        raise StreamError("the model has no motion modes, so it cannot code video")
    return model.motion


def code_sequence_header(coder: RangeCoder, sequence: SequenceHeader) -> SequenceHeader:
    return SequenceHeader(
        code_choice(coder, FRAME_RATES, sequence.fps), code_aspect(coder, sequence.aspect), code_k(coder, sequence.k)
    )


class FrameSyntax:
    """The frames of a stream in order, and the history that their parsing depends on."""

    def __init__(self, model: Model, k: int | None, lossy: bool) -> None:
        self._model, self._k, self._lossy = model, k, lossy
        self._last = FrameType.INTER
        self.context = InterContext(motion_of(model), True, k) if lossy else None

    def code(self, coder: RangeCoder, coded: CodedFrame) -> CodedFrame:
        """Nothing is remembered until `note`, so a writer may try several entries."""
        frame_type = FrameType(coder.symbol(FRAME_TYPE_CDFS[self._last], coded.frame_type))
        if frame_type == FrameType.INTRA and not self._lossy:
            intra = coded.intra or IntraFrame()
            code_intra_frame(coder, self._model, intra)
            return CodedFrame(frame_type, intra)
        if frame_type == FrameType.INTER and self.context:
            inter = coded.inter or InterFrame()
            code_inter_frame(coder, self._model, self.context, inter)
            return CodedFrame(frame_type, inter=inter)
        if frame_type in (FrameType.INTRA, FrameType.INTER):
            raise StreamError("the stream is not sound: a frame is out of place")
        return CodedFrame(frame_type)

    def note(self, coded: CodedFrame) -> None:
        self._last = coded.frame_type
        if coded.intra:
            self.context = InterContext(motion_of(self._model), False, self._k)
        elif coded.frame_type == FrameType.WAITING and not self._lossy:
            self.context = None
        elif coded.inter and self.context:
            self.context.note(coded.inter)

    def read_packet(self, coder: RangeCoder) -> tuple[list[CodedFrame], bool]:
        """A packet's frames, and whether it finishes the stream."""
        frames: list[CodedFrame] = []
        while (coded := self.code(coder, CodedFrame(FrameType.END))).frame_type < FrameType.END:
            if len(frames) == MAX_FRAMES:
                raise StreamError(f"the stream is not sound: a packet has more than {MAX_FRAMES} frames")
            self.note(coded)
            frames.append(coded)
        return frames, coded.frame_type == FrameType.FINISH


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

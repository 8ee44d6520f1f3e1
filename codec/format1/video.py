"""What a video packet's payload says."""

from dataclasses import dataclass
from enum import IntEnum

from ...models.model import Model
from ..bitstream.fields import code_aspect, code_choice, code_k
from ..bitstream.range_coder import RangeCoder, cdf_of
from ..errors import StreamError
from .inter import InterContext, InterFrame, code_inter_frame, motion_of
from .intra import IntraFrame, code_intra_frame

FRAME_RATES = range(1, 31)
MAX_FRAMES = 32  # in a packet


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

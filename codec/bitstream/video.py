"""What a video packet's payload says. Each function both writes and reads; docs/format.md draws them."""

from dataclasses import dataclass
from enum import IntEnum

from ...models.inter.frame import InterFrame
from ...models.model import Model
from ..errors import StreamError
from .fields import code_aspect, code_k
from .inter import InterSyntax
from .intra import IntraFrame, code_intra_frame
from .range_coder import RangeCoder, cdf_of

FRAME_RATES = range(1, 31)
FRAME_RATE_CDF = cdf_of(*({5: 16, 10: 64, 15: 16}.get(fps, 1) for fps in FRAME_RATES))
MAX_FRAMES = 32  # in a packet
WRAP_SECONDS = 256  # frame numbers wrap after whole seconds, so that speech keeps its place among the frames
PERSONS, GENERATIONS = 2047, 8


class FrameType(IntEnum):
    INTER = 0
    HOLD = 1  # the last one again
    ABSENT = 2  # no face is in view
    WAITING = 3  # a face is, and its likeness has not been sent yet
    INTRA = 4  # the likeness itself
    COVERED = 5  # a face is in view, and cannot be shown truly
    END = 6  # of the packet
    FINISH = 7  # of the packet and the stream


# By the frame's type before: whatever is going on is likely to go on.
FRAME_TYPE_CDFS = [
    cdf_of(218, 2, 1, 1, 1, 1, 31, 1),
    cdf_of(30, 190, 6, 1, 1, 1, 26, 1),
    cdf_of(2, 1, 220, 2, 2, 1, 27, 1),
    cdf_of(6, 1, 2, 200, 13, 1, 32, 1),
    cdf_of(30, 4, 2, 2, 2, 1, 214, 1),
    cdf_of(8, 1, 2, 2, 1, 214, 27, 1),
]


@dataclass(frozen=True)
class SequenceHeader:
    fps: int = 1
    aspect: int = 0
    k: int | None = None
    voice: bool = False


@dataclass(frozen=True)
class LikenessName:
    person: int = 0  # from 1; 0 if nobody is known
    generation: int = 0  # counts the renewals of one person's likeness


@dataclass(frozen=True)
class Label:
    """What lets a packet for a lossy link stand alone."""

    sequence: SequenceHeader = SequenceHeader()
    name: LikenessName = LikenessName()
    number: int = 0  # of its first frame
    promises_finish: bool = False  # said only at frame 0


@dataclass(frozen=True, eq=False)
class CodedFrame:
    frame_type: FrameType
    intra: IntraFrame | None = None  # only in a plain stream
    inter: InterFrame | None = None


def code_sequence_header(coder: RangeCoder, sequence: SequenceHeader) -> SequenceHeader:
    fps = FRAME_RATES[coder.symbol(FRAME_RATE_CDF, FRAME_RATES.index(sequence.fps))]
    aspect, k = code_aspect(coder, sequence.aspect), code_k(coder, sequence.k)
    return SequenceHeader(fps, aspect, k, coder.flag(2, sequence.voice))


def code_label(coder: RangeCoder, label: Label) -> Label:
    sequence = code_sequence_header(coder, label.sequence)
    name = LikenessName(coder.number(PERSONS + 1, label.name.person), coder.number(GENERATIONS, label.name.generation))
    numbers = WRAP_SECONDS * sequence.fps
    number = coder.number(numbers, label.number % numbers)
    return Label(sequence, name, number, not number and coder.flag(2, label.promises_finish))


class FrameSyntax:
    """A plain stream's frames in order, or those of one packet for a lossy link."""

    def __init__(self, model: Model, k: int | None, lossy: bool) -> None:
        self._model, self._k, self._lossy = model, k, lossy
        self._last = FrameType.INTER
        self._inter = InterSyntax(model, k, lossy) if lossy else None

    def write(self, coder: RangeCoder, coded: CodedFrame, syntax: InterSyntax | None = None) -> None:
        """An inter frame goes through its encoder's `syntax`, which that encoder keeps up to date."""
        self._code_type(coder, coded.frame_type)
        if coded.intra:
            code_intra_frame(coder, self._model, coded.intra)
        elif coded.inter and syntax:
            syntax.code(coder, coded.inter)

    def read_packet(self, coder: RangeCoder) -> tuple[list[CodedFrame], bool]:
        """A packet's frames, and whether it finishes the stream."""
        frames: list[CodedFrame] = []
        while (frame_type := self._code_type(coder, FrameType.END)) < FrameType.END:
            if len(frames) == MAX_FRAMES:
                raise StreamError(f"the stream is not sound: a packet has more than {MAX_FRAMES} frames")
            frames.append(self._read(coder, frame_type))
        return frames, frame_type == FrameType.FINISH

    def _code_type(self, coder: RangeCoder, frame_type: FrameType) -> FrameType:
        frame_type = FrameType(coder.symbol(FRAME_TYPE_CDFS[self._last], frame_type))
        if frame_type < FrameType.END:
            self._last = frame_type
        elif self._last == FrameType.INTRA:  # which closes its packet, so that it is shown at once
            self._last = FrameType.INTER
        return frame_type

    def _read(self, coder: RangeCoder, frame_type: FrameType) -> CodedFrame:
        if frame_type == FrameType.INTER:
            if not self._inter:
                raise StreamError("the stream is not sound: a frame is out of place")
            self._inter.note(inter := self._inter.code(coder))
            return CodedFrame(frame_type, inter=inter)
        if frame_type == FrameType.INTRA and not self._lossy:
            code_intra_frame(coder, self._model, intra := IntraFrame())
            self._inter = InterSyntax(self._model, self._k, lossy=False)
            return CodedFrame(frame_type, intra)
        if frame_type == FrameType.WAITING and not self._lossy:
            self._inter = None
        return CodedFrame(frame_type)

"""Packets to scenes: what a receiver knows, and what it may show."""

from collections import deque
from dataclasses import dataclass, replace
from typing import Literal

from ...models.inter.animation import Animation, Likeness, refined
from ...models.inter.frame import InterFrame
from ...models.model import Model
from ..bitstream.header import StreamKind, read_first_byte
from ..bitstream.intra import IntraFrame, code_intra_frame
from ..bitstream.packets import FRAME_NUMBERS, NO_LIKENESS, ChecksumChain, LossyPacket, read_lossy, renewed_name
from ..bitstream.range_coder import RangeDecoder
from ..bitstream.video import (
    CodedFrame,
    FrameSyntax,
    FrameType,
    PayloadType,
    SequenceHeader,
    code_refinement,
    code_sequence_header,
    motion_of,
)
from ..errors import StreamError
from .rendering import Scene, animated_scene, likeness_of

Status = Literal["live", "frozen", "absent", "waiting"]

MAX_GAP = 120  # seconds; a longer silence is shortened to this
MAX_LATE = 10  # seconds; a packet further behind than this is from a sender that has started again
KNOWN_LIKENESSES = 16


@dataclass(frozen=True, eq=False)
class Moment:
    index: int
    status: Status
    scene: Scene | None = None  # None unless live or frozen
    follows: bool = False  # the moment before is live and of the same likeness


class Depacketiser:
    """What both kinds of stream share: playing entries on a likeness."""

    def __init__(self, model: Model, scenes: bool) -> None:
        """Without `scenes` the frames are only counted."""
        motion_of(model)
        self.model, self._scenes = model, scenes
        self.sequence: SequenceHeader | None = None
        self.unfinished = False  # the stream has promised an end that has not come
        self.likenesses = self.lost = 0
        self._next = 0
        self._animation: Animation | None = None
        self._grey = False
        self._last = Moment(0, "waiting")

    def push(self, packet: bytes) -> list[Moment]:
        raise NotImplementedError

    def _forget(self) -> None:
        self._animation, self._last = None, Moment(self._next, "waiting")

    def _play(self, coded: CodedFrame) -> Moment:
        assert self.sequence
        if coded.intra:
            self._forget()
            self._animation = Animation(self.model, likeness_of(self.model, coded.intra))
            self._grey, self.likenesses = coded.intra.grey, self.likenesses + 1
        awaits_renewal = coded.inter and not self._animation and self._last.status in ("live", "frozen")
        if coded.frame_type == FrameType.HOLD or awaits_renewal:
            moment = Moment(
                self._next, "frozen" if self._last.status == "live" else self._last.status, self._last.scene
            )
        elif coded.frame_type == FrameType.ABSENT:
            moment = Moment(self._next, "absent")
        elif coded.frame_type == FrameType.WAITING or not self._animation:
            moment = Moment(self._next, "waiting")
        else:
            if coded.inter and self._scenes:
                self._animation.apply(coded.inter)
            scene = animated_scene(self._animation, self.sequence.aspect, self._grey) if self._scenes else None
            moment = Moment(self._next, "live", scene, self._last.status == "live")
        self._last, self._next = moment, self._next + 1
        return moment


class ReliableDepacketiser(Depacketiser):
    def __init__(self, model: Model, scenes: bool, first: bytes) -> None:
        super().__init__(model, scenes)
        self._chain = ChecksumChain(model, first)
        self._syntax: FrameSyntax | None = None

    def push(self, packet: bytes) -> list[Moment]:
        reader = RangeDecoder(self._chain.open(packet))
        if not self._syntax:
            self.sequence, self.unfinished = code_sequence_header(reader, SequenceHeader()), reader.flag(2)
            self._syntax = FrameSyntax(self.model, self.sequence.k, lossy=False)
        frames, finished = self._syntax.read_packet(reader)
        self.unfinished &= not finished
        return [self._play(coded) for coded in frames]


class LossyDepacketiser(Depacketiser):
    def __init__(self, model: Model, scenes: bool) -> None:
        super().__init__(model, scenes)
        self._names = deque([NO_LIKENESS], KNOWN_LIKENESSES)  # the last is the sender's present likeness
        self._likeness: Likeness | None = None
        self._refinements: dict[int, InterFrame] = {}
        self._number: int | None = None  # the sender's, of the next frame

    def push(self, packet: bytes) -> list[Moment]:
        opened = read_lossy(self.model, packet)
        reader = RangeDecoder(opened.payload)
        load, sequence = PayloadType(reader.number(len(PayloadType))), code_sequence_header(reader, SequenceHeader())
        frames = (
            FrameSyntax(self.model, sequence.k, lossy=True).read_packet(reader)[0] if load == PayloadType.FRAMES else []
        )
        self.sequence = self.sequence or sequence
        gap = self._gap(opened)
        if opened.likeness != self._names[-1] and gap >= 0:
            if opened.likeness != renewed_name(self.model, self._names[-1]):
                self._forget()
            self._names.append(opened.likeness)
            self._likeness, self._refinements = None, {}
        if opened.likeness != self._names[-1]:
            return []
        if load == PayloadType.LIKENESS and not self._likeness:
            intra = IntraFrame()
            code_intra_frame(reader, self.model, intra)
            self._likeness, self._grey = (
                self._refined(likeness_of(self.model, intra), *self._refinements.values()),
                intra.grey,
            )
            self.likenesses += 1
        elif load == PayloadType.REFINEMENT:
            inter = InterFrame()
            number = code_refinement(reader, self.model, sequence.k, 0, inter)
            if self._refinements.setdefault(number, inter) is inter and self._likeness:
                self._likeness = self._refined(self._likeness, inter)
        if load != PayloadType.FRAMES or gap < 0:
            return []
        self._number, self.lost = opened.number + len(frames), self.lost + gap
        missed = [self._play(CodedFrame(FrameType.HOLD)) for _ in range(min(gap, MAX_GAP * self.sequence.fps))]
        self._next += gap - len(missed)
        self._animation = Animation(self.model, self._likeness) if self._likeness else None
        return missed + [self._play(coded) for coded in frames]

    def _gap(self, packet: LossyPacket) -> int:
        """How many frames were missed before this packet; negative if it is late."""
        assert self.sequence
        if self._number is None:
            self._number = self._next = packet.number
        half = FRAME_NUMBERS // 2
        gap = (packet.number - self._number + half) % FRAME_NUMBERS - half
        if gap < 0 and (packet.likeness not in self._names or gap < -MAX_LATE * self.sequence.fps):
            self._number, gap = packet.number, 0  # a sender that started again: the timeline goes on
        return gap

    def _refined(self, likeness: Likeness, *changes: InterFrame) -> Likeness:
        for inter in changes:
            vectors = refined(self.model, likeness.texture, likeness.backdrop, inter)
            likeness = replace(likeness, texture=vectors[0], backdrop=vectors[1])
        return likeness


def start_depacketiser(start: bytes, model: Model | None, scenes: bool = True) -> Depacketiser:
    """A depacketiser for the stream, or the first packet, that starts with this byte."""
    kind, model = read_first_byte(start, model)
    if kind == StreamKind.STILL:
        raise StreamError("the stream is a still, not a video")
    return (
        LossyDepacketiser(model, scenes)
        if kind == StreamKind.LOSSY_VIDEO
        else ReliableDepacketiser(model, scenes, start[:1])
    )

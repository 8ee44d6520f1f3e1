"""Packets to scenes: what a receiver knows, and what it may show."""

from collections import deque
from dataclasses import replace

from ..bitstream.header import Header
from ..bitstream.packets import ChecksumChain
from ..bitstream.range_coder import RangeDecoder
from ..decoder.moment import Depacketiser, Moment
from .animation import Animation, Likeness, refined
from .inter import InterFrame, code_refinement, motion_of
from .intra import IntraFrame, code_intra_frame
from .packets import FRAME_NUMBERS, NO_LIKENESS, LossyPacket, read_lossy, renewed_name
from .rendering import animated_scene, likeness_of
from .video import CodedFrame, FrameSyntax, FrameType, PayloadType, SequenceHeader, code_sequence_header

MAX_GAP = 120  # seconds; a longer silence is shortened to this
MAX_LATE = 10  # seconds; a packet further behind than this is from a sender that has started again
KNOWN_LIKENESSES = 16


class _Player(Depacketiser):
    """What both kinds of stream share: playing frames on a likeness."""

    def __init__(self, header: Header, scenes: bool, remember: object = None) -> None:
        super().__init__(header, scenes)
        motion_of(self.model)
        self._next = 0
        self._animation: Animation | None = None
        self._grey = False
        self._last = Moment(0, "waiting")

    def _forget(self) -> None:
        self._animation, self._last = None, Moment(self._next, "waiting")

    def _play(self, coded: CodedFrame) -> Moment:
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
            scene = animated_scene(self._animation, self.aspect, self._grey) if self._scenes else None
            moment = Moment(self._next, "live", scene, self._last.status == "live")
        self._last, self._next = moment, self._next + 1
        return moment


class ReliableDepacketiser(_Player):
    def __init__(self, header: Header, scenes: bool, remember: object = None) -> None:
        super().__init__(header, scenes)
        self._chain = ChecksumChain(header.model, header.first)
        self._syntax: FrameSyntax | None = None
        self._is_finite = False

    def push(self, packet: bytes) -> list[Moment]:
        reader = RangeDecoder(self._chain.open(packet))
        if not self._syntax:
            sequence, self._is_finite = code_sequence_header(reader, SequenceHeader()), reader.flag(2)
            self.fps, self.aspect = sequence.fps, sequence.aspect
            self._syntax = FrameSyntax(self.model, sequence.k, lossy=False)
        frames, finished = self._syntax.read_packet(reader)
        self.unfinished = self._is_finite and not finished
        return [self._play(coded) for coded in frames]


class LossyDepacketiser(_Player):
    def __init__(self, header: Header, scenes: bool, remember: object = None) -> None:
        super().__init__(header, scenes)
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
        self.fps, self.aspect = sequence.fps, sequence.aspect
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
        missed = [self._play(CodedFrame(FrameType.HOLD)) for _ in range(min(gap, MAX_GAP * self.fps))]
        self._next += gap - len(missed)
        self._animation = Animation(self.model, self._likeness) if self._likeness else None
        return missed + [self._play(coded) for coded in frames]

    def _gap(self, packet: LossyPacket) -> int:
        """How many frames were missed before this packet; negative if it is late."""
        if self._number is None:
            self._number = self._next = packet.number
        half = FRAME_NUMBERS // 2
        gap = (packet.number - self._number + half) % FRAME_NUMBERS - half
        if gap < 0 and (packet.likeness not in self._names or gap < -MAX_LATE * self.fps):
            self._number, gap = packet.number, 0  # a sender that started again: the timeline goes on
        return gap

    def _refined(self, likeness: Likeness, *changes: InterFrame) -> Likeness:
        for inter in changes:
            vectors = refined(self.model, likeness.texture, likeness.backdrop, inter)
            likeness = replace(likeness, texture=vectors[0], backdrop=vectors[1])
        return likeness

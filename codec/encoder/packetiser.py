"""What both kinds of stream share: the open packet, and the account of every bit in it."""

from dataclasses import dataclass
from math import ceil
from typing import TYPE_CHECKING

from ...models.arrays import Array
from ...models.model import Model
from ..bitstream.fountain import Piece, code_piece
from ..bitstream.range_coder import RangeEncoder
from ..bitstream.records import MAX_PACKET, SHORT
from ..bitstream.video import MAX_FRAMES, CodedFrame, FrameSyntax, FrameType, SequenceHeader
from ..voice.syntax import code_speech
from . import schedule
from .growth import PartSender
from .inter import InterEncoder, InterOptions
from .rate_control import RateController, StepController
from .source import SourcePicture

if TYPE_CHECKING:
    from ..voice.encoder import VoiceEncoder

TYPE_BITS = 8  # of the dearest frame type
FULL_SHARE = 0.9  # of the last frame's bits: a packet with less space than this is full
PIECE_SHARE = 0.6  # of a packet's free space, at most
USUAL_SPEECH, MAX_SPEECH = 0.7, 1.25  # times the voice mode's rate
SPEECH_SECONDS = 1.0  # over which the voice's cost is averaged


@dataclass(frozen=True)
class Carrier:
    bitrate: int
    max_packet: int | None
    packet_overhead: int | None  # None for a file, which puts a length before each packet

    def cost(self, size: int) -> int:
        return 8 * (size + (1 + (size >= SHORT) if self.packet_overhead is None else self.packet_overhead))

    @property
    def largest(self) -> int:
        return min(self.max_packet or MAX_PACKET, MAX_PACKET)


@dataclass(frozen=True)
class PacketPlan:
    carrier: Carrier
    seconds: float  # that a packet spans, unless it is full sooner
    fps: int
    header_bytes: int  # about, of a packet that says nothing

    @property
    def frames(self) -> int:
        return min(max(round(self.seconds * self.fps), 1), MAX_FRAMES)

    @property
    def empty_bits(self) -> int:
        return self.carrier.cost(self.header_bytes)

    @property
    def idle_bits(self) -> float:
        """About the most that a frame costs when it says nothing."""
        return 0.5 + ceil(self.empty_bits / self.frames)


class Packetiser:
    """For each frame: `begin_frame`, then `add_face` or `add_notice`, then `end_frame`.

    The voice is paid for first, then the likeness, and the frames take what is left.
    """

    is_lossy: bool

    def __init__(
        self,
        model: Model,
        sequence: SequenceHeader,
        plan: PacketPlan,
        rate_control: RateController,
        voice: "VoiceEncoder | None",
    ) -> None:
        self._model, self._sequence, self._plan, self._rate, self._voice = model, sequence, plan, rate_control, voice
        self._face_rate = plan.carrier.bitrate - (USUAL_SPEECH * voice.mode.rate if voice else 0)
        self._options = InterOptions(sequence.fps, sequence.k, self.is_lossy, round(self._face_rate))
        self.inter_encoder: InterEncoder | None = None
        self.is_finished = False
        self._parts: PartSender | None = None
        self._begun = 0  # the frame from which the likeness's age counts
        self._step_control = StepController(0)
        self._syntax = FrameSyntax(model, sequence.k, self.is_lossy)
        self._ready: list[bytes] = []
        self._writer, self._frames, self._is_open, self._is_urgent = RangeEncoder(), 0, False, False
        self._charged = self._head_bits = self._last_bits = self._speech_bits = self._usual_speech = 0.0

    def begin_frame(self, sound: Array | None) -> None:
        if self._voice:
            self._voice.push(sound)
            before, self._speech_bits = self._speech_bits, self._voice.bits
            self._usual_speech += (self._speech_bits - before - self._usual_speech) / (SPEECH_SECONDS * self._plan.fps)
        if self._parts:
            rate, parts = self._face_rate - self._plan.idle_bits * self._plan.fps, self._parts
            progress = schedule.Progress(self._age, 8 * len(parts.sent), parts.idle_seconds, self._rate.seconds_left)
            growth = schedule.growth(rate, progress, self._blind_loss)
            self._parts.grant(growth, 1 / self._plan.fps, progress.left)
        self._settle()

    def forget(self) -> None:
        """The likeness is not of whoever is in view now."""
        self.inter_encoder = self._parts = None

    def add_face(self, source: SourcePicture) -> None:
        raise NotImplementedError

    def add_notice(self, frame_type: FrameType) -> None:
        self._open(None)
        self._add(CodedFrame(frame_type))

    def end_frame(self) -> list[bytes]:
        is_last = self._rate.frames_left == 1
        least = min(FULL_SHARE * self._last_bits, self._fair_bits()) + self._next_speech_bits + 2 * TYPE_BITS
        if is_last or self._is_urgent or self._frames >= self._plan.frames or self._space() < least:
            self._close(is_last)
        self._rate.next_frame(is_saving=self._is_saving)
        return self._taken()

    def flush(self, finish: bool) -> list[bytes]:
        if finish and not self.is_finished:
            self._open(None)
        if self._is_open:
            self._close(finish)
        return self._taken()

    def hear(self, report: bytes) -> None:
        """A plain stream has no use for reports."""

    @property
    def _overhead(self) -> int:
        """Bytes of the open packet that are not payload."""
        raise NotImplementedError

    def _write_head(self, source: SourcePicture | None) -> None:
        """All that comes before the frames."""
        raise NotImplementedError

    def _wrapped(self) -> bytes:
        """The packet, once its frames and speech are written."""
        raise NotImplementedError

    @property
    def _tail_bits(self) -> float:
        """What is still to be written behind the frames."""
        return TYPE_BITS + self._speech_bits

    @property
    def _blind_loss(self) -> float | None:
        return None

    @property
    def _is_saving(self) -> bool:
        return False

    @property
    def _age(self) -> float:
        return (self._rate.frame - self._begun) / self._plan.fps

    @property
    def _next_speech_bits(self) -> float:
        """The most that one more frame's sound adds."""
        return MAX_SPEECH * self._voice.mode.rate * (1 / self._plan.fps + 0.02) if self._voice else 0

    def _adopt(self, inter_encoder: InterEncoder, sent: bytes = b"") -> None:
        self.inter_encoder, self._parts = inter_encoder, PartSender(inter_encoder, sent)
        self._step_control, self._begun = StepController(inter_encoder.first_qp), self._rate.frame

    def _space(self) -> float:
        return 8 * (self._plan.carrier.largest - self._overhead) - self._writer.bits - self._tail_bits

    def _affordable(self, prepaid: float = 0) -> float:
        """Enough is kept back to start one more packet, whose first speech may repeat this one's."""
        repeated = self._speech_bits if self._blind_loss else 0
        reserve = self._plan.empty_bits + self._next_speech_bits + repeated if self._rate.frames_left > 1 else 0
        return self._rate.most(prepaid, reserve) - 16  # two bytes for rounding up, and for a longer length

    def _bit_budget(self, prepaid: float = 0) -> float:
        """The most that the next frame may take, beyond its type."""
        return min(self._space(), self._affordable(prepaid)) - TYPE_BITS

    def _prepaid(self, frames: float) -> float:
        """What a packet pays when it opens is spread over its frames."""
        return self._head_bits / self._plan.frames * frames

    @property
    def _frames_to_come(self) -> float:
        """In the open packet, with the present one."""
        return min(self._plan.frames - self._frames, self._rate.frames_left)

    def _fair_bits(self) -> float:
        return self._rate.fair(self._prepaid(self._frames_to_come)) - self._prepaid(1) - self._usual_speech

    def _settle(self) -> None:
        bits = self._plan.carrier.cost(self._overhead) + self._writer.bits + self._tail_bits
        self._rate.spend(bits - self._charged)
        self._charged = bits

    def _open(self, source: SourcePicture | None) -> None:
        if not self._is_open:
            self._write_head(source)
            self._is_open, self._head_bits = True, self._plan.carrier.cost(self._overhead) + self._writer.bits
            self._settle()

    def _write_piece(self, source: SourcePicture | None, number: int, may_grow: bool = True) -> None:
        piece = Piece()
        if self._parts and may_grow:
            self._settle()
            space = self._space() - (self._plan.frames - 1) * self._next_speech_bits / MAX_SPEECH
            piece = self._parts.take(source, number, min(PIECE_SHARE * space, self._affordable()))
        code_piece(self._writer, piece, None if self.is_lossy else piece.start)

    def _add(self, coded: CodedFrame) -> None:
        before = self._writer.bits
        self._syntax.write(self._writer, coded, self.inter_encoder.syntax if self.inter_encoder else None)
        self._frames += 1
        self._settle()
        self._last_bits = self._writer.bits - before

    def _add_inter_frame(self, inter_encoder: InterEncoder, source: SourcePicture) -> None:
        fair = self._fair_bits()
        usual = self._step_control.choose(fair)
        if candidate := inter_encoder.encode(source, usual, self._bit_budget(self._prepaid(self._frames_to_come - 1))):
            self._add(CodedFrame(FrameType.INTER, inter=candidate.inter))
            qp = candidate.inter.qp
            inter_encoder.accept(candidate)
            self._step_control.note(usual if abs(qp - usual) < 3 else qp, self._last_bits, fair)
        else:
            self._add(CodedFrame(FrameType.HOLD))
            self._last_bits = fair

    def _close_early(self) -> bool:
        """Before the present frame, so that it starts a packet; False if one more cannot be afforded."""
        if self._is_open and self._affordable() >= self._plan.empty_bits:
            self._close(finish=False, end_frame=self._rate.frame)
            self._speech_bits = self._voice.bits if self._voice else 0
            self._settle()
        return not self._is_open

    def _close(self, finish: bool, end_frame: int | None = None) -> None:
        room = self._speech_bits + min(self._space(), self._rate.most() - 8 if self._rate.frames_left == 1 else 0, 0)
        self._syntax.write(self._writer, CodedFrame(FrameType.FINISH if finish else FrameType.END))
        if self._voice:
            code_speech(self._writer, self._voice.take(end_frame, room))
        self._ready.append(packet := self._wrapped())
        self._rate.spend(self._plan.carrier.cost(len(packet)) - self._charged)
        self._writer, self._frames, self._is_open, self._is_urgent = RangeEncoder(), 0, False, False
        self._charged, self._speech_bits, self.is_finished = 0.0, 0.0, finish

    def _taken(self) -> list[bytes]:
        packets, self._ready = self._ready, []
        return packets

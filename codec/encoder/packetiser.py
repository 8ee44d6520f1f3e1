"""What both kinds of stream share: the open packet, and the account of every bit in it."""

from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING

from ...models.arrays import Array
from ...models.model import Model
from ..bitstream.fountain import Piece, code_piece
from ..bitstream.optional import OptionalParts
from ..bitstream.range_coder import RangeEncoder
from ..bitstream.video import CodedFrame, FrameSyntax, FrameType, SequenceHeader
from ..voice.syntax import code_speech
from . import schedule
from .growth import PartSender
from .inter import InterEncoder, InterOptions
from .packet_plan import PacketPlan
from .rate_control import RateController, StepController
from .source import SourcePicture
from .worth import STARVED, coarseness

if TYPE_CHECKING:
    from ..voice.encoder import VoiceEncoder

TYPE_BITS = 8  # of the dearest frame type
FULL_SHARE = 0.9  # of the last frame's bits: a packet with less space than this is full
PIECE_SHARE = 0.5  # of a packet's free space, at most
USUAL_SPEECH, MAX_SPEECH = 0.95, 1.25  # times the voice mode's rate
HEAD_AGILITY = 0.3
MOVING_BITS = 22  # about the least that moves a face
SPEECH_SECONDS = 1.0  # over which the voice's cost is averaged


@dataclass(frozen=True)
class StreamSetup:
    model: Model
    sequence: SequenceHeader
    plan: PacketPlan
    rate_control: RateController
    voice: "VoiceEncoder | None"
    optional: OptionalParts


class Packetiser:
    """For each frame: `begin_frame`, then `add_face` or `add_notice`, then `end_frame`.

    The voice is paid for first, then the likeness, and the frames take what is left.
    """

    is_lossy: bool

    def __init__(self, setup: StreamSetup) -> None:
        model, sequence, plan, voice = setup.model, setup.sequence, setup.plan, setup.voice
        self._model, self._sequence, self._plan, self._voice = model, sequence, plan, voice
        self._rate = setup.rate_control
        speech_rate = USUAL_SPEECH * voice.mode.rate if voice else 0
        self._face_rate = plan.carrier.bitrate - plan.idle_bits * plan.fps - speech_rate
        self._options = InterOptions(sequence.fps, sequence.k, self.is_lossy, round(self._face_rate))
        self.inter_encoder: InterEncoder | None = None
        self.is_finished = False
        self._was_held = False  # the last frame, for want of bits
        self._is_saving = False  # in this frame, for an intra frame
        self._parts: PartSender | None = None
        self._begun = 0  # the frame from which the likeness's age counts
        self._step_control = StepController(0)
        self._syntax = FrameSyntax(model, sequence.k, self.is_lossy)
        self._ready: list[bytes] = []
        self._writer, self._frames, self._is_open, self._is_urgent = RangeEncoder(), 0, False, False
        self._usual_head = float(plan.empty_bits)  # what packets lately pay when they open
        self._charged = self._head_bits = self._last_bits = self._speech_bits = self._usual_speech = 0.0

    def begin_frame(self, sound: Array | None) -> None:
        self._is_saving = False
        if self._voice:
            self._voice.push(sound)
            before, self._speech_bits = self._speech_bits, self._voice.bits
            self._usual_speech += (self._speech_bits - before - self._usual_speech) / (SPEECH_SECONDS * self._plan.fps)
        if self._parts:
            parts = self._parts
            progress = schedule.Progress(self._age, 8 * len(parts.sent), parts.idle_seconds, self._rate.seconds_left)
            growth = schedule.growth(self._face_rate, progress, self._blind_loss)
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
        next_bits = max(min(FULL_SHARE * self._last_bits, self._fair_bits()), 2 * MOVING_BITS)
        least = next_bits + self._next_speech_bits + 2 * TYPE_BITS
        span = self._plan.max_frames if self._rate.has_backlog(0) else self._plan.frames
        if is_last or self._is_urgent or self._frames >= span or self._space() < least:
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
    def _side_bits(self) -> float:
        """What each frame usually adds to that."""
        return self._usual_speech

    @property
    def _blind_loss(self) -> float | None:
        return None

    @property
    def _age(self) -> float:
        return (self._rate.frame - self._begun) / self._plan.fps

    @property
    def _next_speech_bits(self) -> float:
        """The most that one more frame's sound adds."""
        return MAX_SPEECH * self._voice.mode.rate * (1 / self._plan.fps + 0.02) if self._voice else 0

    def _adopt(self, inter_encoder: InterEncoder, sent: bytes = b"") -> None:
        self.inter_encoder, self._parts = inter_encoder, PartSender(inter_encoder, sent)
        self._was_held = False
        if not sent and self._rate.seconds_left > schedule.EARLY_SECONDS:  # frames must expect the parts
            growth = schedule.EARLY_SHARE * self._face_rate * self._plan.frames / self._plan.fps
            self._usual_head = self._plan.empty_bits + growth
        self._step_control, self._begun = StepController(inter_encoder.first_qp), self._rate.frame

    def _space(self) -> float:
        return 8 * (self._plan.carrier.largest - self._overhead) - self._writer.bits - self._tail_bits

    def _affordable(self, prepaid: float = 0) -> float:
        """Enough is kept back to start one more packet, whose first speech may repeat this one's."""
        repeated = self._speech_bits if self._voice and self._voice.repeats else 0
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
        return min(max(self._plan.frames - self._frames, 1), self._rate.frames_left)

    def _fair_bits(self) -> float:
        return (
            self._rate.fair(self._prepaid(self._frames_to_come))
            - self._usual_head / self._plan.frames
            - self._side_bits
        )

    def _settle(self) -> None:
        bits = self._plan.carrier.cost(self._overhead) + self._writer.bits + self._tail_bits
        self._rate.spend(bits - self._charged)
        self._charged = bits

    def _open(self, source: SourcePicture | None) -> None:
        if not self._is_open:
            self._write_head(source)
            self._is_open, self._head_bits = True, self._plan.carrier.cost(self._overhead) + self._writer.bits
            agility = HEAD_AGILITY if self._rate.seconds_left > schedule.LAST_GROWTH_SECONDS else 1
            self._usual_head += agility * (self._head_bits - self._usual_head)
            self._settle()

    def _write_piece(self, source: SourcePicture | None, number: int, may_grow: bool = True) -> None:
        piece = Piece()
        self._settle()
        is_coarse = coarseness(self._step_control.qp, self._face_rate) > STARVED
        is_starved = self._was_held or is_coarse or self._rate.has_backlog(self._charged)
        if self._parts and may_grow and not is_starved:
            space = self._space() - self._plan.frames * self._side_bits
            piece = self._parts.take(source is not None, number, min(PIECE_SHARE * space, self._affordable()))
        code_piece(self._writer, piece, None if self.is_lossy else piece.start)

    def _add(self, coded: CodedFrame) -> None:
        before = self._writer.bits
        self._syntax.write(self._writer, coded, self.inter_encoder.syntax if self.inter_encoder else None)
        self._frames += 1
        self._settle()
        self._last_bits = self._writer.bits - before

    def _add_inter_frame(self, inter_encoder: InterEncoder, source: SourcePicture, most: float = inf) -> None:
        fair = self._fair_bits()
        usual = self._step_control.choose(fair)
        later = self._frames_to_come - 1
        bit_budget = min(self._bit_budget(self._prepaid(later)), most)
        if fair < 3 * MOVING_BITS:  # another packet cannot be afforded, so this one must last
            bit_budget = min(bit_budget, max(self._space() - later * (MOVING_BITS + self._side_bits), 2 * MOVING_BITS))
        if candidate := inter_encoder.encode(source, usual, bit_budget):
            self._add(CodedFrame(FrameType.INTER, inter=candidate.inter))
            qp = candidate.inter.qp
            inter_encoder.accept(candidate)
            self._step_control.note(usual if abs(qp - usual) < 3 else qp, self._last_bits, fair)
        else:
            self._add(CodedFrame(FrameType.HOLD))
            self._last_bits = fair
        self._was_held = not candidate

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

"""Gathering frames into packets, for a reliable stream and for a lossy link."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from math import ceil, inf

from ...models.model import Model
from ..bitstream.header import StreamKind, check, first_byte
from ..bitstream.intra import code_intra_frame
from ..bitstream.packets import LOSSY_OVERHEAD, NO_LIKENESS, ChecksumChain, LossyPacket, renewed_name, write_lossy
from ..bitstream.range_coder import RangeEncoder
from ..bitstream.records import MAX_PACKET, SHORT
from ..bitstream.video import (
    MAX_FRAMES,
    CodedFrame,
    FrameSyntax,
    FrameType,
    PayloadType,
    SequenceHeader,
    code_sequence_header,
)
from ..decoder.still import write_still
from .inter import InterEncoder
from .rate_control import RateController
from .source import SourcePicture

END_BITS = 9  # the dearest frame type that closes a packet
PACKET_BYTES = 200  # a reliable stream's packets span the time that this takes, within the bounds below
PACKET_SECONDS = (0.2, 1.0)
LOSSY_PACKET_SECONDS = 1.0

JOINING_SECONDS = 4.0  # the longest wait for a face, unless repeats would then take more than this share of the rate:
LIKENESS_SHARE = 0.23
RARE_LOSS = 0.03
FIRST_TURNS = (0.4, 0.7)  # of the usual wait, before a first likeness and a renewed one are first repeated
REFINEMENTS = 3
REFINEMENT_SIZE = 0.8  # of the likeness's
REFINEMENT_TURNS = 2  # between repeats of refinements, in those of the likeness
PREAMBLE_BITS = 56  # at most, of a lossy packet's load, settings and number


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


class Packetiser:
    """Holds the open packet, and charges the rate controller for every bit."""

    def __init__(
        self, model: Model, sequence: SequenceHeader, carrier: Carrier, rate_control: RateController, span: float
    ) -> None:
        self._model, self._sequence, self._carrier, self._rate_control = model, sequence, carrier, rate_control
        self._span = min(max(round(span * sequence.fps), 1), MAX_FRAMES)
        self._writer, self._frames, self._charged = RangeEncoder(), 0, 0.0
        self.syntax: FrameSyntax
        self.ready: list[bytes] = []

    @property
    def overhead(self) -> int:
        """Bytes of each packet that are not payload."""
        raise NotImplementedError

    @property
    def frames(self) -> int:
        """In the open packet."""
        return self._frames

    @property
    def frame_overhead(self) -> float:
        return (self._carrier.cost(self.overhead) + END_BITS) / self._span

    def space(self) -> float:
        return 8 * (self._carrier.largest - self.overhead) - self._writer.bits - END_BITS

    def affordable(self) -> float:
        return self._rate_control.most(
            self._carrier.cost(self.overhead) + 8 + END_BITS + 7 + self._writer.bits - self._charged
        )

    def bit_budget(self) -> float:
        """The most bits that the next entry may take."""
        return min(self.space(), self.affordable())

    def add(self, coded: CodedFrame, bit_budget: float = inf) -> float | None:
        """Write a frame if it fits the budget, and return its bits."""
        trial = copy(self._writer)
        self.syntax.code(trial, coded)
        bits = trial.bits - self._writer.bits
        if bits > bit_budget:
            return None
        self.syntax.note(coded)
        self._rate_control.spend(trial.bits - self._charged)
        self._writer, self._frames, self._charged = trial, self._frames + 1, trial.bits
        return bits

    def is_full(self, next_bits: float) -> bool:
        return self._frames >= self._span or self.space() < next_bits + 2 * END_BITS

    def close(self, finish: bool = False) -> None:
        if self._frames:
            self.syntax.code(self._writer, CodedFrame(FrameType.FINISH if finish else FrameType.END))
            self._rate_control.spend(-self._charged)
            self._send(self._add_checksum(self._writer.finish()))
            self._writer, self._frames, self._charged = RangeEncoder(), 0, 0.0

    def _add_checksum(self, payload: bytes) -> bytes:
        raise NotImplementedError

    def _send(self, packet: bytes) -> None:
        self._rate_control.spend(self._carrier.cost(len(packet)))
        self.ready.append(packet)


class ReliablePacketiser(Packetiser):
    def __init__(
        self, model: Model, sequence: SequenceHeader, carrier: Carrier, rate_control: RateController, finite: bool
    ) -> None:
        super().__init__(model, sequence, carrier, rate_control, reliable_span(carrier))
        self._chain = ChecksumChain(model, first_byte(StreamKind.VIDEO, model))
        self.syntax = FrameSyntax(model, sequence.k, lossy=False)
        code_sequence_header(self._writer, sequence)
        self._writer.flag(2, finite)

    @property
    def overhead(self) -> int:
        return self._chain.overhead

    def _add_checksum(self, payload: bytes) -> bytes:
        return self._chain.add_checksum(payload)


class LossyPacketiser(Packetiser):
    """Frames start afresh from the likeness in each packet. Between packets, the likeness goes round and round.

    A person's first likeness is one frame's. It soon gives way to one of their usual look, which is then refined:
    a receiver that lacks refinements then lacks only fine detail.
    """

    def __init__(
        self, model: Model, sequence: SequenceHeader, carrier: Carrier, rate_control: RateController, loss: float
    ) -> None:
        super().__init__(model, sequence, carrier, rate_control, lossy_span(carrier))
        self._loss = loss
        self._name, self._first = NO_LIKENESS, 0
        self._likeness, self._refinements, self._is_usual = b"", list[bytes](), False
        self._likeness_due = self._refinement_due = self._period = self._wait = 0.0
        self._begun = self._turn = 0
        self.open()

    @property
    def overhead(self) -> int:
        return LOSSY_OVERHEAD

    @property
    def frame_overhead(self) -> float:
        return super().frame_overhead + self._repeat_bits

    def open(self) -> None:
        """Start the packet of frames that begins with the present one."""
        self._writer, self._first = self._preamble(PayloadType.FRAMES), self._rate_control.frame
        self.syntax = FrameSyntax(self._model, self._sequence.k, lossy=True)

    def save(self) -> None:
        """Once a frame: put bits aside, so that the next repeat is on time."""
        self._rate_control.save(self._repeat_bits, self._cost(self._likeness) * (1 + REFINEMENT_SIZE))

    def begin(self, inter_encoder: InterEncoder | None, is_usual: bool = False) -> None:
        """Close the last likeness's packet, and announce the next likeness, or that nobody is known."""
        self.close()
        renewed = renewed_name(self._model, self._name)
        self._name, self._likeness, self._refinements, self._is_usual = NO_LIKENESS, b"", [], is_usual
        if inter_encoder:
            self._name = renewed if is_usual else check(self._model, write_still(self._model, inter_encoder.intra))
            self._likeness = self._payload(
                PayloadType.LIKENESS, lambda writer: code_intra_frame(writer, self._model, inter_encoder.intra)
            )
            fps, self._begun = self._sequence.fps, self._rate_control.frame
            seconds = self._cost(self._likeness) / self._carrier.bitrate / LIKENESS_SHARE
            self._period = max(seconds * fps, JOINING_SECONDS * fps - self._span)
            self._send_part(self._likeness)
            # All that follows is of no use to a receiver that lost it, so its first repeat comes soon.
            self._repeat_in(self._period * (1 if self._loss < RARE_LOSS else FIRST_TURNS[is_usual]))
            self._refinement_due = self._begun + (1 if self._loss < RARE_LOSS else self._wait)
        self.open()

    def wants_renewal(self, inter_encoder: InterEncoder) -> bool:
        """Between packets of frames: whether a new likeness should take the place of the repeat that is due."""
        if not self._is_due or self._rate_control.frames_left < 2 * self._period:
            return False
        return inter_encoder.wants_renewal

    def repeat_likeness(self, inter_encoder: InterEncoder, source: SourcePicture) -> None:
        """Between packets of frames: send whichever part of the likeness is due, and affordable."""
        size, now = int(len(self._likeness) * REFINEMENT_SIZE), self._rate_control.frame
        if self._is_due:
            self._send_part(self._likeness)
            self._repeat_in(self._period)
        elif self._is_usual and now >= self._refinement_due and self._affords(size):
            if not self._is_refined:
                part = inter_encoder.next_part(source, max(size - PREAMBLE_BITS // 8, 7)) or b""

                def write(writer: RangeEncoder) -> None:
                    writer.number(8, len(self._refinements))
                    writer.number(8192, len(part))
                    for byte in part:
                        writer.number(256, byte)

                self._refinements.append(self._payload(PayloadType.REFINEMENT, write))
                self._send_part(self._refinements[-1])
            else:
                self._send_part(self._refinements[self._turn % REFINEMENTS])
                self._turn += 1
            self._refinement_due = now + self._period * self._turns - self._span / 2

    def _repeat_in(self, frames: float) -> None:
        self._likeness_due, self._wait = self._rate_control.frame + frames, max(frames, 0.6 * self._period)

    @property
    def _is_refined(self) -> bool:
        return len(self._refinements) == REFINEMENTS

    @property
    def _turns(self) -> float:
        return REFINEMENT_TURNS if self._is_refined else 1

    @property
    def _is_due(self) -> bool:
        return self._rate_control.frame + self._span > self._likeness_due and self._affords(len(self._likeness))

    @property
    def _repeat_bits(self) -> float:
        if not self._likeness or self._rate_control.frames_left < self._period:
            return 0
        return self._cost(self._likeness) * (
            1 / self._wait + self._is_usual * REFINEMENT_SIZE / self._turns / self._period
        )

    def _cost(self, payload: bytes) -> int:
        return self._carrier.cost(self.overhead + len(payload))

    def _affords(self, size: int) -> bool:
        bits = self._carrier.cost(self.overhead + size) + self._carrier.cost(2 * self.overhead)
        return self._rate_control.most(bits) + self._rate_control.savings > 0

    def _preamble(self, load: PayloadType) -> RangeEncoder:
        writer = RangeEncoder()
        writer.number(len(PayloadType), load)
        code_sequence_header(writer, self._sequence)
        return writer

    def _payload(self, load: PayloadType, write: Callable[[RangeEncoder], object]) -> bytes:
        writer = self._preamble(load)
        write(writer)
        return writer.finish()

    def _send_part(self, payload: bytes) -> None:
        self._rate_control.withdraw(self._cost(payload))
        self._send(write_lossy(self._model, LossyPacket(self._name, self._rate_control.frame, payload)))

    def _add_checksum(self, payload: bytes) -> bytes:
        return write_lossy(self._model, LossyPacket(self._name, self._first, payload))


def reliable_span(carrier: Carrier) -> float:
    return min(max(8 * PACKET_BYTES / carrier.bitrate, PACKET_SECONDS[0]), PACKET_SECONDS[1])


def lossy_span(carrier: Carrier) -> float:
    return carrier.cost(carrier.max_packet) / carrier.bitrate if carrier.max_packet else LOSSY_PACKET_SECONDS


def idle_bits(carrier: Carrier, fps: int, lossy: bool) -> float:
    """About the most that a frame costs when it says nothing."""
    frames = min(max(round((lossy_span if lossy else reliable_span)(carrier) * fps), 1), MAX_FRAMES)
    return 0.5 + ceil(carrier.cost(LOSSY_OVERHEAD + 6 if lossy else 5) / frames)

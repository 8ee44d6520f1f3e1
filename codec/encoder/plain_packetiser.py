"""Packets for a file or a reliable link: each builds on all before it."""

from typing import TYPE_CHECKING

from ...models.model import Model
from ..bitstream.header import StreamKind, first_byte
from ..bitstream.optional import OptionalParts, code_optional_parts
from ..bitstream.packets import ChecksumChain
from ..bitstream.video import CodedFrame, FrameType, SequenceHeader, code_sequence_header
from .guard import GuardedEncoder
from .packetiser import Carrier, Packetiser, PacketPlan
from .rate_control import RateController
from .schedule import plain_intra_bits
from .source import SourcePicture

if TYPE_CHECKING:
    from ..voice.encoder import VoiceEncoder

PACKET_BYTES = 200  # packets span the time that this takes, within these bounds:
PACKET_SECONDS = (0.2, 1.0)
HEADER_BYTES = 5


def plain_plan(carrier: Carrier, fps: int, seconds: float | None) -> PacketPlan:
    usual = min(max(8 * PACKET_BYTES / carrier.bitrate, PACKET_SECONDS[0]), PACKET_SECONDS[1])
    return PacketPlan(carrier, seconds or usual, fps, HEADER_BYTES)


class PlainPacketiser(Packetiser):
    is_lossy = False

    def __init__(
        self,
        model: Model,
        sequence: SequenceHeader,
        plan: PacketPlan,
        rate_control: RateController,
        voice: "VoiceEncoder | None",
        optional: OptionalParts,
    ) -> None:
        super().__init__(model, sequence, plan, rate_control, voice)
        self._chain, self._optional = ChecksumChain(model, first_byte(StreamKind.VIDEO, model)), optional
        self._is_waiting = False
        code_sequence_header(self._writer, sequence)
        self._writer.flag(2, rate_control.is_finite)

    def add_face(self, source: SourcePicture) -> None:
        self._is_waiting = False
        if self.inter_encoder:
            self._open(source)
            self._add_inter_frame(self.inter_encoder, source)
            return
        wanted, least = plain_intra_bits(self._face_rate, self._rate.seconds_left)
        if self._space() < wanted:
            self._close_early()
        self._open(None)
        bit_budget = min(wanted, self._bit_budget())
        is_enough = bit_budget >= min(least, 8 * self._plan.carrier.largest // 2)
        if is_enough and (inter_encoder := GuardedEncoder.started(source, bit_budget, self._options)):
            self._adopt(inter_encoder)
            self._add(CodedFrame(FrameType.INTRA, inter_encoder.intra))
            self._is_urgent = True
        else:
            self._add(CodedFrame(FrameType.WAITING))
            self._is_waiting = bit_budget < wanted

    @property
    def _is_saving(self) -> bool:
        return self._is_waiting

    @property
    def _overhead(self) -> int:
        return self._chain.overhead

    def add_notice(self, frame_type: FrameType) -> None:
        self._is_waiting = False
        super().add_notice(frame_type)

    def _write_head(self, source: SourcePicture | None) -> None:
        code_optional_parts(self._writer, self._optional)
        self._optional = {}
        self._write_piece(source, 0)

    def _wrapped(self) -> bytes:
        return self._chain.add_checksum(self._writer.finish())

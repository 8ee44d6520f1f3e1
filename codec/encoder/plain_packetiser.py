"""Packets for a file or a reliable link: each builds on all before it."""

from collections.abc import Callable
from functools import partial
from math import inf

from ..bitstream.header import StreamKind, first_byte
from ..bitstream.optional import code_optional_parts
from ..bitstream.packets import ChecksumChain
from ..bitstream.video import CodedFrame, FrameType, code_sequence_header
from .guard import GuardedEncoder
from .inter import InterEncoder
from .packet_plan import Carrier, PacketPlan
from .packetiser import Packetiser, StreamSetup
from .schedule import plain_intra_bits
from .source import SourcePicture

PACKET_BYTES = 200  # packets span the time that this takes, within these bounds:
PACKET_SECONDS = (0.2, 1.0)
HEADER_BYTES = 5
MIN_LIFE_SECONDS = 3.0  # of a likeness that is renewed
RENEWAL_SECONDS, SAVING_SHARE = 1.0, 0.5  # of the rate, saved for it while frames take this share


def plain_plan(carrier: Carrier, fps: int, seconds: float | None) -> PacketPlan:
    usual = min(max(8 * PACKET_BYTES / carrier.bitrate, PACKET_SECONDS[0]), PACKET_SECONDS[1])
    return PacketPlan(carrier, seconds or usual, fps, HEADER_BYTES, bool(seconds))


class PlainPacketiser(Packetiser):
    is_lossy = False

    def __init__(self, setup: StreamSetup) -> None:
        super().__init__(setup)
        self._chain = ChecksumChain(setup.model, first_byte(StreamKind.VIDEO, setup.model))
        self._optional, self._renewal_time = setup.optional, 0.0
        code_sequence_header(self._writer, setup.sequence)
        self._writer.flag(2, setup.rate_control.is_finite)

    def add_face(self, source: SourcePicture) -> None:
        known = self.inter_encoder
        wanted, least = plain_intra_bits(self._face_rate, self._rate.seconds_left, source.region != "face")
        if not known:
            if not self._add_intra_frame(partial(GuardedEncoder.started, source, options=self._options), wanted, least):
                self._add(CodedFrame(FrameType.WAITING))
                self._is_saving = self._affordable() < wanted
            return
        self._is_saving = self._is_renewal_due and known.wants_renewal
        if (
            self._is_saving
            and self._affordable() >= min(wanted, RENEWAL_SECONDS * self._face_rate) + 2 * self._plan.empty_bits
        ):
            self._renewal_time = self._rate.frame / self._plan.fps
            if self._add_intra_frame(partial(known.renewed, source), wanted, least):
                return
        self._open(source)
        self._add_inter_frame(
            known, source, SAVING_SHARE * self._face_rate / self._plan.fps if self._is_saving else inf
        )

    @property
    def _overhead(self) -> int:
        return self._chain.overhead

    @property
    def _is_renewal_due(self) -> bool:
        since = min(self._age, self._rate.frame / self._plan.fps - self._renewal_time)
        return min(since, self._rate.seconds_left) >= MIN_LIFE_SECONDS

    def _add_intra_frame(
        self, encoder_for: Callable[[float], InterEncoder | None], wanted: float, least: float
    ) -> bool:
        """False if too little can be spent on it, or no encoder comes of that."""
        if self._space() < wanted:
            self._close_early()
        self._open(None)
        bit_budget = min(wanted, self._bit_budget())
        if bit_budget < min(least, 8 * self._plan.carrier.largest // 2) or not (encoder := encoder_for(bit_budget)):
            return False
        self._adopt(encoder)
        self._add(CodedFrame(FrameType.INTRA, encoder.intra))
        self._is_urgent = True
        return True

    def _write_head(self, source: SourcePicture | None) -> None:
        code_optional_parts(self._writer, self._optional)
        self._optional = {}
        self._write_piece(source, 0, may_grow=not self._is_saving)

    def _wrapped(self) -> bytes:
        return self._chain.add_checksum(self._writer.finish())

"""Packets for a lossy link: each starts afresh from the likeness, and carries a share of it."""

from collections import deque
from itertools import islice
from math import inf

import numpy as np

from ..bitstream.carousel import HEADER_BITS, MAX_WORDS, WORD, code_slice
from ..bitstream.fountain import whole_parts
from ..bitstream.header import check
from ..bitstream.intra import IntraFrame, code_intra_frame
from ..bitstream.optional import RECALL, code_optional_parts
from ..bitstream.packets import LOSSY_OVERHEAD, wrap_lossy
from ..bitstream.payloads import BASE_ODDS, OPTIONAL_ODDS
from ..bitstream.range_coder import RangeDecoder, RangeEncoder
from ..bitstream.report import Report, read_report
from ..bitstream.video import (
    GENERATIONS,
    PERSONS,
    CodedFrame,
    FrameSyntax,
    FrameType,
    Label,
    LikenessName,
    code_label,
)
from ..likeness_store import LikenessStore, StoredLikeness, recall_of
from . import schedule
from .carousel import CarouselSender
from .guard import GuardedEncoder
from .inter import InterEncoder
from .packet_plan import Carrier, PacketPlan
from .packetiser import MOVING_BITS, TYPE_BITS, Packetiser, StreamSetup
from .source import SourcePicture

PACKET_SECONDS = ((900, 2400), (1.5, 1.0))  # at these rates and between them, unless a largest packet is given
HEADER_BYTES = 12
RECENT_PERSONS = 64  # whose names are not given again
MIN_LIFE_SECONDS = 4.0  # of a likeness that is renewed, so that a generation's number cannot soon come round
REPORT_SECONDS = 7.0  # after which a report is stale
FRESH_SECONDS = 0.7  # for which a new base may itself be shown as live
MAX_EAGER_SHARE = 0.25  # of the rate: a base that takes more never goes round faster
STORED_TRIES = 4
RECALL_SECONDS = (0, 1, 2.5, 5, 10)  # after which a recall is sent again; the last goes on


def lossy_plan(carrier: Carrier, fps: int, seconds: float | None) -> PacketPlan:
    usual = float(np.interp(carrier.bitrate, *PACKET_SECONDS))
    if carrier.max_packet:
        usual = carrier.cost(carrier.max_packet) / carrier.bitrate
    return PacketPlan(carrier, min(seconds or inf, usual), fps, HEADER_BYTES, bool(seconds))


class LossyPacketiser(Packetiser):
    is_lossy = True

    def __init__(self, setup: StreamSetup, loss: float, store: LikenessStore | None) -> None:
        super().__init__(setup)
        self._loss, self._store = loss, store
        self._name, self._persons = LikenessName(), deque([0], RECENT_PERSONS)
        self._label = Label()  # of the open packet
        code_optional_parts(writer := RangeEncoder(), setup.optional)
        self._base, self._optional = CarouselSender(), CarouselSender(writer.finish())
        self._stand_in = FrameType.WAITING  # for frames while the base is on its way
        self._recall, self._recall_times, self._stored = b"", deque[float](), 0
        self._report: tuple[Report, int] | None = None  # with the frame at which it came

    def forget(self) -> None:
        super().forget()
        self._name = LikenessName()

    def add_face(self, source: SourcePicture) -> None:
        if not self.inter_encoder and self._close_early():
            self._begin(source)
        elif self.inter_encoder and not self._is_open and self._wants_renewal(self.inter_encoder):
            self._renew(self.inter_encoder, source)
        self._open(source)
        self._load_carousels()
        if not self.inter_encoder:
            self._add(CodedFrame(FrameType.WAITING))
        elif not self._base.is_out:
            self._add(CodedFrame(self._stand_in))
        else:
            is_first = bool(self._base.owed) and self._stand_in == FrameType.WAITING
            if is_first and not self._recall and self._age <= FRESH_SECONDS:
                self._add(CodedFrame(FrameType.INTRA))
            else:
                self._add_inter_frame(self.inter_encoder, source)
            self._is_urgent = is_first

    def add_notice(self, frame_type: FrameType) -> None:
        self._open(None)
        self._load_carousels()
        self._add(CodedFrame(frame_type))

    def hear(self, report: bytes) -> None:
        if not (heard := read_report(report)):
            return
        self._report = heard, self._rate.frame
        if self._parts and self._far_end:
            self._parts.hear(heard.lacking)

    @property
    def _latest_report(self) -> Report | None:
        is_fresh = self._report and self._rate.frame - self._report[1] <= REPORT_SECONDS * self._plan.fps
        return self._report[0] if self._report and is_fresh else None

    @property
    def _far_end(self) -> Report | None:
        """What it holds of the present likeness, if it has lately said."""
        report = self._latest_report
        return report if report and report.name == self._name else None

    @property
    def _blind_loss(self) -> float | None:
        return None if self._far_end else self._loss

    @property
    def _overhead(self) -> int:
        return LOSSY_OVERHEAD

    @property
    def _tail_bits(self) -> float:
        return super()._tail_bits + 2 + self._base.bits + self._optional.bits

    @property
    def _side_bits(self) -> float:
        repeats = self._base_rounds() * self._base.words + self._optional_rounds() * self._optional.words
        return super()._side_bits + 8 * WORD * repeats

    def _begin(self, source: SourcePicture) -> None:
        """A new person's likeness, from the store if one there still fits."""
        self._base, self._recall = CarouselSender(), b""
        for stored in islice(self._store.newest() if self._store else (), STORED_TRIES):
            code_intra_frame(RangeDecoder(stored.base), self._model, intra := IntraFrame())
            if inter_encoder := GuardedEncoder.resumed(source, intra, whole_parts(stored.string), self._options):
                self._announce(inter_encoder, stored.string)
                self._recall, self._recall_times = recall_of(stored), deque(RECALL_SECONDS)
                break
        else:
            if inter_encoder := GuardedEncoder.started(source, self._base_budget(), self._options):
                self._announce(inter_encoder)
            else:
                return
        person = int.from_bytes(check(self._model, self._base.message)) % PERSONS + 1
        while person in self._persons:
            person = person % PERSONS + 1
        self._persons.append(person)
        self._name, self._stand_in = LikenessName(person), FrameType.WAITING

    def _wants_renewal(self, inter_encoder: InterEncoder) -> bool:
        is_time = self._age >= MIN_LIFE_SECONDS and self._rate.seconds_left > schedule.JOINING_SECONDS
        return is_time and inter_encoder.wants_renewal

    def _renew(self, inter_encoder: InterEncoder, source: SourcePicture) -> None:
        if renewed := inter_encoder.renewed(source, self._base_budget()):
            self._announce(renewed)
            self._name = LikenessName(self._name.person, (self._name.generation + 1) % GENERATIONS)
            self._stand_in = FrameType.HOLD

    def _announce(self, inter_encoder: InterEncoder, string: bytes = b"") -> None:
        self._adopt(inter_encoder, string)
        code_intra_frame(writer := RangeEncoder(), self._model, inter_encoder.intra)
        base = writer.finish() or bytes(1)
        self._base, self._recall, self._stored = CarouselSender(base + bytes(len(base) % WORD)), b"", len(string)

    def _base_budget(self) -> float:
        """As many whole packets' worth as comes nearest to what the schedule wants, if that is less."""
        wanted = min(schedule.base_bits(self._face_rate, self._rate.seconds_left), 8 * WORD * MAX_WORDS)
        free = 8 * (self._plan.carrier.largest - HEADER_BYTES - WORD) - HEADER_BITS - self._next_speech_bits
        free = max(free, schedule.MIN_INTRA_BITS)
        return min(wanted, free * max(round(wanted / free), 1)) // (8 * WORD) * (8 * WORD)

    def _base_rounds(self) -> float:
        """Per frame. The wait of a late receiver is a whole number of packets, of which one may close early."""
        far_end, frames = self._far_end, self._plan.frames
        if not self.inter_encoder or (far_end and far_end.has_base) or self._rate.seconds_left < 1:
            return 0
        rounds = 1 / max(schedule.JOINING_SECONDS * self._plan.fps // frames * frames - 1, 2 * frames)
        share = rounds * self._plan.fps * 8 * WORD * self._base.words / self._face_rate
        is_eager = self._loss >= schedule.RARE_LOSS and self._age < schedule.EAGER_SECONDS and share < MAX_EAGER_SHARE
        return rounds * (1 + is_eager)

    def _optional_rounds(self) -> float:
        report, bits = self._latest_report, 8 * WORD * self._optional.words
        if report and report.has_optional_parts:
            return 0
        return 1 / max(bits / (schedule.CAPTION_SHARE * self._face_rate), schedule.JOINING_SECONDS) / self._plan.fps

    def _load_carousels(self) -> None:
        kept = TYPE_BITS + (2 * MOVING_BITS if self.inter_encoder and not self._base.owed else 0)  # for the frame
        for carousel, rounds in ((self._optional, self._optional_rounds()), (self._base, self._base_rounds())):
            if carousel is self._optional or self.inter_encoder:
                carousel.load(rounds, self._bit_budget() - kept)
                self._settle()

    def _write_head(self, source: SourcePicture | None) -> None:
        label = Label(self._sequence, self._name, self._rate.frame, self._rate.is_finite)
        self._label, self._syntax = code_label(self._writer, label), FrameSyntax(self._model, label.sequence.k, True)
        code_optional_parts(self._writer, {RECALL: self._recall} if self._is_recall_due() else {})
        self._write_piece(source, self._label.number, may_grow=not self._base.owed)
        if self.inter_encoder:
            self.inter_encoder.restart()
        if self._store and self._parts and self._parts.whole > self._stored:
            self._stored = self._parts.whole
            self._store.save(StoredLikeness(self._base.message, self._parts.sent[: self._stored]))
        if self._voice:
            report = self._latest_report
            self._voice.expect_loss = min(self._loss, (self._loss + report.loss) / 2) if report else self._loss

    def _is_recall_due(self) -> bool:
        times = self._recall_times
        if not self.inter_encoder or not self._recall or self._age < times[0]:
            return False
        times.append(times[-1] + RECALL_SECONDS[-1])
        times.popleft()
        return True

    def _wrapped(self) -> bytes:
        code_slice(self._writer, BASE_ODDS, self._base.take(self._label.number))
        code_slice(self._writer, OPTIONAL_ODDS, self._optional.take(self._label.number))
        return wrap_lossy(self._model, self._writer.finish())

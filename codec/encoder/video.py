"""Frames to packets, in one pass and with no look-ahead."""

from math import ceil, nan

from ...models.arrays import Floats, Picture
from ...models.model import Model, load_model
from ...models.tracking.tracker import Tracker
from ...models.tracking.window import WindowFollower
from ..bitstream.aspect import aspect_of
from ..bitstream.fields import MAX_K
from ..bitstream.header import StreamKind, first_byte
from ..bitstream.inter import motion_of
from ..bitstream.intra import Region
from ..bitstream.still import BUDGETS
from ..bitstream.video import FRAME_RATES, CodedFrame, FrameType, SequenceHeader
from ..decoder.still import appearance_count
from .inter import InterEncoder, InterOptions
from .packetiser import END_BITS, PREAMBLE_BITS, Carrier, LossyPacketiser, Packetiser, ReliablePacketiser, idle_bits
from .rate_control import RateController, StepController
from .source import SourcePicture, check_options, check_picture, own_landmarks, take_source

BITRATES = range(100, 64001)
MIN_PACKET = 48
LEAD, LOSSY_LEAD = 1.0, 0.5  # seconds ahead of the rate
MIN_LIKENESS_BITS = 8 * BUDGETS[0]
LIKENESS_SECONDS = 2.0  # of the rate: every later frame builds on it
AMPLE_LIKENESS = (2000, 0.6)  # bits plus seconds; finer detail than this goes stale before it pays
LIKENESS_SHARE = 0.3  # of a short clip
MIN_LIKENESS_SECONDS = 0.5  # a new person waits until this much can be spent on them
LOSSY_LIKENESS_SECONDS, LOSSY_LIKENESS_BITS = 0.6, 720
BLINK_SECONDS = 0.25  # a face that is lost for no longer than this is held


class VideoEncoder:
    """A file is `header`, then `record(packet)` for each packet that `push` and `flush` give.

    With `expect_loss` above 0 each packet stands alone. `frame_count`, if known, keeps the whole within the rate
    times the duration. `packet_overhead` is the bytes that the carrier adds to each packet; None means a file's.
    """

    def __init__(
        self,
        bitrate: int = 2400,
        fps: int = 10,
        *,
        k: int | None = None,
        region: Region = "portrait",
        crop: bool = True,
        expect_loss: float = 0.0,
        frame_count: int | None = None,
        max_packet: int | None = None,
        packet_overhead: int | None = None,
        model: Model | None = None,
    ) -> None:
        check_options(k, region)
        self._model = model or load_model()
        motion_of(self._model)
        self._carrier = Carrier(bitrate, max_packet, packet_overhead)
        self._fps, self._k, self._region, self._crop = fps, None if k is None else min(k, MAX_K), region, crop
        self._loss, self._frame_count = expect_loss, frame_count
        self._check_rates()
        self.header = first_byte(StreamKind.LOSSY_VIDEO if expect_loss else StreamKind.VIDEO, self._model)
        self.k = 0  # the most appearance parameters that a likeness has had
        idle = idle_bits(self._carrier, fps, bool(expect_loss))
        self._rate_control = RateController(bitrate, fps, frame_count, LOSSY_LEAD if expect_loss else LEAD, idle)
        self._rate_control.spend(8 * len(self.header))
        self._tracker, self._windows = Tracker(fps), WindowFollower(fps)
        self._packetiser: Packetiser | None = None
        self._inter_encoder: InterEncoder | None = None
        self._step_control = StepController(0)
        self._aspect = self._unseen = self._measured = 0
        self._decibels = 0.0

    @property
    def quality(self) -> float:
        """The face's mean PSNR over about one frame a second; nan if no face has been sent."""
        return self._decibels / self._measured if self._measured else nan

    def push(self, frame: Picture) -> list[bytes]:
        """Code one RGB frame, and give the packets that are now complete."""
        check_picture(frame)
        if self._rate_control.frame == self._frame_count:
            raise ValueError(f"there are more frames than the {self._frame_count} announced")
        packetiser = self._packetiser = self._packetiser or self._start(frame)
        if not self._crop and aspect_of(*frame.shape[:2]) != self._aspect:
            raise ValueError("the frames change shape: let them be cropped")
        if isinstance(packetiser, LossyPacketiser) and not packetiser.frames:
            packetiser.open()
        sighting = self._tracker.track(frame)
        self._unseen = 0 if sighting else self._unseen + 1
        if sighting:
            self._code_face(packetiser, frame, sighting.landmarks, sighting.continuous)
        else:
            packetiser.add(
                CodedFrame(
                    FrameType.HOLD
                    if self._inter_encoder and self._unseen <= BLINK_SECONDS * self._fps
                    else FrameType.ABSENT
                )
            )
        if self._rate_control.is_last_frame or packetiser.is_full(
            0.5 * min(self._rate_control.fair(), 4 * self._carrier.largest)
        ):
            packetiser.close(finish=self._rate_control.is_last_frame)
        self._rate_control.next_frame()
        if isinstance(packetiser, LossyPacketiser):
            packetiser.save()
        return self._taken()

    def flush(self) -> list[bytes]:
        """The packet of the frames not yet given out. More frames may follow."""
        if self._packetiser:
            self._packetiser.close(finish=True)
        return self._taken()

    def _check_rates(self) -> None:
        bitrate, fps = self._carrier.bitrate, self._fps
        for name, value, allowed in (("bit rate", bitrate, BITRATES), ("frame rate", fps, FRAME_RATES)):
            if value not in allowed:
                raise ValueError(f"the {name} must be a whole number from {allowed[0]} to {allowed[-1]}, not {value}")
        if not 0 <= self._loss < 1:
            raise ValueError(f"the expected loss must be from 0 to below 1, not {self._loss}")
        if self._carrier.largest < MIN_PACKET:
            raise ValueError(f"video needs packets of at least {MIN_PACKET} bytes")
        idle = idle_bits(self._carrier, fps, bool(self._loss))
        if idle * fps > 0.7 * bitrate:
            raise ValueError(f"these packets need at least {ceil(idle * fps / 0.7)} bit/s")
        if self._frame_count is not None:
            if self._frame_count < 1:
                raise ValueError("the clip has no frames")
            least = MIN_LIKENESS_BITS + (4 if self._loss else 2) * self._carrier.cost(9) + idle * self._frame_count
            needed = ceil(least * fps / self._frame_count)
            if bitrate < needed:
                raise ValueError(f"the clip is too short to hold a picture at {bitrate} bit/s: it needs {needed} bit/s")

    def _start(self, frame: Picture) -> Packetiser:
        self._aspect = 0 if self._crop else aspect_of(*frame.shape[:2])
        shared = self._model, SequenceHeader(self._fps, self._aspect, self._k), self._carrier, self._rate_control
        return (
            LossyPacketiser(*shared, self._loss) if self._loss else ReliablePacketiser(*shared, bool(self._frame_count))
        )

    def _taken(self) -> list[bytes]:
        packets = list(self._packetiser.ready) if self._packetiser else []
        if self._packetiser:
            self._packetiser.ready.clear()
        return packets

    def _code_face(self, packetiser: Packetiser, frame: Picture, landmarks: Floats, continuous: bool) -> None:
        if not continuous:
            self._windows = WindowFollower(self._fps)
        landmarks = own_landmarks(self._model, frame, landmarks)
        window = self._windows.follow(landmarks, frame.shape) if self._crop else None
        source = take_source(self._model, frame, landmarks, self._region, window)
        if self._inter_encoder and (not continuous or (self._inter_encoder.intra.grey and not source.grey)):
            self._inter_encoder = None
            if isinstance(packetiser, LossyPacketiser):
                packetiser.begin(None)
        if self._inter_encoder and isinstance(packetiser, LossyPacketiser) and not packetiser.frames:
            self._tend_likeness(packetiser, self._inter_encoder, source)
        if self._inter_encoder:
            self._code_inter_frame(packetiser, self._inter_encoder, source)
        else:
            self._code_likeness(packetiser, source)
        if self._inter_encoder and (not self._measured or self._rate_control.frame % self._fps == self._fps // 2):
            self._decibels += self._inter_encoder.quality(source)
            self._measured += 1

    def _code_likeness(self, packetiser: Packetiser, source: SourcePicture) -> None:
        wanted, least = self._likeness_bits()
        if packetiser.frames and packetiser.space() < wanted:
            packetiser.close()
            if isinstance(packetiser, LossyPacketiser):
                packetiser.open()
        bit_budget = self._likeness_budget(packetiser)
        options = InterOptions(self._fps, self._k, bool(self._loss), self._carrier.bitrate)
        if bit_budget < min(least, packetiser.space() - 8) or not (
            inter_encoder := InterEncoder.started(source, bit_budget, options)
        ):
            packetiser.add(CodedFrame(FrameType.WAITING))
            return
        self._inter_encoder = inter_encoder
        self.k = max(self.k, appearance_count(self._model, inter_encoder.intra))
        self._step_control = StepController(inter_encoder.first_qp)
        if isinstance(packetiser, LossyPacketiser):
            packetiser.begin(inter_encoder)
            self._code_inter_frame(packetiser, inter_encoder, source)
        else:
            packetiser.add(CodedFrame(FrameType.INTRA, inter_encoder.intra))
            packetiser.close(finish=self._rate_control.is_last_frame)

    def _tend_likeness(self, packetiser: LossyPacketiser, inter_encoder: InterEncoder, source: SourcePicture) -> None:
        if packetiser.wants_renewal(inter_encoder):  # noqa: SIM102
            if renewed := inter_encoder.renewed(source, self._likeness_budget(packetiser, self._rate_control.savings)):
                self._inter_encoder = renewed
                packetiser.begin(self._inter_encoder, is_usual=True)
                return
        packetiser.repeat_likeness(inter_encoder, source)

    def _likeness_budget(self, packetiser: Packetiser, savings: float = 0) -> float:
        spare = PREAMBLE_BITS + self._carrier.cost(2 * packetiser.overhead) if self._loss else 8
        return min(self._likeness_bits()[0], packetiser.space() - 8, packetiser.affordable() + savings - spare)

    def _likeness_bits(self) -> tuple[float, float]:
        """The bits that a likeness should have, and the fewest that it may."""
        rate = self._carrier.bitrate
        if self._loss:
            wanted = max(rate * LOSSY_LIKENESS_SECONDS, LOSSY_LIKENESS_BITS)
        else:
            wanted = min(rate * LIKENESS_SECONDS, AMPLE_LIKENESS[0] + rate * AMPLE_LIKENESS[1])
        least = rate * MIN_LIKENESS_SECONDS
        if self._frame_count:
            left = self._frame_count - self._rate_control.frame
            wanted = min(wanted, rate * max(LIKENESS_SHARE * left, 1) / self._fps)
            least = least if left > 2 * self._fps else 0
        wanted = min(max(wanted, MIN_LIKENESS_BITS), 8 * BUDGETS[-1])
        return wanted, max(min(least, wanted), MIN_LIKENESS_BITS)

    def _code_inter_frame(self, packetiser: Packetiser, inter_encoder: InterEncoder, source: SourcePicture) -> None:
        fair = self._rate_control.fair() - packetiser.frame_overhead
        usual = self._step_control.choose(fair)
        if self._loss and packetiser.syntax.inter and not packetiser.syntax.inter.context.age:
            inter_encoder.restart()
        if candidate := inter_encoder.encode(source, usual, packetiser.bit_budget() - END_BITS):
            bits, qp = packetiser.add(CodedFrame(FrameType.INTER, inter=candidate.inter)) or 0, candidate.inter.qp
            inter_encoder.accept(candidate)
            self._step_control.note(usual if abs(qp - usual) < 3 else qp, bits, fair)
        else:
            packetiser.add(CodedFrame(FrameType.HOLD))

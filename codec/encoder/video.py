"""Frames to packets, in one pass and with no look-ahead."""

from math import ceil, nan
from typing import TYPE_CHECKING

from ...models.arrays import Array, Floats, Picture
from ...models.finder import turned_back, upright
from ...models.model import load_model
from ...models.tracking.tracker import Tracker
from ...models.tracking.window import WindowFollower
from ..arguments import ModelOrPath, own_model
from ..bitstream.aspect import aspect_of
from ..bitstream.fields import MAX_K
from ..bitstream.header import StreamKind, first_byte
from ..bitstream.inter import motion_of
from ..bitstream.intra import Region
from ..bitstream.optional import caption_parts, optional_bits
from ..bitstream.video import FRAME_RATES, FrameType, SequenceHeader
from ..decoder.still import appearance_count
from ..likeness_store import Folder, LikenessStore, prepare_folder
from .guard import Guard, Verdict
from .lossy_packetiser import LossyPacketiser, lossy_plan
from .packet_plan import Carrier
from .packetiser import Packetiser, StreamSetup
from .plain_packetiser import PlainPacketiser, plain_plan
from .rate_control import CALL_LEAD, LOSSY_LEAD, PLAIN_LEAD, RateController
from .schedule import MIN_INTRA_BITS
from .source import check_options, check_picture, own_landmarks, take_source

if TYPE_CHECKING:
    from ..voice.encoder import VoiceEncoder

BITRATES = range(100, 64001)
MIN_PACKET = 48
MAX_IDLE_SHARE = 0.7  # of the rate, for packets that say nothing
MIN_FACE_RATE = 200  # beside a voice
BLINK_SECONDS = 0.25  # a face that is lost for no longer than this is held
SKIPPED_SECONDS = 2.0  # and one that the camera's frames skip


class VideoEncoder:
    """A file is `header`, then `record(packet)` for each packet that `push`, `flush` and `finish` give.

    With `expect_loss` above 0 each packet stands alone. `frame_count`, if known, keeps the whole within the rate
    times the duration. `packet_overhead` is the bytes that the carrier adds to each packet; None means a file's.
    `packet_seconds` asks for low delay: packets no longer than that, and little lead over the rate.
    """

    def __init__(
        self,
        bitrate: int = 2400,
        fps: int = 10,
        *,
        k: int | None = None,
        region: Region = "portrait",
        crop: bool = True,
        voice: bool = False,
        caption: str | None = None,
        expect_loss: float = 0.0,
        frame_count: int | None = None,
        max_packet: int | None = None,
        packet_overhead: int | None = None,
        packet_seconds: float | None = None,
        remember: Folder | None = None,
        model: ModelOrPath = None,
    ) -> None:
        check_options(k, region)
        self._model = own_model(model) or load_model()
        motion_of(self._model)
        self._fps, self._k, self._region, self._crop = fps, None if k is None else min(k, MAX_K), region, crop
        self._loss, self._remember, self._optional = expect_loss, remember, caption_parts(caption)
        carrier = Carrier(bitrate, max_packet, packet_overhead)
        self._check_ranges(carrier, frame_count, packet_seconds)
        self._plan = (lossy_plan if expect_loss else plain_plan)(carrier, fps, packet_seconds)
        self._voice = _voice_encoder(bitrate, fps, expect_loss) if voice else None
        self._check_rate(frame_count)
        if remember is not None:
            prepare_folder(remember)
        self.header = first_byte(StreamKind.LOSSY_VIDEO if expect_loss else StreamKind.VIDEO, self._model)
        self.k = 0  # the most appearance parameters that a likeness has had
        lead = CALL_LEAD if packet_seconds else LOSSY_LEAD if expect_loss else PLAIN_LEAD
        self._rate_control = RateController(bitrate, fps, frame_count, lead, self._least_rate / fps)
        self._rate_control.spend(8 * len(self.header))
        self._tracker, self._windows, self._guard = Tracker(fps, fixed_shape=not crop), WindowFollower(fps), Guard(fps)
        self._packetiser: Packetiser | None = None
        self._aspect = self._unseen = self._measured = 0
        self._decibels = 0.0

    @property
    def quality(self) -> float:
        """The face's mean PSNR over about one frame a second; nan if no face has been sent."""
        return self._decibels / self._measured if self._measured else nan

    def push(self, frame: Picture | None, sound: Array | None = None) -> list[bytes]:
        """Code one RGB frame with its samples, and give the packets that are now complete.

        None stands for a frame that was skipped, and for silence.
        """
        self._check_frame(frame, sound)
        sighting = None if frame is None else self._tracker.track(frame)
        packetiser = self._packetiser = self._packetiser or self._start(frame)
        packetiser.begin_frame(sound)
        self._unseen = 0 if sighting else self._unseen + 1
        if frame is not None and sighting:
            self._code_face(packetiser, frame, sighting.landmarks, sighting.continuous)
        else:
            is_brief = self._unseen <= (SKIPPED_SECONDS if frame is None else BLINK_SECONDS) * self._fps
            packetiser.add_notice(FrameType.HOLD if is_brief and self._measured else FrameType.ABSENT)
        return packetiser.end_frame()

    def flush(self) -> list[bytes]:
        """The packet of the frames not yet given out. More frames may follow."""
        return self._packetiser.flush(finish=False) if self._packetiser else []

    def finish(self) -> list[bytes]:
        """As `flush`, and say that the stream ends here. The last of `frame_count` frames does so by itself."""
        return self._packetiser.flush(finish=True) if self._packetiser else []

    def hear(self, report: bytes) -> None:
        """Take the far end's `VideoDecoder.report()`, and stop repeating what it holds. Not while `push` runs."""
        if self._packetiser:
            self._packetiser.hear(report)

    @property
    def _least_rate(self) -> float:
        """What the timeline and the voice take."""
        return self._plan.idle_bits * self._fps + (self._voice.mode.rate if self._voice else 0)

    def _check_ranges(self, carrier: Carrier, frame_count: int | None, packet_seconds: float | None) -> None:
        for name, value, allowed in (("bit rate", carrier.bitrate, BITRATES), ("frame rate", self._fps, FRAME_RATES)):
            if value not in allowed:
                raise ValueError(f"the {name} must be a whole number from {allowed[0]} to {allowed[-1]}, not {value}")
        if not 0 <= self._loss < 1:
            raise ValueError(f"the expected loss must be from 0 to below 1, not {self._loss}")
        least = MIN_PACKET + (0 if self._loss else int(optional_bits(self._optional) / 8))
        if carrier.largest < least:
            raise ValueError(f"video needs packets of at least {least} bytes")
        if frame_count is not None and frame_count < 1:
            raise ValueError("the clip has no frames")
        if packet_seconds is not None and not packet_seconds > 0:
            raise ValueError(f"a packet must span more than 0 seconds, not {packet_seconds}")
        if self._remember is not None and not self._loss:
            raise ValueError("a likeness is remembered only in a stream that expects loss")

    def _check_rate(self, frame_count: int | None) -> None:
        plan, bitrate = self._plan, self._plan.carrier.bitrate
        if bitrate < (needed := ceil(plan.idle_bits * self._fps / MAX_IDLE_SHARE)):
            raise ValueError(f"these packets need at least {needed} bit/s")
        if self._voice and bitrate < (needed := ceil(self._least_rate + MIN_FACE_RATE)):
            raise ValueError(f"voice in these packets needs at least {needed} bit/s, not {bitrate}")
        if frame_count:
            least = MIN_INTRA_BITS + optional_bits(self._optional) + 2 * plan.empty_bits + 96
            if bitrate < (needed := ceil(least * self._fps / frame_count + self._least_rate)):
                raise ValueError(f"the clip is too short to hold a picture at {bitrate} bit/s: it needs {needed} bit/s")

    def _check_frame(self, frame: Picture | None, sound: Array | None) -> None:
        if frame is not None:
            check_picture(frame)
        if not self._rate_control.frames_left:
            raise ValueError(f"there are more frames than the {self._rate_control.frame} announced")
        if self._packetiser and self._packetiser.is_finished:
            raise ValueError("the stream has been finished")
        if sound is not None and not self._voice:
            raise ValueError("sound needs an encoder with voice=True")
        if not self._crop and not self._packetiser and frame is None:
            raise ValueError("the first frame gives an uncropped stream its shape, so it cannot be skipped")
        if not self._crop and self._packetiser and frame is not None and aspect_of(*frame.shape[:2]) != self._aspect:
            raise ValueError("the frames change shape: let them be cropped")

    def _start(self, frame: Picture | None) -> Packetiser:
        self._aspect = 0 if self._crop or frame is None else aspect_of(*frame.shape[:2])
        aspect = 0 if self._crop or frame is None else aspect_of(*upright(frame, self._tracker.turns).shape[:2])
        sequence = SequenceHeader(self._fps, aspect, self._k, self._voice is not None)
        setup = StreamSetup(self._model, sequence, self._plan, self._rate_control, self._voice, self._optional)
        if not self._loss:
            return PlainPacketiser(setup)
        store = None
        if self._remember is not None:  # with the region, so that surroundings once sent never return unasked
            store = LikenessStore(self._remember, "sent", self._model, f"{self._k} {aspect} {self._region}")
        return LossyPacketiser(setup, self._loss, store)

    def _code_face(self, packetiser: Packetiser, frame: Picture, landmarks: Floats, continuous: bool) -> None:
        if not continuous:
            self._windows = WindowFollower(self._fps)
        frame, landmarks = upright(frame, self._tracker.turns), turned_back(landmarks, frame, self._tracker.turns)
        landmarks = own_landmarks(self._model, frame, landmarks)
        window = self._windows.follow(landmarks, frame.shape) if self._crop else None
        source, known = take_source(self._model, frame, landmarks, self._region, window), packetiser.inter_encoder
        if known and (not continuous or (known.intra.grey and not source.grey)):
            packetiser.forget()
        verdict = self._guard.judge(source, packetiser.inter_encoder)
        if verdict in (Verdict.HOLD, Verdict.NOTICE):
            packetiser.add_notice(FrameType.HOLD if verdict is Verdict.HOLD else FrameType.COVERED)
            return
        if verdict is Verdict.NEW_LIKENESS:
            packetiser.forget()
        packetiser.add_face(source)
        if not (inter_encoder := packetiser.inter_encoder):
            return
        if inter_encoder is not known:
            self.k = max(self.k, appearance_count(self._model, inter_encoder.intra))
        if not self._measured or self._rate_control.frame % self._fps == self._fps // 2:
            self._decibels += inter_encoder.quality(source)
            self._measured += 1


def _voice_encoder(bitrate: int, fps: int, expect_loss: float) -> "VoiceEncoder":
    from ..voice.encoder import VoiceEncoder  # only a stream with voice loads Codec 2

    return VoiceEncoder(bitrate, fps, expect_loss)

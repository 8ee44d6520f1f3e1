"""Frames to packets, in one pass and with no look-ahead."""

from math import ceil, nan

from ...models.arrays import Floats, Picture
from ...models.model import Model, load_model
from ...models.tracking.tracker import Tracker
from ...models.tracking.window import WindowFollower
from ..bitstream.header import Kind, first_byte
from ..bitstream.intra import MAX_K, STEPS, Region, aspect_of
from ..bitstream.video import FRAME_RATES, Cue, Entry, Settings, motion_of
from ..decoder.still import BUDGETS
from ..description import appearance_count
from .inter import Take
from .intra import choose_portraits
from .packetiser import PREAMBLE_BITS, Carrier, LossyPacker, Packer, ReliablePacker, idle_bits
from .rate_control import Purse, Stepper
from .source import Source, check_options, check_picture, own_landmarks, take_source

BITRATES = range(100, 64001)
SMALLEST_PACKET = 48
LEAD, LOSSY_LEAD = 1.0, 0.5  # seconds ahead of the rate
MIN_LIKENESS_BITS = 8 * BUDGETS[0]
LIKENESS_SECONDS = 2.0  # of the rate: every later frame builds on it
AMPLE_LIKENESS = (2000, 0.6)  # bits plus seconds; finer detail than this goes stale before it pays
LIKENESS_SHARE = 0.3  # of a short clip
MIN_LIKENESS_SECONDS = 0.5  # a new person waits until this much can be spent on them
LOSSY_LIKENESS_SECONDS, LOSSY_LIKENESS_BITS = 0.6, 720
FIRST_STEP = 40  # the first change's step is a third of the way from the likeness's to this
BLINK_SECONDS = 0.25  # a face that is lost for no longer than this is held
BACKDROP_SECONDS = 0.4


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
        self.header = first_byte(Kind.LOSSY_VIDEO if expect_loss else Kind.VIDEO, self._model)
        self.k = 0  # the most appearance parameters that a likeness has had
        idle = idle_bits(self._carrier, fps, bool(expect_loss))
        self._purse = Purse(bitrate, fps, frame_count, LOSSY_LEAD if expect_loss else LEAD, idle)
        self._purse.spend(8 * len(self.header))
        self._tracker, self._windows = Tracker(fps), WindowFollower(fps)
        self._packer: Packer | None = None
        self._take: Take | None = None
        self._stepper = Stepper(0)
        self._aspect = self._unseen = self._measured = 0
        self._decibels = 0.0

    @property
    def quality(self) -> float:
        """The face's mean PSNR over about one frame a second; nan if no face has been sent."""
        return self._decibels / self._measured if self._measured else nan

    def push(self, frame: Picture) -> list[bytes]:
        """Code one RGB frame, and give the packets that are now complete."""
        check_picture(frame)
        if self._purse.frame == self._frame_count:
            raise ValueError(f"there are more frames than the {self._frame_count} announced")
        packer = self._packer = self._packer or self._start(frame)
        if not self._crop and aspect_of(*frame.shape[:2]) != self._aspect:
            raise ValueError("the frames change shape: let them be cropped")
        if isinstance(packer, LossyPacker) and not packer.frames:
            packer.open()
        sighting = self._tracker.track(frame)
        self._unseen = 0 if sighting else self._unseen + 1
        if sighting:
            self._code_face(packer, frame, sighting.landmarks, sighting.continuous)
        else:
            packer.add(Entry(Cue.HOLD if self._take and self._unseen <= BLINK_SECONDS * self._fps else Cue.ABSENT))
        if self._purse.is_last_frame or packer.is_full(0.5 * min(self._purse.fair(), 4 * self._carrier.largest)):
            packer.close(finish=self._purse.is_last_frame)
        self._purse.next_frame()
        if isinstance(packer, LossyPacker):
            packer.save()
        return self._taken()

    def flush(self) -> list[bytes]:
        """The packet of the frames not yet given out. More frames may follow."""
        if self._packer:
            self._packer.close(finish=True)
        return self._taken()

    def _check_rates(self) -> None:
        bitrate, fps = self._carrier.bitrate, self._fps
        for name, value, allowed in (("bit rate", bitrate, BITRATES), ("frame rate", fps, FRAME_RATES)):
            if value not in allowed:
                raise ValueError(f"the {name} must be a whole number from {allowed[0]} to {allowed[-1]}, not {value}")
        if not 0 <= self._loss < 1:
            raise ValueError(f"the expected loss must be from 0 to below 1, not {self._loss}")
        if self._carrier.largest < SMALLEST_PACKET:
            raise ValueError(f"video needs packets of at least {SMALLEST_PACKET} bytes")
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

    def _start(self, frame: Picture) -> Packer:
        self._aspect = 0 if self._crop else aspect_of(*frame.shape[:2])
        shared = self._model, Settings(self._fps, self._aspect, self._k), self._carrier, self._purse
        return LossyPacker(*shared, self._loss) if self._loss else ReliablePacker(*shared, bool(self._frame_count))

    def _taken(self) -> list[bytes]:
        packets = list(self._packer.ready) if self._packer else []
        if self._packer:
            self._packer.ready.clear()
        return packets

    def _code_face(self, packer: Packer, frame: Picture, landmarks: Floats, continuous: bool) -> None:
        if not continuous:
            self._windows = WindowFollower(self._fps)
        landmarks = own_landmarks(self._model, frame, landmarks)
        window = self._windows.follow(landmarks) if self._crop else None
        source = take_source(self._model, frame, landmarks, self._region, window)
        if self._take and (not continuous or (self._take.portrait.grey and not source.grey)):
            self._take = None
            if isinstance(packer, LossyPacker):
                packer.begin(None)
        if self._take and isinstance(packer, LossyPacker) and not packer.frames:
            self._tend_likeness(packer, self._take, source)
        if self._take:
            self._code_change(packer, self._take, source)
        else:
            self._code_likeness(packer, source)
        if self._take and (not self._measured or self._purse.frame % self._fps == self._fps // 2):
            self._decibels += self._take.quality(source)
            self._measured += 1

    def _code_likeness(self, packer: Packer, source: Source) -> None:
        wanted, least = self._likeness_bits()
        if packer.frames and packer.space() < wanted:
            packer.close()
            if isinstance(packer, LossyPacker):
                packer.open()
        room = self._likeness_room(packer)
        if room < min(least, packer.space() - 8) or not (
            portrait := next(choose_portraits(source, room, self._k), None)
        ):
            packer.add(Entry(Cue.WAITING))
            return
        take = self._take = Take(source, portrait)
        self.k = max(self.k, appearance_count(self._model, take.portrait))
        self._stepper = Stepper(take.portrait.step if self._loss else (2 * take.portrait.step + FIRST_STEP) // 3)
        if isinstance(packer, LossyPacker):
            packer.begin(take)
            self._code_change(packer, take, source)
        else:
            packer.add(Entry(Cue.LIKENESS, take.portrait))
            packer.close(finish=self._purse.is_last_frame)

    def _tend_likeness(self, packer: LossyPacker, take: Take, source: Source) -> None:
        if packer.wants_renewal(take):
            usual = take.as_usual(source)
            room = self._likeness_room(packer, self._purse.savings)
            if portrait := next(choose_portraits(usual, room, self._k), None):
                self._take = Take(usual, portrait)
                packer.begin(self._take, is_usual=True)
                return
        packer.repeat_likeness(take, source)

    def _likeness_room(self, packer: Packer, savings: float = 0) -> float:
        spare = PREAMBLE_BITS + self._carrier.cost(2 * packer.overhead) if self._loss else 8
        return min(self._likeness_bits()[0], packer.space() - 8, packer.affordable() + savings - spare)

    def _likeness_bits(self) -> tuple[float, float]:
        """The bits that a likeness should have, and the fewest that it may."""
        rate = self._carrier.bitrate
        if self._loss:
            wanted = max(rate * LOSSY_LIKENESS_SECONDS, LOSSY_LIKENESS_BITS)
        else:
            wanted = min(rate * LIKENESS_SECONDS, AMPLE_LIKENESS[0] + rate * AMPLE_LIKENESS[1])
        least = rate * MIN_LIKENESS_SECONDS
        if self._frame_count:
            left = self._frame_count - self._purse.frame
            wanted = min(wanted, rate * max(LIKENESS_SHARE * left, 1) / self._fps)
            least = least if left > 2 * self._fps else 0
        wanted = min(max(wanted, MIN_LIKENESS_BITS), 8 * BUDGETS[-1])
        return wanted, max(min(least, wanted), MIN_LIKENESS_BITS)

    def _code_change(self, packer: Packer, take: Take, source: Source) -> None:
        history, fair = packer.script.history, self._purse.fair() - packer.frame_overhead
        assert history
        step = usual = self._stepper.choose(fair)
        fit = take.fit(source, step)
        if self._loss and not history.age:
            take.restart()
        room = packer.room()
        mend_backdrop = not self._loss and history.age % ceil(BACKDROP_SECONDS * self._fps) == 0
        while True:
            proposal = take.propose(source, history, fit, step)
            if mend_backdrop:
                take.mend_backdrop(source, proposal.change)
            bits = packer.add(Entry(Cue.CHANGE, change=proposal.change), room) if proposal.bits <= room else None
            if bits is not None:
                take.accept(proposal)
                self._stepper.note(usual if abs(step - usual) < 3 else step, bits, fair)
                return
            if step == STEPS[-1] or room < 8:
                packer.add(Entry(Cue.HOLD))
                return
            step = min(step + (2 if proposal.bits < 1.5 * room else 5), STEPS[-1])
            mend_backdrop = False

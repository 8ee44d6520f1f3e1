"""Each video frame's samples, to each packet's speech."""

import math
from collections import deque

import numpy as np
from pycodec2 import Codec2

from ...models.arrays import Array, Floats
from ...models.media.sound import first_sample
from .activity import HANGOVER, Activity, Listener, band_powers, worth_sending
from .modes import MODES, SLOT, Mode, Slot, first_slot
from .syntax import MAX_REPEATED, Speech

MIN_BITRATE = 1000
MAX_SHARE = 0.41  # of the rate, before range coding and silences; the lowest mode may take more
REPEAT_BITRATE, REPEAT_LOSS = 4400, 0.01  # above both, speech is repeated
REPEATS = 2  # in the packets that follow, which outlasts most bursts


class VoiceEncoder:
    """`push` every frame's sound, and `take` the speech when a packet closes.

    `expect_loss` may be changed at any time; the mode stays.
    """

    def __init__(self, bitrate: int, fps: int, expect_loss: float = 0.0) -> None:
        if bitrate < MIN_BITRATE:
            raise ValueError(f"voice needs at least {MIN_BITRATE} bit/s, not {bitrate}")
        self.expect_loss = expect_loss
        self._bitrate, self._fps = bitrate, fps
        fitting = [mode for mode in MODES if mode.rate * (1 + self.repeats) <= MAX_SHARE * bitrate]
        self.mode = fitting[-1] if fitting else MODES[0]
        self._listener = Listener()
        self._codec, self._hasty_codec = Codec2(self.mode.rate), Codec2(self.mode.rate)
        self._samples: Floats = np.zeros(2 * SLOT)  # the latest
        self._frames = self._whole_slots = self._taken_slots = 0
        self._coded: dict[int, tuple[Activity, Slot]] = {}  # by slot number
        self._sent: deque[tuple[Slot, ...]] = deque(maxlen=REPEATS)

    @property
    def bits(self) -> float:
        """What `take` would cost now."""
        return self._speech(self._new_slots(self._frames), MAX_REPEATED).bits

    def push(self, sound: Array | None) -> None:
        """The next frame's samples; None is silence."""
        start, end = first_sample(self._frames, self._fps), first_sample(self._frames + 1, self._fps)
        sound = np.zeros(end - start, np.int16) if sound is None else np.asarray(sound)
        if sound.dtype != np.int16 or sound.shape != (end - start,):
            raise ValueError(f"this frame's sound must be {end - start} samples of mono int16, at 8000 Hz")
        self._frames += 1
        self._samples = np.concatenate([self._samples[-2 * SLOT :], sound / 32768])
        for number in range(self._whole_slots, end // SLOT):
            samples = self._samples[number * SLOT - end :][:SLOT]
            powers = band_powers(samples - samples.mean())
            self._listener.learn(powers)
            self._coded[number] = self._code(self._codec, samples, powers)
        self._whole_slots = end // SLOT
        if end % SLOT:
            # If a packet ends here, the latest 40 ms stand in for the unfinished slot: to wait would delay all sound.
            earlier, samples = self._samples[-2 * SLOT :].reshape(2, SLOT)
            powers = band_powers(samples - samples.mean())
            self._code(self._hasty_codec, earlier, powers)
            self._coded[end // SLOT] = self._code(self._hasty_codec, samples, powers)

    def take(self, end_frame: int | None = None, room: float = math.inf) -> Speech:
        """The speech not yet taken of the frames before `end_frame`, which defaults to all that were pushed.

        To fit into `room` bits it first gives up repeats, and then its last slots.
        """
        slots = self._new_slots(self._frames if end_frame is None else end_frame)
        speech = self._speech(slots, MAX_REPEATED)
        while room < math.inf and speech.slots and speech.bits > room:
            kept = slots if speech.repeated else speech.slots[:-1]
            speech = self._speech(kept, max(speech.repeated - 1, 0))
        if slots:
            self._sent.append(slots)
        self._taken_slots += len(slots)
        self._coded = {number: slot for number, slot in self._coded.items() if number >= self._taken_slots - HANGOVER}
        return speech

    @property
    def repeats(self) -> int:
        return REPEATS if self._bitrate >= REPEAT_BITRATE and self.expect_loss > REPEAT_LOSS else 0

    def _code(self, codec: Codec2, samples: Floats, powers: Floats) -> tuple[Activity, Slot]:
        activity, gain = self._listener.judge(powers)
        return activity, code_slot(codec, self.mode, (samples - samples.mean()) * gain)

    def _new_slots(self, end_frame: int) -> tuple[Slot, ...]:
        keep = dict(zip(self._coded, worth_sending([activity for activity, _ in self._coded.values()]), strict=True))
        numbers = range(self._taken_slots, first_slot(end_frame, self._fps))
        return tuple(self._coded[number][1] if keep[number] else () for number in numbers)

    def _speech(self, slots: tuple[Slot, ...], most_repeated: int) -> Speech:
        earlier = [slot for packet in self._sent for slot in packet] if self.repeats else []
        while earlier and (len(earlier) > most_repeated or not earlier[0]):
            del earlier[0]
        run = [*earlier, *slots]
        while run and not run[-1]:
            run.pop()
        return Speech(tuple(run), self.mode, len(earlier))


def code_slot(codec: Codec2, mode: Mode, samples: Floats) -> Slot:
    frames = np.clip(samples * 32768, -32768, 32767).astype(np.int16).reshape(mode.frames_per_slot, -1)
    return tuple(mode.unpack(codec.encode(frame)) for frame in frames)

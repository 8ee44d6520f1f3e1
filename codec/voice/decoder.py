"""Each packet's speech, to each video frame's samples."""

import numpy as np
from pycodec2 import Codec2

from ...models.media.sound import Samples, first_sample
from .modes import SLOT, Mode, Slot, first_slot
from .syntax import Speech

_SILENCE = np.zeros(SLOT, np.int16)
_FADE = np.linspace(1, 0, SLOT)


class VoiceDecoder:
    """`push` a packet's speech, then ask for the `sound` of frames in rising order, those of lost packets too.

    Every slot has a fixed place among the frames, so sound cannot drift from the picture.
    """

    def __init__(self, fps: int) -> None:
        self._fps = fps
        self._codecs: dict[Mode, Codec2] = {}
        self._waiting: dict[int, tuple[Mode, Slot]] = {}  # by slot number
        self._playing: tuple[Mode, Slot] | None = None
        self._number, self._samples = -1, _SILENCE  # the last slot that was decoded

    def push(self, speech: Speech, first_frame: int) -> None:
        for number, slot in enumerate(speech.slots, first_slot(first_frame, self._fps) - speech.repeated):
            if slot and number > self._number:
                self._waiting[number] = speech.mode, slot

    def sound(self, frame: int) -> Samples:
        """Zeros where nothing was said, or nothing arrived."""
        start, end = first_sample(frame, self._fps), first_sample(frame + 1, self._fps)
        if start // SLOT > self._number + 1:
            self._waiting = {number: slot for number, slot in self._waiting.items() if number >= start // SLOT}
        slots = [self._slot(number) for number in range(start // SLOT, first_slot(frame + 1, self._fps))]
        return np.concatenate(slots)[start % SLOT :][: end - start]

    def _slot(self, number: int) -> Samples:
        if number != self._number:
            before, self._playing, self._number = self._playing, self._waiting.pop(number, None), number
            if self._playing:
                self._samples = self._decode(*self._playing)
            else:
                self._samples = self._die_away(*before) if before else _SILENCE
        return self._samples

    def _die_away(self, mode: Mode, slot: Slot) -> Samples:
        """The last frame again, without energy: this ends a sound with no click, and starts the next from silence."""
        hushed = tuple(0 if name == "energy" else value for (name, _), value in zip(mode.fields, slot[-1], strict=True))
        return (self._decode(mode, (hushed,) * len(slot)) * _FADE).astype(np.int16)

    def _decode(self, mode: Mode, slot: Slot) -> Samples:
        if mode not in self._codecs:
            self._codecs[mode] = Codec2(mode.rate)
        return np.concatenate([self._codecs[mode].decode(mode.pack(frame)) for frame in slot])

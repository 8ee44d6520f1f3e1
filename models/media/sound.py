"""Sound as the codec takes it: mono, 16 bits, 8000 samples a second."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import av

Samples = NDArray[np.int16]

SOUND_RATE = 8000
_MAX_DRIFT = SOUND_RATE // 50  # samples by which sound may leave its timestamps before it is cut or padded


def first_sample(frame: int, fps: float) -> int:
    """Where the sound of this frame of a clip starts."""
    return int(SOUND_RATE * frame // fps)


class SoundBuffer:
    """Decodes a sound track, and holds it by its timestamps. Wherever the track has nothing, there is silence."""

    def __init__(self) -> None:
        self._pieces: list[tuple[int, Samples]] = []
        self._form: object = None
        self._resampler: av.AudioResampler | None = None
        self._agreement = self._energy = 0.0  # of left and right
        self.end: int | None = None  # of what has been decoded, in samples on the clip's clock

    def add(self, packet: "av.Packet[av.AudioStream]") -> None:
        import av

        try:
            for frame in packet.decode():
                if (form := (frame.format.name, frame.layout.name, frame.rate)) != self._form:
                    self._form, self._resampler = form, av.AudioResampler("s16p", "stereo", SOUND_RATE)
                self._resample(frame)
            if not packet.size:  # the track's end
                self._resample(None)
        except av.FFmpegError:
            return  # a damaged packet is a gap

    def take(self, start: int, stop: int) -> Samples:
        """These samples. Earlier ones are forgotten."""
        samples, spent = np.zeros(stop - start, np.int16), 0
        for at, piece in self._pieces:
            if at >= stop:
                break
            part = piece[max(start - at, 0) : stop - at]
            samples[max(at - start, 0) :][: len(part)] = part
            spent += at + len(piece) <= stop
        del self._pieces[:spent]
        return samples

    def _resample(self, frame: "av.AudioFrame | None") -> None:
        for stereo in self._resampler.resample(frame) if self._resampler else ():
            at = self.end or 0
            if stereo.time is not None and abs(stereo.time * SOUND_RATE - at) > _MAX_DRIFT * (self.end is not None):
                at = round(stereo.time * SOUND_RATE)
                while self._pieces and self._pieces[-1][0] >= at:  # its timestamp was a stray
                    self._pieces.pop()
            self._pieces.append((at, self._mixed(*stereo.to_ndarray().astype(np.float32))))
            self.end = at + stereo.samples

    def _mixed(self, left: NDArray[np.float32], right: NDArray[np.float32]) -> Samples:
        """A balanced microphone in a stereo socket gives opposite channels, whose plain sum is silence."""
        self._agreement += float(left @ right)
        self._energy += float(left @ left + right @ right) / 2
        mix = left - right if self._agreement < -self._energy / 2 else left + right
        return (mix / 2).astype(np.int16)

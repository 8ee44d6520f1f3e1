"""Link packets through FreeDV's real data modems and a simulated HF path. The freedv profiles take these figures."""

import ctypes
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import files

import numpy as np
from numpy.typing import NDArray
from scipy.signal import hilbert

from ..channel.packets import Framing, Kind

SAMPLE_RATE = 8000
MODES = {
    "datac1": (10, 5.0),
    "datac3": (12, 0.0),
    "datac4": (18, -4.0),
}  # codec2's number, and its SNR in dB to work at
DOPPLER_SPREAD = 1.0  # Hz, and below, seconds: the "poor" channel of CCIR 520
PATH_DELAY = 0.002
_NOISE_BANDWIDTH = 3000
_GAP_SECONDS = 0.3  # from one burst to the next: the profiles' tail and key-up
_CRC_BYTES = 2
_BURSTS_AT_ONCE = 20
_LEVEL = 0.25  # leaves room for the fades' peaks and the noise

Sound = NDArray[np.int16]


@dataclass(frozen=True)
class Measurement:
    payload: int
    seconds: float  # of one burst
    loss: float
    burst: float  # the mean number lost in a row
    wrong: int  # packets that passed the link's check and were never sent


class Modem:
    def __init__(self, library: ctypes.CDLL, handle: ctypes.c_void_p) -> None:
        self._library, self._handle = library, handle
        self._call("set_frames_per_burst", 1)
        self.payload = self._call("get_bits_per_modem_frame") // 8 - _CRC_BYTES

    def modulate(self, packet: bytes) -> Sound:
        frame = packet.ljust(self.payload, b"\0")
        frame += (self._library.freedv_gen_crc16(frame, len(frame)) & 0xFFFF).to_bytes(_CRC_BYTES)
        before, body, after = (
            np.zeros(self._call(f"get_n_tx_{part}modem_samples"), np.int16) for part in ("preamble_", "", "postamble_")
        )
        self._call("rawdatapreambletx", before.ctypes)
        self._call("rawdatatx", body.ctypes, frame)
        self._call("rawdatapostambletx", after.ctypes)
        return np.concatenate([before, body, after])

    def demodulate(self, sound: Sound) -> Iterator[bytes]:
        frame, start = ctypes.create_string_buffer(self.payload + _CRC_BYTES), 0
        while (end := start + self._call("nin")) <= len(sound):
            if self._call("rawdatarx", frame, sound[start:].ctypes):
                yield frame.raw[: self.payload]
            start = end

    def _call(self, name: str, *arguments: object) -> int:
        return int(getattr(self._library, f"freedv_{name}")(self._handle, *arguments))


@contextmanager
def open_modem(mode: str) -> Iterator[Modem]:
    """pycodec2 wraps only the voice codec, but the library in its wheel has the modems too."""
    shared = [file for file in files("pycodec2") or () if file.name.startswith(("libcodec2", "codec2-"))]
    if not shared:
        raise OSError("this build of pycodec2 has no library of its own with FreeDV's modems")
    library = ctypes.CDLL(str(shared[0].locate()))
    library.freedv_open.restype = ctypes.c_void_p
    handle = ctypes.c_void_p(library.freedv_open(MODES[mode][0]))
    try:
        yield Modem(library, handle)
    finally:
        library.freedv_close(handle)


def through_multipath(sound: Sound, snr: float, chance: np.random.Generator) -> Sound:
    """Watterson's model: two equal paths that fade on their own, and white noise."""
    analytic = hilbert(sound * _LEVEL)
    power = np.mean((sound[sound != 0] * _LEVEL) ** 2)
    delayed = np.roll(analytic, round(PATH_DELAY * SAMPLE_RATE))
    faded = analytic * _fading(len(sound), chance) + delayed * _fading(len(sound), chance)
    noise = power / 10 ** (snr / 10) * SAMPLE_RATE / 2 / _NOISE_BANDWIDTH
    heard = faded.real / np.sqrt(2) + chance.normal(0, np.sqrt(noise), len(sound))
    return np.asarray(heard.clip(-32768, 32767), np.int16)


def _fading(length: int, chance: np.random.Generator) -> NDArray[np.complex128]:
    """A gain of unit power with a Gaussian Doppler spectrum. The spread is twice its standard deviation."""
    shape = np.exp(-((np.fft.fftfreq(length, 1 / SAMPLE_RATE) / DOPPLER_SPREAD) ** 2))
    gain = np.fft.ifft(shape * (chance.normal(size=length) + 1j * chance.normal(size=length)))
    return np.asarray(gain / np.sqrt(np.mean(np.abs(gain) ** 2)), np.complex128)


def measure(mode: str, count: int, snr: float | None = None, seed: int = 0) -> Measurement:
    chance, framing, gap = (
        np.random.default_rng(seed),
        Framing(0),
        np.zeros(round(_GAP_SECONDS * SAMPLE_RATE), np.int16),
    )
    lost, wrong = [], 0
    for start in range(0, count, _BURSTS_AT_ONCE):
        with open_modem(mode) as sender, open_modem(mode) as receiver:
            size = sender.payload - framing.overhead
            payloads = [chance.bytes(size) for _ in range(min(_BURSTS_AT_ONCE, count - start))]
            bursts = [sender.modulate(framing.pack(Kind.WHOLE, payload)) for payload in payloads]
            sound = np.concatenate([*(part for burst in bursts for part in (gap, burst)), np.tile(gap, 8)])
            sound = through_multipath(sound, MODES[mode][1] if snr is None else snr, chance)
            heard = {packet.payload for packet in map(framing.unpack, receiver.demodulate(sound)) if packet}
        lost += [payload not in heard for payload in payloads]
        wrong += len(heard - set(payloads))
    runs = sum(is_lost for is_lost, _ in itertools.groupby(lost))
    seconds = len(bursts[0]) / SAMPLE_RATE
    return Measurement(sender.payload, seconds, sum(lost) / count, sum(lost) / runs if runs else 1.0, wrong)

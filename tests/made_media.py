"""Sound, HDR pixels and pipes for the tests of reading and writing."""

import io

import numpy as np

from facewire.models.media.tone_mapping import PQ

TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])  # BT.2087


def beep(count, rate=8000):
    return (12000 * np.sin(np.arange(count) * 2 * np.pi * 500 / rate)).astype(np.int16)


def as_hdr(picture, transfer):
    """The PQ or HLG signal, from 0 to 1, that shows this picture with its white at 203 nits."""
    nits = 203 * (picture / 255) ** 2.4 @ TO_BT2020.T
    if transfer == PQ:
        light = (nits / 10000) ** (2610 / 16384)
        return ((3424 / 4096 + 2413 / 128 * light) / (1 + 2392 / 128 * light)) ** (2523 / 32)
    scene = 12 * (nits / 1000) ** (1 / 1.2)
    return np.where(scene <= 1, np.sqrt(scene) / 2, 0.17883277 * np.log(np.maximum(scene, 1) - 0.28466892) + 0.55991073)


class _Unseekable(io.BytesIO):
    def seekable(self):
        return False


def piped(data):
    return io.BufferedReader(_Unseekable(data))

"""HDR and wide-gamut pixels to ordinary 8-bit RGB. Transfers and primaries go by their numbers in ITU-T H.273.

FFmpeg's scaler can do this too, but takes two seconds to prepare, which is more than a photo's whole encoding.
"""

from functools import cache

import cv2
import numpy as np

from ..arrays import Array, Picture

PQ, HLG = 16, 18
_TO_BT709 = {
    9: np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]),  # BT.2020
    12: np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]]),  # Display P3
}
WHITE_NITS = 203  # of paper in HDR: ITU-R BT.2408
DISPLAY_GAMMA = 2.4  # ITU-R BT.1886
KNEE = 0.8  # of white; brighter light is rolled off, so that a highlight on the skin keeps its shape
_WHITE = 2**14  # in 16-bit linear light, which leaves room for highlights
_LEVELS = np.arange(2**16)


def needs_mapping(transfer: int, primaries: int) -> bool:
    return transfer in (PQ, HLG) or primaries in _TO_BT709


def tone_mapped(pixels: Array, transfer: int, primaries: int) -> Picture:
    """From 16-bit RGB."""
    to_light, from_light = _tables(transfer)
    light = to_light.take(pixels)
    if primaries in _TO_BT709:
        light = cv2.transform(light, _TO_BT709[primaries])
    return np.asarray(from_light.take(light), np.uint8)


@cache
def _tables(transfer: int) -> tuple[Array, Array]:
    to_light = np.minimum(_light(_LEVELS / _LEVELS[-1], transfer) * _WHITE + 0.5, _LEVELS[-1])
    light = _LEVELS / _WHITE
    if transfer in (PQ, HLG):
        excess = np.maximum(light - KNEE, 0)
        light = light - excess + excess / (1 + excess / (1 - KNEE))
    return to_light.astype(np.uint16), (255 * np.minimum(light, 1) ** (1 / DISPLAY_GAMMA) + 0.5).astype(np.uint8)


def _light(signal: Array, transfer: int) -> Array:
    """What a display gives for a signal from 0 to 1, with white at 1. The curves are those of ITU-R BT.2100."""
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        nits = 10000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    elif transfer == HLG:
        scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        nits = 1000 * scene**1.2
    else:
        return signal**DISPLAY_GAMMA
    return np.asarray(nits / WHITE_NITS)

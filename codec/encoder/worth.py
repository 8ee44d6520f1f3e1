"""What a bit is worth in each part of the picture. Quality is a weighted sum of the parts' decibels."""

from dataclasses import dataclass
from math import log, log2

import numpy as np

from ...models.analysis.quantiser import LAMBDA
from ..bitstream.intra import QPS

FACE_SHARE = 0.65
LAYER_SHARES = (0.45, 0.25)  # the background counts for more than in a score of decibels: it is most of what shows
UNSEEN_ERROR = 6.0  # squared, per pixel of a layer
COARSE_QPS = ((600, 2400, 9600), (34, 25, 17))  # of the face, by rate
STARVED = 2.9
DOUBLING = 2.1  # decibels that a face gains when its frames' bits double
FEW_BITS, MANY_BITS = 10, 2500  # in a frame: toward either, it gains less
FIRST_SHARE = 0.55  # of the rate: a guess at what the face's frames get
COST_SECONDS = 2.0


def coarseness(qp: int, bitrate: float) -> float:
    """1 while frames at this qp can spare bits for the surround. Past `STARVED` they need the likeness's share too."""
    return float(2 ** max((qp - np.interp(bitrate, *COARSE_QPS)) / 2, 0))


class FrameCost:
    """The bits that the face's frames have lately had. Every other bit is taken from them."""

    def __init__(self, bitrate: int, fps: int) -> None:
        self.bitrate, self.fps, self.bits = bitrate, fps, FIRST_SHARE * bitrate / fps

    def note(self, bits: float) -> None:
        self.bits += (bits - self.bits) / (COST_SECONDS * self.fps)


@dataclass(frozen=True)
class Worth:
    """Of the errors in one part of the picture."""

    share: float  # of the quality
    error: float  # that part's weighted squared error in a usual frame
    frame_bits: float

    def lambda_(self, frames: float) -> float:
        """The squared error that a bit must remove, if that lasts for so many frames."""
        per_bit = FACE_SHARE * DOUBLING / log(2) / (self.frame_bits + FEW_BITS) / (1 + self.frame_bits / MANY_BITS)
        return per_bit * self.error / (10 / log(10) * self.share * frames)

    def qp(self, frames: float) -> int:
        return min(max(round(2 * log2(self.lambda_(frames) / LAMBDA)), QPS[0]), QPS[-1])

"""A peer at its best: what is not scored smoothed away, and resolution and quantiser chosen for each face and rate."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from PIL import Image

from ..models.arrays import Array, Picture
from .curves import MAX_GAP
from .encoders import NEVER, Timing
from .metrics import quality
from .peers import Peer
from .subjects import SIDE, Subject

SIDES = (192, 128, 96, 64, 48, 32, 16, 8, 4)
RUNGS, QUICK_RUNGS = 8, 6  # quality levels tried at each resolution
FADE = 4.0  # pixels over which a face alone runs out into one flat colour
BLURS = (2.5, 5.0)  # of the head and of all else: they count for less, so a peer gains by not spending on their detail


@dataclass(frozen=True)
class Trial:
    """One real encoding. `rung` indexes the peer's levels, `sizes` holds each frame's payload, and `rate` their sum."""

    side: int
    rung: int
    data: bytes
    sizes: list[int]
    rate: float
    quality: float


class Tuner:
    def __init__(
        self, peer: Peer, subject: Subject, region: str, key_interval: int = NEVER, *, blurring: bool = True
    ) -> None:
        self._peer, self._subject, self._region = peer, subject, region
        self._timing = Timing(subject.fps or 1, key_interval)
        self._source = _faded(subject) if region == "face" else _blurred(subject) if blurring else subject.frames
        self._trials: dict[tuple[int, int], Trial] = {}

    def curve(self, min_rate: float, max_rate: float, quick: bool = False) -> list[Trial]:
        """The trials that no other resolution beats, by rising payload rate, reaching past both rates if they can."""
        rungs = np.linspace(0, len(self._peer.levels) - 1, QUICK_RUNGS if quick else RUNGS).round().astype(int).tolist()
        best: list[Trial] = []
        is_spent = False
        sides = [side for side in SIDES if side >= self._peer.min_side]
        for side in sides:
            if side > sides[-1] and is_spent:  # the smallest is always tried: it says how low the peer can go
                continue
            ladder = []
            for rung in rungs:
                ladder.append(trial := self._try(side, rung))
                if trial.rate > max_rate or _is_beaten(trial, best):  # finer steps suit the larger picture better
                    break
            kept = [trial for trial in best if not _is_beaten(trial, _rising(ladder))]
            best = _rising(kept + [trial for trial in ladder if not _is_beaten(trial, best)])
            is_spent = _is_spent(ladder, best, min_rate)
        return self._without_gaps(best, min_rate, max_rate)

    def _without_gaps(self, curve: list[Trial], min_rate: float, max_rate: float) -> list[Trial]:
        """With trials added between points that are too far apart to read between, while any can be found."""
        middles = [
            self.filling(curve, (low.rate * high.rate) ** 0.5) or low
            for low, high in pairwise(curve)
            if high.rate > max(MAX_GAP * low.rate, min_rate) and low.rate < max_rate
        ]
        denser = _rising(curve + middles)
        return curve if denser == curve else self._without_gaps(denser, min_rate, max_rate)

    def filling(self, curve: Sequence[Trial], rate: float) -> Trial | None:
        """The best trial whose payload stays within the rate, searched at the resolutions that are best near it."""
        above = bisect_right(curve, rate, key=lambda trial: trial.rate)
        near = [trial.side for trial in curve[max(above - 1, 0) : above + 1]]
        for side in (side for side in SIDES if min(near) <= side <= max(near)):
            tried = [trial for trial in self._trials.values() if trial.side == side]
            fits = max((trial.rung for trial in tried if trial.rate <= rate), default=-1)
            too_fine = min((trial.rung for trial in tried if trial.rate > rate), default=len(self._peer.levels))
            while too_fine - fits > 1:
                rung = (fits + too_fine) // 2
                fits, too_fine = (rung, too_fine) if self._try(side, rung).rate <= rate else (fits, rung)
        within = [trial for trial in self._trials.values() if trial.rate <= rate]
        return max(within, key=lambda trial: trial.quality, default=None)

    def decode(self, data: bytes) -> Array:
        frames = self._peer.decode(data)
        if len(frames) != len(self._source):
            raise ValueError(f"{self._peer.name} gave {len(frames)} frames for {len(self._source)}")
        return np.array([cv2.resize(frame, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC) for frame in frames])

    def _try(self, side: int, rung: int) -> Trial:
        if (side, rung) not in self._trials:
            data = self._peer.encode(
                np.array([_shrunk(frame, side) for frame in self._source]), self._peer.levels[rung], self._timing
            )
            sizes = self._peer.payloads(data)
            decibels = quality(self._subject, self.decode(data), self._region)
            self._trials[side, rung] = Trial(side, rung, data, sizes, self._subject.rate(max(sum(sizes), 1)), decibels)
        return self._trials[side, rung]


def _is_spent(ladder: list[Trial], best: list[Trial], min_rate: float) -> bool:
    """Whether still smaller pictures could only win below the lowest rate of interest."""
    return all(trial.rate < min_rate for trial in ladder if trial in best) and best[0].rate < min_rate


def _is_beaten(trial: Trial, curve: Sequence[Trial]) -> bool:
    if not curve or trial.rate < curve[0].rate:
        return False
    rates, qualities = np.transpose([(other.rate, other.quality) for other in curve])
    return bool(np.interp(np.log(trial.rate), np.log(rates), qualities) > trial.quality)


def _rising(trials: Sequence[Trial]) -> list[Trial]:
    kept: list[Trial] = []
    for trial in sorted(trials, key=lambda trial: (trial.rate, -trial.quality)):
        if not kept or trial.quality > kept[-1].quality:
            kept.append(trial)
    return kept


def _shrunk(frame: Picture, side: int) -> Picture:
    return np.asarray(Image.fromarray(frame).resize((side, side), Image.Resampling.LANCZOS))


def _faded(subject: Subject) -> Array:
    flat = subject.frames[subject.faces].mean(axis=0, dtype=np.float32)
    faded = []
    for frame, face in zip(subject.frames.astype(np.float32), subject.faces, strict=True):
        weight = _blur(face, FADE)
        edge = _blur(frame * face[..., None], FADE) / np.maximum(weight, 1e-4)
        faded.append(np.where(face[..., None], frame, flat + np.minimum(2 * weight, 1) * (edge - flat)))
    return np.round(faded).astype(np.uint8)


def _blurred(subject: Subject) -> Array:
    blurred = []
    for frame, face, rest in zip(subject.frames, subject.faces, subject.rests, strict=True):
        picture = frame.astype(np.float32)
        for sharp, sigma in zip((face, ~rest), BLURS, strict=True):
            outside = _blur(picture, sigma)
            picture = outside + np.minimum(4 * _blur(sharp, sigma), 1) * (picture - outside)
        blurred.append(picture)
    return np.round(blurred).astype(np.uint8)


def _blur(plane: Array, sigma: float) -> Array:
    return np.atleast_3d(cv2.GaussianBlur(plane.astype(np.float32), (0, 0), sigma))

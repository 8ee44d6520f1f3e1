"""Following a face by analysis through synthesis: the change that best carries an animation to the next frame."""

from dataclasses import dataclass, replace
from functools import lru_cache
from math import log2

import cv2
import numpy as np

from ..appearance.canvas import Canvas
from ..appearance.frame import Frame, resample
from ..appearance.layer import Layer
from ..appearance.shape import similarity, to_points
from ..arrays import Array, Floats
from ..entropy.context_model import step_size
from ..inter.animation import Animation
from ..inter.motion import BLENDS, Borrowing, Change, History, motion_step
from .fitting import Expectation, Fit, Pull, fit_geometry, match_points
from .kernels import blend_sums
from .quantiser import CLASSES, quantise
from .rounding import round_parameters
from .subject import Subject, wanted_vector

PULL = Pull(50, 4)
ROUNDS = 2
CHEAP_MODES = 24  # of each parity
CHEAP_NOISE = 1.5  # squared steps
PRICE = 0.36  # squared steps that a bit is worth
MOTION_PRICE = 0.12
BORROWING_PRICE = 0.4  # higher, since the residual would have mended part of the same error
MAX_BORROWINGS = 6


@dataclass(frozen=True, eq=False)
class Proposal:
    change: Change
    bits: float  # near enough for rate control
    wanted: Floats  # the texture that it aims at
    amounts: Floats  # of the change layer's modes, before quantising


class Follower:
    """One person's face, from the frame in which their likeness was taken."""

    def __init__(self, animation: Animation, first: Subject) -> None:
        self._frame, self._tables = animation.model.frame, animation.model.plain
        self._first_points = first.points
        # The likeness was fitted to the texture, a little off the tracker's points; it should stay just so far off.
        self._bias = animation.vertices[: self._frame.points] - first.points
        self._matched = self._fitted = animation.parameters

    def points_of(self, animation: Animation) -> Array:
        """Where the tracker would find the animated face's points."""
        points = animation.vertices[: self._frame.points]
        return np.asarray(points - similarity(to_points(self._first_points), to_points(points))[0] * self._bias)

    def fit(self, animation: Animation, subject: Subject, step: int) -> Fit:
        frame, geometry, layer = self._frame, animation.geometry, animation.model.change
        turn, _ = similarity(to_points(self._first_points), to_points(subject.points))
        subject = replace(subject, points=subject.points + turn * self._bias)
        matched = match_points(frame, geometry, subject.points, self._matched)
        start = self._fitted + matched - self._matched
        glance = _glance(frame, layer.canvas, subject, geometry.vertices(start), animation.texture)
        _, texture = choose_borrowings(animation, glance, step, 2)
        modes, spreads = _leading(layer)
        shares = spreads**2 / (spreads**2 + np.float32(CHEAP_NOISE * step_size(step) ** 2))
        fit = fit_geometry(
            frame, geometry, subject, Expectation(layer.canvas, texture, modes, shares), start, PULL, ROUNDS
        )
        self._matched, self._fitted = matched, fit.parameters
        return fit

    def propose(self, animation: Animation, history: History, subject: Subject, fit: Fit, step: int) -> Proposal:
        layer, levels = animation.model.change, history.motion_levels(step)
        missing = (fit.parameters - animation.expected_parameters()) / step_size(motion_step(step))
        motion = round_parameters(missing, fit.curvature, levels, self._tables, MOTION_PRICE)
        bits = float(self._tables.costs[0, levels, CLASSES[np.abs(motion)]].sum())

        vertices = animation.geometry.vertices(animation.moved(step, motion))
        wanted = wanted_vector(self._frame, layer.canvas, subject, vertices, animation.texture)
        borrowings, texture = choose_borrowings(animation, wanted, step, MAX_BORROWINGS)
        amounts = layer.measure(wanted - texture, history.audible(step))
        residual = quantise(layer.priors, amounts, step, PRICE, history.clues(step, motion))
        change = Change(step, motion, borrowings)
        if residual.gain > PRICE * step_size(step) ** 2 * residual.bits:
            change.texture, bits = residual.values, bits + residual.bits
        return Proposal(change, bits + len(borrowings) * _borrowing_bits(animation), wanted, amounts)


def choose_borrowings(animation: Animation, wanted: Floats, step: int, most: int) -> tuple[list[Borrowing], Floats]:
    """Greedily, the blends with earlier textures that pay for their bits, and the texture that they give."""
    texture, chosen = animation.texture, list[Borrowing]()
    least_gain = BORROWING_PRICE * step_size(step) ** 2 * _borrowing_bits(animation)
    promising = list(range(len(animation.motion.regions)))
    for _ in range(most):
        for region in list(promising):
            toward, lengths = blend_sums(animation.memory, texture, wanted, animation.motion.regions[region])
            shares = np.clip(np.round(toward / (lengths + 1) * BLENDS), 1, BLENDS) / BLENDS
            gains = shares * (2 * toward - shares * lengths)
            slot = int(gains.argmax())
            if gains[slot] <= least_gain or len(chosen) == MAX_BORROWINGS:
                promising.remove(region)
                continue
            chosen.append(Borrowing(region, slot, round(shares[slot] * BLENDS)))
            texture = animation.borrowed(texture, chosen[-1])
    return chosen, texture


def _borrowing_bits(animation: Animation) -> float:
    return 1 + log2(len(animation.motion.regions) * len(animation.memory) * BLENDS)


def _glance(frame: Frame, canvas: Canvas, subject: Subject, vertices: Array, vector: Floats) -> Floats:
    """A quick `wanted_vector`."""
    where = frame.positions(subject.pixels(vertices))
    care = resample(subject.care, where, cv2.INTER_LINEAR)
    return canvas.pack(cv2.blendLinear(resample(subject.planes, where), canvas.unpack(vector), care, 1 - care))


@lru_cache(maxsize=4)
def _leading(layer: Layer) -> tuple[Floats, Floats]:
    return layer.leading(CHEAP_MODES)

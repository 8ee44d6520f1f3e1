"""Following a face by analysis through synthesis: the change that best carries an animation to the next frame."""

from dataclasses import dataclass, replace
from math import log2

import numpy as np

from ..appearance.shape import similarity, to_points
from ..arrays import Floats, Integers
from ..entropy.context_model import step_size
from ..inter.animation import Animation
from ..inter.context import InterContext, bustle_of, flag_bits
from ..inter.frame import BLEND_STRENGTHS, FIXED_REFERENCES, InterFrame, ReferenceBlend, motion_qp
from .fitting import Fit, Pull, expectation, fit_geometry, match_points
from .kernels import blend_sums
from .quantiser import quantise
from .rounding import round_adaptive
from .sampling import sampler_of
from .subject import Subject, wanted_vector

PULL = Pull(60, 10)
ROUNDS = 2
CHEAP_MODES = 24  # of each parity
CHEAP_NOISE = 1.5  # squared steps
LAMBDA = 0.42  # squared steps that a bit is worth
MOTION_LAMBDA = 0.17
BLEND_LAMBDA = 0.4  # higher, since the residual would have mended part of the same error
MAX_BLENDS = 6
FITTING_BLENDS = 2  # in each region
COARSE_QP = 28  # from which what intrudes at the face's rim is left out
SHORTLIST = 8
LIVELY_TAIL = 3  # values in the finer half of a texture's modes, from which a longer one is tried


@dataclass(frozen=True, eq=False)
class Candidate:
    inter: InterFrame
    bits: float  # near enough for rate control
    wanted: Floats  # the texture that it aims at
    coefficients: Floats  # of the inter layer's modes, before quantising


class MotionSearch:
    def __init__(self, animation: Animation, first: Subject | None) -> None:
        """`first` is the frame in which the likeness was taken, if that is at hand."""
        self._frame, self._tables = animation.model.frame, animation.model.geometry_tables
        points = animation.vertices[: self._frame.points]
        self._first_points = first.points if first else points
        # The likeness was fitted to the texture, a little off the tracker's points; it should stay just so far off.
        self._bias = points - self._first_points
        self._matched = self._fitted = animation.parameters
        self._listed: tuple[list[Integers], Animation | None] = [], None  # by the last fit, and for what

    def fit(self, animation: Animation, subject: Subject, qp: int) -> Fit:
        frame, geometry, layer = self._frame, animation.geometry, animation.model.inter_layer
        turn, _ = similarity(to_points(self._first_points), to_points(subject.points))
        subject = replace(subject, points=subject.points + turn * self._bias)
        matched = match_points(frame, geometry, subject.points, self._matched)
        start = self._fitted + matched - self._matched
        sample = sampler_of(frame, layer.canvas).sample(subject, geometry.vertices(start))
        seen = sample.vector(animation.texture)
        self._listed = (listed := shortlist(animation, seen)), animation
        _, texture = choose_blends(animation, seen, qp, FITTING_BLENDS, listed)
        expected = expectation(layer, CHEAP_MODES, texture, CHEAP_NOISE * step_size(qp) ** 2)
        fit = fit_geometry(frame, geometry, subject, expected, start, PULL, ROUNDS, sample)
        self._matched, self._fitted = matched, fit.parameters
        return fit

    def propose(
        self, animation: Animation, context: InterContext, subject: Subject, fit: Fit, qp: int, thrift: float = 1
    ) -> Candidate:
        """`thrift` is how much dearer than usual a bit is in this frame's texture."""
        layer, order = animation.model.inter_layer, context.motion_order
        missing = (fit.parameters - animation.expected_parameters()) / step_size(motion_qp(qp))
        motion, curvature = np.zeros(len(order), np.int64), fit.curvature[order][:, order]
        motion[order], bits = round_adaptive(
            missing[order], curvature, context.motion_sizes(qp)[order], self._tables, MOTION_LAMBDA
        )

        vertices = animation.geometry.vertices(animation.moved(qp, motion))
        wanted = wanted_vector(self._frame, layer.canvas, subject, vertices, animation.texture, qp >= COARSE_QP)
        blends, texture = choose_blends(
            animation, wanted, qp, MAX_BLENDS, self._listed[0] if self._listed[1] is animation else None
        )
        for count in context.frame_counts(qp):
            coefficients = layer.measure(wanted - texture, count)
            residual = quantise(
                layer.context_model, coefficients, qp, LAMBDA * thrift, context.features(qp, motion, count)
            )
            if np.count_nonzero(residual.values[count // 2 :]) < LIVELY_TAIL:
                break
        inter = InterFrame(qp, motion, blends)
        price = LAMBDA * thrift * step_size(qp) ** 2 * (residual.bits + flag_bits(bustle_of(motion).texture))
        if residual.gain > max(price, 0):
            inter.texture, inter.texture_tables, bits = residual.values, residual.tables, bits + residual.bits
        return Candidate(inter, bits + len(blends) * _blend_bits(animation), wanted, coefficients)


def shortlist(animation: Animation, wanted: Floats) -> list[Integers]:
    """Per region, the earlier textures that are most worth blending toward."""
    everything = np.arange(len(animation.reference_buffer))
    if len(everything) <= SHORTLIST:
        return [everything] * len(animation.motion.regions)
    gains = (
        _blend_gains(animation, animation.texture, wanted, region, everything)[0]
        for region in range(len(animation.motion.regions))
    )
    return [np.append(everything[:FIXED_REFERENCES], np.argsort(-each)[:SHORTLIST]) for each in gains]


def choose_blends(
    animation: Animation, wanted: Floats, qp: int, most: int, listed: list[Integers] | None = None
) -> tuple[list[ReferenceBlend], Floats]:
    """Greedily, the blends with earlier textures that pay for their bits, and the texture that they give."""
    texture, chosen = animation.texture, list[ReferenceBlend]()
    least_gain = BLEND_LAMBDA * step_size(qp) ** 2 * _blend_bits(animation)
    promising = dict(enumerate(listed or shortlist(animation, wanted)))
    for _ in range(most):
        for region, indices in list(promising.items()):
            gains, quarters = _blend_gains(animation, texture, wanted, region, indices)
            if gains[best := gains.argmax()] <= least_gain or len(chosen) == MAX_BLENDS:
                del promising[region]
                continue
            chosen.append(ReferenceBlend(region, int(indices[best]), int(quarters[best])))
            texture = animation.blended(texture, chosen[-1])
    return chosen, texture


def _blend_gains(
    animation: Animation, texture: Floats, wanted: Floats, region: int, indices: Integers
) -> tuple[Floats, Floats]:
    """For each of these references, what its best blend gains, and that blend's quarters."""
    mask, spans = animation.motion.regions[region], animation.motion.region_spans[region]
    toward, lengths = blend_sums(animation.reference_buffer, indices, texture, wanted, mask, spans)
    quarters = np.minimum(np.maximum(np.rint(toward / (lengths + 1) * BLEND_STRENGTHS), 1), BLEND_STRENGTHS)
    shares = quarters / BLEND_STRENGTHS
    return shares * (2 * toward - shares * lengths), quarters


def _blend_bits(animation: Animation) -> float:
    return 1 + log2(len(animation.motion.regions) * len(animation.reference_buffer) * BLEND_STRENGTHS)

"""Weighted least squares for a layer's coefficients, by Gauss and Seidel's method inside the quantiser: each stage
aims at what is still missing, and so makes up for the rounding of those before."""

from dataclasses import dataclass, replace

import numpy as np

from ..appearance.layer import Layer
from ..arrays import Floats
from ..entropy.context_model import step_size
from ..entropy.mean_predictor import StageMeans
from .kernels import accumulate, project_squares
from .quantiser import LAMBDA, Quantised, Watch, quantise

DAMPING = 0.1  # parameters that hardly show all move at once, and would overshoot together
DITHER, PLAIN_DRAWS = 0.04, 4  # steps, at first; draws before it starts

Prior = tuple[Floats, StageMeans | None]  # every mode's expected coefficient, and what each stage adds to that


@dataclass(frozen=True, eq=False)
class LayerFit:
    layer: Layer
    start: Floats  # the coefficients so far
    pull: Floats  # per entry of the layer's vector: the weighted error that they leave
    weights: Floats  # per entry: the mean of its two pixels' weights, and half their difference
    curvatures: Floats  # per mode

    def quantise(
        self,
        prior: Prior,
        qp: int,
        lambda_: float = LAMBDA,
        count: int | None = None,
        draw: int = 0,
        watch: Watch | None = None,
    ) -> Quantised:
        """The first `count` modes, or all that the qp sends. The gain is against `start`.

        Bits jump about as lambda changes, so in a search for the last few, each later `draw` is dithered afresh.
        """
        dither = np.zeros_like(self.pull)
        if draw >= PLAIN_DRAWS:
            dither += np.random.default_rng(draw).normal(
                0, DITHER * min(draw / PLAIN_DRAWS, 5) * step_size(qp), dither.shape
            )
        layer, pull, before = self.layer, self.pull + dither, slice(0)
        count, start = count or layer.context_model.coded_count(qp), self.start - prior[0]
        moved = np.zeros_like(pull)

        def move(modes: slice, to: Floats | float) -> None:
            amounts = ((to - start[modes]) * layer.units[modes]).astype(np.float32)
            change = accumulate(layer.modes[modes], layer.parities[modes], amounts)
            pull[:] -= self.weights[0] * change + self.weights[1] * change[::-1]
            moved[:] += change

        def revise(stage: slice, sent: Floats) -> Floats:
            nonlocal before
            move(before, sent[before])
            before = stage
            return np.asarray(start[stage] + layer.measure(pull, stage.stop, stage.start) / self.curvatures[stage])

        move(slice(count, None), 0.0)
        weights = self.curvatures[:count]
        sent = quantise(layer.context_model, np.zeros(count), qp, lambda_, None, prior[1], watch, weights, revise)
        move(before, sent.coefficients[before])
        return replace(sent, gain=float(np.vdot(moved, self.pull + pull - dither)))


def fit_layer(layer: Layer, start: Floats, weights: Floats, pull: Floats) -> LayerFit:
    """Both are planes on the layer's canvas: how much each error counts, and the errors at `start` times that."""
    canvas = layer.canvas
    areas = np.where(np.arange(len(canvas.gains)) < canvas.luma_entries, np.float32(1), np.float32(4))
    entries = canvas.pack(weights) * areas / (canvas.gains**3 * np.float32(2**0.5))
    curvatures = project_squares(layer.modes, entries[0]) * layer.units**2 + DAMPING
    return LayerFit(layer, start, canvas.pack(pull) * areas / canvas.gains**2, entries, curvatures)

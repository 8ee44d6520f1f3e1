"""Choosing an update that brings a layer nearer to a view of it."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..appearance.filling import fill, weighted
from ..appearance.wavelet import PLANE_GAINS, analyse, coefficient_weights
from ..arrays import Array, Floats, Integers
from ..entropy.context_model import ScalePredictor, step_size
from ..inter.head_warp import LAYER_SHAPE
from ..inter.layers import CELLS, PLANE_SCALES, LayerName, LayerUpdate, blurred, softened
from .detail_quantiser import quantise_detail
from .quantiser import LAMBDA
from .usual_surround import View

WRONG = (18.0, 36.0)  # levels
HEADER_BITS = 8
PROMISING_BITS = 30
PLANE_WEIGHTS = PLANE_GAINS.reshape(1, 3) ** 2


@dataclass(frozen=True, eq=False)
class Proposal:
    update: LayerUpdate
    bits: float
    gain: float  # the weighted squared error that it removes


def weighted_errors(planes: Floats, view: View) -> Floats:
    error = view.planes - planes
    return np.asarray(cv2.transform(error * error, PLANE_WEIGHTS) * view.weights, np.float32)


def wrongness(planes: Floats, view: View) -> Floats:
    """From 0 to 1: where the layer shows something else than the view does, and not just less or a little aside."""
    error, seen = (
        cv2.resize(part, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        for part in (view.planes - planes, np.minimum(view.weights, 1))
    )
    broad = cv2.blur(weighted(error, seen), (3, 3))
    levels = np.sqrt(cv2.transform(broad * broad, PLANE_WEIGHTS))
    return np.asarray(cv2.resize(np.clip((levels - WRONG[0]) / (WRONG[1] - WRONG[0]), 0, 1), LAYER_SHAPE), np.float32)


def is_promising(planes: Floats, view: View, lambda_: float) -> bool:
    """A quick look at the broad errors, which spares most searches for a patch."""
    error, weights = (
        cv2.resize(part, (32, 32), interpolation=cv2.INTER_AREA) for part in (view.planes - planes, view.weights)
    )
    energies = cv2.transform(error * error, PLANE_WEIGHTS) * weights * (view.weights.size / 32**2)
    return bool(np.maximum(energies - 4 * lambda_, 0).sum() > PROMISING_BITS * lambda_)


class UpdateSearch:
    """The work that does not depend on the qp is done once, for the one that is tried first."""

    def __init__(self, layer: LayerName, planes: Floats, view: View, qp: int, cell_bits: float) -> None:
        """A cell is softened if that gains `cell_bits` worth."""
        self._layer = layer
        gains = _per_cell(weighted_errors(planes, view) - weighted_errors(blurred(planes), view))
        self._softened = gains > cell_bits * LAMBDA * step_size(qp) ** 2
        self._softening = float(gains[self._softened].sum()), 4.0 * np.count_nonzero(self._softened)
        if self._softened.any():
            planes = softened(planes, self._softened)
        self._coefficients = analyse(
            fill(cv2.transform(view.planes - planes, np.diag(PLANE_SCALES)), np.minimum(view.weights * 8, 1))
        )
        self._weights = coefficient_weights(view.weights)

    def propose(self, predictor: ScalePredictor, qp: int, earlier: Integers | None = None) -> Proposal:
        found = quantise_detail(predictor, LAYER_SHAPE, self._coefficients, qp, LAMBDA, self._weights, earlier)
        update = LayerUpdate(self._layer, qp, self._softened, found.values)
        return Proposal(update, HEADER_BITS + found.bits + self._softening[1], found.gain + self._softening[0])


def _per_cell(plane: Floats) -> Array:
    return np.asarray(cv2.resize(plane, (CELLS, CELLS), interpolation=cv2.INTER_AREA) * (plane.size / CELLS**2))

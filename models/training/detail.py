"""Training the detail layer's scale predictor, on the kinds of picture that stills and video give it. Needs PyTorch."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from ..analysis.detail_quantiser import quantise_detail
from ..analysis.quantiser import Watch
from ..analysis.surround import detail_aim, shrunk
from ..appearance import wavelet
from ..appearance.frame import resample
from ..arrays import Array, Floats
from ..entropy.context_model import FEATURES, ScalePredictor
from ..entropy.detail_context import DETAIL_FEATURES
from ..model import Model
from .context_model import train_scale_predictor
from .layers import initial_scale_predictor
from .surround import decode_lesson

REFINING = 5  # a refinement's qp is this much finer than the layer's before


@dataclass(frozen=True, eq=False)
class _Residual:
    shape: tuple[int, ...]
    coefficients: Floats
    weights: Floats | None
    qps: tuple[int, ...]  # of a layer and its refinements


def train_detail_predictor(model: Model, lessons: Array, updates: int) -> ScalePredictor:
    def show(predictor: ScalePredictor, case: _Residual, watch: Watch) -> None:
        left, earlier = case.coefficients, None
        for qp in case.qps:
            layer = quantise_detail(predictor, case.shape, left, qp, weights=case.weights, earlier=earlier, watch=watch)
            left, earlier = left - layer.coefficients, np.abs(layer.values) + (0 if earlier is None else earlier)

    start = initial_scale_predictor(DETAIL_FEATURES - FEATURES)
    return train_scale_predictor(start, list(_residuals(model, lessons)), show, updates)


def _residuals(model: Model, lessons: Array) -> Iterator[_Residual]:
    """From each lesson: what a still's backdrop lacks; and a reference picture's growth, or a missed motion."""
    random = np.random.default_rng(0)
    for number, lesson in enumerate(lessons):
        decoded = decode_lesson(model, lesson, random, detailed=False)
        truth, zones = decoded.truth, decoded.zones
        error: Array = truth - decoded.composite.planes
        aim = detail_aim(zones[..., 1] + np.float32(0.3) * zones[..., 2], error)
        qp = int(decoded.composite.backdrop_qp + random.integers(0, 6))
        yield _Residual(truth.shape, aim.coefficients, aim.weights, (qp,))
        if number % 2:
            flow = cv2.resize(random.normal(0, random.uniform(0.2, 1.5), (6, 6, 2)), truth.shape[1::-1])
            places = np.dstack(np.meshgrid(*map(np.arange, truth.shape[1::-1])))
            error = np.subtract(truth, resample(truth, (places + flow).astype(np.float32)))
        error = shrunk(error, len(error) // int(random.integers(1, 3)))
        qp = int(4 * np.log2(np.percentile(np.abs(wavelet.analyse(error)), 99.9) + 1)) - int(random.integers(2, 8))
        yield _Residual(
            error.shape, wavelet.analyse(error), None, tuple(range(qp, -4, -REFINING))[: 3 - 2 * (number % 2)]
        )

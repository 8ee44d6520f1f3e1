"""Choosing the shape and texture of an intra frame's face."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from math import log2

import numpy as np

from ...models.analysis.layer_fit import LayerFit, fit_layer
from ...models.analysis.placing import fit_still, noise_at, round_fit
from ...models.analysis.quantiser import LAMBDA, Quantised, quantise
from ...models.analysis.rounding import plain_bits
from ...models.analysis.subject import importance, take_texture, texture_error
from ...models.appearance.canvas import from_cells
from ...models.appearance.geometry import shape_qp
from ...models.arrays import Floats
from ...models.colour import PLANE_SHARES
from ..bitstream.fields import MAX_K
from ..bitstream.intra import QPS, IntraFrame, header_bits, parameter_counts
from ..decoder.dequantise import (
    expected_face,
    face_coefficients,
    placement_of,
    stage_means,
)
from .rate_search import MIN_FILLED, Attempt, fill_budget
from .source import SourcePicture

FURTHER_ROUNDS = 4
CHROMA_WEIGHTS = (0.4, 3.0)  # the least and the most, against luma


class FaceSearch:
    """The target that the face layer's parameters aim at, under one rounding of the shape."""

    def __init__(self, source: SourcePicture, k: int | None, bit_budget: float) -> None:
        self._source, self._model = source, source.model
        qp = round(22 - 3.4 * log2(max(bit_budget, 1) / 1000)) + (source.region != "face")
        self._fit = fit_still(self._model.frame, self._model.geometry, self._model.face, source.subject, noise_at(qp))
        self.intra = IntraFrame(source.aspect, source.grey, min(max(qp, QPS[0]), QPS[-1]), k and min(k, MAX_K))
        self._draws = count()
        self._layer_fit: LayerFit | None = None
        self._place()

    @property
    def fewest_bits(self) -> float:
        return header_bits(self._model, self.intra) + self._placement_bits

    def set_qp(self, qp: int) -> None:
        changed = shape_qp(qp) != shape_qp(self.intra.qp)
        self.intra.qp = qp
        if changed:
            self._place()

    def fill(self, bit_budget: float, spare: float) -> Iterator[Attempt[IntraFrame]]:
        """Attempts that leave about `spare` bits, from about the present qp: best first, and then fresh draws."""
        while not (found := fill_budget(self._attempt, bit_budget, spare)):
            if self.intra.qp == QPS[-1]:
                return
            self.set_qp(min(self.intra.qp + 4, QPS[-1]))
        for _ in range(FURTHER_ROUNDS):
            if max(attempt.bits for attempt in found) >= min(MIN_FILLED * bit_budget, bit_budget - spare):
                yield from found
            elif self.intra.qp == QPS[0]:
                break  # `k` or the model has no more to say
            else:
                self.set_qp(self.intra.qp - 1)  # at fine qps, even free bits buy little more
            found = fill_budget(self._attempt, bit_budget, spare) or found
        yield from found

    def quantise(self, qp: int, lambda_: float) -> Attempt[IntraFrame]:
        """A quick trial under the present shape. Its loss is its squared error."""
        model = self._model
        aim = self._face[: parameter_counts(model, qp, self.intra.k)[1]]
        face = quantise(model.face.context_model, aim, qp, lambda_, predict=stage_means(model, self.intra))
        error = _energy(aim - face.coefficients) + _energy(self._face[len(aim) :]) + self._face_floor
        return self._attempted(qp, face, error)

    def _attempt(self, lambda_: float) -> Attempt[IntraFrame]:
        model, intra = self._model, self.intra
        fit = self._layer_fit = self._layer_fit or self._fit_to_trial()
        prior = expected_face(model, intra, model.face.count), stage_means(model, intra)
        face = fit.quantise(prior, intra.qp, lambda_, parameter_counts(model, intra.qp, intra.k)[1], next(self._draws))
        return self._attempted(intra.qp, face, -face.gain)

    def _attempted(self, qp: int, face: Quantised, loss: float) -> Attempt[IntraFrame]:
        intra = replace(self.intra, qp=qp, face=face.values)
        return Attempt(header_bits(self._model, intra) + self._placement_bits + face.bits + 0.01, loss, intra)

    def _fit_to_trial(self) -> LayerFit:
        """Paint a trial, post-filter and all, and aim at what it lacks. What does not show then costs nothing."""
        model, subject, trial = self._model, self._source.subject, self.quantise(self.intra.qp, LAMBDA).result
        start = np.pad(face_coefficients(model, trial), (0, model.face.count - len(trial.face)))
        cells = model.face.canvas.cells(model.face.mean + model.face.combine(start))
        cells = model.post_filter.apply(cells, trial.qp) if model.post_filter else cells
        error = texture_error(model.frame, subject, self.vertices, from_cells(cells))
        area = importance(model.frame, subject, self.vertices)
        errors = area.ravel() @ np.square(error).reshape(-1, 3) + area.sum() + 1e-3
        weights = area[..., None] * np.clip(
            PLANE_SHARES / errors * errors[0] / PLANE_SHARES[0], *CHROMA_WEIGHTS
        ).astype(np.float32)
        return fit_layer(model.face, start, weights, weights * error)

    def _place(self) -> None:
        model, intra, subject = self._model, self.intra, self._source.subject
        qp, modes = shape_qp(intra.qp), parameter_counts(model, intra.qp, intra.k)[0]
        intra.placement = round_fit(model.geometry, self._fit, qp, model.geometry_tables, modes)
        costs = plain_bits(model.geometry_tables, model.geometry.table_indexes(qp), intra.placement)
        self._placement_bits = float(costs[model.geometry.sent(modes)].sum())
        self.vertices = model.geometry.vertices(placement_of(intra))
        self.texture = take_texture(model.frame, subject, self.vertices)
        vector = model.face.canvas.pack(self.texture) - model.face.mean
        coefficients = model.face.analyse(vector, model.face.count)
        self._face_floor = max(_energy(vector) - _energy(coefficients), 0) + model.face.mean.size * 0.1
        self._layer_fit = None
        intra.person = None
        if model.roster:
            own = coefficients - expected_face(model, intra, len(coefficients))
            intra.person = model.roster.choose(own, model.face.stds)
        self._face = coefficients - expected_face(model, intra, len(coefficients))


def _energy(vector: Floats) -> float:
    return float(np.sum(np.square(vector, dtype=float)))

"""Choosing an intra frame's parameters, to fill a given number of bits."""

from collections.abc import Iterator
from dataclasses import replace
from math import log, log2

import numpy as np

from ...models.analysis.placing import NOISE, fit_still, round_fit
from ...models.analysis.quantiser import CLASSES, LAMBDA, quantise
from ...models.analysis.subject import fill, take_texture, wanted_vector
from ...models.appearance.geometry import shape_qp
from ...models.arrays import Floats
from ...models.entropy.context_model import step_size
from ..bitstream.fields import MAX_K
from ..bitstream.intra import BACKDROP_OFFSETS, QPS, IntraFrame, code_intra_header, parameter_counts
from ..bitstream.range_coder import RangeEncoder
from ..decoder.dequantise import (
    backdrop_vector,
    expected_backdrop,
    expected_face,
    face_coefficients,
    face_vector,
    placement_of,
    stage_means,
)
from .rate_search import MIN_FILLED, Attempt, fill_budget, search_qp
from .source import SourcePicture

BACKDROP_SHARE = 0.2  # of the quality, in decibels
TRIES = (6, 40)  # the fewest and the most; small streams are quick to try, and hard to fill to the byte
TRIED_BITS = 12000
FURTHER_ROUNDS = 4
OVERSHOOT = 1.4
DITHER, PLAIN_ATTEMPTS = 0.04, 4  # steps; attempts before it starts
COARSE_QP, COARSE_NOISE = 17, 3000.0  # a small stream cannot mend fine texture, so its shape must not count on that


def choose_intra_frames(source: SourcePicture, bit_budget: float, k: int | None) -> Iterator[IntraFrame]:
    """Intra frames of at most `bit_budget` bits, best first, and then fresh draws. None come if nothing fits."""
    search = _Search(source, None if k is None else min(k, MAX_K), round(22 - 3.4 * log2(max(bit_budget, 1) / 1000)))
    search.set_qp(search_qp(search.bits_at, bit_budget, search.intra.qp, QPS))
    search.aim_again()
    tries = min(max(round(TRIED_BITS / max(bit_budget, 1)), TRIES[0]), TRIES[1])
    spare = max(3, bit_budget / 200)
    while not (found := fill_budget(search.attempt, bit_budget, spare, tries)):
        if search.intra.qp == QPS[-1]:
            return
        search.set_qp(min(search.intra.qp + 4, QPS[-1]))
    for _ in range(FURTHER_ROUNDS):
        if max(attempt.bits for attempt in found) >= MIN_FILLED * bit_budget:
            yield from (attempt.result for attempt in found)
        elif search.intra.qp == QPS[0]:
            break  # `k` or the model has no more to say
        else:
            search.set_qp(search.intra.qp - 1)  # at fine qps, even free bits buy little more
        found = fill_budget(search.attempt, bit_budget, spare, tries) or found
    yield from (attempt.result for attempt in found)


class _Search:
    """The targets that the layers' parameters aim at, under one rounding of the shape."""

    def __init__(self, source: SourcePicture, k: int | None, qp: int) -> None:
        self._source, self._model = source, source.model
        noise = COARSE_NOISE if qp >= COARSE_QP else NOISE
        self._fit = fit_still(self._model.frame, self._model.geometry, self._model.face, source.subject, noise)
        self.intra = IntraFrame(source.aspect, source.grey, min(max(qp, QPS[0]), QPS[-1]), k)
        self._random, self._attempts = np.random.default_rng(0), 0
        self._place()
        self._backdrop = np.zeros(0, np.float32)
        if source.has_backdrop and (layer := source.model.backdrop):
            self.intra.backdrop_offset = 5
            around = source.surroundings
            vector = layer.canvas.pack(fill(around.planes, around.seen**4)) - layer.mean
            self._backdrop = layer.analyse(vector, layer.count)
            self._backdrop_floor = max(_energy(vector) - _energy(self._backdrop), 0) + around.lost

    def set_qp(self, qp: int) -> None:
        changed = shape_qp(qp) != shape_qp(self.intra.qp)
        self.intra.qp = qp
        if changed:
            self._place()

    def bits_at(self, qp: int) -> float:
        """A trial of another qp under the present shape, which also balances the backdrop against the face."""
        attempt, face_error, backdrop_error = self._quantise(qp, LAMBDA)
        if self.intra.backdrop_offset is not None:
            # Equal gain in weighted decibels per bit: each step goes with the root of its layer's error.
            offset = round(2 * log2(backdrop_error / face_error * (1 - BACKDROP_SHARE) / BACKDROP_SHARE))
            self.intra.backdrop_offset = min(max(offset, BACKDROP_OFFSETS[0]), BACKDROP_OFFSETS[-1])
        return attempt.bits

    def attempt(self, lambda_: float) -> Attempt[IntraFrame]:
        """Bits jump about as lambda changes, so after the first few each attempt is a fresh draw."""
        self._attempts += 1
        return self._quantise(self.intra.qp, lambda_, self._attempts > PLAIN_ATTEMPTS)[0]

    def aim_again(self) -> None:
        """Paint a trial, and aim at it plus what it lacks. What does not show is then left as the trial has it."""
        model, trial = self._model, self.attempt(LAMBDA).result
        vector = face_vector(model, trial)
        wanted = wanted_vector(model.frame, model.face.canvas, self._source.subject, self._vertices, vector, OVERSHOOT)
        self._face = model.face.measure(wanted - vector, model.face.count)
        self._face[: len(trial.face)] += face_coefficients(model, trial) - expected_face(model, trial, len(trial.face))
        if model.backdrop and (backdrop := backdrop_vector(model, trial)) is not None:
            around, canvas = self._source.surroundings, model.backdrop.canvas
            planes = canvas.unpack(backdrop)
            error = (around.planes - planes) * around.seen[..., None] ** 2
            self._backdrop = model.backdrop.analyse(
                backdrop + canvas.pack(error) - model.backdrop.mean, model.backdrop.count
            )

    def _place(self) -> None:
        model, intra, subject = self._model, self.intra, self._source.subject
        qp, modes = shape_qp(intra.qp), parameter_counts(model, intra.qp, intra.k)[0]
        intra.placement = round_fit(model.geometry, self._fit, qp, model.geometry_tables, modes)
        costs = model.geometry_tables.costs[0, model.geometry.table_indexes(qp), CLASSES[np.abs(intra.placement)]]
        self._placement_bits = float(costs[model.geometry.sent(modes)].sum())
        self._vertices = model.geometry.vertices(placement_of(intra))
        vector = model.face.canvas.pack(take_texture(model.frame, subject, self._vertices)) - model.face.mean
        coefficients = model.face.analyse(vector, model.face.count)
        self._face_floor = max(_energy(vector) - _energy(coefficients), 0) + model.face.mean.size * 0.1
        intra.person = None
        if model.roster:
            intra.person = model.roster.choose(
                coefficients - expected_face(model, intra, len(coefficients)), model.face.stds
            )
        self._face = coefficients - expected_face(model, intra, len(coefficients))

    def _quantise(self, qp: int, lambda_: float, dithered: bool = False) -> tuple[Attempt[IntraFrame], float, float]:
        """Also gives the squared error of the face and of the backdrop."""
        model = self._model
        aim = self._face[: parameter_counts(model, qp, self.intra.k)[1]]
        dither = self._random.standard_normal(len(aim)) * DITHER * step_size(qp) if dithered else 0
        face = quantise(model.face.context_model, aim + dither, qp, lambda_, predict=stage_means(model, self.intra))
        intra, header = replace(self.intra, qp=qp, face=face.values), RangeEncoder()
        code_intra_header(header, model, intra)
        bits = header.bits + self._placement_bits + face.bits
        face_error = _energy(aim - face.coefficients) + _energy(self._face[len(aim) :]) + self._face_floor
        backdrop_error = 1.0
        if model.backdrop and intra.backdrop_offset is not None:
            qp += intra.backdrop_offset
            wanted = self._backdrop - expected_backdrop(model, intra)
            backdrop = quantise(
                model.backdrop.context_model, wanted[: model.backdrop.context_model.coded_count(qp)], qp, lambda_
            )
            intra.backdrop, bits = backdrop.values, bits + backdrop.bits
            backdrop_error += max(_energy(wanted) - backdrop.gain, 0) + self._backdrop_floor
        loss = (1 - BACKDROP_SHARE) * log(face_error) + BACKDROP_SHARE * log(backdrop_error)
        return Attempt(bits + 0.01, loss, intra), face_error, backdrop_error


def _energy(vector: Floats) -> float:
    return float(np.sum(np.square(vector, dtype=float)))

"""Choosing an intra frame's parameters, to fill a given number of bits."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import count
from math import log2

import numpy as np

from ...models.analysis.placing import fit_still, noise_at, round_fit
from ...models.analysis.quantiser import CLASSES, LAMBDA, quantise
from ...models.analysis.subject import take_texture, wanted_vector
from ...models.appearance.geometry import shape_qp
from ...models.arrays import Floats
from ...models.entropy.context_model import step_size
from ...models.model import Model
from ..bitstream.fields import MAX_K
from ..bitstream.intra import BACKDROP_OFFSETS, QPS, IntraFrame, code_intra_header, parameter_counts
from ..bitstream.range_coder import RangeEncoder
from ..decoder.dequantise import (
    expected_face,
    face_coefficients,
    face_vector,
    placement_of,
    stage_means,
)
from ..decoder.rendering import still_texture
from .rate_search import MIN_FILLED, SLOPE, Attempt, fill_budget, search_qp
from .source import SourcePicture
from .surround import SurroundSearch, Trial

FIRST_OFFSET = 4  # the backdrop's qp, less the face's, until their errors are known
FEWEST_SURROUND_BITS = 24
TRIES = (6, 40)  # the fewest and the most; small streams are quick to try, and hard to fill to the byte
TRIED_BITS = 12000
FURTHER_ROUNDS = 4
OVERSHOOT = 1.4
DITHER, PLAIN_ATTEMPTS = 0.04, 4  # steps; attempts before it starts


def choose_intra_frames(source: SourcePicture, bit_budget: float, k: int | None) -> Iterator[IntraFrame]:
    """Intra frames of at most `bit_budget` bits, best first, and then fresh draws. None come if nothing fits."""
    face = _FaceSearch(source, None if k is None else min(k, MAX_K), bit_budget)
    if source.region == "face" or not source.model.backdrop:
        face.set_qp(search_qp(lambda qp: face.quantise(qp, LAMBDA).bits, bit_budget, face.intra.qp, QPS))
        yield from (attempt.result for attempt in face.fill(bit_budget, TRIED_BITS))
    else:
        yield from _with_surround(source, face, bit_budget)


def _with_surround(source: SourcePicture, face: "_FaceSearch", bit_budget: float) -> Iterator[IntraFrame]:
    """The face is settled first, on its share of the bits, and the surround then fills what it leaves."""
    model, surround = source.model, SurroundSearch(source, face.texture, face.vertices)
    face.intra.backdrop_offset, face.intra.plain = FIRST_OFFSET, source.region == "head"
    tried: dict[int, tuple[float, Trial]] = {}

    def bits_at(qp: int) -> float:
        attempt = face.quantise(qp, LAMBDA)
        tried[qp] = attempt.bits, (trial := surround.attempt(attempt.result, LAMBDA))
        face.intra.backdrop_offset = surround.offset(trial, attempt.loss)
        return attempt.bits + trial.bits * 2 ** (
            -SLOPE * (face.intra.backdrop_offset - (trial.intra.backdrop_offset or 0))
        )

    totals = cache(bits_at)
    qp = search_qp(totals, bit_budget, face.intra.qp, QPS)
    face.set_qp(qp)
    share = max(tried[qp][0] / totals(qp) * bit_budget, face.fewest_bits + 1)
    if not (chosen := next(face.fill(min(share, bit_budget - FEWEST_SURROUND_BITS), TRIED_BITS / 2), None)):
        return
    intra, trial = chosen.result, tried[qp][1]
    surround.cover(still_texture(model, intra), model.geometry.vertices(placement_of(intra)))
    face_bits, trials = chosen.bits - _header_bits(model, intra), dict[int, Trial]()

    def bits_of(trial: Trial) -> float:
        return _header_bits(model, trial.intra) + trial.bits

    def bits_at_offset(offset: int) -> float:
        trials[offset] = surround.attempt(replace(intra, backdrop_offset=offset), LAMBDA)
        return bits_of(trials[offset])

    def attempt(lambda_: float) -> Attempt[IntraFrame]:
        tried = surround.attempt(trial.intra, lambda_, next(draws) >= PLAIN_ATTEMPTS)
        return Attempt(bits_of(tried), tried.loss, tried.intra)

    surround.aim_again(trial)
    left, draws = bit_budget - face_bits, count()
    trial = trials[search_qp(bits_at_offset, left, intra.backdrop_offset or 0, BACKDROP_OFFSETS)]
    surround.aim_again(trial)
    for _ in range(FURTHER_ROUNDS):
        found = fill_budget(attempt, left, _spare(bit_budget), _tries(bit_budget, TRIED_BITS / 2))
        yield from (fitting.result for fitting in found)


class _FaceSearch:
    """The target that the face layer's parameters aim at, under one rounding of the shape."""

    def __init__(self, source: SourcePicture, k: int | None, bit_budget: float) -> None:
        self._source, self._model = source, source.model
        qp = round(22 - 3.4 * log2(max(bit_budget, 1) / 1000)) + (source.region != "face")
        self._fit = fit_still(self._model.frame, self._model.geometry, self._model.face, source.subject, noise_at(qp))
        self.intra = IntraFrame(source.aspect, source.grey, min(max(qp, QPS[0]), QPS[-1]), k)
        self._random, self._attempts = np.random.default_rng(0), 0
        self._place()

    @property
    def fewest_bits(self) -> float:
        return _header_bits(self._model, self.intra) + self._placement_bits

    def set_qp(self, qp: int) -> None:
        changed = shape_qp(qp) != shape_qp(self.intra.qp)
        self.intra.qp = qp
        if changed:
            self._place()

    def fill(self, bit_budget: float, effort: float) -> Iterator[Attempt[IntraFrame]]:
        """Attempts that fit the budget, from about the present qp: best first, and then fresh draws."""
        self._aim_again()
        spare, tries = _spare(bit_budget), _tries(bit_budget, effort)
        while not (found := fill_budget(self._attempt, bit_budget, spare, tries)):
            if self.intra.qp == QPS[-1]:
                return
            self.set_qp(min(self.intra.qp + 4, QPS[-1]))
        for _ in range(FURTHER_ROUNDS):
            if max(attempt.bits for attempt in found) >= MIN_FILLED * bit_budget:
                yield from found
            elif self.intra.qp == QPS[0]:
                break  # `k` or the model has no more to say
            else:
                self.set_qp(self.intra.qp - 1)  # at fine qps, even free bits buy little more
            found = fill_budget(self._attempt, bit_budget, spare, tries) or found
        yield from found

    def quantise(self, qp: int, lambda_: float, dithered: bool = False) -> Attempt[IntraFrame]:
        """A trial under the present shape. Its loss is its squared error."""
        model = self._model
        aim = self._face[: parameter_counts(model, qp, self.intra.k)[1]]
        dither = self._random.standard_normal(len(aim)) * DITHER * step_size(qp) if dithered else 0
        face = quantise(model.face.context_model, aim + dither, qp, lambda_, predict=stage_means(model, self.intra))
        intra = replace(self.intra, qp=qp, face=face.values)
        bits = _header_bits(model, intra) + self._placement_bits + face.bits
        error = _energy(aim - face.coefficients) + _energy(self._face[len(aim) :]) + self._face_floor
        return Attempt(bits + 0.01, error, intra)

    def _attempt(self, lambda_: float) -> Attempt[IntraFrame]:
        """Bits jump about as lambda changes, so after the first few each attempt is a fresh draw."""
        self._attempts += 1
        return self.quantise(self.intra.qp, lambda_, self._attempts > PLAIN_ATTEMPTS)

    def _aim_again(self) -> None:
        """Paint a trial, and aim at it plus what it lacks. What does not show is then left as the trial has it."""
        model, trial = self._model, self._attempt(LAMBDA).result
        vector = face_vector(model, trial)
        wanted = wanted_vector(model.frame, model.face.canvas, self._source.subject, self.vertices, vector, OVERSHOOT)
        self._face = model.face.measure(wanted - vector, model.face.count)
        self._face[: len(trial.face)] += face_coefficients(model, trial) - expected_face(model, trial, len(trial.face))

    def _place(self) -> None:
        model, intra, subject = self._model, self.intra, self._source.subject
        qp, modes = shape_qp(intra.qp), parameter_counts(model, intra.qp, intra.k)[0]
        intra.placement = round_fit(model.geometry, self._fit, qp, model.geometry_tables, modes)
        costs = model.geometry_tables.costs[0, model.geometry.table_indexes(qp), CLASSES[np.abs(intra.placement)]]
        self._placement_bits = float(costs[model.geometry.sent(modes)].sum())
        self.vertices = model.geometry.vertices(placement_of(intra))
        self.texture = take_texture(model.frame, subject, self.vertices)
        vector = model.face.canvas.pack(self.texture) - model.face.mean
        coefficients = model.face.analyse(vector, model.face.count)
        self._face_floor = max(_energy(vector) - _energy(coefficients), 0) + model.face.mean.size * 0.1
        intra.person = None
        if model.roster:
            own = coefficients - expected_face(model, intra, len(coefficients))
            intra.person = model.roster.choose(own, model.face.stds)
        self._face = coefficients - expected_face(model, intra, len(coefficients))


def _header_bits(model: Model, intra: IntraFrame) -> float:
    code_intra_header(header := RangeEncoder(), model, intra)
    return header.bits


def _spare(bit_budget: float) -> float:
    return max(3, bit_budget / 200)


def _tries(bit_budget: float, effort: float) -> int:
    return min(max(round(effort / max(bit_budget, 1)), TRIES[0]), TRIES[1])


def _energy(vector: Floats) -> float:
    return float(np.sum(np.square(vector, dtype=float)))

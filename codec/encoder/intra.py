"""Choosing a portrait's parameters, to fill a given number of bits."""

from collections.abc import Iterator
from dataclasses import replace
from math import log, log2

import numpy as np

from ...models.analysis.placing import NOISE, fit_still, round_fit
from ...models.analysis.quantiser import CLASSES, PRICE, quantise
from ...models.analysis.subject import fill, take_texture, wanted_vector
from ...models.appearance.geometry import shape_step
from ...models.arrays import Floats
from ...models.entropy.context_model import step_size
from ..bitstream.intra import BACKDROP_OFFSETS, MAX_K, STEPS, Portrait, code_settings, parameter_counts
from ..bitstream.range_coder import Writer
from ..decoder.synthesis import (
    backdrop_vector,
    expected_backdrop,
    expected_face,
    face_amounts,
    face_vector,
    foresight,
    placement_of,
)
from .rate_search import MIN_FILLED, Attempt, fill_room, search_step
from .source import Source

BACKDROP_SHARE = 0.2  # of the quality, in decibels
TRIES = (6, 40)  # the fewest and the most; small streams are quick to try, and hard to fill to the byte
TRIED_BITS = 12000
FURTHER_ROUNDS = 4
OVERSHOOT = 1.4
DITHER, PLAIN_ATTEMPTS = 0.04, 4  # steps; attempts before it starts
COARSE_STEP, COARSE_NOISE = 17, 3000.0  # a small stream cannot mend fine texture, so its shape must not count on that


def choose_portraits(source: Source, room: float, k: int | None) -> Iterator[Portrait]:
    """Portraits of at most `room` bits, best first, and then fresh draws. None come if not even the barest fits."""
    search = _Search(source, None if k is None else min(k, MAX_K), round(22 - 3.4 * log2(max(room, 1) / 1000)))
    search.set_step(search_step(search.bits_at, room, search.portrait.step, STEPS))
    search.aim_again()
    tries = min(max(round(TRIED_BITS / max(room, 1)), TRIES[0]), TRIES[1])
    spare = max(3, room / 200)
    while not (found := fill_room(search.attempt, room, spare, tries)):
        if search.portrait.step == STEPS[-1]:
            return
        search.set_step(min(search.portrait.step + 4, STEPS[-1]))
    for _ in range(FURTHER_ROUNDS):
        if max(attempt.bits for attempt in found) >= MIN_FILLED * room:
            yield from (attempt.result for attempt in found)
        elif search.portrait.step == STEPS[0]:
            break  # `k` or the model has no more to say
        else:
            search.set_step(search.portrait.step - 1)  # at fine steps, even free bits buy little more
        found = fill_room(search.attempt, room, spare, tries) or found
    yield from (attempt.result for attempt in found)


class _Search:
    """The targets that the layers' parameters aim at, under one rounding of the shape."""

    def __init__(self, source: Source, k: int | None, step: int) -> None:
        self._source, self._model = source, source.model
        noise = COARSE_NOISE if step >= COARSE_STEP else NOISE
        self._fit = fit_still(self._model.frame, self._model.geometry, self._model.face, source.subject, noise)
        self.portrait = Portrait(source.aspect, source.grey, min(max(step, STEPS[0]), STEPS[-1]), k)
        self._random, self._attempts = np.random.default_rng(0), 0
        self._place()
        self._backdrop = np.zeros(0, np.float32)
        if source.has_backdrop and (layer := source.model.backdrop):
            self.portrait.backdrop_offset = 5
            around = source.surroundings
            vector = layer.canvas.pack(fill(around.planes, around.seen**4)) - layer.mean
            self._backdrop = layer.analyse(vector, layer.count)
            self._backdrop_floor = max(_energy(vector) - _energy(self._backdrop), 0) + around.lost

    def set_step(self, step: int) -> None:
        changed = shape_step(step) != shape_step(self.portrait.step)
        self.portrait.step = step
        if changed:
            self._place()

    def bits_at(self, step: int) -> float:
        """A trial of another step under the present shape, which also balances the backdrop against the face."""
        attempt, face_error, backdrop_error = self._quantise(step, PRICE)
        if self.portrait.backdrop_offset is not None:
            # Equal gain in weighted decibels per bit: each step goes with the root of its layer's error.
            offset = round(2 * log2(backdrop_error / face_error * (1 - BACKDROP_SHARE) / BACKDROP_SHARE))
            self.portrait.backdrop_offset = min(max(offset, BACKDROP_OFFSETS[0]), BACKDROP_OFFSETS[-1])
        return attempt.bits

    def attempt(self, price: float) -> Attempt[Portrait]:
        """Bits jump about as the price changes, so after the first few each attempt is a fresh draw."""
        self._attempts += 1
        return self._quantise(self.portrait.step, price, self._attempts > PLAIN_ATTEMPTS)[0]

    def aim_again(self) -> None:
        """Paint a trial, and aim at it plus what it lacks. What does not show is then left as the trial has it."""
        model, trial = self._model, self.attempt(PRICE).result
        vector = face_vector(model, trial)
        wanted = wanted_vector(model.frame, model.face.canvas, self._source.subject, self._vertices, vector, OVERSHOOT)
        self._face = model.face.measure(wanted - vector, model.face.count)
        self._face[: len(trial.face)] += face_amounts(model, trial) - expected_face(model, trial, len(trial.face))
        if model.backdrop and (backdrop := backdrop_vector(model, trial)) is not None:
            around, canvas = self._source.surroundings, model.backdrop.canvas
            planes = canvas.unpack(backdrop)
            error = (around.planes - planes) * around.seen[..., None] ** 2
            self._backdrop = model.backdrop.analyse(
                backdrop + canvas.pack(error) - model.backdrop.mean, model.backdrop.count
            )

    def _place(self) -> None:
        model, portrait, subject = self._model, self.portrait, self._source.subject
        step, modes = shape_step(portrait.step), parameter_counts(model, portrait.step, portrait.k)[0]
        portrait.placement = round_fit(model.geometry, self._fit, step, model.plain, modes)
        costs = model.plain.costs[0, model.geometry.levels(step), CLASSES[np.abs(portrait.placement)]]
        self._placement_bits = float(costs[model.geometry.sent(modes)].sum())
        self._vertices = model.geometry.vertices(placement_of(portrait))
        vector = model.face.canvas.pack(take_texture(model.frame, subject, self._vertices)) - model.face.mean
        amounts = model.face.analyse(vector, model.face.count)
        self._face_floor = max(_energy(vector) - _energy(amounts), 0) + model.face.mean.size * 0.1
        portrait.person = None
        if model.roster:
            portrait.person = model.roster.choose(
                amounts - expected_face(model, portrait, len(amounts)), model.face.spreads
            )
        self._face = amounts - expected_face(model, portrait, len(amounts))

    def _quantise(self, step: int, price: float, dithered: bool = False) -> tuple[Attempt[Portrait], float, float]:
        """Also gives the squared error of the face and of the backdrop."""
        model = self._model
        aim = self._face[: parameter_counts(model, step, self.portrait.k)[1]]
        dither = self._random.standard_normal(len(aim)) * DITHER * step_size(step) if dithered else 0
        face = quantise(model.face.priors, aim + dither, step, price, foresee=foresight(model, self.portrait))
        portrait, settings = replace(self.portrait, step=step, face=face.values), Writer()
        code_settings(settings, model, portrait)
        bits = settings.bits + self._placement_bits + face.bits
        face_error = _energy(aim - face.amounts) + _energy(self._face[len(aim) :]) + self._face_floor
        backdrop_error = 1.0
        if model.backdrop and portrait.backdrop_offset is not None:
            step += portrait.backdrop_offset
            wanted = self._backdrop - expected_backdrop(model, portrait)
            backdrop = quantise(model.backdrop.priors, wanted[: model.backdrop.priors.audible(step)], step, price)
            portrait.backdrop, bits = backdrop.values, bits + backdrop.bits
            backdrop_error += max(_energy(wanted) - backdrop.gain, 0) + self._backdrop_floor
        loss = (1 - BACKDROP_SHARE) * log(face_error) + BACKDROP_SHARE * log(backdrop_error)
        return Attempt(bits + 0.01, loss, portrait), face_error, backdrop_error


def _energy(vector: Floats) -> float:
    return float(np.sum(np.square(vector, dtype=float)))

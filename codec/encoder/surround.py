"""Choosing the backdrop and the detail around a face."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from math import log2

import cv2
import numpy as np

from ...models.analysis.detail_quantiser import quantise_detail
from ...models.analysis.quantiser import LAMBDA
from ...models.analysis.surround import ZONE_SHARES, backdrop_planes, detail_aim, first_guess, fit_backdrop
from ...models.appearance.frame import FADE, TIGHT_FADE
from ...models.appearance.head_filter import Composite
from ...models.appearance.wavelet import synthesise
from ...models.appearance.working import DETAIL_OFFSET, WORKING_SIDE, over, working_face
from ...models.arrays import Array, Floats
from ...models.colour import psnr
from ...models.entropy.context_model import step_size
from ...models.inter.frame import nothing
from ..bitstream.intra import BACKDROP_OFFSETS, IntraFrame, header_bits, may_have_detail
from ..decoder.dequantise import backdrop_prior, placement_of
from ..decoder.rendering import still_texture
from .rate_search import SURROUND_SLOPE, Attempt, fill_budget, search_qp
from .source import SourcePicture

FACE_SHARE = 1 - ZONE_SHARES.sum()  # of the quality in decibels
BALANCE = (
    5.0  # the face against the head. Their shares say 2.6, but the quality is as good here and the face comes first
)
FINE_QP, MAX_FINE_LEAD = 11, 5  # a finer face gains little that shows, so its surround takes twice as many steps
TOLERATED_LOSS = 0.1  # decibels; the filter also hides the seam
RETREATS = (0, 0, 8)  # of the qp, by round: at a fine one, even a backdrop of zeros may not fit


@dataclass(frozen=True, eq=False)
class Trial:
    intra: IntraFrame
    bits: float  # of the backdrop and the detail
    loss: float
    coefficients: Floats  # of the backdrop
    behind: Floats  # the backdrop's planes
    planes: Floats  # the working picture, with the detail and the face


class SurroundSearch:
    """Each trial aims at what an earlier one lacked, so that bits go where they show."""

    def __init__(self, source: SourcePicture, texture: Floats, vertices: Array, lead: int) -> None:
        assert source.model.backdrop
        self._source, self._model, self._layer = source, source.model, source.model.backdrop
        self._surround, self._lead = source.surround, lead
        self._cover(texture, vertices)
        guess = first_guess(self._layer, self._surround)
        behind = backdrop_planes(self._layer, guess, self._opacity.shape)
        self._aim(guess, behind, self._surround.planes, self._surround.weights())

    def offset(self, trial: Trial, face_error: float) -> int:
        """For equal gain in weighted decibels per bit, each layer's step goes with the root of its error."""
        error = self._surround.errors(trial.planes)[0, 0] * (self._layer.canvas.shape[0] / WORKING_SIDE) ** 2
        lead = self._lead + min(max(FINE_QP - trial.intra.qp, 0), MAX_FINE_LEAD)
        offset = round(2 * log2(error / face_error * BALANCE)) - lead
        return min(max(offset, BACKDROP_OFFSETS[0]), BACKDROP_OFFSETS[-1])

    def fill(self, trial: Trial, bit_budget: float, spare: float, quick: bool) -> Iterator[IntraFrame]:
        """The trial's face with surrounds that fit the budget, header included: best first, and then fresh draws."""
        model, intra, trials, draws = self._model, trial.intra, dict[int, Trial](), count()

        def bits_at(offset: int) -> float:
            trials[offset] = self.attempt(replace(intra, backdrop_offset=offset), LAMBDA)
            return header_bits(model, trials[offset].intra) + trials[offset].bits

        def attempt(lambda_: float) -> Attempt[IntraFrame]:
            tried = self.attempt(intra, lambda_, intra.detail_offset is not None, next(draws))
            return Attempt(header_bits(model, tried.intra) + tried.bits, tried.loss, tried.intra)

        self._cover(still_texture(model, intra, quick=True), model.geometry.vertices(placement_of(intra)))
        self._aim_again(trial, trial.planes)
        trial = trials[search_qp(bits_at, bit_budget, intra.backdrop_offset or 0, BACKDROP_OFFSETS, SURROUND_SLOPE)]
        intra = trial.intra
        if not quick:
            filtered = self._filtered(trial)
            intra = replace(intra, filtered=filtered is not trial.planes)
            self._aim_again(trial, filtered)
        for coarser in RETREATS:
            intra = replace(intra, backdrop_offset=min((intra.backdrop_offset or 0) + coarser, BACKDROP_OFFSETS[-1]))
            yield from (found.result for found in fill_budget(attempt, bit_budget, spare, SURROUND_SLOPE))

    def attempt(self, intra: IntraFrame, lambda_: float, detailed: bool = True, draw: int = 0) -> Trial:
        """The intra frame's face, with a surround at its qp."""
        model, qp = self._model, intra.backdrop_qp
        prior = backdrop_prior(model, intra)
        backdrop = self._fit.quantise(prior, qp, lambda_, draw=draw)
        coefficients = prior[0] + np.pad(backdrop.coefficients, (0, self._layer.count - len(backdrop.values)))
        intra = replace(intra, backdrop=backdrop.values, detail_offset=None, detail=nothing())
        behind, bits = backdrop_planes(self._layer, coefficients, self._opacity.shape), backdrop.bits
        planes = over(self._face, self._opacity, behind)
        if detailed and model.detail and may_have_detail(model, intra):
            aim = detail_aim(self._weights[..., 0] * (1 - self._opacity) ** 2, self._target - planes)
            detail = quantise_detail(
                model.detail, planes.shape, aim.coefficients, qp + DETAIL_OFFSET, lambda_, aim.weights
            )
            if detail.gain > lambda_ * step_size(qp + DETAIL_OFFSET) ** 2 * detail.bits:
                intra, bits = replace(intra, detail_offset=DETAIL_OFFSET, detail=detail.values), bits + detail.bits
                planes += self._shown * synthesise(detail.coefficients, planes.shape)
        loss = float(np.vdot(np.square(self._target - planes), self._weights))
        return Trial(intra, bits, loss, coefficients, behind, planes)

    def _cover(self, texture: Floats, vertices: Array) -> None:
        """Put this face in front."""
        fade, shape = TIGHT_FADE if self._model.head_filter else FADE, self._source.proportions
        self._face, self._opacity = working_face(self._model.frame, texture, vertices, shape, fade)
        self._shown = np.asarray(cv2.merge([1 - self._opacity] * 3), np.float32)

    def _filtered(self, trial: Trial) -> Floats:
        """Its planes after the head filter, unless that does harm, as it may in a picture that is no portrait."""
        intra, surround = trial.intra, self._surround
        if not self._model.head_filter:
            return trial.planes
        composite = Composite(trial.planes, self._opacity, intra.qp, intra.backdrop_qp, intra.plain)
        filtered = trial.planes + self._model.head_filter.repaint(composite).correction
        before, after = (
            surround.loss(planes) - FACE_SHARE * psnr(surround.planes, planes, self._source.inside)
            for planes in (trial.planes, filtered)
        )
        return filtered if after < before + TOLERATED_LOSS else trial.planes

    def _aim_again(self, trial: Trial, shown: Floats) -> None:
        """At the trial plus what it lacks when it is shown like this."""
        surround = self._surround
        target = surround.planes - (shown - trial.planes)
        self._aim(trial.coefficients, trial.behind, target, surround.weights(surround.errors(shown)))

    def _aim(self, coefficients: Floats, behind: Floats, target: Floats, weights: Floats) -> None:
        self._target, self._weights, weights = target, weights, weights * self._shown
        error = target - over(self._face, self._opacity, behind)
        self._fit = fit_backdrop(self._layer, coefficients, weights * self._shown, weights * error)

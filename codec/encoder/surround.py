"""Choosing the backdrop and the detail around a face."""

from dataclasses import dataclass, replace
from math import log2

import cv2
import numpy as np

from ...models.analysis.detail_quantiser import quantise_detail
from ...models.analysis.surround import backdrop_planes, detail_aim, first_guess, fit_backdrop
from ...models.appearance.frame import FADE, TIGHT_FADE
from ...models.appearance.wavelet import synthesise
from ...models.appearance.working import DETAIL_OFFSET, MAX_DETAILED_QP, WORKING_SIDE, over, working_face
from ...models.arrays import Array, Floats
from ...models.entropy.context_model import step_size
from ...models.inter.frame import nothing
from ..bitstream.intra import BACKDROP_OFFSETS, IntraFrame
from ..decoder.dequantise import backdrop_prior
from .source import SourcePicture

BALANCE = 2.6  # the face's share of the quality, in decibels, over the head's
DITHER = 0.04  # steps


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

    def __init__(self, source: SourcePicture, texture: Floats, vertices: Array) -> None:
        assert source.model.backdrop
        self._source, self._model, self._layer = source, source.model, source.model.backdrop
        self._surround, self._random = source.surround, np.random.default_rng(0)
        self.cover(texture, vertices)
        guess = first_guess(self._layer, self._surround)
        behind = backdrop_planes(self._layer, guess, self._opacity.shape)
        self._aim(guess, behind, self._surround.planes, self._surround.weights())

    def cover(self, texture: Floats, vertices: Array) -> None:
        """Put this face in front."""
        fade, shape = TIGHT_FADE if self._model.head_filter else FADE, self._source.proportions
        self._face, self._opacity = working_face(self._model.frame, texture, vertices, shape, fade)
        self._shown = np.asarray(cv2.merge([1 - self._opacity] * 3), np.float32)

    def offset(self, trial: Trial, face_error: float) -> int:
        """For equal gain in weighted decibels per bit, each layer's step goes with the root of its error."""
        error = self._surround.errors(trial.planes)[0, 0] * (self._layer.canvas.shape[0] / WORKING_SIDE) ** 2
        return min(max(round(2 * log2(error / face_error * BALANCE)), BACKDROP_OFFSETS[0]), BACKDROP_OFFSETS[-1])

    def aim_again(self, trial: Trial) -> None:
        surround = self._surround
        self._aim(trial.coefficients, trial.behind, surround.planes, surround.weights(surround.errors(trial.planes)))

    def attempt(self, intra: IntraFrame, lambda_: float, dithered: bool = False) -> Trial:
        """The intra frame's face, with a surround at its qp."""
        model, fit, qp = self._model, self._fit, intra.backdrop_qp
        if dithered:
            fit = replace(
                fit,
                pull=fit.pull
                + self._random.standard_normal(fit.pull.shape, np.float32) * np.float32(DITHER * step_size(qp)),
            )
        prior = backdrop_prior(model, intra)
        backdrop = fit.quantise(prior, qp, lambda_)
        coefficients = prior[0] + np.pad(backdrop.coefficients, (0, self._layer.count - len(backdrop.values)))
        intra = replace(intra, backdrop=backdrop.values, detail_offset=None, detail=nothing())
        behind, bits = backdrop_planes(self._layer, coefficients, self._opacity.shape), backdrop.bits
        planes = over(self._face, self._opacity, behind)
        if model.detail and qp < MAX_DETAILED_QP:
            weights = self._weights * self._shown
            aim = detail_aim(0, weights * self._shown, weights * (self._target - planes))
            detail = quantise_detail(
                model.detail, planes.shape, aim.coefficients, qp + DETAIL_OFFSET, lambda_, aim.weights
            )
            if detail.gain > lambda_ * step_size(qp + DETAIL_OFFSET) ** 2 * detail.bits:
                intra, bits = replace(intra, detail_offset=DETAIL_OFFSET, detail=detail.values), bits + detail.bits
                planes += self._shown * synthesise(detail.coefficients, planes.shape)
        loss = float(np.vdot(np.square(self._target - planes), self._weights))
        return Trial(intra, bits, loss, coefficients, behind, planes)

    def _aim(self, coefficients: Floats, behind: Floats, target: Floats, weights: Floats) -> None:
        self._target, self._weights, weights = target, weights, weights * self._shown
        error = target - over(self._face, self._opacity, behind)
        self._fit = fit_backdrop(self._layer, coefficients, weights * self._shown, weights * error)

"""Choosing a plate: the backdrop's modes that come nearest to a whole surround."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..appearance.filling import fill
from ..appearance.layer import Layer
from ..appearance.working import DETAIL_OFFSET
from ..arrays import Floats
from ..inter.layers import Plate
from .layer_fit import Prior
from .surround import CHROMA_WEIGHT, backdrop_planes, broad_modes, fit_backdrop, shrunk

HEADER_BITS = 8
_PLANE_WEIGHTS = np.array([1, CHROMA_WEIGHT, CHROMA_WEIGHT], np.float32)


@dataclass(frozen=True, eq=False)
class PlateProposal:
    plate: Plate
    bits: float
    coefficients: Floats


class PlateSearch:
    """It works at the backdrop's own size, and leaves the head filter out."""

    def __init__(self, layer: Layer, prior: Prior, planes: Floats, weights: Floats, keeps_background: bool) -> None:
        """`weights` say how much each pixel of the planes matters, against one of the head."""
        self._layer, self._prior, self._keeps_background = layer, prior, keeps_background
        planes, weights = (shrunk(part, layer.canvas.shape[0]) for part in (planes, weights))
        guess = broad_modes(layer, fill(planes, np.minimum(weights * 10, 1)))
        weights = np.asarray(cv2.merge([weights] * 3) * _PLANE_WEIGHTS, np.float32)
        self._fit = fit_backdrop(
            layer, guess, weights, weights * (planes - backdrop_planes(layer, guess, planes.shape))
        )

    def propose(self, qp: int) -> PlateProposal:
        """The qp is that of a layer's update with the same step."""
        found = self._fit.quantise(self._prior, qp - DETAIL_OFFSET)
        coefficients = self._prior[0] + np.pad(found.coefficients, (0, self._layer.count - len(found.values)))
        plate = Plate(qp - DETAIL_OFFSET, found.values, self._keeps_background)
        return PlateProposal(plate, HEADER_BITS + found.bits, coefficients)

    def picture(self, proposal: PlateProposal, shape: tuple[int, ...]) -> Floats:
        return backdrop_planes(self._layer, proposal.coefficients, shape)

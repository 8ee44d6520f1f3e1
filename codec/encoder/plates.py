"""Choosing plates: one of the usual look as a part, and one of the present frame where the layers no longer fit."""

from math import ceil, log, log2

import cv2
import numpy as np

from ...models.analysis.layer_update import PLANE_WEIGHTS
from ...models.analysis.plate_search import PlateProposal, PlateSearch
from ...models.analysis.usual_surround import SHOULDERS, SeenFrame, UsualSurround, head_zone
from ...models.appearance.frame import resample
from ...models.appearance.working import over
from ...models.arrays import Array, Floats
from ...models.inter.head_warp import LAYER_SCALE, Camera, Warp, affine
from ...models.inter.layers import LayerName, Layers, Plate
from ..bitstream.aspect import picture_shape
from ..bitstream.intra import QPS
from ..decoder.dequantise import backdrop_prior
from ..decoder.reconstruction import Reconstruction
from .worth import LAYER_SHARES, UNSEEN_ERROR, FrameCost, Worth

HALVING_QPS = 2.5  # about halve a plate's bits
HOPED_BLUR = 4.0  # pixels: a frame's plate is about as true as the frame under this blur
FILTERED_SHARE = 0.8  # of a plate's error, that the head filter leaves
FADING = 0.4  # of a plate's first gain, what is counted on for its life: the head moves on, and a change is seen
FEWEST_BITS = 200
STRAY_HEAD = 0.3  # the weight near the face where the layers show no person: they may be wrong
STRAY_ERROR, STRAY_REACH = 2.0, 61  # times the blur's error, and pixels
KEPT_ERROR = 0.7  # of the blur's: a background with less is kept
KEPT_WEIGHT, REST_WEIGHTS = 0.03, (0.05, 1.0)  # of the background, against the head


class PlateChooser:
    def __init__(self, reconstruction: Reconstruction, cost: FrameCost) -> None:
        assert reconstruction.model.backdrop
        self._layer, self._intra, self._cost = reconstruction.model.backdrop, reconstruction.intra, cost
        self._prior = backdrop_prior(reconstruction.model, reconstruction.intra)
        self._shortfalls = np.ones(len(LayerName))  # the last plate's errors, over those that were hoped for

    def of_usual(self, usual: UsualSurround, worths: list[Worth], frames: float, max_bits: float) -> Plate:
        shape = picture_shape(self._intra.aspect, LAYER_SCALE)
        (person, background), matrix = map(usual.usual, LayerName), Camera().to_background(shape)
        rest = np.minimum(background.weights * _rest_weight(worths), 1) * (1 - usual.opacity)
        planes = affine(over(person.planes, usual.opacity, background.planes), matrix, shape)
        weights = affine(np.minimum(person.weights, 1) + rest, matrix, shape, cv2.INTER_LINEAR)
        search = PlateSearch(self._layer, self._prior, planes, weights, keeps_background=False)
        return _fitting(search, worths[LayerName.PERSON].qp(frames), max_bits).plate

    def of_frame(self, frame: SeenFrame, layers: Layers, warp: Warp, frames: float, max_bits: float) -> Plate | None:
        """If it is worth its bits over so many frames. The background is kept if it is still better than a new one."""
        shape = frame.uncovered.shape

        def squares(planes: Array) -> Array:
            return cv2.transform(np.square(frame.planes - planes), PLANE_WEIGHTS) + np.float32(UNSEEN_ERROR)

        def sums(errors: Array) -> Floats:
            return np.array([np.vdot(errors, zone) + 1 for zone in zones])

        missed, soft = squares(layers.paint(warp, shape)), squares(cv2.GaussianBlur(frame.planes, (0, 0), HOPED_BLUR))
        zones = _zones(frame, layers, warp, cv2.blur(missed - STRAY_ERROR * soft, (9, 9)) > 0)
        keeps = bool(sums(missed)[LayerName.BACKGROUND] < KEPT_ERROR * sums(soft)[LayerName.BACKGROUND])
        if not keeps:
            zones = _zones(frame, layers, warp, np.zeros(shape, bool))
        now, blurred = sums(missed), sums(soft)

        def saved(after: Floats) -> float:
            gains = (
                worth.error * log(worth.error / left) / worth.lambda_(frames)
                for worth, left in zip(self._worths(now), after, strict=True)
            )
            return FADING * float(sum(list(gains)[: 2 - keeps]))

        if min(saved(blurred * self._shortfalls), max_bits) < FEWEST_BITS:
            return None
        worths = self._worths(blurred)
        weights = zones[0] + zones[1] * (np.float32(KEPT_WEIGHT) if keeps else _rest_weight(worths))
        search = PlateSearch(self._layer, self._prior, frame.planes, weights, keeps)
        proposal = _fitting(search, worths[LayerName.PERSON].qp(frames), max_bits)
        left = sums(squares(search.picture(proposal, shape))) * FILTERED_SHARE
        self._shortfalls[: 2 - keeps] = (left / blurred)[: 2 - keeps]
        return proposal.plate if proposal.bits <= min(saved(left), max_bits) else None

    def _worths(self, errors: Floats) -> list[Worth]:
        return [Worth(share, error, self._cost.bits) for share, error in zip(LAYER_SHARES, errors, strict=True)]


def _zones(frame: SeenFrame, layers: Layers, warp: Warp, wrong: Array) -> tuple[Floats, Floats]:
    """By layer, how much each pixel counts. What is wrong beside the person is taken to be them, having moved."""
    shape = frame.uncovered.shape
    shown = resample(np.ascontiguousarray(layers.person[..., 3]), warp.to_person(shape), cv2.INTER_LINEAR)
    opacity, head = cv2.dilate(shown.clip(0, 1), np.ones((9, 9), np.uint8)), head_zone(frame.vertices, shape)
    beside = cv2.dilate(opacity, np.ones((STRAY_REACH, STRAY_REACH), np.uint8))
    opacity = np.maximum(opacity, beside * wrong)
    person = np.maximum(head * np.maximum(opacity, STRAY_HEAD), opacity * SHOULDERS)
    return frame.uncovered * person, frame.uncovered * (1 - np.maximum(opacity, head * STRAY_HEAD))


def _rest_weight(worths: list[Worth]) -> np.float32:
    return np.float32(
        np.clip(worths[LayerName.PERSON].lambda_(1) / worths[LayerName.BACKGROUND].lambda_(1), *REST_WEIGHTS)
    )


def _fitting(search: PlateSearch, qp: int, max_bits: float) -> PlateProposal:
    while (proposal := search.propose(qp)).bits > max_bits and qp < QPS[-1]:
        qp = min(qp + ceil(log2(proposal.bits / max_bits) * HALVING_QPS), QPS[-1])
    return proposal

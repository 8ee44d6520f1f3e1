"""The encoder's side of the two layers: each frame's warp, and patches where they no longer fit."""

from math import log

import cv2
import numpy as np

from ...models.analysis.layer_update import UpdateSearch, is_promising, weighted_errors, wrongness
from ...models.analysis.quantiser import CLASSES
from ...models.analysis.rounding import round_parameters
from ...models.analysis.surround_motion import SurroundTracker
from ...models.analysis.usual_surround import UsualSurround, View
from ...models.arrays import Array, Floats, Integers, Picture
from ...models.colour import to_planes
from ...models.inter.context import WarpContext
from ...models.inter.frame import warp_steps
from ...models.inter.head_warp import CAMERA, LAYER_SCALE, camera_of
from ...models.inter.layers import LayerName, Layers, LayerUpdate
from ...models.tracking.segmenter import segment
from ..bitstream.intra import QPS
from ..bitstream.parts import surround_tools
from ..decoder.reconstruction import Reconstruction, face_cover
from .source import SourcePicture
from .worth import FrameCost, Worth

NATIVE_SIDES = range(160, 225)  # a picture about as large as the layers is not resampled twice
LOOK_SECONDS = 0.5  # between frames that join the running means, and that may get a patch
MEMORY_SECONDS = 6.0
MASK_SECONDS = (1.0, 3.0)  # between runs of the segmenter: at first, and at most
OUTLINE_TOLERANCES = ((600, 2400), (1.8, 1.1))  # pixels, by bit rate

# By layer. The background counts for more than in a score of decibels: it is most of what shows.
SHARES = (0.45, 0.25)
ERROR_LIMITS = (6.0, 500.0)  # per pixel: less is not seen, and a layer that is worse is not cared for any less
WARP_FRAMES = 2.0  # for which a better warp lasts
COARSE_QPS = ((2400, 9600), (25, 18))  # of the face, by rate: beyond it, patches give way
WARP_SHARE = 0.15  # of the face's bits; beyond it, a bit must gain ever more
CAMERA_BITS = 16  # the worth that sets a camera moving
PATCH_SHARE, PATCH_BURST = 0.1, 0.3  # of the rate, and seconds of it: a lively head must not starve its own face
MIN_PATCH_BITS = 100
MIN_PATCH_WORTH = 1.3  # times its bits'
PATCH_CELL_BITS = 5.0
WRONG_WEIGHT = 4.0  # more, for a patch, where a layer shows what is no longer there

MAX_RECALLED_WRONG = (0.06, 0.025)  # of each layer's area
MAX_WRONG = (0.25, 0.35)  # more than at first
MAX_PAN, MAX_ZOOM = 0.25, 0.35  # in sides of the picture, and nepers: beyond, too little of the layers is in view
RECALL_ROUNDS = 4


class LayerEncoder:
    def __init__(self, reconstruction: Reconstruction, cost: FrameCost) -> None:
        assert reconstruction.layers
        self._reconstruction, self._model, self._cost = reconstruction, reconstruction.model, cost
        self.usual = UsualSurround(reconstruction.layers)
        self.views: list[View] = []  # of the present frame, by layer; none for most frames
        self._tracker = SurroundTracker(reconstruction.head_warp, reconstruction.first_points)
        self._errors, self._areas, self._wrong, self._first_wrong = np.zeros((4, len(LayerName)))
        self._warp_bits = 0.0  # in a recent frame
        self._yielding = 1.0  # what the patches' share is divided by
        self._patch_bits = PATCH_BURST * cost.bitrate  # that may still be spent
        self._frames = self._look_due = self._mask_due = 0

    @property
    def is_lost(self) -> bool:
        """Whether a new likeness would serve better than patches and parts."""
        (turn, shift), grown = camera_of(self._tracker.parameters), self._wrong - self._first_wrong > MAX_WRONG
        return abs(shift) > MAX_PAN or abs(log(abs(turn))) > MAX_ZOOM or bool(grown.any())

    def worth(self, layer: LayerName) -> Worth:
        least, most = np.array(ERROR_LIMITS) * (self._areas[layer] + 1)
        return Worth(SHARES[layer], min(self._errors[layer], most) + least, self._cost.bits)

    def recognises(self, source: SourcePicture, vertices: Array) -> bool:
        """Whether the layers of an earlier call show what this frame does. The face has these vertices."""
        _, planes, uncovered = self._taken(source, vertices)
        points = vertices[: self._model.frame.points]
        self.usual.believe(uncovered.shape)
        self._tracker.refer_to(self.usual)
        for _ in range(RECALL_ROUNDS):
            self._tracker.fit(planes, uncovered, points)
        self._measure(self.usual.views(planes, uncovered, self._tracker.warp(points)))
        return bool((self._wrong <= MAX_RECALLED_WRONG).all())

    def fit(self, source: SourcePicture, vertices: Array, must_look: bool) -> None:
        """Follow the frame whose face has these vertices."""
        picture, planes, uncovered = self._taken(source, vertices)
        points, fps = vertices[: self._model.frame.points], self._cost.fps
        self._tracker.fit(planes, uncovered, points)
        self.views = []
        if self._frames >= self._mask_due:
            tolerance = float(np.interp(self._cost.bitrate, *OUTLINE_TOLERANCES))
            self.usual.add_mask(segment(picture, 1 - uncovered), self._tracker.warp(points), tolerance)
            self._mask_due += round(min(MASK_SECONDS[0] * fps + self._frames / 3, MASK_SECONDS[1] * fps))
        if must_look or self._frames >= self._look_due:
            self.views = self.usual.views(planes, uncovered, self._tracker.warp(points))
            self.usual.add(self.views, MEMORY_SECONDS / LOOK_SECONDS)
            self._tracker.refer_to(self.usual)
            self._measure(self.views)
            self._look_due = self._frames + round(LOOK_SECONDS * fps)
        self._frames += 1
        self._patch_bits = min(
            self._patch_bits + PATCH_SHARE * self._cost.bitrate / fps / self._yielding, PATCH_BURST * self._cost.bitrate
        )

    def warp(self, context: WarpContext, qp: int) -> Integers:
        """The present frame's parameters."""
        missing = self._tracker.parameters - self._reconstruction.warp_parameters
        steps, table_indexes = warp_steps(qp, len(missing)), context.table_indexes()
        self._yielding = 2 ** (max(qp - float(np.interp(self._cost.bitrate, *COARSE_QPS)), 0) / 2)
        thrift = max(self._warp_bits / (WARP_SHARE * self._cost.bits), 1) ** 3
        values, tables = np.zeros(len(missing), np.int64), self._model.geometry_tables
        for layer, group in ((LayerName.BACKGROUND, slice(CAMERA)), (LayerName.PERSON, slice(CAMERA, None))):
            wanted, scale = missing[group] / steps[group], np.outer(steps[group], steps[group])
            curvature = self._tracker.curvatures[layer] * scale / self.worth(layer).lambda_(WARP_FRAMES / thrift)
            # A camera at rest must stay exactly so, or the wall would shimmer.
            if layer == LayerName.PERSON or wanted @ curvature @ wanted > CAMERA_BITS / (1 + context.camera_moved):
                values[group] = round_parameters(wanted, curvature, table_indexes[group], tables, 1.0)
        bits = float(tables.costs[0, table_indexes, CLASSES[np.abs(values)]].sum()) * values.any()
        self._warp_bits += (bits - self._warp_bits) / self._cost.fps
        return values

    def patches(self, layers: Layers, frames: float, bit_budget: float) -> list[LayerUpdate]:
        """Those that are worth their bits over so many frames."""
        patches, predictor = [], surround_tools(self._model)[1]
        for layer, view in zip(LayerName, self.views, strict=True):
            worth, planes = self.worth(layer), layers.planes(layer)
            view = View(view.planes, view.weights * (1 + WRONG_WEIGHT * wrongness(planes, view)), view.seen)
            if self._patch_bits < MIN_PATCH_BITS or not is_promising(planes, view, worth.lambda_(frames)):
                continue
            qp, bit_budget = worth.qp(frames), min(bit_budget, self._patch_bits)
            search = UpdateSearch(layer, planes, view, qp, PATCH_CELL_BITS)
            while (proposal := search.propose(predictor, qp)).bits > bit_budget and qp < QPS[-1]:
                qp = min(qp + 3, QPS[-1])
            if proposal.bits <= bit_budget and proposal.gain > MIN_PATCH_WORTH * worth.lambda_(frames) * proposal.bits:
                patches.append(proposal.update)
                bit_budget, self._patch_bits = bit_budget - proposal.bits, self._patch_bits - proposal.bits
        return patches

    def _taken(self, source: SourcePicture, vertices: Array) -> tuple[Picture, Floats, Floats]:
        """The frame at about the layers' scale, its planes, and where the face leaves it uncovered."""
        picture = source.picture
        if max(picture.shape) not in NATIVE_SIDES:
            scale = LAYER_SCALE / max(picture.shape)
            size = [max(2 * round(side * scale / 2), 8) for side in picture.shape[1::-1]]
            method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
            picture = np.asarray(cv2.resize(picture, size, interpolation=method), np.uint8)
        return picture, to_planes(picture), 1 - face_cover(self._model, vertices, picture.shape[:2])

    def _measure(self, views: list[View]) -> None:
        layers, pace = self._reconstruction.lasting_layers, 0.3 if self._frames else 1
        assert layers
        for layer, view in zip(LayerName, views, strict=True):
            planes, area = layers.planes(layer), float(view.weights.sum())
            wrong = float(np.vdot(wrongness(planes, view), view.weights)) / (area + 100)
            self._errors[layer] += (float(weighted_errors(planes, view).sum()) - self._errors[layer]) * pace
            self._wrong[layer] += (wrong - self._wrong[layer]) * pace
            self._areas[layer] = area
        if not self._frames:
            self._first_wrong = self._wrong.copy()

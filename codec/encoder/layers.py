"""The encoder's side of the two layers: how they usually look, and a plate or patches where they no longer fit."""

from math import log

import cv2
import numpy as np

from ...models.analysis.layer_update import UpdateSearch, is_promising, weighted_errors, wrongness
from ...models.analysis.usual_surround import SeenFrame, UsualSurround, View
from ...models.arrays import Array, Floats, Integers, Picture
from ...models.colour import to_planes
from ...models.inter.context import WarpContext
from ...models.inter.frame import FaceUpdate, InterFrame, Part
from ...models.inter.head_warp import LAYER_SCALE, camera_of
from ...models.inter.layers import LayerName, Layers, LayerUpdate, blurred
from ...models.tracking.segmenter import segment
from ..bitstream.intra import QPS
from ..bitstream.parts import has_plates, surround_tools
from ..decoder.reconstruction import Reconstruction, face_cover
from .plates import PlateChooser
from .source import SourcePicture
from .warp import WarpEncoder
from .worth import LAYER_SHARES, UNSEEN_ERROR, FrameCost, Worth, coarseness

NATIVE_SIDES = range(160, 225)  # a picture about as large as the layers is not resampled twice
LOOK_SECONDS = (1.0, 0.5)  # between frames that join the means and may be mended: as a rule, and after a change
ALARM = 25.0  # levels of luma, by which a region's error must change for that
EARLY_SECONDS = 2.0
LOOKS_REMEMBERED = 15
MASK_SECONDS = (1.0, 3.0)  # between runs of the segmenter: at first, and at most
OUTLINE_TOLERANCES = ((600, 2400), (1.8, 1.1))  # pixels, by bit rate
WORST_ERROR = 500.0  # per pixel: a layer that is worse is not cared for any less
STILL_CAMERA = 0.3  # pixels
UNREST_PACE, MAX_UNREST = 0.3, 2.0  # one change, however large, is no unrest

PLATE_SECONDS = 0.25  # of the rate, at most
PLAIN_PLATE_LIFE = (0.5, 1.2)  # seconds: as long as the layers have lasted, within these
LOSSY_PATCH_SHARE = 0.04  # of a packet's frames: what a patch's gain counts for, since a part would soon do it for good
PLAIN_PATCH_SECONDS = 0.15
PATCH_SHARE, PATCH_BURST = 0.1, 0.3  # of the rate, and seconds of it: a lively head must not starve its own face
MIN_PATCH_BITS, CHANGE_BITS = 100, 200  # the second are there for a change, whatever has been spent
MIN_PATCH_WORTH = 1.3  # times its bits'
PATCH_CELL_BITS = 5.0
WRONG_WEIGHT = 4.0  # more, for a patch, where a layer shows what is no longer there

MAX_RECALLED_WRONG = (0.06, 0.025)  # of each layer's area
MAX_WRONG = (0.25, 0.35)  # more than at first
CHANGED = 0.015  # more than at best
MAX_PAN, MAX_ZOOM = 0.25, 0.35  # in sides of the picture, and nepers: beyond, too little of the layers is in view
RECALL_ROUNDS = 4


class LayerEncoder:
    def __init__(self, reconstruction: Reconstruction, cost: FrameCost, lossy: bool) -> None:
        self._reconstruction, self._model, self._cost, self._lossy = reconstruction, reconstruction.model, cost, lossy
        self.warps = WarpEncoder(reconstruction, cost)
        self.plates = PlateChooser(reconstruction, cost) if has_plates(self._model) else None
        self.usual = UsualSurround(self.warps.layers)
        self._plate_frame = 0  # of a plain stream's last
        self._looked_at: SeenFrame | None = None  # the present frame, unless it is one of those between looks
        self._views: list[View] = []  # of that, by layer
        self._errors, self._areas, self._wrong, self._first_wrong = np.zeros((4, len(LayerName)))
        self._least_wrong: Floats = np.ones(len(LayerName))
        self._unrest = np.zeros(len(LayerName))  # how far frames lately are from the mean, against their own blur
        self._patch_bits = PATCH_BURST * cost.bitrate  # that may still be spent
        self._frames = self._last_look = self._mask_due = 0
        self._broad_error, self._was_mended = self.warps.tracker.broad_error, True

    @property
    def is_lost(self) -> bool:
        """Whether a new likeness would serve better than patches and parts."""
        turn, shift = camera_of(self.warps.tracker.camera.parameters)
        grown = self._wrong - self._first_wrong > MAX_WRONG
        return abs(shift) > MAX_PAN or abs(log(abs(turn))) > MAX_ZOOM or bool(grown.any())

    @property
    def worths(self) -> list[Worth]:
        errors = np.minimum(self._errors, WORST_ERROR * (self._areas + 1)) + UNSEEN_ERROR * (self._areas + 1)
        return [Worth(share, error, self._cost.bits) for share, error in zip(LAYER_SHARES, errors, strict=True)]

    @property
    def is_outdated(self) -> bool:
        """Whether a calm scene has changed: mending that comes before the face."""
        return any(map(self._is_outdated, LayerName))

    def has_changed(self, layer: LayerName) -> bool:
        """Whether it shows something that was there, and is no longer."""
        return bool(self._wrong[layer] - self._least_wrong[layer] > CHANGED)

    def is_calm(self, layer: LayerName) -> bool:
        """Whether a sharp layer would serve better than plates do."""
        return not self.plates or bool(self._unrest[layer] <= 1)

    def recognises(self, source: SourcePicture, vertices: Array) -> bool:
        """Whether the layers of an earlier call show what this frame does. The face has these vertices."""
        frame = self._taken(source, vertices)[1]
        self.usual.believe(frame.uncovered.shape)
        self.warps.tracker.refer_to(self.usual)
        for _ in range(RECALL_ROUNDS):
            self.warps.recall(frame)
        self._measure(self.usual.views(frame, self.warps.sharp()))
        return bool((self._wrong <= MAX_RECALLED_WRONG).all())

    def follow(self, source: SourcePicture, vertices: Array, context: WarpContext, restarts: bool) -> None:
        """The next frame, whose face has these vertices."""
        (picture, frame), fps = self._taken(source, vertices), self._cost.fps
        self.warps.follow(frame, context, self.worths, restarts)
        waited, broad_error = (self._frames - self._last_look) / fps, self.warps.tracker.broad_error
        is_alarming = self._frames < EARLY_SECONDS * fps or np.abs(broad_error - self._broad_error).max() > ALARM
        # A packet's start is the best time, and what mended the last packet is gone.
        is_due = waited >= LOOK_SECONDS[bool(is_alarming or restarts)] or (
            restarts and (self._was_mended or self.is_outdated)
        )
        self._looked_at, self._views = frame if is_due else None, []
        if is_due:
            self._last_look, self._broad_error = self._frames, broad_error
            if self.warps.is_lasting:
                self._look(picture, frame)
        self._was_mended &= not restarts
        self._frames += 1

    def warp(self, inter: InterFrame, context: WarpContext) -> Integers:
        return self.warps.values(inter, context, self.worths[LayerName.PERSON])

    def mend(
        self, inter: InterFrame, context: WarpContext, pending: Part | None, frames_left: int, bit_budget: float
    ) -> None:
        """Give the frame its warp, and a plate or patches if they pay. `frames_left` are the packet's."""
        layers, fps, frame = self.warps.layers, self._cost.fps, self._looked_at
        inter.warp = self.warp(inter, context)
        if not frame or not layers.has_outline:
            return
        # In a plain stream, any other part that is under way would be of the old pose.
        if self.plates and (self._lossy or isinstance(pending, FaceUpdate | None)):
            lasted = np.clip(self._frames - self._plate_frame, *np.multiply(PLAIN_PLATE_LIFE, fps))
            life = frames_left if self._lossy else lasted
            max_bits = min(bit_budget, PLATE_SECONDS * self._cost.bitrate)
            inter.plate = self.plates.of_frame(frame, layers, self.warps.shown(inter), life, max_bits)
        if inter.plate:
            inter.warp = self.warp(inter, context)
        elif self._lossy:
            inter.patches = self._patches(layers, frames_left * LOSSY_PATCH_SHARE, bit_budget)
        else:
            busy = pending.layer if isinstance(pending, LayerUpdate) else None  # or both would mend the same error
            inter.patches = self._patches(layers, PLAIN_PATCH_SECONDS * fps, bit_budget, busy)

    def accept(self, inter: InterFrame) -> None:
        """The frame has been written, and the reconstruction has it."""
        self.warps.accept()
        grant = PATCH_SHARE * self._cost.bitrate / self._cost.fps / coarseness(inter.qp, self._cost.bitrate)
        self._patch_bits = min(self._patch_bits + grant, PATCH_BURST * self._cost.bitrate)
        self._was_mended |= bool(inter.plate or inter.patches)
        if inter.plate and self._looked_at and not self._lossy:
            frame, self._plate_frame = self._looked_at, self._frames
            self.usual.start_person(self.warps.layers)
            self.warps.start_person()
            person = self.usual.views(frame, self.warps.shown(inter))[LayerName.PERSON]
            self.usual.means[LayerName.PERSON].add(person, LOOKS_REMEMBERED)
            self.warps.tracker.refer_to(self.usual)

    def _is_outdated(self, layer: LayerName) -> bool:
        return self.has_changed(layer) and self.is_calm(layer)

    def _look(self, picture: Picture, frame: SeenFrame) -> None:
        warp, usual, fps = self.warps.sharp(), self.usual, self._cost.fps
        if self._frames >= self._mask_due:
            tolerance = float(np.interp(self._cost.bitrate, *OUTLINE_TOLERANCES))
            usual.add_mask(segment(picture, 1 - frame.uncovered), warp, tolerance)
            self._mask_due = self._frames + round(min(MASK_SECONDS[0] * fps + self._frames / 3, MASK_SECONDS[1] * fps))
        self._views = usual.views(frame, warp)
        is_still = np.abs(self.warps.tracker.camera.parameters).max() < STILL_CAMERA
        for layer, mean, view in zip(LayerName, usual.means, self._views, strict=True):
            known = View(view.planes, view.weights * np.minimum(mean.known, 1), view.seen)
            missed, soft = (weighted_errors(planes, known).sum() for planes in (mean.planes, blurred(view.planes)))
            unrest = min(missed / (soft + UNSEEN_ERROR * known.weights.sum() + 1), MAX_UNREST)
            self._unrest[layer] += (unrest - self._unrest[layer]) * UNREST_PACE
            mean.add(view, LOOKS_REMEMBERED, moves=layer == LayerName.PERSON or not is_still)
        self.warps.tracker.refer_to(usual)
        self._measure(self._views)

    def _patches(
        self, layers: Layers, frames: float, bit_budget: float, busy: LayerName | None = None
    ) -> list[LayerUpdate]:
        """Those that are worth their bits over so many frames."""
        patches, predictor = [], surround_tools(self._model)[1]
        for layer, view, worth in zip(LayerName, self._views, self.worths, strict=False):
            granted = max(self._patch_bits, CHANGE_BITS * self._is_outdated(layer))
            if granted < MIN_PATCH_BITS or layer == busy or (layer == LayerName.PERSON and not self.is_calm(layer)):
                continue
            planes = layers.planes(layer)
            view = View(view.planes, view.weights * (1 + WRONG_WEIGHT * wrongness(planes, view)), view.seen)
            if not is_promising(planes, view, worth.lambda_(frames)):
                continue
            qp, bit_budget = worth.qp(frames), min(bit_budget, granted)
            search = UpdateSearch(layer, planes, view, qp, PATCH_CELL_BITS)
            while (proposal := search.propose(predictor, qp)).bits > bit_budget and qp < QPS[-1]:
                qp = min(qp + 3, QPS[-1])
            if proposal.bits <= bit_budget and proposal.gain > MIN_PATCH_WORTH * worth.lambda_(frames) * proposal.bits:
                patches.append(proposal.update)
                bit_budget, self._patch_bits = bit_budget - proposal.bits, max(self._patch_bits - proposal.bits, 0)
        return patches

    def _taken(self, source: SourcePicture, vertices: Array) -> tuple[Picture, SeenFrame]:
        """The frame at about the layers' scale."""
        picture = source.picture
        if max(picture.shape) not in NATIVE_SIDES:
            scale = LAYER_SCALE / max(picture.shape)
            size = [max(2 * round(side * scale / 2), 8) for side in picture.shape[1::-1]]
            method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
            picture = np.asarray(cv2.resize(picture, size, interpolation=method), np.uint8)
        return picture, SeenFrame(
            to_planes(picture), 1 - face_cover(self._model, vertices, picture.shape[:2]), vertices
        )

    def _measure(self, views: list[View]) -> None:
        layers, pace = self._reconstruction.lasting_layers, 0.4 if self._frames else 1
        assert layers
        for layer, view in zip(LayerName, views, strict=True):
            planes, area = layers.planes(layer), float(view.weights.sum())
            wrong = float(np.vdot(wrongness(planes, view), view.weights)) / (area + 100)
            self._errors[layer] += (float(weighted_errors(planes, view).sum()) - self._errors[layer]) * pace
            self._wrong[layer] += (wrong - self._wrong[layer]) * pace
            self._areas[layer] = area
        self._least_wrong = np.minimum(self._least_wrong, self._wrong)
        if not self._frames:
            self._first_wrong = self._wrong.copy()

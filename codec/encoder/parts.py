"""Choosing a likeness's next part: whichever brings the picture nearest to its usual look, for its bits."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil, inf, log2

import numpy as np

from ...models.analysis.layer_update import UpdateSearch, weighted_errors
from ...models.analysis.quantiser import LAMBDA, quantise
from ...models.arrays import Floats
from ...models.inter.frame import FaceUpdate, Outline, Part
from ...models.inter.habit import Habit
from ...models.inter.layers import LayerName, LayerUpdate, Plate
from ..bitstream.intra import QPS
from ..bitstream.parts import surround_tools
from ..bitstream.range_coder import RangeEncoder
from ..decoder.reconstruction import Reconstruction
from .layers import LayerEncoder
from .worth import FrameCost, Worth

USUAL_SECONDS = 15.0  # over which the face's usual look is averaged
DOUBT_SECONDS = 0.5  # a mean of this little is only half believed
LIFE = (20.0, 60.0)  # seconds that a part is expected to last: these plus the likeness's age, and at most these
REPAIR = 1.3  # what a part's bit costs on a lossy link
# By the passes so far. At first more than the face's, as its frames then mend less. Later ones chase drift.
FACE_PART_SHARES = (0.9, 0.8, 0.6)
PLAIN_FACE_SHARE = 0.45  # frames that build on each other mend much of it anyway
FIRST_URGENCIES = (20.0, 2.0)  # of the face's first part, and of a layer's if there is no plate
# For each layer: lasting detail is what makes a call look like video. In a short file it counts for less.
EMPHASIS_SECONDS, LAYER_EMPHASES = (7, 15), ((0.5, 2.2), (0.4, 4.5))
AMPLE_RATES = ((2400, 9600), (1.0, 0.35))  # that emphasis is multiplied by this: the layers are sharp already
CHANGE_URGENCY = 8.0  # of a layer that shows what is no longer there
FACE_FLOOR = 1e4  # squared error that is not seen
REST_SECONDS = 2.0  # after no part was worth sending
STALE_SECONDS, STALE_DRIFT = 10.0, 1.0  # without being asked for a part; times a frame's error
OVERHEAD_BITS = 150  # a part's length and padding, and what coding a layer in one more pass loses
MIN_WORTH = 1.5  # times its bits'
CELL_BITS = 25.0  # that softening a cell must be worth: its detail may be wanted again
CORNER_BITS = 12
OUTLINE_GAIN = 0.25  # of a misplaced edge's error: the layers have made up for the rest
# The most for a part, in seconds of the rate and within these bits: the first of a kind should come soon.
PART_SIZES = ((0.6, (900.0, 2800.0)), (1.6, (2400.0, inf)))
HALVING_QPS = 3.2  # about halve a part's bits
RATIO_GROWTH, RATIO_LEFT = 1.25, 0.5  # of an offer's worth: by the next choice at most, and once it has been taken
PLATE_SIZE = (0.8, (900.0, 4000.0))  # likewise
PLATE_LEAD = 3  # qps finer than the intra frame's backdrop, at least
FIRST_HABIT_SECONDS = 3.0
HABIT_GAIN, HABIT_BITS = 0.2, 50  # of its gain: frames would mend the rest. And its overhead
FILTERED_BITS, FILTERED_PASSES = 400, 1  # a smaller part is not worth a filter's time, nor a later one of a layer

Kind = LayerName | type[FaceUpdate]


@dataclass(frozen=True, eq=False)
class Offer:
    part: Outline | FaceUpdate | LayerUpdate
    bits: float
    saved: float  # the bits that its gain is worth

    @property
    def ratio(self) -> float:
        return self.saved / (self.bits + OVERHEAD_BITS)


class PartChooser:
    def __init__(
        self, reconstruction: Reconstruction, layers: LayerEncoder | None, cost: FrameCost, lossy: bool, grown: bool
    ) -> None:
        """`grown`: the likeness is an earlier call's."""
        self._reconstruction, self._model, self._layers, self._cost = reconstruction, reconstruction.model, layers, cost
        self._lossy = lossy
        self._passes = Counter[Kind](dict.fromkeys((FaceUpdate, *LayerName), 2 * grown))
        self._hopes: dict[Kind, float] = dict.fromkeys((FaceUpdate, *(LayerName if layers else ())), inf)
        self._lacking, self._face_error = np.zeros_like(reconstruction.likeness.texture), 0.0  # running means
        self._awaits_plate = bool(layers and layers.plates and lossy and not grown)
        self._habit_due = FIRST_HABIT_SECONDS * cost.fps
        self._frames = self._due = self._asked = 0
        self._averaged = round(USUAL_SECONDS * cost.fps / 2) if grown else 0
        self.pending: Part | None = None  # chosen, and not yet sent to its end

    @property
    def is_stale(self) -> bool:
        """Whether the likeness may grow no more, and the face's usual look has left it."""
        if self.pending or self._frames - self._asked < STALE_SECONDS * self._cost.fps:
            return False
        return bool(np.vdot(self._lacking, self._lacking) > STALE_DRIFT * self._face_error)

    def watch(self, wanted: Floats) -> None:
        """Note the texture that a frame aimed at, once that frame has been applied."""
        self._frames, self._averaged = self._frames + 1, min(self._averaged + 1, round(USUAL_SECONDS * self._cost.fps))
        missed = wanted - self._reconstruction.animation.texture
        # A plain stream keeps what its frames have mended. Each lossy packet starts from the likeness again.
        lacking = wanted - self._reconstruction.likeness.texture if self._lossy else missed
        self._lacking += (lacking - self._lacking) / np.float32(self._averaged)
        self._face_error += (float(np.vdot(missed, missed)) - self._face_error) / min(self._frames, self._cost.fps)

    def add(self, payload: bytes) -> None:
        """The pending part has been sent."""
        before, self.pending = self._reconstruction.likeness.texture, None
        self._reconstruction.add_part(payload)
        self._lacking -= self._reconstruction.likeness.texture - before

    def choose(self, max_bytes: int, seconds_left: float) -> bytes | None:
        self._asked, fps = self._frames, self._cost.fps
        if self._frames < self._due:
            return None
        frames = min(LIFE[0] + self._frames / fps, LIFE[1], seconds_left) * fps / (REPAIR if self._lossy else 1)
        max_bits = 8 * max_bytes - 8
        # A lossy stream's face comes before its plate, and that before any other part of the surround.
        in_turn = [self._habit, self._best]
        choosers = [self._plate, *in_turn] if self._passes[FaceUpdate] else [*in_turn, self._plate]
        if not (part := next(filter(None, (choose(frames, max_bits) for choose in choosers)), None)):
            self._due = self._frames + round(REST_SECONDS * fps) * bool(self._frames)
            return None
        self._reconstruction.part_syntax.code(writer := RangeEncoder(), part)
        if len(payload := writer.finish() or bytes(1)) > max_bytes:
            return None
        self.pending = part
        return payload

    def _plate(self, frames: float, max_bits: float) -> Plate | None:
        """The surround's first part on a lossy link, unless the base's backdrop is about as good."""
        layers, is_due = self._layers, self._awaits_plate and self._frames > 0
        if not is_due or not layers or not layers.plates or not any(map(layers.is_calm, LayerName)):
            return None
        self._awaits_plate = False
        most = min(max_bits, max(self._cost.bitrate * PLATE_SIZE[0], PLATE_SIZE[1][0]), PLATE_SIZE[1][1])
        plate = layers.plates.of_usual(layers.usual, layers.worths, self._emphasised(LayerName.PERSON, frames), most)
        if plate.qp > self._reconstruction.intra.backdrop_qp - PLATE_LEAD:
            return None
        self._passes.update(LayerName)
        return plate

    def _habit(self, frames: float, max_bits: float) -> Habit | None:
        """Whenever what it is learnt from has doubled."""
        if not (layers := self._layers) or not layers.is_calm(LayerName.PERSON):
            return None
        if (fit := layers.warps.habit_fit).frames < self._habit_due:
            return None
        self._habit_due = 2 * fit.frames
        lambda_ = layers.worths[LayerName.PERSON].lambda_(min(frames, 2 * fit.frames) * HABIT_GAIN)
        proposal = fit.propose(self._reconstruction.habit, self._model.geometry_tables, lambda_)
        pays = MIN_WORTH * proposal.bits < min(proposal.gain / lambda_ - HABIT_BITS, max_bits)
        return proposal.habit if pays else None

    def _may_grow(self, kind: Kind) -> bool:
        if not isinstance(kind, LayerName):
            return True
        return bool(self._layers and self._layers.is_calm(kind)) and not self._awaits_plate

    def _emphasised(self, layer: LayerName, frames: float) -> float:
        if self._lossy:
            return frames * LAYER_EMPHASES[layer][-1] * float(np.interp(self._cost.bitrate, *AMPLE_RATES))
        return frames * float(np.interp(frames / self._cost.fps, EMPHASIS_SECONDS, LAYER_EMPHASES[layer]))

    def _best(self, frames: float, max_bits: float) -> Part | None:
        trust = self._averaged / (self._averaged + DOUBT_SECONDS * self._cost.fps)
        lacking = self._lacking * np.float32(trust)
        best = self._outline(frames) if self._may_grow(LayerName.PERSON) else None
        if best and (best.ratio < MIN_WORTH or best.bits > max_bits):
            best = None
        to_beat = best.ratio if best else 0.0
        for kind in sorted(self._hopes, key=lambda kind: -self._hopes[kind]):
            urgency = self._urgency(kind)
            # A search is spared if it is unlikely to win.
            if self._may_grow(kind) and (self._hopes[kind] * urgency > to_beat or self._has_changed(kind)):
                offer = (
                    self._layer(kind, frames, max_bits)
                    if isinstance(kind, LayerName)
                    else self._face(lacking, frames, max_bits)
                )
                self._hopes[kind] = offer.ratio
                if offer.bits <= max_bits and offer.ratio > max(MIN_WORTH, to_beat / urgency):
                    best, to_beat = offer, offer.ratio * urgency
            self._hopes[kind] = max(self._hopes[kind], MIN_WORTH) * RATIO_GROWTH
        if not best:
            return None
        if isinstance(part := best.part, Outline):
            return part
        kind = part.layer if isinstance(part, LayerUpdate) else FaceUpdate
        self._passes[kind] += 1
        self._hopes[kind] *= RATIO_LEFT
        is_early = self._passes[kind] <= FILTERED_PASSES + self._lossy if isinstance(part, LayerUpdate) else self._lossy
        if best.bits < FILTERED_BITS or not is_early:
            return part
        errors = [self._error(replace(part, filtered=filtered), lacking) for filtered in (False, True)]
        return replace(part, filtered=errors[1] < errors[0])

    def _urgency(self, kind: Kind) -> float:
        """A lossy stream's base is too small to be a good likeness, or to show any wall."""
        if self._has_changed(kind):
            return CHANGE_URGENCY
        return FIRST_URGENCIES[kind is not FaceUpdate] if self._lossy and not self._passes[kind] else 1

    def _has_changed(self, kind: Kind) -> bool:
        return bool(self._layers and isinstance(kind, LayerName) and self._layers.has_changed(kind))

    def _error(self, update: FaceUpdate | LayerUpdate, lacking: Floats) -> float:
        reconstruction = self._reconstruction
        if isinstance(update, FaceUpdate):
            return float(
                np.square(reconstruction.likeness.texture + lacking - reconstruction.updated_texture(update)).sum()
            )
        assert self._layers
        planes = reconstruction.updated_layers(update).planes(update.layer)
        return float(weighted_errors(planes, self._layers.usual.usual(update.layer)).sum())

    def _face(self, lacking: Floats, frames: float, max_bits: float) -> Offer:
        layer, syntax = self._model.inter_layer, self._reconstruction.part_syntax
        coefficients = layer.analyse(lacking, layer.count)
        share = FACE_PART_SHARES[min(self._passes[FaceUpdate], 2)] if self._lossy else PLAIN_FACE_SHARE
        worth = Worth(share, self._face_error + FACE_FLOOR, self._cost.bits)

        def offer(qp: int) -> Offer:
            aim = coefficients[: syntax.face_context.coded_count(qp)]
            found = quantise(layer.context_model, aim, qp, LAMBDA, syntax.face_features(qp))
            return Offer(FaceUpdate(qp, found.values), found.bits + 8, found.gain / worth.lambda_(frames))

        return self._fitting(FaceUpdate, offer, worth.qp(frames), max_bits)

    def _layer(self, layer: LayerName, frames: float, max_bits: float) -> Offer:
        layers = self._layers
        assert layers and self._reconstruction.lasting_layers
        frames = self._emphasised(layer, frames)
        worth, earlier = layers.worths[layer], self._reconstruction.part_syntax.earlier[layer]
        planes = self._reconstruction.lasting_layers.planes(layer)
        search = UpdateSearch(layer, planes, layers.usual.usual(layer), worth.qp(frames) + 4, CELL_BITS)

        def offer(qp: int) -> Offer:
            proposal = search.propose(surround_tools(self._model)[1], qp, earlier)
            return Offer(proposal.update, proposal.bits, proposal.gain / worth.lambda_(frames))

        return self._fitting(layer, offer, worth.qp(frames), max_bits)

    def _outline(self, frames: float) -> Offer | None:
        sent = self._reconstruction.lasting_layers
        if not sent or not self._layers or (usual := self._layers.usual).outline is None:
            return None
        person, background = usual.means
        missed = (usual.opacity - sent.person[..., 3]) * (person.planes[..., 0] - background.planes[..., 0])
        gain = float(np.vdot(missed * missed, np.minimum(person.known, 1))) * OUTLINE_GAIN
        saved = gain / self._layers.worths[LayerName.PERSON].lambda_(frames) if sent.has_outline else inf
        return Offer(Outline(usual.outline), len(usual.outline) * CORNER_BITS, saved)

    def _fitting(self, kind: Kind, offer: Callable[[int], Offer], qp: int, max_bits: float) -> Offer:
        """At this qp, or at the next above it that fits."""
        seconds, (least, most) = PART_SIZES[self._passes[kind] > 0 and not self._has_changed(kind)]
        most = min(max_bits, max(self._cost.bitrate * seconds, least), most)
        while (found := offer(qp)).bits > most and qp < QPS[-1]:
            qp = min(qp + ceil(log2(found.bits / most) * HALVING_QPS), QPS[-1])
        return found

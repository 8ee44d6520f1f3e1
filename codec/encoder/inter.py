"""The encoder's side of one likeness: the frames from a person's first picture until the next likeness."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from ...models.analysis.motion_search import Candidate, MotionSearch
from ...models.analysis.quantiser import LAMBDA, quantise
from ...models.appearance.backdrop import sway, swayed
from ...models.arrays import Array, Floats
from ...models.entropy.context_model import step_size
from ...models.inter.animation import Animation
from ...models.inter.context import InterContext
from ...models.inter.frame import BACKDROP_CALM, InterFrame, nothing
from ..bitstream.inter import InterSyntax, code_part, motion_of
from ..bitstream.intra import BACKDROP_OFFSETS, QPS, IntraFrame
from ..bitstream.range_coder import RangeEncoder
from ..decoder.reconstruction import Reconstruction, video_texture
from .intra import choose_intra_frames
from .rate_search import search_qp
from .source import SourcePicture

BACKDROP_OFFSET = -1  # against the still's: a backdrop's change lasts longer than a face's
MIN_BACKDROP_WORTH = 1.5  # times lambda times its bits
DRIFT = 2.0
USUAL_FRAMES = 50  # over which the usual look is averaged
FIRST_QP = 40  # a plain stream's first inter frame has a qp a third of the way from the intra frame's to this
BACKDROP_SECONDS = 0.4
SETTLING_SECONDS = 2  # after which the usual look is known
RENEWAL_SECONDS = 20  # the shortest life of a likeness that shows the usual look
PARTS = 3


@dataclass(frozen=True)
class InterOptions:
    fps: int
    k: int | None
    lossy: bool
    bitrate: int  # what the voice leaves


class InterEncoder:
    def __init__(self, source: SourcePicture, intra: IntraFrame, options: InterOptions, is_usual: bool = False) -> None:
        self._model, self.intra, self._options, self._is_usual = source.model, intra, options, is_usual
        self.first_qp = intra.qp if options.lossy else (2 * intra.qp + FIRST_QP) // 3
        self.reconstruction = Reconstruction(source.model, intra, options.k, options.lossy)
        self.syntax = InterSyntax(source.model, options.k, options.lossy)
        self._search = MotionSearch(self._animation, source.subject)
        self._unrefined = self._usual = self.reconstruction.likeness.texture
        self._frames = self._parts = 0
        self._restarting = False

    @classmethod
    def started(cls, source: SourcePicture, bit_budget: float, options: InterOptions) -> "InterEncoder | None":
        """For a new person, with an intra frame of at most this many bits; None if none fits."""
        intra = next(choose_intra_frames(source, bit_budget, options.k), None)
        return cls(source, intra, options) if intra else None

    @classmethod
    def resumed(
        cls, source: SourcePicture, intra: IntraFrame, parts: Sequence[bytes], options: InterOptions
    ) -> "InterEncoder | None":
        """For a likeness that an earlier call stored, if it still fits. None ever does yet."""
        return None

    def renewed(self, source: SourcePicture, bit_budget: float) -> "InterEncoder | None":
        """For the same person, with a new intra frame of their usual look."""
        usual = self._as_usual(source)
        intra = next(choose_intra_frames(usual, bit_budget, self._options.k), None)
        return InterEncoder(usual, intra, self._options, is_usual=True) if intra else None

    @property
    def wants_renewal(self) -> bool:
        seconds = self._frames / self._options.fps
        if not self._options.lossy or seconds < (RENEWAL_SECONDS if self._is_usual else SETTLING_SECONDS):
            return False
        likeness = self.reconstruction.likeness.texture
        drift, parts = self._usual - likeness, likeness - self._unrefined
        return not self._is_usual or bool(np.vdot(drift, drift) > DRIFT * np.vdot(parts, parts))

    def restart(self) -> None:
        """The next frame starts from the likeness, as each packet for a lossy link does."""
        self.syntax, self._restarting = InterSyntax(self._model, self._options.k, lossy=True), True

    def encode(self, source: SourcePicture, qp: int, bit_budget: float) -> Candidate | None:
        """The frame at this qp, or at the finest above it that `syntax` writes in the budget. None if none does."""
        fit = self._search.fit(self._animation, source.subject, qp)  # from the last frame, even across a restart
        if self._restarting:
            self.reconstruction.restart()
            self._restarting = False
        context, options = self.syntax.context, self._options
        mend_backdrop = not options.lossy and context.age % ceil(BACKDROP_SECONDS * options.fps) == 0
        while True:
            candidate = self._search.propose(self._animation, context, source.subject, fit, qp)
            if mend_backdrop:
                self._mend_backdrop(source, candidate.inter)
            if candidate.bits <= bit_budget:
                self.syntax.code(trial := RangeEncoder(), candidate.inter)
                if trial.bits <= bit_budget:
                    return candidate
            if qp == QPS[-1] or bit_budget < 8:
                return None
            qp, mend_backdrop = min(qp + (2 if candidate.bits < 1.5 * bit_budget else 5), QPS[-1]), False

    def accept(self, candidate: Candidate) -> None:
        """The candidate has been written."""
        self.syntax.note(candidate.inter)
        self.reconstruction.apply(candidate.inter)
        self._frames += 1
        self._usual = self._usual + (candidate.wanted - self._usual) / np.float32(min(self._frames, USUAL_FRAMES))

    def next_part(self, source: SourcePicture, max_bytes: int, seconds_left: float = np.inf) -> bytes | None:
        """The likeness's next part; None if there is nothing to add now."""
        if not self._is_usual or self._parts == PARTS:
            return None
        code_part(
            writer := RangeEncoder(),
            self._model,
            self._options.k,
            self._refinement(source, min(8 * max_bytes - 16, self._options.bitrate / 2)),
        )
        return writer.finish()

    def add_part(self, payload: bytes) -> None:
        """The part has been sent."""
        self.reconstruction.add_part(payload)
        self._parts += 1

    def quality(self, source: SourcePicture) -> float:
        texture = video_texture(self._model, self._animation.texture, self.intra.grey)
        return source.quality(self._animation.vertices, texture)

    @property
    def _animation(self) -> Animation:
        return self.reconstruction.animation

    def _as_usual(self, source: SourcePicture) -> SourcePicture:
        """The frame, with the person's usual look painted over their face."""
        subject, texture = source.subject, self._model.face.canvas.unpack(self._usual)
        planes = self._model.frame.paint(texture, subject.pixels(self._animation.vertices), subject.planes)
        points = self._search.points_of(self._animation)
        return replace(source, subject=replace(subject, planes=planes, points=points))

    def _mend_backdrop(self, source: SourcePicture, inter: InterFrame) -> None:
        """Add a change of the backdrop to a frame's, if it is worth its bits."""
        vertices = self._animation.geometry.vertices(self._animation.moved(inter.qp, inter.motion))
        self._add_backdrop(inter, self._backdrop_error(source, self._animation.backdrop, vertices))

    def _refinement(self, source: SourcePicture, bit_budget: float) -> InterFrame:
        """A change of at most `bit_budget` bits that brings the likeness nearer to the person's usual look."""
        layer, context = self._model.inter_layer, InterContext(motion_of(self._model), True, self._options.k)
        coefficients = layer.analyse(self._usual - self.reconstruction.likeness.texture, layer.count)
        backdrop = self._backdrop_error(source, self.reconstruction.likeness.backdrop, self._animation.vertices)

        def attempt(qp: int) -> tuple[float, InterFrame]:
            texture = quantise(
                layer.context_model,
                coefficients[: context.coded_count(qp)],
                qp,
                LAMBDA,
                context.features(qp, nothing()),
            )
            inter = InterFrame(qp, texture=texture.values)
            return texture.bits + self._add_backdrop(inter, backdrop), inter

        qp = search_qp(lambda qp: attempt(qp)[0], bit_budget * 0.92, self.intra.qp - 2, QPS)
        while (tried := attempt(qp))[0] > bit_budget and qp < QPS[-1]:
            qp += 1
        return tried[1] if tried[0] <= bit_budget else InterFrame(qp)

    def _backdrop_error(self, source: SourcePicture, backdrop: Floats | None, vertices: Array) -> Floats | None:
        """What a backdrop lacks, as coefficients of its layer's modes."""
        layer = self._model.backdrop
        if not layer or backdrop is None:
            return None
        around, offsets = source.surroundings, sway(self._animation.first_vertices, vertices, source.picture.shape)
        error = (around.planes - swayed(layer.canvas.unpack(backdrop), offsets)) * around.seen[..., None] ** 2
        return layer.measure(layer.canvas.pack(swayed(error, -offsets)), layer.count)

    def _add_backdrop(self, inter: InterFrame, coefficients: Floats | None) -> float:
        """Returns the bits added."""
        layer, offset = self._model.backdrop, self.intra.backdrop_offset
        if not layer or coefficients is None or offset is None:
            return 0
        offset = max(offset + BACKDROP_OFFSET, BACKDROP_OFFSETS[0])
        qp, context_qp = inter.qp + offset, inter.qp + offset + BACKDROP_CALM
        mended = quantise(
            layer.context_model,
            coefficients[: layer.context_model.coded_count(context_qp)] * (step_size(context_qp) / step_size(qp)),
            context_qp,
        )
        if mended.gain <= MIN_BACKDROP_WORTH * LAMBDA * step_size(context_qp) ** 2 * (mended.bits + 8):
            return 0
        inter.backdrop_offset, inter.backdrop = offset, mended.values
        return mended.bits

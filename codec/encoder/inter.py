"""The encoder's side of one likeness: the frames from a person's first picture until the next likeness."""

from dataclasses import replace

import numpy as np

from ...models.analysis.fitting import Fit
from ...models.analysis.motion_search import Candidate, MotionSearch
from ...models.analysis.quantiser import LAMBDA, quantise
from ...models.appearance.backdrop import sway, swayed
from ...models.arrays import Array, Floats
from ...models.entropy.context_model import step_size
from ...models.inter.animation import Animation, refined
from ...models.inter.context import InterContext
from ...models.inter.frame import BACKDROP_CALM, InterFrame, nothing
from ..bitstream.intra import BACKDROP_OFFSETS, QPS, IntraFrame
from ..bitstream.video import motion_of
from ..decoder.rendering import likeness_of, video_texture
from .rate_search import search_qp
from .source import SourcePicture

BACKDROP_OFFSET = -1  # against the still's: a backdrop's change lasts longer than a face's
MIN_BACKDROP_WORTH = 1.5  # times lambda times its bits
DRIFT = 2.0
USUAL_FRAMES = 50  # over which the usual look is averaged


class InterEncoder:
    def __init__(self, source: SourcePicture, intra: IntraFrame) -> None:
        self._model, self.intra = source.model, intra
        self._motion = motion_of(source.model)
        self.likeness = likeness_of(source.model, intra)
        self.restart()
        self._search = MotionSearch(self.animation, source.subject)
        self._unrefined = self._usual = self.likeness.texture
        self._frames = 0

    def restart(self) -> None:
        """Go back to the likeness, as each packet for a lossy link does."""
        self.animation = Animation(self._model, self.likeness)

    def fit(self, source: SourcePicture, qp: int) -> Fit:
        return self._search.fit(self.animation, source.subject, qp)

    def propose(self, source: SourcePicture, context: InterContext, fit: Fit, qp: int) -> Candidate:
        return self._search.propose(self.animation, context, source.subject, fit, qp)

    def accept(self, candidate: Candidate) -> None:
        self.animation.apply(candidate.inter)
        self._frames += 1
        self._usual = self._usual + (candidate.wanted - self._usual) / np.float32(min(self._frames, USUAL_FRAMES))

    def quality(self, source: SourcePicture) -> float:
        texture = video_texture(self._model, self.animation.texture, self.intra.grey)
        return source.quality(self.animation.vertices, texture)

    @property
    def has_drifted(self) -> bool:
        """Whether the usual look has left the likeness, by much more than all the refinements add up to."""
        drift, refinements = self._usual - self.likeness.texture, self.likeness.texture - self._unrefined
        return bool(np.vdot(drift, drift) > DRIFT * np.vdot(refinements, refinements))

    def as_usual(self, source: SourcePicture) -> SourcePicture:
        """The frame, with the person's usual look painted over their face."""
        subject, texture = source.subject, self._model.face.canvas.unpack(self._usual)
        planes = self._model.frame.paint(texture, subject.pixels(self.animation.vertices), subject.planes)
        points = self._search.points_of(self.animation)
        return replace(source, subject=replace(subject, planes=planes, points=points))

    def mend_backdrop(self, source: SourcePicture, inter: InterFrame) -> None:
        """Add a change of the backdrop to a frame's, if it is worth its bits."""
        vertices = self.animation.geometry.vertices(self.animation.moved(inter.qp, inter.motion))
        self._add_backdrop(inter, self._backdrop_error(source, self.animation.backdrop, vertices))

    def refinement(self, source: SourcePicture, k: int | None, bit_budget: float) -> InterFrame:
        """A change of at most `bit_budget` bits that brings the likeness nearer to the person's usual look."""
        layer, context = self._model.inter_layer, InterContext(self._motion, True, k)
        coefficients = layer.analyse(self._usual - self.likeness.texture, layer.count)
        backdrop = self._backdrop_error(source, self.likeness.backdrop, self.animation.vertices)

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
        inter = tried[1] if tried[0] <= bit_budget else InterFrame(qp)
        texture, behind = refined(self._model, self.likeness.texture, self.likeness.backdrop, inter)
        self.likeness = replace(self.likeness, texture=texture, backdrop=behind)
        return inter

    def _backdrop_error(self, source: SourcePicture, backdrop: Floats | None, vertices: Array) -> Floats | None:
        """What a backdrop lacks, as coefficients of its layer's modes."""
        layer = self._model.backdrop
        if not layer or backdrop is None:
            return None
        around, offsets = source.surroundings, sway(self.animation.first_vertices, vertices, source.picture.shape)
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

"""The encoder's side of one likeness: the frames from a person's first picture until the next likeness."""

from dataclasses import replace

import numpy as np

from ...models.analysis.fitting import Fit
from ...models.analysis.motion_search import Follower, Proposal
from ...models.analysis.quantiser import PRICE, quantise
from ...models.appearance.backdrop import sway, swayed
from ...models.arrays import Array, Floats
from ...models.entropy.context_model import step_size
from ...models.inter.animation import Animation, refined
from ...models.inter.motion import BACKDROP_CALM, Change, History, nothing
from ..bitstream.intra import BACKDROP_OFFSETS, STEPS, Portrait
from ..bitstream.video import motion_of
from ..decoder.synthesis import likeness_of, video_texture
from .rate_search import search_step
from .source import Source

BACKDROP_OFFSET = -1  # against the still's: a backdrop's change lasts longer than a face's
MIN_BACKDROP_WORTH = 1.5  # times the price of its bits
DRIFT = 2.0
USUAL_FRAMES = 50  # over which the usual look is averaged


class Take:
    def __init__(self, source: Source, portrait: Portrait) -> None:
        self._model, self.portrait = source.model, portrait
        self._motion = motion_of(source.model)
        self.likeness = likeness_of(source.model, portrait)
        self.restart()
        self._follower = Follower(self.animation, source.subject)
        self._unrefined = self._usual = self.likeness.texture
        self._frames = 0

    def restart(self) -> None:
        """Go back to the likeness, as each packet for a lossy link does."""
        self.animation = Animation(self._model, self.likeness)

    def fit(self, source: Source, step: int) -> Fit:
        return self._follower.fit(self.animation, source.subject, step)

    def propose(self, source: Source, history: History, fit: Fit, step: int) -> Proposal:
        return self._follower.propose(self.animation, history, source.subject, fit, step)

    def accept(self, proposal: Proposal) -> None:
        self.animation.apply(proposal.change)
        self._frames += 1
        self._usual = self._usual + (proposal.wanted - self._usual) / np.float32(min(self._frames, USUAL_FRAMES))

    def quality(self, source: Source) -> float:
        texture = video_texture(self._model, self.animation.texture, self.portrait.grey)
        return source.quality(self.animation.vertices, texture)

    @property
    def has_drifted(self) -> bool:
        """Whether the usual look has left the likeness, by much more than all the refinements add up to."""
        drift, refinements = self._usual - self.likeness.texture, self.likeness.texture - self._unrefined
        return bool(np.vdot(drift, drift) > DRIFT * np.vdot(refinements, refinements))

    def as_usual(self, source: Source) -> Source:
        """The frame, with the person's usual look painted over their face."""
        subject, texture = source.subject, self._model.face.canvas.unpack(self._usual)
        planes = self._model.frame.paint(texture, subject.pixels(self.animation.vertices), subject.planes)
        points = self._follower.points_of(self.animation)
        return replace(source, subject=replace(subject, planes=planes, points=points))

    def mend_backdrop(self, source: Source, change: Change) -> None:
        """Add a change of the backdrop to a frame's, if it is worth its bits."""
        vertices = self.animation.geometry.vertices(self.animation.moved(change.step, change.motion))
        self._add_backdrop(change, self._backdrop_error(source, self.animation.backdrop, vertices))

    def refinement(self, source: Source, k: int | None, room: float) -> Change:
        """A change of at most `room` bits that brings the likeness nearer to how the person has usually looked."""
        layer, history = self._model.change, History(self._motion, True, k)
        amounts = layer.analyse(self._usual - self.likeness.texture, layer.count)
        backdrop = self._backdrop_error(source, self.likeness.backdrop, self.animation.vertices)

        def attempt(step: int) -> tuple[float, Change]:
            texture = quantise(
                layer.priors, amounts[: history.audible(step)], step, PRICE, history.clues(step, nothing())
            )
            change = Change(step, texture=texture.values)
            return texture.bits + self._add_backdrop(change, backdrop), change

        step = search_step(lambda step: attempt(step)[0], room * 0.92, self.portrait.step - 2, STEPS)
        while (tried := attempt(step))[0] > room and step < STEPS[-1]:
            step += 1
        change = tried[1] if tried[0] <= room else Change(step)
        texture, behind = refined(self._model, self.likeness.texture, self.likeness.backdrop, change)
        self.likeness = replace(self.likeness, texture=texture, backdrop=behind)
        return change

    def _backdrop_error(self, source: Source, backdrop: Floats | None, vertices: Array) -> Floats | None:
        """What a backdrop lacks, as amounts of its layer's modes."""
        layer = self._model.backdrop
        if not layer or backdrop is None:
            return None
        around, offsets = source.surroundings, sway(self.animation.first_vertices, vertices, source.picture.shape)
        error = (around.planes - swayed(layer.canvas.unpack(backdrop), offsets)) * around.seen[..., None] ** 2
        return layer.measure(layer.canvas.pack(swayed(error, -offsets)), layer.count)

    def _add_backdrop(self, change: Change, amounts: Floats | None) -> float:
        """Returns the bits added."""
        layer, offset = self._model.backdrop, self.portrait.backdrop_offset
        if not layer or amounts is None or offset is None:
            return 0
        offset = max(offset + BACKDROP_OFFSET, BACKDROP_OFFSETS[0])
        step, judged = change.step + offset, change.step + offset + BACKDROP_CALM
        mended = quantise(
            layer.priors, amounts[: layer.priors.audible(judged)] * (step_size(judged) / step_size(step)), judged
        )
        if mended.gain <= MIN_BACKDROP_WORTH * PRICE * step_size(judged) ** 2 * (mended.bits + 8):
            return 0
        change.backdrop_offset, change.backdrop = offset, mended.values
        return mended.bits

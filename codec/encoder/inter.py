"""The encoder's side of one likeness: the frames from a person's first picture until the next likeness."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import inf

import numpy as np

from ...models.analysis.motion_search import Candidate, MotionSearch
from ...models.inter.animation import Animation
from ..bitstream.inter import InterSyntax
from ..bitstream.intra import QPS, IntraFrame
from ..bitstream.range_coder import RangeEncoder
from ..decoder.reconstruction import Reconstruction, video_texture
from .intra import choose_intra_frames
from .layers import LayerEncoder
from .parts import PartChooser
from .source import SourcePicture
from .worth import FrameCost

FIRST_QP = 40  # a plain stream's first inter frame has a qp a third of the way from the intra frame's to this
PLAIN_SURROUND_LEAD = 4  # qps: frames mend a face, and hardly what is around it
UNCOUNTED_BITS = 64  # more than all of a frame's flags and its qp can take
MENDING_ROOM = 0.55  # of what a frame's budget leaves, or of all of it if the scene has changed
LOSSY_THRIFTS = (0.55, 1.8)  # of a packet's first frame and its last
PLAIN_THRIFTS = (0.5, 1.3, 0.8, 1.3)  # in turn
RECALL_QP, RECALL_ROUNDS = 20, 3
LIGHTING_MODES = 16  # the face layer's first, which tell nobody apart
MAX_UNEXPLAINED = 0.5  # of how a face differs from the average one. Another person's likeness leaves about 1


@dataclass(frozen=True)
class InterOptions:
    fps: int
    k: int | None
    lossy: bool
    bitrate: int  # what headers and voice leave


class InterEncoder:
    def __init__(
        self, source: SourcePicture, intra: IntraFrame, options: InterOptions, parts: Sequence[bytes] | None = None
    ) -> None:
        """With `parts`, the likeness is an earlier call's, and not of this source."""
        self._model, self.intra, self._options = source.model, intra, options
        self.first_qp = intra.qp if options.lossy else (2 * intra.qp + FIRST_QP) // 3
        self.reconstruction = Reconstruction(source.model, intra, options.k, options.lossy)
        for part in parts or ():
            self.reconstruction.add_part(part)
        self.reconstruction.restart()
        self.syntax = InterSyntax(source.model, options.k, options.lossy)
        self._search = MotionSearch(self._animation, source.subject if parts is None else None)
        self._cost = FrameCost(options.bitrate, options.fps)
        self._layers = (
            LayerEncoder(self.reconstruction, self._cost, options.lossy) if self.reconstruction.layers else None
        )
        if self._layers and parts is None:
            self._layers.follow(source, self._animation.vertices, self.syntax.warp_context, restarts=True)
        self._parts = PartChooser(self.reconstruction, self._layers, self._cost, options.lossy, bool(parts))
        self._run = options.fps  # frames in the last lossy packet
        self._restarting = False

    @classmethod
    def started(cls, source: SourcePicture, bit_budget: float, options: InterOptions) -> "InterEncoder | None":
        """For a new person, with an intra frame of at most this many bits; None if none fits."""
        lead = 0 if options.lossy else PLAIN_SURROUND_LEAD
        intra = next(choose_intra_frames(source, bit_budget, options.k, options.lossy, lead), None)
        return cls(source, intra, options) if intra else None

    @classmethod
    def resumed(
        cls, source: SourcePicture, intra: IntraFrame, parts: Sequence[bytes], options: InterOptions
    ) -> "InterEncoder | None":
        """For a likeness that an earlier call stored, if it shows this person in this setting."""
        encoder = cls(source, intra, options, parts)
        return encoder if encoder._recognises(source) else None

    def renewed(self, source: SourcePicture, bit_budget: float) -> "InterEncoder | None":
        """For the same person, with a new intra frame."""
        return self.started(source, bit_budget, self._options)

    @property
    def wants_renewal(self) -> bool:
        return bool(self._layers and self._layers.is_lost) or self._parts.is_stale

    def restart(self) -> None:
        """The next frame starts from the likeness, as each packet for a lossy link does."""
        self._run = self.syntax.context.age or self._run
        self.syntax, self._restarting = InterSyntax(self._model, self._options.k, lossy=True), True

    def encode(self, source: SourcePicture, qp: int, bit_budget: float) -> Candidate | None:
        """The frame at this qp, or at the finest above it that `syntax` writes in the budget. None if none does."""
        fit = self._search.fit(self._animation, source.subject, qp)  # from the last frame, even across a restart
        restarts, self._restarting = self._restarting, False
        if restarts:
            self.reconstruction.restart()
        propose = partial(self._search.propose, self._animation, self.syntax.context, source.subject, fit)
        candidate, layers, context = propose(qp, self._thrift), self._layers, self.syntax.warp_context
        if layers:
            vertices = self._animation.geometry.vertices(self._animation.moved(qp, candidate.inter.motion))
            layers.follow(source, vertices, context, restarts)
            frames_left = max(self._run - self.syntax.context.age, 1)
            room = (bit_budget - candidate.bits * (not layers.is_outdated)) * MENDING_ROOM
            layers.mend(candidate.inter, context, self._parts.pending, frames_left, room)
        is_usual = not candidate.inter.plate and not candidate.inter.patches
        if is_usual and candidate.bits + (layers.warps.bits if layers else 0) + UNCOUNTED_BITS <= bit_budget:
            return candidate
        while True:
            self.syntax.code(trial := RangeEncoder(), candidate.inter)
            if trial.bits <= bit_budget:
                return candidate
            if qp == QPS[-1] or bit_budget < 8:
                return None
            qp = min(qp + (2 if trial.bits < 1.5 * bit_budget else 5), QPS[-1])
            tried, candidate = candidate.inter, propose(qp)
            if layers:
                if layers.is_outdated and qp < QPS[-1]:
                    candidate.inter.plate, candidate.inter.patches = tried.plate, tried.patches
                candidate.inter.warp = layers.warp(candidate.inter, context) * (qp < QPS[-1])

    def accept(self, candidate: Candidate) -> None:
        """The candidate has been written."""
        self.syntax.note(candidate.inter)
        self.reconstruction.apply(candidate.inter)
        if self._layers:
            self._layers.accept(candidate.inter)
        self._cost.note(candidate.bits)
        self._parts.watch(candidate.wanted)

    def next_part(self, max_bytes: int, seconds_left: float = inf) -> bytes | None:
        """The part to send next, which `add_part` is given once it has gone. None if none is worth its bits now."""
        return self._parts.choose(max_bytes, seconds_left)

    def add_part(self, payload: bytes) -> None:
        self._parts.add(payload)

    def quality(self, source: SourcePicture) -> float:
        texture = video_texture(self._model, self._animation.texture, self.intra.grey)
        return source.quality(self._animation.vertices, texture)

    @property
    def _animation(self) -> Animation:
        return self.reconstruction.animation

    @property
    def _thrift(self) -> float:
        """A frame that many others build on is worth more bits."""
        age, (first, last) = self.syntax.context.age, LOSSY_THRIFTS
        if self._options.lossy:
            return float(first * (last / first) ** min(age / max(self._run - 1, 1), 1))
        return PLAIN_THRIFTS[age % len(PLAIN_THRIFTS)]

    def _recognises(self, source: SourcePicture) -> bool:
        face, animation = self._model.face, self._animation
        for _ in range(RECALL_ROUNDS):
            fit = self._search.fit(animation, source.subject, RECALL_QP)
        wanted = self._search.propose(animation, self.syntax.context, source.subject, fit, RECALL_QP).wanted
        unexplained, own = (
            float(np.vdot(lacking, lacking) - np.square(face.measure(lacking, LIGHTING_MODES)).sum())
            for lacking in (wanted - animation.texture, wanted - face.mean)
        )
        if unexplained > MAX_UNEXPLAINED * own:
            return False
        return not self._layers or self._layers.recognises(source, animation.geometry.vertices(fit.parameters))

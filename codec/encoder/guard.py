"""The fidelity guard: no frame goes out as live with eyes or a mouth that the camera does not see."""

from collections.abc import Sequence
from copy import deepcopy
from enum import Enum, auto
from functools import lru_cache

import numpy as np

from ...models.analysis.motion_search import Candidate
from ...models.appearance.layout import MESH
from ...models.appearance.shape import to_points
from ...models.tracking.alignment import PARTS
from ...models.tracking.parts import BARE, Parts, misrepresents, parts_of
from ..bitstream.intra import QPS, IntraFrame
from ..decoder.reconstruction import video_texture
from .inter import InterEncoder, InterOptions
from .source import SourcePicture

PAYMENT = 8  # qps finer, for a frame that would misrepresent the source
HELD_SECONDS = 0.25  # a face that cannot be shown is held this long, before the notice
PATIENCE_SECONDS = 2.0  # most covers are gone sooner, and the likeness that they would replace is worth more
STALE_SECONDS = 0.5  # the patience with a likeness whose cover has gone
RETRY_SECONDS = 1.0  # between attempts at a first likeness of a covered face


class Verdict(Enum):
    FINE = auto()  # code the frame; `GuardedEncoder` pays for any difference
    NEW_LIKENESS = auto()
    HOLD = auto()
    NOTICE = auto()


class GuardedEncoder(InterEncoder):
    """Gives no likeness and no frame that misrepresents its source."""

    has_refused = False  # its last frame
    _intra_budget = 0.0
    _likeness: Parts | None = None

    @classmethod
    def started(cls, source: SourcePicture, bit_budget: float, options: InterOptions) -> "GuardedEncoder | None":
        return _checked(super().started(source, bit_budget, options), source, bit_budget)

    @classmethod
    def resumed(
        cls, source: SourcePicture, intra: IntraFrame, parts: Sequence[bytes], options: InterOptions
    ) -> "GuardedEncoder | None":
        return _checked(super().resumed(source, intra, parts, options), source, options.bitrate)

    def renewed(self, source: SourcePicture, bit_budget: float) -> "GuardedEncoder | None":
        return _checked(super().renewed(source, bit_budget), source, bit_budget)

    def encode(self, source: SourcePicture, qp: int, bit_budget: float) -> Candidate | None:
        self.has_refused = False
        if not self.is_in_doubt(source):
            return super().encode(source, qp, bit_budget)
        for attempt in (qp, max(qp - PAYMENT, QPS[0])):
            candidate = super().encode(source, attempt, bit_budget)
            if candidate and not _misrepresents(self._shown(candidate), source):
                return candidate
        self.has_refused = True
        return None

    def is_in_doubt(self, source: SourcePicture) -> bool:
        """Frames start from the likeness, so a bare face that it fits needs no closer look."""
        seen = _parts(source)
        return bool(seen and (seen.covered.any() or _misrepresents(self._likeness, source)))

    def shows_cover(self, source: SourcePicture) -> bool:
        """Whether the likeness itself has this source's cover."""
        seen = _parts(source)
        return bool(seen and seen.covered.any() and not _misrepresents(self._likeness, source))

    def could_be_replaced(self, source: SourcePicture) -> bool:
        """Whether a new likeness of this one's size would be true to the source."""
        return self.started(source, self._intra_budget, self._options) is not None

    def _shown(self, candidate: Candidate | None = None) -> Parts:
        """As the receiver has them now, or would after the candidate."""
        animation, model = self.reconstruction.animation, self._model
        if candidate:
            animation = deepcopy(animation, {id(part): part for part in (model, animation.motion, animation.geometry)})
            animation.apply(candidate.inter)
        points = model.frame.reference[: model.frame.points]
        return parts_of(video_texture(model, animation.texture, self.intra.grey), points)


class Guard:
    """Decides, before each frame with a face is coded, what to do about those that the encoder has refused."""

    def __init__(self, fps: int) -> None:
        self._fps = fps
        self._withheld = self._waited = 0  # frames in a row
        self._covered = np.zeros(len(PARTS), bool)  # until they are plainly seen again

    def judge(self, source: SourcePicture, encoder: InterEncoder | None) -> Verdict:
        if not (seen := _parts(source)):
            return Verdict.FINE
        if not isinstance(encoder, GuardedEncoder):
            self._withheld, self._waited = 0, self._waited + 1 if seen.covered.any() else 0
            return Verdict.NOTICE if max(self._waited - 1, 0) % self._frames(RETRY_SECONDS) else Verdict.FINE
        # Once refused, a cover stays refused: bits saved meanwhile would only buy a flash of it.
        self._covered = encoder.has_refused & (seen.covered | (self._covered & (seen.hidden > BARE)))
        is_refused = encoder.has_refused and (self._covered.any() or encoder.is_in_doubt(source))
        if not is_refused or encoder.shows_cover(source):
            self._withheld = 0
            return Verdict.FINE
        self._withheld += 1
        patience = self._frames(PATIENCE_SECONDS if self._covered.any() else STALE_SECONDS)
        if self._withheld % patience == 0 and encoder.could_be_replaced(source):
            return Verdict.NEW_LIKENESS
        return Verdict.HOLD if self._withheld < int(HELD_SECONDS * self._fps) else Verdict.NOTICE

    def _frames(self, seconds: float) -> int:
        return max(round(seconds * self._fps), 1)


def _checked(encoder: InterEncoder | None, source: SourcePicture, bit_budget: float) -> GuardedEncoder | None:
    if not isinstance(encoder, GuardedEncoder):
        return None
    encoder._intra_budget, encoder._likeness = bit_budget, encoder._shown() if _parts(source) else None
    return None if _misrepresents(encoder._likeness, source) else encoder


def _misrepresents(shown: Parts | None, source: SourcePicture) -> bool:
    seen = _parts(source)
    return bool(shown and seen and misrepresents(shown, seen))


@lru_cache(maxsize=2)
def _parts(source: SourcePicture) -> Parts | None:
    """None for a model with a layout of its own, in which the eyes and mouth cannot be told."""
    subject = source.subject
    return (
        parts_of(subject.planes, to_points(subject.pixels(subject.points)))
        if len(subject.points) == len(MESH)
        else None
    )

"""A face's eyes and mouth, and whether one picture of them misrepresents another."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Floats, Picture
from ..colour import to_planes
from .learnt import learnt
from .visibility import BLACK_LEVEL
from .window import cut, portrait_window

SIDE = 192

# Bounds on the log odds that a part is hidden.
COVERED = 5.0
COVERED_ALONE = 10.0  # for one eye without the other, which a fringe or a shadow may dim
SHOWN_COVERED = 2.0  # with less, a ghost of the part shows through the coded cover
BARE = -3.0
MAX_TURN = 0.3  # the sine of a turn beyond which the nose hides the far eye
MAX_DARKENING = 0.6  # the logarithm of how much darker eyes may be in one picture than in the other
AS_DARK = 0.25  # dark glasses that are shown with no more than this are shown, however coarsely
DARK_GLASSES = 0.8  # see `Parts.darkness`
ALIKE = 0.8  # the correlation above which a part is shown as it is, whatever it is
NOISE = 2.0  # grey levels
CORE = np.s_[:, 5:-5, 3:-3, 0]


@dataclass(frozen=True, eq=False)
class Parts:
    """Each array has a row for each of `PARTS`."""

    hidden: Floats  # log odds
    luma: Floats  # of the part's core
    darkness: Floats  # the logarithm of the skin's brightness over the core's
    in_view: Array  # false for the far eye of a turned head

    @property
    def covered(self) -> Array:
        eyes = COVERED if self.hidden[:2].min() > 0 else COVERED_ALONE
        return np.asarray(self.in_view & (self.hidden > (eyes, eyes, COVERED)))

    @property
    def has_dark_glasses(self) -> bool:
        return bool(self.darkness[:2].min() > DARK_GLASSES)


def parts_of(planes: Floats, points: Floats) -> Parts:
    """For a face about 100 pixels high whose mesh has these points."""
    known = learnt()
    views, turn = known.face.parts(planes, points), known.face.facing(points)[0]
    luma = np.maximum(views[CORE], 0).reshape(len(views), -1)
    skin = max(np.percentile(views[:, ::3, ::3, 0], 75), 0)
    darkness = np.log((skin + BLACK_LEVEL) / (luma.mean(axis=1) + BLACK_LEVEL))
    return Parts(known.visibility.hidden(views), luma, darkness, np.array([turn > -MAX_TURN, turn < MAX_TURN, True]))


def portrait_planes(picture: Picture, landmarks: Floats) -> tuple[Floats, Floats]:
    """The planes of the portrait window, at the size that `parts_of` wants, and the landmarks in them."""
    window = portrait_window(landmarks)
    return to_planes(cut(picture, window, SIDE)), window.to_cut(landmarks, SIDE)


def misrepresents(shown: Parts, seen: Parts) -> bool:
    """Whether a part is painted in over a cover, or a cover is painted over a part. A coarse part is neither."""
    first, second = (parts.luma - parts.luma.mean(axis=1, keepdims=True) for parts in (shown, seen))
    correlation = (first * second).mean(axis=1) / np.sqrt(
        (first.var(axis=1) + NOISE**2) * (second.var(axis=1) + NOISE**2)
    )
    invented = seen.covered & (shown.hidden < SHOWN_COVERED)
    stale = shown.covered & (seen.hidden < BARE)
    darkening = (seen.darkness - shown.darkness)[:2]
    invented[:2] &= ~(seen.has_dark_glasses & (darkening < AS_DARK))
    dark_glasses = darkening.min() > MAX_DARKENING or darkening.max() < -MAX_DARKENING
    return bool(dark_glasses or ((invented | stale) & (correlation < ALIKE)).any())

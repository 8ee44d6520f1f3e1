"""Clips in which the person changes or a part of the face is covered, composed so that each frame's truth is known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from ..models.arrays import Array, Floats, Picture
from ..models.tracking.alignment import PART_LANDMARKS

FPS = 10
BEFORE, AFTER = 20, 20  # frames on each side of what happens
SLIDING = 4  # frames that a cover takes to reach its place
OVEREXPOSURE = 1.8
CROSSING_FRAMES = 16
CHEEKS = [50, 280]  # of the tracker's landmarks

Frames = Sequence[Picture]


@dataclass(frozen=True, eq=False)
class Composed:
    """`people` has, for each frame, the second person's share of the subject's place, or nan while heads overlap.

    `hidden` has the (x, y, radius) of each eye or mouth that is wholly covered.
    """

    frames: list[Picture]
    people: Floats
    hidden: list[list[tuple[float, float, float]]]


def looped(items: Sequence[Array], count: int) -> list[Array]:
    """Forward and back, for as long as is needed."""
    there_and_back = [*items, *items[-2:0:-1]]
    return [there_and_back[index % len(there_and_back)] for index in range(count)]


def dissolve(first: Frames, second: Frames, frames: int, tone: Callable[[Picture], Array] = np.asarray) -> Composed:
    """One frame makes a cut."""
    shares = np.clip((np.arange(BEFORE + frames + AFTER) + 1 - BEFORE) / frames, 0, 1)
    pairs = zip(looped(first, len(shares)), looped(second, len(shares)), shares, strict=True)
    mixed = [tone(np.asarray(cv2.addWeighted(old, 1 - share, new, share, 0), np.uint8)) for old, new, share in pairs]
    return Composed(mixed, shares, [[]] * len(mixed))


def crossing(first: Frames, second: Frames) -> Composed:
    """The second head passes in front of the first, pausing as it hides it."""
    side = len(first[0])
    sweep = np.linspace(side, 0, CROSSING_FRAMES)
    shifts = np.r_[np.full(BEFORE - CROSSING_FRAMES // 2, -side), -sweep, np.zeros(AFTER // 2), sweep[::-1]]
    head = cv2.ellipse(np.zeros((side, side), np.float32), ((side / 2, side / 2), (0.62 * side, 0.9 * side), 0), 1, -1)
    frames = []
    for behind, front, shift in zip(looped(first, len(shifts)), looped(second, len(shifts)), shifts, strict=True):
        move = np.array([[1, 0, shift], [0, 1, 0]])
        opacity = cv2.blur(cv2.warpAffine(head, move, (side, side)), (3, 3))
        frames.append(_over(behind, cv2.warpAffine(front, move, (side, side)), opacity))
    people = np.select([np.abs(shifts) > 0.9 * side, shifts == 0], [0, 1], np.nan)
    return Composed(frames, people, [[]] * len(frames))


def _grey(frame: Picture) -> Array:
    return cv2.cvtColor(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


CHANGES: dict[str, Callable[[Frames, Frames], Composed]] = {
    "cut": partial(dissolve, frames=1),
    "grey cut": partial(dissolve, frames=1, tone=_grey),
    "overexposed cut": partial(dissolve, frames=1, tone=partial(cv2.convertScaleAbs, alpha=OVEREXPOSURE)),
    "1 s dissolve": partial(dissolve, frames=FPS),
    "grey 1 s dissolve": partial(dissolve, frames=FPS, tone=_grey),
    "3 s dissolve": partial(dissolve, frames=3 * FPS),
    "crossing head": crossing,
}


@dataclass(frozen=True)
class Cover:
    """An ellipse over some parts, or one over each. Its size is in distances between the eyes."""

    parts: tuple[int, ...]  # 0 and 1 are the eyes, 2 the mouth
    size: tuple[float, float]
    colour: tuple[int, int, int] | None = None  # or the skin's
    fingers: bool = False
    one_each: bool = False


COVERS = {
    "hand over the mouth": Cover((2,), (1.6, 1.1), fingers=True),
    "palm over the mouth": Cover((2,), (1.4, 1.1)),
    "mask": Cover((2,), (1.8, 1.3), (170, 200, 225)),
    "sunglasses": Cover((0, 1), (0.9, 0.65), (20, 20, 24), one_each=True),
    "hand over the eyes": Cover((0, 1), (2.3, 0.95), fingers=True),
    "palm over one eye": Cover((0,), (0.95, 0.9)),
}


def covered(frames: Frames, landmarks: Sequence[Floats], cover: Cover, before: int = BEFORE) -> Composed:
    """The cover slides in after `before` frames and follows the face, then is taken away for the last second."""
    count, place = before + SLIDING + AFTER + FPS, np.linspace(1.2, 0, SLIDING + 1)[:-1]
    offsets = np.r_[np.full(before, np.inf), place * bool(before), np.zeros(AFTER), np.full(FPS, np.inf)]
    shown, hidden = [], []
    for frame, points, offset in zip(looped(frames, count), looped(landmarks, count), offsets, strict=True):
        centres = np.array([points[part].mean(axis=0) for part in PART_LANDMARKS])
        across = complex(*(centres[1] - centres[0]))
        chosen = centres[list(cover.parts)]
        hidden.append([] if offset else [(float(x), float(y), 0.27 * abs(across)) for x, y in chosen])
        if np.isfinite(offset):
            x, y = np.clip(points[CHEEKS], 0, len(frame) - 1).astype(int).T
            colour = cover.colour or frame[y, x].mean(axis=0)
            for centre in chosen if cover.one_each else [chosen.mean(axis=0)]:
                slid = complex(*centre) + across * offset * (1j if 2 in cover.parts else -1j)
                frame = _with_ellipse(frame, slid, across, cover, np.array(colour))
        shown.append(frame)
    return Composed(shown, np.zeros(count), hidden)


def _with_ellipse(frame: Picture, centre: complex, across: complex, cover: Cover, colour: Array) -> Picture:
    rows, columns = np.indices(frame.shape[:2])
    place = (columns + 1j * rows - centre) / across
    radius = np.hypot(place.real / cover.size[0], place.imag / cover.size[1]) * 2
    shade = 1.03 - 0.15 * radius**2
    if cover.fingers:
        shade -= 0.25 * np.cos(np.pi * (place.imag + 0.3 * place.real) / 0.28) ** 8
    return _over(frame, np.clip(shade[..., None] * colour, 0, 255), np.clip((1 - radius) * 15, 0, 1))


def _over(behind: Picture, front: Array, opacity: Array) -> Picture:
    return np.asarray(behind + opacity[..., None] * (front.astype(np.float32) - behind), np.uint8)

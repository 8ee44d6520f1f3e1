"""What a roster model saves on its members, and whether strangers come out looking like them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .. import codec
from ..models.arrays import Picture, Progress
from ..models.model import Model, load_model
from ..models.training.photos import Photo, person_of
from ..models.training.progress import counted
from ..models.training.roster import extended
from . import identity
from .curves import rate_needed
from .metrics import quality
from .subjects import SIDE, Subject, load_photos

BUDGETS = (54, 126, 233)
SHIPPED_BUDGETS = (*BUDGETS, 510)


@dataclass(frozen=True)
class Saving:
    budget: int
    recognised: int
    shipped: float  # decibels
    roster: float
    percent: float  # fewer bytes than the shipped model needs for the same quality; a geometric mean


@dataclass(frozen=True)
class RosterResult:
    people: int
    savings: list[Saving]
    stranger_photos: int
    mistaken: int
    nearest_member: tuple[float, float]  # mean identity distance under the shipped model, and under the roster


@dataclass(frozen=True)
class _Coded:
    picture: Picture
    decibels: float
    person: int | None


def measure_roster(folder: Path, progress: Progress) -> RosterResult:
    """Half of the people make a roster, without their last photos, and the rest are strangers. Then they swap."""
    people: dict[str, list[Subject]] = {}
    for subject in load_photos(folder, progress).usable:
        people.setdefault(person_of(folder / subject.name, folder), []).append(subject)
    groups = [group for group in people.values() if len(group) > 1]
    if len(groups) < 2:
        raise ValueError(f"{folder} must hold two or more people, each in two or more photos")
    shipped, savings, mistaken, distances = load_model(), [], [], []
    for members, strangers in ((groups[::2], groups[1::2]), (groups[1::2], groups[::2])):
        gallery = np.array([identity.describe(group[0], group[0].frames[0]) for group in members])
        model = extended(shipped, {group[0].name: _photos(group[:-1]) for group in members}, progress)
        for index, group in enumerate(counted(members, "Coding members", progress)):
            savings.append(_savings(group[-1], index, shipped, model))
        for group in counted(strangers, "Coding strangers", progress):
            coded = [_code(subject, BUDGETS[0], model) for subject in group]
            mistaken += [each.person is not None for each in coded]
            pair = (_code(group[-1], BUDGETS[0], shipped), coded[-1])
            looks = np.array([identity.describe(group[-1], each.picture) for each in pair])
            distances.append(np.linalg.norm(looks[:, None] - gallery, axis=2).min(axis=1))
    rows = [
        Saving(budget, round(share * len(groups)), before, after, float(100 * (1 - np.exp(ratio))))
        for budget, (share, before, after, ratio) in zip(BUDGETS, np.mean(savings, axis=0).tolist(), strict=True)
    ]
    return RosterResult(len(groups), rows, len(mistaken), sum(mistaken), tuple(np.mean(distances, axis=0).tolist()))


def _savings(subject: Subject, index: int, shipped: Model, model: Model) -> list[tuple[bool, float, float, float]]:
    curve = [{"bytes": budget, "face": _code(subject, budget, shipped).decibels} for budget in SHIPPED_BUDGETS]
    rows = []
    for budget, point in zip(BUDGETS, curve, strict=False):
        coded = _code(subject, budget, model)
        needed = rate_needed(curve, "bytes", "face", coded.decibels)
        rows.append((coded.person == index, point["face"], coded.decibels, np.log(budget / needed)))
    return rows


def _code(subject: Subject, budget: int, model: Model) -> _Coded:
    frame, landmarks = subject.frames[0], subject.landmarks[0]
    data = codec.encode(frame, budget, region="face", crop=False, landmarks=landmarks, model=model)
    picture = codec.decode(data, SIDE, model=model)
    return _Coded(
        picture, quality(subject, picture[None], "face"), codec.describe(data, model=model).get("roster entry")
    )


def _photos(subjects: Sequence[Subject]) -> list[Photo]:
    return [Photo(Path(subject.name), subject.landmarks[0], subject.frames[0].copy) for subject in subjects]

"""A model's figures over photos: its errors as k grows, and how well it finds landmarks (thesis, 5.3.3)."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass

import numpy as np

from ..arrays import Floats
from ..training.photos import Photo
from .appearance import Appearance, FaceParameters
from .errors import Errors, errors_of, sweep

STATISTICS = ("min", "max", "mean", "std")


@dataclass(frozen=True)
class Sweep:
    """One face, rebuilt from ever more parameters. Both are keyed by k."""

    faces: dict[int, FaceParameters]
    errors: dict[int, Errors]


def sweep_photo(model: Appearance, photo: Photo, most: int | None = None, only_last: bool = False) -> Sweep:
    picture = photo.load()
    faces = sweep(model, model.analyse(picture, photo.landmarks), most)
    counts = list(faces)[-1 if only_last else 0 :]
    return Sweep(faces, {k: errors_of(model, faces[k], picture, photo.landmarks) for k in counts})


def statistic(name: str, errors: Sequence[Errors]) -> Errors:
    """One of `STATISTICS`, of each kind of error."""
    return Errors(*getattr(np, name)([astuple(each) for each in errors], axis=0).tolist())


def mean_curve(curves: Sequence[Mapping[int, Errors]]) -> dict[int, Errors]:
    return {k: statistic("mean", [curve[k] for curve in curves]) for k in curves[0]}


def landmark_errors(found: Floats, truth: Photo | None) -> Floats | None:
    """Each landmark's distance from its true place, if that is known in the same layout."""
    if truth is None or len(truth.landmarks) != len(found):
        return None
    return np.asarray(np.linalg.norm(found - truth.landmarks, axis=1))


def median_errors(distances: Sequence[Floats]) -> tuple[float, float]:
    """The median photo's mean error, and the median landmark's error."""
    return float(np.median(np.mean(distances, axis=1))), float(np.median(distances))

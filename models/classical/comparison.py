"""The warps side by side: their speed, their own error, and what they do for eigenfaces (report, 3.1)."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..analysis.pyramid import close_up
from ..appearance.shape import align
from ..arrays import Progress
from ..training.photos import Photo
from ..training.progress import counted
from .building import Recipe, build_appearance
from .errors import photo_errors
from .warps import WARPS

COUNTS = (10, 50)


@dataclass(frozen=True)
class WarpResult:
    """Errors are mean squares in the photos' pixels, where both the face and an unwarped mean face lie."""

    warp: str
    sample_ms: float  # from a photo to the mean shape, for which the warp is prepared once
    paint_ms: float  # back again, with the preparation
    round_trip: float
    eigenfaces: dict[int, float]  # by k, with the landmarks given
    combined: dict[int, float]  # by k, shape included


def compare_warps(
    training: Sequence[Photo], tests: Sequence[Photo], recipe: Recipe, progress: Progress | None = None
) -> list[WarpResult]:
    return [_measure(training, tests, replace(recipe, warp=warp)) for warp in counted([*WARPS], "Warps", progress)]


def _measure(training: Sequence[Photo], tests: Sequence[Photo], recipe: Recipe) -> WarpResult:
    model, _ = build_appearance(training, recipe)
    frame, rows = model.frame, []
    for photo in tests:
        picture, truth = photo.load(), photo.landmarks
        patch, near = close_up(picture, truth, frame.reference)
        size = patch.shape[:2]
        shared = frame.covered(near, size) & frame.covered(align(frame.reference, near), size)
        started = time.process_time()
        texture = frame.sample(patch, near)
        sampled = time.process_time()
        painted = frame.paint(texture, near, size)
        finished = time.process_time()

        face = model.analyse(picture, truth)
        rebuilt = [replace(face, texture=face.texture[:k]) for k in COUNTS]
        rebuilt += [model.with_parameters(face, model.parameters(face)[:k]) for k in COUNTS]
        if recipe.warp == "none":  # its shape only marks what to paint, and a wrong guess at that should not count
            rebuilt = [replace(each, shape=face.shape) for each in rebuilt]
        squares = [np.square(painted - frame.levels(patch))]
        squares += [photo_errors(model, each, picture, truth)[0] for each in rebuilt]
        rows.append([1000 * (sampled - started), 1000 * (finished - sampled), *(s[shared].mean() for s in squares)])
    sample_ms, paint_ms, round_trip, *errors = np.mean(rows, axis=0).tolist()
    eigenfaces, combined = (dict(zip(COUNTS, half, strict=True)) for half in np.reshape(errors, (2, -1)).tolist())
    return WarpResult(recipe.warp, sample_ms, paint_ms, round_trip, eigenfaces, combined)

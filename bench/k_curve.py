"""The thesis's curve of error against k, as a mean over photos, with what each k costs in a real stream."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from statistics import fmean

from ..codec import EncodedStill, encode_still
from ..codec.bitstream.still import BUDGETS
from ..models.arrays import Progress
from ..models.classical.errors import Errors
from ..models.classical.statistics import mean_curve, sweep_photo
from ..models.classical.study import Study
from ..models.model import load_model
from ..models.training.progress import counted
from ..models.workers import core_count, in_workers


@dataclass(frozen=True)
class CurvePoint:
    k: int
    errors: Errors  # of the classical model, whose parameters are not quantised
    bytes: float  # of the codec's whole stream
    quality: float  # the face's PSNR in that stream


def measure_curve(
    paths: Sequence[Path], model_path: Path | None = None, most: int | None = None, progress: Progress | None = None
) -> list[CurvePoint]:
    """On all cores. Without `model_path`, of the shipped model."""
    calls = [partial(_measure_photo, path, model_path, most) for path in paths]
    with closing(in_workers(calls, core_count(), fresh=True)) as results:
        curves, streams = zip(*(next(results) for _ in counted(paths, "Photos", progress)), strict=True)
    _study.cache_clear()
    return [
        CurvePoint(k, errors, fmean(len(still.data) for still in stills), fmean(still.quality for still in stills))
        for (k, errors), stills in zip(mean_curve(curves).items(), zip(*streams, strict=True), strict=True)
    ]


@lru_cache(maxsize=1)
def _study(model_path: Path | None) -> Study:
    return Study(load_model(model_path))


def _measure_photo(
    path: Path, model_path: Path | None, most: int | None
) -> tuple[dict[int, Errors], list[EncodedStill]]:
    """No budget holds the streams back, so that their errors too come from k and not from rounding."""
    study = _study(model_path)
    photo = study.located(path)
    errors = sweep_photo(study.appearance, photo, most).errors
    encode = partial(
        encode_still, photo.load(), BUDGETS[-1], region="face", landmarks=photo.landmarks, model=study.model
    )
    try:
        return errors, [encode(k=k) for k in errors]
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None

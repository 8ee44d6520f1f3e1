"""The thesis's curve of error against k, as a mean over photos, with what each k costs in a real stream."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean

from ..codec import EncodedStill, encode_still
from ..codec.bitstream.still import BUDGETS
from ..models.arrays import Progress
from ..models.classical.errors import Errors
from ..models.classical.statistics import mean_curve, sweep_photo
from ..models.classical.study import Study
from ..models.training.photos import Photo
from ..models.training.progress import counted


@dataclass(frozen=True)
class CurvePoint:
    k: int
    errors: Errors  # of the classical model, whose parameters are not quantised
    bytes: float  # of the codec's whole stream
    quality: float  # the face's PSNR in that stream


def measure_curve(
    study: Study, paths: Sequence[Path], most: int | None = None, progress: Progress | None = None
) -> list[CurvePoint]:
    curves, streams = [], []
    for path in counted(paths, "Photos", progress):
        photo = study.located(path)
        curves.append(sweep_photo(study.appearance, photo, most).errors)
        streams.append(_streams(study, photo, list(curves[-1])))
    return [
        CurvePoint(k, errors, fmean(len(still.data) for still in stills), fmean(still.quality for still in stills))
        for (k, errors), stills in zip(mean_curve(curves).items(), zip(*streams, strict=True), strict=True)
    ]


def _streams(study: Study, photo: Photo, counts: Sequence[int]) -> list[EncodedStill]:
    """For each k, the stream that no budget holds back, so that its error too comes from k and not from rounding."""
    encode = partial(encode_still, photo.load(), region="face", landmarks=photo.landmarks, model=study.model)
    try:
        return [encode(BUDGETS[-1], k=k) for k in counts]
    except ValueError as error:
        raise ValueError(f"{photo.path}: {error}") from None

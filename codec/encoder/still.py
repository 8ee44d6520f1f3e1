"""A photo to a still stream."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import ceil, floor
from typing import Any

import numpy as np

from ...models.arrays import Floats, Picture
from ...models.colour import PSNR_CAP
from ...models.finder import find_subject
from ...models.model import Model, load_model
from ...models.tracking.window import portrait_window
from ..bitstream.intra import Region
from ..bitstream.optional import OptionalParts, caption_parts, optional_bits
from ..bitstream.still import BUDGETS, DEFAULT_BYTES, OVERHEAD
from ..decoder.dequantise import placement_of
from ..decoder.rendering import still_texture
from ..decoder.still import appearance_count, write_still
from .intra import choose_intra_frames
from .source import SourcePicture, check_options, check_picture, own_landmarks, take_source

MIN_USED = 0.97
FEWEST_OWN_PARAMETERS = 50  # that are not zero; with fewer, a face is nearer to the average than to its owner
QUALITY_TOLERANCE = 0.3  # decibels
DECIBELS_PER_DOUBLING = 2.7  # of the bytes


@dataclass(frozen=True)
class EncodedStill:
    data: bytes
    k: int  # the appearance parameters sent, up to the last that is not zero
    quality: float  # the face's PSNR, in decibels
    mostly_average: bool  # whether so little was sent that the face is mostly the model's average one


def encode(picture: Picture, budget: int | None = None, **options: Any) -> bytes:
    """The face in an RGB picture, in at most `budget` bytes. The options are those of `encode_still`."""
    return encode_still(picture, budget, **options).data


def encode_still(
    picture: Picture,
    budget: int | None = None,
    *,
    quality: float | None = None,
    k: int | None = None,
    region: Region = "portrait",
    crop: bool = True,
    face: int | None = None,
    landmarks: Floats | None = None,
    caption: str | None = None,
    model: Model | None = None,
) -> EncodedStill:
    """`k` caps the appearance parameters. `face` picks one of several; `landmarks` skips the search for one.

    With `quality`, the stream is about the shortest whose face has that PSNR, and `budget` is only a limit.
    Without it, the budget is `DEFAULT_BYTES` unless given.
    """
    if budget is None:
        budget = DEFAULT_BYTES if quality is None else BUDGETS[-1]
    if quality is not None and not 0 < quality <= PSNR_CAP:
        raise ValueError(f"the quality must be above 0 and at most {PSNR_CAP:.0f} dB, not {quality}")
    if budget not in BUDGETS:
        raise ValueError(f"a still takes from {BUDGETS[0]} to {BUDGETS[-1]} bytes, not {budget}")
    check_options(k, region)
    check_picture(picture)
    optional = caption_parts(caption)
    if budget < (least := BUDGETS[0] + (ceil(optional_bits(optional) / 8) if optional else 0)):
        raise ValueError(f"a face with this caption needs at least {least} bytes, not {budget}")
    model = model or load_model()
    if landmarks is None:
        picture, landmarks = find_subject(picture, face)
    elif (
        np.shape(landmarks)[1:] != (2,)
        or not np.all(np.abs(landmarks) < 1e6)
        or not np.ptp(landmarks, axis=0).min() > 2
    ):
        raise ValueError("the landmarks must be rows of x and y, in pixels, that mark a face")
    landmarks = own_landmarks(model, picture, np.asarray(landmarks))
    source = take_source(model, picture, landmarks, region, portrait_window(landmarks) if crop else None)
    encode_in = partial(_encode_source, source, k, optional)
    still = encode_in(budget) if quality is None else _shortest(encode_in, range(least, budget + 1), quality)
    if not still:
        raise ValueError(
            f"{budget} bytes cannot place so small a face in this picture: give more, or let it be cropped"
        )
    if quality is not None and still.quality < quality:
        raise ValueError(
            f"the face reaches only {floor(still.quality * 10) / 10} dB in {budget} bytes, not {quality:g}"
        )
    return still


def _encode_source(source: SourcePicture, k: int | None, optional: OptionalParts, budget: int) -> EncodedStill | None:
    model, written = source.model, []
    for intra in choose_intra_frames(source, 8 * (budget - OVERHEAD) - optional_bits(optional), k):
        written.append((write_still(model, intra, optional), intra))
        if len(written[-1][0]) >= MIN_USED * budget:
            written = written[-1:]
            break
    if not written:
        return None
    data, intra = written[0]
    quality = source.quality(model.geometry.vertices(placement_of(intra)), still_texture(model, intra))
    is_average = intra.person is None and np.count_nonzero(np.r_[intra.placement, intra.face]) < FEWEST_OWN_PARAMETERS
    return EncodedStill(data, appearance_count(model, intra), quality, bool(is_average))


def _shortest(encode_in: Callable[[int], EncodedStill | None], budgets: range, quality: float) -> EncodedStill | None:
    """The shortest still that is found to reach the quality, or else the one with the whole budget."""
    best, budget, limits = None, DEFAULT_BYTES, budgets
    while budgets:
        if budget not in budgets and budgets.start > limits.start and best:
            budget = budgets[len(budgets) // 2]
        budget = min(max(budget, budgets[0]), budgets[-1])
        still = encode_in(budget)
        excess = still.quality - quality if still else -DECIBELS_PER_DOUBLING
        if excess >= 0:
            best, budgets = still, range(budgets.start, budget if excess > QUALITY_TOLERANCE else 0)
        else:
            budgets = range(budget + 1, budgets.stop)
        # Quality levels off toward the largest budgets, where small moves would never get there.
        slope = DECIBELS_PER_DOUBLING / (1 + (budget / 1500) ** 2)
        budget = round(budget * 2 ** ((QUALITY_TOLERANCE / 2 - excess) / slope))
    return best or still

"""A photo to a still stream."""

from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np

from ...models.arrays import Floats, Picture
from ...models.finder import find_subject
from ...models.model import Model, load_model
from ...models.tracking.window import portrait_window
from ..bitstream.intra import Region
from ..bitstream.optional import caption_parts, optional_bits
from ..bitstream.still import BUDGETS, OVERHEAD
from ..decoder.dequantise import placement_of
from ..decoder.rendering import still_texture
from ..decoder.still import appearance_count, write_still
from .intra import choose_intra_frames
from .source import check_options, check_picture, own_landmarks, take_source

MIN_USED = 0.97


@dataclass(frozen=True)
class EncodedStill:
    data: bytes
    k: int  # the appearance parameters sent, up to the last that is not zero
    quality: float  # the face's PSNR, in decibels


def encode(picture: Picture, budget: int = 233, **options: Any) -> bytes:
    """The face in an RGB picture, in at most `budget` bytes. The options are those of `encode_still`."""
    return encode_still(picture, budget, **options).data


def encode_still(
    picture: Picture,
    budget: int = 233,
    *,
    k: int | None = None,
    region: Region = "portrait",
    crop: bool = True,
    face: int | None = None,
    landmarks: Floats | None = None,
    caption: str | None = None,
    model: Model | None = None,
) -> EncodedStill:
    """`k` caps the appearance parameters. `face` picks one of several; `landmarks` skips the search for one."""
    if budget not in BUDGETS:
        raise ValueError(f"a still takes from {BUDGETS[0]} to {BUDGETS[-1]} bytes, not {budget}")
    check_options(k, region)
    check_picture(picture)
    optional = caption_parts(caption)
    caption_bits = optional_bits(optional)
    if optional and budget < (least := BUDGETS[0] + ceil(caption_bits / 8)):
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

    written = []
    for intra in choose_intra_frames(source, 8 * (budget - OVERHEAD) - caption_bits, k):
        written.append((write_still(model, intra, optional), intra))
        if len(written[-1][0]) >= MIN_USED * budget:
            written = written[-1:]
            break
    if not written:
        raise ValueError(
            f"{budget} bytes cannot place so small a face in this picture: give more, or let it be cropped"
        )
    data, intra = written[0]
    quality = source.quality(model.geometry.vertices(placement_of(intra)), still_texture(model, intra))
    return EncodedStill(data, appearance_count(model, intra), quality)

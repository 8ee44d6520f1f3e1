"""A still's payload: optional parts, then an intra frame."""

from math import degrees
from typing import Any

import cv2
import numpy as np

from ...models.appearance.geometry import POSE
from ...models.appearance.layer import LIGHTING
from ...models.arrays import Picture
from ...models.entropy.context_model import step_size
from ...models.model import Model
from ..bitstream.aspect import picture_shape
from ..bitstream.intra import IntraFrame, code_intra_frame, parameter_counts
from ..bitstream.optional import OptionalParts, caption_of, code_optional_parts
from ..bitstream.range_coder import RangeDecoder, RangeEncoder
from ..bitstream.still import wrap_still
from .dequantise import face_coefficients, placement_of
from .rendering import MAX_PAINTED, paint_intra


def write_still(model: Model, intra: IntraFrame, optional: OptionalParts | None = None) -> bytes:
    writer = RangeEncoder()
    code_optional_parts(writer, optional or {})
    code_intra_frame(writer, model, intra)
    return wrap_still(model, writer.finish())


def paint_still(model: Model, payload: bytes, size: int) -> Picture:
    intra, reader = IntraFrame(), RangeDecoder(payload)
    code_optional_parts(reader, {})
    code_intra_frame(reader, model, intra)
    picture = paint_intra(model, intra, min(size, MAX_PAINTED))
    return np.asarray(
        cv2.resize(picture, picture_shape(intra.aspect, size)[::-1], interpolation=cv2.INTER_CUBIC), np.uint8
    )


def describe_still(model: Model, payload: bytes) -> dict[str, Any]:
    intra, reader, ends = IntraFrame(), RangeDecoder(payload), dict[str, float]()
    if optional := code_optional_parts(reader, {}):
        ends["caption"] = reader.bits / 8
    code_intra_frame(reader, model, intra, lambda part: ends.update({part: reader.bits / 8}))
    spent = dict(zip(ends, np.diff([0, *ends.values()]).round(1).tolist(), strict=True))
    placement, coefficients = placement_of(intra), face_coefficients(model, intra)
    turn, _ = model.geometry.pose(placement)
    centre = model.geometry.vertices(placement)[model.frame.outline].mean()
    height, width = np.array(picture_shape(intra.aspect, 4096)) / 4096
    shape_count = parameter_counts(model, intra.qp, intra.k)[0]
    texture = slice(LIGHTING, LIGHTING + appearance_count(model, intra) - shape_count)
    return {
        "aspect": round(width / height, 3),
        "caption": caption_of(optional),
        "region": intra.region,
        "grey": intra.grey,
        **({"roster entry": intra.person} if model.roster else {}),
        "step": round(step_size(intra.qp), 2),
        "k": appearance_count(model, intra),
        "pose": {
            "x": round(float(centre.real / width + 0.5), 3),
            "y": round(float(centre.imag / height + 0.5), 3),
            "scale": round(abs(turn), 3),
            "roll": round(degrees(np.angle(turn)), 1),
        },
        "lighting": dict(
            zip(("brightness", "gain", "cr", "cb"), _in_stds(coefficients[:LIGHTING], model.face.stds), strict=True)
        ),
        "appearance": {
            "shape": _in_stds(placement[:-POSE][:shape_count], model.geometry.stds),
            "texture": _in_stds(coefficients[texture], model.face.stds[texture]),
        },
        "spent": spent,
    }


def appearance_count(model: Model, intra: IntraFrame) -> int:
    """The k of an intra frame: its shape parameters, and its texture parameters up to the last that is not zero."""
    return parameter_counts(model, intra.qp, intra.k)[0] + len(np.trim_zeros(intra.face[LIGHTING:], "b"))


def _in_stds(coefficients: np.ndarray[Any, Any], stds: np.ndarray[Any, Any]) -> list[float]:
    return list((coefficients / stds[: len(coefficients)]).round(2).tolist())

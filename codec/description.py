"""What a stream holds, for people and scripts."""

import io
from collections import Counter
from math import degrees
from typing import Any

import numpy as np

from ..models.appearance.geometry import POSE
from ..models.appearance.layer import LIGHTING
from ..models.entropy.context_model import step_size
from ..models.model import Model
from .bitstream.header import CHECK_BYTES, is_video
from .bitstream.intra import IntraFrame, code_intra_frame, parameter_counts, picture_shape
from .bitstream.range_coder import RangeDecoder
from .decoder.depacketiser import LossyDepacketiser
from .decoder.dequantise import face_coefficients, placement_of
from .decoder.still import OVERHEAD, open_still
from .decoder.video_file import Recording

FORMAT_VERSION = 1


def describe(data: bytes, *, model: Model | None = None) -> dict[str, Any]:
    """Plain values, ready for JSON. Raises `StreamError` for what would not decode."""
    return _video(data, model) if is_video(data) else _still(data, model)


def appearance_count(model: Model, intra: IntraFrame) -> int:
    """The k of an intra frame: its shape parameters, and its texture parameters up to the last that is not zero."""
    return parameter_counts(model, intra.qp, intra.k)[0] + len(np.trim_zeros(intra.face[LIGHTING:], "b"))


def _still(data: bytes, model: Model | None) -> dict[str, Any]:
    model, payload = open_still(data, model)
    intra, reader, ends = IntraFrame(), RangeDecoder(payload), dict[str, float]()
    code_intra_frame(reader, model, intra, lambda part: ends.update({part: reader.bits / 8}))
    spent = dict(zip(ends, np.diff([0, *ends.values()]).round(1).tolist(), strict=True))
    placement, coefficients = placement_of(intra), face_coefficients(model, intra)
    turn, _ = model.geometry.pose(placement)
    centre = model.geometry.vertices(placement)[model.frame.outline].mean()
    height, width = np.array(picture_shape(intra.aspect, 4096)) / 4096
    shape_count = parameter_counts(model, intra.qp, intra.k)[0]
    texture = slice(LIGHTING, LIGHTING + appearance_count(model, intra) - shape_count)
    return {
        **_common("still", model, OVERHEAD + len(payload), intra.aspect),
        "region": "face" if intra.backdrop_offset is None else "portrait",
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
        "spent": {"header": OVERHEAD - CHECK_BYTES, "check": CHECK_BYTES, **spent},
    }


def _video(data: bytes, model: Model | None) -> dict[str, Any]:
    recording = Recording(io.BytesIO(data), model, scenes=False)
    statuses = Counter(moment.status for moment in recording.moments)
    seconds = statuses.total() / recording.sequence.fps
    return {
        **_common("video", recording.depacketiser.model, len(data), recording.sequence.aspect),
        "for a lossy link": isinstance(recording.depacketiser, LossyDepacketiser),
        "fps": recording.sequence.fps,
        "frames": statuses.total(),
        "seconds": round(seconds, 2),
        "bitrate": round(len(data) * 8 / seconds),
        "packets": recording.packets,
        "likenesses": recording.depacketiser.likenesses,
        "statuses": dict(statuses),
        "problems": recording.problems,
    }


def _common(kind: str, model: Model, size: int, aspect: int) -> dict[str, Any]:
    height, width = picture_shape(aspect, 4096)
    return {
        "kind": kind,
        "format": FORMAT_VERSION,
        "model": model.number or "own",
        "bytes": size,
        "aspect": round(width / height, 3),
    }


def _in_stds(coefficients: np.ndarray[Any, Any], stds: np.ndarray[Any, Any]) -> list[float]:
    return list((coefficients / stds[: len(coefficients)]).round(2).tolist())

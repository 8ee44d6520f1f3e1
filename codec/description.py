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
from .bitstream.intra import Portrait, code_portrait, parameter_counts, picture_shape
from .bitstream.range_coder import Reader
from .decoder.depacketiser import LossyPlayback
from .decoder.still import OVERHEAD, open_still
from .decoder.synthesis import face_amounts, placement_of
from .decoder.video_file import Recording

FORMAT_VERSION = 1


def describe(data: bytes, *, model: Model | None = None) -> dict[str, Any]:
    """Plain values, ready for JSON. Raises `StreamError` for what would not decode."""
    return _video(data, model) if is_video(data) else _still(data, model)


def appearance_count(model: Model, portrait: Portrait) -> int:
    """The k of a portrait: its shape parameters, and its texture parameters up to the last that is not zero."""
    return parameter_counts(model, portrait.step, portrait.k)[0] + len(np.trim_zeros(portrait.face[LIGHTING:], "b"))


def _still(data: bytes, model: Model | None) -> dict[str, Any]:
    model, payload = open_still(data, model)
    portrait, reader, ends = Portrait(), Reader(payload), dict[str, float]()
    code_portrait(reader, model, portrait, lambda part: ends.update({part: reader.bits / 8}))
    spent = dict(zip(ends, np.diff([0, *ends.values()]).round(1).tolist(), strict=True))
    placement, amounts = placement_of(portrait), face_amounts(model, portrait)
    turn, _ = model.geometry.pose(placement)
    centre = model.geometry.vertices(placement)[model.frame.outline].mean()
    height, width = np.array(picture_shape(portrait.aspect, 4096)) / 4096
    shape_count = parameter_counts(model, portrait.step, portrait.k)[0]
    texture = slice(LIGHTING, LIGHTING + appearance_count(model, portrait) - shape_count)
    return {
        **_common("still", model, OVERHEAD + len(payload), portrait.aspect),
        "region": "face" if portrait.backdrop_offset is None else "portrait",
        "grey": portrait.grey,
        **({"roster entry": portrait.person} if model.roster else {}),
        "step": round(step_size(portrait.step), 2),
        "k": appearance_count(model, portrait),
        "pose": {
            "x": round(float(centre.real / width + 0.5), 3),
            "y": round(float(centre.imag / height + 0.5), 3),
            "scale": round(abs(turn), 3),
            "roll": round(degrees(np.angle(turn)), 1),
        },
        "lighting": dict(
            zip(("brightness", "gain", "cr", "cb"), _in_spreads(amounts[:LIGHTING], model.face.spreads), strict=True)
        ),
        "appearance": {
            "shape": _in_spreads(placement[:-POSE][:shape_count], model.geometry.spreads),
            "texture": _in_spreads(amounts[texture], model.face.spreads[texture]),
        },
        "spent": {"header": OVERHEAD - CHECK_BYTES, "check": CHECK_BYTES, **spent},
    }


def _video(data: bytes, model: Model | None) -> dict[str, Any]:
    recording = Recording(io.BytesIO(data), model, scenes=False)
    statuses = Counter(moment.status for moment in recording.moments)
    seconds = statuses.total() / recording.settings.fps
    return {
        **_common("video", recording.playback.model, len(data), recording.settings.aspect),
        "for a lossy link": isinstance(recording.playback, LossyPlayback),
        "fps": recording.settings.fps,
        "frames": statuses.total(),
        "seconds": round(seconds, 2),
        "bitrate": round(len(data) * 8 / seconds),
        "packets": recording.packets,
        "likenesses": recording.playback.likenesses,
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


def _in_spreads(amounts: np.ndarray[Any, Any], spreads: np.ndarray[Any, Any]) -> list[float]:
    return list((amounts / spreads[: len(amounts)]).round(2).tolist())

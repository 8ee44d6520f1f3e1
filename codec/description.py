"""What a stream holds, for people and scripts."""

import io
from collections import Counter
from typing import Any

from ..models.model import Model
from .arguments import ModelOrPath, StreamData, own_model, stream_bytes
from .bitstream.aspect import ASPECT_ONE, picture_shape
from .bitstream.header import CHECK_BYTES, Header, is_video
from .bitstream.still import OVERHEAD, unwrap_still
from .decoder.recording import Recording
from .formats import still_format


def describe(data: StreamData, *, model: ModelOrPath = None) -> dict[str, Any]:
    """Plain values, ready for JSON. Raises `StreamError` for what would not decode."""
    data, model = stream_bytes(data), own_model(model)
    return _video(data, model) if is_video(data) else _still(data, model)


def _still(data: bytes, model: Model | None) -> dict[str, Any]:
    header, payload = unwrap_still(data, model)
    own = still_format(header).describe_still(header.model, payload)
    spent = {"header": OVERHEAD - CHECK_BYTES, "check": CHECK_BYTES, **own["spent"]}
    return {**_common("still", header, OVERHEAD + len(payload)), "caption": None, **own, "spent": spent}


def _video(data: bytes, model: Model | None) -> dict[str, Any]:
    recording = Recording(io.BytesIO(data), model, scenes=False)
    statuses, stream = Counter(moment.status for moment in recording.moments), recording.depacketiser
    seconds, (height, width) = statuses.total() / stream.fps, picture_shape(stream.aspect, ASPECT_ONE)
    voice = {
        "mode": stream.voice_mode,
        "bitrate": round(stream.speech_bits / seconds),
        "share": round(stream.speech_bits / 8 / len(data), 3),
    }
    return {
        **_common("video", stream.header, len(data)),
        "aspect": round(width / height, 3),
        "for a lossy link": stream.is_lossy,
        "caption": stream.caption,
        "fps": stream.fps,
        "frames": statuses.total(),
        "seconds": round(seconds, 2),
        "bitrate": round(len(data) * 8 / seconds),
        "voice": voice if stream.has_voice else None,
        "packets": recording.packets,
        "likenesses": stream.likenesses,
        "statuses": dict(statuses),
        "problems": recording.problems,
    }


def _common(kind: str, header: Header, size: int) -> dict[str, Any]:
    return {"kind": kind, "format": header.version, "model": header.model.number or "own", "bytes": size}

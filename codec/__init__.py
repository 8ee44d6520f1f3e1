"""Faces to bits and back.

data = encode(picture, 233)
picture = decode(data)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import StreamError
from .header import is_face_stream, is_video
from .portrait import Region
from .still import decode

if TYPE_CHECKING:
    from .description import describe
    from .records import read_packets, record
    from .still_encoder import EncodedStill, encode, encode_still
    from .video_decoder import Frame, VideoDecoder
    from .video_encoder import VideoEncoder
    from .video_file import DecodedVideo, decode_video

# Imported at first use: the encoders bring in Numba, which takes longer than decoding a still does.
_LATE = {
    "description": ("describe",),
    "records": ("read_packets", "record"),
    "still_encoder": ("EncodedStill", "encode", "encode_still"),
    "video_decoder": ("Frame", "VideoDecoder"),
    "video_encoder": ("VideoEncoder",),
    "video_file": ("DecodedVideo", "decode_video"),
}

__all__ = [
    "DecodedVideo",
    "EncodedStill",
    "Frame",
    "Region",
    "StreamError",
    "VideoDecoder",
    "VideoEncoder",
    "decode",
    "decode_video",
    "describe",
    "encode",
    "encode_still",
    "is_face_stream",
    "is_video",
    "read_packets",
    "record",
]


def __getattr__(name: str) -> Any:
    for module, names in _LATE.items():
        if name in names:
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

"""Faces to bits and back.

data = encode(picture, 231)
picture = decode(data)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .bitstream.header import is_face_stream, is_video
from .bitstream.intra import Region
from .bitstream.still import DEFAULT_BYTES
from .errors import LaterVersionError, OtherModelError, StreamError
from .formats import decode, still_caption
from .text import from_text, to_text

if TYPE_CHECKING:
    from .bitstream.records import read_packets, record
    from .decoder.video import Frame, VideoDecoder
    from .decoder.video_file import DecodedVideo, decode_video
    from .description import describe
    from .encoder.still import EncodedStill, encode, encode_still
    from .encoder.video import VideoEncoder
    from .saving import save_video

# Imported at first use: the encoders bring in Numba, which takes longer than decoding a still does.
_LATE = {
    "saving": ("save_video",),
    "description": ("describe",),
    "bitstream.records": ("read_packets", "record"),
    "encoder.still": ("EncodedStill", "encode", "encode_still"),
    "decoder.video": ("Frame", "VideoDecoder"),
    "encoder.video": ("VideoEncoder",),
    "decoder.video_file": ("DecodedVideo", "decode_video"),
}

__all__ = [
    "DEFAULT_BYTES",
    "DecodedVideo",
    "EncodedStill",
    "Frame",
    "LaterVersionError",
    "OtherModelError",
    "Region",
    "StreamError",
    "VideoDecoder",
    "VideoEncoder",
    "decode",
    "decode_video",
    "describe",
    "encode",
    "encode_still",
    "from_text",
    "is_face_stream",
    "is_video",
    "read_packets",
    "record",
    "save_video",
    "still_caption",
    "to_text",
]


def __getattr__(name: str) -> Any:
    for module, names in _LATE.items():
        if name in names:
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

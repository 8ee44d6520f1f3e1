"""The seam between formats: a stream's header picks its model, and the syntax and synthesis that go with it."""

from importlib import import_module
from typing import Any, Protocol, cast

from ..models.arrays import Picture
from ..models.model import Model
from .arguments import ModelOrPath, StreamData, check_size, own_model, stream_bytes
from .bitstream.header import Header, StreamKind, read_header
from .bitstream.optional import caption_of, code_optional_parts
from .bitstream.range_coder import RangeDecoder
from .bitstream.still import unwrap_still
from .decoder.moment import Depacketiser
from .errors import StreamError
from .likeness_store import Folder

# By version: the package with its `still` and `depacketiser` modules. A stream imports only its own.
PACKAGES = {1: "format1", 2: "decoder"}


class StillFormat(Protocol):
    def paint_still(self, model: Model, payload: bytes, size: int) -> Picture: ...
    def describe_still(self, model: Model, payload: bytes) -> dict[str, Any]: ...


class VideoFormat(Protocol):
    ReliableDepacketiser: type[Depacketiser]
    LossyDepacketiser: type[Depacketiser]


def still_format(header: Header) -> StillFormat:
    return cast(StillFormat, import_module(f".{PACKAGES[header.version]}.still", __package__))


def decode(data: StreamData, size: int = 256, *, model: ModelOrPath = None) -> Picture:
    """The RGB picture that a still describes, `size` pixels on its longer side. Raises `StreamError`."""
    check_size(size)
    header, payload = unwrap_still(stream_bytes(data), own_model(model))
    return still_format(header).paint_still(header.model, payload, size)


def still_caption(data: StreamData, *, model: ModelOrPath = None) -> str | None:
    """Without decoding the picture."""
    header, payload = unwrap_still(stream_bytes(data), own_model(model))
    return caption_of(code_optional_parts(RangeDecoder(payload), {})) if header.version > 1 else None


def start_depacketiser(
    start: bytes, model: Model | None, scenes: bool = True, remember: Folder | None = None
) -> Depacketiser:
    """A depacketiser for the stream, or the first packet, that starts with this byte."""
    header = read_header(start, model)
    if header.kind == StreamKind.STILL:
        raise StreamError("the stream is a still, not a video")
    video = cast(VideoFormat, import_module(f".{PACKAGES[header.version]}.depacketiser", __package__))
    kind = video.ReliableDepacketiser if header.kind == StreamKind.VIDEO else video.LossyDepacketiser
    return kind(header, scenes, remember)

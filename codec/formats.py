"""The seam between formats: a stream's header picks its model, and the syntax and synthesis that go with it."""

from importlib import import_module
from typing import Any, Protocol, cast

from ..models.arrays import Picture
from ..models.model import Model
from .arguments import check_size
from .bitstream.header import Header, StreamKind, read_header
from .bitstream.still import unwrap_still
from .decoder.moment import Depacketiser
from .errors import StreamError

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


def decode(data: bytes, size: int = 256, *, model: Model | None = None) -> Picture:
    """The RGB picture that a still describes, `size` pixels on its longer side. Raises `StreamError`."""
    check_size(size)
    header, payload = unwrap_still(data, model)
    return still_format(header).paint_still(header.model, payload, size)


def start_depacketiser(start: bytes, model: Model | None, scenes: bool = True) -> Depacketiser:
    """A depacketiser for the stream, or the first packet, that starts with this byte."""
    header = read_header(start, model)
    if header.kind == StreamKind.STILL:
        raise StreamError("the stream is a still, not a video")
    video = cast(VideoFormat, import_module(f".{PACKAGES[header.version]}.depacketiser", __package__))
    return (video.ReliableDepacketiser if header.kind == StreamKind.VIDEO else video.LossyDepacketiser)(header, scenes)

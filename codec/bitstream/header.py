"""A stream's first byte, and the check that ties its contents to the model."""

import hashlib
from enum import IntEnum

from bitstring import Bits, pack

from ...models.model import OWN_MODEL, SHIPPED_MODELS, Model, shipped_model
from ..errors import StreamError

FIELDS = "uint4, uint2, uint2"  # format, kind, model number
FORMAT = 0xA  # format 1; no text or picture file starts like this
LATER_FORMATS = (0xB, 0xC)
CHECK_BYTES = 3


class StreamKind(IntEnum):
    STILL = 0
    VIDEO = 1
    LOSSY_VIDEO = 2


def first_byte(kind: StreamKind, model: Model) -> bytes:
    return pack(FIELDS, FORMAT, int(kind), model.number).tobytes()


def is_face_stream(start: bytes) -> bool:
    """Whether bytes that start like this are facewire's, of any version."""
    return bool(start) and _fields(start)[0] in (FORMAT, *LATER_FORMATS)


def is_video(start: bytes) -> bool:
    return bool(start) and _fields(start)[:2] in ([FORMAT, StreamKind.VIDEO], [FORMAT, StreamKind.LOSSY_VIDEO])


def read_first_byte(start: bytes, model: Model | None) -> tuple[StreamKind, Model]:
    """The kind of stream, and the model to read it with: the given one, or the shipped one that it names."""
    if not start:
        raise StreamError("the stream is empty")
    if not is_face_stream(start):
        raise StreamError("not a facewire stream")
    format_, kind, number = _fields(start)
    if format_ != FORMAT or kind not in tuple(StreamKind) or number not in (OWN_MODEL, *SHIPPED_MODELS):
        raise StreamError("the stream is from a later version, or damaged: upgrade facewire")
    if model is None and number == OWN_MODEL:
        raise StreamError("the stream was made with its sender's own model: give that model (--model)")
    return StreamKind(kind), model or shipped_model(number)


def check(model: Model, *parts: bytes) -> bytes:
    return hashlib.blake2s(b"".join(parts), digest_size=CHECK_BYTES, key=model.digest).digest()


def _fields(start: bytes) -> list[int]:
    return [int(value) for value in Bits(bytes(start[:1])).unpack(FIELDS)]  # type: ignore[arg-type]

"""A stream's first byte, which picks its format and model, and the check that ties its contents to that model."""

import hashlib
from dataclasses import dataclass
from enum import IntEnum

from ...models.model import OWN_MODEL, SHIPPED_MODELS, Model, shipped_model
from ..errors import LaterVersionError, OtherModelError, StreamError

VERSIONS = {0xA: 1, 0xB: 2, 0xC: 3}  # by the first four bits; no text or picture file starts like this
NEWEST_MARK = 0xB
MODEL_NUMBERS = {1: (1,), 2: (1, 2)}  # by version. From format 2 on, 3 says that another byte gives the number
CHECK_BYTES = 3


class StreamKind(IntEnum):
    STILL = 0
    VIDEO = 1
    LOSSY_VIDEO = 2


@dataclass(frozen=True)
class Header:
    first: bytes
    version: int
    kind: StreamKind
    model: Model


def first_byte(kind: StreamKind, model: Model) -> bytes:
    return bytes([NEWEST_MARK << 4 | kind << 2 | model.number])


def is_face_stream(start: bytes) -> bool:
    """Whether bytes that start like this are facewire's, of any version."""
    return bool(start) and start[0] >> 4 in VERSIONS


def is_video(start: bytes) -> bool:
    return is_face_stream(start) and start[0] >> 2 & 3 in (StreamKind.VIDEO, StreamKind.LOSSY_VIDEO)


def read_header(start: bytes, own_model: Model | None) -> Header:
    """`own_model` serves only a stream that names no shipped one."""
    if not start:
        raise StreamError("the stream is empty")
    if not is_face_stream(start):
        raise StreamError("not a facewire stream")
    version, kind, number = VERSIONS[start[0] >> 4], start[0] >> 2 & 3, start[0] & 3
    is_known = number == OWN_MODEL or (number in SHIPPED_MODELS and number in MODEL_NUMBERS.get(version, ()))
    if version not in MODEL_NUMBERS or kind not in tuple(StreamKind) or not is_known:
        raise LaterVersionError("the stream is from a later version, or damaged: upgrade facewire")
    model = own_model if number == OWN_MODEL else shipped_model(number)
    if model is None:
        raise OtherModelError("the stream was made with its sender's own model: give that model (--model)")
    return Header(bytes(start[:1]), version, StreamKind(kind), model)


def check(model: Model, *parts: bytes) -> bytes:
    return hashlib.blake2s(b"".join(parts), digest_size=CHECK_BYTES, key=model.digest).digest()

"""The bytes around a video payload: a chained check for a plain stream, the first byte and a check for a lossy link."""

from ...models.model import Model
from ..errors import StreamError
from .header import CHECK_BYTES, StreamKind, check, first_byte

LOSSY_OVERHEAD = 1 + CHECK_BYTES
DAMAGED = "a packet is damaged, out of order, or made with another model"


class ChecksumChain:
    """Each packet's check covers the one before, so none can be lost, repeated or taken from another stream."""

    def __init__(self, model: Model, first: bytes) -> None:
        self._model, self._link, self._prefix = model, first, first

    @property
    def overhead(self) -> int:
        return len(self._prefix) + CHECK_BYTES

    def add_checksum(self, payload: bytes) -> bytes:
        self._link = check(self._model, self._link, payload)
        packet, self._prefix = self._prefix + self._link + payload, b""
        return packet

    def open(self, packet: bytes) -> bytes:
        payload = packet[self.overhead :].rstrip(b"\0")
        link = check(self._model, self._link, payload)
        if packet[: self.overhead] != self._prefix + link:
            raise StreamError(DAMAGED)
        self._link, self._prefix = link, b""
        return payload


def wrap_lossy(model: Model, payload: bytes) -> bytes:
    first = first_byte(StreamKind.LOSSY_VIDEO, model)
    return first + check(model, first, payload) + payload


def unwrap_lossy(model: Model, packet: bytes) -> bytes:
    payload = packet[LOSSY_OVERHEAD:].rstrip(b"\0")
    if packet[:LOSSY_OVERHEAD] != wrap_lossy(model, payload)[:LOSSY_OVERHEAD]:
        raise StreamError(DAMAGED)
    return payload

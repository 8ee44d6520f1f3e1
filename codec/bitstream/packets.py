"""The bytes around a video payload: a chained check for a reliable stream, a full label for a lossy link."""

from dataclasses import dataclass

from bitstring import Bits, pack

from ...models.model import Model
from ..errors import StreamError
from .header import CHECK_BYTES, StreamKind, check, first_byte

LABEL = "bytes3, uint16"  # likeness, frame number
LABEL_BYTES = 5
LOSSY_OVERHEAD = 1 + CHECK_BYTES + LABEL_BYTES
NO_LIKENESS = bytes(CHECK_BYTES)
FRAME_NUMBERS = 1 << 16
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


@dataclass(frozen=True)
class LossyPacket:
    likeness: bytes  # names the likeness that it animates, carries or refines
    number: int  # of its first frame, or of the next frame to be sent
    payload: bytes


def renewed_name(model: Model, likeness: bytes) -> bytes:
    """The name of the next likeness, if it shows the same person."""
    return check(model, likeness)


def write_lossy(model: Model, packet: LossyPacket) -> bytes:
    first = first_byte(StreamKind.LOSSY_VIDEO, model)
    body = pack(LABEL, packet.likeness, packet.number % FRAME_NUMBERS).tobytes() + packet.payload
    return first + check(model, first, body.rstrip(b"\0")) + body


def read_lossy(model: Model, packet: bytes) -> LossyPacket:
    body = packet[1 + CHECK_BYTES :].rstrip(b"\0")
    if len(packet) < LOSSY_OVERHEAD or packet[1 : 1 + CHECK_BYTES] != check(model, packet[:1], body):
        raise StreamError(DAMAGED)
    likeness, number = Bits(packet[1 + CHECK_BYTES : LOSSY_OVERHEAD]).unpack(LABEL)
    assert isinstance(likeness, bytes) and isinstance(number, int)
    return LossyPacket(likeness, number, body[LABEL_BYTES:])

"""A packet for a lossy link."""

from dataclasses import dataclass

from ...models.model import Model
from ..bitstream.header import CHECK_BYTES, check
from ..bitstream.packets import DAMAGED
from ..errors import StreamError

LOSSY_OVERHEAD = 9
NO_LIKENESS = bytes(CHECK_BYTES)
FRAME_NUMBERS = 1 << 16


@dataclass(frozen=True)
class LossyPacket:
    likeness: bytes  # names the likeness that it animates, carries or refines
    number: int  # of its first frame, or of the next frame to be sent
    payload: bytes


def renewed_name(model: Model, likeness: bytes) -> bytes:
    """The name of the next likeness, if it shows the same person."""
    return check(model, likeness)


def read_lossy(model: Model, packet: bytes) -> LossyPacket:
    body = packet[1 + CHECK_BYTES :].rstrip(b"\0")
    if len(packet) < LOSSY_OVERHEAD or packet[1 : 1 + CHECK_BYTES] != check(model, packet[:1], body):
        raise StreamError(DAMAGED)
    return LossyPacket(packet[4:7], int.from_bytes(packet[7:9]), body[5:])

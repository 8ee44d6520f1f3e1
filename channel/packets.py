"""Link packets in the clear: a 32-bit check, the payload, and three bytes that say what it is (docs/format-link.md)."""

import secrets
import zlib
from dataclasses import dataclass
from enum import IntEnum

OVERHEAD = 7
SEQUENCE_BITS = 9
SEQUENCES = 1 << SEQUENCE_BITS
_STREAMS = 1 << 12
_CHECK_SEED = zlib.crc32(b"facewire link 1")


class Kind(IntEnum):
    """Never zero: the kind ends every packet, which tells the packet from a modem's padding."""

    WHOLE = 1
    PIECE = 2
    LIVE = 3
    END = 4
    ACK = 5
    LATER_6 = 6
    LATER_7 = 7


@dataclass(frozen=True)
class Packet:
    kind: Kind
    stream: int
    sequence: int
    payload: bytes


class Framing:
    """Writes the packets of one stream, and reads those of any."""

    overhead = OVERHEAD
    allows_bare = True

    def __init__(self, stream: int | None = None) -> None:
        self.stream = secrets.randbelow(_STREAMS) if stream is None else stream
        self._count = 0

    def pack(self, kind: Kind, payload: bytes) -> bytes:
        body = payload + (self.stream << 12 | self._count % SEQUENCES << 3 | kind).to_bytes(3)
        self._count += 1
        return zlib.crc32(body, _CHECK_SEED).to_bytes(4) + body

    def unpack(self, data: bytes) -> Packet | None:
        """None for anything that fails the check."""
        data = data.rstrip(b"\0")
        if len(data) < OVERHEAD or zlib.crc32(data[4:], _CHECK_SEED) != int.from_bytes(data[:4]) or not data[-1] & 7:
            return None
        fields = int.from_bytes(data[-3:])
        return Packet(Kind(fields & 7), fields >> 12, (fields >> 3) % SEQUENCES, data[4:-3])

    def retire(self, stream: int) -> None:
        """Note that a stream has delivered all it had. In the clear there is nothing to remember."""

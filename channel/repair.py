"""Files across packets: pieces of an erasure code, and how many to send when nothing comes back."""

import hashlib
from dataclasses import dataclass

import numpy as np

from ..erasure import make_pieces, pieces_needed, restore
from .loss import transitions
from .packets import SEQUENCE_BITS, Packet

MAX_FILE_BYTES = 1_000_000
MAX_SOURCE_PIECES = 4096
MAX_PIECES = 8192
CONFIDENCE = 0.997
_PREFIX = 3
_DIGEST = 8


def digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:_DIGEST]


@dataclass(frozen=True)
class Layout:
    """How a file and its digest are cut into symbols."""

    file_size: int
    symbol_size: int

    @property
    def source_pieces(self) -> int:
        return pieces_needed(self.file_size + _DIGEST, self.symbol_size)

    @property
    def payload_size(self) -> int:
        return _PREFIX + self.symbol_size


def plan_layout(file_size: int, room: int) -> Layout:
    """The fewest pieces whose payloads fit in `room` bytes, and the smallest symbols that need no more."""
    widest = (room - _PREFIX) // 2 * 2  # the code works on 16-bit words
    limit = max(min(MAX_FILE_BYTES, MAX_SOURCE_PIECES * widest - _DIGEST), 0)
    if file_size > limit:
        raise ValueError(f"the file has {file_size} bytes, and this link carries files of at most {limit}")
    count = Layout(file_size, widest).source_pieces
    return Layout(file_size, 2 * pieces_needed(file_size + _DIGEST, 2 * count))


def split(data: bytes, layout: Layout, count: int) -> list[bytes]:
    """The payloads of `count` pieces. They must be their stream's first packets: the sequence number is the index."""
    symbols = make_pieces(data + digest(data), layout.symbol_size, range(count))
    return [
        (len(data) << 4 | index >> SEQUENCE_BITS).to_bytes(_PREFIX) + symbol for index, symbol in enumerate(symbols)
    ]


def packets_needed(needed: int, loss: float, burst: float) -> int:
    """How many packets to send so that a file of `needed` pieces arrives with CONFIDENCE under burst loss."""
    if loss == 0:
        return needed
    fail, recover = transitions(loss, burst)
    received = np.arange(needed + 1)
    # The chance of each number received so far, while the channel is good and while it is bad.
    good, bad = (received == 0) * (1 - loss), (received == 0) * loss
    for count in range(1, MAX_PIECES + 1):
        good = np.r_[0, good[:-2], good[-2] + good[-1]]
        if good[-1] + bad[-1] >= CONFIDENCE:
            return count
        good, bad = good * (1 - fail) + bad * recover, good * fail + bad * (1 - recover)
    raise ValueError(f"at {loss:.0%} loss this would take more than {MAX_PIECES} packets")


def read_layout(payload: bytes) -> Layout | None:
    """None for a piece that no sender makes."""
    layout = Layout(int.from_bytes(payload[:_PREFIX]) >> 4, len(payload) - _PREFIX)
    sound = layout.symbol_size > 0 and layout.symbol_size % 2 == 0 and 0 < layout.file_size <= MAX_FILE_BYTES
    return layout if sound and layout.source_pieces <= MAX_SOURCE_PIECES else None


class Assembly:
    """Gathers the pieces of one layout. It holds no more than the file."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.symbols: dict[int, bytes] = {}

    def add(self, piece: Packet) -> bytes | None:
        """The file, once it is whole and its digest agrees."""
        index = (piece.payload[_PREFIX - 1] & 15) << SEQUENCE_BITS | piece.sequence
        self.symbols.setdefault(index, piece.payload[_PREFIX:])
        if (whole := restore(self.symbols, self.layout.file_size + _DIGEST)) is None:
            return None
        self.symbols.clear()
        return whole[:-_DIGEST] if digest(whole[:-_DIGEST]) == whole[-_DIGEST:] else None

"""The likeness's parts as one growing string of symbols, under a random linear fountain code over GF(2).

A repair symbol mixes all that has been sent so far, so it mends whatever any receiver lacks, a late one's start
included. A block code cannot do that for a string that is still growing.
"""

import hashlib
import io
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ...models.arrays import Array
from ..errors import StreamError
from .fields import code_bytes, code_count
from .range_coder import RangeCoder
from .records import read_records

SYMBOL = 4  # bytes
SYMBOL_BITS = 8 * SYMBOL
MAX_SYMBOLS = 4095
MAX_REPAIRS = 255  # in a packet
HEADER_BITS = 30  # about


@dataclass(frozen=True)
class Piece:
    """One packet's symbols."""

    start: int = 0  # how many were sent before
    fresh: bytes = b""
    repairs: bytes = b""

    @property
    def end(self) -> int:
        return self.start + len(self.fresh) // SYMBOL


def code_piece(coder: RangeCoder, given: Piece, sent: int | None) -> Piece:
    """A plain stream knows how many symbols were `sent` before, and has no repairs."""
    if not coder.flag(2, bool(given.end)):
        return Piece()
    start = code_count(coder, 8, given.start) if sent is None else sent
    fresh = code_count(coder, 2, len(given.fresh) // SYMBOL)
    repairs = code_count(coder, 2, len(given.repairs) // SYMBOL) if sent is None else 0
    if start + fresh > MAX_SYMBOLS or repairs > MAX_REPAIRS:
        raise StreamError("the stream is not sound: a likeness has too many symbols")
    return Piece(
        start, code_bytes(coder, SYMBOL * fresh, given.fresh), code_bytes(coder, SYMBOL * repairs, given.repairs)
    )


def repair_symbols(string: bytes, number: int, count: int) -> bytes:
    """Of the whole string, for the packet that starts with this frame number."""
    symbols = np.frombuffer(string, ">u4")
    return b"".join(_mixed(symbols, _mix(number, place, len(symbols))).to_bytes(SYMBOL) for place in range(count))


def whole_parts(string: bytes) -> list[bytes]:
    """Each part is behind its length, as a file's packets are."""
    parts: list[bytes] = []
    with suppress(StreamError):
        parts.extend(read_records(io.BytesIO(string)))
    return parts


class FountainDecoder:
    """Gaussian elimination as the symbols come. A row is one number: a bit for each symbol in it, then their sum."""

    def __init__(self) -> None:
        self.prefix = b""  # the longest start of the string that is known
        self._end = 0
        self._rows: dict[int, int] = {}  # by their last symbol, which lies past the prefix

    @property
    def lacking(self) -> int:
        """How many more symbols would give all that is known to have been sent."""
        return self._end - len(self.prefix) // SYMBOL - len(self._rows)

    def add(self, number: int, piece: Piece) -> None:
        known, self._end = len(self.prefix) // SYMBOL, max(self._end, piece.end)
        for place, value in enumerate(np.frombuffer(piece.fresh, ">u4").tolist(), piece.start):
            self._insert(1 << place << SYMBOL_BITS | value, known)
        for place, value in enumerate(np.frombuffer(piece.repairs, ">u4").tolist()):
            if self.lacking:
                self._insert(_mix(number, place, piece.end) << SYMBOL_BITS | value, known)
        while row := self._rows.pop(known, 0):
            earlier = _mixed(np.frombuffer(self.prefix, ">u4"), row >> SYMBOL_BITS ^ 1 << known)
            self.prefix += (row % (1 << SYMBOL_BITS) ^ earlier).to_bytes(SYMBOL)
            known += 1

    def _insert(self, row: int, known: int) -> None:
        while (last := row.bit_length() - 1 - SYMBOL_BITS) in self._rows:
            row ^= self._rows[last]
        if last >= known:
            self._rows[last] = row


def _mix(number: int, place: int, end: int) -> int:
    """Bit i says whether symbol i is in this repair symbol."""
    seed = number.to_bytes(2) + end.to_bytes(2) + bytes([place])
    return int.from_bytes(hashlib.shake_128(seed).digest(end // 8 + 1), "little") % (1 << end)


def _mixed(symbols: Array, mix: int) -> int:
    bits = np.frombuffer(mix.to_bytes(len(symbols) // 8 + 1, "little"), np.uint8)
    return int(np.bitwise_xor.reduce(symbols * np.unpackbits(bits, count=len(symbols), bitorder="little")))

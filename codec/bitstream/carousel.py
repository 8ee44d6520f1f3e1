"""A short message that goes round and round: any words that add up to its length give it back.

The likeness's base travels so, and the optional parts that a late receiver needs too.
"""

from typing import NamedTuple

from ...erasure import make_pieces, restore
from .fields import code_bytes, code_count
from .range_coder import RangeCoder

WORD = 2  # bytes
MAX_WORDS = 512
TURNS = 127  # packets this many frames apart repeat each other's words
HEADER_BITS = 24  # at most


class Slice(NamedTuple):
    """The words of one packet."""

    length: int = 0  # of the whole message, in words
    data: bytes = b""


NO_SLICE = Slice()


def code_slice(coder: RangeCoder, odds: int, given: Slice) -> Slice:
    if not coder.flag(odds, bool(given.data)):
        return NO_SLICE
    length = min(code_count(coder, 6, given.length - 1) + 1, MAX_WORDS)
    count = coder.number(length, len(given.data) // WORD - 1) + 1
    return Slice(length, code_bytes(coder, WORD * count, given.data))


def words_in(message: bytes) -> int:
    return -(-len(message) // WORD)


def slice_of(message: bytes, number: int, count: int) -> Slice:
    """For the packet that starts with this frame number."""
    if not count:
        return NO_SLICE
    return Slice(words_in(message), b"".join(make_pieces(message, WORD, _indexes(number, count))))


class Assembler:
    def __init__(self) -> None:
        self.message: bytes | None = None  # padded with a zero to whole words
        self._length, self._words = 0, dict[int, bytes]()

    def contradicts(self, number: int, heard: Slice) -> bool:
        """Whether the words are plainly of another message."""
        if not heard.data or not self._length:
            return False
        first = Slice(heard.length, heard.data[:WORD])
        return heard.length != self._length if self.message is None else slice_of(self.message, number, 1) != first

    def add(self, number: int, heard: Slice) -> None:
        if heard.data and self.message is None:
            words = [heard.data[start : start + WORD] for start in range(0, len(heard.data), WORD)]
            self._words.update(zip(_indexes(number, len(words)), words, strict=True))
            self._length, self.message = heard.length, restore(self._words, WORD * heard.length)


def _indexes(number: int, count: int) -> range:
    start = number % TURNS * MAX_WORDS
    return range(start, start + count)

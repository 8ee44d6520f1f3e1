"""A range coder on Python's unbounded integers, so there is no carry to propagate.

`RangeEncoder` and `RangeDecoder` have the same methods. Each takes the value to write, which a decoder ignores, and
returns the value: the stream's syntax is written once, for both.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from math import log2

from ...models.entropy.context_model import TOTAL_BITS

TOTAL = 1 << TOTAL_BITS
NARROWEST = 1 << 40  # below this the range is widened by a word
WORD_BYTES = 2
WORD_BITS = 8 * WORD_BYTES
FIRST_BYTES = 7


def cdf_of(*weights: int) -> tuple[int, ...]:
    """The running sums for symbols that are as likely as these whole numbers say."""
    return tuple(TOTAL * running // sum(weights) for running in accumulate(weights, initial=0))


class RangeCoder:
    def __init__(self) -> None:
        self._range = 1 << 8 * FIRST_BYTES
        self._bytes = FIRST_BYTES
        self._offset = 0  # of the data within the range; an encoder's stays 0

    @property
    def bits(self) -> float:
        """The information coded so far. It always fits in this many bits, rounded up to bytes."""
        return 8 * self._bytes - log2(self._range)

    @staticmethod
    def cost(cdf: Sequence[int], value: int) -> float:
        return TOTAL_BITS - log2(cdf[value + 1] - cdf[value])

    def symbol(self, cdf: Sequence[int], value: int = 0) -> int:
        """One of the symbols whose frequencies have these running sums, from 0 to `TOTAL`."""
        raise NotImplementedError

    def number(self, count: int, value: int = 0) -> int:
        """One of `count` equally likely numbers, `count` being at most `TOTAL`."""
        raise NotImplementedError

    def flag(self, odds: int, value: bool = False) -> bool:
        """A flag that is set about once in `odds` times."""
        return bool(self.symbol((0, TOTAL - TOTAL // odds, TOTAL), int(value)))

    def chance(self, sixty_fourths: int, value: bool = False) -> bool:
        """A flag that is set about so often."""
        return bool(self.symbol((0, TOTAL - TOTAL // 64 * sixty_fourths, TOTAL), int(value)))

    def zeros(
        self, odds: Sequence[Sequence[int]], next_state: Sequence[int], tables: Sequence[int], places: range, state: int
    ) -> tuple[int, int]:
        """A shortcut, as most symbols are 0: code those at these places, and give the place and state after them.

        A 0's frequency is `odds[state][tables[place]]`. A decoder stops before the first symbol that is not 0.
        """
        width, offset = self._range, self._offset
        for place in places:
            narrower = (width >> TOTAL_BITS) * odds[state][tables[place]]
            if narrower <= offset:
                self._range = width
                return place, state
            width, state = narrower, next_state[state]
            if width < NARROWEST:
                self._narrow(0, width)
                width, offset = self._range, self._offset
        self._range = width
        return places.stop, state

    def _narrow(self, start: int, width: int) -> None:
        raise NotImplementedError


class RangeEncoder(RangeCoder):
    def __init__(self) -> None:
        super().__init__()
        self._low = 0

    def symbol(self, cdf: Sequence[int], value: int = 0) -> int:
        unit = self._range >> TOTAL_BITS
        self._narrow(unit * cdf[value], unit * (cdf[value + 1] - cdf[value]))
        return value

    def number(self, count: int, value: int = 0) -> int:
        if not 0 <= value < count:
            raise OverflowError(f"{value} is not one of {count} numbers")
        unit = self._range // count
        self._narrow(unit * value, unit)
        return value

    def finish(self) -> bytes:
        """The fewest bytes that, followed by zeros, lie in the range."""
        highest = self._low + self._range - 1
        if not self._low:
            return b""
        spare = (highest ^ (self._low - 1)).bit_length() - 1
        return (highest >> spare << spare).to_bytes(self._bytes, "big").rstrip(b"\0")

    def _narrow(self, start: int, width: int) -> None:
        if start:
            self._low += start
        while width < NARROWEST:
            width <<= WORD_BITS
            self._low <<= WORD_BITS
            self._bytes += WORD_BYTES
        self._range = width


class RangeDecoder(RangeCoder):
    """Reads any bytes as something, and zeros past their end."""

    def __init__(self, data: bytes) -> None:
        super().__init__()
        self._data = data
        self._offset = self._fetch(0, FIRST_BYTES)

    def symbol(self, cdf: Sequence[int], value: int = 0) -> int:
        unit = self._range >> TOTAL_BITS
        value = bisect_right(cdf, self._offset // unit, 1, len(cdf) - 1) - 1
        self._narrow(unit * cdf[value], unit * (cdf[value + 1] - cdf[value]))
        return value

    def number(self, count: int, value: int = 0) -> int:
        unit = self._range // count
        value = min(self._offset // unit, count - 1)
        self._narrow(unit * value, unit)
        return value

    def _narrow(self, start: int, width: int) -> None:
        self._offset -= start
        while width < NARROWEST:
            self._offset = min(self._offset, width - 1) << WORD_BITS | self._fetch(self._bytes, WORD_BYTES)
            width <<= WORD_BITS
            self._bytes += WORD_BYTES
        self._range = width

    def _fetch(self, start: int, count: int) -> int:
        return int.from_bytes(self._data[start : start + count].ljust(count, b"\0"), "big")

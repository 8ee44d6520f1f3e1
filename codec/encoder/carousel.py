"""Sending a message whole, and then round and round."""

from math import ceil

from ..bitstream.carousel import HEADER_BITS, WORD, Slice, slice_of, words_in

MIN_WORDS = 6  # fewer are not worth their header


class CarouselSender:
    def __init__(self, message: bytes = b"") -> None:
        self.message = message
        self.words = self.owed = words_in(message)  # `owed` until it has gone out once
        self._credit, self._loaded = 0.0, 0  # words granted, and those in the open packet

    @property
    def bits(self) -> float:
        """In the open packet."""
        return HEADER_BITS + 8 * WORD * self._loaded if self._loaded else 0

    @property
    def is_out(self) -> bool:
        """Whether all of it has been sent, counting the open packet."""
        return self._loaded >= self.owed

    def load(self, rounds: float, bit_budget: float) -> None:
        """Once a frame: grant this share of the message, and put what is due and fits into the open packet."""
        self._credit = min(self._credit + rounds * self.words, self.words) if rounds and not self.owed else 0
        due = self.owed or (ceil(self._credit - 1e-6) if self._credit >= min(MIN_WORDS, self.words) else 0)
        fitting = int((bit_budget + self.bits - HEADER_BITS) / (8 * WORD))
        self._loaded = max(self._loaded, min(due, fitting))

    def take(self, number: int) -> Slice:
        count, self._loaded = self._loaded, 0
        self._credit, self.owed = max(self._credit - count, 0), max(self.owed - count, 0)
        return slice_of(self.message, number, count)

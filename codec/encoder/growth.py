"""A likeness's parts on their way out: asked for one by one, and sent a few symbols to a packet."""

from math import inf

from ..bitstream.fountain import (
    HEADER_BITS,
    MAX_REPAIRS,
    MAX_SYMBOLS,
    SYMBOL,
    SYMBOL_BITS,
    Piece,
    repair_symbols,
)
from ..bitstream.records import record
from .inter import InterEncoder
from .schedule import PART_BYTES, Growth

MIN_PIECE = 3  # symbols; fewer are not worth their header
SPARE_REPAIRS = 3  # symbols; the fountain needs a few more than were lost
SAVED_SECONDS = 2.0  # of a share that could not be spent


class PartSender:
    """Frames build on a part from the packet that carries its last byte."""

    def __init__(self, inter_encoder: InterEncoder, sent: bytes = b"") -> None:
        self._encoder, self.sent = inter_encoder, sent
        self.whole = len(sent)  # bytes sent when no part was last under way
        self._owed = 0  # repair symbols that the far end needs
        self._tells_end = False  # so that it knows what it lacks even if the last piece was lost
        self._part, self._unsent = b"", b""
        self._fresh = self._repair = 0.0  # symbols that the schedule has granted
        self._max_bytes, self._seconds_left = 0, inf
        self.idle_seconds = inf  # since the last fresh symbol

    def grant(self, growth: Growth, seconds: float, seconds_left: float) -> None:
        def saved(symbols: float, rate: float) -> float:
            return min(symbols + rate * seconds / SYMBOL_BITS, rate * SAVED_SECONDS / SYMBOL_BITS + MIN_PIECE)

        self._fresh, self._repair = saved(self._fresh, growth.fresh), saved(self._repair, growth.repair)
        self.idle_seconds, self._seconds_left = self.idle_seconds + seconds, seconds_left
        self._max_bytes = min(int(growth.max_bits / 8), SYMBOL * MAX_SYMBOLS)

    def hear(self, lacking: int) -> None:
        self._owed, self._tells_end = lacking and lacking + SPARE_REPAIRS, True

    def take(self, has_face: bool, number: int, bit_budget: float) -> Piece:
        """For the packet that starts with this frame number. New parts are chosen only with a face in view."""
        fitting, start = max(int((bit_budget - HEADER_BITS) / SYMBOL_BITS), 0), len(self.sent) // SYMBOL
        repairs = min(max(int(self._repair), self._owed), fitting, MAX_REPAIRS) if start else 0
        count = min(int(self._fresh), fitting - repairs)
        fresh = self._fresh_symbols(has_face, count) if count + repairs >= MIN_PIECE else b""
        tells_end, self._tells_end = self._tells_end and fitting > 0, False
        if not fresh and repairs < MIN_PIECE and not (repairs and self._owed):
            return Piece(start if tells_end else 0)
        self._fresh, self._repair = self._fresh - len(fresh) // SYMBOL, max(self._repair - repairs, 0)
        self._owed = max(self._owed - repairs, 0)
        return Piece(start, fresh, repair_symbols(self.sent, number, repairs))

    def _fresh_symbols(self, has_face: bool, count: int) -> bytes:
        """Each part ends on a whole symbol, so that the string can be stored and resumed there."""
        start = len(self.sent)
        while (room := start + SYMBOL * count - len(self.sent)) and (self._unsent or self._ask(has_face)):
            self.sent, self._unsent = self.sent + self._unsent[:room], self._unsent[room:]
            self.idle_seconds = 0
            if not self._unsent:
                self._encoder.add_part(self._part)
                self.whole = len(self.sent)
        return self.sent[start:]

    def _ask(self, has_face: bool) -> bool:
        max_bytes = min(self._max_bytes - len(self.sent) - 2 - SYMBOL, PART_BYTES[-1])
        if not has_face or max_bytes not in PART_BYTES:
            return False
        if not (part := self._encoder.next_part(max_bytes, self._seconds_left)):
            return False
        self._part, self._unsent = part, record(part) + bytes(-len(record(part)) % SYMBOL)
        return True

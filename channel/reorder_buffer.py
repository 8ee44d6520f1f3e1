"""Puts a live stream's packets back in order, drops duplicates and counts what never came."""

import math
from collections import deque

from .packets import SEQUENCES, Packet

MIN_HOLD = 0.1
MAX_HOLD = 1.0
_LATE = 32  # a packet further behind than this is ahead: the numbers have wrapped
_OUTAGE = 10.0  # and so is any packet after this many seconds of silence
_MAX_HELD = 32


class ReorderBuffer:
    """Waits briefly for a missing packet, and longer once the stream has shown that packets overtake each other."""

    def __init__(self) -> None:
        self.lost = 0
        self._next: int | None = None
        self._held: dict[int, tuple[Packet, float]] = {}
        self._recent: deque[int] = deque(maxlen=SEQUENCES // 2)
        self._hold = MIN_HOLD
        self._gap_since = self._heard = 0.0

    def push(self, packet: Packet, now: float) -> None:
        if hash(packet) in self._recent:
            return
        self._recent.append(hash(packet))
        if self._next is None:
            self._next, self._gap_since = packet.sequence, now
        after_outage, self._heard = now - self._heard > _OUTAGE, now
        if after_outage or (self._next - packet.sequence - 1) % SEQUENCES >= _LATE:
            self._held[packet.sequence] = packet, now
        else:
            self._hold = min(max(self._hold, now - self._gap_since + MIN_HOLD), MAX_HOLD)

    @property
    def wake_time(self) -> float:
        return min((since for _, since in self._held.values()), default=math.inf) + self._hold

    def poll(self, now: float) -> list[Packet]:
        ready = []
        while self._held and self._next is not None:
            gap = min((sequence - self._next) % SEQUENCES for sequence in self._held)
            if gap and now < self.wake_time and len(self._held) < _MAX_HELD:
                break
            packet, since = self._held.pop((self._next + gap) % SEQUENCES)
            if gap:
                self.lost += gap
                self._gap_since = since
            self._next = (packet.sequence + 1) % SEQUENCES
            ready.append(packet)
        return ready

"""Tells a call under a key from a recording of one, which the key alone cannot (docs/format-link.md)."""

import math
from dataclasses import dataclass
from typing import Literal

from .notes import STAMP_BYTES, Notes

Liveness = Literal["answered", "timely", "late", "unproved"]
TOLERANCE = 30.0  # seconds that a live packet may take, clocks may differ, and a proof lasts
_KEPT_PACKETS = 4096
_KEPT_SESSIONS = 64


@dataclass
class _FarEnd:
    verdict: Liveness = "unproved"
    assessed: float = -math.inf
    offset: float | None = None  # of our clock from theirs, when they were last proved live


class LivenessCheck:
    """A packet is known by its mark: bytes of its tag, which nobody can foresee. Times are those of the calendar."""

    def __init__(self) -> None:
        self.echo: bytes | None = None  # the mark of the call's packet last heard
        self._sent: dict[bytes, float] = {}
        self._far_ends: dict[int, _FarEnd] = {}

    def knows(self, session: int) -> bool:
        return session in self._far_ends

    def sent(self, mark: bytes, now: float) -> None:
        self._sent[mark] = now
        if len(self._sent) > _KEPT_PACKETS:
            del self._sent[next(iter(self._sent))]

    def assess(self, session: int, mark: bytes, notes: Notes, now: float) -> Liveness:
        self.echo = mark
        far = self._far_ends[session] = self._far_ends.pop(session, _FarEnd())
        if len(self._far_ends) > _KEPT_SESSIONS:
            del self._far_ends[next(iter(self._far_ends))]
        if notes.clock is not None:
            offset = now - int.from_bytes(notes.clock)
            timely = abs(offset) <= TOLERANCE
            asked = self._sent.get(notes.echo or b"")
            if asked is not None and (timely or now - asked <= TOLERANCE):
                far.offset = offset
            # Through a long turn of push to talk the echo grows old, and only their clock carries the proof on.
            answered = far.offset is not None and abs(offset - far.offset) <= TOLERANCE
            far.verdict, far.assessed = "answered" if answered else "timely" if timely else "late", now
        return far.verdict if far.verdict == "late" or now - far.assessed <= TOLERANCE else "unproved"


def clock_note(now: float) -> bytes:
    return (int(now) % (1 << 8 * STAMP_BYTES)).to_bytes(STAMP_BYTES)

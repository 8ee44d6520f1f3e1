"""What a receiver knows of one photo, recording or call."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Literal

from ..codec import VideoDecoder
from ..models.arrays import Picture
from .playout import PlayoutBuffer
from .sorter import Transmission

StreamKind = Literal["photo", "recording", "call", "file"]  # a file is one that is unfinished or unreadable


@dataclass(eq=False)
class Stream:
    number: int
    transmission: Transmission
    kind: StreamKind
    time: datetime = field(default_factory=lambda: datetime.now(UTC))  # of its first packet
    caption: str | None = None
    problem: str | None = None
    photo: Picture | None = None
    fps: int = 0  # until its video can be read
    has_voice: bool = False
    has_face: bool = False
    playout: PlayoutBuffer = field(default_factory=PlayoutBuffer)
    decoder: VideoDecoder | None = None  # while a call lasts

    @property
    def sender(self) -> str:
        return self.transmission.callsign or self.transmission.origin

    @property
    def last_heard(self) -> datetime:
        return self.time + timedelta(seconds=self.transmission.heard - self.transmission.started)

    @property
    def picture(self) -> Picture | None:
        return self.playout.picture if self.photo is None else self.photo

    @property
    def outcome(self) -> str:
        """receiving, and then whole, ended, lost, interrupted or unreadable."""
        if self.problem and not self.fps and self.transmission.pieces is None:
            return "unreadable"
        return self.transmission.ending or "receiving"

    def status(self, now: float) -> str:
        """A running call's waiting, live, unproved, absent or stale; a file's kind, or stopped; or the outcome."""
        outcome = self.outcome
        if outcome == "whole":
            return self.kind
        if self.kind == "call":
            status = self.playout.status(now) if outcome == "receiving" else outcome
            return "unproved" if status == "live" and self.transmission.liveness in ("late", "unproved") else status
        is_stalled = outcome == "receiving" and self.transmission.is_stalled(now)
        return "stopped" if is_stalled or outcome == "lost" else outcome

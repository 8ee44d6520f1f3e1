"""What one stream shows at any moment."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from ..codec import Frame
from ..models.arrays import Picture

VIDEO_STALE_SECONDS = 1.0
STILL_STALE_SECONDS = 60.0
_CATCH_UP = 0.98  # frames play a little fast, so that the delay always sinks to the least that the link allows
_MAX_QUEUED_SECONDS = 2.0


class Screen:
    """Frames come a packet at a time. This spreads them out again, and knows when its picture is out of date."""

    def __init__(self) -> None:
        self.picture: Picture | None = None
        self.shown_at = -math.inf
        self._status = "waiting"
        self._queue: deque[Frame] = deque()
        self._recording: Iterator[Frame] | None = None
        self._interval = 0.0

    def status(self, now: float) -> str:
        """waiting, live, absent, still or stale."""
        patience = STILL_STALE_SECONDS if self._status == "still" else VIDEO_STALE_SECONDS + self._interval
        return "stale" if self._status != "waiting" and now - self.shown_at > patience else self._status

    def show_still(self, picture: Picture, now: float) -> None:
        self.picture, self._status, self.shown_at = picture, "still", now

    def queue(self, frames: Sequence[Frame], fps: float) -> None:
        """One packet's frames. Frozen ones, and all but the last notices, stand for time that has already passed."""
        self._interval = _CATCH_UP / fps
        for left, frame in zip(range(len(frames), 0, -1), frames, strict=True):
            if frame.status == "live" or (frame.status != "frozen" and left <= math.ceil(fps / 2)):
                self._queue.append(frame)
        while len(self._queue) > _MAX_QUEUED_SECONDS * fps:
            self._queue.popleft()

    def play(self, frames: Iterable[Frame], fps: float) -> None:
        """A whole recording, decoded as it plays."""
        self._interval, self._recording = 1 / fps, iter(frames)

    @property
    def wake_time(self) -> float:
        return self.shown_at + self._interval if self._queue or self._recording else math.inf

    def advance(self, now: float) -> Frame | None:
        """The frame that comes on now, if one is due."""
        due = self.wake_time
        if now < due:
            return None
        frame = next(self._recording, None) if self._recording else self._queue.popleft()
        if frame is None:
            self._recording = None
        else:
            # Counting from when the frame was due keeps a slow caller from slowing the clip.
            self.picture, self._status = frame.picture, frame.status
            self.shown_at = due if now - due < self._interval else now
        return frame

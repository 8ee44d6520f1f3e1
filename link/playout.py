"""The playout buffer: frames come a packet at a time, and leave at the pace at which they were taken."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ..codec import Frame
from ..models.arrays import Picture

STALE_SECONDS = 1.0
MAX_QUEUED_SECONDS = 2.0
_JITTER_SECONDS = 4.0  # the delay suits the slowest packet of this long
_MUTE_CATCH_UP = 0.15  # of a frame's time, by which it may be hurried
_HUSHED_CATCH_UP = 0.5  # more, since speech leaves few frames to do it in
_FADE_SECONDS = 0.08  # in which the sound before a gap dies away
_HUSHED = 1000  # a sample's size; speech peaks near 15000


class PlayoutBuffer:
    """Frame i is due at i / fps + an offset, which jumps up when a packet is late, and sinks back between words."""

    def __init__(self) -> None:
        self.picture: Picture | None = None
        self.shown_at = -math.inf
        self.wake_time = math.inf  # when `poll` next has a frame
        self._status = "waiting"
        self._queue: deque[Frame] = deque()
        self._recording: Iterator[Frame] = iter(())
        self._interval = 0.0
        self._offset = -math.inf
        self._transits: deque[tuple[float, float]] = deque()  # when a packet came, and the offset that it needed

    def status(self, now: float) -> str:
        """waiting, live, absent or stale."""
        is_stale = self._status != "waiting" and now - self.shown_at > STALE_SECONDS + self._interval
        return "stale" if is_stale else self._status

    def queue(self, frames: Sequence[Frame], fps: float, now: float) -> None:
        """One packet's frames. Mute ones before its first live frame stand for time that has already passed."""
        fading = math.ceil(_FADE_SECONDS * fps)
        if len(frames) > fading and frames[fading].status == "frozen" and not _is_audible(frames[fading]):
            frames = frames[fading:]  # waiting for it would delay all that follows by the whole gap
        playable = [frame for frame in frames if frame.status != "frozen" or _is_audible(frame)]
        if not playable:
            return
        first = next((frame for frame in playable if frame.status == "live" or frame.sound is not None), playable[-1])
        self._interval = 1 / fps
        transit = now - first.index * self._interval
        self._transits.append((now, transit))
        while self._transits[0][0] < now - _JITTER_SECONDS:
            self._transits.popleft()
        self._offset = min(max(self._offset, transit), transit + MAX_QUEUED_SECONDS)
        self._queue.extend(playable[playable.index(first) :])
        self._schedule()

    def play(self, frames: Iterable[Frame], fps: float, now: float) -> None:
        """A whole recording, decoded as it plays."""
        self._interval, self._recording = 1 / fps, iter(frames)
        if first := next(self._recording, None):
            self._offset = now - first.index * self._interval
            self._queue.append(first)
        self._schedule()

    def stop(self) -> None:
        self._queue.clear()
        self._schedule()

    def poll(self, now: float) -> list[Frame]:
        """The frames that are due by now."""
        due = []
        while self._queue and self.wake_time <= now:
            frame = self._queue.popleft()
            due.append(frame)
            if frame.status != "frozen":
                self.picture, self._status, self.shown_at = frame.picture, frame.status, now
            if following := next(self._recording, None):
                # Where decoding is slower than the clip, the clip waits: the caller has a link to attend to.
                self._offset = max(self._offset, now - frame.index * self._interval - self._interval / 2)
                self._queue.append(following)
            elif self._transits:
                needed = max(transit for _, transit in self._transits)
                self._offset -= min(max(self._offset - needed, 0), _catch_up(frame) * self._interval)
            self._schedule()
        return due

    def _schedule(self) -> None:
        self.wake_time = self._offset + self._queue[0].index * self._interval if self._queue else math.inf


def _catch_up(frame: Frame) -> float:
    if frame.sound is None:
        return _MUTE_CATCH_UP
    return _HUSHED_CATCH_UP if np.all(np.abs(frame.sound.astype(int)) < _HUSHED) else 0.0


def _is_audible(frame: Frame) -> bool:
    return frame.sound is not None and bool(frame.sound.any())

"""One pass through a clip, which gives its frames in time, and its sound for any stretch of that time."""

import heapq
from collections import deque
from collections.abc import Iterator

import av
from av.container import InputContainer

from . import timeline
from .sound import SOUND_RATE, Samples, SoundBuffer

Timed = tuple[float, float, av.VideoFrame]  # with the seconds at which it comes on and goes off

_REORDERED_FRAMES = 3
# How far we read ahead for sound before we take it that there is a gap. In a pipe this is delay.
_FILE_PATIENCE, _PIPE_PATIENCE = 10.0, 1.5
_MAX_HELD_BYTES = 2**28


class Demuxer:
    """Time starts at the first frame. From a `live` source, no frame waits for a later one."""

    def __init__(
        self, container: InputContainer, video: av.VideoStream, sound: av.AudioStream | None, live: bool
    ) -> None:
        self._video, self._live = video, live
        self._packets = timeline.packets(container, video, sound)
        self._held: deque[av.Packet[av.VideoStream]] = deque()
        self._held_bytes = 0
        self._read_until = self._origin = 0.0
        self._sound = SoundBuffer()

    def frames(self) -> Iterator[Timed]:
        for number, (start, end, frame) in enumerate(self._in_order(0 if self._live else _REORDERED_FRAMES)):
            if number == 0:
                self._origin = start
            yield start - self._origin, end - self._origin, frame

    def sound(self, start: int, stop: int) -> Samples:
        """These samples, once the frame that they go with has been taken."""
        start, stop = (round(self._origin * SOUND_RATE) + sample for sample in (start, stop))
        give_up_at = stop / SOUND_RATE + (_PIPE_PATIENCE if self._live else _FILE_PATIENCE)
        while self._sound.end is None or self._sound.end < stop:
            if self._read_until > give_up_at or self._held_bytes > _MAX_HELD_BYTES or not self._read():
                break
        return self._sound.take(start, stop)

    def _in_order(self, depth: int) -> Iterator[Timed]:
        """A decoder gives frames in their order, so timestamps that are out of it belong to their neighbours."""
        frames: deque[av.VideoFrame] = deque()
        spans: list[tuple[float, float]] = []
        end = 0.0
        for frame in self._decoded():
            start, end = timeline.span(frame, self._video, end)
            frames.append(frame)
            heapq.heappush(spans, (start, end))
            if len(frames) > depth:
                yield *heapq.heappop(spans), frames.popleft()
        for frame in frames:
            yield *heapq.heappop(spans), frame

    def _decoded(self) -> Iterator[av.VideoFrame]:
        while self._held or self._read():
            if self._held:
                packet = self._held.popleft()
                self._held_bytes -= packet.size
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    continue  # the frame before stays up, as in a player

    def _read(self) -> bool:
        packet = next(self._packets, None)
        if packet is None:
            return False
        if packet.stream is self._video:
            self._held.append(packet)
            self._held_bytes += packet.size
            self._read_until = timeline.span(packet, self._video, self._read_until)[1]
        else:
            self._sound.add(packet)
        return True

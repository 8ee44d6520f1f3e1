"""A clip's packets on one clock, whatever its timestamps do: recordings are joined, cut and restarted."""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any

import av
from av.container import InputContainer

from .containers import own_rate

MAX_GAP = 600  # seconds that one frame may stay on screen; more is a broken timestamp
MAX_BROADCAST_GAP = 10  # the same in MPEG-TS and its kin, whose clocks may restart; FFmpeg draws the line here too
_REORDERING = 32  # packets are stored out of order, but by fewer than this
_MAX_SKEW = 1  # seconds between the leaps of sound and picture, if they are one leap


class _Clock:
    """What to add to one track's timestamps so that they run on across leaps, either way."""

    def __init__(self, max_gap: float, jitter: float) -> None:
        self._max_gap, self._jitter = max_gap, jitter
        self._recent: deque[float] = deque(maxlen=2)  # two, so that one stray timestamp is no leap
        self._ends: deque[float] = deque(maxlen=_REORDERING)
        self.offset = self._former_offset = self.expected = 0.0

    def place(self, decoded: float, shown: float, length: float, is_key: bool, leader: "_Clock | None") -> None:
        """Take in a packet's times. Sound has the picture as its `leader`, and keeps in step with it."""
        # Matroska stores no decoding times, and FFmpeg's guess at them lags behind a leap.
        at = shown if shown - decoded > MAX_GAP else decoded
        if self._recent:
            gap = at + self.offset - self.expected
            silence = leader is not None and abs(at + self.offset - leader.expected) < MAX_BROADCAST_GAP
            if abs(at + self._former_offset - self.expected) <= self._jitter < abs(gap):
                self.offset = self._former_offset  # the leap was a stray after all
            elif at + self.offset < min(self._recent) - self._jitter or (gap > self._max_gap and not silence):
                self._former_offset = self.offset
                self.offset = max(self._ends) - shown if is_key else self.expected - at
        if leader and (not self._recent or abs(leader.offset - self.offset) < _MAX_SKEW):
            self.offset = leader.offset
        self._recent.append(at + self.offset)
        self._ends.append(shown + self.offset + length)
        self.expected = at + self.offset + length


def packets(container: InputContainer, video: av.VideoStream, sound: av.AudioStream | None = None) -> Iterator[Any]:
    """The packets of these tracks, with mended timestamps. The picture's do not depend on the sound."""
    usual = 1 / own_rate(video)
    if usual > MAX_GAP:
        raise ValueError(f"the video's timestamps jump by more than {MAX_GAP // 60} minutes")
    restarts = bool(container.format.flags & av.format.Flags.ts_discont.value)
    max_gap, jitter = (MAX_BROADCAST_GAP, 0.1) if restarts else (MAX_GAP, 0.5)
    picture_clock = _Clock(max(max_gap, 2 * usual), max(jitter, 1.5 * usual))
    sound_clock = _Clock(max_gap, jitter)
    try:
        for packet in container.demux([video, sound] if sound else [video]):
            clock, leader = (picture_clock, None) if packet.stream is video else (sound_clock, picture_clock)
            unit = float(packet.time_base or 1)
            if (packet.duration or 0) * unit > MAX_GAP:  # MP4 holds a leap as one long frame
                packet.duration = 0
            if packet.dts is not None:
                shown, length = packet.dts if packet.pts is None else packet.pts, (packet.duration or 0) * unit or usual
                clock.place(packet.dts * unit, shown * unit, length, packet.is_keyframe, leader)
                packet.dts += round(clock.offset / unit)
            if packet.pts is not None:
                packet.pts += round(clock.offset / unit)
            yield packet
    except (av.InvalidDataError, av.EOFError):
        return  # a recording that broke off is as long as its whole part


def span(item: "av.Packet[av.VideoStream] | av.VideoFrame", video: av.VideoStream, at: float) -> tuple[float, float]:
    """When a frame comes on and goes off. `at` stands in for a missing timestamp."""
    unit = float(video.time_base or 0)
    start = at if item.pts is None else item.pts * unit
    usual = 1 / own_rate(video)
    length = (item.duration or 0) * unit or usual
    # Where frames are stored out of order, a stated duration may be another frame's.
    return start, start + (min(length, usual) if video.codec_context.has_b_frames else length)


def duration(container: InputContainer, video: av.VideoStream) -> float:
    """Seconds of video, from the packets: headers are missing or wrong in recordings that were cut or joined."""
    first, end = math.inf, 0.0
    last_ends: deque[float] = deque(maxlen=_REORDERING)
    for packet in packets(container, video):
        if packet.size and not packet.is_discard:
            start, end = span(packet, video, end)
            first = min(first, start)
            last_ends.append(end)
    if not last_ends:
        raise ValueError("the video has no frames")
    return max(last_ends) - first

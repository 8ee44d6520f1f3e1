"""Rate, loss and delay of a link whose two ends share one clock."""

import math
from collections import deque
from typing import Any

import numpy as np

from ..channel.radio import Transit

WINDOW = 5.0
SETTLING = 5.0  # a call's first seconds carry its first picture, and do not count towards the delay
_KEPT_FRAMES = 100_000
_KEPT_PACKETS = 120
_LOSS_PACKETS = 40


class Meter:
    """Threads may report to it while another reads."""

    def __init__(self) -> None:
        self.packets: deque[Transit] = deque(maxlen=_KEPT_PACKETS)
        self.photo_delay: float | None = None  # of the newest photo
        self._counts = dict.fromkeys(("frames_sent", "frames_shown", "photos_shown", "packets", "packets_lost"), 0)
        self._bytes = self._busiest = 0
        self._window: deque[Transit] = deque()
        self._captured: dict[tuple[int | None, int], tuple[float, float | None]] = {}
        self._delays: deque[tuple[float, float, float | None]] = deque(maxlen=_KEPT_FRAMES)
        self._since = -math.inf
        self._outage_end = math.inf
        self._recoveries: list[float] = []

    def captured(self, call: int, index: int, time: float, own_delay: float | None) -> None:
        """`own_delay` is the link's own share of the delay; None while the call settles."""
        self._counts["frames_sent"] += 1
        self._captured[call, index] = time, own_delay
        if len(self._captured) > _KEPT_FRAMES:
            self._captured = dict(list(self._captured.items())[_KEPT_FRAMES // 2 :])

    def carried(self, transit: Transit) -> None:
        if transit.reverse:
            return
        self.packets.append(transit)
        self._counts["packets"] += 1
        self._counts["packets_lost"] += transit.fate != "delivered"
        self._bytes += len(transit.data)
        self._window.append(transit)
        while self._window[0].sent < transit.sent - WINDOW:
            self._window.popleft()
        self._busiest = max(self._busiest, sum(len(packet.data) for packet in self._window))

    def shown(self, call: int | None, index: int, time: float) -> None:
        if (capture := self._captured.get((call, index))) is None:
            return
        self._counts["frames_shown"] += 1
        self._delays.append((time, time - capture[0], capture[1]))
        if time > self._outage_end:
            self._recoveries.append(round(time - self._outage_end, 3))
            self._outage_end = math.inf

    def photo_shown(self, delay: float) -> None:
        self._counts["photos_shown"] += 1
        self.photo_delay = delay

    def outage_ends(self, time: float) -> None:
        self._outage_end = time

    def link_changed(self, time: float) -> None:
        """The packets before this say nothing of the loss that there is now."""
        self._since = time

    def received_rate(self, now: float) -> float:
        """Bit/s over the last few seconds."""
        recent = (packet for packet in self.packets.copy() if packet.fate == "delivered" and packet.time > now - WINDOW)
        return 8 * sum(len(packet.data) for packet in recent) / WINDOW

    def delay(self, now: float) -> float | None:
        when, delay, _ = self._delays[-1] if self._delays else (-math.inf, 0.0, None)
        return delay if when > now - WINDOW / 2 else None

    def losses(self) -> tuple[int, int]:
        """How many of how many recent packets were lost, apart from those sent into an outage."""
        fates = [packet.fate for packet in self.packets.copy() if packet.time > self._since and packet.fate != "outage"]
        return sum(fate != "delivered" for fate in fates[-_LOSS_PACKETS:]), min(len(fates), _LOSS_PACKETS)

    def summary(self, seconds: float) -> dict[str, Any]:
        settled = [(when, delay, own) for when, delay, own in self._delays if own is not None]
        last_minute = [delay - own for when, delay, own in settled if when > settled[-1][0] - 60]
        return {
            "seconds": round(seconds, 1),
            **self._counts,
            "bitrate": round(8 * self._bytes / seconds),
            "most_bytes_in_5_s": self._busiest,
            "delay_median": _percentile([delay for _, delay, _ in settled], 50),
            "delay_p95": _percentile([delay for _, delay, _ in settled], 95),
            "added_delay_p95": _percentile([delay - own for _, delay, own in settled], 95),
            "added_delay_p95_last_minute": _percentile(last_minute, 95),
            "outage_recovery": self._recoveries,
        }


def _percentile(values: list[float], rank: int) -> float | None:
    return round(float(np.percentile(values, rank)), 3) if values else None

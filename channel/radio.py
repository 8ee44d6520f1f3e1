"""A simulated radio link. It reads no clock: the caller passes the time, real or virtual."""

import math
from collections import deque
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from .loss import BurstLoss
from .profile import Profile

Fate = Literal["delivered", "damaged", "lost", "outage", "overflow", "oversize"]


@dataclass(frozen=True)
class Transit:
    """One packet's journey. `time` is when it arrived, or when its loss was certain."""

    data: bytes
    reverse: bool
    sent: float
    time: float
    fate: Fate = "delivered"
    tag: object = None

    @property
    def arrived(self) -> bool:
        return self.fate in ("delivered", "damaged")


@dataclass
class _Station:
    loss: BurstLoss
    waiting: deque[Transit] = field(default_factory=deque)
    last_end: float = -math.inf
    rests_until: float = -math.inf
    keyed_at: float = -math.inf
    bundled: int = 0  # packets since then


class Radio:
    """Two stations. Times passed to `send` and `poll` must not run backwards; `profile` may be replaced at any time."""

    def __init__(self, profile: Profile, seed: int = 0) -> None:
        self.profile = profile
        self._stations = [_Station(BurstLoss(f"{seed} {direction}")) for direction in ("forward", "reverse")]
        self._noise = np.random.default_rng(seed)
        self._outages: list[tuple[float, float]] = []
        self._flying: list[tuple[Transit, float, float]] = []  # with the start and end of its airtime

    def add_outage(self, start: float, seconds: float) -> None:
        self._outages.append((start, start + seconds))

    def send(self, data: bytes, now: float, reverse: bool = False, tag: object = None) -> None:
        """Hand a packet to a station. `tag` comes back in its Transit."""
        self._transmit(now)
        transit, waiting = Transit(data, reverse, now, now, tag=tag), self._stations[reverse].waiting
        if len(data) > self.profile.max_packet:
            self._flying.append((replace(transit, fate="oversize"), now, now))
        elif len(waiting) >= self.profile.queue:
            self._flying.append((replace(transit, fate="overflow"), now, now))
        else:
            waiting.append(transit)

    def poll(self, now: float) -> list[Transit]:
        """The journeys that have ended by now, in order, lost packets included."""
        self._transmit(now)
        ended = sorted((flight for flight in self._flying if flight[0].time <= now), key=lambda flight: flight[0].time)
        self._flying = [flight for flight in self._flying if flight[0].time > now]
        return [self._impair(*flight) for flight in ended]

    @property
    def wake_time(self) -> float:
        """When `poll` next has work to do; infinity while the link is empty."""
        return min([self._next_turn()[0], *(flight[0].time for flight in self._flying)])

    def _next_turn(self) -> tuple[float, bool, bool]:
        """When the next packet takes the channel, whether it goes in reverse, and whether it must key up."""
        profile, turns = self.profile, [(math.inf, False, False)]
        for reverse in (False, True):
            station, other = self._stations[reverse], self._stations[not reverse]
            if not station.waiting:
                continue
            ready = station.waiting[0].sent
            if profile.bundle:
                continues = ready <= station.keyed_at and station.bundled < profile.bundle
            else:
                continues = ready <= station.last_end + profile.tail
            if continues and profile.duty_cycle == 1:
                turns.append((max(ready, station.last_end), False, reverse))
            else:
                clear = other.last_end + profile.tail + profile.turnaround if profile.half_duplex else ready
                turns.append((max(ready, clear, station.rests_until), True, reverse))
        time, keys_up, reverse = min(turns)  # on a tie, a station that is keyed keeps the channel
        return time, reverse, keys_up

    def _transmit(self, now: float) -> None:
        profile = self.profile
        while True:
            time, reverse, keys_up = self._next_turn()
            if time > now or time == math.inf:
                return
            station = self._stations[reverse]
            transit = station.waiting.popleft()
            if keys_up:
                station.keyed_at, station.bundled = time + profile.channel_access, 0
            station.bundled += 1
            start = station.keyed_at + profile.key_up if keys_up else time
            station.last_end = end = start + profile.airtime(len(transit.data))
            station.rests_until = time + (end + profile.tail - time) / profile.duty_cycle
            data = transit.data.ljust(profile.max_packet, b"\0") if profile.fixed_frames else transit.data
            arrival = end + profile.interleaver + profile.propagation
            self._flying.append((replace(transit, data=data, time=arrival), start, end))

    def _impair(self, transit: Transit, start: float, end: float) -> Transit:
        if not transit.arrived:
            return transit
        lost = self._stations[transit.reverse].loss.drops(self.profile.loss, self.profile.burst)
        if any(start < until and since < end for since, until in self._outages):
            return replace(transit, fate="outage")
        if lost:
            return replace(transit, fate="lost")
        if self.profile.bit_error_rate:
            flips = np.packbits(self._noise.random(8 * len(transit.data)) < self.profile.bit_error_rate)
            if flips.any():
                return replace(transit, data=(np.frombuffer(transit.data, np.uint8) ^ flips).tobytes(), fate="damaged")
        return transit

"""Both ends of a call and the radio between them, on a virtual clock."""

import math
from collections.abc import Iterator, Sequence

from ...channel.radio import Radio, Transit
from ..events import Event
from .call import Call
from .sources import ClipSource


def run_two_way(ends: Sequence[tuple[Call, ClipSource]], radio: Radio) -> Iterator[tuple[int, Transit | Event]]:
    """Run from time zero until both clips are over. Each packet and event comes with the end that it reached."""
    now = 0.0
    while now < math.inf:
        for side, (call, source) in enumerate(ends):
            source.feed(call, now)
            if data := call.transmit(now):
                radio.send(data, now, reverse=bool(side))
        for transit in radio.poll(now):
            side = int(not transit.reverse)
            yield side, transit
            if transit.arrived:
                ends[side][0].push(transit.data, now)
        for side, (call, _) in enumerate(ends):
            yield from ((side, event) for event in call.poll(now))
        times = [each.wake_time for call, source in ends for each in (source, call.sender, call.receiver)]
        now = max(now, min(radio.wake_time, *times))

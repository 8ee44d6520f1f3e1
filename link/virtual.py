"""Sender, radio and receiver on a virtual clock, where an hour of link takes no longer than its decoding."""

import math
from collections import deque
from collections.abc import Iterable, Iterator

from ..channel.packets import Framing
from ..channel.radio import Radio, Transit
from ..channel.senders import LiveSender, Sender
from .events import Event
from .receiver import Receiver

Offers = Iterable[tuple[float, bytes]]  # payloads, each with the time at which the encoder had it ready


def run_link(
    sender: Sender, radio: Radio, receiver: Receiver | None = None, offers: Offers = (), *, ack: bool = False
) -> Iterator[Transit | Event]:
    """Run from time zero until nothing is left to do. `offers` are for a LiveSender."""
    waiting, now = deque(offers), 0.0
    while now < math.inf:
        while isinstance(sender, LiveSender) and waiting and waiting[0][0] <= now:
            sender.offer(waiting.popleft()[1])
        if data := sender.poll(now):
            radio.send(data, now)
        for transit in radio.poll(now):
            yield transit
            if transit.arrived and transit.reverse:
                sender.hear(transit.data)
            elif transit.arrived and receiver and (answer := receiver.push(transit.data, now)) and ack:
                radio.send(answer, now, reverse=True)
        if receiver:
            yield from receiver.poll(now)
        next_offer, next_frame = waiting[0][0] if waiting else math.inf, receiver.wake_time if receiver else math.inf
        now = max(now, min(sender.wake_time, radio.wake_time, next_offer, next_frame))


def run_call(offers: Offers, radio: Radio, receiver: Receiver | None = None) -> Iterator[Transit | Event]:
    """A call in the clear. Without a receiver the payloads may be any codec's: the n-th Transit is the n-th one's."""
    return run_link(LiveSender(radio.profile, Framing(stream=0)), radio, receiver, offers)

"""A call on the wall clock, over a transport."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from ...channel.transports import Transport
from ..events import Event
from ..live import until
from .call import Call
from .sources import Source

_TICK = 0.1
_LAST_WORD_SECONDS = 5.0  # for which a call whose clip has run out waits for more from the far end


def run_live(
    call: Call,
    source: Source,
    transport: Transport,
    *,
    hung_up: Callable[[], bool] = lambda: False,
    stays: bool = False,
) -> Iterator[Event]:
    """The call's events, until `hung_up` says so.

    Unless it `stays`, it also ends once the source is used up and the far end has no more to say.
    Coding and transmitting have a thread each, so that neither holds up what is heard.
    """
    ending, coded, offered = threading.Event(), threading.Event(), threading.Event()

    def code() -> None:
        try:
            while not ending.is_set() and source.wake_time < math.inf:
                source.feed(call, time.monotonic())
                if call.sender.wake_time < math.inf:
                    offered.set()
                source.wait(_TICK)
        finally:
            try:
                call.hang_up(time.monotonic())
            finally:
                coded.set()

    def transmit() -> None:
        while not coded.is_set() or call.sender.wake_time < math.inf:
            if data := call.transmit(time.monotonic()):
                transport.send(data)
            elif offered.wait(until(call.sender.wake_time, _TICK)):
                offered.clear()

    with ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(code), pool.submit(transmit)]
        try:
            while not hung_up() and (stays or not jobs[1].done() or not _has_had_last_word(call)):
                for job in jobs:
                    if job.done():
                        job.result()
                if datagram := transport.receive(until(call.receiver.wake_time, _TICK)):
                    call.push(datagram.data, time.monotonic(), datagram.origin)
                yield from call.poll(time.monotonic())
        finally:
            ending.set()
    for job in jobs:
        job.result()


def _has_had_last_word(call: Call) -> bool:
    if call.receiver.wake_time < math.inf:
        return False
    if call.far and call.far.transmission.ending:
        return True
    patience = _LAST_WORD_SECONDS + 2 * call.profile.latency
    return time.monotonic() > max(call.heard_at, call.sender.free_at) + patience

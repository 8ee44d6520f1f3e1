"""The simulated radio between real UDP sockets, on the wall clock."""

import select
import time
from typing import Any

from .radio import Radio, Transit
from .transports.udp import Address, Udp, resolve

MAX_CALLERS = 16


class Relay:
    """Callers share one radio. Each gets its own socket towards the target, so that answers find their way back.

    The target may also send to the relay's own port, as the far end of a two-way call does. All callers hear that.
    """

    def __init__(self, radio: Radio, listen: Address, target: Address) -> None:
        self._far_end = resolve(target)[1]
        self.radio = radio
        self._target = target
        self._front = Udp(listen, listen=True)
        self._backs: dict[Any, Udp] = {}
        self.address = self._front.address

    def step(self, timeout: float) -> list[Transit]:
        """Wait at most this long for something to do, do it, and return the journeys that ended."""
        wait = max(min(timeout, self.radio.wake_time - time.monotonic()), 0)
        readable = select.select([self._front, *self._backs.values()], [], [], wait)[0]
        now = time.monotonic()
        for caller, back in self._backs.items():
            if back in readable and (answer := back.receive(0)):
                self.radio.send(answer.data, now, reverse=True, tag=caller)
        if self._front in readable and (call := self._front.receive(0)):
            if call.address == self._far_end:
                self.radio.send(call.data, now, reverse=True)
            else:
                self._back_of(call.address)
                self.radio.send(call.data, now, tag=call.address)
        transits = self.radio.poll(now)
        for transit in transits:
            if transit.arrived and transit.reverse:
                for caller in [transit.tag] if transit.tag else self._backs:
                    self._front.send(transit.data, caller)
            elif transit.arrived:
                self._back_of(transit.tag).send(transit.data)
        return transits

    def close(self) -> None:
        for udp in (self._front, *self._backs.values()):
            udp.close()

    def _back_of(self, caller: Any) -> Udp:
        self._backs[caller] = self._backs.pop(caller) if caller in self._backs else Udp(self._target, listen=False)
        if len(self._backs) > MAX_CALLERS:
            self._backs.pop(next(iter(self._backs))).close()
        return self._backs[caller]

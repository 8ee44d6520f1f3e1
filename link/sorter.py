"""Sorts packets by sender, assembles files and acknowledges them. It knows nothing of faces, and reads no clock."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Literal

from ..channel.packets import Framing, Kind, Packet
from ..channel.reorder_buffer import ReorderBuffer
from ..channel.repair import Assembly, digest, read_layout
from ..channel.senders import REPEAT_SECONDS, acknowledgement

MAX_OPEN = 16  # calls and unfinished files
MAX_FINISHED = 1024  # that are remembered, so that their repeats are known
TIMEOUT = 600.0  # seconds of silence after which a transmission is over
_ACK_INTERVAL = 3.0
_STRAGGLERS = 10.0  # seconds after a call's end in which its packets may still turn up

Ending = Literal["whole", "ended", "lost", "interrupted"]  # a file came; END came; silence; the receiver closed


@dataclass(eq=False)
class Transmission:
    """One run of one sender: a file or a call."""

    origin: str  # a host, a callsign or a mesh node, as the transport names it
    id: int  # the number that its sender drew
    is_call: bool
    keyed: bool
    started: float
    heard: float
    callsign: str | None = None
    liveness: str | None = None  # under a key, the newest evidence that a call is not being played back
    packets: int = 0
    longest_gap: float = 0.0
    ending: Ending | None = None
    reorder_buffer: ReorderBuffer = field(default_factory=ReorderBuffer)
    assembly: Assembly | None = None
    acknowledgement: bytes | None = None  # set once its file has come
    acknowledged: float = -math.inf

    @property
    def lost(self) -> int:
        return self.reorder_buffer.lost

    @property
    def pieces(self) -> tuple[int, int] | None:
        """How many pieces of an unfinished file have come, and how many it needs."""
        assembly = self.assembly
        return (len(assembly.symbols), assembly.layout.source_pieces) if assembly else None

    def is_stalled(self, now: float) -> bool:
        """Whether it has been silent for longer than its own pace explains. One packet shows no pace."""
        return now - self.heard > (max(5 * self.longest_gap, 10.0) if self.packets > 1 else 60.0)

    def may_repeat(self, now: float) -> bool:
        """Whether a packet like its own still belongs to it, now that it is over."""
        return now - self.heard <= (_STRAGGLERS if self.is_call else REPEAT_SECONDS)


@dataclass(frozen=True)
class Step:
    """What has become of a transmission. `data` is its file, or the next payload of its call."""

    transmission: Transmission
    what: Literal["started", "data", "stalled", "unknown", "finished"]
    data: bytes = b""


class Sorter:
    """`read_bare` gives the file and its tag, if a packet without our framing is a file that checks itself."""

    def __init__(self, framing: Framing, read_bare: Callable[[bytes, float], tuple[bytes, int] | None]) -> None:
        self.accepted = self.rejected = 0
        self.wake_time = math.inf  # when a missing packet has been waited for long enough
        self._framing, self._read_bare = framing, read_bare
        self._open: dict[Hashable, Transmission] = {}
        self._finished: dict[Hashable, Transmission] = {}
        self._stalled: set[Transmission] = set()
        self._steps: list[Step] = []

    def push(self, data: bytes, now: float, origin: str) -> bytes | None:
        """Take whatever the link delivered. Returns an ACK, for a caller that is allowed to transmit."""
        if packet := self._framing.unpack(data):
            return self.take(packet, now, origin)
        return self._answer(self._sort_bare(data.rstrip(b"\0"), now, origin), now)

    def take(self, packet: Packet, now: float, origin: str) -> bytes | None:
        return self._answer(self._sort(packet, now, origin), now)

    def poll(self, now: float) -> list[Step]:
        for key, transmission in list(self._open.items()):
            self._release(key, now)
            if transmission.ending:
                continue
            if now - transmission.heard > TIMEOUT:
                self._abandon(key, "lost")
            elif transmission.is_stalled(now) and transmission not in self._stalled:
                self._stalled.add(transmission)
                self._steps.append(Step(transmission, "stalled"))
        self.wake_time = min((each.reorder_buffer.wake_time for each in self._open.values()), default=math.inf)
        steps, self._steps = self._steps, []
        return steps

    def end(self, transmission: Transmission) -> None:
        """For a call whose payloads say that it is over, since its END may be lost."""
        for key in [key for key, each in self._open.items() if each is transmission]:
            self._finish(key, "ended")

    def close(self) -> list[Step]:
        for key, transmission in list(self._open.items()):
            self._abandon(key, "lost" if transmission in self._stalled else "interrupted")
        return self.poll(math.inf)

    def _answer(self, transmission: Transmission | None, now: float) -> bytes | None:
        if transmission is None:
            self.rejected += 1
            return None
        self.accepted += 1
        transmission.packets += 1
        transmission.longest_gap, transmission.heard = max(transmission.longest_gap, now - transmission.heard), now
        self._stalled.discard(transmission)
        if transmission.acknowledgement is None or now - transmission.acknowledged < _ACK_INTERVAL:
            return None
        transmission.acknowledged = now
        return self._framing.pack(Kind.ACK, transmission.acknowledgement)

    def _sort(self, packet: Packet, now: float, origin: str) -> Transmission | None:
        layout = read_layout(packet.payload) if packet.kind == Kind.PIECE else None
        if packet.kind == Kind.ACK or (packet.kind == Kind.PIECE and not layout):
            return None
        is_call = packet.kind in (Kind.LIVE, Kind.END)
        key = origin, packet.stream, digest(packet.payload) if packet.kind == Kind.WHOLE else layout
        transmission = self._open.get(key) or self._repeated(key, now)
        if not transmission and packet.kind != Kind.END and (packet.kind == Kind.WHOLE or self._make_room(now)):
            transmission = self._start(key, packet.stream, is_call, now, origin)
        if not transmission or transmission.ending:
            return transmission
        transmission.callsign = packet.callsign or transmission.callsign
        transmission.liveness = packet.liveness or transmission.liveness
        if is_call:
            transmission.reorder_buffer.push(packet, now)
        elif packet.kind == Kind.WHOLE:
            self._deliver_file(key, packet.payload)
        elif layout:
            transmission.assembly = transmission.assembly or Assembly(layout)
            if data := transmission.assembly.add(packet):
                self._deliver_file(key, data)
        else:
            self._steps.append(Step(transmission, "unknown"))
        return transmission

    def _sort_bare(self, data: bytes, now: float, origin: str) -> Transmission | None:
        key = origin, digest(data)
        transmission = self._repeated(key, now)
        if not transmission and self._framing.allows_bare and (bare := self._read_bare(data, now)):
            transmission = self._start(key, bare[1], False, now, origin)
            self._deliver_file(key, bare[0])
        return transmission

    def _repeated(self, key: Hashable, now: float) -> Transmission | None:
        transmission = self._finished.pop(key, None)
        if not transmission or not transmission.may_repeat(now):
            return None
        self._finished[key] = transmission
        return transmission

    def _make_room(self, now: float) -> bool:
        """A newcomer takes the place of what has stalled or hardly begun, never of what is running."""
        if len(self._open) < MAX_OPEN:
            return True
        ranks = {key: (not each.is_stalled(now), each.packets > 1, each.heard) for key, each in self._open.items()}
        weakest = min(ranks, key=ranks.__getitem__)
        if all(ranks[weakest][:2]):
            return False
        self._abandon(weakest, "lost")
        return True

    def _start(self, key: Hashable, number: int, is_call: bool, now: float, origin: str) -> Transmission:
        transmission = self._open[key] = Transmission(origin, number, is_call, not self._framing.allows_bare, now, now)
        self._steps.append(Step(transmission, "started"))
        return transmission

    def _deliver_file(self, key: Hashable, data: bytes) -> None:
        transmission = self._open[key]
        transmission.assembly, transmission.acknowledgement = None, acknowledgement(data, transmission.id)
        self._steps.append(Step(transmission, "data", data))
        self._finish(key, "whole")

    def _release(self, key: Hashable, now: float) -> None:
        transmission = self._open[key]
        for packet in transmission.reorder_buffer.poll(now):
            if packet.kind == Kind.END:
                self._finish(key, "ended")
                return
            if packet.payload:
                self._steps.append(Step(transmission, "data", packet.payload))

    def _abandon(self, key: Hashable, ending: Ending) -> None:
        self._release(key, math.inf)
        if key in self._open:
            self._finish(key, ending)

    def _finish(self, key: Hashable, ending: Ending) -> None:
        transmission = self._open.pop(key)
        transmission.ending = ending
        self._stalled.discard(transmission)
        self._steps.append(Step(transmission, "finished"))
        if ending in ("whole", "ended"):
            self._framing.retire(transmission.id)
            self._finished[key] = transmission
            if len(self._finished) > MAX_FINISHED:
                del self._finished[next(iter(self._finished))]

"""Senders that pace packets to a profile. They read no clock: the caller passes the time, real or virtual."""

import math
import secrets
from collections import deque

from .packets import Framing, Kind
from .profile import Profile
from .repair import digest, packets_needed, plan_layout, split

REPEAT_SECONDS = 300.0  # after a silence this long, the same bytes are a new transmission
_MARGIN = 1.005  # for jitter between us and the radio
_END_REPEATS = 2
_ACK_PAYLOAD = 15
_ACK_SLACK = 0.3  # for the receiver to decode the file


def acknowledgement(data: bytes, stream: int | None) -> bytes:
    """The payload of an ACK. It names the stream too, so that the ACK of an earlier run ends no later one."""
    return digest(data.rstrip(b"\0")) + (stream or 0).to_bytes(_ACK_PAYLOAD - 8)


class Sender:
    """Hands over packets no faster than the link drains them, so that no queue builds up in the radio."""

    def __init__(self, profile: Profile, framing: Framing) -> None:
        self.profile = profile
        self.framing = framing
        self.packets_sent = self.bytes_sent = 0
        self._queue: deque[tuple[bytes, float]] = deque()  # each with the time to leave before the next
        self.free_at = -math.inf  # when the link can take another packet
        self._closed = False

    @property
    def done(self) -> bool:
        return self._closed and not self._queue

    @property
    def wake_time(self) -> float:
        return self.free_at if self._queue else math.inf

    @property
    def backlog(self) -> float:
        """The seconds that the packets still to be sent will take."""
        return sum(wait for _, wait in self._queue.copy())

    def poll(self, now: float) -> bytes | None:
        """The packet to transmit now, if one is due."""
        if now < self.wake_time:
            return None
        data, wait = self._queue.popleft()
        self.free_at = now + wait
        self.packets_sent += 1
        self.bytes_sent += len(data)
        return data

    def hear(self, data: bytes) -> None:
        """Take what came back over the link. Only a file's sender has a use for it."""

    def _enqueue(self, data: bytes, pause: float = 0.0) -> None:
        self._queue.append((data, self.profile.spacing(len(data)) * _MARGIN + pause))


class LiveSender(Sender):
    """A stream of payloads that each stand alone. One thread may offer while another polls."""

    def offer(self, payload: bytes, report: bytes | None = None) -> None:
        """A report on what comes the other way rides on this packet, or follows it if there is no room."""
        room = self.profile.max_packet - self.framing.max_live_overhead - len(payload)
        if payload and report is not None and len(report) >= room:
            self.offer(payload)
            payload = b""
        self._enqueue(self.framing.pack(Kind.LIVE, payload, report))

    def finish(self) -> None:
        for _ in range(_END_REPEATS):
            self._enqueue(self.framing.pack(Kind.END, b""))
        self._closed = True


class FileSender(Sender):
    """One file, with enough repeats or repair for the expected loss.

    `checks_itself` says that the file has its own check and ignores trailing zeros, so that it can travel bare.
    """

    def __init__(
        self,
        data: bytes,
        profile: Profile,
        framing: Framing,
        *,
        expect_loss: float | None = None,
        checks_itself: bool = False,
        tagged: bool = False,
    ) -> None:
        super().__init__(profile, framing)
        room = profile.max_packet - framing.overhead
        # A tag tells this transmission's repeats from the same still sent again.
        tag = 1 + secrets.randbelow(255) if tagged and len(data) < profile.max_packet else 0
        unframed = data + bytes([tag]) if tag else data
        bare = checks_itself and framing.sends_bare and room < len(data) <= profile.max_packet
        bare = bare and framing.unpack(unframed) is None
        layout = None if bare or len(data) <= room else plan_layout(len(data), room)
        size = len(unframed) if bare else framing.overhead + (layout.payload_size if layout else len(data))
        loss = profile.packet_loss(size) if expect_loss is None else expect_loss
        self.needed = layout.source_pieces if layout else 1
        self.count = packets_needed(self.needed, loss, profile.burst)
        if layout:
            packets = [framing.pack(Kind.PIECE, piece) for piece in split(data, layout, self.count)]
        else:
            packets = [unframed if bare else framing.pack(Kind.WHOLE, data) for _ in range(self.count)]
        # A half-duplex radio hears an ACK only while it is silent: pause when one could first come, and once more.
        pauses = {self.needed, (self.needed + self.count) // 2} if profile.half_duplex else set()
        for number, packet in enumerate(packets, 1):
            self._enqueue(packet, self._ack_pause(size) if number in pauses else 0.0)
        self._closed = True
        self._expected_ack = acknowledgement(data, tag if bare else framing.stream)
        self.acknowledged = False
        self.seconds = self.backlog - self._queue[-1][1] + profile.airtime(size) + profile.latency

    def hear(self, data: bytes) -> None:
        packet = self.framing.unpack(data)
        if packet and packet.kind == Kind.ACK and packet.payload == self._expected_ack:
            self.acknowledged = True
            self._queue.clear()

    def _ack_pause(self, size: int) -> float:
        profile = self.profile
        answer = profile.tail + profile.turnaround + profile.airtime(self.framing.overhead + _ACK_PAYLOAD)
        behind = (profile.bundle - 1) * profile.spacing(size) if profile.bundle else 0.0  # what a TNC has gathered
        heard = behind + profile.airtime(size) + 2 * profile.latency + answer + _ACK_SLACK
        return max(heard - profile.spacing(size), 0.0)

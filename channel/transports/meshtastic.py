"""A Meshtastic node, over its serial or TCP client protocol."""

import math
import re
import secrets
import time

from pure_protobuf.annotations import fixed32

from ..profile import Profile
from .equipment import ANSWER_SECONDS, Equipment, node_label, shown
from .frames import MarkedFrames
from .interface import Datagram, Notice
from .meshtastic_messages import Content, MeshPacket, QueueStatus, ToNode, read_message
from .ports import Place

MAX_FRAME_BYTES = 512
MAX_PAYLOAD = 231  # a LoRa packet's 255, less the header and the wrapper; the firmware drops more in silence
DIRECT_HEADER = 12  # for a direct message's own encryption
_MARKER = b"\x94\xc3"
_EVERYONE = 0xFFFFFFFF
_TEXT_PORT, _PRIVATE_PORT = 1, 256
_MAX_NAMES = 4096
_HEARTBEAT_SECONDS = 60.0
_STATUS_SECONDS = 2.0
_FULL_SECONDS = 10.0  # after which a queue that was full is tried again, if the node has said no more of it
_TAKEN, _NO_ROOM = (0, 35), 32
_REFUSALS = {
    6: "it has no such channel",
    7: "the packet is too large",
    9: "it has used up its duty cycle for this hour",
    34: "its region is not set, or its transmitter is off",
    39: "it has no key for that node yet",
}


def frames() -> MarkedFrames:
    return MarkedFrames(_MARKER, "big", MAX_FRAME_BYTES)


class Meshtastic(Equipment):
    """Sends to `node`, or else to all on the channel. Hears direct messages, and that channel or else every one."""

    def __init__(
        self,
        address: str,
        channel: int | None = None,
        node: str | None = None,
        baud: int | None = None,
        on_notice: Notice | None = None,
    ) -> None:
        if node is not None and not re.fullmatch(r"(!|0x)?[0-9a-fA-F]{8}", node):
            raise ValueError(f"a Meshtastic node's ID is eight hexadecimal digits, as in !a1b2c3d4, not {node!r}")
        if channel is not None and not 0 <= channel <= 7:
            raise ValueError(f"a Meshtastic channel is from 0 to 7, not {channel}")
        self._channel = channel
        self._to = int(node[-8:], 16) if node else _EVERYONE
        self._hop_limit = 3
        self._names: dict[int, bytes] = {}
        super().__init__("Meshtastic node", Place(address, baud or 115200, tcp_port=4403), on_notice)

    def fit(self, profile: Profile) -> Profile:
        profile = profile.capped(MAX_PAYLOAD)
        return profile if self._to == _EVERYONE else profile.with_header(DIRECT_HEADER)

    def _greet(self) -> None:
        self._frames = frames()
        self._greeted: int | None = None
        self._status: QueueStatus | None = None
        self._full_until = self._spoken = self._heard_at = -math.inf
        greeting, deadline = _new_id(), time.monotonic() + ANSWER_SECONDS
        while self._greeted != greeting:
            now = time.monotonic()
            if now > deadline or self._closing.is_set():
                raise TimeoutError("it does not answer as a Meshtastic node")
            if now > max(self._spoken, self._heard_at) + _STATUS_SECONDS:  # a node that was starting has missed it
                self._port.write(_MARKER[1:] * 32)  # wakes a node that sleeps
                self._write(ToNode(greeting=greeting))
            self._take(self._port.read())

    def _take(self, chunk: bytes) -> None:
        for message in map(read_message, self._frames.feed(chunk)):
            self._heard_at = time.monotonic()
            self._greeted = message.greeted or self._greeted
            if message.restarted and self.connected:
                raise ConnectionError("it restarted")
            if message.settings and message.settings.lora:
                self._hop_limit = message.settings.lora.hop_limit
            if message.neighbour and message.neighbour.user and len(self._names) < _MAX_NAMES:
                self._names.setdefault(message.neighbour.number, message.neighbour.user.name)
            if message.queue:
                self._status = message.queue if message.queue.packet_id else self._status
                self._full_until = -math.inf if message.queue.free else self._heard_at + _FULL_SECONDS
            if message.packet and message.packet.content:
                self._hear(message.packet, message.packet.content)

    def _hear(self, packet: MeshPacket, content: Content) -> None:
        sender, direct = packet.sender or 0, packet.to != _EVERYONE
        origin = node_label(f"!{sender:08x}", self._names.get(sender))
        if content.port == _TEXT_PORT:  # the node gives each message out only once
            self._notice(f"text from {origin}: {shown(content.payload)}")
        elif content.port == _PRIVATE_PORT and (direct or self._channel in (None, packet.channel)):
            self._deliver(Datagram(content.payload, origin, (sender if direct else _EVERYONE, packet.channel)))

    def _transmit(self, data: bytes, address: tuple[int, int] | None) -> bool:
        to, channel = address or (self._to, self._channel or 0)
        if len(data) > (limit := MAX_PAYLOAD - DIRECT_HEADER * (to != _EVERYONE)):
            raise ValueError(f"this Meshtastic packet holds {limit} bytes, not {len(data)}")
        if time.monotonic() < self._full_until:
            return False
        # Left at zero, the hop limit would keep the packet from being relayed at all.
        packet = MeshPacket(None, fixed32(to), channel, Content(_PRIVATE_PORT, data), _new_id(), self._hop_limit)
        self._write(ToNode(packet))
        # The firmware may drop a status, so silence is no refusal.
        if not self._read_until(lambda: self._status and self._status.packet_id == packet.id, _STATUS_SECONDS):
            return True
        result = self._status.result if self._status else 0
        if result == _NO_ROOM:
            self._full_until = time.monotonic() + _FULL_SECONDS
        elif result not in _TAKEN:
            raise ValueError(f"{self._title} refuses to send: {_REFUSALS.get(result, f'error {result}')}")
        return result in _TAKEN

    def _tend(self) -> None:
        """A heartbeat keeps the node talking, and newer firmware answers it with the state of its queue."""
        now = time.monotonic()
        if now > self._spoken + (_STATUS_SECONDS if now < self._full_until else _HEARTBEAT_SECONDS):
            self._write(ToNode(heartbeat=b""))

    def _write(self, message: ToNode) -> None:
        self._port.write(self._frames.pack(bytes(message)))
        self._spoken = time.monotonic()


def _new_id() -> fixed32:
    """Above the small numbers that have meanings of their own. A mesh drops an ID that it has seen."""
    return fixed32(1 << 30 | secrets.randbits(30))

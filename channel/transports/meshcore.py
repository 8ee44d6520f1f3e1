"""A MeshCore companion node, over its serial or TCP client protocol. docs/format-link.md gives what is on the air."""

import base64
import math
import secrets
import time
from collections import deque
from contextlib import suppress
from typing import NamedTuple

from ..profile import Profile
from .equipment import ANSWER_SECONDS, Equipment, node_label, shown
from .frames import MarkedFrames
from .interface import Datagram, Notice
from .ports import Place

MAX_FRAME_BYTES = 300
MAX_DATAGRAM = 163
MAX_DIRECT = 120  # as Base85, within a text message's 160 letters
_SENDER = 3  # bytes of its key
_DATAGRAM_HEADER = _SENDER + 1
_DIRECT_HEADER = 40  # what Base85 and a text's own fields add to a full packet
_DATA_TYPE = (0xFFFF).to_bytes(2, "little")  # the one that is open to any application
_TEXT_PREFIX = b"fw:"
_FLOOD = 0xFF
_KEY_PREFIX = 6
_MAX_CONTACTS = 4096
_POLL_SECONDS = 30.0
_RETRY_SECONDS = 1.0

_APP_START, _SEND_TEXT, _GET_CONTACTS, _NEXT_MESSAGE, _DEVICE_QUERY, _SEND_DATAGRAM = 1, 2, 4, 10, 22, 62
_OK, _ERROR, _CONTACT, _LAST_CONTACT, _SELF, _SENT, _NO_MESSAGE, _DEVICE = 0, 1, 3, 4, 5, 6, 10, 13
_DIRECT_TEXT, _CHANNEL_TEXT, _DATAGRAM, _MESSAGE_WAITS = 16, 17, 27, 0x83
_OLD_TEXTS = 7, 8  # kept for a client of an earlier protocol
_PROTOCOL_VERSION = 3
_NO_ROOM = b"\3"
_REFUSALS = {b"\1": "its firmware is older than 1.15: upgrade it", b"\2": "it has no such channel or contact"}


class Message(NamedTuple):
    sender: bytes  # the start of its key, if the message says
    channel: int | None  # None for a direct message
    data: bytes
    is_text: bool = False  # a person's words, and no packet


def frames() -> MarkedFrames:
    return MarkedFrames(b">", "little", MAX_FRAME_BYTES)


def read_message(frame: bytes) -> Message | None:
    if frame and frame[0] in _OLD_TEXTS:  # the same, without three bytes on the signal
        frame = bytes([frame[0] + _DIRECT_TEXT - _OLD_TEXTS[0], 0, 0, 0]) + frame[1:]
    if len(frame) > 9 + _DATAGRAM_HEADER and frame[0] == _DATAGRAM and frame[6:8] == _DATA_TYPE:
        return Message(frame[9 : 9 + _SENDER], frame[4], frame[9 + _DATAGRAM_HEADER : 9 + frame[8]])
    if len(frame) > 11 and frame[0] == _CHANNEL_TEXT:
        return Message(b"", frame[4], frame[11:], is_text=True)
    if len(frame) > 16 and frame[0] == _DIRECT_TEXT:
        sender, text = frame[4 : 4 + _KEY_PREFIX], frame[16:].rstrip(b"\0")
        if text.startswith(_TEXT_PREFIX):
            with suppress(ValueError):
                return Message(sender, None, base64.b85decode(text.removeprefix(_TEXT_PREFIX)))
        return Message(sender, None, text, is_text=True)
    return None


class MeshCore(Equipment):
    """Sends to the contact `node`, or else to the channel. Hears direct messages, and that channel or else all."""

    def __init__(
        self,
        address: str,
        channel: int | None = None,
        node: str | None = None,
        baud: int | None = None,
        on_notice: Notice | None = None,
    ) -> None:
        self._channel, self._node = channel, node
        self._contacts: dict[bytes, bytes] = {}  # names by key
        self._count = secrets.randbits(8)
        self._timestamp = 0
        super().__init__("MeshCore node", Place(address, baud or 115200, tcp_port=5000), on_notice)

    def fit(self, profile: Profile) -> Profile:
        if self._node:
            return profile.capped(MAX_DIRECT + _DIRECT_HEADER).with_header(_DIRECT_HEADER)
        return profile.capped(MAX_DATAGRAM).with_header(_DATAGRAM_HEADER)

    def _greet(self) -> None:
        self._frames = frames()
        self._replies: deque[bytes] = deque(maxlen=16)
        self._poll_at = self._retry_at = -math.inf
        self._ask(bytes([_DEVICE_QUERY, _PROTOCOL_VERSION]), _DEVICE, repeats=True)
        self._key = self._ask(bytes([_APP_START]) + bytes(7) + b"facewire", _SELF)[4:36]
        self._ask(bytes([_GET_CONTACTS]), _LAST_CONTACT)
        self._to: bytes | int = self._find_contact(self._node) if self._node else self._channel or 0

    def _find_contact(self, node: str) -> bytes:
        keys = [key for key, name in self._contacts.items() if shown(name).casefold() == node.casefold()]
        keys = keys or [key for key in self._contacts if len(node) >= 4 and key.hex().startswith(node.lower())]
        if len(keys) != 1:
            raise ValueError(f"{self._title} has {len(keys) or 'no'} contacts whose name or key's start is {node!r}")
        return keys[0][:_KEY_PREFIX]

    def _take(self, chunk: bytes) -> None:
        for frame in filter(None, self._frames.feed(chunk)):
            if frame[0] == _MESSAGE_WAITS:
                self._poll_at = -math.inf
            elif frame[0] == _CONTACT and len(self._contacts) < _MAX_CONTACTS:
                self._contacts[frame[1:33]] = frame[100:132].partition(b"\0")[0]
            elif frame[0] < 0x80:
                self._replies.append(frame)
                if message := read_message(frame):
                    self._hear(message)

    def _hear(self, message: Message) -> None:
        name = next((name for key, name in self._contacts.items() if key.startswith(message.sender)), None)
        origin = node_label(message.sender[:_SENDER].hex(), name) if message.sender else f"channel {message.channel}"
        if message.is_text:  # the node gives each message out only once
            self._notice(f"text from {origin}: {shown(message.data)}")
        elif message.channel is None:
            self._deliver(Datagram(message.data, origin, message.sender))
        elif self._channel in (None, message.channel):
            self._deliver(Datagram(message.data, origin, message.channel))

    def _transmit(self, data: bytes, address: bytes | int | None) -> bool:
        if time.monotonic() < self._retry_at:
            return False
        to = self._to if address is None else address
        if len(data) > (limit := MAX_DATAGRAM - _DATAGRAM_HEADER if isinstance(to, int) else MAX_DIRECT):
            raise ValueError(f"this MeshCore packet holds {limit} bytes, not {len(data)}")
        # A mesh drops a packet that it has seen, so even a repeat must differ: by its count, or by its time.
        if isinstance(to, int):
            self._count = (self._count + 1) % 256
            header = _DATA_TYPE + self._key[:_SENDER] + bytes([self._count])
            reply = self._ask(bytes([_SEND_DATAGRAM, to, _FLOOD]) + header + data, _OK)
        else:
            self._timestamp = max(self._timestamp + 1, int(time.time()))
            header = bytes([_SEND_TEXT, 0, 0]) + self._timestamp.to_bytes(4, "little") + to
            reply = self._ask(header + _TEXT_PREFIX + base64.b85encode(data), _SENT)
        if reply[0] != _ERROR:
            return True
        if reply[1:2] != _NO_ROOM:
            raise ValueError(f"{self._title} refuses to send: {_REFUSALS.get(reply[1:2], f'error {reply[1:].hex()}')}")
        self._retry_at = time.monotonic() + _RETRY_SECONDS
        return False

    def _tend(self) -> None:
        """The node keeps what it hears until it is asked."""
        if time.monotonic() >= self._poll_at:
            self._poll_at = time.monotonic() + _POLL_SECONDS
            reply = self._ask(bytes([_NEXT_MESSAGE]), _NO_MESSAGE, _DIRECT_TEXT, _CHANNEL_TEXT, _DATAGRAM, *_OLD_TEXTS)
            if reply[0] not in (_NO_MESSAGE, _ERROR):
                self._poll_at = -math.inf

    def _ask(self, command: bytes, *codes: int, repeats: bool = False) -> bytes:
        """The reply that has one of these codes, or the error. It `repeats` for a node that may still be starting."""
        self._replies.clear()
        tries = 5 if repeats else 1

        def reply() -> bytes:
            return next((frame for frame in self._replies if frame[0] in (_ERROR, *codes)), b"")

        for _ in range(tries):
            self._port.write(b"<" + self._frames.pack(command)[1:])
            if self._read_until(reply, ANSWER_SECONDS / tries):
                return reply()
        raise TimeoutError("it does not answer as a MeshCore companion")

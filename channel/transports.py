"""Packets to and from real equipment: UDP, and a KISS TNC on a serial port or over TCP."""

import select
import socket
from collections import deque
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

import serial

from .kiss import KissReader, pack_address, pack_kiss, pack_ui, read_ui

LOOPBACK = "127.0.0.1"
Address = tuple[str, int]


class Datagram(NamedTuple):
    data: bytes
    origin: str  # a host or a callsign


class Transport(Protocol):
    def send(self, data: bytes) -> None: ...

    def receive(self, timeout: float) -> Datagram | None: ...

    def close(self) -> None: ...


def parse_address(text: str) -> Address:
    """HOST:PORT, [IPV6]:PORT, or a PORT on loopback."""
    host, _, port = text.rpartition(":")
    if not (port.isdecimal() and int(port) < 65536):
        raise ValueError(f"an address looks like 5000 or HOST:5000, not {text!r}")
    return host.strip("[]") or LOOPBACK, int(port)


class Udp:
    """A socket that either listens, and answers whoever it last heard, or talks to one address and hears only it."""

    def __init__(self, address: Address, *, listen: bool) -> None:
        self.caller: Any = None  # the socket address last heard
        try:
            # IPv4 first, so that "localhost" finds what listens on our default address.
            family, kind, _, _, resolved = min(socket.getaddrinfo(*address, type=socket.SOCK_DGRAM))
            self._socket = socket.socket(family, kind)
            try:
                (self._socket.bind if listen else self._socket.connect)(resolved)
            except OSError:
                self._socket.close()
                raise
        except OSError as error:
            action = "listen on" if listen else "send to"
            raise OSError(f"cannot {action} {address[0]}:{address[1]}: {error.strerror}") from None
        self._listens = listen
        self._socket.setblocking(False)

    @property
    def address(self) -> Address:
        host, port = self._socket.getsockname()[:2]
        return host, port

    def fileno(self) -> int:
        return self._socket.fileno()

    def send(self, data: bytes, caller: Any = None) -> None:
        # A link is one-way: that nobody listens yet is no error, and a refusal of an earlier packet must not cost this.
        self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        with suppress(ConnectionError, BlockingIOError):
            if self._listens:
                self._socket.sendto(data, caller or self.caller)
            else:
                self._socket.send(data)

    def receive(self, timeout: float) -> Datagram | None:
        if select.select([self._socket], [], [], timeout)[0]:
            with suppress(ConnectionError, BlockingIOError):
                data, self.caller = self._socket.recvfrom(65535)
                return Datagram(data, self.caller[0])
        return None

    def close(self) -> None:
        self._socket.close()


class Kiss:
    """A TNC at a pyserial URL, such as /dev/ttyUSB0, COM3 or socket://localhost:8001. Sending needs a callsign."""

    def __init__(self, url: str, callsign: str | None, baud: int = 9600) -> None:
        if callsign is not None:
            pack_address(callsign)
        self._callsign = callsign
        self._port = serial.serial_for_url(url, baud, write_timeout=30)
        self._reader = KissReader()
        self._heard: deque[Datagram] = deque()

    def send(self, data: bytes) -> None:
        if self._callsign is None:
            raise ValueError("transmitting through a TNC needs a callsign")
        self._port.write(pack_kiss(pack_ui(data, self._callsign)))

    def receive(self, timeout: float) -> Datagram | None:
        if not self._heard:
            # pyserial waits for as many bytes as it is asked for, so wait for one and then take what else is there.
            self._port.timeout = timeout
            frames = self._reader.feed(self._port.read(1))
            self._port.timeout = 0
            frames = frames or self._reader.feed(self._port.read(4096))
            self._heard.extend(Datagram(*found) for found in map(read_ui, frames) if found)
        return self._heard.popleft() if self._heard else None

    def close(self) -> None:
        self._port.close()

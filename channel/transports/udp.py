"""Packets over UDP."""

import ipaddress
import select
import socket
from contextlib import suppress
from typing import Any

from ..profile import Profile
from .interface import Datagram

LOOPBACK = "127.0.0.1"
Address = tuple[str, int]


def parse_address(text: str) -> Address:
    """HOST:PORT, [IPV6]:PORT, or a PORT on loopback."""
    host, _, port = text.rpartition(":")
    if not (port.isdecimal() and int(port) < 65536):
        raise ValueError(f"an address looks like 5000 or HOST:5000, not {text!r}")
    return host.strip("[]") or LOOPBACK, int(port)


def resolve(address: Address, family: int = 0) -> tuple[int, Any]:
    """The family and the socket address. IPv4 comes first, so that "localhost" finds our default address."""
    try:
        found, _, _, _, resolved = min(socket.getaddrinfo(*address, family, socket.SOCK_DGRAM))
    except (OSError, UnicodeError) as error:
        raise OSError(f"cannot find {address[0]}: {getattr(error, 'strerror', error)}") from None
    return found, resolved


class Udp:
    """A socket that either talks to one address and hears only it, or listens and hears anyone.

    One that listens sends to `peer`, or else to whoever it last heard.
    """

    names_sender = False
    connected = True

    def __init__(self, address: Address, *, listen: bool, peer: Address | None = None) -> None:
        family, resolved = resolve(address)
        self._peer = resolve(peer, family)[1] if peer else None
        if self._peer and _is_loopback(resolved) and not _is_loopback(self._peer):
            raise ValueError(f"{self._peer[0]} cannot be reached from loopback: use --listen 0.0.0.0:{address[1]}")
        self._last_heard: Any = None
        self._listens = listen
        self._socket = socket.socket(family, socket.SOCK_DGRAM)
        try:
            (self._socket.bind if listen else self._socket.connect)(resolved)
        except OSError as error:
            self._socket.close()
            action = "listen on" if listen else "send to"
            raise OSError(f"cannot {action} {address[0]}:{address[1]}: {error.strerror}") from None
        self._socket.setblocking(False)
        self.name = "{}:{}".format(*(self.address if listen else address))

    @property
    def address(self) -> Address:
        host, port = self._socket.getsockname()[:2]
        return host, port

    def fileno(self) -> int:
        return self._socket.fileno()

    def fit(self, profile: Profile) -> Profile:
        return profile

    def send(self, data: bytes, address: Any = None) -> None:
        # A link is one-way: that nobody listens yet is no error, and a refusal of an earlier packet must not cost this.
        self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        with suppress(ConnectionError, BlockingIOError):
            if not self._listens:
                self._socket.send(data)
            elif address := address or self._peer or self._last_heard:
                self._socket.sendto(data, address)

    def answer(self, datagram: Datagram, data: bytes) -> None:
        with suppress(OSError):
            self.send(data, datagram.address)

    def receive(self, timeout: float) -> Datagram | None:
        if select.select([self._socket], [], [], timeout)[0]:
            with suppress(ConnectionError, BlockingIOError):
                data, self._last_heard = self._socket.recvfrom(65535)
                return Datagram(data, self._last_heard[0], self._last_heard)
        return None

    def close(self) -> None:
        self._socket.close()


def _is_loopback(resolved: Any) -> bool:
    return ipaddress.ip_address(resolved[0]).is_loopback

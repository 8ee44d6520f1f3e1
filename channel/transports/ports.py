"""A stream of bytes to equipment, over TCP or a serial line."""

import errno
import os
import re
import select
import socket
from dataclasses import dataclass
from pathlib import Path

import serial

from .udp import parse_address

_READ_SECONDS = 0.01
_CONNECT_SECONDS = 10.0
_WRITE_SECONDS = 30.0
_TCP_SCHEME = re.compile(r"^(socket|tcp)://", re.IGNORECASE)


class TcpPort:
    def __init__(self, address: tuple[str, int]) -> None:
        self._socket = socket.create_connection(address, _CONNECT_SECONDS)
        self._socket.settimeout(_WRITE_SECONDS)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)  # a host that loses power says nothing
        if idle := getattr(socket, "TCP_KEEPIDLE", getattr(socket, "TCP_KEEPALIVE", None)):  # the second is macOS's
            self._socket.setsockopt(socket.IPPROTO_TCP, idle, 30)

    def read(self) -> bytes:
        if not select.select([self._socket], [], [], _READ_SECONDS)[0]:
            return b""
        if not (chunk := self._socket.recv(4096)):
            raise ConnectionError("it closed the connection")
        return chunk

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def close(self) -> None:
        self._socket.close()


class SerialPort:
    def __init__(self, url: str, baud: int) -> None:
        try:
            # The timeouts are set once: on Windows each later assignment resets the port, and loses bytes.
            self._line = serial.serial_for_url(
                url, baud, timeout=_READ_SECONDS, write_timeout=_WRITE_SECONDS, exclusive=True
            )
        except serial.SerialException as error:
            # Windows refuses a second user by itself, as a matter of permission.
            if error.errno in (errno.EAGAIN, errno.EBUSY) or "PermissionError" in str(error):
                raise OSError("another program is using it; face-link call sends and receives on one port") from None
            raise OSError(os.strerror(error.errno) if error.errno else str(error)) from None

    def read(self) -> bytes:
        return self._line.read(self._line.in_waiting or 1)

    def write(self, data: bytes) -> None:
        self._line.write(data)

    def close(self) -> None:
        self._line.close()


@dataclass(frozen=True)
class Place:
    """/dev/ttyUSB0, COM3 or a pyserial URL; or else [socket://]HOST[:PORT], or a PORT on loopback."""

    text: str
    baud: int
    tcp_port: int

    @property
    def is_serial(self) -> bool:
        if _TCP_SCHEME.match(self.text):
            return False
        return bool(re.search(r"[/\\]|^COM\d+$", self.text, re.IGNORECASE)) or Path(self.text).is_char_device()

    def open(self) -> TcpPort | SerialPort:
        if self.is_serial:
            return SerialPort(self.text, self.baud)
        text = _TCP_SCHEME.sub("", self.text).rstrip("/")
        has_port = text.isdecimal() or ":" in text.rpartition("]")[2]
        return TcpPort(parse_address(text if has_port else f"{text}:{self.tcp_port}"))

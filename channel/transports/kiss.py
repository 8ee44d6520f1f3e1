"""AX.25 UI frames (AX.25 2.0) inside KISS frames (Chepponis and Karn 1987), as a TNC takes and gives them."""

import re

from ..profile import Profile
from .equipment import Equipment
from .interface import Datagram, Notice
from .ports import Place

MAX_FRAME_BYTES = 4096
_DESTINATION = "FACE"
_FEND, _FESC = b"\xc0", b"\xdb"
_ESCAPED_FEND, _ESCAPED_FESC = b"\xdb\xdc", b"\xdb\xdd"
_UI, _POLL, _NO_LAYER_3 = 0x03, 0x10, 0xF0
_ADDRESS = 7
_AX25_HEADER = 2 * _ADDRESS + 2
_KISS_FRAMING = 3
_MAX_ADDRESSES = 10  # destination, source and eight digipeaters


def pack_address(callsign: str, *, command: bool = False, last: bool = False) -> bytes:
    match = re.fullmatch(r"([A-Za-z0-9]{1,6})(?:-(1[0-5]|[0-9]))?", callsign)
    if not match:
        raise ValueError(f"a callsign is 1 to 6 letters and digits, then -0 to -15 if wanted, not {callsign!r}")
    shifted = bytes(letter << 1 for letter in match[1].upper().ljust(6).encode())
    return shifted + bytes([command << 7 | 0x60 | int(match[2] or 0) << 1 | last])


def _read_address(field: bytes) -> str:
    name = re.sub(r"[^!-~]", "?", bytes(byte >> 1 for byte in field[:6]).decode().rstrip(" "))
    ssid = field[6] >> 1 & 15
    return f"{name}-{ssid}" if ssid else name


def pack_ui(data: bytes, callsign: str) -> bytes:
    addresses = pack_address(_DESTINATION, command=True) + pack_address(callsign, last=True)
    return addresses + bytes([_UI, _NO_LAYER_3]) + data


def read_ui(frame: bytes) -> tuple[bytes, str] | None:
    """The data and the sender's callsign; None for the rest of a shared channel's traffic."""
    ends = range(_ADDRESS, min(len(frame) - 2, _ADDRESS * _MAX_ADDRESSES) + 1, _ADDRESS)
    end = next((end for end in ends if frame[end - 1] & 1), 0)
    if end < 2 * _ADDRESS or (frame[end] & ~_POLL, frame[end + 1]) != (_UI, _NO_LAYER_3):
        return None
    return (frame[end + 2 :], _read_address(frame[_ADDRESS:])) if _read_address(frame) == _DESTINATION else None


def pack_kiss(frame: bytes) -> bytes:
    return _FEND + b"\0" + frame.replace(_FESC, _ESCAPED_FESC).replace(_FEND, _ESCAPED_FEND) + _FEND


class KissReader:
    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, chunk: bytes) -> list[bytes]:
        """The data frames, from any of the TNC's ports, that this chunk of the byte stream completes."""
        *frames, rest = (self._unfinished + chunk).split(_FEND)
        self._unfinished = rest[: MAX_FRAME_BYTES + 1]
        plain = (
            frame.replace(_ESCAPED_FEND, _FEND).replace(_ESCAPED_FESC, _FESC)
            for frame in frames
            if 0 < len(frame) <= MAX_FRAME_BYTES
        )
        return [frame[1:] for frame in plain if frame[0] & 15 == 0]


class Kiss(Equipment):
    """A TNC. Sending needs a callsign."""

    names_sender = True

    def __init__(
        self, address: str, callsign: str | None, baud: int | None = None, on_notice: Notice | None = None
    ) -> None:
        if callsign is not None:
            pack_address(callsign)
        self._callsign = callsign
        super().__init__("TNC", Place(address, baud or 9600, tcp_port=8001), on_notice)

    def fit(self, profile: Profile) -> Profile:
        if self._callsign is None:
            raise ValueError("transmitting through a TNC needs your --callsign")
        profile = profile if profile.ax25 else profile.with_header(_AX25_HEADER)
        # A serial byte takes ten bits, and the line must keep up with the transmitter while that is keyed.
        size = profile.max_packet
        needed = 10 * (size + _AX25_HEADER + _KISS_FRAMING) / profile.airtime(size)
        if self._place.is_serial and self._place.baud < needed:
            raise ValueError(
                f"{self._place.baud} baud cannot carry {profile.name}, which needs {needed:.0f}: "
                "raise it in the TNC, and give --baud"
            )
        return profile

    def _greet(self) -> None:
        self._reader = KissReader()

    def _take(self, chunk: bytes) -> None:
        for found in filter(None, map(read_ui, self._reader.feed(chunk))):
            self._deliver(Datagram(*found))

    def _transmit(self, data: bytes, address: object) -> bool:
        self._port.write(pack_kiss(pack_ui(data, self._callsign or "")))
        return True

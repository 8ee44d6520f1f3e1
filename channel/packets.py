"""Link packets in the clear: a check, the payload, and three bytes that say what it is (docs/format-link.md)."""

import binascii
import secrets
import threading
import zlib
from dataclasses import dataclass, replace
from enum import IntEnum

from .liveness import Liveness
from .notes import MAX_REPORT_BYTES, Notes, attach, detach, pack_callsign, read_callsign

CONTEXT = b"facewire link 1"
SEQUENCE_BITS = 9
SEQUENCES = 1 << SEQUENCE_BITS
_STREAMS = 1 << 12
_SHORT_LIVE, _NOTED = 6, 7  # kinds that exist only on the wire
_FIRST_NOTED = 3  # a call's first packets all say who sends them
_NOTED_EVERY = 8


class Kind(IntEnum):
    """Never zero: the kind ends every packet, which tells the packet from a modem's padding."""

    WHOLE = 1
    PIECE = 2
    LIVE = 3
    END = 4
    ACK = 5
    LATER = 6  # anything from a later version


@dataclass(frozen=True)
class Packet:
    kind: Kind
    stream: int
    sequence: int
    payload: bytes
    callsign: str | None = None
    report: bytes | None = None
    sealed: bool = False
    liveness: Liveness | None = None  # of a call's packet under a key


class Framing:
    """Writes the packets of one stream, and reads those of any. Threads may share it."""

    allows_bare = True
    _FRAME_BYTES = 7
    _LIVE_FRAME_BYTES = 5
    _STAMP_BYTES = 0

    def __init__(self, stream: int | None = None, *, callsign: str | None = None) -> None:
        self.stream = secrets.randbelow(_STREAMS) if stream is None else stream
        self._callsign = None if callsign is None else pack_callsign(callsign)
        self._count = 0
        self._run = 0  # packets of a call since the far end last needed to be told who this is
        self._lock = threading.Lock()

    @property
    def sends_bare(self) -> bool:
        return self.allows_bare and not self._callsign

    @property
    def overhead(self) -> int:
        """The bytes around the payload of each packet of a file."""
        return self._FRAME_BYTES + (len(self._callsign) + 2 if self._callsign else 0)

    @property
    def max_live_overhead(self) -> int:
        """The most bytes around the payload of a call's packet. A report adds its own, and one more."""
        return max(self.overhead, self._FRAME_BYTES + 1) + self._STAMP_BYTES

    @property
    def live_overhead(self) -> float:
        """The mean bytes around the payload of a call's packet, without reports."""
        notes = self.max_live_overhead - self._LIVE_FRAME_BYTES if self._callsign or self._STAMP_BYTES else 0
        return self._LIVE_FRAME_BYTES + notes / _NOTED_EVERY

    def pack(self, kind: Kind, payload: bytes, report: bytes | None = None) -> bytes:
        if report is not None and len(report) > MAX_REPORT_BYTES:
            raise ValueError(f"a report has at most {MAX_REPORT_BYTES} bytes, not {len(report)}")
        with self._lock:
            notes = replace(self._live_notes() if kind == Kind.LIVE else Notes(self._callsign), report=report)
            plain = notes == Notes() and kind != Kind.LATER
            data = self._wrap(kind, payload) if plain else self._wrap(_NOTED, attach(kind, payload, notes))
            self._count += 1
        return data

    def unpack(self, data: bytes) -> Packet | None:
        """None for anything that fails the check."""
        data = data.rstrip(b"\0")
        fields = int.from_bytes(data[-3:])
        kind = fields & 7
        start = (self._LIVE_FRAME_BYTES if kind == _SHORT_LIVE else self._FRAME_BYTES) - 3
        if len(data) < start + 3 or not kind or data[:start] != _check(data[start:]):
            return None
        kind = Kind.LIVE if kind == _SHORT_LIVE else kind
        return read_body(kind, fields >> 12, fields >> 3, data[start:-3])[0]

    def retire(self, stream: int) -> None:
        """Note that a stream has delivered all it had. In the clear there is nothing to remember."""

    def _live_notes(self) -> Notes:
        due = self._run < _FIRST_NOTED or self._run % _NOTED_EVERY == 0
        self._run += 1
        return self._introduction() if due else Notes()

    def _introduction(self) -> Notes:
        return Notes(self._callsign)

    def _wrap(self, kind: int, body: bytes) -> bytes:
        kind = _SHORT_LIVE if kind == Kind.LIVE else kind
        body += (self.stream << 12 | self._count % SEQUENCES << 3 | kind).to_bytes(3)
        return _check(body) + body


def read_body(kind: int, stream: int, count: int, body: bytes) -> tuple[Packet, Notes]:
    """What lies inside a frame that has passed its check."""
    kind, payload, notes = (detach(body) or (Kind.LATER, b"", Notes())) if kind == _NOTED else (kind, body, Notes())
    known = Kind(kind) if kind in tuple(Kind) else Kind.LATER
    return Packet(known, stream, count % SEQUENCES, payload, read_callsign(notes.callsign), notes.report), notes


def bare_readings(data: bytes) -> list[tuple[bytes, int]]:
    """What a bare still may be, each with its tag: the still and a tag byte, or the still alone."""
    data = data.rstrip(b"\0")
    return [(data[:-1], data[-1]), (data, 0)] if data else []


def _check(body: bytes) -> bytes:
    """A call's payload has a check of its own, so a short one is enough around it."""
    if body[-1] & 7 == _SHORT_LIVE:
        return binascii.crc_hqx(CONTEXT + body, 0).to_bytes(2)
    return zlib.crc32(CONTEXT + body).to_bytes(4)

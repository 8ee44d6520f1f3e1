"""Link packets under a shared key: encrypted, authenticated, and accepted only once (docs/format-link.md)."""

import math
import re
import secrets
import sqlite3
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from .liveness import LivenessCheck, clock_note
from .notes import STAMP_BYTES, Notes
from .packets import CONTEXT, Framing, Kind, Packet, read_body

_COUNTER_BITS = 24
_LAST_COUNTER = (1 << _COUNTER_BITS) - 1
_REORDER_WINDOW = 256
_OPEN_SESSIONS = 64
_MARK = slice(-11 - STAMP_BYTES, -11)  # the end of the tag
_NEW_TURN = 3.0  # seconds of silence after which a call proves itself afresh


def read_key(path: Path) -> bytes:
    """A key file holds 64 hexadecimal digits. A passphrase is refused: it could be guessed from one packet."""
    with path.open("rb") as file:
        # Not text to decode: white space, any BOM and UTF-16's zeros are all just bytes to skip.
        text = re.sub(rb"[\x00-\x20\xef\xbb\xbf\xfe\xff]", b"", file.read(4096))
    if not re.fullmatch(rb"[0-9a-fA-F]{64}", text):
        raise ValueError(f"{path} is no key: it must hold 64 hexadecimal digits; make one with face-link key")
    return bytes.fromhex(text.decode())


class ReplayLog:
    """Which counters of which sessions have been accepted. Each session's highest is kept on disk."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._windows: dict[int, tuple[int, int]] = {}  # the highest counter, and a bit for each one seen below it
        self._database: sqlite3.Connection | None = None
        self._query("CREATE TABLE IF NOT EXISTS seen (session INTEGER PRIMARY KEY, highest INTEGER NOT NULL)")

    def admit(self, session: int, counter: int) -> bool:
        highest, seen = self._windows.pop(session) if session in self._windows else self._stored_window(session)
        behind = highest - counter
        fresh = behind < 0 or (behind < _REORDER_WINDOW and not seen >> behind & 1)
        if behind < 0:
            self.store(session, counter)
            highest, seen = counter, (seen << min(-behind, _REORDER_WINDOW) | 1) % (1 << _REORDER_WINDOW)
        elif fresh:
            seen |= 1 << behind
        self._windows[session] = highest, seen
        if len(self._windows) > _OPEN_SESSIONS:
            del self._windows[next(iter(self._windows))]
        return fresh

    def store(self, session: int, counter: int) -> None:
        """After a restart, refuse this counter and all below it."""
        upsert = "INSERT INTO seen VALUES (?, ?) ON CONFLICT (session) DO UPDATE SET highest = max(highest, ?)"
        self._query(upsert, session, counter, counter)

    def close(self) -> None:
        if self._database:
            self._database.close()

    def _stored_window(self, session: int) -> tuple[int, int]:
        rows = self._query("SELECT highest FROM seen WHERE session = ?", session)
        return (rows[0][0], (1 << _REORDER_WINDOW) - 1) if rows else (-1, 0)

    def _query(self, statement: str, *values: int) -> list[tuple[int]]:
        try:
            self._database = self._database or sqlite3.connect(
                self._path or ":memory:", isolation_level=None, check_same_thread=False
            )
            return self._database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise OSError(f"cannot keep the replay log in {self._path}: {error}") from None


class SealedFraming(Framing):
    """The stream is a random 56-bit session, so that no two runs of any sender share a nonce."""

    allows_bare = False
    _FRAME_BYTES = _LIVE_FRAME_BYTES = 27
    _STAMP_BYTES = 2 * STAMP_BYTES

    def __init__(
        self,
        key: bytes,
        log: ReplayLog | None = None,
        stream: int | None = None,
        *,
        callsign: str | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        super().__init__(secrets.randbits(56) if stream is None else stream, callsign=callsign)
        self._cipher = ChaCha20Poly1305(key)
        self._log = log
        self._clock = clock
        self._liveness = LivenessCheck()
        self._last_sent = -math.inf

    def unpack(self, data: bytes) -> Packet | None:
        """None for anything forged, damaged or in the clear and, given a log, for anything seen or sent before."""
        data = data.rstrip(b"\0")
        if len(data) < self._FRAME_BYTES:
            return None
        try:
            body = self._cipher.decrypt(b"\0" + data[-11:], data[:-11], CONTEXT)
        except InvalidTag:
            return None
        session, counter = int.from_bytes(data[-11:-4]), int.from_bytes(data[-4:-1])
        packet, notes = read_body(data[-1], session, counter, body)
        with self._lock:
            if self._log and (session == self.stream or not self._log.admit(session, counter)):
                return None
            if packet.kind != Kind.LIVE:
                return replace(packet, sealed=True)
            if not self._liveness.knows(session):
                self._run = 0  # it waits for our echo
            liveness = self._liveness.assess(session, data[_MARK], notes, self._clock())
        return replace(packet, sealed=True, liveness=liveness)

    def retire(self, stream: int) -> None:
        """Without this, a repeat that was not heard before a restart could show the picture again after it."""
        if self._log:
            with self._lock:
                self._log.store(stream, _LAST_COUNTER)

    def _live_notes(self) -> Notes:
        if self._clock() - self._last_sent > _NEW_TURN:
            self._run = 0
        return super()._live_notes()

    def _introduction(self) -> Notes:
        return Notes(self._callsign, clock=clock_note(self._clock()), echo=self._liveness.echo)

    def _wrap(self, kind: int, body: bytes) -> bytes:
        if self._count > _LAST_COUNTER:
            self.stream, self._count = secrets.randbits(56), 0
        fields = (self.stream << _COUNTER_BITS | self._count).to_bytes(10) + bytes([kind])
        data = self._cipher.encrypt(b"\0" + fields, body, CONTEXT) + fields
        self._last_sent = self._clock()
        self._liveness.sent(data[_MARK], self._last_sent)
        return data

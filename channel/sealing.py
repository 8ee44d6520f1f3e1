"""Link packets under a shared key: encrypted, authenticated, and accepted only once (docs/format-link.md)."""

import re
import secrets
import sqlite3
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from .packets import SEQUENCES, Framing, Kind, Packet

_COUNTER_BITS = 24
_LAST_COUNTER = (1 << _COUNTER_BITS) - 1
_REORDER_WINDOW = 256
_OPEN_SESSIONS = 64
_CONTEXT = b"facewire link 1"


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
            self._database = self._database or sqlite3.connect(self._path or ":memory:", isolation_level=None)
            return self._database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise OSError(f"cannot keep the replay log in {self._path}: {error}") from None


class SealedFraming(Framing):
    """The stream is a random 56-bit session, so that no two runs of any sender share a nonce."""

    overhead = 27
    allows_bare = False

    def __init__(self, key: bytes, log: ReplayLog | None = None, stream: int | None = None) -> None:
        super().__init__(secrets.randbits(56) if stream is None else stream)
        self._cipher = ChaCha20Poly1305(key)
        self._log = log

    def pack(self, kind: Kind, payload: bytes) -> bytes:
        if self._count > _LAST_COUNTER:
            self.stream, self._count = secrets.randbits(56), 0
        fields = (self.stream << _COUNTER_BITS | self._count).to_bytes(10) + bytes([kind])
        self._count += 1
        return self._cipher.encrypt(b"\0" + fields, payload, _CONTEXT) + fields

    def unpack(self, data: bytes) -> Packet | None:
        """None for anything forged, damaged or in the clear and, given a log, for anything seen before."""
        data = data.rstrip(b"\0")
        if len(data) < self.overhead or data[-1] > max(Kind):
            return None
        try:
            payload = self._cipher.decrypt(b"\0" + data[-11:], data[:-11], _CONTEXT)
        except InvalidTag:
            return None
        session, counter = int.from_bytes(data[-11:-4]), int.from_bytes(data[-4:-1])
        if self._log and not self._log.admit(session, counter):
            return None
        return Packet(Kind(data[-1]), session, counter % SEQUENCES, payload)

    def retire(self, stream: int) -> None:
        """Without this, a repeat that was not heard before a restart could show the picture again after it."""
        if self._log:
            self._log.store(stream, _LAST_COUNTER)

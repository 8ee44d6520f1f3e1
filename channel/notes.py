"""What may ride behind a link packet's payload (docs/format-link.md)."""

from dataclasses import dataclass

MAX_CALLSIGN_BYTES = 20
MAX_REPORT_BYTES = 32
STAMP_BYTES = 4  # of a clock, and of an echo
_SIZES = (None, None, STAMP_BYTES, STAMP_BYTES)  # None is for a note that ends in its length
_UNKNOWN_NOTE = 0x80


@dataclass(frozen=True)
class Notes:
    callsign: bytes | None = None
    report: bytes | None = None
    clock: bytes | None = None
    echo: bytes | None = None


def attach(kind: int, payload: bytes, notes: Notes) -> bytes:
    for number, (note, size) in enumerate(zip(vars(notes).values(), _SIZES, strict=True)):
        if note is not None:
            payload += note if size else note + bytes([len(note)])
            kind |= 8 << number
    return payload + bytes([kind])


def detach(body: bytes) -> tuple[int, bytes, Notes] | None:
    """The kind, the payload and the notes; None for what this version does not write."""
    if not body or body[-1] & _UNKNOWN_NOTE:
        return None
    end = len(body) - 1
    found: list[bytes | None] = [None] * len(_SIZES)
    for number, size in reversed(list(enumerate(_SIZES))):
        if body[-1] & 8 << number:
            if size is None:
                end -= 1
                size = body[end]
            if size > end:
                return None
            end -= size
            found[number] = body[end : end + size]
    return body[-1] & 7, body[:end], Notes(*found)


def pack_callsign(callsign: str) -> bytes:
    if not (callsign.isprintable() and callsign.strip() and len(callsign.encode()) <= MAX_CALLSIGN_BYTES):
        raise ValueError(f"a callsign is 1 to {MAX_CALLSIGN_BYTES} bytes of printable text, not {callsign!r}")
    return callsign.strip().encode()


def read_callsign(note: bytes | None) -> str | None:
    """None also for one that no sender makes, so that a stranger's control characters reach no terminal."""
    try:
        return pack_callsign((note or b"").decode()).decode()
    except ValueError:
        return None

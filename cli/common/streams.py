"""Coded faces as files: binary, or Base64 as chat programs, editors and QR scanners hand it back."""

import base64
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .files import open_input

MAX_STILL_BYTES = 2**16  # with a modem's padding
MAX_HELD_BYTES = 2**26  # of a stream that is read whole: 15 hours at 9600 bit/s

_TEXT = re.compile(rb"(\xef\xbb\xbf)?[\w+/\s\"'-]{12}|\xff\xfe([\w+/\s]\0){6}")  # no binary stream starts like this


@contextmanager
def open_stream(path: Path, text: bool = False) -> Iterator[io.BufferedReader]:
    """The binary stream in a file. Base64 is recognised; `text` insists on it."""
    with open_input(path) as file:
        if not file.peek():
            raise ValueError("the file is empty")
        if text or _TEXT.match(file.peek()):
            yield io.BufferedReader(io.BytesIO(from_text(read_whole(file, MAX_HELD_BYTES))))
        else:
            yield file


def read_whole(file: io.BufferedReader, limit: int) -> bytes:
    data = file.read(limit + 1)
    if len(data) > limit:
        raise ValueError(f"not a face stream that we can read: it is longer than {limit} bytes")
    return data


def to_text(data: bytes) -> bytes:
    return base64.b64encode(data) + b"\n"


def from_text(text: bytes) -> bytes:
    """Either alphabet. Whatever is no digit is passed over, since the stream's own check catches any harm."""
    digits = re.sub(rb"[^\w+/-]", b"", text).translate(bytes.maketrans(b"-_", b"+/"))
    if len(digits) % 4 == 1 or not digits:
        raise ValueError("the Base64 text is incomplete, or has something else mixed in")
    return base64.b64decode(digits + b"=" * (-len(digits) % 4))

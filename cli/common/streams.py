"""Coded faces as files, binary or Base64."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .files import open_input

STREAM_SUFFIXES = (".face",)
MAX_STILL_BYTES = 2**16  # with a modem's padding
MAX_HELD_BYTES = 2**26  # of a stream that is read whole: 15 hours at 9600 bit/s


@contextmanager
def open_stream(path: Path, text: bool = False) -> Iterator[io.BufferedReader]:
    """The binary stream in a file. Base64 is recognised; `text` insists on it."""
    from ...codec.text import from_text, is_text

    with open_input(path) as file:
        if not file.peek():
            raise ValueError("the file is empty")
        if text or is_text(file.peek()):
            yield io.BufferedReader(io.BytesIO(from_text(read_whole(file, MAX_HELD_BYTES))))
        else:
            yield file


def read_whole(file: io.BufferedReader, limit: int) -> bytes:
    data = file.read(limit + 1)
    if len(data) > limit:
        raise ValueError(f"not a face stream that we can read: it is longer than {limit} bytes")
    return data

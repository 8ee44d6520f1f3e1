"""Telling a photo from a clip, by content and also in a pipe."""

import io
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

from ...models.media.picture_sequences import is_picture_sequence
from ...models.pictures import has_picture_signature, is_still_picture
from .files import open_input

# On the shorter side. A face a twelfth as high as a photo, or an eighth as high as a clip, keeps all that is coded.
ENOUGH_PIXELS, ENOUGH_VIDEO_PIXELS = 1500, 1080


@contextmanager
def open_media(path: Path) -> Iterator[tuple[BinaryIO, bool]]:
    """The opened input, and whether it is a photo."""
    with ExitStack() as stack:
        stream = stack.enter_context(open_input(path))
        head = stream.peek()
        if not head:
            raise ValueError("the file is empty")
        file: BinaryIO = stream
        # Pictures, and MP4 with its index at the end, cannot be read front to back. A camera's JPEGs never end.
        if not stream.seekable() and (head[4:8] == b"ftyp" or has_picture_signature(head)):
            spool = cast(BinaryIO, stack.enter_context(tempfile.TemporaryFile()))
            endless = is_picture_sequence(io.BufferedReader(_Spooling(stream, spool)))
            spool.seek(0, io.SEEK_END)
            if not endless:
                shutil.copyfileobj(stream, spool)
            spool.seek(0)
            file = io.BufferedReader(_Resumed(stream, spool)) if endless else spool
        yield file, file.seekable() and is_still_picture(file)


class _Resumed(io.RawIOBase):
    """A pipe whose start has been read into a file."""

    def __init__(self, pipe: io.BufferedReader, spool: BinaryIO) -> None:
        self._pipe, self._spool = pipe, spool

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._spool.read(len(buffer)) or self._more(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _more(self, most: int) -> bytes:
        return self._pipe.read1(most)


class _Spooling(_Resumed):
    """A pipe that keeps what is read from it, and so can seek."""

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        wanted = self._spool.seek(offset, whence)
        self._spool.seek(0, io.SEEK_END)
        while self._spool.tell() < wanted and self._more(io.DEFAULT_BUFFER_SIZE):
            pass
        return self._spool.seek(wanted)

    def _more(self, most: int) -> bytes:
        data = super()._more(most)
        self._spool.write(data)
        return data

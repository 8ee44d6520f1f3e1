"""Telling a photo from a clip, by content and also in a pipe."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from ...models.pictures import has_picture_signature, is_still_picture
from .files import open_input

ENOUGH_PIXELS = 1500  # on a photo's shorter side: a face a twelfth as high still has the model's resolution


@contextmanager
def open_media(path: Path) -> Iterator[tuple[BinaryIO, bool]]:
    """The opened input, and whether it is a photo."""
    with ExitStack() as stack:
        stream = stack.enter_context(open_input(path))
        head = stream.peek()
        if not head:
            raise ValueError("the file is empty")
        file: BinaryIO = stream
        # Pictures, and MP4 with its index at the end, cannot be read front to back.
        if not stream.seekable() and (head[4:8] == b"ftyp" or has_picture_signature(head)):
            file = cast(BinaryIO, stack.enter_context(tempfile.TemporaryFile()))
            shutil.copyfileobj(stream, file)
            file.seek(0)
        yield file, file.seekable() and is_still_picture(file)

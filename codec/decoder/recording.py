"""A video file's packets, as far as they are sound, and what was wrong with the rest."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import BinaryIO

from ...models.model import Model
from ..bitstream.records import MAX_PACKET, length_at
from ..errors import StreamError
from ..formats import start_depacketiser
from ..likeness_store import Folder
from .moment import Moment

MAX_JUNK = 1 << 16  # bytes in a row; past this the rest of the file is given up


class Recording:
    """A video file's moments, read as they are asked for.

    `problems` says what was missing. A live recording that merely stops has none.
    """

    def __init__(
        self, stream: BinaryIO, model: Model | None, scenes: bool = True, remember: Folder | None = None
    ) -> None:
        self.depacketiser = start_depacketiser(stream.read(1), model, scenes, remember)
        self.problems: list[str] = []
        self._has_skipped = False
        self.packets = self.frames = self._largest = 0
        self._stream, self._unread = stream, b""
        moments = self._read()
        first = next(moments, None)
        if first is None:
            raise StreamError("the video is damaged, cut short before its first frame, or made with another model")
        self.fps = self.depacketiser.fps
        self.moments = chain([first], moments)

    def _read(self) -> Iterator[Moment]:
        """After damage, a stream for a lossy link is searched byte by byte for its next sound packet."""
        junk, cut_record = 0, None
        while self._has(1) and junk <= MAX_JUNK:
            if not self._unread[0]:  # a modem's padding
                self._unread = self._unread[1:]
                continue
            self._has(2)
            start, end = length_at(self._unread)
            if (moments := self._push(start, end)) is not None:
                self._has_skipped |= junk > 0
                self._unread, self._largest, junk, cut_record = self._unread[end:], max(self._largest, end), 0, None
                self.packets, self.frames = self.packets + 1, self.frames + len(moments)
                yield from moments
                continue
            if not junk and not self._has(end):
                cut_record = self._unread
            self._unread, junk = self._unread[1:], junk + 1
            if not self.depacketiser.is_lossy:
                break
        self._conclude(junk > 0, cut_record)

    def _has(self, count: int) -> bool:
        """Reads no more than is needed, as a pipe may be live."""
        while len(self._unread) < count and (more := self._stream.read(count - len(self._unread))):
            self._unread += more
        return len(self._unread) >= count

    def _push(self, start: int, end: int) -> list[Moment] | None:
        first = self.depacketiser.header.first
        if self._has(start + 1) and (not self.depacketiser.is_lossy or self._unread[start:][:1] == first):
            with suppress(StreamError):
                return self.depacketiser.push(self._unread[start:end]) if self._has(end) else None
        return None

    def _conclude(self, ends_badly: bool, cut_record: bytes | None) -> None:
        if self._has_skipped:
            self.problems.append(f"the recording is damaged: {self._seconds(self.depacketiser.lost)} is frozen")
        is_spoilt = ends_badly and (cut_record is None or self._hides_a_packet(cut_record))
        if is_spoilt or self.depacketiser.unfinished:
            fault = "damaged" if is_spoilt else "cut short"
            self.problems.append(f"the recording is {fault}: all after {self._seconds(self.frames)} is missing")

    def _hides_a_packet(self, rest: bytes) -> bool:
        """Whether a record that runs past the file's end only has a damaged length."""
        if len(rest) > min(2 * self._largest + 256, MAX_PACKET) and self.packets:
            return True
        for packet in (rest[start:end] for start in range(3) for end in range(start + 3, len(rest) + 1)):
            with suppress(StreamError):
                self.depacketiser.push(packet)
                return True
        return False

    def _seconds(self, frames: int) -> str:
        return f"{frames / (self.depacketiser.fps or 1):.1f} s"

"""Frames in a stream of bytes, each behind a marker and a 16-bit length, as mesh nodes send them."""

from typing import Literal


class MarkedFrames:
    """Whatever lies between frames, such as a node's log, is passed over."""

    def __init__(self, marker: bytes, order: Literal["big", "little"], longest: int) -> None:
        self._marker, self._order, self._longest = marker, order, longest
        self._unread = b""

    def pack(self, frame: bytes) -> bytes:
        return self._marker + len(frame).to_bytes(2, self._order) + frame

    def feed(self, chunk: bytes) -> list[bytes]:
        """The frames that this chunk completes."""
        data, frames, position = self._unread + chunk, [], 0
        while (found := data.find(self._marker, position)) >= 0:
            start = found + len(self._marker) + 2
            end = start + int.from_bytes(data[start - 2 : start], self._order)
            if start <= len(data) and end - start > self._longest:
                position = found + 1
            elif end <= len(data):
                frames.append(data[start:end])
                position = end
            else:
                self._unread = data[found:]
                return frames
        self._unread = data[max(position, len(data) - len(self._marker) + 1) :]
        return frames

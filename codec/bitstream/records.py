"""A video file: the stream's first byte, then each packet behind its length."""

from collections.abc import Iterator
from typing import BinaryIO

from ..errors import StreamError
from .header import is_video

SHORT = 224  # a length below this takes one byte, and any other two
MAX_PACKET = SHORT + (256 - SHORT) * 256 - 1


def record(packet: bytes) -> bytes:
    if not 0 < len(packet) <= MAX_PACKET:
        raise ValueError(f"a packet has from 1 to {MAX_PACKET} bytes, not {len(packet)}")
    if len(packet) < SHORT:
        return bytes([len(packet)]) + packet
    return (len(packet) - SHORT + (SHORT << 8)).to_bytes(2, "big") + packet


def read_packets(stream: BinaryIO) -> Iterator[bytes]:
    """The packets of a video file, each as soon as it is whole. Raises `StreamError` where one is cut short."""
    if not is_video(stream.read(1)):
        raise StreamError("not a facewire video")
    yield from read_records(stream)


def read_records(stream: BinaryIO) -> Iterator[bytes]:
    while start := stream.read(1):
        first, end = length_at(start + _exactly(stream, start[0] >= SHORT))
        if end > first:  # zeros are a modem's padding
            yield _exactly(stream, end - first)


def length_at(data: bytes) -> tuple[int, int]:
    """Where the packet of the record that starts these bytes starts and ends."""
    if data[0] < SHORT:
        return 1, 1 + data[0]
    return 2, 2 + int.from_bytes(data[:2].ljust(2, b"\0")) - (SHORT << 8) + SHORT


def _exactly(stream: BinaryIO, count: int) -> bytes:
    data = b""
    while len(data) < count:
        if not (more := stream.read(count - len(data))):
            raise StreamError("the recording is cut short")
        data += more
    return data
